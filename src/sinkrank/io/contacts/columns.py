"""A long HDF5 column. Most of the time for a map goes into inflating these, which HDF5 does slowly, on one thread."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.io.splitting import ahead
from sinkrank.matrix import get_threads

AT_ONCE = 1 << 17  # entries, so that Ctrl-C lands, and wide types are narrowed while they are in the cache
SHUFFLE, DEFLATE = 2, 1  # HDF5's numbers for the filters that cooler uses
WORTH_A_THREAD = 1 << 15  # bytes in a chunk; smaller ones are inflated in the time it takes to hand over the GIL


def read_column(dataset: Any, dtype: type[np.generic]) -> NDArray[Any]:
    """A column in another type. An integer that does not fit becomes the nearest that does."""
    column = np.empty(len(dataset), dtype)
    if not (_is_as_cooler_writes(dataset) and _inflate_into(column, dataset)):
        for start in range(0, len(column), AT_ONCE):
            part = np.s_[start : min(start + AT_ONCE, len(column))]
            dataset.read_direct(column, part, part)
    return column


def _is_as_cooler_writes(dataset: Any) -> bool:
    """Whether the column has plain numbers, in chunks that are all present, shuffled and deflated."""
    if dataset.ndim != 1 or dataset.dtype.kind not in "iuf" or not hasattr(dataset.id, "get_num_chunks"):
        return False
    layout = dataset.id.get_create_plist()
    filters = [layout.get_filter(k)[0] for k in range(layout.get_nfilters())]
    is_plain = filters == [SHUFFLE, DEFLATE] and dataset.id.get_type().get_precision() == 8 * dataset.dtype.itemsize
    return bool(is_plain and dataset.id.get_num_chunks() == -(-len(dataset) // dataset.chunks[0]))


def _inflate_into(column: NDArray[Any], dataset: Any) -> bool:
    """Fill the column from the stored chunks, unless HDF5 skipped a filter for one of them."""
    length, stored_type, read = dataset.chunks[0], dataset.dtype, dataset.id.read_direct_chunk
    size, step = length * stored_type.itemsize, max(AT_ONCE // length, 1) * length

    def fill(start: int) -> bool:
        part = column[start : start + step]
        chunks = [read((at,)) for at in range(start, start + len(part), length)]
        if any(skipped for skipped, _ in chunks):
            return False
        inflated = [zlib.decompress(data, bufsize=size) for _, data in chunks]
        if any(len(data) != size for data in inflated):
            raise zlib.error("a chunk has the wrong length")
        planes = np.frombuffer(b"".join(inflated), np.uint8).reshape(len(chunks), stored_type.itemsize, length)
        part[:] = _unshuffled(planes, stored_type, column.dtype)[: len(part)]
        return True

    return all(ahead(fill, range(0, len(column), step), 1 if size < WORTH_A_THREAD else get_threads()))


def _unshuffled(planes: NDArray[np.uint8], stored_type: np.dtype[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The numbers in some chunks, each of which has all their first bytes, then all their second bytes, and so on."""
    n_chunks, width, length = planes.shape
    if stored_type.str[:2] in ("<i", "<u"):
        # Small nonnegative integers are read as a narrower type, since their high bytes are all zero.
        while width > 1 and not planes[:, width // 2 : width].max():
            width //= 2
            stored_type = np.dtype(f"<u{width}")
    interleaved = np.empty((n_chunks, length, width), np.uint8)
    for k in range(width):
        interleaved[:, :, k] = planes[:, k]
    numbers: NDArray[Any] = interleaved.reshape(-1).view(stored_type)
    if dtype.kind == "i" and not np.can_cast(stored_type, dtype):
        limits = np.iinfo(dtype)
        numbers = numbers.astype(np.float64).clip(limits.min, limits.max)
    return numbers
