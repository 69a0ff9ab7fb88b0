"""The parts of dates that seldom repeat: a day in ISO 8601, and the time that follows a day in any spelling."""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp


cdef inline bint _is_digit(char c) noexcept nogil:
    return <uint8_t>(c - 48) < 10


cdef inline int _two_digits(const char* text, int most) noexcept nogil:
    """Their value, or a large negative number if they are no digits or exceed ``most``."""
    cdef int value = 10 * (text[0] - 48) + text[1] - 48
    return value if _is_digit(text[0]) and _is_digit(text[1]) and value <= most else -100_000


cdef inline double iso_day(const char* text, Py_ssize_t n) noexcept nogil:
    """The days from 1970 to a date such as 2024-03-01, or NaN for any other text."""
    if n != 10 or text[4] != b"-" or text[7] != b"-":
        return NAN
    cdef int year = 100 * _two_digits(text, 99) + _two_digits(text + 2, 99)
    cdef int month = _two_digits(text + 5, 12), day = _two_digits(text + 8, 31)
    if year < 1 or month < 1 or day < 1:
        return NAN
    if day > 28 and day > (
        28 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)) if month == 2 else 30 + (month + month // 8) % 2
    ):
        return NAN
    # In a year that starts in March the leap day comes last, and every five months have 153 days.
    year, month = year - (month < 3), month + (9 if month < 3 else -3)
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719_469


cdef inline Py_ssize_t split_time(const char* text, Py_ssize_t n, double* micros) noexcept nogil:
    """Read a final time such as 6:30 PM or 18:30:00.25+01:00 as microseconds in UTC. Returns the length of the rest.

    If the text ends in no such time, that is all of it, and the microseconds are 0.
    """
    cdef Py_ssize_t colon = 8, start, at
    cdef int hours, minutes, seconds = 0, zone = 0
    cdef int64_t fraction = 0, digit_worth = 100_000
    micros[0] = 0
    while colon + 2 < n and text[colon] != b":":
        colon += 1
    if colon + 2 >= n or not _is_digit(text[colon - 1]):
        return n
    start, at = colon - 1 - _is_digit(text[colon - 2]), colon + 3
    hours = _two_digits(text + start, 23) if start == colon - 2 else text[start] - 48
    minutes = _two_digits(text + colon + 1, 59)
    if at + 3 <= n and text[at] == b":":
        seconds, at = _two_digits(text + at + 1, 59), at + 3
        if at + 1 < n and text[at] == b".":
            at += 1
            while at < n and _is_digit(text[at]):
                fraction, digit_worth, at = fraction + digit_worth * (text[at] - 48), digit_worth // 10, at + 1
    at += at < n and text[at] == b" "
    if at + 2 <= n and text[at] in b"AaPp" and text[at + 1] in b"Mm" and hours >= 0:
        hours, at = hours % 12 + 12 * (text[at] in b"Pp"), at + 2
        at += at < n and text[at] == b" "
    if n == at + 1 and text[at] == b"Z":
        at = n
    elif n == at + 3 and (memcmp(text + at, b"UTC", 3) == 0 or memcmp(text + at, b"GMT", 3) == 0):
        at = n
    elif (n == at + 3 or n == at + 5 or (n == at + 6 and text[at + 3] == b":")) and text[at] in b"+-":
        zone = 60 * _two_digits(text + at + 1, 23) + (_two_digits(text + n - 2, 59) if n > at + 3 else 0)
        if zone >= 0:
            zone, at = zone if text[at] == b"+" else -zone, n
    if at != n or hours < 0 or minutes < 0 or seconds < 0 or text[start - 1] not in b"T ":
        return n
    micros[0] = 1e6 * (60 * (60 * hours + minutes - zone) + seconds) + fraction
    return start - 1
