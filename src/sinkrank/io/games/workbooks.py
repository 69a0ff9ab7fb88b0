"""Games in spreadsheets, and the choice of a workbook's sheet."""

from collections.abc import Callable
from typing import Any, TypeVar

from sinkrank.data.tabular.multiplayer.event_layout import EventLayout
from sinkrank.data.tabular.options import Options, option
from sinkrank.data.tabular.reading import read_table
from sinkrank.data.tabular.table import TOP_ROWS, NoLayoutError, ParsedTable
from sinkrank.errors import InputError, listing
from sinkrank.extras import require
from sinkrank.io.games import grids
from sinkrank.io.sources import Source

T = TypeVar("T")


def read_workbook(source: Source, options: Options, summed: bool) -> ParsedTable:
    """Beside a sheet of games, a sheet of places is more likely the standings than a list of races."""

    def find_table(rows: list[list[Any]]) -> Any:
        def read(n_above: int, _: int, positions: list[int]) -> Any:
            return grids.batches(rows[n_above:], n_above + 1, positions)

        return grids.find_table(rows[: 2 * TOP_ROWS], read, options, source.header)

    (table, meaning), name = one_sheet(
        source, find_table, NoLayoutError, option("sheet"), lambda found: not isinstance(found[1], EventLayout)
    )
    found = read_table(table, meaning, options, summed)
    return found if name is None else found._replace(reading=f"sheet {name!r}; {found.reading}")


def one_sheet(
    source: Source,
    read: Callable[[list[list[Any]]], T],
    refusal: type[InputError],
    flag: str,
    is_likely: Callable[[T], bool] = lambda _: True,
) -> tuple[T, str | None]:
    """What ``read`` makes of the rows of a sheet, and the sheet's name if the workbook has others.

    It is the sheet that was asked for with ``flag``, or else the only one that meets with no ``refusal``, or else the
    only likely one of those.
    """
    calamine = require("python_calamine", "files", "reading a spreadsheet")
    found, faults = {}, []
    try:
        book = calamine.CalamineWorkbook.from_filelike(source.seekable_stream())
        names = book.sheet_names
        if source.sheet not in (None, *names):
            raise InputError(f"{flag} names {source.sheet!r}, but the sheets are {listing(names)}")
        for name in (wanted := names if source.sheet is None else [source.sheet]):
            try:
                found[name] = read(_rows(book, name, calamine.CellError))
            except refusal as error:
                faults.append(f"in sheet {name!r}, {error}" if len(wanted) > 1 else str(error))
    except calamine.CalamineError as error:
        raise InputError(f"this is not a sound spreadsheet ({error})") from None
    if not found:
        raise InputError("; ".join(faults) or "the workbook has no sheets")
    name, *others = [name for name in found if is_likely(found[name])] or found
    if others:
        raise InputError(f"the sheets {listing([name, *others])} could each be meant; choose one with {flag}")
    return found[name], name if len(names) > 1 else None


def _rows(book: Any, name: str, error_type: Any) -> list[list[Any]]:
    """An error such as #REF! is that text, as it would be in CSV."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return [
        [cell.value if type(cell) is error_type else cell for cell in row] if error_type in map(type, row) else row
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
