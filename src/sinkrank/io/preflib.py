"""PrefLib's ranked ballots: soc, soi, toc and toi, in the current layout and in the one used until 2022."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from sinkrank.errors import InputError, counted
from sinkrank.io.entries import Lines, all_lines, data_lines
from sinkrank.io.sources import Source
from sinkrank.ratings.comparisons import Comparisons
from sinkrank.ratings.tabular.cells import text as tidied
from sinkrank.ratings.tabular.choices import Choices, option

KINDS = ("soc", "soi", "toc", "toi")
MAX_UNNAMED = 1_000_000  # candidates that a header may promise without naming them

_NUMBER = r"[0-9]{1,15}"
_PLACE = rf"(?:{_NUMBER}|\{{\s*+(?:{_NUMBER}\s*+(?:,\s*+{_NUMBER}\s*+)*+)?\}})"
_ORDER = re.compile(rf"({_NUMBER})\s*+:\s*+((?:{_PLACE}\s*+(?:,\s*+{_PLACE}\s*+)*+)?)")
_GROUP = re.compile(r"\{([^}]*)\}|([0-9]+)")
_DIGITS = re.compile(_NUMBER)
_FIELD = re.compile(rf"#\s*(?:(DATA TYPE|NUMBER ALTERNATIVES|NUMBER VOTERS)|ALTERNATIVE NAME ({_NUMBER})) *:(.*)", re.I)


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


def read_preflib(source: Source, choices: Choices) -> Comparisons:
    """Read the ballots in linear time and memory, checking them against the header's counts."""
    if choices.given():
        raise InputError(f"a file of ballots has no columns; leave out {option(*choices.given())}")
    lines = data_lines(list(map(tidied, all_lines(source))), bool)
    header = _Header(source.suffix if source.suffix in KINDS else "toi")
    is_old = bool(lines.texts and _DIGITS.fullmatch(lines.texts[0]))
    lines = _old_layout(lines, header) if is_old else _current_layout(lines, header)
    if not lines.texts:
        raise InputError("the file holds no ballots")
    names, is_complete = header.candidates(), header.kind.endswith("c")
    orders = [_order(text, line, names, is_complete) for text, line in zip(lines.texts, lines.numbers, strict=True)]
    counts, ballots = zip(*orders, strict=True)
    if header.n_voters not in (None, sum(counts)):
        raise InputError(f"the header promises {header.n_voters:,} voters, but the ballots add up to {sum(counts):,}")
    unranked = source.unranked or "unseen"
    games = Comparisons.from_ballots(ballots, counts, unranked, players=list(names.values()) or None)
    rule = "is tied last" if unranked == "last" else f"is not compared, unless {option('unranked')} is 'last'"
    is_partial = len(games.ballots[0].choices) < len(ballots) * len(games.players)
    return replace(games, reading="PrefLib ballots" + f"; a candidate left off a ballot {rule}" * is_partial)


def _current_layout(lines: Lines, header: _Header) -> Lines:
    """Fill the header from the lines that start with #, and return the others."""
    for text, line in zip(lines.texts, lines.numbers, strict=True):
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


def _order(text: str, line: int, names: dict[int, str], is_complete: bool) -> tuple[int, list[str | frozenset[str]]]:
    """A line's count of voters and its ballot. Where the header lists nobody, the numbers are the names."""
    if not (found := _ORDER.fullmatch(text)):
        raise InputError(f"line {line} is {text[:40]!r}, but it must be a count and an order, as in '12: 3,{{1,4}},2'")
    listed = list(map(int, _DIGITS.findall(found[2])))
    if len(distinct := set(listed)) < len(listed):
        raise InputError(f"line {line} lists candidate {Counter(listed).most_common(1)[0][0]} twice")
    if names and not distinct <= names.keys():
        raise InputError(f"line {line} lists candidate {min(distinct - names.keys())}, whom the header does not")
    if is_complete and len(listed) < len(names):
        missing = min(names.keys() - distinct)
        raise InputError(f"line {line} leaves out candidate {missing}, which only the data types soi and toi allow")
    name = names.__getitem__ if names else str
    return int(found[1]), [
        name(int(single)) if single else frozenset(map(name, map(int, _DIGITS.findall(tied))))
        for tied, single in _GROUP.findall(found[2])
    ]
