"""PrefLib's ranked ballots: soc, soi, toc and toi, in the current layout and in the one used until 2022."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress, filterfalse
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.ballots import Ballots, ties_unranked_last
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.names import Names, encode, merge
from sinkrank.data.tabular.options import Options, option
from sinkrank.data.tabular.players import renamed
from sinkrank.errors import InputError, counted
from sinkrank.io.sources import Source, utf8_blocks, whole_lines
from sinkrank.results import Ints
from sinkrank.spelling import text as tidied

KINDS = ("soc", "soi", "toc", "toi")
MAX_UNNAMED = 1_000_000  # candidates that a header may promise without naming them

_NUMBER = r"[0-9]{1,15}+"
_PLACE = rf"(?:{_NUMBER}|\{{ ?+(?:{_NUMBER} ?+(?:, ?+{_NUMBER} ?+)*+)?\}})"
_ORDER = re.compile(rf"{_NUMBER} ?+: ?+(?:{_PLACE} ?+(?:, ?+{_PLACE} ?+)*+)?")
_WITHOUT_MARKS = bytes.maketrans(b":,{}", b"    ")
_DIGITS = re.compile(_NUMBER)
_FIELD = re.compile(rf"#\s*(?:(DATA TYPE|NUMBER ALTERNATIVES|NUMBER VOTERS)|ALTERNATIVE NAME ({_NUMBER})) *:(.*)", re.I)


class Lines(NamedTuple):
    """Lines, and the number of each in the file."""

    texts: list[str]
    numbers: Ints

    def where(self, is_kept: Callable[[str], Any]) -> "Lines":
        kept = list(map(is_kept, self.texts))
        return Lines(list(compress(self.texts, kept)), self.numbers[np.array(kept, bool)])


@dataclass
class _Header:
    kind: str
    n_candidates: int | None = None
    n_voters: int | None = None
    names: dict[int, str] = field(default_factory=dict)

    def add_name(self, candidate: int, name: str, line: int) -> None:
        if self.names.setdefault(candidate, name) != name:
            raise InputError(f"line {line} names candidate {candidate} a second time, differently")

    def candidates(self) -> dict[int, str]:
        """Each candidate's name, or else its number. Namesakes are told apart by their numbers."""
        names = self.names
        if self.n_candidates is not None and self.n_candidates != len(names):
            if self.n_candidates > MAX_UNNAMED or not all(1 <= number <= self.n_candidates for number in names):
                promised = counted(self.n_candidates, "candidate")
                raise InputError(f"the header promises {promised}, but names {len(names):,}")
            names = dict.fromkeys(range(1, self.n_candidates + 1), "") | names
        names = {number: name or str(number) for number, name in names.items()}
        while len(uses := Counter(names.values())) < len(names):
            names = {number: name if uses[name] == 1 else f"{name} ({number})" for number, name in names.items()}
        return names


def read_preflib(source: Source, options: Options) -> Comparisons:
    """Read the ballots in linear time and memory, checking them against the header's counts."""
    if unused := [keyword for keyword in options.given() if keyword not in ("rename", "unranked")]:
        raise InputError(f"a file of ballots has no columns; leave out {option(*unused)}")
    texts = [tidied(line.decode()) for block in whole_lines(utf8_blocks(source)) for line in block.splitlines()]
    lines = Lines(texts, np.arange(1, len(texts) + 1)).where(bool)
    header = _Header(source.suffix if source.suffix in KINDS else "toi")
    is_old = bool(lines.texts and _DIGITS.fullmatch(lines.texts[0]))
    lines = _old_layout(lines, header) if is_old else _current_layout(lines, header)
    if not lines.texts:
        raise InputError("the file holds no ballots")
    counts, starts, listed, levels = _orders(lines)
    if header.n_voters not in (None, total := sum(counts.tolist())):
        raise InputError(f"the header promises {header.n_voters:,} voters, but the ballots add up to {total:,}")
    header.names = dict(zip(header.names, renamed(list(header.names.values()), options), strict=True))
    names = header.candidates()
    players, positions = _candidates(lines, starts, listed, names, is_complete=header.kind.endswith("c"))
    everyone, voters = np.arange(len(players), dtype=np.int32), counts.astype(float)
    ballots = Ballots(
        starts, positions, levels, voters, everyone, ties_unranked_last(options.unranked or "auto", starts, voters)
    )
    reading = "PrefLib ballots" + f"; {ballots.reading()}" * ballots.is_truncated
    return Comparisons(players, ballots=(ballots,), reading=reading)


