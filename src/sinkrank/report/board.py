"""``Board``: what a page or a command lists of one result, and what it says of how that was made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sinkrank.data import dates
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.records import HeadToHead, Record, head_to_head, record_of
from sinkrank.report.leaderboard import selection
from sinkrank.report.text import printable
from sinkrank.results import Floats, Ints

if TYPE_CHECKING:
    from sinkrank.ratings.dynamic.history import DatedRatings, History
    from sinkrank.ratings.inference.intervals import Intervals
    from sinkrank.ratings.result import Ratings

OVERALL = "Overall"  # the category None, when it stands beside others
ADVICE = "; track says who is best now"  # is for whoever makes the ratings, and not for those who read them


@dataclass(frozen=True)
class Board:
    """Ratings with whatever else is known of them.

    ``placing`` holds the keywords of ``Ratings.elo``, or is None to keep the method's own scale. Ratings of a date may
    have ``earlier`` ones, from which the change is measured, a function that gives their ``history``, and their
    tracker's ``parameters``. If only some players are ``listed``, ``omissions`` says who the others are.
    """

    ratings: "Ratings"
    intervals: "Intervals | None"
    placing: Mapping[str, Any] | None = field(default_factory=dict)
    earlier: "DatedRatings | None" = None
    history: "Callable[[], History] | None" = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    listed: Ints | None = None
    omissions: Sequence[str] = ()
    shows_confidence: bool = False

    def narrowed(self, top: int | None, min_games: float | None, among: Ints | None = None) -> "Board":
        """With only the first ``top`` of those who have ``min_games``, out of its own rows or of ``among``."""
        listed, omissions = selection(self.ratings, self.order if among is None else among, top, min_games)
        return replace(self, listed=listed, omissions=omissions)

    @property
    def order(self) -> Ints:
        """The player in each row."""
        return self.ratings.order if self.listed is None else self.listed

    @property
    def dated(self) -> "DatedRatings | None":
        """The ratings, if they are those of a date."""
        return cast("DatedRatings", self.ratings) if hasattr(self.ratings, "last_times") else None

    @property
    def is_elo(self) -> bool:
        if self.intervals is not None:
            return self.intervals.elo
        return self.ratings.model.gives_odds and self.placing is not None

    @cached_property
    def values(self) -> Floats:
        """The ratings, in the unit of any intervals."""
        if self.intervals is not None:
            return self.intervals.values
        return self.ratings.elo(**self.placing or {}) if self.is_elo else self.ratings.values

    def changes(self) -> Floats:
        """The Elo points that each row has gained since the ``earlier`` ratings, or NaN for a newer player."""
        assert self.earlier is not None
        return (self.values - self.earlier.elo())[self.order]

    def since(self) -> str:
        """The date of the ``earlier`` ratings, in words."""
        assert self.earlier is not None
        if self.data.games.date is None:
            return f"game {self.earlier.time + 1:,.0f}"
        return dates.spelt(self.earlier.time, self.data.has_calendar)

    def confidences(self) -> Floats:
        """That each row's player is better than the next row's, or NaN where the two are not ranked together."""
        assert self.intervals is not None
        ranked = np.flatnonzero(self.ratings.ranks[self.order] > 0)
        names, chances = [self.ratings.players[k] for k in self.order[ranked]], np.full(len(self.order), np.nan)
        if len(names) > 1:
            chances[ranked[:-1]] = self.intervals.probability_better(names[:-1], names[1:])
        return chances

    @cached_property
    def names(self) -> list[str]:
        """In the order of the table."""
        return [printable(self.ratings.players[k]) for k in self.order.tolist()]

    @cached_property
    def data(self) -> Comparisons:
        """The games as they were played, without the weights that decay or tracking gave them."""
        data = self.ratings.undecayed or self.ratings.comparisons
        if data.games.field is None:
            return data
        weights = np.where(data.games.field > 2, 1.0, data.games.weight)
        return replace(data, games=replace(data.games, weight=weights))

    @property
    def has_rankings(self) -> bool:
        return bool(self.data.ballots) or self.data.games.field is not None

    @cached_property
    def record(self) -> Record:
        return record_of(self.data)

    def scores(self) -> Floats:
        """Each player's share of the points, or NaN without a game."""
        played = self.record.wins + self.record.draws + self.record.losses
        shares: Floats = self.record.score / np.where(played > 0, played, np.nan)
        return shares

    @cached_property
    def head_to_head(self) -> HeadToHead:
        return head_to_head(self.data)

    def caveats(self) -> list[str]:
        """Those of the notes that a reader needs before the numbers, such as what a point is worth."""
        return list(map(printable, [*self.ratings.model.remarks(self.ratings), *self.omissions]))

    def notes(self) -> list[str]:
        """The method and the data in a first line, and then the rest of how the ratings were made."""
        notes = [note.removesuffix(ADVICE) for note in (self.intervals or self.ratings).notes()]
        if self.dated is None and self.ratings.prior == 0:
            notes.append("No prior: the ratings rest on the results alone")
        if self.intervals is None:
            notes.append("No intervals were computed, so a small gap may be chance")
        if self.parameters:
            settings = (f"{name} {value:.4g}" for name, value in self.parameters.items() if value)
            notes.append(f"Updated in order of play by the method {self.ratings.method!r}, with {', '.join(settings)}")
        return list(map(printable, notes))
