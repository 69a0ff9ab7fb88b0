"""Games as columns of numbers, and the checks that admit them."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from sinkrank.data import _games
from sinkrank.data.dates import dates_of
from sinkrank.data.names import Coded, Names, encode, factorize, is_missing, merge
from sinkrank.errors import InputError
from sinkrank.matrix import Sparse, _assemble, validation
from sinkrank.matrix.labels import check_same_rows
from sinkrank.results import Bools, Floats, Ints, result

ONE = np.ones(1)
LARGEST = float(np.finfo(float).max)


MAX_PAIRS = 200_000_000  # that ballots or teams may compare
PER_ROW = (
    "a", "b", "result", "weight", "cluster", "neutral", "covariates", "date", "margin", "context", "partners", "field",
    "follows_on",
)  # fmt: skip


@result
class Games:
    """Row k stands for ``weight[k]`` games of ``a[k]`` against ``b[k]``, in each of which a's share was ``result[k]``.

    ``result`` and ``weight`` may hold one number for all the rows. Every other column may be absent.
    """

    a: Ints
    b: Ints
    result: Floats
    weight: Floats
    cluster: Ints | None = None  # indexes ``cluster_names``, with -1 for games that are independent
    cluster_names: Names = ()
    neutral: Bools | None = None
    covariates: Floats | None = None  # a column for each name; quickest in Fortran order
    covariate_names: Names = ()
    has_sides: bool = True  # false where being a rather than b means nothing
    has_home: bool = False  # a is known to be at home or White, unless the game is neutral
    date: Floats | None = None
    has_calendar: bool = False  # the dates are days since 1970, and not plain numbers
    date_problem: str = ""  # why some dates are NaN, which matters only where time is used
    margin: Floats | None = None  # a's lead, or NaN
    context: Ints | None = None  # indexes ``context_names``, with -1 for none
    context_names: Names = ()
    partners: Ints | None = None  # [row, side, place]: the others in a's team and in b's, padded with -1
    field: Ints | None = None  # the number of players in the event that the game is a part of; see ``events``
    follows_on: Bools | None = None  # is in the same event as the row before, and so at the same time

    def __len__(self) -> int:
        return len(self.a)

    def total_weight(self) -> float:
        return float(self.weight.sum() if len(self.weight) == len(self) else self.weight[0] * len(self))

    def tally(self, n_players: int) -> Sparse:
        """The results matrix: entry (i, j) is what i scored against j."""
        games = self if self.partners is None else self._between_opponents()
        wins = Sparse(
            *_assemble.assemble(games.a, games.b, games.weight, n_players, n_players, games.result), n_players
        )
        return wins if wins.data.all() else wins.where(wins.data != 0)

    def select(self, rows: Ints | Bools) -> "Games":
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows  # a mask would mispredict in every column

        def pick(column: Any) -> Any:
            return column if column is None or len(column) != len(self) else column.T.take(chosen, axis=-1).T

        return replace(self, **{name: pick(getattr(self, name)) for name in PER_ROW})

    def members(self) -> tuple[list[Ints], list[int]]:
        """Columns that hold each game's players, or -1, and the sign of the side that each column is on."""
        if self.partners is None:
            return [self.a, self.b], [1, -1]
        ours, theirs = (list(self.partners[:, side].T) for side in (0, 1))
        return [self.a, self.b, *ours, *theirs], [1, -1] + [1] * len(ours) + [-1] * len(theirs)

    def sides(self) -> Ints:
        """The players as [row, side, place], padded with -1."""
        firsts = np.column_stack([self.a, self.b])[:, :, None]
        return firsts if self.partners is None else np.concatenate([firsts, self.partners], axis=2)

    def uneven_rows(self) -> Ints:
        """The games in which one side has more players."""
        if self.partners is None:
            return np.empty(0, np.intp)
        return np.flatnonzero(((self.partners[:, 0] < 0) != (self.partners[:, 1] < 0)).any(axis=1))

    def paired_off(self) -> "Games":
        """Games between two, in which each member of a team meets one of the other side and has the team's result."""
        if self.partners is None:
            return self
        sides = self.sides()
        sizes = (sides >= 0).sum(axis=2)
        rows, places = np.nonzero(np.arange(sides.shape[2]) < sizes.max(axis=1)[:, None])
        a, b = (sides[rows, side, places % sizes[rows, side]] for side in (0, 1))
        return replace(replace(self, partners=None).select(rows), a=a, b=b)

    def appearances(self) -> Floats:
        """What each row adds to the games played by each of its players."""
        weights = self.in_full().weight
        return weights if self.field is None else weights * (self.field + 1) / (3 * (self.field - 1))

    def _between_opponents(self) -> "Games":
        """A game for each player against each member of the other side."""
        sides = self.sides()
        if len(self) * sides.shape[2] ** 2 > 2 * MAX_PAIRS:
            raise InputError(
                f"{len(self):,} games of teams of {sides.shape[2]:,} pass the limit of {MAX_PAIRS:,} pairs"
            )
        rows, ours, theirs = np.nonzero((sides[:, 0, :, None] >= 0) & (sides[:, 1, None, :] >= 0))
        result, weight = (c if len(c) != len(self) else c.take(rows) for c in (self.result, self.weight))
        return Games(sides[rows, 0, ours], sides[rows, 1, theirs], result, weight)

    def timeless(self) -> "Games":
        """Without the dates and contexts, which a static fit does not read."""
        return replace(self, date=None, context=None, context_names=())

    def in_full(self) -> "Games":
        """The same games, with a result and a weight for each row."""
        result, weight = (c if len(c) == len(self) else c.repeat(len(self)) for c in (self.result, self.weight))
        return replace(self, result=result, weight=weight)

    def renumbered(self, new_code: Ints) -> "Games":
        partners = None if self.partners is None else np.append(new_code, np.int32(-1))[self.partners]
        return replace(self, a=new_code.take(self.a), b=new_code.take(self.b), partners=partners)

    def followed_by(self, other: "Games") -> "Games":
        if not len(self) or not len(other):
            return self if len(self) else other
        if set(self.covariate_names) != set(other.covariate_names):
            raise InputError(
                f"games with covariates {list(self.covariate_names)} and {list(other.covariate_names)} cannot be added"
            )

        def join(first: Any, second: Any, default: Any = None) -> Any:
            if first is None and second is None:
                return None
            parts = ((first, len(self)), (second, len(other)))
            return np.concatenate([np.broadcast_to(default if part is None else part, n) for part, n in parts])

        def labelled(name: str) -> dict[str, Any]:
            names, new_codes = merge([getattr(games, f"{name}_names") for games in (self, other)])
            ours, theirs = (
                None if codes is None else np.append(new_code, np.int32(-1))[codes]
                for codes, new_code in zip((getattr(self, name), getattr(other, name)), new_codes, strict=True)
            )
            return {name: join(ours, theirs, np.int32(-1)), f"{name}_names": names}

        covariates = None
        if self.covariates is not None and other.covariates is not None:
            order = [other.covariate_names.index(name) for name in self.covariate_names]
            covariates = np.hstack([self.covariates.T, other.covariates.T[order]]).T
        problem = self.date_problem or other.date_problem
        if (self.date is None, self.has_calendar) != (other.date is None, other.has_calendar):
            problem = problem or "some of the games have dates, and others have none or another kind"
        return Games(
            join(self.a, other.a),
            join(self.b, other.b),
            join(self.result, other.result),
            join(self.weight, other.weight),
            neutral=join(self.neutral, other.neutral, False),
            covariates=covariates,
            covariate_names=self.covariate_names,
            has_sides=self.has_sides and other.has_sides,
            has_home=self.has_home and other.has_home,
            date=join(self.date, other.date, np.nan),
            has_calendar=self.has_calendar or other.has_calendar,
            date_problem=problem,
            margin=join(self.margin, other.margin, np.nan),
            partners=_joined_partners(self, other),
            field=join(self.field, other.field, np.int32(2)),
            follows_on=join(self.follows_on, other.follows_on, False),
            **labelled("cluster"),
            **labelled("context"),
        )


