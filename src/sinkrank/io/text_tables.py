"""A matrix in plain text, cut into cells, without the comments, titles and padding around it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io.lines import Cells, Lines, UntidyError, cells_of, parsed, split_line
from sinkrank.results import Ints

_COMMENT = re.compile(r" *$|\s*(%|#(?!DIV/0!|N/A|NAME\?|NUM!|REF!|VALUE!))")  # a spreadsheet's error is a cell
_CHAIN_KINDS = ("dtmc", "ctmc")  # the first line of a transition file from the Storm model checker
_NUMBERED_SUFFIXES = ("tra", "matrix")  # states and genomic bins exist whether or not a line mentions them
_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")
_WITH_POINT = re.compile(r"(?<![0-9])[0-9]*\.[0-9]+")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_SPACED_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}( [0-9]{3})+(\.[0-9]+)?")


class TextTable(NamedTuple):
    """The ``first`` row, which may be a header, the ``rest``, and ``notes`` on what was left out.

    ``is_numbered`` says that nodes are positions from 0, and ``n_nodes`` how many there are if the file states it.
    """

    first: list[str]
    first_line: Ints
    rest: Cells
    is_numbered: bool
    n_nodes: int | None
    notes: list[str]

    def rows(self, with_first: bool) -> Cells:
        if not with_first:
            return self.rest
        if len(self.first) != self.rest.width:
            line, width = self.first_line[0], self.rest.width
            raise InputError(f"line {line} has {counted(len(self.first), 'cell')}, but the next has {width}")
        return self.rest._replace(
            flat=self.first + self.rest.flat, numbers=np.append(self.first_line, self.rest.numbers)
        )


def text_table(lines: Lines, suffix: str) -> TextTable:
    lines = lines.where(lambda text: not _COMMENT.match(text))
    is_numbered = suffix in _NUMBERED_SUFFIXES
    if lines.texts and lines.texts[0].strip().lower() in _CHAIN_KINDS:
        lines, is_numbered = lines.after(1), True
    filled = lines.where(lambda text: bool(text.replace(",", "").replace(";", "").strip()))
    if not filled.texts:
        raise InputError("the file holds no entries")
    unquoted = [re.sub(r'"[^"]*"', "", text) for text in filled.texts[-2:]]
    separator = next((mark for mark in "\t;," if all(mark in text for text in unquoted)), None)
    if separator == "\t" and _spaces_separate_too(filled.after(len(filled.texts) - len(unquoted))):
        separator = None
    lines, notes = _trimmed(lines, filled, separator) if separator else (filled, [])
    if lines.bulk and len(lines.texts) < 3:
        raise UntidyError
    width = len(split_line(lines, min(1, len(lines.texts) - 1), separator))
    n_nodes = promised = None
    if width == 3 and len(counts := split_line(lines, 0, separator)) == 2 and are_whole(counts):
        n_nodes, promised, lines, is_numbered = int(counts[0]), int(counts[1]), lines.after(1), True
    if separator == ";":
        lines = _with_decimal_points(lines)
    first = split_line(lines, 0, separator)
    types = _bulk_types(first, split_line(lines, -1, separator), lines.bulk) if lines.bulk else {}
    rest = cells_of(lines.after(1), separator, width, types)
    if promised not in (None, 1 + rest.n_rows):
        raise InputError(f"the first line promises {promised:,} entries, but the file holds {1 + rest.n_rows:,}")
    return TextTable(first, lines.numbers[:1], rest, is_numbered, n_nodes, notes)


def _spaces_separate_too(lines: Lines) -> bool:
    """Whether lines of numbers alone have tabs between some and spaces between others."""
    spaced = [[cell.strip() for cell in text.split("\t") if " " in cell.strip()] for text in lines.texts]
    if not all(spaced) or parsed(" ".join(lines.texts).split()) is None:
        return False
    if all(_SPACED_THOUSANDS.fullmatch(cell) for cells in spaced for cell in cells):
        raise InputError(
            f"line {lines.numbers[0]} has {spaced[0][0]!r}, whose space may mark thousands or separate two cells; "
            "leave out thousands marks, and separate all the cells in one way"
        )
    return True


def _bulk_types(first: list[str], later: list[str], bulk: bytes | memoryview) -> dict[int, str]:
    """The first two columns may hold names, whose spelling must be kept, unless fractions show that they do not."""
    if len(later) <= 3 and are_whole(later[:2]) and not _has_leading_zero(bulk):
        return {0: "uint64", 1: "uint64"}
    leading = first[:2] + later[:2]
    n_named = 2 if parsed(leading) is None or any(map(str.isdigit, leading)) else 0
    return {k: "string" for k, cell in enumerate(later) if k < n_named or are_words([cell])}


def _has_leading_zero(bulk: bytes | memoryview) -> bool:
    """Whether a cell starts as ``007`` or ``0x7`` does. White space and the comma come before the minus sign."""
    data, step = np.frombuffer(bulk, np.uint8), 1 << 18
    parts = [np.append(np.uint8(0), data[:2]), *(data[start : start + step + 2] for start in range(0, len(data), step))]
    for part in parts:
        before, after = part[:-2], part[2:]
        is_first = (before < ord("-")) & (before != ord("+")) | (before == ord(";"))
        if (is_first & (part[1:-1] == ord("0")) & (after >= ord("0")) & (after != ord(";"))).any():
            return True
    return False


def are_whole(cells: Sequence[str]) -> bool:
    return all(map(_WHOLE.fullmatch, cells))


def are_words(cells: Sequence[str]) -> bool:
    """Whether these are labels: there are some, and none is a number or empty."""
    return bool(cells) and all(cell and parsed([cell]) is None for cell in cells)


def _trimmed(lines: Lines, filled: Lines, separator: str) -> tuple[Lines, list[str]]:
    """Drop titles, empty rows and an empty last column, unless the empty cells complete a square of numbers."""
    first = split_line(filled, 0, separator)
    if len(first) == len(lines.texts) and not lines.bulk and parsed(list(filter(None, first))) is not None:
        return lines, []
    n_titles = 0
    while n_titles < len(filled.texts) - 2 and _is_title(split_line(filled, n_titles, separator)):
        n_titles += 1
    dropped = {"title line": n_titles, "empty row": len(lines.texts) - len(filled.texts)}
    lines = filled.after(n_titles)
    has_empty_column = all(text.rstrip(" ").endswith(separator) for text in lines.texts)
    if lines.bulk and (has_empty_column or dropped["empty row"]):
        raise UntidyError
    if has_empty_column:
        lines, dropped["empty column"] = lines._replace(texts=[text.rstrip(" ")[:-1] for text in lines.texts]), 1
    return lines, [f"{counted(count, what)} left out" for what, count in dropped.items() if count]


def _is_title(cells: list[str]) -> bool:
    """Words in the first cell alone, unless they are the counts that open a transition file."""
    return are_words(cells[:1]) and not any(cells[1:]) and parsed(cells[0].split()) is None


def _with_decimal_points(lines: Lines) -> Lines:
    """Between semicolons a comma is the decimal mark, unless the file has decimal points."""
    pointed = lines.where(lambda text: bool(_WITH_POINT.search(text)))
    if not pointed.texts:
        if b"." in bytes(lines.bulk):
            raise UntidyError
        top = str(_commas_as_points("\n".join(lines.texts).encode()), "utf-8")
        return Lines(top.split("\n"), lines.numbers, _commas_as_points(lines.bulk))
    numbers = _WITH_POINT.findall(";".join(pointed.texts))
    if all(map(_GROUPED.fullmatch, numbers)):
        raise InputError(
            f"line {pointed.numbers[0]} has {numbers[0]!r}, whose point may mark thousands or decimals; "
            "leave out thousands marks, or separate the cells by commas"
        )
    return lines


def _commas_as_points(text: bytes | memoryview) -> memoryview:
    """Change each comma that stands between two digits."""
    data = np.array(np.frombuffer(text, np.uint8))
    commas = np.flatnonzero(data[1:-1] == ord(","))
    data[commas[(data[commas] - np.uint8(ord("0")) < 10) & (data[commas + 2] - np.uint8(ord("0")) < 10)] + 1] = ord(".")
    return data.data
