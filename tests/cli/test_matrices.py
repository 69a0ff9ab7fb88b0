import math

import numpy as np
import pytest
from shell import TRIPS, column, refusal, report, run, written

from sinkrank.io.matrices.reading import read_matrix

TRIANGLE = "from,to,weight\nx,x,1\nx,y,2\ny,y,1\n"


def dense(path):
    matrix = read_matrix(path).matrix
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


@pytest.mark.parametrize("suffix", ["csv", "mtx", "npy", "npz"])
def test_the_scaled_matrix_has_the_sums_and_the_factors(tmp_path, suffix):
    path = tmp_path / f"scaled.{suffix}"
    found = report("balance", TRIPS, "--row-sums", "5,3,2", "--col-sums", "4,3.5,2.5", "--tol", 1e-13, "--scaled", path)
    scaled, factors = dense(path), np.array(column(found, "factor"))
    np.testing.assert_allclose([scaled.sum(1), scaled.sum(0)], [[5, 3, 2], [4, 3.5, 2.5]], rtol=1e-13)
    np.testing.assert_allclose(scaled, factors[:3, None] * dense(TRIPS) * factors[3:], rtol=1e-15)
    assert column(found, "name") == ["Harbour", "Old Town", "Uplands"] * 2


@pytest.mark.parametrize("suffix", ["csv", "mtx", "npz"])
def test_a_mirrored_triangle_stays_sparse(tmp_path, suffix):
    path = tmp_path / f"scaled.{suffix}"
    report("balance", written(tmp_path, TRIANGLE), "--symmetric", "--scaled", path)
    np.testing.assert_allclose(read_matrix(path).matrix.toarray(), [[1 / 3, 2 / 3], [2 / 3, 1 / 3]])


def test_sums_from_a_file_go_by_name(tmp_path):
    sums = written(tmp_path, "zone,trips\nUplands,2\nHarbour,5\nOld Town,3\n")
    expected = report("balance", TRIPS, "--row-sums", "5,3,2")
    assert report("balance", TRIPS, "--row-sums", sums) == expected
    assert report("balance", TRIPS, "--row-sums", written(tmp_path, "5\n3\n2\n")) == expected
    sums = written(tmp_path, "zone,trips\nUplands,2\nHarbor,5\nOld Town,3\n")
    assert "only one has 'Harbor' and 'Harbour'" in refusal("balance", TRIPS, "--row-sums", sums)
    assert "would overwrite the input" in refusal("balance", TRIPS, "--row-sums", sums, "--scaled", sums)


def test_refusals_name_the_flag_that_helps(tmp_path):
    triangle = written(tmp_path, TRIANGLE)
    message = refusal("balance", triangle, status=1)
    assert "--limit drops such entries" in message
    assert "(indices count from 0: row 0 is 'x')" in message
    assert report("balance", triangle, "--limit")["dropped"] == [["x", "y"]]
    assert "sparse" in refusal("balance", triangle, "--scaled", tmp_path / "scaled.npy")
    assert "--radius" in refusal("perron", written(tmp_path, "1.0,0.0\n0.0,1.0\n"), status=1)
    triangle = written(tmp_path, TRIANGLE)
    assert column(report("perron", triangle, "--radius"), "radius") == [1]
    hollow = written(tmp_path, "-2.0,0.0\n0.0,0.0\n")
    assert "--abs" in refusal("balance", hollow)
    assert "--skip-empty" in refusal("balance", hollow, "--abs", status=1)
    found = report("balance", hollow, "--abs", "--skip-empty")
    assert column(found, "log_factor") == pytest.approx([-math.log(2) / 2, None] * 2)
    assert found["notes"][-1].endswith("1 row and 1 column")
    assert "--method auto" in refusal("balance", TRIPS, "--method", "sinkhorn", "--max-iter", 1, status=1)


def test_logs_beyond_the_range_of_floats(tmp_path):
    path, scaled = written(tmp_path, "-800,-801\n-801,-800\n"), tmp_path / "scaled.csv"
    report("balance", path, "--log", "--row-sums", 0.5, "--scaled", scaled)
    assert dense(scaled)[0, 0] == pytest.approx(0.365529289315)
    assert report("perron", path, "--log")["log_value"] == pytest.approx(-800 + math.log1p(1 / math.e), abs=1e-10)
    assert "Perron root: exp(-799.68" in run("perron", path, "--log").out