def _joined_partners(first: Games, second: Games) -> Ints | None:
    width = max(0 if games.partners is None else games.partners.shape[2] for games in (first, second))
    if not width:
        return None
    partners = np.full((len(first) + len(second), 2, width), -1, np.int32)
    for games, part in (first, partners[: len(first)]), (second, partners[len(first) :]):
        if games.partners is not None:
            part[:, :, : games.partners.shape[2]] = games.partners
    return partners


NO_GAMES = Games(np.empty(0, np.int32), np.empty(0, np.int32), ONE, ONE)


def games_of(wins: Sparse) -> Games:
    """A row for each entry of a results matrix."""
    return Games(wins.entry_rows(), wins.indices, ONE, wins.data, has_sides=False)


def checked_games(a: Any, b: Any, result: Any, **columns: Any) -> tuple[Names | range, Games]:
    """Return the players and the games of ``Comparisons.from_games``, in arrays of their own."""
    check_same_rows({"a": a, "b": b, "result": result, **columns})
    players, (first, second) = encode({"a": a, "b": b})
    check_length("b", len(second), len(first))
    return players, games_between(first, second, result, **columns)


def games_between(
    first: Ints,
    second: Ints,
    result: Any,
    *,
    weight: Any = None,
    cluster: Any = None,
    neutral: Any = None,
    covariates: Any = None,
    date: Any = None,
    margin: Any = None,
    context: Any = None,
) -> Games:
    """Check the other columns of games whose players have been numbered."""
    n_rows = len(first)
    shares = numbers(result, "result", n_rows, 0, 1, "a's share of the game, from 0 to 1")
    weights = ONE if weight is None else amounts(weight, "weight", n_rows)
    extras: dict[str, Any] = {}
    if cluster is not None:
        cluster_names, (extras["cluster"],) = encode({"cluster": cluster})
        extras["cluster_names"] = tuple(cluster_names)
        check_length("cluster", len(extras["cluster"]), n_rows)
    if neutral is not None:
        extras["neutral"], extras["has_home"] = flags(neutral, "neutral", n_rows), True
    if covariates is not None and (columns := named_columns(covariates)):
        table = np.empty((len(columns), n_rows))
        for (name, column), out in zip(columns.items(), table, strict=True):
            out[:] = finite(column, f"covariates[{name!r}]", n_rows, out)
        extras["covariate_names"], extras["covariates"] = tuple(columns), table.T
    if date is not None:
        extras["date"], extras["has_calendar"], extras["date_problem"] = dates_of(for_each_row(date, "date", n_rows))
    if margin is not None:
        extras["margin"] = _margins(margin, shares, n_rows)
    if context is not None:
        extras["context"], extras["context_names"] = optional_labels(
            for_each_row(context, "context", n_rows), "context"
        )
    return Games(first, second, shares, weights, **extras)


