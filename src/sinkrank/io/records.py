"""JSON and JSON Lines. A list of records is read a run of records at a time."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from sinkrank.data.names import factorize
from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.choices import Choices
from sinkrank.data.tabular.layout import Layout, find_layout
from sinkrank.data.tabular.tally import tally
from sinkrank.errors import InputError, listing
from sinkrank.io import grids
from sinkrank.io.binary import arrow_cells
from sinkrank.io.json_values import Run, Values
from sinkrank.io.sources import Source, utf8_blocks

_TOP_RECORDS = 1 << 13  # whose fields make the header
_TYPED_RECORDS = 1 << 10
_CONTAINERS = frozenset({dict, list})
_ARROW_TYPES: dict[str, set[type]] = {"string": {str}, "bool": {bool}, "int64": {int}, "double": {int, float}}


def read_json(source: Source, choices: Choices) -> Found:
    values = Values(utf8_blocks(source))
    numbers, top = values.run(_TOP_RECORDS)
    origin = Origin([], "record {}".format if values.is_list else "line {}".format)
    if len(top) == 1 and not values.is_list and (inner := _unwrapped(top[0])) is not None:
        numbers, top, origin = np.arange(1, len(inner) + 1), inner, Origin([], "record {}".format)
    if all(isinstance(record, list) for record in top):
        return _read_lists(chain([Run(numbers, top)], values.runs(_TOP_RECORDS)), origin, choices)
    keys = _keys(Run(numbers, top), origin)
    origin = origin._replace(header=keys)
    rows = [(0, keys)]
    if len(top) <= len(keys):  # few enough for a crosstable
        rows += [(k, [_cell(record.get(key)) for key in keys]) for k, record in zip(numbers.tolist(), top, strict=True)]
    header = grids.find_header(rows, choices)
    if isinstance(header.meaning, Layout):
        return tally(header.meaning, origin, _batches(Run(numbers, top), values, header.meaning, origin))
    return grids.read_rows(header, rows[1:], origin, choices)


def _read_lists(runs: Iterable[Run], origin: Origin, choices: Choices) -> Found:
    """Each record is a row of cells, and one of the first is the header."""
    records = chain.from_iterable(zip(run.numbers.tolist(), run.records, strict=True) for run in runs)
    rows = ((number, _cells(record, origin, number)) for number, record in records)
    top = list(islice(rows, grids.TOP_ROWS))
    header = grids.find_header(top, choices)
    below = [row for row in top if row[0] > header.number]
    return grids.read_rows(header, chain(below, rows), origin._replace(header=header.cells), choices)


def _keys(run: Run, origin: Origin) -> list[str]:
    if set(map(type, run.records)) - {dict}:
        k = next(k for k, record in enumerate(run.records) if not isinstance(record, dict))
        raise InputError(
            f"{origin.place(run.numbers[k])} is {run.records[k]!r:.40}, but a game must be an object with named fields"
        )
    return list(dict.fromkeys(chain.from_iterable(run.records)))


def _batches(run: Run, values: Values, layout: Layout, origin: Origin) -> Iterator[Batch]:
    """Records with no fields but the known ones come as columns, and the others as dicts."""
    known, used = list(layout.header), {k: layout.header[k] for k in layout.positions()}
    while run.records:
        if new := [key for key in _keys(run, origin) if key not in known]:
            known += new
            if (wider := find_layout(known, layout.choices)).roles != layout.roles or wider.doubts != layout.doubts:
                raise InputError(
                    f"{listing(new)} first appear after {origin.place(run.numbers[0] - 1)} and would change how the "
                    "file is read; give the first record every field"
                )
        records, numbers = list(filter(None, run.records)), run.numbers[list(map(bool, run.records))]
        yield Batch({k: _column([record.get(key) for record in records]) for k, key in used.items()}, numbers)
        if types := _arrow_types(records, known):
            for numbers, table in values.tables(types, needed=used[layout.roles["a"]]):
                yield Batch({k: _arrow_column(table[key]) for k, key in used.items()}, numbers)
        for numbers, columns in values.columns(known, list(used.values())):
            yield Batch(dict(zip(used, map(_column, columns), strict=True)), numbers)
        run = values.run(_TOP_RECORDS)


def _arrow_types(records: list[Any], keys: list[str]) -> dict[str, str] | None:
    """The type of each field in the last few records, if all are flat and keep to one."""
    types = {}
    for key in keys:
        found = {type(record.get(key)) for record in records[-_TYPED_RECORDS:]} - {type(None)}
        if (name := next((name for name, kinds in _ARROW_TYPES.items() if found <= kinds), None)) is None:
            return None
        types[key] = name
    return types


def _arrow_column(column: Any) -> Any:
    return column if column.type == "string" else arrow_cells(column.combine_chunks())


def _column(cells: list[Any]) -> Any:
    try:
        return factorize({"cells": cells})[0]
    except InputError:  # an object or a list among them
        return list(map(_cell, cells))


def _cell(value: Any) -> Any:
    """An object with a name, as sports feeds give for a team, stands for that name."""
    if type(value) in _CONTAINERS:
        return _cell(value["name"]) if isinstance(value, dict) and "name" in value else json.dumps(value)
    return value


def _cells(record: Any, origin: Origin, number: int) -> list[Any]:
    if not isinstance(record, list):
        raise InputError(f"{origin.place(number)} is {record!r:.40}, but the records before it are lists")
    return record if _CONTAINERS.isdisjoint(map(type, record)) else list(map(_cell, record))


def _unwrapped(document: Any) -> list[Any] | None:
    """The records of a document that is one object: a table as pandas writes it, or a wrapper around one list."""
    if not isinstance(document, dict) or not document:
        return None
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [key for key, value in lists.items() if value and isinstance(value[0], dict | list)]
    if len(tables) > 1:
        tables = [key for key in tables if key.casefold() in ("games", "matches", "battles", "results")] or tables
    if len(tables) > 1:
        raise InputError(f"{listing(tables)} are all lists of records; save the games in a file of their own")
    if tables:
        return lists[tables[0]]
    if len(lists) == len(document):
        if len({len(column) for column in lists.values()}) > 1:
            raise InputError(f"the lists {listing(list(lists))} must be equally long to be columns")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if all(isinstance(value, dict) for value in document.values()):
        index = dict.fromkeys(chain.from_iterable(document.values()))
        if all(label.isdecimal() for label in index):
            return [{key: column.get(label) for key, column in document.items()} for label in index]
        return [{"": label} | record for label, record in document.items()]
    return None
