"""A square table whose cell says what the row's player scored against the column's."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from sinkrank.data.games import ONE, Games, games_of, with_scores
from sinkrank.data.names import Names, factorize_jointly, used_codes
from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import BLANK, NO_GAME, NO_VALUE, NumberParser, TidyEncoder, score_line
from sinkrank.data.tabular.layout import Layout, find_layout
from sinkrank.data.tabular.options import Options, option
from sinkrank.data.tabular.players import renamed, warn_of_lookalikes
from sinkrank.data.tabular.status.phrases import is_no_score
from sinkrank.data.tabular.table import NoLayoutError, Notes, ParsedTable, Table
from sinkrank.errors import InputError, listing
from sinkrank.matrix import validation
from sinkrank.matrix.totals import adds_up, find_totals, is_total
from sinkrank.results import Bools, Floats, Ints
from sinkrank.spelling import SPREADSHEET_ERROR, text, texts

_MARGIN = re.compile("|wins|won|draws|games|played|points|pts|score|rank|place|pos|no|rating|elo|sb|notes|remarks")
_CROSSED_OUT = re.compile(r"[x*\u00d7.\\/\s]+", re.IGNORECASE)
_GAME = {"1": 1.0, "0": 0.0, "½": 0.5, "=": 0.5, "1/2": 0.5, "0.5": 0.5, "0,5": 0.5}


def games_or_label(table: Table, options: Options, may_be_square: bool) -> Layout | int:
    """The layout of a list of games, or else the position of the column that names the rows of a crosstable."""
    is_short = table.n_top <= 2 * len(table.header)
    if not (
        may_be_square and is_short and options.needs_outcome and set(options.given()) <= {"decimal", "rule", "rename"}
    ):
        return find_layout(table, options)
    keys = list(map(headings.key, table.header))
    names = [k for k, key in enumerate(keys) if re.fullmatch(f"{headings.NAME.pattern}|{headings.KIND}", key)]
    beside_numbers = names if {"1", "2"} <= set(keys) else []
    # Players called A and B under a corner that says "winner" would pass for the header of a list.
    if labels := _label_columns(table, max(3, table.n_top - 1)):
        return [*beside_numbers, *labels][0]
    try:
        return find_layout(table, options)
    except NoLayoutError:
        if labels := beside_numbers or _label_columns(table, max(2, table.n_top // 2)):
            return labels[0]
        raise


def _label_columns(table: Table, least: int) -> list[int]:
    """Those of the first, second and last column in which at least so many top cells are headings."""
    names = {text(heading).casefold() for heading in table.header}
    candidates = (0, 1, len(table.header) - 1)[: len(table.header)]
    return [k for k in candidates if len(names.intersection(map(str.casefold, table.sample(k)))) >= least]


def read_crosstable(table: Table, label: int, options: Options) -> ParsedTable:
    """Read a table whose column ``label`` lists names. The others go by name, or by number as on a chess wall."""
    cells, codes, row_numbers, labels = _cells(table, label)
    header, row_names = texts(table.header), texts(labels)
    rows = _player_rows(row_names, header)
    columns = _player_columns(header, [row_names[k] for k in rows], label)
    names = renamed([labels[k] for k in rows], options, table.names_are_text)
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{option('rename')} gives {listing(repeated)} to several rows of a crosstable")

    codes = codes[np.ix_(rows, columns)]
    is_used = used_codes([codes.ravel()], len(cells)).tolist()
    values, is_bad, rule = _values([cell * used for cell, used in zip(cells, is_used, strict=True)], table, options)
    values, has_scores = values.take(codes, axis=0), values.shape[1] == 2
    is_player = np.ones(len(rows), bool)
    if has_scores:  # among cells such as 2-1, totals may be plain numbers
        is_filled = ~np.isnan(values[..., 0])
        is_player = ~np.array(list(map(is_total, texts(names)))) | is_filled.any(axis=0) | is_filled.any(axis=1)
    if is_bad.any() and len(faults := np.argwhere(is_bad.take(codes) & np.outer(is_player, is_player))):
        i, j = faults[0]
        place = table.place(row_numbers[rows[i]])
        raise InputError(f"{place}: {table.label(columns[j])} is {cells[codes[i, j]]!r}, but {rule}")
    is_player[is_player] = ~_are_totals(texts(list(compress(names, is_player))), _square(values[..., 0], is_player))
    players, values = tuple(compress(names, is_player)), _square(values, is_player)

    notes = Notes()
    found = (_of_score_lines if has_scores else _of_points)(players, values, options, notes)
    used_columns, used_rows = {label, *compress(columns, is_player)}, set(rows)
    unused = [name for k, name in enumerate(header) if name and k not in used_columns]
    unused += [name for k, name in enumerate(row_names) if name and k not in used_rows and name not in unused]
    if unused:
        notes.append(f"{listing(unused)} not used")
    suspects = [name for name in texts(players) if is_total(name)]
    if not suspects and len(players) > 3 and _last_adds_up(values[..., 0]):
        suspects = [players[-1]]
    for name in suspects:
        notes.warn(f"{name!r} is taken for a player; if its row and column are totals, delete them")
    warn_of_lookalikes(players, notes, can_merge_all=False)
    return found._replace(reading=str(notes))


def _square(values: Floats, is_kept: Bools) -> Floats:
    return values if is_kept.all() else values[np.ix_(is_kept, is_kept)]


def _cells(table: Table, label: int) -> tuple[list[str], Ints, list[int], list[object]]:
    """The distinct cells, the table of their codes, the rows' numbers and their names; without blanks and comments."""
    width, encoder, names = len(table.header), TidyEncoder(), TidyEncoder(table.names_are_text)
    blocks: list[Ints] = [np.empty((0, width), np.int32)]
    numbers, labels = [], []
    for batch in table.read(list(range(width + table.may_spill))):
        distinct, columns = factorize_jointly({f"column {k + 1}": column for k, column in batch.columns.items()})
        codes = encoder.encode(distinct, "the crosstable").take(np.array(columns).T)
        if (spills := codes[:, width:].any(axis=1)).any():
            raise InputError(f"{table.place(batch.rows[spills.argmax()])} has more cells than the header's {width}")
        is_blank = np.array(
            [cell[:1] in ("", "#") and not SPREADSHEET_ERROR.fullmatch(cell) for cell in encoder.labels]
        )
        is_kept = ~is_blank.take(codes[:, 0]) | (codes[:, 1:] != BLANK).any(axis=1)
        blocks.append(codes[is_kept, :width])
        numbers += batch.rows[is_kept].tolist()
        labels += [names.labels[code] for code in names.encode(batch.columns[label], "the names")[is_kept].tolist()]
    return encoder.labels, np.concatenate(blocks), numbers, labels


