"""What one cell says, as a name, a number or a flag. A column is read one distinct cell at a time."""

import math
import re
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np

from sinkrank.data.names import is_missing
from sinkrank.data.tabular.choices import option
from sinkrank.extras import require
from sinkrank.results import Bools, Floats

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "--", "\u2013", "\u2014", "?"})
NOT_PLAYED = frozenset(
    {"*", "tbd", "tba", "p", "pp", "p-p", "postponed", "cancelled", "canceled", "abandoned", "scheduled", "unplayed"}
    | {"not started", "upcoming", "status_scheduled", "status_postponed", "status_canceled"}
)
FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "falsch", "faux", "falso", *NO_VALUE), 0.0),
}

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}\s'\u2019]\d{{3}})+([^{mark}\d]\d+)?") for mark in ",."}
_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d{4,}|\d\d?))(e[+-]?\d+)?")
_NUMBER_TYPES = (float, Decimal, np.floating)
_TRUTH = {"true": 1.0, "false": 0.0}
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE = 128


def text(cell: Any) -> str:
    """The cell as a person sees it: no stray spaces, 7 for 7.0, and nothing for a null."""
    if isinstance(cell, str):
        plain = cell if cell.isascii() else unicodedata.normalize("NFC", cell)
        return " ".join(plain.strip("\0\ufeff\u200b").split())
    if isinstance(cell, bytes):
        return text(cell.decode(errors="backslashreplace"))
    if is_missing(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def texts(cells: Sequence[Any], as_text: bool = True) -> list[Any]:
    """The ``text`` of each cell. Without ``as_text``, a cell that is neither a string nor missing stays as it is."""
    if (kinds := set(map(type, cells))) == {str}:
        line = " ".join(["", *filter(None, cells), ""])
        if "  " not in line and line.isprintable() and unicodedata.is_normalized("NFC", line):
            return list(cells)
    elif kinds == {int}:
        return list(map(str, cells) if as_text else cells)
    return [text(cell) if as_text or isinstance(cell, str) or is_missing(cell) else cell for cell in cells]


def evident_numbers(cells: Sequence[Any], points: bool = True) -> Floats:
    """The cells that are numbers already or, with ``points``, can only be decimals with a point; NaN for the rest."""
    is_decimal = _DECIMAL.fullmatch
    values = [
        cell if (points and is_decimal(cell) if type(cell) is str else _is_number(cell)) else math.nan for cell in cells
    ]
    return np.fromiter(map(float, values), np.float64, len(values))


def _is_number(cell: Any) -> bool:
    return abs(cell) < 1e300 if type(cell) is int else isinstance(cell, _NUMBER_TYPES)


def varied_numbers(column: Any) -> tuple[Floats, str | None] | None:
    """The values in a column of Arrow text, with NaN for a null, and its decimal mark if it has one.

    Returns ``None`` unless all are plain numbers and they seldom repeat, so that reading each distinct one is slow.
    """
    arrow = sys.modules.get("pyarrow")
    is_text = arrow and isinstance(column, arrow.Array | arrow.ChunkedArray) and column.type == arrow.string()
    if not (arrow and is_text) or len(set(column[:_SAMPLE].to_pylist())) < 0.75 * _SAMPLE:
        return None
    compute = require("pyarrow.compute", "files", "reading numbers")
    characters = [bytes(chunk.buffers()[2] or b"") for chunk in getattr(column, "chunks", [column])]
    marks = [mark for mark in _OTHER_MARK if any(mark.encode() in part for part in characters)]
    try:
        parsed = (compute.replace_substring(column, ",", ".") if marks == [","] else column).cast("double")
    except arrow.ArrowInvalid:
        return None
    values = arrow_floats(parsed)
    if len(values) - np.count_nonzero(np.isfinite(values)) != column.null_count:
        return None
    return values, marks[0] if marks else None


def arrow_floats(column: Any) -> Floats:
    """A column of Arrow floats, with NaN for a null. Arrow's ``to_numpy`` would import pandas."""
    batches = sys.modules["pyarrow"].table([column.cast("double")], ["values"]).to_batches()
    return np.concatenate([np.empty(0), *(batch.to_tensor(null_to_nan=True).to_numpy()[:, 0] for batch in batches)])


def number(cell: str, decimal: str) -> float | None:
    """The value of ``cell`` where ``decimal`` is the decimal mark, or ``None`` if it is then no number."""
    cell, separator = cell.replace("\u2212", "-"), _OTHER_MARK[decimal]
    if cell.endswith("½") and (not (whole := cell[:-1].strip()) or whole.isdecimal()):
        return float(whole or 0) + 0.5
    if _THOUSANDS[separator].fullmatch(cell):
        cell = re.sub(rf"[{separator}\s'\u2019]", "", cell)
    if separator in cell or not _PLAIN.fullmatch(cell := cell.replace(",", ".")):
        return None
    return float(cell)


class BadCellError(Exception):
    """Distinct cell number ``code`` is unusable, for the ``reason`` given. The caller knows its row."""

    def __init__(self, code: int, reason: str) -> None:
        self.code, self.reason = code, reason


class Numbers:
    """Reads the numbers of one table, and remembers which decimal marks they have shown.

    ``1,234`` has two values. It is read only if the caller or the other cells settle the mark; so is ``1.234``
    in a file that may come from a land of decimal commas, because something else separates its cells.
    """

    def __init__(self, decimal: str | None, commas_likely: bool = False) -> None:
        self.marks = (decimal,) if decimal else (".", ",")
        self.commas_likely = commas_likely
        self.shown: set[str] = set()

    def read(self, cells: Sequence[Any]) -> Floats:
        """Return the value of each cell, with NaN for one that holds nothing."""
        values = evident_numbers(cells, "." in self.marks)
        if any(isinstance(cells[code], str) for code in np.flatnonzero(~np.isnan(values)).tolist()):
            self.shown.add(".")
        words = {code: text(cells[code]) for code in np.flatnonzero(np.isnan(values)).tolist()}
        readings = {code: self._readings(word) for code, word in words.items()}
        self.shown.update(*(reading for reading in readings.values() if len(reading) == 1))
        for code, word in words.items():
            values[code] = self._settle(code, word, readings[code])
        return values

    def read_varied(self, column: Any, matters: Bools) -> Floats | None:
        """As ``read``, for a whole column that ``varied_numbers`` takes and whose decimal mark is settled."""
        if (found := varied_numbers(column)) is None:
            return None
        values, mark = found
        with suppress(BadCellError):  # cells further down may yet settle it
            self.read(list(compress(column[:_SAMPLE].to_pylist(), matters)))
        return values if mark is None or self.marks == (mark,) or self.shown == {mark} else None

    def _readings(self, word: str) -> dict[str, float]:
        if word.isdecimal() or word.casefold() in _TRUTH:
            return dict.fromkeys(".,", float(_TRUTH.get(word.casefold(), word)))
        return {mark: value for mark in self.marks if (value := number(word, mark)) is not None}

    def _settle(self, code: int, word: str, readings: dict[str, float]) -> float:
        if len(values := set(readings.values())) == 1:
            return values.pop()
        if not readings:
            if word.casefold() in NO_VALUE or word.casefold() in NOT_PLAYED:
                return math.nan
            raise BadCellError(code, "which is not a number")
        if len(self.shown) == 1:
            return readings[next(iter(self.shown))]
        if "." in word and not self.shown and not self.commas_likely:
            return readings["."]
        raise BadCellError(
            code,
            f"which may be {readings['.']:.15g} or {readings[',']:.15g}; "
            f"give the decimal mark, '.' or ',', with {option('decimal')}",
        )
