"""Fitted ratings in order, as a table or a frame."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from sinkrank.errors import check_choice
from sinkrank.ratings import formulas
from sinkrank.ratings.fitted import Fitted
from sinkrank.ratings.methods import METHODS
from sinkrank.results import Floats, Ints

ACCURACY = 1e-8
ROWS_PRINTED = 500


class Leaderboard(Fitted):
    """The values and ranks of a fit, and what the tables of ratings and of intervals share."""

    @cached_property
    def values(self) -> Floats:
        """The ratings on the method's own scale, aligned with ``players``."""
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

    @property
    def shown(self) -> list[int]:
        """The indices of the players who are printed."""
        return list(self.order[:ROWS_PRINTED].tolist())

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the leaderboard as a frame of pandas, Polars or pyarrow: by default, the first that is installed."""
        order = self.order
        columns = {"rank": self.ranks, "rating": self.values, "games": self.games, "group": self.groups}
        players = [self.players[index] for index in order.tolist()]
        return frame_of({"player": players, **{name: column[order] for name, column in columns.items()}}, backend)

    def heading(self) -> list[str]:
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

    def __iter__(self) -> Iterator[Any]:
        return iter(self.players)

    def __len__(self) -> int:
        return len(self.players)

    def framed(self, columns: dict[str, list[str]]) -> dict[str, list[str]]:
        """Put columns for the shown players between their names and their numbers of games."""
        shown = self.shown
        groups = {"Group": [f"{self.groups[k] + 1 or '-'}" for k in shown]} if self.groups.max(initial=0) else {}
        names = {"Rank": [f"{self.ranks[k] or '-'}" for k in shown], "Player": [str(self.players[k]) for k in shown]}
        return groups | names | columns | {"Games": [f"{count:,.10g}" for count in self.games[shown].tolist()]}

    def footer(self) -> list[str]:
        """Return a line that counts the players who are not printed, if there are any."""
        return [f"... and {len(self) - ROWS_PRINTED:,} more; to_frame() has them all"] * (len(self) > ROWS_PRINTED)

    def _tie_tolerance(self) -> Floats | float:
        if self.method == "net_score":  # sums of results, on their scale and exact but for rounding
            return 1e-14 * float(self.games.max(initial=0))
        if self.method == "row_sum":  # these shrink as the schedule thins
            return ACCURACY * min(1.0, max(float(np.nanmax(abs(self.levels), initial=0)), 1 / max(len(self), 1)))
        return ACCURACY


def format_values(values: Floats) -> list[str]:
    """Four decimals, or four digits for a positive rating too small or large for that."""
    sizes = abs(values[~np.isnan(values)])
    if sizes.size and (ACCURACY < sizes.max() < 0.01 or sizes.max() >= 1e9):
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
