"""``stationary`` and ``stationary_classes``: the long-run distributions of a Markov chain."""

from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import InputError, NotUniqueError, named
from sinkrank.graph.structure.components import components_of, members
from sinkrank.linalg.options import check_tol
from sinkrank.linalg.wide import WideVector
from sinkrank.markov.equilibrium import equilibrium
from sinkrank.matrix import Dense, Matrix, validation
from sinkrank.matrix._operator import Operator
from sinkrank.matrix.labels import Names, by_nodes
from sinkrank.results import Floats, Ints, result

SUM_TOLERANCE = 1e-6  # allows for a file with seven digits


@result
class Stationary:
    """A stationary distribution, which is positive on ``states``, one closed class, and 0 elsewhere.

    Each use of ``vector`` or ``log_vector`` takes time linear in the states of the whole chain. ``labels`` are
    those of the input, if it was a frame.

    >>> found = stationary([[0, 1, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]])
    >>> found.vector.tolist(), found.states.tolist(), found.probabilities.tolist()
    ([0.0, 0.5, 0.5], [1, 2], [0.5, 0.5])
    """

    states: Ints
    iterations: int
    _n_states: int = field(repr=False)
    _on_states: WideVector = field(repr=False)
    labels: Names | None = field(repr=False)

    @property
    def vector(self) -> Floats:
        """The probability of each state of the chain."""
        return self._spread(self.probabilities, 0)

    @property
    def log_vector(self) -> Floats:
        """The logs of the probabilities, which are right even where those underflow."""
        return self._spread(self.log_probabilities, -np.inf)

    @property
    def probabilities(self) -> Floats:
        """The entries of ``vector`` on ``states`` alone, at a cost in proportion to the class."""
        return self._on_states.floats()

    @property
    def log_probabilities(self) -> Floats:
        """The entries of ``log_vector`` on ``states`` alone, at a cost in proportion to the class."""
        return self._on_states.log()

    def _spread(self, values: Floats, elsewhere: float) -> Floats:
        # Built on demand, so that many classes do not cost states times classes in memory.
        full = np.full(self._n_states, elsewhere, np.float64)
        full[self.states] = values
        return full


def stationary(P: Any, *, tol: float = 1e-12) -> Stationary:
    """Return the distribution with ``vector @ P == vector``; each entry to a relative error of about ``tol``.

    The rows of ``P`` sum to 1, or to 0 if it holds rates. Transient states get 0, and several closed classes raise
    ``NotUniqueError``. A chain that mixes quickly costs a few passes, and any other one elimination or, if that would
    fill in too far, some dozens of steps with aggregation.

    >>> stationary([[0.9, 0.1], [0.3, 0.7]]).vector.round(6)
    array([0.75, 0.25])
    """
    check_tol(tol)
    P, labels = by_nodes(P, "P")
    rates = _rates(P)
    classes = _closed_classes(rates)
    if len(classes) > 1:
        shown = "; ".join([named("state", states) for states in classes[:3]] + ["..."] * (len(classes) > 3))
        raise NotUniqueError(
            f"the chain has {len(classes):,} closed classes ({shown}); stationary_classes solves each",
            components=classes,
        )
    return _solve_classes(rates, classes, tol, labels)[0]


def stationary_classes(P: Any, *, tol: float = 1e-12) -> list[Stationary]:
    """Return one distribution for each closed class, in the order of their first states, at ``stationary``'s cost.

    >>> [found.vector.tolist() for found in stationary_classes([[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]])]
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """
    check_tol(tol)
    P, labels = by_nodes(P, "P")
    rates = _rates(P)
    return _solve_classes(rates, _closed_classes(rates), tol, labels)


def _rates(P: Any) -> Matrix:
    """The entries off the diagonal. They decide the answer, and only they are known to full relative accuracy."""
    matrix = validation.unchecked(P, "P", square=True)
    if matrix.shape[0] == 0:
        raise InputError("P has no states")
    diagonal = matrix.diagonal()
    rates = validation.nonnegative(matrix.without_diagonal(), "P")
    leaving, arriving = Operator(rates).sums()
    slack = max(SUM_TOLERANCE, validation.rounding_of_sum(P, len(diagonal)))
    if not _is_stochastic(leaving, diagonal, slack):
        if _is_stochastic(arriving, diagonal, slack):
            raise InputError("the columns of P sum to 1 (or to 0) and its rows do not; transpose it, as in P.T")
        has_rates = bool((diagonal < -slack).any())
        row = int(_is_summing(leaving, diagonal, has_rates, slack).argmin())
        raise InputError(
            f"row {row} of P sums to {float(leaving[row]) + float(diagonal[row]):.10g}, but all rows must sum to 1,"
            " with no negative entry, or all to 0 for a matrix of rates"
        )
    return rates


def _is_stochastic(off_diagonal: Floats, diagonal: Floats, slack: float) -> bool:
    return any(_is_summing(off_diagonal, diagonal, has_rates, slack).all() for has_rates in (False, True))


def _is_summing(off_diagonal: Floats, diagonal: Floats, has_rates: bool, slack: float) -> Any:
    with np.errstate(all="ignore"):
        if has_rates:
            return (abs(off_diagonal + diagonal) <= slack * off_diagonal) & (off_diagonal < np.inf)
        return (abs(off_diagonal + diagonal - 1) <= slack) & (diagonal >= -slack)


def _closed_classes(rates: Matrix) -> list[Ints]:
    components = components_of(rates)
    if components.count == 1:
        return [np.arange(rates.shape[0])]
    arcs, labels = rates.to_sparse(), components.labels
    tails = labels[arcs.entry_rows()]
    is_closed = np.ones(components.count, bool)
    is_closed[tails[tails != labels[arcs.indices]]] = False
    recurrent = np.flatnonzero(is_closed[labels])
    classes = members(is_closed.cumsum()[labels[recurrent]] - 1)
    return sorted((recurrent[positions] for positions in classes), key=lambda states: states[0])


def _solve_classes(rates: Matrix, classes: list[Ints], tol: float, names: Names | None) -> list[Stationary]:
    n = rates.shape[0]
    if isinstance(rates, Dense) or len(classes[0]) == n:
        blocks: Any = (rates if len(states) == n else rates.take(states, states) for states in classes)
    else:
        labels = np.full(n, -1)
        labels[np.concatenate(classes)] = np.arange(len(classes)).repeat([len(states) for states in classes])
        recurrent = np.flatnonzero(labels >= 0)
        blocks = (block for _, block in rates.take(recurrent, recurrent).diagonal_blocks(labels[recurrent]))
    solved = (equilibrium(block, tol) for block in blocks)
    return [
        Stationary(states, steps, n, vector, names) for states, (vector, steps) in zip(classes, solved, strict=True)
    ]
