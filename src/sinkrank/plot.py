"""Pictures. Each function returns a matplotlib ``Figure``, or draws on the axes given, and none touches pyplot."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.extras import require
from sinkrank.graph.structure import dulmage_mendelsohn
from sinkrank.matrix import Sparse, gate
from sinkrank.ratings.compare import Comparison, compare
from sinkrank.ratings.intervals import Intervals
from sinkrank.ratings.leaderboard import Leaderboard
from sinkrank.ratings.methods import METHODS
from sinkrank.ratings.ratings import Ratings, rate
from sinkrank.ratings.table import printable
from sinkrank.results import Floats, Ints
from sinkrank.solve.balance import Balance, balance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["balancing", "block_form", "head_to_head", "leaderboard", "ranks"]

MOST_PLAYERS = 200
LONGEST_NAME = 36
MOST_CELLS = 220  # along a side of a matrix, so that each cell is wider than a pixel
INK, FAINT, BLANK, ACCENT = "#1f5fa8", "#666666", "#c8c8c8", "#d9541e"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def leaderboard(
    data: Any,
    *,
    top: int = 25,
    min_games: float = 0,
    group: int | None = None,
    elo: bool = True,
    anchor: Any = None,
    scale: float = 400,
    ax: Any = None,
) -> "Figure":
    """Draw the leaders' ratings, with their intervals if ``data`` is an ``Intervals``, in time linear in the players.

    ``data`` may also be a ``Ratings``, or anything that ``rate`` takes. Odds are then drawn as ``elo(anchor, scale)``,
    unless ``elo=False``; intervals bring their own scale. The leaders are the first ``top`` players with ``min_games``
    in one ``group``: by default the anchor's, or else the largest.

    >>> leaderboard(rate([[0, 30], [10, 0]]).intervals(elo=True)).axes[0].get_xlabel()
    'Elo points, with 95% intervals'
    """
    if isinstance(data, Intervals):
        if (anchor, scale, elo) != (None, 400, True):
            raise InputError("intervals bring their own scale; give elo, anchor and scale to Ratings.intervals")
        ratings, values, elo, anchored = data.ratings, data.values, data.elo, data.anchor
    else:
        ratings = data if isinstance(data, Ratings) else rate(data)
        elo = anchor is not None or (elo and METHODS[ratings.method].gives_odds)
        values = ratings.elo(anchor, scale) if elo else ratings.values
        anchored = None if anchor is None else ratings.anchor_of(anchor)[0]
    if group is None and anchored is not None:
        group = int(ratings.groups[anchored])
    shown, caption = _leaders(ratings, top, min_games, group)
    if not np.isfinite(values[shown]).all():
        raise InputError("these ratings have no place on the scale: they overflow, or the anchor is in another group")
    method, names, rows = METHODS[ratings.method], _names(ratings, shown), np.arange(len(shown))
    (ax,) = _axes(ax, _inches(names) + 5.6, 0.24 * len(shown) + 1.3)
    label = ("Elo points" if elo else "Rating") + (
        "" if anchored is None else f" against {_names(ratings, [anchored])[0]}"
    )
    if method.is_log and not elo and 0 < 100 * values[shown].min() < values[shown].max():
        ax.set_xscale("log")
    if isinstance(data, Intervals):
        ax.hlines(rows, data.low[shown], data.high[shown], color=INK, alpha=0.35, linewidth=5)
        label += f", with {100 * data.level:.10g}% intervals"
    ax.plot(values[shown], rows, "o", color=INK, markersize=5.5)
    ax.set_yticks(
        rows,
        [f"{rank}. {name}" for rank, name in zip(ratings.ranks[shown], names, strict=True)],
        fontsize=9,
        **PLAIN_TEXT,
    )
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.set_xlabel(label, fontsize=9, **PLAIN_TEXT)
    ax.grid(color="#ececec", linewidth=0.8)
    ax.set_axisbelow(True)
    ax.tick_params(which="both", length=0, labelsize=9)
    ax.spines[:].set_visible(False)
    return _titled(ax, f"{method.title} ratings", caption + f"; prior {ratings.prior}" * bool(ratings.prior))


def head_to_head(
    data: Any, *, top: int = 16, min_games: float = 0, group: int | None = None, ax: Any = None
) -> "Figure":
    """Draw each leader's share of the points against each other, in time linear in the pairs who have met.

    ``data`` is a ``Ratings``, or anything that ``rate`` takes. The players are chosen as for ``leaderboard``.

    >>> head_to_head([[0, 3], [1, 0]]).axes[0].images[0].get_array().tolist()
    [[None, 75.0], [25.0, None]]
    """
    ratings = data if isinstance(data, Ratings) else rate(data)
    shown, caption = _leaders(ratings, top, min_games, group)
    n, place = len(shown), shown.argsort().argsort()
    wins = ratings.comparisons.wins.take(shown, np.sort(shown)).to_array()[:, place]
    with np.errstate(invalid="ignore"):
        shares = wins / (wins + wins.T)
    names = _names(ratings, shown)
    side, margin = max(2.5, min(0.5 * n, 8), 0.16 * n), _inches(names)
    (ax,) = _axes(ax, side + margin + 1.4, side + margin * 0.75 + 0.9)
    image = ax.imshow(100 * shares, cmap="RdBu", vmin=0, vmax=100, interpolation="nearest")
    hatching = {"hatch": "////", "fill": False, "edgecolor": BLANK, "linewidth": 0, "zorder": -1}
    ax.add_patch(_matplotlib("patches").Rectangle((-0.5, -0.5), n, n, **hatching))
    _label_grid(ax, names, names)
    if n <= 20:
        for i, j in np.argwhere(shares == shares):
            text = f"{shares[i, j]:.0%}\nof {_rounded(wins[i, j] + wins[j, i])}"
            _write_in_cell(ax, i, j, text, abs(shares[i, j] - 0.5) > 0.3, 8 if n <= 16 else 6)
    _colour_bar(ax, image, "Row's share of the points (%); hatched if they never met")
    return _titled(ax, "Head to head", caption)


def ranks(data: Any, *, top: int = 20, min_games: float = 0, group: int | None = None, ax: Any = None) -> "Figure":
    """Draw each leader's rank by each method, coloured by how far it is from the first method's, in linear time.

    ``data`` is a ``Comparison``, or anything that ``compare`` takes. The players are chosen as for ``leaderboard``.

    >>> [text.get_text() for text in ranks(compare([[0, 3], [1, 0]], ["score", "keener"])).axes[0].texts][:4]
    ['1', '1', '2', '2']
    """
    comparison = data if isinstance(data, Comparison) else compare(data)
    shown, caption = _leaders(comparison.first, top, min_games, group)
    table, names = comparison.ranks[shown], _names(comparison.first, shown)
    titles = [METHODS[method].title for method in comparison.methods]
    (ax,) = _axes(ax, max(0.5 * len(titles), 3) + _inches(names) + 1.8, max(0.26 * len(shown), 2) + 2.1)
    gains = np.log2(table[:, :1] / table)
    image = ax.imshow(gains, cmap="RdBu", vmin=-2, vmax=2, aspect="auto", interpolation="nearest")
    _label_grid(ax, names, titles)
    for (i, j), rank in np.ndenumerate(table):
        _write_in_cell(ax, i, j, str(rank), bool(abs(gains[i, j]) > 1.2), 8)
    bar = _colour_bar(ax, image, "Against the first column", extend="both")
    bar.set_ticks([-2, -1, 0, 1, 2], labels=["4 times the rank", "twice", "the same", "half", "a quarter"])
    return _titled(ax, "Ranks by method", caption)


def balancing(A: Any, balanced: Balance | None = None, *, log: bool = False, axes: Any = None) -> "Figure":
    """Draw a matrix before and after balancing, on two ``axes``, in time linear in its entries.

    ``balanced`` defaults to ``balance(A, log=log)``. Both colour scales are logarithmic and equally long. Where a cell
    covers several entries it shows the largest, so that none vanishes from a large sparse matrix.

    >>> [ax.get_title("left") for ax in balancing([[1, 4], [1, 1]]).axes]
    ['Before', 'After balancing']
    """
    before = (gate.logs(A) if log else gate.nonnegative(A)).to_sparse()
    after = gate.nonnegative((balanced or balance(A, log=log)).matrix()).to_sparse()
    if after.shape != before.shape:
        raise InputError(f"A has shape {before.shape}, but the balanced matrix has {after.shape}")
    grids = [_pooled(before, before.data / math.log(10) if log else np.log10(before.data))]
    grids.append(_pooled(after, np.log10(after.data)))
    filled = [grid[grid > -np.inf] if (grid > -np.inf).any() else np.zeros(1) for grid in grids]
    span = max(1, *(values.max() - np.quantile(values, 0.02) for values in filled))
    axes = _axes(axes, 10.5, 4.7, 2)
    colours = _matplotlib("colors").LinearSegmentedColormap.from_list("sizes", ["#bfe0d8", "#41a6c4", INK, "#0b1140"])
    for ax, grid, values, title in zip(axes, grids, filled, ("Before", "After balancing"), strict=True):
        image = _draw_matrix(ax, grid, before.shape, cmap=colours, vmin=values.max() - span, vmax=values.max())
        _colour_bar(ax, image, "log10 of the entry", extend="min" if values.min() < values.max() - span else "neither")
        figure = _titled(ax, title, _size_caption(before if title == "Before" else after))
    return figure


def block_form(A: Any, *, ax: Any = None) -> "Figure":
    """Draw the pattern of ``A`` in block triangular form, at the cost of ``dulmage_mendelsohn``.

    Entries outside the diagonal blocks, which balancing would send to zero, have a colour of their own.

    >>> block_form([[1, 0], [1, 1]]).axes[0].get_title("left")
    'Block triangular form: 2 blocks'
    """
    matrix = gate.pattern(A).to_sparse()
    form, (ax,) = dulmage_mendelsohn(matrix), _axes(ax, 6, 6.2)
    rows, cols = form.row_order.argsort()[matrix.entry_rows()], form.col_order.argsort()[matrix.indices]
    is_inside = form.row_bounds.searchsorted(rows, "right") == form.col_bounds.searchsorted(cols, "right")
    ordered = Sparse.from_triples(rows, cols, is_inside.astype(float), matrix.shape)
    colours = _matplotlib("colors").ListedColormap([ACCENT, INK])
    _draw_matrix(ax, _pooled(ordered, ordered.data), matrix.shape, cmap=colours, vmin=0, vmax=1)
    heights, widths, patches = np.diff(form.row_bounds), np.diff(form.col_bounds), _matplotlib("patches")
    for k in np.flatnonzero(np.maximum(heights, widths) >= max(matrix.shape) / 60):
        corner = form.col_bounds[k] - 0.5, form.row_bounds[k] - 0.5
        ax.add_patch(patches.Rectangle(corner, widths[k], heights[k], fill=False, linewidth=0.7, edgecolor="black"))
    inside = int(is_inside.sum())
    labels = {INK: f"{inside:,} within a block", ACCENT: f"{matrix.size - inside:,} between blocks"}
    handles = [patches.Patch(color=colour, label=label) for colour, label in labels.items()]
    ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=2, frameon=False, fontsize=9)
    return _titled(ax, f"Block triangular form: {counted(form.count, 'block')}", _size_caption(matrix))


def _matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "a picture")


def _axes(given: Any, width: float, height: float, count: int = 1) -> list[Any]:
    """The caller's axes, or those of a new figure of this size in inches."""
    if given is None:
        given = _matplotlib("figure").Figure((width, height), layout="constrained").subplots(1, count)
    axes = np.ravel(given).tolist()
    if len(axes) != count:
        raise InputError(f"this picture needs {count} axes, not {len(axes)}")
    return list(axes)


