"""Chess games in PGN, as a table whose columns are tags."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, islice
from typing import Any

import numpy as np

from sinkrank.data.names import Coded
from sinkrank.data.tabular.games import read_games
from sinkrank.data.tabular.layout import find_layout
from sinkrank.data.tabular.options import Options, option
from sinkrank.data.tabular.status.phrases import is_no_score
from sinkrank.data.tabular.summing import row_groups
from sinkrank.data.tabular.table import Batch, Notes, ParsedTable, Table
from sinkrank.errors import InputError, counted
from sinkrank.io import sources
from sinkrank.io.games import _pgn
from sinkrank.io.sources import Source
from sinkrank.results import Ints
from sinkrank.spelling import text

BLOCK_BYTES = 1 << 18  # stays in cache between the read and the scan
BATCH_BYTES = 1 << 22  # of the scanner's rows
TAGS = ("White", "Black", "Result", "Termination")
PAIR = "pair"  # stands for a tag that numbers the pairs of games on one opening
_BY_TAG = ("date", "context", "cluster")
_WHITE, _BLACK, _RESULT, _TERMINATION = range(4)

_RESULTS = {"1-0": "1-0", "0-1": "0-1", "*": "*", "?": "*", "": "*"}
_RESULTS |= dict.fromkeys(("1/2-1/2", "1/2", "½-½", "0.5-0.5"), "1/2-1/2")
_FORFEIT = "forfeit"  # stands in for the result of a game that a tag or a comment says was not played
_ESCAPE = re.compile(r'\\([\\"])')


def read_pgn(source: Source, options: Options, summed: bool) -> ParsedTable:
    """Read White as side a and Black as side b. Tags stand for columns, and ``status=False`` counts forfeits."""
    allowed = [*_BY_TAG, "day_first", "verdicts", "where", "rename", "merge_names"]
    allowed += [keyword for keyword in ("status", "margin") if getattr(options, keyword) is False]
    if unused := [keyword for keyword in options.given() if keyword not in allowed]:
        raise InputError(f"PGN has no columns; leave out {option(*unused)}")
    if options.date is None:
        options = replace(options, date=_date_tag(source.head))
    named = [getattr(options, keyword) for keyword in _BY_TAG]
    tags = list(dict.fromkeys([*TAGS, *(str(tag) for tag in [*named, *(options.where or ())] if tag)]))
    if options.cluster == PAIR:
        tags = list(dict.fromkeys([*tags, "FEN", "Round"]))
    games = _Games(source, tags, options)
    table = Table(tags, lambda _: [], 0, games.batches, "the game at line {}".format)
    layout = find_layout(table, replace(options, a="White", b="Black", result="Result", status=False))
    found = read_games(layout, summed, title="PGN, White against Black")
    notes = Notes([found.reading.replace(f"with {_FORFEIT!r} in 'Result'", "forfeited without moves")])
    if absent := [tag for tag in (options.context, options.date) if tag and str(tag) not in games.seen]:
        raise InputError(f"no game has the tag {absent[0]!r}; the names of tags are case-sensitive")
    if options.cluster == PAIR:
        notes.append(f"{counted(len(found.games.cluster_names), 'cluster')}: games with colours reversed are pairs")
    if games.n_unnamed:
        notes.append(f"{counted(games.n_unnamed, 'game')} with an unknown player left out")
    if games.n_bare_wins and games.has_moves and options.status is None:
        notes.append(f"{counted(games.n_bare_wins, 'win')} without moves counted, as nothing marks a forfeit")
    if not len(found.games) and options.needs_outcome:
        raise InputError(f"no game has White, Black and a result ({notes})")
    return found._replace(reading=str(notes))


def _date_tag(head: bytes) -> str | bool:
    """The tag that has a year in the first games. Online games have their date in UTC too, and some only that."""
    return next(
        (tag for tag in ("Date", "UTCDate") if re.search(rb'\[\s*%s\s+"\d' % tag.encode(), head.replace(b"\0", b""))),
        False,
    )


def scan(blocks: Iterable[bytes], tags: Sequence[str] = TAGS) -> Iterator[tuple[Ints, dict[bytes, int]]]:
    """Yield batches of the scanner's rows with the values that they number. Blocks may be cut anywhere."""
    scanner, unread = _pgn.Scanner([tag.encode() for tag in tags]), bytearray(b"\n")

    def batch() -> tuple[Ints, dict[bytes, int]]:
        rows, scanner.rows = scanner.rows, bytearray()
        return np.frombuffer(rows, np.int64).reshape(-1, len(tags) + 3), scanner.values

    for block in blocks:
        mark = b"\n" if b"\n" in block else b"\r"
        first, last = block.find(mark), block.rfind(mark)
        unread += block[: first + 1]
        if first >= 0:
            del unread[: scanner.feed(unread, len(unread), False) - 1]
        if first >= 0 and len(unread) == 1:  # no tag is open, so the rest of the block needs no copy
            first += scanner.feed(memoryview(block)[first:], last + 1 - first, False) - 1
            unread[0] = block[first]
        unread += memoryview(block)[first + 1 :]
        if len(unread) > sources.MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {sources.MAX_LINE_BYTES:,} bytes, so this is not PGN")
        if len(scanner.rows) >= BATCH_BYTES:
            yield batch()
    scanner.feed(unread, len(unread), True)
    yield batch()