def _current_layout(lines: Lines, header: _Header) -> Lines:
    """Fill the header from the lines that start with #, and return the others."""
    comments = lines.where(lambda text: text.startswith("#"))
    for text, line in zip(comments.texts, comments.numbers, strict=True):
        if not (found := _FIELD.fullmatch(text)):
            continue
        key, value = (found[1] or "").upper(), tidied(found[3])
        if found[2]:
            header.add_name(int(found[2]), value, line)
        elif not value:
            continue
        elif key == "DATA TYPE":
            if value.lower() not in KINDS:
                raise InputError(f"line {line} gives the data type {value[:40]!r}; only {', '.join(KINDS)} are ballots")
            header.kind = value.lower()
        elif key == "NUMBER VOTERS":
            header.n_voters = _whole(value, line)
        else:
            header.n_candidates = _whole(value, line)
    return lines.where(lambda text: not text.startswith("#"))


def _old_layout(lines: Lines, header: _Header) -> Lines:
    """Fill the header from a count, the ``number,name`` lines and the totals; return the orders in today's form."""
    n = header.n_candidates = int(lines.texts[0])
    if len(lines.texts) < n + 2:
        raise InputError(f"line {lines.numbers[0]} promises {counted(n, 'candidate')}, but the file ends before them")
    for text, line in zip(lines.texts[1 : n + 1], lines.numbers[1:], strict=False):
        number, _, name = text.partition(",")
        header.add_name(_whole(number, line), tidied(name), line)
    header.n_voters = _whole([*lines.texts[n + 1].split(","), ""][1], lines.numbers[n + 1])
    return Lines([text.replace(",", ":", 1) for text in lines.texts[n + 2 :]], lines.numbers[n + 2 :])


def _whole(text: str, line: int) -> int:
    if not _DIGITS.fullmatch(text.strip()):
        raise InputError(f"line {line} has {text[:40]!r} where a whole number belongs")
    return int(text.strip())


def _orders(lines: Lines) -> tuple[Ints, Ints, Ints, Ints]:
    """Each line's voters; where its ballot starts among the candidates listed; those; and their levels on it."""
    if (stray := next(filterfalse(_ORDER.fullmatch, lines.texts), None)) is not None:
        line = lines.numbers[lines.texts.index(stray)]
        raise InputError(f"line {line} is {stray[:40]!r}, but it must be a count and an order, as in '12: 3,{{1,4}},2'")
    data = " ".join(lines.texts).encode()
    numbers = np.fromstring(data.translate(_WITHOUT_MARKS), np.int64, sep=" ")
    characters = np.frombuffer(data + b" ", np.uint8)
    is_digit = (characters >= ord("0")) & (characters <= ord("9"))
    ends = np.flatnonzero(is_digit[:-1] & ~is_digit[1:])
    firsts = ends.searchsorted(np.flatnonzero(characters == ord(":"))) - 1  # a count is the last number before a colon
    # A number is tied with the one before it if both are inside the same braces, which do not nest.
    opened, closed = (np.flatnonzero(characters == ord(brace)).searchsorted(ends) for brace in "{}")
    levels = np.cumsum((opened == closed) | (np.diff(opened, prepend=0) > 0))
    levels -= levels[firsts].repeat(np.diff(firsts, append=len(numbers))) + 1
    starts = np.append(firsts, len(numbers)) - np.arange(len(firsts) + 1)
    return numbers[firsts], starts, np.delete(numbers, firsts), np.delete(levels, firsts).astype(np.int32)


def _candidates(
    lines: Lines, starts: Ints, listed: Ints, names: dict[int, str], is_complete: bool
) -> tuple[Names, Ints]:
    """The sorted names, and the place among them of each listed candidate. Without ``names``, the numbers are those."""
    numbers, (codes, _) = encode({"ballots": listed, "header": np.array(list(names), np.int64)})
    lengths = np.diff(starts)
    ballot = np.arange(len(lengths)).repeat(lengths)
    pairs = np.sort(ballot * len(numbers) + codes)
    if len(repeats := pairs[1:][pairs[1:] == pairs[:-1]]):
        k, code = divmod(int(repeats[0]), len(numbers))
        raise InputError(f"line {lines.numbers[k]} lists candidate {numbers[code]} twice")
    if names and len(numbers) > len(names):
        at = np.isin(listed, list(names)).argmin()
        raise InputError(f"line {lines.numbers[ballot[at]]} lists candidate {listed[at]}, whom the header does not")
    if is_complete and (is_short := lengths < len(names)).any():
        k = int(is_short.argmax())
        missing = min(names.keys() - set(listed[ballot == k].tolist()))
        raise InputError(
            f"line {lines.numbers[k]} leaves out candidate {missing}, which only the data types soi and toi allow"
        )
    players, (places,) = merge([[names.get(number, str(number)) for number in numbers]])
    return players, places[codes]