def _leaders(ratings: Leaderboard, top: int, min_games: float, group: int | None) -> tuple[Ints, str]:
    """The players to draw, and a caption that says who they are. One scale can hold only one group."""
    if not (isinstance(top, Integral) and 1 <= top <= MOST_PLAYERS):
        raise InputError(f"top must be a whole number from 1 to {MOST_PLAYERS} for a picture, not {top!r}")
    sizes = np.bincount(ratings.groups[ratings.groups >= 0])
    if len(sizes) == 0:
        raise InputError("nobody has played a game, so there is nothing to draw")
    if group is not None and not (isinstance(group, Integral) and 0 <= group < len(sizes)):
        raise InputError(f"group must be a whole number from 0 to {len(sizes) - 1}, not {group!r}")
    chosen, order = sizes.argmax() if group is None else group, ratings.order
    listed = order[(ratings.groups[order] == chosen) & (ratings.games[order] >= min_games)]
    if len(listed) == 0:
        raise InputError(f"nobody in the group has {counted(min_games, 'game')}, so there is nothing to draw")
    caption = f"Top {top} of " * (len(listed) > top) + counted(len(listed), "player")
    caption += f" with {counted(min_games, 'game')} or more" * bool(len(listed) < sizes[chosen])
    if len(sizes) > 1:
        kind = "leagues" if ratings.by_league else "groups"
        caption += f" in {'the largest' if sizes[chosen] == sizes.max() else 'one'} of {len(sizes):,} {kind}"
    return listed[:top], caption


