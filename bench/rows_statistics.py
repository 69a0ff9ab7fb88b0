"""Intervals and covariates.

arena-rank pins its own dependencies, so it runs in the interpreter named by ``ARENA_RANK_PYTHON``.
"""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import scripts
from contest import Entry, Row

import sinkrank as sr
from sinkrank.reference import uncertainty as reference


class Battles(Row):
    """Named players of normal strength who meet at random; one game in ten is a draw."""

    n_players: int
    n_games: int
    effects = np.empty(0)

    def __init__(self, rng, scale):
        import pandas

        self.n, m = max(6, round(self.n_players * min(scale, 1) ** 0.5)), round(self.n_games * scale)
        self.names = np.array([f"model-{k:03}" for k in range(self.n)], object)
        self.a = rng.integers(self.n, size=m)
        self.b = (self.a + rng.integers(1, self.n, size=m)) % self.n
        strengths, self.covariates = rng.normal(0, 0.7, self.n), rng.normal(size=(m, len(self.effects)))
        lead = strengths[self.a] - strengths[self.b] + self.covariates @ self.effects
        self.result = np.where(rng.random(m) < 0.1, 0.5, rng.logistic(size=m) < lead)
        self.features = [f"style_{k}" for k in range(len(self.effects))]
        columns = {"model_a": self.names[self.a], "model_b": self.names[self.b], "result": self.result}
        self.frame = pandas.DataFrame(columns | dict(zip(self.features, self.covariates.T, strict=True)))

    def rate(self):
        frame = self.frame
        covariates = frame[self.features] if self.features else None
        return sr.rate(sr.Comparisons.from_games(frame.model_a, frame.model_b, frame.result, covariates=covariates))

    def codes(self):
        import pandas

        return pandas.concat([self.frame.model_a, self.frame.model_b]).factorize(sort=True)[0].reshape(2, -1)

    def rows(self):
        columns = self.a, self.b, self.result, np.ones(len(self.a)), self.covariates
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def sandwich(self, x):
        """The Newton step from levels and effects x, and their standard errors, by sparse matrix algebra."""
        from scipy import sparse

        players = sparse.eye_array(self.n, format="csr")
        design = sparse.hstack([players[self.a] - players[self.b], sparse.csr_array(self.covariates)], format="csr")
        chances = 1 / (1 + np.exp(-(design @ x)))
        residuals = self.result - chances
        hessian, middle = ((design.T @ (design * w[:, None])).toarray() for w in (chances - chances**2, residuals**2))
        inverse = np.linalg.pinv(hessian, 1e-10, hermitian=True)
        return inverse @ (design.T @ residuals), np.sqrt((inverse @ middle @ inverse).diagonal())


class Bootstrap(Battles):
    name, target, n_players, n_games, resamples = "stats-bootstrap", 200, 60, 100_000, 200

    def ours(self):
        return Entry(
            lambda: self.rate().intervals(method="bootstrap", resamples=self.resamples), lambda i: i.standard_error
        )

    def peer_evalica(self):
        import evalica

        winners = self.frame.result.map({1.0: evalica.Winner.X, 0.0: evalica.Winner.Y, 0.5: evalica.Winner.Draw})
        columns = self.frame.model_a.tolist(), self.frame.model_b.tolist(), winners.tolist()

        def call():
            options = {"n_resamples": self.resamples, "bootstrap_method": "percentile", "random_state": 0}
            return evalica.bootstrap(evalica.bradley_terry, *columns, **options)

        def read(answer):
            logs = np.log(answer.distribution[self.names].to_numpy())
            return (logs - logs.mean(axis=1, keepdims=True)).std(axis=0)

        return Entry(call, read)

    def script_multinomial(self):
        """Resample the counts of each pairing and outcome, and not the rows."""
        n, rng = self.n, np.random.default_rng(0)

        def call():
            a, b = self.codes()
            counts = np.bincount((a * n + b) * 3 + (2 * self.frame.result.to_numpy()).astype(int), minlength=3 * n * n)
            fits = []
            for drawn in rng.multinomial(len(a), counts / len(a), self.resamples).reshape(-1, n, n, 3):
                fits.append(scripts.bradley_terry_newton(drawn @ [0, 0.5, 1] + (drawn @ [1, 0.5, 0]).T))
            return np.std(fits, axis=0)

        return Entry(call)

    def reference(self):
        rows = self.rows()
        return Entry(lambda: reference.bootstrap(self.n, rows, self.resamples), lambda draws: np.std(draws, axis=0))

    def check(self, errors):
        ratios = errors / self.sandwich(self.rate().values)[1]
        assert abs(ratios - 1).max() < 0.25
        assert abs(ratios.mean() - 1) < 0.07


class Covariates(Battles):
    name, target, n_players, n_games, reference_scale = "stats-covariates", 10, 200, 2_000_000, 0.002
    effects = np.array([0.3, 0.1, -0.05, 0.02])

    def ours(self):
        def read(intervals):
            return np.append(intervals.values, intervals.ratings.effects), intervals.standard_error

        return Entry(lambda: self.rate().intervals(method="sandwich"), read)

    def script_newton(self):
        n = self.n

        def gram(a, b, columns, weights):
            pairs, weighted = np.bincount(a * n + b, weights, n * n).reshape(n, n), columns * weights
            border = np.array([np.bincount(a, row, n) - np.bincount(b, row, n) for row in weighted])
            laplacian = np.diag((pairs + pairs.T).sum(axis=1)) - pairs - pairs.T
            return np.block([[laplacian, border.T], [border, weighted @ columns.T]])

        def call():
            (a, b), result, columns = self.codes(), self.frame.result.to_numpy(), self.frame[self.features].to_numpy().T
            x, step = np.zeros(n + len(columns)), np.ones(1)
            while abs(step).max() > 1e-5:
                chances = 1 / (1 + np.exp(x[b] - x[a] - x[n:] @ columns))
                errors, inverse = result - chances, np.linalg.pinv(gram(a, b, columns, chances - chances**2), 1e-10)
                step = inverse @ np.append(np.bincount(a, errors, n) - np.bincount(b, errors, n), columns @ errors)
                x += step
            return x, np.sqrt((inverse @ gram(a, b, columns, errors**2) @ inverse).diagonal()[:n])

        return Entry(call)

    def peer_arena_rank(self):
        if not (python := os.environ.get("ARENA_RANK_PYTHON")):
            raise ImportError("set ARENA_RANK_PYTHON to an interpreter that has arena-rank")
        columns = (
            self.names.tolist(),
            self.a.tolist(),
            self.b.tolist(),
            self.result.tolist(),
            self.covariates.T.tolist(),
        )
        command, games, answers = [python, Path(__file__).with_name("time_arena_rank.py")], pickle.dumps(columns), []

        def call():  # the other process makes its own warm-up run, so once is enough
            if not answers:
                answers.append(
                    pickle.loads(subprocess.run(command, input=games, capture_output=True, check=True).stdout)
                )
            return answers[0]

        return Entry(call, lambda answer: map(np.array, answer[1:]), own_seconds=lambda answer: answer[0])

    def reference(self):
        rows = self.rows()
        return Entry(
            lambda: (reference.fit(self.n, rows), reference.variances(self.n, rows, range(len(rows)))),
            lambda answer: (np.array(answer[0]), np.sqrt(answer[1][: self.n])),
        )

    def check(self, answer):
        x, errors = answer
        step, expected = self.sandwich(x)
        assert abs(step).max() < 1e-3
        assert abs(errors / expected[: self.n] - 1).max() < 0.01
