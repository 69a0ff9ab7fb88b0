"""Warnings about a reading that is probably right, but may not be."""

import unicodedata
import warnings

from sinkrank.data.names import Names
from sinkrank.data.tabular.cells import text

_PLACEHOLDERS = frozenset({"bye", "(bye)", "tbd", "tba", "draw", "tie", "-", "--", "?", "n/a", "#n/a", "#ref!"})


def with_doubts(reading: str, names: Names, *doubts: str) -> str:
    """Warn of these doubts and of names that look alike or like no name, and add them to ``reading``."""
    words = [name for name in names if isinstance(name, str)]
    all_doubts = [*doubts, *_odd_names(words)]
    if 0 < len(words) < len(names):
        spelt = set(words)
        twins = [name for name in names if not isinstance(name, str) and text(name) in spelt]
        all_doubts += [f"{name!r} and {text(name)!r} are taken for different players" for name in twins[:1]]
    for doubt in all_doubts:
        warnings.warn(doubt, stacklevel=3)
    return "; ".join([reading, *all_doubts])


def _odd_names(names: list[str]) -> list[str]:
    """Names that differ only in case, width or a final stop are kept apart, but may be one player."""
    # One long string is folded far sooner than many short ones.
    folded = unicodedata.normalize("NFKC", "\n".join([*names, ""])).casefold()
    while ".\n" in folded:
        folded = folded.replace(".\n", "\n")
    keys = folded.split("\n")[:-1]
    found, distinct = [], set(keys)
    if len(distinct) < len(keys) == len(names):
        seen: dict[str, str] = {}
        twins = ((seen.setdefault(key, name), name) for key, name in zip(keys, names, strict=True))
        found = [f"{twin!r} and {name!r} are taken for different players" for twin, name in twins if twin != name][:1]
    if not distinct.isdisjoint(_PLACEHOLDERS):
        found += [f"{name!r} is taken for a name" for name in names if name.casefold() in _PLACEHOLDERS]
    return found
