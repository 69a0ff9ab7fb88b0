"""A square table whose cell says what the row's player scored against the column's."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.matrix import gate
from sinkrank.ratings.games import ONE, Games, games_of, with_scores
from sinkrank.ratings.names import Coded, Names, factorize, factorize_jointly
from sinkrank.ratings.tabular.batch import Batch, Found, Origin
from sinkrank.ratings.tabular.cells import NO_VALUE, NOT_PLAYED, BadCellError, Numbers, text, texts
from sinkrank.ratings.tabular.choices import Choices, option
from sinkrank.ratings.tabular.doubts import with_doubts
from sinkrank.ratings.tabular.headings import NAME_NOUNS, PLAYER_NOUNS, is_total, key
from sinkrank.ratings.tabular.verdicts import score_line
from sinkrank.results import Floats, Ints

_LOSS_ROWS = frozenset({"losses", "lost", "against"})
_MARGIN_COLUMNS = frozenset(
    {"", "all", "wins", "won", "draws", "losses", "lost", "games", "played", "points", "pts", "score"}
    | {"rank", "place", "pos", "no", "rating", "elo", "sb", "notes", "remarks"}
)
_MAY_BE_SCORES = re.compile(r"[^\d.,]")
_NO_GAME = re.compile(r"[x*\u00d7.\\/\s]+", re.IGNORECASE)
_GAME = {"1": 1.0, "0": 0.0, "½": 0.5, "=": 0.5, "1/2": 0.5, "0.5": 0.5, "0,5": 0.5}


def label_column(header: Sequence[Any], rows: Sequence[Sequence[Any]], choices: Choices) -> int | None:
    """The column that names the rows, if these can be the header and the first rows of a crosstable."""
    if set(choices.given()) - {"decimal", "rule"}:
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


def crosstable(origin: Origin, table: Batch, label: int, choices: Choices) -> Found:
    """Read a table whose column ``label`` lists names. The others go by name, or by number as on a chess wall."""
    headings, labels = texts(origin.header), table.columns[label]
    rows = _player_rows(texts(labels), headings)
    labels = [labels[k] for k in rows]
    columns, players = _columns(headings, texts(labels), label), tuple(texts(labels, origin.names_are_text))
    everything, by_column = factorize_jointly({f"column {k + 1}": table.columns[k] for k in columns})
    chosen = np.array(by_column, np.int32).reshape(len(columns), len(table.rows)).T[rows]
    ((codes, cells),) = factorize({"the crosstable": Coded(chosen.ravel(), everything)})
    codes = codes.reshape(len(rows), len(rows))
    try:
        if any(isinstance(cell, str) and _MAY_BE_SCORES.search(cell) and score_line(cell) for cell in cells):
            found = _of_score_lines(players, codes, cells, choices)
        else:
            found = _of_points(players, _points(cells, origin, choices).take(codes))
    except BadCellError as bad:
        i, j = np.argwhere(codes == bad.code)[0]
        cell, place = text(cells[bad.code]), origin.place(int(table.rows[rows[i]]))
        raise InputError(f"{place}: {headings[columns[j]]!r} is {cell!r}, {bad.reason}") from None
    used = {label, *columns[: len(found.players)]}
    if unused := [heading for k, heading in enumerate(headings) if heading and k not in used]:
        return found._replace(reading=f"{found.reading}; {listing(unused)} not used")
    return found


def _player_rows(names: list[str], headings: list[str]) -> list[int]:
    """Leave out the margins. A player called Sum or Lost has the same neighbour in the columns as in the rows."""
    rows = [k for k, name in enumerate(names) if not is_total(name)]
    last = names[rows[-1]].casefold() if rows else None
    if last in ("", "all") or (last in _LOSS_ROWS and headings[-2:] != names[-2:]):
        rows.pop()
    if not rows:
        return rows
    neighbours = set(pairwise(headings))
    return [
        k
        for k in range(rows[0], rows[-1] + 1)
        if not is_total(names[k]) or ((names[k], names[k + 1]) in neighbours and headings.count(names[k]) == 1)
    ]


def _of_points(players: Names, matrix: Floats) -> Found:
    """A last row and column that add up the others, down to the corner, are totals whatever they are called."""
    inner = matrix[:-1, :-1]
    sums = np.concatenate([inner.sum(axis=0), inner.sum(axis=1), [inner.sum()]])
    if len(inner) > 1 and inner.any() and np.allclose(sums, np.append(matrix[-1, :-1], matrix[:, -1]), 1e-9, 0):
        players, matrix = players[:-1], inner
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    games = games_of(gate.unchecked(matrix, "the crosstable").to_sparse())
    reading = "a crosstable of what each row scored against each column"
    return Found(players, games, reading, diagonal=diagonal if diagonal.any() else None)


def _of_score_lines(players: Names, codes: Ints, cells: Sequence[Any], choices: Choices) -> Found:
    """Each cell is a game with the row at home, unless the two halves of the table tell of the same games."""
    scores = np.array([_scores(code, cell) for code, cell in enumerate(cells)])[codes]
    is_played = ~np.isnan(scores[..., 0]) & ~np.eye(len(players), dtype=bool)
    is_mirrored = is_played & (scores == scores.transpose(1, 0, 2)[..., ::-1]).all(axis=2)
    rule = choices.rule or "result"
    notes = ["a crosstable of scores, the row's first", "they count wins" if rule == "points" else "the higher wins"]
    if 2 * is_mirrored.sum() > is_played.sum():
        if len(strays := np.argwhere(is_played & ~is_mirrored)):
            i, j = strays[0]
            raise InputError(
                f"most cells mirror each other, but {players[i]!r} has {text(cells[codes[i, j]])!r} against "
                f"{players[j]!r}, who has {text(cells[codes[j, i]])!r}; correct one, or list the games one to a row"
            )
        is_played = np.triu(is_played)
        notes.append("the two halves agree, and count once")
    if has_sides := bool(np.triu(is_played).any() and np.tril(is_played).any()):
        notes.append("the row is at home")
    may_count_wins = choices.rule is None and not has_sides and bool(scores[is_played].max(initial=0) > 1)
    doubt = f"each cell is taken for the score of one game; if it counts wins, set {option('rule')} to 'points'"
    a, b = (index.astype(np.int32) for index in is_played.nonzero())
    games = with_scores(Games(a, b, ONE, ONE, has_sides=has_sides), scores[a, b, 0], scores[a, b, 1], rule)
    return Found(players, games, with_doubts("; ".join(notes), (), *[doubt] * may_count_wins))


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
            name for k, name in others.items() if k >= first and fold(name) not in listed and not _is_margin(name)
        ],
    }
    for fault, culprits in faults.items():
        if culprits:
            raise InputError(
                f"this looks like a crosstable, but it has {fault} {listing(culprits)}; if it is a list of games, "
                f"name its columns with {option('winner', 'loser')} or {option('a', 'b')}"
            )
    return [positions[fold(name)] for name in wanted]


def _is_margin(heading: str) -> bool:
    return key(heading) in _MARGIN_COLUMNS or is_total(heading)


def _scores(code: int, cell: Any) -> tuple[float, float]:
    if scores := score_line(cell):
        return scores
    if (word := text(cell).casefold()) in NO_VALUE or word in NOT_PLAYED or _NO_GAME.fullmatch(word):
        return np.nan, np.nan
    raise BadCellError(code, "but other cells hold two scores, as 2-1 does")


def _points(cells: Sequence[Any], origin: Origin, choices: Choices) -> Floats:
    if choices.rule == "result":
        raise InputError(f"each cell of this crosstable is one number of points; leave out {option('rule')}")
    values = Numbers(choices.decimal, origin.commas_likely).read([_summed_games(cell) for cell in cells])
    if (is_bad := (values < 0) | np.isinf(values)).any():
        raise BadCellError(int(is_bad.argmax()), "but it must be a finite, nonnegative number")
    return np.nan_to_num(values)


def _summed_games(cell: Any) -> Any:
    """A cell may list the games of a pair, as in ``1 ½``, or be crossed out."""
    if not isinstance(cell, str):
        return cell
    if (games := cell.replace("½", " ½ ").split()) and all(game in _GAME for game in games):
        return sum(_GAME[game] for game in games)
    return "" if _NO_GAME.fullmatch(cell) else cell
