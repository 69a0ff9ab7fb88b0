"""Games in JSON and JSON Lines. A list of records is read a run of records at a time."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from sinkrank.data.tabular.gathering import Gatherer
from sinkrank.data.tabular.layout import Layout, find_layout
from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.reading import layout_or_label, read_table
from sinkrank.data.tabular.table import TOP_ROWS, Batch, ParsedTable, Table
from sinkrank.errors import InputError, listing
from sinkrank.io.games import grids
from sinkrank.io.games.json_values import Run, Values
from sinkrank.io.games.parquet import arrow_cells
from sinkrank.io.sources import Source, utf8_blocks

_ARROW_TYPES: dict[str, set[type]] = {"string": {str}, "bool": {bool}, "int64": {int}, "double": {int, float}}


def read_json(source: Source, options: Options, summed: bool) -> ParsedTable:
    values = Values(utf8_blocks(source))
    first = values.plain()  # whose fields make the header
    place = "record {}".format if values.is_list else "line {}".format
    if len(first.records) == 1 and not values.is_list and (inner := _unwrapped(first.records[0])) is not None:
        first, place = Run(np.arange(1, len(inner) + 1), inner), "record {}".format
    if all(isinstance(record, list) for record in first.records):
        table, meaning = _table_of_lists(first, values, options, source.header)
    else:
        records = _Records(first, values, place)
        table = records.table(records.header)
        records.layout = meaning = layout_or_label(table, options)
    return read_table(table, meaning, options, summed)


def _table_of_lists(first: Run, values: Values, options: Options, header: bool | None) -> tuple[Table, Layout | int]:
    """Each record is a row of cells, and one of the first is the header."""

    def rows(run: Run) -> Iterator[list[Any]]:
        while run.records:
            for number, record in zip(run.numbers, run.records, strict=True):
                if not isinstance(record, list):
                    raise InputError(f"record {number} is {record!r:.40}, but the records before it are lists")
                yield _cells(record)
            run = values.plain()

    def read(n_above: int, _: int, positions: list[int]) -> Iterator[Batch]:
        return grids.batches(rows(Run(first.numbers[n_above:], first.records[n_above:])), n_above + 1, positions)

    top = list(map(_cells, first.records[: 2 * TOP_ROWS]))
    return grids.find_table(top, read, options, header, place="record {}".format, may_spill=True)


class _Records:
    """Each record is an object, whose fields are its columns."""

    def __init__(self, first: Run, values: Values, place: Any) -> None:
        self.first, self.values, self.place = first, values, place
        self.header = self._keys(first)
        self.known = list(self.header)
        self.layout: Layout | int = 0

    def table(self, header: list[str]) -> Table:
        records = self.first.records[:TOP_ROWS]
        top = cache(lambda position: _cells([record.get(header[position]) for record in records]))
        return Table(header, top, len(records), self._batches, self.place)

    def _batches(self, positions: list[int]) -> Iterator[Batch]:
        run, used = self.first, {position: self.header[position] for position in positions}
        while run.records:
            self._admit(self._keys(run), run)
            yield Batch(
                {k: _cells([record.get(key) for record in run.records]) for k, key in used.items()}, run.numbers
            )
            types = _arrow_types(run.records[-TOP_ROWS:], list(used.values()))
            while types and (quick := self.values.table(types)):
                self._admit(quick.records.column_names, quick)
                yield Batch(
                    {k: arrow_cells(quick.records[key].combine_chunks()) for k, key in used.items()}, quick.numbers
                )
            run = self.values.plain()

    def _keys(self, run: Run) -> list[str]:
        if set(map(type, run.records)) - {dict}:
            k = next(k for k, record in enumerate(run.records) if not isinstance(record, dict))
            raise InputError(
                f"{self.place(run.numbers[k])} is {run.records[k]!r:.40}, but a game must be an object with fields"
            )
        return list(dict.fromkeys(chain.from_iterable(run.records)))

    def _admit(self, keys: list[str], run: Run) -> None:
        """A field that appears late must be one that would not have been read."""
        if new := [key for key in keys if key not in self.known]:
            self.known += new
            if isinstance(self.layout, Layout):
                wider = Gatherer(find_layout(self.table(self.known), self.layout.options))
                remarks = [column.position for column in wider.rows.remarks.columns if column.is_named()]
                read = {*wider.roles.values(), *wider.siblings, *remarks}
                if max(read) < len(self.header):
                    return
            raise InputError(
                f"{listing(new)} first appear after {self.place(run.numbers[0] - 1)} and would change how the "
                "file is read; give the first record every field"
            )


def _arrow_types(records: list[Any], keys: list[str]) -> dict[str, str] | None:
    """The type of each of these fields, if it keeps to one, and no inner object is keyed by ids or names."""
    inner = {key for record in records for value in record.values() if isinstance(value, dict) for key in value}
    types = {}
    for key in keys:
        found = {type(record.get(key)) for record in records} - {type(None)}
        types[key] = next((name for name, kinds in _ARROW_TYPES.items() if found <= kinds), "")
    return types if all(types.values()) and len(inner) < TOP_ROWS else None  # Arrow would make a column of each key


def _cells(values: list[Any]) -> list[Any]:
    """An object with a name, as sports feeds give for a team, stands for that name."""
    if {dict, list}.isdisjoint(map(type, values)):
        return values
    named = (value["name"] if isinstance(value, dict) and "name" in value else value for value in values)
    return [json.dumps(value) if isinstance(value, dict | list) else value for value in named]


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
