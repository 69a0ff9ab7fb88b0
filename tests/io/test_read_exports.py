"""Results as sites and clubs export them, where a cell or a column invites a wrong reading."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest

import sinkrank as sr
from sinkrank.io.games import delimited, parquet


def read(lines, **options):
    return sr.read(io.BytesIO(lines.replace(" | ", "\n").encode()), **options)


def points(games):
    return dict(zip(games.players, games.matrix().toarray().sum(axis=1).tolist(), strict=True))


@pytest.mark.parametrize(
    ("score", "share"), [("(3) 1\u20131 (4)", 0.5), ("2-1 (0-1)", 1), ("7-6(5)", 1), ("1-1 (4-3 pens)", 0.5)]
)
def test_numbers_in_brackets_are_no_part_of_a_score(score, share):
    assert points(read(f"home,score,away | Al,{score},Bo")) == {"Al": share, "Bo": 1 - share}


def test_marks_in_place_of_a_score():
    games = read("home,score,away | Al,2 - 1,Bo | Bo,P - P,Al | Bo,v,Al | Bo,vs.,Al | Bo,A - A,Al")
    assert (points(games), games.unplayed) == ({"Al": 1, "Bo": 0}, 4)


def test_a_kick_off_is_no_score():
    with pytest.raises(sr.InputError, match=r"row 3.*time of day"):
        read("home,score,away | Al,2:1,Bo | Al,15:30,Bo")
    assert read("home,score,away | Al,2:1,Bo | Al,15:30,Bo", verdicts={"15:30": None}).n_games == 1
    assert points(read("home,score,away | Al,28:21,Bo | Al,22:30,Bo")) == {"Al": 1, "Bo": 1}


def test_a_result_that_is_headed_by_the_second_side_is_its_own():
    assert points(read("home,away,away_win | Al,Bo,1")) == {"Al": 0, "Bo": 1}
    kills = "blue_team,red_team,blue_score,red_score,blue_win | Al,Bo,20,30,1"
    with pytest.raises(sr.InputError, match="do not say so"):
        read(kills)
    assert points(read(kills, result="blue_win")) == {"Al": 1, "Bo": 0}


def test_points_do_not_decide_beside_sets():
    with pytest.raises(sr.InputError, match="'home_sets' and 'away_sets' could give the outcome"):
        read("home,away,home_sets,away_sets,home_points,away_points | Al,Bo,3,2,100,105")


def test_a_year_of_two_digits_is_not_far_in_the_future():
    year = datetime.date.today().year - 70
    (day,) = read(f"date,winner,loser | 31/12/{year % 100:02},Al,Bo").times()
    assert np.datetime64(int(day), "D") == np.datetime64(f"{year}-12-31")


@pytest.mark.parametrize("summed", [False, True])
def test_the_serial_numbers_of_a_spreadsheet_are_dates(summed):
    games = read("date,winner,loser | 45365,Al,Bo | 45366.5,Bo,Al", summed=summed)
    first = np.datetime64("2024-03-14").astype(int)
    assert (games.span(), games.has_calendar) == ((first, first + 1.5), True)
    assert read("game,winner,loser | 45365,Al,Bo", date="game", summed=summed).span() == (45365, 45365)


def test_the_dates_of_a_long_text_are_summed_only_if_named(monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "LONG_BYTES", 0)
    (path := tmp_path / "games.csv").write_text("date,winner,loser\n1970-01-03,Al,Bo\n1970-01-02,Bo,Al\n")
    games = sr.read(path, summed=True)
    assert games.span() is None
    assert "'date' are not read" in games.reading
    assert sr.read(path, summed=True, date="date").span() == sr.read(path).span() == (1, 2)


@pytest.mark.parametrize("kind", ["date32[pyarrow]", "datetime64[s]", "datetime64[ns]"])
def test_the_statistics_of_a_long_parquet_file_give_the_span_if_every_row_is_a_game(monkeypatch, tmp_path, kind):
    monkeypatch.setattr(parquet, "LONG_ROWS", 0)
    days = pd.Series(pd.to_datetime([5, 2, 9], unit="D")).astype(kind)
    for last, options, span in [("Cy", {}, (2, 9)), ("Bye", {}, None), ("Cy", {"where": {"loser": "Bo"}}, None)]:
        frame = pd.DataFrame({"date": days, "winner": "Al", "loser": ["Bo", "Bo", last]})
        frame.to_parquet(path := tmp_path / "games.parquet", row_group_size=2)
        games = sr.read(path, summed=True, **options)
        assert (games.span(), games.has_calendar) == (span, span is not None)
