"""What the commands that list players share: finding a name, choosing rows, and turning a ``Board`` into columns."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sinkrank.cli.arguments import Arguments, count, number
from sinkrank.cli.delivery import format_of
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError
from sinkrank.ratings.lookup import nearest
from sinkrank.ratings.result import Ratings
from sinkrank.report.board import Board
from sinkrank.report.formats import Column, Report
from sinkrank.report.leaderboard import format_chances, format_provisional
from sinkrank.results import Bools, Ints

COUNT_STYLE = ",.10g"


def add_selection(group: Any) -> None:
    group.add_argument("--top", type=count, metavar="N", help="list only the first N players")
    group.add_argument("--min-games", type=number, metavar="N", help="list only those with N games; all are rated")


def add_extras(group: Any) -> None:
    option = group.add_argument
    option("--record", action="store_true", help="add wins, draws, losses and the share of the points")
    option("--confidence", action="store_true", help="add the confidence that each is better than the next")
    option("--suggest", type=count, metavar="N", help="add the N games that would do most to settle the order")


def known(name: str, players: Collection[Any]) -> str:
    """The name, or an error that suggests the nearest one."""
    if name not in players:
        close = nearest(name, players)
        raise InputError(f"{name!r} is not among the players" + f" (did you mean {close!r}?)" * (close is not None))
    return name


def counts(games: Comparisons) -> dict[str, float]:
    sizes = {"players": len(games.players), "games": games.n_games}
    return sizes | {"unplayed": games.unplayed, "self_games": games.self_games}


def identities(ratings: Ratings, shown: Ints) -> list[Column]:
    """The group, the rank and the name."""
    return [
        Column("group", "Group" if ratings.groups.max() > 0 else None, places(ratings.groups[shown] + 1), "d"),
        Column("rank", "Rank", places(ratings.ranks[shown]), "d"),
        Column("player", "Player", [ratings.players[k] for k in shown.tolist()]),
    ]


def ends_of(board: Board, centre: Column) -> list[Column]:
    """The intervals around a column, in its unit and style."""
    intervals, shown = board.intervals, board.order
    assert intervals is not None
    return [
        Column(f"{centre.key}_low", "Low", intervals.low[shown].tolist(), centre.style),
        Column(f"{centre.key}_high", "High", intervals.high[shown].tolist(), centre.style),
        Column(f"{centre.key}_standard_error", None, intervals.standard_error[shown].tolist()),
    ]


def records(board: Board, in_full: bool) -> list[Column]:
    """Any confidence of being above the next, the games and, ``in_full``, how they ended."""
    shown, columns = board.order, []
    if board.shows_confidence:
        columns.append(Column("better_than_next", "Above next", board.confidences().tolist(), format_chances))
    columns.append(Column("games", "Games", board.ratings.games[shown].tolist(), COUNT_STYLE))
    if in_full:
        record = board.record
        columns += [
            Column("wins", "Won", record.wins[shown].tolist(), COUNT_STYLE),
            Column("draws", "Drawn" if record.draws.any() else None, record.draws[shown].tolist(), COUNT_STYLE),
            Column("losses", "Lost", record.losses[shown].tolist(), COUNT_STYLE),
            Column("score", None, record.score[shown].tolist()),
            Column("share", "Score", board.scores()[shown].tolist(), ".1%"),
        ]
    return columns


def record_notes(board: Board, in_full: bool) -> list[str]:
    if not (in_full and board.has_rankings):
        return []
    return ["In the wins and losses, a ranking is a game against each other name in it"]


def marks(is_provisional: Bools) -> Column:
    return Column("provisional", "Note" if is_provisional.any() else None, is_provisional.tolist(), format_provisional)


def places(numbers: Ints) -> list[int | None]:
    """Ranks or the numbers of groups, of which 0 is none."""
    return [value or None for value in np.asarray(numbers).tolist()]


def with_suggestions(report: Report, ratings: Ratings, args: Arguments) -> Report:
    """Add the pairs of ``--suggest``: as a second table, or as notes in a format that has only one."""
    if args.suggest is None:
        return report
    pairs = ratings.suggest_pairs(args.suggest)
    if format_of(args) in ("csv", "html"):
        return report._replace(notes=[*report.notes, *(f"Play next: {a!r} against {b!r}" for a, b in pairs)])
    first, second = zip(*pairs, strict=True)
    appendix = [Column("a", "Play next", first), Column("b", "Against", second)]
    return report._replace(facts={**report.facts, "suggested_pairs": pairs}, appendix=appendix)
