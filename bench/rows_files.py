"""From a file to ratings."""

import tempfile
from pathlib import Path

import numpy as np
from contest import Entry, Row

import sinkrank as sr


class Csv(Row):
    """Read and rate an Arena-style log: ids, long model names, verdicts in words, and columns that do not matter."""

    name, target = "files-csv", 5

    def __init__(self, rng, scale):
        import pyarrow
        import pyarrow.csv

        n_games, n_models = max(int(3_000_000 * scale), 20_000), 200
        self.names = np.array([f"model-{k:03d}-{'instruct' if k % 3 else 'chat'}" for k in range(n_models)])
        skill = rng.normal(size=n_models)
        a = rng.integers(n_models, size=n_games)
        b = (a + rng.integers(1, n_models, size=n_games)) % n_models
        verdict = (rng.random(n_games) > 1 / (1 + np.exp(skill[b] - skill[a]))).astype(int)
        verdict = np.where(rng.random(n_games) < 0.2, rng.integers(2, 4, size=n_games), verdict)
        share = np.array([1, 0, 0.5, 0.5])[verdict]
        self.wins = np.zeros((n_models, n_models))
        np.add.at(self.wins, (a, b), share)
        np.add.at(self.wins, (b, a), 1 - share)

        names = pyarrow.array(self.names)
        columns = {
            "question_id": rng.integers(10**9, size=n_games),
            "model_a": names.take(a),
            "model_b": names.take(b),
            "winner": pyarrow.array(["model_a", "model_b", "tie", "tie (bothbad)"]).take(verdict),
            "tstamp": 1_700_000_000 + np.arange(n_games),
        }
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "battles.csv"
        pyarrow.csv.write_csv(pyarrow.table(columns), self.path, pyarrow.csv.WriteOptions(quoting_style="none"))

    def ours(self):
        return Entry(
            lambda: sr.rate(self.path), lambda ratings: dict(zip(ratings.players, ratings.values, strict=True))
        )

    def peer_pandas_evalica(self):
        import evalica
        import pandas

        draw = evalica.Winner.Draw
        winners = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": draw, "tie (bothbad)": draw}

        def read_and_rate():
            frame = pandas.read_csv(self.path, engine="pyarrow", usecols=["model_a", "model_b", "winner"])
            return evalica.bradley_terry(frame["model_a"], frame["model_b"], frame["winner"].map(winners))

        return Entry(read_and_rate, lambda fit: np.log(fit.scores).to_dict())

    def check(self, answer):
        """At the maximum of the likelihood, each model's expected score is its actual score."""
        skill = np.array([answer[name] for name in self.names])
        expected = ((self.wins + self.wins.T) / (1 + np.exp(skill - skill[:, None]))).sum(axis=1)
        np.testing.assert_allclose(expected, self.wins.sum(axis=1), rtol=1e-4)
