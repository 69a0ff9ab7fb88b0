"""Matrix Market files, with every count and index checked against what the file holds."""

import re

import numpy as np

from sinkrank.errors import InputError
from sinkrank.io.entries import Lines, MatrixFile, all_lines, cells_of, check_shape, csr_of, data_lines, size_of
from sinkrank.io.sources import Source
from sinkrank.results import Floats, Ints

_BANNER = re.compile(
    r"%%matrixmarket matrix (coordinate|array) (real|double|integer|unsigned-integer|pattern) "
    r"(general|symmetric|skew-symmetric|hermitian)"
)


def read_market(source: Source, absent: float) -> MatrixFile:
    """Read the coordinate or the array layout. The stored half of a symmetric matrix is mirrored."""
    texts = all_lines(source)
    first = " ".join(next(filter(str.strip, texts), "").split())
    if not (banner := _BANNER.fullmatch(first.lower())):
        example = "%%MatrixMarket matrix coordinate real general"
        raise InputError(f"the first line is {first[:60]!r}, but it must announce a real matrix, as {example!r} does")
    layout, field, symmetry = banner.groups()
    lines = data_lines(texts, lambda text: text.lstrip()[:1] not in ("", "%"))
    if not lines.texts:
        raise InputError("the file ends before the line that gives its size")
    is_sparse = layout == "coordinate"
    sizes = cells_of(Lines(lines.texts[:1], lines.numbers), None, 2 + is_sparse)
    m, n, *stated = (int(sizes.indices(k, 0, 10**18)[0]) for k in range(sizes.width))
    if symmetry != "general" and m != n:
        raise InputError(f"a {symmetry} matrix must be square, but line {lines.numbers[0]} says {m:,} x {n:,}")
    is_skew, lines = symmetry == "skew-symmetric", lines.after(1)
    promised = stated[0] if is_sparse else m * n if symmetry == "general" else n * (n + 1) // 2 - is_skew * n
    if promised != len(lines.texts):
        raise InputError(f"the header promises {promised:,} entries, but the file holds {len(lines.texts):,}")
    check_shape((m, n), promised)
    if is_sparse:
        cells = cells_of(lines, None, 2 if field == "pattern" else 3)
        rows, cols = cells.indices(0, 1, m), cells.indices(1, 1, n)
        values = np.ones(promised) if field == "pattern" else cells.floats(2)
        if symmetry != "general":
            rows, cols, values = _both_halves(rows, cols, values, is_skew, lines)
        matrix = csr_of(rows, cols, values, (m, n), absent)
    elif symmetry == "general":
        matrix = cells_of(lines, None, 1).floats(0).reshape(n, m).T.copy()
    else:
        values, matrix = cells_of(lines, None, 1).floats(0), np.zeros((n, n))
        cols, rows = np.triu_indices(n, int(is_skew))
        matrix[rows, cols], matrix[cols, rows] = values, -values if is_skew else values
    return MatrixFile(matrix, None, f"Matrix Market ({layout}, {field}, {symmetry}), {size_of(matrix)}")


def _both_halves(rows: Ints, cols: Ints, values: Floats, is_skew: bool, lines: Lines) -> tuple[Ints, Ints, Floats]:
    above, below = rows < cols, rows > cols
    if above.any() and (twice := above & np.isin(cols << 32 | rows, (rows << 32 | cols)[below])).any():
        number = lines.numbers[twice.argmax()]
        raise InputError(f"line {number} mirrors another entry, but a symmetric file must list each pair once")
    off = above | below
    mirrored = -values[off] if is_skew else values[off]
    return np.concatenate([rows, cols[off]]), np.concatenate([cols, rows[off]]), np.concatenate([values, mirrored])
