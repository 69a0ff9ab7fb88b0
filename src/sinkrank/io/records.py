"""JSON and JSON Lines. A list of records is read one record at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.io import grids
from sinkrank.io.sources import Source, utf8_blocks
from sinkrank.ratings.tabular.batch import Batch, Found, Origin
from sinkrank.ratings.tabular.choices import Choices
from sinkrank.ratings.tabular.layout import Layout, find_layout
from sinkrank.ratings.tabular.tally import tally

Record = tuple[int, Any]

_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)
_BATCH_RECORDS = 1 << 13


def read_json(source: Source, choices: Choices) -> Found:
    values = _Values(utf8_blocks(source))
    records = iter(values)
    top = list(islice(records, _BATCH_RECORDS))
    place = "record {}".format if values.is_list else "line {}".format
    if len(top) == 1 and not values.is_list and (inner := _unwrapped(top[0][1])) is not None:
        top, place = list(enumerate(inner, 1)), "record {}".format
    if not top or all(isinstance(record, list) for _, record in top):
        rows = ((number, _cells(record, place(number))) for number, record in chain(top, records))
        top = list(islice(rows, grids.TOP_ROWS))
        header = grids.find_header(top, choices)
        return grids.read_rows(header, chain(top[header.number :], rows), Origin(header.cells, place), choices)
    origin = Origin([], place)
    keys = _keys(top, origin)
    origin = origin._replace(header=keys)
    top_rows = [
        (0, keys),
        *((number, [_cell(record.get(key)) for key in keys]) for number, record in top[: len(keys) + 2]),
    ]
    header = grids.find_header(top_rows[:1] if len(top) > len(keys) else top_rows, choices)
    if isinstance(header.meaning, Layout):
        return tally(header.meaning, origin, _batches(chain(top, records), header.meaning, origin))
    return grids.read_rows(header, top_rows[1:], origin, choices)


def _keys(records: list[Record], origin: Origin) -> list[str]:
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f"{origin.place(number)} is {record!r:.40}, but a game must be an object with named fields"
            )
    return list(dict.fromkeys(chain.from_iterable(record for _, record in records)))


def _batches(records: Iterator[Record], layout: Layout, origin: Origin) -> Iterator[Batch]:
    known = list(layout.header)
    while some := list(islice(records, _BATCH_RECORDS)):
        if new := [key for key in _keys(some, origin) if key not in known]:
            known += new
            if (wider := find_layout(known, layout.choices)).roles != layout.roles or wider.doubts != layout.doubts:
                raise InputError(
                    f"{listing(new)} first appear after {origin.place(some[0][0] - 1)} and would change how the file "
                    "is read; give the first record every field"
                )
        some = [(number, record) for number, record in some if record]
        columns = {k: [_cell(record.get(layout.header[k])) for _, record in some] for k in layout.positions()}
        yield Batch(columns, np.array([number for number, _ in some], np.int64))


def _cell(value: Any) -> Any:
    """An object with a name, as sports feeds give for a team, stands for that name."""
    if isinstance(value, dict | list):
        return _cell(value["name"]) if isinstance(value, dict) and "name" in value else json.dumps(value)
    return value


def _cells(record: Any, place: str) -> list[Any]:
    if not isinstance(record, list):
        raise InputError(f"{place} is {record!r:.40}, but the records before it are lists")
    return [_cell(value) for value in record]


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


class _Values:
    """The items of a top-level list with their numbers, or the top-level values with their lines."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.blocks = (block.decode() for block in blocks)
        self.text, self.at, self.line = "", 0, 1
        self.is_list = self._skip_gap() and self.text[self.at] == "["

    def __iter__(self) -> Iterator[Record]:
        self.at += self.is_list
        count = 0
        while self._skip_gap():
            if self.is_list and self.text[self.at] == "]":
                self.at += 1
                if self._skip_gap():
                    raise InputError(f"line {self.line}: there is more after the end of the list")
                return
            count += 1
            yield count if self.is_list else self.line, self._value()
        if self.is_list:
            raise InputError(f"line {self.line}: the list has no end; the file may be cut short")

    def _advance(self, end: int) -> None:
        self.line += self.text.count("\n", self.at, end)
        self.at = end

    def _refill(self) -> bool:
        """At least double what is left, so that a value of any length is parsed only a few times."""
        parts = [self.text[self.at :]]
        while sum(map(len, parts)) <= 2 * len(parts[0]) and (block := next(self.blocks, None)) is not None:
            parts.append(block)
        self.text, self.at = "".join(parts), 0
        return len(parts) > 1

    def _skip_gap(self) -> bool:
        while True:
            self._advance(_GAP.match(self.text, self.at).end())  # type: ignore[union-attr]
            if self.at < len(self.text):
                return True
            if not self._refill():
                return False

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                line = self.line + self.text.count("\n", self.at, error.pos)
                may_be_cut = error.msg.startswith("Unterminated") or len(self.text) - error.pos < 16
                if not (may_be_cut and self._refill()):
                    raise InputError(f"line {line} is not valid JSON ({error.msg.removesuffix(' at')})") from None
            except (RecursionError, ValueError) as error:
                raise InputError(f"line {self.line} is not usable JSON ({error})") from None
            else:
                self._advance(end)
                return value
