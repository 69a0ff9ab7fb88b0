"""The result of ``balance_contacts``."""

from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.results import Floats, Ints, frame_of, result
from sinkrank.scaling.contacts.contact_map import Bins

REASONS = ("excluded", "few_entries", "low_coverage", "no_solution")


@result
class ContactWeights:
    """The weights that balance a contact map: the balanced count is ``count[i, j] * weights[i] * weights[j]``.

    Attributes
    ----------
    weights : ndarray
        One for each bin, and NaN for a bin that was left out.
    residual : float
        The balanced counts of each kept bin, without the ignored ones, total 1 to within this.
    iterations : int
        Passes over the map. With ``cis_only``, the most that a chromosome took.
    coverage : ndarray
        Each bin's total before balancing, without the ignored counts.
    dropped : dict of str to ndarray
        The bins that were left out, under the first reason that applies: ``"excluded"``, ``"few_entries"``,
        ``"low_coverage"`` or ``"no_solution"``.

    Examples
    --------
    >>> import sinkrank as sr
    >>> found = sr.balance_contacts([[1, 3, 0], [3, 1, 0], [0, 0, 0]], ignore_diagonals=0, min_entries=1)
    >>> found.weights.round(6).tolist(), found.dropped["few_entries"].tolist()
    ([0.5, 0.5, nan], [2])
    """

    weights: Floats
    residual: float
    iterations: int
    coverage: Floats = field(repr=False)
    dropped: dict[str, Ints] = field(repr=False)
    bins: Bins = field(repr=False)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The columns of ``to_frame``, as arrays."""
        offsets, names, start, end = self.bins
        place: dict[str, NDArray[Any]] = {"bin": np.arange(len(self.weights))}
        if names is not None:
            place["chrom"] = np.array(names).repeat(np.diff(offsets))
        if start is not None and end is not None:
            place |= {"start": start, "end": end}
        status = np.full(len(self.weights), "kept", object)
        for reason, bins in self.dropped.items():
            status[bins] = reason
        return place | {"weight": self.weights, "coverage": self.coverage, "status": status.astype(str)}

    def to_frame(self, backend: str | None = None) -> Any:
        """Return a row for each bin: its number, its place where that is known, its weight, coverage and status.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, optional
            By default, the first of them that is installed.
        """
        return frame_of(self.columns(), backend)
