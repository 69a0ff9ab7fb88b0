"""A table of races, free-for-alls or surveys, as rankings. Each filled seat in a row is an entry in an event."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.data.ballots import ties_unranked_last
from sinkrank.data.events import rankings
from sinkrank.data.games import NO_GAMES
from sinkrank.data.tabular import cells, players
from sinkrank.data.tabular.carried import fields_of_events
from sinkrank.data.tabular.cells import BLANK, TidyEncoder, by_spelling
from sinkrank.data.tabular.gathering import Gatherer
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.multiplayer import members
from sinkrank.data.tabular.multiplayer.event_layout import EventLayout
from sinkrank.data.tabular.options import option
from sinkrank.data.tabular.rows import Fault, Rows
from sinkrank.data.tabular.status.phrases import BYE, DID_NOT_FINISH, DID_NOT_START, Meaning, meaning_of_whole
from sinkrank.data.tabular.summing import row_groups, selected
from sinkrank.data.tabular.table import Notes, ParsedTable
from sinkrank.errors import InputError
from sinkrank.results import Bools, Floats, Ints
from sinkrank.spelling import SPREADSHEET_ERROR, folded, text, texts

PLACED, EMPTY, LAST, ABSENT, UNKNOWN = range(5)  # what a cell of places or scores says
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)")
_FAR = 1e300  # beyond any place or score
_FEWEST_EVENTS_FROM_0 = 10  # just one 0 in each of so many events is no run of retirements
_ASK = f"Say with {option('verdicts')} whether it is first (1), last (0) or took no part (None, or skip)"


def read_events(layout: EventLayout) -> ParsedTable:
    rows = _gathered(layout)
    names, seats = _seats(rows, layout)
    places, kinds = _behind_winner(rows, names, seats) if "winner" in layout.roles else _places(rows, layout, seats)
    event = _event_numbers(rows, layout, seats, places)
    if layout.values and not layout.are_scores:
        _settle_zeros(rows, layout, seats, event, places, kinds)
    is_entry = (seats != BLANK) & (kinds != ABSENT)
    rows.notes.count_of(rows.count((seats != BLANK) & (kinds == ABSENT)), "player", "who did not start left out")
    if not layout.players or (len(layout.players) == 1 and len(layout.values) > 1):
        is_entry &= _heeds_blanks(rows, event, kinds) | (kinds != EMPTY)

    # An event is still to come if nobody has a place in it, and is no contest if it has only one player.
    n_events = int(event.max(initial=-1)) + 1
    sizes, n_placed = (
        np.bincount(event[chosen], minlength=n_events) for chosen in (is_entry, is_entry & (kinds == PLACED))
    )
    is_list = len(layout.players) > 1 and not layout.values and "winner" not in layout.roles
    is_election = is_list and _is_unranked_last(layout, sizes)
    is_held = ((sizes > 1) | is_election) & (n_placed > 0)
    if n_unplayed := int(np.count_nonzero((sizes > 1) & ~is_held)):
        rows.notes.append(f"unplayed: {n_unplayed:,} without places")
    rows.notes.count_of(rows.count((sizes == 1) & ~is_held), "event", "with only one player left out")
    is_entry &= is_held[event]
    fate = f"without a {'score' if layout.are_scores else 'place'} put last"
    rows.notes.count_of(rows.count(is_entry & (kinds != PLACED)), "player", fate)

    ids = rows["id_a"][:, None] if "id_a" in rows.columns else None
    everyone, codes = players.identify_filled(rows, names, seats * is_entry, ids)
    row_of, codes = np.nonzero(is_entry)[0], codes[is_entry]

    def twice(k: int) -> str:
        advice = f"; if these are different events, give the columns that tell them apart with {option('event')}"
        return f"{rows.place(row_of[k])}: {everyone[codes[k]]!r} comes twice in one event{advice * bool(layout.events)}"

    events, order = rankings(event[is_entry], codes, places[is_entry], len(everyone), twice)
    entries = members.Entries(row_of, event[is_entry], codes, places[is_entry])
    sides = members.sides_of(rows, layout, entries)
    rows.columns = selected(rows.columns, row_of[order[events.starts[:-1]]])  # each event goes by its winner's row
    rows.check_faults()
    fields = fields_of_events(rows) | {"counts": rows.columns.get("total_weight", events.counts)}
    if sides is not None:
        games = members.games_of(entries, sides, event[is_entry][order[events.starts[:-1]]], everyone, fields)
        return ParsedTable(everyone, games, str(Notes([layout.describe(), *rows.notes])), n_unplayed, is_in_order=True)
    events = replace(events, **fields, unranked_last=is_election, are_events=not is_election)
    reading = str(Notes([layout.describe(), *rows.notes, events.reading()]))
    return ParsedTable(everyone, NO_GAMES, reading, n_unplayed, is_in_order=True, ballots=(events,))


def _event_numbers(rows: Rows, layout: EventLayout, seats: Ints, places: Floats) -> Ints:
    """The event of each seat. A name that comes round again, as a yearly race's does, is told apart by the date."""
    if len(layout.players) != 1:
        return np.broadcast_to(np.arange(len(rows))[:, None], seats.shape)
    keys: list[Ints] = [np.zeros(len(rows), np.int32)]
    for role in layout.series("event"):
        keys.append(by_spelling(rows.labels(role)).take(rows[role]))
        if layout.options.event is not None or len(layout.events) == 1:
            rows.forbid(keys[-1] == BLANK, role, "but every row needs an event")
    if "date" in rows.columns and _recurs(rows, layout, keys, seats[:, 0], places):
        keys.append(np.floor(rows["date"]))
        rows.notes.append(f"{layout.label('date')} tells events apart")
    events: Ints = row_groups(keys)[0][:, None] * seats.shape[1] + np.arange(seats.shape[1])
    return events


