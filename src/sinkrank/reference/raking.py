"""Raking by exact coordinate ascent: each level's factor in turn is set so that its sum meets its target."""

import math
from collections.abc import Hashable, Mapping, Sequence


def rake(
    answers: Sequence[Sequence[Hashable]],
    targets: Sequence[Mapping[Hashable, float]],
    base: Sequence[float] | None = None,
    bounds: tuple[float, float] = (0.0, math.inf),
    tol: float = 1e-10,
    max_cycles: int = 10_000,
) -> list[float]:
    """Weights that total the targets. ``answers[i][k]`` is the level of respondent (or cell) i in margin k.

    >>> [round(w, 6) for w in rake(["a", "a", "b"], [{"a": 1, "b": 3}])]
    [0.5, 0.5, 3.0]
    """
    base = base or [1.0] * len(answers)
    scale = sum(targets[0].values()) / sum(base)
    products = [1.0] * len(answers)  # of the factors of each respondent's levels
    levels = [
        ([i for i, own in enumerate(answers) if own[k] == level], target)
        for k, margin in enumerate(targets)
        for level, target in margin.items()
    ]

    def weight(i: int, factor: float = 1.0) -> float:
        return scale * base[i] * min(max(products[i] * factor, bounds[0]), bounds[1])

    def total(members: list[int], factor: float = 1.0) -> float:
        return sum(weight(i, factor) for i in members)

    for _ in range(max_cycles):
        if all(abs(total(members) - target) <= tol * target for members, target in levels):
            return [weight(i) for i in range(len(answers))]
        for members, target in levels:
            factor = target / total(members)
            if abs(total(members, factor) - target) > tol * target / 100:  # some weights are clipped, so bisect
                low, high = -20.0, 20.0
                for _ in range(55):
                    factor = math.exp(middle := (low + high) / 2)
                    low, high = (middle, high) if total(members, factor) < target else (low, middle)
            for i in members:
                products[i] *= factor
    raise ArithmeticError("the margins were not met")
