"""``evaluate``: which method and prior best predict games that they have not seen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import field, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data import dates
from sinkrank.data.coercion import as_games_in_order
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games
from sinkrank.data.rows import all_games, apart, within_groups
from sinkrank.errors import InputError, NoSolutionError, check_choice, check_whole, counted
from sinkrank.ratings import backtest
from sinkrank.ratings.backtest import TRACKED, Forecasts
from sinkrank.ratings.dynamic.whole_history import whole_history
from sinkrank.ratings.inference.dispersion import has_draws
from sinkrank.ratings.models.fitting import check_prior, usable_by
from sinkrank.ratings.models.table import MODELS, find_model, method_names
from sinkrank.ratings.priors.automatic import Prior
from sinkrank.ratings.rating import games_for, rate
from sinkrank.ratings.result import Ratings
from sinkrank.report.progress import Progress, reporter
from sinkrank.report.text import Table
from sinkrank.results import Floats, Ints, frame_of, result, sum_by
from sinkrank.underflow import allow_underflow

OVER_TIME = (*TRACKED, "whole_history")
USUAL_PRIORS = ("auto", 0.5, 1, 2, 4)
WHOLE_HISTORY_COST = 20  # static fits
FEWEST_CLUSTERS = 30
N_BINS = 20


class Calibration(NamedTuple):
    """The mean forecast, mean result and games in each bin of 5% for the favourite, with a row for each method."""

    forecast: Floats
    observed: Floats
    games: Floats


@result
class Evaluation:
    """Held-out scores for each pairing of ``methods[k]`` and ``priors[k]``, best first. ``print`` shows the table.

    Attributes
    ----------
    methods, priors : tuple
        The candidates. A method over time has the prior None.
    log_loss, brier : ndarray
        Means per game, a draw being half of each result. They are NaN for methods that give no chances.
    standard_error : ndarray
        Of each log-loss less the best one.
    accuracy : ndarray
        The share that the favourite scored.
    three_way_log_loss : ndarray
        Where games are drawn, the score of the methods that give a draw a chance of its own.
    calibration : named tuple
        The mean ``forecast``, the mean ``observed`` result and the ``games`` in each bin of 5% for the favourite, with
        a row for each candidate.
    failures : tuple of str
        Why a candidate has no scores.
    folds, start
        A backtest has a ``start``, and 0 ``folds``.
    n_games, n_unrated : float
        The games scored, and those among them that count as even chances, since no other games linked their players.

    Examples
    --------
    >>> scores = evaluate([[0, 90], [10, 0]], ["bradley_terry"], priors=[1, 30])
    >>> scores.best, scores.notes(), scores.to_frame().shape
    (('bradley_terry', 1), ['Predictions of 100 games, held out in 5 folds'], (2, 6))
    """

    methods: tuple[str, ...]
    priors: tuple[Prior | None, ...]
    log_loss: Floats
    brier: Floats
    accuracy: Floats
    standard_error: Floats
    three_way_log_loss: Floats
    calibration: Calibration = field(repr=False)
    failures: tuple[str, ...]
    folds: int
    start: str | None
    n_games: float
    n_unrated: float

    @property
    def best(self) -> tuple[str, Prior | None]:
        """The method and prior with the least log-loss, or else the most accuracy: arguments for ``rate``."""
        return self.methods[0], self.priors[0]

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the table as a frame of pandas, Polars or pyarrow."""
        columns: dict[str, Any] = {"method": list(self.methods), "prior": self._prior_names()}
        columns |= {name: getattr(self, name) for name in ("log_loss", "brier", "accuracy", "standard_error")}
        if not np.isnan(self.three_way_log_loss).all():
            columns["three_way_log_loss"] = self.three_way_log_loss
        return frame_of(columns, backend)

    def notes(self) -> list[str]:
        """Return the lines that head the table."""
        how = f", held out in {self.folds} folds" if self.folds else f" from {self.start}, each from earlier dates"
        notes = [f"Predictions of {counted(round(self.n_games, 1), 'game')}{how}"]
        if self.n_unrated:
            who = "" if self.folds else " from a static fit"
            unrated = counted(round(self.n_unrated, 1), "game")
            notes.append(f"{unrated} had no prediction{who}, and scored as even chances")
        return notes + [failure for failure in self.failures if failure]

    def __repr__(self) -> str:
        return f"Evaluation({counted(len(self.methods), 'candidate')}, best={self.best!r})"

    def __str__(self) -> str:
        return self._table().as_text()

    def _repr_html_(self) -> str:
        return self._table().as_html()

    def _prior_names(self) -> list[str]:
        return ["-" if prior is None else str(prior) for prior in self.priors]

    def _table(self) -> Table:
        scores = {"Log-loss": self.log_loss, "Brier": self.brier, "Accuracy": self.accuracy}
        scores |= {"Behind": self.log_loss - self.log_loss[0], "Error": self.standard_error}
        if not np.isnan(self.three_way_log_loss).all():
            scores["Three-way"] = self.three_way_log_loss
        cells = {name: ["-" if np.isnan(x) else f"{x:.4f}" for x in column] for name, column in scores.items()}
        return Table(
            self.notes(), {"Method": list(self.methods), "Prior": self._prior_names(), **cells}, left=["Method"]
        )


