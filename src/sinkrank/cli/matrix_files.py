"""The flags of ``read_matrix``, the sums that go with a matrix, and the writing of one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from sinkrank.cli.arguments import Arguments, Parser, suffix_of
from sinkrank.cli.messages import Progress
from sinkrank.cli.report import Column, Report, as_csv
from sinkrank.errors import InputError, listing
from sinkrank.io.matrices import MATRIX_FORMATS, MatrixFile, read_matrix

MATRIX_HELP = "Matrix Market, npy, npz, a dense table or an edge list, gzipped or not; - is standard input"
WRITTEN_SUFFIXES = ("mtx", "npz", "npy", "csv")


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


def load(path: str, args: Arguments, progress: Progress) -> MatrixFile:
    """Read a matrix as the flags say. ``row_names`` and ``col_names`` of the result hold whatever names it has."""
    progress.stage = f"reading {path}"
    absent = -np.inf if args.log else 0
    found = read_matrix(path, format=args.input_format, absent=absent, symmetric=args.symmetric, encoding=args.encoding)
    matrix, rows, cols = found.matrix, found.names or found.row_names, found.names or found.col_names
    if args.transpose:
        matrix, rows, cols = matrix.T, cols, rows
    changes = {"transposed": args.transpose, "absolute values": args.abs, "entries are logs": args.log}
    remarks = [change for change, is_made in changes.items() if is_made] + ["indices count from 0"] * (not rows)
    reading = "; ".join([f"Reading: {found.reading}", *remarks])
    return replace(found, matrix=abs(matrix) if args.abs else matrix, reading=reading, row_names=rows, col_names=cols)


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
            stream.write(_as_csv(matrix, found).encode())
        elif suffix == "npy":
            np.save(stream, matrix)
        elif is_dense:
            np.savez(stream, matrix=matrix)
        else:
            from scipy.sparse import save_npz

            save_npz(stream, matrix, compressed=False)

    return write


def _as_csv(matrix: Any, found: MatrixFile) -> str:
    """A dense matrix keeps its shape and its names. A sparse one has a line for each entry."""
    rows, cols = labels(found.row_names, matrix.shape[0]), labels(found.col_names, matrix.shape[1])
    if not isinstance(matrix, np.ndarray):
        entries = matrix.tocoo()
        columns = [
            Column("row", None, [rows[i] for i in entries.row.tolist()]),
            Column("col", None, [cols[j] for j in entries.col.tolist()]),
            Column("value", None, entries.data.tolist()),
        ]
        return as_csv(Report([], columns))
    columns = [Column("", None, rows)] if found.row_names else []
    columns += [Column(str(name), None, values) for name, values in zip(cols, matrix.T.tolist(), strict=True)]
    text = as_csv(Report([], columns))
    return text if found.col_names else text.partition("\n")[2]