def _names(ratings: Leaderboard, shown: Ints | list[int]) -> list[str]:
    """A long name loses its middle, since versions of one engine or model differ at the end."""
    names, half = [printable(ratings.players[k]) for k in shown], LONGEST_NAME // 2
    return [name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}" for name in names]


def _inches(names: Sequence[str]) -> float:
    return 0.3 + 0.07 * max(map(len, names))


def _rounded(games: float) -> str:
    """At most a few characters, as in 12, 2.5 or 30k."""
    text: str = _matplotlib("ticker").EngFormatter(sep="", usetex=False, useMathText=False)(float(f"{games:.3g}"))
    return text if games >= 1000 else f"{games:.3g}"


def _label_grid(ax: Any, rows: Sequence[str], columns: Sequence[str]) -> None:
    ax.set_yticks(range(len(rows)), rows, fontsize=9, **PLAIN_TEXT)
    ax.set_xticks(
        range(len(columns)),
        columns,
        fontsize=9,
        rotation=45 if len(columns) <= 20 else 90,
        ha="right",
        va="center",
        rotation_mode="anchor",
        **PLAIN_TEXT,
    )
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(columns) - 0.5, color="white", linewidth=1)
    ax.vlines(np.arange(1, len(columns)) - 0.5, -0.5, len(rows) - 0.5, color="white", linewidth=1)


