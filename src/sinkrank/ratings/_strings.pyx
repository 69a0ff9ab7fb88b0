"""Number the distinct byte strings of a column, straight from its Arrow or NumPy buffers."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy

from sinkrank.matrix._native cimport parallel
from sinkrank.ratings._arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema


cdef enum Layout:
    FIXED_WIDTH
    OFFSETS_32
    OFFSETS_64
    VIEWS


cdef struct Slot:
    uint64_t head, tail  # the first and last eight bytes, which settle most comparisons without following text
    const char* text     # NULL in a free slot
    int32_t length, code


cdef struct Column:
    Layout layout
    ArrowArray* batches
    Py_ssize_t n_batches, n_rows
    const char* cells  # for FIXED_WIDTH
    Py_ssize_t width
    int32_t* codes
    Slot* slots
    Py_ssize_t n_slots, n_distinct
    bint is_out_of_memory


cdef inline uint64_t _word(const char* text, size_t size) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, text, size)
    return word


cdef inline Slot* _find(Slot* slots, Py_ssize_t n_slots, const Slot* key) noexcept nogil:
    """The slot that holds the key, or else the free one where it belongs."""
    cdef uint64_t code = (key.head ^ <uint64_t>key.length) * 0x9E3779B97F4A7C15ULL, differences
    cdef Py_ssize_t at, place
    cdef Slot* slot
    for at in range(8, key.length - 8, 8):
        code = ((code ^ code >> 32) + _word(key.text + at, 8)) * 0x9E3779B97F4A7C15ULL
    code = ((code ^ code >> 32) + key.tail) * 0xBF58476D1CE4E5B9ULL
    place = ((code ^ code >> 29) * 0x94D049BB133111EBULL) >> 32
    while True:
        slot = &slots[place & (n_slots - 1)]
        if slot.text == NULL:
            return slot
        if slot.head == key.head and slot.tail == key.tail and slot.length == key.length:
            differences = 0
            for at in range(8, key.length - 8, 8):
                differences |= _word(key.text + at, 8) ^ _word(slot.text + at, 8)
            if not differences:
                return slot
        place += 1


cdef bint _grow(Column* column) noexcept nogil:
    cdef Py_ssize_t k, n_slots = max(256, 4 * column.n_slots)
    cdef Slot* slots = <Slot*>calloc(n_slots, sizeof(Slot))
    if slots == NULL:
        column.is_out_of_memory = True
        return False
    for k in range(column.n_slots):
        if column.slots[k].text != NULL:
            _find(slots, n_slots, &column.slots[k])[0] = column.slots[k]
    free(column.slots)
    column.slots, column.n_slots = slots, n_slots
    return True


cdef inline int32_t _code(Column* column, const char* text, Py_ssize_t length) noexcept nogil:
    cdef Slot key
    key.text, key.length = text, <int32_t>length
    if length >= 8:
        key.head, key.tail = _word(text, 8), _word(text + length - 8, 8)
    elif length >= 4:
        key.head, key.tail = _word(text, 4), _word(text + length - 4, 4)
    elif length:
        key.head, key.tail = _word(text, 1) + 256 * _word(text + length // 2, 1), _word(text + length - 1, 1)
    else:
        key.head, key.tail, key.text = 0, 0, ""
    # A collision costs a mispredicted branch, so a table that fits the cache is kept nearly empty.
    if (16 if column.n_slots < 16384 else 2) * column.n_distinct >= column.n_slots and not _grow(column):
        return -1
    cdef Slot* slot = _find(column.slots, column.n_slots, &key)
    if slot.text == NULL:
        key.code = column.n_distinct
        slot[0] = key
        column.n_distinct += 1
    return slot.code


cdef void _encode_batch(Column* column, const ArrowArray* batch, int32_t* codes) noexcept nogil:
    cdef const uint8_t* is_valid = <const uint8_t*>batch.buffers[0] if batch.null_count else NULL
    cdef const int32_t* narrow = <const int32_t*>batch.buffers[1]
    cdef const int64_t* wide = <const int64_t*>batch.buffers[1]
    cdef const char* text
    cdef Py_ssize_t k, row, length
    for k in range(batch.length):
        row = batch.offset + k
        if column.is_out_of_memory or (is_valid != NULL and not is_valid[row >> 3] >> (row & 7) & 1):
            codes[k] = -1
            continue
        if column.layout == OFFSETS_32:
            text, length = <const char*>batch.buffers[2] + narrow[row], narrow[row + 1] - narrow[row]
        elif column.layout == OFFSETS_64:
            text, length = <const char*>batch.buffers[2] + wide[row], wide[row + 1] - wide[row]
        else:  # a view is a length and then either up to 12 bytes, or a prefix, a buffer's number and an offset
            text, length = <const char*>&narrow[4 * row + 1], narrow[4 * row]
            if length > 12:
                text = <const char*>batch.buffers[2 + narrow[4 * row + 2]] + <uint32_t>narrow[4 * row + 3]
        codes[k] = _code(column, text, length)


cdef void _encode_column(void* context, ptrdiff_t index) noexcept nogil:
    cdef Column column = (<Column**>context)[index][0]
    cdef Py_ssize_t k, done = 0
    if column.layout == FIXED_WIDTH:
        for k in range(column.n_rows):
            if not column.is_out_of_memory:
                column.codes[k] = _code(&column, column.cells + k * column.width, column.width)
    for k in range(column.n_batches):
        _encode_batch(&column, &column.batches[k], column.codes + done)
        done += column.batches[k].length
    (<Column**>context)[index][0] = column


cdef class Strings:
    """A column of byte strings. After ``encode``, ``codes`` numbers the distinct ones, with -1 for a null."""

    cdef Column column
    cdef object owner
    cdef readonly object codes

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(self.column.n_batches):
            self.column.batches[k].release(&self.column.batches[k])
        free(self.column.batches)
        free(self.column.slots)

    @staticmethod
    def from_cells(const uint8_t[:, ::1] cells):
        """Each row of ``cells``, which is not empty, is one string."""
        cdef Strings self = Strings()
        self.owner = cells
        self.column.layout, self.column.cells = FIXED_WIDTH, <const char*>&cells[0, 0]
        self.column.n_rows, self.column.width = cells.shape[0], cells.shape[1]
        return self

    @staticmethod
    def from_arrow(capsule):
        """Take over the batches of an Arrow stream, or return None if they are not text."""
        cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
        cdef ArrowSchema schema
        cdef ArrowArray* batches
        cdef Strings self = Strings()
        if stream.get_schema(stream, &schema):
            raise OSError("an Arrow column could not give its type")
        layout = {b"u": OFFSETS_32, b"U": OFFSETS_64, b"vu": VIEWS}.get(<bytes>schema.format)
        schema.release(&schema)
        if layout is None:
            return None
        self.owner, self.column.layout = capsule, layout
        while True:
            batches = <ArrowArray*>realloc(self.column.batches, (self.column.n_batches + 1) * sizeof(ArrowArray))
            if batches == NULL:
                raise MemoryError()
            self.column.batches = batches
            if stream.get_next(stream, &batches[self.column.n_batches]):
                raise OSError("an Arrow column could not give its rows")
            if batches[self.column.n_batches].release == NULL:
                return self
            self.column.n_rows += batches[self.column.n_batches].length
            self.column.n_batches += 1

    def first_rows(self):
        """For cells: the row in which each code first appears."""
        array = np.empty(self.column.n_distinct, np.int64)
        cdef int64_t[::1] rows = array
        cdef Slot slot
        cdef Py_ssize_t k
        for k in range(self.column.n_slots):
            slot = self.column.slots[k]
            if slot.text != NULL:
                rows[slot.code] = (slot.text - self.column.cells) // self.column.width
        return array

    def distinct(self):
        """For Arrow: the text of each code."""
        cdef list texts = [None] * self.column.n_distinct
        cdef Slot slot
        cdef Py_ssize_t k
        for k in range(self.column.n_slots):
            slot = self.column.slots[k]
            if slot.text != NULL:
                texts[slot.code] = slot.text[:slot.length].decode("utf-8")
        return texts


def encode(list columns):
    """Fill in the codes of several ``Strings``, one to a thread."""
    cdef Strings strings
    cdef int32_t[::1] codes
    cdef Py_ssize_t k, n_columns = len(columns), total = 0
    cdef Column** jobs = <Column**>malloc((n_columns + 1) * sizeof(Column*))
    if jobs == NULL:
        raise MemoryError()
    try:
        for k, strings in enumerate(columns):
            codes = strings.codes = np.empty(strings.column.n_rows, np.int32)
            strings.column.codes = &codes[0] if codes.shape[0] else NULL
            jobs[k] = &strings.column
            total += codes.shape[0]
        with nogil:
            parallel(_encode_column, jobs, n_columns, 8.0 * total)
        for k in range(n_columns):
            if jobs[k].is_out_of_memory:
                raise MemoryError()
    finally:
        free(jobs)
