"""A square table whose cell says what the row's player scored against the column's."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, count
from typing import Any

import numpy as np

from sinkrank.data.games import ONE, Games, games_of, with_scores
from sinkrank.data.names import Coded, Names, factorize, factorize_jointly
from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.cells import NO_VALUE, NOT_PLAYED, BadCellError, Numbers, text, texts
from sinkrank.data.tabular.choices import Choices, option
from sinkrank.data.tabular.doubts import with_doubts
from sinkrank.data.tabular.headings import NAME_NOUNS, PLAYER_NOUNS, is_total, key
from sinkrank.data.tabular.margins import are_sums, may_be_total, players_among
from sinkrank.data.tabular.verdicts import score_line
from sinkrank.errors import InputError, listing
from sinkrank.matrix import validation
from sinkrank.results import Bools, Floats, Ints

_NAMES_OR_TOTALS = frozenset({"sum", "total", "all"})
_MARGIN_COLUMNS = frozenset(
    {"", "all", "wins", "won", "draws", "losses", "lost", "games", "played", "points", "pts", "score"}
    | {"rank", "place", "pos", "no", "rating", "elo", "sb", "notes", "remarks"}
)
_MAY_BE_SCORES = re.compile(r"[^\d.,]")
_NO_GAME = re.compile(r"[x*\u00d7.\\/\s]+", re.IGNORECASE)
_GAME = {"1": 1.0, "0": 0.0, "½": 0.5, "=": 0.5, "1/2": 0.5, "0.5": 0.5, "0,5": 0.5}


def run_both_ways(across: Sequence[Any], down: Sequence[Any]) -> bool:
    """Whether the same three names or more head the columns and the rows, with or without a total after them."""
    if min(len(across), len(down)) < 3 or abs(len(across) - len(down)) > 1:
        return False
    first, second = (sorted(map(text, names[:-1] if is_total(names[-1]) else names)) for names in (across, down))
    return first == second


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
    is_line = np.array([isinstance(c, str) and bool(_MAY_BE_SCORES.search(c) and score_line(c)) for c in cells], bool)
    is_read = _may_hold_scores(players, is_line.take(codes)) if is_line.any() else np.ones(len(rows), bool)
    try:
        if is_line.any():
            numbers = np.full((len(cells), 2), np.nan)
            for code in np.unique(codes[np.ix_(is_read, is_read)]).tolist():
                numbers[code] = _scores(code, cells[code])
        else:
            numbers = _points(cells, origin, choices)[:, None]
    except BadCellError as bad:
        i, j = np.argwhere(codes == bad.code)[0]
        cell, place = text(cells[bad.code]), origin.place(int(table.rows[rows[i]]))
        raise InputError(f"{place}: {headings[columns[j]]!r} is {cell!r}, {bad.reason}") from None
    numbers = numbers.take(codes, axis=0)
    is_player, doubts = players_among(players, np.nan_to_num(numbers), is_read)
    players, kept = tuple(compress(players, is_player)), np.ix_(is_player, is_player)
    if is_line.any():
        found = _of_score_lines(players, numbers[kept], codes[kept], cells, choices)
    else:
        found = _of_points(players, numbers[..., 0][kept])
        points = numbers[..., 0] * np.outer(is_player, is_player)
        doubts += _lone_margins(origin, table, label, rows, columns, points, choices)
    used = {label, *compress(columns, is_player)}
    unused = [heading for k, heading in enumerate(headings) if heading and k not in used]
    reading = f"{found.reading}; {listing(unused)} not used" if unused else found.reading
    return found._replace(reading=with_doubts(reading, (), *doubts))


def _player_rows(names: list[str], headings: list[str]) -> list[int]:
    """Leave out the rows that are named like totals and have no column, by name or by number."""
    rows = [k for k, name in enumerate(names) if not may_be_total(name)]
    if rows and not names[rows[-1]]:
        rows.pop()
    present = {heading.casefold() for heading in headings}
    suspects = [k for k, name in enumerate(names) if may_be_total(name)]
    if "1" in present and not all(names[k].casefold() in present for k in rows):
        n_numbered = next(k for k in count() if str(k + 1) not in present)
        return sorted(rows + suspects[: max(n_numbered - len(rows), 0)])
    return sorted(rows + [k for k in suspects if names[k].casefold() in present])


def _lone_margins(
    origin: Origin, table: Batch, label: int, rows: list[int], columns: list[int], points: Floats, choices: Choices
) -> list[str]:
    """Doubt a row or a column, left out for its name, that has less than the sum somewhere. It may be half a player."""
    headings, names, doubts = texts(origin.header), texts(table.columns[label]), []
    lines = [
        ("column", name, [table.columns[j][k] for j in columns], points.sum(axis=0))
        for k, name in enumerate(names)
        if key(name) in _NAMES_OR_TOTALS and k not in rows
    ] + [
        ("row", name, [table.columns[k][i] for i in rows], points.sum(axis=1))
        for k, name in enumerate(headings)
        if key(name) in _NAMES_OR_TOTALS and k not in (label, *columns)
    ]
    for missing, name, cells, sums in lines:
        with suppress(BadCellError):
            values = _points(cells, origin, choices)
            if ((values < sums) & ~are_sums(values, sums, points)).any():
                doubts.append(f"there is no {missing} for {name!r}, so it is taken for totals, but it does not add up")
    return doubts


def _may_hold_scores(names: Names, is_line: Bools) -> Bools:
    """Among cells such as 2-1, a row and column named like totals that hold no such cell are no player's."""
    is_suspect = np.array(list(map(may_be_total, names)))
    return np.asarray(~is_suspect | is_line.any(axis=0) | is_line.any(axis=1))


def _of_points(players: Names, matrix: Floats) -> Found:
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    games = games_of(validation.unchecked(matrix, "the crosstable").to_sparse())
    reading = "a crosstable of what each row scored against each column"
    return Found(players, games, reading, diagonal=diagonal if diagonal.any() else None)


def _of_score_lines(players: Names, scores: Floats, codes: Ints, cells: Sequence[Any], choices: Choices) -> Found:
    """Each cell is a game with the row at home, unless the two halves of the table tell of the same games."""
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
        "more than one row for": [name for name, times in Counter(names).items() if times > 1],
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
