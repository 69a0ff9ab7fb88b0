"""``read``: a file of results, in any of the formats in ``FORMATS``."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.constructors import of_table
from sinkrank.data.fixtures import Fixtures
from sinkrank.data.tabular.options import FixtureOptions, Options, option, takes_options
from sinkrank.data.tabular.table import ParsedTable
from sinkrank.errors import InputError, check_choice
from sinkrank.io.games.delimited import read_delimited
from sinkrank.io.games.json_tables import read_json
from sinkrank.io.games.parquet import read_folder, read_parquet
from sinkrank.io.games.pgn import read_pgn
from sinkrank.io.games.preflib import KINDS, read_preflib
from sinkrank.io.games.workbooks import read_workbook
from sinkrank.io.sources import Readable, Source, errors_named, open_source


class Format(NamedTuple):
    """A reader, its extensions, its own keywords, and a pattern for the first bytes of a file without an extension."""

    read: Callable[[Source, Options, bool], ParsedTable | Comparisons]
    suffixes: tuple[str, ...]
    keywords: tuple[str, ...] = ()
    signature: bytes = rb"(?!)"


_BOM = rb"(\xef\xbb\xbf)?"
_JSON_START = rb'[\xef\xbb\xbf\xfe\xff\0\s]*(\[[\0\s]*[\[{]|\{[\0\s]*")'
_WORKBOOK_START = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_PGN_START = rb'(.*\n)*?%s[ \t]*\[\s*\w+\s+"[^"\r\n]*"\s*\]' % _BOM
_PREFLIB_START = _BOM + rb"(\s*#.*\n)*?\s*# *(NUMBER ALTERNATIVES|ALTERNATIVE NAME)"
FORMATS = {
    "csv": Format(read_delimited, ("csv",), ("header", "quotes")),
    "tsv": Format(read_delimited, ("tsv", "tab"), ("header", "quotes")),
    "json": Format(read_json, ("json",), ("header",), _JSON_START),
    "jsonl": Format(read_json, ("jsonl", "ndjson")),
    "parquet": Format(read_parquet, ("parquet", "pq"), (), rb"PAR1"),
    "xlsx": Format(read_workbook, ("xlsx", "xlsm", "xlsb", "xls", "ods"), ("header", "sheet"), _WORKBOOK_START),
    "pgn": Format(read_pgn, ("pgn",), (), _PGN_START),
    "preflib": Format(read_preflib, KINDS, (), _PREFLIB_START),
}


@takes_options
def read(
    path: Readable,
    *,
    format: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    quotes: bool | None = None,
    sheet: str | None = None,
    summed: bool = False,
    **options: Any,
) -> Comparisons:
    r"""Read a file of games, races or ballots. The games keep their rows and their order.

    A column is given by its heading or by its position from 0. Usual headings need no keyword, and ``False`` declines
    a column that its heading would bring in. Names are read as text.

    Parameters
    ----------
    path
        A path, ``"-"`` for standard input, or a binary file object, gzipped or not; or a folder of Parquet files.
    format, encoding : str, optional
        These override what the extension and the contents suggest.
    header : bool, optional
        Whether the table has a header.
    quotes : bool, optional
        ``False`` if quotation marks are plain text, and ``True`` if they all enclose cells, however these look.
    sheet : str, optional
        The sheet of a workbook.
    summed : bool
        Let equal games share a row, so that memory follows the distinct pairs. Of the dates only the span is kept,
        and there are no margins or fixtures. ``rate(path)`` reads in this way, unless it needs dates or margins.
    **options

    Returns
    -------
    Comparisons
        Its ``reading`` says how the file was understood and which rows were left out.

    Raises
    ------
    InputError
        If a column or a cell could be read in two ways, or in none. The message gives the row, and the keyword that
        settles it.

    Notes
    -----
    The time is linear in the size of the file, which is read a block at a time. A game takes about 24 bytes, and 8
    more for a date and for a margin.

    Examples
    --------
    >>> from io import BytesIO
    >>> games = read(BytesIO(b"Home;Away;Result\nAnn;Bo;1-0\nBo;Cy;0,5\nCy;Ann;*\n"))
    >>> games
    Comparisons(3 players, 2 games, 1 unplayed game left out)
    >>> print(games.reading)
    'Home' against 'Away'; 'Result' is the first player's share; unplayed: 1 with '*' in 'Result'
    """
    keywords = {"header": header, "quotes": quotes, "sheet": sheet}
    return _read(path, Options(**options), summed, format, encoding, keywords)


def read_fixtures(
    path: Readable, *, format: str | None = None, encoding: str | None = None, **options: Any
) -> Fixtures:
    r"""Read the games that are still to be played: every row of a file without results, or else its unplayed rows.

    Parameters
    ----------
    path, format, encoding, **options
        As for ``read``. Named columns that the file lacks, such as the scores, are passed over.

    Returns
    -------
    Fixtures

    Notes
    -----
    The cost is that of ``read``.

    Examples
    --------
    >>> from io import BytesIO
    >>> fixtures = read_fixtures(BytesIO(b"home,away\nAnn,Bo\nCy,Bye\n"))
    >>> fixtures.a, fixtures.b
    (['Ann'], ['Bo'])
    """
    keywords = {name: options.pop(name, None) for name in ("header", "quotes", "sheet")}
    fixtures = _read(path, FixtureOptions(**options), False, format, encoding, keywords).fixtures
    if fixtures.problem:
        raise InputError(fixtures.problem)
    return fixtures


def _read(
    path: Readable, chosen: Options, summed: bool, format: str | None, encoding: str | None, keywords: dict[str, Any]
) -> Comparisons:
    if format is not None:
        check_choice("format", format, FORMATS)
    if isinstance(path, str | os.PathLike) and (folder := Path(path).expanduser()).is_dir() and os.fspath(path):
        with errors_named(os.fspath(path)):
            _check_keywords(keywords, "parquet")
            return of_table(Comparisons, read_folder(folder, chosen, summed))
    with open_source(path, encoding=encoding, **keywords) as source:
        format = format or format_of(source)
        _check_keywords(keywords, format)
        found = FORMATS[format].read(source, chosen, summed)
        games = found if isinstance(found, Comparisons) else of_table(Comparisons, found)
        return replace(games, reading=source.with_encoding(games.reading))


def format_of(source: Source) -> str:
    """Go by the extension, then by the first bytes; anything else is taken for delimited text."""
    by_suffix = (name for name, format in FORMATS.items() if source.suffix in format.suffixes)
    by_start = (name for name, format in FORMATS.items() if re.match(format.signature, source.head))
    return next(by_suffix, None) or next(by_start, "csv")


def _check_keywords(keywords: dict[str, Any], format: str) -> None:
    for keyword, value in keywords.items():
        if value is not None and keyword not in FORMATS[format].keywords:
            takers = [name for name, other in FORMATS.items() if keyword in other.keywords]
            raise InputError(f"{option(keyword)} is for {' or '.join(takers)}, but this is {format}")
