"""The rows of a table of games or events, as columns of codes and numbers."""

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.names import used_codes
from sinkrank.data.tabular.cells import TidyEncoder
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.status.remarks import Remarks
from sinkrank.data.tabular.summing import Columns, repeats_of, selected
from sinkrank.data.tabular.table import Notes
from sinkrank.data.tabular.timing import DateReader
from sinkrank.errors import InputError
from sinkrank.results import Bools, Floats, Ints
from sinkrank.spelling import text

DRAWN, WON = 1, 2  # the outcomes, after 0 for a loss


class Fault(NamedTuple):
    """An unusable cell. It is an error if its row turns out to be a game."""

    position: int
    cell: str
    reason: str


class Rows:
    """``columns`` are of equal length, and any that is missing is all zeros.

    A role that holds labels or flags has codes into ``labels(role)``, and one that holds amounts has its ``total_``.
    Scores are reduced to an ``outcome`` and a ``score_kind``. ``row`` is the row's number, ``fault`` a code in
    ``faults``, and each of the ``remarks`` has its codes under its own name.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.columns, self.notes = layout, Columns(), Notes()
        self.remarks = Remarks(layout)
        self.dates = DateReader(layout)
        self.faults: dict[Fault, int] = {}  # numbered from 1
        keep_type = () if layout.table.names_are_text else (*layout.seats(), "cluster", "context")
        self.encoders = {role: TidyEncoder(role not in keep_type) for role in layout.holding("label", "flag")}
        self.encoders.pop("status", None)  # which is among the remarks
        self.encoders |= dict.fromkeys(layout.series("value"), TidyEncoder())  # for the cells that are no numbers
        for roles in (layout.seats(), ("id_a", "id_b")):
            self.encoders |= {role: self.encoders[roles[0]] for role in roles if role in self.encoders}

    def __len__(self) -> int:
        return len(self.columns["row"])

    def __getitem__(self, name: str) -> Any:
        return self.columns[name] if name in self.columns else np.zeros(len(self), np.int8)

    def labels(self, role: str) -> list[Any]:
        return self.encoders[role].labels

    def used(self, role: str) -> list[int]:
        """The codes that this column still holds."""
        return np.flatnonzero(used_codes([self[role]], len(self.labels(role)))).tolist()

    def having(self, name: str, codes: Iterable[int]) -> Bools:
        """Which rows have one of these codes in a column."""
        codes = list(codes)
        return np.asarray(self[name] == codes[0]) if len(codes) == 1 else np.isin(self[name], codes)

    def repeats(self) -> Floats:
        """How many rows of the table each stands for."""
        return repeats_of(self.columns)

    def count(self, chosen: Bools | Ints) -> int:
        if "repeats" in self.columns:
            return int(self["repeats"][chosen].sum())
        return int(np.count_nonzero(chosen)) if chosen.dtype == bool else len(chosen)

    def drop(self, is_dropped: Bools) -> None:
        if is_dropped.any():
            self.columns = selected(self.columns, np.flatnonzero(~is_dropped))

    def subset(self, is_kept: Bools) -> "Rows":
        some = copy(self)
        some.columns = dict(self.columns)
        some.drop(~is_kept)
        return some

    def place(self, k: int) -> str:
        return self.layout.table.place(int(self["row"][k]))

    def error(self, k: int, fault: Fault) -> InputError:
        cell = repr(fault.cell[:80]) if fault.cell else "empty"
        return InputError(f"{self.place(k)}: {self.layout.table.label(fault.position)} is {cell}, {fault.reason}")

    def forbid(self, is_bad: Bools, role: str, reason: str) -> None:
        """Raise an error that shows the first bad row's cell in this column."""
        if is_bad.any():
            k = int(is_bad.argmax())
            raise self.error(k, Fault(self.layout.roles[role], text(self.labels(role)[self[role][k]]), reason))

    def drop_repeated_header(self, roles: list[str]) -> None:
        """Joined files repeat the header. A row with real scores is a game, and so may pandas' 0 and 1 be."""
        headings = {role: text(self.layout.table.header[self.layout.roles[role]]) for role in roles}
        first = headings[roles[0]]
        if first and not first.isdecimal() and all(heading in self.labels(role) for role, heading in headings.items()):
            is_header = np.logical_and.reduce([self[role] == self.labels(role).index(headings[role]) for role in roles])
            self.drop(is_header & (self["fault"] > 0) if "score_a" in self.layout.roles else is_header)

    def check_spills(self) -> None:
        """A row with too many cells may have slipped. That would show in an outcome that only unused cells follow."""
        if not self["spills"].any():
            return
        layout, width = self.layout, len(self.layout.table.header)
        details = ["margin", *layout.date_roles()]
        last = max([*(k for role, k in layout.roles.items() if role not in details), *layout.filters])
        message = f"{self.place(int(self['spills'].argmax()))} has more cells than the header's {width}"
        if last == width - 1 or last not in map(layout.roles.get, ("verdict", "score_a", "score_b")):
            raise InputError(f"{message}; a cell that holds the separator needs quotes around it")
        self.notes.warn(f"{message}, and those after its outcome are not used")

    def check_faults(self) -> None:
        if (faults := self["fault"]).any():
            k = int((faults > 0).argmax())
            raise self.error(k, list(self.faults)[faults[k] - 1])
