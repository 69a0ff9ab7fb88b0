"""The labels of frames, series and graphs. Where two things that must line up both have labels, the labels decide.

pandas' default 0, 1, 2, ... are taken for labels only beside the same numbers in another order.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.matrix.edges import edges_of, is_graph, nodes_of, summed_arcs
from sinkrank.results import Ints

Names = tuple[Any, ...]


class Labels(NamedTuple):
    """The labels of a matrix's rows and of its columns. A side that has none has its positions."""

    rows: Names
    cols: Names


def labels_of(A: Any) -> Labels | None:
    """The labels of a frame or a graph, or None for any other matrix."""
    if type(A) is np.ndarray:
        return None
    if is_graph(A):
        return Labels(nodes := nodes_of(A), nodes)
    if not hasattr(A, "columns"):
        return None
    rows = A.index.tolist() if hasattr(A, "iloc") else range(A.shape[0])
    return Labels(tuple(rows), tuple(getattr(A, "column_names", A.columns)))


def by_nodes(A: Any, name: str) -> tuple[Any, Names | None]:
    """For a matrix whose row k and column k are one node, put the columns in the rows' order. Also name the nodes.

    Any graph comes back as an ``EdgeList``, so that it is read only once.
    """
    if type(A) is np.ndarray:
        return A, None
    if is_graph(A):
        return (edges := edges_of(A)), edges.labels
    labels = labels_of(A)
    if labels is None or len(labels.rows) != len(labels.cols):
        return A, None
    order = matching_order(labels.cols, labels.rows, f"the columns of {name}", "its rows")
    if order is not None:
        return A.iloc[:, order] if hasattr(A, "iloc") else np.asarray(A)[:, order], labels.rows
    return A, labels.cols if _are_positions(labels.rows) else labels.rows


def in_order_of(values: Any, wanted: Names | None, name: str, owner: str) -> Any:
    """Reorder a series or a dict to go with the ``wanted`` labels of ``owner``. Anything else goes by position."""
    if isinstance(values, Mapping):
        if wanted is None:
            raise InputError(f"{name} is a dict, but {owner} have no labels; give a list, or a frame with labels")
        own, values = tuple(values), np.array(list(values.values()))
    elif wanted is not None and (index := series_labels(values)):
        own, values = index, np.asarray(values)
    else:
        return values
    order = matching_order(own, wanted, name, owner)
    return values if order is None else values[order]


def like(other: Any, model: Any, name: str, model_name: str) -> Any:
    """Reorder a series or a frame to line up with another."""
    ours, theirs = labels_of(model), labels_of(other)
    if ours is None or theirs is None:
        return in_order_of(other, series_labels(model), name, model_name)
    rows = matching_order(theirs.rows, ours.rows, f"the rows of {name}", f"those of {model_name}")
    cols = matching_order(theirs.cols, ours.cols, f"the columns of {name}", f"those of {model_name}")
    if rows is None and cols is None:
        return other
    table = summed_arcs(edges_of(other)).to_scipy() if is_graph(other) else np.asarray(other)
    return table[slice(None) if rows is None else rows][:, slice(None) if cols is None else cols]


def check_same_rows(columns: Mapping[str, Any]) -> None:
    """Columns of games go by position, so refuse series that hold the same labelled rows in different orders."""
    indexes = [(name, column.index) for name, column in columns.items() if hasattr(column, "iloc")]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) == len(first) and not index.equals(first) and index.isin(first).all() and first.isin(index).all():
            raise InputError(
                f"{first_name} and {name} have the same index in different orders; sort them alike, or give "
                f"{name}.to_numpy() to go by position"
            )


def series_labels(values: Any) -> Names | None:
    return tuple(values.index.tolist()) if hasattr(values, "iloc") and values.ndim == 1 else None


def matching_order(own: Names, wanted: Names, name: str, owner: str) -> Ints | None:
    """Where each wanted label is among one's own, or None if they go by position.

    A number matches its own spelling, since a CSV file gives headings as text and an index as numbers.
    """
    if own == wanted:
        return None
    if set(own) != set(wanted) and set(map(str, own)) == set(map(str, wanted)):
        own, wanted = tuple(map(str, own)), tuple(map(str, wanted))
    places = {label: place for place, label in enumerate(own)}
    if places.keys() != set(wanted):
        if len(own) == len(wanted) and (_are_positions(own) or _are_positions(wanted)):
            return None
        shared = places.keys() & set(wanted)
        strays = [label for label in (*wanted, *own) if label not in shared]
        raise InputError(
            f"{name} and {owner} must have the same labels, but only one of them has {listing(strays)}; "
            "to go by position, convert with to_numpy()"
        )
    if own == wanted:
        return None
    if len(places) < max(len(own), len(wanted)):
        raise InputError(f"{name} and {owner} are in different orders, and a label repeats, so they cannot be matched")
    return np.array([places[label] for label in wanted], np.intp)


def _are_positions(labels: Sequence[Any]) -> bool:
    return labels == tuple(range(len(labels)))
