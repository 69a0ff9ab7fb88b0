"""Comparisons of any kind as the rows of a regression."""

from dataclasses import replace

import numpy as np

from sinkrank.data.comparisons import Comparisons
from sinkrank.data.games import ONE, Games, games_of
from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints, sum_by


def with_wins(games: Games, wins: Sparse, result: float = 1.0) -> Games:
    """Append independent games that have no sides and no covariates."""
    blank = None if games.covariates is None else np.zeros((wins.size, len(games.covariate_names)))
    more = replace(games_of(wins), result=np.full(1, result), covariates=blank, covariate_names=games.covariate_names)
    return games.followed_by(more)


def all_games(data: Comparisons, *, with_ties: bool = False) -> Games:
    """The games, and then the pairs on the ballots. A tie there is half a win for each, or a draw ``with_ties``."""
    games, n = data.games, len(data.names)
    for ballots in data.ballots:
        if not with_ties:
            games = with_wins(games, ballots.tally(n))
            continue
        for pairs, _ in ballots.batches():
            for result in (1.0, 0.5):
                counts = replace(pairs.select(pairs.result == result), result=ONE).tally(n)
                games = with_wins(games, counts, result)
    return games


def within_groups(games: Games, labels: Ints) -> Games:
    """Keep the rows that count."""
    keep = games.weight > 0
    if labels.min() != labels.max():
        keep = keep & ((own := labels.take(games.a)) == labels.take(games.b)) & (own >= 0)
        for column in games.members()[0][2:]:
            keep &= (labels.take(column) == own) | (column < 0)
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
    for column, sign in list(zip(*games.members(), strict=True))[2:]:
        log_odds += np.where(column < 0, 0, sign * levels.take(column))
    for effect, column in zip(effects, design, strict=True):
        log_odds += effect * column
    return log_odds


def lower_first(games: Games) -> Games:
    """Forget the sides, so that each pair is written one way."""
    is_turned = games.a > games.b
    first, second = np.minimum(games.a, games.b), np.maximum(games.a, games.b)
    games = replace(games, a=first, b=second, result=abs(is_turned - games.result), neutral=None, has_sides=False)
    if games.margin is not None:
        games = replace(games, margin=np.where(is_turned, -games.margin, games.margin))
    if games.partners is not None:
        games = replace(games, partners=np.where(is_turned[:, None, None], games.partners[:, ::-1], games.partners))
    return games


def apart(games: Games, n_players: int, advantage: bool) -> tuple[Games, Games]:
    """The independent games, with identical rows summed in an order of their own, and the games in clusters."""
    games = games.in_full()
    if games.cluster is None:
        alone, clustered = games, games.select(games.a[:0])
    else:
        alone, clustered = games.select(games.cluster < 0), games.select(games.cluster >= 0)
    margins = [] if alone.margin is None else [alone.margin]
    examples, kind = _kinds(alone, n_players, [alone.result, *design_of(alone, advantage), *margins])
    return replace(alone.select(examples), weight=sum_by(kind, alone.weight)), clustered


def least_log_loss(games: Games, n_players: int, has_draws: bool = False) -> float:
    """The loss of the saturated model, which has a chance of its own for each pairing, venue and set of covariates."""
    games = games.in_full()
    if not games.has_sides and games.covariates is None:
        games = lower_first(games)
    kind = _kinds(games, n_players, list(design_of(games, games.has_sides)))[1]
    outcomes = [games.result == result for result in (1, 0.5, 0)] if has_draws else [games.result, 1 - games.result]
    sides = np.array([np.bincount(kind, games.weight * share) for share in outcomes])
    shares = sides / sides.sum(axis=0)
    return float(-(sides * np.log(np.where(shares > 0, shares, 1))).sum())


def _kinds(games: Games, n_players: int, columns: list[Floats]) -> tuple[Ints, Ints]:
    """Number the distinct rows of the sides and the columns, in an order that does not depend on the rows' own.

    Returns a row of each kind, and the kind of each row.
    """
    keys, n_keys = games.a.astype(np.int64) * n_players + games.b, n_players**2
    for column in [*games.members()[0][2:], *columns]:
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
