"""Games as columns of numbers, and the checks that admit them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.matrix import Sparse
from sinkrank.matrix import _assemble
from sinkrank.matrix import validation
from sinkrank.data import _games
from sinkrank.data.names import Names, encode, merge
from sinkrank.results import Bools, Floats, Ints, result

ONE = np.ones(1)
LARGEST = float(np.finfo(float).max)


@result
class Games:
    """Row k stands for ``weight[k]`` games of ``a[k]`` against ``b[k]``, in each of which a's share was ``result[k]``.

    ``result`` and ``weight`` may hold one number for all the rows. ``cluster`` indexes ``cluster_names``, with -1
    for games that are independent. ``has_sides`` is false where being a rather than b means nothing.
    ``covariates`` has a column for each name, and is quickest in Fortran order.
    """

    a: Ints
    b: Ints
    result: Floats
    weight: Floats
    cluster: Ints | None = None
    cluster_names: Names = ()
    neutral: Bools | None = None
    covariates: Floats | None = None
    covariate_names: Names = ()
    has_sides: bool = True

    def __len__(self) -> int:
        return len(self.a)

    def total_weight(self) -> float:
        return float(self.weight.sum() if len(self.weight) == len(self) else self.weight[0] * len(self))

    def tally(self, n_players: int) -> Sparse:
        """The results matrix: entry (i, j) is what i scored against j."""
        wins = Sparse(*_assemble.assemble(self.a, self.b, self.weight, n_players, n_players, self.result), n_players)
        return wins if wins.data.all() else wins.where(wins.data != 0)

    def select(self, rows: Ints | Bools) -> "Games":
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows  # a mask would mispredict in every column

        def pick(column: Any) -> Any:
            return column if column is None or len(column) != len(self) else column.T.take(chosen, axis=-1).T

        names = ("a", "b", "result", "weight", "cluster", "neutral", "covariates")
        return replace(self, **{name: pick(getattr(self, name)) for name in names})

    def in_full(self) -> "Games":
        """The same games, with a result and a weight for each row."""
        result, weight = (c if len(c) == len(self) else c.repeat(len(self)) for c in (self.result, self.weight))
        return replace(self, result=result, weight=weight)

    def renumbered(self, new_code: Ints) -> "Games":
        return replace(self, a=new_code.take(self.a), b=new_code.take(self.b))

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

        cluster_names, new_codes = merge([self.cluster_names, other.cluster_names])
        clusters = [
            None if games.cluster is None else np.append(new_code, np.int32(-1))[games.cluster]
            for games, new_code in zip((self, other), new_codes, strict=True)
        ]
        covariates = None
        if self.covariates is not None and other.covariates is not None:
            order = [other.covariate_names.index(name) for name in self.covariate_names]
            covariates = np.hstack([self.covariates.T, other.covariates.T[order]]).T
        return Games(
            join(self.a, other.a),
            join(self.b, other.b),
            join(self.result, other.result),
            join(self.weight, other.weight),
            join(clusters[0], clusters[1], np.int32(-1)),
            cluster_names,
            join(self.neutral, other.neutral, False),
            covariates,
            self.covariate_names,
            self.has_sides and other.has_sides,
        )


NO_GAMES = Games(np.empty(0, np.int32), np.empty(0, np.int32), ONE, ONE)


def games_of(wins: Sparse) -> Games:
    """A row for each entry of a results matrix."""
    return Games(wins.entry_rows(), wins.indices, ONE, wins.data, has_sides=False)


def checked_games(
    a: Any, b: Any, result: Any, weight: Any, cluster: Any, neutral: Any, covariates: Any
) -> tuple[Names | range, Games]:
    """Return the players and the games of ``Comparisons.from_games``, in arrays of their own."""
    players, (first, second) = encode({"a": a, "b": b})
    n_rows = len(first)
    _check_length("b", len(second), n_rows)
    shares = numbers(result, "result", n_rows, 0, 1, "a's share of the game, from 0 to 1")
    weights = ONE if weight is None else amounts(weight, "weight", n_rows)
    extras: dict[str, Any] = {}
    if cluster is not None:
        cluster_names, (extras["cluster"],) = encode({"cluster": cluster})
        extras["cluster_names"] = tuple(cluster_names)
        _check_length("cluster", len(extras["cluster"]), n_rows)
    if neutral is not None:
        extras["neutral"] = flags(neutral, "neutral", n_rows)
    if covariates is not None and (columns := named_columns(covariates)):
        table = np.empty((len(columns), n_rows))
        for (name, column), out in zip(columns.items(), table, strict=True):
            out[:] = finite(column, f"covariates[{name!r}]", n_rows, out)
        extras["covariate_names"], extras["covariates"] = tuple(columns), table.T
    return players, Games(first, second, shares, weights, **extras)


def with_scores(games: Games, score_a: Any, score_b: Any, rule: str) -> Games:
    """Fill in results from two scores: who had more (``"result"``), or how many each won (``"points"``)."""
    n_rows = len(games)
    if rule == "result":
        return replace(games, result=_higher_wins(_sized(score_a), _sized(score_b), n_rows))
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
        _check_length(name, len(array), n_rows)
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


def _higher_wins(score_a: Any, score_b: Any, n_rows: int) -> Floats:
    first, second = finite(score_a, "score_a", n_rows), finite(score_b, "score_b", n_rows)
    is_level = first == second
    shares: Floats = (first > second) + 0.5 * is_level
    # Rounding to float64 never reverses an order, but it can make a tie of two large integers.
    if max(-first.min(initial=0), first.max(initial=0)) >= validation.EXACT_BELOW and is_level.any():
        ours, theirs = (np.broadcast_to(np.array(s, object), len(shares))[is_level] for s in (score_a, score_b))
        shares[is_level] = (ours > theirs) + 0.5 * (ours == theirs)
    return shares


def _sized(values: Any) -> Any:
    """Read an iterator into a list."""
    return list(values) if hasattr(values, "__iter__") and not hasattr(values, "__len__") else values


def _check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(f"{name} has length {length:,}, but there are {n_rows:,} rows; the lengths must be equal")
