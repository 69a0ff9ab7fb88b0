"""A matrix in plain text, cut into cells, without the comments, titles and padding around it."""

import re
from typing import NamedTuple

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io.entries import Cells, Lines, all_lines, cells_of, data_lines, parsed, split_line
from sinkrank.io.sources import Source
from sinkrank.results import Ints

_COMMENT = re.compile(r" *$|\s*(%|#(?!DIV/0!|N/A|NAME\?|NUM!|REF!|VALUE!))")  # a spreadsheet's error is a cell
_CHAIN_KINDS = ("dtmc", "ctmc")  # the first line of a transition file from the Storm model checker
_NUMBERED_SUFFIXES = ("tra", "matrix")  # states and genomic bins exist whether or not a line mentions them
_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")
_WITH_POINT = re.compile(r"(?<![0-9])[0-9]*\.[0-9]+")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")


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
        return Cells(self.first + self.rest.flat, self.rest.width, np.append(self.first_line, self.rest.numbers))


def text_table(source: Source) -> TextTable:
    lines = data_lines(all_lines(source), lambda text: not _COMMENT.match(text))
    is_numbered = source.suffix in _NUMBERED_SUFFIXES
    if lines.texts and lines.texts[0].strip().lower() in _CHAIN_KINDS:
        lines, is_numbered = lines.after(1), True
    filled = lines.where(lambda text: bool(text.replace(",", "").replace(";", "").strip()))
    if not filled.texts:
        raise InputError("the file holds no entries")
    unquoted = [re.sub(r'"[^"]*"', "", text) for text in filled.texts[-2:]]
    separator = next((mark for mark in "\t;," if all(mark in text for text in unquoted)), None)
    lines, notes = _trimmed(lines, filled, separator) if separator else (filled, [])
    first, n_nodes = split_line(lines.texts[0], separator), None
    width = len(split_line(lines.texts[:2][-1], separator))
    if width == 3 and len(first) == 2 and are_whole(first):
        n_nodes, promised, lines, is_numbered = int(first[0]), int(first[1]), lines.after(1), True
        if promised != len(lines.texts):
            raise InputError(f"the first line promises {promised:,} entries, but the file holds {len(lines.texts):,}")
    if separator == ";":
        lines = _with_decimal_points(lines)
    rest = cells_of(lines.after(1), separator, width)
    return TextTable(split_line(lines.texts[0], separator), lines.numbers[:1], rest, is_numbered, n_nodes, notes)


def are_whole(cells: list[str]) -> bool:
    return all(map(_WHOLE.fullmatch, set(cells)))


def are_words(cells: list[str]) -> bool:
    """Whether these are labels: there are some, and none is a number or empty."""
    return bool(cells) and all(cell and parsed([cell]) is None for cell in cells)


def _trimmed(lines: Lines, filled: Lines, separator: str) -> tuple[Lines, list[str]]:
    """Drop titles, empty rows and an empty last column, unless the empty cells complete a square of numbers."""
    first = split_line(filled.texts[0], separator)
    if len(first) == len(lines.texts) and parsed(list(filter(None, first))) is not None:
        return lines, []
    n_titles = 0
    while n_titles < len(filled.texts) - 2 and _is_title(split_line(filled.texts[n_titles], separator)):
        n_titles += 1
    dropped = {"title line": n_titles, "empty row": len(lines.texts) - len(filled.texts)}
    lines = filled.after(n_titles)
    if all(text.rstrip(" ").endswith(separator) for text in lines.texts):
        lines, dropped["empty column"] = Lines([text.rstrip(" ")[:-1] for text in lines.texts], lines.numbers), 1
    return lines, [f"{counted(count, what)} left out" for what, count in dropped.items() if count]


def _is_title(cells: list[str]) -> bool:
    """Words in the first cell alone, unless they are the counts that open a transition file."""
    return are_words(cells[:1]) and not any(cells[1:]) and parsed(cells[0].split()) is None


def _with_decimal_points(lines: Lines) -> Lines:
    """Between semicolons a comma is the decimal mark, unless the file has decimal points."""
    pointed = lines.where(lambda text: bool(_WITH_POINT.search(text)))
    if not pointed.texts:
        return Lines([re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text) for text in lines.texts], lines.numbers)
    numbers = _WITH_POINT.findall(";".join(pointed.texts))
    if all(map(_GROUPED.fullmatch, numbers)):
        raise InputError(
            f"line {pointed.numbers[0]} has {numbers[0]!r}, whose point may mark thousands or decimals; "
            "leave out thousands marks, or separate the cells by commas"
        )
    return lines
