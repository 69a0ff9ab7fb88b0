"""The chance that a chain ends in each of its closed classes, from a given start.

Send the chain back to its start whenever it enters a closed class. That makes the transient states that it can visit
irreducible, and by the renewal theorem their equilibrium is in proportion to the time spent in each before absorption.
The flows from there into the classes are the chances. So one equilibrium serves any number of classes.
"""

import numpy as np

from sinkrank.graph.structure.components import reachable
from sinkrank.linalg.wide import WideVector
from sinkrank.markov.equilibrium import equilibrium
from sinkrank.matrix import Matrix, Sparse
from sinkrank.results import Floats, Ints, sum_by


def class_chances(rates: Matrix, classes: list[Ints], start: Floats, tol: float) -> tuple[WideVector, int]:
    """Return each closed class's chance, to a relative error of about ``tol``, and the steps taken.

    ``rates`` has no diagonal, and ``start`` is a distribution. A class that cannot be reached gets exactly 0.
    """
    if len(classes) == 1:
        return WideVector.of(np.ones(1)), 0
    class_of = np.full(len(start), -1)
    class_of[np.concatenate(classes)] = np.arange(len(classes)).repeat([len(states) for states in classes])
    is_closed = class_of >= 0
    at_once = sum_by(class_of[is_closed], start[is_closed], len(classes))
    if not start[~is_closed].any():
        return WideVector.of(at_once), 0

    arcs = rates.to_sparse()
    transient = np.flatnonzero(reachable(arcs, np.flatnonzero(start)) & ~is_closed)
    leaving = arcs.take(transient, np.arange(len(start)))
    exits = leaving.where(is_closed[leaving.indices])
    restarted = _with_restart(arcs.take(transient, transient), exits, start[transient])
    x, steps = equilibrium(restarted, tol)

    # The restart state, which is last, feeds the transient states at the rates ``start``, and so stands for one run.
    tails = np.append(exits.entry_rows(), np.full(len(classes), len(transient)))
    flows = WideVector(x.mantissa[tails], x.exponent[tails]).times(WideVector.of(np.append(exits.data, at_once)))
    return _shares_by(np.append(class_of[exits.indices], np.arange(len(classes))), flows, len(classes)), steps


def _with_restart(among: Sparse, exits: Sparse, start: Floats) -> Sparse:
    """Add a last state, to which every exit leads, and which leads to the start."""
    n, sources = among.shape[0], np.flatnonzero(start)
    tails = np.concatenate([among.entry_rows(), exits.entry_rows(), np.full(len(sources), n)])
    heads = np.concatenate([among.indices, np.full(exits.size, n), sources])
    return Sparse.from_triples(tails, heads, np.concatenate([among.data, exits.data, start[sources]]), (n + 1, n + 1))


def _shares_by(labels: Ints, values: WideVector, count: int) -> WideVector:
    """Each label's share of the total."""
    is_positive = values.mantissa > 0
    labels, mantissa, exponent = labels[is_positive], values.mantissa[is_positive], values.exponent[is_positive]
    largest = np.full(count, exponent.min())
    np.maximum.at(largest, labels, exponent)
    totals = sum_by(labels, WideVector(mantissa, exponent - largest[labels]).floats(), count)
    return WideVector.of(totals, largest).normalised()
