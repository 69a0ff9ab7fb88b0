"""What a capable user would write instead: a few lines of NumPy and SciPy for each job, checking nothing."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, cg
from scipy.special import expit


def power_loop(A, tol):
    """The right Perron vector, until the Collatz-Wielandt bounds agree."""
    x = np.ones(A.shape[0], A.dtype)
    while True:
        image = A @ x
        ratios = image / x
        x = image / image.sum()
        if ratios.max() - ratios.min() <= tol * ratios.min():
            return x


def stationary_loop(P, tol):
    """Until no probability changes by more than tol, relatively."""
    transposed, x = P.T, np.full(P.shape[0], 1 / P.shape[0])
    while True:
        previous, x = x, transposed @ x
        if abs(x / previous - 1).max() <= tol:
            return x


def stationary_by_bicgstab(Q, tol):
    """For a matrix of rates, with Jacobi's preconditioner."""
    transposed, diagonal, start = sparse.csr_array(Q.T), Q.diagonal(), np.full(Q.shape[0], 1 / Q.shape[0])
    change = bicgstab(transposed, -(transposed @ start), rtol=tol, M=sparse.diags(1 / diagonal), maxiter=10**5)[0]
    return (start + change) / (start + change).sum()


def sinkhorn_loop(A, tol):
    col = np.ones(A.shape[1], A.dtype)
    while True:
        row = 1 / (A @ col)
        sums = row @ A
        if abs(sums * col - 1).max() <= tol:
            return row, col
        col = 1 / sums


def stacked_sinkhorn_loop(A, tol):
    col = np.ones((len(A), A.shape[2], 1), A.dtype)
    while True:
        row = 1 / (A @ col)
        sums = A.mT @ row
        if abs(sums * col - 1).max() <= tol:
            return row[..., 0], col[..., 0]
        col = 1 / sums


def anderson(step, x, tol, depth=8):
    """Mix the recent steps. ``step(x)`` returns the change that it would make, and the error of x."""
    images, changes = [], []
    while True:
        change, error = step(x)
        if error <= tol:
            return x
        images, changes = [*images[-depth:], x + change], [*changes[-depth:], change]
        x = images[-1]
        if len(changes) > 1:
            differences = np.diff(changes, axis=0)
            mixture = np.linalg.lstsq(differences @ differences.T, differences @ change, rcond=None)[0]
            x = x - mixture @ np.diff(images, axis=0)


def sinkhorn_anderson(A, tol, depth=8):
    def step(logs):
        col = np.exp(logs).astype(A.dtype, copy=False)
        sums = col * ((1 / (A @ col)) @ A)
        return -np.log(sums), abs(sums - 1).max()

    col = np.exp(anderson(step, np.zeros(A.shape[1]), tol, depth)).astype(A.dtype)
    return 1 / (A @ col), col


def transport_cost(x, y, eps, relax, tol):
    """Between clouds with even weights. One product gives the logs of the kernel, and another the cost."""
    left = np.column_stack([2 * x, -(x * x).sum(axis=1), -np.ones(len(x), x.dtype)])
    right = np.column_stack([y, np.ones(len(y), y.dtype), (y * y).sum(axis=1)])
    kernel = (left / eps) @ right.T
    np.exp(kernel, out=kernel)
    power, rows = 1 / (1 + eps / (relax or np.inf)), []

    def step(logs):
        rows[:] = [(len(y) / (kernel @ np.exp(logs).astype(x.dtype))) ** power]
        change = power * np.log(len(x) / (rows[0] @ kernel)) - logs
        return change, abs(change).max()

    col = np.exp(anderson(step, np.zeros(len(y)), tol)).astype(x.dtype)
    return -(rows[0][:, None] * left * (kernel @ (col[:, None] * right))).sum() / (len(x) * len(y))


def symmetric_loop(A, tol):
    factors = np.ones(A.shape[0])
    while abs((sums := factors * (A @ factors)) - 1).max() > tol:
        factors /= np.sqrt(sums)
    return factors, factors


def symmetric_anderson(A, tol):
    def step(logs):
        factors = np.exp(logs)
        sums = factors * (A @ factors)
        return -np.log(sums) / 2, abs(sums - 1).max()

    return (np.exp(anderson(step, np.zeros(A.shape[0]), tol, 5)),) * 2


def wins_by_bincount(a, b, result, n):
    pairs = a * n + b
    won, played = np.bincount(pairs, result, n * n).reshape(n, n), np.bincount(pairs, None, n * n).reshape(n, n)
    return won + (played - won).T


def bradley_terry_newton(wins):
    n, played, won, x = len(wins), wins + wins.T, wins.sum(axis=1), np.zeros(len(wins))
    while True:
        chances = expit(x[:, None] - x)
        curvature = played * chances * chances.T
        step = np.linalg.solve(np.diag(curvature.sum(axis=1)) - curvature + 1 / n, won - (played * chances).sum(axis=1))
        x += step
        if abs(step).max() < 1e-5:  # the next would be its square
            return x


def bradley_terry_cg(a, b, result, n):
    """With one virtual win and loss for each player against a player at 0."""
    ends = np.minimum(a, b), np.maximum(a, b)
    pairs = sparse.csr_array((np.ones(len(a)), ends), shape=(n, n))
    won, x = np.bincount(a, result, n) + np.bincount(b, 1 - result, n) + 1, np.zeros(n)
    rows, cols, games = np.arange(n).repeat(np.diff(pairs.indptr)), pairs.indices, pairs.data.copy()
    while True:
        chances, virtual = expit(x[rows] - x[cols]), expit(x)
        expected = games * chances
        slope = won - np.bincount(rows, expected, n) - np.bincount(cols, games - expected, n) - 2 * virtual
        if abs(slope).max() < 1e-8:
            return x
        pairs.data = expected * (1 - chances)
        diagonal = pairs.sum(axis=0) + pairs.sum(axis=1) + 2 * virtual * (1 - virtual)
        hessian = LinearOperator((n, n), lambda v, diagonal=diagonal: diagonal * v - pairs @ v - v @ pairs, dtype=float)
        x += cg(hessian, slope, rtol=min(0.05, abs(slope).max()), M=sparse.diags(1 / diagonal))[0]


def plackett_luce_anderson(orders, n, tol):
    """Hunter's MM step, for full rankings of equal length."""
    worst_first = np.ascontiguousarray(orders.T[::-1])
    chosen = np.bincount(worst_first[1:].ravel(), minlength=n)

    def step(logs):
        strengths = np.exp(logs)
        inverses = 1 / strengths[worst_first].cumsum(axis=0)
        inverses[0] = 0
        expected = strengths * np.bincount(worst_first.ravel(), inverses[::-1].cumsum(axis=0)[::-1].ravel(), n)
        change = np.log(chosen / expected)
        return change, abs(change).max()

    return anderson(step, np.zeros(n), tol)
