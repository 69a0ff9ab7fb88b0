"""PageRank, as the stationary distribution of the surfer's chain."""

from sinkrank.reference.elimination import Matrix
from sinkrank.reference.stationary import stationary


def pagerank(A: Matrix, damping: float = 0.85, personalization: list[float] | None = None) -> list[float]:
    """Return the share of time at each node, in O(n^3) time. A node with no arcs always restarts.

    >>> [round(share, 6) for share in pagerank([[0, 1], [0, 0]], 0.5)]
    [0.4, 0.6]
    """
    weights = [1.0] * len(A) if personalization is None else personalization
    restart = [weight / sum(weights) for weight in weights]
    P = []
    for row in A:
        total = sum(row)
        following = [entry / total for entry in row] if total else restart
        P.append([damping * arc + (1 - damping) * jump for arc, jump in zip(following, restart, strict=True)])
    return stationary(P)
