"""Ranked ballots, kept as they were cast so that each can be resampled whole."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.data import _ballots
from sinkrank.data.games import MAX_PAIRS, Games, numbers
from sinkrank.data.names import Coded, Names, encode, factorize, is_missing, merge
from sinkrank.errors import InputError, check_choice
from sinkrank.matrix import Dense, Sparse
from sinkrank.results import Bools, Floats, Ints, result, sum_by
from sinkrank.underflow import allow_underflow

PAIRS_PER_BATCH = 2_000_000
UNRANKED = ("auto", "unseen", "last")
# A ballot with one name means something only if the others count as last. Real elections have 2.5% of those or more,
# and lists from sports and surveys hardly any.
ELECTION_SHARE = 0.01


@result
class Ballots:
    """``counts[k]`` voters listed ``choices[starts[k]:starts[k + 1]]``, best first; equal ``levels`` are tied.

    A choice is a position in ``candidates``, which holds indices of players.
    """

    starts: Ints
    choices: Ints
    levels: Ints
    counts: Floats
    candidates: Ints
    unranked_last: bool
    are_events: bool = False  # each is a race or the like, which counts as one game for each player in it
    date: Floats | None = None  # these five are as in ``Games``
    has_calendar: bool = False
    date_problem: str = ""
    context: Ints | None = None
    context_names: Names = ()

    @property
    def is_truncated(self) -> bool:
        """Whether some ballot leaves a candidate off."""
        return len(self.choices) < len(self.counts) * len(self.candidates)

    def reading(self) -> str:
        """Say how candidates who were left off a ballot are counted, if there are any."""
        if not self.is_truncated or self.are_events:
            return ""
        if self.unranked_last:
            return 'a candidate left off a ballot is tied last, as in an election, unless unranked="unseen"'
        return 'a candidate left off a ballot is not compared, unless unranked="last"'

    def renumbered(self, new_code: Ints) -> "Ballots":
        return replace(self, candidates=new_code[self.candidates])

    def select(self, is_kept: Bools) -> "Ballots":
        lengths = np.diff(self.starts)
        listed = is_kept.repeat(lengths)
        return replace(
            self,
            starts=np.append(0, lengths[is_kept].cumsum()).astype(np.int64),
            choices=self.choices[listed],
            levels=self.levels[listed],
            counts=self.counts[is_kept],
            date=None if self.date is None else self.date[is_kept],
            context=None if self.context is None else self.context[is_kept],
        )

    def appearances(self, n_players: int) -> Floats:
        """The number of ballots that list each player with some other."""
        lengths = np.diff(self.starts)
        return sum_by(self.candidates[self.choices], (self.counts * (lengths > 1)).repeat(lengths), n_players)

    @allow_underflow
    def tally(self, n_players: int) -> Sparse:
        """The results matrix: entry (i, j) counts the voters who prefer i to j, and half of those who tie them."""
        n, lengths = len(self.candidates), np.diff(self.starts).astype(float)
        n_pairs = n * n if self.unranked_last else min(n * n, lengths @ lengths)
        if n_pairs > 2 * MAX_PAIRS:
            advice = '; unranked="unseen" compares only those who are listed' * self.unranked_last
            raise InputError(
                f"the ballots compare about {n_pairs / 2:,.0f} pairs, but the limit is {MAX_PAIRS:,}{advice}"
            )
        if n * n <= 2 * n_pairs:
            parts = [Dense(self._table()).to_sparse()]
            names = self.candidates
        else:
            parts = [games.tally(n_players) for games, _ in self.batches()]
            names = np.arange(n_players)
        rows = np.concatenate([names[:0], *(names[part.entry_rows()] for part in parts)])
        cols = np.concatenate([names[:0], *(names[part.indices] for part in parts)])
        values = np.concatenate([[], *(part.data for part in parts)])
        return Sparse.from_triples(rows, cols, values, (n_players, n_players))

    def batches(self) -> Iterator[tuple[Games, Floats]]:
        """Yield the pairs of a few ballots at a time as games, and those ballots' counts.

        Each game's ``cluster`` is its ballot's place in the batch, and its weight is that ballot's count.
        """
        n = len(self.candidates)
        lengths = np.full(len(self.counts), n) if self.unranked_last else np.diff(self.starts)
        batch = (lengths * lengths // 2).cumsum() // PAIRS_PER_BATCH
        firsts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
        for first, last in zip(firsts, [*firsts[1:], len(batch)], strict=False):
            starts, choices, levels = self.starts[first : last + 1], self.choices, self.levels
            if self.unranked_last:
                listed = slice(starts[0], starts[-1])
                table = np.full((last - first, n), np.iinfo(np.int32).max, np.int32)
                table[np.arange(last - first).repeat(np.diff(starts)), choices[listed]] = levels[listed]
                starts = n * np.arange(last - first + 1, dtype=np.int64)
                choices, levels = table.argsort(axis=1).astype(np.int32).ravel(), np.sort(table).ravel()
            a, b, share, ballot = _ballots.expand(starts, choices, levels)
            counts = self.counts[first:last]
            games = Games(self.candidates[a], self.candidates[b], share, counts[ballot], ballot, has_sides=False)
            yield games, counts

    def _table(self) -> Floats:
        if not self.unranked_last or (self.counts.sum() < 2**50 and (self.counts == np.rint(self.counts)).all()):
            table = self._count(self.counts)
        else:
            # Subtraction would lose small counts beside large ones, so each size is counted apart. It also leaves
            # rounding errors where the count is zero; whole numbers show where that is.
            table = np.zeros((len(self.candidates), len(self.candidates)))
            sizes = (np.frexp(self.counts.max())[1] - np.frexp(self.counts)[1]) // 10
            for size in np.unique(sizes[self.counts > 0]):
                counts = self.counts * (sizes == size)
                table += np.where(self._count(np.sign(counts)) > 0, self._count(counts).clip(min=0), 0)
        np.fill_diagonal(table, 0)
        return table

    def _count(self, counts: Floats) -> Floats:
        table = _ballots.tally(self.starts, self.choices, self.levels, counts, len(self.candidates))
        if not self.unranked_last:
            return table
        rank_both, rank_one = table + table.T, table.diagonal()[:, None]
        rank_row_only, rank_neither = rank_one - rank_both, counts.sum() - rank_one - rank_one.T + rank_both
        complete: Floats = table + rank_row_only + rank_neither / 2
        return complete


def checked_ballots(ballots: Any, counts: Any, unranked: str, players: Any) -> tuple[Names | range, Ballots]:
    """Return the candidates and the ballots of ``Comparisons.from_ballots``."""
    if isinstance(ballots, np.ndarray) and ballots.ndim == 2 and ballots.dtype.kind in "iu":
        starts, listed, levels = _flatten_array(ballots)
    else:
        is_worded = isinstance(ballots, np.ndarray) and ballots.dtype.kind in "UO"
        starts, listed, levels = _flatten_lists(ballots.tolist() if is_worded else ballots)
    names, (choices,) = encode({"ballots": listed})
    if players is not None:
        names, (new_code, _) = merge([names, encode({"players": players})[0]])
        choices = new_code[choices]
    if (repeat := _ballots.first_repeat(starts, choices, len(names))) >= 0:
        raise InputError(f"ballots[{_ballot_at(starts, repeat)}] lists {names[choices[repeat]]!r} twice")
    n_ballots = len(starts) - 1
    given = numbers(1.0 if counts is None else counts, "counts", n_ballots, 0, 1e290, "nonnegative, and at most 1e290")
    voters = np.broadcast_to(given, n_ballots).copy()
    everyone = np.arange(len(names), dtype=np.int32)
    return names, Ballots(starts, choices, levels, voters, everyone, ties_unranked_last(unranked, starts, voters))


def ties_unranked_last(unranked: str, starts: Ints, counts: Floats) -> bool:
    """Whether the candidates left off a ballot are tied last. By default they are in an election, and only there."""
    check_choice("unranked", unranked, UNRANKED)
    if unranked != "auto":
        return unranked == "last"
    return bool(counts[np.diff(starts) == 1].sum() > ELECTION_SHARE * counts.sum())


def _flatten_array(ballots: Ints) -> tuple[Ints, Any, Ints]:
    n_ballots, width = ballots.shape
    levels = np.tile(np.arange(width, dtype=np.int32), n_ballots)
    if ballots.min(initial=0) >= 0:
        return width * np.arange(n_ballots + 1, dtype=np.int64), ballots.ravel(), levels
    is_listed = ballots >= 0
    starts = np.concatenate([[0], is_listed.sum(axis=1).cumsum()]).astype(np.int64)
    return starts, ballots[is_listed], levels[is_listed.ravel()]


def _flatten_lists(ballots: Any) -> tuple[Ints, Coded, Ints]:
    if isinstance(ballots, str | Mapping) or not isinstance(ballots, Iterable) or hasattr(ballots, "columns"):
        raise InputError(f"ballots must be a sequence of ballots, not {type(ballots).__name__}")
    starts, listed, levels = _ballots.flatten(ballots, _checked_ballot)
    try:
        (coded,) = factorize({"ballots": listed})
    except InputError:
        raise InputError("a ballot holds something that cannot be a name; write a tie as a set") from None
    if (is_blank := np.array(list(map(is_missing, coded.names)), bool)).any():
        at = int(is_blank[coded.codes].argmax())
        raise InputError(f"ballots[{_ballot_at(starts, at)}] lists {listed[at]!r}; leave unranked places out")
    return starts, coded, levels


def _checked_ballot(ballot: Any, index: int) -> list[Any]:
    if isinstance(ballot, str | bytes | Set | Mapping) or not isinstance(ballot, Iterable):
        raise InputError(f"ballots[{index}] must be a list of names, best first, not {type(ballot).__name__}")
    return list(ballot)


def _ballot_at(starts: Ints, position: int) -> int:
    return int(starts.searchsorted(position, "right")) - 1
