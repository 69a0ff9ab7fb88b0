"""Which strong components of a reducible nonnegative matrix carry its spectral radius and its eigenvector.

The spectral radius is the greatest of the components' own roots. It has one nonnegative eigenvector for each component
with that root to which no other such component has a path, and that vector is positive on just the nodes with a path
to the component (the theorem of Frobenius and Victory).
"""

import math
from collections.abc import Iterator

import numpy as np

from sinkrank.errors import NotUniqueError, named
from sinkrank.graph.structure.components import Components, reachable
from sinkrank.linalg.options import Goal
from sinkrank.matrix import Sparse
from sinkrank.results import Ints, max_by, sum_by
from sinkrank.spectral.problem import Perron, PerronProblem

ROOT_ALONE = Goal(1e-12, None)
TIED = 2e-12  # the relative gap within which two computed roots cannot be told apart


def leading_components(arcs: Sparse, components: Components, is_log: bool) -> Iterator[tuple[int, Perron]]:
    """Yield the label and the root of each component of two or more nodes that may have the greatest root.

    A root is at most the greatest row sum, so the components are taken in that order until none is left with a chance.
    """
    labels = components.labels
    inner = arcs.where(labels[arcs.entry_rows()] == labels[arcs.indices])
    logs, rows = inner.data if is_log else np.log(inner.data), inner.entry_rows()
    peaks = max_by(rows, logs, len(labels))
    with np.errstate(divide="ignore", under="ignore"):
        log_row_sums = peaks + np.log(sum_by(rows, np.exp(logs - peaks[rows]), len(labels)))
    ceilings = max_by(labels, log_row_sums, components.count)
    best = float(logs[rows == inner.indices].max(initial=-np.inf))
    ceilings[np.bincount(labels) == 1] = -np.inf
    for nodes, block in inner.diagonal_blocks(np.argsort(-ceilings).argsort()[labels]):
        if len(nodes) == 1 or ceilings[labels[nodes[0]]] < best - TIED:
            return
        found = PerronProblem(block, False, is_log).solve("auto", ROOT_ALONE)
        best = max(best, found.log_value)
        yield int(labels[nodes[0]]), found


def eigenvector_support(arcs: Sparse, components: Components, is_log: bool) -> Ints:
    """The nodes on which the right eigenvector is positive. Raises ``NotUniqueError`` if there are several."""
    labels, tails = components.labels, arcs.entry_rows()
    loops = np.flatnonzero(tails == arcs.indices)
    log_roots = max_by(labels[tails[loops]], arcs.data[loops] if is_log else np.log(arcs.data[loops]), components.count)
    for label, found in leading_components(arcs, components, is_log):
        log_roots[label] = found.log_value
    best = float(log_roots.max())
    is_leading = (log_roots >= best - TIED - 4e-16 * abs(best) if math.isfinite(best) else log_roots == best)[labels]
    exits = arcs.indices[is_leading[tails] & (labels[tails] != labels[arcs.indices])]
    is_first = is_leading & ~reachable(arcs, exits)
    if len(firsts := np.unique(labels[is_first])) > 1:
        members = components.members()
        shown = [named("node", members[label]) for label in firsts[:3]] + ["..."] * (len(firsts) > 3)
        raise NotUniqueError(
            f"A is reducible, and {len(firsts):,} of its strong components ({'; '.join(shown)}) share the largest "
            "eigenvalue with no path between them, so each has a nonnegative eigenvector of its own",
            components=members,
        )
    return np.flatnonzero(reachable(arcs.transposed(), np.flatnonzero(is_first)))
