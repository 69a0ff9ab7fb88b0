"""Sides of several players, given as several columns or as names with a separator."""

import ast
import json
import re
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


def identify_sides(rows: Rows, names: list[Any]) -> Names:
    """As ``players.identify``, but teams are taken apart, and the ``partners`` of ``Games`` become a column."""
    layout, separator = rows.layout, rows.layout.options.separator
    if not layout.has_teams():
        _check_no_partners(everyone := players.identify(rows, names), rows.notes)
        return everyone
    members = TidyEncoder(layout.table.names_are_text)
    lists = [str(label).split(separator) if separator else [label] for label in rows.labels("a")]
    lists = list(map(_listed, rows.labels("a"))) if layout.has_lists else lists
    lists = [[name for name in some if not is_empty_seat(name)] for some in lists]
    sizes = np.array(list(map(len, lists)))
    of_label = np.full((len(lists), max(sizes.max(), 1)), BLANK, np.int32)
    of_label[np.arange(of_label.shape[1]) < sizes[:, None]] = members.encode([n for some in lists for n in some], "a")

    roles = [[side, *layout.partners(side)] for side in "ab"]
    seats = np.full((len(rows), 2, max(map(len, roles)) * of_label.shape[1]), BLANK, np.int32)
    errors = [code for code, label in enumerate(rows.labels("a")) if SPREADSHEET_ERROR.fullmatch(text(label))]
    for k, side in enumerate(roles):
        codes = np.hstack([of_label[rows[role]] for role in side])
        seats[:, k, : codes.shape[1]] = codes
        rows.forbid(codes.max(axis=1) == BLANK, side[0], "but every side needs a player")
        for role in side:
            rows.forbid(rows.having(role, errors), role, "which is no name")
    everyone, seats = players.identify_seats(rows, members.labels, seats)
    a, b, partners = split_sides(seats, everyone, lambda row, _: f"{rows.place(row)}: one side")
    rows.columns |= {"a": a, "b": b} if partners is None else {"a": a, "b": b, "partners": partners}
    return everyone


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
    partners = [member for team in seen if len(team) > 1 for member in team]
    if all(len(team) > 1 for team in seen if any(team)) and len(set(partners)) < len(partners):
        notes.warn(
            f"a team such as {names[0]!r} is rated as one player; to rate its members, give {option('separator')}"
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
