"""Check an installed sinkrank, from outside the checkout: ``python installed.py EXAMPLES``. It needs the extra html."""

import subprocess
import sys
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy
import scipy.sparse

import sinkrank as sr

examples = Path(sys.argv[1])
assert "site-packages" in sr.__file__
assert files("sinkrank").joinpath("py.typed").is_file()
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    assert not sys._is_gil_enabled()

A = scipy.sparse.csr_array([[1.0, 4.0], [1.0, 1.0]])
assert abs(sr.perron(A).value - 3) < 1e-11
assert abs(sr.balance(A).matrix()[0, 1] - 2 / 3) < 1e-9
assert sr.assignment(A).total == 2
assert abs(sr.transport(sr.PointClouds([[0.0, 0.0]], [[3.0, 4.0]]), eps=0.1).cost - 25) < 1e-4
assert abs(sr.transport([[0, 1], [1, 0]], [0.7, 0.3], [0.4, 0.6], eps=0.01).cost - 0.3) < 1e-4

assert abs(sr.rate(A).win_probability(0, 1) - 0.8) < 1e-8
a, b = numpy.random.default_rng(0).integers(3000, size=(2, 60_000))
games = sr.Comparisons.from_games(a, b, (a + b) % 3 / 2, cluster=numpy.arange(len(a)) // 3)
assert (sr.rate(games, advantage=True).intervals().standard_error > 0).all()

tracked = sr.track(sr.read(examples / "football.csv"))
assert tracked.win_probability("Alder Quay", "Fennel Cross") > 0.8
page = sr.to_html(tracked)
assert all(part in page for part in ("Alder Quay", "<style", "<script"))

command = Path(sysconfig.get_path("scripts"), "sinkrank")
with tempfile.TemporaryDirectory() as folder:
    for verb in "rate", "track":
        arguments = [command, verb, (examples / "football.csv").resolve()]
        assert b"Alder Quay" in subprocess.check_output(arguments, cwd=folder)

print(f"Python {sys.version.split()[0]}, NumPy {numpy.__version__}, SciPy {scipy.__version__}: the wheel works")
