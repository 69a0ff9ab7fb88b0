"""A list of games: its rows are judged, now that all are known, and each is accounted for in ``reading``."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.data.tabular import carried, logs, players, verdicts
from sinkrank.data.tabular.cells import BLANK
from sinkrank.data.tabular.gathering import Gatherer
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.multiplayer import teams
from sinkrank.data.tabular.options import declined, option
from sinkrank.data.tabular.rows import DRAWN, Rows
from sinkrank.data.tabular.status.phrases import BYE_WORDS, Meaning
from sinkrank.data.tabular.status.remarks import ScoreKind
from sinkrank.data.tabular.status.unplayed import Unplayed
from sinkrank.data.tabular.summing import selected
from sinkrank.data.tabular.table import Batch, Notes, ParsedTable
from sinkrank.errors import InputError, counted, listing
from sinkrank.spelling import SPREADSHEET_ERROR, as_lines, text

_UNDERLINE = re.compile(r"-{3,}|={3,}|:-+:?|-+:")
_PLACEHOLDER = re.compile(r"tb[adc]|draw|tie|n/a|-+|\?+", re.IGNORECASE)
_MAY_BE_ODD = re.compile(rf"\n(?=[^\w\n]|{BYE_WORDS}|tb|draw|tie|n/a)")
_SHARES_OF_COUNTS = {"total_score_a": 1.0, "total_score_b": 0.0, "total_draws": 0.5}


def read_games(
    layout: Layout, may_sum: bool, grouped: Callable[[Gatherer], Iterable[Batch]] | None = None, title: str = ""
) -> ParsedTable:
    """Read the table, or the batches that its engine has ``grouped``. A ``title`` stands for the usual description."""
    if layout.options.unranked is not None:
        raise InputError(f"{option('unranked')} is for ballots and tables of ranks, but this is a list of games")
    layout.is_summed = may_sum
    gatherer = Gatherer(layout)
    # Sums keep only the span of the dates, and to parse a long column just for that can double the time.
    skips_dates = may_sum and layout.table.is_long and layout.options.date is None
    unread = [layout.roles.pop(role) for role in layout.date_roles() if skips_dates]
    rows = gatherer.gather(grouped(gatherer) if grouped else None)
    n_rows = len(rows) if len(unread) == 1 and not layout.filters else None
    odd_cells = _odd(rows.labels("a"))
    _drop_decoration(rows, odd_cells)
    names = players.renamed(rows.labels("a"), layout.options, layout.table.names_are_text)
    odd_names = odd_cells if layout.options.rename is None else _odd(names)
    unplayed = Unplayed(rows)
    n_unplayed = unplayed.leave_out(odd_names)
    _check_cells(rows, odd_names)

    meaning = _decide(rows)
    to_come = unplayed.fixtures
    unknown = [code for code, name in odd_names.items() if _PLACEHOLDER.fullmatch(name)]
    to_come.drop(to_come.having("a", unknown) | to_come.having("b", unknown) | may_sum)
    all_players, sides_to_come = teams.identify_sides(rows, to_come, names)
    fixtures = carried.fixtures_of_rows(to_come, sides_to_come)
    if layout.is_own_log() and not layout.has_teams():
        logs.keep_each_game_once(rows, all_players)
    games, span = carried.games_of_rows(rows, must_sum=grouped is not None)
    if unread:
        ends = layout.table.span(unread[0]) if n_rows == len(rows) else None
        if ends is None:
            rows.notes.append(
                f"the dates in {layout.table.label(unread[0])} are not read, unless given as {option('date')}"
            )
        else:
            games, span = replace(games, has_calendar=ends.is_calendar), (float(ends.values[0]), float(ends.values[1]))
    for warning in layout.warnings:
        rows.notes.warn(warning)
    reading = Notes([title or layout.describe(meaning), *rows.notes])
    is_in_order = not may_sum and (games.date is not None or not layout.counts_wins)
    return ParsedTable(
        all_players, games, str(reading), n_unplayed, is_in_order=is_in_order, summed_span=span, fixtures=fixtures
    )


def _odd(names: list[Any]) -> dict[int, str]:
    """The names, by code, that may be no player's. One search finds them far sooner than a test of each."""
    lines = as_lines(names).lower()
    odd, code, end = {}, -1, 0
    for found in _MAY_BE_ODD.finditer(lines):
        code, end = code + lines.count("\n", end, found.end()), found.end()
        odd[code] = text(names[code])
    return odd


