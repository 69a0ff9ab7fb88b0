"""Ratings from raw games: the time includes encoding the names and summing the games."""

import numpy as np
import scripts
from contest import Entry, Row
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import expit

import sinkrank as sr
from sinkrank.reference import ratings as reference


def play(rng, n_players, n_games, reach=None):
    """Return a, b and a's share, for random players or those within ``reach`` places of each other in skill."""
    skill = np.sort(rng.normal(size=n_players))
    a = rng.integers(n_players, size=n_games)
    if reach is None:
        b = (a + rng.integers(1, n_players, n_games)) % n_players
    else:
        offset = rng.integers(1, reach + 1, n_games) * rng.choice([-1, 1], n_games)
        b = np.where((a + offset >= 0) & (a + offset < n_players), a + offset, a - offset)
    ids = rng.permutation(n_players)
    return ids[a], ids[b], (rng.random(n_games) < expit(skill[a] - skill[b])).astype(float)


def results_matrix(a, b, result, n):
    winners, losers = np.where(result == 1, a, b), np.where(result == 1, b, a)
    return sparse.csr_array((np.ones(len(a)), (winners, losers)), shape=(n, n))


class NamedGames(Row):
    """Bradley-Terry on named players, a fifth of the games drawn."""

    def __init__(self, rng, scale):
        self.n = self.n_players
        self.a, self.b, self.result = play(rng, self.n, max(380, int(self.n_games * scale)))
        self.result[rng.random(len(self.a)) < 0.2] = 0.5
        self.names = np.array([f"model-{k:03}{'-instruct'[: rng.integers(10)]}" for k in range(self.n)], object)

    def check(self, levels):
        surprise = self.result - expit(levels[self.a] - levels[self.b])
        excess = np.bincount(self.a, surprise, self.n) - np.bincount(self.b, surprise, self.n)
        assert abs(excess).max() < 1e-8 * len(self.a) / self.n

    def ours(self):
        a, b, result = map(self.column, (self.names[self.a], self.names[self.b], self.result))
        return Entry(lambda: sr.rate(sr.Comparisons.from_games(a, b, result)), lambda rated: rated.values)

    def peer_evalica(self):
        import evalica

        verdicts = {1.0: evalica.Winner.X, 0.0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}
        a, b = self.names[self.a].tolist(), self.names[self.b].tolist()  # it is three times slower on pandas columns
        winners = [verdicts[share] for share in self.result.tolist()]
        return Entry(
            lambda: evalica.bradley_terry(a, b, winners), lambda fit: np.log(fit.scores[self.names].to_numpy())
        )

    def script_newton(self):
        import pandas

        a, b, result = map(self.column, (self.names[self.a], self.names[self.b], self.result))

        def call():
            if isinstance(a, list):
                index = {name: k for k, name in enumerate(sorted({*a, *b}))}
                first, second = np.array([index[name] for name in a]), np.array([index[name] for name in b])
            else:
                codes, index = pandas.concat([a, b]).factorize(sort=True)
                first, second = codes[: len(a)], codes[len(a) :]
            return scripts.bradley_terry_newton(scripts.wins_by_bincount(first, second, result, len(index)))

        return Entry(call)

    def column(self, values):
        import pandas

        return pandas.Series(values)

    def reference(self):
        games = list(zip(self.a.tolist(), self.b.tolist(), self.result.tolist(), strict=True))
        return Entry(lambda: reference.bradley_terry_games(self.n, games, 0), np.array)


class Arena(NamedGames):
    name, target, n_players, n_games = "rate-arena", 10, 200, 2_000_000


class League(NamedGames):
    name, target, n_players, n_games, reference_scale = "rate-league", 2, 20, 380, 1

    def column(self, values):
        return values.tolist()


class ManyPlayers(Row):
    reach, reference_scale = None, 0.001

    def __init__(self, rng, scale):
        self.n = int(100_000 * scale)
        self.a, self.b, self.result = play(rng, self.n, 20 * self.n, self.reach and max(2, int(self.reach * scale)))
        self.matrix = results_matrix(self.a, self.b, self.result, self.n)

    def ours(self):
        def call():
            return sr.rate(sr.Comparisons.from_games(self.a, self.b, self.result), self.method, self.prior)

        return Entry(call, lambda rated: rated.values)

    def reference(self):
        lists = self.matrix.toarray().tolist()
        return Entry(lambda: reference.rate(lists, self.method, self.prior), np.array)


