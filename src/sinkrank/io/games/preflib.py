"""PrefLib's ranked ballots: soc, soi, toc and toi, in the current layout and in the one used until 2022."""

import re
from collections import Counter
from itertools import filterfalse

import numpy as np

from sinkrank.data.ballots import Ballots, ties_unranked_last
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.names import Names, encode, merge
from sinkrank.data.tabular.options import Options, option
from sinkrank.data.tabular.players import renamed
from sinkrank.errors import InputError, counted
from sinkrank.io.sources import Source
from sinkrank.io.splitting import all_lines
from sinkrank.results import Ints
from sinkrank.spelling import text as tidied

KINDS = ("soc", "soi", "toc", "toi")
MAX_UNNAMED = 1_000_000  # candidates that a header may promise without naming them

_NUMBER = r"[0-9]{1,15}+"
_PLACE = rf"(?:{_NUMBER}|\{{ ?+(?:{_NUMBER} ?+(?:, ?+{_NUMBER} ?+)*+)?\}})"
_ORDER = re.compile(rf"{_NUMBER} ?+: ?+(?:{_PLACE} ?+(?:, ?+{_PLACE} ?+)*+)?")
_WITHOUT_MARKS = bytes.maketrans(b":,{}", b"    ")
_DIGITS = re.compile(_NUMBER)
_FIELD = re.compile(rf"#\s*(?:DATA TYPE|NUMBER (ALTERNATIVES|VOTERS)|ALTERNATIVE NAME ({_NUMBER})) *:(.*)", re.I)

Lines = dict[int, str]  # by their numbers in the file


def read_preflib(source: Source, options: Options, summed: bool) -> Comparisons:
    """Read the ballots in linear time and memory, checking them against the header's counts."""
    if unused := [keyword for keyword in options.given() if keyword not in ("rename", "unranked")]:
        raise InputError(f"a file of ballots has no columns; leave out {option(*unused)}")
    lines = {number: text for number, line in enumerate(all_lines(source), 1) if (text := tidied(line))}
    if _DIGITS.fullmatch(next(iter(lines.values()), "")):
        lines = _in_current_layout(lines)
    kind, counted_in_header, names = _header({number: text for number, text in lines.items() if text[0] == "#"})
    lines = {number: text for number, text in lines.items() if text[0] != "#"}
    if not lines:
        raise InputError("the file holds no ballots")
    counts, starts, listed, levels = _orders(lines)
    if (n_voters := counted_in_header.get("VOTERS")) not in (None, total := sum(counts.tolist())):
        raise InputError(f"the header promises {n_voters:,} voters, but the ballots add up to {total:,}")
    names = dict(zip(names, renamed(list(names.values()), options), strict=True))
    names = _distinct_names(names, counted_in_header.get("ALTERNATIVES", len(names)))
    players, positions = _candidates(list(lines), starts, listed, names, (kind or source.suffix) in ("soc", "toc"))
    everyone, voters = np.arange(len(players), dtype=np.int32), counts.astype(float)
    ballots = Ballots(
        starts, positions, levels, voters, everyone, ties_unranked_last(options.unranked or "auto", starts, voters)
    )
    reading = "PrefLib ballots" + f"; {ballots.reading()}" * ballots.is_truncated
    return Comparisons(players, ballots=(ballots,), reading=reading)


def _in_current_layout(lines: Lines) -> Lines:
    """The old layout has a count, the ``number,name`` lines, the totals, and orders with a comma after their counts."""
    first, *texts = lines.values()
    if len(texts) <= (n := int(first)):
        raise InputError(f"line {min(lines)} promises {counted(n, 'candidate')}, but the file ends before them")
    named = [(line, text.partition(",")) for line, text in list(lines.items())[1 : n + 1]]
    names = [f"# ALTERNATIVE NAME {_whole(number, line)}: {name}" for line, (number, _, name) in named]
    voters = f"# NUMBER VOTERS: {[*texts[n].split(','), texts[n]][1] or '?'}"
    orders = [text.replace(",", ":", 1) for text in texts[n + 1 :]]
    return dict(zip(lines, [f"# NUMBER ALTERNATIVES: {n}", *names, voters, *orders], strict=True))


