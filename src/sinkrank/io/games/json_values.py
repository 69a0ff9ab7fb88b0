"""The top-level values of JSON text, or the items of its top-level list, without holding them all.

A scan of the brackets cuts the text into runs of whole values. Arrow decodes a long run of objects whose fields keep
their types. The ``json`` module decodes the rest, one value at a time, and can say where a fault is.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError
from sinkrank.io import sources, splitting
from sinkrank.io._scan import scan_values
from sinkrank.results import Ints

_MOST_VALUES = 1 << 16  # in a run
_START, _END, _LINE, _KEYS = range(4)  # the scanner's columns
_DECODER = json.JSONDecoder(strict=False)


class Run(NamedTuple):
    """Consecutive values, numbered by their places in a list or else by their lines, and a way to get the k-th.

    The ``examples`` are places in the run that between them show every key. ``text`` is there if Arrow may have it.
    """

    noun: str
    numbers: Ints
    value: Callable[[int], Any]
    examples: Iterable[int]
    text: bytes | bytearray = b""

    def values(self, most: int | None = None) -> list[Any]:
        return list(map(self.value, range(len(self.numbers))[:most]))

    def table(self, types: Mapping[str, Any]) -> Any:
        """The fields that have these Arrow ``types``, or ``None`` if Arrow cannot give them.

        A type in a list is that of the name of an inner object.
        """
        if not (all(types.values()) and splitting.suits_arrow(self.text)):
            return None
        import pyarrow.json

        fields = {key: pyarrow.struct({"name": kind[0]}) if type(kind) is list else kind for key, kind in types.items()}
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(self.text) + 1)
        parsing = pyarrow.json.ParseOptions(pyarrow.schema(fields), unexpected_field_behavior="ignore")
        try:
            table = pyarrow.json.read_json(pyarrow.BufferReader(self.text), reading, parsing)
        except (pyarrow.ArrowException, UnicodeError):
            return None
        flat = table.flatten()
        lacks_names = any(own.null_count > whole.null_count for own, whole in zip(flat, table, strict=True))
        return None if lacks_names else flat


def runs(blocks: Iterator[bytes]) -> Iterator[Run]:
    """The first run has enough values to show a table's layout, or else all."""
    head = b""
    while not head.strip() and (block := next(blocks, None)) is not None:
        head += block
    is_list = is_open = head.lstrip().startswith(b"[")
    count = 0
    for text, spans in _whole_values(chain([head.replace(b"[", b" ", is_list)], blocks), is_list):
        marks, line = np.frombuffer(text, np.uint8)[spans[:, _START]], spans[-1, _LINE]
        if is_list and (not is_open or (marks[:-1] == ord("]")).any()):
            raise InputError(f"line {line}: there is more after the end of the list")
        if is_list and marks[-1] == ord("]"):
            is_open, text, marks, spans = False, text[: spans[-1, _START]] + b"\n", marks[:-1], spans[:-1]
        numbers = count + 1 + np.arange(len(spans)) if is_list else spans[:, _LINE].copy()
        examples = np.sort(np.unique(spans[:, _KEYS], return_index=True)[1])
        objects = text if (marks == ord("{")).all() else b""  # Arrow takes nothing else
        if len(spans):
            yield Run("record" if is_list else "line", numbers, partial(_value, text, spans), examples, objects)
        count += len(spans)
    if is_open:
        raise InputError("the list has no end; the file may be cut short")


def _whole_values(blocks: Iterable[bytes], has_limit: bool) -> Iterator[tuple[bytearray, Ints]]:
    """Cut the blocks again between values, and give the scanner's row for each. Each text ends in a line feed.

    A first value that is not in a list may be the whole document, so its length has no limit.
    """
    rest, line, least_bytes, least_values = bytearray(), 1, 0, 2 * splitting.TOP_ROWS
    for block in chain(filter(None, blocks), [b""]):
        rest += block or b"\n"
        while len(rest) > least_bytes or not block:
            spans = np.empty((_MOST_VALUES, 4), np.int64)
            spans = spans[: scan_values(rest, spans)]
            if has_limit and not len(spans) and len(rest) > sources.MAX_LINE_BYTES:
                raise InputError(f"line {line} has a record of over {sources.MAX_LINE_BYTES:,} bytes")
            if len(spans) < (least_values if block else 1):
                least_bytes = 2 * len(rest)  # so that a long value is scanned only a few times
                break
            text, rest = rest, rest[spans[-1, _END] :]
            spans[:, _LINE] += line
            line = int(spans[-1, _LINE]) + text.count(b"\n", spans[-1, _START], spans[-1, _END])
            text[spans[-1, _END] :] = b"\n"
            yield text, spans
            has_limit, least_bytes, least_values = True, 0, 1
    if rest.strip():
        _decoded(rest, line)  # which says what is wrong with it


def _value(text: bytearray, spans: Ints, k: int) -> Any:
    start, end, line, _ = spans[k].tolist()
    return _decoded(text[start:end], line)


def _decoded(text: bytearray, line: int) -> Any:
    string = text.decode()
    try:
        return _DECODER.decode(string)
    except json.JSONDecodeError as error:
        fault = error.msg.removesuffix(" at")
        raise InputError(f"line {line + error.lineno - 1} is not valid JSON ({fault})") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"line {line} is not usable JSON ({error})") from None
