"""A table as rows of cells, each with the very text that it came from."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from sinkrank.data.names import Coded
from sinkrank.data.tabular.cells import AMBIGUOUS, NumberParser
from sinkrank.errors import InputError
from sinkrank.io.games.parquet import using_arrow
from sinkrank.io.games.reading import FORMATS
from sinkrank.io.games.workbooks import one_sheet
from sinkrank.io.sources import Source
from sinkrank.io.splitting import Dialect, all_lines, find_separator, rows_with_lines
from sinkrank.results import Floats
from sinkrank.spelling import text

_QUOTING = "close or delete it"
_SPSS_START = b"$FL2"

T = TypeVar("T")


class Sheet(NamedTuple):
    """The ``lines`` of a file, and what is needed to write them in the same way.

    A workbook or a Parquet file is held as CSV, so the decimal mark of its numbers is not the user's to give.
    """

    lines: list[str]
    separator: str = ","
    encoding: str = "utf-8"
    is_text: bool = False

    def rows(self) -> Iterator[tuple[list[str], list[str]]]:
        """Each row's cells, and its lines."""
        return rows_with_lines(self.lines, Dialect(self.separator, advice=_QUOTING))


def read_sheet(source: Source, read: Callable[[Sheet], T], flag: str) -> T:
    """What ``read`` makes of a file, or of the only sheet of a workbook that it accepts. ``flag`` chooses a sheet."""
    if re.match(FORMATS["xlsx"].signature, source.head):
        return one_sheet(source, lambda rows: read(_as_csv(rows)), InputError, flag)[0]
    if source.sheet is not None:
        raise InputError(f"the sheet {source.sheet!r} was asked for, but this is not a workbook")
    if source.head.startswith(_SPSS_START):
        raise InputError("this is an SPSS file; save it as CSV, or load it in Python and call sinkrank.rake")
    if re.match(FORMATS["parquet"].signature, source.head):
        return read(_as_csv(_parquet_rows(source)))
    lines = all_lines(source)
    has_mark = source.head.startswith(codecs.BOM_UTF8)  # by which Excel knows UTF-8
    encoding = "utf-8-sig" if has_mark else (source.encoding or "utf-8").removesuffix("-sig")
    return read(Sheet(lines, find_separator(lines), encoding, is_text=True))


def _as_csv(rows: Iterable[Sequence[Any]]) -> Sheet:
    return Sheet([line_of([cell if type(cell) is str else text(cell) for cell in row], ",") + "\n" for row in rows])


def _parquet_rows(source: Source) -> Iterator[Sequence[Any]]:
    def cells(column: Any) -> Any:
        if column.type in ("float", "double"):  # Arrow spells a float32 with the digits that it has, and no more
            return [None if cell == "nan" else cell for cell in column.cast("string").to_pylist()]
        return column.to_pylist()

    with using_arrow("pyarrow.parquet") as parquet:
        file = parquet.ParquetFile(source.seekable_stream())
        yield file.schema_arrow.names
        for batch in file.iter_batches(use_threads=False):
            yield from zip(*map(cells, batch.columns), strict=True)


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
