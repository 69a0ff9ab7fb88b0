"""The filters and the iterative correction of a contact map, on a full symmetric matrix."""

import math
from collections.abc import Hashable, Sequence
from statistics import median


def balance_contacts(
    counts: Sequence[Sequence[float]],
    chromosomes: Sequence[Hashable],
    ignore_diagonals: int = 2,
    min_entries: int = 10,
    mad_max: float = 5,
    cis_only: bool = False,
    tol: float = 1e-8,
    max_steps: int = 10_000,
) -> list[float]:
    """The weight of each bin, and NaN for one that is filtered out or is left with no partner.

    >>> [round(w, 6) for w in balance_contacts([[1, 3], [3, 1]], "aa", ignore_diagonals=0, min_entries=1)]
    [0.5, 0.5]
    """
    bins = range(len(counts))
    rows = [
        {
            j: counts[i][j]
            for j in bins
            if counts[i][j] and abs(i - j) >= ignore_diagonals and (not cis_only or chromosomes[i] == chromosomes[j])
        }
        for i in bins
    ]
    coverage = {i: sum(rows[i].values()) for i in bins if rows[i]}
    kept = {i for i in coverage if len(rows[i]) >= min_entries}
    if mad_max:
        usual = {
            name: median(total for i, total in coverage.items() if chromosomes[i] == name)
            for name in {chromosomes[i] for i in coverage}
        }
        logs = {i: math.log(total / usual[chromosomes[i]]) for i, total in coverage.items()}
        middle = median(logs.values())
        cutoff = middle - mad_max * median(abs(log - middle) for log in logs.values())
        kept = {i for i in kept if logs[i] >= cutoff}
    weights = {i: 1.0 for i in kept if kept & rows[i].keys()}
    for _ in range(max_steps):
        totals = {i: own * sum(count * weights.get(j, 0) for j, count in rows[i].items()) for i, own in weights.items()}
        if all(abs(total - 1) <= tol for total in totals.values()):
            return [weights.get(i, math.nan) for i in bins]
        weights = {i: own / math.sqrt(totals[i]) for i, own in weights.items()}
    raise ArithmeticError("the map was not balanced")
