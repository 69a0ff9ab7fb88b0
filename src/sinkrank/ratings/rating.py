"""``rate``, and the ``Ratings`` that it returns."""

import math
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, NotUniqueError, counted
from sinkrank.ratings.inference.bootstrap import Progress
from sinkrank.data.comparisons import as_comparisons, wins_of
from sinkrank.data.rows import all_games
from sinkrank.ratings.result import by_name
from sinkrank.data.groups import connected_groups, league_groups
from sinkrank.ratings.inference.intervals import Intervals, errors_of_effects, intervals_of
from sinkrank.report.leaderboard import Leaderboard, footer, format_points, format_values, framed, heading, printed
from sinkrank.ratings.models.likelihood import count_effects, fit_effects
from sinkrank.ratings.models.table import METHODS, Prior, checked_method, choose_prior, fit
from sinkrank.report.text import aligned, as_html, printable
from sinkrank.underflow import allow_underflow
from sinkrank.results import result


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
    (['Bradley-Terry ratings: 2 players, 4 games'], (2, 5), -2.249)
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
        """By the Fisher information, or the sandwich if there are clusters; None if no advantage was fitted."""
        return self._errors_of_effects[0]

    @property
    def coefficient_standard_errors(self) -> dict[Any, float]:
        """By the Fisher information, or the sandwich if there are clusters."""
        return dict(self._errors_of_effects[1])

    def intervals(
        self,
        level: float = 0.95,
        method: str | None = None,
        resamples: int = 1000,
        seed: int = 0,
        *,
        elo: bool = False,
        anchor: Any = None,
        scale: float = 400,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Intervals:
        """Return confidence intervals for the ratings, the ranks and any effects.

        ``method`` is ``"fisher"`` (the default for Bradley-Terry), ``"sandwich"`` (its default with clusters or
        ballots) or ``"bootstrap"`` (the default for every other). The first two invert a matrix for up to 2,500
        players, and beyond that make dozens or hundreds of Laplacian solves. The last costs ``resamples`` fits.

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
        return intervals_of(self, level, method, resamples, seed, elo, anchor, scale, executor, progress)

    def notes(self) -> list[str]:
        """Return the lines that head the table: what was rated, with what prior, and any effects."""
        notes, errors = heading(self), self.coefficient_standard_errors
        if (advantage := self.advantage) is not None:
            points, error = advantage * 400 / math.log(10), self.advantage_standard_error
            notes.append(f"Advantage: {advantage:z.4f} (standard error {error:.4f}), or {points:z.0f} Elo points")
        for name, value in self.coefficients.items():
            notes.append(f"Coefficient of {name}: {value:z.4g} (standard error {errors[name]:.4g})")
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

    ``prior=k`` gives each player k virtual wins and k virtual losses. ``"auto"`` is 0 where the ratings exist and are
    unique, and otherwise 1; ``"laplace"`` adds one to every entry, for ``sinkhorn`` and ``keener``. Each connected
    group is rated on its own, or each league with ``by_league=True``. ``epsilon`` belongs to ``row_sum``. Memory is
    linear in the games, and the time is that of some dozens of passes over the pairs who have met.

    Bradley-Terry also fits the games' covariates and, with ``advantage=True``, the worth of being a (at home, or White)
    in games that are not neutral. That takes about ten passes over the games themselves.

    >>> from sinkrank import Comparisons
    >>> print(rate(Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"])))
    Bradley-Terry ratings: 3 players, 2 games
    Prior: 1, because 1 player never lost and 1 player never won
    Rank  Player   Rating   Elo  Games
       1  Ann      0.6931  1620      1
       2  Bo       0.0000  1500      2
       3  Cy      -0.6931  1380      1
    """
    chosen, games = checked_method(method, prior, epsilon), as_comparisons(data)
    if not games.names:
        raise InputError("there are no games to rate")
    n_effects = count_effects(games, method, advantage)
    groups = league_groups(wins_of(games)) if by_league else connected_groups(wins_of(games))

    def rated(prior: Prior, reason: str) -> Ratings:
        found = fit(chosen, groups, games.diagonal, prior), np.zeros(n_effects)
        if n_effects:
            found = fit_effects(all_games(games), groups.labels, float(prior), bool(advantage), found)
        return Ratings(method, prior, reason, found[0], groups.labels, games, by_league, epsilon, found[1])

    first_choice, reason = choose_prior(chosen, prior, groups, games.diagonal, games.names)
    try:
        return rated(first_choice, reason)
    except NoSolutionError as error:  # only the fit shows whether the ratings run away together with an effect
        if prior != "auto" or first_choice or isinstance(error, NotUniqueError):
            raise
    return rated(1, "the ratings and the effects together predict some games perfectly")
