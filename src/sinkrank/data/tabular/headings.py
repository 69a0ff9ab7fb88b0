"""How people head the columns of results. Two columns are a pair if their headings differ only in the side."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from sinkrank.spelling import text


class Sides(NamedTuple):
    """Patterns for the two sides in a heading. Sides of one ``kind`` correspond, as home and away do with H and A.

    Of several pairs that could hold the players, the one of the lowest ``tier`` does.
    """

    kind: Literal["venue", "colour", "order", "winner", "log"]
    first: str
    second: str
    tier: int = 0


class Pair(NamedTuple):
    """The positions of two columns, and the rest of the first one's heading."""

    first: int
    second: int
    sides: Sides
    noun: str


SIDES = (
    Sides("venue", "home|host", "away|visitor|visiting|road|guest"),
    Sides("colour", "white", "black"),
    Sides("order", "left", "right"),
    Sides("order", "a", "b"),
    Sides("order", "1", "2"),
    Sides("order", "one", "two"),
    Sides("order", "first", "second"),
    Sides("order", "red", "blue"),
    Sides("order", "radiant", "dire"),
    Sides("winner", "winner|winning|chosen", "loser|losing|rejected", tier=1),
    Sides("order", "x", "y", tier=2),
    Sides("log", "", "opponent|opposition|opp", tier=2),
    Sides("order", "0", "1", tier=3),
    Sides("order", "r", "b", tier=3),
    Sides("venue", "h", "a", tier=3),
    Sides("winner", "w", "l", tier=3),
    Sides("log", "for|f", "against|a", tier=3),
)

KIND = "team|player|model|item|fighter|boxer|club|engine|agent|option|candidate"
NAME = re.compile(rf"({KIND})?name|name({KIND})")
PLAYER = re.compile(rf"({KIND}|p|neutral|tie)?")  # as in P1, Home/Neutral and Winner/tie
ID = re.compile(rf"({KIND})?id|id({KIND})")
SCORE = re.compile(rf"({KIND}|p)?(score|goals?|points|pts|runs|g|ftg)({KIND}|p)?")
SETS = re.compile(rf"({KIND}|p)?(sets|frames|legs|maps)({KIND}|p)?")
WINS = re.compile(rf"({KIND}|p)?(wins?|won|winner)({KIND}|p)?")
CONTENT = re.compile(r"(output|response|answer|completion|text|summary|conversation)s?")  # what a player produced

WINNER = re.compile("winner|winnername|winningteam|winnerid|preferred|preference|choice|vote")
RESULT = re.compile("results?|outcome|verdict|ftr|res|fulltimeresult")
RARE_RESULT = re.compile("(final|fulltime|ft)?score|ft|(game|match|final)(result|outcome)|wl")
OWN_RESULT = "result|outcome|wins?|won|winner|victory"  # beside the name of one side
VENUE = re.compile("(game|match)?(venue|location|loc|site|ground|field)(type)?|homeaway|ha|han")
MAYBE_WEIGHT = re.compile("weights?|sampleweight|n|games|times|votes|wins")
YEAR, MONTH, DAY = "year|yyyy|yr|jahr", "month|mm|mo|monat", "day|dayofmonth|dd|date|tag"

# Columns that tell whether a game was played.
COURSE = re.compile("(win|victory|finish|end|result)(method|type|status|reason)|method|termination|finish|decision")
NOTES = re.compile("(game|match)?(notes?|comments?|remarks?|info|reason|state)|.*status.*")
IS_OVER = re.compile("played|finished|completed?|started|ended")

# Tables of events. Of the patterns in a tuple, the first that fits a column counts.
WHO = f"{KIND}|driver|rider|runner|athlete|competitor|participant|entrant|horse|skier|golfer|user|contestant"
ENTRANTS = (f"({WHO})name|(full)?name", WHO.replace("team|", "").replace("club|", ""), "team|club", f"({WHO})id")
PLACE = "(final|finish(ing)?)?(place|position|pos|rank)|placing|placement|finish"
PLACES = ("positionorder", f"(?!rank)({PLACE})|positiontext", "rank(ing)?")
POINTS = ("(final|total)?score", "points|pts|vp")
LOWEST_WINS = "(finish|total|chip)?time|strokes"
TEAMS = ("side", "team(id|name|no|number)?", "faction|alliance")
HAS_WON = "(is)?(win|won|winner)|victory|result|outcome|wl"
EVENT = (
    "(race|play|event|game|match|heat|round|stage|contest|tournament|session|grandprix|gp|track|respondent|voter|judge"
    "|ballot)(id|name|no|num|number)?|season|year"
)
ORDINALS = ("winner|first|1st|gold", "second|2nd|silver", "third|3rd|bronze", "fourth|4th", "fifth|5th", "sixth|6th")

_NOT_IN_KEY = re.compile(r"[^\w%+]|_")


def key(heading: Any) -> str:
    """A heading without its case, spacing and punctuation."""
    return _NOT_IN_KEY.sub("", text(heading).casefold())


def words(heading: Any) -> list[str]:
    """The words and numbers of a heading, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text(heading)).casefold())


def results_of(player: Any, side: str) -> str:
    """A pattern for the keys of one side's own result, as ``away_team_won`` or ``bot2_wins`` beside ``bot2_name``."""
    nouns = "|".join([KIND, "p|side", *(word for word in words(player) if word.isalpha())])
    owner = f"({nouns})?({side or '(?!)'})({nouns})?|{re.escape(key(player)) or '(?!)'}"
    return f"(is|has|did)?(({owner})(is|has)?({OWN_RESULT})|({OWN_RESULT})({owner}))"


def pairs(keys: Sequence[str], all_sides: Sequence[Sides] = SIDES) -> Iterator[Pair]:
    """Every two columns whose keys are the two sides of the same noun or, failing that, of nouns that mean the same."""
    for sides in all_sides:
        seconds = _by_meaning(keys, sides.second)
        for meaning, firsts in _by_meaning(keys, sides.first).items() if seconds else ():
            found = [(i, j, noun, other) for i, noun in firsts for j, other in seconds.get(meaning, ()) if i != j]
            same = [pair for pair in found if pair[2] == pair[3]]
            yield from (Pair(i, j, sides, noun) for i, j, noun, _ in same or found)


def _by_meaning(keys: Sequence[str], side: str) -> dict[str, list[tuple[int, str]]]:
    """The columns that mention a side, each with the rest of its key. The empty side is in every key."""
    columns, pattern = defaultdict(list), _pattern(side)
    for position, heading in enumerate(keys):
        if heading and pattern.search(heading) and not heading.isdecimal():  # bare numbers head a crosstable
            nouns = [heading[: found.start()] + heading[found.end() :] for found in pattern.finditer(heading)]
            for noun in dict.fromkeys(nouns):
                columns[_meaning(noun)].append((position, noun))
    return columns


@cache
def _pattern(side: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d){side}(?!\d)" if side.isdecimal() else side or "^")


def _meaning(noun: str) -> str:
    """``home`` pairs with ``away_team``, and ``team_score`` with ``opponent_score``."""
    if PLAYER.fullmatch(noun) or NAME.fullmatch(noun):
        return ""
    known = ID.fullmatch(noun) or SCORE.fullmatch(noun) or WINS.fullmatch(noun)
    return re.sub(KIND, "", noun) if known else noun
