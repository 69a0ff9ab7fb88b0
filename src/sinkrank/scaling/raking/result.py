"""The results of ``rake``."""

from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import counted
from sinkrank.report.text import Table
from sinkrank.results import Floats, Ints, frame_of, result

JOINT = "*"  # stands between the variables of a joint margin, and between their levels
BLANK = "(blank)"  # the level of a missing answer


@result
class Margin:
    """One margin's ``target``, and its sums ``before`` and ``after`` raking.

    For respondents, these go with the ``levels`` and the numbers of ``respondents``, and are all shares or all counts,
    as the targets were. For a table they have the target's shape, and the other two fields are ``None``.
    """

    levels: tuple[Any, ...] | None
    target: Floats
    before: Floats
    after: Floats
    respondents: Ints | None = None


@result
class RakedTable:
    """A table that has the wanted margins.

    Attributes
    ----------
    table : ndarray
        It has the shape and the zeros of the input.
    residual : float
        The largest relative error of a sum.
    iterations : int
        Cycles through the margins, and any steps of Newton's method.
    margins : dict
        For each key of the targets, the sums ``before`` and ``after``, and the ``target``.

    Examples
    --------
    >>> import sinkrank as sr
    >>> found = sr.rake([[1, 1], [1, 1]], {0: [6, 4], 1: [5, 5]})
    >>> found.table.round(6).tolist(), found.margins[0].before.tolist()
    ([[3.0, 3.0], [2.0, 2.0]], [2.0, 2.0])
    """

    table: Floats
    residual: float
    iterations: int
    margins: dict[Any, Margin] = field(repr=False)


@result
class RakedWeights:
    """Weights that give a sample the wanted margins. Printing it shows each margin before and after.

    Attributes
    ----------
    weights : ndarray
        One for each row, in order. Their mean is 1 if the targets were shares, and otherwise they total the counts.
    design_effect : float
        Kish's factor by which unequal weights raise the variance of a mean: ``n * sum(w**2) / sum(w)**2``.
    effective_sample_size : float
        The number of rows divided by that.
    at_bounds : int
        How many respondents have a weight that is at one of the bounds.
    residual : float
        The largest relative error of a level's sum.
    iterations : int
        Cycles through the margins, and any steps of Newton's method.
    margins : dict
        For each key of the targets, its ``levels``, their numbers of ``respondents``, their sums ``before`` and
        ``after``, and their ``target``.

    Examples
    --------
    >>> import sinkrank as sr
    >>> found = sr.rake({"sex": ["f", "f", "f", "m"]}, {"sex": {"f": 0.5, "m": 0.5}})
    >>> round(found.effective_sample_size, 6), found.margins["sex"].before.tolist()
    (3.0, [0.75, 0.25])
    """

    weights: Floats
    design_effect: float
    effective_sample_size: float
    at_bounds: int
    residual: float
    iterations: int
    margins: dict[Any, Margin]

    def summary(self) -> list[str]:
        """Return the sentences that head the printed table."""
        bounded = f"; {self.at_bounds:,} are at a bound" * bool(self.at_bounds)
        return [
            f"{counted(len(self.weights), 'respondent')}; design effect {self.design_effect:.3f}, "
            f"effective sample size {self.effective_sample_size:,.1f}",
            f"The weights run from {_brief(self.weights.min())} to {_brief(self.weights.max())}{bounded}",
        ]

    def columns(self) -> dict[str, list[Any]]:
        """The columns of ``to_frame``, as lists."""
        margins = self.margins.values()
        return {
            "variable": [_spelt(key) for key, margin in self.margins.items() for _ in margin.target],
            "level": [_spelt(level) for margin in margins for level in margin.levels or ()],
        } | {
            name: np.concatenate([getattr(margin, name) for margin in margins]).tolist()
            for name in ("respondents", "before", "after", "target")
        }

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a row for each level of each margin, with its respondents, its sums before and after, and its target.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, optional
            By default, the first of them that is installed.
        """
        return frame_of(self.columns(), backend)

    def __repr__(self) -> str:
        return self._table().as_text()

    def _repr_html_(self) -> str:
        return self._table().as_html()

    def style(self) -> str:
        """The format in which the sums are printed: as percentages if they are shares."""
        return ".2%" if round(next(iter(self.margins.values())).target.sum(), 6) == 1 else ",.1f"

    def _table(self) -> Table:
        styles = {"variable": "", "level": "", "respondents": ","}
        columns = {
            name.title(): [format(value, styles.get(name, self.style())) for value in values]
            for name, values in self.columns().items()
        }
        return Table(self.summary(), columns, left=("Variable", "Level"))


def _spelt(label: Any) -> str:
    return JOINT.join(map(_spelt, label)) if isinstance(label, tuple) else BLANK if label is None else str(label)


def _brief(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 1000 else f"{weight:.4g}"
