"""Refit the ratings to units drawn with replacement. Resample k depends only on the data, the seed and k."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games
from sinkrank.data.groups import Groups, wins_within
from sinkrank.data.rows import apart, lower_first, with_wins, within_groups
from sinkrank.errors import ConvergenceError, InputError
from sinkrank.ratings.inference import _resample
from sinkrank.ratings.inference.covariance import Information
from sinkrank.ratings.inference.units import EffectiveSample
from sinkrank.ratings.likelihood.objective import Likelihood, Terms
from sinkrank.ratings.models.fitting import fit
from sinkrank.report.progress import Progress, reporter
from sinkrank.results import Bools, Floats, Ints
from sinkrank.underflow import allow_underflow

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings

MAX_TABLE = 1 << 22  # 32 random bits then pick each with a chance that is right to 0.1%
TABLE_PER_UNIT = 60  # beyond which a binomial draw for each unit is quicker
MAX_SHARED_HESSIAN = 1000
BATCH_WORK = 4_000_000
MAX_TASKS = 32
PSEUDO_OUTCOME = 0.9  # the share for a result that is made up, short of 1 so that it needs no prior


class Draws(NamedTuple):
    """A row for each resample: the levels and then the effects, and whether it needed more prior than the full fit."""

    values: Floats
    needed_prior: Bools


class Resampler:
    """Row k of ``games`` is one copy of a game of unit ``units[k]``. The ballots are the last units.

    Identical independent games are one unit with a count, so the form and order of the rows do not matter.
    """

    def __init__(self, ratings: "Ratings", sample: EffectiveSample, seed: int) -> None:
        data, n = ratings.comparisons, len(ratings.groups)
        self._is_pairwise_logistic = ratings.model.is_pairwise_logistic(data)
        games = within_groups(data.games.timeless(), ratings.groups)
        games = games if ratings.model.law.reads_margins else replace(games, margin=None)
        has_sides = ratings.has_advantage or bool(ratings.coefficients)
        alone, clustered = apart(games if has_sides else lower_first(games), n, ratings.has_advantage)
        self.games = replace(alone, weight=np.ones(len(alone)), cluster=None, cluster_names=())
        self.units, counts = np.arange(len(alone), dtype=np.int64), [alone.weight]
        if clustered.cluster is not None:
            is_used = np.bincount(clustered.cluster) > 0
            self.games = self.games.followed_by(replace(clustered, cluster=None, cluster_names=()))
            self.units = np.append(self.units, len(alone) - 1 + is_used.cumsum()[clustered.cluster])
            counts.append(np.ones(np.count_nonzero(is_used)))
        self._first_ballot = sum(map(len, counts))
        self.counts = np.concatenate([*counts, *(ballots.counts for ballots in data.ballots)])
        self.sample, self.seed = sample, seed
        self._draw_table = _draw_table(self.counts)
        self._shortcut = self._shared_hessian(ratings)
        # Only what a refit needs is kept, since an executor may have to send this object to other machines.
        bare = replace(data, names=range(n), games=self.games.select(self.units[:0]))
        self.ratings = replace(ratings, comparisons=bare)

    def __getstate__(self) -> bytes:
        """In one piece, since an executor that sent the arrays separately might not keep them aligned."""
        return pickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    @property
    def batch_size(self) -> int:
        work = len(self.games) + len(self.counts) + len(self.ratings.groups) ** 2 * bool(self._shortcut)
        work += 0 if self._draw_table is None else len(self._draw_table) // 20
        return int(np.clip(BATCH_WORK // (work + 1), 2, 100 if self._shortcut else 10))

    @allow_underflow
    def run(self, first: int, last: int) -> Draws:
        return _joined([self._batch(k, min(k + self.batch_size, last)) for k in range(first, last, self.batch_size)])

    def _batch(self, first: int, last: int) -> Draws:
        counts, n = self._draw(first, last), len(self.ratings.groups)
        if self._shortcut:
            values = self._shortcut(counts, n)[:, :n]
        else:
            values = np.full((last - first, n + len(self.ratings.effects)), np.inf)
        needed_prior = np.zeros(last - first, bool)
        is_left = ~np.isfinite(values).all(axis=1)
        values[~is_left] -= values[~is_left].mean(axis=1, keepdims=True)
        for row in np.flatnonzero(is_left).tolist():
            values[row], needed_prior[row] = self._refit(self._resampled(counts[row], first + row))
        return Draws(values, needed_prior)

    def _draw(self, first: int, last: int) -> Floats:
        if self._draw_table is not None:
            key = int(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0])
            return _resample.draw(self._draw_table, len(self.counts), key, first, last)
        total = float(self.counts.sum())
        n_draws, chances = int(np.clip(round(total), 1, 10**18)), self.counts / total
        drawn = [np.random.default_rng([self.seed, k, 0]).multinomial(n_draws, chances) for k in range(first, last)]
        counts: Floats = np.array(drawn, np.float64) * (total / n_draws)
        return counts

    def _resampled(self, counts: Floats, number: int) -> Comparisons:
        games, labels = replace(self.games, weight=self.games.weight * counts.take(self.units)), self.ratings.groups
        counts, parts = counts[self._first_ballot :], []
        for ballots in self.ratings.comparisons.ballots:
            own, counts = np.split(counts, [len(ballots.counts)])
            parts.append(replace(ballots, counts=own))
        if not self._is_pairwise_logistic:
            return replace(self.ratings.comparisons, games=games, ballots=tuple(parts))
        for ballots in parts:
            games = with_wins(games, wins_within(ballots.tally(len(labels)), labels))
        games = self._with_doubt(games, number) if self.sample.in_doubt.any() else games
        return replace(self.ratings.comparisons, games=games, ballots=())

    def _with_doubt(self, games: Games, number: int) -> Games:
        """Each component turns each of its G units against the others into wins, or losses, with chance 1 / (2 G + 4).

        Counting both sides of a game, a result that was never seen gets the chance 1 / (G + 2) of Laplace's rule.
        """
        rng, units = np.random.default_rng([self.seed, number, 1]), self.sample.component_units.round().astype(np.int64)
        n_changed = rng.binomial(units, 1 / (units + 2))
        changed, won = n_changed / units, rng.binomial(n_changed, 0.5) / units
        rows, first, second = self.sample.between_components(games)
        kept, result = (1 - changed[first]) * (1 - changed[second]), games.in_full().result.copy()
        share = (won[first] + (changed - won)[second]) / (changed[first] + changed[second]).clip(min=1e-300)
        result[rows] = kept * result[rows] + (1 - kept) * share.clip(1 - PSEUDO_OUTCOME, PSEUDO_OUTCOME)
        return replace(games, result=result)

    def _refit(self, data: Comparisons) -> tuple[Floats, bool]:
        """Rate within the full fit's groups, and say whether that took more of a prior than the full fit had."""
        ratings, labels = self.ratings, self.ratings.groups
        groups = Groups(int(labels.max()) + 1, labels, wins_within(ratings.model.results(data), labels))
        prior = "auto" if ratings.prior == 0 or ratings.reason else ratings.prior
        (levels, effects), taken = fit(ratings.model, data, groups, prior, is_resample=True)
        return np.append(levels, effects), bool(taken.reason) and not ratings.reason

    def _shared_hessian(self, ratings: "Ratings") -> Callable[[Floats, int], Floats] | None:
        """The kernel that refits plain Bradley-Terry from the full fit without forming another Hessian."""
        is_plain = self._is_pairwise_logistic and "fisher" in ratings.model.interval_methods
        is_plain = is_plain and not ratings.parameters and not ratings.comparisons.ballots
        is_one_component = not ratings.groups.any() and not self.sample.in_doubt.any()
        if not (is_plain and is_one_component and len(ratings.groups) <= MAX_SHARED_HESSIAN):
            return None
        try:
            inverse = Information(ratings).inverse
        except ConvergenceError:
            return None
        model = Likelihood(Terms(self.games), ratings.groups, float(ratings.prior))
        games, (pairs, places) = model.design.games, model.design.pairing
        start = model.point(ratings.levels, ratings.effects)
        units = np.append(self.units, np.full(len(games) - len(model.real), -1))
        columns = games.a, games.b, places, units, games.result, games.weight
        return partial(_resample.refit, pairs.indptr, pairs.indices, *columns, inverse, start)


