"""Graphs in the DIMACS style."""

import gzip
from io import BytesIO

import pytest

import sinkrank as sr

TEXT = "c a comment\np sp 4 3\na 1 2 5 1\nc another\na 2 1 -1.5 0\n\na 2 1 7 5\n"
SAVED = {
    "plain": TEXT.encode(),
    "windows": b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode(),
    "tabs and capitals": TEXT.upper().replace(" ", "\t").encode(),
    "padded": TEXT.replace(" ", "   ").replace("\n", " \n ").rstrip().encode(),
    "utf-16": TEXT.encode("utf-16"),
    "gzipped": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("contents", SAVED.values(), ids=SAVED)
def test_arcs_stay_apart_and_nodes_keep_their_numbers(contents):
    found = sr.read_matrix(BytesIO(contents))
    edges = found.edges
    assert found.names == edges.labels == (1, 2, 3, 4)
    assert (edges.tails.tolist(), edges.weights.tolist(), edges.times.tolist()) == ([0, 1, 1], [5, -1.5, 7], [1, 0, 5])
    assert found.matrix.toarray()[:2, :2].tolist() == [[0, 5], [5.5, 0]]


def test_times_are_optional():
    assert sr.read_matrix(BytesIO(b"p sp 2 1\na 1 2 5\n")).edges.times is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 3", "4 4", "promises 4 entries, but the file holds 3"),
        ("a 2 1 7", "a 2 5 7", "line 7, column 3 is '5'"),
        ("7 5", "7", "line 7 has 4 cells"),
        ("7 5", "7 x", "line 7, column 5 is 'x'"),
        ("p sp", "p min", "only lines of 'a from to weight'"),
        ("p sp 4 3\n", "", "line 2 must be 'p name nodes arcs'"),
        ("p sp 4", "p sp 400000000", "the limit is"),
    ],
)
def test_faults_are_placed(old, new, message):
    with pytest.raises(sr.InputError, match=message):
        sr.read_matrix(BytesIO(TEXT.replace(old, new).encode()), format="dimacs")
