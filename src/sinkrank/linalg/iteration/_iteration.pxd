from sinkrank.linalg.iteration._anderson cimport Anderson
from sinkrank.matrix.products._operator cimport Operator


cdef class Map:
    cdef readonly Py_ssize_t n
    cdef Py_ssize_t report_size
    cdef double entries
    cdef double goal  # a residual above this need not be exact
    cdef Operator matrix  # if a step is a pass over one

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil
    cdef double proven_gap(self, const double* x, const double* report) noexcept nogil
    cdef const double* preconditioner(self, const double* x, const double* image, const double* report) noexcept nogil


cdef class Iteration:
    cdef Map map
    cdef readonly Py_ssize_t steps
    cdef readonly double residual
    cdef readonly list history
    cdef bint may_accelerate, is_accelerated, is_recording
    cdef double goal
    cdef public bint is_far  # from the fixed point at the start, so that the first pass may be rough
    cdef double earlier_residuals[2]
    cdef double* block
    cdef double* x
    cdef double* image
    cdef double* report
    cdef object array
    cdef Anderson anderson

    cdef void restart(self) noexcept nogil
    cdef int aim(self) except -1 nogil
    cdef int step(self) except -1 nogil
    cdef bint is_lost(self) noexcept nogil
    cdef bint run_until(self, double tol, double max_steps, double patience) except -1 nogil
