"""A list of games: its rows are judged, now that all are known, and each is accounted for in ``reading``."""

import re
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.data.fixtures import NO_FIXTURES, Fixtures
from sinkrank.data.names import Names
from sinkrank.data.tabular import carried, players, verdicts
from sinkrank.data.tabular.cells import BLANK
from sinkrank.data.tabular.gathering import Gatherer
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.multiplayer import teams
from sinkrank.data.tabular.options import COLUMNS, option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.status.phrases import BYE_WORDS, Meaning
from sinkrank.data.tabular.status.remarks import ScoreKind
from sinkrank.data.tabular.status.unplayed import Unplayed
from sinkrank.data.tabular.summing import selected, summed
from sinkrank.data.tabular.table import Batch, Notes, ParsedTable, SilentNotes
from sinkrank.errors import InputError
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
    unread = (
        layout.roles.pop("date", None) if may_sum and layout.table.is_long and layout.options.date is None else None
    )
    rows = gatherer.gather(grouped(gatherer) if grouped else layout.table.read(gatherer.positions()))
    n_rows = None if unread is None or gatherer.selections else len(rows)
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
    everyone = _sides_of(rows, to_come) if len(to_come) else None
    all_players = teams.identify_sides(rows, names)
    fixtures = NO_FIXTURES if everyone is None else _fixtures(to_come, everyone, names, rows, all_players)
    if layout.is_own_log() and not layout.has_teams():
        _each_game_once(rows)
    games, span = carried.games_of_rows(rows, must_sum=grouped is not None)
    if unread is not None:
        ends = layout.table.span(unread) if n_rows == len(rows) else None
        if ends is None:
            rows.notes.append(
                f"the dates in {layout.table.label(unread)} are not read, unless given as {option('date')}"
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


def _sides_of(played: Rows, to_come: Rows) -> Rows:
    """A copy of the players and their ids in the games, and then in the fixtures."""
    both = copy(played)
    wanted = [name for name in ("row", *played.layout.seats(), "id_a", "id_b") if name in played.columns]
    both.columns, both.notes = {name: np.concatenate([played[name], to_come[name]]) for name in wanted}, SilentNotes()
    return both


def _fixtures(to_come: Rows, everyone: Rows, names: list[Any], played: Rows, all_players: Names) -> Fixtures:
    """The sides of the fixtures are identified along with ``everyone``, and then spelt as in the games."""
    try:
        spellings = list(teams.identify_sides(everyone, names))
        known = np.full(len(spellings), -1)
        for side in "ab":
            known[everyone[side][: len(played)]] = played[side]
        if not played.layout.has_teams():  # whose players are in another order
            spellings = [name if code < 0 else all_players[code] for name, code in zip(spellings, known, strict=True)]
        to_come.columns |= {name: column[len(played) :] for name, column in everyone.columns.items()}
        return carried.fixtures_of_rows(to_come, spellings)
    except InputError as error:
        return Fixtures(problem=str(error))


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
    roles, header = rows.layout.roles, rows.layout.table.header
    if not rows["b"].all():
        comments = [code for code, name in odd.items() if name[0] == "#" and not SPREADSHEET_ERROR.fullmatch(name)]
        is_empty = (rows["b"] == BLANK) & (rows["verdict"] == BLANK)
        if "score_a" in roles:
            is_empty &= rows["score_kind"] == ScoreKind.MISSING
        rows.drop(is_empty & rows.having("a", [BLANK, *comments]))
    if rules := [code for code, name in odd.items() if _UNDERLINE.fullmatch(name)]:
        rows.drop(rows.having("a", rules) & rows.having("b", rules))

    headings = {role: text(header[roles[role]]) for role in ("a", "b", "verdict") if role in roles}
    is_worded = headings["a"] and not headings["a"].isdecimal()  # pandas' 0 and 1 cannot be told from a game
    if is_worded and all(heading in rows.labels(role) for role, heading in headings.items()):
        is_header = np.logical_and.reduce([rows[role] == rows.labels(role).index(headings[role]) for role in headings])
        rows.drop(is_header & (rows["fault"] > 0) if "score_a" in roles else is_header)


def _check_cells(rows: Rows, odd: dict[int, str]) -> None:
    """Raise for the first unusable cell of a game."""
    if rows["spills"].any():
        _check_spills(rows)
    no_names = [BLANK, *(code for code, name in odd.items() if name == '"' or SPREADSHEET_ERROR.fullmatch(name))]
    for side in "ab":
        rows.forbid(rows.having(side, no_names), side, "but every game needs two names; for a bye, write Bye")
    if (faults := rows["fault"]).any():
        k = int((faults > 0).argmax())
        raise rows.error(k, list(rows.faults)[faults[k] - 1])
    for code, name in odd.items():
        if _PLACEHOLDER.fullmatch(name) and ((rows["a"] == code) | (rows["b"] == code)).any():
            rows.notes.warn(f"{name!r} is taken for a name")


def _check_spills(rows: Rows) -> None:
    """A row with too many cells may have slipped. That would show in an outcome that only unused cells follow."""
    layout, width = rows.layout, len(rows.layout.table.header)
    needed = [k for role, k in layout.roles.items() if role not in COLUMNS or not COLUMNS[role].is_detail]
    last = max([*needed, *layout.covariates, *layout.filters])
    message = f"{rows.place(int(rows['spills'].argmax()))} has more cells than the header's {width}"
    if last == width - 1 or last not in map(layout.roles.get, ("verdict", "score_a", "score_b")):
        raise InputError(f"{message}; a cell that holds the separator needs quotes around it")
    rows.notes.warn(f"{message}, and those after its outcome are not used")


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
    if "draws" in layout.roles:
        shares[carried.flags(rows, "draws")] = 0.5
    draws = {code: remark for code, remark in rows.remarks.heeded().items() if remark.meaning == Meaning.DRAWN}
    if draws:
        shares[rows.having("remark", draws)] = 0.5
        rows.notes += sorted({f"{layout.table.label(remark.position)} marks draws" for remark in draws.values()})
    if (status := rows.remarks.status) and layout.may_hide_draws():
        codes = (
            code for code, cell in enumerate(rows.labels("status")) if status.remark(cell).meaning == Meaning.DRAWN
        )
        shares[rows.having("status", codes)] = 0.5
    if layout.may_hide_draws():
        rows.notes += rows.remarks.taken_for_wins()
    rows.columns["share"] = shares
    if "total_weight" not in rows.columns:
        rows.columns["total_weight"] = rows.repeats()
    return meaning


def _each_game_once(rows: Rows) -> None:
    """Where both players of a game keep a log, both may list it. Then all such games must be there twice."""
    is_shared = np.isin(rows["b"], rows["a"])
    shared = rows.subset(is_shared)
    a, b, weight = shared["a"], shared["b"], shared["total_weight"]
    lead = np.sign(b - a) * np.round(2 * shared["share"] - 1, 9)
    turned = {"a": np.minimum(a, b), "b": np.maximum(a, b), "lead": lead, "row": shared["row"]}
    pairs = summed(turned | {"total_ours": weight * (a < b), "total_theirs": weight * (a > b)})
    ours, theirs = pairs["total_ours"], pairs["total_theirs"]
    if not (is_twice := (ours > 0) & (theirs > 0)).any():
        return
    if (is_uneven := ~np.isclose(ours, theirs, rtol=1e-9, atol=0)).any():
        twice, once = (rows.layout.table.place(pairs["row"][found.argmax()]) for found in (is_twice, is_uneven))
        raise InputError(
            f"some games seem to be listed for both sides ({twice}), but others are not ({once}); if each row is "
            f"a game of its own, give {option('a', 'b')}, and otherwise list every game once"
        )
    rows.notes.warn(f"a game that is listed for both sides counts once; to count each row, give {option('a', 'b')}")
    rows.drop(is_shared & (rows["a"] > rows["b"]))
