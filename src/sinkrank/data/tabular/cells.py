"""What a cell says as a number, a flag or a score. A column is read one distinct cell at a time."""

import math
import re
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np

from sinkrank.data import _names
from sinkrank.data.names import LabelEncoder, factorize
from sinkrank.matrix.validation import EXACT_BELOW
from sinkrank.results import Floats, Ints
from sinkrank.spelling import SPREADSHEET_ERROR, text, texts

BLANK = 0  # the code of a blank cell
NO_VALUE = frozenset({"", "na", "n/a", "nan", "null", "none", "\\n", "-", "--", "\u2013", "\u2014", "?"})
FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "falsch", "faux", "falso"), False),
}
WON_OR_LOST = {
    **dict.fromkeys(("1", "w", "win", "won", "true", "yes"), 1.0),
    **dict.fromkeys(("0", "l", "loss", "lose", "lost", "false", "no"), 0.0),
}
DRAW = re.compile(r"drawn?|drew|tied?|equal|1/2-1/2|0\.5-0\.5|(tie)?both(bad|good)")
NUMBER, NO_GAME, AMBIGUOUS, WORD = range(4)  # the kinds of cell in a column of numbers; a blank is the number NaN

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}\s'\u2019]\d{{3}})+([^{mark}\d]\d+)?") for mark in ",."}
_OTHER_MARK = {".": ",", ",": "."}
_SCORE_LINE = re.compile(r"(?!0\d)([\d.]+)[-:](?!0\d)([\d.]+)(aet|\d?ot|so|ret)?\.?")  # 15:00 is a time, 02-01 a date
_PLACE = re.compile(r"[t=#p]?-?(?<!^-)(\d+(?:\.5)?)(?:st|nd|rd|th)?[.=t]?", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*\d[^()]*\)")  # the score at half time, in a tie-break or in a shoot-out
_SAMPLE = 128


def number(cell: str, decimal: str = ".") -> float | None:
    """The value of ``cell`` where ``decimal`` is the decimal mark, or ``None`` if it is then no number."""
    cell, separator = cell.replace("\u2212", "-"), _OTHER_MARK[decimal]
    if cell.endswith("½") and (not (whole := cell[:-1].strip()) or whole.isdecimal()):
        return float(whole or 0) + 0.5
    if _THOUSANDS[separator].fullmatch(cell):
        cell = re.sub(rf"[{separator}\s'\u2019]", "", cell)
    if separator in cell or not _PLAIN.fullmatch(cell := cell.replace(",", ".")):
        return None
    return float(cell)


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def typed(cell: str, decimal: str) -> Any:
    """The number or the truth value that a cell spells, nothing for a missing one, or else the cell."""
    if (value := number(cell, decimal)) is not None:
        return int(cell) if re.fullmatch(r"[+-]?\d{1,30}", cell) else value
    return "" if cell.casefold() in NO_VALUE else {"true": True, "false": False}.get(cell.casefold(), cell)


@lru_cache(maxsize=1 << 12)
def word(cell: str) -> str:
    """A verdict without its case and spacing, with one spelling for each number."""
    plain = re.sub(r"[\u2010-\u2015\u2212]", "-", cell.casefold())
    if (value := number(plain.replace(",", "."))) is not None:
        return text(value)
    if "(" in plain and re.search(r"\d ?[-:] ?\d", bare := _ASIDE.sub(" ", plain)):
        plain = bare
    packed = re.sub(r"[\s_()]|(?<=[a-z])[-.]", "", plain).replace(",", ".")
    return re.sub(r"(?<=\d)½", ".5", packed).replace("½", "0.5") or plain


def score_line(cell: str) -> tuple[float, float] | None:
    """The two scores in a cell such as ``2-1``, ``1½:½`` or ``3-2 (OT)``."""
    if not (line := _SCORE_LINE.fullmatch(word(cell))):
        return None
    first, second = number(line[1]), number(line[2])
    if first is None or second is None or first == second >= EXACT_BELOW:
        return None
    return first, second


def place_of(cell: str) -> float | None:
    """The place in a cell such as ``3``, ``3rd``, ``T3`` or ``=3``."""
    found = _PLACE.fullmatch(cell)
    return float(found[1]) if found else number(cell)


def is_empty_seat(name: Any) -> bool:
    """Whether a cell, where a further player could be, says that there is none. Na and Nan are names."""
    return text(name).casefold() in NO_VALUE and text(name) not in ("Na", "Nan")


