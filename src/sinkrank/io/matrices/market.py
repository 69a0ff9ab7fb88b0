"""Matrix Market files, with every count and index checked against what the file holds."""

import re
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.io.matrices.cells import Cells, Columns, read_cells
from sinkrank.io.matrices.entries import MatrixFile, assembled, size_of
from sinkrank.io.sources import Source
from sinkrank.io.splitting import Dialect, Text
from sinkrank.matrix.validation import MAX_SIDE
from sinkrank.results import Floats, Ints

_BANNER = re.compile(
    r"%+ ?matrixmarket matrix (coordinate|array) (real|double|integer|unsigned-integer|pattern) "
    r"(general|symmetric|skew-symmetric|hermitian)"
)


def read_market(source: Source, absent: float) -> MatrixFile:
    """Read the coordinate or the array layout. The stored half of a symmetric matrix is mirrored."""
    text = Text(source, has_numbers=True)
    lines = ((number, " ".join(line.split())) for number, line in enumerate(text.lines(), 1) if line.strip())
    _, first = next(lines, (0, ""))
    if not (banner := _BANNER.fullmatch(first.lower())):
        example = "%%MatrixMarket matrix coordinate real general"
        raise InputError(f"the first line is {first[:60]!r}, but it must announce a real matrix, as {example!r} does")
    layout, field, symmetry = banner.groups()
    is_sparse = layout == "coordinate"
    size_line, sizes = next(((number, line) for number, line in lines if line[0] != "%"), (0, ""))
    if not re.fullmatch(" ".join(["[0-9]{1,18}"] * (2 + is_sparse)), sizes):
        raise InputError(
            f"the line that gives the size is {sizes[:60]!r}, but it must have {2 + is_sparse} whole numbers"
        )
    m, n, *stated = map(int, sizes.split())
    if symmetry != "general" and m != n:
        raise InputError(f"a {symmetry} matrix must be square, but line {size_line} says {m:,} x {n:,}")
    is_skew = symmetry == "skew-symmetric"
    promised = stated[0] if is_sparse else m * n if symmetry == "general" else n * (n + 1) // 2 - is_skew * n
    width = 2 * is_sparse + (field != "pattern" or not is_sparse)
    columns = Columns(width, range(2 * is_sparse), range(2 * is_sparse, width), whole=is_sparse)
    cells = read_cells(text.after(size_line), Dialect(" "), size_line + 1, columns)
    indices = cells.indices(1, (m, n), promised)
    values = cells.numbers.ravel() if columns.numbers else np.ones(promised)
    if is_sparse:
        rows, cols = indices
        if symmetry != "general":
            rows, cols, values = _both_halves(rows, cols, values, is_skew, cells)
        matrix: Any = assembled(rows, cols, values, (m, n))
    elif symmetry == "general":
        matrix = values.reshape(n, m).T.copy()
    else:
        matrix = np.zeros((n, n))
        cols, rows = np.triu_indices(n, int(is_skew))
        matrix[rows, cols], matrix[cols, rows] = values, -values if is_skew else values
    return MatrixFile(matrix, None, f"Matrix Market ({layout}, {field}, {symmetry}), {size_of(matrix)}")


def _both_halves(rows: Ints, cols: Ints, values: Floats, is_skew: bool, cells: Cells) -> tuple[Ints, Ints, Floats]:
    above, below, side = rows < cols, rows > cols, np.array([MAX_SIDE], np.int64)
    if above.any() and (twice := above & np.isin(side * cols + rows, (side * rows + cols)[below])).any():
        raise InputError(
            f"line {cells.line(twice.argmax())} mirrors another entry, but a symmetric file must list each pair once"
        )
    off = above | below
    mirrored = -values[off] if is_skew else values[off]
    return np.concatenate([rows, cols[off]]), np.concatenate([cols, rows[off]]), np.concatenate([values, mirrored])
