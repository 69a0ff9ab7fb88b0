"""Recipes that turn arbitrary small counts into instances which meet an axiom's premise.

Because any counts will do, the search can draw, nudge and shrink them without knowing what they stand for.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sinkrank.axioms.instance import Instance, pairwise
from sinkrank.results import Floats

BALLOTS = 6  # distinct ballots in a generated election


class Counts(NamedTuple):
    """Whole numbers, as floats: square tables over the players with zero diagonals, lists over them, and others."""

    tables: Floats
    lists: Floats
    numbers: Floats


Built = tuple[Instance, dict[str, Any]] | None
Shape = Callable[[Floats], Floats]


class Recipe(NamedTuple):
    """``build`` makes an instance and the other arguments of its check from so many counts, or declines."""

    build: Callable[[Counts], Built]
    tables: int = 1
    lists: int = 0
    numbers: int = 0
    fewest_players: int = 3


def _problem(A: Floats, **given: Any) -> Built:
    return Instance.of_matrix(A), given


def _free(X: Floats) -> Floats:
    return X.copy()


# Methods differ on when all players are level. These shapes cover the usual reasons.


def _symmetric(X: Floats) -> Floats:
    upper = np.triu(X)
    return upper + upper.T


def _balanced(X: Floats) -> Floats:
    """Everyone wins as often as they lose: player 0 makes up the difference."""
    A = X.copy()
    A[:, 0] = A[0]
    net = A.sum(axis=1) - A.sum(axis=0)
    A[0, 1:] += np.maximum(net[1:], 0)
    A[1:, 0] += np.maximum(-net[1:], 0)
    return A


def _equal_wins(X: Floats) -> Floats:
    """Everyone wins as often as everyone else: each makes up the difference against the next."""
    A, wins, players = X.copy(), X.sum(axis=1), np.arange(len(X))
    A[players, (players + 1) % len(X)] += wins.max() - wins
    return A


def _circulant(X: Floats) -> Floats:
    """Rotating the players changes nothing."""
    players = np.arange(len(X))
    return np.take(X, (players - players[:, None]) % len(X))


def _two_sides(X: Floats) -> Floats:
    """Player 0 meets all the others, with the same result against each."""
    A = np.zeros_like(X)
    A[0, 1:], A[1:, 0] = X[0, 1] + 1, X[1, 0] + 1
    return A


_FLAT = (_symmetric, _balanced, _equal_wins, _circulant, _two_sides)


def _plain(shape: Shape, counts: Counts) -> Built:
    return _problem(shape(counts.tables[0]))


def _scaled(counts: Counts) -> Built:
    return _problem(_free(counts.tables[0]), k=counts.numbers[0].item() + 2)


def _two_problems(first: Shape, second: Shape, counts: Counts) -> Built:
    return _problem(first(counts.tables[0]), A_prime=second(counts.tables[1]))


def _equally_busy(X: Floats) -> Floats:
    """Players 0 and 1 have equally many games: the idler one plays more against player 2."""
    A, played = X.copy(), X.sum(axis=0) + X.sum(axis=1)
    idler, missing = int(played[1] < played[0]), abs(played[0] - played[1])
    A[idler, 2] += missing // 2
    A[2, idler] += missing - missing // 2
    return A


def _twins(X: Floats) -> Floats:
    """Exchanging players 0 and 1 changes nothing."""
    A = X.copy()
    A[1], A[:, 1] = X[0], X[:, 0]
    A[:2, :2] = 0
    return A


def _narrow_leads(counts: Counts) -> Built:
    """Two different symmetries tie players 0 and 1, and one game then tips each tie. The sum has neither symmetry."""
    mirror = [1, 0, 3, 2, *range(4, counts.tables.shape[1])]
    A, B = counts.tables[0] + counts.tables[0][np.ix_(mirror, mirror)], _twins(counts.tables[1])
    for matrix in (A, B):
        matrix *= counts.numbers[0] + 1
        matrix[0, 1] += 1
    return _problem(A, A_prime=B)


def _multiplied_losses(shape: Shape, counts: Counts) -> Built:
    return _problem(shape(counts.tables[0]), factors=counts.lists[0] + 1)


def _round_robin(parts: int, counts: Counts) -> Built:
    won = np.triu(counts.tables[0] % (parts + 1))
    return _problem((won + np.triu(parts - won, 1).T) / parts)


def _same_schedule(counts: Counts) -> Built:
    """Player 1 meets the others as often as player 0 does."""
    A = _free(counts.tables[0])
    games = A[0, 2:] + A[2:, 0]
    A[1, 2:] %= games + 1
    A[2:, 1] = games - A[1, 2:]
    return _problem(A)


def _other_results(counts: Counts) -> Built:
    """Only players 2 and 3 have other results."""
    A, B = _free(counts.tables[0]), _free(counts.tables[0])
    B[2, 3], B[3, 2] = counts.numbers
    return None if (A == B).all() else _problem(A, A_prime=B)


def _losses_to_wins(shape: Shape, counts: Counts) -> Built:
    """Player 1 turns losses to player 2 into wins."""
    A = shape(counts.tables[0])
    B, turned = A.copy(), min(A[2, 1], counts.numbers[0] + 1)
    B[1, 2] += turned
    B[2, 1] -= turned
    return _problem(A, A_prime=B) if turned else None


def _ring(X: Floats) -> Floats:
    """Each player beats the next very often, the one after that often, and the one before once.

    Any anonymous method ties them all, and reversing a lone result is a large change in proportion.
    """
    results = np.zeros_like(X)
    results[0, 2] = X[0, 2] + 5
    results[0, 1] = (X[0, 1] + 10) * results[0, 2]
    results[0, -1] = 1
    return _circulant(results)


def _chain(X: Floats) -> Floats:
    """Everyone has equally many wins, and player 0 has beaten only player 1, who has beaten only player 2."""
    A = 4 * X
    A[:2] = 0
    A[2, 1] += 4
    return _equal_wins(A)


def _with_a_leaf(X: Floats) -> Floats:
    """A symmetric problem in which player 2 has met player 1 alone."""
    A = _symmetric(X)
    A[2] = A[:, 2] = 0
    A[1, 2] = A[2, 1] = X[1, 2] + 2
    return A


def _bridged(counts: Counts) -> Built:
    """Player 2 is the only link between players 0 and 1 and the rest."""
    A = _free(counts.tables[0])
    A[:2, 3:] = A[3:, :2] = 0
    return _problem(A, side=[0, 1, 2])


def _ladder(X: Floats) -> Floats:
    """A chain of mostly won matches leads from player 0, through the last player, down to player 2."""
    rungs = [0, *range(len(X) - 1, 1, -1)]
    A = np.zeros_like(X)
    A[rungs[:-1], rungs[1:]] = np.minimum(X[rungs[:-1], rungs[1:]] + 1, 9)
    A[rungs[1:], rungs[:-1]] = 1
    return A


def _twin_with_more(shape: Shape, counts: Counts) -> Built:
    """Players 0 and 1 have the same results, but for extra wins of player 0 over player 2."""
    A = _twins(shape(counts.tables[0]))
    A[0, 2] += counts.numbers[0] + 1
    return _problem(A)


def _twin_with_other_opponent(counts: Counts) -> Built:
    """Players 0 and 1 have the same results, but the one beat player 2 where the other beat player 3."""
    A = _twins(counts.tables[0])
    A[[0, 1], [2, 3]] += counts.numbers[0] + 1
    return _problem(A)


def _reversed(build: Callable[[Counts], Built], counts: Counts) -> Built:
    """The same with losses for wins."""
    built = build(counts)
    return built and _problem(built[0].A.T.copy())


def _election(counts: Counts) -> Built:
    """Each list holds some voters' liking for each candidate, and each number counts those voters."""
    voters = counts.numbers[: len(counts.lists)]
    places = (-counts.lists[voters > 0]).argsort(axis=1, kind="stable").argsort(axis=1).astype(float)
    voters = voters[voters > 0]
    if not len(voters):
        return None
    A = np.zeros((places.shape[1], places.shape[1]))
    for ballot, count in zip(places, voters, strict=True):
        A += count * pairwise(ballot)
    return Instance(A, range(len(A)), places, voters), {}


