"""Dates, margins, contexts and fixtures in files and frames."""

import datetime
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from shell import report, run, written

import sinkrank as sr
from sinkrank.io import read_fixtures, splitting

SEASON = """date,home,away,home_score,away_score,status,neutral,cup
2024-03-01,Avon,Bree,3,1,,0,league
2024-02-01,Bree,Cole,0,2,,1,
2024-04-01,Cole,Avon,1,1,,0,cup
2024-05-01,Avon,Dale,,,,1,cup
2024-05-02,Bree,Avon,,,cancelled,0,cup
2024-05-03,Bree,Bye,,,,0,cup
2024-05-04,Cole,TBD,,,,0,cup
2024-05-05,Cole,Bree,w/o,w/o,,0,cup
soon,Cole,Bree,,,postponed,0,
"""


def read(text, **options):
    return sr.read(BytesIO(text.encode()), **options)


def days(*dates):
    return np.array(dates, "datetime64[D]").astype(float).tolist()


def test_a_season_has_dates_margins_contexts_and_a_home():
    games = read(SEASON, context="cup")
    assert games.times().tolist() == days("2024-03-01", "2024-02-01", "2024-04-01")
    assert games.games.margin.tolist() == [2, -2, 0]
    assert games.games.has_home
    assert {label: part.players for label, part in games.by_context().items()} == {
        "cup": ("Avon", "Cole"),
        "league": ("Avon", "Bree"),
        None: ("Bree", "Cole"),
    }
    assert read(SEASON, date=False).times().tolist() == [0, 1, 2]
    assert not read(SEASON, a="away", b="home").games.has_home


def test_only_games_to_come_are_fixtures():
    fixtures = read(SEASON, context="cup").fixtures
    assert (fixtures.a, fixtures.b) == (["Avon", "Cole"], ["Dale", "Bree"])
    assert fixtures.date == [np.datetime64("2024-05-01"), None]
    assert (fixtures.neutral, fixtures.context, fixtures.has_home) == ([True, False], ["cup", None], True)


@pytest.mark.parametrize("flags", [[], ["--at", "2024-03-01"]])
def test_tracking_reports_the_unplayed_rows_once(tmp_path, flags):
    path = written(tmp_path, SEASON)
    assert run("track", path, *flags).out.count("unplayed") == 1
    assert report("track", path, *flags)["unplayed"] == 6


def test_fixtures_are_spelt_as_the_players_are():
    text = "home,away,result\nAvon,Bree,1\nAvon,Bree,0\nAVON,(3) Bree,\nAVON,Cole,\nAVON,Cole,\n"
    fixtures = read(text, merge_names=True).fixtures
    assert (fixtures.a, fixtures.b) == (["Avon"] * 3, ["Bree", "Cole", "Cole"])


def test_a_file_of_fixtures_needs_no_results():
    text = b"round,home,away\n7,Avon,Bree\n8,Bree,Cole\n"
    fixtures = read_fixtures(BytesIO(text), date="round", score_a="hg", score_b="ag", cluster="judge")
    assert (fixtures.a, fixtures.b, fixtures.date) == (["Avon", "Bree"], ["Bree", "Cole"], [7, 8])
    with pytest.raises(sr.InputError, match="no outcome"):
        sr.read(BytesIO(text))


