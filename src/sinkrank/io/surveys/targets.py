"""A file of targets: rows of variable, level and share or count, or the same as nested JSON objects."""

import json
import math
import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.names import Coded
from sinkrank.data.tabular.cells import is_number
from sinkrank.errors import InputError, listing
from sinkrank.io.sources import open_source
from sinkrank.io.surveys.sheet import Sheet, key, number_parser, parsed, read_sheet
from sinkrank.spelling import text, texts

_PERCENT, _COUNT = "percent(age)?s?|pct|.*%.*", "counts?|n|totals?|population|pop|freq(uency)?"
_HEADINGS = (
    "variables?|var|columns?|margins?|questions?|dimensions?|fields?",
    "levels?|categor(y|ies)|answers?|labels?|groups?|values?",
    f"targets?|shares?|proportions?|prop|weights?|values?|{_PERCENT}|{_COUNT}",
)
_TOTALS = ("total", "sum", "all", "subtotal", "grandtotal")
_FORM = "each row needs a variable, a level and its share or count, as in: sex,female,0.51"


class Targets(NamedTuple):
    """For each variable, each level's target, with percentages as shares; and the decimal mark, if one showed."""

    margins: dict[str, dict[str, float]]
    decimal: str | None
    notes: list[str]


class _Entry(NamedTuple):
    row: int
    variable: str
    level: str
    target: str


def read_targets(path: str, encoding: str | None, decimal: str | None, sheet: str | None) -> Targets:
    with open_source(path, encoding=encoding, sheet=sheet) as source:
        return read_sheet(source, partial(_read, decimal), "--targets-sheet")


def _read(decimal: str | None, sheet: Sheet) -> Targets:
    if "".join(sheet.lines).lstrip().startswith("{"):
        return _targets(_json_entries("".join(sheet.lines)), "", ",", decimal)
    rows = [texts(cells) for cells, _ in sheet.rows()]
    if not any(map(_is_data, rows)):
        raise InputError(f"no targets were found; {_FORM}")
    return _targets(*_entries(rows), sheet.separator, decimal if sheet.is_text else None)


def _is_data(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    is_wide = len(cells) >= 3 and len(filled) >= 2 and not filled[0].startswith("#")
    return is_wide and any(is_number(_numeral(cell)) for cell in filled)


def _numeral(cell: str) -> str:
    return cell.removesuffix("%").strip()


def _entries(rows: list[list[str]]) -> tuple[list[_Entry], str]:
    """The rows of data, and the heading of their targets. A blank variable is the one above, as in merged cells."""
    header, positions = _columns(rows)
    entries, variable = list[_Entry](), ""
    variables = {cells[positions[0]] for cells in rows if _is_data(cells) and len(cells) > positions[0]} - {""}
    for number, cells in enumerate(rows, 1):
        own, level, target = (cells[k] if k < len(cells) else "" for k in positions)
        if cells == header or next(filter(None, cells), "#").startswith("#"):
            continue
        if not entries and level and own not in variables and not is_number(_numeral(target)):
            continue  # a title, or a header in other words
        if header and any(cells[len(header) :]):
            raise InputError(
                f"row {number} has more cells than the header; put quotation marks around one with a comma"
            )
        variable = own or variable
        if variable and level and target:
            entries.append(_Entry(number, variable, level, target))
        elif (entries or own in variables) and (level or target) and key(own or level) not in _TOTALS:
            raise InputError(f"row {number} is {listing(cells)}, but {_FORM}")
    if not entries:
        raise InputError(f"no targets were found; {_FORM}")
    return entries, header[positions[2]] if header else ""


def _columns(rows: list[list[str]]) -> tuple[list[str], list[int]]:
    """The header, if any, and the positions of variable, level and target: by their headings, or else in this order."""
    first = next(k for k, cells in enumerate(rows) if _is_data(cells))
    # A row that begins as the data does is no header, though its number may be mistyped.
    above = [cells for cells in rows[:first] if sum(map(bool, cells)) >= 3 and cells[0] != (rows[first][0] or None)]
    header = above[-1] if above else []
    roles: list[list[int]] = []
    for words in _HEADINGS:
        taken = [own[0] for own in roles if own]
        roles.append([k for k, cell in enumerate(header) if re.fullmatch(words, key(cell)) and k not in taken])
    if all(roles):
        if len(roles[2]) > 1:
            raise InputError(
                f"the columns {listing([header[k] for k in roles[2]])} could each be the targets; keep one"
            )
        return header, [own[0] for own in roles]
    filled = sorted({k for cells in rows if _is_data(cells) for k, cell in enumerate(cells) if cell})
    if len(filled) == 2 and filled[0] > 0:  # each variable stands on a row of its own, above its levels
        filled.insert(0, filled[0] - 1)
    if len(filled) != 3:
        raise InputError(f"the rows have {len(filled)} columns, but {_FORM}; or head three variable, level and target")
    return header if len(header) > filled[2] else [], filled


def _json_entries(document: str) -> list[_Entry]:
    try:
        margins: Any = json.loads(document, object_pairs_hook=tuple)  # which keeps a repeated key, to be refused
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not sound JSON ({error})") from None
    if not margins or not all(isinstance(levels, tuple) and levels for _, levels in margins):
        raise InputError('JSON targets must look like {"sex": {"female": 0.51, "male": 0.49}}')
    triples = [(variable, level, target) for variable, levels in margins for level, target in levels]
    return [_Entry(number, *map(text, triple)) for number, triple in enumerate(triples, 1)]


def _targets(entries: list[_Entry], heading: str, separator: str, decimal: str | None) -> Targets:
    numerals = [_numeral(entry.target) for entry in entries]
    column, rows = Coded(np.arange(len(entries)), numerals), [entry.row for entry in entries]
    parser = number_parser(numerals, separator, decimal)
    values = parsed(parser, column, rows, "the target").tolist()
    margins: dict[str, dict[str, float]] = {}
    spellings: dict[str, str] = {}
    # A workbook stores 30% as 0.3, so shares may stand under a heading that says percent.
    are_shares = max(values) <= 1 and not any(entry.target.endswith("%") for entry in entries)
    are_percentages = bool(re.fullmatch(_PERCENT, key(heading))) and not are_shares
    for entry, value in zip(entries, values, strict=True):
        levels = margins.setdefault(spellings.setdefault(key(entry.variable), entry.variable), {})
        if entry.level in levels:
            raise InputError(f"row {entry.row}: {entry.level!r} of {entry.variable!r} has a target already")
        levels[entry.level] = value / 100 if are_percentages or entry.target.endswith("%") else value
    notes = []
    for variable, levels in margins.items():
        for level in [level for level in levels if key(level) in _TOTALS]:
            if math.isclose(2 * levels[level], sum(levels.values()), rel_tol=0.02):
                del levels[level]
        if math.isclose(sum(levels.values()), 100, rel_tol=0.02) and not re.fullmatch(_COUNT, key(heading)):
            margins[variable] = {level: value / 100 for level, value in levels.items()}
            notes = ["Targets that total 100 are taken for percentages; for counts, head their column 'count'"]
    return Targets(margins, parser.mark, notes)
