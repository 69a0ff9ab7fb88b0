"""Games in a Parquet file, or in a folder of them. Only the columns in use are read."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.names import Coded
from sinkrank.data.tabular.cells import arrow_floats
from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.reading import layout_or_label, read_table
from sinkrank.data.tabular.table import TOP_ROWS, Batch, ParsedTable, Table
from sinkrank.errors import InputError
from sinkrank.extras import require
from sinkrank.io.sources import Source

Scan = Callable[[list[str], int], Iterable[Any]]  # Arrow batches of some columns, with at most so many rows each

LONG_ROWS = 100_000
_TICKS = {"milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
_BATCH_ROWS = 1 << 18
_SHORT_DICTIONARY = 1 << 14  # in bytes, as stored


def read_parquet(source: Source, options: Options, summed: bool) -> ParsedTable:
    with using_arrow("pyarrow.parquet") as parquet:
        file = parquet.ParquetFile(stream := source.seekable_stream())
        few = list(_with_short_dictionaries(file.metadata))
        coded = parquet.ParquetFile(stream, metadata=file.metadata, read_dictionary=few, buffer_size=1 << 16)

        def scan(names: list[str], n_rows: int) -> Iterator[Any]:
            for group in range(coded.num_row_groups):
                yield from coded.iter_batches(n_rows, [group], names, use_threads=False)

        return _read(file.schema_arrow, [file.metadata], scan, options, summed)


def read_folder(folder: Path, options: Options, summed: bool) -> ParsedTable:
    """Read the parts that Spark, Dask or DuckDB wrote, in order. A subfolder such as ``season=2024`` gives a column."""
    paths = (path for path in folder.rglob("*") if path.suffix.lower() in (".parquet", ".pq") and path.is_file())
    parts = [str(path) for path in paths if not any(name[0] in "._" for name in path.relative_to(folder).parts)]
    if not parts:
        raise InputError("this is a folder, and it holds no Parquet files")
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part))
    with using_arrow("pyarrow.dataset") as datasets:
        dataset = datasets.dataset(parts, format="parquet", partitioning="hive", partition_base_dir=str(folder))
        for fragment in dataset.get_fragments():
            if strays := set(fragment.physical_schema.names) - set(dataset.schema.names):
                raise InputError(f"{fragment.path} has the column {min(strays)!r}, which the first part lacks")

        def scan(names: list[str], n_rows: int) -> Any:
            return dataset.to_batches(columns={name: datasets.field((name,)) for name in names}, batch_size=n_rows)

        return _read(dataset.schema, [fragment.metadata for fragment in dataset.get_fragments()], scan, options, summed)


def arrow_cells(column: Any) -> Any:
    """Buffers cross to NumPy by DLPack, because Arrow's ``to_numpy`` imports pandas."""
    from pyarrow import types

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


@contextmanager
def using_arrow(module: str) -> Iterator[Any]:
    arrow = require("pyarrow", "files", "reading Parquet")
    try:
        yield require(module, "files", "reading Parquet")
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"this is not a sound Parquet file ({error})") from None


def _with_short_dictionaries(metadata: Any) -> Iterator[str]:
    """The columns of text that are quicker to take as codes, going by the first group of rows."""
    for k in range(metadata.num_columns if metadata.num_row_groups else 0):
        column = metadata.row_group(0).column(k)
        is_coded = column.physical_type == "BYTE_ARRAY" and column.has_dictionary_page
        if is_coded and column.data_page_offset - column.dictionary_page_offset < _SHORT_DICTIONARY:
            yield column.path_in_schema


def _span(files: list[Any], name: str) -> dates.Dates | None:
    """The first and the last of a column of dates or timestamps, if the statistics of every group of rows give them."""
    ends = []
    for group in (file.row_group(k) for file in files for k in range(file.num_row_groups)):
        columns = map(group.column, range(group.num_columns))
        found = next((column.statistics for column in columns if column.path_in_schema == name), None)
        if found is None or not (found.has_min_max and found.has_null_count) or found.null_count:
            return None
        kind = json.loads(found.logical_type.to_json())
        if kind["Type"] not in ("Date", "Timestamp"):
            return None
        per_day = _TICKS[kind["timeUnit"]] * dates.SECONDS if kind["Type"] == "Timestamp" else 1
        ends += [found.min_raw / per_day, found.max_raw / per_day]
    return dates.Dates(np.array([min(ends), max(ends)]), True)


def _read(schema: Any, files: list[Any], scan: Scan, options: Options, summed: bool) -> ParsedTable:
    """``files`` has the metadata of each part."""
    header, n_rows = schema.names, sum(file.num_rows for file in files)

    @cache
    def top(position: int) -> list[Any]:
        cells: list[Any] = []
        for batch in scan([header[position]], TOP_ROWS):
            cells += batch[header[position]].to_pylist()
            if len(cells) >= TOP_ROWS:
                break
        return cells[:TOP_ROWS]

    def read(positions: list[int]) -> Iterator[Batch]:
        first = 1
        for batch in scan([header[k] for k in positions], _BATCH_ROWS):
            yield Batch({k: arrow_cells(batch[header[k]]) for k in positions}, np.arange(first, first + len(batch)))
            first += len(batch)

    if len(set(header)) < len(header):
        raise InputError(f"the header repeats {max(header, key=header.count)!r}")
    table = Table(header, top, min(n_rows, TOP_ROWS), read, is_long=n_rows > LONG_ROWS, has_types=True)
    table = table._replace(span=lambda k: _span(files, header[k]))
    return read_table(table, layout_or_label(table, options), options, summed)
