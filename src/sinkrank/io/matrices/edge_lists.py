"""A sparse matrix as lines of from, to and weight, and perhaps time."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io.matrices.cells import Columns, parsed
from sinkrank.io.matrices.entries import MatrixFile, assembled
from sinkrank.io.matrices.top import Top, are_whole, are_words
from sinkrank.matrix import validation
from sinkrank.matrix.edges import among
from sinkrank.results import Ints
from sinkrank.spelling import lookalikes, worded_groups

_HEADINGS = tuple(
    re.compile(rf"({words})[ _]?(node)?[ _]?(id)?", re.IGNORECASE)
    for words in (
        "from|source|src|tail|origin|row|i|u|node_?1|bin_?1|worker|agent|bidder",
        "to|target|dst|dest|head|destination|col|column|j|v|node_?2|bin_?2|job|task|item",
        "weight|value|count|cost|rate|probability",
    )
)
_ROLE = re.compile(  # headings that do not say which way an arc runs, so it runs from the first column to the second
    "(winner|loser|home|away|citing|cited|parent|child|sender|receiver|recipient|follower|follow(ed|ee)|start|end|"
    "predator|prey|ego|alter|first|second|player|team|user|person|name|node|vertex|gene|protein|page)"
    "[ _.]?(id|name|team|node|[12ab])?",
    re.IGNORECASE,
)
_SIDE = re.compile("home|away|first|second|player|team", re.IGNORECASE)  # beside which a word may be a result
# A cell that may be meant for a weight, even if it cannot be read as one: 2.5, $3, 40%, 7 km, #REF!
_AMOUNT = re.compile(r"\W{0,2}\d[\d.,'\s]*(e[-+]?\d+)?( ?[^\d\s]{1,3})?|-?inf|#.*", re.IGNORECASE)
_TIME_HEADING = re.compile("time|transit([ _]?time)?|duration|tokens", re.IGNORECASE)


def headed_columns(top: Top) -> list[int] | None:
    """Where the first row puts from, to and any weight, if it is the header of an edge list."""
    header = top.rows[0]
    words = [(k, cell) for k, cell in enumerate(header) if cell[:1].isalpha()]
    tails, heads, weights = ([k for k, cell in words if heading.fullmatch(cell)] for heading in _HEADINGS)
    is_directed = len(tails) == len(heads) == 1
    ends = tails + heads if is_directed else [k for k, cell in words if _ROLE.fullmatch(cell)]
    if len(ends) != 2:
        return None
    others = [k for k, cell in enumerate(header) if cell and k not in ends]
    is_unweighted = not weights and not any(_AMOUNT.fullmatch(cell) for k in others for cell in top.column(k, 1))
    if not is_directed:  # such headings may as well be nodes, or stand above a table of numbers
        nodes = top.column(ends[0], 1) + top.column(ends[1], 1)
        are_names = (not nodes or parsed(nodes) is None) and {header[k] for k in ends}.isdisjoint(nodes)
        return ends if is_unweighted and are_names and not (others and _SIDE.match(header[ends[0]])) else None
    weights = [] if is_unweighted else others if len(others) == 1 else weights
    return ends + weights if is_unweighted or len(weights) == 1 else None


def read_edge_list(top: Top, is_sure: bool = True) -> MatrixFile:
    """Unless it ``is_sure`` to be one, the list must look like a graph's."""
    width, has_header = top.filled_width, _has_header(top)
    if width < 2:
        raise InputError("an edge list has from, to and perhaps a weight on each line, but this has one cell")
    if len(top.rows) == has_header:
        raise InputError("the file holds a header but no entries")
    positions = (has_header and headed_columns(top)) or list(range(min(width, 3)))
    if has_header and len(positions) == 3:
        positions += _time_column(top, positions)
    has_actions = top.is_numbered and all(are_words(row[3:]) for row in top.rows if any(row[3:]))
    if top.is_numbered and width > 3 and not has_actions:
        raise InputError(f"line {top.lines[-1]} has {width} numbers, but a chain's lines are from, to and weight")
    are_numbers = top.is_numbered or all(are_whole(top.column(k, has_header)) for k in positions[:2])
    columns = Columns(top.width, positions[:2], positions[2:], are_numbers, may_be_longer=has_actions or width > 3)
    cells = top.read(columns, has_header)
    values = cells.numbers[:, 0] if columns.numbers else np.ones(len(cells.numbers))
    times = cells.numbers[:, 1] if len(positions) > 3 else None

    nodes: Sequence[Any]
    if top.is_numbered:
        n, promised = top.counts or (cells.greatest() + 1, len(values))
        nodes, (tails, heads) = range(n), cells.indices(0, (n, n), promised)
    else:
        nodes, (tails, heads) = cells.labels()
    if not is_sure and isinstance(nodes[0], int) and (has_header or not _is_graph(nodes, tails, heads)):
        raise ambiguity(len(values), width)
    matrix = assembled(tails, heads, values, (len(nodes), len(nodes)))
    roles = [top.rows[0][k] for k in positions] if has_header else ["from", "to", "weight"][: len(positions)]
    n_arcs = validation.unchecked(matrix).size
    size = f"{counted(len(nodes), 'node')} and {counted(n_arcs, 'arc')}"
    notes = [f"an edge list ({', '.join(roles)}) of {size}", *top.notes]
    if has_header and not _HEADINGS[0].fullmatch(roles[0]):
        notes.append(f"arcs run from {roles[0]!r} to {roles[1]!r}")
    if width > len(positions):
        notes.append(f"{counted(width - len(positions), 'more column')} not used")
    if n_arcs < len(values):
        notes.append(f"{counted(len(values) - n_arcs, 'repeat')} added up")
    if isinstance(nodes[0], str) and (groups := lookalikes(nodes)):
        notes.append(f"{worded_groups(nodes, groups)} are taken for different nodes")
        warnings.warn(notes[-1], stacklevel=2)
    if not has_header and width == 2 and isinstance(nodes[0], str) and _is_first_arc_apart(tails, heads):
        notes.append(
            f"line {cells.line(0)} is taken for an arc, though no other line names {nodes[tails[0]]!r} or "
            f"{nodes[heads[0]]!r}; if it is a header, change it to from and to"
        )
        warnings.warn(notes[-1], stacklevel=2)
    edges = among(nodes, tails, heads, values, times)
    return MatrixFile(matrix, None if nodes == range(len(nodes)) else tuple(nodes), "; ".join(notes), edges=edges)