class _Candidate(NamedTuple):
    method: str
    prior: Prior | None


class _HeldOut(NamedTuple):
    """The games that were predicted, the independent unit that each belongs to, and each candidate's forecasts."""

    games: Games
    units: Ints | None
    forecasts: list[Forecasts | None]


@allow_underflow
def evaluate(
    data: Any,
    methods: str | Iterable[str] | None = None,
    priors: Prior | Iterable[Prior] | None = None,
    *,
    folds: int = 5,
    seed: int = 0,
    advantage: bool | str = "auto",
    start: Any = None,
    half_life: Any = None,
    progress: Progress = None,
) -> Evaluation:
    """Score methods on games that they have not seen: by cross-validation or, from a ``start``, forward in time.

    Parameters
    ----------
    data
        Anything that ``rate`` takes.
    methods : str or list of str, optional
        Methods of ``rate``, by default Bradley-Terry. With a ``start`` they may also be ``"track"``, ``"elo"``,
        ``"glicko2"`` or ``"whole_history"``, and the default is the first three of those.
    priors : optional
        Each is tried with each method of ``rate`` that takes it. The default is five for cross-validation, and
        ``"auto"`` for a backtest.
    folds, seed : int
        For cross-validation. Clusters and ballots are held out whole, and a row of weight 3 is three games.
    advantage : bool or "auto"
        For the methods that can fit one. By default a backtest does so where ``track`` would, and cross-validation
        does not.
    start : date, optional
        Score the games from this date on, each from earlier dates only. Trackers are tuned on the games before it.
        Other methods are fitted again before each date, or before each of up to 2,000 runs of dates.
    half_life : optional
        For the methods of ``rate`` in a backtest.
    progress : bool or callable, optional
        As for ``track``.

    Returns
    -------
    Evaluation

    Raises
    ------
    InputError
        If a method over time has no ``start``, or if that leaves no games on one side of it.
    NoSolutionError
        If no candidate has ratings on every fold.

    Notes
    -----
    Cross-validation costs a fit for each candidate and fold. A backtest costs one ``track`` for each tracker, and a fit
    for each date for the other methods.

    Examples
    --------
    >>> evaluate([[0, 30, 40], [10, 0, 30], [5, 10, 0]], priors=[1, 100]).best
    ('bradley_terry', 1)
    """
    if methods is None:
        methods = "bradley_terry" if start is None else tuple(TRACKED)
    if priors is None:
        priors = USUAL_PRIORS if start is None else "auto"
    candidates = _candidates(methods, priors)
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    if start is None and (half_life is not None or any(method in OVER_TIME for method, _ in candidates)):
        raise InputError("a method over time is scored forward in time; give start= (--start) the first date to score")
    games = games_for(data, (MODELS[name] for name, _ in candidates)) if start is None else as_games_in_order(data)
    if not games.n_games:
        raise InputError("there are no games to evaluate on")
    if advantage == "auto":
        advantage = start is not None and games.games.has_home
    elif not any(method in TRACKED or _fits_advantage(method) for method, _ in candidates):
        find_model("score" if candidates[0].method in OVER_TIME else candidates[0].method, advantage=advantage)
    with reporter(progress, "Fit") as report:
        if start is None:
            held_out = _cross_validated(games, candidates, advantage, int(folds), int(seed), report)
            return _scored(candidates, held_out, int(folds), None)
        time = dates.moment(start, games.has_calendar, "start")
        held_out = _backtested(games, candidates, advantage, start, time, half_life, report)
    return _scored(candidates, held_out, 0, dates.spelt(time, games.has_calendar))


