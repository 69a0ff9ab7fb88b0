"""Warnings about a reading that is probably right, but may not be."""

import unicodedata
import warnings

from sinkrank.ratings.names import Names

_PLACEHOLDERS = frozenset({"bye", "(bye)", "tbd", "tba", "draw", "tie", "-", "--", "?", "n/a", "#n/a", "#ref!"})


def with_doubts(reading: str, names: Names, *doubts: str) -> str:
    """Warn of these doubts and of names that look alike or like no name, and add them to ``reading``."""
    texts = [name for name in names if isinstance(name, str)]
    odd_names = [f"{name!r} is taken for a name" for name in texts if name.casefold() in _PLACEHOLDERS]
    all_doubts = [*doubts, *_lookalikes(texts), *odd_names]
    for doubt in all_doubts:
        warnings.warn(doubt, stacklevel=3)
    return "; ".join([reading, *all_doubts])


def _lookalikes(names: list[str]) -> list[str]:
    """Names that differ only in case, width or a final stop are kept apart, but may be one player."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            return [f"{twin!r} and {name!r} are taken for different players"]
    return []
