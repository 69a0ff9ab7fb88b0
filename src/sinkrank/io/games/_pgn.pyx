"""Find each game's tags and result in PGN, passing over the moves 64 bytes at a time.

The scanner keeps the GIL, because a dict numbers the tag values; its caller feeds it small blocks.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from sinkrank.errors import InputError

from sinkrank.matrix._native cimport lowest_bit

ENDINGS = ("*", "1-0", "0-1", "1/2-1/2")
HAS_MOVES = -1

cdef enum:
    MOST_TAGS = 24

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
    while at < n and (text[at] == b" " or text[at] == b"\t" or _ends_line(text[at])):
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
    """Each game adds int64s to ``rows``: its ``tags``, its comment, its place in ``ENDINGS``, and its first line.

    The tags, of which the first three are White, Black and Result, and the comment number their bytes as ``values``
    does, in which 0 stands for none. The comment is the first line of the game's first, or else ``HAS_MOVES``.
    """

    cdef readonly dict values
    cdef public bytearray rows
    cdef list tags
    cdef bytes comment
    cdef const char* names[MOST_TAGS]
    cdef Py_ssize_t lengths[MOST_TAGS]
    cdef int64_t game[MOST_TAGS + 3]
    cdef int n_tags, seen, seen_since_gap  # a bit for each tag: in this game, and since the last blank line
    cdef bint has_tags, has_movetext, has_moves, in_comment, comment_hides_game, is_last
    cdef int64_t depth  # of variations, whose results are not the game's
    cdef int64_t line, gap_line, game_line
    cdef const uint8_t* text
    cdef Py_ssize_t n, counted
    cdef int line_ends_since_text

    def __init__(self, list tags):
        if len(tags) > MOST_TAGS:
            raise InputError(f"at most {MOST_TAGS} tags can be read")
        self.values, self.rows, self.line, self.tags, self.n_tags = {b"": 0}, bytearray(), 1, tags, len(tags)
        for k, tag in enumerate(tags):
            self.names[k], self.lengths[k] = <bytes>tag, len(tag)

    def feed(self, const uint8_t[::1] text, Py_ssize_t end, bint is_last):
        """Scan ``text[1:end]``, which follows ``text[0]`` and is whole lines unless it is the last.

        Returns how far it got: a tag that runs on past the end is left for the next call.
        """
        cdef Py_ssize_t at = 1
        self.text, self.n, self.counted, self.is_last = &text[0], end, 1, is_last
        while at < self.n:
            if self.has_moves and not self.comment_hides_game:
                at = _skip_moves(self.text, at, self.n, &self.in_comment)
            if at < self.n:
                at = self._step_in_comment(at) if self.in_comment else self._step(at)
        self._line_at(self.n)
        if is_last and self.in_comment:
            raise self._open_comment()
        if is_last:
            self._end_game(UNFINISHED)
        return self.n

    cdef inline Py_ssize_t _step(self, Py_ssize_t at) except -1:
        cdef const uint8_t* text = self.text
        cdef uint8_t c = text[at]
        cdef Py_ssize_t end
        cdef int ending
        if c <= b" ":
            if c == b"\r" or (c == b"\n" and text[at - 1] != b"\r"):
                self.line_ends_since_text = min(self.line_ends_since_text + 1, 2)
            return at + 1
        if c == b"[":
            return self._tag(at)
        self.line_ends_since_text = 0
        if c == b";" or (c == b"%" and _ends_line(text[at - 1])):
            while at < self.n and not _ends_line(text[at]):
                at += 1
            return at
        if c == b"{":
            self.in_comment, end = True, at + 1
            if not self.has_moves and self.comment is None:
                while end < self.n and text[end] != b"}" and not _ends_line(text[end]):
                    end += 1
                self.comment = (<const char*>text)[at + 1:end]
            return at + 1
        self.has_movetext = True
        self.has_moves |= <uint8_t>((c | 32) - 97) < 26  # every move has a letter, and no result has
        if c == b"(":
            self.depth += 1
        elif c == b")":
            self.depth = max(self.depth - 1, 0)
        elif self.depth == 0 and (c == b"*" or c == b"-"):
            ending = UNFINISHED if c == b"*" else _ending_at(text, at, self.n)
            if ending != NO_ENDING:
                if not self.has_tags:
                    self.game_line = self._line_at(at)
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

    cdef Py_ssize_t _tag(self, Py_ssize_t opening) except -1:
        """Read ``[Name "value"]``, whose parts may be on different lines. A broken tag matters only if it is wanted.

        A quotation mark that no bracket follows is part of the value, escaped or not.
        """
        cdef const uint8_t* text = self.text
        cdef Py_ssize_t n = self.n, name = _after_spaces(text, opening + 1, n), at = name, start, bracket = 0
        cdef int k, column = -1
        while at < n and (_is_word(text[at]) or (at > name and text[at] in b"+#=:-")):
            at += 1
        for k in range(self.n_tags):
            if at - name == self.lengths[k] and _has(text, name, n, self.names[k], self.lengths[k]):
                column = k
        start = at = _after_spaces(text, at, n) + 1
        while start <= n and start > name + 1 and text[start - 1] == b'"' and at < n and not _ends_line(text[at]):
            if text[at] == b'"':
                bracket = _after_spaces(text, at + 1, n)
                if bracket == n or text[bracket] == b"]":
                    break
                bracket = 0
            elif text[at] == b"\\" and at + 1 < n and text[at + 1] in b'\\"':
                at += 1
            at += 1
        if (start > n or bracket == n) and not self.is_last:
            self.n = opening
            return opening
        if 0 < bracket < n:
            self._place_tag(opening, column)
            if column >= 0:
                self.game[column] = self._number((<const char*>text)[start:at])
            return bracket + 1
        if column >= 0:
            raise InputError(f'line {self._line_at(opening)} has a broken tag; write each as [Name "value"]')
        self.line_ends_since_text = 0
        while opening < n and not _ends_line(text[opening]) and text[opening] != b"]":
            opening += 1
        return opening + (opening < n and text[opening] == b"]")

    cdef int64_t _number(self, bytes value) except -1:
        code = self.values.get(value)
        if code is None:
            code = self.values[value] = len(self.values)
        return code

    cdef inline int _place_tag(self, Py_ssize_t at, int column) except -1:
        """A tag starts a game if it follows moves or repeats; tags since the last blank line go with a repeat."""
        cdef int k, moved, bit = 0 if column < 0 else 1 << column
        cdef int64_t carried[MOST_TAGS]
        if self.has_movetext:
            self._end_game(UNFINISHED)
        if not self.has_tags or self.line_ends_since_text == 2:
            self.seen_since_gap, self.gap_line = 0, self._line_at(at)
        if not self.has_tags:
            self.game_line = self.gap_line
        if self.seen & bit:
            if self.seen_since_gap & bit:
                self.seen_since_gap, self.gap_line = 0, self._line_at(at)
            moved = self.seen_since_gap
            for k in range(self.n_tags):
                carried[k] = self.game[k] if moved >> k & 1 else 0
                self.game[k] -= carried[k]
            self._end_game(UNFINISHED)
            for k in range(self.n_tags):
                self.game[k] = carried[k]
            self.seen, self.game_line = moved, self.gap_line
        self.seen |= bit
        self.seen_since_gap |= bit
        self.has_tags, self.line_ends_since_text = True, 0
        return 0

    cdef int _end_game(self, int ending) except -1:
        if self.has_tags or ending != UNFINISHED:
            self.game[self.n_tags] = -1 if self.has_moves else self._number(self.comment or b"")
            self.game[self.n_tags + 1], self.game[self.n_tags + 2] = ending, self.game_line
            self.rows += (<const char*>self.game)[:(self.n_tags + 3) * sizeof(int64_t)]
        memset(self.game, 0, self.n_tags * sizeof(int64_t))
        self.has_tags = self.has_movetext = self.has_moves = False
        self.comment = None
        self.seen = self.depth = 0
        return 0

    cdef inline int64_t _line_at(self, Py_ssize_t at) noexcept:
        self.line += _line_ends(self.text, self.counted, at)
        self.counted = at
        return self.line

    cdef _open_comment(self):
        return InputError(f"a comment after line {max(self.game_line, 1)} opens with {{ and is never closed")
