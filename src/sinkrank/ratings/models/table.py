"""The table of methods, and how priors, groups and scaling apply to them all."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, NotUniqueError, check_choice, listing
from sinkrank.matrix import Dense, Sparse
from sinkrank.ratings.priors import existence
from sinkrank.ratings.models import formulas
from sinkrank.ratings.priors.existence import Obstacle
from sinkrank.data.groups import Groups, connected_groups, group_sizes
from sinkrank.underflow import allow_underflow
from sinkrank.results import Floats

Prior = float | str
MAX_REMEMBERED = 8  # groups this small often have identical results, and are then solved once


def _as_it_is(levels: Floats) -> Floats:
    return levels


def _mean_zero(levels: Floats) -> Floats:
    return levels - float(levels.sum()) / len(levels)


def _exponentials_sum_to_one(logs: Floats) -> Floats:
    logs = logs - float(logs.max())
    return logs - math.log(np.exp(logs).sum())


class Method(NamedTuple):
    """A method's *levels* are its values, or their logs if ``is_log``. Their differences may be log-odds."""

    title: str
    formula: Callable[..., Floats]
    normalise: Callable[[Floats], Floats] = _mean_zero
    obstacle: Callable[[Groups, Floats | None], Obstacle | None] = existence.nothing
    is_log: bool = False
    gives_odds: bool = False
    uses_diagonal: bool = False  # and takes its prior as a constant, not as a virtual player
    ignores_prior: bool = False  # virtual wins and losses would cancel, leaving only their rounding
    level_alone: float = 0.0  # of the only member of a league
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the levels

    def values(self, levels: Floats) -> Floats:
        if not self.is_log:
            return levels
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(levels)


METHODS = {
    "bradley_terry": Method(
        "Bradley-Terry", formulas.bradley_terry, obstacle=existence.several_leagues, gives_odds=True
    ),
    "sinkhorn": Method(
        "Sinkhorn", formulas.log_sinkhorn, _mean_zero, existence.no_unique_scaling,
        is_log=True, gives_odds=True, uses_diagonal=True,
    ),
    "keener": Method(
        "Keener", formulas.log_keener, _exponentials_sum_to_one, existence.several_leagues,
        is_log=True, uses_diagonal=True, limits=(-math.inf, 0),
    ),
    "score": Method("Score", formulas.score, _as_it_is, level_alone=0.5, limits=(0, 1)),
    "net_score": Method("Net score", formulas.net_score, _as_it_is, ignores_prior=True),
    "neustadtl": Method("Neustadtl", formulas.neustadtl, _as_it_is, level_alone=0.25, limits=(0, 1)),
    "fair_bets": Method(
        "Fair bets", formulas.log_fair_bets, _exponentials_sum_to_one, existence.several_leagues,
        is_log=True, gives_odds=True, limits=(-math.inf, 0),
    ),
    "least_squares": Method("Least squares", formulas.least_squares),
    "buchholz": Method("Buchholz", formulas.buchholz, _as_it_is, level_alone=1.0, limits=(0, 2)),
    "recursive_performance": Method(
        "Recursive performance", formulas.recursive_performance, obstacle=existence.perfect_scores, gives_odds=True
    ),
    "recursive_buchholz": Method("Recursive Buchholz", formulas.recursive_buchholz),
    "row_sum": Method("Generalised row sum", formulas.row_sum),
}  # fmt: skip


