"""Games in order of date, as the rows of a table of skills that each bears on.

The table has a row for the home advantage, then one for each player, then one for each player and context that has
been seen. Its columns are the fields of ``Skill`` in ``_timeline.pxd``.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games
from sinkrank.ratings.dynamic import _timeline
from sinkrank.results import Floats, Ints

MEAN, VARIANCE, TIME, GAMES, LONGEST_GAP, VOLATILITY = range(6)
PLAYER, OFFSET, ADVANTAGE = range(3)
# A tracker fills in the variance and the volatility of a new row, since they depend on its parameters.
NEW_ROW = np.array([0, np.nan, np.nan, 0, 0, np.nan, 0, 0])
CONTEXT_BITS = 31


class Timeline(NamedTuple):
    """The games of ``dates[k]`` are ``starts[k]:starts[k + 1]``. The rest is described in ``_timeline.pxd``."""

    starts: Ints
    dates: Floats
    nodes: Ints
    signs: Floats
    kinds: Ints
    results: Floats
    weights: Floats
    repeats: Floats | None
    margins: Floats | None

    def of_dates(self, first: int, end: int) -> "Timeline":
        rows = slice(self.starts[first], self.starts[end])
        return self._replace(
            starts=self.starts[first : end + 1] - self.starts[first],
            dates=self.dates[first:end],
            nodes=self.nodes[rows],
            results=self.results[rows],
            weights=self.weights[rows],
            repeats=None if self.repeats is None else self.repeats[rows],
            margins=None if self.margins is None else self.margins[rows],
        )

    def date_of_games(self) -> Floats:
        return self.dates.repeat(np.diff(self.starts))


class Skills(NamedTuple):
    """The table, with the ``players`` and ``contexts`` in the order in which it met them."""

    table: Floats
    players: Sequence[Any]
    contexts: Sequence[Any] = ()
    offset_keys: Ints = np.empty(0, np.int64)  # the player's number and then the context's, in one integer

    @classmethod
    def of_new(cls, players: Sequence[Any] = ()) -> "Skills":
        return cls(np.tile(NEW_ROW, (1 + len(players), 1)), players)

    def of_kind(self, kind: int) -> Floats:
        """A view of the rows of one kind."""
        bounds = {ADVANTAGE: (0, 1), PLAYER: (1, 1 + len(self.players)), OFFSET: (1 + len(self.players), None)}
        return self.table[slice(*bounds[kind])]

    def copied(self) -> "Skills":
        return self._replace(table=self.table.copy())


def timeline_of(
    data: Comparisons, times: Floats, skills: Skills, *, has_advantage: bool, has_contexts: bool
) -> tuple[Timeline, Ints | None, Skills]:
    """Return the timeline, the games' order on it unless that is their own, and a new table with any rows they need."""
    order = None if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")
    games = (data.games if order is None else data.games.select(order)).in_full()
    times = times if order is None else times.take(order)
    starts = np.flatnonzero(np.concatenate([[True], times[1:] > times[:-1], [True]]))[: len(times) + 1].astype(np.int64)
    nodes, signs, kinds, skills = nodes_of(games, data.names, skills, has_advantage, has_contexts)
    repeats = None
    if len(starts) <= len(games):
        repeats = _timeline.repeats_within_dates(starts, games.a, games.b, games.weight, len(data.names))
    timeline = Timeline(
        starts, times[starts[:-1]], nodes, signs, kinds, games.result, games.weight, repeats, games.margin
    )
    return timeline, order, skills


def nodes_of(
    games: Games, names: Sequence[Any], skills: Skills, has_advantage: bool, has_contexts: bool
) -> tuple[Ints, Floats, Ints, Skills]:
    """Each game's rows of the table, each column's sign and kind, and a new table that has all those rows."""
    players, number_of = _joined(skills.players, names)
    members, signs = games.members()
    if number_of is not None:
        members = [np.append(number_of, np.int32(-1)).take(column) for column in members]
    columns, kinds = [column + (column >= 0) for column in members], [PLAYER] * len(members)
    contexts, keys = skills.contexts, skills.offset_keys
    if has_contexts and games.context is not None:
        contexts, context_of = _joined(contexts, games.context_names)
        context = games.context if context_of is None else np.append(context_of, np.int32(-1)).take(games.context)
        keys, offsets = _offsets(keys, np.array(members), context)
        columns += list(np.where(offsets >= 0, 1 + len(players) + offsets, -1))
        signs, kinds = signs * 2, kinds + [OFFSET] * len(members)
    if has_advantage:
        columns.append(np.zeros(len(games), np.int32) if games.neutral is None else -games.neutral.astype(np.int32))
        signs, kinds = [*signs, 1], [*kinds, ADVANTAGE]
    nodes = np.empty((len(games), len(columns)), np.int32)
    for place, column in enumerate(columns):
        nodes[:, place] = column
    table = np.empty((1 + len(players) + len(keys), len(NEW_ROW)))
    table[:] = NEW_ROW
    table[: 1 + len(skills.players)] = skills.table[: 1 + len(skills.players)]
    table[1 + len(players) :][: len(skills.offset_keys)] = skills.of_kind(OFFSET)
    return nodes, np.array(signs, np.float64), np.array(kinds, np.int32), Skills(table, players, contexts, keys)


def _joined(known: Sequence[Any], names: Sequence[Any]) -> tuple[Sequence[Any], Ints | None]:
    """The known names followed by the new ones, and the place of each name among those, or None if it is its own."""
    if not known:
        return names, None
    places = dict(zip(known, range(len(known)), strict=True))
    numbers = np.array([places.setdefault(name, len(places)) for name in names], np.int32)
    return tuple(places), numbers


def _offsets(known: Ints, players: Ints, context: Ints) -> tuple[Ints, Ints]:
    """The known keys followed by the new ones, and the place of each player and context among those, or -1."""
    is_present = (players >= 0) & (context >= 0)
    wanted = (players.astype(np.int64) << CONTEXT_BITS | context)[is_present]
    distinct, which = np.unique(np.concatenate([known, wanted]), return_inverse=True)
    place = np.full(len(distinct), -1)
    place[which[: len(known)]] = np.arange(len(known))
    is_new = place < 0
    place[is_new] = len(known) + np.arange(np.count_nonzero(is_new))
    offsets = np.full(players.shape, -1)
    offsets[is_present] = place[which[len(known) :]]
    return np.concatenate([known, distinct[is_new]]), offsets
