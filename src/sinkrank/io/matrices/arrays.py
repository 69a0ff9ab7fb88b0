"""NumPy's npy and npz files. Nothing is unpickled, and memory is taken only as the data arrives."""

import math
import warnings
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from sinkrank.errors import InputError, listing
from sinkrank.io.matrices.entries import MatrixFile, check_shape, size_of
from sinkrank.io.sources import BLOCK_BYTES, Source
from sinkrank.matrix import validation

_SPARSE_PARTS = {
    "csr": ("indices", "indptr"),
    "csc": ("indices", "indptr"),
    "bsr": ("indices", "indptr"),
    "coo": ("row", "col"),
    "dia": ("offsets",),
}


def read_npy(source: Source, absent: float) -> MatrixFile:
    return _dense(_load(source.stream, source.size()), "a NumPy array")


def read_npz(source: Source, absent: float) -> MatrixFile:
    """Read what ``scipy.sparse.save_npz`` writes, or an archive of one array."""
    import zipfile  # slow to load, and rarely needed

    try:
        with zipfile.ZipFile(source.seekable_stream()) as archive:
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            if len(members) != 1 and not {"format", "shape", "data"} <= members.keys():
                raise InputError(f"the archive holds {listing(list(members))}; save one array, or one sparse matrix")
            arrays = {}
            for key, name in members.items():
                with archive.open(name) as stream:
                    arrays[key] = _load(stream)
    except InputError:
        raise
    except (zipfile.BadZipFile, RuntimeError, ValueError, OSError) as error:
        raise InputError(f"this is not an npz archive, or it is damaged ({error})") from None
    if len(arrays) == 1:
        return _dense(arrays.popitem()[1], "a NumPy archive of one array")
    matrix = validation.unchecked(_sparse(arrays), "the array").to_sparse()
    return MatrixFile(matrix, None, f"a SciPy sparse array, {size_of(matrix)}")


def _dense(array: Any, what: str) -> MatrixFile:
    if array.ndim != 2:
        raise InputError(f"a matrix has two dimensions, but this array's shape is {array.shape}")
    check_shape(array.shape, array.size)
    return MatrixFile(validation.real_array(array, "the array"), None, f"{what}, {size_of(array)}")


def _sparse(arrays: dict[str, Any]) -> Any:
    import scipy.sparse

    try:
        layout = str(arrays["format"].astype(str).item())
        shape = tuple(map(int, arrays["shape"]))
        if len(shape) != 2:
            raise InputError(f"its shape is {shape}")
        check_shape(shape, arrays["data"].size)
        parts = tuple(arrays["coords"]) if "coords" in arrays else tuple(arrays[key] for key in _SPARSE_PARTS[layout])
        if any(part.dtype.kind not in "iu" for part in parts):
            raise InputError("its indices are not integers")
        data = validation.real_array(arrays["data"], "its data")
        return getattr(scipy.sparse, f"{layout}_array")((data, parts) if layout == "coo" else (data, *parts), shape)
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"the archive is not a usable sparse matrix: {error}") from None


def _load(stream: IO[bytes], n_present: int = 0) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # the header is parsed as Python, which remarks on odd text
            is_first_version = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, is_column_major, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise InputError(f"this is not an npy file, or it is damaged ({error})") from None
    if dtype.hasobject:
        raise InputError("the array holds pickled objects, which are never loaded; save it with a numeric dtype")
    promised = math.prod(shape) * dtype.itemsize
    data = _next_bytes(stream, promised, n_present)
    if len(data) != promised:
        raise InputError(f"the header promises shape {shape} in {promised:,} bytes, but the file holds {len(data):,}")
    try:
        return np.frombuffer(data, dtype).reshape(shape, order="F" if is_column_major else "C")
    except (ValueError, TypeError) as error:
        raise InputError(f"the header's shape {shape} and type {dtype} make no array ({error})") from None


def _next_bytes(stream: Any, count: int, n_present: int) -> Any:
    """Up to ``count`` bytes: at once if the file is known to be that long, and otherwise as they come."""
    if 0 < count <= n_present:
        whole = np.empty(count, np.uint8)
        return whole[: stream.readinto(whole)]
    data = bytearray()
    while len(data) < count and (block := stream.read(min(BLOCK_BYTES, count - len(data)))):
        data += block
    return data
