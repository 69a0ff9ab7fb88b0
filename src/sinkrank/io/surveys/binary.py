"""Workbooks and Parquet files as rows of text, as they would be if saved as CSV."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sinkrank.errors import InputError
from sinkrank.io.games.parquet import using_arrow
from sinkrank.io.games.workbooks import read_sheets
from sinkrank.io.sources import Source
from sinkrank.spelling import text

Rows = Iterable[Sequence[str]]

_WORKBOOK, _PARQUET, _SPSS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1", b"$FL2"


def binary_tables(source: Source) -> dict[str, Rows] | None:
    """The rows of each sheet, by its name, or ``None`` if the source is text."""
    if source.head.startswith(_WORKBOOK):
        sheets, _ = read_sheets(source)
        return {name: (list(map(_cell, row)) for row in rows) for name, rows in sheets.items()}
    if source.sheet is not None:
        raise InputError(f"the sheet {source.sheet!r} was asked for, but this is not a workbook")
    if source.head.startswith(_SPSS):
        raise InputError("this is an SPSS file; save it as CSV, or load it in Python and call sinkrank.rake")
    return {"": _parquet_rows(source)} if source.head.startswith(_PARQUET) else None


def _parquet_rows(source: Source) -> Iterator[Sequence[str]]:
    with using_arrow("pyarrow.parquet") as parquet:
        file = parquet.ParquetFile(source.seekable_stream())
        yield file.schema_arrow.names
        for batch in file.iter_batches(use_threads=False):
            yield from zip(*map(_parquet_cells, batch.columns), strict=True)


def _parquet_cells(column: Any) -> list[str]:
    from pyarrow import types

    if types.is_floating(column.type):  # Arrow spells a float32 with the digits that it has, and no more
        return ["" if cell in (None, "nan") else cell for cell in column.cast("string").to_pylist()]
    return list(map(_cell, column.to_pylist()))


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else text(value)