def _player_rows(names: list[str], header: list[str]) -> list[int]:
    """Leave out the rows that are named like totals, or last and not at all, and have no column by name or number."""
    present = {heading.casefold() for heading in header}
    is_numbered = "1" in present and not all(name.casefold() in present or is_total(name) for name in names if name)
    return [
        k
        for k, name in enumerate(names)
        if not (is_total(name) or (not name and k == len(names) - 1))
        or (name and (str(k + 1) if is_numbered else name.casefold()) in present)
    ]


def _player_columns(header: list[str], names: list[str], label: int) -> list[int]:
    """The position of each player's column. Letter case counts only where it tells two players apart."""
    fold = str.casefold if len({name.casefold() for name in names}) == len(names) else str
    others = {position: heading for position, heading in enumerate(header) if position != label}
    positions = {fold(heading): position for position, heading in others.items()}
    numbers = [str(k + 1) for k in range(len(names))]
    is_numbered = set(numbers) <= positions.keys() and not set(map(fold, names)) <= positions.keys()
    wanted = numbers if is_numbered else names
    listed = set(map(fold, wanted))
    first = min((positions[name] for name in listed & positions.keys()), default=0) if is_numbered else 0
    unlisted = [name for k, name in others.items() if k >= first and fold(name) not in listed]
    faults = {
        "more than one row for": [name for name, times in Counter(names).items() if times > 1],
        "more than one column for": [
            name for k, name in others.items() if fold(name) in listed and positions[fold(name)] != k
        ],
        "no column for": [name for name in wanted if not name or fold(name) not in positions],
        "no row for": [name for name in unlisted if not (_MARGIN.fullmatch(headings.key(name)) or is_total(name))],
    }
    for fault, culprits in faults.items():
        if culprits:
            raise InputError(
                f"this looks like a crosstable, but it has {fault} {listing(culprits)}; if it is a list of games, "
                f"name its columns with {option('winner', 'loser')} or {option('a', 'b')}"
            )
    return [positions[fold(name)] for name in wanted]


