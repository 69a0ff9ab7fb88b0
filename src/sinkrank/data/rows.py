"""Comparisons of any kind as the rows of a regression, and how well given odds fit them."""

from dataclasses import replace

import numpy as np

from sinkrank.matrix import Sparse
from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import Games, games_of
from sinkrank.results import Floats, Ints, sum_by


def with_wins(games: Games, wins: Sparse) -> Games:
    """Append independent games that have no sides and no covariates."""
    blank = None if games.covariates is None else np.zeros((wins.size, len(games.covariate_names)))
    return games.followed_by(replace(games_of(wins), covariates=blank, covariate_names=games.covariate_names))


def all_games(data: Comparisons) -> Games:
    """The games, and then the pairs on the ballots."""
    games = data.games
    for ballots in data.ballots:
        games = with_wins(games, ballots.tally(len(data.players)))
    return games


def usable_by(method: str, data: Comparisons) -> Comparisons:
    """The data, without its covariates if the method cannot fit them."""
    if method == "bradley_terry" or not data.games.covariate_names:
        return data
    return replace(data, games=replace(data.games, covariates=None, covariate_names=()))


def within_groups(games: Games, labels: Ints) -> Games:
    """Keep the rows that count."""
    keep = games.weight > 0
    if labels.min() != labels.max():
        keep = keep & (labels.take(games.a) == labels.take(games.b))
    return games if keep.all() else games.select(np.broadcast_to(keep, len(games)))


def design_of(games: Games, advantage: bool) -> Floats:
    """A row for each effect, the advantage first, and a column for each game. It may be the games' own array."""
    covariates = np.empty((0, len(games))) if games.covariates is None else games.covariates.T
    if not advantage:
        return np.ascontiguousarray(covariates)
    design = np.empty((1 + len(covariates), len(games)))
    design[0], design[1:] = 1 if games.neutral is None else ~games.neutral, covariates
    return design


def log_odds_of(games: Games, design: Floats, levels: Floats, effects: Floats) -> Floats:
    log_odds: Floats = levels.take(games.a) - levels.take(games.b)
    for effect, column in zip(effects, design, strict=True):
        log_odds += effect * column
    return log_odds


def chances_of(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        chances: Floats = 1 / (1 + np.exp(-log_odds))
    return chances


def log_losses(results: Floats, log_odds: Floats) -> Floats:
    """The favourite's loss, log(1 + exp(-lead)), and the lead again for whatever share the other side scored."""
    leads = abs(log_odds)
    losses: Floats = np.log1p(np.exp(-leads)) + leads * abs((log_odds > 0) - results)
    return losses


def lower_first(games: Games) -> Games:
    """Forget the sides, so that each pair is written one way."""
    result = abs((games.a > games.b) - games.result)
    first, second = np.minimum(games.a, games.b), np.maximum(games.a, games.b)
    return replace(games, a=first, b=second, result=result, neutral=None, has_sides=False)


def apart(games: Games, n_players: int, advantage: bool) -> tuple[Games, Games]:
    """The independent games, with identical rows summed in an order of their own, and the games in clusters."""
    games = games.in_full()
    if games.cluster is None:
        alone, clustered = games, games.select(games.a[:0])
    else:
        alone, clustered = games.select(games.cluster < 0), games.select(games.cluster >= 0)
    examples, kind = _kinds(alone, n_players, [alone.result, *design_of(alone, advantage)])
    return replace(alone.select(examples), weight=sum_by(kind, alone.weight)), clustered


def least_log_loss(games: Games, n_players: int) -> float:
    """The loss of the saturated model, which has a chance of its own for each pairing, venue and set of covariates."""
    games = games.in_full()
    if not games.has_sides and games.covariates is None:
        games = lower_first(games)
    kind = _kinds(games, n_players, list(design_of(games, games.has_sides)))[1]
    sides = np.array([np.bincount(kind, games.weight * share) for share in (games.result, 1 - games.result)])
    shares = sides / sides.sum(axis=0)
    return float(-(sides * np.log(np.where(shares > 0, shares, 1))).sum())


def _kinds(games: Games, n_players: int, columns: list[Floats]) -> tuple[Ints, Ints]:
    """Number the distinct rows of a, b and the columns, in an order that does not depend on the rows' own.

    Returns a row of each kind, and the kind of each row.
    """
    keys, n_keys = games.a.astype(np.int64) * n_players + games.b, n_players**2
    for column in columns:
        if column.min(initial=0) >= 0 and column.max(initial=0) <= 1 and ((2 * column).round() == 2 * column).all():
            codes, n_codes = (2 * column).astype(np.int64), 3
        else:
            codes, n_codes = np.unique(column, return_inverse=True)[1], len(column)
        if n_keys * n_codes >= 2**63:
            keys, n_keys = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, n_keys = keys * n_codes + codes, n_keys * n_codes
    if n_keys > 4 * len(keys):
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
    example = np.full(n_keys, -1)
    example[keys] = np.arange(len(keys))
    return example[example >= 0], ((example >= 0).cumsum() - 1)[keys]
