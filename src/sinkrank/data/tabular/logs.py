"""Logs of a team and its opponents, in which a game may be listed for both sides, and a venue says who was at home."""

from collections import defaultdict

import numpy as np

from sinkrank.data.names import Names
from sinkrank.data.tabular.options import option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.summing import summed
from sinkrank.errors import InputError

_FEWEST_UNDATED = 4  # mirrored games that are no coincidence, even without dates


def venues(rows: Rows) -> list[str]:
    """The labels of the venue in lower case, with marks spelt out. Initials count only in a column of H, A and N."""
    words = [cell.casefold() for cell in rows.labels("venue")]
    marks = {"@": "away", "": "home", "vs": "home"} if "@" in words else {}
    if "h" in words and set(words) <= {"h", "a", "n", ""}:
        marks = {"h": "home", "a": "away", "n": "neutral"}
    return [marks.get(word, word) for word in words]


def grounds(rows: Rows) -> set[str]:
    """Which of home, away and neutral the rows say, if every row says one."""
    if "venue" not in rows.layout.roles:
        return set()
    words = venues(rows)
    used = {words[code] for code in rows.used("venue")}
    return used if used <= {"home", "away", "neutral"} else set()


def keep_each_game_once(rows: Rows, names: Names) -> None:
    """Where both players of a game keep a log, both may list it. Then all such games must be there twice."""
    if grounds(rows) in ({"home"}, {"away"}):  # only one side of a game can say so
        return
    is_shared = np.isin(rows["b"], rows["a"])
    shared = rows.subset(is_shared)
    a, b, weight = shared["a"], shared["b"], shared["total_weight"]
    lead = np.sign(b - a) * np.round(2 * shared["share"] - 1, 9)
    turned = {"a": np.minimum(a, b), "b": np.maximum(a, b), "lead": lead, "row": shared["row"]}
    pairs = summed(turned | {"total_ours": weight * (a < b), "total_theirs": weight * (a > b)})
    ours, theirs = pairs["total_ours"], pairs["total_theirs"]
    is_twice, is_uneven = (ours > 0) & (theirs > 0), ~np.isclose(ours, theirs, rtol=1e-9, atol=0)
    each_row = f"only if each row is a game of its own, give {option('a', 'b')}"
    # Other spellings may explain the unmatched games, unless these include some between names that are in both columns.
    may_be_misspelt = is_uneven.any() and (is_twice.any() or not np.isin(a, rows["b"]).any())
    if may_be_misspelt and (aliases := _other_spellings(rows, is_proven=bool(is_twice.any()))):
        listed = ", ".join(f"{names[other]!r} for {names[own]!r}" for own, other in list(aliases.items())[:12])
        raise InputError(
            f"games seem to be listed for both sides, but {rows.layout.label('b')} has {listed}; give each team one "
            f"name with {option('rename')}; {each_row}"
        )
    if not is_twice.any():
        return
    if is_uneven.any():
        twice, once = (rows.layout.table.place(pairs["row"][found.argmax()]) for found in (is_twice, is_uneven))
        others = "not equally often" if twice == once else f"others are not ({once})"
        raise InputError(
            f"some games seem to be listed for both sides ({twice}), but {others}; list every game once, or merge "
            f"the spellings of a name with {option('rename')}; {each_row}"
        )
    rows.notes.warn(f"a game that is listed for both sides counts once; to count each row, give {option('a', 'b')}")
    rows.drop(is_shared & (rows["a"] > rows["b"]))


def _other_spellings(rows: Rows, is_proven: bool) -> dict[int, int]:
    """For a name that is only ever a, the name that is only ever b and has the mirror image of its games.

    Those are its games against the names in both columns: their results, their number, and their first and last dates.
    Unless it ``is_proven`` that games are listed twice, every such name needs an image.
    """
    is_opponent, keeps_log = np.isin(rows["a"], rows["b"]), np.isin(rows["b"], rows["a"])
    days = {"date": rows["date"], "last_date": rows["last_date" if "last_date" in rows.columns else "date"]}
    days = {name: np.nan_to_num(column.astype(float)) for name, column in days.items()}
    records = []
    for own, other, is_chosen, share in (
        ("a", "b", keeps_log & ~is_opponent, rows["share"]),
        ("b", "a", is_opponent & ~keeps_log, 1 - rows["share"]),
    ):
        columns = {"own": rows[own], "other": rows[other], "share": np.round(share, 9), "total_": rows["total_weight"]}
        sums = summed({name: column[is_chosen] for name, column in (columns | days | {"row": rows["row"]}).items()})
        games = defaultdict(set)
        for player, *game in zip(*(sums[name].tolist() for name in (*columns, *days)), strict=True):
            games[player].add(tuple(game))
        records.append({player: frozenset(some) for player, some in games.items()})
    images = {games: player for player, games in records[1].items()}
    found = {player: images[games] for player, games in records[0].items() if games in images}
    has_evidence = days["date"].any() or rows.count(keeps_log) >= _FEWEST_UNDATED
    return found if is_proven or (has_evidence and len(found) == len(records[0])) else {}