def resample(resampler: Resampler, count: int, executor: Executor | None, progress: Progress) -> Draws:
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor, not {executor!r}")
    done, parts = 0, {}
    with reporter(progress, "Resampled", count) as report:
        for first, part in _finished_parts(resampler, count, executor):
            parts[first], done = part, done + len(part.values)
            report(done)
    return _joined([parts[first] for first in sorted(parts)])


def _finished_parts(resampler: Resampler, count: int, executor: Executor | None) -> Iterator[tuple[int, Draws]]:
    size = resampler.batch_size if executor is None else -(-count // MAX_TASKS)
    spans = [(first, min(first + size, count)) for first in range(0, count, size)]
    if executor is None:
        yield from ((first, resampler.run(first, last)) for first, last in spans)
        return
    futures = {executor.submit(Resampler.run, resampler, first, last): first for first, last in spans}
    try:
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()


def _draw_table(counts: Floats) -> Ints | None:
    """Each unit's number as often as it was seen, to draw from uniformly, if the counts are whole and small."""
    if counts.sum() > min(MAX_TABLE, TABLE_PER_UNIT * len(counts)) or (counts != counts.round()).any():
        return None
    return np.arange(len(counts), dtype=np.int32).repeat(counts.astype(np.int64))


def _joined(parts: list[Draws]) -> Draws:
    return parts[0] if len(parts) == 1 else Draws(*map(np.concatenate, zip(*parts, strict=True)))
