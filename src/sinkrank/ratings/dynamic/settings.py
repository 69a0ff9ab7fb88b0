"""A tracker's parameters: checking those that are given, and tuning the rest."""

import difflib
import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.errors import InputError, joined
from sinkrank.ratings.dynamic.timeline import GAMES, MEAN, PLAYER, VARIANCE, VOLATILITY, Skills, Timeline
from sinkrank.ratings.dynamic.trackers import (
    DRAW_BELIEFS,
    MOST_DRAWS,
    POINTS,
    Parameters,
    Scales,
    Tracker,
    outcome_chances,
)
from sinkrank.ratings.dynamic.tuning import Belief, tune
from sinkrank.results import Floats

MOST_TUNED = 600_000  # the latest games that are tuned on; more would change the forecasts by too little to pay
EXPERIENCED = 1e9  # games, for a player who comes with a rating and so has nothing left to learn as a newcomer
SIGNED = ("learning", "home", "start")
POSITIVE = ("margin_unit", "margin_noise", "volatility", "tau", "draw_decay")
Report = Callable[[], object]


def initial_skills(initial: Any, start: float) -> Skills:
    """The table for a mapping from each player to their rating, or to that with a deviation and a volatility."""
    skills = Skills.of_new(tuple(initial))
    for row, (player, given) in zip(skills.of_kind(PLAYER), initial.items(), strict=True):
        rating, deviation, volatility = [*_numbers(player, given), math.nan, math.nan][:3]
        row[[MEAN, VARIANCE, VOLATILITY]] = (rating - start) / POINTS, (deviation / POINTS) ** 2, volatility
        row[GAMES] = EXPERIENCED
    return skills


def checked_initial(initial: Any) -> tuple[Mapping[Any, Any], float | None]:
    """Split ``initial`` into the players' own ratings and a rating for everyone else."""
    if initial is None or isinstance(initial, Real):
        return {}, None if initial is None else _numbers("everyone", initial)[0]
    if not hasattr(initial, "items"):
        raise InputError(f"initial must be a rating or a dict of each player's, not {type(initial).__name__}")
    return dict(initial.items()), None


def mean_rating(initial: Mapping[Any, Any]) -> float:
    return float(np.mean([_numbers(player, given)[0] for player, given in initial.items()]))


def settle(
    tracker: Tracker, timeline: Timeline, skills: Skills, given: Parameters, has_advantage: bool, report: Report
) -> dict[str, Any]:
    """Every parameter: as given, or else tuned on the timeline."""
    is_cut = len(timeline.results) > MOST_TUNED
    if is_cut:
        first = int(timeline.starts.searchsorted(len(timeline.results) - MOST_TUNED, "right")) - 1
        timeline = timeline.of_dates(first, len(timeline.dates))
    is_draw = timeline.results == 0.5
    table = tracker.parameters(Scales(timeline, len(skills.players), has_advantage), given)
    table |= DRAW_BELIEFS if is_draw.any() else {"draw": 0.0, "draw_decay": 1.0}
    _check(tracker, given, [*table, "start"])
    table |= given
    beliefs = {name: value for name, value in table.items() if isinstance(value, Belief)}
    values = table | {name: belief.usual for name, belief in beliefs.items()}
    if not beliefs:
        return values
    if is_cut:
        timeline, skills = _compacted(timeline, skills)
    # Recent games are more like those to come, so a game counts by the square of the share that came up to its date.
    recency = (timeline.starts[1:] / max(len(is_draw), 1)) ** 2
    weights = timeline.weights * recency.repeat(np.diff(timeline.starts))
    of_draws = {name: beliefs.pop(name) for name in DRAW_BELIEFS if name in beliefs}

    def forecast(trial: Parameters) -> Floats:
        report()
        return tracker.run(timeline, skills.copied(), values | dict(trial))

    if "draw" in of_draws:  # the filter needs a rough rate, and the forecasts then give a better one
        values["draw"] = min(float(weights @ is_draw / (weights.sum() + 2)), MOST_DRAWS)
    values |= tune(beliefs, forecast, timeline.results, weights)
    if "margin_noise" not in given and (changes := tracker.recalibrated(timeline, skills, values)):
        values |= {name: value for name, value in changes.items() if name not in given}
        beliefs = {name: belief._replace(usual=values[name]) for name, belief in beliefs.items()}
        values |= tune(beliefs, forecast, timeline.results, weights, max_rounds=2)
    if of_draws:
        log_odds = forecast({})

        def log_odds_of_draw(trial: Parameters) -> Floats:
            drawn = outcome_chances(log_odds, values | dict(trial))[:, 1].clip(min=1e-12)
            return np.asarray(np.log(drawn / (1 - drawn)))

        values |= tune(of_draws, log_odds_of_draw, is_draw.astype(np.float64), weights)
        values["draw"] = min(values["draw"], MOST_DRAWS)
    return values


def _compacted(timeline: Timeline, skills: Skills) -> tuple[Timeline, Skills]:
    """Drop the rows that the timeline does not use, since each trial copies the table."""
    is_used = np.zeros(len(skills.table) + 1, bool)
    is_used[timeline.nodes] = is_used[0] = True
    is_used = is_used[:-1]
    nodes = np.append(is_used.cumsum(dtype=np.int32) - 1, np.int32(-1))[timeline.nodes]
    n_players = int(is_used[1 : 1 + len(skills.players)].sum())
    return timeline._replace(nodes=nodes), Skills(skills.table[is_used], range(n_players))


def _check(tracker: Tracker, given: Parameters, names: list[str]) -> None:
    for name, value in given.items():
        if name not in names:
            close = "".join(f" (did you mean {other}?)" for other in difflib.get_close_matches(name, names, n=1))
            raise InputError(f'method="{tracker.name}" has no parameter {name}{close}; it has {joined(names)}')
        if name == "home" and value is None:
            continue
        number = float(value) if isinstance(value, Real | np.bool_) else math.nan
        if name == "draw" and not 0 <= number <= MOST_DRAWS:
            raise InputError(f"draw must be a chance from 0 to {MOST_DRAWS}, not {value!r}")
        if not (abs(number) < 1e100 and (name in SIGNED or number > 0 or (number == 0 and name not in POSITIVE))):
            kind = "finite" if name in SIGNED else "positive" if name in POSITIVE else "nonnegative"
            raise InputError(f"{name} must be a {kind} number, not {value!r}")


def _numbers(player: Any, given: Any) -> list[float]:
    numbers = list(given) if isinstance(given, tuple | list | np.ndarray) else [given]
    are_finite = all(isinstance(number, Real) and math.isfinite(number) for number in numbers)
    if not (are_finite and 1 <= len(numbers) <= 3 and min(numbers[1:], default=1) > 0):
        raise InputError(
            f"initial has {given!r} for {player!r}, but it must be a rating, or a rating with a positive deviation "
            "and perhaps a volatility"
        )
    return list(map(float, numbers))
