"""The methods of ``track``: their parameters, and how each runs along a timeline.

Parameters are in Elo points and, where the games have calendar dates, in years.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sinkrank.ratings.dynamic import _gaussian, _textbook
from sinkrank.ratings.dynamic._timeline import Pass
from sinkrank.ratings.dynamic.timeline import ADVANTAGE, MEAN, OFFSET, PLAYER, VARIANCE, VOLATILITY, Skills, Timeline
from sinkrank.ratings.dynamic.tuning import Belief
from sinkrank.ratings.likelihood import logistic
from sinkrank.results import Floats

POINTS = logistic.points_per_log_odds()
IMAGINED_GAMES = 20  # that fit the usual noise exactly
FREAK_MARGIN = 8  # times the median
MOST_DEVIATION = 500  # points, up to which Glicko-2's volatility can raise a deviation
Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class Scales:
    """What the games to be tuned on have, which sets the usual size of each parameter. Each is found when asked for."""

    timeline: Timeline
    n_players: int
    has_advantage: bool

    @cached_property
    def gap(self) -> float:
        """The mean time between one player's games, in the units of the dates."""
        first, last, n_games = (np.full(self.n_players + 2, start) for start in (np.inf, -np.inf, 0.0))
        dates = self.timeline.date_of_games()
        for column in self.timeline.nodes.T[self.timeline.kinds == PLAYER]:
            np.minimum.at(first, column, dates)
            np.maximum.at(last, column, dates)
            np.add.at(n_games, column, 1.0)
        has_played = n_games[:-1] > 0  # the last place stands for nobody
        careers, n_gaps = (last - first)[:-1][has_played].sum(), (n_games[:-1][has_played] - 1).sum()
        return float(careers / n_gaps) if careers else 1.0

    @cached_property
    def margin(self) -> float:
        """The root mean square, with freak margins cut down, or 0 if there are no margins."""
        margins = self.timeline.margins
        sizes = np.empty(0) if margins is None else np.abs(margins[~np.isnan(margins)])
        if not sizes.any():
            return 0.0
        return math.sqrt(float(np.mean(sizes.clip(max=FREAK_MARGIN * np.median(sizes[sizes > 0])) ** 2)))

    @property
    def has_contexts(self) -> bool:
        return bool((self.timeline.nodes[:, self.timeline.kinds == OFFSET] >= 0).any())


@dataclass(frozen=True)
class Tracker:
    """``unit`` is the length of the parameters' unit of time, in that of the dates."""

    unit: float

    name: ClassVar[str]
    title: ClassVar[str]
    has_errors: ClassVar[bool] = True

    def parameters(self, scales: Scales, given: Parameters) -> dict[str, Any]:
        """Each parameter, as a ``Belief`` if it is to be tuned or else as its value."""
        raise NotImplementedError

    def run(self, timeline: Timeline, skills: Skills, parameters: Parameters, trace: Floats | None = None) -> Floats:
        """Take ``skills`` along the timeline, and return the log-odds of each game's forecast."""
        self.fill_new_rows(skills, parameters)
        log_odds = np.empty(len(timeline.results))
        if len(log_odds):
            self._filter(Pass(timeline, skills.table, log_odds, trace), parameters)
        return log_odds

    def fill_new_rows(self, skills: Skills, parameters: Parameters) -> None:
        raise NotImplementedError

    def recalibrated(self, timeline: Timeline, skills: Skills, parameters: Parameters) -> dict[str, float]:
        """New values for some tuned parameters, by evidence that the loss of the forecasts does not see."""
        return {}

    def _filter(self, along: Pass, parameters: Parameters) -> float | None:
        raise NotImplementedError


