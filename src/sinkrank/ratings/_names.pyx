"""Number Python objects and integers, and renumber the codes."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t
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


cdef struct Marking:
    const int64_t* names
    int32_t* codes
    uint8_t* is_used
    Py_ssize_t n
    int64_t least


cdef void _mark_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Marking job = (<Marking*>context)[0]
    cdef Py_ssize_t k
    cdef int32_t code
    for k in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        job.codes[k] = code = <int32_t>(job.names[k] - job.least)
        if not job.is_used[code]:  # threads that only read a cache line can share it
            job.is_used[code] = True


def mark_integers(const int64_t[::1] names, int64_t least, uint8_t[::1] is_used):
    """Return each name less ``least``, which the caller knows to index ``is_used``, and mark those places."""
    array = np.empty(names.shape[0], np.int32)
    cdef int32_t[::1] codes = array
    cdef Marking job
    if names.shape[0]:
        job = Marking(&names[0], &codes[0], &is_used[0], names.shape[0], least)
        with nogil:
            parallel(_mark_chunk, &job, CHUNKS, job.n)
    return array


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
