"""A method's ratings read as an order, in which rounding error makes neither a tie nor a lead."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sinkrank.axioms import statuses
from sinkrank.errors import InputError, NoSolutionError, check_choice
from sinkrank.graph.components import strong_components
from sinkrank.matrix import gate
from sinkrank.ratings.methods import METHODS, rate_matrix
from sinkrank.results import Bools, Floats, result

Method = str | Callable[[Floats], Any]

TOLERANCE = 1e-9
CLEAR_LEAD = 1000  # in tolerances; a gap between one tolerance and this is too close to call, and proves nothing


class Ranking:
    """The ratings of one matrix. ``gaps[i, j]`` is i's lead over j, in tolerances.

    ``rows`` gives the player of the instance behind each row; a player and its clones share one.
    """

    def __init__(self, label: str, matrix: Floats, ratings: Floats, heights: Floats, tol: float) -> None:
        self.label, self.matrix, self.ratings, self.heights = label, matrix, ratings, heights
        self.rows: Sequence[int] = range(len(matrix))
        self.unit = tol * max(1.0, *map(abs, heights.tolist()))
        self.gaps: Floats = (heights[:, None] - heights) / self.unit
        self.above: Bools = self.gaps > CLEAR_LEAD
        self.at_most: Bools = self.gaps <= 1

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
    """A method with its options. With ``irreducible_only`` it declines matrices outside the papers' domain."""

    method: Method
    prior: float | str = 0
    epsilon: float | None = None
    tol: float = TOLERANCE
    irreducible_only: bool = False

    def __post_init__(self) -> None:
        if not callable(self.method):
            check_choice("method", self.method, statuses.METHODS)
        if self.prior != 0 and (callable(self.method) or self.method.endswith("_add_one")):
            raise InputError(f"prior={self.prior!r} does not apply to {self.name}, which brings its own")
        if self.prior == "auto":
            raise InputError("prior='auto' could differ between the matrices compared; give a number")
        if self.epsilon is not None and self.method != "row_sum":
            raise InputError(f"epsilon applies to row_sum, not to {self.name}")
        if not (isinstance(self.tol, float) and 0 < self.tol < 1 / CLEAR_LEAD):
            raise InputError(f"tol={self.tol!r} must be a number between 0 and {1 / CLEAR_LEAD}")

    @property
    def name(self) -> str:
        return self.method if isinstance(self.method, str) else getattr(self.method, "__name__", "the method")

    def __call__(self, A: Floats, label: str = "A") -> Ranking:
        if strong_components(A if self.irreducible_only else A + A.T).count > 1:
            raise NoSolutionError(f"some players of {label} are linked by no chain of games; check each group alone")
        if callable(self.method):
            ratings = heights = self._checked(self.method(A.copy()), A)
        else:
            method = self.method.removesuffix("_add_one")
            ratings = rate_matrix(A, method, self.prior if method == self.method else "laplace", self.epsilon)
            if METHODS[method].is_log and not ratings.all():
                raise InputError(f"the {method} ratings of {label} are too far apart for a float; give a prior")
            heights = np.log(ratings) if METHODS[method].is_log else ratings
        return Ranking(label, A, ratings, heights, self.tol)

    def attempt(self, A: Floats, label: str) -> Ranking | None:
        """Rank a variation on the data, or return ``None`` if it has no ratings."""
        try:
            return self(A, label)
        except NoSolutionError:
            return None

    def _checked(self, answer: Any, A: Floats) -> Floats:
        if isinstance(answer, dict) or answer is None:
            raise InputError(f"{self.name} must return one rating for each row, not {type(answer).__name__}")
        ratings = np.array(gate.real_array(getattr(answer, "values", answer), f"the result of {self.name}"))
        if ratings.shape != (len(A),) or not np.isfinite(ratings).all():
            raise InputError(
                f"{self.name} returned {ratings} for the matrix\n{A}\nbut must return {len(A)} finite ratings, "
                "or raise NoSolutionError to decline"
            )
        return ratings