def optional_labels(column: Any, name: str) -> tuple[Ints, Names]:
    """Number a column of labels in which a blank, coded -1, means that none applies."""
    ((codes, cells),) = factorize({name: column})
    is_label = np.array([not is_missing(cell) for cell in cells], bool)
    labels, (places,) = merge([list(compress(cells, is_label))])
    new_code = np.full(len(cells), -1, np.int32)
    new_code[is_label] = places
    return new_code.take(codes), labels


def for_each_row(column: Any, name: str, n_rows: int) -> Any:
    """A single value stands for every row."""
    if isinstance(column, str) or not hasattr(column := _sized(column), "__len__"):
        return Coded(np.zeros(n_rows, np.int32), [column])
    check_length(name, len(column), n_rows)
    return column


def _margins(values: Any, results: Floats, n_rows: int) -> Floats:
    margins = np.array(
        validation.real_array(for_each_row(values, "margin", n_rows) if np.ndim(values) else values, "margin")
    )
    margins = np.ascontiguousarray(np.broadcast_to(margins, n_rows))
    if np.isinf(margins).any():
        raise InputError(f"margin[{np.isinf(margins).argmax()}] is infinite, but it must be a's lead, or NaN")
    # A winner may trail on points now and then, as in tennis. Margins without a sign would trail in every loss.
    of_losses = margins[np.broadcast_to(results < 0.5, n_rows)]
    if int((of_losses > 0).sum()) > max(int((of_losses < 0).sum()), 2):
        raise InputError(
            "margin is positive in most games that a lost, but it must be a's lead, negative when a trails"
        )
    return margins


