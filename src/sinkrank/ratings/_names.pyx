"""Number Python objects and integers, and renumber the codes."""

import numpy as np

from cpython.dict cimport PyDict_GetItemWithError
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uintptr_t
from libc.string cimport memset

from sinkrank.matrix._native cimport check_signals, chunk_start, parallel

cdef enum:
    CHUNKS = 8
    RECENT_BITS = 11


def number(list groups):
    """Return the distinct names of some lists in order of appearance, and each list's codes into them.

    An unhashable name raises ``TypeError``.
    """
    # A column usually repeats the very same objects, and comparing addresses is quicker than a dictionary.
    cdef PyObject* recent_address[1 << RECENT_BITS]
    cdef int32_t recent_code[1 << RECENT_BITS]
    cdef PyObject* address
    cdef Py_ssize_t k, slot
    cdef dict known = {}
    cdef list names, arrays = []
    cdef int32_t[::1] codes
    memset(recent_address, 0, sizeof(recent_address))
    for names in groups:
        arrays.append(np.empty(len(names), np.int32))
        codes = arrays[len(arrays) - 1]
        for k in range(codes.shape[0]):
            address = PyList_GetItem(names, k)
            slot = (<uintptr_t>address * 0x9E3779B97F4A7C15ULL) >> 40 & ((1 << RECENT_BITS) - 1)
            if recent_address[slot] != address:
                name = <object>address  # a reference of our own, whatever its __hash__ does to the list
                recent_address[slot], recent_code[slot] = address, _code(known, name)
            codes[k] = recent_code[slot]
            if k & 0xFFFF == 0xFFFF:
                check_signals()
    return list(known), arrays


cdef inline int32_t _code(dict known, name) except -1:
    cdef PyObject* code = PyDict_GetItemWithError(known, name)
    return <object>code if code != NULL else known.setdefault(name, len(known))


def as_integers(list names):
    """Return the names as an array if there are some and all are plain integers that fit, and otherwise None."""
    cdef Py_ssize_t k
    cdef int overflow = 0
    if not names or type(names[0]) is not int:
        return None
    array = np.empty(len(names), np.int64)
    cdef int64_t[::1] integers = array
    for k in range(integers.shape[0]):
        name = <object>PyList_GetItem(names, k)
        if type(name) is not int:
            return None
        integers[k] = PyLong_AsLongLongAndOverflow(name, &overflow)
        if overflow:
            return None
    return array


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


def are_ordinary(list names):
    """Whether all are plain integers or strings that are not blank, which is the usual case."""
    for name in names:
        if not (type(name) is int or (type(name) is str and name and not name.isspace())):
            return False
    return True
