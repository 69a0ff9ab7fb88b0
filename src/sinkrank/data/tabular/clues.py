"""What the top rows show about a column whose heading misleads."""

import re

from sinkrank.data.tabular import headings
from sinkrank.data.tabular.headings import Pair, key
from sinkrank.data.tabular.options import OUTCOME_OPTIONS, option
from sinkrank.data.tabular.table import Table

_OPPONENT = "(opponent|opposition|opp)(name|team)?"
_VERSUS = re.compile(r"\S (vs?\.?|versus|@) \S", re.IGNORECASE)


def may_be_scores(table: Table, pair: Pair) -> bool:
    """Whether numbers under bare sides, such as PF and PA, or Home and Away beside names, may be the sides' scores."""
    if pair.noun not in ("", "p") or pair.sides.kind == "winner" or not all(map(table.holds_numbers, pair[:2])):
        return False
    named = _of_words(table, f"({headings.KIND})(name|[12ab])?|name|{_OPPONENT}")
    return bool(pair.sides.second.startswith("against") or named or _of_both_players(table))


def has_other_opponents(table: Table, pair: Pair) -> bool:
    """Whether the opponents are named elsewhere, so that a pair such as two captains is on one side."""
    return not set(_of_words(table, _OPPONENT)) <= set(pair[:2])


def without_manners(table: Table, verdicts: list[int], a: int, b: int) -> list[int]:
    """Beside the winners' names, a result in words such as "normal" or "wickets" only says how the game was won."""
    if len(verdicts) < 2:
        return verdicts
    names = {*table.sample(a), *table.sample(b)}
    by_name = [k for k in verdicts if _is_mostly([cell in names for cell in table.sample(k)])]
    others = [cell for k in verdicts if k not in by_name for cell in table.sample(k)]
    return by_name if by_name and _is_mostly([cell.isalpha() and len(cell) > 2 for cell in others]) else verdicts


def why_no_players(table: Table) -> str:
    start = f"found no two columns of players among {table.listing()}"
    if found := _of_both_players(table):
        k = max(found, key=lambda k: len(set(table.sample(k))))  # an event may be named after its main bout
        start += f"; {table.label(k)} has both in one cell, as in {table.sample(k)[0][:80]!r}, so split it. Or else"
    elif found := _of_words(table, _OPPONENT):
        start += f"; {table.label(found[0])} has the opponents, so if no column says whose, add one. Or else"
    else:
        start += ";"
    return (
        f"{start} name them with {option('winner', 'loser')}, or with {option('a', 'b')} and one of {OUTCOME_OPTIONS}. "
        f"For races give {option('event', 'player', 'place')}, and for a survey list its columns of ranks as the place"
    )


def _of_words(table: Table, pattern: str) -> list[int]:
    headed = [k for k, heading in enumerate(table.header) if re.fullmatch(pattern, key(heading))]
    return [k for k in headed if table.holds_numbers(k) is False]


def _of_both_players(table: Table) -> list[int]:
    return [k for k in range(len(table.header)) if _is_mostly([bool(_VERSUS.search(c)) for c in table.sample(k)])]


def _is_mostly(tests: list[bool]) -> bool:
    return 2 * sum(tests) > len(tests)