def with_scores(games: Games, score_a: Any, score_b: Any, rule: str) -> Games:
    """Fill in results from two scores: who had more (``"result"``), or how many each won (``"points"``)."""
    n_rows = len(games)
    if rule == "result":
        shares, margins = _higher_wins(_sized(score_a), _sized(score_b), n_rows)
        return replace(games, result=shares, margin=margins)
    points = [amounts(score_a, "score_a", n_rows), amounts(score_b, "score_b", n_rows)]
    with np.errstate(over="ignore", under="ignore"):
        weights = np.concatenate([np.broadcast_to(side * games.weight, n_rows) for side in points])
    if (overflowed := np.flatnonzero(weights == np.inf)).size:
        raise InputError(f"in row {overflowed[0] % n_rows}, a score times the weight is beyond the range of float64")
    twice = games.select(np.tile(np.arange(n_rows), 2))
    return replace(twice, result=np.repeat([1.0, 0.0], n_rows), weight=weights)


def finite(values: Any, name: str, n_rows: int, out: Floats | None = None) -> Floats:
    return numbers(values, name, n_rows, -LARGEST, LARGEST, "finite", out)


def flags(values: Any, name: str, n_rows: int) -> Bools:
    column = numbers(values, name, n_rows, 0, 1, "True or False")
    if (is_partial := (column > 0) & (column < 1)).any():
        raise InputError(f"{name}[{is_partial.argmax()}] is {column[is_partial][0]}, but it must be True or False")
    is_set: Bools = np.broadcast_to(column, n_rows) != 0
    return is_set


def amounts(values: Any, name: str, n_rows: int) -> Floats:
    return numbers(values, name, n_rows, 0, LARGEST, "finite and nonnegative")


def numbers(
    values: Any, name: str, n_rows: int, low: float, high: float, rule: str, out: Floats | None = None
) -> Floats:
    """Return a private copy of one number for each row, or of a single number, all between ``low`` and ``high``.

    The copy is made at the start of ``out``, if that is given.
    """
    array = validation.real_array(_sized(values), name)
    if array.ndim > 1:
        raise InputError(f"{name} must have one number for each row, but its shape is {array.shape}")
    if array.ndim:
        check_length(name, len(array), n_rows)
    given = array.ravel()
    column = np.empty(len(given)) if out is None or len(out) < len(given) else out[: len(given)]
    if not _games.copy_within(given, low, high, column):
        row = int(np.argmin((given >= low) & (given <= high)))
        raise InputError(f"{f'{name}[{row}]' if array.ndim else name} is {given[row]}, but it must be {rule}")
    return column


def named_columns(covariates: Any) -> Mapping[Any, Any]:
    if isinstance(covariates, Mapping):
        return covariates
    if hasattr(covariates, "columns"):
        import narwhals

        frame = narwhals.from_native(covariates, eager_only=True)
        return {name: frame.get_column(name).to_numpy() for name in frame.columns}
    array = validation.real_array(covariates, "covariates")
    if array.ndim not in (1, 2):
        raise InputError(f"covariates must have a row for each game, but its shape is {array.shape}")
    return dict(enumerate(array.T if array.ndim == 2 else [array]))


def _higher_wins(score_a: Any, score_b: Any, n_rows: int) -> tuple[Floats, Floats]:
    """Each result, and a's margin."""
    first, second = finite(score_a, "score_a", n_rows), finite(score_b, "score_b", n_rows)
    is_level = first == second
    shares: Floats = (first > second) + 0.5 * is_level
    # Rounding to float64 never reverses an order, but it can make a tie of two large integers.
    if max(-first.min(initial=0), first.max(initial=0)) >= validation.EXACT_BELOW and is_level.any():
        ours, theirs = (np.broadcast_to(np.array(s, object), len(shares))[is_level] for s in (score_a, score_b))
        shares[is_level] = (ours > theirs) + 0.5 * (ours == theirs)
    with np.errstate(over="ignore"):
        return shares, np.ascontiguousarray(np.broadcast_to((first - second).clip(-1e100, 1e100), n_rows))


def _sized(values: Any) -> Any:
    """Read an iterator into a list."""
    return list(values) if hasattr(values, "__iter__") and not hasattr(values, "__len__") else values


def check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(f"{name} has length {length:,}, but there are {n_rows:,} rows; the lengths must be equal")
