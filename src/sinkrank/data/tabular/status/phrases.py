"""The words in which people say that a game was, or was not, played."""

import re
from enum import IntEnum
from functools import lru_cache

from sinkrank.data.tabular.cells import word


class Meaning(IntEnum):
    """Of two remarks on one game, the greater counts.

    A ``SCHEDULED`` game is still to come unless its row has a real score, and an ``UNFINISHED`` one in any case.
    A ``VOID`` one will never be played out.
    """

    PLAYED, DRAWN, UNKNOWN, SCHEDULED, UNFINISHED, VOID = range(6)


BYE_WORDS = "bye|spielfrei|freilos|exempt|descansa|no opponent|not paired"
BYE = re.compile(rf"\W*({BYE_WORDS})\W*\d*\W*", re.IGNORECASE)

# The first pattern that matches decides. The spaces in them are optional.
_PHRASES = {
    Meaning.PLAYED: "time forfeit|forfeits? on time",
    Meaning.VOID: "walk over|w o|forfeit(s|ed)?|forfait|kampflos|by default|awarded|bye|no show|no contest|no result"
    "|overturned|cancell?ed|abandoned|aborted|annulled|void(ed)?|no start",
    Meaning.UNFINISHED: "suspended|interrupted|unfinished|incomplete|in (progress|play)|ongoing|unplayed"
    "|not (played|finished|completed?|started)",
    Meaning.SCHEDULED: "postponed|scheduled|upcoming|pre game|to be played|tb[adc]",
    Meaning.DRAWN: "drawn?$|^drawn?|^tied?$|stalemate",
}
# These count only in a column about the course of the game. Elsewhere NC is a state, and Live a broadcast.
_CODES = {
    Meaning.VOID: "abd|abn|aban|abnd|awd|canc|nc|cnc|ff|[+-] [-+]|[01]f [01]f",
    Meaning.UNFINISHED: "susp|live|paused|half time",
    Meaning.SCHEDULED: "ns|pst|ppd|sched|timed|preview|pre|future|fixture|delayed|pending",
    Meaning.PLAYED: "f|ft|final|finished|full time|completed?|played|ended|closed|done|normal|ok|official|post"
    "|a e t|et|extra time|ot|over time|so|shoot out|ap|p|pens?|penalties|ret(ired|d)?|def(ault(ed)?)?"
    "|disq(ualified)?|dq|t?ko|(check)?mate|resign(ed|ation)?|time out|out of time",
}
# In place of a result in a race: whoever did not finish is last, and whoever did not start took no part.
DID_NOT_FINISH = re.compile(
    r"dnf|dsq|dq|disq(ualified)?|r|ret(ired)?|nc|notclassified|didnotfinish|m?cut|mc|wd|otl|pu|f|ur"
)
DID_NOT_START = re.compile(r"dn[sqpc]|dnpq|didnot(start|qualify|play)|scr(atched)?|nr|abs(ent)?")
SAYS_OVER = re.compile("ft|finished|completed|played|full ?time", re.IGNORECASE)
_NO_SCORES = ("*", "p", "pp", "p-p", "a-a", "-:-", "vs")
_FILLER = re.compile("game|match|status|won|win|by|and|played|was|due|to|rain|weather|double|home|away")
_FORFEIT_MARKS = re.compile(r"(?!-.*-$)([+-]|[01]f) ?[-/:] ?([+-]|[01]f)")  # +/- and 1F-0F, in chess


def words_of(cell: str) -> str:
    """The words of a cell in lower case, without its digits: ``6-3 W/O`` gives ``w o``, and ``preGame`` two words."""
    if marks := _FORFEIT_MARKS.fullmatch(cell.casefold()):
        return " ".join(marks.groups())
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).casefold()))


def meaning_of(words: str, with_codes: bool = True) -> Meaning:
    """What any of these words say."""
    return _first_match(words, with_codes)[0]


def meaning_of_whole(cell: str, n_other_words: int = 0) -> Meaning:
    """What a cell says if it has so few other words: "Cancelled (rain)" is a remark, and "Abandoned Mine" a map."""
    meaning, rest = _first_match(words_of(re.split("[,;:(]| - ", cell)[0]), with_codes=False)
    return meaning if sum(not _FILLER.fullmatch(other) for other in rest.split()) <= n_other_words else Meaning.UNKNOWN


def is_no_score(cell: str) -> bool:
    """Whether a cell, in place of a score or a verdict, says that there was no game."""
    return word(cell) in _NO_SCORES or meaning_of(words_of(cell)) >= Meaning.SCHEDULED


@lru_cache(maxsize=1 << 10)
def _first_match(words: str, with_codes: bool) -> tuple[Meaning, str]:
    """The meaning, and the words that are left over."""
    for meaning, pattern in [*_PHRASES.items(), *(_CODES.items() if with_codes else ())] if words else ():
        rest, n_found = re.subn(rf"(?<!\S)({pattern.replace(' ', ' ?')})(?!\S)", "", words)
        if n_found:
            return meaning, rest
    return Meaning.UNKNOWN, words