def _drop_decoration(rows: Rows, odd: dict[int, str]) -> None:
    """Drop blank rows, comments, and the header where joined files repeat it or a typist has underlined it."""
    roles = rows.layout.roles
    if not rows["b"].all():
        comments = [code for code, name in odd.items() if name[0] == "#" and not SPREADSHEET_ERROR.fullmatch(name)]
        is_empty = (rows["b"] == BLANK) & (rows["verdict"] == BLANK)
        if "score_a" in roles:
            is_empty &= rows["score_kind"] == ScoreKind.MISSING
        rows.drop(is_empty & rows.having("a", [BLANK, *comments]))
    if rules := [code for code, name in odd.items() if _UNDERLINE.fullmatch(name)]:
        rows.drop(rows.having("a", rules) & rows.having("b", rules))
    rows.drop_repeated_header([role for role in ("a", "b", "verdict") if role in roles])


def _check_cells(rows: Rows, odd: dict[int, str]) -> None:
    """Raise for the first unusable cell of a game."""
    rows.check_spills()
    no_names = [BLANK, *(code for code, name in odd.items() if name == '"' or SPREADSHEET_ERROR.fullmatch(name))]
    for side in "ab":
        rows.forbid(rows.having(side, no_names), side, "but every game needs two names; for a bye, write Bye")
    rows.check_faults()
    for code, name in odd.items():
        if _PLACEHOLDER.fullmatch(name) and ((rows["a"] == code) | (rows["b"] == code)).any():
            rows.notes.warn(f"{name!r} is taken for a name")


def _decide(rows: Rows) -> str:
    """Give each row a ``share`` and a ``total_weight``, and return what the verdicts mean."""
    layout = rows.layout
    if layout.counts_wins:  # a row becomes one for each outcome that it counts
        counts = np.column_stack([rows[name] for name in _SHARES_OF_COUNTS])
        row, outcome = np.nonzero(counts)
        shares = np.array(list(_SHARES_OF_COUNTS.values()))[outcome]
        rows.columns = selected(rows.columns, row) | {"share": shares, "total_weight": counts[row, outcome]}
        return ""
    if layout.options.lower_wins and not rows.remarks.has_scores and layout.has_outcome():
        raise InputError(f"{option('lower_wins')} needs scores; give {option('score_a', 'score_b')}")
    shares, meaning = verdicts.shares(rows)
    if "verdict" in layout.roles and "score_a" in layout.roles:
        meaning = verdicts.check_against_scores(rows)
    _check_winners_lead(rows)
    if "draws" in layout.roles:
        shares[carried.flags(rows, "draws")] = 0.5
    for column in rows.remarks.heeded() if layout.may_hide_draws() else ():
        if draws := [code for code, remark in column.numbered() if remark.meaning == Meaning.DRAWN]:
            shares[rows.having(column.name, draws)] = 0.5
            rows.notes.append(f"{column.label} marks draws")
        if unknown := column.unknown_endings():
            rows.notes.append(f"{listing(unknown, 12)} in {column.label} taken for wins")
    rows.columns["share"] = shares
    if "total_weight" not in rows.columns:
        rows.columns["total_weight"] = rows.repeats()
    return meaning


def _check_winners_lead(rows: Rows) -> None:
    """A winner may trail now and then, as on points in tennis, or always, as in golf. Anything between is suspect."""
    if not (trails := rows["trails"] > 0).any():
        return
    layout, n_trailing = rows.layout, rows.count(trails)
    message = (
        f"{layout.label('a')} has the worse of {layout.label('score_a')} and {layout.label('score_b')} in "
        f"{counted(n_trailing, 'row')} ({rows.place(int(trails.argmax()))}); if the scores decide, give "
        f"{option('a', 'b', 'score_a', 'score_b')}, and to ignore them, {declined('draws')}"
    )
    n_leading = rows.count(~trails & (rows["outcome"] != DRAWN) & (rows["score_kind"] < ScoreKind.GOALLESS))
    if 0 < n_leading < 3 * n_trailing:
        raise InputError(message)
    rows.notes.warn(message)
