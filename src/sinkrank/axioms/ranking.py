"""A method's ratings read as an order, in which rounding error makes neither a tie nor a lead."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.axioms import statuses
from sinkrank.errors import InputError, NoSolutionError, check_choice, named
from sinkrank.graph.structure.components import strong_components
from sinkrank.matrix import validation
from sinkrank.ratings.likelihood.laws import LOGISTIC
from sinkrank.ratings.models.fitting import check_prior, rate_matrix
from sinkrank.ratings.models.model import Model
from sinkrank.ratings.models.table import MODELS, find_model
from sinkrank.results import Bools, Floats, Ints, result

Method = str | Callable[[Floats], Any]

_ON_MATRICES = [name for name, model in MODELS.items() if model.law == LOGISTIC and not model.fits_rankings]
METHODS = tuple(dict.fromkeys([*statuses.METHODS, *_ON_MATRICES]))
TOLERANCE = 1e-9
MOST_GAMES = 1e290  # in one entry, so that no sum of them overflows
CLEAR_LEAD = 1000  # in tolerances; a gap between one tolerance and this is too close to call, and proves nothing


class Ranking:
    """The ratings of one matrix. ``gaps[i, j]`` is i's lead over j, in tolerances.

    ``rows`` gives the player of the instance behind each row; a player and its clones share one. The tolerance is
    relative to the largest height, or to ``floor`` if that is more, since ratings near zero are mostly rounding.
    """

    def __init__(
        self, label: str, matrix: Floats, ratings: Floats, heights: Floats, tol: float, floor: float = 1.0
    ) -> None:
        self.label, self.matrix, self.ratings, self.heights = label, matrix, ratings, heights
        self.tol, self.floor = tol, floor
        self.rows: Sequence[int] = range(len(matrix))
        self.unit = max(float(tol) * max(floor, *map(abs, heights.tolist())), math.ulp(0))
        self.gaps: Floats = (heights[:, None] - heights) / self.unit
        self.above: Bools = self.gaps > CLEAR_LEAD
        self.at_most: Bools = self.gaps <= 1

    def reordered(self, order: Ints, label: str) -> "Ranking":
        matrix = self.matrix[np.ix_(order, order)]
        return Ranking(label, matrix, self.ratings[order], self.heights[order], self.tol, self.floor)

    def is_flat(self) -> bool:
        return bool(self.at_most.all())

    def winner(self) -> int | None:
        """The player who is clearly above every other."""
        best = int(self.heights.argmax())
        return best if np.count_nonzero(self.above[best]) == len(self.heights) - 1 else None

    def relation(self, i: int, j: int) -> str:
        return "above" if not self.at_most[i, j] else "level with" if self.at_most[j, i] else "below"


class Finding(NamedTuple):
    """The outcome on one instance: a violation if there is a ``reason``.

    Otherwise ``nearness`` guides the search. It runs from -1 up to 0 on the brink of a violation, and is ``-inf``
    if the premise was not met.
    """

    nearness: float = -np.inf
    reason: str = ""
    players: tuple[int, ...] = ()
    rankings: tuple[Ranking, ...] = ()


def nearest(findings: Iterable[Finding]) -> Finding:
    """Return the first violation, or else the nearest miss."""
    best = Finding()
    for finding in findings:
        if finding.reason:
            return finding
        best = max(best, finding, key=lambda candidate: candidate.nearness)
    return best


@result
class Rater:
    """A method with its options. With ``irreducible_only`` it declines matrices outside the papers' domain.

    A refusal calls the players by their ``names``, if there is one for each row.
    """

    method: Method
    prior: float | str = 0
    epsilon: float | None = None
    tol: float = TOLERANCE
    irreducible_only: bool = False
    names: Sequence[Hashable] = ()

    def __post_init__(self) -> None:
        if not callable(self.method):
            check_choice("method", self.method, METHODS)
        if self.prior != 0 and (callable(self.method) or self.method.endswith("_add_one")):
            raise InputError(f"prior={self.prior!r} does not apply to {self.name}, which brings its own")
        if self.prior == "auto":
            raise InputError('prior="auto" could differ between the matrices compared; give a number')
        if not callable(self.method):
            check_prior(self._model, self.prior)
        elif self.epsilon is not None:
            raise InputError(f"epsilon does not apply to {self.name}, which brings its own options")
        if not (isinstance(self.tol, Real) and 0 < float(self.tol) < 1 / CLEAR_LEAD):
            raise InputError(f"tol={self.tol!r} must be a number between 0 and {1 / CLEAR_LEAD}")

    @property
    def name(self) -> str:
        return self.method if isinstance(self.method, str) else getattr(self.method, "__name__", "the method")

    @cached_property
    def _model(self) -> Model:
        return find_model(self.name.removesuffix("_add_one"), epsilon=self.epsilon)

    def __call__(self, A: Floats, label: str = "A") -> Ranking:
        if not A.max() <= MOST_GAMES:
            raise InputError(f"{label} has an entry of {A.max():g}, but a check takes none above {MOST_GAMES:g}")
        if strong_components(A if self.irreducible_only else A + A.T).count > 1:
            raise NoSolutionError(f"some players of {label} are linked by no chain of games; check each group alone")
        if callable(self.method):
            ratings = self._checked(self.method(A.copy()), A)
            return Ranking(label, A, ratings, ratings, self.tol)
        method = self._model.name
        try:
            ratings = rate_matrix(A, self._model, self.prior if method == self.method else "laplace")
        except NoSolutionError as error:  # which gives rows for names, and advises the prior "auto"
            if error.players is None:
                raise
            players = [self.names[row] for row in error.players] if len(self.names) == len(A) else error.players
            raise type(error)(
                f"without a prior, {method} cannot rate {named('player', players)} in {label}; give a positive prior",
                players=players,
            ) from None
        if not self._model.is_log:
            floor = min(1.0, A.max()) if self._model.is_total else 1.0
            return Ranking(label, A, ratings, ratings, self.tol, floor)
        if not 0 < ratings.min() <= ratings.max() < np.inf:
            raise InputError(f"the {method} ratings of {label} are too far apart for a float; give a prior")
        return Ranking(label, A, ratings, np.log(ratings), self.tol)

    def attempt(self, A: Floats, label: str) -> Ranking | None:
        """Rank a variation on the data, or return ``None`` if it has no ratings."""
        try:
            return self(A, label)
        except NoSolutionError:
            return None

    def _checked(self, answer: Any, A: Floats) -> Floats:
        if isinstance(answer, dict) or answer is None:
            raise InputError(f"{self.name} must return one rating for each row, not {type(answer).__name__}")
        if hasattr(answer, "sort_index") and set(answer.index) == set(range(len(A))):
            answer = answer.sort_index()  # a pandas Series, which often comes best first
        ratings = np.array(validation.real_array(getattr(answer, "values", answer), f"the result of {self.name}"))
        if ratings.shape != (len(A),) or not np.isfinite(ratings).all():
            raise InputError(
                f"{self.name} returned {ratings} for the matrix\n{A}\nbut must return {len(A)} finite ratings, "
                "or raise NoSolutionError to decline"
            )
        return ratings
