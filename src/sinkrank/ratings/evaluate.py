"""``evaluate``: which method and prior best predict games that they have not seen."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sinkrank.errors import InputError, NoSolutionError, check_whole, counted
from sinkrank.data.comparisons import Comparisons, as_comparisons, wins_of
from sinkrank.data.rows import all_games, apart, chances_of, log_losses, usable_by, within_groups
from sinkrank.ratings.result import lead_in
from sinkrank.data.games import Games
from sinkrank.report.leaderboard import frame_of, tie_tolerance
from sinkrank.ratings.models.table import METHODS, Prior, checked_method, method_names
from sinkrank.ratings.rating import Ratings, rate
from sinkrank.report.text import aligned, as_html
from sinkrank.underflow import allow_underflow
from sinkrank.results import Floats, Ints, result


@result
class Evaluation:
    """Held-out scores for each pairing of ``methods[k]`` and ``priors[k]``, best first. ``print`` shows the table.

    ``log_loss`` and ``brier`` are means per game, and NaN for methods whose ratings are not odds. ``accuracy`` is the
    share that the favourite scored. ``failures`` says why a candidate has no scores. The ``n_unrated`` games between
    players whom the other folds did not link are scored as even chances.

    ``best``, ``notes`` and ``to_frame`` fit nothing: they cost one pass over this table at most.

    >>> scores = evaluate([[0, 90], [10, 0]], ["bradley_terry"], priors=[1, 30])
    >>> scores.best, scores.notes(), scores.to_frame().shape
    (('bradley_terry', 1), ['Predictions of 100 games, held out in 5 folds'], (2, 5))
    """

    methods: tuple[str, ...]
    priors: tuple[Prior, ...]
    log_loss: Floats
    brier: Floats
    accuracy: Floats
    failures: tuple[str, ...]
    folds: int
    n_games: float
    n_unrated: float

    @property
    def best(self) -> tuple[str, Prior]:
        """The method and prior with the least log-loss, or else the most accuracy: arguments for ``rate``."""
        return self.methods[0], self.priors[0]

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the table as a frame of pandas, Polars or pyarrow."""
        names = {"method": list(self.methods), "prior": [str(prior) for prior in self.priors]}
        return frame_of({**names, "log_loss": self.log_loss, "brier": self.brier, "accuracy": self.accuracy}, backend)

    def notes(self) -> list[str]:
        """Return the lines that head the table."""
        notes = [f"Predictions of {counted(self.n_games, 'game')}, held out in {self.folds} folds"]
        if self.n_unrated:
            notes.append(f"{counted(self.n_unrated, 'game')} had no prediction, and scored as even chances")
        return notes + [failure for failure in self.failures if failure]

    def __repr__(self) -> str:
        return f"Evaluation({counted(len(self.methods), 'candidate')}, best={self.best!r})"

    def __str__(self) -> str:
        return "\n".join([*self.notes(), *aligned(self._columns(), left=["Method"])])

    def _repr_html_(self) -> str:
        return as_html(self._columns(), self.notes())

    def _columns(self) -> dict[str, list[str]]:
        scores = {"Log-loss": self.log_loss, "Brier": self.brier, "Accuracy": self.accuracy}
        cells = {name: ["-" if np.isnan(x) else f"{x:.4f}" for x in column] for name, column in scores.items()}
        return {"Method": list(self.methods), "Prior": [str(prior) for prior in self.priors], **cells}


