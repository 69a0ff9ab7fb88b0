"""The defining equations of a Perron pair."""

import numpy as np
import pytest
from scipy import sparse


def assert_eigenpair(A, found, tol=2e-12):
    """In logs, so that every entry counts. Their rounding is allowed for."""
    A = sparse.coo_array(A)
    terms = np.exp(np.log(A.data) - found.log_value + (found.log_vector[A.col] - found.log_vector[A.row]))
    np.testing.assert_allclose(np.bincount(A.row, terms), 1, rtol=tol + 1e-15 * abs(found.log_vector).max())
    assert found.vector.sum() == pytest.approx(1, abs=1e-12)
    assert found.bounds[0] <= found.value <= found.bounds[1] <= found.bounds[0] * (1 + 1e-12)
