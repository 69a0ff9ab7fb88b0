"""Times each call of the ratings interface at several sizes, with its peers and one read of the input beside it.

Run it as ``python bench/breadth_ratings.py [words that a call's name must contain]``. The columns are players by games.
A line that stands out from its neighbours, or grows faster than the games, is a gap to close.
"""

import contextlib
import io
import sys
from functools import partial

import numpy as np
import pandas
import polars
import pyarrow
from breadth import seconds
from rows_ratings import play

import sinkrank as sr
from sinkrank.ratings.models.table import MODELS

SIZES = (8, 300), (200, 100_000), (200, 1_000_000), (50_000, 1_000_000)
RESAMPLES = 20
from_games = sr.Comparisons.from_games
COLUMNS = {
    "list": lambda names: names.tolist(),
    "numpy str": lambda names: names.astype(str),
    "numpy object": lambda names: names,
    "pandas": pandas.Series,
    "categorical": partial(pandas.Series, dtype="category"),
    "polars": lambda names: polars.Series(names.tolist()),
    "polars categorical": lambda names: polars.Series(names.tolist(), dtype=polars.Categorical),
    "arrow": pyarrow.array,
    "arrow dictionary": lambda names: pyarrow.array(names).dictionary_encode(),
}
IDS = {
    "ids": lambda ids: ids,
    "int32 ids": lambda ids: ids.astype(np.int32),
    "huge ids": lambda ids: ids * 10**13 + 7,
    "float ids": lambda ids: ids.astype(float),
    "list of ids": lambda ids: ids.tolist(),
}


