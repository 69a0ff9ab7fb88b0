"""``PointClouds``: the costs between two sets of points, without the matrix."""

from typing import Any

import numpy as np

from sinkrank.errors import InputError, check_choice
from sinkrank.matrix import validation
from sinkrank.matrix.labels import Labels, labels_of, matching_order, series_labels
from sinkrank.results import Floats, Ints
from sinkrank.scaling.scores import Distances

METRICS = ("sqeuclidean", "euclidean", "cosine")
MAX_PAIRS = 10**11
FARTHEST = 1e100


class PointClouds:
    """The costs of going from each point of ``x`` to each of ``y``, for ``transport``.

    Parameters
    ----------
    x, y : array_like
        A row of coordinates for each point, or one number for each point on a line. They are copied. The coordinates
        of two frames are matched by label, and their indexes label the points.
    metric : {"sqeuclidean", "euclidean", "cosine"}
        The squared distance, the distance, or 1 less the cosine of the angle.

    Raises
    ------
    InputError
        If a coordinate is not finite, the dimensions differ, or there are more than 1e11 pairs.

    Examples
    --------
    >>> PointClouds([[0, 0], [1, 0]], [[0, 1]])
    PointClouds(2 by 1 points in 2 dimensions, metric='sqeuclidean')
    """

    def __init__(self, x: Any, y: Any, metric: str = "sqeuclidean") -> None:
        check_choice("metric", metric, METRICS)
        rows, cols = (series_labels(side) or (labels_of(side) or [None])[0] for side in (x, y))
        order = None
        if (of_x := labels_of(x)) and (of_y := labels_of(y)):
            order = matching_order(of_y.cols, of_x.cols, "the columns of y", "those of x")
        given = [validation.real_array(side, name, keep_float32=True) for side, name in ((x, "x"), (y, "y"))]
        given[1] = given[1] if order is None else given[1][:, order]
        self.metric, self.dtype = metric, np.result_type(*given)
        self.x, self.y = (_checked(side, name, metric) for side, name in zip(given, "xy", strict=True))
        self.shape, self._shape_of_x = (len(self.x), len(self.y)), given[0].shape
        self.labels = (
            Labels(rows or tuple(range(len(self.x))), cols or tuple(range(len(self.y)))) if rows or cols else None
        )
        if self.x.shape[1] != self.y.shape[1]:
            raise InputError(f"the points of x have {self.x.shape[1]} coordinates, and those of y {self.y.shape[1]}")
        if len(self.x) * len(self.y) > MAX_PAIRS:
            raise InputError(f"{len(self.x):,} by {len(self.y):,} points pass the limit of {MAX_PAIRS:.0e} pairs")

    def __repr__(self) -> str:
        sizes = f"{len(self.x):,} by {len(self.y):,} points in {self.x.shape[1]} dimensions"
        return f"PointClouds({sizes}, metric={self.metric!r})"

    def scores(self, rows: Ints | slice, cols: Ints | slice) -> Distances:
        """The costs between some of the points."""
        return Distances(self.embedded(self.x[rows]), self.embedded(self.y[cols]), self.metric == "euclidean")

    def embedded(self, points: Floats) -> Floats:
        """On a sphere of radius sqrt(1/2), a squared distance is 1 less the cosine."""
        return points / (np.sqrt(2) * _lengths(points)) if self.metric == "cosine" else points

    def pulled_back(self, gradient: Floats) -> Floats:
        """Turn a gradient with respect to the embedded x into one with respect to x as it was given."""
        if self.metric == "cosine":
            unit = self.x / _lengths(self.x)
            gradient = (gradient - unit * (unit * gradient).sum(axis=1, keepdims=True)) / (
                np.sqrt(2) * _lengths(self.x)
            )
        return gradient.reshape(self._shape_of_x).astype(self.dtype, copy=False)


def _checked(points: Any, name: str, metric: str) -> Floats:
    if points.ndim not in (1, 2) or not points.size:
        raise InputError(f"{name} must have a row of coordinates for each point, but its shape is {points.shape}")
    copy: Floats = points.reshape(len(points), -1).astype(np.float64)
    if not (is_fine := abs(copy) < FARTHEST).all():
        row = int(is_fine.all(axis=1).argmin())
        raise InputError(f"{name}[{row}] has the coordinate {copy[row][~is_fine[row]][0]}; all must be within 1e100")
    if metric == "cosine" and not (lengths := _lengths(copy)).all():
        raise InputError(f"{name}[{lengths.argmin()}] is zero, so it has no angle for the cosine metric")
    return copy


def _lengths(points: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(points, axis=1, keepdims=True)
    return lengths
