"""Find each game's players and result in PGN, passing over the moves 64 bytes at a time.

The scanner keeps the GIL, because a dict numbers the tag values; its caller feeds it small blocks.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from sinkrank.errors import InputError

from sinkrank.matrix._native cimport lowest_bit

ENDINGS = ("*", "1-0", "0-1", "1/2-1/2")

cdef enum:  # the columns of a game's row
    WHITE, BLACK, RESULT, ENDING, LINE, N_COLUMNS

cdef enum:  # the places in ENDINGS
    NO_ENDING = -1
    UNFINISHED, WHITE_WON, BLACK_WON, DRAWN

cdef enum:  # the bits that classify a byte of the moves
    OPENS, CLOSES, MATTERS, MAY_BE_TAG


cdef inline bint _ends_line(uint8_t c) noexcept nogil:
    return c == b"\n" or c == b"\r"


cdef inline bint _is_word(uint8_t c) noexcept nogil:
    return <uint8_t>((c | 32) - 97) < 26 or <uint8_t>(c - 48) < 10 or c == b"_"


cdef inline Py_ssize_t _after_spaces(const uint8_t* text, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    while at < n and (text[at] == b" " or text[at] == b"\t"):
        at += 1
    return at


cdef inline bint _has(const uint8_t* text, Py_ssize_t at, Py_ssize_t n, const char* word, int length) noexcept nogil:
    return 0 <= at <= n - length and memcmp(text + at, word, length) == 0


cdef inline uint64_t _mask(const uint8_t* classes, int bit) noexcept nogil:
    """One bit of each of 64 bytes. The product moves the low bits of eight bytes into its top byte."""
    cdef uint64_t word, mask = 0
    cdef const uint8_t* c
    cdef int k
    for k in range(8):
        c = classes + 8 * k
        word = (
            <uint64_t>c[0] | <uint64_t>c[1] << 8 | <uint64_t>c[2] << 16 | <uint64_t>c[3] << 24
            | <uint64_t>c[4] << 32 | <uint64_t>c[5] << 40 | <uint64_t>c[6] << 48 | <uint64_t>c[7] << 56
        )
        mask |= ((word >> bit & 0x0101010101010101ULL) * 0x0102040810204080ULL) >> 56 << 8 * k
    return mask


cdef Py_ssize_t _skip_moves(const uint8_t* text, Py_ssize_t at, Py_ssize_t n, bint* in_comment) noexcept nogil:
    """Advance to the next byte that may matter, or to within 64 bytes of the end. ``at`` is at least 1."""
    cdef uint8_t classes[64]
    cdef uint8_t c, matters
    cdef uint64_t opens, others, inside, stops, carry = in_comment[0]
    cdef const uint8_t* window
    cdef Py_ssize_t k
    while at + 64 <= n:
        window = text + at
        for k in range(64):
            c = window[k]
            matters = (c == b"[") | (c == b";") | (c == b"%") | (c == b"-") | (<uint8_t>(c - 40) < 3)  # or ( ) *
            classes[k] = (
                (c == b"{") << OPENS | (c == b"}") << CLOSES | matters << MATTERS
                | ((c == b"[") & (window[k - 1] <= 13)) << MAY_BE_TAG
            )
        # Adding a 1 at an opening brace to a mask of all but the closing braces carries as far as the next of those.
        opens, others = _mask(classes, OPENS) | carry, ~_mask(classes, CLOSES)
        opens &= others
        inside = (((others + opens) ^ others) | opens) & others
        stops = _mask(classes, MATTERS) & ~inside | _mask(classes, MAY_BE_TAG)
        if stops:
            in_comment[0] = inside >> lowest_bit(stops) & 1
            return at + lowest_bit(stops)
        at, carry = at + 64, inside >> 63
    in_comment[0] = carry
    return at


cdef int _ending_at(const uint8_t* text, Py_ssize_t at, Py_ssize_t n) noexcept nogil:
    """The result whose hyphen is at ``at``, if it is a word of its own."""
    cdef int ending, reach = 1
    if _has(text, at - 1, n, b"1-0", 3):
        ending = WHITE_WON
    elif _has(text, at - 1, n, b"0-1", 3):
        ending = BLACK_WON
    elif _has(text, at - 3, n, b"1/2-1/2", 7):
        ending, reach = DRAWN, 3
    else:
        return NO_ENDING
    if at > reach and (_is_word(text[at - reach - 1]) or text[at - reach - 1] in b"-/"):
        return NO_ENDING
    if at + reach + 1 < n and (_is_word(text[at + reach + 1]) or text[at + reach + 1] in b"-/"):
        return NO_ENDING
    return ending


cdef int64_t _line_ends(const uint8_t* text, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Count LF, CRLF and CR from ``start``, which is at least 1, in byte-sized sums that vectorise."""
    cdef int64_t total = 0
    cdef uint8_t count
    cdef Py_ssize_t k, stop
    while start < end:
        count, stop = 0, min(start + 240, end)
        for k in range(start, stop):
            count += (text[k] == b"\r") | ((text[k] == b"\n") & (text[k - 1] != b"\r"))
        total, start = total + count, stop
    return total