def test_summed_games_keep_the_span_of_those_played():
    games = read(SEASON, summed=True)
    assert list(games.span()) == days("2024-02-01", "2024-04-01")
    assert games.has_calendar
    with pytest.raises(sr.InputError, match="totals by pair"):
        games.times()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["01/02/2024", "13/02/2024"], {}, ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "02/13/2024"], {}, ["2024-01-02", "2024-02-13"]),
        (["01/02/2024", "03/02/2024"], {"day_first": False}, ["2024-01-02", "2024-03-02"]),
        (["20240201", "20240213"], {}, ["2024-02-01", "2024-02-13"]),
        (["1 Feb 2024", "2024-02-13"], {}, ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "03/02/2024"], {}, "--day-first"),
        (["13/02/2024", "02/13/2024"], {}, "row 3: 'Date' is '02/13/2024', which is no date with the day first"),
        (["2024-02-01", ""], {}, "row 3: 'Date' is empty"),
        (["2024-02-01", "2024-02-30"], {}, "which is no date"),
        (["2024-02-01", "7"], {}, "both dates and plain numbers"),
    ],
)
def test_a_bad_date_is_an_error_only_where_time_is_used(cells, options, expected):
    games = read("Date,winner,loser\n" + "".join(f"{cell},Ann,Bo\n" for cell in cells), **options)
    assert sr.rate(games).comparisons.n_games == 2
    if isinstance(expected, list):
        assert games.times().tolist() == days(*expected)
    else:
        with pytest.raises(sr.InputError, match=expected):
            sr.track(games)


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("year,month,day", ["2024,2,1", "2024,03,02"], {}),
        ("Day,Month,Year", ["1,Feb,24", "2,March,24"], {}),
        ("year,month,date", ["2024,2,1", "2024,3,2"], {}),
        ("year,month,day,date", ["1999,1,1,2024-02-01", "1999,1,1,2024-03-02"], {}),
        ("j,m,t", ["2024,2,1", "2024,3,2"], {"date": "j,m,t"}),
    ],
)
def test_the_year_the_month_and_the_day_may_have_a_column_each(header, cells, options, summed):
    games = read(f"{header},winner,loser\n" + "".join(f"{row},Ann,Bo\n" for row in cells), summed=summed, **options)
    assert (list(games.span()), games.has_calendar) == (days("2024-02-01", "2024-03-02"), True)


def test_dates_in_three_columns_tell_races_apart_and_are_checked():
    races = read("year,month,day,name,place\n2024,2,1,Al,1\n2024,2,1,Bo,2\n2024,3,1,Bo,1\n2024,3,1,Al,2\n")
    assert races.times().tolist() == days("2024-02-01", "2024-03-01")
    for cells in ("2024,13,5", "2024,,5", "2023,2,29"):
        with pytest.raises(sr.InputError, match=r"row 2.*which is no date"):
            read(f"year,month,day,winner,loser\n{cells},Ann,Bo\n").times()


@pytest.mark.parametrize("summed", [False, True])
def test_the_last_row_can_settle_the_order_of_day_and_month(summed):
    text = "date,winner,loser\n" + "03/01/2024,Ann,Bo\n02/05/2024,Ann,Bo\n" * 150_000 + "02/13/2024,Bo,Ann\n"
    assert list(read(text, summed=summed).span()) == days("2024-02-05", "2024-03-01")


@pytest.mark.parametrize("day", ["%Y-%m-%d", "%m/%d/%Y", "%a %d %b %Y"])
@pytest.mark.parametrize("fewest_arrow_bytes", [0, 1 << 40])
def test_a_file_and_an_array_agree_on_every_spelling_of_a_time(day, fewest_arrow_bytes, rng, monkeypatch):
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", fewest_arrow_bytes)
    stamps = [datetime.datetime(1800, 1, 1) + datetime.timedelta(seconds=s) for s in rng.uniform(0, 1.2e10, 60)]
    stamps += [datetime.datetime(2000, 2, 29), datetime.datetime(2023, 8, 31, 12), datetime.datetime(1970, 1, 1)]
    times = ["", "T%H:%M", " %H:%M:%S.%f", "T%H:%M:%SZ", " %H:%M-03:30", " %H:%M:%S +0100", " %I:%M %p", " %H:%M UTC"]
    cells = [stamp.strftime(day + time) for stamp in stamps for time in times]
    expected = sr.Comparisons.from_games([0] * len(cells), [1] * len(cells), date=cells).times()
    games = read("date,winner,loser\n" + "".join(f"{cell},Ann,Bo\n" for cell in cells))
    np.testing.assert_allclose(games.times(), expected, rtol=1e-15)


@pytest.mark.parametrize("cell", ["1900-02-29", "2023-09-31", "2023-13-01", "2023-01-01x", "2x23-01-01 10:00"])
def test_near_misses_of_iso_8601_are_no_dates(cell):
    with pytest.raises(sr.InputError, match="which is no date"):
        read(f"date,winner,loser\n2023-01-01,Ann,Bo\n{cell},Ann,Bo\n").times()


