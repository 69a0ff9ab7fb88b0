"""A column that says who won, in any of the usual vocabularies.

One cell can mean opposite things: ``A`` is the away side beside ``H`` and the first side beside ``B``. So the whole
column must fit one vocabulary, and if it fits two that disagree, neither is chosen.
"""

import math
import re
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from sinkrank.data.names import used_codes
from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import NO_VALUE, NOT_PLAYED, number, text
from sinkrank.data.tabular.choices import option
from sinkrank.data.tabular.layout import Layout
from sinkrank.errors import InputError
from sinkrank.matrix.validation import EXACT_BELOW
from sinkrank.results import Floats, Ints

DRAWS = frozenset(
    {"draw", "drawn", "drew", "tie", "tied", "equal", "1/2-1/2", "0.5-0.5"}
    | {"tiebothbad", "bothbad", "tiebothgood", "bothgood"}
)
_SHORT_DRAWS = frozenset({"d", "t", "x", "=", "both", "neither", "same", "1/2", "0.5"})
_WON_OR_LOST = {
    **dict.fromkeys(("w", "win", "won", "true", "yes"), 1.0),
    **dict.fromkeys(("l", "loss", "lose", "lost", "false", "no"), 0.0),
}
_SCORE_LINE = re.compile(r"(?!0\d)([\d.]+)[-:](?!0\d)([\d.]+)")  # 15:00 is a time, and 02-01 a date
_SHARE, _NAME = "is the first player's share", "names the winner"


def word(cell: Any) -> str:
    """A verdict without its case and spacing, with one spelling for each number."""
    plain = re.sub(r"[\u2010-\u2015\u2212]", "-", text(cell).casefold())
    if (value := number(plain.replace(",", "."), ".")) is not None:
        return text(value)
    packed = re.sub(r"[\s_()]|(?<=[a-z])[-.]", "", plain).replace(",", ".")
    return re.sub(r"(?<=\d)½", ".5", packed).replace("½", "0.5") or plain


def score_line(cell: Any) -> tuple[float, float] | None:
    """The two scores in a cell such as ``2-1`` or ``1½:½``."""
    if not (line := _SCORE_LINE.fullmatch(word(cell))):
        return None
    first, second = (number(side, ".") for side in line.groups())
    if first is None or second is None or first == second >= EXACT_BELOW:
        return None
    return first, second


def means_unplayed(cell: str, layout: Layout) -> bool:
    """A blank result is a fixture still to come, but a blank winner may as well be a draw."""
    if layout.choices.verdicts and word(cell) in (given := _given(layout)):
        return math.isnan(given[word(cell)])
    return cell.casefold() in NOT_PLAYED or (_is_result(layout) and cell.casefold() in NO_VALUE)


def means_drawn(cell: str) -> bool:
    """Whether a remark beside a winner and a loser is a word for a draw, or a level score."""
    return word(cell) in DRAWS or ((scores := score_line(cell)) is not None and scores[0] == scores[1])


def means_called_off(cell: str) -> bool:
    """Whether a remark or a status says that there was no game. A mark such as P may say how one was won."""
    return len(cell) > 3 and cell.casefold() in NOT_PLAYED


def may_be_graded(layout: Layout) -> bool:
    """Whether a fraction in the column can only be a share."""
    is_only_outcome = layout.has_sides and "score_a" not in layout.roles
    return is_only_outcome and not layout.choices.verdicts and (_is_result(layout) or layout.choices.result is not None)


def _is_result(layout: Layout) -> bool:
    return headings.key(layout.heading("verdict")) not in headings.WINNER_COLUMNS and layout.choices.winner is None


