"""Simulated competitions whose true skills are known."""

import numpy as np
from scipy.special import expit

import sinkrank as sr
from sinkrank.ratings.compare import applicable_methods

ON_MATRICES = tuple(applicable_methods(sr.Comparisons.from_matrix([[0, 1], [1, 0]])))


def outcomes(rng, skill, a, b, draws=0.0):
    """a's shares, whose means follow Bradley-Terry. Equals draw at the given rate, and others as often as they can."""
    p = expit(skill[a] - skill[b])
    drawn, luck = np.minimum(draws * 4 * p * (1 - p), 2 * np.minimum(p, 1 - p)), rng.random(len(a))
    return np.where(luck < drawn, 0.5, 1.0 * (luck < p + drawn / 2))


def round_robin(rng, n=10, games=20):
    a, b = np.triu_indices(n, 1)
    return 0.2 * rng.normal(size=n), a.repeat(games), b.repeat(games)


def divisions(rng):
    """Four double round robins of 20, a log-odds of 1 apart, and 60 cup games between neighbouring ones."""
    division = np.arange(80) // 20
    a, b = np.nonzero((division[:, None] == division) & ~np.eye(80, dtype=bool))
    lower = rng.integers(60, size=60)
    higher = 20 * (division[lower] + 1) + rng.integers(20, size=60)
    return division + 0.4 * rng.normal(size=80), np.append(a, lower), np.append(b, higher)


def ladder(rng, n=300, reach=20, games=25):
    """Players meet only those near them in skill."""
    a = np.arange(n).repeat(games)
    offset = rng.integers(1, reach + 1, len(a)) * rng.choice([-1, 1], len(a))
    return np.sort(1.5 * rng.normal(size=n)), a, np.where((a + offset >= 0) & (a + offset < n), a + offset, a - offset)


def power_law(rng, n=200):
    activity = 1 / np.arange(1, n + 1)
    a, b = rng.choice(n, (2, 40 * n), p=activity / activity.sum())
    return rng.normal(size=n), a[a != b], b[a != b]


def swiss(rng, draws=0.0, n=100, rounds=11):
    """Each round pairs the upper half of a score group with its lower half, avoiding repeats. Gives results too."""
    skill, points, have_met, games = rng.normal(size=n), np.zeros(n), np.eye(n, dtype=bool), []
    seeding = skill + 0.3 * rng.normal(size=n)
    for _ in range(rounds):
        waiting, pairs = np.lexsort((-seeding, -points)).tolist(), []
        while waiting:
            top = waiting.pop(0)
            middle = np.count_nonzero(points[waiting] == points[top]) // 2
            choices = waiting[middle:] + waiting[:middle][::-1]
            other = next((player for player in choices if not have_met[top, player]), choices[0])
            waiting.remove(other)
            have_met[top, other] = have_met[other, top] = True
            pairs.append((top, other))
        a, b = np.transpose(pairs)
        result = outcomes(rng, skill, a, b, draws)
        points[a] += result
        points[b] += 1 - result
        games.append((a, b, result))
    return skill, *map(np.concatenate, zip(*games, strict=True))


def coverage(rng, schedule, repeats, draws=0.0, newcomers=0, prior="auto"):
    """How often the default 95% interval holds an established player's skill. Each newcomer loses one game."""
    shares = []
    for _ in range(repeats):
        if schedule is swiss:
            skill, a, b, result = swiss(rng, draws)
        else:
            skill, a, b = schedule(rng)
            result = outcomes(rng, skill, a, b, draws)
        n = len(skill)
        a, b = np.append(a, n + np.arange(newcomers)), np.append(b, rng.integers(n, size=newcomers))
        ratings = sr.rate(sr.Comparisons.from_games(a, b, np.append(result, np.zeros(newcomers))), prior=prior)
        found, players = ratings.intervals(), np.array(ratings.players)
        counted = (players < n) & ~ratings.provisional & (ratings.groups == 0)
        if counted.any():
            truth = skill[players[counted]]
            truth += ratings.values[counted].mean() - truth.mean()
            shares.append(np.mean((found.low[counted] < truth) & (truth < found.high[counted])))
    return float(np.mean(shares))


def drifting(rng, n=60, n_dates=150, per_date=20, drift=0.08, draws=0.0, advantage=0.0):
    """Columns of games among skills that wander, with margins that decide them, and the skills on each date."""
    skills = np.cumsum(rng.normal(size=(n_dates, n)) * np.append(0.8, np.full(n_dates - 1, drift))[:, None], axis=0)
    date, a = np.arange(n_dates).repeat(per_date), rng.integers(n, size=n_dates * per_date)
    b = (a + rng.integers(1, n, len(a))) % n
    margin = advantage + skills[date, a] - skills[date, b] + rng.logistic(size=len(a))
    return {
        "a": a,
        "b": b,
        "result": np.where(abs(margin) < draws, 0.5, margin > 0),
        "date": date,
        "margin": margin,
    }, skills


def misordered_after(seed, n, spread, totals, is_suggested):
    """The share of pairs in the wrong order after each total of games, played n at a time after one random round."""
    rng = np.random.default_rng(seed)
    skill, a = spread * rng.normal(size=n), np.arange(n)
    b, shares = (a + 1) % n, []
    games = sr.Comparisons.from_games(a, b, outcomes(rng, skill, a, b))
    while len(shares) < len(totals):
        ratings = sr.rate(games, prior=0.25)
        if games.n_games >= totals[len(shares)]:
            shares.append(
                ((skill[:, None] > skill) & (ratings.values[:, None] <= ratings.values)).sum() * 2 / (n * n - n)
            )
        if is_suggested:
            a, b = np.transpose(ratings.suggest_pairs(n))
        else:
            a = rng.integers(n, size=n)
            b = (a + rng.integers(1, n, n)) % n
        games += sr.Comparisons.from_games(a, b, outcomes(rng, skill, a, b))
    return shares
