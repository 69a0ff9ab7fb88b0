"""The top-level values of JSON text, or the items of its top-level list, without holding them all.

Arrow decodes long runs of records whose fields keep their types. The ``json`` module decodes the rest, one value at a
time: it forgives more, such as stray commas, and can say where a fault is.
"""

import codecs
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError
from sinkrank.io import sources, splitting
from sinkrank.matrix import machine
from sinkrank.results import Ints

RUN_BYTES = 1 << 22

_RUN_RECORDS = 1 << 13
_GAP = re.compile(r"[\s,]*")
_JOINT = re.compile(rb'\}\s*,\s*(\{\s*"[^"]*")')  # between two records, up to the first key
_DECODER = json.JSONDecoder(strict=False)


class Run(NamedTuple):
    """Consecutive values, in a list or in an Arrow table, numbered by their places in a list or else by their lines."""

    numbers: Ints
    records: Any


class Values:
    """A cursor: ``data`` and then ``blocks`` are still to be read. They begin on ``line``, after ``count`` values."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.blocks, self.data, self.is_exhausted = filter(None, blocks), b"", False
        self.line, self.count = 1, 0
        while not self.data.strip() and not self.is_exhausted:
            self._fill(len(self.data) + 1)
        self.is_list = self.is_open = self.data.lstrip().startswith(b"[")
        if self.is_list:
            self.data = self.data.replace(b"[", b" ", 1)

    def plain(self) -> Run:
        """The next values: thousands of short ones, fewer long ones, and none only at the end."""
        numbers: list[int] = []
        records: list[Any] = []
        size = RUN_BYTES // 4
        while len(records) < splitting.TOP_ROWS and (self.data or self.is_open or not self.is_exhausted):
            self._fill(size)
            self._decode(numbers, records)
            size = max(size, 8 * len(self.data))  # so that a long value is parsed only a few times
            if self.is_list or self.count:  # a lone value may be the whole document, and has no limit
                size = min(size, 2 * sources.MAX_LINE_BYTES)
                if len(self.data) > sources.MAX_LINE_BYTES and len(records) < _RUN_RECORDS:
                    raise InputError(f"line {self.line} has a record of over {sources.MAX_LINE_BYTES:,} bytes")
        return Run(np.array(numbers, np.int64), records)

    def table(self, types: Mapping[str, str]) -> Run | None:
        """Many records as a table, in which some fields have these ``types``, or ``None`` if Arrow cannot make it."""
        self._fill(RUN_BYTES)
        if len(self.data) <= splitting.FEWEST_ARROW_BYTES or not splitting.has_arrow():
            return None
        import pyarrow.json

        lines, starts, end, n_lines = _list_as_lines(self.data) if self.is_list else _whole_lines(self.data)
        if not len(starts) or (lines[starts] != ord("{")).any():  # Arrow takes nothing but objects
            return None
        reading = pyarrow.json.ReadOptions(use_threads=machine.get_threads() > 1, block_size=1 << 18)
        parsing = pyarrow.json.ParseOptions(explicit_schema=pyarrow.schema(types.items()))
        try:
            table = pyarrow.json.read_json(pyarrow.BufferReader(lines.data), reading, parsing)
        except (pyarrow.ArrowException, UnicodeError):
            return None
        if len(table) != len(starts):
            return None
        first = self.count + 1 if self.is_list else self.line
        self.data, self.line, self.count = self.data[end:], self.line + n_lines, self.count + len(table)
        return Run(np.arange(first, first + len(table)), table)

    def _fill(self, size: int) -> None:
        parts, total = [self.data], len(self.data)
        while total < size and not self.is_exhausted:
            parts.append(block := next(self.blocks, b""))
            total += len(block)
            self.is_exhausted = not block
        self.data = b"".join(parts)

    def _decode(self, numbers: list[int], records: list[Any]) -> None:
        """Append the whole values that the data has, and stop at the start of the next."""
        text, n_bytes = codecs.utf_8_decode(self.data, "strict", self.is_exhausted)
        at = counted = 0
        while (at := _GAP.match(text, at).end()) < len(text) and len(records) < _RUN_RECORDS:  # type: ignore[union-attr]
            self.line, counted = self.line + text.count("\n", counted, at), at
            if self.is_list and not self.is_open:
                raise InputError(f"line {self.line}: there is more after the end of the list")
            if self.is_open and text[at] == "]":
                at, self.is_open = at + 1, False
                continue
            try:
                value, at = _DECODER.raw_decode(text, at)
            except json.JSONDecodeError as error:
                if not self.is_exhausted and (error.msg.startswith("Unterminated") or len(text) - error.pos < 16):
                    break
                line = self.line + text.count("\n", at, error.pos)
                raise InputError(f"line {line} is not valid JSON ({error.msg.removesuffix(' at')})") from None
            except (RecursionError, ValueError) as error:
                raise InputError(f"line {self.line} is not usable JSON ({error})") from None
            self.count += 1
            numbers.append(self.count if self.is_list else self.line)
            records.append(value)
        self.line += text.count("\n", counted, at)
        self.data = self.data[n_bytes - len(text[at:].encode()) :]
        if self.is_open and self.is_exhausted and not self.data:
            raise InputError(f"line {self.line}: the list has no end; the file may be cut short")


def _whole_lines(data: bytes) -> tuple[Any, Ints, int, int]:
    """Some records, one to a line; where each starts; and the bytes and the lines of the data that they take up."""
    lines = np.frombuffer(data, np.uint8)[: data.rfind(b"\n") + 1]
    ends = np.flatnonzero(lines == ord("\n"))
    return lines, np.append(0, ends + 1)[:-1], len(lines), len(ends)


def _list_as_lines(data: bytes) -> tuple[Any, Ints, int, int]:
    """As ``_whole_lines``, for the inside of a list.

    The records are guessed to part wherever the next opens as the first does. Only if that is right can each line be
    valid on its own.
    """
    opening = data[: data.find(b":")].rstrip()
    joint = next((found[0] for found in _JOINT.finditer(data) if found[1] == opening), None)
    if joint is None:
        return _whole_lines(b"")
    end, to_next = data.rfind(joint) + len(joint), len(joint) - len(opening)
    characters = np.frombuffer(data, np.uint8)[:end]
    joints = np.flatnonzero(characters[: end - len(joint) + 1] == ord("}"))
    for offset, mark in enumerate(joint):
        joints = joints[characters[joints + offset] == mark]
    is_line_feed = characters[: end - len(opening)] == ord("\n")
    lines = characters[: end - len(opening)] + is_line_feed * np.uint8(ord(" ") - ord("\n"))
    lines[joints + joint.index(b",")] = ord(" ")
    lines[joints + to_next - 1] = ord("\n")
    return lines, np.append(0, joints[:-1] + to_next), len(lines), int(np.count_nonzero(is_line_feed))
