"""Layouts and verdicts, through eager frames. Files and lazy frames share this logic."""

import numpy as np
import pytest

from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FIRST, SECOND = ["Ann", "Bo", "Cy"], ["Bo", "Cy", "Ann"]
WIN_DRAW_LOSS = [[0, 1, 1], [0, 0, 0.5], [0, 0.5, 0]]


@pytest.fixture(
    params=[pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch], ids=["pandas", "polars", "arrow", "batch"]
)
def make(request):
    return request.param


def games_of(columns, **choices):
    return Comparisons.from_frame(pd.DataFrame(columns), **choices)


def wins(games):
    return games.matrix().toarray().tolist()


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ("a", "b", {"result": [1.0, 0.5, 0.0]}),
        ("White", "Black", {"Result": ["1-0", "1/2-1/2", "0-1"]}),
        ("white", "black", {"result": ["1 \u2013 0", "½-½", "0:1"]}),
        ("white", "black", {"winner": ["white", "draw", "black"]}),
        ("HomeTeam", "AwayTeam", {"FTR": ["H", "D", "A"]}),
        ("home", "away", {"result": ["1", "X", "2"]}),
        ("Home Team", "AWAY_TEAM", {"Score": ["1-3", "2-2", "10-0"]}),  # the away side's column comes first
        ("left", "right", {"winner": ["left", "tie", "right"]}),
        ("model_a", "model_b", {"winner": ["Model_A", "tie (bothbad)", "model b"]}),
        ("model_a", "model_b", {"winner": ["A", "both bad", "B"]}),
        ("model_a", "model_b", {"winner_model_a": [1, 0, 0], "winner_model_b": [0, 0, 1], "winner_tie": [0, 1, 0]}),
        ("player1", "player2", {"winner": ["Ann", "draw", " ann"]}),
        ("player", "opponent", {"outcome": ["W", "D", "L"]}),
        ("team1", "team2", {"score1": [2, 1, -1], "score2": [0, 1, 4]}),
        ("home", "visitor", {"visitor_pts": [0.5, 1, 4], "home_pts": [2.5, 1, 3]}),
        ("HomeTeam", "AwayTeam", {"FTHG": [2, 1, 0], "FTAG": [0, 1, 4], "FTR": ["H", "D", "A"], "HTHG": [0, 0, 0]}),
        ("home.team", "away.team", {"home.wins": [1, 0, 0], "away.wins": [0, 0, 1], "draws": [0, 1, 0]}),
    ],
)
def test_usual_layouts_need_no_keywords(make, a, b, outcome):
    games = as_comparisons(make({b: SECOND, "date": [1, 2, 3], a: FIRST} | outcome))
    assert games.players == ("Ann", "Bo", "Cy")
    assert wins(games) == WIN_DRAW_LOSS
    assert games.games.has_sides == (b != "opponent")
    assert games.games.weight[games.games.result == 0.5].sum() == 1
    assert games.reading.startswith(f"{a!r} against {b!r}")


def test_winner_and_loser_have_no_sides_and_prefer_names_to_ids(make):
    ids = {"winner_id": [1, 2, 1], "loser_id": [2, 3, 3]}
    names = {"winner_name": ["Ann", "Bo", "Ann"], "loser_name": ["Bo", "Cy", "Cy"]}
    for draws in ({"draw": [False, True, False]}, {"result": ["KO", "Draw", "points"]}):
        games = Comparisons.from_frame(make(ids | names | draws))
        assert (games.players, wins(games), games.games.has_sides) == (("Ann", "Bo", "Cy"), WIN_DRAW_LOSS, False)
    assert Comparisons.from_frame(make(ids)).players == (1, 2, 3)


def test_keywords_give_what_from_games_gives(make, rng):
    a, b = rng.integers(6, size=(2, 200))
    share, weight, judge = rng.integers(3, size=200) / 2, rng.random(200), rng.integers(9, size=200)
    neutral, length = rng.random(200) < 0.3, rng.normal(size=200)
    frame = make({"p": a, "q": b, "s": share, "w": weight, "judge": judge, "away": neutral, "length": length})
    ours = Comparisons.from_frame(
        frame, a="p", b="Q", result="s", weight="w", cluster="judge", neutral="away", covariates="length"
    )
    theirs = Comparisons.from_games(
        a, b, share, weight=weight, cluster=judge, neutral=neutral, covariates={"length": length}
    )
    assert (ours.players, ours.self_games) == (theirs.players, theirs.self_games)
    for name, column in vars(theirs.games).items():
        np.testing.assert_array_equal(getattr(ours.games, name), column, err_msg=name)


@pytest.mark.parametrize("outcome", [{"FTR": ["H", "D", "A"]}, {"home_score": [1, 0, 0], "away_score": [0, 0, 1]}])
def test_naming_the_away_side_first_does_not_reverse_the_results(outcome):
    assert wins(games_of({"home": FIRST, "away": SECOND} | outcome, a="away", b="home")) == WIN_DRAW_LOSS


