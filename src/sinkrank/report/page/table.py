"""A board's table as text and positions, ready for the template. Every list is in the order of the leaderboard."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from sinkrank.data import dates
from sinkrank.errors import counted
from sinkrank.report.board import Board
from sinkrank.report.leaderboard import format_chances, format_places, format_points, format_values
from sinkrank.report.page.axis import Axis, axis_over
from sinkrank.results import Floats

MISSING, TO = "-", "\N{EN DASH}"
MOST_IN_CROSSTABLE = 16


class Column(NamedTuple):
    """``kind`` is the class of the cells. ``first_sort`` is the way that a first click sorts, or "" for none.

    ``meaning`` explains the heading at the foot of the page.
    """

    kind: str
    heading: str
    cells: list[str]
    first_sort: str = "descending"
    meaning: str = ""

    @property
    def width(self) -> int:
        """In characters."""
        return max(map(len, self.cells), default=1)


class Section(NamedTuple):
    """A run of rows that is ranked, and so sorted, on its own. An only section needs no ``heading``."""

    heading: str
    remark: str
    rows: range


class Table(NamedTuple):
    """The ``bars``, each a cell's style, stand between the ``rating_columns`` and the ``record_columns``."""

    ranks: Column
    names: list[str]
    provisional: list[bool]
    rating_columns: list[Column]
    axis: Axis
    bars: list[str]
    record_columns: list[Column]
    sections: list[Section]


class Meeting(NamedTuple):
    """A cell of the crosstable. ``lead`` runs from -1, for all lost, to 1."""

    text: str
    lead: float


def table_of(board: Board) -> Table:
    ratings, order = board.ratings, board.order
    ranks = Column("rank", "Rank", format_places(ratings.ranks[order]), "ascending")
    axis = _axis(board)
    return Table(
        ranks,
        board.names,
        ratings.provisional[order].tolist(),
        _rating_columns(board),
        axis,
        _bars(board, axis),
        _record_columns(board),
        _sections(board),
    )


def crosstable_of(board: Board) -> list[list[Meeting | None]]:
    """Each player's record against each other, or nothing if there are too many to read."""
    order = board.order
    if not 2 < len(order) <= MOST_IN_CROSSTABLE:
        return []
    place = order.argsort().argsort()
    wins, draws = (counts.take(order, np.sort(order)).to_array()[:, place] for counts in board.head_to_head)
    has_draws = draws.any()

    def meeting(won: float, drawn: float, lost: float) -> Meeting | None:
        if not (total := won + drawn + lost):
            return None
        counts = [won, drawn, lost] if has_draws else [won, lost]
        return Meeting(TO.join(map(_count, counts)), (won - lost) / total)

    return [list(map(meeting, *row)) for row in zip(wins.tolist(), draws.tolist(), wins.T.tolist(), strict=True)]


def _rating_columns(board: Board) -> list[Column]:
    intervals, order = board.intervals, board.order
    numbers = [board.values] if intervals is None else [board.values, intervals.low, intervals.high]
    texts = _formatted(np.concatenate([column[order] for column in numbers]), board.is_elo)  # together, for one style
    values, lows, highs = (texts[k * len(order) : (k + 1) * len(order)] for k in range(3))
    if board.is_elo:
        columns = [Column("rating", "Elo", values, meaning="The rating in Elo points. Only the gaps have a meaning.")]
    else:
        columns = [Column("rating", "Rating", values, meaning="The rating on the method's own scale.")]
    if intervals is None:
        return columns
    spans = list(map(_span, lows, highs))
    meaning = "Where the true rating is likely to lie. The bar draws it, with a dot at the rating."
    columns.append(Column("interval", f"{100 * intervals.level:.10g}% interval", spans, meaning=meaning))
    return columns


def _record_columns(board: Board) -> list[Column]:
    order, record = board.order, board.record

    def counts(kind: str, heading: str, values: Floats, meaning: str = "") -> Column:
        return Column(kind, heading, list(map(_count, values[order].tolist())), meaning=meaning)

    of_rankings = "A ranking counts as a game against each other name that it is compared with."
    columns = [counts("count", "Won", record.wins, of_rankings * board.has_rankings)]
    if record.draws.any():
        columns.append(counts("count", "Drawn", record.draws))
    columns.append(counts("count", "Lost", record.losses))
    if not board.has_rankings:
        columns.insert(0, counts("extra", "Games", board.ratings.games))
    elif all(part.are_events for part in board.data.ballots):
        columns.insert(0, counts("extra", "Events", board.ratings.games))
    shares = board.scores()[order].tolist()
    scores = [f"{share:.1%}" if share == share else MISSING for share in shares]
    meaning = "The share of the points, a draw being half. Unlike the rating, it ignores who the opponents were."
    columns.append(Column("extra", "Score", scores, meaning=meaning))
    return _rank_ranges(board) + _confidences(board) + _changes(board) + columns + _last_played(board)


