"""The commands that rate players."""

from typing import Any

import numpy as np

import sinkrank
from sinkrank.cli.arguments import Arguments, add_command, add_output, identifier
from sinkrank.cli.messages import Progress
from sinkrank.cli.report import Column, Report
from sinkrank.cli.results_files import FILE_HELP, add_reading, read_games
from sinkrank.ratings.methods import METHODS
from sinkrank.ratings.ratings import format_values


def add_commands(commands: Any) -> None:
    parser = add_command(commands, rate, "FILE...", "examples/league.csv")
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--method", type=identifier, default="bradley_terry", help=", ".join(METHODS))
    add_output(parser)
    add_reading(parser)


def rate(args: Arguments, progress: Progress) -> Report:
    """Print a leaderboard."""
    games, reading = read_games(args.files, args, progress)
    ratings = sinkrank.rate(games, args.method)
    shown = ratings.order
    columns = [
        Column("group", "Group" if ratings.groups.max() > 0 else None, (ratings.groups[shown] + 1).tolist(), "d"),
        Column("rank", "Rank", ratings.ranks[shown].tolist(), "d"),
        Column("player", "Player", [str(ratings.players[k]) for k in shown.tolist()]),
        Column("rating", "Rating", ratings.values[shown].tolist(), lambda values: format_values(np.array(values))),
    ]
    if METHODS[args.method].gives_odds:
        columns.append(Column("elo", "Elo", ratings.elo()[shown].tolist(), ".0f"))
    columns.append(Column("games", "Games", ratings.games[shown].tolist(), ",.10g"))
    return Report(ratings.notes() + reading, columns)
