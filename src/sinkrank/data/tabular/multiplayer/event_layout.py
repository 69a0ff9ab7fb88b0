"""Which columns hold the players and the places of races, free-for-alls and surveys."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from sinkrank.data.tabular.cells import WON_OR_LOST, is_number, place_of
from sinkrank.data.tabular.headings import (
    ENTRANTS,
    EVENT,
    HAS_WON,
    LOWEST_WINS,
    ORDINALS,
    PLACE,
    PLACES,
    POINTS,
    TEAMS,
    WHO,
)
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import COLUMNS, Options, option
from sinkrank.data.tabular.table import NoLayoutError, Table
from sinkrank.errors import InputError
from sinkrank.spelling import text

EVENT_KEYWORDS = ("event", "player", "place", "score")
_SHARED_KEYWORDS = (
    "weight", "date", "context", "winner", "loser", "lower_wins", "unranked", "day_first", "verdicts", "decimal",
    "where", "rename", "merge_names",
)  # fmt: skip
_SEAT = re.compile(r"(.*?)(\d+|(?<=..)[a-h]$)(\D*)")


@dataclass
class EventLayout(Layout):
    """Each row has ``players`` and their ``values``, which are scores or else places.

    Without players the headings of the values name them, and without values the players are in order or tie behind
    the ``winner``. Each row is an event, unless there is just one column of players: then the rows that agree in the
    ``events`` columns form one for each column of values. Such a table may also have the roles ``team``, ``finish`` (a
    status such as DNF), and ``won`` and ``points``, which only check the values. Once found, the three lists are
    the series ``player``, ``value`` and ``event``.
    """

    players: list[int] = field(default_factory=list)
    values: list[int] = field(default_factory=list)
    events: list[int] = field(default_factory=list)
    are_scores: bool = False

    def unused(self) -> list[int]:
        return [k for k in super().unused() if k not in (*self.players, *self.values, *self.events)]

    def seats(self) -> list[str]:
        return [*self.series("player"), *self.roles.keys() & {"winner"}]

    def holds_times(self) -> bool:
        return self.are_scores and all(self.keys[k].endswith("time") for k in self.values)

    def labels(self, positions: Sequence[int]) -> str:
        words = list(map(self.table.label, positions))
        return ", ".join(words) if len(words) <= 4 else f"{words[0]} to {words[-1]}"

    def describe(self, verdicts: str = "") -> str:
        players, values = self.labels(self.players), self.labels(self.values)
        order = f"the {'highest' if self.are_scores and not self.options.lower_wins else 'lowest'}"
        if "winner" in self.roles:
            meaning = f"in each row {self.label('winner')} beat the others of {players}, who tie"
        elif not self.values:
            meaning = f"each row ranks {players}, the best first"
        elif not self.players:
            meaning = f"each row ranks {values}, {order} first"
        elif len(self.players) > 1:
            meaning = f"each row ranks {players} by {values}, {order} first"
        else:
            events = [f"each {self.labels(self.events)}"] * bool(self.events) + ["each column"] * (len(self.values) > 1)
            meaning = f"{' and '.join(events) or 'one event'} ranks {players} by {values}, {order} first"
        return "; ".join([meaning, *self.notes({})])


def find_events(table: Table, options: Options, may_guess: bool) -> EventLayout | None:
    """The layout of a table that the options or its numbered seats show to hold events, or else ``None``.

    With ``may_guess``, which is for a table that lists no games of two, long and wide tables are looked for too.
    """
    given = [keyword for keyword in options.given() if getattr(options, keyword) is not False]
    is_named = not set(given).isdisjoint(EVENT_KEYWORDS)
    if not is_named and not (options.needs_outcome and {"a", "b", "result", "score_a", "separator"}.isdisjoint(given)):
        return None
    layout = EventLayout(table, replace(options, status=False))
    others = [keyword for keyword in given if keyword not in (*EVENT_KEYWORDS, *_SHARED_KEYWORDS)]
    layout.named = {keyword: found for keyword, found in layout.named.items() if keyword not in others}
    winners, layout.players, layout.events, places, scores = (
        layout.named.get(keyword, []) for keyword in ("winner", "player", "event", "place", "score")
    )
    if len(winners) > 1:
        return None
    layout.take("winner", winners)
    layout.values, layout.are_scores = places or scores, bool(scores)
    for role in ("date", "weight", "context"):
        layout.find(role)
    is_found = _find_losers(layout) or _find_seats(layout)
    if not (is_found or ((is_named or may_guess) and (_find_long(layout) or _find_wide(layout)))):
        if is_named:
            raise NoLayoutError(
                f"found no events among {table.listing()}; give {option('event', 'player', 'place')} for a row for "
                f"each player, or several columns of places or scores for a row for each event"
            )
        return None
    if others:
        raise InputError(f"this table holds rankings, to which {option(*others)} cannot be applied")
    if len(layout.players) > 1 and len(layout.values) not in (0, len(layout.players)):
        raise InputError(f"each of the players {layout.labels(layout.players)} needs one column of places or scores")
    if len(layout.players) == 1 and options.id_a is None:
        own = layout.keys[layout.players[0]].removesuffix("name")
        layout.take("id_a", layout.headed(f"{re.escape(own) or f'({WHO})'}id"))
    if len(layout.players) == len(layout.values) == 1 and options.status is None:
        layout.take("finish", layout.headed("(finish|result)?status"))
    for name, positions in (("player", layout.players), ("value", layout.values), ("event", layout.events)):
        layout.add_series(name, positions)
    return layout


def _first_headed(layout: Layout, patterns: Sequence[str]) -> list[int]:
    return next(filter(None, map(layout.headed, patterns)), [])[:1]


def _find_losers(layout: EventLayout) -> bool:
    """One winner and several losers. Several of each are teams."""
    table, options = layout.table, layout.options
    if layout.players or layout.values:
        return False
    winners = [layout.roles["winner"]] if "winner" in layout.roles else layout.headed(r"winner\d*(name|partner)?\d*")
    losers = layout.named.get("loser") or layout.headed(r"loser\d*(name)?\d*")
    keys = {layout.keys[k] for k in losers}
    are_numbered = len(keys) == len(losers) and len({re.sub(r"\d", "", key) for key in keys}) == 1
    is_filled = sum(bool(table.sample(k)) or table.n_top >= 100 for k in losers) > 1
    if len(winners) != 1 or not is_filled or (options.loser is None and not are_numbered):
        return False
    layout.roles["winner"], layout.players = winners[0], [*winners, *losers]
    return True


def _find_seats(layout: EventLayout) -> bool:
    """Three or more numbered players in a row: with a score or a place for each, with a winner, or in order."""
    table, is_named = layout.table, bool(layout.players)
    series: dict[str, dict[str, int]] = defaultdict(dict)  # the columns of each noun, by their number or letter
    for k in layout.unused():
        if seat := _SEAT.fullmatch(layout.keys[k]):
            series[seat[1] + seat[3]][seat[2]] = k

    def columns(*nouns: str) -> list[int]:
        found = (seats for noun in nouns for name, seats in series.items() if re.fullmatch(noun, name))
        return next(
            ([k for _, k in sorted(s.items(), key=lambda seat: seat[0].zfill(9))] for s in found if len(s) > 2), []
        )

    players = layout.players or columns(f"({WHO}|p)?name", f"{WHO}|p", f"({WHO}|p)id")
    if not players and not layout.values:
        ordinals = [
            some[0] for some in takewhile(bool, (layout.headed(f"({word})(place|choice)?") for word in ORDINALS))
        ]
        players = columns("place|rank|choice|pref(erence)?") or ordinals + layout.headed(r"([7-9]|\d\d)(th|st|nd|rd)")
        if len(players) < 3 or any(table.holds_numbers(k) for k in players):
            return False
        layout.players = players
        return True
    if len(players) < 2:
        return False
    places, scores = columns(f"({WHO}|p)?({PLACE})"), columns(f"({WHO}|p)?({'|'.join(POINTS)})")
    if not layout.values and "winner" not in layout.roles:
        if len(places or scores) == len(players):
            layout.values, layout.are_scores = places or scores, not places
        elif winners := layout.headed("winner(name|id)?"):
            if not is_named and len(set(table.sample(winners[0])) & {c for k in players for c in table.sample(k)}) == 0:
                return False
            layout.roles["winner"] = winners[0]
        elif not is_named or places or scores:
            return False
    layout.players = players
    return True


def _find_long(layout: EventLayout) -> bool:
    """A row for each player in each event."""
    options = layout.options
    players = layout.players or _first_headed(layout, ENTRANTS)
    places = [k for k in _first_headed(layout, PLACES) if any(map(place_of, layout.table.sample(k)))]
    teams = [k for k in _first_headed(layout, TEAMS) if k not in (*players, *layout.events)]
    flags = [k for k in layout.headed(HAS_WON) if _holds_flags(layout.table.sample(k))][:1]
    scores = _first_headed(layout, (*POINTS, LOWEST_WINS))
    values = layout.values or places or scores or (flags if teams else [])
    if len(players) != 1 or not values or (len(values) > 1 and not layout.players):
        return False
    keys = layout.events
    if options.event is None:
        keys = [k for k in layout.headed(EVENT) if k not in (*players, *values)]
        if {layout.keys[k] for k in keys} <= {"season", "year"}:  # those alone head the standings
            keys = [layout.roles[role] for role in layout.date_roles()] or layout.headed(COLUMNS["date"].headings or "")
        if not keys and len(values) == 1:
            return False
    layout.take("team", teams)
    if not layout.values:  # a guess, which the other columns must bear out
        layout.take("won", flags if flags != values else [])
        layout.take("points", scores if places else [])
        who, what = (layout.keys[k] for k in (players[0], values[0]))
        is_golf = who.startswith("golfer") and what.endswith("score")
        if options.lower_wins is None and (is_golf or re.fullmatch(LOWEST_WINS, what)):
            layout.options = replace(options, lower_wins=True)
    layout.are_scores |= not (layout.values or places)
    layout.players, layout.values, layout.events = players, values, keys
    return True


def _holds_flags(cells: Sequence[str]) -> bool:
    return bool(cells) and all(cell.casefold() in WON_OR_LOST for cell in cells)


def _find_wide(layout: EventLayout) -> bool:
    """Columns of places: either each row ranks the headings, or each column ranks the rows."""
    table = layout.table
    if layout.values:
        return len(layout.values) > 1 and not layout.players
    others = layout.headed(f"{EVENT}|id|no|n|age|{COLUMNS['weight'].headings}|{'|'.join(ORDINALS)}|")
    top = {k: [place_of(text(cell)) for cell in table.top(k)] for k in layout.unused() if k not in others}
    top = {k: places for k, places in top.items() if any(places)}
    if len(top) < 2 or any(is_number(text(table.header[k])) for k in top):
        return False
    items = [k for k, places in top.items() if np.median([*filter(None, places)]) <= len(top)]  # and not ages or ids
    by_rows = (
        len(items) > 2 and not layout.players and _are_rankings(list(zip(*map(top.__getitem__, items), strict=True)))
    )
    names = layout.players or _first_headed(layout, ENTRANTS[1:] if by_rows else ENTRANTS)
    events = [k for k, places in top.items() if _are_rankings([places]) and not re.fullmatch(PLACE, layout.keys[k])]
    if names and len(events) == len(top):
        layout.players, layout.values = names, events
    elif by_rows:
        layout.values = items
    return bool(layout.values)


def _are_rankings(lists: Sequence[Sequence[float | None]]) -> bool:
    """Whether most run 1, 2, 3 without a gap or a tie, as marks out of five would not."""
    rankings = [ranks for places in lists if (ranks := sorted(place for place in places if place))]
    return 2 * sum(ranks == list(range(1, len(ranks) + 1)) for ranks in rankings) > len(rankings)
