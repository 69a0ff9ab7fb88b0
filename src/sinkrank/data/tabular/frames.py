"""Data frames of any library that narwhals knows. A lazy frame is summed in its own engine."""

from typing import Any

import numpy as np

from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.cells import text
from sinkrank.data.tabular.choices import Choices
from sinkrank.data.tabular.crosstable import crosstable, label_column, run_both_ways
from sinkrank.data.tabular.headings import RESULT_COLUMNS, key
from sinkrank.data.tabular.layout import Layout, NoLayoutError, find_layout
from sinkrank.data.tabular.tally import tally
from sinkrank.errors import InputError
from sinkrank.matrix.validation import EXACT_BELOW


def is_frame(data: Any) -> bool:
    """Tell a frame from a matrix without importing a frame library or running a query."""
    return hasattr(type(data), "columns") or hasattr(type(data), "iloc")


def read_frame(native: Any, choices: Choices) -> Found:
    import narwhals as nw

    try:
        frame = nw.from_native(native, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"frame must not repeat a column name: {error}") from None
    if (
        frame is native
        and hasattr(native, "schema")
        and hasattr(native, "__arrow_c_stream__")
        and not hasattr(native, "to_native")
    ):
        frame = nw.from_arrow(native, backend="pyarrow")
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"frame must be a pandas, Polars, Arrow, DuckDB, Dask or Spark frame, not {type(native).__name__}; "
            "Comparisons.from_games takes plain columns and read takes a path"
        )
    header = frame.collect_schema().names() if isinstance(frame, nw.LazyFrame) else frame.columns
    origin = Origin(header, "row {} (counting from 0)".format, names_are_text=False)
    # Players called A, B and Score would pass for the header of a list.
    if isinstance(frame, nw.DataFrame) and _is_square(frame) and (found := _crosstable(frame, origin, choices)):
        return found
    try:
        layout = find_layout(header, choices)
    except NoLayoutError:
        if (found := _crosstable(frame, origin, choices)) is None:
            raise
        return found
    _keep_only_worded_remarks(frame, layout)
    if isinstance(frame, nw.LazyFrame):
        return tally(layout, origin._replace(place=lambda _: "in one or more rows"), [_grouped(frame, layout)])
    columns = {position: _cells(frame.get_column(header[position])) for position in layout.positions()}
    return tally(layout, origin, [Batch(columns, np.arange(len(frame)))])


def _keep_only_worded_remarks(frame: Any, layout: Layout) -> None:
    """A status, or a score beside a winner and a loser, says nothing unless it is text."""
    import narwhals as nw

    for role in ("status",) if layout.has_sides else ("status", "verdict"):
        if role in layout.roles and key(layout.heading(role)) not in RESULT_COLUMNS:
            name = layout.header[layout.roles[role]]
            if frame.collect_schema()[name] not in (nw.String, nw.Categorical, nw.Enum):
                del layout.roles[role]


def _cells(series: Any) -> Any:
    """Numbers as a NumPy array, unless a null would turn whole numbers into floats; all else as it is."""
    import narwhals as nw

    if series.dtype.is_float():
        return series.cast(nw.Float64).to_numpy()
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return series.to_list() if series.null_count() else series.to_numpy()
    if series.implementation.is_polars() and series.dtype in (nw.Categorical, nw.Enum):
        series = series.cast(nw.String)
    return series.to_native()


def _grouped(frame: Any, layout: Layout) -> Batch:
    """Group the rows by players and outcome, so that only the table of pairs leaves the engine.

    Numeric scores are grouped by which is greater; the least of each then compare as every row of the group does.
    Weights and win counts are added up. Rows with an unusable number form groups of their own, whose least or total
    is unusable too, so the checks that follow miss nothing.
    """
    import narwhals as nw

    schema, roles = frame.collect_schema(), layout.roles
    name = {position: f"column_{position}" for position in layout.positions()}
    frame = frame.select(*(nw.col(layout.header[position]).alias(alias) for position, alias in name.items()))
    positions = [*roles.values(), *layout.covariates]

    def reducible(*wanted: str) -> list[int]:
        found = [roles[role] for role in wanted if role in roles]
        fit = all(schema[layout.header[k]].is_numeric() and positions.count(k) == 1 for k in found)
        return found if fit else []

    added = reducible("score_a", "score_b", "draws") if layout.counts_wins else reducible("weight")
    compared = [] if layout.counts_wins else reducible("score_a", "score_b")
    frame = (
        frame.with_columns(*(nw.col(name[k]).cast(nw.Float64) for k in added + compared)) if added + compared else frame
    )
    tests = []
    for position in added + compared:
        column = nw.col(name[position])
        tests += [column.is_null(), column.is_finite()] + ([column >= 0] if position in added else [])
    if compared:
        first, second = (nw.col(name[position]) for position in compared)
        tests += [first > second, first < second, first.abs() < EXACT_BELOW]
        tests += [first == 0] if "status" in roles else []
    if added and not layout.counts_wins and layout.choices.weight is None:
        tests.append(nw.col(name[added[0]]) % 1 == 0)
    splits = {f"split_{k}": test.fill_null(False) for k, test in enumerate(tests)}
    keys = [alias for position, alias in name.items() if position not in added + compared]
    table = (
        (frame.with_columns(**splits) if splits else frame)
        .group_by(*keys, *splits)
        .agg(
            nw.len().alias("repeats"),
            *(nw.col(name[position]).min() for position in added + compared),
            *(nw.col(name[position]).sum().alias(f"total_{position}") for position in added),
        )
        .collect()
    )
    columns = {position: _cells(table[alias]) for position, alias in name.items()}
    for position in added:
        least = columns[position]
        columns[position] = np.where(least >= 0, _cells(table[f"total_{position}"]), least)
    return Batch(columns, np.arange(len(table)), table["repeats"].to_numpy().astype(np.float64), summed=bool(added))


def _is_square(frame: Any) -> bool:
    """Whether the names of the columns are also in the index or the first column."""
    import narwhals as nw

    header = frame.columns
    if len(header) - len(frame) not in (0, 1):
        return False
    down = frame.get_column(header[0]).to_list() if len(header) > len(frame) else nw.maybe_get_index(frame)
    return down is not None and run_both_ways(header[len(header) - len(frame) :], list(down))


def _crosstable(frame: Any, origin: Origin, choices: Choices) -> Found | None:
    """The names of the rows are in a column or, with pandas, in the index."""
    import narwhals as nw

    top = frame.head(len(origin.header) + 2)
    top = top.collect() if isinstance(top, nw.LazyFrame) else top
    rows = [list(row) for row in top.iter_rows()]
    if not 0 < len(rows) <= len(origin.header) + 1:
        return None
    # A default index of 0, 1, 2 also matches numbered columns, but then another column is left over for the names.
    if (index := nw.maybe_get_index(top)) is not None and (index.dtype.kind != "i" or len(rows) == len(origin.header)):
        headings = set(map(text, origin.header))
        if 2 * sum(text(name) in headings for name in index) > len(index):
            origin = origin._replace(header=["", *origin.header])
            rows = [[name, *row] for name, row in zip(index.tolist(), rows, strict=True)]
    if (label := label_column(origin.header, rows, choices)) is None:
        return None
    return crosstable(origin, Batch.of_rows(list(enumerate(rows)), len(origin.header)), label, choices)
