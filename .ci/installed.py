"""Checks an installed wheel with nothing but its required dependencies."""

import sys
from importlib.resources import files

import numpy
import scipy.sparse

import sinkrank as sr

assert "site-packages" in sr.__file__
assert files("sinkrank").joinpath("py.typed").is_file()
A = scipy.sparse.csr_array([[1.0, 4.0], [1.0, 1.0]])
assert abs(sr.perron(A).value - 3) < 1e-11
assert abs(sr.balance(A).matrix()[0, 1] - 2 / 3) < 1e-9
assert sr.assignment(A).total == 2
assert abs(sr.rate(A).win_probability(0, 1) - 0.8) < 1e-8
a, b = numpy.random.default_rng(0).integers(3000, size=(2, 60_000))
games = sr.Comparisons.from_games(a, b, (a + b) % 3 / 2, cluster=numpy.arange(len(a)) // 3)
assert (sr.rate(games, advantage=True).intervals().standard_error > 0).all()
print(f"Python {sys.version.split()[0]}, NumPy {numpy.__version__}, SciPy {scipy.__version__}: the wheel works")
