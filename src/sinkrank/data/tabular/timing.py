"""A table's column of dates, a batch at a time. A bad date is no error here, since time may never be used."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sinkrank.data import _strings, dates
from sinkrank.data.names import Coded, as_strings
from sinkrank.data.tabular.cells import NumberParser, TidyEncoder, arrow_floats
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.options import declined
from sinkrank.data.tabular.summing import Columns, row_groups
from sinkrank.errors import InputError
from sinkrank.results import Floats

_DAY_FIRST, _MONTH_FIRST, _NUMBER = range(3)
_SERIAL_OF_1970 = 25_569
_MICROS = 1e6 * dates.SECONDS


class DateReader:
    """Gives each row a ``date``: days since 1970, a plain number, or NaN beside the code of its ``date_cell``.

    The first cell that can be read only one way round settles the ``order`` of day and month for the whole column.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.encoder = layout, TidyEncoder()
        self.readings = np.empty((0, 3))  # of each label: day first, month first, and as a number
        self.spellings, self.label_of = _strings.Table(), np.empty(0, np.int32)  # of the days that are not ISO 8601
        self.order = {True: _DAY_FIRST, False: _MONTH_FIRST, None: None}[layout.options.day_first]
        self.has_calendar = self.has_numbers = False
        self.ambiguous_cell = ""

    def read(self, columns: list[Any], parser: NumberParser) -> Columns:
        """The dates of a column that has a type of its own, or else the codes of its cells. Three are read as one."""
        column = columns[0]
        try:
            if len(columns) == 3:
                column = _written_out(*columns)
            if (days := _typed_days(column)) is not None:
                self.has_calendar |= not np.isnan(days).all()
                return {"date": days}
            may_be_numbers = not self.has_calendar or isinstance(column, np.ndarray)  # Arrow is slow to say no
            if may_be_numbers and (numbers := parser.plain_numbers(column)) is not None:
                self.has_numbers |= not np.isnan(numbers).all()
                return {"date": numbers.copy()}
            if (strings := as_strings(column, "dates")) is None:
                part: Columns = {"date_cell": self.encoder.encode(column, "dates"), "date": 0.0}
            else:
                part = self._of_strings(strings)
        except InputError:  # a list among the cells
            return {"date": np.full(len(columns[0]), np.nan)}
        self._learn(self.encoder.labels[len(self.readings) :])
        return part

    def _of_strings(self, strings: _strings.Strings) -> Columns:
        """Beside a ``date_cell``, the ``date`` is for now the microseconds that are to be added to it."""
        micros, codes = self.spellings.add_dates(strings)
        self.has_calendar |= bool(codes.min(initial=0) < 0)
        if codes.max(initial=-1) < 0:
            return {"date": micros / _MICROS}
        if new := self.spellings.texts(len(self.label_of)):
            self.label_of = np.append(self.label_of, self.encoder.encode(new, "dates"))
        return {"date": micros, "date_cell": np.append(self.label_of, np.int32(-1)).take(codes)}

    def settled(self, parts: Iterable[Columns]) -> Iterator[Columns]:
        """Turn codes into dates, holding the parts back for as long as the order is in doubt."""
        waiting: list[Columns] = []
        for part in parts:
            waiting.append(part)
            while waiting and not self._is_in_doubt():
                yield self._dated(waiting.pop(0))
        yield from map(self._dated, waiting)

    def finish(self, columns: Columns) -> dates.Dates:
        """The dates of the rows that turned out to be games."""
        values, label = columns["date"], self.layout.label("date")
        found = dates.Dates(values, True) if self.has_calendar else dates.of_numbers(values)
        if not found.is_calendar and self._are_serial(values):
            found = dates.Dates(values - _SERIAL_OF_1970, True)
        if self._is_in_doubt():
            problem = (
                f"{label} has {self.ambiguous_cell!r}, and no cell shows whether the day or the month comes first; "
                f"give day_first=True (--day-first) or {declined('day_first')}"
            )
        elif self.has_calendar and self.has_numbers:
            problem = f"{label} has both dates and plain numbers; correct it, or give {declined('date')}"
        elif (is_known := np.isfinite(values)).all():
            return found
        else:
            return found._replace(problem=self._fault(columns, int(is_known.argmin())))
        return dates.Dates(np.full(len(values), np.nan), True, problem)

    def is_blank(self) -> bool:
        """Whether no cell has a digit, as where PGN's dates are all question marks."""
        return not (self.has_calendar or self.has_numbers or re.search(r"\d", "".join(self.encoder.labels)))

    def _fault(self, columns: Columns, k: int) -> str:
        code = columns["date_cell"][k] if "date_cell" in columns else 0
        cause = f"{self.encoder.labels[code][:80]!r}, which is no date" if code else "empty"
        if code and np.isfinite(self.readings[code]).any():
            cause += f" with the {'day' if self.order == _DAY_FIRST else 'month'} first, as the column has it"
        return (
            f"{self.layout.table.place(int(columns['row'][k]))}: {self.layout.label('date')} is {cause}; correct it, "
            f"or take the order of the rows for time with {declined('date')}"
        )

    def _are_serial(self, values: Floats) -> bool:
        """Whether these numbers are a spreadsheet's days from 1970 to 2064, in a column that is headed as dates."""
        if not re.search("date|datum|fecha", self.layout.key("date")):
            return False
        known = values[np.isfinite(values)]
        return len(known) > 0 and bool(known.min() >= _SERIAL_OF_1970 and known.max() < 60_000)

    def _is_in_doubt(self) -> bool:
        return self.order is None and bool(self.ambiguous_cell)

    def _learn(self, cells: list[str]) -> None:
        new = dates.readings(cells)
        self.readings = np.concatenate([self.readings, new])
        fits = ~np.isnan(new)
        self.has_calendar |= bool(fits[:, :_NUMBER].any())
        self.has_numbers |= bool(fits[:, _NUMBER].any())
        if self.order is None and (is_telling := fits[:, _DAY_FIRST] != fits[:, _MONTH_FIRST]).any():
            self.order = int(fits[is_telling.argmax()].argmax())
        if not self.ambiguous_cell and (differs := abs(new[:, _DAY_FIRST] - new[:, _MONTH_FIRST]) > 0).any():
            self.ambiguous_cell = cells[differs.argmax()]

    def _dated(self, part: Columns) -> Columns:
        if "date_cell" in part:
            reading = (self.order or _DAY_FIRST) if self.has_calendar else _NUMBER
            values = np.append(self.readings[:, reading], 0).take(part["date_cell"])  # -1 is for a day in ISO 8601
            is_timed = np.not_equal(part["date"], 0)
            part["date"] = np.where(is_timed, (values * _MICROS + part["date"]) / _MICROS, values)
        return part