def _recurs(rows: Rows, layout: EventLayout, keys: list[Ints], player: Ints, places: Floats) -> bool:
    """Whether the keys stand for several events: a player comes twice, or each of their days looks like a whole one."""
    if len(np.unique(row_groups([*keys, player, rows["id_a"]])[0])) < len(rows):
        return True
    if layout.options.event is not None or any(layout.keys[k].endswith("id") for k in layout.events):
        return False
    event, n_events = row_groups(keys)
    day, n_days = row_groups([event, np.floor(rows["date"])])
    is_whole = np.bincount(day, minlength=n_days) > 1
    if not layout.are_scores:
        is_whole &= np.bincount(day, places[:, 0] <= 1, n_days) > 0
    firsts = np.unique(day, return_index=True)[1]
    return bool((np.bincount(event[firsts], is_whole[day[firsts]], n_events) > 1).any())


def _heeds_blanks(rows: Rows, event: Ints, kinds: Ints) -> bool:
    """Whether a blank in a grid of places is last, as on the ballots of an election, or is no entry."""
    if not (kinds == EMPTY).any():
        return False
    is_last = _is_unranked_last(rows.layout, np.bincount(event[kinds != EMPTY]))
    meaning, other = ("tied last", "unseen") if is_last else ("not compared", "last")
    rows.notes.append(f'a blank is {meaning}, unless unranked="{other}"')
    return is_last


def _is_unranked_last(layout: Layout, sizes: Ints) -> bool:
    starts = np.append(0, sizes[sizes > 0].cumsum())
    return ties_unranked_last(layout.options.unranked or "auto", starts, np.ones(len(starts) - 1))


def _gathered(layout: EventLayout) -> Rows:
    """The rows, without those that are blank, comments, repeats of the header, or not wanted."""
    rows = Gatherer(layout).gather()
    labelled = layout.series("player") or layout.series("value")
    rows.drop_repeated_header(labelled[:1])
    has_numbers = [~np.isnan(rows[f"number_{role}"]) for role in layout.series("value")]
    rows.drop(~np.any([*(rows[role] != BLANK for role in labelled), *has_numbers], axis=0))
    rows.check_spills()
    return rows


def _seats(rows: Rows, layout: EventLayout) -> tuple[list[Any], Ints]:
    """The names, and their codes as [row, seat]."""
    if not (roles := layout.series("player")):
        encoder = TidyEncoder(layout.table.names_are_text)
        codes = encoder.encode([layout.table.header[k] for k in layout.values], "the header")
        return encoder.labels, np.tile(codes, (len(rows), 1))
    seats, names = np.column_stack([rows[role] for role in roles]), texts(rows.labels(roles[0]))
    _forbid(
        rows, np.array([bool(SPREADSHEET_ERROR.fullmatch(name)) for name in names])[seats], roles, "which is no name"
    )
    if len(roles) > 1:
        seats[np.array([cells.is_empty_seat(name) or bool(BYE.fullmatch(name)) for name in names])[seats]] = BLANK
    return rows.labels(roles[0]), np.broadcast_to(seats, (len(rows), max(len(roles), len(layout.values))))


def _behind_winner(rows: Rows, names: list[Any], seats: Ints) -> tuple[Floats, Ints]:
    """As ``_places``, where all but the winner tie."""
    spellings = np.unique(folded(names), return_inverse=True)[1]
    is_winner = seats == rows["winner"][:, None]
    is_winner |= (spellings[seats] == spellings[rows["winner"]][:, None]) & ~is_winner.any(axis=1)[:, None]
    is_draw = rows.having("winner", [k for k, name in enumerate(names) if cells.DRAW.fullmatch(text(name).lower())])
    is_open = rows["winner"] == BLANK
    rows.forbid(~(is_winner.any(axis=1) | is_draw | is_open), "winner", "who is not a player of that row")
    return 1.0 - is_winner, np.broadcast_to(np.where(is_open, EMPTY, PLACED)[:, None], seats.shape)


