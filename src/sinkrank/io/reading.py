"""``read``: a file of results, in any of the formats in ``FORMATS``."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sinkrank.data.comparisons import Comparisons, as_comparisons, of_table
from sinkrank.data.tabular.batch import Found
from sinkrank.data.tabular.choices import Choices, option
from sinkrank.errors import InputError, check_choice
from sinkrank.io.binary import read_parquet, read_workbook
from sinkrank.io.delimited import read_delimited
from sinkrank.io.pgn import read_pgn
from sinkrank.io.preflib import KINDS, read_preflib
from sinkrank.io.records import read_json
from sinkrank.io.sources import Readable, Source, open_source


class Format(NamedTuple):
    """A reader, the extensions that it takes, and a pattern for the first bytes of a file that has none of them."""

    read: Callable[[Source, Choices], Comparisons]
    suffixes: tuple[str, ...]
    signature: bytes | None = None


def _table(reader: Callable[[Source, Choices], Found]) -> Callable[[Source, Choices], Comparisons]:
    return lambda source, choices: of_table(reader(source, choices))


FORMATS = {
    "csv": Format(_table(read_delimited), ("csv",)),
    "tsv": Format(_table(read_delimited), ("tsv", "tab")),
    "json": Format(_table(read_json), ("json",), rb'[\xef\xbb\xbf\xfe\xff\0\s]*(\[[\0\s]*[\[{]|\{[\0\s]*")'),
    "jsonl": Format(_table(read_json), ("jsonl", "ndjson")),
    "parquet": Format(_table(read_parquet), ("parquet", "pq"), rb"PAR1"),
    "xlsx": Format(_table(read_workbook), ("xlsx", "xlsm", "xlsb", "xls", "ods"), rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "pgn": Format(read_pgn, ("pgn",), rb'(.*\n)*?(\xef\xbb\xbf)?[ \t]*\[\w+ +"[^"\r\n]*"\]'),
    "preflib": Format(read_preflib, KINDS, rb"(\xef\xbb\xbf)?(\s*#.*\n)*?\s*# *(NUMBER ALTERNATIVES|ALTERNATIVE NAME)"),
}


def read(
    path: Readable,
    *,
    a: Any = None,
    b: Any = None,
    result: Any = None,
    winner: Any = None,
    loser: Any = None,
    score_a: Any = None,
    score_b: Any = None,
    draws: Any = None,
    rule: str | None = None,
    weight: Any = None,
    cluster: Any = None,
    neutral: Any = None,
    covariates: str | Sequence[Any] | None = None,
    verdicts: Mapping[Any, float | None] | None = None,
    decimal: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    unranked: str | None = None,
) -> Comparisons:
    r"""Read a file of results, in time linear in its size and memory linear in its distinct pairs and outcomes.

    ``path`` may be ``"-"`` for standard input or a binary file object, and may be gzipped. ``format`` overrides its
    extension, ``encoding`` the detected one, and ``sheet`` picks one from a workbook. The other keywords are those
    of ``Comparisons.from_frame``; usual column names need none. Names are read as text. In a file of ballots,
    ``unranked="last"`` ties last the candidates that a voter left off.

    >>> from io import BytesIO
    >>> games = read(BytesIO(b"Home;Away;Result\nAnn;Bo;1-0\nBo;Cy;0,5\nCy;Ann;*\n"))
    >>> games
    Comparisons(3 players, 2 games, 1 unplayed game left out)
    >>> print(games.reading)
    'Home' against 'Away'; 'Result' is the first player's share
    """
    columns = (a, b, result, winner, loser, score_a, score_b, draws)
    choices = Choices(*columns, rule, weight, cluster, neutral, covariates, verdicts, decimal)
    if format is not None:
        check_choice("format", format, FORMATS)
    with open_source(path, encoding, sheet) as source:
        format = format or format_of(source)
        if sheet is not None and format != "xlsx":
            raise InputError(f"{option('sheet')} is for spreadsheets, but this is {format}")
        if unranked is not None and format != "preflib":
            raise InputError(f"{option('unranked')} is for ballots, but this is {format}")
        return FORMATS[format].read(source._replace(unranked=unranked), choices)


def format_of(source: Source) -> str:
    """Go by the extension, then by the first bytes; anything else is taken for delimited text."""
    by_suffix = (name for name, format in FORMATS.items() if source.suffix in format.suffixes)
    by_start = (
        name for name, format in FORMATS.items() if format.signature and re.match(format.signature, source.head)
    )
    return next(by_suffix, None) or next(by_start, "csv")


as_comparisons.register(str, read)
as_comparisons.register(os.PathLike, read)
