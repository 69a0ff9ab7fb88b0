"""Each player's opponents and history, packed for ``details.js`` to open when a reader first asks.

They are columns of JSON, deflated and in base 64. A player is known by their row of the table. Columns that rise
steadily hold the steps from one entry to the next, which deflate far better.
"""

import base64
import json
import math
import zlib
from typing import TYPE_CHECKING, Any

import numpy as np

from sinkrank.matrix import Sparse
from sinkrank.report.board import Board
from sinkrank.report.histories import BAND_LEVEL, band_in_errors, starts_spell, time_label
from sinkrank.results import Bools, Floats, Ints, max_by

if TYPE_CHECKING:
    from sinkrank.ratings.dynamic.history import History

MOST_POINTS = 500_000  # in all the histories of a board, before they are thinned
POINTS_EACH = 20, 1200  # the fewest and the most to which one player's history is thinned
TIME_STEPS = 100_000  # into which, at least, the span of dates that are not whole numbers is cut


def packed_details(board: Board) -> str:
    # Those who are not listed get rows past the end of the table, and nothing of theirs is kept.
    is_listed = np.zeros(len(board.ratings), bool)
    is_listed[board.order] = True
    row_of = np.append(board.order, np.flatnonzero(~is_listed)).argsort()
    details = {"pairs": _pairs(board, row_of), "history": _history(board, row_of)}
    text = json.dumps(details, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode(), 4)).decode()


def _pairs(board: Board, row_of: Ints) -> dict[str, Any]:
    """Each pair who have met, once, from the side of the one who is higher in the table."""
    wins, draws = (
        Sparse.from_triples(row_of[counts.entry_rows()], row_of[counts.indices], counts.data, counts.shape)
        for counts in board.head_to_head
    )
    losses = wins.transposed()
    met = wins + draws + losses
    met = met.where((met.entry_rows() < met.indices) & (met.indices < len(board.order)))
    higher, lower = met.entry_rows(), met.indices
    won, drawn, lost = (np.append(counts.data, 0)[counts.find(higher, lower)] for counts in (wins, draws, losses))
    columns = {"higher": _steps(higher), "lower": _steps(lower)}
    return columns | {"won": _counts(won), "drawn": _counts(drawn), "lost": _counts(lost)}


def _history(board: Board, row_of: Ints) -> dict[str, Any] | None:
    if board.history is None or (now := board.dated) is None:
        return None
    history = board.history()
    starts = starts_spell(history, now.longest_absence)
    kept = _thinned(history, starts) & (row_of[history.indices] < len(board.order))
    per_unit = _time_resolution(history.times)
    reach = np.nan_to_num(band_in_errors() * history.standard_error[kept])
    return {
        "row": _steps(row_of[history.indices[kept]]),
        "time": _steps(np.floor(history.times[kept] * per_unit + 1e-6)),
        "elo": _steps(history.elo[kept].round()),
        "reach": _steps(reach.round()),
        "startsSpell": _counts(starts[kept].astype(np.float64)),
        "stepsPerUnit": per_unit,
        "timeLabel": None if history.comparisons.has_calendar else time_label(history),
        "level": BAND_LEVEL if reach.any() else None,
    }


def _thinned(history: "History", starts: Bools) -> Bools:
    """Keep evenly spread entries of each player, with their peak and both ends of every spell."""
    players = history.indices
    sizes = np.bincount(players)
    strides = np.ceil(sizes / _points_each(sizes)).astype(np.intp)
    place = np.arange(len(players)) - (sizes.cumsum() - sizes)[players]
    is_peak = history.levels == max_by(players, history.levels, len(sizes))[players]
    kept: Bools = (place % strides[players] == 0) | is_peak | starts | np.append(starts[1:], True)
    return kept


def _points_each(sizes: Ints) -> float:
    """The most entries that a player may keep, so that all together have at most about ``MOST_POINTS``."""
    fewest, limit = POINTS_EACH[0], float(POINTS_EACH[1])
    while limit > fewest and sizes.clip(max=limit).sum() > MOST_POINTS:
        limit *= 0.9
    return limit


def _time_resolution(times: Floats) -> float:
    """The steps in one unit of time. It is a power of ten, so that no entry is rounded to another day."""
    if not (times % 1).any():
        return 1
    span = float(np.ptp(times)) or 1.0
    return 10.0 ** min(max(0, math.ceil(math.log10(TIME_STEPS / span))), 9)


def _steps(values: Ints | Floats) -> Any:
    return _counts(np.diff(values, prepend=0).astype(np.float64))


def _counts(values: Floats) -> Any:
    """Whole numbers are written without a decimal point."""
    is_whole = not (values % 1).any() and abs(values).max(initial=0) < 2**53
    return (values.astype(np.int64) if is_whole else values).tolist()
