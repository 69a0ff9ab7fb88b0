"""The commands for ratings over time give the library's numbers."""

import numpy as np
import pytest
from shell import LEAGUE, column, games_file, refusal, report, run, written

import sinkrank as sr

CLUB = """date,white,black,result
2020-01-05,Old,Ann,1-0
2020-01-12,Bo,Old,0-1
2020-02-02,Ann,Bo,1/2-1/2
2020-03-01,Ann,Bo,1-0
2024-03-01,Bo,Ann,0-1
2024-09-01,Cy,Ann,1-0
2025-01-10,Bo,Cy,0-1
2025-03-01,Ann,Cy,1/2-1/2
"""
UNPLAYED = "2025-09-06,Alder Quay,Fennel Cross,,\n2026-09-13,Brindle Moor,Newtown,,\n"


@pytest.fixture(scope="module")
def league():
    return sr.track(LEAGUE)


@pytest.fixture
def season(tmp_path):
    return written(tmp_path, LEAGUE.read_text() + UNPLAYED, "season.csv")


def listed(found, ratings, values):
    return [values[ratings.index(name)] for name in column(found, "player")]


@pytest.mark.parametrize("at", [None, "2025-04-10"])
def test_track_lists_the_ratings_of_a_date_and_their_change(league, at):
    found = report("track", LEAGUE, "--since", "2025-03-15", *["--at", at] * bool(at))
    now, then = league.ratings(at), league.ratings("2025-03-15")
    assert column(found, "rank") == [1, 2, 3, 4, 5, 6]
    assert column(found, "elo") == listed(found, now, now.elo())
    assert column(found, "elo_low") == listed(found, now, now.intervals(elo=True).low)
    assert column(found, "change") == listed(found, now, now.elo() - then.elo())
    assert (found["date"], found["games"]) == (at or str(now.date), now.comparisons.n_games)
    assert found["parameters"] == league.parameters


def test_those_who_stopped_are_listed_when_asked_for(tmp_path):
    path = written(tmp_path, CLUB)
    found = report("track", path)
    assert (set(column(found, "player")), found["since"]) == ({"Ann", "Bo", "Cy"}, "2024-03-01")
    assert {row["player"] for row in found["rows"] if row["change"] is None} == {"Cy"}
    assert "Not ranked: 1 player who stopped playing; --all lists them" in found["notes"]
    last = report("track", path, "--all", "--confidence")["rows"][-1]
    assert [last[key] for key in ("player", "rank", "active", "better_than_next")] == ["Old", None, False, None]
    assert column(report("track", path, "--only", "Old", "Bo"), "player") == ["Bo", "Old"]
    early = report("track", path, "--at", "2020-01-31", "--all")
    assert (column(early, "player")[0], len(early["rows"])) == ("Old", 3)
    assert "3 players, 2 games" in early["notes"][0]


def test_textbook_elo_from_last_year_s_list(tmp_path):
    path, start = games_file(tmp_path, "AB"), written(tmp_path, "name;rating\nA;1600\nB;2000\n", "list.csv")
    found = report("track", path, "--method", "elo", "--k", 22, "--initial", start)
    assert column(found, "elo") == pytest.approx([1980, 1620])
    assert column(report("track", path, "--method=elo", "--set", "k=20", "--initial", 1000), "elo") == [1010, 990]
    assert "would overwrite the input" in refusal("track", path, "--initial", start, "-o", start)
    assert "yet to play: 'b'" in run("track", path, "--initial", written(tmp_path, "A,1\nb,2\n", "list.csv")).out
    assert "rating of 'B'" in refusal("track", path, "--initial", written(tmp_path, "A,1\nB,?\n", "list.csv"))


def test_races_and_doubles(tmp_path):
    races = written(tmp_path, "race,driver,place\nA,Ann,1\nA,Bo,2\nA,Cy,3\nB,Ann,1\nB,Cy,2\nB,Bo,3\n")
    found = report("track", races, "--record")
    assert [found["rows"][0][key] for key in ("player", "games", "wins", "losses")] == ["Ann", 2, 4, 0]
    assert any("a ranking is a game against each other name" in note for note in found["notes"])
    doubles = written(tmp_path, "team1,team2,score1,score2\nA/B,C/D,3,1\nA/C,B/D,2,0\nA/B,C/E,,\n")
    (row,) = report("predict", doubles, "--separator", "/")["rows"]
    expected = sr.track(sr.read(doubles, separator="/")).win_probability(["A", "B"], ["C", "E"], newcomers=True)
    assert (row["opponent"], row["newcomer"], row["probability"]) == ("C + E", True, pytest.approx(expected))


def test_teams_are_named_with_the_separator(tmp_path):
    path = written(tmp_path, "team1,team2,score1,score2\nAnn/Bo,Cy/Di,10,5\nAnn/Di,Bo/Cy,10,7\nAnn/Cy,Bo/Di,3,10\n")
    games = sr.read(path, separator="/")
    for method, fit in ("bradley_terry", sr.rate(games)), ("track", sr.track(games)):
        (row,) = report("predict", path, "Ann / Bo", "Cy/Di", "--separator", "/", "--method", method)["rows"]
        assert (row["player"], row["opponent"]) == ("Ann + Bo", "Cy + Di")
        assert row["probability"] == pytest.approx(fit.win_probability(["Ann", "Bo"], ["Cy", "Di"]))
    assert "name the sides" in refusal("predict", path, "Ann/Bo", "--separator", "/")


