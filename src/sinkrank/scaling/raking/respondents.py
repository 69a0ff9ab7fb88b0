"""Raking respondents. Those who gave the same answers form a cell, and only the cells are iterated on."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.names import Coded, factorize, is_missing
from sinkrank.errors import InputError, counted, joined, listing
from sinkrank.matrix.labels import check_same_rows
from sinkrank.results import Floats, Ints, sum_by
from sinkrank.scaling.raking.problem import MOST_NAMED, Constraint, Problem, Settings, common_total
from sinkrank.scaling.raking.result import Margin, RakedWeights
from sinkrank.scaling.raking.solving import solve
from sinkrank.scaling.raking.tables import nonnegative_array

MOST_SHARES = 1.5  # targets that total less than this are meant to be shares

Place = Callable[[int], str]


class Cells(NamedTuple):
    """Each row has one of ``n_keys`` keys. For each key that is ``used``: its number of rows, and one of them."""

    keys: Ints
    n_keys: int
    used: Ints
    counts: Ints
    examples: Ints


def rake_respondents(
    data: Any,
    targets: Mapping[Any, Any],
    weights: Any,
    settings: Settings,
    place: Place = "row {} (counting from 0)".format,
) -> RakedWeights:
    """``data`` is a frame or a dict of columns, and ``place`` words the number of a row."""
    wanted = {key: _checked_targets(key, target) for key, target in targets.items()}
    answers, base = _answers(data, [name for key in targets for name in _variables(key)], weights)
    cells = _cells(list(answers.values()))
    n = len(cells.keys)
    levels = [_levels(key, target, answers, cells, place) for key, target in wanted.items()]
    values = [np.array(list(target.values()), float) for target in wanted.values()]
    total = common_total({repr(key): float(own.sum()) for key, own in zip(wanted, values, strict=True)}, settings)
    if are_shares := total < MOST_SHARES:
        if not (settings.rescale or abs(total - 1) <= max(settings.tol / 4, 1e-14)):
            raise InputError(
                f"the shares for {next(iter(wanted))!r} total {total:.14g}, not 1; "
                "if that is only rounding, rescale=True scales each margin to one total"
            )
        total = 1.0

    mass = cells.counts if base is None else sum_by(cells.keys, base, cells.n_keys)[cells.used]
    constraints = [
        Constraint(repr(key), own_levels, own / own.sum(), list(target).__getitem__)
        for (key, target), own_levels, own in zip(wanted.items(), levels, values, strict=True)
    ]
    problem = Problem(mass / mass.sum(), constraints, "respondents")
    fit = solve(problem, settings)
    factors = np.zeros(cells.n_keys)
    factors[cells.used] = fit.ratios * ((n if are_shares else total) / mass.sum())
    raked = factors.take(cells.keys)
    if base is not None:
        raked *= base

    margins = {}
    for (key, target), own in zip(wanted.items(), constraints, strict=True):
        before, after = (total * own.sums(shares) for shares in (problem.base, problem.base * fit.ratios))
        respondents = own.sums(cells.counts.astype(float)).astype(np.int64)
        margins[key] = Margin(tuple(target), total * own.shares, before, after, respondents)
    squares = cells.counts if base is None else sum_by(cells.keys, base * base, cells.n_keys)[cells.used]
    effective = float(mass @ fit.ratios) ** 2 / float(squares @ fit.ratios**2)
    is_bounded = ((fit.ratios == settings.low) | (fit.ratios == settings.high)) & (fit.ratios > 0)
    n_bounded = int(cells.counts[is_bounded].sum())
    return RakedWeights(raked, n / effective, effective, n_bounded, fit.residual, fit.steps, margins)


def _variables(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _checked_targets(key: Any, target: Any) -> dict[Any, float]:
    if not hasattr(target, "items") or hasattr(target, "columns") or key == ():
        raise InputError(
            f"the target for {key!r} must be a dict or a series from each level to its share or count, not "
            f"{type(target).__name__}; if the frame is itself a table to be raked, give frame.to_numpy()"
        )
    checked: dict[Any, float] = {}
    for label, value in target.items():
        if isinstance(key, tuple) and not (isinstance(label, tuple) and len(label) == len(key)):
            raise InputError(f"each level of {key!r} must be a tuple of {counted(len(key), 'answer')}, not {label!r}")
        level = tuple(map(_plain, label)) if isinstance(key, tuple) else _plain(label)
        if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
            raise InputError(f"the target for {level!r} of {key!r} is {value!r}, but must be a nonnegative number")
        if level in checked:
            raise InputError(f"{level!r} of {key!r} has two targets")
        checked[level] = float(value)
    return checked


def _plain(answer: Any) -> Any:
    """Every kind of missing answer is ``None``."""
    return (
        None if is_missing(answer) else answer.item() if isinstance(answer, np.number | np.str_ | np.bool_) else answer
    )


def _answers(data: Any, names: list[Any], weights: Any) -> tuple[dict[Any, Coded], Floats | None]:
    """The named columns, encoded, and the base weights, scaled so that the largest is 1."""
    is_named = isinstance(weights, str)
    columns = _columns(data, list(dict.fromkeys(names + [weights] * is_named)))
    given = {repr(name): column for name, column in columns.items()}
    given |= {} if is_named or weights is None else {"weights": weights}
    check_same_rows(given)
    names = list(dict.fromkeys(names))
    answers = dict(zip(names, factorize({repr(name): columns[name] for name in names}), strict=True))
    base = None if weights is None else nonnegative_array(columns[weights] if is_named else weights, "weights")
    shapes = {repr(name): column.codes.shape for name, column in answers.items()}
    shapes |= {} if base is None else {"weights": base.shape}
    if len(set(shapes.values())) > 1:
        found = joined([f"{shape} for {name}" for name, shape in shapes.items()])
        raise InputError(f"each column must have one value for each respondent, but the shapes are {found}")
    if (0,) in shapes.values():
        raise InputError("there are no respondents")
    if base is not None and not base.any():
        raise InputError("the base weights are all zero")
    return answers, None if base is None else base / base.max()


def _columns(data: Any, names: list[Any]) -> dict[Any, Any]:
    if isinstance(data, Mapping):
        _check_present(names, list(data))
        return {name: data[name] for name in names}
    import narwhals.stable.v2 as nw

    try:
        frame: Any = nw.from_native(data)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InputError(
            f"data must be a frame with distinct columns, a dict of columns or an array: {error}"
        ) from None
    is_lazy = isinstance(frame, nw.LazyFrame)
    _check_present(names, frame.collect_schema().names() if is_lazy else frame.columns)
    frame = frame.select(*names).collect() if is_lazy else frame
    return {name: frame.get_column(name).to_native() for name in names}


def _check_present(names: list[Any], header: list[Any]) -> None:
    if absent := [name for name in names if name not in header]:
        raise InputError(f"there is no column {listing(absent)}; the columns are {listing(header, 30)}")


def _cells(columns: Sequence[Coded]) -> Cells:
    """A row's key has its codes for digits. Where most keys would go unused, they are renumbered by hashing."""
    keys: Ints = columns[0].codes.astype(np.intp)
    n_keys = len(columns[0].names)
    for codes, names in columns[1:]:
        if n_keys * len(names) > np.iinfo(np.intp).max:
            keys, n_keys = _renumbered(keys)
        keys *= len(names)
        keys += codes
        n_keys *= len(names)
    if n_keys > 4 * len(keys):
        keys, n_keys = _renumbered(keys)
    counts, examples = np.bincount(keys, minlength=n_keys), np.empty(n_keys, np.int32)
    examples[keys] = np.arange(len(keys), dtype=np.int32)
    used = np.flatnonzero(counts)
    return Cells(keys, n_keys, used, counts[used], examples[used])


