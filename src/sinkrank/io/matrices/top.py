"""The top of a matrix in plain text: its comments and titles, its separator and its first rows."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sinkrank.errors import InputError, counted
from sinkrank.io.matrices.cells import COMMENT, GROUPED, WHOLE, Cells, Columns, parsed, read_cells
from sinkrank.io.sources import Source
from sinkrank.io.splitting import TOP_ROWS, Dialect, Text, find_separator, split_rows
from sinkrank.spelling import SPREADSHEET_ERROR

_CHAIN_KINDS = ("dtmc", "ctmc")  # the first line of a transition file from the Storm model checker
_NUMBERED_SUFFIXES = ("tra", "matrix")  # states and genomic bins exist whether or not a line mentions them
_WITH_POINT = re.compile(r"[0-9]*\.[0-9]+")
_SPACED_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}( [0-9]{3})+(\.[0-9]+)?")


class Top:
    """The first ``rows`` of the table, of which the very first may be a header, and the number of each one's line.

    ``is_numbered`` says that nodes are positions from 0. ``counts`` are those of the nodes and the entries, where the
    file states them. Every row has ``width`` cells, of which ``filled_width`` are left without an empty last column.
    """

    def __init__(self, source: Source) -> None:
        self.text = Text(source, has_numbers=True)
        lines, self.comments = _first_lines(self.text)
        self.dialect = _dialect(lines)
        self.lines, self.rows = list(lines), [self._cells(line, number) for number, line in lines.items()]
        self.n_above, self.notes, self.counts = 0, list[str](), list[int]()
        self.is_numbered = source.suffix in _NUMBERED_SUFFIXES
        if self.rows[0][0].lower() in _CHAIN_KINDS and not any(self.rows[0][1:]):
            self.is_numbered = True
            self._pass_over(1)
        if n_titles := len(list(takewhile(self._is_title, self.rows[:-2]))):
            self.notes.append(f"{counted(n_titles, 'title line')} left out")
            self._pass_over(n_titles)
        counts = " ".join(self.rows[0]).split()
        if len(self.rows) > 1 and len(self.rows[0]) <= len(counts) == 2 < len(self.rows[1]) and are_whole(counts):
            self.counts, self.is_numbered = list(map(int, counts)), True
            self._pass_over(1)
        self.width = len(self.rows[min(1, len(self.rows) - 1)])
        self.filled_width = self.width - (not any(self.column(self.width - 1)))

    def column(self, k: int, skipped: int = 0) -> list[str]:
        return [row[k] for row in self.rows[skipped:] if k < len(row)]

    def read(self, columns: Columns, has_header: bool) -> Cells:
        n_lines = self.lines[0] if has_header else self.n_above
        return read_cells(self.text.after(n_lines), self.dialect, n_lines + 1, columns)

    def _cells(self, line: str, number: int) -> list[str]:
        line = " ".join(line.split()) if self.dialect.separator == " " else line
        return [cell.strip() for cell in next(split_rows([line], self.dialect, number)) or [""]]

    def _is_title(self, cells: list[str]) -> bool:
        """Words in the first cell alone or, where spaces separate cells, a line of words of another width."""
        if self.dialect.separator == " ":
            widths = (len(self.rows[-1]), len(self.rows[-1]) - 1)
            return are_words(cells[:3]) and len(cells) not in widths and parsed(self.rows[-1][-1:]) is not None
        return are_words(cells[:1]) and not any(cells[1:]) and parsed(cells[0].split()) is None

    def _pass_over(self, n_rows: int) -> None:
        if n_rows >= len(self.rows):
            raise InputError("the file holds no entries")
        self.n_above = self.lines[n_rows - 1]
        del self.rows[:n_rows], self.lines[:n_rows]


def are_whole(cells: Sequence[str]) -> bool:
    return all(map(WHOLE.fullmatch, cells))


def are_words(cells: Sequence[str]) -> bool:
    """Whether these are labels: there are some, and none is empty, a number or a spreadsheet's error."""
    is_word = (
        cell and parsed([cell.replace(",", ".")]) is None and not SPREADSHEET_ERROR.match(cell) for cell in cells
    )
    return bool(cells) and all(is_word)


def _first_lines(text: Text) -> tuple[dict[int, str], list[str]]:
    """The first filled lines by their numbers, and the comments among them. Of long lines a few are enough."""
    lines: dict[int, str] = {}
    comments = []
    for number, line in enumerate(text.lines(), 1):
        if COMMENT.match(line):
            comments.append(line)
        elif line.strip(',;" \t\r\n'):
            lines[number] = line
        if len(lines) >= (TOP_ROWS if len(line) < 1000 else 6):
            break
    if not lines:
        raise InputError("the file holds no entries")
    return lines, comments


def _dialect(lines: dict[int, str]) -> Dialect:
    """Spaces separate cells unless a mark is on the last two lines or on most. With semicolons, commas are decimal."""
    separator = find_separator(lines.values())
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines.values()]
    last = bare[:-3:-1]
    if not all(separator in line for line in last) and 2 * sum(separator in line for line in bare) <= len(bare):
        separator = " "
    spaced = [[cell.strip() for cell in line.split("\t") if " " in cell.strip()] for line in last]
    if separator == "\t" and all(spaced) and parsed(" ".join(last).split()) is not None:
        if all(_SPACED_THOUSANDS.fullmatch(cell) for cells in spaced for cell in cells):
            raise InputError(
                f"line {max(lines)} has {spaced[0][0]!r}, whose space may mark thousands or separate two cells; "
                "leave out thousands marks, and separate all the cells in one way"
            )
        separator = " "
    pointed = (number for line in lines.values() if separator in line for number in _WITH_POINT.findall(line))
    has_commas = separator == ";" and all(map(GROUPED.fullmatch, pointed))
    return Dialect(separator, quotes=True, decimal="," if has_commas else ".")
