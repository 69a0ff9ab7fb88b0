"""The escalation behind ``rake``: iterate, look for a proof of impossibility if that is slow, and turn to Newton."""

from typing import NamedTuple

import numpy as np

from sinkrank.errors import ConvergenceError, counted
from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.options import MARGIN
from sinkrank.results import Floats
from sinkrank.scaling.raking import obstacles
from sinkrank.scaling.raking._fitting import FittingMap
from sinkrank.scaling.raking.problem import Problem, Settings

ROUGH = 1e-3  # from this residual on, weights that exist move little, while those that must vanish go on falling
MOST_DRIFT = 10
PATIENCE, LAST_PATIENCE = 200, 5000  # cycles, before Newton's method and where that is too dear
MOST_NEWTON_LEVELS = 5000
MOST_NEWTON_STEPS = 150
LONGEST_LEAP = 4  # in the log of a weight


class Fit(NamedTuple):
    """Each cell's weight over its base weight, and the largest relative error of a level's sum."""

    ratios: Floats
    residual: float
    steps: int


def solve(whole: Problem, settings: Settings) -> Fit:
    """The weights nearest to the base weights, in Kullback-Leibler divergence, that meet the margins and the bounds."""
    problem, is_live = whole.live()
    obstacles.check_each_level(whole, settings)
    with np.errstate(over="ignore", under="ignore"):
        fit = _solve(problem, settings)
    ratios = np.zeros(len(is_live))
    ratios[is_live] = fit.ratios
    return fit._replace(ratios=ratios)


def _solve(problem: Problem, settings: Settings) -> Fit:
    goal, shares = MARGIN * settings.tol, problem.shares()
    fitting = FittingMap(problem.base, problem.levels(), problem.offsets(), shares, settings.low, settings.high)
    iteration = Iteration(fitting)
    is_near = iteration.run(max(ROUGH, goal), patience=PATIENCE)
    early = fitting.ratios(iteration.point) if is_near else np.ones(len(problem.base))
    has_converged = is_near and iteration.run(goal, patience=PATIENCE)
    if not has_converged:
        obstacles.check_each_pair(problem, settings)
    if has_converged or len(shares) > MOST_NEWTON_LEVELS:
        iteration.run(goal, patience=LAST_PATIENCE)
        fit = Fit(fitting.ratios(iteration.point), iteration.residual, iteration.steps)
    else:
        fit = _by_newton(problem, settings, iteration.steps)
    if fit.residual <= goal and (settings.low > 0 or (early < MOST_DRIFT * fit.ratios).all()):
        return fit
    if has_converged:
        obstacles.check_each_pair(problem, settings)
    obstacles.check_all(problem, settings)
    if fit.residual <= goal:
        return fit
    errors = np.nan_to_num(abs(problem.incidence() @ (problem.base * fit.ratios) / shares - 1), nan=np.inf)
    raise ConvergenceError(
        f"the margins were not accurate to {settings.tol:g} after {counted(fit.steps, 'step')}; "
        f"{problem.worded(errors.argmax(keepdims=True))} is furthest from its target, by {errors.max():.3g} of it"
    )


def _by_newton(problem: Problem, settings: Settings, earlier_steps: int) -> Fit:
    """Minimise the convex dual in the logs y of the factors (Deville and Särndal, 1992).

    With A the incidence of levels and cells, the weights are w = base * clip(exp(A' y)). The gradient is A w - shares,
    and the Hessian is A diag(w) A' over the cells that are not clipped. Margins that share a total make it singular,
    so it gets a ridge that vanishes with the residual.
    """
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    A, shares, (low, high, tol, _) = problem.incidence(), problem.shares(), settings

    def at(logs: Floats) -> tuple[Floats, Floats]:
        ratios = np.exp(logs).clip(low, high)
        return ratios, A @ (problem.base * ratios) - shares

    prices, logs, steps = np.zeros(len(shares)), np.zeros(len(problem.base)), 0
    ratios, gradient = at(logs)
    while (residual := float(abs(gradient / shares).max())) > MARGIN * tol and steps < MOST_NEWTON_STEPS:
        curvature = problem.base * ratios * ((low < ratios) & (ratios < high))
        ridge = np.clip(residual / 1000, 1e-13, 1e-3) * shares
        hessian = A @ sparse.diags(curvature) @ A.T + sparse.diags(ridge)
        direction = spsolve(hessian.tocsc(), -gradient)
        change, slope = A.T @ direction, gradient @ direction
        if not (slope < 0 and change.any()):
            break
        # The dual falls for as long as its slope along the direction is negative.
        length = min(1, LONGEST_LEAP / abs(change).max())
        while (trial := at(logs + length * change))[1] @ direction > -slope / 10 and length > 1e-12:
            length /= 2
        logs, (ratios, gradient), steps = logs + length * change, trial, steps + 1
        prices += length * direction
        obstacles.check_prices(problem, settings, prices, logs)
    return Fit(ratios, residual, earlier_steps + steps)
