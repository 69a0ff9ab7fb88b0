"""How wide each method makes its intervals, with the corrections for little evidence."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple, Protocol

import numpy as np

from sinkrank.ratings.inference.covariance import Covariance, Information, Sandwich
from sinkrank.ratings.inference.units import FEW_UNITS, Evidence, is_clustered
from sinkrank.ratings.result import Fitted, against
from sinkrank.data.groups import group_sizes
from sinkrank.results import Floats, Ints

LEAST_FREEDOM = 2.5
LEAST_UNITS = 0.5  # most resamples would miss a player whose weights add up to less, and show no spread
DRAWS_AT_ONCE = 1_000_000


class Spread(NamedTuple):
    """Standard errors, the distances down and up to the intervals' ends, and how closely all were estimated."""

    errors: Floats
    below: Floats
    above: Floats
    accuracy: float = 0.0


class Spreads(Protocol):
    """One method's intervals. ``in_doubt`` and ``concentrated`` count the players whose intervals it has widened."""

    in_doubt: int
    concentrated: int

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Spread:
        """Around each player's level, or around its difference from the anchor's."""

    def of_effects(self, level: float) -> Spread:
        """Around the advantage and the coefficients."""

    def confidence(self, first: Ints, second: Ints) -> Floats:
        """That the first of each pair is the better. The two are distinct, and in one group."""


