"""A contact map from a cooler file, or from a matrix file and the BED file of its bins."""

import os
from typing import Any

import numpy as np

from sinkrank.errors import InputError, counted
from sinkrank.io.contacts.cool import SIGNATURE, Address, read_cool
from sinkrank.io.matrices.entries import MatrixFile, check_shape
from sinkrank.io.matrices.reading import load_matrix
from sinkrank.io.sources import errors_named, open_source
from sinkrank.io.splitting import all_lines
from sinkrank.matrix import Sparse, validation
from sinkrank.scaling.contacts.contact_map import Bins, ContactMap


def cool_address(path: str | os.PathLike[str], resolution: int | None) -> Address | None:
    """Where the map is, if the path, less any ``::group``, is a cooler file."""
    name, _, group = os.path.expanduser(path).partition("::")
    if not (os.path.isfile(name) or group):  # a pipe cannot be looked at twice
        return None
    with open(name, "rb") as stream:
        head = stream.read(len(SIGNATURE))
    if head.startswith(b"HIC\0"):
        raise InputError(f"{name} is in Juicer's .hic format; convert it to .mcool first, as with hic2cool")
    if head != SIGNATURE and (group or name.lower().removesuffix(".gz").endswith("cool")):
        raise InputError(f"{name} is not an HDF5 file, as a cooler file is; if it is compressed, unpack it first")
    return Address(name, group, resolution) if head == SIGNATURE else None


def read_contacts(
    path: str | os.PathLike[str], resolution: int | None, bed: str | None = None, format: str | None = None
) -> ContactMap:
    """``bed`` names the file of a matrix's bins, and ``format`` is that of ``read_matrix``."""
    if (address := cool_address(path, resolution)) is not None:
        if bed or format:
            raise InputError(f"{path} is a cooler file, so it takes neither --bins nor --input-format")
        with errors_named(address.path):
            return read_cool(address)
    found = load_matrix(path, format, 0.0, False, None, is_square=True)
    bins, first = _read_bed(bed) if bed else (None, 0)
    with errors_named(os.fspath(path)):
        if resolution is not None:
            raise InputError(
                "resolution= (--resolution) chooses among the maps of an .mcool file, but this is a matrix"
            )
        contacts = ContactMap.from_matrix(_by_bin_number(found, first, bins))._replace(reading=found.reading)
        return contacts if bins is None else contacts.on(bins)


def _by_bin_number(found: MatrixFile, first: int, bins: Bins | None) -> Any:
    """A list of pixels skips the empty bins. Put them back, or the distances from the diagonal would be wrong."""
    if not found.reading.startswith("an edge list"):
        return found.matrix
    matrix = validation.unchecked(found.matrix).to_sparse()
    numbers = np.array(found.names or range(matrix.shape[0]))
    if numbers.dtype.kind != "i":
        raise InputError(f"a list of pixels needs the number of each bin, but one is called {str(numbers[-1])!r}")
    n = int(numbers[-1]) + 1 if bins is None else bins.size
    rows, cols = numbers[matrix.entry_rows()] - first, numbers[matrix.indices] - first
    for ends in (rows, cols):
        if len(strays := ends[(ends < 0) | (ends >= n)] + first):
            raise InputError(
                f"a pixel is in bin {strays[0]}, but the bins are numbered from {first} to {first + n - 1}"
            )
    check_shape((n, n), matrix.size)
    return Sparse.from_triples(rows, cols, matrix.data, (n, n))


def _read_bed(path: str) -> tuple[Bins, int]:
    """The bins, and the number of the first: 0, unless a fourth column counts them, as HiC-Pro's does from 1."""
    with open_source(path) as source:
        rows = []
        for number, line in enumerate(all_lines(source), 1):
            cells = line.strip().split(",") if len(line.split()) == 1 else line.split()
            if len(cells) >= 3 and cells[1].isdecimal() and cells[2].isdecimal() and line[0] != "#":
                rows.append(cells)
            elif rows and cells and line[0] != "#":
                raise InputError(f"line {number} must have a chromosome, a start and an end, as a BED file does")
        if not rows:
            raise InputError("no line has a chromosome, a start and an end, as those of a BED file do")
        start, end = (np.array([int(row[k]) for row in rows]) for k in (1, 2))
        numbers = [int(row[3]) for row in rows if len(row) > 3 and row[3].isdecimal()]
        if numbers and numbers != list(range(numbers[0], numbers[0] + len(rows))):
            raise InputError(f"a fourth column of whole numbers must count the {counted(len(rows), 'bin')} in order")
        return Bins.on([row[0] for row in rows])._replace(start=start, end=end), numbers[0] if numbers else 0
