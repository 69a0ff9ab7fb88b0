"""Columns of cells as integers. Python sees each spelling in Arrow text, or in an array, once for all the batches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sinkrank.data import _names
from sinkrank.data.names import LabelEncoder
from sinkrank.results import Ints
from sinkrank.spelling import texts

BLANK = 0


class TidyEncoder:
    """A label encoder of tidied cells. Its ``labels`` are in the order met, after a blank."""

    def __init__(self, as_text: bool = True) -> None:
        labels: list[Any] = [""]
        codes = {"": BLANK}
        self.labels = labels
        self.encode = LabelEncoder(lambda cells: _names.number([texts(cells, as_text)], codes, labels)[0]).encode


def for_each_cell(function: Callable[[Any], int], as_text: bool = True) -> Callable[[Any, str], Ints]:
    """Make a function of a tidy cell into one of a column and its label."""
    return LabelEncoder(lambda cells: np.array(list(map(function, texts(cells, as_text))), np.int32)).encode
