"""Number distinct byte strings, straight from Arrow or NumPy buffers."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from sinkrank.matrix._native cimport check_signals, hold_threads, lowest_bit, parallel, prefetch, release_threads
from sinkrank.data._arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema
from sinkrank.data._dates cimport iso_day, split_time

cdef enum:
    LONG_COLUMN = 150_000  # rows
    UNKNOWN = -1      # the code of a string that the table lacks
    NULL_LENGTH = -1  # a null is numbered like a string, and differs from all by its length
    HEAD_WORDS = 3
    HEAD = 8 * HEAD_WORDS  # bytes
    GROUP = 32        # strings whose slots are fetched from memory together
    SEGMENT_ROWS = 4096
    MOST_SEGMENTS = 128
    CACHED_SLOTS = 16384

cdef char MASKS[2 * HEAD]  # from HEAD - k on, these keep k bytes
memset(MASKS, 255, HEAD)

ctypedef fused offset_t:
    int32_t
    int64_t

cdef enum Layout:
    FIXED_WIDTH
    OFFSETS_32
    OFFSETS_64
    VIEWS

cdef struct Key:
    uint64_t head[HEAD_WORDS]  # the first bytes, padded with zeros, which are all that most names have
    uint64_t hash
    const char* text
    Py_ssize_t length

cdef struct Slot:
    uint64_t head[HEAD_WORDS]
    int32_t length
    int32_t number  # the code plus one, and 0 in a free slot

cdef struct Known:
    void* memory
    Slot* slots      # within that, each in one cache line
    char* text       # string k is text[starts[k]:starts[k + 1]]
    int64_t* starts
    Py_ssize_t n_slots, n_strings, text_capacity, null_code
    int shift  # from a hash to a slot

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


cdef inline uint64_t _word(const char* text) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, text, sizeof(word))
    return word


cdef inline void _hash_head(const char* head, Py_ssize_t kept, Py_ssize_t length, Key* key) noexcept nogil:
    """Lengths vary too much for a branch, so a whole head is read and masked. The hash is in the high bits."""
    cdef Py_ssize_t k
    for k in range(HEAD_WORDS):
        key.head[k] = _word(head + 8 * k) & _word(MASKS + HEAD - kept + 8 * k)
    key.hash = ((key.head[0] + length) * 0x9E3779B97F4A7C15ULL + key.head[1] * 0xBF58476D1CE4E5B9ULL
                + key.head[2] * 0x94D049BB133111EBULL)
    key.length = length


cdef inline void _hash(const char* text, Py_ssize_t length, Py_ssize_t readable, Key* key) noexcept nogil:
    cdef char padded[HEAD]
    cdef uint64_t code
    cdef Py_ssize_t at, kept = max(0, min(length, <Py_ssize_t>HEAD))
    if readable < HEAD:
        memset(padded, 0, HEAD)
        if kept:
            memcpy(padded, text, kept)
    _hash_head(text if readable >= HEAD else <const char*>padded, kept, length, key)
    if length > HEAD:
        code = key.hash
        for at in range(HEAD, length - 8, 8):
            code = ((code ^ code >> 32) + _word(text + at)) * 0x9E3779B97F4A7C15ULL
        key.hash = ((code ^ code >> 32) + _word(text + length - 8)) * 0x9E3779B97F4A7C15ULL
    key.text = text


cdef inline bint _has_head(const Slot* slot, const Key* key) noexcept nogil:
    cdef uint64_t differences = <uint32_t>slot.length ^ <uint32_t>key.length
    cdef Py_ssize_t k
    for k in range(HEAD_WORDS):
        differences |= slot.head[k] ^ key.head[k]
    return differences == 0


cdef inline bint _has_rest(const char* text, const Key* key) noexcept nogil:
    cdef uint64_t differences = _word(text + key.length - 8) ^ _word(key.text + key.length - 8)
    cdef Py_ssize_t at = HEAD
    while at < key.length - 8:
        differences |= _word(text + at) ^ _word(key.text + at)
        at += 8
    return differences == 0


cdef struct Cell:
    const char* text
    Py_ssize_t length
    Py_ssize_t readable  # bytes from its start that are known to lie in its buffer


cdef inline Cell _cell(const Segment* segment, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t row = segment.first + k, end = segment.first + segment.n_rows
    if segment.layout == FIXED_WIDTH:
        return Cell(segment.cells + row * segment.width, segment.width, (end - row) * segment.width)
    cdef const void** buffers = segment.batch.buffers
    cdef const int32_t* narrow = <const int32_t*>buffers[1]
    cdef const int64_t* wide = <const int64_t*>buffers[1]
    if segment.batch.null_count and buffers[0] and not (<const uint8_t*>buffers[0])[row >> 3] >> (row & 7) & 1:
        return Cell(NULL, NULL_LENGTH, 0)
    if segment.layout == OFFSETS_32:
        return Cell(<const char*>buffers[2] + narrow[row], narrow[row + 1] - narrow[row], narrow[end] - narrow[row])
    if segment.layout == OFFSETS_64:
        return Cell(<const char*>buffers[2] + wide[row], wide[row + 1] - wide[row], wide[end] - wide[row])
    # A view is a length and then either up to 12 bytes, or a prefix, a buffer's number and an offset. The last buffer
    # holds the sizes of the others.
    cdef const int32_t* view = narrow + 4 * row
    if view[0] <= 12:
        return Cell(<const char*>(view + 1), view[0], 16 * (end - row) - 4)
    cdef const int64_t* sizes = <const int64_t*>buffers[segment.batch.n_buffers - 1]
    return Cell(<const char*>buffers[2 + view[2]] + <uint32_t>view[3], view[0], sizes[view[2]] - <uint32_t>view[3])


cdef inline void _read(const Segment* segment, Py_ssize_t k, Key* key) noexcept nogil:
    cdef Cell cell = _cell(segment, k)
    _hash(cell.text, cell.length, cell.readable, key)


cdef inline Slot* _find(const Known* known, const Key* key) noexcept nogil:
    """The slot that holds the key, or else the free one where it belongs."""
    cdef uint64_t place = key.hash >> known.shift
    cdef Slot* slot
    while True:
        slot = &known.slots[place & (known.n_slots - 1)]
        if slot.number == 0:
            return slot
        if _has_head(slot, key):
            if key.length <= HEAD or _has_rest(known.text + known.starts[slot.number - 1], key):
                return slot
        place += 1


cdef inline void _occupy(Slot* slot, const Key* key, Py_ssize_t code) noexcept nogil:
    memcpy(slot.head, key.head, HEAD)
    slot.length, slot.number = <int32_t>key.length, <int32_t>(code + 1)


cdef void* _resized(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if memory == NULL:
        with gil:
            raise MemoryError()
    return memory


cdef int _grow(Known* known) except -1 nogil:
    cdef Py_ssize_t code, start, length, n_slots = max(256, 4 * known.n_slots)
    cdef Key key
    known.starts = <int64_t*>_resized(known.starts, (n_slots // 2 + 2) * sizeof(int64_t))
    cdef char* memory = <char*>calloc(n_slots + 1, sizeof(Slot)) if n_slots <= INT32_MAX else NULL
    if memory == NULL:
        with gil:
            raise MemoryError()
    free(known.memory)
    known.memory, known.slots = memory, <Slot*>(memory + (-<size_t>memory & (sizeof(Slot) - 1)))
    known.n_slots, known.starts[0] = n_slots, 0
    known.shift = 64 - lowest_bit(n_slots)
    for code in range(known.n_strings):
        start = known.starts[code]
        length = NULL_LENGTH if code == known.null_code else known.starts[code + 1] - start
        _hash(known.text + start, length, known.starts[known.n_strings] - start, &key)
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


cdef void _look_up_groups(const Known* table, const Segment* rows, Py_ssize_t done, Py_ssize_t end) noexcept nogil:
    cdef Known known = table[0]
    cdef Segment segment = rows[0]
    cdef Key keys[GROUP]
    cdef Py_ssize_t k, n
    while done < end:
        n = min(end - done, <Py_ssize_t>GROUP)
        for k in range(n):
            _read(&segment, done + k, &keys[k])
            prefetch(&known.slots[keys[k].hash >> known.shift])
        for k in range(n):
            segment.codes[done + k] = _find(&known, &keys[k]).number - 1
        done += n


cdef inline void _look_up_short(const Known* known, const Segment* segment, const offset_t* offsets) noexcept nogil:
    """The usual column, with no null, has short names that are found in their first slot. Others take the long way."""
    cdef const char* text = <const char*>segment.batch.buffers[2]
    cdef const Slot* slots = known.slots
    cdef const Slot* slot
    cdef int32_t* codes = segment.codes
    cdef int shift = known.shift
    cdef Py_ssize_t k, length, n_quick = segment.n_rows
    cdef Key key
    if offsets[n_quick] - offsets[0] > (HEAD - 6) * n_quick:  # then too many are longer than a head
        n_quick = 0
    while n_quick and offsets[segment.n_rows] - offsets[n_quick - 1] < HEAD:
        n_quick -= 1
    for k in range(n_quick):
        length = offsets[k + 1] - offsets[k]
        if length <= HEAD:
            _hash_head(text + offsets[k], length, length, &key)
            slot = slots + (key.hash >> shift)
            if _has_head(slot, &key):  # as does a free slot for a blank, which is then unknown
                codes[k] = slot.number - 1
                continue
        _look_up_groups(known, segment, k, k + 1)
    _look_up_groups(known, segment, n_quick, segment.n_rows)


cdef void _look_up(void* context, ptrdiff_t index) noexcept nogil:
    cdef const Known* known = (<Round*>context).known
    cdef Segment segment = (<Round*>context).segments[index]
    cdef Py_ssize_t k
    cdef int32_t signs = 0
    if segment.layout in (FIXED_WIDTH, VIEWS) or segment.batch.null_count or known.n_slots > CACHED_SLOTS:
        _look_up_groups(known, &segment, 0, segment.n_rows)
    elif segment.layout == OFFSETS_32:
        _look_up_short(known, &segment, <const int32_t*>segment.batch.buffers[1] + segment.first)
    else:
        _look_up_short(known, &segment, <const int64_t*>segment.batch.buffers[1] + segment.first)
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
                    prefetch(&known.slots[keys[n].hash >> known.shift])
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
        free(self.known.memory)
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
        cdef Cell cell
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
                    cell = _cell(&segment, k)
                    text, length = cell.text, cell.length
                    while length > 0 and text[length - 1] == 0:  # the padding of a fixed width
                        length -= 1
                    length = split_time(text, length, &micros[row])
                    day = iso_day(text, length)
                    if day == day:
                        micros[row] += 86_400e6 * day
                    else:
                        _hash(text, length, cell.readable, &key)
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
