"""Merging equal rows, so that a static fit needs memory for the distinct pairs and outcomes only."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sinkrank.data import _games
from sinkrank.results import Floats, Ints, sum_by

# Arrays of equal length. ``repeats`` and each ``total_`` add up, ``row`` is the first's, ``date`` is the earliest
# and ``last_date`` the latest, and the rest tell rows apart. Missing ``repeats`` are ones, and
# any other missing column is zeros.
Columns = dict[str, Any]

FEWEST_ROWS_TO_SUM, MOST_ROWS_UNSUMMED = 1 << 16, 1 << 20


def selected(columns: Columns, rows: Ints) -> Columns:
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def repeats_of(columns: Columns) -> Floats:
    return columns["repeats"] if "repeats" in columns else np.ones(len(columns["row"]))


def joined(parts: list[Columns]) -> Columns:
    """The parts end to end. They are emptied on the way, which keeps the peak of memory low."""
    if len(parts) == 1:
        return parts[0]
    lengths = [len(part["row"]) for part in parts]
    columns = {}
    for name in list(dict.fromkeys(name for part in parts for name in part)):
        defaults = (np.broadcast_to(name == "repeats", n) for n in lengths)
        columns[name] = np.concatenate([part.pop(name, default) for part, default in zip(parts, defaults, strict=True)])
    return columns


def sum_in_stream(parts: Iterable[Columns]) -> list[Columns]:
    """Keep the parts, merging them whenever their rows have doubled, which keeps the work linear."""
    kept: list[Columns] = []
    n_rows = n_summed = n_players = 0
    for part in parts:
        # Few rows repeat until they outnumber the pairs of players.
        if n_rows > 2 * n_summed + min(FEWEST_ROWS_TO_SUM + 4 * n_players**2, MOST_ROWS_UNSUMMED):
            kept = [summed(joined(kept))]
            n_rows = n_summed = len(kept[0]["row"])
        kept.append(part)
        n_rows, n_players = n_rows + len(part["row"]), max(n_players, int(part["a"].max(initial=0)))
    return kept


def summed(columns: Columns) -> Columns:
    """The first of each set of equal rows, with the set's totals."""
    added = [name for name in columns if name.startswith("total_")]
    merged = ("repeats", "date", "last_date", *added)
    others = {name: column for name, column in columns.items() if name not in merged}
    group, n_groups = row_groups([column for name, column in others.items() if name != "row"])
    repeats = np.full(n_groups, -1.0)
    firsts = _games.add_to_groups(group, repeats_of(columns), repeats)
    totals = {"repeats": repeats} | {name: sum_by(group, columns[name], n_groups) for name in added}
    if "date" in columns:
        totals["date"], totals["last_date"] = _games.extremes_of_groups(
            group, columns["date"], columns["last_date"], n_groups
        )
    return selected(others, firsts) | selected(totals, group[firsts])


def row_groups(keys: list[Any]) -> tuple[Ints, int]:
    """Number the distinct rows. The keys are the digits of one number, which is renumbered if it has a wide range."""
    number, bound = np.zeros(len(keys[0]), np.int64), 1
    most = 8 * len(number)
    for digits in keys:
        if digits.dtype.kind == "f":
            digits = np.unique(digits, return_inverse=True)[1]
        radix = int(digits.max(initial=0)) + 1
        if radix == 1 or (bound <= most < bound * radix and _is_implied(digits, number, bound)):
            continue
        if bound * radix >= 2**63:
            number, bound = np.unique(number, return_inverse=True)[1], len(number)
        number *= radix
        number += digits
        bound *= radix
    return (number, bound) if bound <= most else (np.unique(number, return_inverse=True)[1], len(number))


def _is_implied(digits: Ints, number: Ints, bound: int) -> bool:
    """Whether rows with the same number have the same digit, as ids do beside names."""
    table = np.empty(bound, digits.dtype)
    table[number] = digits
    return bool((table.take(number) == digits).all())
