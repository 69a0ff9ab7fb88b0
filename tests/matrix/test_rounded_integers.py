import sys

import numpy as np
import pytest
from scipy import sparse

from sinkrank.errors import InputError
from sinkrank.graph.assignment.linear_sum import assignment
from sinkrank.graph.cycles.cycle_mean import max_cycle_mean
from sinkrank.graph.cycles.max_balance import max_balance

SMALL = np.array([[2, 1, 7], [1, 3, 5], [4, 6, 1]], np.int64)
FORMS = {
    "int64": lambda A: A,
    "uint64": lambda A: A.astype(np.uint64),
    "object": lambda A: A.astype(object),
    "Fortran": np.asfortranarray,
    "list": lambda A: A.tolist(),
    "csr": sparse.csr_array,
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("function", [assignment, max_cycle_mean, max_balance])
def test_digits_that_would_be_lost_are_refused(function, form):
    with pytest.raises(InputError, match=rf"\[0, 0\] is {2**60 + 2}, which float64 cannot hold"):
        function(form(2**60 + SMALL))


@pytest.mark.parametrize(
    "C",
    [
        [[2**60 + 1, np.inf], [2**60, 2**60]],
        [[10**30 + 1, 10**30], [10**30] * 2],
        -(2**60) - SMALL,
        [2**60 + SMALL] * 2,
    ],
    ids=["beside infinity", "beyond int64", "negative", "stack"],
)
def test_other_costs_that_would_be_rounded(C):
    with pytest.raises(InputError, match="float64 cannot hold"):
        assignment(C)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_large_integers_that_are_exact_are_solved(form):
    A = form(SMALL << 58)
    assert assignment(A).total == 3 << 58
    assert max_cycle_mean(A).mean == 11 << 57
    np.testing.assert_allclose(max_balance(A).potentials / 2**58, max_balance(SMALL).potentials)


def test_penalties_that_are_not_chosen_may_be_rounded():
    assert assignment(SMALL + 10**18 * (SMALL > 1)).cols.tolist() == [1, 0, 2]


@pytest.mark.parametrize("big", [sys.maxsize, 10**18 + 1, 10**30])
def test_one_big_m_may_be_rounded(big):
    assert assignment([[2, big, big], [1, big, big], [3, big, big]]).cols[1] == 0
    W = [[-big, 3, -big], [1, -big, 0], [-big, 2, -big]]
    assert max_cycle_mean(W).mean == 2
    np.testing.assert_allclose(np.diff(max_balance(W).potentials), [1, -1])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("function", [assignment, max_cycle_mean, max_balance])
def test_frames_that_mix_integers_with_floats(function, library):
    module = pytest.importorskip(library)
    frame = module.table if library == "pyarrow" else module.DataFrame
    with pytest.raises(InputError, match=rf"\[1, 0\] is {2**60 + 1}, which float64 cannot hold"):
        function(frame({"a": [2**60, 2**60 + 1], "b": [2.0**60, 2.0**60]}))
    function(frame({"a": [2**60, 2**59], "b": [2.0**60, 2.0**60]}))


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_repeated_integers_add_up_before_they_are_rounded(layout):
    def with_repeat(first, second, others):
        A = sparse.csr_array(([first, second, others, others, others], [0, 0, 1, 0, 1], [0, 3, 5]))
        return A.T if layout == "csc" else A.asformat(layout)

    with pytest.raises(InputError, match=rf"\[0, 0\] is {2**53 + 1}, which float64 cannot hold"):
        assignment(with_repeat(2**52, 2**52 + 1, 2**53))
    assert repr(assignment(with_repeat(2**60 + 3, -(2**60), 1))) == repr(assignment(with_repeat(2, 1, 1)))
