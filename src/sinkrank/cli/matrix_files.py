"""The flags of ``read_matrix``, the sums that go with a matrix, and the writing of one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from sinkrank.cli.arguments import Arguments, Parser, suffix_of
from sinkrank.cli.messages import Progress
from sinkrank.errors import InputError, listing
from sinkrank.extras import require
from sinkrank.io.matrices.entries import MatrixFile
from sinkrank.io.matrices.reading import MATRIX_FORMATS, load_matrix, read_matrix
from sinkrank.matrix import Sparse
from sinkrank.matrix.edges import among
from sinkrank.report.formats import Column, Report, as_csv
from sinkrank.results import Floats

MATRIX_HELP = "Matrix Market, npy, npz, DIMACS, a dense table or an edge list, gzipped or not; - is standard input"
WRITTEN_SUFFIXES = ("mtx", "npz", "npy", "csv")
LINES_AT_ONCE = 1 << 16


def add_matrix_reading(parser: Parser, *, has_logs: bool = False) -> Any:
    parser.add_argument("file", metavar="FILE", help=MATRIX_HELP)
    group = add_mirroring(parser)
    option = group.add_argument
    option("--transpose", action="store_true", help="swap rows and columns")
    entries = group.add_mutually_exclusive_group()
    entries.add_argument("--abs", action="store_true", help="take the absolute values of the entries")
    if has_logs:
        entries.add_argument("--log", action="store_true", help="the file holds the natural logs of the entries")
    option("--input-format", choices=MATRIX_FORMATS, help="default: detected")
    option("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    return group


def add_mirroring(parser: Parser) -> Any:
    group = parser.add_argument_group("reading a matrix")
    group.add_argument("--symmetric", action="store_true", help="mirror a triangle, as Hi-C files need")
    parser.set_defaults(log=False, abs=False, transpose=False)
    return group


def load(path: str, args: Arguments, progress: Progress, absent: float | None = None) -> MatrixFile:
    """Read a matrix as the flags say. ``row_names`` and ``col_names`` of the result hold whatever names it has.

    A command for weights gives the infinity that is ``absent``, and takes a list of arcs by its ``edges``.
    """
    progress.stage = f"reading {path}"
    empty = absent or (-np.inf if args.log else 0)
    found = load_matrix(path, args.input_format, empty, args.symmetric, args.encoding, may_repeat=bool(absent))
    matrix, rows, cols = found.matrix, found.names or found.row_names, found.names or found.col_names
    if args.transpose:
        matrix, rows, cols = matrix.transposed() if isinstance(matrix, Sparse) else matrix.T, cols, rows
    if args.abs and isinstance(matrix, np.ndarray):
        matrix = np.where(matrix == empty, empty, abs(matrix))
    elif args.abs:
        matrix = matrix.with_data(abs(matrix.data)) if isinstance(matrix, Sparse) else abs(matrix)
    if (edges := found.edges) is not None and (args.transpose or args.abs):
        tails, heads = (edges.heads, edges.tails) if args.transpose else (edges.tails, edges.heads)
        edges = among(edges.labels, tails, heads, abs(edges.weights) if args.abs else edges.weights, edges.times)
    changes = {"transposed": args.transpose, "absolute values": args.abs, "entries are logs": args.log}
    remarks = [change for change, is_made in changes.items() if is_made] + ["indices count from 0"] * (not rows)
    reading = "; ".join([f"Reading: {found.reading}", *remarks])
    return replace(found, matrix=matrix, reading=reading, row_names=rows, col_names=cols, edges=edges)


def labels(names: Sequence[Any] | None, count: int) -> Sequence[Any]:
    return range(count) if names is None else names


def read_sums(flag: str, text: str | None, names: Sequence[Any] | None) -> Any:
    """One number, several with commas between, or a file of them, in which any names decide the order."""
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        found = read_matrix(text, format="dense")
    else:
        return numbers if len(numbers) > 1 else numbers[0]
    if 1 not in found.matrix.shape:
        raise InputError(f"{flag} needs one column or one row of numbers, but {text} is {found.reading}")
    sums = found.matrix.ravel()
    own_names = found.row_names if found.matrix.shape[1] == 1 else found.col_names
    if own_names is None or names is None:
        return sums
    by_name, wanted = dict(zip(own_names, sums.tolist(), strict=True)), [str(name) for name in names]
    if strays := sorted(by_name.keys() ^ set(wanted)):
        raise InputError(f"{flag} and the matrix must have the same names, but only one has {listing(strays)}")
    return [by_name[name] for name in wanted]


def matrix_writer(path: str, found: MatrixFile) -> Callable[[Any, IO[bytes]], None]:
    """Return what writes a matrix like the one that was read. A sparse one is never made dense."""
    suffix, is_dense = suffix_of(path), isinstance(found.matrix, np.ndarray)
    if suffix == "npy" and not is_dense:
        raise InputError(f"{path} cannot hold a sparse matrix; end the name in .npz, .mtx or .csv")

    def write(matrix: Any, stream: IO[bytes]) -> None:
        if suffix == "mtx":
            from scipy.io import mmwrite

            mmwrite(stream, matrix, precision=17, symmetry="general")
        elif suffix == "csv":
            stream.writelines(_dense_csv(matrix, found) if is_dense else _sparse_csv(matrix, found))
        elif suffix == "npy":
            np.save(stream, matrix)
        elif is_dense:
            np.savez(stream, matrix=matrix)
        else:
            from scipy.sparse import save_npz

            save_npz(stream, matrix, compressed=False)

    return write


def _dense_csv(matrix: Floats, found: MatrixFile) -> Iterator[bytes]:
    """A dense matrix keeps its shape and its names."""
    if found.col_names:
        yield b",".join([b""] * bool(found.row_names) + _cells(found.col_names)) + b"\n"
    starts = [cell + b"," for cell in _cells(found.row_names)] if found.row_names else [b""] * len(matrix)
    for start, row in zip(starts, matrix, strict=True):
        yield start + _numerals(row) + b"\n"


def _sparse_csv(matrix: Any, found: MatrixFile) -> Iterator[bytes]:
    """A sparse matrix has a line for each entry."""
    entries, (m, n) = matrix.tocoo(), matrix.shape
    rows, cols = (np.array(_cells(names), object) for names in (labels(found.row_names, m), labels(found.col_names, n)))
    yield b"row,col,value\n"
    for start in range(0, entries.nnz, LINES_AT_ONCE):
        part = slice(start, start + LINES_AT_ONCE)
        values = _numerals(entries.data[part]).split(b",")
        yield (
            b"\n".join(map(b",".join, zip(rows[entries.row[part]], cols[entries.col[part]], values, strict=True)))
            + b"\n"
        )


def _cells(names: Sequence[Any]) -> list[bytes]:
    return as_csv(Report([], [Column("name", None, names)])).encode().splitlines()[1:]


def _numerals(values: Floats) -> bytes:
    """Finite numbers in their shortest exact form, with commas between. msgspec is much faster at it than ``repr``."""
    return bytes(require("msgspec", "cli", "writing a matrix as CSV").json.encode(values.tolist())[1:-1])
