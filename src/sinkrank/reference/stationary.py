"""The stationary distribution of a Markov chain."""

from sinkrank.reference.elimination import Matrix, log_equilibrium, shares


def reachable(matrix: Matrix, start: int) -> set[int]:
    """Return the nodes that positive entries lead to from ``start``, itself included, in O(n^2) time.

    >>> reachable([[0, 1, 0], [0, 0, 1], [0, 1, 0]], 1)
    {1, 2}
    """
    seen, waiting = {start}, [start]
    while waiting:
        found = [b for b, entry in enumerate(matrix[waiting.pop()]) if entry > 0 and b not in seen]
        seen.update(found)
        waiting += found
    return seen


def stationary(P: Matrix) -> list[float]:
    """Return the stationary distribution of transition probabilities or rates, in O(n^3) time.

    Transient states get 0, and several closed classes raise ``ValueError``.

    >>> [round(p, 6) for p in stationary([[0.7, 0.3, 0], [0.1, 0.9, 0], [0.5, 0, 0.5]])]
    [0.25, 0.75, 0.0]
    """
    n = len(P)
    backwards = list(zip(*P, strict=True))
    anchor = next((state for state in range(n) if len(reachable(backwards, state)) == n), None)
    if anchor is None:
        raise ValueError("the chain has no single closed class")
    closed = sorted(reachable(P, anchor))
    vector = [0.0] * n
    for state, share in zip(closed, shares(log_equilibrium([[P[a][b] for b in closed] for a in closed])), strict=True):
        vector[state] = share
    return vector
