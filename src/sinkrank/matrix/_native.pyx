# distutils: sources = csrc/target.c csrc/team.c csrc/vector/rows.c csrc/vector/singles.c
"""The process-wide choice of instruction set and thread count, behind which all kernels run."""

from cpython.exc cimport PyErr_CheckSignals


cdef extern from "target.h" nogil:
    int sr_best_target()


cdef extern from "team.h" nogil:
    void sr_run_team(Task task, void* context, ptrdiff_t n_chunks, int n_threads)
    void sr_hold_team()
    void sr_release_team()
    bint sr_is_team_held()
    int sr_available_cpus()
    bint sr_poll_is_due()


cdef extern from "vector/rows.h" nogil:
    const Rows* sr_rows_for(int target)


cdef extern from "vector/singles.h" nogil:
    const Singles* sr_singles_for(int target)


# Starting and joining a thread takes tens of microseconds, so each must be given more than that.
# Threads that are held pay that once for a whole loop.
cdef double NANOSECONDS_PER_THREAD = 80e3, NANOSECONDS_PER_HELD_THREAD = 20e3

cdef int chosen_target = sr_best_target()
cdef int thread_limit = 0  # or 0 for one thread on each available processor, up to cpu_quota
cdef int cpu_quota = 1 << 20


cdef int target() noexcept nogil:
    """The argument for the ``_for`` function of any table of primitives."""
    return chosen_target


cdef const Rows* rows() noexcept nogil:
    return sr_rows_for(chosen_target)


cdef const Singles* singles() noexcept nogil:
    return sr_singles_for(chosen_target)


cdef int threads_for(double nanoseconds) noexcept nogil:
    """How many threads are worth starting for work that would take one thread about this long."""
    cdef double worthwhile = nanoseconds / NANOSECONDS_PER_HELD_THREAD
    if worthwhile >= 2 and not sr_is_team_held():
        worthwhile = nanoseconds / NANOSECONDS_PER_THREAD
    if worthwhile < 2:
        return 1
    return <int>min(worthwhile, <double>(thread_limit if thread_limit else min(sr_available_cpus(), cpu_quota)))


cdef void parallel(Task task, void* context, Py_ssize_t n_chunks, double nanoseconds) noexcept nogil:
    """Run every chunk, in any order. For results to be reproducible, chunks must depend on the input alone."""
    sr_run_team(task, context, n_chunks, threads_for(nanoseconds))


cdef void hold_threads() noexcept nogil:
    """Keep the threads from one ``parallel`` to the next, until a ``release_threads`` in a ``finally`` clause."""
    sr_hold_team()


cdef void release_threads() noexcept nogil:
    sr_release_team()


cdef int check_signals() except -1 nogil:
    """Let Ctrl-C through. Costs a read of the clock, and takes the GIL at most once in 50 ms."""
    if sr_poll_is_due():
        with gil:
            PyErr_CheckSignals()
    return 0


def best_target():
    return sr_best_target()


def current_target():
    return chosen_target


def choose_target(int index):
    global chosen_target
    chosen_target = max(0, min(index, sr_best_target()))


def thread_count():
    return threads_for(1e18)


cdef class HeldThreads:
    """A context in which threads are kept from one pass to the next, for a loop in Python over short passes."""

    def __enter__(self):
        hold_threads()

    def __exit__(self, *_):
        release_threads()


def limit_threads(int count):
    global thread_limit
    thread_limit = count


def set_cpu_quota(int count):
    global cpu_quota
    cpu_quota = count
