"""A start for transport between dense clouds, from the same problem on the centroids of a grid's cells.

The plan blurs each point over a distance of about sqrt(eps). Cells narrower than that change it by a few per cent, and
mostly on a fine scale, which Sinkhorn's steps put right at once. The slow, long-range errors are left to the small
problem.
"""

import math
from typing import NamedTuple

import numpy as np

from sinkrank.results import Floats, Ints
from sinkrank.scaling.entropic import Entropic
from sinkrank.scaling.scores import Distances

FEWEST_PAIRS = 2_000_000  # or fewer in proportion, where a wide spread of costs over eps calls for many steps
WIDEST = 1e8  # spread, beyond which the cells could not be numbered
MOST_DIMENSIONS = 4
# Widths over sqrt(eps), finest first, and by how much each must shrink the number of pairs to repay its small problem.
GRIDS = (0.25, 300), (0.5, 25), (1, 25)
TOL = 1e-3


class Cells(NamedTuple):
    of_points: Ints
    centroids: Floats
    weights: Floats


def coarse_start(
    scores: Distances, a: Floats, b: Floats, eps: float, softness: float, is_symmetric: bool
) -> tuple[Floats, Floats] | None:
    """Return potentials over eps, or None if the points are too far apart to share cells."""
    x, y = scores.x, scores.y
    spread = scores.extremes()[1] / eps
    if scores.takes_root or x.shape[1] > MOST_DIMENSIONS or spread > WIDEST:
        return None
    if len(x) * len(y) * max(1, spread / 100) < FEWEST_PAIRS:
        return None
    for width, shrinkage in GRIDS:
        rows, cols = _cells(x, a, width * math.sqrt(eps)), _cells(y, b, width * math.sqrt(eps))
        if shrinkage * len(rows.weights) * len(cols.weights) <= len(x) * len(y):
            break
    else:
        return None
    between = Distances(rows.centroids, cols.centroids, False)
    solver = Entropic(between, rows.weights, cols.weights, is_symmetric=is_symmetric)
    if not solver.solve(-1 / eps, between.extremes(), softness, TOL):
        return None
    f, g = solver.potentials()
    # Each point of y takes the potential that the cells of x imply. Its own cell's potential keeps that sum in range.
    rough = g[cols.of_points]
    with np.errstate(all="ignore"):
        sums = Distances(y, rows.centroids, False).kernel(-1 / eps, rough, f).products(rows.weights, None)[0]
        g = (rough - np.log(sums)) / (1 + softness)
    if not np.isfinite(g).all():
        return None
    return g if is_symmetric else f[rows.of_points], g


def _cells(points: Floats, weights: Floats, width: float) -> Cells:
    places = ((points.T - points.min(axis=0)[:, None]) / width).astype(np.intp)
    of_points = np.unique(np.ravel_multi_index(tuple(places), places.max(axis=1) + 1), return_inverse=True)[1]
    totals = np.bincount(of_points, weights).astype(np.float64, copy=False)
    moments = np.column_stack([np.bincount(of_points, weights * column) for column in points.T])
    return Cells(of_points, moments / totals[:, None], totals)
