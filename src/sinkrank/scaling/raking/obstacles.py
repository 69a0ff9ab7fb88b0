"""Why targets cannot be met: by one level, by two margins, or by all together. Each check raises or returns nothing."""

import math
import time
from itertools import combinations
from typing import Any

import numpy as np

from sinkrank.errors import NoSolutionError, joined
from sinkrank.graph.structure.max_flow import scaling_blocks
from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints
from sinkrank.scaling.raking.problem import MOST_NAMED, Constraint, Problem, Settings
from sinkrank.scaling.raking.programs import INFEASIBLE, SOLVED, maximise

SLACK = 1e-7  # the accuracy of a linear program
MOST_SECONDS, SECONDS_FOR_ADVICE = 20, 5  # for linear programs, before and after it is known that no weights exist
ADVICE = "merge levels, or change those targets"


def check_each_level(problem: Problem, settings: Settings) -> None:
    """The mean ratio within a level is fixed by its target, and so must lie within the bounds."""
    low, high, tol, _ = settings
    for margin in problem.margins if low > 0 or high < np.inf else ():
        before = margin.sums(problem.base)
        needed = np.divide(margin.shares, before, out=np.ones_like(before), where=before > 0)
        worst = np.maximum(needed / high - 1, low - needed).argmax(axis=0, keepdims=True)
        if not low * (1 - tol / 2) <= (ratio := needed[worst].item()) <= high * (1 + tol / 2):
            raise NoSolutionError(
                f"{_unmet(settings)}: {margin.worded(worst)} must go from {_percent(before[worst])} to "
                f"{_percent(margin.shares[worst])} of the total, which is a factor of {ratio:.4g}; widen the bounds, "
                "or merge it with another level"
            )


def check_each_pair(problem: Problem, settings: Settings) -> None:
    """Two margins are the rows and columns of a matrix, for which a maximum flow decides."""
    for rows, cols in combinations(problem.margins, 2):
        matrix = Sparse.from_triples(rows.levels, cols.levels, problem.base, (len(rows.shares), len(cols.shares)))
        try:
            blocks = scaling_blocks(matrix, rows.shares, cols.shares)
        except NoSolutionError as error:
            raise _shortage(problem, rows, cols, error.rows) from None
        between = np.flatnonzero(blocks.row_labels[rows.levels] != blocks.col_labels[cols.levels])
        if len(between):
            raise _vanishing(problem._replace(margins=[rows, cols]), between[0])


def check_prices(problem: Problem, settings: Settings, prices: Floats, cell_prices: Floats) -> None:
    """Farkas's lemma: the targets cannot be worth more, at any prices of the levels, than any allowed weights are."""
    low, high, *_ = settings
    # Every cell has its least weight, and the rest of the total goes to the dearest cells, as far as they can take it.
    order = np.argsort(-cell_prices) if high < np.inf else cell_prices.argmax(axis=0, keepdims=True)
    extras = np.diff(np.minimum((high - low) * problem.base[order].cumsum(), 1 - low), prepend=0)
    most = low * (problem.base @ cell_prices) + extras @ cell_prices[order]
    if problem.shares() @ prices > most + SLACK * abs(prices).max():
        check_all(problem, settings, SECONDS_FOR_ADVICE)  # which says more, if it ends in time
        is_bounded = low > 0 or high < np.inf
        failure = _unmet(settings) if is_bounded else "no weights meet all the targets"
        advice = "widen the bounds, " * is_bounded + ADVICE
        raise NoSolutionError(f"{failure}; the conflict is among {_conflict(problem, prices)}; {advice}")


