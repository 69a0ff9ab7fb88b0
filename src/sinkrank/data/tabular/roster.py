"""The names in a table, numbered across all its batches."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from sinkrank.data import _names
from sinkrank.data.names import Coded, Lexicon, Names, in_order, used_codes
from sinkrank.data.tabular.cells import evident_numbers, texts
from sinkrank.results import Ints

BLANK = 0
RULE = re.compile(r"-{3,}|={3,}|:-+:?|-+:")  # what underlines a typed header
_RULE_PARTS = ("---", "===", ":-", "-:")


class Roster:
    """``names`` are tidy and in the order met, after a blank; ``codes`` is the way back.

    Python sees each spelling in a column of Arrow text, or in an array, once, however many batches repeat it.
    """

    def __init__(self, as_text: bool = True) -> None:
        self.as_text = as_text
        self.names: list[Any] = [""]
        self.codes: dict[Any, int] = {"": BLANK}
        self._lexicon = Lexicon(self._number)
        self._rules: list[int] = []
        self._fractions: list[float] = []
        self._n_searched = self._n_valued = 0

    def add(self, column: Any, label: str) -> Ints:
        """The code of each cell, in a new array."""
        return self._lexicon.translate(column, label)

    def of(self, column: Coded) -> Ints:
        codes = column.codes.astype(np.int32)
        _names.renumber(codes, self._number(column.names))
        return codes

    def _number(self, cells: Sequence[Any]) -> Ints:
        return _names.number([texts(cells, self.as_text)], self.codes, self.names)[0]

    def header_codes(self, heading: str | None) -> list[int]:
        """The codes of the names that repeat or underline this heading."""
        first, self._n_searched = self._n_searched, len(self.names)
        words = [name if type(name) is str else "" for name in self.names[first:]]
        if any(map("\n".join(words).__contains__, _RULE_PARTS)):
            self._rules += [k for k, word in enumerate(words, first) if RULE.fullmatch(word)]
        return [*self._rules, self.codes[heading]] if heading in self.codes else self._rules

    def fractions(self) -> list[float]:
        """The values of the names that read as numbers between 0 and 1."""
        values, self._n_valued = evident_numbers(self.names[self._n_valued :]), len(self.names)
        self._fractions += values[(values > 0) & (values < 1)].tolist()
        return self._fractions

    def sort(self, *columns: Ints) -> Names:
        """Return the sorted names that the columns use, and renumber the columns to match."""
        is_used = used_codes(columns, len(self.names))
        new_code = is_used.cumsum(dtype=np.int32) - 1
        names = in_order(list(compress(self.names, is_used.tolist())), [used := new_code[is_used]])
        new_code[is_used] = used
        for column in columns:
            _names.renumber(column, new_code)
        return names
