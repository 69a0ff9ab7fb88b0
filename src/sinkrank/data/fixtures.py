"""Games that are listed but still to be played."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Fixtures:
    """The games of a table that are still to be played, in its order. Byes, walkovers and cancelled games are not.

    Attributes
    ----------
    a, b : list
        The two sides, spelt as the players of the games are. Where there are teams, each is a list of names.
    date : list
        A NumPy date or a plain number, or ``None`` where there is none.
    neutral : list of bool
        Whether the game is on neutral ground.
    context : list
        A label, or ``None``.
    has_home : bool
        Whether the table says that ``a`` is at home, or White.
    problem : str
        Why the fixtures could not be read, if they could not. That does not stop the reading of the results.
    """

    a: list[Any] = field(default_factory=list)
    b: list[Any] = field(default_factory=list)
    date: list[Any] = field(default_factory=list)
    neutral: list[bool] = field(default_factory=list)
    context: list[Any] = field(default_factory=list)
    has_home: bool = False
    problem: str = ""

    def __len__(self) -> int:
        return len(self.a)

    def __add__(self, other: "Fixtures") -> "Fixtures":
        return Fixtures(
            self.a + other.a,
            self.b + other.b,
            self.date + other.date,
            self.neutral + other.neutral,
            self.context + other.context,
            {part.has_home for part in (self, other) if part} == {True},
            self.problem or other.problem,
        )


NO_FIXTURES = Fixtures()