class Gaussian(Tracker):
    name, title = "auto", "Tracked"

    def parameters(self, scales: Scales, given: Parameters) -> dict[str, Any]:
        gap = scales.gap / self.unit
        step = 1 / math.sqrt(gap)  # a drift of this many points moves a skill by one between two games
        tuned: dict[str, Any] = {
            "deviation": Belief(140, 0.6),
            "drift": Belief(10 * step, 1.5),
            "reversion": Belief(1e-3 / gap, 2),
            "game_drift": Belief(3, 1.5),
            "learning": Belief(0, 120, is_signed=True),
            "learning_games": Belief(30, 1),
        }
        of_contexts = {
            "context_deviation": Belief(40, 1),
            "context_drift": Belief(2 * step, 1.5),
            "context_reversion": Belief(1e-3 / gap, 2),
        }
        of_margins = {
            "margin_worth": Belief(310, 0.5),
            "margin_power": Belief(0.8, 0.3),
            "result_weight": Belief(0.2, 1.5),
        }
        tuned |= of_contexts if scales.has_contexts else dict.fromkeys(of_contexts, 0.0)
        tuned |= of_margins if scales.margin else dict.fromkeys(of_margins, 0.0)
        return tuned | {
            "margin_unit": scales.margin or 1.0,
            "margin_noise": 1.0,
            "home": 0.0 if scales.has_advantage else None,
            "home_deviation": 90.0,
            "home_drift": Belief(0.7 * step, 1) if scales.has_advantage else 0.0,
        }

    def fill_new_rows(self, skills: Skills, parameters: Parameters) -> None:
        if np.isnan(skills.table[0, VARIANCE]):
            skills.table[0, MEAN] = (parameters["home"] or 0) / POINTS
        for kind, name in (PLAYER, "deviation"), (OFFSET, "context_deviation"), (ADVANTAGE, "home_deviation"):
            _fill(skills.of_kind(kind), VARIANCE, (parameters[name] / POINTS) ** 2)

    def recalibrated(self, timeline: Timeline, skills: Skills, parameters: Parameters) -> dict[str, float]:
        """Multiplying every variance by one factor barely changes a forecast from margins, so tuning cannot find it.

        It is the factor that makes the innovations as large as the filter expects, and so its errors right.
        """
        if timeline.margins is None or not parameters["margin_worth"]:
            return {}
        self.fill_new_rows(skills := skills.copied(), parameters)
        misfit = self._filter(Pass(timeline, skills.table, np.empty(len(timeline.results)), None), parameters)
        n_games = float(timeline.weights[~np.isnan(timeline.margins)].sum())
        factor = (misfit + IMAGINED_GAMES) / (n_games + IMAGINED_GAMES)
        spreads = [name for name in parameters if name.endswith(("deviation", "drift"))]
        return {name: parameters[name] * math.sqrt(factor) for name in spreads} | {"margin_noise": factor}

    def _filter(self, along: Pass, parameters: Parameters) -> float:
        def variance(name: str) -> float:
            return float(parameters[name] / POINTS) ** 2

        return _gaussian.run(
            along,
            drift=variance("drift") / self.unit,
            reversion=parameters["reversion"] / self.unit,
            offset_drift=variance("context_drift") / self.unit,
            offset_reversion=parameters["context_reversion"] / self.unit,
            advantage_drift=variance("home_drift") / self.unit,
            game_drift=variance("game_drift"),
            learning=parameters["learning"] / POINTS,
            learning_games=max(parameters["learning_games"], 1e-9),
            dispersion=1 - parameters["draw"],
            margin_scale=parameters["margin_worth"] / POINTS / parameters["margin_unit"] ** parameters["margin_power"],
            margin_power=parameters["margin_power"],
            margin_noise=parameters["margin_noise"],
            result_weight=parameters["result_weight"],
        )


class _Textbook(Tracker):
    """The advantage is a fixed number of points, and there are no contexts."""

    def _home(self, scales: Scales) -> dict[str, Any]:
        return {"home": Belief(0, 90, is_signed=True) if scales.has_advantage else None}

    def fill_new_rows(self, skills: Skills, parameters: Parameters) -> None:
        skills.table[0, MEAN] = (parameters["home"] or 0) / POINTS


class Elo(_Textbook):
    name, title, has_errors = "elo", "Elo", False

    def parameters(self, scales: Scales, given: Parameters) -> dict[str, Any]:
        return {"k": Belief(24, 0.8), "simultaneous": "k" not in given} | self._home(scales)

    def _filter(self, along: Pass, parameters: Parameters) -> None:
        _textbook.elo(along, k=parameters["k"] / POINTS, in_row_order=not parameters["simultaneous"])


class Glicko2(_Textbook):
    name, title = "glicko2", "Glicko-2"

    def parameters(self, scales: Scales, given: Parameters) -> dict[str, Any]:
        # Glickman's volatility of 0.06 is for one period, and here a period is a day or one unit of the dates.
        volatility = Belief(0.06 / math.sqrt(max(scales.gap, 1)), 1.2)
        return {"deviation": Belief(350, 0.8), "volatility": volatility, "tau": 0.5} | self._home(scales)

    def fill_new_rows(self, skills: Skills, parameters: Parameters) -> None:
        super().fill_new_rows(skills, parameters)
        _fill(skills.of_kind(PLAYER), VARIANCE, (parameters["deviation"] / POINTS) ** 2)
        _fill(skills.of_kind(PLAYER), VOLATILITY, parameters["volatility"])

    def _filter(self, along: Pass, parameters: Parameters) -> None:
        _textbook.glicko2(along, tau=parameters["tau"], most_variance=(MOST_DEVIATION / POINTS) ** 2)


TRACKERS: dict[str, type[Tracker]] = {tracker.name: tracker for tracker in (Gaussian, Elo, Glicko2)}
# How every method splits an expected share into the chances of a win, a draw and a loss.
DRAW_BELIEFS = {"draw": Belief(0.25, 2), "draw_decay": Belief(1, 0.5)}
MOST_DRAWS = 0.98


def outcome_chances(log_odds: Floats, parameters: Parameters) -> Floats:
    """Equals draw with the chance ``draw``, and others with that times (4 p (1 - p)) ** ``draw_decay``.

    The weaker side's points cannot all come from draws, which caps the chance. The last axis is win, draw and loss.
    """
    chances = np.empty((*log_odds.shape, 3))
    ours, theirs = logistic.chances(log_odds), logistic.chances(-log_odds)
    drawn: Floats | float = 0.0
    if parameters["draw"]:
        drawn = parameters["draw"] * (4 * ours * theirs) ** parameters["draw_decay"]
        drawn = np.minimum(drawn, 2 * MOST_DRAWS * np.minimum(ours, theirs))
    chances[..., 0], chances[..., 1], chances[..., 2] = ours - drawn / 2, drawn, theirs - drawn / 2
    return chances


def _fill(rows: Floats, column: int, value: float) -> None:
    np.copyto(rows[:, column], value, where=np.isnan(rows[:, column]))
