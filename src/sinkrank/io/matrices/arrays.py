"""NumPy's npy and npz files. Nothing is unpickled."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.io.matrices.entries import MatrixFile, check_shape, size_of
from sinkrank.io.sources import Source
from sinkrank.matrix import validation


def read_npy(source: Source, absent: float) -> MatrixFile:
    # NumPy reads straight from a file descriptor if there is one, though it may be that of a compressed file.
    stream = source.stream if source.size else io.BytesIO(source.stream.read())
    with _loading("npy"):
        array = np.lib.format.read_array(stream, allow_pickle=False)
    return _dense(array, "a NumPy array")


def read_npz(source: Source, absent: float) -> MatrixFile:
    """Read what ``scipy.sparse.save_npz`` writes, or an archive of one array."""
    stream = source.seekable_stream()
    with _loading("npz"), np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        if len(archive) == 1:
            return _dense(archive[archive.files[0]], "a NumPy archive of one array")
        if not {"format", "shape", "data"} <= set(archive):
            raise InputError(f"the archive holds {listing(archive.files)}; save one array, or one sparse matrix")
        from scipy.sparse import load_npz

        stream.seek(0)
        stored: Any = load_npz(stream)
    check_shape(stored.shape, stored.data.size)
    matrix = validation.unchecked(stored, "the array").to_sparse()
    return MatrixFile(matrix, None, f"a SciPy sparse array, {size_of(matrix)}")


def _dense(array: Any, what: str) -> MatrixFile:
    if array.ndim != 2:
        raise InputError(f"a matrix has two dimensions, but this array's shape is {array.shape}")
    check_shape(array.shape, array.size)
    return MatrixFile(validation.real_array(array, "the array"), None, f"{what}, {size_of(array)}")


@contextmanager
def _loading(kind: str) -> Iterator[None]:
    """NumPy, SciPy and zipfile raise errors of a dozen types for a damaged file, and some warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"this {kind} file is damaged, too large, or holds pickled objects ({error})") from None
