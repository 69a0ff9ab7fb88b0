"""The automatic prior, which gives a finite rating to those who lack one and barely moves anyone else.

In each group, the *provisional* players are those whom a method cannot rate from the games alone, and the others are
*established*. Two fits are made: of everybody with a prior of 1, and of the established players among themselves with
none. The ratings are their weighted mean. If the provisional players are a share s of the group and take part in a
share g of its games, the fit with the prior has the weight min(1, (s g / SPARSE)^2).

Both shares are large only where the data is sparse, and there a prior improves every rating. A few newcomers, or one
team that lost all season, leave the weight near 0, where a prior would flatten divisions and ladders.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sinkrank.data.groups import Groups, among
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Bools, Floats, Ints, sum_by

Prior = float | str
Estimates = tuple[Floats, Floats]  # the players' levels, and the effects

SPARSE = 0.005  # from this s g on, held-out games of football and tennis are predicted best with the whole prior
LEAST_WEIGHT = 1e-50  # in a resample, a provisional player may have no games
VIRTUAL_GAMES = 2  # that a prior of 1 gives each player


class FittedPrior(NamedTuple):
    """The prior of one fit. If it was chosen automatically, ``reason`` says why, and the arrays are there."""

    stated: Prior
    reason: str = ""
    weights: Floats | None = None  # for each group, of the fit with a prior
    is_provisional: Bools | None = None

    @classmethod
    def automatic(cls, groups: Groups, is_provisional: Bools, reason: str) -> "FittedPrior":
        n_groups, labels, wins = groups
        results, marks = Operator(wins), is_provisional.astype(np.float64)
        played = np.add(*results.sums())
        against_provisional = np.add(*results.products(marks, marks))

        def totals(values: Floats | Bools) -> Floats:
            return sum_by(labels + 1, values.astype(np.float64), n_groups + 1)[1:]

        # A game between two provisional players is in both of their records, and so counts half in each.
        their_games = totals(is_provisional * (played - against_provisional / 2))
        all_games = totals(played) / 2
        of_games = np.divide(their_games, all_games, out=np.ones(n_groups), where=all_games > 0)
        of_players = totals(is_provisional) / totals(labels >= 0)
        weights = ((of_players * of_games / SPARSE) ** 2).clip(LEAST_WEIGHT, 1)
        return cls(1, reason, np.where(of_players > 0, weights, 0), is_provisional)

    def shares_of_origin(self, labels: Ints) -> Floats:
        """Each player's share in the mean against which a group's errors are measured.

        Under the automatic prior that is the established players' mean, or one newcomer would widen all intervals.
        """
        shares = np.ones(len(labels)) if self.is_provisional is None else np.where(self.is_provisional, LEAST_WEIGHT, 1)
        shares /= sum_by(labels + 1, shares)[labels + 1]
        return shares

    def virtual_wins(self, labels: Ints) -> Floats:
        """How much of each player's prior counts as evidence in standard errors.

        A mean of two fits keeps most of the variance of the one without a prior, so the weight is squared.
        """
        if self.weights is None:
            return np.full(len(labels), float(self.stated))
        return _of_players(self.weights, labels) ** 2


def fit_under(
    prior: FittedPrior,
    groups: Groups,
    fit: Callable[[Groups, Prior], Estimates],
    normalise: Callable[[Floats], Floats],
    *,
    has_effects: bool,
) -> Estimates:
    """Call ``fit`` once for a stated prior, or take the mean of two fits. ``normalise`` rescales one group's levels."""
    if prior.weights is None or prior.is_provisional is None or prior.weights.min() == 1:
        return fit(groups, prior.stated)
    labels, weights = groups.labels, _of_players(prior.weights, groups.labels)
    is_established = (labels >= 0) & ~prior.is_provisional & (weights < 1)
    # Groups share the effects, so with those the fit needs all of them.
    pulled, pulled_effects = fit(groups if has_effects else among(groups, weights > 0), 1)
    plain, plain_effects = fit(among(groups, is_established), 0)
    levels = np.where(weights > 0, pulled, plain)
    is_mixed = (weights > 0) & (weights < 1)
    shifts = _shifts(groups, np.where(is_established & is_mixed, plain - pulled, np.nan))
    levels[is_mixed] += ((1 - weights) * shifts)[is_mixed]
    for label in np.unique(labels[is_mixed]).tolist():
        levels[labels == label] = normalise(levels[labels == label])
    if not has_effects:
        return levels, plain_effects
    weight = np.average(weights, weights=np.add(*Operator(groups.wins).sums()))
    return levels, plain_effects + weight * (pulled_effects - plain_effects)


def _shifts(groups: Groups, known: Floats) -> Floats:
    """How far each level moves when the prior is taken away, given that for the established players and NaN otherwise.

    A provisional player moves with their opponents, on average. Virtual and provisional ones move with the group.
    """
    slots, is_known = groups.labels + 1, ~np.isnan(known)
    of_group = (sum_by(slots, np.where(is_known, known, 0)) / sum_by(slots, 1.0 * is_known).clip(min=1))[slots]
    beyond_group = np.where(is_known, known - of_group, 0)
    results = Operator(groups.wins)
    of_opponents = np.add(*results.products(beyond_group, beyond_group)) / (np.add(*results.sums()) + VIRTUAL_GAMES)
    return np.where(is_known, known, of_group + of_opponents)


def _of_players(of_groups: Floats, labels: Ints) -> Floats:
    return np.where(labels >= 0, of_groups[labels], 0)
