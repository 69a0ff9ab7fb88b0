"""Sides of several players, given as several columns or as names with a separator."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from sinkrank.data.names import Names
from sinkrank.data.tabular import players
from sinkrank.data.tabular.cells import BLANK, TidyEncoder, is_empty_seat
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.table import Notes
from sinkrank.data.teams import split_sides
from sinkrank.errors import InputError
from sinkrank.spelling import SPREADSHEET_ERROR, as_lines, text

REFUSAL = (
    f"so the row has more than two players, and its headings do not say who is with whom. Give each side's columns "
    f"with {option('a', 'b')}, as in a='p1,p2'; or, if each plays alone, those of {option('player', 'score')}"
)

_BETWEEN_PARTNERS = re.compile(r"\s*[/&+]\s*")


def other_seats(layout: Layout) -> list[int]:
    """The unused columns such as ``player3``, ``model_c`` or ``score3`` beside the players and scores in use.

    Where the caller has named the players, they are left out with a warning instead.
    """
    roles = [role for role in ("a", "b", "score_a", "score_b") if role in layout.roles]
    # Beside home_score, home_score_1 is the score of a period; beside score1, score3 is another player's.
    own = [role for role in roles if role in ("a", "b") or re.search(r"\d", layout.key(role))]
    seats = sorted({k for role in own for k in layout.siblings(role, _pattern_of_seats(layout.key(role)))})
    if seats and (layout.options.a is not None or layout.options.loser is not None):
        labels = ", ".join(map(layout.table.label, seats))
        layout.warnings.append(f"the games have more players or scores in {labels}, which are not used")
        return []
    return seats


def identify_sides(rows: Rows, to_come: Rows, names: list[Any]) -> tuple[Names, Sequence[Any]]:
    """Return the players of the games and the sides of the fixtures, and renumber ``a`` and ``b`` in both to match.

    Both are identified together, so that they are spelt alike, but the games decide which spelling is commonest.
    """
    if rows.layout.has_teams():
        return _identify_teams(rows, to_come)
    seats = [
        players.Seats(some[side], some.columns.get(f"id_{side}"), repeats)
        for some, repeats in ((rows, rows.columns.get("repeats")), (to_come, np.full(len(to_come), 1e-9)))
        for side in "ab"
    ]
    everyone = players.identify(rows, names, seats, are_distinct=names is rows.labels("a"))
    _check_no_partners(everyone, rows.notes)
    return players.renumbered(everyone, [rows["a"], rows["b"]], are_distinct=True) if to_come else everyone, everyone


def _identify_teams(rows: Rows, to_come: Rows) -> tuple[Names, Sequence[Any]]:
    """Teams are taken apart, and the ``partners`` of ``Games`` become a column."""
    layout, separator, n = rows.layout, rows.layout.options.separator, len(rows)
    members = TidyEncoder(layout.table.names_are_text)
    lists = [str(label).split(separator) if separator else [label] for label in rows.labels("a")]
    lists = list(map(_listed, rows.labels("a"))) if layout.has_lists else lists
    lists = [[name for name in some if not is_empty_seat(name)] for some in lists]
    sizes = np.array(list(map(len, lists)))
    of_label = np.full((len(lists), max(sizes.max(), 1)), BLANK, np.int32)
    of_label[np.arange(of_label.shape[1]) < sizes[:, None]] = members.encode([n for some in lists for n in some], "a")

    roles = [[side, *layout.series(side)] for side in "ab"]
    seats = np.full((n + len(to_come), 2, max(map(len, roles)) * of_label.shape[1]), BLANK, np.int32)
    errors = [code for code, label in enumerate(rows.labels("a")) if SPREADSHEET_ERROR.fullmatch(text(label))]
    for k, side in enumerate(roles):
        codes = np.hstack([of_label[np.append(rows[role], to_come[role])] for role in side])
        seats[:, k, : codes.shape[1]] = codes
        rows.forbid(codes[:n].max(axis=1) == BLANK, side[0], "but every side needs a player")
        for role in side:
            rows.forbid(rows.having(role, errors), role, "which is no name")
    everyone, seats = players.identify_filled(rows, members.labels, seats)
    sides = [[everyone[code] for code in sorted(side) if code >= 0] for row in seats[n:].tolist() for side in row]
    to_come.columns["a"], to_come.columns["b"] = np.arange(len(sides), dtype=np.int32).reshape(-1, 2).T
    seats = seats[:n]
    if sides:
        codes = seats[seats >= 0]
        everyone = players.renumbered(everyone, [codes], are_distinct=True)
        seats[seats >= 0] = codes
    a, b, partners = split_sides(seats, everyone, lambda row, _: f"{rows.place(row)}: one side")
    rows.columns |= {"a": a, "b": b} if partners is None else {"a": a, "b": b, "partners": partners}
    return everyone, sides


def _check_no_partners(names: Names, notes: Notes) -> None:
    """A team can be rated as one player, but not if it is spelt both as ``Ann/Bo`` and as ``Bo/Ann``."""
    lines = as_lines(names)
    if not any(mark in lines for mark in "/&+"):
        return
    seen: dict[tuple[str, ...], list[str]] = {}
    for name in lines.split("\n"):
        members = _BETWEEN_PARTNERS.split(name)
        if (first := seen.setdefault(tuple(sorted(members)), members)) != members:
            raise InputError(
                f"{name!r} and {'/'.join(first)!r} are the same partners. To rate each of them, give the mark between "
                f"them with {option('separator')}; to rate the team, give it one name with {option('rename')}"
            )
    # Fixed pairs are rightly rated as one, and a slash is also found in the names of models and of merged clubs.
    teams = [members for members in seen.values() if len(members) > 1]
    partners = [member for team in teams for member in team]
    if 2 * len(teams) > sum(map(any, seen)) and len(set(partners)) < len(partners):
        example = next(name for name in lines.split("\n") if _BETWEEN_PARTNERS.search(name))
        notes.warn(
            f"a team such as {example!r} is rated as one player, though its members change partners; to rate each of "
            f"them, give the mark between them with {option('separator')}"
        )


def _listed(cell: str) -> list[Any]:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(found := parse(cell), list):
                return list(map(text, found))
    return [cell]


def _pattern_of_seats(heading: str) -> str:
    if not heading:
        return "(?!)"
    stem = r"\d+".join(map(re.escape, re.split(r"\d+", heading)))
    lettered = re.escape(heading[:-1]) + "c|" if heading.endswith("b") else ""
    return rf"{lettered}{stem}(\d+|partner)?"