class FisherSpreads:
    in_doubt = concentrated = 0

    def __init__(self, information: Information) -> None:
        self.covariance = Covariance(information)

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Spread:
        variances, accuracy = self.covariance.of_levels(anchor, seed)
        return _normal(np.sqrt(variances), level, accuracy)

    def of_effects(self, level: float) -> Spread:
        return _normal(self.covariance.errors_of_effects(), level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        return _confidence(self.covariance.fitted, first, second, self.covariance.of_gaps(first, second))


class SandwichSpreads:
    """A share with mean p has a variance of at most p (1 - p), so independent games need no widening past Fisher's."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._sandwich = fitted, Sandwich(fitted)
        self._evidence = evidence = self._sandwich.evidence
        self._fisher = None if is_clustered(fitted.comparisons) else Covariance(self._sandwich.information)
        self.in_doubt, self.concentrated = int(evidence.in_doubt.sum()), int(evidence.is_concentrated.sum())

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Spread:
        variances, accuracy = self._sandwich.of_levels(anchor, seed)
        spread = self._student(np.sqrt(variances), _units_against(self._evidence.units, anchor), level, accuracy)
        if self._fisher is None:
            return spread
        return _capped(spread, np.sqrt(np.maximum(variances, self._fisher.of_levels(anchor, seed)[0])), level)

    def of_effects(self, level: float) -> Spread:
        errors, units = self._sandwich.errors_of_effects(), np.array([self._evidence.total_units])
        spread = self._student(errors, units, level)
        if self._fisher is not None:
            # Fitting k numbers to N games shrinks their surprises; the jackknife restores them by about N / (N - k).
            distance = spread.above * _inflation(units / self._sandwich.model.size) ** 2
            most = np.maximum(errors, self._fisher.errors_of_effects())
            spread = _capped(spread._replace(above=distance), most, level)
        return _at_least_assumed(spread, self._fitted, self._evidence, level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        units, variances = self._evidence.units, self._sandwich.of_gaps(first, second)
        chances = _confidence(self._fitted, first, second, variances, np.minimum(units[first], units[second]))
        if self._fisher is None:
            return chances
        bounds = _confidence(self._fitted, first, second, np.maximum(variances, self._fisher.of_gaps(first, second)))
        return np.where(bounds > 0.5, np.maximum(chances, bounds), np.minimum(chances, bounds))

    def _student(self, errors: Floats, units: Floats, level: float, accuracy: float = 0.0) -> Spread:
        """The usual standard errors, corrected for the units in all, and intervals that allow for each one's own."""
        distance = errors * _inflation(units) * _student_quantile(level, units)
        return Spread(errors * _inflation(np.array(self._evidence.n_units)), distance, distance, accuracy)


class BootstrapSpreads:
    """``draws`` has a row of levels and effects for each resample. ``is_centred`` takes out each group's mean."""

    concentrated = 0

    def __init__(self, fitted: Fitted, evidence: Evidence, draws: Floats, is_centred: bool) -> None:
        self._fitted, self._evidence, self._is_centred = fitted, evidence, is_centred
        self._levels, self._effects = np.hsplit(draws, [len(fitted.groups)])
        self.in_doubt = int(evidence.in_doubt.sum())

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Spread:
        centre, groups, draws, in_doubt = (
            self._fitted.levels,
            self._fitted.groups,
            self._levels,
            self._evidence.in_doubt,
        )
        if self._is_centred or anchor is not None:
            centre, draws = against(centre, groups, anchor), np.array([against(row, groups, anchor) for row in draws])
        units = _units_against(self._evidence.resampled_units, anchor)
        spread = _percentiles(draws, centre, units, in_doubt | (anchor is not None and in_doubt[anchor]), level)
        is_unseen = (units < LEAST_UNITS) & (np.arange(len(groups)) != anchor) & ~np.isnan(centre)
        for column in spread[:3]:
            column[is_unseen] = np.inf
            column[group_sizes(groups) == 1] = np.nan
        return spread

    def of_effects(self, level: float) -> Spread:
        spread = _percentiles(self._effects, self._fitted.effects, np.array([self._evidence.total_units]), False, level)
        return _at_least_assumed(spread, self._fitted, self._evidence, level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        draws, each = self._levels, self._evidence.resampled_units
        batches = np.array_split(np.array([first, second]), 1 + len(first) * len(draws) // DRAWS_AT_ONCE, axis=1)
        variances = np.concatenate([np.var(draws[:, i] - draws[:, j], axis=0, ddof=1) for i, j in batches])
        units = np.minimum(each[first], each[second])
        return _confidence(self._fitted, first, second, np.where(units < LEAST_UNITS, np.inf, variances), units)


def _normal(errors: Floats, level: float, accuracy: float = 0.0) -> Spread:
    distance = errors * _normal_quantile(level)
    return Spread(errors, distance, distance, accuracy)


def _capped(spread: Spread, errors: Floats, level: float) -> Spread:
    """A symmetric spread, made no wider than the normal one with these standard errors."""
    distance = np.minimum(spread.above, errors * _normal_quantile(level))
    return spread._replace(below=distance, above=distance)


def _percentiles(draws: Floats, centre: Floats, units: Floats, is_mirrored: Any, level: float) -> Spread:
    """The percentile interval, stretched as Student's is beyond the normal one.

    No resample can improve on a perfect record, so a player in doubt gets the longer arm on both sides.
    """
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    below, above = (centre - low).clip(min=0), (high - centre).clip(min=0)
    below, above = np.where(is_mirrored, np.maximum(below, above), [below, above])
    stretch = _inflation(units) * _student_quantile(level, units) / _normal_quantile(level)
    return Spread(draws.std(axis=0, ddof=1), stretch * below, stretch * above, 1 / math.sqrt(2 * len(draws)))


def _at_least_assumed(spread: Spread, fitted: Fitted, evidence: Evidence, level: float) -> Spread:
    """When there are too few clusters to measure the effects' spread, suppose each to be copies of one game."""
    if evidence.total_units > FEW_UNITS or not len(fitted.effects):
        return spread
    worst = _normal(Covariance(Information(fitted)).errors_of_effects() * math.sqrt(evidence.total_size), level)
    errors, below, above = np.maximum(spread[:3], worst[:3])
    return Spread(errors, below, above)


def _confidence(fitted: Fitted, first: Ints, second: Ints, variances: Floats, units: Floats | None = None) -> Floats:
    """The distribution function at each gap over its standard error: Student's if units are given, or else normal."""
    from scipy.special import ndtr, stdtr

    ratios = (fitted.levels[first] - fitted.levels[second]) / np.sqrt(variances.clip(min=1e-300))
    return np.asarray(ndtr(ratios) if units is None else stdtr(_freedom(units), ratios / _inflation(units)))


def _units_against(units: Floats, anchor: int | None) -> Floats:
    return units if anchor is None else units.clip(max=units[anchor])


def _inflation(units: Floats) -> Floats:
    """Bessel's correction to a standard error, for the spread that fitting takes out of the units."""
    return np.sqrt(1 + 1 / _freedom(units))


def _freedom(units: Floats) -> Floats:
    return np.clip(units - 1, LEAST_FREEDOM, 1e9)


def _normal_quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def _student_quantile(level: float, units: Floats) -> Floats:
    from scipy.special import stdtrit

    distinct, which = np.unique(_freedom(units), return_inverse=True)
    quantiles: Floats = -stdtrit(distinct, (1 - level) / 2).astype(np.float64)[which]
    return quantiles
