"""Dates and timestamps in ISO 8601, such as 2024-03-01 and 2024-03-01T18:30:00.25+01:00."""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t


cdef inline int _two_digits(const char* text, int most) noexcept nogil:
    """Their value, or a large negative number if they are no digits or exceed ``most``."""
    cdef uint8_t tens = text[0] - 48, ones = text[1] - 48
    return 10 * tens + ones if tens < 10 and ones < 10 and 10 * tens + ones <= most else -100_000


cdef inline double iso_days(const char* text, Py_ssize_t n) noexcept nogil:
    """The days since 1970 in UTC, or NaN for any other text."""
    if n < 10 or text[4] != b"-" or text[7] != b"-":
        return NAN
    cdef int year = 100 * _two_digits(text, 99) + _two_digits(text + 2, 99)
    cdef int month = _two_digits(text + 5, 12), day = _two_digits(text + 8, 31), minutes = 0, seconds = 0, zone = 0
    cdef int64_t micros = 0, digit_worth = 100_000
    cdef Py_ssize_t at = 10
    if year < 1 or month < 1 or day < 1:
        return NAN
    if day > 28 and day > (
        28 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)) if month == 2 else 30 + (month + month // 8) % 2
    ):
        return NAN
    if n >= 16 and text[10] in b"T " and text[13] == b":":
        minutes, at = 60 * _two_digits(text + 11, 23) + _two_digits(text + 14, 59), 16
        if n >= 19 and text[16] == b":":
            seconds, at = _two_digits(text + 17, 59), 19
        if at == 19 and n > 20 and text[19] == b".":
            at += 1
            while at < n and <uint8_t>(text[at] - 48) < 10:
                micros, digit_worth, at = micros + digit_worth * (text[at] - 48), digit_worth // 10, at + 1
        if n == at + 1 and text[at] == b"Z":
            at = n
        elif n == at + 6 and text[at] in b"+-" and text[at + 3] == b":":
            zone = 60 * _two_digits(text + at + 1, 23) + _two_digits(text + at + 4, 59)
            if zone >= 0:
                zone, at = zone if text[at] == b"+" else -zone, n
    if at != n or minutes < 0 or seconds < 0:
        return NAN
    # In a year that starts in March the leap day comes last, and every five months have 153 days.
    year, month = year - (month < 3), month + (9 if month < 3 else -3)
    cdef int64_t days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719_469
    return <double>(1_000_000 * (60 * (1440 * days + minutes - zone) + seconds) + micros) / 86_400e6
