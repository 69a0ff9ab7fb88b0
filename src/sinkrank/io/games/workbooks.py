"""Games in spreadsheets."""

from functools import partial
from typing import Any

from sinkrank.data.tabular.multiplayer.event_layout import EventLayout
from sinkrank.data.tabular.options import Options, option
from sinkrank.data.tabular.reading import read_table
from sinkrank.data.tabular.table import TOP_ROWS, NoLayoutError, ParsedTable
from sinkrank.errors import InputError, listing
from sinkrank.extras import require
from sinkrank.io.games import grids
from sinkrank.io.sources import Source


def read_workbook(source: Source, options: Options, summed: bool) -> ParsedTable:
    """Read the sheet that was asked for, or else the only one that holds games."""
    sheets, names = read_sheets(source)

    def read(rows: list[list[Any]], n_above: int, _: int, positions: list[int]) -> Any:
        return grids.batches(rows[n_above:], n_above + 1, positions)

    tables, failures = {}, []
    for name, rows in sorted(sheets.items(), key=lambda sheet: -len(sheet[1])):
        try:
            tables[name] = grids.find_table(rows[: 2 * TOP_ROWS], partial(read, rows), options, source.header)
        except NoLayoutError as error:
            failures.append(error)
    # Beside the games, a sheet of places is more likely the standings than a list of races.
    tables = {name: found for name, found in tables.items() if not isinstance(found[1], EventLayout)} or tables
    if len(tables) > 1:
        raise InputError(f"the sheets {listing(list(tables))} each hold games; choose one with {option('sheet')}")
    if not tables:
        raise failures[0] if failures else InputError("the workbook has no sheets")
    ((name, (table, meaning)),) = tables.items()
    found = read_table(table, meaning, options, summed)
    return found._replace(reading=f"sheet {name!r}; {found.reading}") if len(names) > 1 else found


def read_sheets(source: Source) -> tuple[dict[str, list[list[Any]]], list[str]]:
    """The rows of the sheet that was asked for, or else of each; and the names of all."""
    calamine = require("python_calamine", "files", "reading a spreadsheet")
    try:
        book = calamine.CalamineWorkbook.from_filelike(source.seekable_stream())
        names = book.sheet_names
        if source.sheet is not None and source.sheet not in names:
            raise InputError(f"{option('sheet')} names {source.sheet!r}, but the sheets are {listing(names)}")
        sheets = {name: _rows(book, name, calamine.CellError) for name in names if source.sheet in (None, name)}
    except calamine.CalamineError as error:
        raise InputError(f"this is not a sound spreadsheet ({error})") from None
    return sheets, names


def _rows(book: Any, name: str, error_type: Any) -> list[list[Any]]:
    """An error such as #REF! is that text, as it would be in CSV."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return [
        [cell.value if type(cell) is error_type else cell for cell in row] if error_type in map(type, row) else row
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
