"""Refit the ratings to units drawn with replacement. Resample k depends only on the data, the seed and k."""

import pickle
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, as_completed
from dataclasses import fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sinkrank.errors import ConvergenceError, InputError, NoSolutionError
from sinkrank.graph.structure.components import connected_labels
from sinkrank.ratings.inference import _resample
from sinkrank.ratings.inference.covariance import Information
from sinkrank.data.rows import apart, lower_first, with_wins, within_groups
from sinkrank.ratings.inference.units import Evidence
from sinkrank.ratings.result import Fitted
from sinkrank.data.games import Games
from sinkrank.data.groups import Groups, wins_within
from sinkrank.ratings.models.likelihood import Likelihood, fit_effects
from sinkrank.ratings.models.table import checked_method, fit
from sinkrank.underflow import allow_underflow
from sinkrank.results import Bools, Floats, Ints

Progress = Callable[[int, int], object] | bool | None

MAX_TICKETS = 1 << 22  # 32 random bits then pick each with a chance that is right to 0.1%
TICKETS_PER_UNIT = 60  # beyond which a binomial draw for each unit is quicker
MAX_SHARED_HESSIAN = 1000
BATCH_WORK = 4_000_000
MAX_TASKS = 32
ROUT = 0.9  # the share for a result that is made up, short of 1 so that it needs no prior
RIDGE = 0.5  # the curvature of one virtual win and one virtual loss
PATIENCE_SECONDS = 2


class Draws(NamedTuple):
    """A row for each resample: the levels and then the effects, and whether it needed more prior than the full fit."""

    values: Floats
    needed_prior: Bools


