"""Ratings and their intervals as tables for people to read."""

from typing import TYPE_CHECKING

import numpy as np

from sinkrank.data import dates
from sinkrank.data.teams import constant_partners
from sinkrank.errors import counted, listing
from sinkrank.report.text import Table
from sinkrank.results import Floats, Ints

if TYPE_CHECKING:
    from sinkrank.ratings.dynamic.history import DatedRatings
    from sinkrank.ratings.inference.intervals import Intervals
    from sinkrank.ratings.result import Ratings

ROWS_PRINTED = 500
ROUNDING = 1e-8  # ratings that are all smaller than this are printed as 0


def of_ratings(ratings: "Ratings") -> Table:
    columns = {"Rating": format_values(ratings.values[printed(ratings)])}
    if ratings.model.gives_odds:
        columns["Elo"] = format_points(ratings.elo()[printed(ratings)])
    return Table(ratings.notes(), framed(ratings, columns), footer(ratings))


def of_intervals(intervals: "Intervals") -> Table:
    shown = printed(intervals.ratings)
    numbers = np.concatenate([intervals.values[shown], intervals.low[shown], intervals.high[shown]])
    texts = format_points(numbers) if intervals.elo else format_values(numbers)  # together, for one style
    names = "Elo" if intervals.elo else "Rating", "Low", "High"
    columns = {name: texts[k * len(shown) : (k + 1) * len(shown)] for k, name in enumerate(names)}
    ranges = zip(intervals.rank_low[shown].tolist(), intervals.rank_high[shown].tolist(), strict=True)
    columns["Ranks"] = [f"{best}-{worst}" if best else "-" for best, worst in ranges]
    return Table(intervals.notes(), framed(intervals.ratings, columns), footer(intervals.ratings))


def of_dated_ratings(ratings: "DatedRatings", points_per_log_odds: float) -> Table:
    """Those who have stopped playing are left out."""
    shown, is_calendar = printed(ratings), ratings.comparisons.games.has_calendar
    columns = {"Elo": format_points(ratings.elo()[shown])}
    if ratings.model.interval_methods:
        columns["Error"] = format_points(points_per_log_odds * np.asarray(ratings.standard_error)[shown])
    columns["Last played"] = [dates.spelt(time, is_calendar) for time in ratings.last_times[shown].tolist()]
    n_shown = int(ratings.active[shown].sum())
    rest = [f"... and {len(ratings) - n_shown:,} more; to_frame() has them all"] * (len(ratings) > n_shown)
    return Table(ratings.notes(), {name: cells[:n_shown] for name, cells in framed(ratings, columns).items()}, rest)


def dated_heading(ratings: "DatedRatings", points_per_log_odds: float) -> list[str]:
    games = ratings.comparisons.games
    when = "" if games.date is None else f" on {dates.spelt(ratings.time, games.has_calendar)}"
    so_far = ratings.comparisons.without_absent_players() if (ratings.groups < 0).any() else ratings.comparisons
    notes = [f"{ratings.model.title} ratings{when}: {so_far.summary()}"]
    if games.date is None:
        notes.append("The games have no dates, so the order of the rows is taken for time; --date names their column")
    elif len(games) > 1 and games.date.min() == games.date.max() == ratings.time:
        notes.append("The games all have one date, so they count as simultaneous")
    if len(unseen := np.flatnonzero((ratings.groups >= 0) & np.isnan(ratings.last_times))):
        notes.append(f"Given a first rating, but yet to play: {listing([ratings.players[k] for k in unseen.tolist()])}")
    if count := int((~ratings.active & ~np.isnan(ratings.last_times)).sum()):
        notes.append(f"Not ranked: {counted(count, 'player')} who stopped playing")
    if (advantage := ratings.advantage) is not None:
        notes.append(f"Advantage: {advantage * points_per_log_odds:z.3g} Elo points")
    return notes + _inseparable(ratings)


