"""The likelihood models as their textbooks define them, fitted without any algebra.

A log-likelihood takes complex numbers, so that a tiny imaginary step gives its exact derivative.
"""

import cmath
from collections.abc import Callable, Sequence

from sinkrank.reference.uncertainty import Table, pseudoinverse

Point = Sequence[complex]
STEP = 1e-5


def davidson(lead: complex, log_tie: complex) -> list[complex]:
    """Return the chances of a win, a draw and a loss.

    >>> [chance.real for chance in davidson(0, cmath.log(2))]
    [0.25, 0.5, 0.25]
    """
    ours, theirs = cmath.exp(lead), 1
    terms = [ours, cmath.exp(log_tie) * cmath.sqrt(ours * theirs), theirs]
    return [term / sum(terms) for term in terms]


def rao_kupper(lead: complex, log_threshold: complex) -> list[complex]:
    """Return the chances of a win, a draw and a loss.

    >>> [round(chance.real, 9) for chance in rao_kupper(0, cmath.log(3))]
    [0.25, 0.5, 0.25]
    """
    ours, theirs, threshold = cmath.exp(lead), 1, cmath.exp(log_threshold)
    win, loss = ours / (ours + threshold * theirs), theirs / (theirs + threshold * ours)
    return [win, 1 - win - loss, loss]


def plackett_luce(ranking: Sequence[Sequence[int]], levels: Point) -> complex:
    """Return the log-likelihood of a list of ties, best first, by Efron's rule. The last place is not a choice.

    >>> round(cmath.exp(plackett_luce([[0], [1], [2]], [0, 0, 0])).real, 9)
    0.166666667
    """
    total = 0j
    for place, tie in enumerate(ranking[:-1]):
        tied = sum(cmath.exp(levels[k]) for k in tie)
        below = sum(cmath.exp(levels[k]) for later in ranking[place + 1 :] for k in later)
        for turn, k in enumerate(tie):
            total += levels[k] - cmath.log(below + tied * (1 - turn / len(tie)))
    return total


def maximum(log_likelihood: Callable[[Point], complex], start: Sequence[float], n: int) -> tuple[list[float], Table]:
    """Return the best point and its covariance. A shift of the first n entries must leave the likelihood the same.

    >>> x, covariance = maximum(lambda x: -((x[0] - 3) ** 2), [0.0], 0)
    >>> round(x[0], 9), round(covariance[0][0], 9)
    (3.0, 0.5)
    """
    x, size = list(start), range(len(start))
    for _ in range(100):
        above, below = ([gradient(log_likelihood, _moved(x, k, sign * STEP)) for k in size] for sign in (1, -1))
        covariance = pseudoinverse(n, [[(below[i][j] - above[i][j]) / (2 * STEP) for j in size] for i in size])
        slope = gradient(log_likelihood, x)
        step = [sum(entry * part for entry, part in zip(row, slope, strict=True)) for row in covariance]
        length = max(map(abs, step))
        x = [old + change / max(1, 2 * length) for old, change in zip(x, step, strict=True)]
        if length < 1e-11:
            return x, covariance
    raise ArithmeticError("Newton's method did not converge")


def gradient(function: Callable[[Point], complex], x: Point) -> list[float]:
    """Return the derivatives at a real point.

    >>> gradient(lambda x: x[0] * x[1], [2, 4])
    [4.0, 2.0]
    """
    return [function(_moved(x, k, 2**-100 * 1j)).imag * 2**100 for k in range(len(x))]


def _moved(x: Point, k: int, change: complex) -> list[complex]:
    return [value + change * (i == k) for i, value in enumerate(x)]