def by_spelling(labels: list[str]) -> Ints:
    """A code for each label, 0 if it has no value. Spa and SPA are one race, but Heat (1) and Heat (2) are two."""
    plain = ["" if is_empty_seat(label) or SPREADSHEET_ERROR.fullmatch(label) else label for label in labels]
    return np.unique([normalize("NFKC", label).casefold().removesuffix(".") for label in plain], return_inverse=True)[1]


class TidyEncoder:
    """A label encoder of tidied cells. Its ``labels`` are in the order met, after a blank."""

    def __init__(self, as_text: bool = True) -> None:
        labels: list[Any] = [""]
        codes = {"": BLANK}
        self.labels = labels
        self.encode = LabelEncoder(lambda cells: _names.number([texts(cells, as_text)], codes, labels)[0]).encode


def for_each_cell(function: Callable[[Any], int], as_text: bool = True) -> Callable[[Any, str], Ints]:
    """Make a function of a tidy cell into one of a column and its label."""
    return LabelEncoder(lambda cells: np.array(list(map(function, texts(cells, as_text))), np.int32)).encode


class NumberParser:
    """Reads the numbers of one table.

    ``1,234`` has two values. It is read only if the caller or the ``sample`` of cells settles the decimal mark. So is
    ``1.234`` in a file that may come from a land of decimal commas, because something else separates its cells.
    """

    def __init__(
        self, decimal: str | None, sample: Iterable[str], commas_likely: bool, means_no_game: Callable[[str], bool]
    ) -> None:
        self.marks = (decimal,) if decimal else (".", ",")
        self.means_no_game = means_no_game
        self._parse_cell = lru_cache(maxsize=1 << 12)(self._parsed)  # most cells come again in each batch
        shown = {next(iter(readings)) for readings in map(self._readings, set(sample)) if len(readings) == 1}
        self.mark = decimal or (shown.pop() if len(shown) == 1 else None)
        self.trusts_points = self.mark == "." or not (self.mark or shown or commas_likely)

    def parse(self, column: Any, label: str) -> tuple[Floats, Ints | None]:
        """Each cell's value, with NaN for all but numbers, and each cell's kind unless all are ``NUMBER``."""
        if (values := self.plain_numbers(column)) is not None:
            return values, None
        ((codes, cells),) = factorize({label: column})
        parsed = np.array([self._parse_cell(cell) for cell in cells]).reshape(-1, 2)
        kinds = parsed[:, 1].astype(np.int8)
        return parsed[:, 0].take(codes), kinds.take(codes) if kinds.any() else None

    def plain_numbers(self, column: Any) -> Floats | None:
        """The values of an array, or of Arrow text that seldom repeats and holds only numbers. Otherwise ``None``."""
        if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
            return np.asarray(column, np.float64)
        arrow = sys.modules.get("pyarrow")
        is_text = arrow and isinstance(column, arrow.Array | arrow.ChunkedArray) and column.type == arrow.string()
        if not (arrow and is_text) or len(set(column[:_SAMPLE].to_pylist())) < 0.75 * _SAMPLE:
            return None
        import pyarrow.compute

        if not self.trusts_points and pyarrow.compute.any(pyarrow.compute.match_substring(column, ".")).as_py():
            return None
        try:
            pointed = pyarrow.compute.replace_substring(column, ",", ".") if self.mark == "," else column
            values = arrow_floats(pointed)
        except arrow.ArrowInvalid:
            return None
        return values if len(values) - np.count_nonzero(np.isfinite(values)) == column.null_count else None

    def _readings(self, cell: str) -> dict[str, float]:
        return {mark: value for mark in self.marks if (value := number(cell, mark)) is not None}

    def _parsed(self, raw: Any) -> tuple[float, int]:
        cell = text(raw)
        if cell.isdecimal() or (self.trusts_points and _PLAIN.fullmatch(cell)):
            return float(cell), NUMBER
        readings = self._readings(cell)
        if len(values := set(readings.values())) == 1:
            return values.pop(), NUMBER
        if readings:
            return (readings[self.mark], NUMBER) if self.mark else (math.nan, AMBIGUOUS)
        if cell.casefold() in ("true", "false"):
            return FLAGS[cell.casefold()], NUMBER
        if cell.casefold() in NO_VALUE:
            return math.nan, NUMBER
        return math.nan, NO_GAME if self.means_no_game(cell) else WORD


def arrow_floats(column: Any) -> Floats:
    """A column of Arrow as floats, with NaN for a null. Arrow's ``to_numpy`` would import pandas."""
    batches = sys.modules["pyarrow"].table([column.cast("double")], ["values"]).to_batches()
    return np.concatenate([np.empty(0), *(batch.to_tensor(null_to_nan=True).to_numpy()[:, 0] for batch in batches)])