def calls(n, m):
    """Yield each call's name and a function that prepares it. Results cache their parts, so each call starts afresh."""
    rng = np.random.default_rng(0)
    a, b, result = play(rng, n, m)
    result[rng.random(m) < 0.1] = 0.5
    names, style = np.array([f"player-{k:05}" for k in range(n)], object), rng.normal(size=(m, 3))
    goals, ballots = rng.poisson(1.4, (2, m)), rng.permuted(np.tile(np.arange(8), (m // 8, 1)), axis=1)
    games, styled = from_games(a, b, result), from_games(a, b, result, covariates=style)
    clustered = from_games(a, b, result, cluster=np.arange(m) // 10)

    def fresh(made):
        return type(made)(**{name: getattr(made, name) for name in made.__dataclass_fields__})

    def on(made, action):
        return lambda: action(fresh(made))

    def on_ratings(action, data=games, method="bradley_terry"):
        return lambda: on(sr.rate(data, method), action)

    def drawn(picture):
        return lambda data: picture(data).savefig(io.BytesIO(), format="raw")

    yield "one read", lambda: lambda: (a.max(), b.max(), result.sum())
    for name, form in COLUMNS.items():
        yield f"from_games {name}", lambda f=form: partial(from_games, f(names[a]), f(names[b]), result)
    for name, form in IDS.items():
        yield f"from_games {name}", lambda f=form: partial(from_games, f(a), f(b), result)
    yield "from_games peer: factorize", lambda: partial(pandas.factorize, names[np.append(a, b)])
    yield "from_games peer: factorize ids", lambda: partial(pandas.factorize, np.append(a, b) * 10**13)
    yield "from_games covariates", lambda: partial(from_games, a, b, result, neutral=a < 3, covariates=style)
    for rule in ("result", "points"):
        yield f"from_scores {rule}", lambda rule=rule: partial(sr.Comparisons.from_scores, a, b, *goals, rule)
    yield "from_matrix", lambda: partial(sr.Comparisons.from_matrix, games.matrix(), names)
    yield "from_ballots array", lambda: partial(sr.Comparisons.from_ballots, ballots)
    yield "from_ballots lists", lambda: partial(sr.Comparisons.from_ballots, names[ballots].tolist())
    yield "games +", lambda: partial(games.__add__, from_games(a + 1, b + 1, result))
    yield "games matrix", lambda: on(games, sr.Comparisons.matrix)
    for function in (sr.leagues, sr.bridge_players, sr.condorcet_winner):
        yield f"games {function.__name__}", partial(on, games, function)
    yield "rate", lambda: on(games, sr.rate)
    yield "rate sinkhorn", lambda: on(games, partial(sr.rate, method="sinkhorn"))
    yield "rate by_league", lambda: on(games, partial(sr.rate, by_league=True))
    yield "rate advantage", lambda: on(games, partial(sr.rate, advantage=True))
    yield "rate covariates", lambda: on(styled, sr.rate)
    yield "rate in groups of 20", lambda: on(from_games(a, a - a % 20 + b % 20, result), sr.rate)
    yield "rate peer: evalica", lambda: by_evalica(a, b, result) if n < 1000 else None
    yield "rate peer: choix", lambda: by_choix(n, a, b, result) if m <= 100_000 else None
    yield "rate peer: scikit-learn covariates", lambda: by_sklearn(n, a, b, result, style)
    yield "ratings print", on_ratings(str)
    yield "ratings print effects", on_ratings(str, styled)
    for name in ("to_frame", "elo"):
        yield f"ratings {name}", on_ratings(getattr(sr.Ratings, name))
    for name in ("log_likelihood", "deviance"):
        yield f"ratings {name}", on_ratings(lambda r, name=name: getattr(r, name))
    yield "ratings win_probability, one", lambda: partial(sr.rate(games).win_probability, 0, 1)
    yield "ratings win_probability, all", on_ratings(lambda r: r.win_probability(a, b))
    for label, data in {"": games, " covariates": styled, " clusters": clustered}.items():
        for kind in ("fisher", "sandwich", "bootstrap"):
            yield f"intervals {kind}{label}", on_ratings(lambda r, k=kind: r.intervals(0.95, k, RESAMPLES), data)
    yield "intervals probability_better", lambda: partial(sr.rate(games).intervals().probability_better, a[:99], b[:99])
    for method in MODELS:
        yield f"bootstrap {method}", on_ratings(lambda r: r.intervals(0.95, "bootstrap", RESAMPLES), games, method)
    yield "evaluate", lambda: on(games, sr.evaluate)
    yield "compare", lambda: on(games, sr.compare)
    for picture in (sr.plot.leaderboard, sr.plot.head_to_head):
        yield f"plot {picture.__name__}", on_ratings(drawn(picture))
    yield "plot ranks", lambda: partial(drawn(sr.plot.ranks), sr.compare(games))
    for picture in (sr.plot.balancing, sr.plot.block_form):
        yield f"plot {picture.__name__}", lambda p=picture: partial(drawn(p), games.matrix() + games.matrix().T)
    for axiom in ("ANO", "INV", "HTV", "BPI", "SCM", "condorcet_winner"):
        yield (
            f"check {axiom}",
            lambda x=axiom: partial(sr.axioms.check, "bradley_terry", x, games) if n < 1000 else None,
        )
    for axiom in (*sr.axioms.AXIOMS, *sr.axioms.PARADOXES):
        yield f"search {axiom}", lambda x=axiom: partial(sr.axioms.search, "score", x, trials=100) if n < 10 else None


def by_evalica(a, b, result):
    import evalica

    winners = np.array([evalica.Winner.Y, evalica.Winner.Draw, evalica.Winner.X], object)[(2 * result).astype(int)]
    return partial(evalica.bradley_terry, a.tolist(), b.tolist(), winners.tolist())


def by_choix(n, a, b, result):
    import choix

    return partial(choix.ilsr_pairwise, n, np.where(result == 1, [a, b], [b, a]).T[result != 0.5].tolist())


def by_sklearn(n, a, b, result, covariates):
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    players = sparse.eye_array(n, format="csr")
    design = sparse.hstack([players[a] - players[b], sparse.csr_array(covariates)], format="csr")
    return partial(LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-10).fit, design, result > 0.5)


def main():
    print(f"{'milliseconds':36}", *(f"{f'{n}x{m}':>14}" for n, m in SIZES))
    for row in zip(*(calls(n, m) for n, m in SIZES), strict=True):
        if any(word in row[0][0] for word in ["one read", *(sys.argv[1:] or [""])]):
            with contextlib.suppress(ImportError):
                prepared = (prepare() for _, prepare in row)
                cells = [f"{1e3 * seconds(call):14.3f}" if call else f"{'-':>14}" for call in prepared]
                print(f"{row[0][0]:36}", *cells, flush=True)


if __name__ == "__main__":
    main()
