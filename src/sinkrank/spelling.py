"""Cells as a person reads them, and names that differ only in how they were typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|ERROR!)")

_RANKING = re.compile(r"[(\[]#?\d\d?[)\]]|(?<=\n)(#|no\.)\d\d?(?=[^\d\n])")


def text(cell: Any) -> str:
    """The cell without stray spaces, with 7 for 7.0 and nothing for a null."""
    if isinstance(cell, str):
        composed = cell if cell.isascii() else unicodedata.normalize("NFC", cell)
        return " ".join(composed.strip("\0\ufeff\u200b").split())
    if isinstance(cell, bytes):
        return text(cell.decode(errors="backslashreplace"))
    is_itself = cell == cell  # NaN and NaT are not, and pandas' NA answers NA
    if cell is None or not (isinstance(is_itself, bool | np.bool_) and is_itself):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def texts(cells: Sequence[Any], as_text: bool = True) -> list[Any]:
    """The ``text`` of each cell. Without ``as_text``, a cell that is neither a string nor missing stays as it is."""
    kinds = set(map(type, cells))
    if kinds == {int}:
        return list(map(str, cells) if as_text else cells)
    if kinds == {str}:
        line = " ".join(["", *filter(None, cells), ""])  # one long string is checked far sooner than many short ones
        if "  " not in line and line.isprintable() and unicodedata.is_normalized("NFC", line):
            return list(cells)
    return [text(cell) if as_text or isinstance(cell, str) or not text(cell) else cell for cell in cells]


def as_lines(names: Sequence[Any]) -> str:
    """Tidy names as one string, which is searched far sooner than many. Each has a line feed on both sides."""
    try:
        return "\n".join(["", *names, ""])
    except TypeError:
        return as_lines(texts(names))


def folded(names: Sequence[Any]) -> list[str]:
    """Tidy names without their letter case, width, spaces, final stop or ranking in brackets."""
    lines = unicodedata.normalize("NFKC", as_lines(names)).casefold().replace(" ", "")
    if any(mark in lines for mark in ("(", "[", "#", "\nno.")):
        lines = _RANKING.sub("", lines)
    return lines.replace(".\n", "\n").split("\n")[1:-1]


def lookalikes(names: Sequence[Any]) -> list[list[int]]:
    """The positions of the names in each group that ``folded`` makes equal. The number 1 looks like the text '1'."""
    keys = folded(names)
    if len(set(keys)) == len(keys):
        return []
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return [group for group in groups.values() if len(group) > 1]


def worded_groups(names: Sequence[Any], groups: Sequence[Sequence[int]], most: int = 200) -> str:
    """Word groups of positions among the names as ``'Bo' and 'BO', 'Cy' and 'CY'``."""
    words = [" and ".join(repr(names[position]) for position in group) for group in groups[:most]]
    if len(groups) > most:
        words.append(f"and {len(groups) - most:,} more such groups")
    return ", ".join(words)
