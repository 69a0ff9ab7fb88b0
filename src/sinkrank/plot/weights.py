"""Pictures of survey weights and of the weights of a contact map."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.plot.canvas import ACCENT, BLANK, FAINT, INK, PLAIN_TEXT, axes_for, matplotlib, titled
from sinkrank.report.text import printable
from sinkrank.scaling.contacts import ContactWeights
from sinkrank.scaling.raking import RakedWeights

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LEVELS = 40
MOST_CHROMOSOMES = 40


def raking(raked: RakedWeights, *, axes: Any = None) -> "Figure":
    """Draw each level's share before and after raking, beside a histogram of the weights.

    Parameters
    ----------
    raked : RakedWeights
        The result of ``rake`` for respondents.
    axes : pair of matplotlib axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    It takes one pass over the weights. Of more than 40 levels, those that moved most are drawn.

    Examples
    --------
    >>> import sinkrank as sr
    >>> figure = raking(sr.rake({"sex": ["f", "f", "m"]}, {"sex": {"f": 0.5, "m": 0.5}}))
    >>> [ax.get_title("left") for ax in figure.axes]
    ['Margins', 'Weights']
    """
    if not isinstance(raked, RakedWeights):
        raise InputError(f"raked must be the result of rake for respondents, not {type(raked).__name__}")
    table = raked.columns()
    before, after = (np.array(table[name]) * len(raked.margins) / sum(table[name]) for name in ("before", "after"))
    shown = np.sort(np.argsort(-abs(after - before), kind="stable")[:MOST_LEVELS])
    left, right = axes_for(axes, 10.5, max(3.5, 1.2 + 0.22 * len(shown)), 2)
    places = np.arange(len(shown))
    left.hlines(places, before[shown], after[shown], color=BLANK, zorder=1)
    left.scatter(before[shown], places, facecolor="white", edgecolor=FAINT, label="Sample")
    left.scatter(after[shown], places, color=INK, label="Weighted")
    names = [printable(f"{table['variable'][k]}: {table['level'][k]}")[:48] for k in shown]
    left.set_yticks(places, names, fontsize=9, **PLAIN_TEXT)
    left.set(xlim=(0, None), ylim=(len(shown) - 0.5, -0.5))
    left.xaxis.set_major_formatter(matplotlib("ticker").PercentFormatter(1))
    left.legend(frameon=False, fontsize=9)
    moved = f"The {len(shown)} of {len(after):,} levels that moved most"
    titled(left, "Margins", moved if len(shown) < len(after) else "Each level's share of the total")
    right.hist(raked.weights, 40, range=(0, 1.02 * raked.weights.max()), color=INK)
    right.set(xlabel="Weight", ylabel="Respondents")
    caption = f"Design effect {raked.design_effect:.2f}; effective sample size {raked.effective_sample_size:,.0f}"
    return titled(right, "Weights", caption)


def contact_weights(balanced: ContactWeights, *, axes: Any = None) -> "Figure":
    """Draw each bin's coverage along the genome, marking those that were left out, beside its weight.

    Parameters
    ----------
    balanced : ContactWeights
        The result of ``balance_contacts``.
    axes : pair of matplotlib axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Notes
    -----
    It draws a point for each bin, and does not read the map.

    Examples
    --------
    >>> import sinkrank as sr
    >>> figure = contact_weights(sr.balance_contacts(np.ones((20, 20))))
    >>> [ax.get_title("left") for ax in figure.axes]
    ['Coverage', 'Weights']
    """
    if not isinstance(balanced, ContactWeights):
        raise InputError(f"balanced must be the result of balance_contacts, not {type(balanced).__name__}")
    weights, coverage, (offsets, names, *_) = balanced.weights, balanced.coverage, balanced.bins
    kept, dropped = np.flatnonzero(~np.isnan(weights)), np.flatnonzero(np.isnan(weights))
    left, right = axes_for(axes, 12, 4, 2)
    dots = {"marker": ".", "linestyle": "", "markersize": 3, "rasterized": True}
    left.plot(kept, coverage[kept], color=INK, **dots)
    left.plot(dropped, coverage[dropped], color=ACCENT, clip_on=False, **dots)
    left.set_ylim(bottom=0)
    right.semilogy(kept, weights[kept], color=INK, **dots)
    for ax in (left, right):
        ax.set(xlim=(-0.5, len(weights) - 0.5), xlabel="" if names else "Bin")
        if names:
            wide = np.flatnonzero(np.diff(offsets) * 2 * MOST_CHROMOSOMES >= len(weights))
            middles, labels = (offsets[wide] + offsets[wide + 1] - 1) / 2, [printable(names[k])[:16] for k in wide]
            ax.set_xticks(middles, labels, rotation=90, fontsize=7, **PLAIN_TEXT)
            for k in wide[::2]:
                ax.axvspan(offsets[k] - 0.5, offsets[k + 1] - 0.5, color=BLANK, alpha=0.3, linewidth=0)
    titled(left, "Coverage", f"{counted(len(weights), 'bin')}; the {len(dropped):,} in orange were left out")
    return titled(
        right, "Weights", f"The largest is {weights[kept].max() / np.median(weights[kept]):,.1f} times the median"
    )
