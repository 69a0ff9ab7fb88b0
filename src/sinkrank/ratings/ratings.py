"""``rate``, and the ``Ratings`` that it returns."""

import math
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice, counted
from sinkrank.ratings import formulas
from sinkrank.ratings.comparisons import Comparisons, as_comparisons
from sinkrank.ratings.groups import connected_groups, league_groups
from sinkrank.ratings.methods import METHODS, Prior, checked_method, choose_prior, fit
from sinkrank.ratings.names import Names, factorize
from sinkrank.ratings.table import aligned, as_html, printable
from sinkrank.results import Floats, Ints, result

ACCURACY = 1e-8
ELO_MEAN = 1500.0
ROWS_PRINTED = 500


@result
class Ratings:
    """Ratings aligned with ``players``. ``print`` shows the leaderboard, and ``r[name]`` is one player's value.

    ``groups`` numbers the sets of players who can be compared, and ``ranks`` start at 1 in each. A player with no
    games has the value NaN, the group -1 and the rank 0. ``levels`` are the values, or their logs for ``sinkhorn``,
    ``keener`` and ``fair_bets``. If the ``prior`` was chosen automatically, ``reason`` says why it is not 0.
    """

    method: str
    prior: Prior
    reason: str
    levels: Floats
    groups: Ints
    comparisons: Comparisons
    by_league: bool = False
    epsilon: float | None = None

    @property
    def players(self) -> Names:
        return self.comparisons.players

    @cached_property
    def values(self) -> Floats:
        return METHODS[self.method].values(self.levels.copy())

    @cached_property
    def games(self) -> Floats:
        """How many games each player has played."""
        return formulas.matches(self.comparisons.wins) if self.players else np.empty(0)

    @cached_property
    def ranks(self) -> Ints:
        """One more than the number of players in the group who are better by more than the ratings' accuracy."""
        order = np.lexsort((-self.levels, self.groups))
        groups, position = self.groups[order], np.arange(len(order))
        starts_group = np.diff(groups, prepend=-2) != 0
        starts_rank = starts_group | (-np.diff(self.levels[order], prepend=np.inf) > self._tie_tolerance())
        ranks = np.empty(len(order), np.intp)
        ranks[order] = (
            np.maximum.accumulate(position * starts_rank) - np.maximum.accumulate(position * starts_group) + 1
        )
        return ranks * (self.groups >= 0)

    @cached_property
    def order(self) -> Ints:
        """The players' indices as on the leaderboard: by group, then by rank, with the unrated last."""
        return np.lexsort((self.ranks, self.groups, self.groups < 0))

    def index(self, player: Hashable) -> int:
        """Return a player's position in ``players``; ``KeyError`` if there is none."""
        return self._positions[player]

    def win_probability(self, a: Any, b: Any) -> Any:
        """Return a's expected share of a game with b, for two names or two sequences of them; NaN across groups.

        >>> round(rate([[0, 3], [1, 0]]).win_probability(0, 1), 6)
        0.75
        """
        log_odds, first, second = self._log_odds(), self._indices(a, "a"), self._indices(b, "b")
        if np.ndim(first) and np.ndim(second) and len(first) != len(second):
            raise InputError(
                f"a has {counted(len(first), 'name')} and b has {len(second):,}; the lengths must be equal"
            )
        with np.errstate(over="ignore"):
            chances = 1 / (1 + np.exp(log_odds[second] - log_odds[first]))
        chances = np.where(self.groups[first] == self.groups[second], chances, np.nan)
        return chances if chances.ndim else float(chances)

    def elo(self, anchor: Any = None, scale: float = 400) -> Floats:
        """Return the ratings in Elo points, of which ``scale`` are a factor of ten in the odds, in linear time.

        Each group's mean is 1500. An ``anchor`` is a player to put at 1500, or ``(player, points)``; other groups
        cannot be placed against that player, and get NaN.

        >>> rate([[0, 10], [1, 0]]).elo(anchor=(1, 1000)).round(3)
        array([1400., 1000.])
        """
        if not 0 < scale < math.inf:
            raise InputError(f"scale must be a positive number of points, not {scale!r}")
        points = self._log_odds() * (scale / math.log(10))
        if anchor is None:
            slots = self.groups + 1
            centred: Floats = points - (np.bincount(slots, points) / np.bincount(slots).clip(min=1))[slots]
            return centred + ELO_MEAN
        player, level = self._anchor(anchor)
        return np.where(self.groups == self.groups[player], points - points[player] + level, np.nan)

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the leaderboard as a frame of pandas, Polars or pyarrow: by default, the first that is installed."""
        order = self.order
        columns = {"rank": self.ranks, "rating": self.values, "games": self.games, "group": self.groups}
        players = [self.players[index] for index in order.tolist()]
        return frame_of({"player": players, **{name: column[order] for name, column in columns.items()}}, backend)

    def notes(self) -> list[str]:
        """Return the lines that head the table: what was rated, and with what prior."""
        notes = [f"{METHODS[self.method].title} ratings: {self.comparisons.summary()}"]
        if self.prior != 0:
            notes.append(f"Prior: {self.prior}" + (f", because {self.reason}" if self.reason else ""))
        if (count := int(self.groups.max(initial=0)) + 1) > 1:
            kind = "leagues, in order of dominance" if self.by_league else "groups that no chain of games links"
            notes.append(f"{count:,} {kind}; each is rated and ranked on its own")
        return notes

    def __getitem__(self, player: Hashable) -> float:
        return float(self.values[self.index(player)])

    def __contains__(self, player: object) -> bool:
        return player in self._positions

    def __iter__(self) -> Iterator[Any]:
        return iter(self.players)

    def __len__(self) -> int:
        return len(self.players)

    def __repr__(self) -> str:
        return f"Ratings(method={self.method!r}, {counted(len(self), 'player')}, prior={self.prior!r})"

    def __str__(self) -> str:
        return "\n".join([*map(printable, self.notes()), *aligned(self._columns()), *self._footer()])

    def _repr_html_(self) -> str:
        return as_html(self._columns(), self.notes() + self._footer())

    def _columns(self) -> dict[str, list[str]]:
        shown = self.order[:ROWS_PRINTED].tolist()
        columns = {
            "Group": [f"{self.groups[k] + 1 or '-'}" for k in shown],
            "Rank": [f"{self.ranks[k] or '-'}" for k in shown],
            "Player": [str(self.players[k]) for k in shown],
            "Rating": format_values(self.values[shown]),
        }
        if METHODS[self.method].gives_odds:
            columns["Elo"] = [f"{points:.0f}" for points in self.elo()[shown].tolist()]
        if self.groups.max(initial=0) == 0:
            del columns["Group"]
        return columns | {"Games": [f"{count:,.10g}" for count in self.games[shown].tolist()]}

    def _footer(self) -> list[str]:
        return [f"... and {len(self) - ROWS_PRINTED:,} more; to_frame() has them all"] * (len(self) > ROWS_PRINTED)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.players, range(len(self.players)), strict=True))

    def _indices(self, names: Any, label: str) -> Any:
        """The position of one player, or of each in a sequence."""
        try:
            if isinstance(names, str) or not hasattr(names, "__iter__") or (isinstance(names, tuple) and names in self):
                return self.index(names)
            ((codes, distinct),) = factorize({label: names})
            return np.array([self.index(name) for name in distinct], np.intp)[codes]
        except KeyError as error:
            raise InputError(f"{label} names {error.args[0]!r}, who is not among the players") from None

    def _anchor(self, anchor: Any) -> tuple[int, float]:
        """The anchor's position and Elo points."""
        if isinstance(anchor, Mapping) and len(anchor) == 1:
            (anchor,) = anchor.items()
        is_pair = isinstance(anchor, tuple) and len(anchor) == 2 and anchor not in self
        player, points = anchor if is_pair else (anchor, ELO_MEAN)
        position = self._indices(player, "anchor")
        if np.ndim(position) or not (isinstance(points, int | float | np.number) and math.isfinite(points)):
            raise InputError(f"anchor must be a player or (player, points), not {anchor!r}")
        return position, float(points)

    def _log_odds(self) -> Floats:
        if not METHODS[self.method].gives_odds:
            usable = ", ".join(name for name, method in METHODS.items() if method.gives_odds)
            raise InputError(f"{self.method} ratings are not odds; these are: {usable}")
        return self.levels

    def _tie_tolerance(self) -> Floats | float:
        if self.method == "net_score":  # sums of results, on their scale and exact but for rounding
            return 1e-14 * float(self.games.max(initial=0))
        if self.method == "row_sum":  # these shrink as the schedule thins
            return ACCURACY * min(1.0, max(float(np.nanmax(abs(self.levels), initial=0)), 1 / max(len(self), 1)))
        return ACCURACY


