"""Pictures of ratings and results."""

from collections.abc import Sequence
from itertools import zip_longest
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.data.comparisons import wins_of
from sinkrank.errors import InputError, counted
from sinkrank.plot.canvas import BLANK, INK, PLAIN_TEXT, axes_for, colour_bar, matplotlib, titled
from sinkrank.ratings.compare import Comparison, compare
from sinkrank.ratings.inference.intervals import Intervals
from sinkrank.ratings.lookup import anchor_of
from sinkrank.ratings.rating import rate
from sinkrank.ratings.result import Ratings
from sinkrank.report.text import printable
from sinkrank.results import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PLAYERS = 200
LONGEST_NAME = 36
FARTHEST = 1e200  # matplotlib's margins and ticks overflow well before float64 does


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
    """Draw the leaders' ratings, with any intervals.

    Parameters
    ----------
    data
        An ``Intervals``, a ``Ratings``, or anything that ``rate`` takes.
    top : int
        How many players to draw, up to 200.
    min_games : float
        Draw only those with so many games.
    group : int, optional
        The one group to draw: by default the anchor's, or else the largest.
    elo : bool
        Whether ratings that are odds are drawn as ``elo(anchor, scale)``. Intervals bring their own scale.
    anchor, scale : optional
        As for ``Ratings.elo``.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    Besides any fit, it takes time linear in the players.

    Examples
    --------
    >>> leaderboard(rate([[0, 30], [10, 0]]).intervals(elo=True)).axes[0].get_xlabel()
    'Elo points, with 95% intervals'
    """
    if isinstance(data, Intervals):
        if (anchor, scale, elo) != (None, 400, True):
            raise InputError("intervals bring their own scale; give elo, anchor and scale to Ratings.intervals")
        ratings, values, elo, anchored = data.ratings, data.values, data.elo, data.anchor
    else:
        ratings = _ratings(data)
        elo = anchor is not None or (elo and ratings.model.gives_odds)
        values = ratings.elo(anchor, scale) if elo else ratings.values
        anchored = anchor_of(ratings, anchor)[0]
    if group is None and anchored is not None:
        group = int(ratings.groups[anchored])
    shown, caption = _leaders(ratings, top, min_games, group)
    if not (abs(values[shown]) <= FARTHEST).all():
        raise InputError("these ratings have no place on the scale: they overflow, or the anchor is in another group")
    method, names, rows = ratings.model, names_of(ratings, shown), np.arange(len(shown))
    (ax,) = axes_for(ax, _inches(names) + 5.6, 0.24 * len(shown) + 1.3)
    label = ("Elo points" if elo else "Rating") + (
        "" if anchored is None else f" against {names_of(ratings, [anchored])[0]}"
    )
    if method.is_log and not elo and 0 < 100 * values[shown].min() < values[shown].max():
        ax.set_xscale("log")
    else:
        ax.ticklabel_format(axis="x", useOffset=False)
    ax.plot(values[shown], rows, "o", color=INK, markersize=5.5)
    if isinstance(data, Intervals):
        label += f", with {100 * data.level:.10g}% intervals"
        _draw_intervals(ax, data.low[shown], data.high[shown])
        if (is_missing := np.isnan(data.low[shown]) | np.isnan(data.high[shown])).any():
            ax.plot(values[shown][is_missing], rows[is_missing], "o", color="white", markersize=3)
            label += "; hollow if there is none"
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
    return titled(
        ax,
        f"{method.title} ratings",
        caption + f"; prior {'auto' if ratings.reason else ratings.prior}" * bool(ratings.prior),
    )


