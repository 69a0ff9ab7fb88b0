"""A square table whose cell says what the row's player scored against the column's."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.ratings.games import ONE, Games
from sinkrank.ratings.names import factorize
from sinkrank.ratings.tabular.batch import Found, Origin
from sinkrank.ratings.tabular.cells import BadCellError, Numbers, text
from sinkrank.ratings.tabular.choices import Choices, option
from sinkrank.ratings.tabular.headings import NAME_NOUNS, PLAYER_NOUNS, key

_TOTALS = ("total", "sum", "all")
_MARGINS = (
    "",
    *_TOTALS,
    "points",
    "pts",
    "score",
    "rank",
    "place",
    "pos",
    "no",
    "rating",
    "elo",
    "sb",
    "notes",
    "remarks",
)
_NO_GAME = re.compile(r"[x*\u00d7.\\/\s]+", re.IGNORECASE)
_GAME = {"1": 1.0, "0": 0.0, "½": 0.5, "=": 0.5, "1/2": 0.5, "0.5": 0.5, "0,5": 0.5}


def label_column(header: Sequence[Any], rows: Sequence[Sequence[Any]], choices: Choices) -> int | None:
    """The column that names the rows, if these can be the header and the first rows of a crosstable."""
    if set(choices.given()) - {"decimal"}:
        return None
    headings = [text(heading).casefold() for heading in header]
    if {"1", "2"} <= set(headings):
        for position, heading in enumerate(headings):
            if key(heading) in (*NAME_NOUNS, *PLAYER_NOUNS[1:]):
                return position
    names = set(headings) - {""}
    for position in (0, 1, len(headings) - 1)[: len(headings)]:
        labels = {text(row[position]).casefold() for row in rows if position < len(row)}
        if len(labels & names) >= max(2, len(rows) // 2):
            return position
    return None


def crosstable(origin: Origin, rows: Sequence[tuple[int, Sequence[Any]]], label: int, choices: Choices) -> Found:
    """Read numbered rows, whose cell at ``label`` is a name. Columns go by name, or by number as on a chess wall."""
    headings = [text(heading) for heading in origin.header]
    rows = [(number, row) for number, row in rows if key(row[label]) not in _TOTALS]
    columns = _columns(headings, [text(row[label]) for _, row in rows], label)
    codes, cells = factorize({"the crosstable": [row[position] for _, row in rows for position in columns]})[0]
    codes = codes.reshape(len(rows), len(rows))
    try:
        values = Numbers(choices.decimal, origin.commas_likely).read([_points(cell) for cell in cells])
        if (is_bad := (values < 0) | np.isinf(values)).any():
            raise BadCellError(int(is_bad.argmax()), "but it must be a finite, nonnegative number")
    except BadCellError as bad:
        i, j = np.argwhere(codes == bad.code)[0]
        cell = text(cells[bad.code])
        raise InputError(f"{origin.place(rows[i][0])}: {headings[columns[j]]!r} is {cell!r}, {bad.reason}") from None
    matrix = np.nan_to_num(values)[codes]
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    a, b = (index.astype(np.int32) for index in matrix.nonzero())
    reading = "a crosstable of what each row scored against each column"
    if unused := [headings[k] for k in sorted(set(range(len(headings))) - {label, *columns}) if headings[k]]:
        reading += f"; {listing(unused)} not used"
    players = tuple(origin.name(row[label]) for _, row in rows)
    games = Games(a, b, ONE, matrix[a, b], has_sides=False)
    return Found(players, games, reading, diagonal=diagonal if diagonal.any() else None)


def _columns(headings: list[str], names: list[str], label: int) -> list[int]:
    """The position of each player's column. Letter case counts only where it tells two players apart."""
    fold = str.casefold if len({name.casefold() for name in names}) == len(names) else str
    others = {position: heading for position, heading in enumerate(headings) if position != label}
    positions = {fold(heading): position for position, heading in others.items()}
    numbers = [str(k + 1) for k in range(len(names))]
    is_numbered = set(numbers) <= positions.keys() and not set(map(fold, names)) <= positions.keys()
    wanted = numbers if is_numbered else names
    listed = set(map(fold, wanted))
    first = min((positions[name] for name in listed & positions.keys()), default=0) if is_numbered else 0
    faults = {
        "more than one row for": [name for name, count in Counter(names).items() if count > 1],
        "more than one column for": [
            name for k, name in others.items() if fold(name) in listed and positions[fold(name)] != k
        ],
        "no column for": [name for name in wanted if not name or fold(name) not in positions],
        "no row for": [
            name for k, name in others.items() if k >= first and fold(name) not in listed and key(name) not in _MARGINS
        ],
    }
    for fault, culprits in faults.items():
        if culprits:
            raise InputError(
                f"this looks like a crosstable, but it has {fault} {listing(culprits)}; if it is a list of games, "
                f"name its columns with {option('winner', 'loser')} or {option('a', 'b')}"
            )
    return [positions[fold(name)] for name in wanted]


def _points(cell: Any) -> Any:
    """A cell may list the games of a pair, as in ``1 ½``, or be crossed out."""
    if not isinstance(cell, str):
        return cell
    if (games := cell.replace("½", " ½ ").split()) and all(game in _GAME for game in games):
        return sum(_GAME[game] for game in games)
    return "" if _NO_GAME.fullmatch(cell) else cell
