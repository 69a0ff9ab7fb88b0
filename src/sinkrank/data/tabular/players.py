"""From the names in a table to its players: renamed, merged where that is certain, and told apart by their ids."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import compress
from typing import Any

import numpy as np

from sinkrank.data import _names
from sinkrank.data.names import Names, in_order, merge, used_codes
from sinkrank.data.tabular.cells import BLANK
from sinkrank.data.tabular.options import Options, declined, option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.table import Notes
from sinkrank.errors import InputError, listing
from sinkrank.results import Bools, Ints
from sinkrank.spelling import as_lines, folded, lookalikes, text, texts, worded_groups

# After a name, a number in brackets may as well tell namesakes or versions apart.
_LEADING_RANK = re.compile(r"\n[(\[]#?\d\d?[)\]] ?(?=\w)")


def renamed(names: list[Any], options: Options, as_text: bool = True) -> list[Any]:
    """The names after ``rename``, or the same list if there is none. A blank stays blank."""
    rename = options.rename
    if rename is None:
        return names
    if isinstance(rename, Mapping):
        aliases = {text(old): new for old, new in rename.items()}
        new_names = texts([aliases.get(text(name), name) for name in names], as_text)
    else:
        new_names = texts([name if name == "" else rename(name) for name in names], as_text)
    if lost := [name for name, new in zip(names, new_names, strict=True) if name != "" and new == ""]:
        raise InputError(f"{option('rename')} leaves {listing(lost)} without a name")
    return new_names


def identify(rows: Rows, names: list[Any]) -> Names:
    """Return the sorted players, given a name for each code, and renumber ``a`` and ``b`` to match."""
    names = _without_ranks(rows, names)
    players = renumbered(
        names, [rows[side] for side in rows.sides()], are_distinct="b" in rows.columns and names is rows.labels("a")
    )
    if rows.layout.options.merge_names:
        players = _merged(rows, players, lookalikes(players))
    has_ids = "id_a" in rows.columns and _are_ids_of_players(rows, players)
    if has_ids:
        players = _merged_by_id(rows, players)
    warn_of_lookalikes(players, rows.notes)
    return _split_by_id(rows, players) if has_ids else players


def identify_seats(rows: Rows, names: list[Any], seats: Ints, ids: Ints | None = None) -> tuple[Names, Ints]:
    """Rename and identify the players in an array of codes of any shape. Returns their numbers, with -1 for a blank."""
    is_filled, stacked = seats != BLANK, copy(rows)
    stacked.columns = {"row": np.nonzero(is_filled)[0], "a": seats[is_filled].astype(np.int32)}
    if ids is not None:
        stacked.columns["id_a"] = np.broadcast_to(ids, seats.shape)[is_filled]
    everyone = identify(stacked, renamed(names, rows.layout.options, rows.layout.table.names_are_text))
    numbers = np.full(seats.shape, -1, np.int32)
    numbers[is_filled] = stacked["a"]
    return everyone, numbers


def renumbered(names: Sequence[Any], columns: list[Ints], are_distinct: bool = False) -> Names:
    """The sorted, distinct names that the columns use. The columns are changed to index them."""
    is_used = used_codes(columns, len(names))
    used = list(compress(names, is_used.tolist()))
    if are_distinct:
        distinct = in_order(used, [codes := np.arange(len(used), dtype=np.int32)])
    else:
        distinct, (codes,) = merge([used])  # type: ignore[assignment]
    new_code = np.zeros(len(names), np.int32)
    new_code[is_used] = codes
    for column in columns:
        _names.renumber(column, new_code)
    return distinct


def warn_of_lookalikes(players: Names, notes: Notes, can_merge_all: bool = True) -> None:
    if groups := lookalikes(players):
        all_at_once = "all with merge_names=True (--merge-names), or some " if can_merge_all else ""
        advice = f"merge them {all_at_once}with {option('rename')}"
        notes.warn(f"{worded_groups(players, groups)} are taken for different players; {advice}")


def _without_ranks(rows: Rows, names: list[Any]) -> list[Any]:
    """Drop the place in a poll from ``(9) Marlow``, unless it is what tells two opponents apart."""
    if not _LEADING_RANK.search(lines := as_lines(names)):
        return names
    bare = _LEADING_RANK.sub("\n", lines).split("\n")[1:-1]
    bare = [new if isinstance(name, str) else name for name, new in zip(names, bare, strict=True)]
    _, (codes,) = merge([bare])
    if "b" in rows.columns and ((codes.take(rows["a"]) == codes.take(rows["b"])) & (rows["a"] != rows["b"])).any():
        return names
    example = min(name for name, new in zip(names, bare, strict=True) if name != new)
    rows.notes.append(f"rankings left out of names such as {example!r}")
    return bare


def _merged(rows: Rows, players: Names, groups: list[list[int]]) -> Names:
    """Give each group of players the name that has the most rows."""
    if not groups:
        return players
    n_rows = sum(np.bincount(rows[side], rows.repeats(), len(players)) for side in rows.sides())
    names = list(players)
    for group in groups:
        commonest = players[group[int(np.take(n_rows, group).argmax())]]
        for code in group:
            names[code] = commonest
    rows.notes.append(f"merged {worded_groups(players, groups, most=3)}")
    return renumbered(names, [rows[side] for side in rows.sides()])


def _ids_by_name(rows: Rows, n_players: int) -> tuple[Ints, Bools]:
    """An id of each name, or a blank; and whether the name has others too."""
    some_id, has_several = np.full(n_players, BLANK, np.int32), np.zeros(n_players, bool)
    sides = [(rows[side], rows[f"id_{side}"]) for side in rows.sides()]
    sides = [(codes, ids) if ids.all() else (codes[ids != BLANK], ids[ids != BLANK]) for codes, ids in sides]
    for codes, ids in sides:
        some_id[codes] = ids
    for codes, ids in sides:
        has_several[codes[some_id.take(codes) != ids]] = True
    return some_id, has_several


def _id_columns(rows: Rows) -> str:
    return " and ".join(rows.layout.label(f"id_{side}") for side in rows.sides())


def _are_ids_of_players(rows: Rows, players: Names) -> bool:
    """Ids that change for most names are those of entries, seasons or answers."""
    if rows.layout.options.id_a is None and 2 * _ids_by_name(rows, len(players))[1].sum() > len(players):
        rows.notes.append(f"{_id_columns(rows)} are not used, since most names have several")
        return False
    return True


def _merged_by_id(rows: Rows, players: Names) -> Names:
    """Lookalikes with one id are one player. Other names with one id may be a club and its successor."""
    some_id, has_several = _ids_by_name(rows, len(players))
    is_shared = (np.bincount(some_id, minlength=1).take(some_id) > 1) & (some_id != BLANK) & ~has_several
    by_id: dict[int, list[int]] = {}
    for code in np.flatnonzero(is_shared).tolist():
        by_id.setdefault(some_id[code], []).append(code)
    alike, unlike = list[list[int]](), list[list[int]]()
    for group in (group for group in by_id.values() if len(group) > 1):
        is_alike = len(set(folded([players[code] for code in group]))) == 1
        (alike if is_alike else unlike).append(group)
    if unlike:
        advice = f"merge them with {option('rename')}"
        rows.notes.warn(f"{worded_groups(players, unlike)} share an id, but are taken for different players; {advice}")
    return _merged(rows, players, alike)


def _split_by_id(rows: Rows, players: Names) -> Names:
    """Namesakes get their ids in brackets."""
    _, has_several = _ids_by_name(rows, len(players))
    if not has_several.any():
        return players
    names = list(players)
    for codes, ids in ((rows[side], rows[f"id_{side}"]) for side in rows.sides()):
        chosen = np.flatnonzero(has_several.take(codes) & (ids != BLANK))
        pairs, inverse = np.unique(codes[chosen].astype(np.int64) << 32 | ids[chosen], return_inverse=True)
        codes[chosen] = len(names) + inverse
        names += [f"{players[pair >> 32]} ({rows.labels('id_a')[pair & 0xFFFFFFFF]})" for pair in pairs.tolist()]
    namesakes = listing(list(compress(players, has_several.tolist())))
    rows.notes.append(f"{_id_columns(rows)} tell apart the players called {namesakes}, unless {declined('id_a')}")
    return renumbered(names, [rows[side] for side in rows.sides()])
