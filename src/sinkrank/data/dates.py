"""Dates as numbers: days since 1970 on a calendar, or plain numbers such as rounds.

The whole column decides how it is written, so that 01/02/2024 is never read one way and 13/02/2024 another.
"""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.names import factorize, is_missing
from sinkrank.errors import InputError
from sinkrank.results import Floats

YEAR = 365.25
SECONDS = 86_400
EPOCH = datetime.datetime(1970, 1, 1)
UNITS = {"y": YEAR, "mo": YEAR / 12, "w": 7, "d": 1, "h": 1 / 24, "mi": 1 / 1440, "s": 1 / SECONDS}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")
_CLOCK = re.compile(r"[t ,]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_FIELD = re.compile(r"(\d+|\?\?)(?:st|nd|rd|th)?|([a-z]{3})[a-z]*")
_DURATION = re.compile(
    r"(\d*\.?\d+) ?(y(?:ears?|rs?)?|m(?:o|onths?)?|w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?|min(?:utes?)?|s)"
)


class Dates(NamedTuple):
    """A number for each row. If some could not be read they are NaN, and ``problem`` says why."""

    values: Floats
    is_calendar: bool
    problem: str = ""


def dates_of(column: Any, name: str = "date") -> Dates:
    """Read dates, timestamps, their spellings in text, or plain numbers. Takes linear time."""
    kind = getattr(getattr(column, "dtype", None), "kind", None)
    if kind is None and hasattr(column, "to_numpy") and len(column) and not isinstance(_first(column), str):
        column = np.asarray(column)
        kind = column.dtype.kind
    if kind == "M":
        return _complete(Dates(of_stamps(column), True), name)
    if kind in ("i", "u", "f") and isinstance(column.dtype, np.dtype):
        return _complete(of_numbers(np.array(column, np.float64)), name)
    ((codes, cells),) = factorize({name: column})
    distinct = of_cells(cells, name)
    return _complete(distinct._replace(values=distinct.values.take(codes)), name)


def of_stamps(column: Any) -> Floats:
    """The days since 1970 of whatever NumPy takes for timestamps."""
    stamps = np.asarray(column, "datetime64[us]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64) / (1e6 * SECONDS))


def readings(cells: Sequence[str]) -> Floats:
    """For each cell of text, its date with the day first, its date with the month first, and its number; or NaN."""
    found = np.full((len(cells), 3), np.nan)
    for k, cell in enumerate(cells):
        if _NUMBER.fullmatch(cell):
            found[k, 2] = float(cell)
        else:
            found[k, :2] = _both_ways(cell)
    return found


def of_cells(cells: Sequence[Any], name: str) -> Dates:
    """Read the distinct cells of a column. A blank is NaN, and is no problem yet."""
    values, places = np.full(len(cells), np.nan), [k for k, cell in enumerate(cells) if not is_missing(cell)]
    given = [cells[k].strip() if isinstance(cells[k], str) else cells[k] for k in places]
    with suppress(ValueError, TypeError):
        values[places] = [cell if isinstance(cell, Real) else float(cell) for cell in given]
        return of_numbers(values)
    days = np.array(list(map(_both_ways, given)), float).reshape(-1, 2)
    if problem := _problem_of_order(days, given):
        return Dates(values, True, f"{name} has {problem}")
    values[places] = days[:, int(np.isnan(days[:, 0]).any())]
    return Dates(values, True)


def moment(value: Any, is_calendar: bool, name: str) -> float:
    """One date, on the scale of games that have a calendar or have plain numbers. On a calendar, 2015 is that year."""
    found = of_cells([value], name)
    (number,) = found.values.tolist()
    if is_calendar and not found.is_calendar and number.is_integer() and 1 <= number <= 9999:
        return _days(datetime.datetime(int(number), 1, 1))
    if found.problem or math.isnan(number):
        raise InputError(found.problem or f"{name} must be a date, not {value!r}")
    if found.is_calendar and not is_calendar and isinstance(value, Real):
        return float(value)
    if found.is_calendar != is_calendar:
        wanted = "a date such as '2024-03-01'" if is_calendar else "a number, since the games have no calendar dates"
        raise InputError(f"{name} must be {wanted}, not {value!r}")
    return float(number)


def duration(value: Any, is_calendar: bool, name: str) -> float:
    """A positive length of time: a number of days or of the dates' own units, a timedelta, or text such as "2y"."""
    length = math.nan
    if isinstance(value, datetime.timedelta | np.timedelta64):
        length = float(np.timedelta64(value, "us") / np.timedelta64(1, "D")) if is_calendar else math.nan
    elif isinstance(value, str) and (found := _DURATION.fullmatch(value.strip().lower())):
        unit = "mo" if found[2] == "m" else next(start for start in UNITS if found[2].startswith(start))
        length = float(found[1]) * UNITS[unit] if is_calendar else math.nan
    else:
        with suppress(ValueError, TypeError):
            length = float(value)
    if not 0 < length < math.inf:
        wanted = 'a length of time such as "2y", "6 months" or "90d"' if is_calendar else "a positive number"
        reason = "" if is_calendar else ", since the games have no calendar dates"
        raise InputError(f"{name} must be {wanted}{reason}, not {value!r}")
    return length


def shown(values: Floats, is_calendar: bool) -> Any:
    """The dates for users: NumPy's dates, its timestamps if any has a time of day, or the plain numbers."""
    if not is_calendar:
        return values
    is_known = np.isfinite(values)
    stamps = np.rint(np.where(is_known, values, 0) * (1e3 * SECONDS)).astype(np.int64).astype("datetime64[ms]")
    stamps[~is_known] = np.datetime64("NaT", "ms")
    return stamps if (values[is_known] % 1).any() else stamps.astype("datetime64[D]")


def spelt(value: float, is_calendar: bool) -> str:
    if not math.isfinite(value):
        return "-"
    return str(shown(np.floor([value]), True)[0]) if is_calendar else f"{value:.10g}"


def _first(column: Any) -> Any:
    cell = column[0]
    return cell.as_py() if hasattr(cell, "as_py") else cell


def _complete(dates: Dates, name: str) -> Dates:
    if dates.problem or np.isfinite(dates.values).all():
        return dates
    return dates._replace(problem=f"{name}[{int(np.isfinite(dates.values).argmin())}] is missing")


def of_numbers(values: Floats) -> Dates:
    """Numbers stay as they are, unless all are dates such as 20240301, or Unix times from 1990 to 2065."""
    is_known = np.isfinite(values)
    least, greatest = values.min(where=is_known, initial=np.inf), values.max(where=is_known, initial=-np.inf)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 6.3e8 * per_second <= least <= greatest <= 3e9 * per_second:
            return Dates(values / (per_second * SECONDS), True)
    if 1500_01_01 <= least <= greatest <= 2999_12_31:
        digits = np.where(is_known, values, least).astype(np.int64)
        month, day = digits // 100 % 100, digits % 100
        first = (12 * (digits // 10_000 - 1970) + month - 1).astype("datetime64[M]")
        days = first.astype("datetime64[D]") + (day - 1)
        if ((month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == first) & ~(values % 1 > 0)).all():
            return Dates(np.where(is_known, days.astype(np.int64), np.nan), True)
    return Dates(values, False)


def _problem_of_order(days: Floats, cells: list[Any]) -> str:
    """Of the readings with the day first and with the month first, just one must fit all the cells."""
    is_misfit = np.isnan(days)
    if (is_no_date := is_misfit.all(axis=1)).any():
        return f"{cells[is_no_date.argmax()]!r}, which is no date"
    if is_misfit.any(axis=0).all():
        first, second = (cells[k] for k in is_misfit.argmax(axis=0))
        return f"{first!r}, but also {second!r}, so no order fits both"
    if not is_misfit.any() and (differs := days[:, 0] != days[:, 1]).any():
        return (
            f"{cells[differs.argmax()]!r}, and no cell shows whether the day or the month comes first; write the year "
            "first, as in 2024-03-01"
        )
    return ""


def _both_ways(cell: Any) -> tuple[float | None, float | None]:
    """The cell's date with the day first, and with the month first."""
    if (day := _unambiguous(cell)) is not None or (fields := _fields(cell)) is None:
        return day, day
    return _of_fields(*fields, is_day_first=True), _of_fields(*fields, is_day_first=False)


def _unambiguous(cell: Any) -> float | None:
    """The day of a date object, or of text in ISO 8601."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    if isinstance(cell, datetime.date):
        return _days(cell if isinstance(cell, datetime.datetime) else datetime.datetime.combine(cell, datetime.time()))
    with suppress(ValueError, TypeError):
        return _days(datetime.datetime.fromisoformat(cell))
    return None


def _days(stamp: datetime.datetime) -> float:
    since = stamp.replace(tzinfo=None) - (stamp.utcoffset() or datetime.timedelta()) - EPOCH
    return since // datetime.timedelta(microseconds=1) / (1e6 * SECONDS)


def _fields(cell: Any) -> tuple[list[str], datetime.timedelta] | None:
    """The numbers and the month's name in a date, and its time of day in UTC."""
    text, clock = _WEEKDAY.sub("", str(cell).lower()), datetime.timedelta()
    if found := _CLOCK.search(text):
        hours, minutes, seconds, half, sign, zone_hours, zone_minutes = found.groups("0")
        hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "pm")
        zone = (-1 if sign == "-" else 1) * (60 * int(zone_hours) + int(zone_minutes))
        text, clock = text[: found.start()], datetime.timedelta(0, float(seconds), 0, 0, int(minutes) - zone, hour)
    fields = [number or month for number, month in _FIELD.findall(text)]
    is_whole = not _FIELD.sub("", text).strip(" ,./-")
    if not (is_whole and len(fields) in (2, 3) and all(len(f) <= 4 and (f in MONTHS or f[0] < "a") for f in fields)):
        return None
    return fields, clock


def _of_fields(fields: list[str], clock: datetime.timedelta, is_day_first: bool) -> float | None:
    """A month or a day that is left out, or is PGN's ??, is the first."""
    names = [k for k, field in enumerate(fields) if field in MONTHS]
    numbers = [MONTHS.index(field) + 1 if field in MONTHS else 1 if field == "??" else int(field) for field in fields]
    if "??" in fields[:1]:
        return None
    if len(fields[0]) == 4:
        year, month, day = [*numbers, 1][:3]
    elif len(fields) == 2:
        (month, year), day = numbers, 1
        if len(fields[1]) != 4:
            return None
    else:
        comes_first = names != [0] and (names == [1] or is_day_first)
        day, month, year = numbers if comes_first else (numbers[1], numbers[0], numbers[2])
        if len(fields[2]) == 2:
            year += (datetime.date.today().year + 20 - year) // 100 * 100  # at most 20 years ahead
        elif len(fields[2]) != 4:
            return None
    try:
        return _days(datetime.datetime(year, month, day) + clock)
    except (ValueError, OverflowError):
        return None