class Verdicts:
    """Row k has the verdict ``cells[codes[k]]`` on ``players[a[k]]`` against ``players[b[k]]``."""

    def __init__(
        self, layout: Layout, cells: Sequence[str], codes: Ints, players: Sequence[Any], a: Ints, b: Ints
    ) -> None:
        self.layout, self.cells, self.codes, self.players, self.a, self.b = layout, cells, codes, players, a, b
        self.words = [word(cell) for cell in cells]
        self.given, self.is_used = _given(layout), used_codes([codes], len(cells))

    def shares(self, place: Callable[[int], str]) -> tuple[Floats, str]:
        """Return a's share in each row and the column's meaning. ``place`` words where a row is, for errors."""
        tables, (named, otherwise) = self._tables(), self._names()
        fitting = {meaning: table.take(self.codes) for meaning, table in tables.items() if self._covers(table)}
        may_be_names = self._covers(np.where(named < 0, otherwise, 0))
        if may_be_names and not np.isnan(by_name := self._by_name(named, otherwise)).any():
            fitting[_NAME] = by_name
        if not fitting:
            readings = [table[self.codes] for table in tables.values() if not np.isnan(table[self.is_used]).all()]
            row = int(min(map(np.isnan, [*readings, self._by_name(named, otherwise)]), key=np.count_nonzero).argmax())
            raise self._unknown(row, place(row))
        choices = self.layout.choices
        if choices.winner is not None and _NAME in fitting:
            return fitting[_NAME], _NAME
        if (choices.result is not None and len(fitting) > 1) or (_SHARE in fitting and _is_result(self.layout)):
            fitting.pop(_NAME, None)
        (meaning, shares), *others = fitting.items()
        for other_meaning, other in others:
            if (differs := shares != other).any():
                row = int(differs.argmax())
                raise InputError(
                    f"{self._cell(row, place(row))}, which has two readings: the column {meaning}, or it "
                    f"{other_meaning}. Give the column as {option('result')} for the first player's share or a side, "
                    f"as {option('winner')} for a name, or spell out its values with {option('verdicts')}"
                )
        return shares, meaning

    def _covers(self, table: Floats) -> bool:
        return not np.isnan(table[self.is_used]).any()

    def _tables(self) -> dict[str, Floats]:
        """Each vocabulary's share for every distinct cell, with NaN where it has no such word."""
        layout, is_chosen = self.layout, self.layout.choices.result is not None
        tables = {}
        if is_chosen or not layout.swapped:
            tables[_SHARE] = self._table(_share)
        if headings.key(layout.heading("verdict")) in headings.WINNER_COLUMNS and not is_chosen:
            tables["counts the sides from 0"] = self._table({"0": 1.0, "1": 0.0}.get)
        own = layout.sides or (headings.key(layout.heading("a")), headings.key(layout.heading("b")))
        by_side = {own: self._table(self._side_words(own).get)}
        if not self._covers(by_side[own]) and not layout.swapped:
            by_side |= {sides: self._table(self._side_words(sides).get) for sides in headings.SIDES}
        tables |= {f"says which side won ({first} or {second})": table for (first, second), table in by_side.items()}
        return tables

    def _table(self, share_of: Callable[[str], float | None]) -> Floats:
        def share(word: str) -> float | None:
            if word in self.given:
                return self.given[word]
            return 0.5 if word in DRAWS or word in _SHORT_DRAWS else share_of(word)

        return np.array([share(word) for word in self.words], float)

    def _side_words(self, sides: headings.Pair) -> dict[str, float]:
        nouns = (*headings.PLAYER_NOUNS, "win", "wins", "won", "response", "better")
        forms = list(headings.paired(sides, nouns))
        if sides[0] in ("home", "white"):
            forms += [("h", "a"), headings.HOME_AWAY] if sides[0] == "home" else [("w", "b")]
        first_share = float(not self.layout.swapped)
        return {form[0]: first_share for form in forms} | {form[1]: 1 - first_share for form in forms}

    def _names(self) -> tuple[Ints, Floats]:
        """The player that each cell names, or -1, and its share otherwise.

        A name matches exactly or, if no player has that spelling, in any letter case.
        """
        names = [player if isinstance(player, str) else text(player) for player in self.players]
        wanted = set(map(str.casefold, self.cells))
        exact: dict[str, int] = {}
        folded: dict[str, int] = {}
        for code in compress(range(len(names)), map(wanted.__contains__, map(str.casefold, names))):
            name = names[code]
            exact[name], folded[name.casefold()] = code, -1 if name.casefold() in folded else code
        named = np.array([exact.get(cell, folded.get(cell.casefold(), -1)) for cell in self.cells], np.int32)
        # A player called D who won a game of two others is a slip of the pen, not a draw.
        is_draw = np.array([word in DRAWS for word in self.words], bool)
        otherwise = np.where((named < 0) | is_draw, self._table(lambda _: None), np.nan)
        return named, otherwise

    def _by_name(self, named: Ints, otherwise: Floats) -> Floats:
        shares: Floats = otherwise[self.codes]
        if named.max(initial=-1) >= 0:
            winners = named[self.codes]
            shares[winners == self.b] = 0
            shares[winners == self.a] = 1
        return shares

    def _cell(self, row: int, place: str) -> str:
        cell = self.cells[self.codes[row]]
        return f"{place}: {self.layout.heading('verdict')!r} is {repr(cell) if cell else 'empty'}"

    def _unknown(self, row: int, place: str) -> InputError:
        cell = self.cells[self.codes[row]]
        return InputError(
            f"{self._cell(row, place)}, which is not a verdict on {self.players[self.a[row]]!r} against "
            f"{self.players[self.b[row]]!r} like those of the other rows. Correct it, or give the first player's share "
            f"with verdicts={{{cell!r}: 0.5}} (--verdicts {cell + '=0.5'!r}); None (skip) leaves such rows out"
        )


def _given(layout: Layout) -> dict[str, float]:
    pairs = (layout.choices.verdicts or {}).items()
    return {word(cell): math.nan if share is None else float(share) for cell, share in pairs}


def _share(word: str) -> float | None:
    if scores := score_line(word):
        return (scores[0] > scores[1]) + 0.5 * (scores[0] == scores[1])
    value = number(word, ".")
    return value if value is not None and 0 <= value <= 1 else _WON_OR_LOST.get(word)
