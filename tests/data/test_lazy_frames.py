"""A lazy frame gives the games that the same rows give eagerly, and only its table of pairs leaves the engine."""

from collections import Counter

import numpy as np
import pytest
from shell import INPUTS

from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError

pytestmark = pytest.mark.no_sanitizer  # the time goes to other libraries

pd = pytest.importorskip("pandas")

N_ROWS = 3000


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    loopback_only = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(**options, **loopback_only) as local, distributed.Client(local) as client:
        yield client


@pytest.fixture(scope="module")
def spark():
    """With the dependency group of this name, and Java."""
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    loopback_only = {"ui.enabled": "false", "driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1"}
    for name, value in (loopback_only | {"sql.shuffle.partitions": "2", "ui.showConsoleProgress": "false"}).items():
        builder.config(f"spark.{name}", value)
    with builder.getOrCreate() as engine:
        yield engine


@pytest.fixture(params=["polars", "duckdb", "dask", pytest.param("spark", marks=pytest.mark.no_sanitizer)])
def lazy(request):
    if request.param == "spark":
        engine, arrow = request.getfixturevalue("spark"), pytest.importorskip("pyarrow")
        return lambda frame: engine.createDataFrame(arrow.Table.from_pandas(frame, preserve_index=False))
    engine = pytest.importorskip("dask.dataframe" if request.param == "dask" else request.param)
    if request.param == "dask":
        request.getfixturevalue("cluster")
        return lambda frame: engine.from_pandas(frame, npartitions=4)
    if request.param == "polars":
        return lambda frame: engine.from_pandas(frame).lazy()
    return engine.connect().from_df


@pytest.fixture
def log(rng):
    home, away = np.array(["Ann", "Bo", "Cy", "NA"])[rng.integers(4, size=(2, N_ROWS))]
    scores = np.where(rng.random(N_ROWS) < 0.05, np.nan, rng.integers(30, size=(2, N_ROWS)))
    others = {"w": rng.integers(9, size=N_ROWS) / 4, "neutral": rng.random(N_ROWS) < 0.5}
    verdicts = rng.choice(np.array(["H", "D", "A", None]), size=N_ROWS)
    return pd.DataFrame({"home": home, "away": away, "x": scores[0], "y": scores[1], "FTR": verdicts} | others)


def outcomes(games):
    totals, rows = Counter(), games.games
    for *key, weight in zip(rows.a, rows.b, rows.result, rows.neutral, rows.weight, strict=True):
        totals[tuple(key)] += weight
    return +totals


@pytest.mark.parametrize(
    ("choices", "rows_per_pair"),
    [
        ({}, 6),
        ({"score_a": "x", "score_b": "y", "weight": "w"}, 6),
        ({"score_a": "x", "score_b": "y", "rule": "points"}, 4),
        ({"score_a": "x", "score_b": "y", "rule": "points", "weight": "w"}, 36),
    ],
)
def test_the_engine_sums_by_pair_and_keeps_draws_apart(lazy, log, choices, rows_per_pair):
    ours, eager = Comparisons.from_frame(lazy(log), **choices), Comparisons.from_frame(log, **choices)
    assert (ours.summary(), ours.reading) == (eager.summary(), eager.reading)
    assert ours.unplayed > 0
    assert outcomes(ours) == outcomes(eager)
    assert len(ours.games) <= 12 * rows_per_pair


@pytest.mark.parametrize(
    ("column", "value"), [("w", -0.25), ("w", np.nan), ("x", np.inf), ("y", np.nan), ("home", None)]
)
def test_one_bad_cell_is_not_lost_in_a_sum(lazy, log, column, value):
    log = log.dropna().reset_index(drop=True)
    log.loc[7, column] = value
    with pytest.raises(InputError, match=f"in one or more rows: '{column}' is"):
        Comparisons.from_frame(lazy(log), score_a="x", score_b="y", weight="w")


def test_a_lazy_frame_is_taken_wherever_games_are(lazy):
    frame = pd.DataFrame({"winner": [1, 2, 1, 1], "loser": [2, 1, 2, 2], "count": [1, 2, 3, 4]})
    assert as_comparisons(lazy(frame)).matrix().toarray().tolist() == [[0, 8], [2, 0]]


@pytest.mark.parametrize(
    "name",
    ["status_codes", "played_flag", "minus_one", "namesakes", "neutral_location", "abandoned_tennis", "cems_like"],
)
def test_the_engine_keeps_the_evidence_on_each_row(lazy, name):
    frame = pd.read_csv(INPUTS / f"{name}.csv")
    ours, eager = Comparisons.from_frame(lazy(frame)), Comparisons.from_frame(frame)
    assert (ours.summary(), ours.players) == (eager.summary(), eager.players)
    assert (ours.matrix() != eager.matrix()).nnz == 0


def test_a_heading_may_have_a_dot(lazy):
    frame = pd.DataFrame({"home.team": ["x", "x"], "away.team": ["y", "y"], "home.wins": [4, 1], "away.wins": [3, 0]})
    assert Comparisons.from_frame(lazy(frame)).matrix().toarray().tolist() == [[0, 5], [3, 0]]


def test_the_rows_can_be_kept_and_chosen(lazy):
    frame = pd.DataFrame({"winner": [*"xxyx"], "loser": [*"yyxy"], "season": [1, 1, 1, 2]})
    assert Comparisons.from_frame(lazy(frame), summed=False).games.a.tolist() == [0, 0, 1, 0]
    assert Comparisons.from_frame(lazy(frame), where={"season": 1}).matrix().toarray().tolist() == [[0, 2], [1, 0]]


def test_both_workers_share_the_summing(cluster, log):
    import dask.dataframe
    import distributed

    workers = list(cluster.nthreads())
    halves = [cluster.scatter(log.iloc[k::2], workers=[worker]) for k, worker in enumerate(workers)]
    with distributed.get_task_stream(cluster) as stream:
        games = Comparisons.from_frame(dask.dataframe.from_delayed(halves, meta=log[:0]))
    assert outcomes(games) == outcomes(Comparisons.from_frame(log))
    assert len(workers) == 2
    assert {task["worker"] for task in stream.data} == set(workers)