def _rank_ranges(board: Board) -> list[Column]:
    """Not for the ratings of a date, whose ranges also count those who have stopped playing."""
    if board.intervals is None or board.dated is not None:
        return []
    order = board.order
    ranges = zip(
        format_places(board.intervals.rank_low[order]), format_places(board.intervals.rank_high[order]), strict=True
    )
    cells = [best if best == worst else best + TO + worst for best, worst in ranges]
    meaning = "The best and the worst rank that the intervals allow."
    return [Column("extra", "Ranks", cells, "ascending", meaning)]


def _confidences(board: Board) -> list[Column]:
    if not board.shows_confidence:
        return []
    chances = board.confidences()
    cells = np.where(np.isnan(chances), MISSING, format_chances(chances.tolist())).tolist()
    return [Column("extra", "Above next", cells, meaning="The confidence of being better than the next in rank.")]


def _changes(board: Board) -> list[Column]:
    if board.earlier is None:
        return []
    cells = [f"{change:+z.0f}" if change == change else MISSING for change in board.changes().tolist()]
    return [Column("extra", "Change", cells, meaning=f"The points gained or lost since {board.since()}.")]


def _last_played(board: Board) -> list[Column]:
    if board.dated is None or board.data.games.date is None:
        return []
    times, which = np.unique(board.dated.last_times[board.order], return_inverse=True)
    spelt = [dates.spelt(time, board.data.has_calendar) for time in times.tolist()]
    return [Column("extra", "Last played", [spelt[k] for k in which.tolist()])]


def _axis(board: Board) -> Axis:
    """The wide intervals of provisional and absent players may run off the scale, or they would squeeze the rest."""
    order = board.order
    if board.intervals is None:
        return axis_over(board.values[order])
    is_ranked = board.ratings.ranks[order] > 0
    is_established = is_ranked & ~board.ratings.provisional[order]
    fitted = order[is_established if is_established.any() else is_ranked]
    return axis_over(np.concatenate([board.values[order], board.intervals.low[fitted], board.intervals.high[fitted]]))


def _bars(board: Board, axis: Axis) -> list[str]:
    """The style sheet draws a dot at ``--at``, and a bar from ``--low`` to ``--high``."""
    order = board.order
    dots = [f"--at:{at:.1f}%" if at == at else "" for at in axis.positions(board.values[order]).tolist()]
    if board.intervals is None:
        return dots
    lows, highs = (axis.positions(ends[order]).tolist() for ends in (board.intervals.low, board.intervals.high))
    return [
        f"{dot};--low:{low:.1f}%;--high:{high:.1f}%" if dot and low <= high else dot
        for dot, low, high in zip(dots, lows, highs, strict=True)
    ]


def _sections(board: Board) -> list[Section]:
    ratings, order = board.ratings, board.order
    keys = zip(ratings.groups[order].tolist(), (ratings.ranks[order] > 0).tolist(), strict=True)
    has_groups, sections, start = ratings.groups.max(initial=0) > 0, [], 0
    for (group, is_ranked), rows in groupby(keys):
        size = len(list(rows))
        players = counted(size, "player")
        if group < 0:
            heading, remark = "Not rated", f"{players} with no games"
        elif not is_ranked:
            heading, remark = "No longer playing", players
        elif has_groups:
            heading = f"{'League' if ratings.by_league else 'Group'} {group + 1}"
            remark = f"{players}, whose ratings cannot be compared with the others"
        else:
            heading = remark = ""
        sections.append(Section(heading, remark, range(start, start + size)))
        start += size
    return sections


def _formatted(values: Floats, is_elo: bool) -> list[str]:
    texts = np.full(len(values), MISSING, object)
    is_finite = np.isfinite(values)
    texts[is_finite] = (format_points if is_elo else format_values)(values[is_finite])
    texts[values == np.inf], texts[values == -np.inf] = "\N{INFINITY}", "-\N{INFINITY}"
    return list(texts)


def _span(low: str, high: str) -> str:
    """A dash would be lost beside a minus sign."""
    return MISSING if MISSING in (low, high) else (" to " if low.startswith("-") else TO).join([low, high])


def _count(games: float) -> str:
    return f"{round(games):,.12g}" if games >= 1000 else f"{games:.4g}"