cdef class Scanner:
    """Each game adds five int64 to ``rows``: White, Black, Result, its place in ``ENDINGS``, and its first line.

    The first three number the tags' bytes as ``values`` does, in which 0 stands for an absent or empty tag.
    """

    cdef readonly dict values
    cdef public bytearray rows
    cdef int64_t game[N_COLUMNS]
    cdef int seen, seen_since_gap  # a bit for each of the three tags: in this game, and since the last blank line
    cdef bint has_tags, has_moves, in_comment, comment_hides_game
    cdef int64_t depth  # of variations, whose results are not the game's
    cdef int64_t line, gap_line
    cdef const uint8_t* text
    cdef Py_ssize_t n, counted
    cdef int line_ends_since_text

    def __init__(self):
        self.values, self.rows, self.line = {b"": 0}, bytearray(), 1

    def feed(self, const uint8_t[::1] lines):
        """Scan more of the file. ``lines[0]`` is the line end before it, and only the last block may stop mid-line."""
        cdef Py_ssize_t at = 1, n = lines.shape[0]
        if n <= 1:
            return
        self.text, self.n, self.counted = &lines[0], n, 1
        while at < n:
            if self.has_moves and not self.comment_hides_game:
                at = _skip_moves(self.text, at, n, &self.in_comment)
            if at < n:
                at = self._step_in_comment(at) if self.in_comment else self._step(at)
        self._line_at(n)

    def finish(self):
        if self.in_comment:
            raise self._open_comment()
        self._end_game(UNFINISHED)

    cdef inline Py_ssize_t _step(self, Py_ssize_t at) except -1:
        cdef const uint8_t* text = self.text
        cdef uint8_t c = text[at]
        cdef int ending
        if c <= b" ":
            if c == b"\r" or (c == b"\n" and text[at - 1] != b"\r"):
                self.line_ends_since_text = min(self.line_ends_since_text + 1, 2)
            return at + 1
        if c == b"[":
            at = _after_spaces(text, at + 1, self.n)
            if at < self.n and _is_word(text[at]):
                return self._tag(at)
            at -= 1
        self.line_ends_since_text = 0
        if c == b";" or (c == b"%" and _ends_line(text[at - 1])):
            while at < self.n and not _ends_line(text[at]):
                at += 1
            return at
        if c == b"{":
            self.in_comment = True
            return at + 1
        self.has_moves = True
        if c == b"(":
            self.depth += 1
        elif c == b")":
            self.depth = max(self.depth - 1, 0)
        elif self.depth == 0 and (c == b"*" or c == b"-"):
            ending = UNFINISHED if c == b"*" else _ending_at(text, at, self.n)
            if ending != NO_ENDING:
                if not self.has_tags:
                    self.game[LINE] = self._line_at(at)
                self._end_game(ending)
        return at + 1

    cdef inline Py_ssize_t _step_in_comment(self, Py_ssize_t at) except -1:
        """A comment may quote tags. One that then opens another comment has lost its closing brace."""
        cdef uint8_t c = self.text[at]
        if c == b"}":
            self.in_comment = self.comment_hides_game = False
        elif c == b"{" and self.comment_hides_game:
            raise self._open_comment()
        elif _ends_line(self.text[at - 1]) and _has(self.text, at, self.n, b'[White "', 8):
            self.comment_hides_game = True
        return at + 1

    cdef Py_ssize_t _tag(self, Py_ssize_t name) except -1:
        """Read ``Name "value"]``. A quote that no bracket follows is part of the value, escaped or not."""
        cdef const uint8_t* text = self.text
        cdef Py_ssize_t at = name, n = self.n, length, start, bracket
        cdef int column = -1
        while at < n and (_is_word(text[at]) or text[at] in b"+#=:-"):
            at += 1
        length, at = at - name, _after_spaces(text, at, n)
        if at == n or text[at] != b'"':
            raise self._bad_tag(name)
        at = start = at + 1
        while True:
            if at >= n or _ends_line(text[at]):
                raise self._bad_tag(name)
            if text[at] == b'"':
                bracket = _after_spaces(text, at + 1, n)
                if bracket < n and text[bracket] == b"]":
                    break
            elif text[at] == b"\\" and at + 1 < n and text[at + 1] in b'\\"':
                at += 1
            at += 1
        if length == 5:
            column = WHITE if _has(text, name, n, b"White", 5) else BLACK if _has(text, name, n, b"Black", 5) else -1
        elif length == 6 and _has(text, name, n, b"Result", 6):
            column = RESULT
        self._place_tag(name, column)
        if column >= 0:
            value = (<const char*>text)[start:at]
            code = self.values.get(value)
            if code is None:
                code = self.values[value] = len(self.values)
            self.game[column] = code
        return bracket + 1

    cdef inline int _place_tag(self, Py_ssize_t at, int column) except -1:
        """A tag starts a game if it follows moves or repeats; tags since the last blank line go with a repeat."""
        cdef int k, moved, bit = 0 if column < 0 else 1 << column
        cdef int64_t carried[3]
        if self.has_moves:
            self._end_game(UNFINISHED)
        if not self.has_tags or self.line_ends_since_text == 2:
            self.seen_since_gap, self.gap_line = 0, self._line_at(at)
        if not self.has_tags:
            self.game[LINE] = self.gap_line
        if self.seen & bit:
            if self.seen_since_gap & bit:
                self.seen_since_gap, self.gap_line = 0, self._line_at(at)
            moved = self.seen_since_gap
            for k in range(3):
                carried[k] = self.game[k] if moved >> k & 1 else 0
                self.game[k] -= carried[k]
            self._end_game(UNFINISHED)
            for k in range(3):
                self.game[k] = carried[k]
            self.seen, self.game[LINE] = moved, self.gap_line
        self.seen |= bit
        self.seen_since_gap |= bit
        self.has_tags, self.line_ends_since_text = True, 0
        return 0

    cdef int _end_game(self, int ending) except -1:
        if self.has_tags or ending != UNFINISHED:
            self.game[ENDING] = ending
            self.rows += (<const char*>self.game)[:sizeof(self.game)]
        self.game[WHITE] = self.game[BLACK] = self.game[RESULT] = 0
        self.has_tags = self.has_moves = False
        self.seen = self.depth = 0
        return 0

    cdef inline int64_t _line_at(self, Py_ssize_t at) noexcept:
        self.line += _line_ends(self.text, self.counted, at)
        self.counted = at
        return self.line

    cdef _bad_tag(self, Py_ssize_t at):
        return InputError(f'line {self._line_at(at)} has a broken tag; write each as [Name "value"], on one line')

    cdef _open_comment(self):
        return InputError(f"a comment after line {max(self.game[LINE], 1)} opens with {{ and is never closed")
