"""Readers for the public matrices, and for the answers that the papers give."""

import json
from pathlib import Path

import numpy as np
import scipy.io
from scipy.sparse import coo_array, csr_array

PUBLIC_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
LOADED_SUFFIXES = (".mtx", ".gz", ".csv", ".d", ".txt", ".tra", ".matrix")


def known_answers(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))


def matrix_files(data):
    """Every file in the ``data`` fixture's folder of matrices that holds one."""
    paths = sorted((data / "matrices").iterdir())
    return [path for path in paths if path.suffix in LOADED_SUFFIXES and path.name != "cycle_answers.csv"]


def load_matrix(path):
    """Return a square float64 CSR array with the file's signs and stored zeros. Parallel arcs keep the largest."""
    if ".mtx" in path.suffixes:
        return csr_array(scipy.io.mmread(path), dtype=np.float64)
    if path.suffix == ".csv":
        return csr_array(np.loadtxt(path, delimiter=","))
    if path.suffix == ".d":
        n, rows, cols, weights = load_arcs(path)
        order = np.argsort(-weights, kind="stable")
        kept = order[np.unique((rows * n + cols)[order], return_index=True)[1]]
        return _square(rows[kept], cols[kept], weights[kept], n)
    if path.suffix == ".txt":
        ids, ends = np.unique(np.loadtxt(path, dtype=np.int64).ravel(), return_inverse=True)
        return _square(ends[::2], ends[1::2], np.ones(len(ends) // 2), len(ids))
    lines = [line for line in path.read_text().splitlines() if line[:1].isdigit() and len(line.split()) == 3]
    rows, cols, values = np.loadtxt(lines).T
    matrix = _square(rows, cols, values, int(max(rows.max(), cols.max())) + 1)
    return csr_array(matrix + matrix.T) if path.suffix == ".matrix" else matrix


def load_arcs(path):
    """Return the number of nodes, and the tails, heads (both from 0) and weights of the arcs in a ``.d`` file."""
    lines = [line.split() for line in path.read_text().splitlines()]
    n = next(int(words[2]) for words in lines if words[:1] == ["p"])
    tails, heads, weights = np.array([words[1:4] for words in lines if words[:1] == ["a"]], np.int64).T
    return n, tails - 1, heads - 1, weights.astype(np.float64)


def _square(rows, cols, values, n):
    return coo_array((values, (rows.astype(np.int32), cols.astype(np.int32))), shape=(n, n)).tocsr()
