"""Answers to hundreds of digits, by mpmath. Each refines a given start until the defining equations hold."""

import mpmath as mp
import numpy as np

DIGITS = 250


def logs(vector):
    return np.array([float(mp.log(entry)) for entry in vector])


@mp.workdps(DIGITS)
def log_perron_vector(A, log_start):
    """Noda's iteration. A positive vector whose bounds agree is the Perron vector, whatever the start."""
    A, x = mp.matrix(A.tolist()), mp.matrix([mp.exp(entry) for entry in log_start.tolist()])
    for _ in range(30):
        ratios = [product / entry for product, entry in zip(A * x, x, strict=True)]
        if max(ratios) - min(ratios) < 1e-50 * max(ratios):
            return logs(x / sum(x))
        x = mp.lu_solve(max(ratios) * mp.eye(len(x)) - A, x)
    raise AssertionError("the start was far from the Perron vector")


@mp.workdps(DIGITS)
def log_stationary_vector(P):
    n, Q = len(P), mp.matrix((P - np.diag(P.diagonal())).T.tolist())
    for state in range(n):
        Q[state, state] = -sum(Q[:, state])
    Q[0, :] = mp.ones(1, n)
    return logs(mp.lu_solve(Q, mp.eye(n)[:, 0]))


@mp.workdps(DIGITS)
def log_col_factors(A, log_start, row_sums=None, col_sums=None):
    """Newton's method on the column factors, of which the first is held fixed."""
    m, n = A.shape
    A, v = mp.matrix(A.tolist()), mp.matrix(log_start.tolist())
    a = [mp.mpf(1)] * m if row_sums is None else [mp.mpf(float(entry)) for entry in row_sums]
    b = mp.matrix([mp.mpf(m) / n] * n if col_sums is None else [float(entry) for entry in col_sums])
    for _ in range(30):
        shares = A * mp.diag([mp.exp(entry) for entry in v])
        shares = mp.diag([1 / sum(shares[i, :]) for i in range(m)]) * shares
        sums = shares.T * mp.matrix(a)
        hessian = mp.diag(sums) - shares.T * mp.diag(a) * shares
        step = mp.lu_solve(hessian[1:, 1:], (b - sums)[1:, 0])
        v[1:, 0] += step
        if mp.norm(step) < 1e-14:
            return np.array([float(entry) for entry in v])
    raise AssertionError("the start was far from the factors")
