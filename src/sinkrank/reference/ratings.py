"""The rating methods, each as its formula. ``A[i][j]`` is what player i scored against player j."""

import math
from collections.abc import Callable, Iterable

from sinkrank.reference.balance import balance, newton_step
from sinkrank.reference.elimination import (
    Matrix,
    centred,
    log_equilibrium,
    shares,
    solve_dominant,
    solve_flows,
    solve_laplacian,
)
from sinkrank.reference.pagerank import pagerank
from sinkrank.reference.perron import perron, require_irreducible
from sinkrank.reference.stationary import reachable


def rate(A: Matrix, method: str, prior: float | str = 0, epsilon: float | None = None) -> list[float]:
    """Rate one connected group of two or more players, at O(n^3) a step.

    ``prior`` is a number of virtual wins and as many losses for each player, or ``"laplace"`` to add one to every
    entry (``sinkhorn`` and ``keener``). Ratings that do not exist, or are not unique, raise ``ValueError``.

    >>> [round(rating, 6) for rating in rate([[0, 3], [0, 0]], "sinkhorn", prior=1)]
    [2.0, 0.5]
    >>> rate([[0, 3], [1, 0]], "least_squares")
    [0.25, -0.25]
    """
    n = len(A)
    if method in ("sinkhorn", "keener"):
        own, other = (1.0, 1.0) if prior == "laplace" else (float(prior), float(prior) / (n - 1))
        A = [[A[i][j] + (own if i == j else other) for j in range(n)] for i in range(n)]
        return _sinkhorn(A) if method == "sinkhorn" else perron(A)[1]
    if isinstance(prior, str):
        raise ValueError(f"prior={prior!r} does not apply to {method}")
    A = [[0.0 if i == j else A[i][j] for j in range(n)] for i in range(n)]
    if prior:
        A = [[*row, prior] for row in A] + [[prior] * n + [0.0]]
    ratings = (_row_sum(A, epsilon) if method == "row_sum" else _FORMULAS[method](A))[:n]
    if method in ("fair_bets", "pagerank"):
        return shares(ratings)
    return ratings if method in ("score", "net_score", "neustadtl", "buchholz", "colley") else centred(ratings)


def bradley_terry_games(
    n: int, games: Iterable[tuple[int, int, float]], prior: float = 0, tol: float = 1e-10, max_iter: int = 1_000_000
) -> list[float]:
    """Return log-strengths of mean zero by Zermelo's minorisation, at O(games) a step.

    A game is ``(a, b, a's share)``. It stops when every player's expected wins are within ``tol`` of the actual.

    >>> [round(x, 6) for x in bradley_terry_games(2, [(0, 1, 1.0), (0, 1, 0.5)])]
    [0.549306, -0.549306]
    """
    played = [(a, b, share, 1.0) for a, b, share in games]
    if prior:
        played += [(a, n, 0.5, 2 * prior) for a in range(n)]
    wins = [0.0] * (n + bool(prior))
    for a, b, share, count in played:
        wins[a] += count * share
        wins[b] += count * (1 - share)
    if not all(wins):
        raise ValueError("a player never scored")
    strengths = [1.0] * len(wins)
    for _ in range(max_iter):
        exposure = [0.0] * len(wins)
        for a, b, _, count in played:
            term = count / (strengths[a] + strengths[b])
            exposure[a] += term
            exposure[b] += term
        better = [won / total for won, total in zip(wins, exposure, strict=True)]
        if all(abs(old / new - 1) <= tol for old, new in zip(strengths, better, strict=True)):
            return centred([math.log(strength) for strength in better[:n]])
        strengths = better
    raise ArithmeticError(f"minorisation did not converge in {max_iter} steps")


def _matches(A: Matrix) -> list[list[float]]:
    return [[A[i][j] + A[j][i] for j in range(len(A))] for i in range(len(A))]


def _sinkhorn(A: Matrix) -> list[float]:
    log_row, log_col = balance(A)
    # Each block of rows and columns has a free factor, which reaches a rating through the player's row and column.
    n = len(A)
    links = [[*[0.0] * n, *row] for row in A] + [[*column, *[0.0] * n] for column in zip(*A, strict=True)]
    block = [min(reachable(links, line)) for line in range(2 * n)]
    if len({frozenset((block[i], block[n + i])) for i in range(n)}) > 1:
        raise ValueError("the Sinkhorn ratings are not unique")
    return [math.exp(x) for x in centred([c - r for r, c in zip(log_row, log_col, strict=True)])]