def rate(
    data: Any,
    method: str = "bradley_terry",
    prior: Prior = "auto",
    *,
    by_league: bool = False,
    epsilon: float | None = None,
) -> Ratings:
    """Rate the players of a ``Comparisons``, a matrix in which row beats column, a frame or a file, to within 1e-8.

    ``prior=k`` gives each player k virtual wins and k virtual losses. ``"auto"`` is 0 where the ratings exist and are
    unique, and otherwise 1; ``"laplace"`` adds one to every entry, for ``sinkhorn`` and ``keener``. Each connected
    group is rated on its own, or each league with ``by_league=True``. ``epsilon`` belongs to ``row_sum``. Memory is
    linear in the games, and the time is that of some dozens of passes over the pairs who have met.

    >>> print(rate(Comparisons.from_games(["Ann", "Bo"], ["Bo", "Cy"])))
    Bradley-Terry ratings: 3 players, 2 games
    Prior: 1, because 1 player never lost and 1 player never won
    Rank  Player   Rating   Elo  Games
       1  Ann      0.6931  1620      1
       2  Bo       0.0000  1500      2
       3  Cy      -0.6931  1380      1
    """
    chosen, games = checked_method(method, prior, epsilon), as_comparisons(data)
    if not games.players:
        raise InputError("there are no games to rate")
    groups = league_groups(games.wins) if by_league else connected_groups(games.wins)
    prior, reason = choose_prior(chosen, prior, groups, games.diagonal, games.players)
    levels = fit(chosen, groups, games.diagonal, prior)
    return Ratings(method, prior, reason, levels, groups.labels, games, by_league, epsilon)


def format_values(values: Floats) -> list[str]:
    """Four decimals, or four digits for a positive rating too small or large for that."""
    sizes = abs(values[~np.isnan(values)])
    if sizes.size and (0 < sizes.max() < 0.01 and sizes.max() > ACCURACY or sizes.max() >= 1e9):
        return [f"{value:.3e}" for value in values.tolist()]
    is_positive = not (values <= 0).any()
    return [f"{value:.3e}" if is_positive and value < 1e-3 else f"{value:z.4f}" for value in values.tolist()]


def frame_of(columns: dict[str, Any], backend: Any) -> Any:
    """Columns as a frame of the named library, or of the first that is installed."""
    import narwhals

    libraries = ("pandas", "polars", "pyarrow")
    if backend is None:
        backend = next((name for name in libraries if find_spec(name)), None)
        if backend is None:
            raise ImportError("a frame needs pandas, Polars or pyarrow: pip install pandas")
    check_choice("backend", backend, libraries)
    return narwhals.from_dict(columns, backend=backend).to_native()
