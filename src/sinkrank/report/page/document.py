"""Filling the templates, and the public ways to ask for a page."""

import base64
import hashlib
import importlib
import os
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from sinkrank.errors import InputError, check_whole
from sinkrank.extras import require
from sinkrank.report.board import OVERALL, Board
from sinkrank.report.page.details import packed_details
from sinkrank.report.page.table import Meeting, Table, crosstable_of, table_of
from sinkrank.report.text import printable

SCRIPTS = ("table.js", "chart.js", "details.js", "page.js")
STYLES = ("page.css", "table.css", "details.css")


class Publishable:
    """A result that can be shown as a web page."""

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        top: int | None = None,
        min_games: float = 0,
    ) -> str:
        """Return the leaderboard as one self-contained web page. ``sinkrank.to_html`` says what it holds.

        Parameters
        ----------
        path : str or path, optional
            A file to which the page is also written, in UTF-8.
        title : str, optional
            The page's heading.
        top : int, optional
            List only the first so many players.
        min_games : float, optional
            List only the players with so many games. All are still rated and ranked.

        Returns
        -------
        str

        Examples
        --------
        >>> from sinkrank import rate
        >>> "<h1>Spring league</h1>" in rate([[0, 3], [1, 0]]).to_html(title="Spring league")
        True
        """
        return to_html(self, path, title=title, top=top, min_games=min_games)

    def _board(self) -> Board:
        raise NotImplementedError


class Category(NamedTuple):
    """What the templates show of one board. ``slug`` is its address within the page."""

    name: str
    slug: str
    board: Board
    table: Table
    crosstable: list[list[Meeting | None]]
    details: str


def to_html(
    boards: Mapping[Any, Publishable] | Publishable,
    path: str | os.PathLike[str] | None = None,
    *,
    title: str | None = None,
    top: int | None = None,
    min_games: float = 0,
) -> str:
    """Return leaderboards as one web page that needs no network.

    The page has a table that can be sorted and searched, each player's record against each opponent and, from a
    ``Track`` or a ``History``, their ratings over time. It says how it was made. The table can be read
    without scripts.

    Parameters
    ----------
    boards : dict, Ratings, Intervals, Track or History
        One result, or a dict from each category's name to its result. ``Ratings`` get their default 95% intervals,
        unless those would need the bootstrap. Give ``Intervals`` for any others.
    path : str or path, optional
        A file to which the page is also written, in UTF-8.
    title : str, optional
        The page's heading.
    top : int, optional
        List only the first so many players.
    min_games : float, optional
        List only the players with so many games. All are still rated and ranked.

    Returns
    -------
    str
        The page.

    Raises
    ------
    InputError
        If ``boards`` is empty or holds anything else.
    ImportError
        If Jinja2, the extra ``html``, is not installed.

    Notes
    -----
    Besides any intervals, it takes time linear in the games. The page's size is linear in the players and in the pairs
    who have met.

    Examples
    --------
    >>> from sinkrank import rate
    >>> page = to_html({"Blitz": rate([[0, 3], [1, 0]]), "Rapid": rate([[0, 2], [5, 0]])}, title="Club ratings")
    >>> page.count("How this was made"), "<title>Club ratings</title>" in page
    (2, True)
    """
    if not isinstance(path, str | os.PathLike | None):
        raise InputError(f"path must be the name of a file, not {type(path).__name__}")
    if top is not None:
        check_whole("top", top, 1)
    if not isinstance(min_games, Real):
        raise InputError(f"min_games must be a number, not {min_games!r}")
    results = {None: boards} if isinstance(boards, Publishable) else boards
    _check(results)
    page = page_of({name: result._board().narrowed(top, min_games) for name, result in results.items()}, title)
    if path is not None:
        Path(path).expanduser().write_bytes(page.encode())
    return page


def page_of(boards: Mapping[Any, Board], title: str | None = None) -> str:
    """The page for boards by the name of their category, which is None for all the games."""
    environment = _environment()
    names = [OVERALL if name is None else printable(name) for name in boards]
    categories = list(map(_category, names, _slugs(names), boards.values()))
    script = _joined(SCRIPTS)
    page: str = environment.get_template("page.html").render(
        title="Leaderboard" if title is None else printable(title),
        categories=categories,
        has_categories=list(boards) != [None],
        style=_joined(STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=importlib.import_module("sinkrank").__version__,  # by name, since the package imports this module
    )
    return page


def _check(boards: Mapping[Hashable, Publishable]) -> None:
    kinds = "a Ratings, an Intervals, a Track or a History"
    if not isinstance(boards, Mapping):
        raise InputError(f"boards must be {kinds}, or a dict of them by category, not {type(boards).__name__}")
    if not boards:
        raise InputError("boards is empty; give at least one")
    for name, result in boards.items():
        if not isinstance(result, Publishable):
            raise InputError(f"boards[{name!r}] must be {kinds}, not {type(result).__name__}")


def _category(name: str, slug: str, board: Board) -> Category:
    return Category(name, slug, board, table_of(board), crosstable_of(board), packed_details(board))


def _slugs(names: Iterable[str]) -> list[str]:
    """Distinct addresses that follow the names, so that a link outlives a change in the order of the categories."""
    slugs: dict[str, None] = {}
    for name in names:
        slug = stem = "-".join(re.findall(r"\w+", name.lower()))[:60] or "board"
        copies = 1
        while slug in slugs:
            copies += 1
            slug = f"{stem}-{copies}"
        slugs[slug] = None
    return list(slugs)


@cache
def _environment() -> Any:
    jinja2 = require("jinja2", "html", "a web page")
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _joined(files: Iterable[str]) -> str:
    """The text of our own scripts or style sheets, which are not templates."""
    environment = _environment()
    return "\n".join(environment.loader.get_source(environment, name)[0] for name in files).replace("\r\n", "\n")
