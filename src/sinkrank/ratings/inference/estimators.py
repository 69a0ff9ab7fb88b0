"""How wide each method makes its intervals, with the corrections for little evidence."""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from sinkrank.data.groups import group_sizes
from sinkrank.ratings.inference.covariance import Covariance, Information, Sandwich
from sinkrank.ratings.inference.dispersion import dispersion, informative_part
from sinkrank.ratings.inference.units import FEW_UNITS, EffectiveSample, is_clustered
from sinkrank.ratings.likelihood.laws import LOGISTIC
from sinkrank.ratings.lookup import against
from sinkrank.ratings.models.model import mean_zero
from sinkrank.results import Floats, Ints, sum_by

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

LEAST_FREEDOM = 2.5
LEAST_UNITS = 0.5  # most resamples would miss a player whose weights add up to less, and show no spread
DRAWS_AT_ONCE = 1_000_000


class Widths(NamedTuple):
    """Standard errors, the distances down and up to the intervals' ends, and how closely all were estimated."""

    errors: Floats
    below: Floats
    above: Floats
    accuracy: float = 0.0


class Estimator(Protocol):
    """One method's intervals. ``in_doubt`` and ``concentrated`` count the players whose intervals it has widened."""

    in_doubt: int
    concentrated: int

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Widths:
        """Around each player's level, or around its difference from the anchor's."""

    def of_effects(self, level: float) -> Widths:
        """Around the advantage and the coefficients."""

    def confidence(self, first: Ints, second: Ints) -> Floats:
        """That the first of each pair is the better. The two are distinct, and in one group."""