class Resampler:
    """Row k of ``games`` is one copy of a game of unit ``units[k]``. The ballots are the last units.

    Identical independent games are one unit with a count, so the form and order of the rows do not matter.
    """

    def __init__(self, fitted: Fitted, evidence: Evidence, seed: int) -> None:
        data, n = fitted.comparisons, len(fitted.groups)
        games = within_groups(data.games, fitted.groups)
        alone, clustered = apart(games if len(fitted.effects) else lower_first(games), n, fitted.has_advantage)
        self.games = replace(alone, weight=np.ones(len(alone)), cluster=None, cluster_names=())
        self.units, counts = np.arange(len(alone), dtype=np.int64), [alone.weight]
        if clustered.cluster is not None:
            is_used = np.bincount(clustered.cluster) > 0
            self.games = self.games.followed_by(replace(clustered, cluster=None, cluster_names=()))
            self.units = np.append(self.units, len(alone) - 1 + is_used.cumsum()[clustered.cluster])
            counts.append(np.ones(np.count_nonzero(is_used)))
        self._first_ballot = sum(map(len, counts))
        self.counts = np.concatenate([*counts, *(ballots.counts for ballots in data.ballots)])
        self.evidence, self.seed = evidence, seed
        self._tickets = _tickets(self.counts)
        self._shortcut = self._shared_hessian(fitted)
        # Only what a refit needs is kept, since an executor may have to send this object to other machines.
        bare = replace(data, names=(), games=self.games.select(self.units[:0]))
        self.fitted = replace(Fitted(*(getattr(fitted, item.name) for item in fields(Fitted))), comparisons=bare)

    def __getstate__(self) -> bytes:
        """In one piece, since an executor that sent the arrays separately might not keep them aligned."""
        return pickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    @property
    def batch_size(self) -> int:
        work = len(self.games) + len(self.counts) + len(self.fitted.groups) ** 2 * bool(self._shortcut)
        work += 0 if self._tickets is None else len(self._tickets) // 20
        return int(np.clip(BATCH_WORK // (work + 1), 2, 100 if self._shortcut else 10))

    @allow_underflow
    def run(self, first: int, last: int) -> Draws:
        return _joined([self._batch(k, min(k + self.batch_size, last)) for k in range(first, last, self.batch_size)])

    def _batch(self, first: int, last: int) -> Draws:
        counts, n = self._draw(first, last), len(self.fitted.groups)
        if self._shortcut:
            values = self._shortcut(counts, n)[:, :n]
        else:
            values = np.full((last - first, n + len(self.fitted.effects)), np.inf)
        needed_prior = np.zeros(last - first, bool)
        is_left = ~np.isfinite(values).all(axis=1)
        values[~is_left] -= values[~is_left].mean(axis=1, keepdims=True)
        for row in np.flatnonzero(is_left).tolist():
            values[row], needed_prior[row] = self._refit(self._resampled(counts[row], first + row))
        return Draws(values, needed_prior)

    def _draw(self, first: int, last: int) -> Floats:
        if self._tickets is not None:
            key = int(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0])
            return _resample.draw(self._tickets, len(self.counts), key, first, last).astype(np.float64)
        total = float(self.counts.sum())
        n_draws, chances = int(np.clip(round(total), 1, 10**18)), self.counts / total
        drawn = [np.random.default_rng([self.seed, k, 0]).multinomial(n_draws, chances) for k in range(first, last)]
        counts: Floats = np.array(drawn, np.float64) * (total / n_draws)
        return counts

    def _resampled(self, counts: Floats, number: int) -> Games:
        games, labels = replace(self.games, weight=self.games.weight * counts.take(self.units)), self.fitted.groups
        counts = counts[self._first_ballot :]
        for ballots in self.fitted.comparisons.ballots:
            own, counts = np.split(counts, [len(ballots.counts)])
            games = with_wins(games, wins_within(replace(ballots, counts=own).tally(len(labels)), labels))
        return self._with_doubt(games, number) if self.evidence.in_doubt.any() else games

    def _with_doubt(self, games: Games, number: int) -> Games:
        """Each camp turns each of its G units against the others into wins, or losses, with chance 1 / (2 G + 4).

        Counting both sides of a game, a result that was never seen gets the chance 1 / (G + 2) of Laplace's rule.
        """
        rng, units = np.random.default_rng([self.seed, number, 1]), self.evidence.camp_units.round().astype(np.int64)
        n_changed = rng.binomial(units, 1 / (units + 2))
        changed, won = n_changed / units, rng.binomial(n_changed, 0.5) / units
        rows, first, second = self.evidence.between_camps(games)
        kept, result = (1 - changed[first]) * (1 - changed[second]), games.in_full().result.copy()
        share = (won[first] + (changed - won)[second]) / (changed[first] + changed[second]).clip(min=1e-300)
        result[rows] = kept * result[rows] + (1 - kept) * share.clip(1 - ROUT, ROUT)
        return replace(games, result=result)

    def _refit(self, games: Games) -> tuple[Floats, bool]:
        """Rate within the full fit's groups. The prior holds together any that the resample has split."""
        fitted, labels = self.fitted, self.fitted.groups
        method, diagonal = checked_method(fitted.method, fitted.prior, fitted.epsilon), fitted.comparisons.diagonal
        groups = Groups(int(labels.max()) + 1, labels, games.tally(len(labels)))
        needs_prior = fitted.prior == 0 and bool(
            connected_labels(groups.wins)[0] > groups.n_groups + np.count_nonzero(labels < 0)
            or method.obstacle(groups, diagonal) is not None
        )
        prior = 1 if needs_prior else fitted.prior
        if not len(fitted.effects):
            return fit(method, groups, diagonal, prior), needs_prior
        start = fitted.levels, fitted.effects
        try:
            return np.append(*fit_effects(games, labels, float(prior), fitted.has_advantage, start)), needs_prior
        except (NoSolutionError, ConvergenceError):
            return np.append(*fit_effects(games, labels, float(prior or 1), fitted.has_advantage, None, RIDGE)), True

    def _shared_hessian(self, fitted: Fitted) -> Callable[[Floats, int], Floats] | None:
        """The kernel that refits plain Bradley-Terry from the full fit without forming another Hessian."""
        is_plain = fitted.method == "bradley_terry" and not len(fitted.effects) and not fitted.comparisons.ballots
        is_one_camp = not fitted.groups.any() and not self.evidence.in_doubt.any()
        if not (is_plain and is_one_camp and len(fitted.groups) <= MAX_SHARED_HESSIAN):
            return None
        try:
            inverse = Information(fitted).inverse
        except ConvergenceError:
            return None
        model = Likelihood(self.games, fitted.groups, float(fitted.prior), False)
        games, (pairs, places), start = model.games, model.pairing, model.point(fitted.levels, fitted.effects)
        units = np.append(self.units, np.full(len(games) - model.n_real, -1))
        columns = games.a, games.b, places, units, games.result, games.weight
        return partial(_resample.refit, pairs.indptr, pairs.indices, *columns, inverse, start)


def resample(resampler: Resampler, count: int, executor: Executor | None, progress: Progress) -> Draws:
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor, not {executor!r}")
    report, done, parts = _reporter(progress), 0, {}
    for first, part in _finished_parts(resampler, count, executor):
        parts[first], done = part, done + len(part.values)
        report(done, count)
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


def _reporter(progress: Progress) -> Callable[[int, int], object]:
    if callable(progress):
        return progress
    if progress not in (None, True, False):
        raise InputError(f"progress must be True, False, None or a function of two numbers, not {progress!r}")
    is_wanted = sys.stderr is not None and sys.stderr.isatty() if progress is None else progress
    due = time.monotonic() + (PATIENCE_SECONDS if progress is None else 0)

    def report(done: int, count: int) -> None:
        if is_wanted and time.monotonic() >= due:
            print(f"\rResampled {done:,} of {count:,}", end="\n" * (done == count), file=sys.stderr, flush=True)

    return report


def _tickets(counts: Floats) -> Ints | None:
    """Each unit's number as often as it was seen, if the counts are whole and small."""
    if counts.sum() > min(MAX_TICKETS, TICKETS_PER_UNIT * len(counts)) or (counts != counts.round()).any():
        return None
    return np.arange(len(counts), dtype=np.int32).repeat(counts.astype(np.int64))


def _joined(parts: list[Draws]) -> Draws:
    return parts[0] if len(parts) == 1 else Draws(*map(np.concatenate, zip(*parts, strict=True)))
