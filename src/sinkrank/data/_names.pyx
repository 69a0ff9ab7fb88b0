"""Number Python objects and integers, and renumber the codes."""

import numpy as np

from cpython.dict cimport PyDict_GetItemWithError
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memset

from sinkrank.matrix._native cimport check_signals, chunk_start, parallel

cdef enum:
    CHUNKS = 8
    RECENT_BITS = 11
    MARKS_BETWEEN_LOOKS = 4096


def number(list groups, dict known, list distinct):
    """Return the codes of the names in some lists. New names are appended to ``distinct``, which ``known`` indexes.

    An unhashable name raises ``TypeError``.
    """
    # A column usually repeats the very same objects, and comparing addresses is quicker than a dictionary.
    cdef PyObject* recent_address[1 << RECENT_BITS]
    cdef int32_t recent_code[1 << RECENT_BITS]
    cdef PyObject* address
    cdef Py_ssize_t k, slot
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
                recent_address[slot], recent_code[slot] = address, _code(known, distinct, name)
            codes[k] = recent_code[slot]
            if k & 0xFFFF == 0xFFFF:
                check_signals()
    return arrays


cdef inline int32_t _code(dict known, list distinct, name) except -1:
    cdef PyObject* code = PyDict_GetItemWithError(known, name)
    if code != NULL:
        return <object>code
    known[name] = len(distinct)
    distinct.append(name)
    return <int32_t>(len(distinct) - 1)


def leading_bytes(list names):
    """For each string, as one number, the eight bytes after the start that all share. UTF-8 sorts as text does."""
    cdef Py_ssize_t k, at, length, shared
    cdef const char* text
    cdef uint64_t key
    array = np.empty(len(names), np.uint64)
    cdef uint64_t[::1] keys = array
    cdef const char* first = PyUnicode_AsUTF8AndSize(names[0], &shared)
    for name in names:
        text, at = PyUnicode_AsUTF8AndSize(name, &length), 0
        while at < min(shared, length) and text[at] == first[at]:
            at += 1
        shared = at
    for k in range(keys.shape[0]):
        text, key = PyUnicode_AsUTF8AndSize(names[k], &length), 0
        for at in range(shared, shared + 8):
            key = key << 8 | (<uint8_t>text[at] if at < length else 0)
        keys[k] = key
    return array


def take(list names, const int64_t[::1] order):
    cdef Py_ssize_t k
    return [names[order[k]] for k in range(order.shape[0])]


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
    int32_t least[CHUNKS]  # and these are gaps from the first name
    int32_t greatest[CHUNKS]
    bint has_wide_gap


cdef void _narrow_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    """Only 32-bit numbers are compared, which any processor does in vectors."""
    cdef Narrowing* job = <Narrowing*>context
    cdef const uint64_t* names = <const uint64_t*>job.names
    cdef int32_t* codes = job.codes
    cdef uint64_t first = names[0], high_bits = 0
    cdef int32_t gap, least = 0, greatest = 0
    cdef Py_ssize_t k
    for k in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        codes[k], gap = <int32_t>names[k], <int32_t>(<uint32_t>names[k] - <uint32_t>first)
        high_bits |= names[k] - first + 0x80000000ULL
        least, greatest = min(least, gap), max(greatest, gap)
    job.least[chunk], job.greatest[chunk] = least, greatest
    if high_bits >> 32:
        job.has_wide_gap = True


def narrow(const int64_t[::1] names):
    """Return the low 32 bits of one or more integers, and bounds on them that are tight if they span under 2**31."""
    array = np.empty(names.shape[0], np.int32)
    cdef int32_t[::1] codes = array
    cdef Narrowing job
    job.names, job.codes, job.n, job.has_wide_gap = &names[0], &codes[0], names.shape[0], False
    with nogil:
        parallel(_narrow_chunk, &job, CHUNKS, 0.5 * job.n)
    least, greatest = <object>names[0] + min(list(job.least)), <object>names[0] + max(list(job.greatest))
    if job.has_wide_gap or least < INT64_MIN or greatest > INT64_MAX:  # a gap may have wrapped round
        return array, INT64_MIN, INT64_MAX
    return array, least, greatest


def mark(int32_t[::1] codes, int64_t least, uint8_t[::1] is_used):
    """Subtract ``least`` from integers held by their low 32 bits, so that they index ``is_used``, and mark them."""
    cdef Py_ssize_t k, end, done = 0, first_unused = 0
    with nogil:
        for k in range(codes.shape[0] if least else 0):
            codes[k] = <int32_t>(<uint32_t>codes[k] - <uint32_t>least)
        while done < codes.shape[0]:
            while first_unused < is_used.shape[0] and is_used[first_unused]:
                first_unused += 1
            if first_unused == is_used.shape[0]:
                break
            end = min(done + MARKS_BETWEEN_LOOKS, codes.shape[0])
            for k in range(done, end):
                is_used[codes[k]] = True
            done = end


cdef struct Renumbering:
    int32_t* codes
    const int32_t* new_code
    Py_ssize_t n


cdef void _renumber_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Renumbering job = (<Renumbering*>context)[0]
    cdef Py_ssize_t k
    for k in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        job.codes[k] = job.new_code[job.codes[k]]


def renumber(int32_t[::1] codes, const int32_t[::1] new_code):
    cdef Renumbering job
    if codes.shape[0]:
        job.codes, job.new_code, job.n = &codes[0], &new_code[0], codes.shape[0]
        with nogil:
            parallel(_renumber_chunk, &job, CHUNKS, 0.5 * job.n)


def are_increasing(list names):
    cdef Py_ssize_t k
    for k in range(1, len(names)):
        if not names[k - 1] < names[k]:
            return False
    return True


def are_ordinary(list names):
    """Whether all are plain integers or strings that are not blank, which is the usual case."""
    for name in names:
        if not (type(name) is int or (type(name) is str and name and not name.isspace())):
            return False
    return True