def _header(comments: Lines) -> tuple[str, dict[str, int], dict[int, str]]:
    """The data type, the counts of alternatives and voters, and the candidates' names, as far as they are given."""
    kind, counts, names = "", {}, dict[int, str]()
    for line, text in comments.items():
        if not (found := _FIELD.fullmatch(text)):
            continue
        what, candidate, value = found[1], found[2], tidied(found[3])
        if candidate:
            if names.setdefault(int(candidate), value) != value:
                raise InputError(f"line {line} names candidate {candidate} a second time, differently")
        elif value and what:
            counts[what.upper()] = _whole(value, line)
        elif value and (kind := value.lower()) not in KINDS:
            raise InputError(f"line {line} gives the data type {value[:40]!r}; only {', '.join(KINDS)} are ballots")
    return kind, counts, names


def _distinct_names(names: dict[int, str], n_candidates: int) -> dict[int, str]:
    """Each candidate's name, or else its number. Namesakes are told apart by their numbers."""
    if n_candidates != len(names):
        if n_candidates > MAX_UNNAMED or not all(1 <= number <= n_candidates for number in names):
            raise InputError(f"the header promises {counted(n_candidates, 'candidate')}, but names {len(names):,}")
        names = dict.fromkeys(range(1, n_candidates + 1), "") | names
    names = {number: name or str(number) for number, name in names.items()}
    while len(uses := Counter(names.values())) < len(names):
        names = {number: name if uses[name] == 1 else f"{name} ({number})" for number, name in names.items()}
    return names


def _whole(text: str, line: int) -> int:
    if not _DIGITS.fullmatch(text.strip()):
        raise InputError(f"line {line} has {text[:40]!r} where a whole number belongs")
    return int(text.strip())


def _orders(lines: Lines) -> tuple[Ints, Ints, Ints, Ints]:
    """Each line's voters; where its ballot starts among the candidates listed; those; and their levels on it."""
    if (stray := next(filterfalse(_ORDER.fullmatch, lines.values()), None)) is not None:
        line = next(line for line, text in lines.items() if text == stray)
        raise InputError(f"line {line} is {stray[:40]!r}, but it must be a count and an order, as in '12: 3,{{1,4}},2'")
    data = " ".join(lines.values()).encode()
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
    lines: list[int], starts: Ints, listed: Ints, names: dict[int, str], is_complete: bool
) -> tuple[Names, Ints]:
    """The sorted names, and the place among them of each listed candidate. Without ``names``, the numbers are those."""
    numbers, (codes, _) = encode({"ballots": listed, "header": np.array(list(names), np.int64)})
    lengths = np.diff(starts)
    ballot = np.arange(len(lengths)).repeat(lengths)
    pairs = np.sort(ballot * len(numbers) + codes)
    if len(repeats := pairs[1:][pairs[1:] == pairs[:-1]]):
        k, code = divmod(int(repeats[0]), len(numbers))
        raise InputError(f"line {lines[k]} lists candidate {numbers[code]} twice")
    if names and len(numbers) > len(names):
        at = np.isin(listed, list(names)).argmin()
        raise InputError(f"line {lines[ballot[at]]} lists candidate {listed[at]}, whom the header does not")
    if is_complete and (is_short := lengths < len(names)).any():
        k = int(is_short.argmax())
        missing = min(names.keys() - set(listed[ballot == k].tolist()))
        raise InputError(f"line {lines[k]} leaves out candidate {missing}, which only the data types soi and toi allow")
    players, (places,) = merge([[names.get(number, str(number)) for number in numbers]])
    return players, places[codes]
