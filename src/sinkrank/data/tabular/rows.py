"""The rows of a list of games, as columns of codes and numbers."""

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.names import used_codes
from sinkrank.data.tabular.cells import TidyEncoder
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.status.remarks import Remarks
from sinkrank.data.tabular.summing import Columns, repeats_of, selected
from sinkrank.data.tabular.table import Notes, SilentNotes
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
    ``faults``, and ``remark`` a code in ``remarks``.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.columns, self.notes = layout, Columns(), Notes()
        self.remarks = Remarks(layout)
        self.dates = DateReader(layout)
        self.faults: dict[Fault, int] = {}  # numbered from 1
        keep_type = () if layout.table.names_are_text else ("a", "cluster", "context")
        self.encoders = {role: TidyEncoder(role not in keep_type) for role in layout.holding("label", "flag")}
        for roles in (layout.seats(), ("id_a", "id_b")):
            self.encoders |= {role: self.encoders[roles[0]] for role in roles if role in self.encoders}

    def __len__(self) -> int:
        return len(self.columns["row"])

    def __getitem__(self, name: str) -> Any:
        return self.columns[name] if name in self.columns else np.zeros(len(self), np.int8)

    def sides(self) -> list[str]:
        """The columns of players that are to be identified."""
        return [side for side in "ab" if side in self.columns]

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

    def subset(self, is_kept: Bools, is_silent: bool = False) -> "Rows":
        some = copy(self)
        some.notes = SilentNotes() if is_silent else self.notes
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
