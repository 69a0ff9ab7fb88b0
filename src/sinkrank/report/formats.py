"""What a command found, and its written forms. In each of them a name stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import IO, Any, NamedTuple

from sinkrank.report.text import aligned, printable

FileWriter = Callable[[IO[bytes]], object]

FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


class Column(NamedTuple):
    """CSV and JSON have the ``key`` and the full ``values``. People see the ``heading`` and the values in a ``style``.

    A style is a format specification, or a function of all the values; without one the column is text. A column
    without a heading is for programs only. ``None`` and NaN are missing values.
    """

    key: str
    heading: str | None
    values: Sequence[Any]
    style: str | Callable[[Any], list[str]] | None = None

    def cells(self) -> list[str]:
        present = [value for value in self.values if value is not None and value == value]
        texts = self.style(present) if callable(self.style) else list(map(format, present, repeat(self.style or "")))
        if len(present) == len(self.values):
            return texts
        remaining = iter(texts)
        return ["-" if _is_missing(value) else next(remaining) for value in self.values]


class Report(NamedTuple):
    """``notes`` head the table, ``facts`` say the same to a program, and ``files`` maps further paths to writers.

    For people only, an ``appendix`` is a second table, and ``lines`` are text that is laid out already. A
    leaderboard has a function that makes its web ``page``.
    """

    notes: Sequence[str]
    columns: Sequence[Column]
    facts: Mapping[str, Any] = {}
    files: Mapping[str, FileWriter] = {}
    appendix: Sequence[Column] = ()
    lines: Sequence[str] = ()
    page: Callable[[], str] | None = None

    def tables(self) -> list[list[Column]]:
        tables = ([column for column in table if column.heading] for table in (self.columns, self.appendix))
        return [table for table in tables if table]


def as_table(report: Report, encoding: str = "utf-8") -> str:
    """Characters that the ``encoding`` lacks are spelt out before the columns are measured."""

    def legible(text: str) -> str:
        return printable(text).encode(encoding, "backslashreplace").decode(encoding)

    lines = [legible(note) for note in report.notes]
    for table in report.tables():
        columns, worded = {}, []
        for column in table:
            heading, *cells = _escaped([str(column.heading), *column.cells()], legible)
            columns[heading] = cells
            worded += [heading] * (column.style is None)
        lines += ["", *aligned(columns, left=worded)]
    lines += ["", *map(legible, report.lines)] * bool(report.lines)
    return "\n".join(lines).lstrip("\n") + "\n"


def as_markdown(report: Report) -> str:
    lines = [f"- {_without_markup(note)}" for note in report.notes]
    for table in report.tables():
        columns = [
            [_without_markup(str(column.heading)), ":--" if column.style is None else "--:"]
            + (column.cells() if column.style else _escaped(column.cells(), _without_markup))
            for column in table
        ]
        lines += ["", *(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))]
    if report.lines:
        fence = "`" * max(3, 1 + max(line.count("`") for line in report.lines))
        lines += ["", fence, *map(printable, report.lines), fence]
    return "\n".join(lines).lstrip("\n") + "\n"


def as_csv(report: Report) -> str:
    text = io.StringIO()
    columns = [chain([_spreadsheet_cell(column.key)], _spreadsheet_cells(column.values)) for column in report.columns]
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue()


def as_json(report: Report) -> str:
    """One object, in ASCII, with a line for each fact and each row."""
    fields = [map(f"{_json(column.key)}: ".__add__, _json_cells(column.values)) for column in report.columns]
    heading = "".join(f'  "{key}": {_json(value)},\n' for key, value in {**report.facts, "notes": report.notes}.items())
    body = ",".join(f"\n    {{{', '.join(row)}}}" for row in zip(*fields, strict=True))
    return f'{{\n{heading}  "rows": [{body}\n  ]\n}}\n'


def as_page(report: Report) -> str:
    assert report.page is not None
    return report.page()


WRITERS: dict[str, Callable[[Report], str]] = {
    "table": as_table,
    "csv": as_csv,
    "json": as_json,
    "markdown": as_markdown,
    "html": as_page,
}


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def _are_numbers(values: Sequence[Any]) -> bool:
    return set(map(type, values)) <= {int, float, type(None)}


def _escaped(texts: list[str], escape: Callable[[str], str]) -> list[str]:
    """Most columns need no change, which one look at all their text shows."""
    whole = " ".join(texts)
    return texts if escape(whole) == whole else list(map(escape, texts))


def _without_markup(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", printable(text))


def _spreadsheet_cells(values: Sequence[Any]) -> list[Any]:
    if _are_numbers(values):
        return [value if value == value else None for value in values]
    return list(map(lru_cache(None, typed=True)(_spreadsheet_cell), values))


def _spreadsheet_cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return "" if _is_missing(value) else value
    text = printable(value)
    return f"'{text}" if FORMULA.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def _json_cells(values: Sequence[Any]) -> list[str]:
    """Single values hold no line break, so a whole column can be encoded in one call and cut apart."""
    finite = [None if isinstance(value, float) and not math.isfinite(value) else value for value in values]
    return json.dumps(finite, allow_nan=False, separators=("\n", ":"))[1:-1].splitlines()


def _json(value: Any) -> str:
    return json.dumps(_finite(value), allow_nan=False)


def _finite(value: Any) -> Any:
    """JSON has neither NaN nor infinities, so they become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return [_finite(item) for item in value] if isinstance(value, list | tuple) else value
