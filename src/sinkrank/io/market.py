"""Matrix Market files, with every count and index checked against what the file holds."""

import re
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.io.entries import MatrixFile, assembled, check_shape, size_of
from sinkrank.io.lines import Cells, Lines, cells_of, read_lines
from sinkrank.io.sources import Source
from sinkrank.results import Floats, Ints

_BANNER = re.compile(
    r"%%matrixmarket matrix (coordinate|array) (real|double|integer|unsigned-integer|pattern) "
    r"(general|symmetric|skew-symmetric|hermitian)"
)


def read_market(source: Source, absent: float) -> MatrixFile:
    """Read the coordinate or the array layout. The stored half of a symmetric matrix is mirrored."""
    return read_lines(source, lambda lines: _matrix(lines, absent))


def _matrix(lines: Lines, absent: float) -> MatrixFile:
    first = " ".join(next(filter(str.strip, lines.texts), "").split())
    if not (banner := _BANNER.fullmatch(first.lower())):
        example = "%%MatrixMarket matrix coordinate real general"
        raise InputError(f"the first line is {first[:60]!r}, but it must announce a real matrix, as {example!r} does")
    layout, field, symmetry = banner.groups()
    lines = lines.where(lambda text: text.lstrip()[:1] not in ("", "%"))
    if not lines.texts:
        raise InputError("the file ends before the line that gives its size")
    is_sparse = layout == "coordinate"
    sizes = cells_of(Lines(lines.texts[:1], lines.numbers[:1]), None, 2 + is_sparse)
    m, n, *stated = (int(sizes.indices(k, 0, 10**18)[0]) for k in range(sizes.width))
    if symmetry != "general" and m != n:
        raise InputError(f"a {symmetry} matrix must be square, but line {lines.numbers[0]} says {m:,} x {n:,}")
    is_skew = symmetry == "skew-symmetric"
    promised = stated[0] if is_sparse else m * n if symmetry == "general" else n * (n + 1) // 2 - is_skew * n
    width = 2 * is_sparse + (field != "pattern" or not is_sparse)
    cells = cells_of(lines.after(1), None, width, {0: "uint64", 1: "uint64"} if is_sparse else {})
    if promised != cells.n_rows:
        raise InputError(f"the header promises {promised:,} entries, but the file holds {cells.n_rows:,}")
    check_shape((m, n), promised)
    if is_sparse:
        rows, cols = cells.indices(0, 1, m), cells.indices(1, 1, n)
        values = np.ones(promised) if field == "pattern" else cells.values(2)
        if symmetry != "general":
            rows, cols, values = _both_halves(rows, cols, values, is_skew, cells)
        matrix: Any = assembled(rows, cols, values, (m, n), absent)
    elif symmetry == "general":
        matrix = cells.values(0).reshape(n, m).T.copy()
    else:
        values, matrix = cells.values(0), np.zeros((n, n))
        cols, rows = np.triu_indices(n, int(is_skew))
        matrix[rows, cols], matrix[cols, rows] = values, -values if is_skew else values
    return MatrixFile(matrix, None, f"Matrix Market ({layout}, {field}, {symmetry}), {size_of(matrix)}")


def _both_halves(rows: Ints, cols: Ints, values: Floats, is_skew: bool, cells: Cells) -> tuple[Ints, Ints, Floats]:
    above, below = rows < cols, rows > cols
    if above.any() and (twice := above & np.isin(cols << 32 | rows, (rows << 32 | cols)[below])).any():
        number = cells.line_of(int(twice.argmax()))
        raise InputError(f"line {number} mirrors another entry, but a symmetric file must list each pair once")
    off = above | below
    mirrored = -values[off] if is_skew else values[off]
    return np.concatenate([rows, cols[off]]), np.concatenate([cols, rows[off]]), np.concatenate([values, mirrored])
