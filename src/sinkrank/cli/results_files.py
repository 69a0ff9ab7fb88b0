"""The flags of ``read``."""

import argparse
import os
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import add

from sinkrank.cli.arguments import Arguments, Parser, given, number
from sinkrank.cli.messages import Progress, explained
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.tabular.choices import flag
from sinkrank.errors import InputError
from sinkrank.io.reading import FORMATS, read

FILE_HELP = "a table of games, PGN or PrefLib ballots, gzipped or not; - is standard input"
COLUMNS = {
    "a": "the first player: at home, or White",
    "b": "the second player",
    "result": "the first player's share, or the side that won",
    "winner": "the winner's name",
    "loser": "the loser's name",
    "score_a": "the first player's score",
    "score_b": "the second player's score",
    "draws": "the number of draws, or a mark for a draw",
    "weight": "the number of games that a row stands for",
    "cluster": "what related games share, such as a prompt",
    "neutral": "marks games in which nobody is at home",
}
DECLINABLE = ("draws", "weight", "neutral")
KEYWORDS = (*COLUMNS, "covariates", "rule", "verdicts", "decimal", "encoding", "sheet", "unranked")


def add_reading(parser: Parser, formats: Sequence[str] = tuple(FORMATS)) -> None:
    group = parser.add_argument_group("reading results (usual headings need none of these)")
    option = group.add_argument
    for name, meaning in COLUMNS.items():
        option(flag(name), metavar="COLUMN", help=meaning)
    for name in DECLINABLE:
        option(f"--no-{name}", dest=name, action="store_const", const=False, help=f"take no column for {flag(name)}")
    option(
        "--covariates", action="extend", nargs="+", metavar="COLUMN", help="numbers that may favour the first player"
    )
    option("--rule", choices=("result", "points"), help="the higher score wins (default), or each point is a win")
    option(
        "--verdicts", action="extend", nargs="+", type=_verdict, metavar="CELL=SHARE",
        help="the first player's share for an unusual cell, or skip",
    )  # fmt: skip
    option("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    option("--input-format", choices=formats, metavar="FORMAT", help=f"{', '.join(formats)}; default: detected")
    option("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    option("--sheet", metavar="NAME", help="the sheet of a workbook")
    option("--unranked", choices=("unseen", "last"), help="candidates left off a ballot: not compared, or tied last")


def read_games(paths: Sequence[str], args: Arguments, progress: Progress) -> tuple[Comparisons, list[str]]:
    """Return the games of all the files, and a note of how each was read."""
    for path, times in Counter(map(os.path.realpath, paths)).most_common(1):
        if times > 1:
            raise InputError(f"{os.path.basename(path)} is given {times} times, so its games would be counted again")
    options, parts = given(args, *KEYWORDS), []
    if args.verdicts:
        options["verdicts"] = dict(args.verdicts)
    for path in paths:
        progress.stage = f"reading {path}"
        parts.append(read(path, format=args.input_format, **options))
    games = reduce(add, parts)
    if games.reading:
        return games, [f"Reading: {explained(games.reading)}"]
    return games, [
        f"Reading {path}: {explained(part.reading)}" for path, part in zip(paths, parts, strict=True) if part.reading
    ]


def _verdict(text: str) -> tuple[str, float | None]:
    cell, equals, share = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a cell and a share, such as won=1 or void=skip")
    return cell, None if share.lower() in ("skip", "none") else number(share)
