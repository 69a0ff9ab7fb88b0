"""The columns of one batch as numbers and flags."""

import math
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.ratings.names import Coded
from sinkrank.ratings.tabular.batch import Batch, Origin
from sinkrank.ratings.tabular.cells import FLAGS, BadCellError, Numbers, coded, text, texts
from sinkrank.ratings.tabular.choices import declined
from sinkrank.ratings.tabular.layout import Layout
from sinkrank.ratings.tabular.roster import RULE, Roster
from sinkrank.results import Bools, Floats


class Columns:
    """Only the rows in ``is_game`` are checked. An error names the first row at fault, and its cell."""

    def __init__(self, batch: Batch, layout: Layout, origin: Origin, numbers: Numbers, players: Roster) -> None:
        self.batch, self.layout, self.place, self.parser = batch, layout, origin.place, numbers
        labels = {position for role, position in layout.roles.items() if role not in ("score_a", "score_b", "weight")}
        sides = [layout.roles["a"], layout.roles["b"]]
        others = [
            position
            for position, column in batch.columns.items()
            if position not in sides
            and (position in labels or not (isinstance(column, np.ndarray) and column.dtype.kind in "biuf"))
        ]
        columns = [Coded(codes, players.names) for codes in players.add(self._labelled(sides))]
        self.coded = dict(zip(sides + others, columns + coded(self._labelled(others)), strict=True))
        self.is_header = self._repeats_header(others, players)
        self.is_game = ~self.is_header

    def _labelled(self, positions: list[int]) -> dict[str, Any]:
        return {f"column {k + 1}, {text(self.layout.header[k])}": self.batch.columns[k] for k in positions}

    def _repeats_header(self, others: list[int], players: Roster) -> Bools:
        """Files joined end to end repeat their header, and a typed table may underline it."""
        is_header = np.full(len(self.batch.rows), len(self.coded) == len(self.batch.columns))
        for position, (codes, names) in sorted(self.coded.items(), key=lambda item: len(item[1].names)):
            if not is_header.any():
                break
            heading = text(self.layout.header[position])
            if position in others:
                marks = [k for k, word in enumerate(texts(names)) if word == heading or RULE.fullmatch(word)]
            else:
                marks = players.header_codes(heading)
            is_header &= np.isin(codes, marks) if marks else np.zeros_like(is_header)
        return is_header

    def numbers(self, position: int, advice: str = "") -> Floats:
        if position not in self.coded:
            return np.asarray(self.batch.columns[position], np.float64)
        codes, names = self.coded[position]
        matters = np.bincount(codes[self.is_game], minlength=len(names)).tolist()
        cells = [name if used else None for name, used in zip(names, matters, strict=True)]
        try:
            values = self.parser.read(cells)
        except BadCellError as bad:
            raise self._error(codes == bad.code, position, bad.reason + advice) from None
        column: Floats = values[codes]
        return column

    def amounts(self, role: str, advice: str = "", blank: float = math.nan) -> Floats:
        values = self.numbers(self.layout.roles[role], advice)
        values = np.where(np.isnan(values), blank, values)
        is_amount = np.isfinite(values) & (values >= 0)
        self.require(is_amount, self.layout.roles[role], f"but it must be a finite, nonnegative number{advice}")
        return np.where(is_amount, values, 0)

    def flags(self, role: str) -> Bools:
        position = self.layout.roles[role]
        codes, names = self.coded[position]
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
        column = self.coded.get(position)
        cell = text(column.names[column.codes[k]] if column else self.batch.columns[position][k].item())
        heading, place = text(self.layout.header[position]), self.place(int(self.batch.rows[k]))
        return InputError(f"{place}: {heading!r} is {repr(cell) if cell else 'empty'}, {reason}")
