"""What a row of the scoreboard is. The rows themselves are in the ``rows_*.py`` files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

ROWS: list[type["Row"]] = []


@dataclass
class Entry:
    """``call`` is timed. ``read`` turns what it returns into the form that the row's ``check`` takes."""

    call: Callable[[], Any]
    read: Callable[[Any], Any] = lambda answer: answer
    own_seconds: Callable[[Any], float] | None = None  # for a peer in another process that times itself
    may_hang: bool = False  # tried first in a child process, under the time limit


class Row:
    """Builds an input in ``__init__``; ``ours``, ``reference`` and each rival's method return an ``Entry``.

    A ``peer_*`` is a packaged library, given its input in the form that it likes best, and a ``script_*`` is a few
    lines of NumPy and SciPy. A subclass sets a method to None to drop it.

    ``scale`` multiplies the size of the input. The pure-Python reference runs at ``reference_scale``, beside ours.
    """

    name: ClassVar[str]
    target: ClassVar[float]
    reference_scale: ClassVar[float] = 0.01

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            ROWS.append(cls)

    def __init__(self, rng: np.random.Generator, scale: float) -> None:
        raise NotImplementedError

    def check(self, answer: Any) -> None:
        """Assert that the answer is right, by its defining equations or against an independent one."""
        raise NotImplementedError

    @classmethod
    def contenders(cls) -> list[str]:
        small = ["reference", "ours_small"] if getattr(cls, "reference", None) else []
        rivals = (name for name in dir(cls) if name.startswith(("peer_", "script_")) and getattr(cls, name))
        return ["ours", *rivals, *small]
