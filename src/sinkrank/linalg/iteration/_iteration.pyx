"""The one driver for iterations on a positive vector: it accelerates them, sees them stall, and bounds their error."""

import numpy as np

from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from sinkrank.matrix._native cimport check_signals, hold_threads, release_threads, rows, signed_noise

from sinkrank.linalg.iteration import probing

cdef double HIDDEN = probing.HIDDEN, ROUNDING = probing.ROUNDING, PROVEN_GAP = probing.PROVEN_GAP
cdef double MAX_NUDGE = 0.05  # beyond this, a disturbance leaves the region where a map is nearly linear


cdef class Map:
    """A step towards a fixed point. It reads about ``entries`` numbers, and writes ``report_size`` on the side."""

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        """Return the relative residual of x, or infinity if a number has left the range where it is accurate."""
        return INFINITY

    cdef double proven_gap(self, const double* x, const double* report) noexcept nogil:
        """A share of any small error near x that one step is sure to remove."""
        return 0

    cdef const double* preconditioner(self, const double* x, const double* image, const double* report) noexcept nogil:
        """Given the last step: the share of each entry's own error that a step removes, or NULL if unknown."""
        return NULL


cdef class FunctionMap(Map):
    """The map given by a Python function from a positive vector to a positive vector, up to a factor."""

    cdef object function

    def __init__(self, function, Py_ssize_t n, double entries):
        self.function, self.n, self.entries = function, n, entries

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef double[::1] argument
        cdef double[::1] value
        cdef double found[2]
        with gil:
            argument = array = np.empty(self.n)
            memcpy(&argument[0], x, self.n * sizeof(double))
            with np.errstate(all="ignore"):
                answer = self.function(array)
                value = answer / answer.mean()
            memcpy(image, &value[0], self.n * sizeof(double))
        rows().extremes(image, self.n, found)
        if not (found[0] > 1e-290 and found[1] < INFINITY):
            return INFINITY
        rows().ratio_extremes(image, x, self.n, found)
        return (found[1] - found[0]) / found[0]


