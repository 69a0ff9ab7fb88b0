"""What the positions of a matrix's nonzero entries decide, and the evidence when the answer is no."""

from dataclasses import field, replace
from typing import Any

import numpy as np

from sinkrank.errors import NoSolutionError, check_choice, counted, named
from sinkrank.graph.structure import _matching
from sinkrank.graph.structure.components import grouped, refuse_several, strong_components
from sinkrank.graph.structure.matching import hall_violator, mates
from sinkrank.graph.structure.max_flow import unit_blocks
from sinkrank.graph.structure.patterns import Pattern, checked_pattern, pattern_or_transpose
from sinkrank.matrix.labels import Labels, by_nodes, labels_of
from sinkrank.results import Ints, Labelled, by_side, result

PROPERTIES = ("irreducible", "primitive", "support", "total_support", "fully_indecomposable")


@result
class BlockForm(Labelled):
    """The orders that make ``A[row_order][:, col_order]`` block upper triangular, with a matching along a diagonal.

    ``to_frame`` gives a line for each row and each column, with its block and its new position.

    Attributes
    ----------
    count : int
        The number of blocks.
    rank : int
        The size of a maximum matching.
    row_order, col_order : ndarray of int
        The rows and the columns in their new order.
    row_bounds, col_bounds : ndarray of int
        Block ``k`` has the rows ``row_order[row_bounds[k]:row_bounds[k + 1]]``, and likewise its columns.
    coarse_row_bounds, coarse_col_bounds : ndarray of int
        The bounds of three parts, any of which may be empty: one wide block, then square blocks that are fully
        indecomposable, then one tall block.
    labels : Labels or None
        The labels of the ``rows`` and the ``cols``, if the input was a frame or a graph.

    Examples
    --------
    >>> form = dulmage_mendelsohn([[1, 0], [1, 1]])
    >>> form.row_order.tolist(), form.row_bounds.tolist()
    ([1, 0], [0, 1, 2])
    """

    count: int
    rank: int
    row_order: Ints
    col_order: Ints
    row_bounds: Ints
    col_bounds: Ints
    coarse_row_bounds: Ints
    coarse_col_bounds: Ints
    labels: Labels | None = field(default=None, repr=False)

    def _columns(self) -> dict[str, Any]:
        positions = np.argsort(self.row_order), np.argsort(self.col_order)
        sides = zip((self.row_bounds, self.col_bounds), positions, strict=True)
        blocks = [bounds.searchsorted(places, "right") - 1 for bounds, places in sides]
        return by_side(self.labels, {"block": blocks, "position": positions})


@result
class Obstacle:
    """Why a matrix lacks a property. The fields that apply hold the proof, and the others are ``None``.

    Attributes
    ----------
    reason : str
        The proof in words.
    rows, cols : ndarray of int or None
        Rows and columns that meet in a block of zeros.
    entries : ndarray of int or None
        The (row, column) pairs that lie on no perfect matching.
    classes : ndarray of int or None
        A number for each node, such that each arc leads to the next number, or from the last to the first.
    labels : Labels or None
        The labels of the ``rows`` and the ``cols``, if the input was a frame or a graph.

    Examples
    --------
    >>> find_obstacle([[1, 1], [0, 1]], "total_support").entries.tolist()
    [[0, 1]]
    """

    reason: str
    rows: Ints | None = None
    cols: Ints | None = None
    entries: Ints | None = None
    classes: Ints | None = None
    labels: Labels | None = field(default=None, repr=False)