def test_a_is_the_away_side_or_the_first_side_as_the_header_suggests():
    assert wins(games_of({"home": ["x"], "away": ["y"], "result": ["A"]})) == [[0, 0], [1, 0]]
    assert wins(games_of({"item_a": ["x"], "item_b": ["y"], "result": ["A"]})) == [[0, 1], [0, 0]]
    with pytest.raises(InputError, match="two readings"):
        games_of({"left": ["x"], "right": ["y"], "result": ["A"]})


def test_a_winner_that_may_be_a_name_or_a_side_is_settled_by_the_keyword():
    columns = {"a": ["B"], "b": ["A"], "winner": ["A"]}
    with pytest.raises(InputError, match=r"row 0 .*two readings.*result= \(--result\).*winner= \(--winner\)"):
        games_of(columns)
    assert wins(games_of(columns, winner="winner")) == [[0, 1], [0, 0]]
    assert wins(games_of(columns, result="winner")) == [[0, 0], [1, 0]]


def test_a_winner_of_zero_or_one_may_be_a_share_or_an_index():
    columns = {"left": ["x", "x"], "right": ["y", "y"], "winner": [0, 0]}
    with pytest.raises(InputError, match="two readings"):
        games_of(columns)
    assert wins(games_of(columns, result="winner")) == [[0, 0], [2, 0]]
    assert wins(games_of(columns, verdicts={0: 1, 1: 0})) == [[0, 2], [0, 0]]


@pytest.mark.parametrize(("cell", "shown"), [(None, "empty"), ("", "empty"), ("model_c", "'model_c'"), ("Bo", "'Bo'")])
def test_an_empty_or_unknown_winner_is_an_error_with_its_row(make, cell, shown):
    frame = make({"model_a": FIRST, "model_b": SECOND, "winner": ["model_a", cell, "model_b"]})
    with pytest.raises(InputError, match=f"row 1 .*'winner' is {shown}.*--verdicts"):
        Comparisons.from_frame(frame)
    assert wins(Comparisons.from_frame(frame, verdicts={cell: 0.5})) == WIN_DRAW_LOSS
    assert Comparisons.from_frame(frame, verdicts={cell: None}).unplayed == 1


def test_games_without_scores_are_counted_as_unplayed(make):
    frame = make(
        {"home": FIRST, "away": ["Bo", "Dee", None], "home_goals": [1, None, None], "away_goals": [0, None, None]}
    )
    games = Comparisons.from_frame(frame)
    assert (games.players, games.n_games, games.unplayed) == (("Ann", "Bo"), 1, 1)
    assert "1 row with neither two players nor a result left out" in games.reading


def test_a_column_called_weight_is_reported_and_used_only_on_request():
    columns = {"winner": ["x"], "loser": ["y"], "weight": [147]}
    with pytest.warns(UserWarning, match=r"'weight' is not used.*--weight"):
        games = games_of(columns)
    assert games.n_games == 1
    assert "'weight' is not used" in games.reading
    assert games_of(columns, weight=False).n_games == 1
    assert games_of(columns, weight="weight").n_games == 147


def test_count_and_neutral_are_picked_up_and_can_be_declined():
    columns = {"home": FIRST, "away": SECOND, "result": [1, 1, 0], "Count": [2, 3, 4], "Neutral": ["Y", "N", None]}
    games = games_of(columns)
    assert (games.n_games, games.games.neutral.tolist()) == (9, [True, False, False])
    assert "'Count' is the number of games" in games.reading
    games = games_of(columns, weight=False, neutral=False)
    assert (games.n_games, games.games.neutral) == (3, None)


def test_names_that_look_alike_are_kept_apart_and_reported():
    with pytest.warns(UserWarning, match="'BO' and 'Bo'"):
        assert games_of({"winner": ["Bo", "BO"], "loser": ["Cy", "Cy"]}).players == ("BO", "Bo", "Cy")


def test_categorical_columns():
    columns = {"a": FIRST, "b": SECOND, "winner": ["a", "tie", "b"]}
    for frame in (pd.DataFrame(columns).astype("category"), pl.DataFrame(columns).cast(pl.Categorical)):
        assert wins(Comparisons.from_frame(frame)) == WIN_DRAW_LOSS


def test_a_frame_without_rows_has_no_games(make):
    assert Comparisons.from_frame(make({"a": FIRST, "b": SECOND, "result": [1, 1, 1]})[:0]).n_games == 0


def test_crosstables_match_columns_to_rows_by_name(make):
    games = as_comparisons(make({"": FIRST, "Cy": [1.0, 0.5, None], "Ann": [None, 0.0, 0], "Bo": [1.0, None, 0.5]}))
    assert (games.players, wins(games), games.games.has_sides) == (tuple(FIRST), WIN_DRAW_LOSS, False)


