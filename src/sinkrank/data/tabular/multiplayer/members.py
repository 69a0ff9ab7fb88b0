"""A table with a row for each player, in which the players of an event may be partners and not opponents."""

from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.games import Games
from sinkrank.data.names import Names
from sinkrank.data.tabular.cells import BLANK, WON_OR_LOST, by_spelling, number
from sinkrank.data.tabular.multiplayer.event_layout import EventLayout
from sinkrank.data.tabular.options import option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.summing import row_groups
from sinkrank.data.teams import MAX_TEAM, split_sides
from sinkrank.errors import InputError
from sinkrank.results import Bools, Floats, Ints


class Entries(NamedTuple):
    """One for each player in each event. A lower ``place`` is better, and it is infinite for whoever has none."""

    row: Ints
    event: Ints
    player: Ints
    place: Floats


def sides_of(rows: Rows, layout: EventLayout, entries: Entries) -> Ints | None:
    """The side of each entry, 0 or 1, if the events are games of two teams; or ``None`` if everyone plays alone.

    Team-mates who always share their result are partners. A driver's team, or a runner's club, is only a label.
    """
    if len(layout.players) != 1 or len(layout.values) != 1 or not len(entries.row):
        return None
    _check_witnesses(rows, layout, entries)
    if "team" in layout.roles and (sides := _sides_by_team(rows, layout, entries)) is not None:
        rows.notes.append(f"the players of one {layout.label('team')} are partners")
        return sides
    if not layout.are_scores and layout.options.place is None:
        _check_ties(rows, layout, entries)
    return None


def games_of(entries: Entries, sides: Ints, events: Ints, players: Names, fields: dict[str, Any]) -> Games:
    """A game for each of the ``events``, in their order, with the ``fields`` that they carry."""
    game = np.empty(events.max() + 1, np.int64)
    game[events] = np.arange(len(events))
    team = 2 * game[entries.event] + sides
    sizes, places = np.bincount(team), np.empty(2 * len(events))
    if sizes.max() > MAX_TEAM:
        raise InputError(f"a side has {sizes.max():,} players, but the limit is {MAX_TEAM:,}")
    seats = np.full((len(sizes), sizes.max()), -1, np.int32)
    seats[np.arange(sizes.max()) < sizes[:, None]] = entries.player[team.argsort()]
    places[team] = entries.place
    a, b, partners = split_sides(seats.reshape(len(events), 2, -1), players, lambda *_: "a team")
    share = (places[::2] < places[1::2]) + 0.5 * (places[::2] == places[1::2])
    weight = fields.pop("counts")
    return Games(a, b, share, weight, partners=partners, has_sides=False, **fields)


def _sides_by_team(rows: Rows, layout: EventLayout, entries: Entries) -> Ints | None:
    label = by_spelling(rows.labels("team")).take(rows["team"][entries.row])
    label = np.where(label == BLANK, label.max() + 1 + entries.player, label)  # whoever has no team is alone
    team = np.unique(row_groups([entries.event, label])[0], return_inverse=True)[1]
    has_partner = (_sizes(team) > 1) & np.isfinite(entries.place)
    n_teams = np.bincount(entries.event[np.unique(team, return_index=True)[1]])[entries.event]
    is_shared = _sizes(row_groups([team, entries.place])[0]) == _sizes(team)
    name, values = layout.label("team"), layout.labels(layout.values)

    def forbid(is_bad: Bools, reason: str) -> None:
        if is_bad.any():
            raise InputError(f"{rows.place(entries.row[is_bad.argmax()])}: {reason}")

    if not has_partner.any():
        return None
    if is_shared[has_partner].mean() <= 0.75:
        if layout.are_scores and layout.options.score is None and (n_teams == 2).all():
            forbid(
                ~is_shared,
                f"each event has two of {name}, but their players differ in {values}. Give the column of the teams' "
                f"results with {option('score')}; or give {values} there, to rank each player alone",
            )
        return None
    if has_partner.mean() < 0.1:  # a few dead heats
        return None
    forbid(~is_shared, f"the players of one {name} are partners, but here they differ in {values}")
    forbid(
        n_teams != 2,
        f"the players of one {name} are partners, but only games of two teams can be rated, and this is none. To rate "
        f"the teams, keep one row for each and give {name} as {option('player')}",
    )
    return np.asarray(team != _least(team, entries.event), np.int64)


def misfits(rows: Rows, entries: Entries) -> dict[str, tuple[Ints, int]]:
    """For a flag of winners and for a column of points, the entries that go against the places, and how many agree.

    A winner must be in front. Points must go with the places, either down or else up, as in sailing.
    """
    found: dict[str, tuple[Ints, int]] = {}
    if "won" in rows.columns:
        has_won = np.array([WON_OR_LOST.get(cell.casefold()) == 1 for cell in rows.labels("won")])[rows["won"]]
        found["won"] = np.flatnonzero(has_won[entries.row] & (entries.place > _least(entries.place, entries.event))), 0
    if "points" in rows.columns:
        order = np.lexsort((entries.place, entries.event))
        points = np.array(list(map(number, rows.labels("points"))), float)[rows["points"][entries.row[order]]]
        event, place = entries.event[order], entries.place[order]
        is_next = (event[1:] == event[:-1]) & (place[1:] > place[:-1]) & np.isfinite(place[1:])
        steps = np.diff(points) * is_next
        fewer, more = sorted((order[1:][steps > 0], order[1:][steps < 0]), key=len)
        found["points"] = fewer, len(more)
    return found


def _check_witnesses(rows: Rows, layout: EventLayout, entries: Entries) -> None:
    """A seat, a lane or a place in the world's list is no result, and the lower score may be the one that wins."""
    for role, (against, n_agreeing) in misfits(rows, entries).items():
        if 3 * len(against) > n_agreeing:
            raise InputError(
                f"{rows.place(entries.row[against.min()])}: {layout.labels(layout.values)} and {layout.label(role)} "
                f"put the players in different orders; choose the column that decides with {option('score')} or "
                f"{option('place')}, or give {option('lower_wins')}"
            )


def _check_ties(rows: Rows, layout: EventLayout, entries: Entries) -> None:
    """Where most events have several winners, and most others tie too, they are teams or several events in one."""
    is_first = entries.place == _least(entries.place, entries.event)
    is_tied = _sizes(row_groups([entries.event, entries.place])[0]) > 1
    is_behind = ~is_first & np.isfinite(entries.place)
    is_shared = is_first & is_tied
    has_many = len(np.unique(entries.event[is_shared])) > 0.75 * len(np.unique(entries.event))
    if has_many and 2 * is_tied[is_behind].sum() > is_behind.sum():
        raise InputError(
            f"{rows.place(entries.row[is_shared.argmax()])}: most places in {layout.labels(layout.values)} are shared. "
            f"If there are several events in one, give the columns that tell them apart with {option('event')}; if "
            f"these are partners, add a column 'team'; if they are ties, confirm with {option('place')}"
        )


def _sizes(group: Ints) -> Ints:
    """The size of each entry's group."""
    return np.bincount(group)[group]


def _least(values: Any, group: Ints) -> Any:
    """The least value in each entry's group."""
    least = np.full(group.max() + 1, values.max())
    np.minimum.at(least, group, values)
    return least[group]
