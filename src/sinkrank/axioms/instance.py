"""The data that an axiom is checked on, and the reading of whatever else its premise names."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from sinkrank.data.ballots import Ballots
from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.errors import InputError, counted
from sinkrank.matrix import validation
from sinkrank.report.text import printable
from sinkrank.results import Floats, result, sum_by

MAX_PLAYERS = 2000  # every pair of players is compared, in dense tables
UNSEEN = np.inf


@result
class Instance:
    """A results matrix, and the ballots in it: ``counts[b]`` voters put player i in ``places[b, i]``.

    A lower place is better, equal places are tied, and a player who is ``UNSEEN`` is compared with nobody.
    """

    A: Floats
    names: Sequence[Hashable]
    places: Floats
    counts: Floats

    @classmethod
    def of_matrix(cls, A: Floats) -> "Instance":
        return cls(A, range(len(A)), np.empty((0, len(A))), np.empty(0))

    @classmethod
    def of_data(cls, data: Any) -> "Instance":
        comparisons = as_comparisons(data)
        n = len(comparisons.players)
        if not 2 <= n <= MAX_PLAYERS:
            raise InputError(f"data has {counted(n, 'player')}, but a check takes from 2 to {MAX_PLAYERS:,}")
        A = wins_of(comparisons).to_array()
        if comparisons.diagonal is not None:
            np.fill_diagonal(A, comparisons.diagonal)
        places = np.concatenate([np.empty((0, n)), *(_places(part, n) for part in comparisons.ballots)])
        counts = np.concatenate([[], *(part.counts for part in comparisons.ballots)])
        places, kinds = np.unique(places[counts > 0], axis=0, return_inverse=True)
        counts = sum_by(kinds.ravel(), counts[counts > 0], len(places))
        commonest = np.argsort(-counts, kind="stable")
        return cls(A, comparisons.players, places[commonest], counts[commonest])

    def name(self, player: int) -> str:
        name = self.names[player]
        return printable(name if isinstance(name, str) else f"player {name!r}")

    def require_ballots(self, purpose: str) -> None:
        if not len(self.counts):
            raise InputError(f"{purpose} needs ballots, from a PrefLib file or Comparisons.from_ballots")

    def blocs(self) -> Iterable[tuple[Floats, float]]:
        """Each distinct ballot, with the number of voters who cast it."""
        return zip(self.places, self.counts.tolist(), strict=True)

    def spelled(self, places: Floats) -> str:
        """Write a ballot as ``A > B = C``."""
        tiers = (np.flatnonzero(places == place).tolist() for place in np.unique(places[places != UNSEEN]))
        return " > ".join(" = ".join(printable(self.names[player]) for player in tier) for tier in tiers)

    def indices(self, players: Any, argument: str) -> list[int]:
        """Read a list of distinct names."""
        if isinstance(players, str) or not isinstance(players, Iterable):
            raise InputError(f"{argument} must be a list of players, not {type(players).__name__}")
        index, found = {name: at for at, name in enumerate(self.names)}, []
        for player in players:
            if not isinstance(player, Hashable) or player not in index:
                is_known = isinstance(player, Hashable) and player in self.names
                raise InputError(f"{argument} names {player!r}{' twice' if is_known else ', who is not a player'}")
            found.append(index.pop(player))
        return found

    def ballot(self, ballot: Any) -> Floats:
        """Read one ballot, best first, in which a set is a tie."""
        if isinstance(ballot, str | set | frozenset) or not isinstance(ballot, Iterable):
            raise InputError(f"ballot must be a list of players, best first, not {type(ballot).__name__}")
        tiers = [entry if isinstance(entry, set | frozenset) else [entry] for entry in ballot]
        places = np.full(len(self.A), UNSEEN)
        listed = self.indices([player for tier in tiers for player in tier], "ballot")
        places[listed] = [place for place, tier in enumerate(tiers) for _ in tier]
        return places

    def other(self, data: Any) -> Floats:
        """Read a second set of results for the same players. A plain matrix is in the order of ``names``."""
        if isinstance(data, np.ndarray | list | tuple) or validation.is_sparse(data):
            matrix = validation.nonnegative(data, "A_prime", square=True)
            if matrix.shape == self.A.shape:
                return np.array(matrix.to_array())
        elif set((other := Instance.of_data(data)).names) == set(self.names):
            order = other.indices(self.names, "A_prime")
            return other.A[np.ix_(order, order)]
        raise InputError(f"A_prime must have the same {len(self.A)} players as data")

    def as_data(self) -> Floats | Comparisons:
        """Return a generated instance in a form that ``check`` takes."""
        if not len(self.counts):
            return self.A
        return Comparisons.from_ballots(self.places.argsort(axis=1), self.counts)


def preference(first: Floats, second: Floats) -> Floats:
    """What a player in the first place scores against one in the second."""
    shares: Floats = ((first < second) + (first == second) / 2) * (second != UNSEEN)
    return shares


def pairwise(places: Floats) -> Floats:
    """The results matrix of one ballot."""
    matrix = preference(places[:, None], places)
    np.fill_diagonal(matrix, 0)
    return matrix


def without(A: Floats, part: Floats) -> Floats:
    """Take results away, leaving no rounding error where nothing should be left."""
    rest = A - part
    return np.where(rest > 1e-12 * A, rest, 0.0)


def positive(value: Any, argument: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{argument}={value!r} must be a positive number")
    return float(value)


def _places(ballots: Ballots, n_players: int) -> Floats:
    places = np.full((len(ballots.counts), n_players), UNSEEN)
    if ballots.unranked_last:
        places[:, ballots.candidates] = ballots.levels.max(initial=0) + 1
    voters = np.arange(len(places)).repeat(np.diff(ballots.starts))
    places[voters, ballots.candidates[ballots.choices]] = ballots.levels
    return places