@pytest.mark.parametrize(
    ("text", "margins"),
    [
        ("home,away,score\nA,B,3-1\nB,A,0-4\n", [2, -4]),
        ("winner,loser,margin\nA,B,3\nB,A,\n", [3, np.nan]),
        ("home,away,winner,margin\nAl,Bo,Al,3\nBo,Al,Al,5\n", [3, -5]),
        ("winner,loser,winner_score,loser_score\nA,B,3,1\nB,A,9,2\n", [2, 7]),
        ("team1,team2,score1,score2,venue\nA,B,3,1,home\nA,C,3,0,away\n", [2, -3]),
        ("team1,team2,winner,margin\nA,B,A,5 wickets\nA,B,B,20 runs\n", None),
    ],
)
def test_a_margin_is_the_first_sides_lead(text, margins):
    np.testing.assert_equal(read(text).games.margin, margins)


def test_paths_give_margins_and_dates_to_the_methods_that_use_them(tmp_path):
    (path := tmp_path / "season.csv").write_text(SEASON)
    for options in ({"method": "massey"}, {"half_life": "30d"}, {}):
        assert str(sr.rate(path, **options)) == str(sr.rate(sr.read(path), **options))
    assert "2024-04-01" in str(sr.rate(path))
    assert sr.track(path).forecasts.shape == (3, 3)


@pytest.mark.parametrize("kind", ["pandas", "zoned", "polars", "lazy", "arrow", "parquet"])
def test_dates_of_any_type(kind, tmp_path):
    frame = pd.DataFrame({"date": pd.to_datetime(["2024-03-01", "2024-03-02"]), "winner": [1, 2], "loser": [2, 1]})
    if kind == "zoned":
        frame["date"] = frame["date"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    elif kind in ("polars", "lazy"):
        polars = pytest.importorskip("polars")
        frame = polars.from_pandas(frame).cast({"date": polars.Date})
        frame = frame.lazy() if kind == "lazy" else frame
    elif kind == "arrow":
        frame = pytest.importorskip("pyarrow").table(frame)
    elif kind == "parquet":
        frame.to_parquet(frame := tmp_path / "games.parquet")
    assert list(sr.rate(frame, half_life="1d").comparisons.span()) == days("2024-03-01", "2024-03-02")


def test_pgn_has_dates_and_any_tag_is_a_context_or_a_cluster():
    game = '[White "A"]\n[Black "B"]\n[Date "????.??.??"]\n[UTCDate "2024.03.0{}"]\n[ECO "{}"]\n\n1. e4 1-0\n\n'
    games = read(game.format(1, "B20") + game.format(2, "C42"), context="ECO", cluster="ECO")
    assert games.times().tolist() == days("2024-03-01", "2024-03-02")
    assert games.games.context_names == games.games.cluster_names == ("B20", "C42")
    assert games.games.has_home


def test_crosstables_have_no_order():
    games = read(",A,B,C\nA,,1.5,1\nB,0.5,,2\nC,1,0,\n")
    assert (games.is_matrix, games.is_in_order) == (True, False)


@pytest.mark.no_sanitizer
def test_a_file_of_two_million_rows_gives_what_its_arrays_give(rng, tmp_path):
    arrow, csv, n = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.csv"), 2_000_000
    names, maps = arrow.array([f"p{k}" for k in range(60)]), arrow.array(["dust", "mirage"])
    a = rng.integers(60, size=n)
    a, b, context = names.take(a), names.take((a + rng.integers(1, 60, n)) % 60), maps.take(rng.integers(2, size=n))
    date, scores = rng.integers(10**9, 2 * 10**9, n).astype("datetime64[s]"), rng.integers(1, 6, (2, n))
    table = arrow.table([date, a, b, *scores, context], ["date", "home", "away", "home_score", "away_score", "map"])
    csv.write_csv(table, path := tmp_path / "games.csv")
    ours, theirs = sr.read(path, context="map"), sr.Comparisons.from_scores(a, b, *scores, date=date, context=context)
    assert ours.players == theirs.players
    for name in ("a", "b", "result", "date", "margin", "context"):
        assert np.array_equal(getattr(ours.games, name), getattr(theirs.games, name)), name
    summed = sr.read(path, summed=True, date="date")
    assert summed.span() == theirs.span()
    assert len(summed.games) < n / 4