def _are_totals(names: Sequence[str], points: Floats) -> Bools:
    """A player does not play themselves, so a last line of any name is totals if it adds up down to its corner."""
    are_totals, _ = find_totals(points, names, names, f"give the player another name with {option('rename')}")
    if len(names) > 2 and points[-1, -1] > 0 and _last_adds_up(points):
        are_totals[-1] |= adds_up(points[-1, -1:], points[:-1, -1:])
    return are_totals


def _last_adds_up(points: Floats) -> bool:
    inner = points[:-1, :-1]
    return bool((inner > 0).any()) and adds_up(points[-1, :-1], inner) and adds_up(points[:-1, -1], inner.T)


def _is_empty(cell: str) -> bool:
    return cell.casefold() in NO_VALUE or bool(_CROSSED_OUT.fullmatch(cell)) or is_no_score(cell)


def _values(cells: list[str], table: Table, options: Options) -> tuple[Floats, Bools, str]:
    """For each distinct cell, its two scores or its points, and whether it is unusable; and the rule for cells."""
    lines = [score_line(cell) if re.search(r"[^\d.,]", cell) else None for cell in cells]
    if any(lines):
        is_bad = np.array([not (line or _is_empty(cell)) for cell, line in zip(cells, lines, strict=True)])
        return (
            np.array([line or (np.nan, np.nan) for line in lines]),
            is_bad,
            "other cells hold two scores, as 2-1 does",
        )
    if options.rule == "result":
        raise InputError(f"each cell of this crosstable is one number of points; leave out {option('rule')}")
    parser = NumberParser(options.decimal, cells[:1000], table.commas_likely, _is_empty)
    points, kinds = parser.parse(cells, "the crosstable")
    is_bad = (points < 0) | np.isinf(points) | (False if kinds is None else kinds > NO_GAME)
    for code, cell in enumerate(cells):  # a cell may list games, as 1 ½ does
        if (games := cell.replace("½", " ½ ").split()) and all(game in _GAME for game in games):
            points[code], is_bad[code] = sum(_GAME[game] for game in games), False
    rule = f"it must be a finite, nonnegative number, with the decimal mark that {option('decimal')} can give"
    return np.nan_to_num(points)[:, None], is_bad, rule


def _of_points(players: Names, points: Floats, _: Options, notes: Notes) -> ParsedTable:
    matrix = points[..., 0]
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    notes.append("a crosstable of what each row scored against each column")
    games = games_of(validation.unchecked(matrix, "the crosstable").to_sparse())
    return ParsedTable(players, games, "", diagonal=diagonal if diagonal.any() else None, is_matrix=True)


def _of_score_lines(players: Names, scores: Floats, options: Options, notes: Notes) -> ParsedTable:
    """Each cell is a game with the row at home, unless the two halves of the table tell of the same games."""
    is_played = ~np.isnan(scores[..., 0]) & ~np.eye(len(players), dtype=bool)
    is_mirrored = is_played & (scores == scores.transpose(1, 0, 2)[..., ::-1]).all(axis=2)
    rule = options.rule or "result"
    notes += ["a crosstable of scores, the row's first", "they count wins" if rule == "points" else "the higher wins"]
    if 2 * is_mirrored.sum() > is_played.sum():
        if len(strays := np.argwhere(is_played & ~is_mirrored)):
            i, j = strays[0]
            ours, theirs = ("-".join(texts(line.tolist())).strip("-") for line in (scores[i, j], scores[j, i]))
            raise InputError(
                f"most cells mirror each other, but {players[i]!r} has {ours!r} against {players[j]!r}, who has "
                f"{theirs!r}; correct one, or list the games one to a row"
            )
        is_played = np.triu(is_played)
        notes.append("the two halves agree, and count once")
    has_sides = bool(np.triu(is_played).any() and np.tril(is_played).any())
    if has_sides:
        notes.append("the row is at home")
    elif options.rule is None and scores[is_played].max(initial=0) > 1:
        notes.warn(f"each cell is taken for the score of one game; if it counts wins, set {option('rule')} to 'points'")
    a, b = (index.astype(np.int32) for index in is_played.nonzero())
    games = with_scores(
        Games(a, b, ONE, ONE, has_sides=has_sides, has_home=has_sides), scores[a, b, 0], scores[a, b, 1], rule
    )
    return ParsedTable(players, games, "")
