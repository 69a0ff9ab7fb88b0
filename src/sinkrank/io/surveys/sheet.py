"""A table as rows of cells, each with the very text that it came from."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from sinkrank.data.names import Coded
from sinkrank.data.tabular.cells import AMBIGUOUS, NumberParser
from sinkrank.errors import InputError, listing
from sinkrank.io.sources import Source
from sinkrank.io.splitting import Dialect, Text, lines_of, split_rows
from sinkrank.io.surveys.binary import binary_tables
from sinkrank.results import Floats

SEPARATORS = ",;\t|"
_QUOTING = "close or delete it"

T = TypeVar("T")


class Sheet(NamedTuple):
    """The ``lines`` of a file, and what is needed to write them in the same way."""

    lines: list[str]
    encoding: str
    separators: str = SEPARATORS  # those that it may have

    def rows(self, separator: str) -> Iterator[tuple[list[str], str]]:
        """Each row's cells, and its text with the line end."""
        taken: list[str] = []

        def recorded() -> Iterator[str]:
            for line in self.lines:
                taken.append(line)
                yield line

        for cells in split_rows(recorded(), Dialect(separator, advice=_QUOTING)):
            yield cells, "".join(taken)
            taken.clear()


def read_sheet(source: Source, read: Callable[[Sheet], T], flag: str) -> T:
    """What ``read`` makes of a file, or of the only sheet of a workbook that it accepts. ``flag`` chooses a sheet."""
    if (tables := binary_tables(source)) is None:
        lines = [line for block in Text(source).after(0) for line in lines_of(block)]
        has_mark = source.head.startswith(codecs.BOM_UTF8)  # by which Excel knows UTF-8
        return read(Sheet(lines, "utf-8-sig" if has_mark else (source.encoding or "utf-8").removesuffix("-sig")))
    found, failures = {}, {}
    for name, rows in tables.items():
        try:
            found[name] = read(Sheet([f"{line_of(cells, ',')}\n" for cells in rows], "utf-8", ","))
        except InputError as error:
            failures[name] = error
    if len(found) > 1:
        raise InputError(f"the sheets {listing(list(found))} could each be meant; choose one with {flag}")
    if not found:
        faults = [f"in sheet {name!r}, " * (len(failures) > 1) + str(error) for name, error in failures.items()]
        raise InputError("; ".join(faults) or "the workbook has no sheets")
    return found.popitem()[1]


def line_of(cells: Sequence[str], separator: str) -> str:
    """The cells as delimited text, without a line end."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\r\n").writerow(cells)
    return line.getvalue()[:-2]


def number_parser(cells: Iterable[str], separator: str, decimal: str | None) -> NumberParser:
    """A parser whose decimal mark, unless it is given, is settled by these cells."""
    return NumberParser(decimal, cells, separator == ";", lambda _: False)


def parsed(parser: NumberParser, column: Coded, rows: list[int], what: str) -> Floats:
    """The nonnegative numbers in a column, whose cells are in these rows of the file."""
    values, kinds = parser.parse(column, what)
    if (is_bad := ~((values >= 0) & (values < float("inf")))).any():
        at = int(is_bad.argmax())
        is_ambiguous = kinds is not None and kinds[at] == AMBIGUOUS
        fault = "could have decimals or thousands; give --decimal" if is_ambiguous else "is not a nonnegative number"
        raise InputError(f"row {rows[at]}: {what} {column.names[column.codes[at]]!r} {fault}")
    return values


def key(cell: str) -> str:
    """A heading or an answer without its case, width, spacing, kind of dash or leading apostrophe."""
    packed = re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", cell).casefold()).removeprefix("'")
    return re.sub(r"[\u2010-\u2015\u2212]", "-", packed)