class _Games:
    def __init__(self, source: Source, tags: list[str], options: Options) -> None:
        self.source, self.tags = source, tags
        self.verdicts = {text(cell) for cell in options.verdicts or ()}
        self.texts: list[str] = []
        self.heeds_remarks, self.has_moves = options.status is None, False
        self.n_unnamed = self.n_bare_wins = 0
        self.seen: set[str] = set()

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        is_name = np.empty(0, bool)
        scanned: Iterable[tuple[Ints, dict[bytes, int]]] = scan(self._blocks(), self.tags)
        if PAIR in self.tags:  # the games of a pair may be far apart
            parts = list(scanned)
            scanned = [(np.concatenate([rows for rows, _ in parts]), parts[-1][1])]
        for rows, values in scanned:
            fresh = list(map(self._decoded, islice(values, len(self.texts), None)))
            self.texts += fresh
            is_name = np.append(is_name, np.array([bool(value.strip("?")) for value in fresh], bool))
            named = rows[is_name[rows[:, _WHITE]] & is_name[rows[:, _BLACK]]]
            self.n_unnamed += len(rows) - len(named)
            columns: dict[int, Any] = {k: Coded(named[:, k], self.texts) for k in positions}
            self.seen.update(compress(self.tags, rows.sum(axis=0).tolist()))
            if PAIR in self.tags:
                columns[self.tags.index(PAIR)] = self._pairs(named)
            yield Batch(columns | {_RESULT: self._results(named)}, named[:, -1].copy())

    def _pairs(self, rows: Ints) -> Ints:
        """From each starting position, the k-th game of A against B is paired with the k-th of B against A.

        They are counted in the order of their rounds, since games that are played at once are saved as they end.
        """
        white, black, start, rounds = (rows[:, self.tags.index(tag)] for tag in ("White", "Black", "FEN", "Round"))
        used, rounds = np.unique(rounds, return_inverse=True)
        numbers = [tuple(map(int, re.findall(r"\d{1,18}", self.texts[code]))) for code in used]
        turns = np.argsort(sorted(range(len(used)), key=numbers.__getitem__))[rounds]
        series, _ = row_groups([start, white, black])
        order = np.lexsort((turns, series))
        count = np.empty(len(rows), np.int64)
        count[order] = np.arange(len(rows)) - series[order].searchsorted(series[order])
        return row_groups([start, np.minimum(white, black), np.maximum(white, black), count])[0]

    def _blocks(self) -> Iterator[bytes]:
        """Only tags are decoded, unless the encoding may not keep ASCII as it is."""
        if self.source.encoding is not None or b"\0" in self.source.head:
            return sources.utf8_blocks(self.source)
        if self.source.head.startswith(codecs.BOM_UTF8):
            self.source.stream.read(len(codecs.BOM_UTF8))
        return iter(partial(self.source.stream.read, BLOCK_BYTES), b"")

    def _decoded(self, value: bytes) -> str:
        """The standard says Latin-1, most programs write UTF-8, and a collection may mix the two from game to game."""
        try:
            decoded = value.decode()
        except UnicodeDecodeError:
            decoded, self.source.encoding = value.decode("cp1252", "backslashreplace"), "cp1252"
        return text(_ESCAPE.sub(r"\1", decoded) if "\\" in decoded else decoded)

    def _results(self, rows: Ints) -> Coded:
        """Each game's result, judged once for each distinct way of giving it. Remarks matter only without moves."""
        tag, (comment, ending, line) = rows[:, _RESULT], rows[:, -3:].T
        has_moves = comment == _pgn.HAS_MOVES
        remarks = np.where(has_moves | (not self.heeds_remarks), 0, [rows[:, _TERMINATION], comment])
        kind = np.zeros(len(rows), np.int64)
        for column in filter(np.any, remarks):
            kind = np.unique(kind * len(self.texts) + column, return_inverse=True)[1]
        _, firsts, kind = np.unique((kind * len(self.texts) + tag) * len(_pgn.ENDINGS) + ending, True, True)
        cells = [""] * len(firsts)
        for k in np.sort(firsts).tolist():
            result = self._result(self.texts[tag[k]], _pgn.ENDINGS[ending[k]], line[k])
            is_forfeit = result != "*" and any(is_no_score(self.texts[code]) for code in remarks[:, k])
            cells[kind[k]] = _FORFEIT if is_forfeit else result
        is_win = np.array([cell in ("1-0", "0-1") for cell in cells], bool)[kind]
        self.has_moves |= bool(has_moves.any())
        self.n_bare_wins += int(np.count_nonzero(is_win & ~has_moves))
        return Coded(kind, cells)

    def _result(self, tag: str, ending: str, line: int) -> str:
        """The Result tag, or else the end of the moves."""
        stated = _RESULTS.get(tag.replace(" ", "").replace("\N{EN DASH}", "-").replace(":", "-"))
        if tag in self.verdicts or (stated is None and is_no_score(tag)):
            return tag
        if stated is None:
            raise InputError(
                f"the game at line {line} has the result {tag[:40]!r}, not 1-0, 0-1, 1/2-1/2 or *; "
                f"give White's share for it, or skip it, with {option('verdicts')}"
            )
        if "*" not in (stated, ending) and stated != ending:
            raise InputError(
                f"the game at line {line} has the result {tag!r}, but its moves end in {ending}; "
                f"correct one, or say what the tag is worth with {option('verdicts')}"
            )
        return ending if stated == "*" else stated