class SparseBradleyTerry(ManyPlayers):
    name, target, method, prior = "rate-sparse", 10, "bradley_terry", 1

    def check(self, levels):
        surprise = self.result - expit(levels[self.a] - levels[self.b])
        excess = np.bincount(self.a, surprise, self.n) - np.bincount(self.b, surprise, self.n)
        virtual = 0.0
        for _ in range(20):  # the virtual player wins as many games as expected, too
            virtual += np.tanh((levels - virtual) / 2).mean() * 2.4
        assert abs(excess - np.tanh((levels - virtual) / 2)).max() < 1e-7

    def script_newton_cg(self):
        return Entry(lambda: scripts.bradley_terry_cg(self.a, self.b, self.result, self.n))

    def peer_sklearn(self):
        from sklearn.linear_model import LogisticRegression

        rows, ones = np.arange(len(self.a)), np.ones(len(self.a))
        sides = [sparse.csr_array((ones, (rows, side)), shape=(len(rows), self.n)) for side in (self.a, self.b)]
        design = sparse.csr_matrix(sparse.vstack([sides[0] - sides[1], sparse.eye(self.n), sparse.eye(self.n)]))
        outcomes = np.concatenate([self.result, np.ones(self.n), np.zeros(self.n)])
        model = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cg", tol=1e-13)
        return Entry(lambda: model.fit(design, outcomes), lambda fit: fit.coef_[0])

    def reference(self):
        games = list(zip(self.a.tolist(), self.b.tolist(), self.result.tolist(), strict=True))
        return Entry(lambda: reference.bradley_terry_games(self.n, games, 1), np.array)


class SparseSinkhorn(ManyPlayers):
    name, target, method, prior = "rate-sinkhorn", 3, "sinkhorn", 1

    def iterate(self, A, tol):
        constant, col = 1 / (self.n - 1), np.ones(self.n)
        while True:
            row = 1 / (A @ col + constant * col.sum() + (1 - constant) * col)
            previous, col = col, 1 / (row @ A + constant * row.sum() + (1 - constant) * row)
            if abs(previous / col - 1).max() <= tol:
                return col / row

    def check(self, ratings):
        assert np.ptp(np.log(ratings / self.iterate(self.matrix, 1e-13))) < 2e-8

    def script_loop(self):
        return Entry(lambda: self.iterate(results_matrix(self.a, self.b, self.result, self.n), 1e-9))


class LeastSquares(ManyPlayers):
    name, target, method, prior, reach = "methods-least-squares", 4, "least_squares", 0, 500

    def solve(self, A, tol):
        matches = A + A.T
        degrees = matches.sum(axis=1)
        laplacian = sparse.diags(degrees) - matches
        return cg(laplacian, A.sum(axis=1) - A.sum(axis=0), rtol=tol, M=sparse.diags(1 / degrees))[0]

    def check(self, values):
        if not hasattr(self, "expected"):
            self.expected = self.solve(self.matrix, 1e-13)
        assert np.ptp(values - self.expected) < 2e-8

    def script_cg(self):
        return Entry(lambda: self.solve(results_matrix(self.a, self.b, self.result, self.n), 1e-10))


class Rankings(Row):
    name, target = "rank-plackett-luce", 8

    def __init__(self, rng, scale):
        self.n, count = int(1000 * scale), int(100_000 * scale)
        entrants = rng.integers(self.n, size=(count, 1)) + rng.integers(1, self.n // 10, (count, 10)).cumsum(axis=1)
        entrants = rng.permutation(self.n)[entrants % self.n]
        performances = rng.normal(size=self.n)[entrants] + rng.gumbel(size=entrants.shape)
        self.orders = np.take_along_axis(entrants, np.argsort(-performances, axis=1), axis=1)

    def check(self, levels):
        expected = scripts.plackett_luce_anderson(self.orders, self.n, 1e-12)
        assert np.ptp(levels - expected) < 1e-7

    def ours(self):
        return Entry(lambda: sr.rate(sr.Comparisons.from_ballots(self.orders), "plackett_luce").values)

    def script_anderson(self):
        return Entry(lambda: scripts.plackett_luce_anderson(self.orders, self.n, 1e-8))

    def peer_choix(self):
        import choix

        orders = self.orders.tolist()
        return Entry(lambda: choix.ilsr_rankings(self.n, orders), may_hang=True)