def _places(rows: Rows, layout: EventLayout, seats: Ints) -> tuple[Floats, Ints]:
    """For each seat, a number that is lower for the better, and the kind of its cell."""
    if not (roles := layout.series("value")):
        return np.broadcast_to(np.arange(seats.shape[1], dtype=float), seats.shape), np.full(seats.shape, PLACED)
    values, words = (np.column_stack([rows[prefix + role] for role in roles]) for prefix in ("number_", ""))
    sign = -1 if layout.are_scores and not layout.options.lower_wins else 1
    meanings = np.array([_meaning(cell, layout.are_scores, sign, rows.remarks.given) for cell in rows.labels(roles[0])])
    values = np.where(words == BLANK, values, meanings[words, 0])
    kinds = np.where(np.isfinite(values), PLACED, meanings[words, 1].astype(np.int8))
    if layout.holds_times():
        _check_no_gaps(layout)
        kinds[values == 0] = LAST  # a timing system's mark for no time
    if "finish" in layout.roles:  # where single letters are not heeded, since F may be "finished"
        said = np.array(
            [_kind_of_word(cell) if len(cells.word(cell)) > 1 else UNKNOWN for cell in rows.labels("finish")]
        )
        said = said[rows["finish"]][:, None]
        is_classified = (not layout.are_scores) & (values > 0) & (said == LAST)  # as a car that stops late is
        kinds = np.where((said == UNKNOWN) | is_classified, kinds, said)
    _forbid(rows, (kinds == UNKNOWN) & (seats != BLANK), roles, f"which is no number. {_ASK}")
    owners = layout.series("player") * (len(roles) if len(layout.players) == 1 else 1)
    _forbid(rows, (seats == BLANK) & (kinds == PLACED) & (values != 0), owners, "but it has a result")
    return np.where(kinds == PLACED, sign * values, np.inf), kinds


def _meaning(cell: str, is_score: bool, sign: int, given: dict[str, float | None]) -> tuple[float, int]:
    """The value and the kind of a cell that is no plain number. ``sign`` is -1 if the highest value is best."""
    spelt = cells.word(cell)
    if cell and spelt in given:
        return (-sign * _FAR, PLACED) if given[spelt] == 1 else (np.nan, ABSENT if given[spelt] is None else LAST)
    if cell.casefold() in cells.NO_VALUE:
        return np.nan, EMPTY
    if clock := _CLOCK.fullmatch(cell):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds, PLACED
    if (value := cells.WON_OR_LOST.get(spelt) if is_score else cells.place_of(cell)) is not None:
        return value, PLACED
    kind = _kind_of_word(cell)
    return np.nan, ABSENT if kind == UNKNOWN and meaning_of_whole(cell) >= Meaning.SCHEDULED else kind


def _kind_of_word(cell: str) -> int:
    spelt = cells.word(cell)
    return LAST if DID_NOT_FINISH.fullmatch(spelt) else ABSENT if DID_NOT_START.fullmatch(spelt) else UNKNOWN


def _check_no_gaps(layout: EventLayout) -> None:
    """Results often give the winner's time, and then each gap behind it."""
    for k in layout.values:
        if len({cell[0] == "+" for cell in layout.table.sample(k) if cell[-1].isdecimal() and cell.strip("0:.")}) > 1:
            raise InputError(
                f"{layout.table.label(k)} holds both times and gaps; give a column of places with {option('place')}"
            )


def _settle_zeros(rows: Rows, layout: EventLayout, seats: Ints, event: Ints, places: Floats, kinds: Ints) -> None:
    """A place of 0 is first if places count from 0, and otherwise stands for no place. Without evidence, ask."""
    is_placed = (seats != BLANK) & (kinds == PLACED)
    if not (is_low := is_placed & (places <= 0) & (places > -_FAR)).any():
        return
    if not places[is_low].any():
        entries = members.Entries(np.nonzero(is_placed)[0], event[is_placed], seats[is_placed], places[is_placed])
        as_first, as_last = (
            sum(len(against) for against, _ in members.misfits(rows, reading).values())
            for reading in (entries, entries._replace(place=np.where(entries.place == 0, _FAR, entries.place)))
        )
        n_zeros, n_ones = (np.bincount(entries.event, entries.place == place)[entries.event] for place in (0, 1))
        is_final = np.append(entries.event[1:] != entries.event[:-1], True)
        # Those who share the place 0 leave no place 1, and those who did not finish tend to be listed last.
        is_habit = (
            ((n_zeros == 1) | (n_ones == 0)).all()
            and len(np.unique(entries.event)) >= _FEWEST_EVENTS_FROM_0
            and not is_final[entries.place == 0].all()
        )
        if 3 * as_last < as_first:
            places[is_low], kinds[is_low] = np.inf, LAST
            return
        if n_zeros.all() and (3 * as_first < as_last or is_habit):
            rows.notes.append("places count from 0")
            return
    row, seat = np.argwhere(is_low)[0].tolist()
    reason = f"but places count from 1 unless the table shows otherwise. {_ASK}"
    raise rows.error(row, Fault(layout.values[seat], text(float(places[row, seat])), reason))


def _forbid(rows: Rows, is_bad: Bools, roles: list[str], reason: str) -> None:
    """As ``Rows.forbid``, for the seats of several columns."""
    if is_bad.any():
        seat = int(np.argwhere(is_bad)[0, 1])
        rows.forbid(is_bad[:, seat], roles[seat], reason)