cdef class Iteration:
    """Holds a point, its image, its residual and the map's report on it. ``run`` may be called again to go on."""

    def __init__(self, Map map, const double[::1] start=None, bint accelerate=True, bint record=False):
        self.array = np.empty(2 * map.n + map.report_size)
        cdef double[::1] block = self.array
        self.map, self.may_accelerate, self.is_recording = map, accelerate, record
        self.history = [] if record else None
        self.block, self.is_far = &block[0], start is None
        self.restart()
        if start is not None:
            memcpy(self.x, &start[0], map.n * sizeof(double))

    cdef void restart(self) noexcept nogil:
        cdef Py_ssize_t i
        self.x, self.image, self.report = self.block, self.block + self.map.n, self.block + 2 * self.map.n
        self.steps, self.is_accelerated, self.residual = 0, False, INFINITY
        self.earlier_residuals[0] = self.earlier_residuals[1] = INFINITY
        for i in range(self.map.n):
            self.x[i] = 1

    @property
    def point(self):
        return self.array[self.x - self.block:self.x - self.block + self.map.n]

    @property
    def next_point(self):
        return self.array[self.image - self.block:self.image - self.block + self.map.n]

    @property
    def side_report(self):
        return self.array[2 * self.map.n:]

    cdef int aim(self) except -1 nogil:
        """Allow the next pass an error well below the residual that it is expected to find, or below the goal."""
        cdef double rate = min(self.residual / self.earlier_residuals[0], 0.9), passes_left = 0
        if not self.may_accelerate:  # a plain iteration is exact
            return self.map.matrix.aim(0, INFINITY)
        if self.steps == 0:
            return self.map.matrix.aim(max(self.goal / 8, 1e-3 * self.is_far), 0)
        if not rate > 0:
            return self.map.matrix.aim(max(self.goal / 8, min(1e-3, self.residual / 1000)), 0)
        if self.goal > 0:
            passes_left = log(self.goal / self.residual) / log(rate)
        return self.map.matrix.aim(max(self.goal / 8, min(1e-3, rate * self.residual / 100)), passes_left)

    cdef int step(self) except -1 nogil:
        # Mixing costs a few passes over each remembered vector, so it starts only where plain steps are slow.
        cdef double density = self.map.entries / self.map.n
        cdef double slow = 0.3 if density < 16 else 0.03
        if self.may_accelerate and not self.is_accelerated and self.residual > slow * self.earlier_residuals[1]:
            if self.anderson is None:
                with gil:
                    self.anderson = Anderson(self.map.n, <Py_ssize_t>max(density / 8, 8.0))
            self.anderson.begin(self.map.preconditioner(self.x, self.image, self.report))
            self.is_accelerated = True
        if self.is_accelerated:
            self.anderson.propose(self.x, self.image, self.residual < INFINITY)
        elif self.steps:
            self.x, self.image = self.image, self.x
        if self.map.matrix is not None:
            self.aim()
        self.earlier_residuals[1], self.earlier_residuals[0] = self.earlier_residuals[0], self.residual
        self.residual = self.map.step(self.x, self.image, self.report)
        self.steps += 1
        if self.is_recording:
            with gil:
                self.history.append(self.residual)
        if self.map.entries > 1e4 or self.steps % 256 == 0:
            check_signals()
        return 0

    cdef bint is_lost(self) noexcept nogil:
        """Whether the point has left the range, with no plain step to fall back on."""
        return self.steps and self.residual == INFINITY and not (self.is_accelerated and self.anderson.has_leapt())

    cdef bint run_until(self, double tol, double max_steps, double patience) except -1 nogil:
        cdef double best = self.residual, best_before = INFINITY, first = self.steps, before = first
        cdef double checkpoint = first + max(2, patience / 8)
        self.goal = self.map.goal = tol
        while not self.residual <= tol:
            if self.is_lost():
                return False
            if self.steps >= max_steps or self.steps - first >= 2 * patience:
                return False
            if self.steps >= checkpoint:
                if log(best / tol) * (self.steps - before) > patience * log(best_before / best):
                    return False
                best_before, before, checkpoint = best, self.steps, first + 2 * (checkpoint - first)
            self.step()
            best = min(best, self.residual)
        return True

    def run(self, double tol, double max_steps=INFINITY, double patience=INFINITY):
        """Step until the residual is at most ``tol``, and say whether it is.

        Gives up at ``max_steps`` in all, or when the recent rate would need more than ``patience`` further steps.
        """
        cdef bint has_converged
        if self.map.entries < 1e4 and patience < 1e3:  # too brief to be worth releasing the GIL
            return self.run_until(tol, max_steps, patience)
        hold_threads()
        try:
            with nogil:
                has_converged = self.run_until(tol, max_steps, patience)
        finally:
            release_threads()
        return has_converged

    def settle(self, double tol, wanted_accuracy, double max_steps=INFINITY, double patience=INFINITY,
               const int32_t[::1] labels=None):
        """Like ``run``, but go on until the point itself is that near the fixed point, relatively, unless given None.

        Entries with different ``labels`` may each be off by a common factor of their own.
        """
        if wanted_accuracy is None:
            return self.run(tol, max_steps, patience)
        cdef double accuracy = wanted_accuracy, visible
        # A guess at the residual that will be needed, clear of the floor that rounding may set for a large map.
        cdef double floor = min(ROUNDING * sqrt(self.map.n) / 3, accuracy / 4)
        if not self.run(min(tol, max(accuracy / 30, floor, 5 * ROUNDING)), max_steps, patience):
            return False
        cdef double gap = self.map.proven_gap(self.x, self.report)
        if gap > PROVEN_GAP and accuracy * gap > 100 * ROUNDING:
            tol = accuracy * gap / 2
        else:
            # At any looser accuracy, the slow part of the largest disturbance would pass for none.
            visible = min(accuracy, MAX_NUDGE * HIDDEN / sqrt(self.map.n) / 2)
            if visible < accuracy and not self.run(visible, max_steps, patience):
                return False
            tol = visible / self.amplification(visible, labels, max_steps, patience)
            if tol >= ROUNDING:  # or else the probe stopped before it had come back
                tol *= accuracy / visible
        return tol >= ROUNDING and self.run(tol, max_steps, min(patience, 4 * self.steps + 20))

    def amplification(self, double accuracy, const int32_t[::1] labels, double max_steps, double patience):
        """Estimate the largest ratio of an error to its residual, by disturbing the point and watching it return.

        A nearly decomposable problem can have a tiny residual far from its answer. A random disturbance has a part
        of about 1 / sqrt(n) along any such slow direction, and that part stays after the residual has gone.
        Whichever of the two has the larger residual takes the next step, so they meet even if the point was off.
        """
        cdef Iteration probe = Iteration(self.map, None, self.may_accelerate)
        probe.is_far = False
        cdef Py_ssize_t i, n = self.map.n
        cdef double distance = INFINITY, worst = 1, near = max(2 * accuracy, 1e-11)
        cdef double last_step = 4 * self.steps + max(60, min(patience / 4, max_steps))
        # As small as can be seen, for the map is linear only nearby, and the curvature would mask a small residual.
        cdef double nudge = min(near * sqrt(n) / HIDDEN, MAX_NUDGE)
        cdef double[:, ::1] ranges = np.empty((1 if labels is None else np.max(labels) + 1, 2))
        cdef const int32_t* label = NULL if labels is None else <int32_t*>&labels[0]
        hold_threads()
        try:
            with nogil:
                for i in range(n):
                    probe.x[i] = self.x[i] * (1 + nudge * signed_noise(i))
                while distance > near and worst * ROUNDING <= accuracy:
                    if self.residual > probe.residual and self.steps < max_steps:
                        self.step()
                    else:
                        probe.step()
                    if probe.steps + self.steps > last_step or probe.is_lost() or self.is_lost():
                        worst = INFINITY
                    elif probe.residual + self.residual < INFINITY:
                        distance = _distance(probe.image, self.x, n, label, ranges)
                        if distance > near:
                            worst = max(worst, distance / max(probe.residual, self.residual, ROUNDING))
        finally:
            release_threads()
        # Mixing needs about 6 sqrt(k) steps to do what plain steps do in 12 k.
        return 3 * max(worst, probe.steps * (probe.steps / 36.0 if probe.is_accelerated else 1 / 12.0))


cdef double _distance(const double* x, const double* y, Py_ssize_t n, const int32_t* labels,
                      double[:, ::1] ranges) noexcept nogil:
    """The widest relative spread of x / y among entries with the same label."""
    cdef Py_ssize_t i, label
    cdef double distance = 0
    if labels == NULL:
        rows().ratio_extremes(x, y, n, &ranges[0, 0])
    else:
        for label in range(ranges.shape[0]):
            ranges[label, 0], ranges[label, 1] = INFINITY, 0
        for i in range(n):
            ranges[labels[i], 0] = min(ranges[labels[i], 0], x[i] / y[i])
            ranges[labels[i], 1] = max(ranges[labels[i], 1], x[i] / y[i])
    for label in range(ranges.shape[0]):
        distance = max(distance, ranges[label, 1] / ranges[label, 0] - 1)
    return distance
