"""The escalation behind ``perron``: power steps, then a search from the peak, and then eliminations."""

import math
from dataclasses import field
from functools import cached_property

import numpy as np

from sinkrank.errors import ConvergenceError, InputError, counted
from sinkrank.graph.structure.properties import is_primitive
from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.linalg.iteration._sweeps import PowerSteps
from sinkrank.linalg.iteration._triangles import DenseSteps
from sinkrank.linalg.iteration.probing import run_probed
from sinkrank.linalg.memory import require_memory
from sinkrank.linalg.options import MARGIN, MAX_FILLED, Goal, plain_step_limit
from sinkrank.linalg.wide import WideVector
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix.labels import Names
from sinkrank.matrix.logs import exponential, shifted
from sinkrank.matrix.products._operator import Operator
from sinkrank.matrix.products.choice import for_iteration
from sinkrank.results import Floats, Labelled, result
from sinkrank.spectral.noda import PerronSearch
from sinkrank.spectral.peak import BRIEF, FEWEST, LONG, MIDDLING, Estimate, PeakSearch

MAX_SQUARED = 5000
FEWEST_PROBED = 20_000  # entries
DENSE_PATIENCE, SPARSE_PATIENCE = 40, 200  # further steps, beyond which Anderson mixing pays
FREE_FLOPS = 1e9  # an elimination too small to be worth avoiding
FLOPS_PER_ENTRY = 12  # in one elimination, for Noda's several to cost as much as a pass


@result
class Perron(Labelled, entry="vector"):
    """The Perron root and its nonnegative eigenvector.

    Attributes
    ----------
    value, log_value : float
        The root, and its log, which is right even where the root is beyond the range of float64.
    vector, log_vector : ndarray
        The eigenvector, which sums to 1, and its logs.
    bounds : tuple of float
        The Collatz-Wielandt bounds, between which the root lies.
    iterations : int
        The passes over the matrix and the solves with an elimination.
    labels : tuple or None
        The names of the nodes, if the input had any.

    Examples
    --------
    >>> from sinkrank import perron
    >>> found = perron([[1, 4], [1, 1]])
    >>> round(found.value, 9), found.vector.round(3).tolist()
    (3.0, [0.667, 0.333])
    """

    value: float
    log_value: float = field(repr=False)
    vector: Floats
    log_vector: Floats = field(repr=False)
    bounds: tuple[float, float]
    iterations: int
    labels: Names | None = field(default=None, repr=False)


