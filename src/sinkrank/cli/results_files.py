"""The flags of ``read``."""

import argparse
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

from sinkrank.cli.arguments import Arguments, Parser, as_mapping, given, number
from sinkrank.cli.messages import Progress, explained
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.fixtures import Fixtures
from sinkrank.data.tabular.options import CHOICES, COLUMNS, MEANINGS, SWITCHES, column_name, flag
from sinkrank.data.tabular.players import warn_of_lookalikes
from sinkrank.data.tabular.table import Notes
from sinkrank.errors import InputError, counted
from sinkrank.io.games.delimited import read_aliases
from sinkrank.io.games.reading import FORMATS, read, read_fixtures

__all__ = ["FILE_HELP", "KEYWORDS", "add_reading", "column_name", "read_fixture_files", "read_games"]

FILE_HELP = "a table of games or races, PGN or PrefLib ballots, gzipped or not; - is standard input"
KEYWORDS = (*MEANINGS, "encoding", "header", "quotes", "sheet")


def add_reading(parser: Parser, formats: Sequence[str] = tuple(FORMATS)) -> None:
    title = "reading results (usual headings need none; a COLUMN is a heading or a number from 1, or a,b for several)"
    option = parser.add_argument_group(title).add_argument
    # argparse takes whatever starts with a hyphen for a flag, unless this pattern matches it: -1=0 is a verdict.
    parser._negative_number_matcher = re.compile(r"-\.?\d|-\W*=")
    forms: dict[str, dict[str, Any]] = {name: {"metavar": "COLUMN", "type": column_name} for name in COLUMNS}
    forms |= {name: {"action": "store_const", "const": True} for name in SWITCHES}
    forms |= {name: {"choices": choices} for name, choices in CHOICES.items()}
    forms |= {
        "neutral": {"metavar": "COLUMN[=VALUE]", "type": _column_with_value},
        "covariates": {"metavar": "COLUMN", "type": column_name, "action": "extend", "nargs": "+"},
        "day_first": {"action": "either"},
        "separator": {"metavar": "MARK"},
        "verdicts": {"metavar": "CELL=SHARE|skip", "type": _verdict, "action": "extend", "nargs": "+"},
        "decimal": forms["decimal"] | {"metavar": "MARK"},
        "where": {"metavar": "COLUMN=VALUE", "type": _condition, "action": "extend", "nargs": "+"},
        "rename": {"metavar": "FILE", "help": "a table of two columns: a name, and the name to give it"},
    }
    for name, meaning in MEANINGS.items():
        forms[name].setdefault("help", meaning)
        option(flag(name), **forms[name])
    for name in (name for name, column in COLUMNS.items() if column.headings is not None):
        option(flag(f"no_{name}"), dest=name, action="store_const", const=False, help=f"decline {flag(name)}")
    option("--input-format", choices=formats, metavar="FORMAT", help=f"{', '.join(formats)}; default: detected")
    option("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    option("--header", action="either", help="whether the table has a header")
    option("--quotes", action="either", help="whether quotation marks enclose cells")
    option("--sheet", metavar="NAME", help="the sheet of a workbook")


def read_games(
    paths: Sequence[str], args: Arguments, progress: Progress, summed: bool = True, **overrides: Any
) -> tuple[Comparisons, list[str]]:
    """Return the games of all the files, by default summed for a static fit, and a note of how each was read."""
    for path, times in Counter(map(os.path.realpath, paths)).most_common(1):
        if times > 1:
            raise InputError(f"{os.path.basename(path)} is given {times} times, so its games would be counted again")
    options, parts = _options(args) | overrides, []
    for path in paths:
        progress.stage = f"reading {path}"
        parts.append(read(path, format=args.input_format, summed=summed, **options))
    games = reduce(add, parts)
    if len(parts) > 1:
        warn_of_lookalikes(games.players, Notes(), can_merge_all=False)
    if games.reading:
        return games, [f"Reading: {explained(games.reading)}"]
    return games, [
        f"Reading {path}: {explained(part.reading)}" for path, part in zip(paths, parts, strict=True) if part.reading
    ]


def read_fixture_files(paths: Sequence[str], args: Arguments, progress: Progress) -> tuple[Fixtures, list[str]]:
    """Return the games to come in all the files, and a note of their number in each."""
    options, parts = _options(args), []
    for path in paths:
        progress.stage = f"reading {path}"
        parts.append(read_fixtures(path, format=args.input_format, **options))
    return reduce(add, parts), [
        f"Reading {path}: {counted(len(part), 'fixture')}" for path, part in zip(paths, parts, strict=True)
    ]


def _options(args: Arguments) -> dict[str, Any]:
    options = given(args, *KEYWORDS)
    if args.verdicts:
        options["verdicts"] = as_mapping("--verdicts", args.verdicts)
    if args.where:
        options["where"] = {name: [value for other, value in args.where if other == name] for name, _ in args.where}
    if args.rename:
        options["rename"] = read_aliases(args.rename)
    return options


def _column_with_value(text: str) -> str | tuple[str, str]:
    return _condition(text) if "=" in text else column_name(text)


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a column and a value, such as season=2024")
    return column_name(column), value


def _verdict(text: str) -> tuple[str, float | None]:
    cell, equals, share = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a cell and a share, such as won=1 or void=skip")
    return cell, None if share.lower() in ("skip", "none") else number(share)
