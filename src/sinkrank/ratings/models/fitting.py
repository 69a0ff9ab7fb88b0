"""Fitting any model under any prior: what ``rate``, the bootstrap and the axioms have in common."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import games_of
from sinkrank.data.groups import Groups, connected_groups, wins_within
from sinkrank.errors import ConvergenceError, InputError, NoSolutionError, NotUniqueError, check_choice, joined, listing
from sinkrank.matrix import Dense
from sinkrank.ratings.likelihood.fit import LINK
from sinkrank.ratings.models.model import Model
from sinkrank.ratings.models.table import methods_that
from sinkrank.ratings.priors.automatic import Estimates, FittedPrior, Prior, fit_under
from sinkrank.results import Bools, Floats, Ints
from sinkrank.underflow import allow_underflow


def check_prior(model: Model, prior: Prior) -> None:
    if isinstance(prior, str):
        check_choice("prior", prior, ("auto", "laplace"))
        if prior == "laplace" and not model.takes_laplace:
            able = joined(methods_that(lambda other: other.takes_laplace))
            raise InputError(f'prior="laplace" is for {able}; give {model.name} a number, such as prior=1')
    elif not (isinstance(prior, Real) and 0 <= prior < math.inf and int(prior) <= 1e200):
        raise InputError(f'prior must be "auto", "laplace" or a number of virtual wins from 0 to 1e200, not {prior!r}')


def suited(model: Model, data: Comparisons) -> Model:
    """The model as it applies to this data, or an error that names the methods that do."""
    if (names := data.games.covariate_names) and not model.fits_covariates:
        able = joined(methods_that(lambda other: other.fits_covariates))
        raise InputError(f"only {able} can fit the covariates {list(names)}; leave them out to rate by {model.name}")
    if data.games.partners is not None and not model.fits_teams:
        able = joined(methods_that(lambda other: other.fits_teams))
        raise InputError(f"only {able} can rate the members of teams; {model.name} takes games between two")
    return model.suited_to(data)


def with_anchors(model: Model, levels: dict[int, float]) -> Model:
    """The model with some players held at their levels, or an error that names the methods that can hold them."""
    if "anchors" not in model.options:
        able = joined(methods_that(lambda other: "anchors" in other.options))
        raise InputError(f"several anchors are for {able}; give {model.name} one")
    return model.with_options(anchors=levels)


def usable_by(model: Model, data: Comparisons) -> Comparisons:
    """The data, without its covariates if the model cannot fit them."""
    if model.fits_covariates or not data.games.covariate_names:
        return data
    return replace(data, games=replace(data.games, covariates=None, covariate_names=()))


def fit(
    model: Model, data: Comparisons, groups: Groups, prior: Prior, *, is_resample: bool = False, least_result: float = 0
) -> tuple[Estimates, FittedPrior]:
    """Return the estimates, and the prior that they took. A resample always gets some, even if its groups are split.

    A pair's wins below ``least_result`` are too faint to spare anyone the automatic prior.
    """
    firm = groups
    if least_result and prior == "auto":
        firm = groups._replace(wins=groups.wins.where((groups.wins.data >= least_result) | (groups.wins.data == LINK)))
    chosen = _chosen_prior(model, data, firm, prior, is_resample)
    if firm is not groups and chosen.reason:
        chosen = chosen._replace(reason="some players have too few recent games")
    has_effects = bool(chosen.reason and model.parameters(data))
    try:
        found = fit_under(
            chosen, groups, lambda *part: model.fit(data, *part), model.normalise, has_effects=has_effects
        )
        return found, chosen
    except (NoSolutionError, ConvergenceError) as error:
        # Only the fit shows whether the effects need a prior. None can cure one that the games cannot identify.
        is_curable = isinstance(error, NoSolutionError) and (
            chosen.reason or error.players or not isinstance(error, NotUniqueError)
        )
        is_curable = is_curable or (isinstance(error, ConvergenceError) and data.games.partners is not None)
        if not (is_resample or (prior == "auto" and is_curable)):
            raise
        reason = chosen.reason or _failure(model, data, error)
    whole = FittedPrior(chosen.stated or 1, reason)
    return model.fit(data, groups, whole.stated, is_resample=is_resample), whole


def least_firm_result(undecayed: Comparisons | None) -> float:
    """Under a half-life, a rating that rests only on wins fainter than one of two half-lives ago needs the prior."""
    return 0 if undecayed is None else undecayed.n_games / len(undecayed.times()) / 4


def resting_on_prior(model: Model, data: Comparisons, labels: Ints) -> Bools:
    """The players whom the model could not place within their groups from the games alone."""
    groups = Groups(int(labels.max()) + 1, labels, wins_within(model.results(data), labels))
    if model.needs.shortfall(groups, data.diagonal):
        return model.needs.provisional(groups, data.diagonal)
    return np.zeros(len(labels), bool)


def _failure(model: Model, data: Comparisons, error: Exception) -> str:
    if isinstance(error, NotUniqueError):
        return "the games cannot tell some players from their partners"
    what = "the ratings and the effects together" if model.parameters(data) else "the ratings would"
    return f"{what} predict some games perfectly"


@allow_underflow
def rate_matrix(A: Floats, model: Model, prior: Prior = 0) -> Floats:
    """The values alone, for a small array of valid results: the short way round for searches over many matrices."""
    matrix = Dense(np.ascontiguousarray(A, np.float64))
    diagonal = matrix.diagonal() if A.trace() else None
    wins = (matrix if diagonal is None else matrix.without_diagonal()).to_sparse()
    data = Comparisons(range(len(A)), games_of(wins), diagonal=diagonal)
    (levels, _), _ = fit(model, data, connected_groups(wins), prior)
    return model.values(levels)


def _chosen_prior(model: Model, data: Comparisons, groups: Groups, prior: Prior, is_resample: bool) -> FittedPrior:
    if prior not in (0, "auto"):
        return FittedPrior(prior)
    if is_resample:
        reason = "the resample has no finite fit"
    elif (shortfall := model.needs.shortfall(groups, data.diagonal)) is None:
        return FittedPrior(0)
    elif prior == "auto":
        reason = str(shortfall)
    else:
        names = [[data.names[index] for index in indices.tolist()] for indices, _ in shortfall.causes]
        causes = [f"{listing(some)} {cause}" for some, (_, cause) in zip(names, shortfall.causes, strict=True)]
        error = NotUniqueError if shortfall.has_many_answers else NoSolutionError
        verdict = "are not unique" if shortfall.has_many_answers else "do not exist"
        raise error(
            f'{model.title} ratings {verdict} with prior=0: {"; ".join(causes)}. Use prior="auto", or a positive prior',
            players=[name for some in names for name in some],
        )
    is_provisional = model.needs.provisional(groups, data.diagonal)
    return FittedPrior.automatic(groups, is_provisional, reason) if is_provisional.any() else FittedPrior(0)