@allow_underflow
def evaluate(
    data: Any,
    methods: str | Iterable[str] = "bradley_terry",
    priors: Prior | Iterable[Prior] = ("auto", 0.5, 1, 2, 4),
    *,
    folds: int = 5,
    seed: int = 0,
    advantage: bool = False,
) -> Evaluation:
    """Score each method with each prior by cross-validation, at the cost of one ``rate`` for each and each fold.

    Clusters and ballots are held out whole, and a row of weight 3 is three games that are dealt out separately.
    ``"laplace"`` is tried only with the methods that have it. Only ``bradley_terry`` uses covariates and the
    ``advantage``; the others predict from the results alone.

    >>> scores = evaluate([[0, 30, 40], [10, 0, 30], [5, 10, 0]], priors=[1, 100])
    >>> scores.best
    ('bradley_terry', 1)
    """
    games, candidates = as_comparisons(data), _candidates(methods, priors)
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    if not wins_of(games).size:
        raise InputError("there are no games to evaluate on")
    if advantage and all(method != "bradley_terry" for method, _ in candidates):
        raise InputError("only bradley_terry can fit advantage=True; add it to methods, or leave that out")
    sums, failures, n_unrated = np.zeros((len(candidates), 3)), [""] * len(candidates), 0.0
    for training, held_out in _splits(games, int(folds), np.random.default_rng(int(seed))):
        unrated, error = 0.0, None
        for k, (method, prior) in enumerate(candidates):
            try:
                fits_advantage = advantage if method == "bradley_terry" else False
                ratings = rate(usable_by(method, training), method, prior, advantage=fits_advantage)
                scores, unrated = _scores(ratings, held_out)
                sums[k] += scores
            except NoSolutionError as failure:
                sums[k], error = np.nan, failure
                failures[k] = f"{method} with prior {prior} had no ratings on some fold"
        if error and all(failures):
            raise error
        n_unrated += unrated
    log_loss, brier, accuracy = sums.T / games.n_games
    order = np.lexsort((-accuracy, log_loss))
    names, chosen = zip(*(candidates[k] for k in order), strict=True)
    reasons = tuple(failures[k] for k in order)
    return Evaluation(
        names, chosen, log_loss[order], brier[order], accuracy[order], reasons, int(folds), games.n_games, n_unrated
    )


def _candidates(methods: str | Iterable[str], priors: Any) -> list[tuple[str, Prior]]:
    names = method_names(methods)
    choices = list(priors) if isinstance(priors, Iterable) and not isinstance(priors, str) else [priors]
    has_laplace = [name for name in names if checked_method(name, 0, None).uses_diagonal] or names
    candidates = [(name, prior) for name in names for prior in choices if prior != "laplace" or name in has_laplace]
    for name, prior in candidates:
        checked_method(name, prior, None)
    if not candidates:
        raise InputError("priors is empty; give at least one")
    return candidates


def _splits(data: Comparisons, folds: int, rng: "np.random.Generator") -> Iterator[tuple[Comparisons, Games]]:
    """Yield the training data and the held-out games of each fold."""
    n, everyone = len(data.players), np.zeros(len(data.players), np.int32)
    rows, clustered = apart(within_groups(data.games, everyone), n, advantage=True)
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
        yield part(~is_held), within_groups(all_games(part(is_held)), everyone)


def _dealt(counts: Floats, folds: int, rng: "np.random.Generator") -> Floats:
    """Deal each count into the folds at random, as whole games where it is whole."""
    pieces = np.ceil(counts).clip(1, 1e18).astype(np.int64)
    dealt: Floats = rng.multinomial(pieces, np.full(folds, 1 / folds)).T * (counts / pieces)
    return dealt


def _scores(ratings: Ratings, games: Games) -> tuple[Floats, float]:
    """The total log-loss, Brier score and accuracy, and the number of games with no prediction."""
    gives_odds, groups = METHODS[ratings.method].gives_odds, ratings.groups
    is_rated = ((first := groups.take(games.a)) == groups.take(games.b)) & (first >= 0)
    lead = lead_in(ratings, games)
    lead = np.where(is_rated & (abs(lead) > tie_tolerance(ratings)), lead, 0)
    hits = 0.5 + np.sign(lead) * (games.result - 0.5)
    terms = np.array([log_losses(games.result, lead), (games.result - chances_of(lead)) ** 2, hits])
    totals = (terms * games.weight).sum(axis=1)
    return np.where([gives_odds, gives_odds, True], totals, np.nan), games.select(~is_rated).total_weight()
