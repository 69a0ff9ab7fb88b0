"""Graphs in the DIMACS style: ``p name nodes arcs``, then ``a from to weight`` and perhaps a time for each arc.

Shortest-path problems (``.gr``) and Dasdan's cycle-ratio benchmarks (``.d``) are written so. Nodes count from 1, and a
line that starts with ``c`` is a comment.
"""

import re

from sinkrank.errors import InputError, counted
from sinkrank.io.matrices.cells import Columns, read_cells
from sinkrank.io.matrices.entries import MatrixFile, assembled
from sinkrank.io.sources import Source
from sinkrank.io.splitting import Dialect, Text
from sinkrank.matrix.edges import among

# A problem line and then an arc, with comments before either.
DIMACS_START = rb"(?i)(\s*+[c#%][^\r\n]*)*+\s*p\s+\S+\s+\d+\s+\d+(\s*+[c#%][^\r\n]*)*+\s+a\s"
_PROBLEM = re.compile(r"p (\S+) ([0-9]{1,18}) ([0-9]{1,18})", re.IGNORECASE)
_COMMENT = re.compile(rb"^[ \t]*c", re.IGNORECASE | re.MULTILINE)


def read_dimacs(source: Source, absent: float) -> MatrixFile:
    text = Text(source, has_numbers=True)
    filled = ((number, line.split()) for number, line in enumerate(text.lines(), 1) if line.strip())
    lines = ((number, cells) for number, cells in filled if cells[0][0] not in "cC#%")
    (number, cells), (_, first_arc) = next(lines, (1, [])), next(lines, (0, []))
    if not (problem := _PROBLEM.fullmatch(" ".join(cells))):
        raise InputError(f"line {number} must be 'p name nodes arcs', not {' '.join(cells)[:60]!r}")
    n, promised, width = int(problem[2]), int(problem[3]), len(first_arc)
    if problem[1].lower() in ("max", "min", "asn") or width not in (4, 5) or first_arc[0] not in ("a", "A"):
        raise InputError("a DIMACS graph must have only lines of 'a from to weight', with or without a time")
    columns = Columns(width, [1, 2], range(3, width), whole=True)
    blocks = (_COMMENT.sub(b"#", block) if b"c" in block or b"C" in block else block for block in text.after(number))
    arcs = read_cells(blocks, Dialect(" "), number + 1, columns)
    tails, heads = arcs.indices(1, (n, n), promised)
    edges = among(range(1, n + 1), tails, heads, *arcs.numbers.T)
    values = "weights and times" if width == 5 else "weights"
    reading = f"a DIMACS graph of {counted(n, 'node')} and {counted(promised, 'arc')}, with {values}"
    return MatrixFile(assembled(tails, heads, edges.weights, (n, n)), edges.labels, reading, edges=edges)
