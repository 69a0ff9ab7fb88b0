"""Parquet files and spreadsheets."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from sinkrank.data.names import Coded
from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.cells import arrow_floats
from sinkrank.data.tabular.choices import Choices, option
from sinkrank.data.tabular.layout import Layout, NoLayoutError, find_layout
from sinkrank.data.tabular.tally import tally
from sinkrank.errors import InputError, listing
from sinkrank.extras import require
from sinkrank.io import grids
from sinkrank.io.sources import Source

_PARQUET_BATCH_ROWS = 1 << 18
_SHORT_DICTIONARY = 1 << 14  # in bytes, as stored


def read_parquet(source: Source, choices: Choices) -> Found:
    arrow, parquet = (require(module, "files", "reading Parquet") for module in ("pyarrow", "pyarrow.parquet"))
    try:
        file = parquet.ParquetFile(stream := source.seekable_stream())
        origin = Origin(file.schema_arrow.names)
        try:
            layout = find_layout(origin.header, choices)
        except NoLayoutError:
            if file.metadata.num_rows > len(origin.header):
                raise
            return _parquet_crosstable(file, choices)
        worded = {field.name for field in file.schema_arrow if field.type in (arrow.string(), arrow.large_string())}
        few = [name for name in _with_short_dictionaries(file.metadata) if name in worded]
        coded = parquet.ParquetFile(stream, metadata=file.metadata, read_dictionary=few)
        return tally(layout, origin, _parquet_batches(coded, layout))
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"this is not a sound Parquet file ({error})") from None


def _with_short_dictionaries(metadata: Any) -> Iterator[str]:
    """The columns that are quicker to take as codes, going by the first group of rows."""
    for k in range(metadata.num_columns if metadata.num_row_groups else 0):
        column = metadata.row_group(0).column(k)
        if column.has_dictionary_page and column.data_page_offset - column.dictionary_page_offset < _SHORT_DICTIONARY:
            yield column.path_in_schema


def _parquet_batches(file: Any, layout: Layout) -> Iterator[Batch]:
    names = {position: layout.header[position] for position in layout.positions()}
    number = 1
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, [group], list(names.values()), use_threads=False):
            columns = {position: arrow_cells(batch[name]) for position, name in names.items()}
            yield Batch(columns, np.arange(number, number + len(batch)))
            number += len(batch)


def arrow_cells(column: Any) -> Any:
    """Buffers cross to NumPy by DLPack, because Arrow's ``to_numpy`` imports pandas."""
    types = require("pyarrow.types", "files", "reading Parquet")
    is_numeric = types.is_integer(column.type) or types.is_floating(column.type)
    if types.is_boolean(column.type) and not column.null_count:
        return np.from_dlpack(column.cast("uint8")).view(bool)
    if types.is_floating(column.type) and column.null_count:
        return arrow_floats(column)
    if types.is_boolean(column.type) or (is_numeric and column.null_count):
        return column.to_pylist()
    if types.is_dictionary(column.type) and not column.null_count:
        return Coded(np.from_dlpack(column.indices).astype(np.int32), column.dictionary.to_pylist())
    return np.from_dlpack(column) if is_numeric else column


def _parquet_crosstable(file: Any, choices: Choices) -> Found:
    """pandas stores the index, which names the rows, after the other columns."""
    table, index = file.read(), (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    names = sorted(table.column_names, key=lambda name: name not in index)
    rows = list(enumerate([names, *zip(*(table[name].to_pylist() for name in names), strict=True)]))
    header = grids.find_header(rows, choices)
    return grids.read_rows(header, rows[header.number + 1 :], Origin(header.cells), choices)


def _cells_of_sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def read_workbook(source: Source, choices: Choices) -> Found:
    """Read the sheet that was asked for, or else the only one that holds games."""
    calamine = require("python_calamine", "files", "reading a spreadsheet")
    try:
        book = calamine.CalamineWorkbook.from_filelike(source.seekable_stream())
        if source.sheet is not None and source.sheet not in book.sheet_names:
            raise InputError(
                f"{option('sheet')} names {source.sheet!r}, but the sheets are {listing(book.sheet_names)}"
            )
        names = book.sheet_names if source.sheet is None else [source.sheet]
        sheets = {name: list(enumerate(_cells_of_sheet(book, name), 1)) for name in names}
    except calamine.CalamineError as error:
        raise InputError(f"this is not a sound spreadsheet ({error})") from None
    headers, failures = {}, []
    for name in sorted(sheets, key=lambda name: -len(sheets[name])):
        try:
            headers[name] = grids.find_header(sheets[name][: grids.TOP_ROWS], choices)
        except NoLayoutError as error:
            failures.append(error)
    if len(headers) > 1:
        raise InputError(f"the sheets {listing(list(headers))} each hold games; choose one with {option('sheet')}")
    if not headers:
        raise next(chain(failures, [InputError("the workbook has no sheets")]))
    ((name, header),) = headers.items()
    found = grids.read_rows(header, sheets[name][header.number :], Origin(header.cells), choices)
    return found._replace(reading=f"sheet {name!r}; {found.reading}") if len(book.sheet_names) > 1 else found
