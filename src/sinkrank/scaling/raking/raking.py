"""``rake``: iterative proportional fitting of a table, or of the weights of respondents, to given margins."""

from collections.abc import Mapping
from typing import Any

from sinkrank.data.tabular.frames import is_frame
from sinkrank.errors import InputError
from sinkrank.linalg.options import check_tol
from sinkrank.scaling.raking.problem import Settings, checked_bounds
from sinkrank.scaling.raking.respondents import rake_respondents
from sinkrank.scaling.raking.tables import rake_table


def rake(
    data: Any,
    targets: Mapping[Any, Any],
    weights: Any = None,
    bounds: tuple[float | None, float | None] | None = None,
    tol: float = 1e-10,
    *,
    rescale: bool = False,
) -> Any:
    """Weight respondents, or scale the entries of a table, so that each margin meets its target.

    Parameters
    ----------
    data : data frame, dict of columns, or array
        Respondents, one to a row, in any frame that narwhals knows; or a nonnegative table with any number of axes.
    targets : dict
        For respondents, from a column to a dict or a series of each level's share or count. A tuple of columns has
        tuples for levels, and the level ``None`` stands for a missing answer. For a table, from an axis or a tuple of
        axes to the array of sums over all the other axes. Every margin must have the same total.
    weights : str or array, optional
        The respondents' base weights, or the column that holds them. Only their proportions matter.
    bounds : (float, float), optional
        The least and the greatest ratio of a weight to its base weight, once the base weights have been scaled to the
        same total. With shares and no base weights, these bound the weights themselves. Either may be ``None``.
    tol : float
        The largest relative error of any sum.
    rescale : bool
        Scale each margin to the total of the first, or to 1 if those are shares, as rounded targets need.

    Returns
    -------
    RakedWeights or RakedTable
        For respondents, the ``weights``, which have mean 1 if the targets are shares, and their ``design_effect``.
        For an array, the ``table``. Both have the ``margins`` before and after.

    Raises
    ------
    InputError
        If a level has no respondents or no target, an answer is missing, or the margins' totals differ.
    NoSolutionError
        If no positive weights within the bounds meet the targets. The message names the levels in conflict.
    ConvergenceError
        If ``tol`` cannot be reached.

    Notes
    -----
    The result is the nearest to the base weights, in Kullback-Leibler divergence, among all that meet the margins and
    the bounds. Respondents are read once, to group those with the same answers into cells. A cycle then costs a few
    operations for each cell and margin, and Anderson mixing needs about a dozen cycles. Newton's method takes over
    where bounds are tight. A table without bounds is fitted where it lies, in at most one pass for each margin.

    References
    ----------
    Deming and Stephan, "On a least squares adjustment of a sampled frequency table when the expected marginal totals
    are known", Annals of Mathematical Statistics 11 (1940). Deville and Särndal, "Calibration estimators in survey
    sampling", Journal of the American Statistical Association 87 (1992).

    Examples
    --------
    >>> sample = {"age": ["young", "old", "old", "old"], "sex": ["f", "f", "m", "m"]}
    >>> found = rake(sample, {"age": {"young": 0.3, "old": 0.7}, "sex": {"f": 0.5, "m": 0.5}})
    >>> found.weights.round(6).tolist()
    [1.2, 0.8, 1.0, 1.0]
    >>> rake([[1, 4], [1, 1]], {0: [3, 3], 1: [3, 3]}).table.round(6).tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """
    check_tol(tol)
    settings = Settings(*checked_bounds(bounds), tol, rescale)
    if not isinstance(targets, Mapping) or not targets:
        raise InputError("targets must be a dict with an entry for each margin, such as {'sex': {'f': 0.5, 'm': 0.5}}")
    if isinstance(data, Mapping) or is_frame(data):
        return rake_respondents(data, targets, weights, settings)
    if weights is not None:
        raise InputError("weights= is for respondents in a frame; the entries of a table are its own base weights")
    return rake_table(data, targets, settings)
