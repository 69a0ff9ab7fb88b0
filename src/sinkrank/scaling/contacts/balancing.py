"""``balance_contacts``: iterative correction of a contact map, with the filters of cooler."""

import warnings
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import ConvergenceError, InputError, check_whole, counted, listing, named
from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.options import MARGIN, check_tol
from sinkrank.results import Bools, Floats
from sinkrank.scaling.balance import balance
from sinkrank.scaling.contacts._triangle import CorrectionMap, Triangle
from sinkrank.scaling.contacts.contact_map import Bins, as_contact_map
from sinkrank.scaling.contacts.filters import low_coverage, overdrawing, rows_of
from sinkrank.scaling.contacts.result import REASONS, ContactWeights

ROUGH, FINE = 1e-3, 1e-6  # residuals between which weights that exist move little, and the others thirtyfold
MOST_DRIFT = 3
PATIENCE = 1000  # passes; Newton's method, which comes next, needs the whole matrix in float64
FEW_PARTNERS = 32


def balance_contacts(
    source: Any,
    ignore_diagonals: int = 2,
    min_entries: int = 10,
    mad_max: float = 5,
    cis_only: bool = False,
    *,
    resolution: int | None = None,
    chromosomes: Any = None,
    exclude: Any = (),
    tol: float = 1e-8,
) -> ContactWeights:
    """Find the weights that give every well-covered bin of a contact map a total of 1, as ``cooler balance`` does.

    Parameters
    ----------
    source : matrix, path or cooler.Cooler
        A symmetric matrix or either of its triangles, dense or sparse; a ``.cool`` or ``.mcool`` file, which is only
        read; a URI such as ``"map.mcool::/resolutions/10000"``; or a file that ``read_matrix`` reads.
    ignore_diagonals : int
        Ignore the counts between bins that are fewer than this apart. 1 is the main diagonal alone.
    min_entries : int
        Leave out the bins that have fewer nonzero counts than this.
    mad_max : float
        Leave out the bins whose log coverage is more than this many median absolute deviations below the median.
        0 turns this filter off.
    cis_only : bool
        Ignore the counts between chromosomes, and balance each chromosome on its own.
    resolution : int, optional
        The bin size, in base pairs, of the map to take from an ``.mcool`` file that has several.
    chromosomes : sequence, optional
        The chromosome of each bin of a matrix. ``cis_only`` needs it, and ``mad_max`` compares each bin with its own
        chromosome. Without it, the matrix is one chromosome.
    exclude : sequence, optional
        Further bins to leave out, by their numbers, and whole chromosomes, by their names as text.
    tol : float
        The largest error of a bin's total. It is never taken to be above 1e-6.

    Returns
    -------
    ContactWeights
        The ``weights``, with NaN for each bin that was left out, and the reasons in ``dropped``.

    Raises
    ------
    InputError
        If the matrix is neither symmetric nor a triangle, a count is negative or not finite, the file is not sound,
        the resolution is not clear, or the filters leave no bin.
    ConvergenceError
        If ``tol`` cannot be reached.

    Warns
    -----
    UserWarning
        If some bins pass the filters but touch so few others that no weights exist. They are left out too.

    Notes
    -----
    A step is one pass over the upper triangle, which takes 8 bytes a pixel, or 12 if the counts need float64. With
    Anderson mixing, a genome takes a few dozen steps.

    References
    ----------
    Imakaev et al., "Iterative correction of Hi-C data reveals hallmarks of chromosome organization", Nature Methods
    9 (2012). Abdennur and Mirny, "Cooler: scalable storage for Hi-C data and other genomically labeled arrays",
    Bioinformatics 36 (2020).

    Examples
    --------
    >>> bias = np.linspace(1, 2, 20)
    >>> counts = np.outer(bias, bias)
    >>> counts[7] = counts[:, 7] = 0
    >>> weights = balance_contacts(counts).weights
    >>> np.flatnonzero(np.isnan(weights)).tolist()
    [7]
    >>> print(np.nansum(counts[0, 2:] * weights[0] * weights[2:]).round(6))
    1.0
    """
    check_whole("ignore_diagonals", ignore_diagonals, 0)
    check_whole("min_entries", min_entries, 0)
    check_tol(tol)
    if not (isinstance(mad_max, Real) and 0 <= float(mad_max) < np.inf):
        raise InputError(f"mad_max must be a finite number, at least 0, not {mad_max!r}")
    contacts = as_contact_map(source, resolution)
    if chromosomes is not None:
        contacts = contacts.on(Bins.on(chromosomes))
    bins, n = contacts.bins, contacts.bins.size
    if cis_only and bins.names is None:
        raise InputError("cis_only=True needs the chromosome of each bin; give them with chromosomes= (--bins)")
    if not len(contacts.counts):
        raise InputError("the map has no contacts")

    spans = [span for span in (bins.spans() if cis_only else [slice(0, n)]) if span.start < span.stop]
    blocks = [contacts.block(span, int(ignore_diagonals)) for span in spans]
    coverage, n_entries = (
        np.concatenate([block.product(np.ones(block.n), is_pattern) for block in blocks])
        for is_pattern in (False, True)
    )
    if coverage.max() == np.inf:
        raise InputError("the counts of a bin add up to more than float64 can hold; scale them down")
    failures = [_excluded(exclude, bins), n_entries < min_entries, low_coverage(coverage, bins.spans(), mad_max)]
    passes = ~np.logical_or.reduce(failures)

    solved = [_balance_block(block, passes[span], min(tol, FINE)) for block, span in zip(blocks, spans, strict=True)]
    weights = np.concatenate([part.weights for part in solved])
    is_dropped = np.isnan(weights)
    first_failure = np.argmax([*failures, is_dropped], axis=0)
    dropped = {reason: np.flatnonzero(is_dropped & (first_failure == k)) for k, reason in enumerate(REASONS)}
    if is_dropped.all():
        reasons = ", ".join(f"{len(found):,} {reason}" for reason, found in dropped.items() if len(found))
        raise InputError(
            f"no bin is left to balance ({reasons}); use larger bins, or lower min_entries= (--min-entries) "
            "or ignore_diagonals= (--ignore-diagonals)"
        )
    if len(stuck := dropped["no_solution"]):
        warnings.warn(
            f"{named('bin', stuck)} passed the filters, but no weights could balance them, because they touch too few "
            f"other bins; {counted(len(stuck), 'more weight')} became NaN",
            stacklevel=2,
        )
    residual, steps = max(part.residual for part in solved), max(part.steps for part in solved)
    return ContactWeights(weights, residual, steps, coverage, dropped, bins)


