"""The top-level values of JSON text, or the items of its top-level list, without holding them all.

Arrow decodes long runs of flat records whose fields keep their types, and msgspec other long runs. The ``json`` module
decodes one value at a time: it forgives more, such as NaN and stray commas, and can say where a fault is.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError
from sinkrank.extras import require
from sinkrank.io import splitting
from sinkrank.matrix import machine
from sinkrank.results import Ints

_GAP = re.compile(r"[\s,]*")
_JOINT = re.compile(r"\},[ \t\r\n]{0,8}\{")  # between the records of a list
_DECODER = json.JSONDecoder(strict=False)
_RUN_CHARACTERS = 1 << 20


class Run(NamedTuple):
    """Consecutive values, numbered by their places in a list or else by their lines."""

    numbers: Ints
    records: Any


class Values:
    """A cursor: ``text[at:]`` and then ``blocks`` are still to be read, and ``count`` values have been."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.blocks = codecs.iterdecode(blocks, "utf-8")
        self.text, self.at, self.line, self.count = "", 0, 1, 0
        self.is_list = self.is_open = self._skip_gap() and self.text[self.at] == "["
        self.at += self.is_list

    def run(self, least: int) -> Run:
        """At least this many values, unless the text ends first."""
        numbers: list[int] = []
        records: list[Any] = []
        while len(records) < least and (bulk := self._bulk(partial(self._objects, Any), _RUN_CHARACTERS // 4)):
            numbers += bulk.numbers.tolist()
            records += bulk.records
        while len(records) < least and self._has_more():
            self.count += 1
            numbers.append(self.count if self.is_list else self.line)
            records.append(self._value())
        return Run(np.array(numbers, np.int64), records)

    def runs(self, least: int) -> Iterator[Run]:
        while (run := self.run(least)).records:
            yield run

    def tables(self, types: Mapping[str, str], needed: str) -> Iterator[Run]:
        """Yield Arrow tables, while records have the ``needed`` field and only fields of these Arrow ``types``."""
        while bulk := self._bulk(partial(self._table, types, needed), 2 * _RUN_CHARACTERS):
            yield bulk

    def columns(self, known: Sequence[str], wanted: Sequence[str]) -> Iterator[tuple[Ints, list[list[Any]]]]:
        """Yield numbers and the ``wanted`` fields, while records have the first of those and only ``known`` ones."""
        if not self._has_more():
            return
        msgspec, slots = _msgspec(), {key: f"field_{k}" for k, key in enumerate(known)}
        fields = [(slot, Any if key in wanted else msgspec.Raw, None) for key, slot in slots.items()]
        fields[known.index(wanted[0])] = (slots[wanted[0]], Any, msgspec.NODEFAULT)  # so that {} is no record
        keys = {slot: key for key, slot in slots.items()}
        try:
            kind = msgspec.defstruct("Record", fields, rename=keys, forbid_unknown_fields=True, kw_only=True, gc=False)
        except ValueError:  # a key has a quotation mark or the like in it
            return
        while bulk := self._bulk(partial(self._objects, kind), _RUN_CHARACTERS):
            yield bulk.numbers, [list(map(attrgetter(slots[key]), bulk.records)) for key in wanted]

    def _bulk(self, decode: Callable[[str], tuple[Any, int] | None], size: int) -> Run | None:
        """Guess where a record ends. Only if the guess is right can the text up to there be valid on its own."""
        if not self._has_more():
            return None
        if len(self.text) - self.at < size:
            self._refill()
        limit = self.at + size
        if self.is_list:
            opening = self.text[self.at : self.text.find(":", self.at, limit) + 1]  # the next record may open alike
            end = self.text.rfind("}", self.at, max(self.text.rfind(opening, self.at, limit), 0)) + 1
        else:
            end = self.text.rfind("\n", self.at, limit) + 1
        if end - self.at <= splitting.FEWEST_BULK_BYTES or (decoded := decode(self.text[self.at : end])) is None:
            return None
        (records, n_lines), first = decoded, self.count + 1 if self.is_list else self.line
        if not self.is_list and n_lines != len(records):
            return None
        self.at, self.line, self.count = end, self.line + n_lines, self.count + len(records)
        return Run(np.arange(first, first + len(records)), records)

    def _objects(self, kind: Any, part: str) -> tuple[Any, int] | None:
        """The records in ``part`` as Python objects, and its number of line ends."""
        decoder = _msgspec().json.Decoder
        try:
            records = decoder(list[kind]).decode(f"[{part}]") if self.is_list else decoder(kind).decode_lines(part)
        except (_msgspec().DecodeError, ValueError, RecursionError):
            return None
        return records, part.count("\n")

    def _table(self, types: Mapping[str, str], needed: str, part: str) -> tuple[Any, int] | None:
        """As ``_objects``, but Arrow's. It takes an object a line; a line end put inside a string is an error."""
        arrow, reader = (require(module, "files", "reading long JSON") for module in ("pyarrow", "pyarrow.json"))
        characters = np.frombuffer(part.encode(), np.uint8)
        if self.is_list and (joint := _JOINT.search(part)):
            ends, characters = np.flatnonzero(characters[: -len(joint[0])] == ord("}")), characters.copy()
            if any((characters[ends + k] != ord(mark)).any() for k, mark in enumerate(joint[0])):
                return None
            for k, mark in enumerate("\n".rjust(len(joint[0]) - 2), 1):
                characters[ends + k] = ord(mark)
        starts = np.append(0, np.flatnonzero(characters[:-1] == ord("\n")) + 1)
        if (characters[starts] != ord("{")).any():
            return None
        try:
            table = reader.read_json(
                arrow.BufferReader(characters.data),
                reader.ReadOptions(use_threads=machine.get_threads() > 1, block_size=1 << 18),
                reader.ParseOptions(explicit_schema=arrow.schema(types.items()), unexpected_field_behavior="error"),
            )
        except (arrow.ArrowException, UnicodeError):
            return None
        if len(table) != len(starts) or table[needed].null_count:
            return None
        return table, part.count("\n") if self.is_list else len(starts)

    def _has_more(self) -> bool:
        """Move to the start of the next value, if there is one."""
        if not self._skip_gap():
            if self.is_open:
                raise InputError(f"line {self.line}: the list has no end; the file may be cut short")
            return False
        if self.is_open and self.text[self.at] == "]":
            self.at, self.is_open = self.at + 1, False
            if self._skip_gap():
                raise InputError(f"line {self.line}: there is more after the end of the list")
            return False
        return True

    def _advance(self, end: int) -> None:
        self.line += self.text.count("\n", self.at, end)
        self.at = end

    def _refill(self, growth: int = 2) -> bool:
        """Read on, until what is left has grown this many times."""
        parts = [self.text[self.at :]]
        while sum(map(len, parts)) <= growth * len(parts[0]) and (block := next(self.blocks, None)) is not None:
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
                if not (may_be_cut and self._refill(8)):  # so that a long value is parsed only a few times
                    raise InputError(f"line {line} is not valid JSON ({error.msg.removesuffix(' at')})") from None
            except (RecursionError, ValueError) as error:
                raise InputError(f"line {self.line} is not usable JSON ({error})") from None
            else:
                self._advance(end)
                return value


def _msgspec() -> Any:
    return require("msgspec", "files", "reading long JSON")
