"""``perron`` and ``spectral_radius``: the dominant eigenpair of a nonnegative matrix (Smith, sections 3 and 10)."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import ConvergenceError, InputError, check_choice, counted
from sinkrank.graph.components import components_of, require_irreducible
from sinkrank.graph.structure import period
from sinkrank.matrix import Dense, Matrix, Sparse, gate
from sinkrank.matrix._operator import Operator
from sinkrank.results import Floats, result
from sinkrank.solve._iteration import Iteration
from sinkrank.solve._maps import PowerMap
from sinkrank.solve.elimination import Plan
from sinkrank.solve.noda import PerronSearch
from sinkrank.solve.options import check_tol, plain_step_limit, step_limit
from sinkrank.solve.scaling import MAX_FILLED, exponential, shifted
from sinkrank.solve.wide import WideVector

METHODS = ("auto", "power", "squaring", "smith")
MAX_SQUARED = 5000
VECTOR_SLACK = 100  # the entries of the vector are accurate to this many times tol


@result
class Perron:
    """The Perron root and its positive eigenvector, which sums to 1. The root is within ``bounds``.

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


def perron(
    A: Any,
    *,
    side: str = "right",
    tol: float = 1e-12,
    method: str = "auto",
    log: bool = False,
    max_iter: int | None = None,
) -> Perron:
    """Return the largest eigenvalue of an irreducible nonnegative matrix, periodic or not, and its eigenvector.

    The Collatz-Wielandt ``bounds`` agree to ``tol``, and each entry of the vector is accurate to ``100 * tol``, both
    relatively. With ``log=True``, ``A`` holds the logs of the entries. ``method`` is ``"auto"``, ``"power"`` (the plain
    iteration), ``"squaring"`` or ``"smith"`` (max-balancing, then Noda's iteration). An easy matrix costs a few passes
    over its entries, and a hard one a few eliminations. A reducible one raises ``NotUniqueError``.

    >>> perron([[1, 4], [1, 1]]).vector.round(6)
    array([0.666667, 0.333333])
    >>> round(perron([[0, 4], [1, 0]]).value, 9)
    2.0
    """
    check_tol(tol)
    check_choice("side", side, ("right", "left"))
    check_choice("method", method, METHODS)
    if not log and gate.is_column_major(A):
        matrix, is_left = gate.deferred(A.T, square=True, original=A), side == "right"
    else:
        matrix, is_left = gate.logs(A, square=True) if log else gate.deferred(A, square=True), side == "left"
    if matrix.shape[0] == 0:
        raise InputError("A is empty, so it has no eigenvalue")
    problem = PerronProblem(matrix, is_left, log)
    if not problem.is_positive():
        if not log and isinstance(matrix, Dense):
            gate.nonnegative(matrix, keep_float32=True, original=A)
        if components_of(matrix).count > 1:
            require_irreducible(gate.logs(A) if log else gate.nonnegative(A), "A")
    return problem.solve(method, tol, VECTOR_SLACK * tol, step_limit(max_iter))


def spectral_radius(A: Any) -> float:
    """Return the largest modulus of an eigenvalue of any square nonnegative matrix, to 1e-12 relatively.

    It costs one search for strong components, and ``perron`` on those whose row sums leave them a chance.

    >>> spectral_radius([[2, 5], [0, 3]])
    3.0
    """
    matrix = gate.nonnegative(A.T if gate.is_column_major(A) else A, square=True, keep_float32=True, original=A)
    if matrix.shape[0] == 0:
        return 0.0
    components = components_of(matrix)
    if components.count == 1:
        return PerronProblem(matrix, False, False).solve("auto", 1e-12, None).value
    arcs, labels = matrix.to_sparse(), components.labels
    arcs = arcs.where(labels[arcs.entry_rows()] == labels[arcs.indices])
    radius = float(arcs.diagonal().max())
    ceilings = np.zeros(components.count)
    np.maximum.at(ceilings, labels, Operator(arcs).sums()[0])
    order = np.argsort(-ceilings)
    for nodes, block in arcs.diagonal_blocks(order.argsort()[labels]):
        if ceilings[labels[nodes[0]]] <= radius * (1 + 1e-13):
            break
        radius = max(radius, PerronProblem(block, False, False).solve("auto", 1e-12, None).value)
    return radius


