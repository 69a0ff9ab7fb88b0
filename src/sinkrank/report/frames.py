"""Results as data frames."""

from typing import TYPE_CHECKING, Any

from sinkrank.results import frame_of

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings


def standing(ratings: "Ratings") -> dict[str, Any]:
    """The columns that end a frame of players."""
    return {"games": ratings.games, "group": ratings.groups, "provisional": ratings.provisional}


def players_frame(ratings: "Ratings", columns: dict[str, Any], backend: Any) -> Any:
    """The players' names and columns that are aligned with them, as a frame in the order of the leaderboard."""
    players = list(map(ratings.players.__getitem__, ratings.order.tolist()))
    return frame_of({"player": players} | {name: column[ratings.order] for name, column in columns.items()}, backend)