def effects_with_errors(ratings: "Ratings", points_per_log_odds: float) -> list[str]:
    notes, unit = [], ratings.model.unit
    if (advantage := ratings.advantage) is not None:
        notes.append(f"Advantage: {advantage:z.4g} {unit} (standard error {ratings.advantage_standard_error:.4g})")
        notes[-1] += f", or {advantage * points_per_log_odds:z.4g} Elo points" * ratings.model.gives_odds
    for name, value in ratings.coefficients.items():
        error = ratings.coefficient_standard_errors[name]
        notes.append(f"Coefficient of {name}: {value:z.4g} {unit} per unit (standard error {error:.4g})")
    if (draw := ratings.draw_probability) is not None:
        notes.append(f"Chance of a draw between equals: {draw:.3g}")
    return notes


def making_of(intervals: "Intervals", formula: str | None, is_clustered: bool) -> list[str]:
    """Say how the intervals were made, by a ``formula`` or else the bootstrap, and give those of the effects."""
    notes = [
        f"{100 * intervals.level:.10g}% intervals from {formula or f'{intervals.resamples:,} bootstrap resamples'}"
    ]
    if intervals.anchor is not None:
        notes[0] += f", against {intervals.players[intervals.anchor]}"
    if is_clustered:
        ballots = intervals.ratings.comparisons.ballots
        kind = "clusters" if not ballots else "events" if ballots[0].are_events else "ballots"
        notes[0] += f", ignoring the {kind}" if intervals.method in ("fisher", "quasi") else f", keeping {kind} whole"
    if intervals.needed_prior:
        notes.append(f"{counted(intervals.needed_prior, 'resample')} had no finite fit, and used the automatic prior")
    if intervals.in_doubt:
        notes.append(f"Widened for {counted(intervals.in_doubt, 'player')} with results too few or too alike")
    if intervals.concentrated:
        notes.append(f"Widened for {counted(intervals.concentrated, 'player')} with most games in a few clusters")
    if intervals.accuracy and formula:
        notes.append(f"Standard errors are estimated, to about {intervals.accuracy:.1%}")
    unit = "Elo points" if intervals.elo else intervals.ratings.model.unit
    effects = [("Advantage", intervals.advantage, unit)] if intervals.advantage else []
    effects += [(f"Coefficient of {k}", v, f"{unit} per unit") for k, v in intervals.coefficients.items()]
    notes += [f"{name}: {e.value:z.4g} {per} ({e.low:z.4g} to {e.high:z.4g})" for name, e, per in effects]
    if draw := intervals.draw_probability:
        notes.append(f"Chance of a draw between equals: {draw.value:.3g} ({draw.low:.3g} to {draw.high:.3g})")
    return notes


def heading(ratings: "Ratings") -> list[str]:
    """The lines that head a table: what was rated, and with what prior."""
    notes = [f"{ratings.model.title} ratings: {(ratings.undecayed or ratings.comparisons).summary()}"]
    notes += _time_covered(ratings)
    if ratings.prior != 0:
        notes.append(
            f"Prior: {ratings.prior}{_reach_of_prior(ratings)}" + f", because {ratings.reason}" * bool(ratings.reason)
        )
    if count := int(ratings.provisional.sum()):
        notes.append(f"Provisional: {counted(count, 'player')} whom the games alone cannot place")
    if (count := int(ratings.groups.max(initial=0)) + 1) > 1:
        kind = "leagues, in order of dominance" if ratings.by_league else "groups that no chain of games links"
        notes.append(f"{count:,} {kind}; each is rated and ranked on its own")
    if held := ratings.model.anchors:
        notes.append(f"Held at their given points: {listing([ratings.players[k] for k in held])}")
    return notes + _inseparable(ratings) + ratings.model.remarks(ratings)


def _inseparable(ratings: "Ratings") -> list[str]:
    data = ratings.comparisons
    if data.games.partners is None or not (sets := constant_partners(data.games, len(data.names))):
        return []
    teams = [" and ".join(str(data.names[k]) for k in players) for players in sets[:3]]
    others = f"; and {counted(len(sets) - 3, 'more set')}" * (len(sets) > 3)
    return [f"Always on the same side, so the games cannot tell them apart: {'; '.join(teams)}{others}"]


