"""Text into cells, for tables and matrices alike.

Arrow splits long runs of tidy rows. The ``csv`` module splits the others: it forgives more, can say which row is at
fault, and is done with a short file before Arrow could be imported.
"""

import importlib.util
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from sinkrank.errors import InputError
from sinkrank.extras import require
from sinkrank.matrix import machine

Item = TypeVar("Item")
Answer = TypeVar("Answer")

FEWEST_BULK_BYTES = 1 << 14
_MOST_AHEAD = 4
_MOST_CELL_CHARACTERS = 1 << 26  # so that an unclosed quotation mark cannot swallow a huge file
_BYTES_PER_COLUMN = 1 << 13  # Arrow pays for each column of each block, so wide tables get large blocks
_BLANKS = [" " * width for width in range(128)]  # as wide as aligned columns are
_FEW_COLUMNS = 16  # Arrow indexes the blanks anew for each column


def split_rows(lines: Iterable[str], separator: str, numbers: Iterator[int]) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the next of the ``numbers``. A quoted cell may span lines, and have spaces around it."""
    # A cell ends with an odd number of marks, or is two marks alone; other pairs stand for one mark inside it.
    padded_quote = re.compile(rf'((?<!")"(?:"")*|(?<![^{separator} ])"") +(?=[{separator}\r\n]|$)')
    tidied = (padded_quote.sub(r"\1", line) if '" ' in line else line for line in lines)
    csv = _csv_for_long_cells()
    reader = csv.reader(tidied, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield next(numbers), cells
    except csv.Error as error:
        number = next(numbers)
        raise InputError(f"row {number} cannot be split into cells ({error}); check its quotation marks") from None


@cache
def _csv_for_long_cells() -> Any:
    """A private instance of the parser, because its limit of 128 KiB a cell is shared by all who use one instance."""
    spec: Any = importlib.util.find_spec("_csv")
    spec.loader.exec_module(csv := importlib.util.module_from_spec(spec))
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    return csv


def split_bulk(
    data: bytes | memoryview,
    separator: str,
    width: int,
    types: Mapping[int, str],
    multiline: bool,
    threads: bool = True,
) -> Any:
    """An Arrow table of the columns that have ``types``, with nulls for blanks, or ``None`` if a row does not fit."""
    arrow, arrow_csv = (require(module, "files", "reading a long table") for module in ("pyarrow", "pyarrow.csv"))
    try:
        return arrow_csv.read_csv(
            arrow.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(width))),
                use_threads=threads and machine.get_threads() > 1,
                block_size=min(max(1 << 19, width * _BYTES_PER_COLUMN), 1 << 26),
            ),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=multiline, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                include_columns=list(map(str, types)),
                column_types={str(position): name for position, name in types.items()},
                null_values=_BLANKS if len(types) <= _FEW_COLUMNS else _BLANKS[:3],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except arrow.ArrowInvalid:
        return None


def ahead(function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """As ``map``, but other threads work on the next few items while the caller uses one answer.

    The items are drawn on the caller's thread, so that Ctrl-C can end a wait for input.
    """
    items, n_threads = iter(items), min(machine.get_threads() - 1, _MOST_AHEAD)
    first = list(islice(items, 2))
    if len(first) < 2 or not n_threads:
        yield from map(function, chain(first, items))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        pending = deque(pool.submit(function, first.pop(0)) for _ in range(2))
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
