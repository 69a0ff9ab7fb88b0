"""Number Python objects and integers, and renumber the codes."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uintptr_t
from libc.string cimport memset

from sinkrank.matrix._native cimport check_signals, chunk_start, parallel

cdef enum:
    CHUNKS = 8
    RECENT_BITS = 11


def encode_objects(tuple names):
    """Return the codes and the distinct names in order of appearance. An unhashable name raises ``TypeError``."""
    # A column usually repeats the very same objects, and comparing addresses is quicker than a dictionary.
    cdef uintptr_t recent_address[1 << RECENT_BITS]
    cdef int32_t recent_code[1 << RECENT_BITS]
    cdef Py_ssize_t k, slot, n = len(names), slot_mask = (1 << RECENT_BITS) - 1 if n > 2048 else 255
    cdef dict known = {}
    array = np.empty(n, np.int32)
    cdef int32_t[::1] codes = array
    memset(recent_address, 0, (slot_mask + 1) * sizeof(uintptr_t))
    for k in range(n):
        name = names[k]
        slot = (<uintptr_t><void*>name * 0x9E3779B97F4A7C15ULL) >> 40 & slot_mask
        if recent_address[slot] != <uintptr_t><void*>name:
            code = known.get(name)
            if code is None:
                code = known[name] = len(known)
            recent_address[slot], recent_code[slot] = <uintptr_t><void*>name, code
        codes[k] = recent_code[slot]
        if k & 0xFFFF == 0xFFFF:
            check_signals()
    return array, list(known)


cdef struct Narrowing:
    const int64_t* names
    int32_t* codes
    Py_ssize_t n
    int64_t least[CHUNKS]
    int64_t greatest[CHUNKS]


cdef void _narrow_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Narrowing* job = <Narrowing*>context
    cdef const int64_t* names = job.names
    cdef int32_t* codes = job.codes
    cdef int64_t least = names[0], greatest = least
    cdef Py_ssize_t k
    for k in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        least, greatest, codes[k] = min(least, names[k]), max(greatest, names[k]), <int32_t>names[k]
    job.least[chunk], job.greatest[chunk] = least, greatest


def narrow(const int64_t[::1] names):
    """Return the low 32 bits of one or more integers, the least of them, and the greatest."""
    array = np.empty(names.shape[0], np.int32)
    cdef int32_t[::1] codes = array
    cdef Narrowing job
    job.names, job.codes, job.n = &names[0], &codes[0], names.shape[0]
    with nogil:
        parallel(_narrow_chunk, &job, CHUNKS, 0.7 * job.n)
    return array, min(list(job.least)), max(list(job.greatest))


def mark(int32_t[::1] codes, int64_t least, uint8_t[::1] is_used):
    """Subtract ``least`` from integers held by their low 32 bits, so that they index ``is_used``, and mark them."""
    cdef Py_ssize_t k, n_unused = 0
    with nogil:
        for k in range(codes.shape[0] if least else 0):
            codes[k] = <int32_t>(<uint32_t>codes[k] - <uint32_t>least)
        for k in range(is_used.shape[0]):
            n_unused += not is_used[k]
        for k in range(codes.shape[0]):
            if n_unused == 0:
                break
            n_unused -= not is_used[codes[k]]
            is_used[codes[k]] = True


def renumber(int32_t[::1] codes, const int32_t[::1] new_code):
    cdef Py_ssize_t k
    with nogil:
        for k in range(codes.shape[0]):
            codes[k] = new_code[codes[k]]


def may_be_missing(names):
    """False if all are integers or strings that are not blank, which is the usual case."""
    for name in names:
        if not (type(name) is int or (type(name) is str and name and not name.isspace())):
            return True
    return False