def _candidates(methods: str | Iterable[str], priors: Any) -> list[_Candidate]:
    names = method_names(methods)
    for name in names:
        check_choice("method", name, (*MODELS, *OVER_TIME))
    choices = list(priors) if isinstance(priors, Iterable) and not isinstance(priors, str) else [priors]
    if not choices:
        raise InputError("priors is empty; give at least one")
    static = [name for name in names if name in MODELS]
    with_laplace = [name for name in static if MODELS[name].takes_laplace] or static
    candidates = [_Candidate(name, None) for name in names if name in OVER_TIME]
    for name in static:
        for prior in choices:
            if prior != "laplace" or name in with_laplace:
                check_prior(MODELS[name], prior)
                candidates.append(_Candidate(name, prior))
    return candidates


def _fits_advantage(method: str) -> bool:
    return method in MODELS and "advantage" in MODELS[method].options


def _static_fit(candidate: _Candidate, advantage: Any, half_life: Any, training: Comparisons) -> Ratings:
    method, prior = candidate
    assert prior is not None
    advantage = _fits_advantage(method) and advantage
    return rate(usable_by(MODELS[method], training), method, prior, advantage=advantage, half_life=half_life)


def _cross_validated(
    data: Comparisons, candidates: list[_Candidate], advantage: Any, folds: int, seed: int, report: Callable[[], None]
) -> _HeldOut:
    parts: list[list[Forecasts] | None] = [[] for _ in candidates]
    tested, with_ties = [], any(MODELS[method].law.has_draws for method, _ in candidates)
    if not any(MODELS[method].law.reads_margins for method, _ in candidates):
        data = replace(data, games=replace(data.games, margin=None))
    for training, held_out in _splits(data, folds, np.random.default_rng(seed), with_ties):
        tested.append(held_out)
        for k, candidate in enumerate(candidates):
            report()
            try:
                if (so_far := parts[k]) is not None:
                    so_far.append(backtest.forecasts_of(_static_fit(candidate, advantage, None, training), held_out))
            except NoSolutionError:
                parts[k] = None
                if not any(part is not None for part in parts):
                    raise
    games = reduce(Games.followed_by, tested)
    forecasts = [None if part is None else Forecasts(*map(np.concatenate, zip(*part, strict=True))) for part in parts]
    return _HeldOut(games, games.cluster, forecasts)


def _backtested(
    data: Comparisons,
    candidates: list[_Candidate],
    advantage: Any,
    start: Any,
    time: float,
    half_life: Any,
    report: Callable[[], None],
) -> _HeldOut:
    scored = data.as_games()
    rows = np.flatnonzero(scored.times() >= time)
    if not 0 < len(rows) < len(scored.games):
        raise InputError(f"start={start!r} leaves no games {'before' if len(rows) else 'from'} that date")
    forecasts: list[Forecasts | None] = []
    for candidate in candidates:
        report()
        if candidate.method in TRACKED:
            forecasts.append(backtest.by_tracking(data, rows, candidate.method, start, advantage))
        elif candidate.method in OVER_TIME:
            drift = whole_history(data.within(-np.inf, time)).drift or 1.0
            fit = partial(_latest_of_whole_history, drift)
            forecasts.append(backtest.by_refitting(data, rows, fit, WHOLE_HISTORY_COST, report))
        else:
            forecasts.append(
                backtest.by_refitting(data, rows, partial(_static_fit, candidate, advantage, half_life), 1, report)
            )
    # Forecasts of one date share their errors, so the dates are the units wherever there are enough.
    distinct, which = np.unique(scored.times()[rows], return_inverse=True)
    return _HeldOut(scored.games.select(rows), which if len(distinct) >= FEWEST_CLUSTERS else None, forecasts)


def _latest_of_whole_history(drift: float, training: Comparisons) -> Ratings:
    return whole_history(training, drift).latest()


