"""Ratings over time, from columns in pandas. The first two rows need the public tennis results."""

import numpy as np
import pytest
from contest import Entry, Row
from datasets import PUBLIC_DATA
from rows_ratings import play
from scipy.special import expit

import sinkrank as sr

POINTS = 400 / np.log(10)
DRIFT, YEAR = 71.5, 365.25


class WholeHistory(Row):
    name, target = "time-whole-history", 50

    def __init__(self, rng, scale):
        import pandas

        if not PUBLIC_DATA.is_dir():
            pytest.skip("the public data sets are not beside this checkout")
        rows = pandas.read_csv(PUBLIC_DATA / "games" / "atp_singles.csv.gz", parse_dates=["date"])
        self.rows = rows = rows[rows.winner != rows.loser].tail(int(scale * len(rows)))
        self.days = (rows.date - rows.date.min()).dt.days.to_numpy()

    def check(self, elo):
        """The gradient of the log-posterior vanishes. The ratings go by name and then by date."""
        players = np.unique(np.concatenate([self.rows.winner, self.rows.loser]).astype(str), return_inverse=True)[1]
        keys, nodes = np.unique(players * 10**6 + np.tile(self.days, 2), return_inverse=True)
        (winners, losers), levels = nodes.reshape(2, -1), elo / POINTS
        residuals = expit(levels[losers] - levels[winners])
        gradient = np.bincount(winners, residuals, len(keys)) - np.bincount(losers, residuals, len(keys))
        is_first = np.diff(keys // 10**6, prepend=-1) != 0
        pulls = np.where(is_first[1:], 0, np.diff(levels) / (np.diff(keys) * (DRIFT / POINTS) ** 2 / YEAR))
        gradient += np.append(pulls, 0) - np.append(0, pulls) + is_first * (1 - 2 * expit(levels))
        assert abs(gradient).max() < 1e-4

    def ours(self):
        def call():
            games = sr.Comparisons.from_games(self.rows.winner, self.rows.loser, date=self.rows.date)
            return sr.whole_history(games, drift=DRIFT)

        return Entry(call, lambda history: history.elo - 1500)

    def peer_whr(self):
        import whr

        games = [
            [a, b, "B", day] for a, b, day in zip(self.rows.winner, self.rows.loser, self.days.tolist(), strict=True)
        ]

        def call():
            base = whr.Base(w2=DRIFT**2 / YEAR, virtual_games=2)
            base.create_games(games)
            base.iterate(50)
            return base

        return Entry(
            call, lambda base: np.array([e[1] for _, entries in sorted(base.get_ordered_ratings()) for e in entries])
        )


class Tracking(WholeHistory):
    """whr gives no forecasts, so it is held to its own equations."""

    name, target = "time-track", 4

    def check(self, answer):
        if not isinstance(answer, sr.Track):
            return super().check(answer)
        assert -np.log(answer.forecasts[self.rows.date >= "2015-01-01", 0]).mean() < 0.61

    def ours(self):
        def call():
            rows = self.rows
            columns = {"date": rows.date, "margin": rows.margin, "context": rows.surface}
            return sr.track(sr.Comparisons.from_games(rows.winner, rows.loser, **columns), progress=False)

        return Entry(call)


class Elo(Row):
    name, target, k = "time-elo", 12, 20

    def __init__(self, rng, scale):
        self.names = np.array([f"player-{k:05}" for k in range(max(2, int(10_000 * scale)))], object)
        self.a, self.b, self.result = play(rng, len(self.names), 200 * len(self.names))

    def check(self, elo):
        expected = [1500.0] * len(self.names)
        for a, b, result in zip(self.a.tolist(), self.b.tolist(), self.result.tolist(), strict=True):
            step = self.k * (result - 1 / (1 + 10 ** ((expected[b] - expected[a]) / 400)))
            expected[a] += step
            expected[b] -= step
        assert abs(elo - expected).max() < 1e-6

    def ours(self):
        import pandas

        a, b, result = map(pandas.Series, (self.names[self.a], self.names[self.b], self.result))
        return Entry(lambda: sr.track(sr.Comparisons.from_games(a, b, result), "elo", k=self.k).ratings().elo())

    def peer_evalica(self):
        import evalica

        a, b = self.names[self.a].tolist(), self.names[self.b].tolist()
        winners = [evalica.Winner.X if share else evalica.Winner.Y for share in self.result.tolist()]
        return Entry(
            lambda: evalica.elo(a, b, winners, initial=1500, k=self.k), lambda fit: fit.scores[self.names].to_numpy()
        )
