"""The errors that sinkrank raises, and the helpers that word them."""

import difflib
from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any


class SinkrankError(Exception):
    """The base of every error that sinkrank raises.

    Examples
    --------
    >>> all(issubclass(kind, SinkrankError) for kind in (InputError, NoSolutionError, ConvergenceError))
    True
    """


class InputError(SinkrankError, ValueError):
    """An argument is unusable. The message says which, where, and what would do.

    Examples
    --------
    >>> import sinkrank as sr
    >>> try:
    ...     sr.perron([[1, -1], [1, 1]])
    ... except sr.InputError as error:
    ...     print(error)
    A[0, 1] is -1.0, but entries must be finite and nonnegative
    """


class NoSolutionError(SinkrankError):
    """The problem has no answer. The attributes that apply hold the proof, and the others are ``None``.

    Attributes
    ----------
    rows, cols : ndarray or None
        Some rows, and the only columns in which they have entries.
    entries : ndarray or None
        The (row, column) pairs of the entries that are responsible.
    components : list or None
        The nodes of each component.
    players : list or None
        The names of the players who are responsible.

    Examples
    --------
    >>> import sinkrank as sr
    >>> try:
    ...     sr.balance([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    ... except sr.NoSolutionError as error:
    ...     print(error.rows, error.cols)
    [1 2] [0]
    """

    def __init__(
        self,
        message: str,
        *,
        rows: Any = None,
        cols: Any = None,
        entries: Any = None,
        components: Any = None,
        players: Any = None,
    ) -> None:
        super().__init__(message)
        self.rows, self.cols, self.entries = rows, cols, entries
        self.components, self.players = components, players


class NotUniqueError(NoSolutionError):
    """The problem has many answers, and nothing in the input chooses among them.

    It carries the attributes of ``NoSolutionError``.

    Examples
    --------
    >>> import sinkrank as sr
    >>> try:
    ...     sr.stationary([[1, 0], [0, 1]])
    ... except sr.NotUniqueError as error:
    ...     print(len(error.components))
    2
    """


class ConvergenceError(SinkrankError):
    """The promised accuracy was not reached.

    Attributes
    ----------
    result : object or None
        The best result so far, if there is one.

    Examples
    --------
    >>> import sinkrank as sr
    >>> try:
    ...     sr.balance([[1, 1], [1e-6, 1]], method="sinkhorn", max_iter=3)
    ... except sr.ConvergenceError as error:
    ...     print(error.result.iterations)
    3
    """

    def __init__(self, message: str, *, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def listing(items: Sequence[Any] | Any, limit: int = 6) -> str:
    """Word a sequence or array as ``0, 1 and 2``, cut short after ``limit`` items."""
    head = items[:limit]
    words = [repr(item) for item in (head.tolist() if hasattr(head, "tolist") else head)]
    if len(items) > limit:
        words.append(f"{len(items) - limit:,} more")
    return joined(words)


def joined(words: Sequence[str]) -> str:
    """Word a sequence as ``a, b and c``."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words) or "none"


def counted(count: float, noun: str) -> str:
    """Word a count as ``1 player`` or ``2,000 players``."""
    return f"{count:,.12g} {noun}{'' if count == 1 else 's'}"


def named(noun: str, items: Sequence[Any] | Any) -> str:
    """Word a sequence as ``row 3`` or ``rows 3 and 4``."""
    return f"{noun}{'' if len(items) == 1 else 's'} {listing(items)}" if len(items) else f"no {noun}"


def check_whole(name: str, value: Any, least: int) -> None:
    if not ((type(value) is int or isinstance(value, Integral)) and int(value) >= least):
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise ``InputError`` unless ``value`` is one of ``choices``."""
    if not (isinstance(value, str) and value in choices):
        close = difflib.get_close_matches(str(value).lower(), choices, n=1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        raise InputError(f"{name}={value!r} is unknown{hint}; choose from {', '.join(map(repr, choices))}")
