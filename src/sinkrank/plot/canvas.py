"""What all the pictures share: the figure, its colours and its titles."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, FAINT, BLANK, ACCENT = "#1f5fa8", "#666666", "#c8c8c8", "#d9541e"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def matplotlib(module: str) -> Any:
    return require(f"matplotlib.{module}", "plot", "a picture")


def axes_for(given: Any, width: float, height: float, count: int = 1) -> list[Any]:
    """The caller's axes, or those of a new figure of this size in inches."""
    if given is None:
        given = matplotlib("figure").Figure((width, height), layout="compressed").subplots(1, count)
    axes = np.ravel(given).tolist()
    if strays := [type(ax).__name__ for ax in axes if not isinstance(ax, matplotlib("axes").Axes)]:
        raise InputError(f"a picture is drawn on matplotlib axes, not on a {strays[0]}")
    if len(axes) != count:
        raise InputError(f"this picture needs {count} axes, not {len(axes)}")
    return list(axes)


def colour_bar(ax: Any, image: Any, label: str, **options: Any) -> Any:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes([1.03, 0, 0.03, 1]), **options)
    bar.set_label(label, fontsize=9, **PLAIN_TEXT)
    bar.ax.tick_params(labelsize=8)
    bar.outline.set_visible(False)
    return bar


def titled(ax: Any, title: str, caption: str) -> "Figure":
    ax.set_title(title, loc="left", fontweight="bold", fontsize=12, pad=20, **PLAIN_TEXT)
    place = {"xycoords": "axes fraction", "xytext": (0, 6), "textcoords": "offset points"}
    ax.annotate(caption, (0, 1), **place, fontsize=9, color=FAINT, **PLAIN_TEXT)
    figure: Figure = ax.figure.figure  # the root, if the axes are in a subfigure
    return figure