def test_perron_sides(tmp_path):
    path = written(tmp_path, ",x,y\nx,1,4\ny,1,1\n")
    right, left = report("perron", path), report("perron", path, "--side", "left", "--top", 1)
    assert right["bounds"][0] <= 3 <= right["bounds"][1]
    assert column(right, "entry") == pytest.approx([2 / 3, 1 / 3])
    assert (column(left, "node"), column(left, "entry")) == (["y"], pytest.approx([2 / 3]))
    assert column(report("perron", path, "--transpose"), "entry") == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("text", "flag"),
    [("0.9,0.3\n0.1,0.7\n", "--transpose"), ("9.0,1.0\n6.0,14.0\n", "--normalise"), ("0,0.2\n0.6,0\n", "--rates")],
)
def test_stationary_from_other_conventions(tmp_path, text, flag):
    path = written(tmp_path, text)
    assert flag in refusal("stationary", path)
    assert column(report("stationary", path, flag), "probability") == pytest.approx([0.75, 0.25])


def test_closed_classes(tmp_path):
    path = written(tmp_path, "1,0,0\n0.5,0,0.5\n0,0,1\n")
    assert "--classes" in refusal("stationary", path, status=1)
    found = report("stationary", path, "--classes")
    assert (column(found, "class"), column(found, "probability")) == ([1, None, 2], [1, 0, 1])
    assert column(report("stationary", path, "--start", "1"), "probability") == pytest.approx([0.5, 0, 0.5])
    assert column(report("stationary", path, "--start", "0,1"), "probability") == pytest.approx([0.75, 0, 0.25])
    assert "not a state" in refusal("stationary", path, "--start", "7")
    assert "none for 'y'" in refusal("stationary", written(tmp_path, "from,to\nx,y\n"), "--normalise")


def test_inspect_a_matrix(tmp_path):
    path = written(tmp_path, TRIANGLE)
    assert "give --matrix" in refusal("inspect", path)
    found = report("inspect", path, "--matrix")
    assert (found["support"], found["total_support"], found["period"], found["blocks"]) == (True, False, None, 2)
    assert "on no perfect matching: ('x', 'y')" in column(found, "detail")
    assert report("inspect", path, "--symmetric")["fully_indecomposable"]
    assert "is for results" in refusal("inspect", path, "--matrix", "--winner", "from")
    np.save(tmp_path / "wide.npy", [[1, -1, 0]])
    found = report("inspect", tmp_path / "wide.npy")
    assert (found["structural_rank"], found["empty_columns"], found["negative_entries"]) == (1, [2], 1)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (2, 3), (0, 2), (2, 2)])
@pytest.mark.parametrize("entry", [0, 1, np.nan])
@pytest.mark.parametrize("command", ["balance", "perron", "stationary --rates", "stationary --normalise", "inspect"])
def test_degenerate_matrices_answer_or_explain(tmp_path, shape, entry, command):
    np.save(tmp_path / "A.npy", np.full(shape, entry))
    done = run(*command.split(), tmp_path / "A.npy")
    assert done.out if done.status == 0 else done.err.startswith("sinkrank: error: ")


def test_public_matrices(data):
    found = report("inspect", data / "matrices/west0479.mtx")
    assert (found["nonzeros"], found["strong_components"], found["blocks"]) == (1888, 2, 166)
    found = report("stationary", data / "matrices/Courtois_matrix.csv", "--top", 1)
    assert (column(found, "state"), column(found, "probability")) == ([6], pytest.approx([0.27779525], abs=1e-8))
    found = report("balance", data / "matrices/duan.SC.10000.raw_sub.matrix", "--symmetric", "--skip-empty", "--limit")
    assert column(found, "factor").count(0) == 12
    found = report("balance", data / "matrices/duan.SC.10000.raw_sub.matrix", "--symmetric", "--min-entries", 10)
    factors = column(found, "factor")
    assert (found["dropped"], factors[139]) == ([], 0)  # a bin with one contact
    assert factors[150] > 0  # and its partner


def test_normalising_neither_overflows_nor_loses_a_transition(tmp_path):
    found = report("stationary", written(tmp_path, "1e308,1e308\n1,1\n"), "--normalise")
    assert column(found, "probability") == pytest.approx([0.5, 0.5])
    assert "row 0 are too far apart" in refusal("stationary", written(tmp_path, "1e300,1e-300\n1,1\n"), "--normalise")