class PerronProblem:
    """A square matrix plus ``constant`` everywhere. ``solve`` needs it to be checked and irreducible."""

    def __init__(self, matrix: Matrix, is_left: bool, is_log: bool, constant: float = 0) -> None:
        if is_left and isinstance(matrix, Sparse):  # sums along rows round less than sums down columns
            matrix, is_left = matrix.transposed(), False
        self._matrix, self._is_left, self._is_log, self._constant = matrix, is_left, is_log, constant
        self._log_unit = 0.0
        if is_log:
            zeros, self._log_unit = np.zeros(matrix.shape[0]), max(gate.extremes(matrix)[1], -1e300)
            matrix = exponential(shifted(matrix, zeros - self._log_unit, zeros))
        self._operator = Operator(matrix, constant)
        self._iteration = Iteration(PowerMap(self._operator, is_left))

    def is_positive(self) -> bool:
        """Whether the matrix is dense with positive finite entries, which the first step shows at no extra cost."""
        if isinstance(self._matrix, Sparse):
            return False
        self._iteration.run(0, 1)
        return self._operator.smallest > 0 and self._iteration.residual < np.inf

    def solve(self, method: str, tol: float, accuracy: float | None, max_steps: float = np.inf) -> Perron:
        n = self._matrix.shape[0]
        if n == 1:
            return self._single_entry()
        if method == "power":
            is_lazy = not self.is_positive() and period(self._pattern()) > 1
            self._iteration = Iteration(PowerMap(self._operator, self._is_left, is_lazy), None, False)
            max_steps = plain_step_limit(self._matrix.size) if max_steps == np.inf else max_steps
        iteration = self._iteration
        if method in ("auto", "power"):
            can_escalate = method == "auto" and (not self._constant or n <= MAX_FILLED)
            patience = min(40 + n, 300) if can_escalate else np.inf if method == "power" else 20_000
            if accuracy is None:
                has_converged = iteration.run(0.7 * tol, max_steps, patience)
            else:
                has_converged = iteration.settle(0.7 * tol, accuracy, max_steps, patience)
            if has_converged or not can_escalate or iteration.steps >= max_steps:
                return _finished(self._from_iteration(tol), has_converged, method)
        return self._by_search(method, tol, accuracy, max_steps)

    def _by_search(self, method: str, tol: float, accuracy: float | None, max_steps: float) -> Perron:
        n, iteration = self._matrix.shape[0], self._iteration
        if method == "squaring" and n > MAX_SQUARED:
            raise InputError(f'method="squaring" takes at most {MAX_SQUARED:,} rows, not {n:,}; use method="auto"')
        matrix = Dense(self._matrix.to_array() + self._constant) if self._constant else self._matrix
        arcs = (matrix.transposed() if self._is_left else matrix).to_sparse()
        earlier_steps = iteration.steps if method == "auto" else 0
        search = PerronSearch(arcs, self._is_log, tol, accuracy, max_steps - earlier_steps)
        plan = None if method == "squaring" else Plan.within(arcs, max(2e11, 2e4 * arcs.size))
        if method == "auto" and iteration.residual < 0.5:
            search.move_to(WideVector.of(iteration.point))
        else:
            search.start_from_max_plus(is_balanced=plan is not None)
        if method == "squaring":
            has_converged = search.by_squaring()
        else:
            has_converged = plan is None and search.by_iteration()
            if not has_converged and (plan := plan or Plan.within(arcs)):
                has_converged = search.by_noda(plan)
        lower, upper = (search.upper - search.spread) * (1 - 4e-16), search.upper * (1 + 4e-16)
        roots = WideVector.of(np.array([max(lower, 0), search.upper - search.spread / 2, upper]), search.unit)
        low, value, high = roots.floats().tolist()
        vector = search.x.normalised()
        found = Perron(
            value, float(roots.log()[1]), vector.floats(), vector.log(), (low, high), earlier_steps + search.steps
        )
        return _finished(found, has_converged, method)

    def _from_iteration(self, tol: float) -> Perron | None:
        iteration = self._iteration
        if iteration.residual == np.inf:
            return None
        low, high = iteration.side_report[:2].tolist()
        vector = iteration.point / iteration.point.sum()
        log_value = math.log((low + high) / 2) + self._log_unit
        rounding = min(2e-16 * (2 + math.sqrt(len(vector)) + abs(self._log_unit)), 0.14 * tol)
        roots = [low * (1 - rounding), (low + high) / 2, high * (1 + rounding)]
        if self._is_log:
            roots = WideVector.of(np.array(roots)).times(WideVector.exp(np.array(self._log_unit))).floats().tolist()
        return Perron(roots[1], log_value, vector, np.log(vector), (roots[0], roots[2]), iteration.steps)

    def _single_entry(self) -> Perron:
        entry = (
            self._matrix.diagonal() if self._matrix.to_sparse().size else np.array([-np.inf if self._is_log else 0.0])
        )
        with np.errstate(divide="ignore", over="ignore"):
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
    cause = "the matrix is so nearly reducible that they do not settle the vector" if high - low <= 1e-12 * high else ""
    raise ConvergenceError(
        f"after {counted(found.iterations, 'step')} the bounds on the root are {low:.15g} and {high:.15g}"
        f"{cause and ', but '}{cause}{advice}",
        result=found,
    )