class FisherEstimator:
    in_doubt = concentrated = 0

    def __init__(self, ratings: "Ratings") -> None:
        self.covariance, self._freedom = Covariance(Information(ratings)), ratings.law.freedom

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Widths:
        variances, accuracy = self.covariance.of_levels(anchor, seed)
        return self._widths(np.sqrt(variances), level, accuracy)

    def of_effects(self, level: float) -> Widths:
        return self._widths(self.covariance.errors_of_effects(), level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        from scipy.special import ndtr, stdtr

        ratios = _ratios(self.covariance.ratings, first, second, self.covariance.of_gaps(first, second))
        return np.asarray(ndtr(ratios) if self._freedom == math.inf else stdtr(self._freedom, ratios))

    def _widths(self, errors: Floats, level: float, accuracy: float = 0.0) -> Widths:
        """Student's, where the law's dispersion was estimated."""
        if self._freedom == math.inf:
            return _normal(errors, level, accuracy)
        from scipy.special import stdtrit

        distance = errors * -float(stdtrit(self._freedom, (1 - level) / 2))
        return Widths(errors, distance, distance, accuracy)


class QuasiEstimator:
    """Fisher's variances times the dispersion."""

    in_doubt = concentrated = 0

    def __init__(self, ratings: "Ratings") -> None:
        information = Information(ratings)
        self._dispersion = dispersion(information)
        self._covariance = Covariance(informative_part(information, self._dispersion.pooled))

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Widths:
        variances, accuracy = self._covariance.of_levels(anchor, seed)
        everyone = np.arange(len(variances))
        factors = self._dispersion.of_players if anchor is None else self._dispersion.of_gaps(everyone, anchor)
        return _normal(np.sqrt(factors * variances), level, accuracy)

    def of_effects(self, level: float) -> Widths:
        return _normal(math.sqrt(self._dispersion.pooled) * self._covariance.errors_of_effects(), level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        variances = self._dispersion.of_gaps(first, second) * self._covariance.of_gaps(first, second)
        return _confidence(self._covariance.ratings, first, second, variances)


class PosteriorEstimator:
    """For ratings that come with their own standard errors, which are taken to be independent."""

    in_doubt = concentrated = 0

    def __init__(self, ratings: "Ratings") -> None:
        self._ratings, self._errors = ratings, np.asarray(ratings.standard_error)

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Widths:
        if anchor is None:
            return _normal(self._errors, level)
        return _normal(np.hypot(self._errors, self._errors[anchor]) * (np.arange(len(self._errors)) != anchor), level)

    def of_effects(self, level: float) -> Widths:
        return _normal(np.full(len(self._ratings.parameters), np.nan), level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        return _confidence(self._ratings, first, second, self._errors[first] ** 2 + self._errors[second] ** 2)


class SandwichEstimator:
    """A share with mean p has a variance of at most p (1 - p), so independent games need no widening past Fisher's."""

    def __init__(self, ratings: "Ratings") -> None:
        self._ratings, self._sandwich = ratings, Sandwich(ratings)
        self._sample = sample = self._sandwich.sample
        is_capped = not is_clustered(ratings.comparisons) and ratings.law == LOGISTIC
        self._fisher = Covariance(self._sandwich.information) if is_capped else None
        self.in_doubt, self.concentrated = int(sample.in_doubt.sum()), int(sample.is_concentrated.sum())

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Widths:
        variances, accuracy = self._sandwich.of_levels(anchor, seed)
        widths = self._student(np.sqrt(variances), _units_against(self._sample.units, anchor), level, accuracy)
        if self._fisher is None:
            return widths
        return _capped(widths, np.sqrt(np.maximum(variances, self._fisher.of_levels(anchor, seed)[0])), level)

    def of_effects(self, level: float) -> Widths:
        errors, units = self._sandwich.errors_of_effects(), np.array([self._sample.total_units])
        widths = self._student(errors, units, level)
        if self._fisher is not None:
            # Fitting k numbers to N games shrinks their residuals; the jackknife restores them by about N / (N - k).
            distance = widths.above * _inflation(units / self._sandwich.model.size) ** 2
            most = np.maximum(errors, self._fisher.errors_of_effects())
            widths = _capped(widths._replace(above=distance), most, level)
        return _at_least_assumed(widths, self._ratings, self._sample, level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        units, variances = self._sample.units, self._sandwich.of_gaps(first, second)
        chances = _confidence(self._ratings, first, second, variances, np.minimum(units[first], units[second]))
        if self._fisher is None:
            return chances
        bounds = _confidence(self._ratings, first, second, np.maximum(variances, self._fisher.of_gaps(first, second)))
        return np.where(bounds > 0.5, np.maximum(chances, bounds), np.minimum(chances, bounds))

    def _student(self, errors: Floats, units: Floats, level: float, accuracy: float = 0.0) -> Widths:
        """The usual standard errors, corrected for the units in all, and intervals that allow for each one's own."""
        distance = errors * _inflation(units) * _student_quantile(level, units)
        return Widths(errors * _inflation(np.array(self._sample.n_units)), distance, distance, accuracy)


class BootstrapEstimator:
    """``draws`` has a row of levels and effects for each resample. ``is_centred`` takes out each group's mean."""

    concentrated = 0

    def __init__(self, ratings: "Ratings", sample: EffectiveSample, draws: Floats, is_centred: bool) -> None:
        self._ratings, self._sample = ratings, sample
        # Errors are measured against any anchors, or else against the mean, even where the levels have a true zero.
        self._is_centred = (
            is_centred or len(ratings.comparisons.games.uneven_rows()) > 0
        ) and not ratings.model.anchors
        self._levels, self._effects = np.hsplit(draws, [len(ratings.groups)])
        self.in_doubt = int(sample.in_doubt.sum())

    def of_levels(self, level: float, anchor: int | None, seed: int) -> Widths:
        centre, groups, draws, in_doubt = (
            self._ratings.levels,
            self._ratings.groups,
            self._levels,
            self._sample.in_doubt,
        )
        if self._is_centred or anchor is not None:
            centre, draws = against(centre, groups, anchor), np.array([against(row, groups, anchor) for row in draws])
        if anchor is None and self._ratings.reason and (self._is_centred or self._ratings.model.normalise is mean_zero):
            origin, slots = self._ratings.fitted_prior.shares_of_origin(groups), groups + 1
            draws = draws - np.array([sum_by(slots, origin * (row - centre)) for row in draws])[:, slots]
        units = _units_against(self._sample.resampled_units, anchor)
        widths = _percentiles(draws, centre, units, in_doubt | (anchor is not None and in_doubt[anchor]), level)
        if in_doubt.any() and not self._ratings.model.is_pairwise_logistic(self._ratings.comparisons):
            # The resamples made up no other results for these players, so the likelihood must speak for them.
            least = FisherEstimator(self._ratings).of_levels(level, anchor, seed)
            for column, floor in zip(widths[:3], least[:3], strict=True):
                np.fmax(column, floor, out=column, where=in_doubt)
        is_unseen = (units < LEAST_UNITS) & (np.arange(len(groups)) != anchor) & ~np.isnan(centre)
        for column in widths[:3]:
            column[is_unseen] = np.inf
            column[group_sizes(groups) == 1] = np.nan
        return widths

    def of_effects(self, level: float) -> Widths:
        widths = _percentiles(self._effects, self._ratings.effects, np.array([self._sample.total_units]), False, level)
        return _at_least_assumed(widths, self._ratings, self._sample, level)

    def confidence(self, first: Ints, second: Ints) -> Floats:
        draws, each = self._levels, self._sample.resampled_units
        batches = np.array_split(np.array([first, second]), 1 + len(first) * len(draws) // DRAWS_AT_ONCE, axis=1)
        variances = np.concatenate([np.var(draws[:, i] - draws[:, j], axis=0, ddof=1) for i, j in batches])
        units = np.minimum(each[first], each[second])
        return _confidence(self._ratings, first, second, np.where(units < LEAST_UNITS, np.inf, variances), units)


def _normal(errors: Floats, level: float, accuracy: float = 0.0) -> Widths:
    distance = errors * _normal_quantile(level)
    return Widths(errors, distance, distance, accuracy)


def _capped(widths: Widths, errors: Floats, level: float) -> Widths:
    """A symmetric spread, made no wider than the normal one with these standard errors."""
    distance = np.minimum(widths.above, errors * _normal_quantile(level))
    return widths._replace(below=distance, above=distance)


def _percentiles(draws: Floats, centre: Floats, units: Floats, is_mirrored: Any, level: float) -> Widths:
    """The percentile interval, stretched as Student's is beyond the normal one.

    No resample can improve on a perfect record, so a player in doubt gets the longer arm on both sides.
    """
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    below, above = (centre - low).clip(min=0), (high - centre).clip(min=0)
    below, above = np.where(is_mirrored, np.maximum(below, above), [below, above])
    stretch = _inflation(units) * _student_quantile(level, units) / _normal_quantile(level)
    return Widths(draws.std(axis=0, ddof=1), stretch * below, stretch * above, 1 / math.sqrt(2 * len(draws)))


def _at_least_assumed(widths: Widths, ratings: "Ratings", sample: EffectiveSample, level: float) -> Widths:
    """When there are too few clusters to measure the effects' spread, suppose each to be copies of one game."""
    if sample.total_units > FEW_UNITS or not len(ratings.effects):
        return widths
    worst = _normal(Covariance(Information(ratings)).errors_of_effects() * math.sqrt(sample.total_size), level)
    errors, below, above = np.maximum(widths[:3], worst[:3])
    return Widths(errors, below, above)


def _confidence(
    ratings: "Ratings", first: Ints, second: Ints, variances: Floats, units: Floats | None = None
) -> Floats:
    """The distribution function at each gap over its standard error: Student's if units are given, or else normal."""
    from scipy.special import ndtr, stdtr

    ratios = _ratios(ratings, first, second, variances)
    return np.asarray(ndtr(ratios) if units is None else stdtr(_freedom(units), ratios / _inflation(units)))


def _ratios(ratings: "Ratings", first: Ints, second: Ints, variances: Floats) -> Floats:
    ratios: Floats = (ratings.levels[first] - ratings.levels[second]) / np.sqrt(variances.clip(min=1e-300))
    return ratios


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