def _time_covered(ratings: "Ratings") -> list[str]:
    span, is_calendar = ratings.comparisons.span(), ratings.comparisons.has_calendar
    if ratings.half_life is not None:
        length = ratings.half_life
        if span is None or not is_calendar:
            return [f"A game's weight halves every {length:,.6g}" + " games" * (span is None)]
        words = (
            counted(round(length / dates.YEAR, 2), "year") if length >= dates.YEAR else counted(round(length, 2), "day")
        )
        return [f"A game's weight halves for every {words} before {dates.spelt(span[1], True)}"]
    if span is None or span[0] == span[1]:
        return []
    first, last = (dates.spelt(end, is_calendar) for end in span)
    return [f"All games from {first} to {last} count alike; track says who is best now"]


def _reach_of_prior(ratings: "Ratings") -> str:
    """Whom an automatic prior pulls, unless that is everybody in full."""
    weights, is_established = ratings.fitted_prior.weights, ~ratings.provisional & (ratings.groups >= 0)
    if weights is None or not is_established.any():
        return ""
    weight = weights[ratings.groups[is_established]].max()
    if weight == 1:
        return ""
    return " for provisional players" + f", and {weight:.0%} of its pull for the rest" * bool(weight >= 0.005)


def footer(ratings: "Ratings") -> list[str]:
    """A line that counts the players who are not printed, if there are any."""
    return [f"... and {len(ratings) - ROWS_PRINTED:,} more; to_frame() has them all"] * (len(ratings) > ROWS_PRINTED)


def selection(ratings: "Ratings", order: Ints, top: int | None, min_games: float | None) -> tuple[Ints, list[str]]:
    """The first ``top`` players in the ``order`` who have ``min_games``, and notes of who is left out."""
    eligible = order[ratings.games[order] >= (min_games or 0)]
    shown, notes = eligible[:top], []
    if hidden := len(order) - len(eligible):
        fewer = f"fewer than {counted(min_games or 0, 'game')}"
        notes.append(f"Not listed: {counted(hidden, 'player')} with {fewer}, who still count in the ranks")
    if len(shown) < len(eligible):
        notes.append(f"Listed: the first {len(shown):,} of {len(eligible):,}")
    return shown, notes


def printed(ratings: "Ratings") -> Ints:
    """The indices of the players who are printed."""
    return ratings.order[:ROWS_PRINTED]


def framed(ratings: "Ratings", columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Put columns for the printed players between their names and their numbers of games."""
    shown = printed(ratings)
    groups = {"Group": format_places(ratings.groups[shown] + 1)} if ratings.groups.max(initial=0) else {}
    names = {"Rank": format_places(ratings.ranks[shown]), "Player": [str(ratings.players[k]) for k in shown.tolist()]}
    games = {"Games": [f"{count:,.10g}" for count in ratings.games[shown].tolist()]}
    marks = (
        {"Note": format_provisional(ratings.provisional[shown].tolist())} if ratings.provisional[shown].any() else {}
    )
    return groups | names | columns | games | marks


def format_provisional(marks: list[bool]) -> list[str]:
    return ["provisional" * is_provisional for is_provisional in marks]


def format_places(places: Ints) -> list[str]:
    """Ranks, or the numbers of groups, with a dash for none."""
    return [str(place or "-") for place in places.tolist()]


def format_points(points: Floats) -> list[str]:
    return [f"{value:.0f}" for value in points.tolist()]


def format_chances(chances: list[float]) -> list[str]:
    """No finite rating gives a certainty, so none is rounded to one."""
    return ["<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}" for chance in chances]


def format_values(values: Floats) -> list[str]:
    """Four decimals, or four digits for a positive rating too small or large for that."""
    sizes = abs(values[~np.isnan(values)])
    if sizes.size and (ROUNDING < sizes.max() < 0.01 or sizes.max() >= 1e9):
        return [f"{value:.3e}" for value in values.tolist()]
    is_positive = not (values <= 0).any()
    return [f"{value:.3e}" if is_positive and value < 1e-3 else f"{value:z.4f}" for value in values.tolist()]
