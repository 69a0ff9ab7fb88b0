"""A square table whose cell says what the row's player scored against the column's."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.ratings.games import ONE, Games
from sinkrank.ratings.tabular.batch import Found, Origin
from sinkrank.ratings.tabular.cells import BadCellError, Numbers, text
from sinkrank.ratings.tabular.choices import Choices, option
from sinkrank.ratings.tabular.headings import NAME_NOUNS, PLAYER_NOUNS, key

_MARGINS = frozenset(
    {"", "total", "sum", "all", "points", "pts", "score", "rank", "place", "pos", "no", "rating", "elo", "sb", "fed"}
)
_NO_GAME = re.compile(r"[x*\u00d7.\\/\s]+", re.IGNORECASE)
_GAME = {"1": 1.0, "0": 0.0, "½": 0.5, "=": 0.5, "1/2": 0.5, "0.5": 0.5, "0,5": 0.5}


def label_column(header: Sequence[Any], first_row: Sequence[Any], choices: Choices) -> int | None:
    """The column that would name the rows, if this can be the top of a crosstable."""
    if set(choices.given()) - {"decimal"}:
        return None
    headings = [text(heading) for heading in header]
    if {"1", "2"} <= set(headings):
        for position, heading in enumerate(headings):
            if heading and key(heading) in (*NAME_NOUNS, *PLAYER_NOUNS[1:]):
                return position
    for position, cell in enumerate(map(text, first_row[:3])):
        if cell and cell in headings[position + 1 :]:
            return position
    return None


def crosstable(origin: Origin, rows: Sequence[tuple[int, Sequence[Any]]], label: int, choices: Choices) -> Found:
    """Read numbered rows, whose cell at ``label`` is a name. Columns go by name, or by number as on a chess wall."""
    headings = [text(heading) for heading in origin.header]
    rows = [
        (number, row) for number, row in rows if text(row[label]) in headings[label + 1 :] or not _is_total(row[label])
    ]
    names = [text(row[label]) for _, row in rows]
    columns = _columns(headings, names, label)
    matrix = np.empty((len(rows), len(rows)))
    cells = [_points(text(row[position])) for _, row in rows for position in columns]
    distinct = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    codes = np.array([distinct[cell] for cell in cells], np.intp).reshape(matrix.shape)
    try:
        values = Numbers(choices.decimal, origin.commas_likely).read(list(distinct))
        for code, value in enumerate(values):
            if value < 0 or value == math.inf:
                raise BadCellError(code, "but it must be a finite, nonnegative number")
    except BadCellError as bad:
        i, j = np.argwhere(codes == bad.code)[0]
        cell = list(distinct)[bad.code]
        raise InputError(f"{origin.place(rows[i][0])}: {headings[columns[j]]!r} is {cell!r}, {bad.reason}") from None
    matrix = np.nan_to_num(values)[codes]
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    a, b = (index.astype(np.int32) for index in matrix.nonzero())
    as_given = not origin.names_are_text
    players = tuple(row[label] if as_given and not isinstance(row[label], str) else text(row[label]) for _, row in rows)
    reading = "a crosstable of what each row scored against each column"
    if unused := [heading for k, heading in enumerate(headings) if heading and k != label and k not in columns]:
        reading += f"; {listing(unused)} not used"
    games = Games(a, b, ONE, matrix[a, b], has_sides=False)
    return Found(players, games, reading, diagonal=diagonal if diagonal.any() else None)


def _is_total(label: Any) -> bool:
    return key(label) in ("total", "sum", "all")


def _columns(headings: list[str], names: list[str], label: int) -> list[int]:
    """The position of each player's column."""
    others = {position: heading for position, heading in enumerate(headings) if position != label}
    positions = {heading: position for position, heading in others.items()}
    numbers = [str(k + 1) for k in range(len(names))]
    wanted = names if set(names) <= positions.keys() or not set(numbers) <= positions.keys() else numbers
    listed = set(wanted)
    no_row = [
        heading for k, heading in others.items() if k > label and heading not in listed and key(heading) not in _MARGINS
    ]
    repeated = [heading for k, heading in others.items() if heading in listed and positions[heading] != k]
    if len(set(names)) < len(names):
        repeated = [name for name in dict.fromkeys(names) if names.count(name) > 1]
    faults = {
        "more than one row or column for": repeated,
        "no column for": [name for name in wanted if name not in positions],
        "no row for": no_row,
    }
    for fault, culprits in faults.items():
        if culprits:
            raise InputError(
                f"this looks like a crosstable, but it has {fault} {listing(culprits)}; if it is a list of games, "
                f"name its columns with {option('winner', 'loser')} or {option('a', 'b')}"
            )
    return [positions[name] for name in wanted]


def _points(cell: str) -> str:
    """A cell may list the games of a pair, as in ``1 ½``, or be crossed out."""
    if (games := cell.replace("½", " ½ ").split()) and all(game in _GAME for game in games):
        total = sum(_GAME[game] for game in games)
        return f"{int(total)}{'½' if total % 1 else ''}"
    return "" if _NO_GAME.fullmatch(cell) else cell
