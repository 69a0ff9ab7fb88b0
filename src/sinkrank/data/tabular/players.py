"""From the names in a table to its players: renamed, merged where that is certain, and told apart by their ids."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data import _names
from sinkrank.data.names import Names, in_order, merge, used_codes
from sinkrank.data.tabular.cells import BLANK
from sinkrank.data.tabular.options import Options, declined, option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.table import Notes
from sinkrank.errors import InputError, listing
from sinkrank.results import Bools, Floats, Ints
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


class Seats(NamedTuple):
    """The ``codes`` of some names, their ``ids`` if there are any, and the rows that each stands for if not one."""

    codes: Ints
    ids: Ints | None = None
    repeats: Floats | None = None


def identify(rows: Rows, names: list[Any], seats: list[Seats], are_distinct: bool = False) -> Names:
    """Return the sorted players, given a name for each code, and renumber the seats to match.

    If there are several arrays of seats, the first two hold opponents.
    """
    bare = _without_ranks(names, seats, rows.notes)
    players = renumbered(bare, [some.codes for some in seats], are_distinct and bare is names)
    if rows.layout.options.merge_names:
        players = _merged(players, lookalikes(players), seats, rows.notes)
    id_columns = " and ".join(map(rows.layout.label, rows.layout.series("id")))
    # Ids that change for most names are those of entries, seasons or answers.
    if id_columns and rows.layout.options.id_a is None and 2 * _ids_by_name(players, seats)[1].sum() > len(players):
        rows.notes.append(f"{id_columns} are not used, since most names have several")
        id_columns = ""
    if id_columns:
        players = _merged_by_id(players, seats, rows.notes)
    warn_of_lookalikes(players, rows.notes)
    if not id_columns or not (has_several := _ids_by_name(players, seats)[1]).any():
        return players
    namesakes = listing(list(compress(players, has_several.tolist())))
    rows.notes.append(f"{id_columns} tell apart the players called {namesakes}, unless {declined('id_a')}")
    return _split_by_id(players, has_several, seats, rows.labels("id_a"))


def identify_filled(rows: Rows, names: list[Any], seats: Ints, ids: Ints | None = None) -> tuple[Names, Ints]:
    """Rename and identify the players in an array of codes of any shape. Returns their numbers, with -1 for a blank."""
    is_filled = seats != BLANK
    filled = Seats(
        seats[is_filled].astype(np.int32), None if ids is None else np.broadcast_to(ids, seats.shape)[is_filled]
    )
    everyone = identify(rows, renamed(names, rows.layout.options, rows.layout.table.names_are_text), [filled])
    numbers = np.full(seats.shape, -1, np.int32)
    numbers[is_filled] = filled.codes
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


def _without_ranks(names: list[Any], seats: list[Seats], notes: Notes) -> list[Any]:
    """Drop the place in a poll from ``(9) Marlow``, unless it is what tells two opponents apart."""
    if not _LEADING_RANK.search(lines := as_lines(names)):
        return names
    bare = _LEADING_RANK.sub("\n", lines).split("\n")[1:-1]
    bare = [new if isinstance(name, str) else name for name, new in zip(names, bare, strict=True)]
    _, (codes,) = merge([bare])
    a, b = seats[0].codes, seats[:2][-1].codes
    if ((codes.take(a) == codes.take(b)) & (a != b)).any():
        return names
    example = min(name for name, new in zip(names, bare, strict=True) if name != new)
    notes.append(f"rankings left out of names such as {example!r}")
    return bare


def _merged(players: Names, groups: list[list[int]], seats: list[Seats], notes: Notes) -> Names:
    """Give each group of players the name that has the most rows."""
    if not groups:
        return players
    n_rows = sum(np.bincount(some.codes, some.repeats, len(players)) for some in seats)
    names = list(players)
    for group in groups:
        commonest = players[group[int(np.take(n_rows, group).argmax())]]
        for code in group:
            names[code] = commonest
    notes.append(f"merged {worded_groups(players, groups, most=3)}")
    return renumbered(names, [some.codes for some in seats])


def _ids_by_name(players: Names, seats: list[Seats]) -> tuple[Ints, Bools]:
    """An id of each name, or a blank; and whether the name has others too."""
    some_id, has_several = np.full(len(players), BLANK, np.int32), np.zeros(len(players), bool)
    sides = [(some.codes, some.ids) for some in seats if some.ids is not None]
    sides = [(codes, ids) if ids.all() else (codes[ids != BLANK], ids[ids != BLANK]) for codes, ids in sides]
    for codes, ids in sides:
        some_id[codes] = ids
    for codes, ids in sides:
        has_several[codes[some_id.take(codes) != ids]] = True
    return some_id, has_several


def _merged_by_id(players: Names, seats: list[Seats], notes: Notes) -> Names:
    """Lookalikes with one id are one player. Other names with one id may be a club and its successor."""
    some_id, has_several = _ids_by_name(players, seats)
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
        notes.warn(f"{worded_groups(players, unlike)} share an id, but are taken for different players; {advice}")
    return _merged(players, alike, seats, notes)


def _split_by_id(players: Names, has_several: Bools, seats: list[Seats], labels: list[Any]) -> Names:
    """Namesakes get their ids in brackets."""
    names = list(players)
    for codes, ids in ((some.codes, some.ids) for some in seats if some.ids is not None):
        chosen = np.flatnonzero(has_several.take(codes) & (ids != BLANK))
        pairs, inverse = np.unique(codes[chosen].astype(np.int64) << 32 | ids[chosen], return_inverse=True)
        codes[chosen] = len(names) + inverse
        names += [f"{players[pair >> 32]} ({labels[pair & 0xFFFFFFFF]})" for pair in pairs.tolist()]
    return renumbered(names, [some.codes for some in seats])
