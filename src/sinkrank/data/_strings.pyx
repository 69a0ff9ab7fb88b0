"""Number distinct byte strings, straight from Arrow or NumPy buffers."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy

from sinkrank.matrix._native cimport check_signals, hold_threads, parallel, prefetch, release_threads
from sinkrank.data._arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema
from sinkrank.data._dates cimport iso_day, split_time

cdef enum:
    LONG_COLUMN = 150_000  # rows
    UNKNOWN = -1      # the code of a string that the table lacks
    NULL_LENGTH = -1  # a null is numbered like a string, and differs from all by its length
    GROUP = 32        # strings whose slots are fetched from memory together
    SEGMENT_ROWS = 4096
    MOST_SEGMENTS = 128
    CACHED_SLOTS = 16384

cdef enum Layout:
    FIXED_WIDTH
    OFFSETS_32
    OFFSETS_64
    VIEWS

cdef struct Key:
    uint64_t head, tail  # the first and last eight bytes, which settle most comparisons without following text
    uint64_t place
    const char* text
    Py_ssize_t length

cdef struct Slot:
    uint64_t head, tail
    int32_t length
    int32_t number  # the code plus one, and 0 in a free slot

cdef struct Known:
    Slot* slots
    char* text       # string k is text[starts[k]:starts[k + 1]]
    int64_t* starts
    Py_ssize_t n_slots, n_strings, text_capacity, null_code

cdef struct Segment:
    Layout layout
    const ArrowArray* batch
    const char* cells  # for FIXED_WIDTH
    Py_ssize_t width, first, n_rows
    int32_t* codes
    bint has_unknown

cdef struct Round:
    const Known* known
    Segment segments[MOST_SEGMENTS]


cdef inline uint64_t _word(const char* text, size_t size) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, text, size)
    return word


cdef inline void _hash(const char* text, Py_ssize_t length, Key* key) noexcept nogil:
    cdef uint64_t head = 0, tail = 0, code
    cdef Py_ssize_t at = 8
    if length >= 8:
        head, tail = _word(text, 8), _word(text + length - 8, 8)
    elif length >= 4:
        head, tail = _word(text, 4), _word(text + length - 4, 4)
    elif length > 0:
        head, tail = _word(text, 1) + 256 * _word(text + (length >> 1), 1), _word(text + length - 1, 1)
    code = (head ^ <uint64_t>length) * 0x9E3779B97F4A7C15ULL
    while at < length - 8:
        code = ((code ^ code >> 32) + _word(text + at, 8)) * 0x9E3779B97F4A7C15ULL
        at += 8
    code = ((code ^ code >> 32) + tail) * 0xBF58476D1CE4E5B9ULL
    key.place = ((code ^ code >> 29) * 0x94D049BB133111EBULL) >> 32
    key.head, key.tail, key.text, key.length = head, tail, text, length


cdef inline const char* _cell(const Segment* segment, Py_ssize_t k, Py_ssize_t* size) noexcept nogil:
    cdef Py_ssize_t row = segment.first + k, length
    cdef const char* text
    cdef const int32_t* narrow
    cdef const int64_t* wide
    cdef const void** buffers
    if segment.layout == FIXED_WIDTH:
        text, length = segment.cells + row * segment.width, segment.width
    else:
        buffers = segment.batch.buffers
        narrow, wide = <const int32_t*>buffers[1], <const int64_t*>buffers[1]
        if segment.batch.null_count and buffers[0] and not (<const uint8_t*>buffers[0])[row >> 3] >> (row & 7) & 1:
            text, length = NULL, NULL_LENGTH
        elif segment.layout == OFFSETS_32:
            text, length = <const char*>buffers[2] + narrow[row], narrow[row + 1] - narrow[row]
        elif segment.layout == OFFSETS_64:
            text, length = <const char*>buffers[2] + wide[row], wide[row + 1] - wide[row]
        else:  # a view is a length and then either up to 12 bytes, or a prefix, a buffer's number and an offset
            text, length = <const char*>&narrow[4 * row + 1], narrow[4 * row]
            if length > 12:
                text = <const char*>buffers[2 + narrow[4 * row + 2]] + <uint32_t>narrow[4 * row + 3]
    size[0] = length
    return text


cdef inline void _read(const Segment* segment, Py_ssize_t k, Key* key) noexcept nogil:
    cdef Py_ssize_t length
    cdef const char* text = _cell(segment, k, &length)
    _hash(text, length, key)


cdef inline Slot* _find(const Known* known, const Key* key) noexcept nogil:
    """The slot that holds the key, or else the free one where it belongs."""
    cdef uint64_t place = key.place, differences
    cdef Py_ssize_t at
    cdef Slot* slot
    while True:
        slot = &known.slots[place & (known.n_slots - 1)]
        if slot.number == 0:
            return slot
        if slot.head == key.head and slot.tail == key.tail and slot.length == <int32_t>key.length:
            differences, at = 0, 8
            while at < key.length - 8:
                differences |= _word(key.text + at, 8) ^ _word(known.text + known.starts[slot.number - 1] + at, 8)
                at += 8
            if not differences:
                return slot
        place += 1


cdef inline void _occupy(Slot* slot, const Key* key, Py_ssize_t code) noexcept nogil:
    slot.head, slot.tail, slot.length, slot.number = key.head, key.tail, <int32_t>key.length, <int32_t>(code + 1)


cdef void* _resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory


cdef int _grow(Known* known) except -1 nogil:
    cdef Py_ssize_t code, start, n_slots = max(256, 4 * known.n_slots)
    cdef Key key
    known.starts = <int64_t*>_resized(known.starts, (n_slots // 2 + 2) * sizeof(int64_t))
    cdef Slot* slots = <Slot*>calloc(n_slots, sizeof(Slot)) if n_slots <= INT32_MAX else NULL
    if slots == NULL:
        with gil:
            raise MemoryError()
    free(known.slots)
    known.slots, known.n_slots, known.starts[0] = slots, n_slots, 0
    for code in range(known.n_strings):
        start = known.starts[code]
        _hash(known.text + start, NULL_LENGTH if code == known.null_code else known.starts[code + 1] - start, &key)
        _occupy(_find(known, &key), &key, code)
    return 0


cdef int32_t _insert(Known* known, const Key* key) except -1 nogil:
    cdef Slot* slot = _find(known, key)
    if slot.number:
        return slot.number - 1
    cdef Py_ssize_t code = known.n_strings, start = known.starts[code], end = start + max(key.length, 0)
    if end > known.text_capacity:
        known.text = <char*>_resized(known.text, 2 * end)
        known.text_capacity = 2 * end
    if end > start:
        memcpy(known.text + start, key.text, key.length)
    if key.length == NULL_LENGTH:
        known.null_code = code
    _occupy(slot, key, code)
    known.starts[code + 1], known.n_strings = end, code + 1
    # A collision costs a mispredicted branch, so a table that fits the cache is kept nearly empty.
    if (16 if known.n_slots < CACHED_SLOTS else 2) * known.n_strings >= known.n_slots:
        _grow(known)
    return <int32_t>code


cdef void _look_up(void* context, ptrdiff_t index) noexcept nogil:
    cdef Known known = (<Round*>context).known[0]
    cdef Segment segment = (<Round*>context).segments[index]
    cdef Key keys[GROUP]
    cdef Key key
    cdef Py_ssize_t k, n, done = 0
    cdef int32_t signs = 0
    if known.n_slots <= CACHED_SLOTS:
        for k in range(segment.n_rows):
            _read(&segment, k, &key)
            segment.codes[k] = _find(&known, &key).number - 1
    else:
        while done < segment.n_rows:
            n = min(segment.n_rows - done, <Py_ssize_t>GROUP)
            for k in range(n):
                _read(&segment, done + k, &keys[k])
                prefetch(&known.slots[keys[k].place & (known.n_slots - 1)])
            for k in range(n):
                segment.codes[done + k] = _find(&known, &keys[k]).number - 1
            done += n
    for k in range(segment.n_rows):
        signs |= segment.codes[k]
    (<Round*>context).segments[index].has_unknown = signs < 0


cdef int _number(Known* known, Round* job, Py_ssize_t n_segments) except -1 nogil:
    """Threads look up the known strings. One then adds the others in order, so the threads do not show in a code."""
    cdef Py_ssize_t index, k, n, row, n_rows = 0
    cdef Segment* segment
    cdef Key keys[GROUP]
    cdef Py_ssize_t rows[GROUP]
    for index in range(n_segments):
        n_rows += job.segments[index].n_rows
    # A short column is usually one block of a file, and then the other processors are busy splitting the next.
    parallel(_look_up, job, n_segments, 5.0 * n_rows if n_rows >= LONG_COLUMN else 0)
    for index in range(n_segments):
        segment, row = &job.segments[index], 0
        while segment.has_unknown and row < segment.n_rows:
            n = 0
            while n < GROUP and row < segment.n_rows:
                if segment.codes[row] == UNKNOWN:
                    _read(segment, row, &keys[n])
                    prefetch(&known.slots[keys[n].place & (known.n_slots - 1)])
                    rows[n] = row
                    n += 1
                row += 1
            for k in range(n):
                segment.codes[rows[k]] = _insert(known, &keys[k])
    return check_signals()


cdef class Strings:
    """A column of byte strings."""

    cdef Layout layout
    cdef ArrowArray* batches
    cdef const char* cells
    cdef Py_ssize_t n_batches, n_rows, width
    cdef object owner

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(self.n_batches):
            self.batches[k].release(&self.batches[k])
        free(self.batches)

    @staticmethod
    def from_cells(const uint8_t[:, ::1] cells):
        """Each row of ``cells``, which is not empty, is one string."""
        cdef Strings self = Strings()
        self.owner, self.layout, self.cells = cells, FIXED_WIDTH, <const char*>&cells[0, 0]
        self.n_rows, self.width = cells.shape[0], cells.shape[1]
        return self

    @staticmethod
    def from_arrow(capsule):
        """Take over the batches of an Arrow stream, or return None if they are not text."""
        cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
        cdef ArrowSchema schema
        cdef Strings self = Strings()
        if stream.get_schema(stream, &schema):
            raise OSError("an Arrow column could not give its type")
        layout = {b"u": OFFSETS_32, b"U": OFFSETS_64, b"vu": VIEWS}.get(<bytes>schema.format)
        schema.release(&schema)
        if layout is None:
            return None
        self.owner, self.layout = capsule, layout
        while True:
            self.batches = <ArrowArray*>_resized(self.batches, (self.n_batches + 1) * sizeof(ArrowArray))
            if stream.get_next(stream, &self.batches[self.n_batches]):
                raise OSError("an Arrow column could not give its rows")
            if self.batches[self.n_batches].release == NULL:
                return self
            self.n_rows += self.batches[self.n_batches].length
            self.n_batches += 1


cdef class Table:
    """Numbers strings in the order met, over any number of columns. It keeps its own copy of each."""

    cdef Known known

    def __cinit__(self):
        self.known.null_code = UNKNOWN
        self.known.text = <char*>_resized(NULL, 1)
        _grow(&self.known)

    def __dealloc__(self):
        free(self.known.slots)
        free(self.known.text)
        free(self.known.starts)

    def add(self, list columns):
        """Return the codes of each of these ``Strings``."""
        cdef Strings column
        cdef Round job
        cdef Segment segment
        cdef int32_t[::1] codes
        cdef Py_ssize_t batch, end, done, n_segments = 0
        cdef Py_ssize_t limit = MOST_SEGMENTS if self.known.n_strings else 1  # early rounds find little, so are short
        cdef list arrays = []
        job.known = &self.known
        hold_threads()
        try:
            for column in columns:
                arrays.append(np.empty(column.n_rows, np.int32))
                codes, done = arrays[len(arrays) - 1], 0
                segment.layout, segment.cells, segment.width = column.layout, column.cells, column.width
                for batch in range(1 if column.layout == FIXED_WIDTH else column.n_batches):
                    segment.batch, segment.first, end = NULL, 0, column.n_rows
                    if column.layout != FIXED_WIDTH:
                        segment.batch = &column.batches[batch]
                        segment.first, end = segment.batch.offset, segment.batch.offset + segment.batch.length
                    while segment.first < end:
                        segment.n_rows, segment.codes = min(end - segment.first, <Py_ssize_t>SEGMENT_ROWS), &codes[done]
                        job.segments[n_segments] = segment
                        n_segments, done = n_segments + 1, done + segment.n_rows
                        segment.first += segment.n_rows
                        if n_segments == limit:
                            with nogil:
                                _number(&self.known, &job, n_segments)
                            n_segments, limit = 0, min(2 * limit, <Py_ssize_t>MOST_SEGMENTS)
            with nogil:
                _number(&self.known, &job, n_segments)
        finally:
            release_threads()
        return arrays

    def add_dates(self, Strings column):
        """Return each cell's microseconds since 1970 and the code -1, if its day is in ISO 8601. Otherwise return those
        since midnight, and the code of the text before the time. Timestamps seldom repeat, but their days do.
        """
        found = np.empty(column.n_rows), np.full(column.n_rows, UNKNOWN, np.int32)
        cdef double[::1] micros = found[0]
        cdef int32_t[::1] codes = found[1]
        cdef Segment segment
        cdef Key key
        cdef const char* text
        cdef double day
        cdef Py_ssize_t batch, k, length, row = 0
        segment.layout, segment.cells, segment.width = column.layout, column.cells, column.width
        for batch in range(1 if column.layout == FIXED_WIDTH else column.n_batches):
            segment.batch, segment.first, segment.n_rows = NULL, 0, column.n_rows
            if column.layout != FIXED_WIDTH:
                segment.batch = &column.batches[batch]
                segment.first, segment.n_rows = segment.batch.offset, segment.batch.length
            with nogil:
                for k in range(segment.n_rows):
                    text = _cell(&segment, k, &length)
                    while length > 0 and text[length - 1] == 0:  # the padding of a fixed width
                        length -= 1
                    length = split_time(text, length, &micros[row])
                    day = iso_day(text, length)
                    if day == day:
                        micros[row] += 86_400e6 * day
                    else:
                        _hash(text, length, &key)
                        codes[row] = _insert(&self.known, &key)
                    row += 1
                check_signals()
        return found

    def joined(self, Py_ssize_t first):
        """The strings from code ``first`` on, end to end."""
        return self.known.text[self.known.starts[first]:self.known.starts[self.known.n_strings]]

    def texts(self, Py_ssize_t first=0):
        """The text of each code from ``first`` on, with None for a null."""
        cdef Known* known = &self.known
        cdef list texts = [None] * (known.n_strings - first)
        cdef Py_ssize_t code
        for code in range(first, known.n_strings):
            if code != known.null_code:
                texts[code - first] = known.text[known.starts[code]:known.starts[code + 1]].decode("utf-8")
            if code & 0xFFFF == 0xFFFF:
                check_signals()
        return texts
