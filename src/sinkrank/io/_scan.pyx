"""Passes over text that find where its rows or JSON values end, and whether Arrow may split them."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr

from sinkrank.matrix._native cimport check_signals, lowest_bit

cdef enum:
    QUOTE = 34
    SPACE = 32
    TAB = 9
    LINE_FEED = 10
    RETURN = 13
    ZERO = 48
    BACKSLASH = 92
    POLL_MASK = 0xFFFFF

cdef struct Shape:
    uint8_t separator
    Py_ssize_t width
    bint is_spaced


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


cdef inline Py_ssize_t _line_start(const uint8_t* text, Py_ssize_t at) noexcept nogil:
    while at > 0 and text[at - 1] != LINE_FEED:
        at -= 1
    return at


cdef inline Py_ssize_t _line_end(const uint8_t* text, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(text + at, LINE_FEED, n - at)
    return found - text if found else n


cdef bint _is_row(const uint8_t* text, Py_ssize_t at, Py_ssize_t end, Shape shape) noexcept nogil:
    """Whether the line around ``at``, quotation marks aside, has a row's cells. The commas of prose have spaces."""
    cdef Py_ssize_t k, n_cells = 1
    for k in range(_line_start(text, at), end):
        n_cells += (text[k] == shape.separator) & (shape.is_spaced | (text[k + 1] != SPACE))
    return n_cells == shape.width


def scan_rows(const uint8_t[::1] lines, str separator, Py_ssize_t width, bint is_spaced):
    """Follow the quoted cells of some lines, of which the last ends in a line feed, as RFC 4180 defines them.

    Returns where the last whole row ends; whether no quoted cell has anything between it and its separators; and
    whether the next row has a stray quotation mark. That is one whose cell opens and closes on two lines that both
    look like rows of ``width`` cells. ``is_spaced`` says that spaces may follow the separators of a row.
    """
    cdef const uint8_t* text = &lines[0] if lines.shape[0] else NULL
    cdef Shape shape = Shape(ord(separator), width, is_spaced)
    cdef Py_ssize_t start, at, before, n = lines.shape[0], row_start = 0, line_end = -1, opened = 0, closed = -2
    cdef bint is_inside = False, is_tidy = True, is_stray = False
    cdef uint64_t quotes
    cdef bint is_edge[256]
    if n == 0 or not memchr(text, QUOTE, n):
        return n, True, False
    for at in range(256):
        is_edge[at] = at == shape.separator or _is_line_end(at)
    with nogil:
        for start in range(0, n - 1, 64):
            if start & POLL_MASK == 0:
                check_signals()
            quotes = _quotes_among(text + start, n - 1 - start)
            while quotes and not is_stray:
                at, quotes = start + lowest_bit(quotes), quotes & (quotes - 1)
                if is_inside:
                    is_inside, closed = False, at
                    is_tidy &= is_edge[text[at + 1]] | (text[at + 1] == QUOTE)
                    if line_end < at and text[at + 1] != QUOTE:
                        is_stray = _is_row(text, opened, line_end, shape)
                        line_end = _line_end(text, at, n)
                        is_stray = is_stray and _is_row(text, at, line_end, shape)
                elif closed == at - 1:  # a doubled mark closes and opens again
                    is_inside = True
                else:
                    before = at - 1
                    while before >= 0 and text[before] == SPACE and not is_edge[SPACE]:
                        before -= 1
                    if before < 0 or is_edge[text[before]]:  # anywhere else the mark is a plain character
                        is_inside, opened = True, at
                        is_tidy &= before == at - 1
                        if line_end < at:
                            row_start, line_end = _line_start(text, at), _line_end(text, at, n)
    return row_start if is_inside or is_stray else n, is_tidy, is_stray


cdef inline Py_ssize_t _string_end(const uint8_t* text, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    """The quotation mark that closes the JSON string that opens at ``at``: the next without an odd run of escapes."""
    cdef const uint8_t* found
    cdef Py_ssize_t n_escapes = 1
    while n_escapes & 1:
        found = <const uint8_t*>memchr(text + at + 1, QUOTE, n - at - 1)
        if not found:
            return n
        at, n_escapes = found - text, 0
        while text[at - 1 - n_escapes] == BACKSLASH:
            n_escapes += 1
    return at


def scan_values(bytearray data, int64_t[:, ::1] values):
    """Find the whole JSON values in some text by their brackets, and blank the commas between them.

    A row of ``values`` gets a value's start and end, the line feeds before it, and a hash of its own keys. A closing
    bracket with no partner is a value too. Returns the number of values.
    """
    cdef uint8_t* text = data
    cdef Py_ssize_t at = 0, start = -1, depth = 0, count = 0, line = 0, opened = 0, closed = 0, k, n = len(data)
    cdef uint64_t keys = 0
    cdef uint8_t byte
    with nogil:
        while at < n and count < values.shape[0]:
            byte = text[at]
            if start < 0 and byte == c",":
                text[at] = SPACE
            elif start < 0 and byte > SPACE:
                start, keys, values[count, 2] = at, byte, line
            line += byte == LINE_FEED
            if byte == QUOTE:
                opened, at = at, _string_end(text, at, n)
                closed = at
            elif byte == c":" and depth == 1:
                for k in range(opened, closed):
                    keys = keys * 0x100000001B3ULL + text[k]
            depth += (byte | 32 == c"{") - (byte | 32 == c"}")  # square brackets differ in that bit alone
            at += 1
            # A number or a word ends only before a gap or a bracket.
            if depth <= 0 <= start and at < n and (byte | 32 == c"}" or text[at] <= SPACE or text[at] in b",]"):
                values[count, 0], values[count, 1], values[count, 3] = start, at, <int64_t>keys
                start, depth, count = -1, 0, count + 1
    return count


def has_leading_zero(const uint8_t[::1] lines, str separator):
    """Whether a cell starts as ``007`` or ``0x7`` does, and so would lose its spelling as a number."""
    cdef uint8_t before, after, found, mark = ord(separator)
    cdef Py_ssize_t k, n = lines.shape[0]
    with nogil:
        found = n > 1 and lines[0] == ZERO and lines[1] >= ZERO and lines[1] != mark
        for k in range(1, n - 1):
            before, after = lines[k - 1], lines[k + 1]
            found |= (lines[k] == ZERO) & ((before == mark) | (before <= QUOTE)) & (after >= ZERO) & (after != mark)
    return found != 0


def squeezed(bytes lines):
    """The lines with one space between words and none at their ends. Most need no change, which is quick to see."""
    cdef const uint8_t* text = lines
    cdef Py_ssize_t k, size = 0, n = len(lines)
    cdef uint8_t byte, has_gap = False, is_loose = text[0] == SPACE or text[0] == TAB
    with nogil:
        for k in range(1, n):
            is_loose |= (text[k] == TAB) | ((text[k] <= SPACE) & (text[k - 1] <= SPACE) & (text[k - 1] != RETURN))
            is_loose |= (text[k] == SPACE) & (text[k - 1] == RETURN)
    if not is_loose:
        return lines
    result = bytearray(n)
    cdef uint8_t* out = result
    with nogil:
        for k in range(n):
            byte = text[k]
            if byte == SPACE or byte == TAB:
                has_gap = True
                continue
            if has_gap and size and not _is_line_end(byte) and not _is_line_end(out[size - 1]):
                out[size], size = SPACE, size + 1
            out[size], size, has_gap = byte, size + 1, False
    return out[:size]