def head_to_head(
    data: Any, *, top: int = 16, min_games: float = 0, group: int | None = None, ax: Any = None
) -> "Figure":
    """Draw each leader's share of the points against each other.

    Parameters
    ----------
    data
        A ``Ratings``, or anything that ``rate`` takes.
    top, min_games, group : optional
        Choose the players, as for ``leaderboard``.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    Besides any fit, it takes time linear in the pairs who have met.

    Examples
    --------
    >>> head_to_head([[0, 3], [1, 0]]).axes[0].images[0].get_array().tolist()
    [[None, 75.0], [25.0, None]]
    """
    ratings = _ratings(data)
    shown, caption = _leaders(ratings, top, min_games, group)
    n, place = len(shown), shown.argsort().argsort()
    wins = wins_of(ratings.comparisons).take(shown, np.sort(shown)).to_array()[:, place]
    with np.errstate(invalid="ignore"):
        shares = wins / (wins + wins.T)
    names = names_of(ratings, shown)
    side, margin = max(2.5, min(0.5 * n, 8), 0.16 * n), _inches(names)
    (ax,) = axes_for(ax, side + margin + 1.4, side + margin * 0.75 + 0.9)
    image = ax.imshow(100 * shares, cmap="RdBu", vmin=0, vmax=100, interpolation="nearest")
    hatching = {"hatch": "////", "fill": False, "edgecolor": BLANK, "linewidth": 0, "zorder": -1}
    ax.add_patch(matplotlib("patches").Rectangle((-0.5, -0.5), n, n, **hatching))
    _label_grid(ax, names, names)
    if n <= 20:
        for i, j in np.argwhere(shares == shares):
            text = f"{_percentage(wins[i, j], wins[j, i])}\nof {_rounded(wins[i, j] + wins[j, i])}"
            _write_in_cell(ax, i, j, text, abs(shares[i, j] - 0.5) > 0.3, 8 if n <= 16 else 6)
    colour_bar(ax, image, "Row's share of the points (%);\nhatched if they never met")
    return titled(ax, "Head to head", caption)


def ranks(data: Any, *, top: int = 20, min_games: float = 0, group: int | None = None, ax: Any = None) -> "Figure":
    """Draw each leader's rank by each method, coloured by how far it is from the first method's.

    Parameters
    ----------
    data
        A ``Comparison``, or anything that ``compare`` takes.
    top, min_games, group : optional
        Choose the players, as for ``leaderboard``.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    Besides any fits, it takes time linear in the players.

    Examples
    --------
    >>> [text.get_text() for text in ranks(compare([[0, 3], [1, 0]], ["score", "keener"])).axes[0].texts][:4]
    ['1', '1', '2', '2']
    """
    if isinstance(data, Ratings | Intervals):
        data = _ratings(data).comparisons
    comparison = data if isinstance(data, Comparison) else compare(data)
    shown, caption = _leaders(comparison.first, top, min_games, group)
    table, names = comparison.ranks[shown], names_of(comparison.first, shown)
    titles = [ratings.model.title for ratings in comparison.ratings.values()]
    (ax,) = axes_for(ax, max(0.5 * len(titles), 3) + _inches(names) + 1.8, max(0.26 * len(shown), 2) + 2.1)
    gains = np.log2(table[:, :1] / table)
    image = ax.imshow(gains, cmap="RdBu", vmin=-2, vmax=2, aspect="auto", interpolation="nearest")
    _label_grid(ax, names, titles)
    for (i, j), rank in np.ndenumerate(table):
        _write_in_cell(ax, i, j, str(rank), bool(abs(gains[i, j]) > 1.2), 8)
    bar = colour_bar(ax, image, "Against the first column", extend="both")
    bar.set_ticks([-2, -1, 0, 1, 2], labels=["4 times the rank", "twice", "the same", "half", "a quarter"])
    return titled(ax, "Ranks by method", caption)


def _ratings(data: Any) -> Ratings:
    if isinstance(data, Intervals | Comparison):
        return data.ratings if isinstance(data, Intervals) else data.first
    return data if isinstance(data, Ratings) else rate(data)


