"""Chess games in PGN: the scanner's rows, judged and summed by pair and outcome."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.names import Coded
from sinkrank.data.tabular.cells import text as tidied
from sinkrank.data.tabular.choices import Choices, option
from sinkrank.data.tabular.doubts import with_doubts
from sinkrank.errors import InputError, counted
from sinkrank.io import _pgn
from sinkrank.io.sources import Source, utf8_blocks
from sinkrank.results import Floats, Ints

BLOCK_BYTES = 1 << 18  # stays in cache between the read and the scan
BATCH_BYTES = 1 << 22  # of rows, before they are summed
MAX_LINE_BYTES = 1 << 26

_SHARES: dict[str, float | None] = {
    "1-0": 1.0,
    "0-1": 0.0,
    **dict.fromkeys(("1/2-1/2", "1/2", "½-½", "0.5-0.5"), 0.5),
    **dict.fromkeys(("*", "?", ""), None),
}
_ESCAPE = re.compile(r'\\([\\"])')


def read_pgn(source: Source, choices: Choices) -> Comparisons:
    """Read White as side a and Black as side b, in linear time and in memory linear in the distinct pairs."""
    if unused := [keyword for keyword in choices.given() if keyword != "verdicts"]:
        raise InputError(f"PGN has no columns; leave out {option(*unused)}")
    tally = _Tally(choices.verdicts or {})
    for rows, values in scan(_blocks(source)):
        tally.add(rows, values)
    return tally.comparisons()


def scan(blocks: Iterable[bytes]) -> Iterator[tuple[Ints, Mapping[bytes, int]]]:
    """Yield batches of the scanner's rows with the values that they number. Blocks may be cut anywhere."""
    scanner, unfinished = _pgn.Scanner(), bytearray(b"\n")

    def batch() -> tuple[Ints, Mapping[bytes, int]]:
        rows, scanner.rows = scanner.rows, bytearray()
        return np.frombuffer(rows, np.int64).reshape(-1, 5), scanner.values

    for block in blocks:
        mark = b"\n" if b"\n" in block else b"\r"
        first, last = block.find(mark), block.rfind(mark)
        unfinished += block if first < 0 else block[: first + 1]
        if len(unfinished) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES:,} bytes, so this is not PGN")
        if first >= 0:
            scanner.feed(unfinished)
            scanner.feed(memoryview(block)[first : last + 1])
            unfinished = bytearray(block[last:])
        if len(scanner.rows) >= BATCH_BYTES:
            yield batch()
    scanner.feed(unfinished)
    scanner.finish()
    yield batch()


def _blocks(source: Source) -> Iterator[bytes]:
    """Only names are decoded, unless the encoding may not keep ASCII as it is."""
    if source.encoding is not None or b"\0" in source.head:
        return utf8_blocks(source)
    if source.head.startswith(codecs.BOM_UTF8):
        source.stream.read(len(codecs.BOM_UTF8))
    return iter(partial(source.stream.read, BLOCK_BYTES), b"")


def _text(value: bytes) -> str:
    """The standard says Latin-1, most programs write UTF-8, and a collection may mix the two from game to game."""
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = value.decode("cp1252", "backslashreplace")
    return tidied(_ESCAPE.sub(r"\1", text) if "\\" in text else text)


class _Tally:
    """For each of White's shares, the pairs so far, as ``white << 32 | black``, and their numbers of games."""

    def __init__(self, verdicts: Mapping[Any, float | None]) -> None:
        self.verdicts = {str(cell).strip(): share for cell, share in verdicts.items()}
        self.texts: list[str] = []
        self.is_name = np.empty(0, bool)
        self.pairs: dict[float, tuple[Ints, Floats]] = {}
        self.n_unfinished = self.n_unnamed = 0

    def add(self, rows: Ints, values: Mapping[bytes, int]) -> None:
        fresh = list(map(_text, islice(values, len(self.texts), None)))
        self.texts += fresh
        self.is_name = np.append(self.is_name, np.array([bool(text.strip("?")) for text in fresh], bool))
        white, black, result, ending, _ = rows.T
        _, first, kind = np.unique(result * len(_pgn.ENDINGS) + ending, return_index=True, return_inverse=True)
        judged = {row: self._share(*rows[row, 2:].tolist()) for row in sorted(first.tolist())}
        shares = np.array([judged[row] for row in first.tolist()], float)[kind]
        is_finished, is_named = ~np.isnan(shares), self.is_name[white] & self.is_name[black]
        self.n_unfinished += int((~is_finished).sum())
        self.n_unnamed += int((is_finished & ~is_named).sum())
        for share in np.unique(shares[is_finished & is_named]).tolist():
            pairs = (white << 32 | black)[is_named & (shares == share)]
            known, counts = self.pairs.get(share, (pairs[:0], np.empty(0)))
            distinct, place = np.unique(np.append(known, pairs), return_inverse=True)
            totals = np.bincount(place, np.append(counts, np.ones(len(pairs))))
            self.pairs[share] = distinct, totals.astype(float, copy=False)

    def _share(self, result: int, ending: int, line: int) -> float | None:
        """White's share, from the Result tag or else from the end of the moves."""
        tag, last_word = self.texts[result], _pgn.ENDINGS[ending]
        if tag in self.verdicts:
            return self.verdicts[tag]
        if (plain := tag.replace(" ", "").replace("\N{EN DASH}", "-").replace(":", "-")) not in _SHARES:
            raise InputError(
                f"the game at line {line} has the result {tag[:40]!r}, not 1-0, 0-1, 1/2-1/2 or *; "
                f"give White's share for it, or skip it, with {option('verdicts')}"
            )
        stated, played = _SHARES[plain], self.verdicts.get(last_word, _SHARES[last_word])
        if stated is not None and played is not None and stated != played:
            raise InputError(
                f"the game at line {line} has the result {tag!r}, but its moves end in {last_word}; "
                f"correct one, or say what the tag is worth with {option('verdicts')}"
            )
        return played if stated is None else stated

    def comparisons(self) -> Comparisons:
        left_out = [f"{counted(self.n_unfinished, 'game')} with no result left out"] * bool(self.n_unfinished)
        left_out += [f"{counted(self.n_unnamed, 'game')} with an unknown player left out"] * bool(self.n_unnamed)
        if not self.pairs:
            raise InputError("; ".join(["no game has White, Black and a result", *left_out]))
        pairs, counts = (np.concatenate(parts) for parts in zip(*self.pairs.values(), strict=True))
        shares = np.repeat(list(self.pairs), [len(part) for part, _ in self.pairs.values()])
        white, black = Coded(pairs >> 32, self.texts), Coded(pairs & 0xFFFFFFFF, self.texts)
        games = Comparisons.from_games(white, black, shares, weight=counts)
        reading = with_doubts("; ".join(["PGN, White against Black", *left_out]), games.players)
        return replace(games, unplayed=self.n_unfinished, reading=reading)
