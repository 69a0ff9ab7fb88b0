"""Ratings over time, by the textbook formulas. A game is ``(date, a, b, a's share)``, and all are in log-odds."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby

from sinkrank.reference.elimination import solve_dominant

Game = tuple[float, Hashable, Hashable, float]


def elo(games: Sequence[Game], k: float, *, simultaneous: bool = False) -> dict[Hashable, float]:
    """Return each player's rating after the games.

    >>> elo([(0, "Ann", "Bo", 1.0)], 0.2)
    {'Ann': 0.1, 'Bo': -0.1}
    """
    ratings: dict[Hashable, float] = defaultdict(float)
    for _, of_date in _by_date(games):
        seen = ratings.copy() if simultaneous else ratings
        for _, a, b, share in (games[row] for row in of_date):
            change = k * (share - _logistic(seen[a] - seen[b]))
            ratings[a] += change
            ratings[b] -= change
    return dict(ratings)


def glicko2(
    games: Sequence[Game], deviation: float, volatility: float, tau: float
) -> dict[Hashable, tuple[float, float, float]]:
    """Return each player's mean, variance and volatility after their last date. A unit of time is a period.

    >>> round(glicko2([(0, "Ann", "Bo", 1.0)], 350 / 173.7178, 0.06, 0.5)["Ann"][0] * 173.7178)
    162
    """
    players: dict[Hashable, tuple[float, float, float]] = {}
    last: dict[Hashable, float] = {}
    for date, rows in _by_date(games):
        results = defaultdict(list)
        for _, a, b, share in (games[row] for row in rows):
            results[a].append((b, share))
            results[b].append((a, 1 - share))
        before = {}
        for player in results:
            mean, variance, sigma = players.get(player, (0.0, deviation**2, volatility))
            before[player] = mean, _aged(variance, sigma, max(date - last.get(player, date) - 1, 0)), sigma
            last[player] = date
        for player, played in results.items():
            (mean, variance, sigma), information, gradient = before[player], 0.0, 0.0
            for opponent, share in played:
                g = 1 / math.sqrt(1 + 3 * before[opponent][1] / math.pi**2)
                expected = _logistic(g * (mean - before[opponent][0]))
                information += g * g * expected * (1 - expected)
                gradient += g * (share - expected)
            sigma = _volatility(gradient / information, variance + 1 / information, sigma, tau)
            variance = 1 / (1 / _aged(variance, sigma, 1) + information)
            players[player] = mean + variance * gradient, variance, sigma
    return players


def gaussian(
    games: Sequence[Game],
    model: Mapping[str, float],
    margins: Sequence[float],
    contexts: Sequence[Hashable],
    at_home: Sequence[bool],
) -> list[float]:
    """Return the log-odds that the Gaussian filter forecasts for each game. ``model`` has standard deviations.

    >>> model = defaultdict(float, deviation=1.0, learning_games=1.0)
    >>> games = [(0, "Ann", "Bo", 1.0), (1, "Ann", "Bo", 1.0)]
    >>> [round(x, 3) for x in gaussian(games, model, [math.nan] * 2, [0, 0], [False] * 2)]
    [0.0, 0.578]
    """
    mean: dict[Hashable, float] = defaultdict(float)
    variance: dict[Hashable, float] = {}
    last: dict[Hashable, float] = {}
    played: dict[Hashable, int] = defaultdict(int)
    forecasts = [0.0] * len(games)

    def bring_to(date: float, node: Hashable, kind: str) -> None:
        gap, rate, drift = date - last.get(node, date), model[kind + "reversion"], model[kind + "drift"] ** 2
        kept, last[node] = math.exp(-rate * gap), date
        gained = drift * (1 - kept**2) / (2 * rate) if rate else drift * gap
        mean[node], variance[node] = (
            kept * mean[node],
            kept**2 * variance.get(node, model[kind + "deviation"] ** 2) + gained,
        )

    def learnt(n_games: int) -> float:
        return model["learning"] * n_games / (n_games + model["learning_games"])

    for date, rows in _by_date(games):
        repeats = Counter(frozenset(games[row][1:3]) for row in rows)
        precisions: dict[Hashable, float] = defaultdict(float)
        gradients: dict[Hashable, float] = defaultdict(float)
        for row in rows:
            _, a, b, share = games[row]
            nodes = [(a, 1, ""), (b, -1, ""), ((a, contexts[row]), 1, "context_"), ((b, contexts[row]), -1, "context_")]
            nodes += [(None, 1, "home_")] * at_home[row]
            for node, _, kind in nodes:
                bring_to(date, node, kind)
            lead, doubt = sum(sign * mean[node] for node, sign, _ in nodes), sum(variance[node] for node, _, _ in nodes)
            g = 1 / math.sqrt(1 + math.pi * doubt / 8)
            forecasts[row] = g * lead
            p = _logistic(g * lead)
            total = (1 - model["draw"]) / (g * g * p * (1 - p))
            innovation, noise = (share - p) / (g * p * (1 - p)), max(total - doubt, total / 10)
            if not math.isnan(margins[row]):
                seen = math.copysign(model["margin_worth"] * abs(margins[row]) ** model["margin_power"], margins[row])
                limit = 3.5 * math.sqrt(model["margin_noise"] * 8 / math.pi + doubt)
                seen = min(max(seen, lead - limit), lead + limit)
                weights = model["result_weight"] / noise, math.pi / 8
                innovation, noise = (
                    (weights[0] * innovation + weights[1] * (seen - lead)) / sum(weights),
                    model["margin_noise"] / sum(weights),
                )
            for node, sign, _ in nodes:
                precision = 1 / (noise + repeats[frozenset((a, b))] * (doubt - variance[node]))
                precisions[node] += precision
                gradients[node] += precision * sign * innovation
        for node, precision in precisions.items():
            variance[node] /= 1 + variance[node] * precision
            mean[node] += variance[node] * gradients[node]
        for player in (player for row in rows for player in games[row][1:3]):
            mean[player] += learnt(played[player] + 1) - learnt(played[player])
            variance[player] += model["game_drift"] ** 2
            played[player] += 1
    return forecasts


def whole_history(games: Sequence[Game], drift: float, prior: float) -> dict[tuple[Hashable, float], float]:
    """Return the level of each player on each of their dates, by Newton's method in cubic time.

    >>> round(whole_history([(0, "Ann", "Bo", 1.0)], 1.0, 1.0)["Ann", 0], 3)
    0.528
    """
    nodes = list({(player, game[0]): None for game in sorted(games, key=lambda game: game[0]) for player in game[1:3]})
    place, x = {node: k for k, node in enumerate(nodes)}, [0.0] * len(nodes)
    for _ in range(200):
        links, ground, slope = [[0.0] * len(x) for _ in x], [0.0] * len(x), [0.0] * len(x)
        edges = []
        for date, a, b, share in games:
            i, j = place[a, date], place[b, date]
            p = _logistic(x[i] - x[j])
            edges.append((i, j, p * (1 - p), share - p))
        latest: dict[Hashable, int] = {}
        for i, (player, date) in enumerate(nodes):
            if player in latest:
                stiffness = 1 / (drift**2 * (date - nodes[latest[player]][1]))
                edges.append((i, latest[player], stiffness, stiffness * (x[latest[player]] - x[i])))
            else:
                p = _logistic(x[i])
                ground[i], slope[i] = 2 * prior * p * (1 - p), prior * (1 - 2 * p)
            latest[player] = i
        for i, j, weight, flow in edges:
            links[i][j] += weight
            links[j][i] += weight
            slope[i] += flow
            slope[j] -= flow
        step = solve_dominant(links, ground, slope)
        size = max(map(abs, step))
        x = [old + change / max(1, size) for old, change in zip(x, step, strict=True)]
        if size < 1e-12:
            return dict(zip(nodes, x, strict=True))
    raise ArithmeticError("Newton's method did not converge")


def _by_date(games: Sequence[Game]) -> Iterator[tuple[float, list[int]]]:
    order = sorted(range(len(games)), key=lambda row: games[row][0])
    return ((date, list(rows)) for date, rows in groupby(order, key=lambda row: games[row][0]))


def _logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def _aged(variance: float, sigma: float, periods: float) -> float:
    """A deviation grows no further than 500 Elo points."""
    return max(variance, min(variance + sigma**2 * periods, (500 * math.log(10) / 400) ** 2))


def _volatility(delta: float, spread: float, sigma: float, tau: float) -> float:
    """The root of Glickman's f, by bisection."""
    start = 2 * math.log(sigma)
    low, high = start - 20, start + 20
    for _ in range(100):
        x = (low + high) / 2
        f = math.exp(x) * (delta**2 - spread - math.exp(x)) / (2 * (spread + math.exp(x)) ** 2) - (x - start) / tau**2
        low, high = (x, high) if f > 0 else (low, x)
    return math.exp(low / 2)