def _draw_intervals(ax: Any, low: Floats, high: Floats) -> None:
    """An end that the scale cannot hold, such as an infinite one, is an arrow at its edge."""
    rows, ends = np.arange(len(low)), np.concatenate([low, high])
    fits = (abs(ends) <= FARTHEST) & ((ends >= 1 / FARTHEST) | (ax.get_xscale() != "log"))
    ax.update_datalim([(end, 0) for end in ends[fits]])
    ax.autoscale_view()
    left, right = ax.set_xlim(ax.get_xlim())
    ax.hlines(rows, low.clip(left, right), high.clip(left, right), color=INK, alpha=0.35, linewidth=5, zorder=1)
    for edge, beyond, arrow in ((left, rows[low < left], "<"), (right, rows[high > right], ">")):
        if len(beyond):
            ax.plot(np.full(len(beyond), edge), beyond, arrow, color=INK, clip_on=False)


def _leaders(ratings: Ratings, top: int, min_games: float, group: int | None) -> tuple[Ints, str]:
    """The players to draw, and a caption that says who they are. One scale can hold only one group."""
    if not (isinstance(top, Integral) and 1 <= top <= MOST_PLAYERS):
        raise InputError(f"top must be a whole number from 1 to {MOST_PLAYERS} for a picture, not {top!r}")
    if not isinstance(min_games, Real):
        raise InputError(f"min_games must be a number, not {min_games!r}")
    sizes = np.bincount(ratings.groups[ratings.groups >= 0])
    if len(sizes) == 0:
        raise InputError("nobody has played a game, so there is nothing to draw")
    if group is not None and not (isinstance(group, Integral) and 0 <= group < len(sizes)):
        raise InputError(f"group must be a whole number from 0 to {len(sizes) - 1}, not {group!r}")
    chosen, order = sizes.argmax() if group is None else group, ratings.order
    listed = order[(ratings.groups[order] == chosen) & (ratings.games[order] >= min_games)]
    if len(listed) == 0:
        raise InputError(f"nobody in the group has {counted(min_games, 'game')}, so there is nothing to draw")
    caption = f"Top {top:d} of " * (len(listed) > top) + counted(len(listed), "player")
    caption += f" with {counted(min_games, 'game')} or more" * bool(len(listed) < sizes[chosen])
    if len(sizes) > 1:
        kind = "leagues" if ratings.by_league else "groups"
        caption += f" in {'the largest' if sizes[chosen] == sizes.max() else 'one'} of {len(sizes):,} {kind}"
    return listed[:top], caption


def names_of(ratings: Ratings, shown: Ints | list[int]) -> list[str]:
    names = [printable(ratings.players[k]) for k in shown]
    names = [name if len(name) <= LONGEST_NAME else _shortened(name, names) for name in names]
    return [name + " (provisional)" * bool(ratings.provisional[k]) for name, k in zip(names, shown, strict=True)]


def _shortened(name: str, names: Sequence[str]) -> str:
    """Drop the middle, since versions of one engine or model differ at the end, unless only it tells two apart."""
    half, quarter = LONGEST_NAME // 2, LONGEST_NAME // 4
    head, tail = name[: half - 1], name[-half:]
    alike = {other for other in names if other.startswith(head) and other.endswith(tail)}
    if len(alike) == 1:
        return f"{head}…{tail}"
    start = [len(set(letters)) > 1 for letters in zip_longest(*alike)].index(True) - 4
    return f"{name[: quarter - 1]}…{name[start : start + half]}…{name[1 - quarter :]}"


def _inches(names: Sequence[str]) -> float:
    font = matplotlib("font_manager").FontProperties(size=9)
    measure = matplotlib("textpath").text_to_path.get_text_width_height_descent
    return 0.3 + max(float(measure(name, font, ismath=False)[0]) for name in names) / 72


def _percentage(won: float, lost: float) -> str:
    """Only a clean sweep reads 100% or 0%."""
    text = f"{won / (won + lost):.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if won and lost else text


def _rounded(games: float) -> str:
    """At most a few characters, as in 12, 2.5 or 30k."""
    text: str = matplotlib("ticker").EngFormatter(sep="", usetex=False, useMathText=False)(float(f"{games:.3g}"))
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
