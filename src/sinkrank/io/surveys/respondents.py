"""A table of respondents: its answers, matched with the targets, and its own text with one more column."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

from sinkrank.data.names import Coded, factorize
from sinkrank.data.tabular.cells import number
from sinkrank.errors import InputError, listing
from sinkrank.io.sources import open_source
from sinkrank.io.splitting import TOP_ROWS
from sinkrank.io.surveys.sheet import Sheet, key, line_of, number_parser, parsed, read_sheet
from sinkrank.io.surveys.targets import Targets
from sinkrank.report.formats import FORMULA
from sinkrank.report.text import printable
from sinkrank.results import Floats
from sinkrank.scaling.raking.result import BLANK, JOINT
from sinkrank.spelling import text, texts

_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_NUMBER = re.compile(r"\s*[+-]?((\d[\d.,\s']*|[.,]\d+)(e[+-]?\d+)?\s*%?|inf)\s*", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # but for tabs and line breaks


class Respondents(NamedTuple):
    """Rows are numbered from 1, as in a spreadsheet. ``rows`` are those of the respondents, below the ``header_row``.

    ``answers`` and ``targets`` are as ``rake`` takes them, and ``decimal`` is the mark that the file uses.
    """

    sheet: Sheet
    decimal: str
    header: list[str]
    header_row: int
    width: int
    rows: list[int]
    answers: dict[str, Coded]
    targets: dict[Any, dict[Any, float]]
    base: Floats | None

    def cells(self) -> list[tuple[str, ...]]:
        """Each column of the header, for every respondent."""
        below = islice(self.sheet.rows(), self.header_row, None)
        rows = [cells + [""] * (len(self.header) - len(cells)) for cells, _ in below if _is_filled(cells)]
        return list(zip(*rows, strict=False))[: len(self.header)]

    def with_column(self, heading: str, values: Floats) -> Iterator[str]:
        """The text of each row, with one more cell at the end of the header and of each respondent.

        A row is otherwise as it was, unless a spreadsheet would run one of its cells.
        """
        numerals = (repr(value).replace(".", self.decimal) for value in values.tolist())
        added = dict(zip([self.header_row, *self.rows], chain([_inert(heading)], numerals), strict=True))
        inert, separator = lru_cache(1 << 16)(_inert), self.sheet.separator
        # To a spreadsheet, a quotation mark after a space opens nothing, so it would find other cells in the row.
        late_quote = re.compile(f'(^|{re.escape(separator)}) +"')
        for row, (cells, lines) in enumerate(self.sheet.rows(), 1):
            line = "".join(lines)
            body = line.rstrip("\r\n")
            end = line[len(body) :]
            if (safe := list(map(inert, cells))) != cells or late_quote.search(body):
                body = line_of(safe, separator)
            if (cell := added.get(row)) is not None:
                if separator in cell or '"' in cell:
                    cell = line_of([cell], separator)
                body += separator * (1 + self.width - len(cells)) + cell
            yield body + end


def _inert(cell: str) -> str:
    """An apostrophe keeps text from being run as a formula, as in a report. A number in any notation is not text."""
    cell = _CONTROL.sub(lambda found: printable(found[0]), cell)
    return f"'{cell}" if FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def read_respondents(
    path: str, wanted: Targets, weights: str | None, encoding: str | None, decimal: str | None, sheet: str | None
) -> Respondents:
    """Read the columns that the ``wanted`` margins name, and that of the base ``weights``."""
    with open_source(path, encoding=encoding, sheet=sheet) as source:
        return read_sheet(source, partial(_read, wanted, weights, decimal), "--sheet")


def _read(wanted: Targets, weights: str | None, decimal: str | None, sheet: Sheet) -> Respondents:
    margins, separator = wanted.margins, sheet.separator
    header_row, header = _find_header(sheet, list(margins))
    variables = {variable: _positions(variable, header) for variable in margins}
    base_at = None if weights is None else _position(weights, header)
    positions = [*chain(*variables.values()), *([] if base_at is None else [base_at])]
    columns: dict[int, list[str]] = {position: [] for position in positions}
    rows, width, sample = [], len(header), list[str]()
    for row, (cells, _) in enumerate(islice(sheet.rows(), header_row, None), header_row + 1):
        if not _is_filled(cells):
            continue
        if _is_filled(cells[len(header) :]):
            raise InputError(f"row {row} has more cells than the header; a cell with {separator!r} needs quotes")
        rows.append(row)
        width = max(width, len(cells))
        sample += cells if len(rows) <= TOP_ROWS else ()
        for position, column in columns.items():
            column.append(cells[position] if position < len(cells) else "")
    if not rows:
        raise InputError("there are no respondents below the header")
    coded = dict(zip(columns, factorize({str(k): column for k, column in columns.items()}), strict=True))
    decimals = [cell for cell in texts(sample) if _DECIMAL.fullmatch(cell)]
    base = None
    if base_at is not None:
        parser = number_parser(texts(coded[base_at].names), separator, decimal if sheet.is_text else None)
        base = parsed(parser, coded[base_at], rows, "the base weight")
    shown = number_parser(decimals, separator, None).mark or wanted.decimal
    mark = decimal or (shown if shown and separator != "," else ".")
    answers, targets = _matched(margins, variables, texts(header), coded)
    return Respondents(sheet, mark, header, header_row, width, rows, answers, targets, base)


def _is_filled(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _find_header(sheet: Sheet, variables: list[str]) -> tuple[int, list[str]]:
    """The first of the top rows that names the most variables, and of those the widest, with its number."""
    wanted = {key(name) for variable in variables for name in (variable, *variable.split(JOINT))}
    top = [cells for cells, _ in islice(sheet.rows(), TOP_ROWS)]
    if not top:
        raise InputError("the file has no header")
    header = max(top, key=lambda cells: (len(wanted.intersection(map(key, texts(cells)))), sum(map(bool, cells))))
    return top.index(header) + 1, header


def _positions(variable: str, header: list[str]) -> list[int]:
    """The column of a variable, or the columns of a joint one such as ``age*sex``."""
    is_whole = key(variable) in map(key, texts(header))
    return [_position(text(name), header) for name in ([variable] if is_whole else variable.split(JOINT))]


def _position(name: str, header: list[str]) -> int:
    headings = texts(header)
    found = [k for k, own in enumerate(headings) if own == name]
    found = found or [k for k, own in enumerate(headings) if key(own) == key(name)]
    if len(found) != 1:
        fault = f"{len(found)} columns are called {name!r}" if found else f"there is no column {name!r}"
        raise InputError(f"{fault}; the columns are {listing(headings, 30)}")
    return found[0]


def _matched(
    margins: Mapping[str, dict[str, float]], variables: dict[str, list[int]], header: list[str], coded: dict[int, Coded]
) -> tuple[dict[str, Coded], dict[Any, dict[Any, float]]]:
    """The answers and the targets, with each answer spelt as its target is."""
    targets: dict[Any, dict[Any, float]] = {}
    known: dict[int, dict[str | None, None]] = {k: {} for k in chain(*variables.values())}
    for variable, positions in variables.items():
        is_joint = len(positions) > 1
        margin = targets[tuple(header[k] for k in positions) if is_joint else header[positions[0]]] = {}
        for level, value in margins[variable].items():
            parts = [
                None if key(part) == BLANK else text(part) for part in (level.split(JOINT) if is_joint else [level])
            ]
            if len(parts) != len(positions):
                raise InputError(f"the level {level!r} of {variable!r} needs {len(positions)} parts, joined by {JOINT}")
            margin[tuple(parts) if is_joint else parts[0]] = value
            for position, part in zip(positions, parts, strict=True):
                known[position][part] = None
    answers = {header[k]: _respelt(coded[k], [level for level in own if level]) for k, own in known.items()}
    return answers, targets


def _respelt(column: Coded, levels: list[str]) -> Coded:
    """An answer that is no level becomes the only one that differs from it in case, spacing or a number's form."""

    def loosely(cell: str) -> Any:
        return key(cell) if (value := number(cell)) is None else value

    alike: dict[Any, list[str]] = {}
    for level in levels:
        alike.setdefault(loosely(level), []).append(level)
    names = [found[0] if len(found := alike.get(loosely(name), [])) == 1 else name for name in texts(column.names)]
    ((codes, distinct),) = factorize({"answers": names})
    return Coded(codes[column.codes], distinct)
