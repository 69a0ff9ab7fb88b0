"""``rate``, and the ``Ratings`` that it returns."""

import math
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

from sinkrank.data.comparisons import as_comparisons, wins_of
from sinkrank.data.groups import connected_groups, league_groups
from sinkrank.data.rows import all_games
from sinkrank.errors import InputError, NoSolutionError, NotUniqueError, counted
from sinkrank.ratings.inference.bootstrap import Progress
from sinkrank.ratings.inference.intervals import Intervals, errors_of_effects, intervals_of
from sinkrank.ratings.models.likelihood import count_effects
from sinkrank.ratings.models.table import METHODS, checked_method, choose_prior, estimate
from sinkrank.ratings.priors.automatic import FittedPrior, Prior
from sinkrank.ratings.result import by_name
from sinkrank.report.leaderboard import Leaderboard, footer, format_points, format_values, framed, heading, printed
from sinkrank.report.text import aligned, as_html, printable
from sinkrank.results import result
from sinkrank.underflow import allow_underflow


@result
class Ratings(Leaderboard):
    """Ratings aligned with ``players``. ``print`` shows the leaderboard, and ``r[name]`` is one player's value.

    ``groups`` numbers the sets of players who can be compared, and ``ranks`` start at 1 in each. A player with no
    games has the value NaN, the group -1 and the rank 0. ``levels`` are the values, or their logs for ``sinkhorn``,
    ``keener`` and ``fair_bets``. If the ``prior`` was chosen automatically, ``reason`` says why it is not 0.

    ``ranks``, ``order`` and ``to_frame`` cost a sort of the players, and ``games`` and ``log_likelihood`` a pass over
    the games; ``deviance`` also groups the games. The standard errors of effects cost one matrix inverse or, among
    thousands of players, a solve for each effect.

    >>> from sinkrank import rate
    >>> r = rate([[0, 1], [3, 0]])
    >>> round(r[1], 3), r.ranks.tolist(), r.order.tolist(), r.games.tolist()
    (0.549, [2, 1], [1, 0], [4.0, 4.0])
    >>> r.notes(), r.to_frame().shape, round(r.log_likelihood, 3)
    (['Bradley-Terry ratings: 2 players, 4 games'], (2, 6), -2.249)
    >>> r.players, r.values.round(3).tolist(), round(r.deviance, 6)
    ((0, 1), [-0.549, 0.549], 0.0)

    With effects:

    >>> from sinkrank import Comparisons
    >>> r = rate(Comparisons.from_scores(["Ann", "Bo"], ["Bo", "Ann"], [16, 10], [4, 10], "points"), advantage=True)
    >>> r.has_advantage, round(r.advantage, 3), round(r.advantage_standard_error, 3)
    (True, 0.693, 0.358)
    >>> r = rate(Comparisons.from_games(["Ann"] * 2, ["Bo"] * 2, [0.8, 0.2], weight=50, covariates={"wind": [1, -1]}))
    >>> round(r.coefficients["wind"], 3), round(r.coefficient_standard_errors["wind"], 3)
    (1.386, 0.25)
    """

    @property
    def advantage_standard_error(self) -> float | None:
        """By the default method of ``intervals``; None if no advantage was fitted."""
        return self._errors_of_effects[0]

    @property
    def coefficient_standard_errors(self) -> dict[Any, float]:
        """By the default method of ``intervals``."""
        return dict(self._errors_of_effects[1])

    def intervals(
        self,
        level: float = 0.95,
        method: str | None = None,
        resamples: int | None = None,
        seed: int = 0,
        *,
        elo: bool = False,
        anchor: Any = None,
        scale: float = 400,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Intervals:
        """Return confidence intervals for the ratings, the ranks and any effects.

        ``method`` is ``"fisher"`` (the default for Bradley-Terry), ``"quasi"`` (its default with draws), ``"sandwich"``
        (with clusters or ballots) or ``"bootstrap"`` (the default for every other). The first three invert a matrix
        for up to 2,500 players, and beyond that make dozens of Laplacian solves. The last costs ``resamples`` fits,
        by default 1,000, and giving that number chooses it.

        The intervals are for ``values``, or for ``elo(anchor, scale)`` with ``elo=True``. Otherwise an ``anchor`` makes
        them differences from that player, or ratios for methods whose levels are logs. An ``executor`` shares out the
        resamples, without changing the result. ``progress`` is a function of the number done and the total, or says
        whether to count on standard error; by default a long run does so on a terminal.

        >>> print(rate([[0, 30], [10, 0]]).intervals(elo=True))
        Bradley-Terry ratings: 2 players, 40 games
        95% intervals from the Fisher information
        Rank  Player   Elo   Low  High  Ranks  Games
           1  0       1595  1533  1658    1-1     40
           2  1       1405  1342  1467    2-2     40
        """
        method = "bootstrap" if method is None and resamples is not None else method
        resamples = 1000 if resamples is None else resamples
        return intervals_of(self, level, method, resamples, seed, elo, anchor, scale, executor, progress)

    def notes(self) -> list[str]:
        """Return the lines that head the table: what was rated, with what prior, and any effects."""
        notes, errors = heading(self), self.coefficient_standard_errors
        if (advantage := self.advantage) is not None:
            points, error = advantage * 400 / math.log(10), self.advantage_standard_error
            notes.append(
                f"Advantage: {advantage:z.4g} log-odds (standard error {error:.4g}), or {points:z.4g} Elo points"
            )
        for name, value in self.coefficients.items():
            notes.append(f"Coefficient of {name}: {value:z.4g} log-odds per unit (standard error {errors[name]:.4g})")
        return notes

    def __repr__(self) -> str:
        return f"Ratings(method={self.method!r}, {counted(len(self), 'player')}, prior={self.prior!r})"

    def __str__(self) -> str:
        return "\n".join([*map(printable, self.notes()), *aligned(self._columns()), *footer(self)])

    def _repr_html_(self) -> str:
        return as_html(self._columns(), self.notes() + footer(self))

    def _columns(self) -> dict[str, list[str]]:
        columns = {"Rating": format_values(self.values[printed(self)])}
        if METHODS[self.method].gives_odds:
            columns["Elo"] = format_points(self.elo()[printed(self)])
        return framed(self, columns)

    @cached_property
    def _errors_of_effects(self) -> tuple[float | None, dict[Any, float]]:
        return by_name(self, errors_of_effects(self).tolist())


@allow_underflow
def rate(
    data: Any,
    method: str = "bradley_terry",
    prior: Prior = "auto",
    *,
    advantage: bool = False,
    by_league: bool = False,
    epsilon: float | None = None,
) -> Ratings:
    """Rate the players of a ``Comparisons``, a matrix in which row beats column, a frame or a file, to within 1e-8.

    ``prior=k`` gives each player k virtual wins and k virtual losses. ``"auto"`` gives 1 to the provisional players,
    who have no finite rating without it, and to the others only as far as the data is sparse. ``"laplace"`` adds one to
    every entry, for ``sinkhorn`` and ``keener``. Each connected group is rated on its own, or each league with
    ``by_league=True``. ``epsilon`` belongs to ``row_sum``. Memory is linear in the games, and the time is that of some
    dozens of passes over the pairs who have met.

    Bradley-Terry also fits the games' covariates and, with ``advantage=True``, the worth of being a (at home, or White)
    in games that are not neutral. That takes about ten passes over the games themselves.

    >>> from sinkrank import Comparisons
    >>> print(rate(Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"])))
    Bradley-Terry ratings: 3 players, 2 games
    Prior: 1, because 1 player never lost and 1 player never won
    Provisional: 3 players whom the games alone cannot place
    Rank  Player   Rating   Elo  Games         Note
       1  Ann      0.6931  1620      1  provisional
       2  Bo       0.0000  1500      2  provisional
       3  Cy      -0.6931  1380      1  provisional
    """
    chosen, games = checked_method(method, prior, epsilon), as_comparisons(data)
    if not games.names:
        raise InputError("there are no games to rate")
    n_effects = count_effects(games, method, advantage)
    groups = league_groups(wins_of(games)) if by_league else connected_groups(wins_of(games))

    rows = all_games(games) if n_effects else None

    def rated(prior: FittedPrior) -> Ratings:
        levels, effects = estimate(chosen, groups, games.diagonal, prior, rows, bool(advantage))
        return Ratings(method, prior, levels, groups.labels, games, by_league, epsilon, effects)

    first_choice = choose_prior(chosen, prior, groups, games.diagonal, games.names)
    try:
        return rated(first_choice)
    except NoSolutionError as error:  # only the fit shows whether the effects need the prior too
        if prior != "auto" or (isinstance(error, NotUniqueError) and not first_choice.stated):
            raise
    reason = first_choice.reason or "the ratings and the effects together predict some games perfectly"
    return rated(FittedPrior(1, reason))
