"""Rows of more than two players. They are refused, here and nowhere else."""

import re

from sinkrank.data.names import Names
from sinkrank.data.tabular.cells import NO_VALUE, is_number
from sinkrank.data.tabular.headings import key
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import option
from sinkrank.errors import InputError
from sinkrank.spelling import as_lines

REFUSAL = (
    "so the row is about more than two players, and only games of two are read; list each pair in a row of its own"
)

_BETWEEN_PARTNERS = re.compile(r"\s*[/&+]\s*")


def numbered_siblings(layout: Layout) -> list[int]:
    """The columns such as ``player3``, ``loser2``, ``model_c`` or ``score3`` beside the players and scores in use.

    Where the caller has named the players, the siblings are left out with a warning instead.
    """
    roles = [role for role in ("a", "b", "score_a", "score_b") if role in layout.roles]
    # Beside home_score, home_score_1 is the score of a period; beside score1, score3 is another player's.
    own = [role for role in roles if role in ("a", "b") or re.search(r"\d", layout.key(role))]
    patterns = {role: _pattern_of_siblings(layout.key(role)) for role in own}
    siblings = [
        position
        for position in layout.unused()
        for role, pattern in patterns.items()
        if re.fullmatch(pattern, key(layout.table.header[position]))
        if _holds_numbers(layout, position) in (None, _holds_numbers(layout, layout.roles[role]))
    ]
    siblings = list(dict.fromkeys(siblings))
    if siblings and (layout.options.a is not None or layout.options.loser is not None):
        labels = ", ".join(map(layout.table.label, siblings))
        layout.warnings.append(f"the games have more players or scores in {labels}, which are not used")
        return []
    return siblings


def check_no_partners(players: Names) -> None:
    """A team can be rated as one player, but not if it is spelt both as ``Ann/Bo`` and as ``Bo/Ann``."""
    lines = as_lines(players)
    if not any(mark in lines for mark in "/&+"):
        return
    seen: dict[tuple[str, ...], list[str]] = {}
    for name in lines.split("\n"):
        members = _BETWEEN_PARTNERS.split(name)
        if (first := seen.setdefault(tuple(sorted(members)), members)) != members:
            raise InputError(
                f"{name!r} and {'/'.join(first)!r} are the same partners, and only games of two players are read; "
                f"to rate each team as one player, give it one name with {option('rename')}"
            )


def _pattern_of_siblings(heading: str) -> str:
    if not heading:
        return "(?!)"
    stem = r"\d+".join(map(re.escape, re.split(r"\d+", heading)))
    lettered = re.escape(heading[:-1]) + "c|" if heading.endswith("b") else ""
    return rf"{lettered}{stem}(\d+|partner)?"


def _holds_numbers(layout: Layout, position: int) -> bool | None:
    cells = [cell for cell in layout.table.sample(position) if cell.casefold() not in NO_VALUE]
    return 2 * sum(map(is_number, cells)) > len(cells) if cells else None
