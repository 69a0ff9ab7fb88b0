"""Pictures of ratings over time, and of how well forecasts came true."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.data import dates
from sinkrank.errors import InputError
from sinkrank.plot.canvas import BLANK, FAINT, PLAIN_TEXT, axes_for, matplotlib, titled
from sinkrank.plot.ratings import names_of
from sinkrank.ratings.dynamic.history import DatedRatings, History, through
from sinkrank.ratings.dynamic.track import Track, track
from sinkrank.ratings.evaluate import Evaluation
from sinkrank.report.histories import BAND_LEVEL, band_in_errors, starts_spell, time_label
from sinkrank.results import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#1f5fa8", "#d9541e", "#1b9e77", "#8e4fa8", "#c99700", "#4fb3d9", "#d4578f", "#7a5230", "#6b8e23", "#444444")
FEWEST_IN_BIN = 30  # games; a point for fewer shows only noise
MOST_LINES = len(COLOURS)


def history(
    data: Any,
    players: Any = None,
    *,
    top: int = 4,
    start: Any = None,
    stop: Any = None,
    level: float = BAND_LEVEL,
    ax: Any = None,
) -> "Figure":
    """Draw some players' ratings over time, each within a band of its uncertainty.

    Parameters
    ----------
    data
        A ``Track``, a ``History``, or anything that ``track`` takes.
    players : optional
        A name, or a list of up to ten.
    top : int
        Without ``players``, how many of the leaders at the end of the period are drawn.
    start, stop : date, optional
        The first and the last date to draw.
    level : float
        The chance that a band is meant to hold the true rating. Elo's method has no bands.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If a player is unknown, or did not play in the period.

    Notes
    -----
    A line breaks at an absence long enough for the player to count as having stopped. The cost is that of
    ``Track.history``.

    Examples
    --------
    >>> figure = history(track("examples/league.csv"), ["Alder Quay", "Fennel Cross"])
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['Alder Quay', 'Fennel Cross']
    """
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    found = data if isinstance(data, History) else (data if isinstance(data, Track) else track(data)).history()
    now, is_calendar = data.ratings(stop) if isinstance(data, Track) else found.at(stop), found.comparisons.has_calendar
    chosen = _chosen(now, players, top)
    first = -math.inf if start is None else dates.moment(start, is_calendar, "start")
    last = math.inf if stop is None else through(found.comparisons, stop)
    in_period, starts = (found.times >= first) & (found.times <= last), starts_spell(found, now.longest_absence)
    reach = band_in_errors(level) * found.standard_error

    (ax,) = axes_for(ax, 9, 4.6)
    lines = []
    for player, colour in zip(chosen, COLOURS, strict=False):
        entries = np.flatnonzero(in_period & (found.indices == player))
        if not len(entries):
            raise InputError(f"{now.players[player]!r} has no game in the period to be drawn")
        # A NaN before each later spell breaks the line and the band there.
        breaks = 1 + np.flatnonzero(starts[entries[1:]])
        times = np.insert(found.date[entries], breaks, found.date[entries[breaks]])
        elo, width = (np.insert(column[entries], breaks, np.nan) for column in (found.elo, reach))
        is_gap = np.pad(np.isnan(elo), 1, constant_values=True)
        is_alone = is_gap[:-2] & is_gap[2:]
        lines += ax.plot(times, elo, "o-", color=colour, linewidth=1.4, markersize=3, markevery=is_alone.tolist())
        ax.fill_between(times, elo - width, elo + width, color=colour, alpha=0.13, linewidth=0)
    if is_calendar:
        ax.xaxis.set_major_formatter(matplotlib("dates").ConciseDateFormatter(ax.xaxis.get_major_locator()))
    else:
        ax.set_xlabel(time_label(found), fontsize=9)
    ax.set_ylabel("Elo points", fontsize=9)
    ax.margins(x=0.01)
    _finish(ax, lines, names_of(now, chosen), loc="upper left", bbox_to_anchor=(1, 1))
    caption = "After each date on which they played"
    caption += f", with {100 * level:.10g}% bands" * bool(np.isfinite(reach).any())
    return titled(ax, f"{found.model.title} ratings over time", caption)


def calibration(evaluation: Evaluation, *, top: int = 4, ax: Any = None) -> "Figure":
    """Draw what favourites scored against what was forecast for them. Honest forecasts lie on the diagonal.

    Parameters
    ----------
    evaluation : Evaluation
        The result of ``evaluate``.
    top : int
        How many of the best methods are drawn, up to ten.
    ax : matplotlib.axes.Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If none of the methods gives chances.

    Notes
    -----
    The games are in bins of 5%, joined until each has 30 games. Each bar is Wilson's 95% interval for independent games
    without draws, so it is a little too wide where there are draws. The cost does not depend on the number of games.

    Examples
    --------
    >>> from sinkrank import evaluate
    >>> calibration(evaluate([[0, 75], [25, 0]], priors=1)).axes[0].get_title("left")
    'Calibration'
    """
    if not isinstance(evaluation, Evaluation):
        raise InputError(f"calibration draws the result of evaluate, not a {type(evaluation).__name__}")
    _check_top(top)
    shown = np.flatnonzero(~np.isnan(evaluation.log_loss))[:top].tolist()
    if not shown:
        raise InputError("none of these methods gives chances, so there is nothing to draw")
    (ax,) = axes_for(ax, 6.4, 6)
    ax.plot([50, 100], [50, 100], color=BLANK, linewidth=1.2)
    lines, labels, z = [], [], band_in_errors()
    for k, colour in zip(shown, COLOURS, strict=False):
        forecast, observed, games = _pooled(*(row[k] for row in evaluation.calibration))
        centre = (observed * games + z**2 / 2) / (games + z**2)
        reach = z * np.sqrt(games * (observed * (1 - observed)).clip(min=0) + z**2 / 4) / (games + z**2)
        lines += ax.plot(100 * forecast, 100 * observed, "o-", color=colour, linewidth=1, markersize=4)
        ax.vlines(100 * forecast, 100 * (centre - reach), 100 * (centre + reach), color=colour, alpha=0.35)
        method, prior = evaluation.methods[k], evaluation.priors[k]
        prior_named = f", prior {prior}" * (evaluation.methods.count(method) > 1)
        labels.append(f"{method}{prior_named} (log-loss {evaluation.log_loss[k]:.4f})")
    ax.set_xlabel("The favourite's forecast share (%)", fontsize=9)
    ax.set_ylabel("The share that it scored (%), with 95% intervals", fontsize=9)
    _finish(ax, lines, labels, loc="best")
    return titled(ax, "Calibration", evaluation.notes()[0])


def _pooled(forecast: Floats, observed: Floats, games: Floats) -> tuple[Floats, Floats, Floats]:
    """Join each bin that has too few games to those after it, and any remainder to the one before."""
    forecast, observed, games = forecast[games > 0], observed[games > 0], games[games > 0]
    starts = [0]
    for k in range(1, len(games)):
        if min(games[starts[-1] : k].sum(), games[k:].sum()) >= FEWEST_IN_BIN:
            starts.append(k)
    expected, scored, totals = np.add.reduceat([forecast * games, observed * games, games], starts, axis=1)
    return expected / totals, scored / totals, totals


def _chosen(now: DatedRatings, players: Any, top: int) -> list[int]:
    if players is None:
        _check_top(top)
        return [k for k in now.order[:top].tolist() if now.active[k]]
    is_one = isinstance(players, str) or not hasattr(players, "__iter__") or (type(players) is tuple and players in now)
    names = [players] if is_one else list(dict.fromkeys(players))
    if not 1 <= len(names) <= MOST_LINES:
        raise InputError(f"a history is drawn for 1 to {MOST_LINES} players, not {len(names):,}")
    if strangers := [name for name in names if name not in now]:
        raise InputError(f"players names {strangers[0]!r}, who is not among the players")
    return list(map(now.index, names))


def _check_top(top: int) -> None:
    if not (isinstance(top, Integral) and 1 <= top <= MOST_LINES):
        raise InputError(f"top must be a whole number from 1 to {MOST_LINES} for this picture, not {top!r}")


def _finish(ax: Any, lines: Sequence[Any], labels: Sequence[str], **place: Any) -> None:
    """The labels are set afterwards, since a legend drops one that starts with an underscore."""
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False, fontsize=9, **place)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN_TEXT)
    ax.grid(color="#ececec", linewidth=0.8)
    ax.set_axisbelow(True)
    ax.tick_params(length=0, labelsize=9, labelcolor=FAINT)
    ax.spines[:].set_visible(False)
