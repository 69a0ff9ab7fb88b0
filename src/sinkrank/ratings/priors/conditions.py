"""What the methods need of the games, if their ratings are to exist without a prior."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sinkrank.data.groups import Groups
from sinkrank.ratings.priors import existence, provisional
from sinkrank.ratings.priors.existence import Shortfall
from sinkrank.results import Bools, Floats


class Condition(NamedTuple):
    """A test that says what is amiss, and who is then rated provisionally. Each also takes a matrix's diagonal."""

    shortfall: Callable[[Groups, Floats | None], Shortfall | None]
    provisional: Callable[[Groups, Floats | None], Bools]


CONNECTED = Condition(existence.nothing, provisional.outside_largest_piece)
ONE_LEAGUE = Condition(existence.several_leagues, provisional.outside_largest_league)
NO_PERFECT_SCORE = Condition(existence.perfect_scores, provisional.with_perfect_scores)
UNIQUE_SCALING = Condition(existence.no_unique_scaling, provisional.without_total_support)


def anchored(anchor: int) -> Condition:
    """``ONE_LEAGUE``, where the league that counts in one group is that of the players who are held."""
    return Condition(existence.several_leagues, partial(provisional.outside_league_of, anchor))