class PerronProblem:
    """A square matrix plus ``constant`` everywhere. ``solve`` needs it to be checked, with one positive eigenvector."""

    def __init__(self, matrix: Matrix, is_left: bool, is_log: bool, constant: float = 0) -> None:
        if is_left and isinstance(matrix, Sparse):  # sums along rows round less than sums down columns
            matrix, is_left = matrix.transposed(), False
        self._matrix, self._is_left, self._is_log, self._constant = matrix, is_left, is_log, constant
        self._log_unit, self._steps = 0.0, 0
        self._ceiling: Floats | None = None
        self._symbolic: SymbolicFactor | None = None
        if is_log:
            zeros, self._log_unit = np.zeros(matrix.shape[0]), max(validation.extremes(matrix)[1], -1e300)
            matrix = exponential(shifted(matrix, zeros - self._log_unit, zeros))
        self._operator = Operator(matrix, constant) if constant else for_iteration(matrix)
        self._is_exact = isinstance(matrix, Sparse) and not is_log and not constant  # as the arcs that it stores

    @cached_property
    def _iteration(self) -> Iteration:
        return Iteration(PowerMap(self._operator, self._is_left))

    @cached_property
    def _dense_steps(self) -> DenseSteps | None:
        if not (isinstance(self._matrix, Dense) and self._suits_plain_steps):
            return None
        steps = DenseSteps(self._matrix.array, self._is_left)
        steps.step()
        return steps

    @property
    def _suits_plain_steps(self) -> bool:
        """With a probe in the same passes, they are quickest on a large matrix whose root stands out."""
        return not (self._is_log or self._constant) and self._matrix.size >= FEWEST_PROBED

    def least_entry(self) -> float:
        """Of a dense matrix, whose first step shows it at no extra cost; NaN if some entry may not be finite."""
        if steps := self._dense_steps:
            return steps.least if steps.row_sums.max() < np.inf else math.nan
        self._iteration.run(0, 1)
        return self._operator.smallest if self._iteration.residual < np.inf else math.nan

    def solve(self, method: str, goal: Goal) -> Perron:
        n = self._matrix.shape[0]
        if n == 1:
            return self._single_entry()
        if method in ("squaring", "smith"):
            return self._by_search(method, goal)
        if method == "auto" and (found := self._by_plain_steps(goal)):
            return self._result(found, goal.tol)
        is_large = n**3 > 3000 * self._matrix.size + FREE_FLOPS  # or else an elimination costs only a few passes
        patience: float = 100 if is_large else min(40 + n, 300)
        if method == "power":
            is_positive = isinstance(self._matrix, Dense) and self.least_entry() > 0
            is_lazy = not is_positive and not is_primitive(self._pattern())
            self._iteration, patience = Iteration(PowerMap(self._operator, self._is_left, is_lazy), None, False), np.inf
            if goal.max_steps == np.inf:
                goal = goal._replace(max_steps=plain_step_limit(self._matrix.size))
        iteration = self._iteration
        has_converged = iteration.settle(MARGIN * goal.tol, goal.accuracy, goal.max_steps - self._steps, patience)
        estimate = Estimate.at(iteration) if iteration.residual < np.inf else None
        self._steps += iteration.steps
        if not has_converged and method == "auto":
            has_room = self._steps + FEWEST < goal.max_steps
            if is_large and has_room and estimate and (found := self._from_peak(estimate, goal)):
                estimate, has_converged = found, True
            elif self._can_be_stored() and self._steps < goal.max_steps:
                return self._by_search(method, goal)
        return _finished(estimate and self._result(estimate, goal.tol), has_converged, method)

    def _by_plain_steps(self, goal: Goal) -> Estimate | None:
        """The last image, whose ratios lie within the bounds that the vector before it gave."""
        if goal.accuracy is None or goal.max_steps < 120 or not self._suits_plain_steps:
            return None
        steps = self._dense_steps or PowerSteps(self._operator, goal.tol)
        patience = min(DENSE_PATIENCE if isinstance(steps, DenseSteps) else SPARSE_PATIENCE, goal.max_steps / 6)
        has_converged = run_probed(steps, goal.accuracy, patience, MARGIN * goal.tol)
        self._steps, x = steps.steps, steps.vector
        if has_converged:
            return Estimate(x, steps.low, steps.high)
        start = x / x.max() if 0 < 1e-250 * x.max() < x.min() else None
        self._iteration = Iteration(PowerMap(self._operator, self._is_left), start)
        del self._dense_steps
        return None

    def _from_peak(self, estimate: Estimate, goal: Goal) -> Estimate | None:
        """Search for longer and longer, until eliminations would cost no more. Then leave a good start for them."""
        arcs = self._arcs if self._is_exact else None
        with np.errstate(all="ignore"):
            search = PeakSearch(self._operator, self._is_left, arcs, estimate, goal.after(self._steps))
            found = search.attempt(BRIEF)
            for limit in MIDDLING, LONG:
                if not (found or self._symbolic) and (patience := self._patience(limit, search.passes)) > BRIEF:
                    found = search.attempt(patience)
            if not found and self._can_be_stored():
                self._ceiling = search.ceiling()
        self._steps += search.passes
        return found

    def _by_search(self, method: str, goal: Goal) -> Perron:
        n, arcs = self._matrix.shape[0], self._arcs
        if method == "squaring" and n > MAX_SQUARED:
            raise InputError(f'method="squaring" takes at most {MAX_SQUARED:,} rows, not {n:,}; use method="auto"')
        search = PerronSearch(arcs, self._is_log, goal.after(self._steps))
        with np.errstate(under="ignore"):
            has_converged = self._converge(search, method)
        lower, upper = (search.upper - search.spread) * (1 - 4e-16), search.upper * (1 + 4e-16)
        roots = WideVector.of(np.array([max(lower, 0), search.upper - search.spread / 2, upper]), search.unit)
        low, value, high = roots.floats().tolist()
        vector, steps = search.x.normalised(), self._steps + search.steps
        found = Perron(value, float(roots.log()[1]), vector.floats(), vector.log(), (low, high), steps)
        return _finished(found, has_converged, method)

    def _converge(self, search: PerronSearch, method: str) -> bool:
        if method == "squaring":
            search.start_from_max_plus(is_balanced=False)
            return search.by_squaring()
        if (patience := self._patience(LONG, self._steps)) > BRIEF:
            self._start(search, method, None)
            if search.by_iteration(patience):
                return True
        if symbolic := self._symbolic or SymbolicFactor.within(self._arcs):
            require_memory(8 * symbolic.fronts.size, "the elimination")
            self._start(search, method, symbolic)
            return search.by_noda(symbolic)
        return False

    def _start(self, search: PerronSearch, method: str, symbolic: SymbolicFactor | None) -> None:
        """Take the best start at hand. Eliminations, if they are affordable, are worth a more careful one."""
        if self._ceiling is not None:
            search.start_from_ceiling(self._ceiling, symbolic)
        elif method == "auto" and self._iteration.residual < 0.5:
            search.move_to(WideVector.of(self._iteration.point))
        else:
            search.start_from_max_plus(is_balanced=symbolic is not None)

    def _can_be_stored(self) -> bool:
        return not self._constant or self._matrix.shape[0] <= MAX_FILLED

    @cached_property
    def _arcs(self) -> Sparse:
        matrix = Dense(self._matrix.to_array() + self._constant) if self._constant else self._matrix
        return (matrix.transposed() if self._is_left else matrix).to_sparse()

    def _patience(self, limit: float, passes_taken: int) -> float:
        """For a search to end before eliminations would have. A higher limit takes longer to rule them out."""
        if self._symbolic is None and self._can_be_stored():
            self._symbolic = SymbolicFactor.within(self._arcs, FREE_FLOPS + FLOPS_PER_ENTRY * limit * self._arcs.size)
        if self._symbolic is None:
            return limit
        passes = (self._symbolic.fronts.flops - FREE_FLOPS) / (FLOPS_PER_ENTRY * self._arcs.size)
        return (passes - passes_taken) / 2  # an attempt that has found the peak has the tails still to do

    def _result(self, estimate: Estimate, tol: float) -> Perron:
        x, low, high, exponents = estimate
        if exponents is None:
            vector = x / x.sum()
            log_vector = np.log(vector)
        else:
            wide = estimate.vector().normalised()
            vector, log_vector = wide.floats(), wide.log()
        log_value = math.log((low + high) / 2) + self._log_unit
        # Taking the unit from a log rounds it by a share of their difference.
        log_size = abs(self._log_unit) + abs(log_value - self._log_unit) * self._is_log
        rounding = min(2e-16 * (2 + math.sqrt(len(vector)) + log_size), 0.14 * tol)
        roots = [low * (1 - rounding), (low + high) / 2, high * (1 + rounding)]
        if self._is_log:
            roots = WideVector.of(np.array(roots)).times(WideVector.exp(np.array(self._log_unit))).floats().tolist()
        return Perron(roots[1], log_value, vector, log_vector, (roots[0], roots[2]), self._steps)

    def _single_entry(self) -> Perron:
        entry = (
            self._matrix.diagonal() if self._matrix.to_sparse().size else np.array([-np.inf if self._is_log else 0.0])
        )
        with np.errstate(all="ignore"):
            value, log_value = (np.exp(entry), entry) if self._is_log else (entry, np.log(entry))
        return Perron(value.item(), log_value.item(), np.ones(1), np.zeros(1), (value.item(), value.item()), 0)

    def _pattern(self) -> Sparse:
        arcs = self._matrix.to_sparse()
        return arcs.with_data(np.ones(arcs.size))


def _finished(found: Perron | None, has_converged: bool, method: str) -> Perron:
    if found is not None and has_converged:
        return found
    advice = "" if method == "auto" else '; method="auto" is made for hard matrices'
    if found is None:
        raise ConvergenceError(f"the vector left the range of float64{advice}")
    low, high = found.bounds
    if not 0 < high < math.inf:
        raise ConvergenceError(
            f"after {counted(found.iterations, 'step')} the log of the root is about {found.log_value:.15g}, but the"
            f" root or its vector is not yet accurate{advice}",
            result=found,
        )
    cause = "the matrix is so nearly reducible that they do not settle the vector" if high - low <= 1e-12 * high else ""
    raise ConvergenceError(
        f"after {counted(found.iterations, 'step')} the bounds on the root are {low:.15g} and {high:.15g}"
        f"{cause and ', but '}{cause}{advice}",
        result=found,
    )
