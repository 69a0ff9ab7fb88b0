"""A delimited file as rows of cells, each with the very text that it came from."""

import codecs
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sinkrank.data.names import Coded
from sinkrank.data.tabular.cells import AMBIGUOUS, NumberParser
from sinkrank.errors import InputError
from sinkrank.io.sources import Source
from sinkrank.io.splitting import Dialect, Text, lines_of, split_rows
from sinkrank.results import Floats

SEPARATORS = ",;\t|"
_BINARY = {b"PK\x03\x04": "a workbook", b"\xd0\xcf\x11\xe0": "a workbook", b"PAR1": "Parquet", b"$FL2": "an SPSS file"}
_QUOTING = "close or delete it"


class Sheet(NamedTuple):
    """The ``lines`` of a file, and what is needed to write them in the same way."""

    lines: list[str]
    encoding: str

    @classmethod
    def read(cls, source: Source) -> "Sheet":
        if kind := _BINARY.get(source.head[:4]):
            raise InputError(f"this is {kind}; save it as CSV, or load it in Python and call sinkrank.rake")
        lines = [line for block in Text(source).after(0) for line in lines_of(block)]
        has_mark = source.head.startswith(codecs.BOM_UTF8)  # by which Excel knows UTF-8
        return cls(lines, "utf-8-sig" if has_mark else (source.encoding or "utf-8").removesuffix("-sig"))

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
    """A heading or an answer without its case, width, spacing or kind of dash."""
    packed = re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", cell).casefold())
    return re.sub(r"[\u2010-\u2015\u2212]", "-", packed)
