"""Which rows and columns of a crosstable are totals. A name only raises the question, and the numbers answer it."""

from typing import Any

import numpy as np

from sinkrank.data.names import Names
from sinkrank.data.tabular.headings import is_total, key
from sinkrank.errors import InputError
from sinkrank.results import Bools, Floats

_LOSSES = frozenset({"losses", "lost", "against"})
_SAMPLE = 1 << 12


def may_be_total(name: Any) -> bool:
    return is_total(name) or key(name) in ("all", *_LOSSES)


def players_among(names: Names, table: Floats, may_play: Bools) -> tuple[Bools, list[str]]:
    """Which of those that may play do, and any doubts. The table's last axis holds a cell's one or two numbers."""
    is_player, doubts = may_play.copy(), []
    is_suspect = np.array(list(map(may_be_total, names)), bool)
    for k in np.flatnonzero(may_play & (is_suspect | (np.arange(len(names)) == len(names) - 1)))[::-1].tolist():
        line = _Line(table, k, is_player, names[k])
        if is_suspect[k] and not line.adds_up and (plain := _Line(table, k, ~is_suspect, names[k])).adds_up:
            line = plain
        is_at_end, is_odd = is_suspect[k:].all(), False
        if not is_suspect[k]:
            is_player[k] = not (line.adds_up and line.has_grand_total)
            is_odd = line.adds_up and not line.is_modest
        elif is_at_end and line.plays_itself and not line.adds_up:  # averages, say
            is_player[k] = False
            doubts.append(f"{names[k]!r} does not add up, but is taken for totals; if it is a player, rename it")
        else:
            is_player[k] = line.is_player()
            is_odd = bool(is_at_end) or line.outweighs_the_rest
        if is_odd and is_player[k]:
            doubts.append(f"{names[k]!r} is taken for a player; if its row and column are totals, delete them")
    return is_player, doubts


class _Line:
    """Row and column k, against the sums of the players ``among`` whom it stands. The row may be a subtotal."""

    def __init__(self, table: Floats, k: int, among: Bools, name: Any) -> None:
        others = np.flatnonzero(among & (np.arange(len(among)) != k))
        inner, row, column, corner = table[others][:, others], table[k, others], table[others, k], table[k, k]
        won, lost, lost_above = inner.sum(axis=1), inner.sum(axis=0), inner[others < k].sum(axis=0)
        is_subtotal = lost_above.any() and are_sums(row, lost_above, inner).all()
        counts_losses = key(name).endswith(tuple(_LOSSES))
        cells = np.array([row, column])
        sums = np.array([lost_above if is_subtotal else lost, lost if counts_losses else won])
        agrees, has_games = are_sums(cells, sums, inner), len(others) > 1 and bool(inner.any())
        self.name = name
        counts_games = are_sums(cells, won + lost, inner).all()
        self.adds_up = has_games and bool(agrees.all() or counts_games)
        self.half_adds_up = self.adds_up or (has_games and 2 * agrees[sums > 0].sum() >= np.count_nonzero(sums))
        self.has_grand_total = bool(are_sums(corner, won.sum(axis=0), inner).all())
        self.plays_itself = bool(corner.max() > inner.diagonal().max(initial=0) * len(others))
        self.is_modest = bool(cells.max(initial=0) <= inner.max(initial=0))
        self.outweighs_the_rest = has_games and len(others) > 2 and cells.sum() > 1.5 * inner.sum()

    def is_player(self) -> bool:
        """Sums exceed the cells that they add up, unless each has one term. Then only the corner can tell."""
        could_play = not self.plays_itself and (self.is_modest or not self.half_adds_up)
        if self.adds_up and (self.has_grand_total or not could_play):
            return False
        if could_play and not self.adds_up:
            return True
        if self.adds_up:
            cause = "add up the others, but could as well be a player's results"
        elif self.plays_itself:
            cause = "do not add up the others, yet meet in a number, as a player's would not"
        else:
            cause = "add up the others only in part"
        raise InputError(
            f"the row and column {self.name!r} of this crosstable {cause}; "
            "delete them if they are totals, or rename them if they are a player's"
        )


def are_sums(cells: Floats, sums: Floats, table: Floats) -> Bools:
    """Whether the cells equal these sums over a table, but for the rounding of each number when it was printed."""
    slack = np.minimum(_rounding(cells) + len(table) * _rounding(table), sums / 4)
    return np.isclose(cells, sums, 1e-9, slack)


def _rounding(numbers: Floats) -> float:
    """Half a unit of the last decimal place in use. Whole numbers and halves are exact."""
    fractions = np.modf(numbers.flat[:_SAMPLE])[0]
    if np.isin(fractions, (0, 0.5)).all():
        return 0
    return next((0.5 / 10**n for n in range(1, 10) if np.allclose(fractions, fractions.round(n), 0, 1e-11)), 0)