def method_names(methods: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    names = list(methods) if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    if not names:
        raise InputError("methods is empty; name at least one")
    for name in names:
        check_choice("method", name, METHODS)
    return names


def checked_method(name: str, prior: Prior, epsilon: float | None) -> Method:
    check_choice("method", name, METHODS)
    method = METHODS[name]
    if isinstance(prior, str):
        check_choice("prior", prior, ("auto", "laplace"))
        if prior == "laplace" and not method.uses_diagonal:
            raise InputError(f'prior="laplace" is for sinkhorn and keener; give {name} a number, such as prior=1')
    elif not (isinstance(prior, Real) and 0 <= prior < math.inf and int(prior) <= 1e200):
        raise InputError(f'prior must be "auto", "laplace" or a number of virtual wins from 0 to 1e200, not {prior!r}')
    if epsilon is None:
        return method
    if name != "row_sum":
        raise InputError(f"epsilon is for row_sum only, not {name}")
    if not (isinstance(epsilon, Real) and 0 < epsilon < math.inf):
        raise InputError(f"epsilon must be a positive finite number, not {epsilon!r}")
    return method._replace(formula=partial(formulas.row_sum, epsilon=float(epsilon)))


def choose_prior(
    method: Method, prior: Prior, groups: Groups, diagonal: Floats | None, players: Sequence[Any]
) -> tuple[Prior, str]:
    """Return the prior to use, and why if it was chosen here. Raise if there is none and the ratings need one."""
    if prior not in (0, "auto"):
        return prior, ""
    obstacle = method.obstacle(groups, diagonal)
    if obstacle is None:
        return 0, ""
    if prior == "auto":
        return 1, str(obstacle)
    names = [[players[index] for index in indices.tolist()] for indices, _ in obstacle.causes]
    causes = "; ".join(f"{listing(some)} {cause}" for some, (_, cause) in zip(names, obstacle.causes, strict=True))
    error, verdict = (
        (NotUniqueError, "are not unique") if obstacle.has_many_answers else (NoSolutionError, "do not exist")
    )
    raise error(
        f'{method.title} ratings {verdict} with prior=0: {causes}. Use prior="auto", or a positive prior',
        players=[name for some in names for name in some],
    )


def fit(method: Method, groups: Groups, diagonal: Floats | None, prior: Prior) -> Floats:
    """Return every player's level, each group being rated on its own, and NaN for a player in none."""
    wins, labels = groups.wins, groups.labels
    if method.uses_diagonal and diagonal is not None:
        wins = wins + Sparse.from_diagonal(diagonal)
    if groups.n_groups == 1 and labels.min() == 0:
        return _fit_group(method, wins, prior)
    levels, known = np.full(len(labels), np.nan), dict[bytes, Floats]()
    levels[labels >= 0] = method.level_alone
    rated = np.flatnonzero(group_sizes(labels) > 1)
    for positions, block in wins.take(rated, rated).diagonal_blocks(np.unique(labels[rated], return_inverse=True)[1]):
        if len(positions) > MAX_REMEMBERED:
            levels[rated[positions]] = _fit_group(method, block, prior)
            continue
        key = block.indptr.tobytes() + block.indices.tobytes() + block.data.tobytes()
        if key not in known:
            known[key] = _fit_group(method, block, prior)
        levels[rated[positions]] = known[key]
    return levels


def _fit_group(method: Method, wins: Sparse, prior: Any) -> Floats:
    n = wins.shape[0]
    if method.uses_diagonal:
        constant = 1.0 if prior == "laplace" else float(prior) / (n - 1)
        levels = method.formula(wins, constant, 0 if prior == "laplace" else float(prior) - constant)
    else:
        levels = method.formula(wins.with_hub(prior) if prior and not method.ignores_prior else wins)[:n]
    return method.normalise(levels)


@allow_underflow
def rate_matrix(A: Floats, method: str, prior: Prior = 0, epsilon: float | None = None) -> Floats:
    """The values alone, for a small array of valid results: the short way round for searches over many matrices."""
    chosen, matrix = checked_method(method, prior, epsilon), Dense(np.ascontiguousarray(A, np.float64))
    diagonal = matrix.diagonal() if A.trace() else None
    groups = connected_groups((matrix if diagonal is None else matrix.without_diagonal()).to_sparse())
    prior, _ = choose_prior(chosen, prior, groups, diagonal, range(len(A)))
    return chosen.values(fit(chosen, groups, diagonal, prior))
