"""What the caller said about a table, and how errors point to the keyword that would settle a doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from sinkrank.errors import InputError, check_choice


@dataclass(frozen=True)
class Choices:
    """The keywords of ``from_frame`` and ``read``. ``None`` leaves a choice to the header; ``False`` declines it."""

    a: Any = None
    b: Any = None
    result: Any = None
    winner: Any = None
    loser: Any = None
    score_a: Any = None
    score_b: Any = None
    draws: Any = None
    rule: str | None = None
    weight: Any = None
    cluster: Any = None
    neutral: Any = None
    covariates: str | Sequence[Any] | None = None
    verdicts: Mapping[Any, float | None] | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.rule is not None:
            check_choice("rule", self.rule, ("result", "points"))
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.verdicts is not None and not isinstance(self.verdicts, Mapping):
            raise InputError("verdicts must be a dict from a cell to a's share, such as {'won': 1, 'void': None}")
        for word, share in (self.verdicts or {}).items():
            if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
                raise InputError(f"verdicts[{word!r}] is {share!r}, but it must be a's share from 0 to 1, or None")

    def given(self) -> list[str]:
        """The keywords that were passed."""
        return [name for name, value in vars(self).items() if value is not None]


def flag(keyword: str) -> str:
    """The keyword as the command line spells it."""
    return f"--{keyword.replace('_', '-')}"


def option(*keywords: str) -> str:
    """Word keywords for both kinds of user: ``score_a= and score_b= (--score-a, --score-b)``."""
    return f"{' and '.join(f'{keyword}=' for keyword in keywords)} ({', '.join(map(flag, keywords))})"


def declined(keyword: str) -> str:
    """Word the way to turn down a column that would be picked up by its name."""
    return f"{keyword}=False (--no-{keyword})"
