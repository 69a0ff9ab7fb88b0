"""A table of races, free-for-alls or surveys, as rankings. Each filled seat in a row is an entry in an event."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np

from sinkrank.data.ballots import ties_unranked_last
from sinkrank.data.events import rankings
from sinkrank.data.games import NO_GAMES, optional_labels
from sinkrank.data.names import Coded, factorize
from sinkrank.data.tabular import cells, players
from sinkrank.data.tabular.carried import dates_of_rows
from sinkrank.data.tabular.cells import BLANK, TidyEncoder
from sinkrank.data.tabular.gathering import Selection
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.multiplayer import members
from sinkrank.data.tabular.multiplayer.event_layout import EventLayout
from sinkrank.data.tabular.options import option
from sinkrank.data.tabular.rows import Fault, Rows
from sinkrank.data.tabular.status.phrases import BYE, Meaning, meaning_of_whole
from sinkrank.data.tabular.summing import Columns, joined, row_groups, selected
from sinkrank.data.tabular.table import Batch, Notes, ParsedTable
from sinkrank.errors import InputError, counted
from sinkrank.results import Bools, Floats, Ints
from sinkrank.spelling import SPREADSHEET_ERROR, folded, text, texts

PLACED, EMPTY, LAST, ABSENT, UNKNOWN = range(5)  # what a cell of places or scores says
_LAST = re.compile(r"dnf|dsq|dq|disq(ualified)?|r|ret(ired)?|nc|notclassified|didnotfinish|m?cut|mc|wd|otl|pu|f|ur")
_ABSENT = re.compile(r"dn[sqpc]|dnpq|didnot(start|qualify|play)|scr(atched)?|nr|abs(ent)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)")


def read_events(layout: EventLayout) -> ParsedTable:
    reader = _Reader(layout)
    rows = reader.gather()
    names, seats = reader.seats()
    places, kinds = reader.places(names, seats)
    event = _event_numbers(rows, layout, seats, places)
    is_entry = (seats != BLANK) & (kinds != ABSENT)
    if n_absent := rows.count((seats != BLANK) & (kinds == ABSENT)):
        rows.notes.append(f"{counted(n_absent, 'player')} who did not start left out")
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
    if n_alone := rows.count((sizes == 1) & ~is_held):
        rows.notes.append(f"{counted(n_alone, 'event')} with only one player left out")
    is_entry &= is_held[event]
    if n_last := rows.count(is_entry & (kinds != PLACED)):
        rows.notes.append(f"{counted(n_last, 'player')} without a {'score' if layout.are_scores else 'place'} put last")

    ids = rows["id_a"][:, None] if "id_a" in rows.columns else None
    everyone, codes = players.identify_seats(rows, names, seats * is_entry, ids)
    row_of, codes = np.nonzero(is_entry)[0], codes[is_entry]

    def twice(k: int) -> str:
        advice = f"; if these are different events, give the columns that tell them apart with {option('event')}"
        return f"{rows.place(row_of[k])}: {everyone[codes[k]]!r} comes twice in one event{advice * bool(layout.keys)}"

    events, order = rankings(event[is_entry], codes, places[is_entry], len(everyone), twice)
    entries = members.Entries(row_of, event[is_entry], codes, places[is_entry])
    sides = members.sides_of(rows, layout, entries)
    rows.columns = selected(rows.columns, row_of[order[events.starts[:-1]]])  # each event goes by its winner's row
    fields, _ = dates_of_rows(rows)
    if "weight" in layout.roles:
        fields["counts"] = rows["weight"]
        if (is_bad := ~(np.isfinite(rows["weight"]) & (rows["weight"] >= 0))).any():
            place = rows.place(int(is_bad.argmax()))
            raise InputError(f"{place}: {layout.label('weight')} must be a finite, nonnegative number")
    if "context" in layout.roles:
        labels = Coded(rows["context"], rows.labels("context"))
        fields["context"], fields["context_names"] = optional_labels(labels, "context")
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
    keys = [np.zeros(len(rows), np.int32), *(rows[f"key_{k}"] for k in layout.keys)]
    for k, column in zip(layout.keys, keys[1:], strict=True):
        if not column.all() and (layout.options.event is not None or len(layout.keys) == 1):
            raise rows.error(int(column.argmin()), Fault(k, "", "but every row needs an event"))
    if "date" in rows.columns and _recurs(rows, layout, keys, seats[:, 0], places):
        keys.append(np.floor(rows["date"]))
        rows.notes.append(f"{layout.label('date')} tells events apart")
    events: Ints = row_groups(keys)[0][:, None] * seats.shape[1] + np.arange(seats.shape[1])
    return events


def _recurs(rows: Rows, layout: EventLayout, keys: list[Ints], player: Ints, places: Floats) -> bool:
    """Whether the keys stand for several events: a player comes twice, or each of their days looks like a whole one."""
    if len(np.unique(row_groups([*keys, player, rows["id_a"]])[0])) < len(rows):
        return True
    if layout.options.event is not None or any(layout.keys_of_header[k].endswith("id") for k in layout.keys):
        return False
    event, n_events = row_groups(keys)
    day, n_days = row_groups([event, np.floor(rows["date"])])
    is_whole = np.bincount(day, minlength=n_days) > 1
    if not layout.are_scores:
        is_whole &= np.bincount(day, places[:, 0] == 1, n_days) > 0
    firsts = np.unique(day, return_index=True)[1]
    return bool((np.bincount(event[firsts], is_whole[day[firsts]], n_events) > 1).any())


def _by_spelling(labels: list[str]) -> Ints:
    """A code for each label, 0 if it has no value. Spa and SPA are one race, but Heat (1) and Heat (2) are two."""
    plain = ["" if cells.is_empty_seat(label) or SPREADSHEET_ERROR.fullmatch(label) else label for label in labels]
    return np.unique([normalize("NFKC", label).casefold().removesuffix(".") for label in plain], return_inverse=True)[1]


def _kind_of_status(cell: str) -> int:
    """Single letters are not heeded here, since F may be "finished"."""
    spelt = cells.word(cell)
    return ABSENT if _ABSENT.fullmatch(spelt) else LAST if len(spelt) > 1 and _LAST.fullmatch(spelt) else PLACED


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


class _Reader:
    def __init__(self, layout: EventLayout) -> None:
        self.layout, self.table, self.rows = layout, layout.table, Rows(layout)
        self.names = self.rows.encoders["winner"] = TidyEncoder(self.table.names_are_text)
        self.keys, self.words = TidyEncoder(), TidyEncoder()
        self.given = layout.options.shares()
        sample = (cell for k in layout.values for cell in self.table.sample(k))
        self.parser = cells.NumberParser(layout.options.decimal, sample, self.table.commas_likely, lambda _: False)

    def gather(self) -> Rows:
        """The rows, without those that are blank, comments, repeats of the header, or not wanted."""
        layout, rows, table = self.layout, self.rows, self.table
        rows.columns = joined(list(rows.dates.settled(self._parts())))
        rows.columns |= {f"key_{k}": _by_spelling(self.keys.labels).take(rows[f"key_{k}"]) for k in layout.keys}
        if "team" in layout.roles:
            rows.columns["team"] = _by_spelling(rows.labels("team")).take(rows["team"])
        first = [*layout.players, *layout.values][0]
        labels, column = (
            (self.names.labels, f"name_{first}") if layout.players else (self.words.labels, f"word_{first}")
        )
        is_header = rows.having(column, [code for code, cell in enumerate(labels) if cell == text(table.header[first])])
        filled = [rows[f"name_{k}"] for k in layout.players] or [
            rows[f"word_{k}"] | ~np.isnan(rows[f"value_{k}"]) for k in layout.values
        ]
        is_blank = ~np.any(filled, axis=0)
        for k in layout.values if layout.players else ():
            is_blank &= np.isnan(rows[f"value_{k}"])
        if n_unwanted := rows.count((rows["is_unwanted"] > 0) & ~is_blank):
            rows.notes.append(f"{counted(n_unwanted, 'row')} left out by {option('where')}")
        rows.drop(is_header | is_blank | (rows["is_unwanted"] > 0))
        if rows["spills"].any():
            raise InputError(
                f"{rows.place(int(rows['spills'].argmax()))} has more cells than the header's {len(table.header)}; "
                "a cell that holds the separator needs quotes around it"
            )
        return rows

    def seats(self) -> tuple[list[Any], Ints]:
        """The names, and their codes as [row, seat]."""
        layout, rows = self.layout, self.rows
        if not layout.players:
            codes = self.names.encode([self.table.header[k] for k in layout.values], "the header")
            return self.names.labels, np.tile(codes, (len(rows), 1))
        seats = np.column_stack([rows[f"name_{k}"] for k in layout.players])
        names = texts(self.names.labels)
        is_error = np.array([bool(SPREADSHEET_ERROR.fullmatch(name)) for name in names])
        self._forbid(is_error[seats], layout.players, "name", "which is no name")
        if len(layout.players) > 1:
            seats[np.array([cells.is_empty_seat(name) or bool(BYE.fullmatch(name)) for name in names])[seats]] = BLANK
        return self.names.labels, np.broadcast_to(seats, (len(rows), max(len(layout.players), len(layout.values))))

    def places(self, names: list[Any], seats: Ints) -> tuple[Floats, Ints]:
        """For each seat, a number that is lower for the better, and the kind of its cell."""
        layout, rows = self.layout, self.rows
        if "winner" in layout.roles:
            spellings = np.unique(folded(names), return_inverse=True)[1]
            is_winner = seats == rows["winner"][:, None]
            is_winner |= (spellings[seats] == spellings[rows["winner"]][:, None]) & ~is_winner.any(axis=1)[:, None]
            is_draw = rows.having(
                "winner", [k for k, name in enumerate(names) if text(name).lower() in ("draw", "tie")]
            )
            is_open = rows["winner"] == BLANK
            rows.forbid(~(is_winner.any(axis=1) | is_draw | is_open), "winner", "who is not a player of that row")
            return 1.0 - is_winner, np.broadcast_to(np.where(is_open, EMPTY, PLACED)[:, None], seats.shape)
        if not layout.values:
            return np.broadcast_to(np.arange(seats.shape[1], dtype=float), seats.shape), np.full(seats.shape, PLACED)
        values, words = (np.column_stack([rows[f"{name}_{k}"] for k in layout.values]) for name in ("value", "word"))
        meanings = np.array(list(map(self._meaning, self.words.labels)))
        values = np.where(words == BLANK, values, meanings[words, 0])
        kinds = np.where(np.isfinite(values), PLACED, meanings[words, 1].astype(np.int8))
        if layout.holds_times():
            self._check_no_gaps()
            kinds[values == 0] = LAST  # a timing system's mark for no time
        if "finish" in layout.roles:
            said = np.array(list(map(_kind_of_status, rows.labels("finish"))))[rows["finish"]][:, None]
            is_classified = (not layout.are_scores) & (values > 0) & (said == LAST)  # as a car that stops late is
            kinds = np.where((said == PLACED) | is_classified, kinds, said)
        values = np.where(kinds == PLACED, values, np.nan)
        ask = f"Say with {option('verdicts')} whether it is last (0) or took no part (None, or skip)"
        self._forbid((kinds == UNKNOWN) & (seats != BLANK), layout.values, "word", f"which is no number. {ask}")
        owners = layout.players * (len(layout.values) if len(layout.players) == 1 else 1)
        self._forbid((seats == BLANK) & (kinds == PLACED) & (values != 0), owners, "name", "but it has a result")
        if not layout.are_scores:
            self._check_no_placeholders(values, seats, ask)
        is_descending = layout.are_scores and not layout.options.lower_wins
        return np.where(kinds == PLACED, -values if is_descending else values, np.inf), kinds

    def _check_no_gaps(self) -> None:
        """Results often give the winner's time, and then each gap behind it."""
        for k in self.layout.values:
            if len({cell[0] == "+" for cell in self.table.sample(k) if cell[-1].isdecimal() and cell.strip("0:.")}) > 1:
                raise InputError(
                    f"{self.table.label(k)} holds both times and gaps; give a column of places with {option('place')}"
                )

    def _check_no_placeholders(self, places: Floats, seats: Ints, ask: str) -> None:
        """Places may count from 0, but then every event has a 0. Otherwise it, or -1, stands for no place."""
        if not (is_low := (places <= 0) & (seats != BLANK)).any():
            return
        event = _event_numbers(
            self.rows.subset(np.ones(len(self.rows), bool), is_silent=True), self.layout, seats, places
        )
        if (places < 0).any() or len(np.unique(event[is_low])) < len(np.unique(event[np.isfinite(places)])):
            row, seat = np.argwhere(is_low)[0].tolist()
            cell = text(float(places[row, seat]))
            raise self.rows.error(row, Fault(self.layout.values[seat], cell, f"but places count from 1. {ask}"))

    def _forbid(self, is_bad: Bools, positions: list[int], kind: str, reason: str) -> None:
        if is_bad.any():
            row, seat = np.argwhere(is_bad)[0].tolist()
            labels = (self.names if kind == "name" else self.words).labels
            cell = text(labels[self.rows[f"{kind}_{positions[seat]}"][row]])
            raise self.rows.error(row, Fault(positions[seat], cell, reason))

    def _meaning(self, cell: str) -> tuple[float, int]:
        """The value and the kind of a cell that is no plain number."""
        spelt = cells.word(cell)
        if cell and spelt in self.given:
            return np.nan, ABSENT if self.given[spelt] is None else LAST
        if cell.casefold() in cells.NO_VALUE:
            return np.nan, EMPTY
        if clock := _CLOCK.fullmatch(cell):
            hours, minutes, seconds = map(float, clock.groups("0"))
            return 3600 * hours + 60 * minutes + seconds, PLACED
        if self.layout.are_scores and spelt in cells.WON_OR_LOST:
            return cells.WON_OR_LOST[spelt], PLACED
        if not self.layout.are_scores and (place := cells.place_of(cell)) is not None:
            return place, PLACED
        is_absent = _ABSENT.fullmatch(spelt) or meaning_of_whole(cell) >= Meaning.SCHEDULED
        return np.nan, LAST if _LAST.fullmatch(spelt) else ABSENT if is_absent else UNKNOWN

    def _parts(self) -> Iterator[Columns]:
        layout, table = self.layout, self.table
        tests = {k: Selection(wanted, table.label(k), table.names_are_text) for k, wanted in layout.filters.items()}
        spill = [len(table.header)] * table.may_spill
        positions = sorted({*layout.roles.values(), *layout.players, *layout.values, *layout.keys, *tests, *spill})
        yield self._part(Batch(dict.fromkeys(positions, ()), np.empty(0, int)), tests)
        for batch in table.read(positions):
            yield self._part(batch, tests)
        for test in tests.values():
            test.check_all_met()

    def _part(self, batch: Batch, tests: dict[int, Selection]) -> Columns:
        layout, columns, label = self.layout, batch.columns, self.table.label
        part: Columns = {"row": batch.rows}
        part |= {f"name_{k}": self.names.encode(columns[k], label(k)) for k in layout.players}
        part |= {f"key_{k}": self.keys.encode(columns[k], label(k)) for k in layout.keys}
        for role, k in layout.roles.items():
            if role == "date":
                part |= self.rows.dates.read(columns[k], self.parser)
            elif role == "weight":
                part[role], _ = self.parser.parse(columns[k], label(k))
            else:
                part[role] = self.rows.encoders[role].encode(columns[k], label(k))
        for k in layout.values:
            part[f"value_{k}"], kinds = self.parser.parse(columns[k], label(k))
            part[f"word_{k}"] = np.zeros(len(batch.rows), np.int32)
            if kinds is not None or self.given:  # only the cells that need a second look are kept
                ((codes, distinct),) = factorize({label(k): columns[k]})
                is_odd = np.array([cells.word(cell) in self.given for cell in texts(distinct)], bool)
                is_odd[codes[kinds > 0 if kinds is not None else []]] = True
                odd = [cell if keep else "" for cell, keep in zip(distinct, is_odd, strict=True)]
                part[f"word_{k}"] = self.words.encode(odd, label(k)).take(codes)
        if tests:
            part["is_unwanted"] = ~np.logical_and.reduce([test.holds(columns[k]) for k, test in tests.items()])
        if (spill := columns.get(len(self.table.header))) is not None:
            part["spills"] = self.keys.encode(spill, "the cells past the header") != BLANK
        return part