def check_all(problem: Problem, settings: Settings, seconds: float = MOST_SECONDS) -> None:
    """Find the highest lower bound that leaves a solution, and then the lowest upper bound."""
    low, high, *_ = settings
    A, n, deadline = problem.incidence(), len(problem.base), time.monotonic() + seconds
    base, shares = n * problem.base, n * problem.shares()  # so that a cell's weight is near 1
    # With w = s * base + u and u >= 0, the largest s is the highest lower bound.
    found = maximise(A, A @ base, shares, np.full(n, np.inf), deadline)
    if found.status == INFEASIBLE:
        raise NoSolutionError(
            f"the targets for {joined([margin.name for margin in problem.margins])} contradict each other, because "
            f"among these {problem.members} some of the margins determine another; leave one out, or merge levels"
        )
    if found.status != SOLVED:
        return
    floor, prices = found.value, found.prices
    if floor < -SLACK:
        raise NoSolutionError(
            f"no weights meet all the targets, because of the combinations of levels that have no {problem.members}; "
            f"the conflict is among {_conflict(problem, prices)}; {ADVICE}"
        )
    if floor < SLACK and abs(costs := A.T @ prices).max() * base.min() > SLACK**2 and _is_exactly_tight(shares, prices):
        raise _vanishing(problem, abs(costs).argmax())
    if floor < low - SLACK:
        raise _beyond_bounds(problem, settings, prices, f"the lower bound can be at most {_rounded(floor, math.floor)}")
    if high == np.inf:
        return
    # With w = low * base + u / s and 0 <= u <= base, the upper bound is low + 1 / s.
    found = maximise(A, low * (A @ base) - shares, np.zeros(len(shares)), base, deadline)
    if found.status == SOLVED and found.value > 0 and (cap := low + 1 / found.value) > high + SLACK:
        advice = f"with this lower bound, the upper must be at least {_rounded(cap, math.ceil)}"
        raise _beyond_bounds(problem, settings, found.prices, advice)


def _is_exactly_tight(shares: Floats, prices: Floats) -> bool:
    """Whether the dual objective cancels to rounding, which tells a floor of zero from a small one."""
    return bool(abs(shares @ prices) <= 1e-11 * (shares @ abs(prices)))


def _conflict(problem: Problem, prices: Floats) -> str:
    """The levels with the most extreme dual prices. A margin's prices may all shift, so its median counts as zero."""
    parts = np.split(prices, problem.offsets()[1:-1])
    sizes = np.concatenate([abs(part - np.sort(part)[len(part) // 2]) for part in parts])
    leaders = np.argsort(-sizes, kind="stable")[:MOST_NAMED]
    return problem.worded(np.sort(leaders[sizes[leaders] >= sizes.max() / 4]))


def _shortage(problem: Problem, rows: Constraint, cols: Constraint, wanting: Ints) -> NoSolutionError:
    """These rows need more than the columns that they reach can give. So do the other columns, of the other rows."""
    reached = np.unique(cols.levels[np.isin(rows.levels, wanting)])
    others = np.setdiff1d(np.arange(len(cols.shares)), reached)
    if len(others) + len(theirs := np.unique(rows.levels[np.isin(cols.levels, others)])) < len(wanting) + len(reached):
        rows, cols, wanting, reached = cols, rows, others, theirs
    more, less = rows.shares[wanting], cols.shares[reached]
    digits = 4 if _percent(more) != _percent(less) else 14
    return NoSolutionError(
        f"the targets cannot be met: the {problem.members} in {rows.worded(wanting)} are to make up "
        f"{_percent(more, digits)} of the total, but they are all in {cols.worded(reached)}, with a target of only "
        f"{_percent(less, digits)}; {ADVICE}"
    )


def _vanishing(problem: Problem, cell: int) -> NoSolutionError:
    return NoSolutionError(
        f"the targets can be met only by giving some {problem.members} a weight of zero, such as those in "
        f"{problem.worded_cell(cell)}; set those to zero beforehand, {ADVICE}"
    )


def _beyond_bounds(problem: Problem, settings: Settings, prices: Floats, advice: str) -> NoSolutionError:
    return NoSolutionError(f"{_unmet(settings)}: {advice}; the strain is greatest on {_conflict(problem, prices)}")


def _unmet(settings: Settings) -> str:
    return f"no weights within the bounds {settings.low:g} and {settings.high:g} meet the targets"


def _percent(shares: Floats, digits: int = 4) -> str:
    return f"{100 * shares.sum():.{digits}g}%"


def _rounded(bound: float, towards: Any) -> str:
    """Four digits, rounded to the side on which there is a solution."""
    unit = 10.0 ** (math.floor(math.log10(max(bound, 1e-300))) - 3)
    return f"{towards(max(bound, 0) / unit) * unit:.4g}"
