"""``read_matrix``: a matrix from a file, in any of the formats in ``MATRIX_FORMATS``."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.io.matrices.arrays import read_npy, read_npz
from sinkrank.io.matrices.dimacs import DIMACS_START, read_dimacs
from sinkrank.io.matrices.edge_lists import read_edge_list
from sinkrank.io.matrices.entries import MatrixFile, assembled, public_form
from sinkrank.io.matrices.market import read_market
from sinkrank.io.matrices.text import read_dense, read_plain
from sinkrank.io.matrices.top import Top
from sinkrank.io.sources import Readable, Source, open_source
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix.edges import EdgeList, among
from sinkrank.results import Ints

MATRIX_FORMATS: dict[str, Callable[[Source, float], MatrixFile]] = {
    "mtx": read_market,
    "npy": read_npy,
    "npz": read_npz,
    "dense": lambda source, absent: read_dense(Top(source), absent),
    "edges": lambda source, _: read_edge_list(Top(source)),
    "dimacs": read_dimacs,
}
_SIGNATURES = {"npy": rb"\x93NUMPY", "npz": rb"PK\x03\x04", "mtx": rb"(?i)%+ *MatrixMarket", "dimacs": DIMACS_START}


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
    is_square: bool = False,
) -> MatrixFile:
    """As ``read_matrix``, but a sparse matrix stays a ``Sparse``, which spares a command the import of SciPy.

    A list of weighted arcs ``may_repeat`` a position, if the caller takes its ``edges``. A caller that knows
    that the matrix ``is_square`` is not asked whether a narrow table is dense.
    """
    if format is not None:
        check_choice("format", format, MATRIX_FORMATS)
    if absent not in (0, -np.inf, np.inf):
        raise InputError(f"absent is {absent!r}, but it must be 0, -inf or inf")
    with open_source(source, encoding=encoding) as opened:
        format = format or _format_of(opened)
        _check_konect_kind(opened, symmetric)
        found = MATRIX_FORMATS[format](opened, absent) if format else read_plain(opened, absent, is_square)
        found = replace(found, reading=opened.with_encoding(found.reading))
        # A reader gives a SciPy matrix only where it stores a position twice.
        if absent != 0 and validation.is_scipy(found.matrix) and not (may_repeat and found.edges is not None):
            n_repeats = found.matrix.nnz - validation.unchecked(found.matrix).size
            raise InputError(f"{n_repeats:,} of the entries repeat a position, but logs and weights do not add up")
        return _mirrored(found, absent) if symmetric else found


def _check_konect_kind(source: Source, symmetric: bool) -> None:
    """KONECT's edge lists open with a comment that says whether they are directed, undirected or bipartite."""
    if re.match(rb"% *bip \w+\s*\n", source.head):
        raise InputError("its two columns number two kinds of node; give the second kind other numbers or names")
    if re.match(rb"% *sym \w+\s*\n", source.head) and not symmetric:
        warnings.warn("the file is undirected, but only symmetric=True (--symmetric) mirrors its edges", stacklevel=2)


def _format_of(source: Source) -> str | None:
    """The format that the first bytes or the extension announce, if any."""
    start = source.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \r\n")  # in UTF-8 or UTF-16
    by_start = (format for format, signature in _SIGNATURES.items() if re.match(signature, start))
    return next(by_start, source.suffix if source.suffix in _SIGNATURES else None)


def _mirrored(found: MatrixFile, absent: float) -> MatrixFile:
    """Fill each absent entry from its mirror image. An entry given on both sides must be the same on both."""
    matrix, edges, n = found.matrix, found.edges, found.matrix.shape[0]
    if matrix.shape != (n, n):
        raise InputError(f"symmetric=True (--symmetric) needs a square matrix, but its shape is {matrix.shape}")
    if isinstance(matrix, np.ndarray):
        full: Any = np.where(matrix == absent, matrix.T, matrix)
        clashes: Ints = np.argwhere((full != full.T) & ~np.isnan(full))
    else:
        rows = np.arange(n).repeat(np.diff(matrix.indptr))
        arcs, clashes = _both_ways(among(range(n), rows, matrix.indices, matrix.data) if edges is None else edges)
        full, edges = assembled(arcs.tails, arcs.heads, arcs.weights, (n, n)), None if edges is None else arcs
    if len(clashes):
        i, j = sorted(clashes[0].tolist())
        entries = public_form(matrix)
        x, y = (found.names[i], found.names[j]) if found.names else (i, j)
        raise InputError(
            f"entry ({x!r}, {y!r}) is {entries[i, j]} but ({y!r}, {x!r}) is {entries[j, i]}; "
            "list each pair once, or leave out symmetric=True (--symmetric)"
        )
    return replace(found, matrix=full, edges=edges, reading=f"{found.reading}; mirrored")


def _both_ways(arcs: EdgeList) -> tuple[EdgeList, Ints]:
    """Add the reverse of each arc that has none, and find the positions that differ from their mirror images."""
    n, tails, heads = arcs.shape[0], arcs.tails.astype(np.int64), arcs.heads.astype(np.int64)
    is_alone = ~np.isin(heads * n + tails, tails * n + heads)
    paired = Sparse.from_triples(tails[~is_alone], heads[~is_alone], arcs.weights[~is_alone], (n, n))
    differs = (paired.data != paired.transposed().data) & ~np.isnan(paired.data)
    values = [np.append(column, column[is_alone]) for column in (arcs.weights, arcs.times) if column is not None]
    both = among(arcs.labels, np.append(tails, heads[is_alone]), np.append(heads, tails[is_alone]), *values)
    return both, np.column_stack([paired.entry_rows(), paired.indices])[differs]
