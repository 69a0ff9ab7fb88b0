"""The Plackett-Luce likelihood: a ranking is a series of choices, each in proportion to the strengths that are left.

Ties follow Efron's rule for Cox regression. A tie for last place says only that those players lost to the others, so
the likelihood of a winner among several, or of the top k, is exact.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sinkrank.data import _ballots
from sinkrank.data.ballots import PAIRS_PER_BATCH, Ballots
from sinkrank.data.games import MAX_PAIRS
from sinkrank.errors import ConvergenceError, InputError
from sinkrank.matrix import Dense, Sparse
from sinkrank.ratings.likelihood import _rankings
from sinkrank.ratings.likelihood.curvature import Pairs
from sinkrank.results import Floats, Ints, sum_by

WIDEST = 600  # levels further apart have strengths whose squares leave the range of float64


class Rankings:
    """Ballots whose candidates are nodes. Those of ballot k before position ``ends[k]`` were chosen in turn."""

    def __init__(self, ballots: Ballots, ends: Ints, n_nodes: int) -> None:
        self.ballots, self.ends, self.n_nodes = ballots, ends, n_nodes
        self.kernel = _rankings.Rankings(
            ballots.starts,
            ends,
            ballots.choices,
            ballots.levels,
            ballots.counts,
            len(ballots.candidates),
            ballots.unranked_last,
        )

    def at(self, levels: Floats) -> "RankingsAt":
        return RankingsAt(self, levels)

    def on_nodes(self, values: Floats) -> Floats:
        """Spread a value for each candidate over all the nodes."""
        spread = np.zeros(self.n_nodes)
        spread[self.ballots.candidates] = values
        return spread


class RankingsAt:
    """The gradient of the log-likelihood at some levels, and minus its Hessian as a ``Term``.

    With the strengths w, and each choice's total strength S and row f of shares in it (``_rankings``), the Hessian is
    diag(expected choices) - sum over choices of (w f)(w f)' / S^2.
    """

    def __init__(self, rankings: Rankings, levels: Floats) -> None:
        own = levels[rankings.ballots.candidates]
        if np.ptp(own) > WIDEST:
            raise ConvergenceError(f"the strengths span more than a factor of exp({WIDEST}); give a prior")
        self._rankings, self._levels = rankings, own - (own.min() + own.max()) / 2
        self._strengths = w = np.exp(self._levels)
        chosen, per_strength, per_square, self._stiffness = rankings.kernel.evaluate(w)
        self._chosen, self._expected = chosen, w * per_strength
        self.gradient = rankings.on_nodes(chosen - self._expected)
        self.diagonal = rankings.on_nodes(np.maximum(self._expected - w * w * per_square, 1e-16 * self._expected))

    def times(self, vector: Floats) -> Floats:
        own, w = vector[self._rankings.ballots.candidates], self._strengths
        return self._rankings.on_nodes(
            self._expected * own - w * self._rankings.kernel.product(self._stiffness, w * own)
        )

    def to_array(self) -> Floats:
        return self.pairs.to_array()

    @property
    def log_likelihood(self) -> float:
        """The stiffness of a choice is count / S^2, and it is 0 where there is no choice."""
        ballots = self._rankings.ballots
        counts = ballots.counts.repeat(np.diff(ballots.starts))[self._stiffness > 0]
        totals = np.log(counts / self._stiffness[self._stiffness > 0]) / 2
        return float(self._chosen @ self._levels - counts @ totals)

    @cached_property
    def pairs(self) -> Pairs:
        """The same matrix as the Laplacian that it is."""
        ballots, n = self._rankings.ballots, self._rankings.n_nodes
        n_candidates, lengths = len(ballots.candidates), np.diff(ballots.starts).astype(np.float64)
        n_pairs = n_candidates**2 if ballots.unranked_last else min(float(lengths @ lengths), n**2)
        if n_pairs > 2 * MAX_PAIRS:
            raise InputError(f'the rankings compare about {n_pairs / 2:,.0f} pairs; use method="bootstrap"')
        if ballots.unranked_last:
            columns = np.array([self.times(np.eye(1, n, k)[0]) for k in range(n)])
            return Pairs(Dense(np.triu(-columns, 1).clip(min=0)).to_sparse())
        return Pairs(sum(self._batches_of_pairs(lengths), Sparse.from_diagonal(np.zeros(n)).without_diagonal()))

    def _batches_of_pairs(self, lengths: Floats) -> Iterator[Sparse]:
        ballots, n = self._rankings.ballots, self._rankings.n_nodes
        above, among = self._rankings.kernel.shared_stiffness(self._stiffness)
        nodes, strengths = ballots.candidates[ballots.choices], self._strengths[ballots.choices]
        firsts = np.flatnonzero(np.diff((lengths**2).cumsum() // (8 * PAIRS_PER_BATCH), prepend=-1)).tolist()
        positions = np.arange(len(nodes), dtype=np.int32)
        for first, last in zip(firsts, [*firsts[1:], len(lengths)], strict=True):
            i, j, share, _ = _ballots.expand(ballots.starts[first : last + 1], positions, ballots.levels)
            weights = strengths[i] * strengths[j] * np.where(share == 1, above[i], among[i])
            yield Sparse.from_triples(np.minimum(nodes[i], nodes[j]), np.maximum(nodes[i], nodes[j]), weights, (n, n))


def rankings_within(parts: Sequence[Ballots], labels: Ints, node_of: Ints, n_nodes: int) -> list[Rankings]:
    """Split each ballot by group, and leave out the players who have no node."""
    found = []
    for whole in parts:
        ballots, ends = _with_choices(whole)
        groups = np.where(node_of[ballots.candidates] >= 0, labels[ballots.candidates], -1)
        if groups.min(initial=0) == groups.max(initial=0) >= 0:
            pieces = [(ballots, ends)]
        elif ballots.unranked_last:  # each group has its own unranked candidates
            pieces = [
                _split(ballots, ends, np.where(groups == label, 0, -1)) for label in np.unique(groups[groups >= 0])
            ]
        else:
            pieces = [_split(ballots, ends, groups)]
        found += [Rankings(part.renumbered(node_of), own, n_nodes) for part, own in pieces if len(part.choices)]
    return found


def preferences(ballots: Ballots, n_players: int) -> Sparse:
    """Few of the arcs from a winner to a loser, but enough that the same players reach one another."""
    ballots, ends = _with_choices(ballots)
    n = len(ballots.candidates)
    tails, heads, weights = _rankings.chain(ballots.starts, ends, ballots.choices, ballots.levels, ballots.counts)
    if ballots.unranked_last:
        # The last candidate listed beats everyone whom some ballot that ends with them leaves off.
        if n * n > 2 * MAX_PAIRS:
            raise InputError(f'{n:,} candidates are too many to tie last; use unranked="unseen"')
        lengths = np.diff(ballots.starts)
        is_cast = (ballots.counts > 0) & (lengths > 0)
        last = ballots.choices[ballots.starts[1:][lengths > 0] - 1].repeat(lengths[lengths > 0]).astype(np.int64)
        listed = sum_by(last * n + ballots.choices, is_cast.repeat(lengths).astype(np.float64), n * n).reshape(n, n)
        left_off = Dense((listed.diagonal()[:, None] - listed) / n).to_sparse()
        tails, heads = np.append(tails, left_off.entry_rows()), np.append(heads, left_off.indices)
        weights = np.append(weights, left_off.data)
    if not np.array_equal(ballots.candidates, np.arange(n)):
        tails, heads = ballots.candidates[tails], ballots.candidates[heads]
    return Sparse.from_triples(tails, heads, weights, (n_players, n_players))


def _with_choices(ballots: Ballots) -> tuple[Ballots, Ints]:
    """Find where each ballot's choices end: at its last place, unless unranked candidates come below that.

    If m players all tie, each counts as chosen (m - 1) / m of a time, which for two players is a draw.
    """
    n_below = len(ballots.candidates) if ballots.unranked_last else 0
    ends, counts = _rankings.last_places(ballots.starts, ballots.levels, ballots.counts, n_below)
    return replace(ballots, counts=counts), ends


def _split(ballots: Ballots, ends: Ints, groups: Ints) -> tuple[Ballots, Ints]:
    """A ballot for each group that a ballot lists, given each candidate's group or -1."""
    ballot = np.arange(len(ends)).repeat(np.diff(ballots.starts))
    kept = np.flatnonzero(groups[ballots.choices] >= 0)
    keys = ballot[kept] * (int(groups.max()) + 1) + groups[ballots.choices[kept]]
    order = np.argsort(keys, kind="stable")
    kept = kept[order]
    is_first = np.diff(keys[order], prepend=-1) != 0
    starts = np.append(np.flatnonzero(is_first), len(kept)).astype(np.int64)
    n_chosen = np.bincount(is_first.cumsum() - 1, kept < ends[ballot[kept]]).astype(np.int64)
    new_code = (groups >= 0).cumsum(dtype=np.int32) - 1
    part = Ballots(
        starts,
        new_code[ballots.choices[kept]],
        ballots.levels[kept],
        ballots.counts[ballot[kept[is_first]]],
        ballots.candidates[groups >= 0],
        ballots.unranked_last,
    )
    return part, starts[:-1] + n_chosen