@pytest.mark.parametrize("names", [None, FIRST, [7, 5, 6]])
def test_a_pandas_index_names_the_rows_of_a_crosstable(names):
    games = as_comparisons(pd.DataFrame(WIN_DRAW_LOSS, index=names, columns=names))
    assert (games.players, wins(games)) == (tuple(names or range(3)), WIN_DRAW_LOSS)


@pytest.mark.parametrize(
    ("extra", "choices", "message"),
    [
        ({}, {}, r"no outcome.*score_a= and score_b= \(--score-a, --score-b\)"),
        ({"team1": FIRST, "team2": SECOND, "result": 1}, {}, r"either 'home' and 'away' or 'team1' and 'team2'.*--a"),
        ({"result": 1, "winner": "home"}, {}, "either 'result' or 'winner'"),
        ({"home_goals": 1, "away_goals": 0, "home_pts": 3, "away_pts": 0}, {}, "either .*--score-a"),
        ({"home_wins": 9, "away_wins": 4, "winner": "home"}, {}, "either .*--winner"),
        ({"home_score": 1, "away_score": 1, "winner": ["tie", "Bo", "tie"]}, {}, "row 1 .*do not say so"),
        ({"home_score": [1, 1, None], "away_score": [0, 0, None], "result": "H"}, {}, "row 2 .*do not say so"),
        ({"home_score": [1, None, 1], "away_score": 0}, {}, "row 1 .*'home_score' is empty"),
        ({"home_score": [1, np.inf, 1], "away_score": 0}, {}, "row 1 .*'home_score' is 'inf'"),
        ({"home_wins": [1, 1, -1], "away_wins": 0}, {}, "row 2 .*'home_wins' is '-1'"),
        ({"result": [1, 0, 3]}, {}, "row 2 .*'result' is '3'"),
        ({"result": 1, "home": ["x", " ", "y"]}, {}, "row 1 .*'home' is empty"),
        ({"result": 1, "count": [1, 1.5, 1]}, {}, "row 1 .*whole number.*--no-weight"),
        ({"result": 1, "neutral": [0, 1, 7]}, {}, "row 2 .*true or false.*--no-neutral"),
        ({"result": 1, "x": [0, None, 7]}, {"covariates": ["x"]}, "row 1 .*covariate"),
        ({"result": 1}, {"weight": "kilos"}, "'kilos', but the columns are 'home', 'away' and 'result'"),
        ({"result": 1}, {"weight": [1, 2, 3]}, "name of a column, not list"),
        ({"result": 1}, {"a": "home"}, "go together"),
        ({"result": 1}, {"a": "home", "b": "home"}, "different columns"),
        ({"result": 1}, {"rule": "points"}, "needs two columns of scores"),
        ({"result": 1}, {"rule": "goals"}, "rule='goals' is unknown"),
        ({"result": 1}, {"verdicts": {"1": 2}}, "from 0 to 1"),
    ],
)
def test_doubts_and_faults_are_errors_that_say_where_and_what_would_do(extra, choices, message):
    with pytest.raises(InputError, match=message):
        games_of({"home": FIRST, "away": SECOND} | extra, **choices)


def test_what_is_not_a_frame_or_not_a_keyword():
    with pytest.raises(InputError, match="not dict"):
        Comparisons.from_frame({"winner": ["x"], "loser": ["y"]})
    with pytest.raises(InputError, match="repeat a column name"):
        Comparisons.from_frame(pd.DataFrame([["x", "y", "z"]], columns=["winner", "loser", "loser"]))
    with pytest.raises(TypeError):
        games_of({"winner": ["x"], "loser": ["y"]}, wieght="w")


def test_a_game_between_players_numbered_like_their_columns_is_no_header():
    assert Comparisons.from_frame(pd.DataFrame([[0, 1], [1, 2]]), winner=0, loser=1).n_games == 2


def test_a_crosstable_whose_players_are_named_like_columns_of_games(make):
    names, points = ["A", "B", "Score"], [[0, 1, 1], [1, 0, 0], [0, 1, 0]]
    labelled = make({"name": names} | dict(zip(names, np.transpose(points), strict=True)))
    for frame in (labelled, pd.DataFrame(points, names, names)):
        games = Comparisons.from_frame(frame)
        assert (games.players, wins(games)) == (tuple(names), points)


def test_a_number_and_its_text_as_two_players_are_doubted():
    with pytest.warns(UserWarning, match="1 and '1', 2 and '2' are taken for different players"):
        games_of({"winner": [1, 2], "loser": ["2", "1"]})


@pytest.mark.parametrize(("covariates", "names"), [(False, ()), (7, ("7",)), ([7, 7], ("7",))])
def test_covariates_may_be_declined_or_be_one_column_of_any_name(covariates, names):
    games = games_of({"winner": FIRST, "loser": SECOND, 7: [1, 2, 3]}, covariates=covariates)
    assert games.games.covariate_names == names
