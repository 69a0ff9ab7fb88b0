"""Data frames of any library that narwhals knows. A lazy frame is summed in its own engine."""

from functools import cache, partial
from typing import Any

import numpy as np

from sinkrank.data.tabular.games import read_games
from sinkrank.data.tabular.gathering import Gatherer
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.reading import layout_or_label, read_table
from sinkrank.data.tabular.status.remarks import FEW_VALUES, Subject
from sinkrank.data.tabular.table import TOP_ROWS, Batch, ParsedTable, Table
from sinkrank.errors import InputError
from sinkrank.matrix.validation import EXACT_BELOW
from sinkrank.spelling import text


def is_frame(data: Any) -> bool:
    """Tell a frame from a matrix without importing a frame library or running a query."""
    return hasattr(type(data), "columns") or hasattr(type(data), "iloc")


def read_frame(native: Any, options: Options, summed: bool) -> ParsedTable:
    """``summed`` concerns a lazy frame only, since an eager one is in memory already."""
    import narwhals.stable.v2 as nw

    frame, header = _wrapped(native)
    is_lazy = isinstance(frame, nw.LazyFrame)
    top = frame.head(TOP_ROWS).collect() if is_lazy else frame.head(TOP_ROWS)
    names = top.columns
    index = [] if is_lazy else _naming_index(frame, header)

    @cache
    def top_cells(position: int) -> Any:
        return index[0][:TOP_ROWS] if position < len(index) else top.get_column(names[position - len(index)]).to_list()

    def read(positions: list[int]) -> list[Batch]:
        wanted = {k: names[k - len(index)] for k in positions if k >= len(index)}
        whole = frame.select(*wanted.values()).collect() if is_lazy else frame
        columns = dict(enumerate(index)) | {k: _cells(whole.get_column(name)) for k, name in wanted.items()}
        return [Batch(columns, np.arange(len(whole)))]

    place = "row {} (counting from 0)".format
    table = Table([""] * len(index) + header, top_cells, len(top), read, place, names_are_text=False, has_types=True)
    meaning = layout_or_label(table, options)
    wants_details = any(name is not None and name is not False for name in (options.date, options.margin))
    if type(meaning) is not Layout or wants_details or not (is_lazy and summed):
        return read_table(table, meaning, options, summed=False)
    for role in meaning.date_roles():
        del meaning.roles[role]
    meaning.table = table._replace(place=lambda _: "in one or more rows")
    return read_games(meaning, may_sum=True, grouped=partial(_grouped, frame))


def _wrapped(native: Any) -> tuple[Any, list[Any]]:
    """The frame in narwhals, and its header. A lazy frame's columns get plain names, since Spark parses dots."""
    import narwhals.stable.v2 as nw

    try:
        frame = nw.from_native(native, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"frame must not repeat a column name: {error}") from None
    is_known = isinstance(frame, nw.DataFrame | nw.LazyFrame)
    if not is_known and hasattr(native, "schema") and hasattr(native, "__arrow_c_stream__"):
        frame = nw.from_arrow(native, backend="pyarrow")
    if isinstance(frame, nw.DataFrame):
        return frame, frame.columns
    if not isinstance(frame, nw.LazyFrame):
        raise InputError(
            f"frame must be a pandas, Polars, Arrow, DuckDB, Dask or Spark frame, not {type(native).__name__}; "
            "Comparisons.from_games takes plain columns and read takes a path"
        )
    header = frame.collect_schema().names()
    plain = [f"column_{position}" for position in range(len(header))]
    if frame.implementation.is_spark_like():
        return nw.from_native(frame.to_native().toDF(*plain)), header
    return frame.rename(dict(zip(header, plain, strict=True))), header


def _naming_index(frame: Any, header: list[Any]) -> list[list[Any]]:
    """A pandas index as one more column, if it names the rows of a crosstable."""
    import narwhals.stable.v2 as nw

    index = nw.maybe_get_index(frame) if len(frame) <= len(header) + 1 else None
    # A default index of 0, 1, 2 also matches numbered columns, but then another column is left over for the names.
    if index is None or (index.dtype.kind == "i" and len(frame) != len(header)):
        return []
    headings = set(map(text, header))
    return [index.tolist()] if 2 * sum(text(name) in headings for name in index) > len(index) else []


def _cells(series: Any) -> Any:
    """Numbers as a NumPy array, unless a null would turn whole numbers into floats; all else as it is."""
    import narwhals.stable.v2 as nw

    if series.dtype.is_float():
        return series.cast(nw.Float64).to_numpy()
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return series.to_list() if series.null_count() else series.to_numpy()
    return series.to_native()


def _grouped(frame: Any, gatherer: Gatherer) -> list[Batch]:
    """Group the rows by players and outcome, so that only the table of pairs leaves the engine.

    Numeric scores are grouped by their signs and by which is greater; the least of each then read as every row of the
    group does. Weights and win counts are added up. Rows with an unusable number form groups of their own, whose
    least is unusable too, so the checks that follow miss nothing.
    """
    import narwhals.stable.v2 as nw

    layout, roles, schema = gatherer.layout, gatherer.roles, frame.collect_schema()
    _stop_watching_varied_columns(frame, gatherer)
    name = {position: f"column_{position}" for position in gatherer.positions()}
    uses = [*roles.values(), *layout.filters]

    def reducible(*wanted: str) -> list[int]:
        found = [roles[role] for role in wanted if role in roles]
        return found if all(schema[name[k]].is_numeric() and uses.count(k) == 1 for k in found) else []

    added = reducible("score_a", "score_b", "draws") if layout.counts_wins else reducible("weight")
    compared = [] if layout.counts_wins else reducible("score_a", "score_b")
    numbers = {position: nw.col(name[position]).cast(nw.Float64) for position in added + compared}
    tests = [test for x in numbers.values() for test in (x.is_null(), x.is_finite(), x < 0, x == 0)]
    if compared:
        first, second = (numbers[position] for position in compared)
        tests += [first > second, first < second, first.abs() < EXACT_BELOW]
    if added and not layout.counts_wins and layout.options.weight is None:
        tests.append(numbers[added[0]] % 1 == 0)
    splits = {f"split_{k}": test.fill_null(False) for k, test in enumerate(tests)}
    keys = [alias for position, alias in name.items() if position not in numbers]
    table = (
        frame.select(*keys, **{name[position]: x for position, x in numbers.items()}, **splits)
        .group_by(*keys, *splits)
        .agg(
            nw.len().alias("repeats"),
            *(nw.col(name[position]).min() for position in numbers),
            *(nw.col(name[position]).sum().alias(f"total_{position}") for position in added),
        )
        .collect()
    )
    columns = {position: _cells(table[alias]) for position, alias in name.items()}
    for position in added:
        least = columns[position]
        columns[position] = np.where(least >= 0, _cells(table[f"total_{position}"]), least)
    return [Batch(columns, np.arange(len(table)), table["repeats"].to_numpy().astype(np.float64), added)]


def _stop_watching_varied_columns(frame: Any, gatherer: Gatherer) -> None:
    """A column with few values at the top may have many below, which would leave the engine little to sum."""
    import narwhals.stable.v2 as nw

    columns = gatherer.rows.remarks.columns
    if watched := [column for column in columns if column.subject == Subject.OTHER]:
        counts = frame.select(*(nw.col(f"column_{column.position}").n_unique() for column in watched)).collect()
        for column, count in zip(watched, counts.to_numpy()[0], strict=True):
            if count > 1 + FEW_VALUES:
                columns.remove(column)