def test_categories_that_are_numbers_are_in_order(tmp_path):
    path = written(tmp_path, "winner,loser,group\nAnn,Bo,10\nBo,Ann,10\nAnn,Bo,9\n")
    assert [str(each["category"]) for each in report("rate", path, "--by", "group")["categories"]] == ["9", "10"]


def test_whole_history():
    found, now = (
        report("track", LEAGUE, "--method", "whole-history", "--set", "drift=90"),
        sr.whole_history(LEAGUE, 90).at(),
    )
    assert column(found, "elo") == listed(found, now, now.elo())


def test_pages_and_pictures(tmp_path):
    pytest.importorskip("jinja2"), pytest.importorskip("matplotlib")
    page, picture = tmp_path / "board.html", tmp_path / "history.svg"
    flags = "-o", page, "--title", "Spring", "--plot", picture, "--only", "Elver Bridge", "--at", "2025-04-10"
    assert run("track", LEAGUE, *flags)[:2] == (0, "")
    for text in page.read_text(encoding="utf-8"), picture.read_text(encoding="utf-8"):
        assert ("Elver Bridge" in text, "Alder Quay" in text) == (True, False)
    assert "<h1>Spring</h1>" in page.read_text(encoding="utf-8")
    assert run("evaluate", LEAGUE, "--start", "2025-04-01", "--plot", picture).status == 0
    assert "Calibration" in picture.read_text(encoding="utf-8")


def test_the_unplayed_rows_are_forecast_and_a_new_side_is_marked(season, league):
    found = report("predict", season)
    a, b, days = ["Alder Quay", "Brindle Moor"], ["Fennel Cross", "Newtown"], ["2025-09-06", "2026-09-13"]
    assert [column(found, key) for key in ("player", "opponent", "date", "newcomer")] == [a, b, days, [False, True]]
    chances = np.array([column(found, key) for key in ("win", "draw", "loss")]).T
    assert chances == pytest.approx(league.outcome_probabilities(a, b, date=days, newcomers=True))
    assert "Newtown is new" in run("predict", season).out


def test_totals_by_pair_forecast_another_file_by_a_static_fit(tmp_path):
    path = written(tmp_path, "home,away,home_wins,away_wins\nAnn,Bo,6,1\nBo,Ann,2,3\nX,Y,2,1\nY,X,2,1\n")
    fixtures = written(tmp_path, "home,away,neutral\nAnn,Bo,no\nAnn,Bo,yes\nAnn,Anne,yes\nAnn,X,no\n", "next.csv")
    found = report("predict", path, "--fixtures", fixtures)
    ratings = sr.rate(path, advantage=True)
    expected = [*ratings.win_probability("Ann", "Bo", neutral=[False, True]), 1 / (1 + np.exp(-ratings["Ann"]))]
    assert column(found, "probability") == [*map(pytest.approx, expected), None]
    assert any("If 'Anne' is 'Ann'" in note for note in found["notes"])
    assert any("No forecast for 1 game" in note for note in found["notes"])


def test_one_player_s_chances_by_any_method_that_has_them(league):
    (row,) = report("predict", LEAGUE, "Alder Quay", "Elver Bridge", "--method", "track", "--venue", "away")["rows"]
    assert [row["loss"], row["draw"], row["win"]] == league.outcome_probabilities("Elver Bridge", "Alder Quay").tolist()
    for method in "davidson", "massey":
        (row,) = report("predict", LEAGUE, "Alder Quay", "Elver Bridge", "--method", method)["rows"]
        assert row["probability"] == pytest.approx(
            sr.rate(LEAGUE, method).win_probability("Alder Quay", "Elver Bridge")
        )


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--start 2025-04-01", {"start": "2025-04-01"}),
        (
            "--start 2025-04-01 --methods massey --half-life 2w",
            {"start": "2025-04-01", "methods": "massey", "half_life": 14},
        ),
        ("--methods davidson --priors 1,4 --folds 3", {"methods": "davidson", "priors": [1, 4], "folds": 3}),
    ],
)
def test_evaluate(flags, options):
    found, expected = report("evaluate", LEAGUE, *flags.split()), sr.evaluate(LEAGUE, **options)
    assert column(found, "method") == list(expected.methods)
    for key in "log_loss", "brier", "standard_error":
        assert column(found, key) == pytest.approx(getattr(expected, key))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("track --method glicko", "did you mean 'glicko2'"),
        ("track --at 2020-01-01", "no game was played on or before"),
        ("track --at soon", "no date"),
        ("track --since 2030", "from before the date of the ratings"),
        ("track --only alder", "did you mean 'Alder Quay'"),
        ("track --k 20", "--method auto has no parameter k"),
        ("track --set initial=3", "initial is not one"),
        ("track --method elo --confidence", "no standard errors"),
        ("track --method whole_history --tune-until 2025", "--tune-until does not apply"),
        ("track --title Spring", "add -o FILE.html"),
        ("predict", "lists no unplayed games"),
        ("predict --prior 1", "--prior does not apply to the method track"),
        ("predict x --k 3", "--k does not apply"),
        ("evaluate --methods track", "give --start"),
        ("evaluate --start 2030", "leaves no games"),
        ("evaluate --start 2025-04-01 --folds 3", "do not go with --start"),
    ],
)
def test_bad_flags(command, cause):
    name, *flags = command.split()
    assert cause in refusal(name, LEAGUE, *flags)
