"""Which columns hold the players and the places of races, free-for-alls and surveys."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import WON_OR_LOST, is_number, place_of
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import COLUMNS, Options, option
from sinkrank.data.tabular.table import NoLayoutError, Table
from sinkrank.errors import InputError
from sinkrank.spelling import text

EVENT_KEYWORDS = ("event", "player", "place", "score")
_CARRIED = ("weight", "date", "context")
_SHARED_KEYWORDS = (
    *_CARRIED, "winner", "loser", "lower_wins", "unranked", "day_first", "verdicts", "decimal", "where", "rename",
    "merge_names",
)  # fmt: skip

_WHO = f"{headings.KIND}|driver|rider|runner|athlete|competitor|participant|entrant|horse|skier|golfer|user|contestant"
_PLAYERS = (f"({_WHO})name|(full)?name", _WHO.replace("team|", "").replace("club|", ""), "team|club", f"({_WHO})id")
_PLACE = "(final|finish(ing)?)?(place|position|pos|rank)|placing|placement|finish"
_PLACES = ("positionorder", f"(?!rank)({_PLACE})|positiontext", "rank(ing)?")
_SCORES = ("(final|total)?score", "points|pts|vp")
_LOWEST_WINS = "(finish|total|chip)?time|strokes"
_TEAMS = ("side", "team(id|name|no|number)?", "faction|alliance")
_WON = "(is)?(win|won|winner)|victory|result|outcome|wl"
_EVENT = (
    "(race|play|event|game|match|heat|round|stage|contest|tournament|session|grandprix|gp|track|respondent|voter|judge"
    "|ballot)(id|name|no|num|number)?|season|year"
)
_SEAT = re.compile(r"(.*?)(\d+|(?<=..)[a-h]$)(\D*)")
_ORDINALS = ("winner|first|1st|gold", "second|2nd|silver", "third|3rd|bronze", "fourth|4th", "fifth|5th", "sixth|6th")


@dataclass
class EventLayout(Layout):
    """Each row has ``players`` and their ``values``, which are scores or else places.

    Without players the headings of the values name them, and without values the players are in order or tie behind
    the ``winner``. Each row is an event, unless there is just one column of players: then the rows that agree in the
    ``keys`` form one for each column of values. Such a table may also have the roles ``team``, ``finish`` (a
    status such as DNF), and ``won`` and ``points``, which only check the values.
    """

    players: list[int] = field(default_factory=list)
    values: list[int] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    are_scores: bool = False

    def unused(self) -> list[int]:
        return [k for k in super().unused() if k not in (*self.players, *self.values, *self.keys)]

    def holds_times(self) -> bool:
        return self.are_scores and all(self.keys_of_header[k].endswith("time") for k in self.values)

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
            events = [f"each {self.labels(self.keys)}"] * bool(self.keys) + ["each column"] * (len(self.values) > 1)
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
    layout.roles = {role: table.position(role, getattr(options, role)) for role in _CARRIED if role in given}
    if "winner" in given:
        layout.roles["winner"], *partners = table.positions("winner", options.winner)
        if partners:
            return None
    layout.players, layout.keys, places, scores = (
        table.positions(keyword, getattr(options, keyword)) if keyword in given else []
        for keyword in ("player", "event", "place", "score")
    )
    if places and scores:
        raise InputError(f"{option('place', 'score')} are two readings of the table; give only one")
    layout.values, layout.are_scores = places or scores, bool(scores)
    is_found = _find_losers(layout) or _find_seats(layout)
    if not (is_found or ((is_named or may_guess) and (_find_long(layout) or _find_wide(layout)))):
        if is_named:
            raise NoLayoutError(
                f"found no events among {table.listing()}; give {option('event', 'player', 'place')} for a row for "
                f"each player, or several columns of places or scores for a row for each event"
            )
        return None
    if others := [keyword for keyword in given if keyword not in (*EVENT_KEYWORDS, *_SHARED_KEYWORDS)]:
        raise InputError(f"this table holds rankings, to which {option(*others)} cannot be applied")
    if len(layout.players) > 1 and len(layout.values) not in (0, len(layout.players)):
        raise InputError(f"each of the players {layout.labels(layout.players)} needs one column of places or scores")
    if len(layout.players) == 1 and options.id_a is None:
        own = headings.key(table.header[layout.players[0]]).removesuffix("name")
        layout.roles |= dict(zip(["id_a"], layout.headed(f"{re.escape(own) or f'({_WHO})'}id"), strict=False))
    if len(layout.players) == len(layout.values) == 1 and options.status is None:
        layout.roles |= dict(zip(["finish"], layout.headed("(finish|result)?status"), strict=False))
    for role in ("date", "weight"):
        if getattr(options, role) is None and role not in layout.roles:
            layout.roles |= dict(zip([role], layout.headed(COLUMNS[role].headings or ""), strict=False))
    layout.filters = {table.position("where", name): values for name, values in (options.where or {}).items()}
    return layout


def _first_headed(layout: Layout, patterns: Sequence[str]) -> list[int]:
    return next(filter(None, map(layout.headed, patterns)), [])[:1]


def _find_losers(layout: EventLayout) -> bool:
    """One winner and several losers. Several of each are teams."""
    table, options = layout.table, layout.options
    if layout.players or layout.values:
        return False
    winners = [layout.roles["winner"]] if "winner" in layout.roles else layout.headed(r"winner\d*(name|partner)?\d*")
    losers = layout.headed(r"loser\d*(name)?\d*") if options.loser is None else table.positions("loser", options.loser)
    keys = {layout.keys_of_header[k] for k in losers}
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
        if seat := _SEAT.fullmatch(headings.key(table.header[k])):
            series[seat[1] + seat[3]][seat[2]] = k

    def columns(*nouns: str) -> list[int]:
        found = (seats for noun in nouns for name, seats in series.items() if re.fullmatch(noun, name))
        return next(
            ([k for _, k in sorted(s.items(), key=lambda seat: seat[0].zfill(9))] for s in found if len(s) > 2), []
        )

    players = layout.players or columns(f"({_WHO}|p)?name", f"{_WHO}|p", f"({_WHO}|p)id")
    if not players and not layout.values:
        ordinals = [
            some[0] for some in takewhile(bool, (layout.headed(f"({word})(place|choice)?") for word in _ORDINALS))
        ]
        players = columns("place|rank|choice|pref(erence)?") or ordinals + layout.headed(r"([7-9]|\d\d)(th|st|nd|rd)")
        if len(players) < 3 or any(table.holds_numbers(k) for k in players):
            return False
        layout.players = players
        return True
    if len(players) < 2:
        return False
    places, scores = columns(f"({_WHO}|p)?({_PLACE})"), columns(f"({_WHO}|p)?({'|'.join(_SCORES)})")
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
    players = layout.players or _first_headed(layout, _PLAYERS)
    places = [k for k in _first_headed(layout, _PLACES) if any(map(place_of, layout.table.sample(k)))]
    teams = [k for k in _first_headed(layout, _TEAMS) if k not in (*players, *layout.keys)]
    flags = [k for k in layout.headed(_WON) if _holds_flags(layout.table.sample(k))][:1]
    scores = _first_headed(layout, (*_SCORES, _LOWEST_WINS))
    values = layout.values or places or scores or (flags if teams else [])
    if len(players) != 1 or not values or (len(values) > 1 and not layout.players):
        return False
    keys = layout.keys
    if options.event is None:
        keys = [k for k in layout.headed(_EVENT) if k not in (*players, *values)]
        dated = [layout.roles["date"]] if "date" in layout.roles else layout.headed(COLUMNS["date"].headings or "")[:1]
        if {layout.keys_of_header[k] for k in keys} <= {"season", "year"}:  # those alone head the standings
            keys = dated
            if dated and options.date is None:
                layout.roles["date"] = dated[0]
        if not keys and len(values) == 1:
            return False
    if not layout.values:  # a guess, which the other columns must bear out
        checks = {"won": flags if flags != values else [], "points": scores if places else []}
        layout.roles |= {role: k for role, found in checks.items() for k in found}
        who, what = (layout.keys_of_header[k] for k in (players[0], values[0]))
        is_golf = who.startswith("golfer") and what.endswith("score")
        if options.lower_wins is None and (is_golf or re.fullmatch(_LOWEST_WINS, what)):
            layout.options = replace(options, lower_wins=True)
    layout.are_scores |= not (layout.values or places)
    layout.players, layout.values, layout.keys = players, values, keys
    if teams:
        layout.roles["team"] = teams[0]
    return True


def _holds_flags(cells: Sequence[str]) -> bool:
    return bool(cells) and all(cell.casefold() in WON_OR_LOST for cell in cells)


def _find_wide(layout: EventLayout) -> bool:
    """Columns of places: either each row ranks the headings, or each column ranks the rows."""
    table = layout.table
    if layout.values:
        return len(layout.values) > 1 and not layout.players
    others = layout.headed(f"{_EVENT}|id|no|n|age|{COLUMNS['weight'].headings}|{'|'.join(_ORDINALS)}|")
    top = {k: [place_of(text(cell)) for cell in table.top(k)] for k in layout.unused() if k not in others}
    top = {k: places for k, places in top.items() if any(places)}
    if len(top) < 2 or any(is_number(text(table.header[k])) for k in top):
        return False
    items = [k for k, places in top.items() if np.median([*filter(None, places)]) <= len(top)]  # and not ages or ids
    by_rows = (
        len(items) > 2 and not layout.players and _are_rankings(list(zip(*map(top.__getitem__, items), strict=True)))
    )
    names = layout.players or _first_headed(layout, _PLAYERS[1:] if by_rows else _PLAYERS)
    events = [
        k for k, places in top.items() if _are_rankings([places]) and not re.fullmatch(_PLACE, layout.keys_of_header[k])
    ]
    if names and len(events) == len(top):
        layout.players, layout.values = names, events
    elif by_rows:
        layout.values = items
    return bool(layout.values)


def _are_rankings(lists: Sequence[Sequence[float | None]]) -> bool:
    """Whether most run 1, 2, 3 without a gap or a tie, as marks out of five would not."""
    rankings = [ranks for places in lists if (ranks := sorted(place for place in places if place))]
    return 2 * sum(ranks == list(range(1, len(ranks) + 1)) for ranks in rankings) > len(rankings)
