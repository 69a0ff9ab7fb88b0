"""The one description of a table's columns. The keywords, their documentation and the flags are drawn from it."""

# ruff: noqa: RUF009 (the defaults are fields, not shared values)

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from sinkrank.data.ballots import UNRANKED
from sinkrank.data.tabular.cells import word
from sinkrank.errors import InputError, check_choice
from sinkrank.spelling import text

Function = TypeVar("Function", bound=Callable[..., Any])


class Column(NamedTuple):
    """What a keyword's column ``holds``, and the ``note`` on it in ``reading``.

    A column with ``headings``, a pattern for ``headings.key``, is found without being named, and ``False`` declines
    it. One that ``is_carried`` goes to the field of ``Games`` that has its keyword. One that ``is_detail`` would keep
    equal games from sharing a row, and matters only to some methods, so it is never an error to have found it. One
    that ``may_be_list`` may be several columns.
    """

    holds: Literal["label", "flag", "number", "amount", "date"]
    note: str = ""
    headings: str | None = None
    is_carried: bool = False
    is_detail: bool = False
    may_be_list: bool = False


_DATE = (
    "(game|match|event|race|tourney|tournament|fixture|schedule|start|utc)?(date|datetime|timestamp)(utc|gmt|played)?"
    "|datum|fecha|tstamp|gameday|(played|created|started)(at|on)|(start|kickoff)time|kickoff"
)
_LABELS, _NUMBERS = Column("label", may_be_list=True), Column("number", may_be_list=True)


