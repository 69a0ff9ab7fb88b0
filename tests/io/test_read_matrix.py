import bz2
import gzip
import io
import random
import sys

import numpy as np
import pytest
import scipy.io
from fuzz_formats import saved, try_matrix
from scipy import sparse
from shell import INPUTS

from sinkrank import InputError, balance, max_balance, max_cycle_mean, read, read_matrix, spectral_radius

BANNER = "%%MatrixMarket matrix coordinate real general\n"


def parse(text, **options):
    return read_matrix(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def dense(found):
    assert found.matrix.dtype == np.float64
    return found.matrix if isinstance(found.matrix, np.ndarray) else found.matrix.toarray()


def test_matrix_market_files_agree_with_scipy(data):
    paths = sorted((data / "matrices").glob("*.mtx*"))
    assert paths
    for path in paths:
        ours, theirs = read_matrix(path).matrix, sparse.csr_array(scipy.io.mmread(path))
        assert isinstance(ours, sparse.csr_array)
        assert (ours.nnz, (ours != theirs).nnz) == (theirs.nnz, 0)


@pytest.mark.parametrize(
    ("name", "n", "n_entries"),
    [
        ("cluster.sm.tra", 276, 1_120),
        ("leader4_8.tra", 12_400, 16_495),
        ("duan.SC.10000.raw_sub.matrix", 349, 107_766),
        ("wiki-Vote.txt", 7_115, 103_689),
        ("Courtois_matrix.csv", 8, 41),
    ],
)
def test_public_tables(data, name, n, n_entries):
    found = read_matrix(data / "matrices" / name, symmetric=name.startswith("duan"))
    assert (found.matrix.shape, (found.matrix != 0).sum()) == ((n, n), n_entries)
    assert (found.names[0], found.names[-1]) == (3, 8297) if name.startswith("wiki") else found.names is None


@pytest.mark.parametrize("layout", [np.array, sparse.coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market_round_trip(rng, layout, symmetry):
    A = rng.normal(size=(4, 4))
    A = {"general": A[:3], "symmetric": A + A.T, "skew-symmetric": A - A.T}[symmetry]
    text = saved(lambda file: scipy.io.mmwrite(file, layout(A), symmetry=symmetry, precision=17))
    np.testing.assert_array_equal(dense(parse(gzip.compress(text))), A)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_sparse_archives(rng, layout):
    A = rng.integers(3, size=(4, 6))
    np.testing.assert_array_equal(dense(parse(saved(sparse.save_npz, sparse.coo_array(A).asformat(layout)))), A)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_arrays(rng, save):
    A = rng.integers(9, size=(3, 5))
    for array in (A, A.T, A.astype(">f4"), A > 4, A[:0]):
        np.testing.assert_array_equal(dense(parse(saved(save, array))), array)
    for array, message in ((A.astype(object), "pickled"), (A[0], "two dimensions"), (A * 1j, "complex")):
        with pytest.raises(InputError, match=message):
            parse(saved(save, array))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1.5\n2,0\n", None),
        (",1.5\n2,\n", None),
        ("0;1,5\r\n2;0\r\n", None),
        ("# saved\n  0   1.5\n  2   0", None),
        ("x,y\n0,1.5\n2,0\n", ("x", "y")),
        ("x,0.0,1.5\ny,2.0,0\n", ("x", "y")),
        (",x,y\nx,0,1.5\ny,2,0\n", ("x", "y")),
        ("\ufeffteam\ty\tx\nx\t1.5\t\ny\t\t2\n", ("x", "y")),
        ('"x 1" "y,2"\n"x 1" 0 1.5\n"y,2" 2 0\n', ("x 1", "y,2")),
        (",7,9\n7,0,1.5\n9,2,0\n", ("7", "9")),
        ("0,1.5,\n2,0,\n,,\n,,\n", None),
        ("sep=;\nFlows in 2024;;\n;X;Y\nx;0;1,5\n;;\ny;2;0\n", ("x", "y")),
        ("to and fro,x,y,Total,\nx,0,1.5,1.5,\ny,2,0,2,\nTotal,2,1.5,3.5,\n", ("x", "y")),
        ("u,v\n0,1.5\n2,0\n", ("u", "v")),
        ("weight,to,from\n1.5,y,x\n2,x,y\n", ("x", "y")),
        ("Source,Target,Type,Weight\n\xe9,\xf6,Directed,1.5\n\xf6,e\u0301,Directed,2\n", ("\xe9", "\xf6")),
        ("0 1 1.5\n1 0 2\n", None),
        ("30\t4\t2\r\n4\t30\t1\r\n4\t30\t0.5\r\n4\t4\t0\r\n", (4, 30)),
        ("row,col,count\n0,1,1.5\n1,0,2\n1,1,0\n", None),
        ("007 7 1.5\n7 007 2\n", ("007", "7")),
        ('NA,"y, z",1.5\n"y, z",NA,2\n', ("NA", "y, z")),
        ("dtmc\n0 1 1.5\n1 0 2\n1 1 0\n", None),
        ("2 2\n0 1 1.5\n1 0 2\n", None),
        ("2 2\n0 1 1.5 send\n1 0 2\n", None),
        ("% asym positive\n0 1 1.5 1900000000\n1 0 2 1900000060\n", None),
        ('A report\n""\n% asym positive\n0 1 1.5 19\n1 0 2 19\n1 1 0 19\n', None),
        ("%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1.5\n2 1 2\n", None),
        ("x,y,name\n0,1.5,x\n2,0,y\n", ("x", "y")),
        ("0,1.5,x\n2,0,y\n", ("x", "y")),
        (",x,y,Remarks\nx,0,1.5,checked twice\ny,2,0,\n", ("x", "y")),
        ("town,region,x,y,Notes\nx,north,0,1.5,\ny,north,2,0,\n", ("x", "y")),
        ("Flows in the year\n0 1.5\n2 0\n", None),
    ],
)
def test_spellings_of_one_matrix(text, names):
    found = parse(text)
    assert (dense(found).tolist(), found.names) == ([[0, 1.5], [2, 0]], names)


@pytest.mark.parametrize("separator", ",;\t")
def test_an_empty_row_and_column_that_make_a_square_are_kept(separator):
    assert parse(",,\n1.5,,\n2,3,\n".replace(",", separator)).matrix.tolist() == [[0, 0, 0], [1.5, 0, 0], [2, 3, 0]]


@pytest.mark.parametrize(
    ("late", "names"), [("", (5, 7)), ("# more\n", (5, 7)), ("\n", (5, 7)), ("007 5 1\n", ("007", "5", "7"))]
)
def test_a_long_edge_list_may_change_its_habits_midway(late, names):
    half = "5 7 0.5\n" * 3000
    found = parse(half + late + half)
    assert (found.names, dense(found)[-2, -1]) == (names, 3000)
    with pytest.raises(InputError, match="line 3001, column 3 is 'nan'"):
        parse(half + "5 7 nan\n" + late + half)


@pytest.mark.parametrize("has_arrow", [True, False])
def test_long_tables_come_back_exactly(monkeypatch, rng, has_arrow):
    if not has_arrow:
        monkeypatch.setitem(sys.modules, "pyarrow", None)
    A = rng.normal(size=(60, 60)) * 10.0 ** rng.integers(-300, 300, (60, 60))
    for text in (saved(np.savetxt, A), saved(lambda file: scipy.io.mmwrite(file, sparse.coo_array(A), precision=17))):
        np.testing.assert_array_equal(dense(parse(text)), A)


def test_lookalike_nodes_are_pointed_out():
    with pytest.warns(UserWarning, match="AVON"):
        assert parse("Avon Dee\nDee AVON\n").names == ("AVON", "Avon", "Dee")


def test_a_table_whose_rows_and_columns_differ():
    found = parse("age,yes,no\nyoung,0.5,1.5\nold,2,3\nolder,4,5\n")
    assert (found.names, found.row_names, found.col_names) == (None, ("young", "old", "older"), ("yes", "no"))


@pytest.mark.parametrize(
    "text", ["0,1\n1,0\n", "x,0,1\ny,2,0\n", "0 1 2\n1 2 3\n2 0 4\n", "x,y,z\n0,1,2\n1,2,3\n2,0,4\n"]
)
def test_a_doubt_names_its_flag(text):
    with pytest.raises(InputError, match=r"dense matrix or an edge list.*--input-format"):
        parse(text)
    assert isinstance(parse(text, format="dense").matrix, np.ndarray)
    assert isinstance(parse(text, format="edges").matrix, sparse.csr_array)


def test_zero_is_a_weight_where_absent_is_infinite():
    assert parse("0.0,\n-inf,1\n", absent=-np.inf).matrix.tolist() == [[0, -np.inf], [-np.inf, 1]]
    assert parse("x y 0\n", absent=-np.inf, symmetric=True).matrix.nnz == 2
    with pytest.raises(InputError, match="do not add up"):
        parse("x y 1\nx y 2\n", absent=-np.inf)


@pytest.mark.parametrize("text", ["x x 1\nx y 2.5\n", "x x 1\nx y 2.5\ny x 2.5\n", "1,2.5\n,0\n"])
def test_symmetric_mirrors_each_pair_once(text):
    assert dense(parse(text, symmetric=True)).tolist() == [[1, 2.5], [2.5, 0]]


@pytest.mark.parametrize("text", ["x y 2.5\ny x 3\n", "0,2.5\n3,0\n"])
def test_symmetric_refuses_a_clash(text):
    with pytest.raises(InputError, match=r"is 2\.5 but .* is 3"):
        parse(text, symmetric=True)


def huge_npy():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    return saved(np.lib.format.write_array_header_1_0, header) + bytes(8)


def sparse_archive(**changes):
    parts = {"format": "csr", "shape": (1, 1), "data": [1.0], "indices": [0], "indptr": [0, 1]} | changes
    return saved(lambda file: np.savez(file, **parts))


ERRORS = [
    (BANNER + "3 3 99999999999\n1 1 1\n", "promises 99,999,999,999 entries, but the file holds 1"),
    (BANNER + "3 3 1\n1 1 1\n2 2 1\n", "promises 1 entries, but the file holds 2"),
    (BANNER + "400000000 400000000 1\n1 1 1\n", "the limit is"),
    (BANNER + "3 3 1\n\n4 1 1\n", "line 4, column 1 is '4'.* from 1 to 3"),
    (BANNER + "3 3 1\n1 1 1,5\n", "line 3, column 3 is '1,5'"),
    (BANNER + "3 3 1\n1 1 1e999\n", "range of float64"),
    (BANNER.replace("real", "complex") + "1 1 0\n", "real matrix"),
    (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 1\n1 2 1\n", "line 4 mirrors"),
    ("%%MatrixMarket matrix array real general\n100000 100000\n1\n", "promises 10,000,000,000"),
    ("5 9\n0 1 0.5\n", "promises 9 entries"),
    ("dtmc\n0 4000000000 1\n", "the limit is"),
    ("1,2,3,4\n1,2,3,4\n1,2,3\n", "line 3 has 3 cells, but it must have 4"),
    ("1,2,3,4\n1,nan,3,4\n", "line 2, column 2 is 'nan'"),
    ("x,y,1\nx,,1\n", "line 2, column 2 is empty"),
    ("w,x,x,y\n1,2,3,4\n", "2 columns are named 'x'"),
    ("#DIV/0!,2,3,4\n1,2,3,4\n", "line 1, column 1 is '#DIV/0!'"),
    ("1.200;3\n4;5\n", "line 1, column 1 is '1.200'"),
    ("from,to,weight\n", "a header but no entries"),
    ("x,y,z,w\n1,NA,3,4\n1,NA,3,4\n", "line 2, column 2 is 'NA'"),
    ("x y 1\nz x 2\nx z\ny x 3\n", "line 3 has 2 cells"),
    ("x y 1 2\nx z 1\nz x 2\ny x 3\n", "line 1 has 4 cells"),
    ("3 4 5\n0 0 1 0.5\n0 1 2 0.5\n", "line 1 has 3 cells"),
    ("% bip unweighted\n1 1\n1 2\n2 1\n", "two kinds of node"),
    ("home,away,result\nx,y,A\ny,x,H\n", "holds no numbers; if it is a list of arcs"),
    ("# nothing\n", "no entries"),
    (huge_npy(), "npy file is damaged, too large"),
    (saved(np.savez, np.eye(2), np.eye(2)), "holds 'arr_0' and 'arr_1'"),
    (sparse_archive(indices=[5]), "index 5 is outside"),
    (sparse_archive(shape=(1, 10**12)), "the limit is"),
    (sparse_archive()[:-30], "damaged"),
]


@pytest.mark.parametrize(("text", "message"), ERRORS, ids=[message for _, message in ERRORS])
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_damaged_files_are_read_or_refused():
    source = random.Random(0)
    assert 20 < sum(try_matrix(source) is not None for _ in range(500)) < 480


@pytest.mark.parametrize(
    ("name", "n", "root"), [("one_percent.mtx", 3, 5), ("konect_timestamps.tsv", 3, 2), ("actions.tra", 3, 1)]
)
def test_files_as_their_programs_write_them(name, n, root):
    path = INPUTS / name
    for found in (read_matrix(path), parse(path.read_bytes())):
        assert (found.matrix.shape, spectral_radius(found.matrix)) == ((n, n), pytest.approx(root))


def test_columns_after_the_weight_are_not_used_in_an_edge_list():
    assert dense(parse("0 1 5 99\n1 0 2 98\n", format="edges")).tolist() == [[0, 5], [2, 0]]


def test_an_undirected_list_that_is_not_mirrored_is_pointed_out():
    with pytest.warns(UserWarning, match="--symmetric"):
        assert parse("% sym unweighted\n1 2\n2 3\n3 4\n").matrix.nnz == 3


def test_a_tall_table_of_counts_is_not_taken_for_an_edge_list_however_long(rng):
    with pytest.raises(InputError, match="dense matrix or an edge list"):
        parse(saved(lambda file: np.savetxt(file, rng.integers(5000, size=(500, 2)), "%d")))


def test_a_file_given_in_place_of_its_matrix():
    with pytest.raises(InputError, match="not a MatrixFile; give its matrix"):
        balance(parse("1.5,2\n3,4\n"))


@pytest.mark.parametrize("symmetric", [False, True])
def test_parallel_arcs_add_up_in_a_matrix_but_not_in_a_cycle(symmetric):
    arcs = b"from,to,weight\nx,y,3\nx,y,5\n" + (b"" if symmetric else b"y,x,8\n")
    matrix = read_matrix(io.BytesIO(arcs), symmetric=symmetric).matrix
    assert matrix.toarray().tolist() == [[0, 8], [8, 0]]
    assert spectral_radius(matrix) == pytest.approx(8)
    for solve in max_cycle_mean, max_balance:
        with pytest.raises(InputError, match=r"W\[0, 1\] is stored 2 times"):
            solve(matrix)


@pytest.mark.parametrize("header", ["winner,loser", "Loser,Winner", "player1,player2", "citing_id,cited_id"])
def test_usual_headings_above_two_columns_of_names_are_no_arc(header):
    found = parse(f"{header}\na,b\nb,c\n")
    assert "arcs run from {!r} to {!r}".format(*header.split(",")) in found.reading
    assert found.names == ("a", "b", "c")
    assert dense(found).tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_usual_headings_with_an_empty_last_column_or_nothing_below():
    assert parse("winner,loser,\na,b,\nb,c,\n").names == ("a", "b", "c")
    with pytest.raises(InputError, match="no entries"):
        parse("winner,loser\n")


def test_a_first_line_whose_names_recur_is_an_arc():
    assert parse("player1,player2\nplayer2,player3\n").names == ("player1", "player2", "player3")


def test_a_first_arc_that_touches_no_other_may_be_a_header():
    with pytest.warns(UserWarning, match="line 1 is taken for an arc.*'lender' or 'debtor'"):
        assert "if it is a header" in parse("lender,debtor\na,b\nb,c\n").reading
    assert "header" not in parse("a,b\nc,d\ne,f\n").reading


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser,surface\na,b,clay\nb,c,grass\n",
        "date,winner,loser,note\n2024-05-01,a,b,\n2024-05-02,b,c,2 sets down\n",
        "to;kind;from\nb;road;a\nc;rail;b\n",
    ],
)
def test_columns_of_text_beside_the_ends_are_no_weights(text):
    found = parse(text)
    assert (found.names, dense(found).tolist()) == (("a", "b", "c"), [[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    assert "not used" in found.reading
    if "winner" in text:
        assert read(io.BytesIO(text.encode())).matrix().toarray().tolist() == dense(found).tolist()


@pytest.mark.parametrize("text", ["from,to,share\na,b,40%\n", "from,to,km\na,b,7 km\n", "from,to,weight\na,b,high\n"])
def test_a_weight_that_is_no_number_is_not_taken_for_a_remark(text):
    with pytest.raises(InputError, match="line 2, column 3"):
        parse(text)


@pytest.mark.parametrize("opener", [open, gzip.open, bz2.open])
def test_an_array_from_any_file_object_which_stays_open(tmp_path, opener):
    with opener(path := tmp_path / "matrix", "wb") as file:
        file.write(saved(np.save, np.eye(40)))
    with opener(path, "rb") as file:
        assert (read_matrix(file).matrix.tolist(), file.closed) == (np.eye(40).tolist(), False)
