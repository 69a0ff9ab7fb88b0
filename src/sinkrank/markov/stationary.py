"""``stationary`` and ``stationary_classes``: the long-run distributions of a Markov chain."""

from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import NotUniqueError, named
from sinkrank.graph.structure.components import components_of, members
from sinkrank.linalg.options import check_tol
from sinkrank.linalg.wide import WideVector
from sinkrank.markov.chain import Chain, checked_chain
from sinkrank.markov.equilibrium import equilibrium
from sinkrank.markov.long_run import class_chances
from sinkrank.markov.states import start_distribution
from sinkrank.matrix import Dense
from sinkrank.matrix.labels import Names, by_nodes
from sinkrank.matrix.machine import holding_threads
from sinkrank.results import Floats, Ints, Labelled, result
from sinkrank.underflow import allow_underflow


@result
class Stationary(Labelled, probability="vector"):
    """A stationary distribution, which is positive on ``states`` and 0 elsewhere.

    Each use of ``vector`` or ``log_vector`` takes time linear in the states of the whole chain.

    Attributes
    ----------
    states : ndarray of int
        The positions of one closed class, or of all the closed classes that a ``start`` leads to, in order.
    iterations : int
        The sweeps and multilevel cycles. An elimination counts for none.
    labels : tuple or None
        The names of all the chain's states, if the input had any.

    Examples
    --------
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
        if len(values) == self._n_states:
            return values
        # Built on demand, so that many classes do not cost states times classes in memory.
        full = np.full(self._n_states, elsewhere, np.float64)
        full[self.states] = values
        return full


@allow_underflow
@holding_threads
def stationary(P: Any, *, start: Any = None, tol: float = 1e-12) -> Stationary:
    """Return the long-run distribution of a Markov chain, for which ``vector @ P == vector``.

    Transient states get 0. For a periodic chain this is the long-run share of the time in each state.

    Parameters
    ----------
    P : array-like, sparse matrix, frame, EdgeList or graph
        Transition probabilities, whose rows sum to 1, or rates, whose rows sum to 0; either within 1e-6. The answer
        comes from the entries off the diagonal alone.
    start : state, array-like, dict or Series, optional
        The state in which the chain starts, or its chance of starting in each. With this, the chain may have several
        closed classes, and each is weighted by the chance of ending in it.
    tol : float, default 1e-12
        The relative error allowed in each probability, however small that is.

    Returns
    -------
    Stationary
        With ``vector``, ``log_vector``, ``states``, ``iterations`` and ``labels``.

    Raises
    ------
    InputError
        If ``P`` is not a chain, or ``start`` is not a state or a distribution.
    NotUniqueError
        If there are several closed classes and no ``start``. It carries them as ``components``.
    ConvergenceError
        If the chain is too large to eliminate, and iteration does not reach ``tol``.

    See Also
    --------
    stationary_classes, pagerank, hitting_times

    Notes
    -----
    A chain that mixes quickly costs a pass or two over its entries for each digit. Any other costs one elimination or,
    if that would fill in too far, a few dozen multilevel cycles of about 15 passes each.

    References
    ----------
    Grassmann, Taksar and Heyman, Regenerative analysis and steady state distributions for Markov chains, Operations
    Research 33, 1985.

    Examples
    --------
    >>> stationary([[0.9, 0.1], [0.3, 0.7]]).vector.round(6)
    array([0.75, 0.25])
    >>> stationary([[1, 0, 0], [0.1, 0.6, 0.3], [0, 0, 1]], start=1).vector.round(6)
    array([0.25, 0.  , 0.75])
    """
    check_tol(tol)
    P, labels = by_nodes(P, "P")
    chain = checked_chain(P)
    chances = None if start is None else start_distribution(start, chain.n, labels)
    classes = _closed_classes(chain)
    if len(classes) == 1:
        return _solve_classes(chain, classes, tol, labels)[0]
    if chances is None:
        shown = "; ".join([named("state", states) for states in classes[:3]] + ["..."] * (len(classes) > 3))
        raise NotUniqueError(
            f"the chain has {len(classes):,} closed classes ({shown}); stationary_classes solves each, and a start"
            " gives the long run from there",
            components=classes,
        )
    return _from_start(chain, classes, chances, max(tol / 2, 1e-15), labels)  # two errors multiply


@allow_underflow
@holding_threads
def stationary_classes(P: Any, *, tol: float = 1e-12) -> list[Stationary]:
    """Return the stationary distribution of each closed class of a Markov chain.

    Parameters
    ----------
    P : array-like, sparse matrix, frame, EdgeList or graph
        Transition probabilities or rates, as for ``stationary``.
    tol : float, default 1e-12
        The relative error allowed in each probability.

    Returns
    -------
    list of Stationary
        In the order of the classes' first states. Every stationary distribution is a mixture of these.

    Raises
    ------
    InputError, ConvergenceError
        As ``stationary`` does.

    Notes
    -----
    It costs one search for strong components, and ``stationary`` on each closed one.

    Examples
    --------
    >>> [found.vector.tolist() for found in stationary_classes([[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]])]
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """
    check_tol(tol)
    P, labels = by_nodes(P, "P")
    chain = checked_chain(P)
    return _solve_classes(chain, _closed_classes(chain), tol, labels)


def _closed_classes(chain: Chain) -> list[Ints]:
    is_complete = isinstance(chain.matrix, Dense) and chain.least > 0
    if is_complete or (components := components_of(chain.matrix)).count == 1:
        return [np.arange(chain.n)]
    arcs, labels = chain.matrix.to_sparse(), components.labels
    tails = labels[arcs.entry_rows()]
    is_closed = np.ones(components.count, bool)
    is_closed[tails[tails != labels[arcs.indices]]] = False
    recurrent = np.flatnonzero(is_closed[labels])
    classes = members(is_closed.cumsum()[labels[recurrent]] - 1)
    return sorted((recurrent[positions] for positions in classes), key=lambda states: states[0])


def _solve_classes(chain: Chain, classes: list[Ints], tol: float, names: Names | None) -> list[Stationary]:
    n, matrix = chain.n, chain.matrix
    if isinstance(matrix, Dense) or len(classes[0]) == n:
        blocks: Any = (chain if len(states) == n else matrix.take(states, states) for states in classes)
    else:
        labels = np.full(n, -1)
        labels[np.concatenate(classes)] = np.arange(len(classes)).repeat([len(states) for states in classes])
        recurrent = np.flatnonzero(labels >= 0)
        blocks = (block for _, block in matrix.take(recurrent, recurrent).diagonal_blocks(labels[recurrent]))
    solved = (equilibrium(block, tol) for block in blocks)
    return [
        Stationary(states, steps, n, vector, names) for states, (vector, steps) in zip(classes, solved, strict=True)
    ]


def _from_start(chain: Chain, classes: list[Ints], start: Floats, tol: float, names: Names | None) -> Stationary:
    """Mix the distributions of the classes that can be reached, by the chances of ending in them."""
    chances, steps = class_chances(chain.rates, classes, start, tol)
    reached = np.flatnonzero(chances.mantissa)
    parts = _solve_classes(chain, [classes[k] for k in reached.tolist()], tol, names)
    states = np.concatenate([part.states for part in parts])
    order = np.argsort(states)
    owners = reached.repeat([len(part.states) for part in parts])[order]
    within = WideVector(*(np.concatenate(half)[order] for half in zip(*(p._on_states for p in parts), strict=True)))
    vector = within.times(WideVector(chances.mantissa[owners], chances.exponent[owners]))
    return Stationary(states[order], steps + sum(part.iterations for part in parts), chain.n, vector, names)
