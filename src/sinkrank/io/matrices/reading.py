"""``read_matrix``: a matrix from a file, in any of the formats in ``MATRIX_FORMATS``."""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.io.matrices.arrays import read_npy, read_npz
from sinkrank.io.matrices.dimacs import is_dimacs, read_dimacs
from sinkrank.io.matrices.entries import MatrixFile, assembled, public_form
from sinkrank.io.matrices.market import read_market
from sinkrank.io.matrices.text import read_dense, read_edges, read_plain
from sinkrank.io.sources import Readable, Source, open_source
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix.edges import EdgeList, among
from sinkrank.results import Ints

MATRIX_FORMATS = {
    "mtx": read_market,
    "npy": read_npy,
    "npz": read_npz,
    "dense": read_dense,
    "edges": read_edges,
    "dimacs": read_dimacs,
}


def read_matrix(
    source: Readable,
    *,
    format: str | None = None,
    absent: float = 0.0,
    symmetric: bool = False,
    encoding: str | None = None,
) -> MatrixFile:
    r"""Read Matrix Market, npy, npz, a dense table, an edge list or a DIMACS graph.

    Parameters
    ----------
    source : path or file
        A path, ``"-"`` for standard input, or a binary file object, gzipped or not.
    format : {"mtx", "npy", "npz", "dense", "edges", "dimacs"}, optional
        By default the contents decide.
    absent : float
        What an empty cell stands for: 0, or an infinity among logs and weights.
    symmetric : bool
        Mirror each entry across the diagonal, for a file that lists each pair once.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    MatrixFile
        The ``matrix``, its ``names``, and a ``reading`` that says how the file was understood. A list of arcs also
        gives its ``edges``, in which parallel arcs stay apart.

    Raises
    ------
    InputError
        If the file cannot be read as a matrix. The message gives the line and the cause.
    OSError
        If the file cannot be opened.

    Notes
    -----
    Takes time and memory linear in the size of the file. Nothing in a file is ever unpickled or run.

    Examples
    --------
    >>> from io import BytesIO
    >>> found = read_matrix(BytesIO(b"from,to,weight\nx,y,2\ny,x,0.5\n"))
    >>> found.names, found.matrix.toarray().tolist()
    (('x', 'y'), [[0.0, 2.0], [0.5, 0.0]])
    """
    found = load_matrix(source, format, absent, symmetric, encoding)
    return replace(found, matrix=public_form(found.matrix))


def load_matrix(
    source: Readable,
    format: str | None,
    absent: float,
    symmetric: bool,
    encoding: str | None,
    *,
    may_repeat: bool = False,
) -> MatrixFile:
    """As ``read_matrix``, but a sparse matrix stays a ``Sparse``, which spares a command the import of SciPy.

    A list of weighted arcs ``may_repeat`` a position, if the caller takes its ``edges``.
    """
    if format is not None:
        check_choice("format", format, MATRIX_FORMATS)
    if absent not in (0, -np.inf, np.inf):
        raise InputError(f"absent is {absent!r}, but it must be 0, -inf or inf")
    with open_source(source, encoding=encoding) as opened:
        format = format or _format_of(opened)
        _check_konect_kind(opened, symmetric)
        found = (MATRIX_FORMATS[format] if format else read_plain)(opened, absent)
        found = replace(found, reading=opened.with_encoding(found.reading))
        if absent != 0 and not (may_repeat and found.edges is not None):
            _refuse_repeats(found)
        if not symmetric:
            return found
        matrix, edges = _mirrored(found, absent), found.edges and _both_ways(found.edges)
        return replace(found, matrix=matrix, edges=edges, reading=f"{found.reading}; mirrored")


def _refuse_repeats(found: MatrixFile) -> None:
    if validation.is_scipy(found.matrix):  # as it is only where it stores a position twice
        n_repeats = found.matrix.nnz - validation.unchecked(found.matrix).size
        raise InputError(f"{n_repeats:,} of the entries repeat a position, but logs and weights do not add up")


def _both_ways(edges: EdgeList) -> EdgeList:
    """Add the reverse of each arc that has none."""
    n, tails, heads = edges.shape[0], edges.tails.astype(np.int64), edges.heads.astype(np.int64)
    alone = np.flatnonzero(~np.isin(heads * n + tails, tails * n + heads))
    weights = np.append(edges.weights, edges.weights[alone])
    times = None if edges.times is None else np.append(edges.times, edges.times[alone])
    return among(edges.labels, np.append(tails, heads[alone]), np.append(heads, tails[alone]), weights, times)


def _check_konect_kind(source: Source, symmetric: bool) -> None:
    """KONECT's edge lists open with a comment that says whether they are directed, undirected or bipartite."""
    if re.match(rb"% *bip \w+\s*\n", source.head):
        raise InputError("its two columns number two kinds of node; give the second kind other numbers or names")
    if re.match(rb"% *sym \w+\s*\n", source.head) and not symmetric:
        warnings.warn("the file is undirected, but only symmetric=True (--symmetric) mirrors its edges", stacklevel=2)


def _format_of(source: Source) -> str | None:
    """The format that the first bytes or the extension announce, if any."""
    start = source.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \r\n")  # in UTF-8 or UTF-16
    for format, signature in (("npy", rb"\x93NUMPY"), ("npz", rb"PK\x03\x04"), ("mtx", rb"(?i)%+ *MatrixMarket")):
        if re.match(signature, start):
            return format
    if is_dimacs(start):
        return "dimacs"
    return source.suffix if source.suffix in ("npy", "npz", "mtx") else None


def _mirrored(found: MatrixFile, absent: float) -> Any:
    """Fill each absent entry from its mirror image. An entry given on both sides must be the same on both."""
    matrix = found.matrix
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"symmetric=True (--symmetric) needs a square matrix, but its shape is {matrix.shape}")
    if isinstance(matrix, np.ndarray):
        full: Any = np.where(matrix == absent, matrix.T, matrix)
        clashes: Ints = np.argwhere((full != full.T) & ~np.isnan(full))
    else:
        full, clashes = _mirrored_sparse(matrix, absent)
    if len(clashes):
        i, j = sorted(clashes[0].tolist())
        entries = public_form(matrix)
        x, y = (found.names[i], found.names[j]) if found.names else (i, j)
        raise InputError(
            f"entry ({x!r}, {y!r}) is {entries[i, j]} but ({y!r}, {x!r}) is {entries[j, i]}; "
            "list each pair once, or leave out symmetric=True (--symmetric)"
        )
    return full


def _mirrored_sparse(matrix: Any, absent: float) -> tuple[Any, Ints]:
    """The full matrix, which keeps any repeats, and the positions that differ from their mirror images."""
    n, is_present = matrix.shape[0], matrix.data != absent
    rows = np.arange(n, dtype=np.int64).repeat(np.diff(matrix.indptr))[is_present]
    cols, values = matrix.indices[is_present].astype(np.int64), matrix.data[is_present]
    is_alone = ~np.isin(cols * n + rows, rows * n + cols)
    paired = Sparse.from_triples(rows[~is_alone], cols[~is_alone], values[~is_alone], (n, n))
    differs = (paired.data != paired.transposed().data) & ~np.isnan(paired.data)
    triples = np.append(rows, cols[is_alone]), np.append(cols, rows[is_alone]), np.append(values, values[is_alone])
    return assembled(*triples, (n, n)), np.column_stack([paired.entry_rows(), paired.indices])[differs]
