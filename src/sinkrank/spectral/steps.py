"""Power steps that carry the probe of ``linalg.iteration.probing`` in their own passes."""

import math

import numpy as np

from sinkrank.linalg._vectors import white_noise
from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.matrix import Sparse
from sinkrank.matrix._operator import Operator
from sinkrank.results import Floats
from sinkrank.spectral._paired import PairedSteps
from sinkrank.spectral.peak import Estimate


class SparseSteps:
    """Paired steps while the probe is needed, and then the cheaper ones of the vector alone."""

    def __init__(self, matrix: Sparse, operator: Operator) -> None:
        self.paired, self._operator, self._has_probed = PairedSteps(matrix), operator, False
        self._alone: Iteration | None = None

    def step(self) -> tuple[float, float]:
        if not self._has_probed:
            return self.paired.step()
        self._alone = self._alone or Iteration(PowerMap(self._operator, False), self.paired.vector, False)
        self._alone.run(-1, self._alone.steps + 1)
        return self._alone.residual, 0

    def end_probe(self) -> None:
        self._has_probed = True

    def estimate(self) -> Estimate:
        """The last image, whose ratios lie within the bounds that the vector before it gave."""
        if self._alone is None:
            return Estimate(self.paired.vector, self.paired.low, self.paired.high)
        return Estimate.at(self._alone)._replace(x=self._alone.next_point)


class DenseSteps:
    """The probe is multiplied from the other side, which a pass over the rows gives at no extra cost.

    Near the answer, A[i, j] x[j] / (root x[i]) is a stochastic matrix with the same modes as A. The probe is a signed
    measure with total 0 that this chain moves. Noise has a part of about 1 along any slow mode, and the 1-norm
    bounds that part.
    """

    def __init__(self, operator: Operator, is_left: bool, x: Floats) -> None:
        self._operator, self._is_left, self.x = operator, is_left, x
        self._probe: Floats | None = white_noise(len(x))

    def step(self) -> tuple[float, float]:
        x, turn = self.x, -1 if self._is_left else 1
        source = None if self._probe is None else (self._probe - self._probe.mean()) / x
        image, moved = self._operator.products(*(x, source)[::turn])[::turn]
        ratios = image / x
        self._low, self._high = float(ratios.min()), float(ratios.max())
        if not (image.min() > 1e-250 * max(image.max(), 1) and image.max() < 1e250):
            return math.inf, math.inf
        self.x, change = image / image.mean(), self._high / self._low - 1
        if source is None:
            return change, 0
        self._probe = moved * x / ratios.mean()
        return change, float(np.abs(self._probe).sum()) / math.sqrt(len(x))

    def end_probe(self) -> None:
        self._probe = None

    def estimate(self) -> Estimate:
        return Estimate(self.x, self._low, self._high)
