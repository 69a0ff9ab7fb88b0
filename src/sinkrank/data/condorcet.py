"""The player who beats every other head to head, and the one who loses to every other."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.underflow import allow_underflow

ROUNDING = 1e-12  # a lead this small, relative to the games of the pair, comes from adding fractional weights


def condorcet_winner(data: Any) -> Hashable | None:
    """Find the player with a winning record against every other.

    Parameters
    ----------
    data : Comparisons, matrix, frame or path
        The results, as for ``rate``.

    Returns
    -------
    name or None
        A level record is not a winning one, and nor is never having met. A lone player is no winner.

    Notes
    -----
    The time is linear in the games.

    Examples
    --------
    >>> condorcet_winner(Comparisons.from_ballots([["A", "B", "C"], ["B", "C", "A"]], counts=[3, 2]))
    'A'
    """
    return _sweeper(as_comparisons(data), 1)


def condorcet_loser(data: Any) -> Hashable | None:
    """Find the player with a losing record against every other.

    Parameters
    ----------
    data : Comparisons, matrix, frame or path
        The results, as for ``rate``.

    Returns
    -------
    name or None

    Notes
    -----
    The time is linear in the games.

    Examples
    --------
    >>> condorcet_loser(Comparisons.from_ballots([["A", "B", "C"], ["B", "C", "A"]], counts=[3, 2]))
    'C'
    """
    return _sweeper(as_comparisons(data), -1)


@allow_underflow
def _sweeper(comparisons: Comparisons, sign: int) -> Hashable | None:
    """The player whose margin against every other has this sign."""
    n, wins = len(comparisons.players), wins_of(comparisons)
    if (np.diff(wins.indptr) if sign > 0 else np.bincount(wins.indices)).max(initial=0) < max(n - 1, 1):
        return None
    ours, theirs = (wins, wins.transposed())[::sign]
    leads = ours + theirs.with_data(-(1 + 2 * ROUNDING) * theirs.data)
    found = np.flatnonzero(np.bincount(leads.entry_rows()[leads.data > 0], minlength=n) == n - 1)
    return comparisons.players[found[0]] if len(found) else None
