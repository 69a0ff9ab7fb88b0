"""Whether a likelihood has one finite maximum, and the errors that say why not."""

from typing import TYPE_CHECKING

import numpy as np

from sinkrank.errors import NoSolutionError, NotUniqueError
from sinkrank.linalg._vectors import white_noise
from sinkrank.results import Floats, Ints

if TYPE_CHECKING:
    from sinkrank.ratings.likelihood.objective import Likelihood

NEGLIGIBLE = 1e-10
INVOLVED = 1e-4  # the least part of a direction, against its largest, that is not rounding


def flat_direction(model: "Likelihood") -> Floats | None:
    """A change of the effects, and of the levels with them, that the likelihood barely notices."""
    if not model.names:
        return None
    responses, schur = model.schur_complement()
    sizes = np.sqrt(model.hessian.corner.diagonal().clip(min=1e-300))
    values, vectors = np.linalg.eigh(schur / sizes / sizes[:, None])
    if values[0] > NEGLIGIBLE:
        return None
    effects = np.where(abs(vectors[:, 0]) > INVOLVED, vectors[:, 0] / sizes, 0)
    return np.append(-effects @ responses, effects) / float(abs(effects).max())


def unplaced_players(model: "Likelihood") -> Ints:
    """Those whose levels could change, against the bulk of their group, without changing the lead in any game.

    A solve recovers all of a random vector from its product with the Hessian, except for its part in the null space.
    """
    noise = np.where(model.freedom.is_held, 0, white_noise(model.n_nodes))
    lost = (noise - model.solver.solve(model.hessian.times(noise), 1e-12))[: model.n_players]
    order = np.lexsort((lost, model.groups))
    sizes = np.bincount(model.groups)
    medians = lost[order[sizes.cumsum() - (sizes + 1) // 2]] * model.freedom.is_floating
    unplaced: Ints = model.rated[abs(lost - medians[model.groups]) > INVOLVED]
    return unplaced


def separates(model: "Likelihood", direction: Floats) -> bool:
    """Whether going this way for ever makes some results certain and none less likely."""
    changes, n_real, law = model.design.leads(direction), model.design.n_real, model.law
    shape_change = float(direction[-1]) * law.has_shape
    if shape_change and model.prior_on_shape()[1]:
        return False
    harm = np.append(law.harm(law.outcomes(model.real), changes[:n_real], shape_change), abs(changes[n_real:]))
    return bool(harm.max() < NEGLIGIBLE * max(abs(changes).max(), abs(shape_change)))


def collinearity(model: "Likelihood", direction: Floats) -> NotUniqueError:
    names, moves_players = _involved(model, direction)
    if moves_players:
        cause = "a change in the players' ratings would explain the same games, as when one player is always first"
    else:
        cause = "it is zero in every game that counts" if len(names) == 1 else "one is a combination of the others"
    return NotUniqueError(f"the games cannot identify {' and '.join(names)}: {cause}. Leave one effect out")


def separation(model: "Likelihood", direction: Floats) -> NoSolutionError:
    names, moves_players = _involved(model, direction)
    if not names or (model.law.has_shape and names[-1] == model.names[-1]):
        return NoSolutionError(
            f"there is no finite estimate of {' and '.join(names) or 'the ratings'}: some games could be predicted "
            'perfectly. Use prior="auto", or a positive prior'
        )
    return NoSolutionError(
        f"there is no finite estimate of {' and '.join(names)}: "
        + ("with the ratings, " if moves_players else "")
        + "the games affected are predicted perfectly, as when the first player always wins. Leave one effect out"
        + (", or give a prior" if moves_players else "")
    )


def _involved(model: "Likelihood", direction: Floats) -> tuple[list[str], bool]:
    effects, of_players = abs(direction[model.n_nodes :]), abs(model.centred(direction)).max()
    largest = effects.max(initial=0)
    if largest < NEGLIGIBLE * of_players:
        return [], True
    names = [name for name, size in zip(model.names, effects, strict=True) if size >= INVOLVED * largest]
    return names, bool(of_players > INVOLVED * largest)