def _scored(candidates: list[_Candidate], held_out: _HeldOut, folds: int, start: str | None) -> Evaluation:
    games = held_out.games.in_full()
    results, weights, total = games.result, games.weight, float(games.weight.sum())
    blank = np.full(len(games), np.nan)
    unknown = Forecasts(blank, blank, np.zeros(len(games), bool), blank)
    forecasts = [found or unknown for found in held_out.forecasts]

    def mean(values: Floats) -> float:
        return float((weights * values).sum() / total)

    log_loss = np.array([mean(_log_losses(results, found.shares)) for found in forecasts])
    brier = np.array([mean((results - found.shares) ** 2) for found in forecasts])
    accuracy = np.array([mean(0.5 + found.favourites * (results - 0.5)) for found in forecasts])
    order = np.lexsort((-accuracy, log_loss))
    of_best = _log_losses(results, forecasts[order[0]].shares)
    errors = [
        _error_of_mean(_log_losses(results, forecasts[k].shares) - of_best, weights, held_out.units) for k in order
    ]
    bins = np.array([_binned(forecasts[k].shares, results, weights) for k in order])
    methods, priors = zip(*(candidates[k] for k in order), strict=True)
    failures = tuple(
        f"{method} with prior {prior} had no ratings on some fold" if held_out.forecasts[k] is None else ""
        for method, prior, k in zip(methods, priors, order, strict=True)
    )
    n_unrated = max(float(weights[found.is_unrated].sum()) for found in forecasts)
    three_way = np.array([mean(_three_way(results, forecasts[k])) if has_draws(games) else np.nan for k in order])
    scores = log_loss[order], brier[order], accuracy[order], np.array(errors), three_way
    return Evaluation(
        methods, priors, *scores, Calibration(*bins.transpose(1, 0, 2)), failures, folds, start, total, n_unrated
    )


def _log_losses(results: Floats, shares: Floats) -> Floats:
    shares = shares.clip(1e-300, 1 - 1e-16)
    losses: Floats = -(results * np.log(shares) + (1 - results) * np.log1p(-shares))
    return losses


def _three_way(results: Floats, found: Forecasts) -> Floats:
    decisive = np.where(results == 1, found.shares, 1 - found.shares) - found.draws / 2
    losses: Floats = -np.log(np.where(results == 0.5, found.draws, decisive).clip(min=1e-300))
    return losses


def _error_of_mean(values: Floats, weights: Floats, units: Ints | None) -> float:
    """The standard error of a weighted mean. A row in no unit is as many independent games as its weight."""
    deviations = values - (weights * values).sum() / weights.sum()
    is_alone = np.ones(len(values), bool) if units is None else units < 0
    variance = (weights * deviations**2)[is_alone].sum()
    if units is not None:
        variance += (sum_by(units[~is_alone], (weights * deviations)[~is_alone]) ** 2).sum()
    return float(np.sqrt(variance) / weights.sum())


def _binned(shares: Floats, results: Floats, weights: Floats) -> Floats:
    """Each game counts from its favourite's side, so the order of the sides does not matter."""
    ours, scored = np.maximum(shares, 1 - shares), np.where(shares >= 0.5, results, 1 - results)
    bins = np.nan_to_num(ours * N_BINS, nan=N_BINS).astype(np.intp).clip(max=N_BINS - 1) - N_BINS // 2
    counts = sum_by(bins, weights * ~np.isnan(shares), N_BINS // 2)
    divisors = np.where(counts > 0, counts, np.nan)
    return np.array([*(sum_by(bins, weights * each, N_BINS // 2) / divisors for each in (ours, scored)), counts])


def _splits(
    data: Comparisons, folds: int, rng: "np.random.Generator", with_ties: bool
) -> Iterator[tuple[Comparisons, Games]]:
    """Yield the training data and the held-out games of each fold."""
    n, everyone = len(data.players), np.zeros(len(data.players), np.int32)
    rows, clustered = apart(within_groups(data.games.timeless(), everyone), n, advantage=True)
    weights = _dealt(rows.weight, folds, rng)
    if clustered.cluster is not None:
        fold_of: Ints = (rng.permutation(len(clustered.cluster_names)) % folds)[clustered.cluster]
        rows = rows.followed_by(clustered)
        weights = np.hstack([weights, clustered.weight * (fold_of == np.arange(folds)[:, None])])
    counts = [_dealt(ballots.counts, folds, rng) for ballots in data.ballots]

    def part(chosen: Any) -> Comparisons:
        ballots = (replace(b, counts=dealt[chosen].sum(axis=0)) for b, dealt in zip(data.ballots, counts, strict=True))
        return replace(data, games=replace(rows, weight=weights[chosen].sum(axis=0)), ballots=tuple(ballots))

    for is_held in np.eye(folds, dtype=bool):
        yield part(~is_held), within_groups(all_games(part(is_held), with_ties=with_ties), everyone)


def _dealt(counts: Floats, folds: int, rng: "np.random.Generator") -> Floats:
    """Deal each count into the folds at random, as whole games where it is whole."""
    pieces = np.ceil(counts).clip(1, 1e18).astype(np.int64)
    dealt: Floats = rng.multinomial(pieces, np.full(folds, 1 / folds)).T * (counts / pieces)
    return dealt