class _Solved(NamedTuple):
    weights: Floats
    residual: float = 0.0
    steps: int = 0


def _balance_block(block: Triangle, passes: Bools, tol: float) -> _Solved:
    """Balance the bins that pass the filters, dropping those that make it impossible."""
    weights, is_kept, steps = np.full(block.n, np.nan), passes.copy(), 0
    n_partners = block.product(is_kept.astype(float), True)
    is_isolated = is_kept & (n_partners == 0)
    has_tried = False
    while (is_kept := is_kept & (n_partners > 0)).any():
        # The culprits nearly always have few partners, so all the rows are examined only after a failure.
        is_suspect = is_kept if has_tried else is_kept & (n_partners <= FEW_PARTNERS)
        matrix = rows_of(block, is_suspect, is_kept, n_partners) if is_suspect.any() else None
        if matrix is not None and len(culprits := overdrawing(matrix, n_partners[is_kept])):
            is_kept[np.flatnonzero(is_suspect)[culprits]] = False
            n_partners, has_tried = block.product(is_kept.astype(float), True), False
            continue
        found = _by_newton(matrix, tol) if has_tried else _by_iteration(block, is_kept, tol)
        steps, has_tried = steps + found.steps, True
        if found.residual <= tol:
            weights[is_kept] = found.weights
            # Cooler keeps a bin whose partners were all filtered. Its weight multiplies no kept count.
            weights[is_isolated] = np.exp(np.log(found.weights).mean())
            return _Solved(weights, found.residual, steps)
    return _Solved(weights)


def _by_iteration(block: Triangle, is_kept: Bools, tol: float) -> _Solved:
    """The residual is infinite unless the weights came to rest. The totals alone converge where no weights exist."""
    iteration = Iteration(CorrectionMap(block, np.flatnonzero(is_kept).astype(np.int64)))
    if iteration.run(ROUGH, patience=PATIENCE):
        early = iteration.point.copy()
        if iteration.run(MARGIN * tol, patience=PATIENCE) and (iteration.point / early).max() < MOST_DRIFT:
            return _Solved(iteration.point, iteration.residual, iteration.steps)
    return _Solved(iteration.point, np.inf, iteration.steps)


def _by_newton(matrix: Any, tol: float) -> _Solved:
    try:
        found = balance(matrix, tol=tol)
    except ConvergenceError as error:
        raise ConvergenceError(str(error)) from None  # its result numbers only the kept bins of one block
    return _Solved(found.col, found.residual, found.iterations)


def _excluded(exclude: Any, bins: Bins) -> Bools:
    is_excluded, spans = np.zeros(bins.size, bool), dict(zip(map(str, bins.names or ()), bins.spans(), strict=False))
    for item in [exclude] if isinstance(exclude, str | Integral) else exclude:
        if isinstance(item, str) and item in spans:
            is_excluded[spans[item]] = True
        elif isinstance(item, Integral) and not isinstance(item, bool) and 0 <= int(item) < bins.size:
            is_excluded[int(item)] = True
        else:
            names = f", and the chromosomes are {listing(list(spans), 30)}" if spans else ""
            raise InputError(f"{item!r} cannot be excluded: the bins are numbered from 0 to {bins.size - 1:,}{names}")
    return is_excluded
