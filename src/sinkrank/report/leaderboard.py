"""Fitted ratings in order, as a table or a frame."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from sinkrank.errors import check_choice
from sinkrank.ratings.models import formulas
from sinkrank.data.comparisons import wins_of
from sinkrank.ratings.result import Fitted
from sinkrank.ratings.models.table import METHODS
from sinkrank.results import Floats, Ints

ACCURACY = 1e-8
ROWS_PRINTED = 500


class Leaderboard(Fitted):
    """The values and ranks of a fit."""

    @cached_property
    def values(self) -> Floats:
        """The ratings on the method's own scale, aligned with ``players``."""
        return METHODS[self.method].values(self.levels.copy())

    @cached_property
    def games(self) -> Floats:
        """How many games each player has played."""
        return formulas.matches(wins_of(self.comparisons)) if self.players else np.empty(0)

    @cached_property
    def ranks(self) -> Ints:
        """Places within the group. A player within the ratings' accuracy of the next one up shares that one's rank."""
        order = np.lexsort((-self.levels, self.groups))
        groups, position = self.groups[order], np.arange(len(order))
        starts_group = np.diff(groups, prepend=-2) != 0
        starts_rank = starts_group | (-np.diff(self.levels[order], prepend=np.inf) > tie_tolerance(self))
        ranks = np.empty(len(order), np.intp)
        ranks[order] = (
            np.maximum.accumulate(position * starts_rank) - np.maximum.accumulate(position * starts_group) + 1
        )
        return ranks * (self.groups >= 0)

    @cached_property
    def order(self) -> Ints:
        """The players' indices as on the leaderboard: by group, then by rank, with the unrated last."""
        return np.lexsort((self.ranks, self.groups, self.groups < 0))

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the leaderboard as a frame of pandas, Polars or pyarrow: by default, the first that is installed."""
        return players_frame(
            self, {"rank": self.ranks, "rating": self.values, "games": self.games, "group": self.groups}, backend
        )

    def __getitem__(self, player: Hashable) -> float:
        return float(self.values[self.index(player)])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.players)

    def __len__(self) -> int:
        return len(self.players)


def tie_tolerance(board: Leaderboard) -> float:
    """The gap between levels below which players are level."""
    if board.method == "net_score":  # sums of results, on their scale and exact but for rounding
        return 1e-14 * float(board.games.max(initial=0))
    if board.method == "row_sum":  # these shrink as the schedule thins
        return ACCURACY * min(1.0, max(float(np.nanmax(abs(board.levels), initial=0)), 1 / max(len(board), 1)))
    return ACCURACY


def heading(board: Leaderboard) -> list[str]:
    """The lines that head a table: what was rated, and with what prior."""
    notes = [f"{METHODS[board.method].title} ratings: {board.comparisons.summary()}"]
    if board.prior != 0:
        notes.append(f"Prior: {board.prior}" + (f", because {board.reason}" if board.reason else ""))
    if (count := int(board.groups.max(initial=0)) + 1) > 1:
        kind = "leagues, in order of dominance" if board.by_league else "groups that no chain of games links"
        notes.append(f"{count:,} {kind}; each is rated and ranked on its own")
    return notes


def footer(board: Leaderboard) -> list[str]:
    """A line that counts the players who are not printed, if there are any."""
    return [f"... and {len(board) - ROWS_PRINTED:,} more; to_frame() has them all"] * (len(board) > ROWS_PRINTED)


def printed(board: Leaderboard) -> Ints:
    """The indices of the players who are printed."""
    return board.order[:ROWS_PRINTED]


def framed(board: Leaderboard, columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Put columns for the printed players between their names and their numbers of games."""
    shown = printed(board)
    groups = {"Group": format_places(board.groups[shown] + 1)} if board.groups.max(initial=0) else {}
    names = {"Rank": format_places(board.ranks[shown]), "Player": [str(board.players[k]) for k in shown.tolist()]}
    return groups | names | columns | {"Games": [f"{count:,.10g}" for count in board.games[shown].tolist()]}


def format_places(places: Ints) -> list[str]:
    """Ranks, or the numbers of groups, with a dash for none."""
    return [str(place or "-") for place in places.tolist()]


def format_points(points: Floats) -> list[str]:
    return [f"{value:.0f}" for value in points.tolist()]


def format_values(values: Floats) -> list[str]:
    """Four decimals, or four digits for a positive rating too small or large for that."""
    sizes = abs(values[~np.isnan(values)])
    if sizes.size and (ACCURACY < sizes.max() < 0.01 or sizes.max() >= 1e9):
        return [f"{value:.3e}" for value in values.tolist()]
    is_positive = not (values <= 0).any()
    return [f"{value:.3e}" if is_positive and value < 1e-3 else f"{value:z.4f}" for value in values.tolist()]


def players_frame(board: Leaderboard, columns: dict[str, Any], backend: Any) -> Any:
    """The players' names and columns that are aligned with them, as a frame in the order of the leaderboard."""
    players = list(map(board.players.__getitem__, board.order.tolist()))
    return frame_of({"player": players} | {name: column[board.order] for name, column in columns.items()}, backend)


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