def dulmage_mendelsohn(A: Any) -> BlockForm:
    """Find the finest block triangular form that reordering the rows and the columns separately can give.

    Parameters
    ----------
    A : matrix or graph
        Of any shape, real or complex. Only the positions of its nonzero entries matter.

    Returns
    -------
    BlockForm
        The two orders, and the bounds of the blocks.

    Notes
    -----
    Costs one matching and at most three linear searches.

    References
    ----------
    Pothen and Fan, Computing the block triangular form of a sparse matrix, ACM Transactions on Mathematical
    Software 16, 1990.

    Examples
    --------
    >>> form = dulmage_mendelsohn([[1, 0, 0], [1, 1, 1], [0, 1, 1]])
    >>> form.row_order, form.col_order, form.row_bounds
    (array([1, 2, 0]), array([1, 2, 0]), array([0, 2, 3]))
    """
    pattern = checked_pattern(A)
    n_rows, n_cols = pattern.shape
    row_mates, col_mates = mates(pattern)
    spare_rows = np.flatnonzero(row_mates < 0)
    rank = n_rows - len(spare_rows)
    is_tall = pattern.alternating_reach(row_mates, col_mates)
    is_wide = hall_violator(pattern.transposed(), col_mates, row_mates)[0] if rank < n_cols else np.zeros(n_cols, bool)

    # The columns fall into groups: unmatched, the rest of the wide part, each strong component, the tall part.
    count, labels = pattern.strong_labels(np.where(is_wide | is_tall, -1, col_mates))
    groups = labels + 2
    groups[is_wide] = 1
    groups[is_tall] = count + 2
    groups[col_mates < 0] = 0
    bounds, col_order = grouped(groups, count + 3)
    row_order = np.concatenate([col_mates[col_order[n_cols - rank :]], spare_rows])

    inner = bounds[2:-1]
    inner = inner[np.concatenate([[True], inner[1:] > inner[:-1]])]
    row_bounds = np.concatenate([[0], inner - (n_cols - rank), [n_rows]])
    col_bounds = np.concatenate([[0], inner, [n_cols]])
    coarse = [0, 1, -2, -1]
    fine = slice(int(rank == n_cols), len(col_bounds) - (rank == n_rows))  # without an empty wide or tall block
    n_blocks = fine.stop - fine.start - 1
    all_bounds = row_bounds[fine], col_bounds[fine], row_bounds[coarse], col_bounds[coarse]
    return BlockForm(n_blocks, rank, row_order, col_order, *all_bounds, labels_of(A))


def is_irreducible(A: Any) -> bool:
    """Tell whether each node of a graph reaches every other.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Each nonzero entry ``A[i, j]`` is an arc from i to j.

    Returns
    -------
    bool

    Notes
    -----
    Costs one linear search.

    Examples
    --------
    >>> is_irreducible([[0, 1], [1e-9, 0]]), is_irreducible([[1, 1], [0, 1]])
    (True, False)
    """
    return pattern_or_transpose(by_nodes(A, "A")[0])[0].strong_labels()[0] <= 1


def period(A: Any) -> int:
    """Find the greatest common divisor of the lengths of the cycles of an irreducible matrix.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Each nonzero entry ``A[i, j]`` is an arc from i to j.

    Returns
    -------
    int
        The period. It is 0 for ``[[0]]``, which has no cycle.

    Raises
    ------
    NotUniqueError
        If the matrix is reducible. It holds the ``components``.

    Notes
    -----
    Costs two linear searches.

    Examples
    --------
    >>> period([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    3
    """
    pattern = pattern_or_transpose(by_nodes(A, "A")[0])[0]
    count = pattern.strong_labels()[0]
    if count > 1:
        refuse_several(strong_components(A), "A")
    return pattern.period()[0] if count else 0


def is_primitive(A: Any) -> bool:
    """Tell whether a matrix is irreducible with period 1, so that some power of ``abs(A)`` is positive.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Each nonzero entry ``A[i, j]`` is an arc from i to j.

    Returns
    -------
    bool

    Notes
    -----
    Costs two linear searches.

    Examples
    --------
    >>> is_primitive([[1, 1], [1, 0]]), is_primitive([[0, 1], [1, 0]])
    (True, False)
    """
    pattern = pattern_or_transpose(by_nodes(A, "A")[0])[0]
    count = pattern.strong_labels()[0]
    return count == 0 or (count == 1 and pattern.period()[0] == 1)


def has_support(A: Any) -> bool:
    """Tell whether the nonzero entries of a matrix include a perfect matching.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Only the positions of its nonzero entries matter.

    Returns
    -------
    bool

    Notes
    -----
    Costs one matching.

    Examples
    --------
    >>> has_support([[1, 1], [0, 1]]), has_support([[1, 1], [0, 0]])
    (True, False)
    """
    return pattern_or_transpose(A)[0].match()[1]


