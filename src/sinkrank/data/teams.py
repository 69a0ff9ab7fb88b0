"""Games between sides of any size."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from sinkrank.data.games import Games, games_between
from sinkrank.data.names import Coded, Names, encode, factorize, is_missing
from sinkrank.errors import InputError, counted
from sinkrank.matrix.labels import check_same_rows
from sinkrank.results import Ints

MAX_TEAM = 1000


def checked_teams(a: Any, b: Any, result: Any, **columns: Any) -> tuple[Names | range, Games]:
    """Return the players and the games of ``Comparisons.from_teams``."""
    check_same_rows({"a": a, "b": b, "result": result, **columns})
    (ours, our_sizes), (theirs, their_sizes) = flattened(a, "a"), flattened(b, "b")
    if len(our_sizes) != len(their_sizes):
        raise InputError(f"a has {counted(len(our_sizes), 'side')} and b has {len(their_sizes):,}; they must be equal")
    players, codes = encode({"a": ours, "b": theirs})
    width = int(max(our_sizes.max(initial=1), their_sizes.max(initial=1)))
    if width > MAX_TEAM:
        raise InputError(f"a side has {width:,} players, but the limit is {MAX_TEAM:,}")
    members = np.full((len(our_sizes), 2, width), -1, np.int32)
    for side, (listed, sizes) in enumerate(zip(codes, (our_sizes, their_sizes), strict=True)):
        members[:, side][np.arange(width) < sizes[:, None]] = listed
    first, second, partners = split_sides(members, players, lambda row, side: f"{'ab'[side]}[{row}]")
    return players, replace(games_between(first, second, result, **columns), partners=partners)


def split_sides(members: Ints, players: Any, place: Callable[[int, int], str]) -> tuple[Ints, Ints, Ints | None]:
    """The ``a``, ``b`` and ``partners`` of ``Games``, from the players' numbers as [row, side, place], padded with -1.

    The order within a side is forgotten. ``place`` words a row and a side, for an error.
    """
    members = np.sort(members.view(np.uint32), axis=2).view(np.int32)  # unsigned, so that the padding comes last
    is_partner = members[:, :, 1:] >= 0
    if (is_repeat := (members[:, :, 1:] == members[:, :, :-1]) & is_partner).any():
        row, side, seat = np.argwhere(is_repeat)[0].tolist()
        raise InputError(f"{place(row, side)} lists {players[members[row, side, seat]]!r} twice")
    width = int(is_partner.any(axis=(0, 1)).sum())
    return members[:, 0, 0].copy(), members[:, 1, 0].copy(), members[:, :, 1 : 1 + width].copy() if width else None


def constant_partners(games: Games, n_players: int) -> list[list[int]]:
    """The sets of players who are on the same side in every game that any of them plays."""
    keys = np.random.default_rng(0).integers(2**64, size=len(games), dtype=np.uint64) * (games.weight > 0)
    records = np.zeros(n_players + 1, np.uint64)  # a hash of each player's games and sides
    for column, sign in zip(*games.members(), strict=True):
        np.add.at(records, column, keys if sign > 0 else -keys)
    _, which, counts = np.unique(records[:-1], return_inverse=True, return_counts=True)
    sets: dict[int, list[int]] = {}
    for player in np.flatnonzero((counts[which] > 1) & (records[:-1] != 0)).tolist():
        sets.setdefault(which[player], []).append(player)
    return list(sets.values())


def is_one_side(sides: Any) -> bool:
    """Where there are teams, a name or a flat list of names is one side, and a list of lists is one for each game."""
    return not hasattr(sides, "columns") and all(map(_is_name, _as_list(sides)))


def flattened(sides: Any, label: str) -> tuple[Any, Ints]:
    """All the names in one column, and the size of each side. A blank is an empty place."""
    if hasattr(sides, "columns"):
        import narwhals

        sides = narwhals.from_native(sides, eager_only=True).rows()
    if isinstance(sides, np.ndarray) and sides.ndim == 2 and sides.dtype.kind in "iu" and sides.min(initial=0) >= 0:
        return sides.ravel(), np.full(len(sides), sides.shape[1])
    if isinstance(sides, str | bytes | Mapping) or not isinstance(sides, Iterable):
        raise InputError(f"{label} must have a list of names for each game, not {type(sides).__name__}")
    has_padding = isinstance(sides, np.ndarray) and sides.dtype.kind == "i"
    sides = sides.tolist() if isinstance(sides, np.ndarray) else getattr(sides, "to_pylist", lambda: sides)()
    lists = [side if type(side) is list else _as_list(side) for side in sides]
    ((codes, cells),) = factorize({label: list(chain.from_iterable(lists))})
    is_name = np.array([not is_missing(cell) and not (has_padding and cell < 0) for cell in cells], bool)[codes]
    rows = np.arange(len(lists)).repeat(np.fromiter(map(len, lists), np.intp, len(lists)))
    sizes = np.bincount(rows[is_name], minlength=len(lists))
    if not sizes.all():
        raise InputError(f"{label}[{sizes.argmin()}] has no names, but every side needs a player")
    return Coded(codes[is_name], cells), sizes


def _as_list(side: Any) -> list[Any]:
    return [side] if _is_name(side) else list(side)


def _is_name(side: Any) -> bool:
    return isinstance(side, str | bytes) or not isinstance(side, Iterable)