def _renumbered(keys: Ints) -> tuple[Ints, int]:
    ((codes, distinct),) = factorize({"keys": keys})
    return codes.astype(np.intp), len(distinct)


def _levels(key: Any, target: dict[Any, float], answers: dict[Any, Coded], cells: Cells, place: Place) -> Ints:
    """Each cell's position among the levels of a target. Every level on either side must be on the other."""
    columns = [Coded(answers[name].codes[cells.examples], answers[name].names) for name in _variables(key)]
    groups = _cells(columns)
    parts = ([_plain(names[code]) for code in codes[groups.examples].tolist()] for codes, names in columns)
    found = list(zip(*parts, strict=True))
    labels = found if isinstance(key, tuple) else [label for (label,) in found]
    positions = {level: position for position, level in enumerate(target)}
    level_of_key = np.zeros(groups.n_keys, np.int32)
    level_of_key[groups.used] = [positions.get(label, -1) for label in labels]

    strays = np.flatnonzero(level_of_key[groups.used] < 0).tolist()
    for k, name in enumerate(_variables(key)):
        if any(found[stray][k] is None for stray in strays):
            raise _missing_error(name, answers[name], place)
    sizes = sum_by(groups.keys, cells.counts.astype(float), groups.n_keys)[groups.used]
    untargeted = [f"{labels[k]!r} ({counted(sizes[k], 'respondent')})" for k in strays[:MOST_NAMED]]
    untargeted += [f"{len(strays) - MOST_NAMED:,} more"] * (len(strays) > MOST_NAMED)
    seen = set(labels)
    unanswered = [level for level, value in target.items() if value and level not in seen]
    faults = [f"no target for {joined(untargeted)}"] * bool(strays)
    faults += [f"a target but no respondents for {listing(unanswered)}"] * bool(unanswered)
    if faults:
        advice = "check the spelling" if len(faults) > 1 else "add a target" if strays else "give a target of 0"
        raise InputError(f"{key!r} has {', and '.join(faults)}; {advice}, or merge levels")
    return level_of_key[groups.keys]


def _missing_error(name: Any, column: Coded, place: Place) -> InputError:
    rows = np.flatnonzero(np.array(list(map(is_missing, column.names)))[column.codes])
    return InputError(
        f"{name!r} is missing for {counted(len(rows), 'respondent')}, first in {place(int(rows[0]))}; fill the answers "
        'in, drop those rows, or give the level None a target ("(blank)" in a file of targets)'
    )
