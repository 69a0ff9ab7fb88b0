"""A contact map in memory: its bins, and its upper triangle at eight bytes a pixel."""

import os
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinkrank.data.names import encode
from sinkrank.errors import InputError, counted
from sinkrank.matrix import Sparse, validation
from sinkrank.results import Ints
from sinkrank.scaling.contacts._triangle import Triangle, search_rows

ROUNDING = 1e-6  # by which an entry may differ from its mirror image, relatively, as in a map kept in float32


class Bins(NamedTuple):
    """Chromosome k has the bins from ``offsets[k]`` to ``offsets[k + 1]``. Without ``names``, all count as one."""

    offsets: Ints
    names: tuple[Any, ...] | None = None
    start: Ints | None = None
    end: Ints | None = None

    @classmethod
    def on(cls, chromosomes: Any) -> "Bins":
        """From the chromosome of each bin."""
        names, (codes,) = encode({"chromosomes": chromosomes})
        firsts = np.flatnonzero(np.diff(codes, prepend=-1))
        if len(firsts) > len(names):
            split = names[np.bincount(codes[firsts]).argmax()]
            raise InputError(f"the bins of a chromosome must follow each other, but those of {split!r} do not")
        return cls(np.append(firsts, len(codes)), tuple(names[code] for code in codes[firsts].tolist()))

    @property
    def size(self) -> int:
        return int(self.offsets[-1])

    def spans(self) -> list[slice]:
        """The bins of each chromosome."""
        return list(map(slice, self.offsets[:-1].tolist(), self.offsets[1:].tolist()))


class ContactMap(NamedTuple):
    """CSR, with int64 ``indptr``, increasing int32 ``cols``, and ``counts`` in int32, float32 or float64.

    Only the entries on and above the diagonal are read. ``reading`` says what a file held.
    """

    indptr: Ints
    cols: Ints
    counts: NDArray[Any]
    bins: Bins
    reading: str = ""

    @classmethod
    def from_matrix(cls, A: Any) -> "ContactMap":
        """From a symmetric matrix or either of its triangles. The arrays of a float64 CSR matrix are not copied."""
        matrix = validation.nonnegative(A, "source", square=True, keep_float32=True).to_sparse()
        diagonal = np.arange(matrix.shape[0], dtype=np.int64)
        has_lower = (search_rows(matrix.indptr, matrix.indices, diagonal) > matrix.indptr[:-1]).any()
        has_upper = (search_rows(matrix.indptr, matrix.indices, diagonal + 1) < matrix.indptr[1:]).any()
        if has_lower and not has_upper:
            matrix = matrix.transposed()
        elif has_lower and not matrix.is_symmetric():
            _check_nearly_symmetric(matrix)
        return cls(matrix.indptr, matrix.indices, matrix.data, Bins(np.array([0, len(diagonal)])))

    def on(self, bins: Bins) -> "ContactMap":
        if bins.size != self.bins.size:
            raise InputError(f"the map has {counted(self.bins.size, 'bin')}, but {bins.size:,} have a chromosome")
        return self._replace(bins=bins)

    def block(self, span: slice, ignore_diagonals: int) -> Triangle:
        """The contacts among the bins of a span, which is not empty, without the diagonals nearest the main one."""
        indptr, rows = self.indptr[span.start : span.stop + 1], np.arange(span.start, span.stop, dtype=np.int64)
        begins = search_rows(indptr, self.cols, np.minimum(rows + min(ignore_diagonals, span.stop), span.stop))
        ends = search_rows(indptr, self.cols, np.full_like(rows, span.stop))
        return Triangle(begins, ends, self.cols, self.counts, span.start)


def as_contact_map(source: Any, resolution: int | None) -> ContactMap:
    """Interpret the first argument of ``balance_contacts``."""
    if isinstance(source, str | os.PathLike):  # the reader lies in a higher layer, and is loaded only now
        source, resolution = import_module("sinkrank.io.contacts.reading").read_contacts(source, resolution), None
    if isinstance(source, ContactMap):
        return source
    if isinstance(uri := getattr(source, "uri", None), str):  # as a cooler.Cooler has
        return as_contact_map(uri, resolution)
    if resolution is not None:
        raise InputError("resolution= chooses among the maps of an .mcool file, but source is a matrix")
    return ContactMap.from_matrix(source)


def _check_nearly_symmetric(matrix: Sparse) -> None:
    rows, cols = matrix.entry_rows(), matrix.indices
    mirrored = np.append(matrix.data, 0)[matrix.find(cols, rows)]
    if (differs := abs(matrix.data - mirrored) > ROUNDING * matrix.data).any():
        at = differs.argmax()
        raise InputError(
            f"a contact map must be symmetric, or one triangle, but entry ({rows[at]}, {cols[at]}) is "
            f"{matrix.data[at]:g} and ({cols[at]}, {rows[at]}) is {mirrored[at]:g}"
        )
