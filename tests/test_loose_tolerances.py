"""Two equal blocks, linked by 9 e one way and e the other. Any share between them has a residual of about e."""

import numpy as np
import pytest
from families import random_arcs
from scipy import sparse

import sinkrank as sr

pytestmark = pytest.mark.parametrize("tol", [1e-1, 1e-2, 1e-3, 1e-4])


@pytest.fixture(params=[3, 50, 400])
def twins(rng, request):
    n = request.param
    block, link = random_arcs(rng, n, 8, 0.3) + sparse.eye(n), sparse.csr_array(([1e-9], ([0], [0])), shape=(n, n))
    return sparse.csr_array(sparse.bmat([[block, 9 * link], [link, block]]))


def test_stationary(twins, tol):
    first, second = sr.stationary(twins - sparse.diags(twins.sum(axis=1)), tol=tol).vector.reshape(2, -1)
    np.testing.assert_allclose(second / first, 9, rtol=2 * tol)


def test_perron(twins, tol):
    first, second = sr.perron(twins, tol=tol / 100).vector.reshape(2, -1)
    np.testing.assert_allclose(first / second, 3, rtol=2 * tol)


def test_factors(twins, tol):
    first, second = sr.balance(twins, converge="factors", tol=tol).row.reshape(2, -1)
    np.testing.assert_allclose(second / first, 3, rtol=2 * tol)
