"""Races and free-for-alls: rankings that come as a place for each player in each event."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.data import _ballots
from sinkrank.data.ballots import Ballots
from sinkrank.data.dates import dates_of
from sinkrank.data.games import Games, check_length, for_each_row
from sinkrank.data.names import Names, encode, factorize, is_missing
from sinkrank.errors import InputError
from sinkrank.matrix import validation
from sinkrank.matrix.labels import check_same_rows
from sinkrank.results import Floats, Ints

MOST_OFFSETS = 16  # so each player in a large event is compared with 32 others


def checked_places(event: Any, player: Any, place: Any, date: Any) -> tuple[Names | range, Ballots]:
    """Return the players and the rankings of ``Comparisons.from_places``. Events keep the order in which they come."""
    check_same_rows({"event": event, "player": player, "place": place, "date": date})
    names, (players,) = encode({"player": player})
    ((events, labels),) = factorize({"event": event})
    places = validation.real_array(place, "place")
    if places.ndim != 1:
        raise InputError(f"place must have one number for each row, but its shape is {places.shape}")
    check_length("event", len(events), len(players))
    check_length("place", len(places), len(players))
    if blanks := [k for k, label in enumerate(labels) if is_missing(label)]:
        raise InputError(f"event[{np.isin(events, blanks).argmax()}] is blank, but every row needs an event")

    def twice(k: int) -> str:
        return f"{names[players[k]]!r} has two places in the event {labels[events[k]]!r}"

    ballots, order = rankings(events, players, np.where(np.isnan(places), np.inf, places), len(names), twice)
    starts = ballots.starts
    if date is None:
        return names, ballots
    days, has_calendar, problem = dates_of(for_each_row(date, "date", len(players)))
    days = days[order]
    if (differs := abs(days - days[starts[:-1]].repeat(np.diff(starts))) > 0).any():
        label = labels[events[order[differs.argmax()]]]
        raise InputError(f"the event {label!r} has more than one date; give each event a name of its own")
    return names, replace(ballots, date=days[starts[:-1]], has_calendar=has_calendar, date_problem=problem)


def rankings(
    events: Ints, players: Ints, places: Floats, n_players: int, twice: Callable[[int], str]
) -> tuple[Ballots, Ints]:
    """Sort entries into events, in the order in which those come. Returns them, and the order of the entries.

    ``twice`` words the error for an entry whose player is in the event already.
    """
    first_rows = np.full(events.max(initial=-1) + 1, len(events))
    first_rows[events[::-1]] = np.arange(len(events))[::-1]
    keys = first_rows[events]
    is_sorted = ((keys[1:] > keys[:-1]) | ((keys[1:] == keys[:-1]) & (places[1:] >= places[:-1]))).all()
    order = np.arange(len(keys)) if is_sorted else np.lexsort((places, keys))
    keys, places, choices = keys[order], places[order], players[order]
    starts = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys)).astype(np.int64)
    if (repeat := _ballots.first_repeat(starts, choices, n_players)) >= 0:
        raise InputError(twice(order[repeat]))
    steps = np.append(False, places[1:] != places[:-1])[: len(places)].cumsum()
    levels = (steps - steps[starts[:-1]].repeat(np.diff(starts))).astype(np.int32)
    everyone = np.arange(n_players, dtype=np.int32)
    return Ballots(starts, choices, levels, np.ones(len(starts) - 1), everyone, False, are_events=True), order


def games_of_events(events: Ballots) -> Games:
    """Games between two, which together say about as much of each player as the events do.

    Among k equals a player's score against the others has the variance (k^2 - 1) / 12, and it rises with their level at
    the rate (k - 1) / 4. For independent games the two are equal, so each pair gets the weight 3 / (k + 1). In a large
    event a player meets only others who are spread evenly over the places, and those games weigh more.
    """
    sizes = np.diff(events.starts)
    size_at = sizes.repeat(sizes)
    event_at, first_at = np.arange(len(sizes)).repeat(sizes), events.starts[:-1].repeat(sizes)
    place_at, n_offsets = np.arange(len(size_at)) - first_at, np.minimum(size_at // 2, MOST_OFFSETS)
    at = np.arange(len(size_at)).repeat(n_offsets)
    turn = np.arange(len(at)) - (n_offsets.cumsum() - n_offsets)[at]
    size, place = size_at[at], place_at[at]
    offset = 1 + (2 * turn + 1) * (size // 2) // (2 * n_offsets[at])
    is_new = (2 * offset < size) | (place < offset)  # half way round, each pair comes twice
    at, other = at[is_new], (first_at[at] + (place + offset) % size)[is_new]
    event, size = event_at[at], size[is_new]
    share_of_event = events.counts[event] * size / (2 * np.bincount(event)[event])
    result: Floats = 0.5 + 0.5 * np.sign(events.levels[other] - events.levels[at])
    players: Ints = events.candidates[events.choices]
    return Games(
        players[at],
        players[other],
        result,
        share_of_event * 3 * (size - 1) / (size + 1),
        has_sides=False,
        date=None if events.date is None else events.date[event],
        has_calendar=events.has_calendar,
        date_problem=events.date_problem,
        context=None if events.context is None else events.context[event],
        context_names=events.context_names,
        field=size.astype(np.int32),
        follows_on=np.diff(event, prepend=-1) == 0,
    )
