"""Which rows and columns of a labelled table are totals: those that are named so, and add up."""

import re
from collections.abc import Sequence

import numpy as np

from sinkrank.errors import InputError
from sinkrank.results import Bools, Floats

_TOTAL = re.compile(r"(grand|row|col|column)?(totals?|sum)(wins|losses|points|score|for|against)?|all|losses|lost")
_PRINTED_ROUNDING = 0.03  # as in .33 + .33 + .33 = 1


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def adds_up(line: Floats, others: Floats) -> bool:
    """Whether ``line`` is the sum of the rows of ``others``. An infinity stands for an absent entry."""
    line, others = (np.where(np.isfinite(part), part, 0) / max(len(others), 1) for part in (line, others))
    return bool((abs(line - others.sum(axis=0)) <= _PRINTED_ROUNDING * abs(others).sum(axis=0)).all())


def find_totals(table: Floats, row_names: Sequence[str], col_names: Sequence[str], remedy: str) -> tuple[Bools, Bools]:
    """Return which rows and which columns are totals. Either list of names may be empty.

    Sum is also a surname, so a line that does not add up is kept, unless it stands where totals do: last, or with a
    number where its row and column meet. That is an error, which ends in ``remedy``.
    """
    rows, cols = (
        {name.casefold(): k for k, name in enumerate(names) if len(names) > 1 and is_total(name)}
        for names in (row_names, col_names)
    )
    is_row_kept, is_col_kept = np.ones(table.shape[0], bool), np.ones(table.shape[1], bool)
    is_row_kept[list(rows.values())] = is_col_kept[list(cols.values())] = False
    for name in rows | cols:
        i, j = rows.get(name), cols.get(name)
        inner = table[np.ix_(is_row_kept, is_col_kept)]
        row_adds_up = i is None or adds_up(table[i, is_col_kept], inner)
        col_adds_up = j is None or adds_up(table[is_row_kept, j], inner.T)
        has_corner = i is not None and j is not None and 0 < abs(table[i, j]) < np.inf
        is_not_from_pandas = name == "all" and i is not None and j is not None and not has_corner
        if row_adds_up and col_adds_up and not is_not_from_pandas:
            continue
        is_last = i == table.shape[0] - 1 or j == table.shape[1] - 1
        if has_corner or (is_last and name != "all"):
            spelt = col_names[cols[name]] if i is None else row_names[i]
            raise InputError(f"{spelt!r} does not add up the others; delete it if it holds totals, or else {remedy}")
        is_row_kept[[] if i is None else i] = is_col_kept[[] if j is None else j] = True
    return ~is_row_kept, ~is_col_kept
