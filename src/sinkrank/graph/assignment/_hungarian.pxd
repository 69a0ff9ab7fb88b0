from sinkrank.graph.assignment._workspace cimport Market


cdef enum Outcome:
    SOLVED, INFEASIBLE, INVALID, OUT_OF_RANGE, OUT_OF_MEMORY, UNFINISHED


cdef size_t lay_out(Market* market, char* memory, bint is_dense) noexcept nogil
cdef int run_stages(Market* market) except -1 nogil
cdef int solve(Market* market, bint maximize) except -1 nogil
