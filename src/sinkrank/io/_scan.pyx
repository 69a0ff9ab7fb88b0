"""Two passes over text that decide whether Arrow may split it, or make it so."""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr

from sinkrank.matrix._native cimport check_signals, lowest_bit

cdef enum:
    QUOTE = 34
    SPACE = 32
    TAB = 9
    LINE_FEED = 10
    RETURN = 13
    POLL_MASK = 0xFFFFF


cdef inline bint _is_line_end(uint8_t byte) noexcept nogil:
    return (byte == LINE_FEED) | (byte == RETURN)


cdef inline uint64_t _quotes_among(const uint8_t* text, Py_ssize_t count) noexcept nogil:
    """A bit for each quotation mark among the first 64 bytes."""
    cdef uint8_t marks[64]
    cdef uint64_t eight, bits = 0
    cdef Py_ssize_t k, j
    for k in range(min(count, 64)):
        marks[k] = text[k] == QUOTE
    for k in range(count, 64):
        marks[k] = False
    for k in range(8):
        eight = 0
        for j in range(8):
            eight |= <uint64_t>marks[8 * k + j] << 8 * j
        bits |= (eight * 0x0102040810204080ULL) >> 56 << 8 * k  # the product gathers the low bit of each byte
    return bits


cdef Py_ssize_t _end_of_rows(const uint8_t* text, Py_ssize_t n, uint8_t separator) except -1 nogil:
    cdef Py_ssize_t start, at, before, row_start = 0, closed = -1
    cdef bint is_inside = False
    cdef uint64_t quotes
    cdef bint is_edge[256]
    if not memchr(text, QUOTE, n):
        return n
    for at in range(256):
        is_edge[at] = at == separator or _is_line_end(at)
    for start in range(0, n, 64):
        if start & POLL_MASK == 0:
            check_signals()
        quotes = _quotes_among(text + start, n - start)
        while quotes:
            at, quotes = start + lowest_bit(quotes), quotes & (quotes - 1)
            if is_inside:
                if at + 1 < n and not is_edge[text[at + 1]] and text[at + 1] != QUOTE:
                    return 0
                is_inside, closed = False, at
            elif at == 0 or is_edge[text[at - 1]]:
                is_inside, before = True, at - 1
                while before > closed and text[before] != LINE_FEED:
                    before -= 1
                row_start = before + 1 if before > closed else row_start
            elif closed == at - 1:  # a doubled mark closes and opens again
                is_inside = True
            else:  # a plain character, unless only padding stands between it and the edge
                before = at - 1
                while before >= 0 and text[before] == SPACE:
                    before -= 1
                if before < 0 or is_edge[text[before]]:
                    return 0
    return row_start if is_inside else n


def end_of_rows(const uint8_t[::1] block, str separator):
    """Where the last whole row of some lines ends. Returns None if there is none, or a quoted cell is not tidy."""
    cdef Py_ssize_t end
    cdef uint8_t mark = ord(separator)
    if block.shape[0] == 0:
        return 0
    with nogil:
        end = _end_of_rows(&block[0], block.shape[0], mark)
    return end or None


def squeezed(const uint8_t[::1] text):
    """The text with one space between words and one line feed between lines, and neither at its ends."""
    array = np.empty(text.shape[0] + 1, np.uint8)
    cdef uint8_t[::1] out = array
    cdef Py_ssize_t k, size = 0
    cdef uint8_t byte, gap = 0
    with nogil:
        for k in range(text.shape[0]):
            if k & POLL_MASK == 0:
                check_signals()
            byte = text[k]
            if byte <= SPACE and (byte == SPACE or byte == TAB or _is_line_end(byte)):
                gap = LINE_FEED if gap == LINE_FEED or _is_line_end(byte) else SPACE
                continue
            if gap:
                out[size], size, gap = gap, size + (size > 0), 0
            out[size], size = byte, size + 1
    return array[:size].data