def _option(meaning: str, column: Column | None = None, choices: Sequence[str] = ()) -> Any:
    return field(default=None, metadata={"meaning": meaning, "column": column, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of ``from_frame`` and ``read``. ``None`` leaves a choice to the table."""

    needs_outcome: ClassVar[bool] = True

    a: Any = _option("the first player: at home, or White; several columns make a team", _LABELS)
    b: Any = _option("the second player", _LABELS)
    result: Any = _option("the first player's share, a score such as 2-1, or the side that won", Column("label"))
    winner: Any = _option("the winner's name", _LABELS)
    loser: Any = _option("the loser's name; or several, who tie unless there are several winners", _LABELS)
    score_a: Any = _option("the first player's score", Column("number"))
    score_b: Any = _option("the second player's score", Column("number"))
    lower_wins: bool | None = _option("the lower score wins, as in golf")
    separator: str | None = _option("the mark between the names of a side's players, such as /")
    event: Any = _option("what the rows of one race or free-for-all share; one column or several", _LABELS)
    player: Any = _option("the player in a race; or several, best first unless they have places or scores", _LABELS)
    place: Any = _option("each player's place; or, with no players, a column of ranks for each item", _NUMBERS)
    score: Any = _option("as for the place, but the highest is best", _NUMBERS)
    unranked: str | None = _option(
        "those left off a ballot: tied 'last', 'unseen', or by default 'auto'", choices=UNRANKED
    )
    id_a: Any = _option("the first player's id, which tells namesakes apart", Column("label", headings=""))
    id_b: Any = _option("the second player's id", Column("label", headings=""))
    draws: Any = _option(
        "a mark for a draw or, beside counts of wins, the number of draws",
        Column("flag", "marks draws", "draws?|drawn|ties?|tied|is(draw|tie)|winnertie"),
    )
    status: Any = _option(
        "whether the game was played; if declined, no remark in any column is heeded",
        Column("label", "says which games were played", r"(game|match|fixture|event|spiel)?status(short|long|code)?"),
    )
    weight: Any = _option(
        "the number of games that a row stands for",
        Column("amount", "is the number of games in a row", "counts?|freq(uency)?|(n|num)games|gamecount"),
    )
    cluster: Any = _option(
        "what related games share, such as a prompt", Column("label", "groups related games", is_carried=True)
    )
    neutral: Any = _option(
        "marks games in which nobody is at home; or a column and the value that does",
        Column("flag", "marks neutral ground", "(is)?neutral(site|venue|ground|field)?", is_carried=True),
    )
    date: Any = _option(
        "when the game was played: a date, a number such as a round, or the columns of year, month and day",
        Column("date", "is the date", _DATE, is_detail=True, may_be_list=True),
    )
    day_first: bool | None = _option("whether 01/02/2024 is in February, if no other date shows it")
    margin: Any = _option(
        "the first player's lead, or the winner's; by default it comes from the scores",
        Column("number", "is the margin", "(win(ning)?|score)?margin|marginofvictory", is_carried=True, is_detail=True),
    )
    context: Any = _option(
        "a label such as a surface, a map or a category", Column("label", "is the context", is_carried=True)
    )
    covariates: Any = _option("columns of numbers that may favour the first player")
    rule: str | None = _option(
        "'result' if the higher score wins the game, or 'points' if each point is a win", choices=("result", "points")
    )
    verdicts: Mapping[Any, float | None] | None = _option("the first player's share for unusual cells, or no game")
    decimal: str | None = _option("the decimal mark, '.' or ','", choices=(".", ","))
    where: Mapping[Any, Any] | None = _option("read only the rows that have these values in these columns")
    rename: Mapping[Any, Any] | Callable[[Any], Any] | None = _option("new names for players, which may merge them")
    merge_names: bool | None = _option("merge the names that differ only in case, spacing or a ranking in brackets")

    def __post_init__(self) -> None:
        for name in CHOICES.keys() & self.given():
            check_choice(name, getattr(self, name), CHOICES[name])
        if not (self.separator is None or (isinstance(self.separator, str) and self.separator)):
            raise InputError(f"separator must be the text between two names, such as '/', not {self.separator!r}")
        for name in SWITCHES:
            if not isinstance(getattr(self, name), bool | None):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if not isinstance(self.verdicts, Mapping | None):
            raise InputError("verdicts must be a dict from a cell to a's share, such as {'won': 1, 'void': None}")
        shares = self.shares()
        for cell, share in (self.verdicts or {}).items():
            if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
                raise InputError(f"verdicts[{cell!r}] is {share!r}, but it must be a's share from 0 to 1, or None")
            if shares[word(text(cell))] != share:
                raise InputError(f"{option('verdicts')} gives {cell!r} two values, since case and spacing do not count")
        if not isinstance(self.where, Mapping | None):
            raise InputError("where must be a dict from a column to a value, a list of values or a function")
        if not (isinstance(self.rename, Mapping | None) or callable(self.rename)):
            raise InputError(f"rename must be a dict or a function, not {type(self.rename).__name__}")

    def given(self) -> list[str]:
        """The keywords that were passed."""
        return [name for name, value in vars(self).items() if value is not None]

    def shares(self) -> dict[str, float | None]:
        """The ``verdicts``, by the ``word`` of each cell."""
        return {word(text(cell)): share for cell, share in (self.verdicts or {}).items()}


class FixtureOptions(Options):
    """For a table that may list only games to come, and so may lack the columns that tell of results."""

    needs_outcome = False


MEANINGS: dict[str, str] = {item.name: item.metadata["meaning"] for item in fields(Options)}
CHOICES = {item.name: item.metadata["choices"] for item in fields(Options) if item.metadata["choices"]}
SWITCHES = [item.name for item in fields(Options) if item.type == bool | None]
COLUMNS: dict[str, Column] = {item.name: item.metadata["column"] for item in fields(Options) if item.metadata["column"]}


class ColumnNumber(str):
    """Digits given at the shell: a heading or, if there is no such heading, a position counted from 1."""


def column_name(given: str) -> str:
    return ColumnNumber(given) if given.isascii() and given.isdecimal() else given


def takes_options(function: Function) -> Function:
    """Spell out the ``**options`` of a function in its signature, and at that line of its docstring."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    keywords = inspect.signature(Options).parameters.values()
    function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
    entries = [
        f"{name}{' : column' * (name in COLUMNS)}\n{textwrap.indent(meaning[0].upper() + meaning[1:], '    ')}."
        for name, meaning in MEANINGS.items()
    ]
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**options", "\n".join(entries))
    return function


def flag(keyword: str) -> str:
    """The keyword as the command line spells it."""
    return f"--{keyword.replace('_', '-')}"


def option(*keywords: str) -> str:
    """Word keywords for both kinds of user: ``score_a= and score_b= (--score-a, --score-b)``."""
    return f"{' and '.join(f'{keyword}=' for keyword in keywords)} ({', '.join(map(flag, keywords))})"


def declined(keyword: str) -> str:
    """Word the way to turn down what would be found without being named."""
    return f"{keyword}=False ({flag(f'no_{keyword}')})"


OUTCOME_OPTIONS = f"{option('result')}, {option('winner')}, or {option('score_a', 'score_b')}"