def _written_out(*year_month_day: Any) -> Coded:
    """Cells such as ``3 feb 2024``, in which the name of the month leaves no doubt about the order."""
    encoder = TidyEncoder()
    parts = [encoder.encode(column, "dates") for column in year_month_day]
    _, firsts, codes = np.unique(row_groups(parts)[0], return_index=True, return_inverse=True)
    months = {f"{k:0{width}}": name for k, name in enumerate(dates.MONTHS, 1) for width in (1, 2)}
    cells = []
    for year, month, day in ([encoder.labels[part[k]] for part in parts] for k in firsts):
        name = month if month[:1].isalpha() else months.get(month, f"month {month}")
        cells.append(f"{day} {name} {year}" if year else "")
    return Coded(codes, cells)


def _typed_days(column: Any) -> Floats | None:
    """The days in a column of dates or timestamps of Arrow, pandas or Polars."""
    if (arrow := sys.modules.get("pyarrow")) and isinstance(column, arrow.Array | arrow.ChunkedArray):
        if not (arrow.types.is_timestamp(column.type) or arrow.types.is_date(column.type)):
            return None
        ticks = column.cast(arrow.timestamp("us"), safe=False).cast("int64").cast("double", safe=False)
        return arrow_floats(ticks) / _MICROS
    is_typed = str(getattr(column, "dtype", "")).lower().startswith(("date", "timestamp"))
    return dates.of_stamps(column) if is_typed else None