def _score(A: Matrix) -> list[float]:
    return [sum(won) / sum(played) for won, played in zip(A, _matches(A), strict=True)]


def _net_score(A: Matrix) -> list[float]:
    return [math.fsum(A[i][j] - A[j][i] for j in range(len(A))) for i in range(len(A))]


def _weighted_scores(A: Matrix, weights: Matrix) -> list[float]:
    """Return each player's weighted sum of the others' scores, per game played."""
    scores = _score(A)
    return [
        sum(weight * score for weight, score in zip(row, scores, strict=True)) / sum(played)
        for row, played in zip(weights, _matches(A), strict=True)
    ]


def _neustadtl(A: Matrix) -> list[float]:
    return _weighted_scores(A, A)


def _buchholz(A: Matrix) -> list[float]:
    return [own + others for own, others in zip(_score(A), _weighted_scores(A, _matches(A)), strict=True)]


def _log_fair_bets(A: Matrix) -> list[float]:
    require_irreducible(A)
    return log_equilibrium(list(zip(*A, strict=True)))  # stakes flow from loser to winner


def _least_squares(A: Matrix) -> list[float]:
    return solve_flows(_matches(A), [[A[i][j] - A[j][i] for j in range(len(A))] for i in range(len(A))])


def _recursive_buchholz(A: Matrix) -> list[float]:
    """Times the player's games, "the opponents' mean rating plus the score less a half" is least squares, halved."""
    return [rating / 2 for rating in _least_squares(A)]


def _recursive_performance(A: Matrix) -> list[float]:
    """Solve: a rating is the mean of the opponents' ratings, plus the player's log-odds above their mean."""
    wins, losses = [sum(row) for row in A], [sum(column) for column in zip(*A, strict=True)]
    if not all(wins + losses):
        raise ValueError("a player never won or never lost")
    records = [(won + lost, math.log(won / lost)) for won, lost in zip(wins, losses, strict=True)]
    mean = sum(games * log_odds for games, log_odds in records) / (2 * sum(wins))
    return solve_laplacian(_matches(A), [games * (log_odds - mean) for games, log_odds in records])


def _row_sum(A: Matrix, epsilon: float | None) -> list[float]:
    n, matches = len(A), _matches(A)
    most = max(map(max, matches))
    if epsilon is None:
        epsilon = 1 / (most * max(n - 2, 1))  # two players get the same ratings from any epsilon
    weights = [[epsilon * games for games in row] for row in matches]
    scale = (1 + most * n * epsilon) / (most * (n - 1))
    return solve_dominant(weights, [1.0] * n, [scale * net for net in _net_score(A)])


def _colley(A: Matrix) -> list[float]:
    return solve_dominant(_matches(A), [2.0] * len(A), [1 + net / 2 for net in _net_score(A)])


def _bradley_terry(A: Matrix) -> list[float]:
    require_irreducible(A)
    n, x = len(A), [0.0] * len(A)
    for _ in range(10_000):
        p = [[shares([x[i], x[j]])[0] for j in range(n)] for i in range(n)]
        weights = [[(A[i][j] + A[j][i]) * p[i][j] * p[j][i] for j in range(n)] for i in range(n)]
        flows = [[A[i][j] * p[j][i] - A[j][i] * p[i][j] for j in range(n)] for i in range(n)]
        step, size = newton_step(weights, flows)
        x = [old + change for old, change in zip(x, step, strict=True)]
        if size <= 1e-10:
            return x
    raise ArithmeticError("Newton's iteration did not converge")


_FORMULAS: dict[str, Callable[[Matrix], list[float]]] = {
    "bradley_terry": _bradley_terry,
    "colley": _colley,
    "pagerank": lambda A: [math.log(share) for share in pagerank(list(zip(*A, strict=True)))],
    "score": _score,
    "net_score": _net_score,
    "neustadtl": _neustadtl,
    "fair_bets": _log_fair_bets,
    "least_squares": _least_squares,
    "buchholz": _buchholz,
    "recursive_performance": _recursive_performance,
    "recursive_buchholz": _recursive_buchholz,
}