def _time_column(top: Top, used: list[int]) -> list[int]:
    """The one column, if any, that is headed as the time that an arc takes and has numbers below."""
    headed = [k for k, cell in enumerate(top.rows[0]) if _TIME_HEADING.fullmatch(cell) and k not in used]
    cells = [cell.replace(",", ".") for k in headed for cell in top.column(k, 1)]
    return headed if len(headed) == 1 and parsed(cells) is not None else []


def _has_header(top: Top) -> bool:
    """Whether the first row has the usual headings, a word above the weights, or words above numbered nodes."""
    first = top.rows[0]
    if len(first) != top.width:
        return False
    if headed_columns(top) or (are_words(first[2:3]) and not are_words(top.column(2, 1))):
        return True
    return are_words(first[:2]) and len(top.rows) > 1 and are_whole(top.column(0, 1) + top.column(1, 1))


def _is_first_arc_apart(tails: Ints, heads: Ints) -> bool:
    """Whether the first arc touches no other, as an unknown header would not, in a graph where that is unusual."""
    degrees = np.bincount(np.concatenate([tails, heads]))
    if degrees[tails[0]] + degrees[heads[0]] > 2:
        return False
    return bool(2 * np.count_nonzero(degrees[tails] + degrees[heads] == 2) < len(tails))


def _is_graph(nodes: Sequence[int], tails: Ints, heads: Ints) -> bool:
    """A narrow table of whole numbers may hold counts. A graph's nodes are numbered and recur, and its arcs do not."""
    are_numbered = nodes[0] <= 1 and nodes[-1] - nodes[0] < 1.1 * len(nodes)
    n_repeats = int(np.count_nonzero(np.diff(np.sort(tails.astype(np.int64) * len(nodes) + heads)) == 0))
    numbers_the_rows = np.array_equal(tails, np.arange(len(tails)))
    return are_numbered and 4 <= len(nodes) <= len(tails) + 1 and n_repeats <= len(tails) // 10 and not numbers_the_rows


def ambiguity(n_rows: int, width: int) -> InputError:
    return InputError(
        f"{counted(n_rows, 'row')} of {width} cells could be a dense matrix or an edge list; "
        "say 'dense' or 'edges' with format= (--input-format)"
    )
