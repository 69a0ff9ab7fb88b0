"""Maximise a likelihood."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sinkrank.data.games import Games
from sinkrank.data.groups import connected_groups
from sinkrank.data.rows import least_log_loss, within_groups
from sinkrank.errors import ConvergenceError, InputError, NotUniqueError, listing
from sinkrank.linalg.laplacian.newton import minimize
from sinkrank.matrix import Sparse
from sinkrank.ratings.likelihood import identification
from sinkrank.ratings.likelihood.draws import DrawLaw
from sinkrank.ratings.likelihood.laws import LOGISTIC
from sinkrank.ratings.likelihood.objective import ACCURACY, Likelihood, Terms
from sinkrank.ratings.likelihood.rankings import rankings_within
from sinkrank.results import Floats, Ints

MAX_STEPS = 300
LINK = 1e-100  # a result too faint to count
LARGE_OUTCOME = 1000  # beyond which the accuracy is relative


def maximise(
    terms: Terms, labels: Ints, prior: float, start: Floats, names: Sequence[Any], ridge: float = 0.0
) -> tuple[Floats, Floats]:
    """Return the levels, with mean zero in each group that floats, and the advantage, coefficients and draw chance."""
    model = Likelihood(terms, labels, prior, ridge)
    levels = np.where(labels >= 0, 0.0, np.nan)
    if len(model.design.units) and not ridge and (prior or not model.n_players):
        _check_effects(terms, labels)
    if not model.n_players:
        return levels, np.zeros(len(model.names))
    x = model.point(start, np.zeros(len(model.names)))
    if not prior and terms.games.partners is not None:
        _check_players(model, x, names)
    largest = float(abs(terms.law.outcomes(model.real)).max(initial=0))
    with np.errstate(invalid="ignore"):
        x, steps, has_converged = minimize(model, x, ACCURACY * max(1, largest / LARGE_OUTCOME), MAX_STEPS)
    if not has_converged:
        what = " and ".join(model.names) or "the ratings"
        raise ConvergenceError(f"the fit of {what} did not settle in {steps} steps; the games barely identify it")
    levels[model.rated] = model.centred(x)
    effects = x[model.n_nodes : model.design.size] / model.design.units
    if isinstance(terms.law, DrawLaw):
        effects = np.append(effects, type(terms.law)(float(x[-1])).draw)
    return levels, effects


def log_likelihood(terms: Terms, labels: Ints, levels: Floats, leads: Callable[[Games], Floats]) -> float:
    """Of what lies within the groups, with no prior."""
    games, law, n = within_groups(terms.games, labels), terms.law, len(labels)
    total = -float((games.weight * law.log_losses(law.outcomes(games), leads(games))).sum())
    nodes = np.where(labels >= 0, np.arange(n, dtype=np.int32), np.int32(-1))
    return total + sum(part.at(levels).log_likelihood for part in rankings_within(terms.ballots, labels, nodes, n))


def _check_effects(terms: Terms, labels: Ints) -> None:
    """A prior would settle on some value for an effect about which the games say nothing, so ask the games alone."""
    games = within_groups(terms.games, labels)
    wins = games.tally(len(labels))
    if terms.anchors:
        wins += anchor_links(terms.anchors, len(labels))
    model = Likelihood(terms._replace(games=games, law=LOGISTIC, ballots=()), connected_groups(wins).labels, 0)
    if not len(model.real):
        raise NotUniqueError(f"no games within a group bear on {' and '.join(model.names)}")
    model.move_to(np.zeros(model.size))
    model.find_weak_links()
    if (flat := identification.flat_direction(model)) is not None:
        raise identification.collinearity(model, flat)


def _check_players(model: Likelihood, x: Floats, names: Sequence[Any]) -> None:
    model.move_to(x)
    if len(unplaced := identification.unplaced_players(model)):
        players = [names[k] for k in unplaced.tolist()] if len(names) else unplaced.tolist()
        raise NotUniqueError(
            f"the games cannot tell {listing(players)} apart from their partners, as when some always play together. "
            'Use prior="auto", or a positive prior',
            players=players,
        )


def anchor_links(anchors: dict[int, float] | None, n_players: int) -> Sparse:
    """A ring of results that puts all the anchors in one league."""
    ring = np.array(list(anchors or ()), np.int32)
    ring = ring if len(ring) > 1 else ring[:0]
    return Sparse.from_triples(ring, np.roll(ring, 1), np.full(len(ring), LINK), (n_players, n_players))


def saturated_log_loss(terms: Terms, groups: Ints, has_draws: bool) -> float:
    """That of the saturated model, with a separate chance for each pairing, venue and set of covariates."""
    if terms.ballots:
        raise InputError("rankings have no deviance; compare fits to them by log_likelihood")
    return least_log_loss(within_groups(terms.games, groups), len(groups), has_draws)
