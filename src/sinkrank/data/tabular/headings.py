"""The names that people give to columns of results."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sinkrank.data.tabular.cells import text

Pair = tuple[str, str]

HOME_AWAY, WHITE_BLACK, WINNER_LOSER = ("home", "away"), ("white", "black"), ("winner", "loser")
SIDES = (
    *(HOME_AWAY, ("home", "visitor"), ("home", "visiting"), ("home", "road"), ("home", "guest"), WHITE_BLACK),
    *(("left", "right"), ("a", "b"), ("1", "2"), ("p1", "p2"), ("one", "two"), ("first", "second"), ("red", "blue")),
)
OPPONENTS = (("player", "opponent"), ("team", "opponent"))
RARE_SIDES = (("x", "y"), *OPPONENTS)
WINNER_OR_TIE = ("winnertie", "losertie")
WINNERS = (WINNER_LOSER, WINNER_OR_TIE, ("winning", "losing"), ("chosen", "rejected"))

_KINDS = ("team", "player", "model", "item", "fighter", "boxer", "club", "engine", "agent", "option", "candidate")
NAME_NOUNS = ("name", *(f"{kind}name" for kind in _KINDS))
PLAYER_NOUNS = ("", *_KINDS, "neutral")  # as in Home/Neutral
ID_NOUNS = ("id", *(f"{kind}id" for kind in _KINDS))
SCORE_NOUNS = ("score", "goals", "goal", "points", "pts", "runs", "teamscore", "teamgoal", "teamgoals")
WIN_NOUNS = ("wins", "win", "won", "winner", "winnermodel")
FOOTBALL_SCORES = (("fthg", "ftag"), ("hg", "ag"))
OWN_SCORES = (("gf", "ga"), ("goalsfor", "goalsagainst"), ("pointsfor", "pointsagainst"))
WINNER_SCORES = (("ptsw", "ptsl"), ("wscore", "lscore"))  # WPts and LPts are ranking points in tennis

WINNER_COLUMNS = ("winner", "winnername", "winningteam", "winnerid", "preferred", "preference", "choice", "vote")
RESULT_COLUMNS = ("result", "results", "outcome", "verdict", "ftr", "res", "fulltimeresult")
RARE_RESULT_COLUMNS = ("score", "ft")
DRAW_COLUMNS = ("draw", "draws", "drawn", "tie", "ties", "tied", "isdraw", "istie", "winnertie")
STATUS_COLUMNS = ("status", "gamestatus", "matchstatus")
NEUTRAL_COLUMNS = ("neutral", "isneutral", "neutralsite", "neutralvenue", "neutralground", "neutralfield")
COUNT_COLUMNS = ("count", "counts", "freq", "frequency", "ngames", "numgames", "gamecount")
DOUBTFUL_WEIGHT_COLUMNS = ("weight", "weights", "sampleweight", "n", "games", "times", "votes", "wins")

_TOTAL = re.compile(r"(grand|row|col|column)?(totals?|sum)(wins|losses|points|score|for|against)?")


def key(heading: Any) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[^\w%+]|_", "", text(heading).casefold())


def is_total(heading: Any) -> bool:
    """Whether this heads a row or a column of sums."""
    return bool(_TOTAL.fullmatch(key(heading)))


def spellings(side: str, nouns: Iterable[str]) -> list[str]:
    """The keys that join a side to a noun, either way round: ``hometeam`` and ``teamhome``."""
    return [word for noun in nouns for word in (side + noun, noun + side)]


@lru_cache(maxsize=512)
def paired(sides: Pair, nouns: tuple[str, ...]) -> tuple[Pair, ...]:
    """The matching keys of the two sides, for each noun."""
    return tuple(zip(spellings(sides[0], nouns), spellings(sides[1], nouns), strict=True))
