import numpy as np
import pytest
from datasets import PUBLIC_DATA

from sinkrank.matrix import machine


@pytest.fixture
def rng():
    return np.random.default_rng(2005)


@pytest.fixture(scope="module")
def data():
    """Public data sets, which keep their own licences and so live beside the checkout."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return PUBLIC_DATA


@pytest.fixture(params=machine.SIMD_LEVELS)
def simd(request):
    """Run the test on each set of vector instructions that this CPU has."""
    before = machine.get_simd()
    machine.set_simd(request.param)
    yield request.param
    machine.set_simd(before)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    machine.set_threads(None)
