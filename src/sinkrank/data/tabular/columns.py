"""The columns of one batch as numbers and flags."""

import math
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from sinkrank.data.names import Coded, factorize
from sinkrank.data.tabular.batch import Batch, Origin
from sinkrank.data.tabular.cells import FLAGS, BadCellError, Numbers, evident_numbers, text, texts, varied_numbers
from sinkrank.data.tabular.choices import declined
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.roster import RULE, Roster
from sinkrank.errors import InputError
from sinkrank.results import Bools, Floats


class Columns:
    """Only the rows in ``is_game`` are checked. An error names the first row at fault, and its cell.

    The columns that have ``rosters`` are numbered in those, and any other on its own when it is first needed.
    """

    def __init__(
        self, batch: Batch, layout: Layout, origin: Origin, numbers: Numbers, rosters: Mapping[int, Roster]
    ) -> None:
        self.batch, self.layout, self.place, self.parser = batch, layout, origin.place, numbers
        self._coded = {
            position: Coded(roster.add(batch.columns[position], self._label(position)), roster.names)
            for position, roster in rosters.items()
        }
        self.is_header = self._repeats_header(rosters)
        self.is_game = ~self.is_header

    def _label(self, position: int) -> str:
        return f"column {position + 1}, {text(self.layout.header[position])}"

    def coded(self, position: int) -> Coded:
        if position not in self._coded:
            (self._coded[position],) = factorize({self._label(position): self.batch.columns[position]})
        return self._coded[position]

    def _repeats_header(self, rosters: Mapping[int, Roster]) -> Bools:
        """Files joined end to end repeat their header, and a typed table may underline it.

        A header of numbers, such as pandas gives to unnamed columns, cannot be told from a game.
        """
        headings = {position: text(self.layout.header[position]) for position in [*rosters, *self.batch.columns]}
        is_header = np.full(len(self.batch.rows), not any(map(_holds_numbers, self.batch.columns.values())))
        is_worded = not all(map(str.isdecimal, headings.values()))
        for position, heading in headings.items():
            if not is_header.any():
                break
            codes, names = self.coded(position)
            if position in rosters:
                marks = rosters[position].header_codes(heading if is_worded else None)
            else:
                marks = [k for k, word in enumerate(texts(names)) if word == heading or RULE.fullmatch(word)]
            is_header &= np.isin(codes, marks) if marks else np.zeros_like(is_header)
        return is_header

    def numbers(self, position: int, advice: str = "") -> Floats:
        if _holds_numbers(column := self.batch.columns[position]):
            return np.asarray(column, np.float64)
        if (values := self.parser.read_varied(column, self.is_game)) is not None:
            return values
        codes, names = self.coded(position)
        matters = np.bincount(codes[self.is_game], minlength=len(names)).tolist()
        cells = [name if used else None for name, used in zip(names, matters, strict=True)]
        try:
            return self.parser.read(cells).take(codes)
        except BadCellError as bad:
            raise self._error(codes == bad.code, position, bad.reason + advice) from None

    def set_grades_aside(self, position: int, players: Roster) -> Floats:
        """Return shares such as 0.73, and 0 elsewhere. They may all differ, so the first stands in as their verdict."""
        values = column = self.batch.columns[position]
        if (found := varied_numbers(column)) and not ((found[0] < 0) | (found[0] > 1)).any():
            values = found[0]
        if isinstance(values, np.ndarray) and values.dtype == np.float64:
            is_grade = _are_grades(values, players)
            stand_in = values[is_grade.argmax()] if len(values) else 0
            (self._coded[position],) = factorize({self._label(position): np.where(is_grade, stand_in, values)})
            return np.where(is_grade, values, 0.0)
        codes, names = self.coded(position)
        is_grade = _are_grades(values := evident_numbers(names), players)
        if is_grade.any():
            is_kept, first = ~is_grade, is_grade.argmax()
            is_kept[first] = True
            new_code = is_kept.cumsum() - 1
            new_code[is_grade] = new_code[first]
            self._coded[position] = Coded(new_code[codes], list(compress(names, is_kept.tolist())))
        return np.where(is_grade, values, 0.0).take(codes)

    def amounts(self, role: str, advice: str = "", blank: float = math.nan) -> Floats:
        values = self.numbers(self.layout.roles[role], advice)
        values = np.where(np.isnan(values), blank, values)
        is_amount = np.isfinite(values) & (values >= 0)
        self.require(is_amount, self.layout.roles[role], f"but it must be a finite, nonnegative number{advice}")
        return np.where(is_amount, values, 0)

    def flags(self, role: str) -> Bools:
        position = self.layout.roles[role]
        codes, names = self.coded(position)
        # Among blanks, a lone N may stand for "neutral" as well as for "no".
        words = [text(name).casefold() for name in names]
        meanings = FLAGS | {self.layout.heading(role).casefold(): 1.0}
        if "" not in words or "y" in words:
            meanings["n"] = 0.0
        values = np.array([meanings.get(word, math.nan) for word in words], np.float64)[codes]
        self.require(~np.isnan(values), position, f"but it must be true or false; to ignore it, give {declined(role)}")
        is_set: Bools = values == 1
        return is_set

    def require(self, is_fine: Bools, position: int, reason: str) -> None:
        if not is_fine.all() and (~is_fine & self.is_game).any():
            raise self._error(~is_fine, position, reason)

    def _error(self, is_bad: Bools, position: int, reason: str) -> InputError:
        k = int((is_bad & self.is_game).argmax())
        codes, names = self.coded(position)
        cell = text(names[codes[k]])
        heading, place = text(self.layout.header[position]), self.place(int(self.batch.rows[k]))
        return InputError(f"{place}: {heading!r} is {repr(cell) if cell else 'empty'}, {reason}")


def _holds_numbers(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _are_grades(values: Floats, players: Roster) -> Bools:
    """Fractions other than a half, unless they are the names of players."""
    is_grade: Bools = (values > 0) & (values < 1) & (values != 0.5)
    if is_grade.any() and (namesakes := players.fractions()):
        is_grade &= ~np.isin(values, namesakes)
    return is_grade
