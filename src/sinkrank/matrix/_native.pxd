from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t


cdef extern from "target.h" nogil:
    void prefetch "sr_prefetch"(const void* address)
    int lowest_bit "sr_lowest_bit"(uint64_t bits)


cdef extern from "team.h" nogil:
    ctypedef void (*Task "sr_task")(void* context, ptrdiff_t chunk) noexcept nogil


cdef extern from "vector/rows.h" nogil:
    enum:
        GROUP "SR_GROUP"
        BAND "SR_BAND"

    ctypedef struct RowGroups "sr_row_groups":
        ptrdiff_t n
        bint is_float32
        int count
        const void* dotted[8]
        const double* x
        double dots[8]
        double smallest
        bint checks
        const void* added[8]
        double weights[8]
        double* y

    ctypedef struct Band "sr_band":
        ptrdiff_t n
        bint is_float32
        const void* rows[4]
        ptrdiff_t ahead
        int count
        double* vectors
        ptrdiff_t stride
        double numbers[4][4]

    ctypedef struct Rows "sr_rows":
        void (*dot_and_add)(RowGroups* groups) noexcept nogil
        void (*dot_band)(Band* band) noexcept nogil
        void (*add_band)(Band* band) noexcept nogil
        double (*dot)(const double* x, const double* y, ptrdiff_t n) noexcept nogil
        void (*add_multiple)(double* y, double a, const double* x, ptrdiff_t n) noexcept nogil
        void (*extremes)(const double* x, ptrdiff_t n, double* out) noexcept nogil
        void (*ratio_extremes)(const double* x, const double* y, ptrdiff_t n, double* out) noexcept nogil
        void (*difference_extremes)(const double* x, const double* y, ptrdiff_t n, double* out) noexcept nogil
        void (*divide)(const double* x, const double* y, ptrdiff_t n, double* out) noexcept nogil
        void (*sqrt)(const double* x, ptrdiff_t n, double* out) noexcept nogil
        void (*exp)(const double* x, ptrdiff_t n, double* out) noexcept nogil
        void (*log)(const double* x, ptrdiff_t n, double* out) noexcept nogil
        void (*add_product)(double* c, ptrdiff_t c_stride, const double* a, ptrdiff_t a_stride, const double* b,
                            ptrdiff_t b_stride, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k) noexcept nogil


cdef extern from "vector/singles.h" nogil:
    enum:
        PANEL "SR_PANEL"
        BUNDLE "SR_BUNDLE"

    ctypedef struct Singles "sr_singles":
        void (*dot_and_add)(RowGroups* groups) noexcept nogil
        void (*extremes)(const float* x, ptrdiff_t n, double* out) noexcept nogil
        void (*drain)(float* x, ptrdiff_t n, double* out) noexcept nogil
        void (*narrow)(const double* x, double scale, double shift, const double* shifts, ptrdiff_t n,
                       float* out) noexcept nogil
        void (*exp)(const float* x, float scale, float shift, const float* shifts, bint is_weighted, ptrdiff_t n,
                    float* out) noexcept nogil
        void (*widen)(const void* x, bint is_float32, double scale, double shift, const double* shifts, ptrdiff_t n,
                      double* out) noexcept nogil
        void (*distances)(bint is_float32, const void** points, const void* panels, ptrdiff_t n_panels,
                          ptrdiff_t dimensions, bint takes_root, void** out) noexcept nogil
        void (*bundled_step)(bint is_float32, const void* A, ptrdiff_t m, ptrdiff_t n, const double* a,
                             const double* b, const void* x, void* u, void* y, void* errors) noexcept nogil


cdef int target() noexcept nogil
cdef const Rows* rows() noexcept nogil
cdef const Singles* singles() noexcept nogil
cdef int threads_for(double nanoseconds) noexcept nogil
cdef void parallel(Task task, void* context, Py_ssize_t n_chunks, double nanoseconds) noexcept nogil
cdef void hold_threads() noexcept nogil
cdef void release_threads() noexcept nogil
cdef int check_signals() except -1 nogil


cdef inline Py_ssize_t chunk_start(Py_ssize_t n, Py_ssize_t chunk, Py_ssize_t n_chunks) noexcept nogil:
    """Where a chunk begins when ``n`` items are split evenly; it ends where the next begins."""
    return n * chunk // n_chunks


cdef inline double two_sum(double a, double b, double* error) noexcept nogil:
    """Return the rounded sum, and add to ``error`` exactly what the rounding lost (Knuth)."""
    cdef double rounded = a + b, part = rounded - a
    error[0] += (a - (rounded - part)) + (b - part)
    return rounded


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The output function of SplitMix64: a hash, and on a counter a random sequence."""
    x = (x + 1) * 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline double signed_noise(uint64_t counter) noexcept nogil:
    """A number from -1 to 1."""
    return (scramble(counter) >> 11) / 4503599627370496.0 - 1
