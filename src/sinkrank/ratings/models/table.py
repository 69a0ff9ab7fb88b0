"""The table of methods. A new one is a line here."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from sinkrank.errors import InputError, check_choice, joined
from sinkrank.ratings.likelihood.draws import Davidson, RaoKupper
from sinkrank.ratings.models import formulas
from sinkrank.ratings.models.formula import Formula
from sinkrank.ratings.models.massey import Massey
from sinkrank.ratings.models.model import Model, exponentials_sum_to_one, unchanged
from sinkrank.ratings.models.plackett_luce import PlackettLuce
from sinkrank.ratings.models.regression import Regression
from sinkrank.ratings.models.with_draws import WithDraws
from sinkrank.ratings.priors.conditions import NO_PERFECT_SCORE, ONE_LEAGUE, UNIQUE_SCALING

_LOG_SHARES: dict[str, Any] = {"is_log": True, "normalise": exponentials_sum_to_one, "limits": (-math.inf, 0)}
_NOT_FIDE = "This is the rating of González-Díaz et al., from scores per game, and not FIDE's tie-break"

MODELS: dict[str, Model] = {model.name: model for model in [
    Regression("bradley_terry", "Bradley-Terry"),
    Formula("sinkhorn", "Sinkhorn", formulas.log_sinkhorn,
            needs=UNIQUE_SCALING, gives_odds=True, is_log=True, takes_laplace=True),
    Formula("keener", "Keener", formulas.log_keener, needs=ONE_LEAGUE, takes_laplace=True, **_LOG_SHARES),
    Formula("score", "Score", formulas.score, normalise=unchanged, level_alone=0.5, limits=(0, 1)),
    Formula("net_score", "Net score", formulas.net_score,
            normalise=unchanged, is_total=True, tie_tolerance=formulas.net_score_rounding),
    Formula("neustadtl", "Neustadtl", formulas.neustadtl, normalise=unchanged, level_alone=0.25, limits=(0, 1),
            caveat=_NOT_FIDE),
    Formula("fair_bets", "Fair bets", formulas.log_fair_bets, needs=ONE_LEAGUE, gives_odds=True, **_LOG_SHARES),
    Formula("least_squares", "Least squares", formulas.least_squares),
    Formula("buchholz", "Buchholz", formulas.buchholz, normalise=unchanged, level_alone=1.0, limits=(0, 2),
            caveat=_NOT_FIDE),
    Formula("recursive_performance", "Recursive performance", formulas.recursive_performance,
            needs=NO_PERFECT_SCORE, gives_odds=True),
    Formula("recursive_buchholz", "Recursive Buchholz", formulas.recursive_buchholz),
    Formula("row_sum", "Generalised row sum", formulas.row_sum,
            options=("epsilon",), tie_tolerance=formulas.row_sum_accuracy),
    Formula("colley", "Colley", formulas.colley, normalise=unchanged, level_alone=0.5),
    Formula("pagerank", "PageRank", formulas.log_pagerank, **_LOG_SHARES),
    WithDraws("davidson", "Davidson", law=Davidson()),
    WithDraws("rao_kupper", "Rao-Kupper", law=RaoKupper(1.0)),
    PlackettLuce("plackett_luce", "Plackett-Luce"),
    Massey("massey", "Massey"),
]}  # fmt: skip


def find_model(name: str, **options: Any) -> Model:
    """The named model with these options of ``rate``. One that is None or False has not been given."""
    check_choice("method", name, MODELS)
    model = MODELS[name]
    given = {key: value for key, value in options.items() if value is not None and value is not False}
    for key in given:
        if key not in model.options:
            able = [other.name for other in MODELS.values() if key in other.options]
            raise InputError(f"{key} is for {joined(able)} only; leave it out to rate by {name}")
    return model.with_options(**given) if given else model


def methods_that(can: Callable[[Model], bool]) -> tuple[str, ...]:
    return tuple(name for name, model in MODELS.items() if can(model))


def check_odds(model: Model, purpose: str = "predictions or Elo points") -> None:
    if not model.gives_odds:
        able = ", ".join(methods_that(lambda other: other.gives_odds))
        raise InputError(f"{model.name} ratings are not odds, so they give no {purpose}; use {able}")


def check_predicts(model: Model) -> None:
    if not model.predicts:
        check_odds(model)


def method_names(methods: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    names = list(methods) if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    if not names:
        raise InputError("methods is empty; name at least one")
    return names
