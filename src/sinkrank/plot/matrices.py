"""Pictures of matrices of any size."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.graph.structure.properties import dulmage_mendelsohn
from sinkrank.matrix import Sparse, validation
from sinkrank.plot.canvas import ACCENT, INK, axes_for, colour_bar, matplotlib, titled
from sinkrank.results import Floats, max_by
from sinkrank.scaling.balance import Balance, balance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CELLS = 220  # along a side of a matrix, so that each cell is wider than a pixel


def balancing(A: Any, balanced: Balance | None = None, *, log: bool = False, axes: Any = None) -> "Figure":
    """Draw a matrix before and after balancing, on logarithmic colour scales of equal length.

    Parameters
    ----------
    A
        Any matrix that ``balance`` takes.
    balanced : Balance, optional
        By default ``balance(A, log=log)``.
    log : bool
        Whether ``A`` holds natural logs.
    axes : pair of matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    It takes time linear in the entries. Where a cell covers several it shows the largest, so that none vanishes from a
    large sparse matrix.

    Examples
    --------
    >>> [ax.get_title("left") for ax in balancing([[1, 4], [1, 1]]).axes]
    ['Before', 'After balancing']
    """
    if not isinstance(balanced, Balance | None):
        raise InputError(f"balanced must be the result of balance, not {type(balanced).__name__}")
    before = (validation.logs(A) if log else validation.nonnegative(A)).to_sparse()
    after = validation.nonnegative((balanced or balance(A, log=log)).matrix()).to_sparse()
    if after.shape != before.shape:
        raise InputError(f"A has shape {before.shape}, but the balanced matrix has {after.shape}")
    grids = [_pooled(before, before.data / math.log(10) if log else np.log10(before.data))]
    grids.append(_pooled(after, np.log10(after.data)))
    filled = [grid[grid > -np.inf] if (grid > -np.inf).any() else np.zeros(1) for grid in grids]
    span = max(1, *(values.max() - np.quantile(values, 0.02) for values in filled))
    axes = axes_for(axes, 10.5, 4.7, 2)
    colours = matplotlib("colors").LinearSegmentedColormap.from_list("sizes", ["#bfe0d8", "#41a6c4", INK, "#0b1140"])
    for ax, grid, values, title in zip(axes, grids, filled, ("Before", "After balancing"), strict=True):
        image = _draw_matrix(ax, grid, before.shape, cmap=colours, vmin=values.max() - span, vmax=values.max())
        colour_bar(ax, image, "log10 of the entry", extend="min" if values.min() < values.max() - span else "neither")
        figure = titled(ax, title, _size_caption(before if title == "Before" else after))
    return figure


def block_form(A: Any, *, ax: Any = None) -> "Figure":
    """Draw the pattern of a matrix in block triangular form.

    Parameters
    ----------
    A
        Any matrix. Only the places of its nonzero entries count.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    It costs one ``dulmage_mendelsohn``. Entries outside the diagonal blocks, which balancing would send to zero, have a
    colour of their own, as has any cell that covers one.

    Examples
    --------
    >>> block_form([[1, 0], [1, 1]]).axes[0].get_title("left")
    'Block triangular form: 2 blocks'
    """
    matrix = validation.pattern(A).to_sparse()
    form, (ax,) = dulmage_mendelsohn(matrix), axes_for(ax, 6, 6.2)
    rows, cols = form.row_order.argsort()[matrix.entry_rows()], form.col_order.argsort()[matrix.indices]
    is_inside = form.row_bounds.searchsorted(rows, "right") == form.col_bounds.searchsorted(cols, "right")
    ordered = Sparse.from_triples(rows, cols, (~is_inside).astype(float), matrix.shape)
    colours = matplotlib("colors").ListedColormap([INK, ACCENT])
    _draw_matrix(ax, _pooled(ordered, ordered.data), matrix.shape, cmap=colours, vmin=0, vmax=1)
    heights, widths, patches = np.diff(form.row_bounds), np.diff(form.col_bounds), matplotlib("patches")
    for k in np.flatnonzero(np.maximum(heights, widths) >= max(matrix.shape) / 60):
        corner = form.col_bounds[k] - 0.5, form.row_bounds[k] - 0.5
        ax.add_patch(patches.Rectangle(corner, widths[k], heights[k], fill=False, linewidth=0.7, edgecolor="black"))
    inside = int(is_inside.sum())
    labels = {INK: f"{inside:,} within a block", ACCENT: f"{matrix.size - inside:,} between blocks"}
    handles = [patches.Patch(color=colour, label=label) for colour, label in labels.items()]
    ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=2, frameon=False, fontsize=9)
    return titled(ax, f"Block triangular form: {counted(form.count, 'block')}", _size_caption(matrix))


def _cell_sides(shape: tuple[int, int]) -> tuple[int, int]:
    """How many rows and columns share a cell. It is a whole number, or some cells would look fuller than others."""
    return -(-shape[0] // MOST_CELLS), -(-shape[1] // MOST_CELLS)


def _pooled(matrix: Sparse, values: Floats) -> Floats:
    """The largest of the entries' values in each cell, and -inf where there is none."""
    if 0 in matrix.shape:
        raise InputError(f"A has shape {matrix.shape}, so there is nothing to draw")
    (m, n), (height, width) = matrix.shape, _cell_sides(matrix.shape)
    n_down, n_across = -(-m // height), -(-n // width)
    cells = matrix.entry_rows() // height * n_across + matrix.indices // width
    return max_by(cells, values, n_down * n_across).reshape(n_down, n_across)


def _draw_matrix(ax: Any, grid: Floats, shape: tuple[int, int], **colouring: Any) -> Any:
    (m, n), (height, width) = shape, _cell_sides(shape)
    extent = -0.5, grid.shape[1] * width - 0.5, grid.shape[0] * height - 0.5, -0.5
    aspect = "equal" if max(m, n) <= 2 * min(m, n) else "auto"
    image = ax.imshow(grid, extent=extent, aspect=aspect, interpolation="nearest", **colouring)
    ax.set(xlim=(-0.5, n - 0.5), ylim=(m - 0.5, -0.5))
    ax.locator_params(integer=True, nbins=6, min_n_ticks=1)
    ax.tick_params(labelsize=8)
    return image


def _size_caption(matrix: Sparse) -> str:
    (m, n), (height, width), by = matrix.shape, _cell_sides(matrix.shape), "\N{MULTIPLICATION SIGN}"
    pooling = f"; a cell covers {height:,} {by} {width:,}" * (height * width > 1)
    return f"{m:,} {by} {n:,}, {counted(matrix.size, 'nonzero')}{pooling}"
