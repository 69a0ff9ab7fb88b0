"""Cooler's HDF5 files: ``.cool`` for one map, and ``.mcool`` for one at several resolutions. They are only read."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError, check_whole, counted, joined
from sinkrank.extras import require
from sinkrank.io.contacts.columns import read_column
from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints
from sinkrank.scaling.contacts._triangle import first_disordered_row, search_rows
from sinkrank.scaling.contacts.contact_map import Bins, ContactMap
from sinkrank.spelling import text

SIGNATURE = b"\x89HDF\r\n\x1a\n"


class Address(NamedTuple):
    """Which map of which file: the one in the HDF5 ``group``, or else the only one, or the one of a ``resolution``."""

    path: str
    group: str = ""
    resolution: int | None = None


def read_cool(address: Address) -> ContactMap:
    with _opened(address, "r") as group:
        bins = _bins(group)
        n_pixels = len(group["pixels/bin2_id"])
        indptr = _offsets(group, "indexes/bin1_offset", bins.size, n_pixels)
        cols, counts = read_column(group["pixels/bin2_id"], np.int32), _counts(group["pixels/count"])
        is_square = text(group.attrs.get("storage-mode")) == "square"
        size = text(group.attrs.get("bin-size"))
    if len(counts) != n_pixels:
        raise InputError(f"the file has {counted(n_pixels, 'pixel')}, but {counted(len(counts), 'count')}")
    if (row := first_disordered_row(indptr, cols)) >= 0:
        raise InputError(f"the pixels of bin {row} are out of order, repeated, or in bins that the file does not have")
    if n_pixels and not 0 <= counts.min() <= counts.max() < np.inf:
        at = (~((counts >= 0) & (counts < np.inf))).argmax()
        place = f"({indptr.searchsorted(at, 'right') - 1}, {cols[at]})"
        raise InputError(f"the count of pixel {place} is {counts[at]}, but counts must be finite and nonnegative")
    if is_square:
        found = ContactMap.from_matrix(Sparse(indptr, cols, counts.astype(np.float64), bins.size)).on(bins)
    elif (search_rows(indptr, cols, np.arange(bins.size, dtype=np.int64)) > indptr[:-1]).any():
        raise InputError("the file says that it holds the upper triangle, but has pixels below the diagonal")
    else:
        found = ContactMap(indptr, cols, counts, bins)
    width = f" of {int(size):,} bp" if size.isdecimal() else ""
    where = f"{counted(bins.size, 'bin')}{width} on {counted(len(bins.spans()), 'chromosome')}"
    return found._replace(reading=f"a cooler of {where}, with {counted(n_pixels, 'pixel')}")


def write_copy(address: Address, weights: Floats, facts: dict[str, Any], stream: IO[bytes]) -> None:
    """Copy the file to a new one that is open as ``stream``, with these weights where cooler would store its own."""
    with open(address.path, "rb") as original:
        shutil.copyfileobj(original, stream)
    stream.flush()
    with _opened(address._replace(path=stream.name), "r+") as group:
        if group["bins"].file != group.file or group.file.filename != stream.name:
            raise InputError("the map is a link to another file, which storing the weights would alter")
        group["bins"].pop("weight", None)
        group["bins"].create_dataset("weight", data=weights, compression="gzip").attrs.update(facts)


@contextmanager
def _opened(address: Address, mode: str) -> Iterator[Any]:
    h5py = require("h5py", "contacts", "reading a .cool file")
    try:
        with h5py.File(address.path, mode) as file:
            yield _chosen_map(file, address)
    except KeyError as error:
        raise InputError(f"this is not a complete cooler file ({error.args[0]})") from None
    except (OSError, zlib.error) as error:
        if getattr(error, "errno", None):  # the system's complaint, and not HDF5's
            raise
        raise InputError(f"the file is damaged or cut short ({error})") from None


def _chosen_map(file: Any, address: Address) -> Any:
    if address.group and address.group not in file:
        raise InputError(f"the file has no group {address.group!r}")
    maps = list(_maps_under(file[address.group or "/"], 2))
    if not maps:
        raise InputError("this is an HDF5 file, but it holds no map in cooler's format")
    sizes = [text(group.attrs.get("bin-size")) for group in maps]
    choices = joined(sorted(set(sizes), key=lambda size: (len(size), size)))
    if address.resolution is not None:
        check_whole("resolution", address.resolution, 1)
        maps = [group for group, size in zip(maps, sizes, strict=True) if size == str(address.resolution)]
        if not maps:
            raise InputError(f"no map has a resolution of {address.resolution}; the file has {choices}")
    elif len(set(sizes)) > 1:
        raise InputError(f"the file has the resolutions {choices}; choose one with resolution= (--resolution)")
    if len(maps) > 1:
        raise InputError(f"the file has {len(maps):,} maps; choose one by adding, say, ::{maps[0].name} to its name")
    return maps[0]


def _maps_under(group: Any, depth: int) -> Iterator[Any]:
    if not hasattr(group, "keys"):
        return
    if "pixels" in group:
        yield group
    elif depth:
        for member in group.values():
            yield from _maps_under(member, depth - 1)


def _bins(group: Any) -> Bins:
    names, start, end = tuple(map(text, group["chroms/name"][:])), group["bins/start"][:], group["bins/end"][:]
    return Bins(_offsets(group, "indexes/chrom_offset", len(names), len(start)), names, start, end)


def _offsets(group: Any, name: str, count: int, total: int) -> Ints:
    offsets: Ints = group[name][:].astype(np.int64)
    if offsets.shape != (count + 1,) or offsets[0] != 0 or offsets[-1] != total or (np.diff(offsets) < 0).any():
        raise InputError(f"the file is damaged: {name} must rise from 0 to {total:,} in {count:,} steps")
    return offsets


def _counts(dataset: Any) -> NDArray[Any]:
    """The counts in four bytes each, if that loses nothing."""
    if dataset.dtype.kind not in "iuf":
        raise InputError(f"the counts must be numbers, but their type is {dataset.dtype}")
    if dataset.dtype.kind == "f":
        return read_column(dataset, np.float32 if dataset.dtype.itemsize <= 4 else np.float64)
    counts = read_column(dataset, np.int32)
    return counts if counts.max(initial=0) < np.iinfo(np.int32).max else read_column(dataset, np.float64)