def _write_in_cell(ax: Any, row: int, column: int, text: str, is_dark: bool, size: float) -> None:
    ax.text(
        column, row, text, ha="center", va="center", fontsize=size, color="white" if is_dark else "black", **PLAIN_TEXT
    )


def _colour_bar(ax: Any, image: Any, label: str, **options: Any) -> Any:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes([1.03, 0, 0.03, 1]), **options)
    bar.set_label(label, fontsize=9, **PLAIN_TEXT)
    bar.ax.tick_params(labelsize=8)
    bar.outline.set_visible(False)
    return bar


def _titled(ax: Any, title: str, caption: str) -> "Figure":
    ax.set_title(title, loc="left", fontweight="bold", fontsize=12, pad=20, **PLAIN_TEXT)
    place = {"xycoords": "axes fraction", "xytext": (0, 6), "textcoords": "offset points"}
    ax.annotate(caption, (0, 1), **place, fontsize=9, color=FAINT, **PLAIN_TEXT)
    figure: Figure = ax.figure.figure  # the root, if the axes are in a subfigure
    return figure


def _cell_sides(shape: tuple[int, int]) -> tuple[int, int]:
    """How many rows and columns share a cell. It is a whole number, or some cells would look fuller than others."""
    return -(-shape[0] // MOST_CELLS), -(-shape[1] // MOST_CELLS)


def _pooled(matrix: Sparse, values: Floats) -> Floats:
    """The largest of the entries' values in each cell, and -inf where there is none."""
    if 0 in matrix.shape:
        raise InputError(f"A has shape {matrix.shape}, so there is nothing to draw")
    (m, n), (height, width) = matrix.shape, _cell_sides(matrix.shape)
    grid = np.full((-(-m // height), -(-n // width)), -np.inf)
    np.maximum.at(grid.ravel(), matrix.entry_rows() // height * grid.shape[1] + matrix.indices // width, values)
    return grid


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
