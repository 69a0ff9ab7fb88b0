"""Games in JSON and JSON Lines. A list of records is read a run of records at a time."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np

from sinkrank.data.tabular.gathering import Gatherer
from sinkrank.data.tabular.layout import Layout, find_layout
from sinkrank.data.tabular.options import Options
from sinkrank.data.tabular.reading import layout_or_label, read_table
from sinkrank.data.tabular.table import TOP_ROWS, Batch, ParsedTable, Table
from sinkrank.errors import InputError, listing
from sinkrank.io.games import grids
from sinkrank.io.games.json_values import Run, runs
from sinkrank.io.games.parquet import arrow_cells
from sinkrank.io.sources import Source, utf8_blocks
from sinkrank.io.splitting import ahead

_ARROW_TYPES: dict[str, set[type]] = {"string": {str}, "bool": {bool}, "int64": {int}, "double": {int, float}}


def read_json(source: Source, options: Options, summed: bool) -> ParsedTable:
    later = runs(utf8_blocks(source))
    first = next(later, None) or _held([])
    if len(first.numbers) == 1 and first.noun == "line" and (inner := _unwrapped(first.value(0))) is not None:
        first = _held(inner)
    if all(isinstance(first.value(k), list) for k in first.examples):
        return read_table(*_table_of_lists(first, later, options, source.header), options, summed)
    return read_table(*_table_of_objects(first, later, options), options, summed)


def _held(records: list[Any]) -> Run:
    return Run("record", np.arange(1, len(records) + 1), records.__getitem__, range(len(records)))


def _table_of_lists(
    first: Run, later: Iterator[Run], options: Options, header: bool | None
) -> tuple[Table, Layout | int]:
    """Each record is a row of cells, and one of the first is the header."""

    def read(n_above: int, _: int, positions: list[int]) -> Iterator[Batch]:
        rows = chain.from_iterable(_checked(run, list).values() for run in chain([first], later))
        return grids.batches(map(_cells, islice(rows, n_above, None)), n_above + 1, positions)

    top = list(map(_cells, first.values(2 * TOP_ROWS)))
    return grids.find_table(top, read, options, header, place="record {}".format, may_spill=True)


def _table_of_objects(first: Run, later: Iterator[Run], options: Options) -> tuple[Table, Layout | int]:
    """Each record is an object, whose fields are its columns. Those of the first run make the header."""
    header, top = _keys(first), first.values(TOP_ROWS)
    known = dict.fromkeys(header)

    def table(keys: list[str]) -> Table:
        column = cache(lambda position: _cells([record.get(keys[position]) for record in top]))
        return Table(keys, column, len(top), read, f"{first.noun} {{}}".format, has_types=True)

    def read(positions: list[int]) -> Iterator[Batch]:
        used = [header[position] for position in positions]
        types = _arrow_types(top, used)
        for run, quick in ahead(lambda run: (run, run.table(types)), chain([first], later)):
            if run is not first and (new := [key for key in _keys(run) if key not in known]):
                known.update(dict.fromkeys(new))
                if not isinstance(meaning, Layout) or _last_read(table(list(known)), meaning) >= len(header):
                    raise InputError(
                        f"{listing(new)} first appear after {run.noun} {run.numbers[0] - 1} and would change how the "
                        "file is read; give the first record every field"
                    )
            if quick is None:
                records = run.values()
                columns = [_cells([record.get(key) for record in records]) for key in used]
                types.update(_arrow_types(records, used))
            else:
                columns = [arrow_cells(column.chunk(0)) for column in quick]
            yield Batch(dict(zip(positions, columns, strict=True)), run.numbers)

    whole = table(header)
    meaning = layout_or_label(whole, options)
    return whole, meaning


def _last_read(table: Table, layout: Layout) -> int:
    """The last column that would be read in a wider table."""
    wider = Gatherer(find_layout(table, layout.options))
    remarks = [column.position for column in wider.rows.remarks.columns if column.is_named()]
    return max(*wider.roles.values(), *wider.siblings, *remarks)


def _checked(run: Run, kind: type) -> Run:
    for k in run.examples:
        if not isinstance(record := run.value(k), kind):
            rule = "a game must be an object with fields" if kind is dict else "the records before it are lists"
            raise InputError(f"{run.noun} {run.numbers[k]} is {record!r:.40}, but {rule}")
    return run


def _keys(run: Run) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(map(run.value, _checked(run, dict).examples))))


def _arrow_types(records: list[Any], keys: list[str]) -> dict[str, Any]:
    """The type of each of these fields, as ``Run.table`` takes them, or ``None`` if it does not keep to one."""

    def type_of(values: list[Any]) -> Any:
        found = set(map(type, values)) - {type(None)}
        if found == {dict}:
            inner = type_of([value.get("name", []) for value in values if value is not None])
            return [inner] if type(inner) is str else None
        return next((name for name, kinds in _ARROW_TYPES.items() if found <= kinds), None)

    return {key: type_of([record.get(key) for record in records]) for key in keys}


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