def has_total_support(A: Any) -> bool:
    """Tell whether a matrix has support and each nonzero entry is on a perfect matching, so that it can be balanced.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Only the positions of its nonzero entries matter.

    Returns
    -------
    bool

    Notes
    -----
    Costs one matching and one search.

    References
    ----------
    Sinkhorn and Knopp, Concerning nonnegative matrices and doubly stochastic matrices, Pacific Journal of
    Mathematics 21, 1967.

    Examples
    --------
    >>> has_total_support([[0, 1], [1, 0]]), has_total_support([[1, 1], [0, 1]])
    (True, False)
    """
    pattern = pattern_or_transpose(A)[0]
    row_mates, is_perfect = pattern.match()
    if not is_perfect:
        return False
    count, labels = pattern.strong_labels(_matching.inverse(row_mates, len(row_mates)))
    return count <= 1 or not pattern.has_crossing(labels[row_mates], labels)


def is_fully_indecomposable(A: Any) -> bool:
    """Tell whether no s rows and t columns of an n by n matrix meet only in zeros, with s + t >= n.

    Such a matrix has total support, and its balancing factors are unique up to a constant.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Only the positions of its nonzero entries matter.

    Returns
    -------
    bool

    Notes
    -----
    Costs one matching and one search.

    Examples
    --------
    >>> is_fully_indecomposable([[1, 1], [1, 1]]), is_fully_indecomposable([[0, 1], [1, 0]])
    (True, False)
    """
    pattern = pattern_or_transpose(A)[0]
    row_mates, is_perfect = pattern.match()
    return is_perfect and pattern.strong_labels(_matching.inverse(row_mates, len(row_mates)))[0] <= 1


def find_obstacle(A: Any, wanted: str) -> Obstacle | None:
    """Find the proof that a matrix lacks a property.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Only the positions of its nonzero entries matter.
    wanted : {"irreducible", "primitive", "support", "total_support", "fully_indecomposable"}
        The property.

    Returns
    -------
    Obstacle or None
        The proof, or ``None`` if the matrix has the property.

    Notes
    -----
    Costs at most one matching and two searches.

    Examples
    --------
    >>> find_obstacle([[1, 1], [0, 1]], "total_support").reason
    'no perfect matching has entry (0, 1)'
    >>> find_obstacle([[1, 1], [0, 1]], "irreducible")
    Obstacle(reason='no arc leads from node 1 to node 0', rows=[1], cols=[0], entries=None, classes=None)
    """
    check_choice("wanted", wanted, PROPERTIES)
    if wanted in ("irreducible", "primitive"):
        A, _ = by_nodes(A, "A")
        found = _obstacle_to_paths(checked_pattern(A, square=True), wanted == "primitive")
    else:
        found = _obstacle_to_matchings(checked_pattern(A, square=True), wanted)
    return found and replace(found, labels=labels_of(A))


def _obstacle_to_matchings(pattern: Pattern, wanted: str) -> Obstacle | None:
    try:
        blocks = unit_blocks(pattern)
    except NoSolutionError as error:
        return Obstacle(str(error), error.rows, np.setdiff1d(np.arange(pattern.shape[1]), error.cols))
    if wanted == "support" or blocks.count <= 1:
        return None
    if wanted == "total_support":
        entries = pattern.to_lists().crossings(blocks.row_labels, blocks.col_labels)
        if not len(entries):
            return None
        others = f" or {counted(len(entries) - 1, 'other')}" if len(entries) > 1 else ""
        return Obstacle(f"no perfect matching has entry {tuple(entries[0].tolist())}{others}", entries=entries)
    last = blocks.count - 1
    rows, cols = np.flatnonzero(blocks.row_labels == last), np.flatnonzero(blocks.col_labels < last)
    return Obstacle(f"there are only zeros in {named('row', rows)} at {named('column', cols)}", rows, cols)


def _obstacle_to_paths(pattern: Pattern, wants_primitive: bool) -> Obstacle | None:
    count, labels = pattern.strong_labels()
    if count > 1:
        rows, cols = np.flatnonzero(labels == count - 1), np.flatnonzero(labels < count - 1)
        return Obstacle(f"no arc leads from {named('node', rows)} to {named('node', cols)}", rows, cols)
    if count == 0 or not wants_primitive:
        return None
    length, distances = pattern.period()
    if length == 0:
        return Obstacle("its only entry is zero", np.array([0]), np.array([0]))
    if length == 1:
        return None
    return Obstacle(f"the length of every cycle is a multiple of {length}", classes=distances % length)
