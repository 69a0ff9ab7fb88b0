"""``Board``: what a page shows of one result, and what it says of how that was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.records import HeadToHead, Record, head_to_head, record_of
from sinkrank.report.text import printable
from sinkrank.results import Floats

if TYPE_CHECKING:
    from sinkrank.ratings.dynamic.history import DatedRatings, History
    from sinkrank.ratings.inference.intervals import Intervals
    from sinkrank.ratings.result import Ratings

ADVICE = "; track says who is best now"  # is for whoever makes the ratings, and not for those who read them


@dataclass(frozen=True)
class Board:
    """Ratings with whatever else is known of them. ``parameters`` are a tracker's."""

    ratings: "Ratings"
    intervals: "Intervals | None"
    history: "History | None" = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def dated(self) -> "DatedRatings | None":
        """The ratings, if they are those of a date."""
        return cast("DatedRatings", self.ratings) if hasattr(self.ratings, "last_times") else None

    @property
    def is_elo(self) -> bool:
        return self.ratings.model.gives_odds if self.intervals is None else self.intervals.elo

    @cached_property
    def values(self) -> Floats:
        """The ratings, in the unit of any intervals."""
        if self.intervals is not None:
            return self.intervals.values
        return self.ratings.elo() if self.is_elo else self.ratings.values

    @cached_property
    def names(self) -> list[str]:
        """In the order of the table."""
        return [printable(self.ratings.players[k]) for k in self.ratings.order.tolist()]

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

    @cached_property
    def head_to_head(self) -> HeadToHead:
        return head_to_head(self.data)

    def caveats(self) -> list[str]:
        """Those of the notes that a reader needs before the numbers, such as what a point is worth."""
        return list(map(printable, self.ratings.model.remarks(self.ratings)))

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
