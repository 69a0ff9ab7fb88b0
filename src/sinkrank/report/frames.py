"""Results as data frames."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sinkrank.errors import check_choice

if TYPE_CHECKING:
    from sinkrank.ratings.result import Ratings


def standing(ratings: "Ratings") -> dict[str, Any]:
    """The columns that end a frame of players."""
    return {"games": ratings.games, "group": ratings.groups, "provisional": ratings.provisional}


def players_frame(ratings: "Ratings", columns: dict[str, Any], backend: Any) -> Any:
    """The players' names and columns that are aligned with them, as a frame in the order of the leaderboard."""
    players = list(map(ratings.players.__getitem__, ratings.order.tolist()))
    return frame_of({"player": players} | {name: column[ratings.order] for name, column in columns.items()}, backend)


def frame_of(columns: dict[str, Any], backend: Any) -> Any:
    """Columns as a frame of the named library, or of the first that is installed."""
    import narwhals

    libraries = ("pandas", "polars", "pyarrow")
    if backend is None:
        backend = next((name for name in libraries if find_spec(name)), None)
        if backend is None:
            raise ImportError("a frame needs pandas, Polars or pyarrow: pip install pandas")
    check_choice("backend", backend, libraries)
    return narwhals.from_dict(columns, backend=backend).to_native()