def _election_and_latecomers(counts: Counts) -> Built:
    if (built := _election(counts)) is None:
        return None
    return built[0], {"ballot": list(built[0].names), "count": counts.numbers[-1].item() + 1}


def _cycle_and_latecomers(counts: Counts) -> Built:
    """Three blocs cast rotations of one order, which sets their majorities against each other."""
    order = counts.lists[0].argsort(kind="stable").argsort()
    likings = (order + np.arange(3.0)[:, None]) % len(order)
    return _election_and_latecomers(counts._replace(lists=likings))


def _election_with_an_outsider(counts: Counts) -> Built:
    """Every voter puts candidate 0 last."""
    likings = counts.lists.copy()
    likings[:, 0] = -1
    return _election(counts._replace(lists=likings))


ANY = (Recipe(partial(_plain, _free)),)
SCALED = (Recipe(_scaled, numbers=1),)
SYMMETRIC = (Recipe(partial(_plain, _symmetric)),)
TWO_FLAT = tuple(
    Recipe(partial(_two_problems, first, second), tables=2) for at, first in enumerate(_FLAT) for second in _FLAT[at:]
)
TWO_IN_PROPORTION = (
    Recipe(_narrow_leads, tables=2, numbers=1, fewest_players=4),
    Recipe(partial(_two_problems, _equally_busy, _equally_busy), tables=2),
)
MULTIPLIED_LOSSES = tuple(Recipe(partial(_multiplied_losses, shape), lists=1) for shape in _FLAT)
ROUND_ROBIN = tuple(Recipe(partial(_round_robin, parts)) for parts in (4, 10))
SAME_SCHEDULE = (Recipe(_same_schedule),)
OTHER_RESULTS = (Recipe(_other_results, numbers=2, fewest_players=4),)
LOSSES_TO_WINS = tuple(
    Recipe(partial(_losses_to_wins, shape), numbers=1) for shape in (_chain, _with_a_leaf, _free, _ring)
)
BRIDGED = (Recipe(_bridged, fewest_players=4),)
TWINS = tuple(
    Recipe(variant, numbers=1, fewest_players=4)
    for build in (_twin_with_other_opponent, partial(_twin_with_more, _ladder), partial(_twin_with_more, _free))
    for variant in (build, partial(_reversed, build))
)
ELECTION = (Recipe(_election, tables=0, lists=BALLOTS, numbers=BALLOTS),)
LATECOMERS = (
    Recipe(_cycle_and_latecomers, tables=0, lists=1, numbers=4),
    Recipe(_election_and_latecomers, tables=0, lists=BALLOTS, numbers=BALLOTS + 1),
)
OUTSIDER = (Recipe(_election_with_an_outsider, tables=0, lists=BALLOTS, numbers=BALLOTS, fewest_players=4),)
