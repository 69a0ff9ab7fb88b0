import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import sinkrank as sr
from sinkrank.data.dates import duration

DAYS = [datetime.date(2024, 3, 1), datetime.date(1999, 12, 25), datetime.date(2024, 3, 1)]
EXPECTED = [(day - datetime.date(1970, 1, 1)).days for day in DAYS]
SPELLINGS = """%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d|%d/%m/%Y|%m/%d/%Y|%d/%m/%y|%d.%m.%Y|%d-%b-%y|%d %B %Y|%B %d, %Y
|%b. %d %Y|%A, %d %B %Y|%a %b %d %Y|%Y-%m-%dT00:00:00Z|%Y-%m-%d 00:00:00|%m/%d/%Y 12:00 AM
|%d/%m/%Y 02:00+02:00| %Y-%m-%d """


def times(column):
    return sr.Comparisons.from_games(range(len(column)), range(1, len(column) + 1), date=column).times()


@pytest.mark.parametrize("spelling", SPELLINGS.replace("\n", "").split("|"))
def test_spellings(spelling):
    assert times([day.strftime(spelling) for day in DAYS]).tolist() == EXPECTED


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        np.array(DAYS, "datetime64[D]"),
        list(np.array(DAYS, "datetime64[ns]")),
        pd.Series(pd.to_datetime(DAYS)),
        pd.Series(pd.to_datetime(DAYS)).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pd.Series(DAYS, dtype=pd.ArrowDtype(pa.date32())),
        pd.Series(DAYS).astype(str).astype("category"),
        pl.Series(DAYS),
        pl.Series(list(map(str, DAYS))),
        pa.array(DAYS),
        [20240301, 19991225, 20240301],
        np.array(EXPECTED) * 86_400,
        np.array(EXPECTED) * 86_400_000.0,
        ["1st March 2024", "25th Dec 1999", "2024.03.??"],
    ],
    ids=lambda column: type(column).__name__,
)
def test_containers(column):
    assert times(column).tolist() == EXPECTED


def test_plain_numbers_and_times_of_day():
    assert times([3, 1, 2015]).tolist() == times(["3", "1", "2015"]).tolist() == [3, 1, 2015]
    assert_allclose(times(["1970-01-02T06:00", "1/2/1970 6:00 pm", "1/13/1970"]), [1.25, 1.75, 12])


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (["01/02/2024", "03/02/2024"], "'01/02/2024', and no cell shows whether the day or the month"),
        (["13/02/2024", "02/13/2024"], "no order fits both"),
        (["2024-02-30", "2024-01-01"], "'2024-02-30', which is no date"),
        (["2024-01-01", "TBD"], "'TBD', which is no date"),
        (["2024-01-01", "????.??.??"], "which is no date"),
        (["2024-01-01", None], r"date\[1\] is missing"),
        (np.array(["2024-01-01", "NaT"], "datetime64[D]"), r"date\[1\] is missing"),
    ],
)
def test_a_bad_date_is_an_error_only_where_time_is_used(column, cause):
    games = sr.Comparisons.from_games(["A", "B"], ["B", "A"], date=column)
    assert sr.rate(games).ranks.tolist() == [1, 1]
    for use in sr.track, sr.whole_history, sr.Comparisons.between, lambda games: sr.rate(games, half_life="1y"):
        with pytest.raises(sr.InputError, match=cause):
            use(games)


def test_between_is_half_open_and_keeps_only_its_players():
    games = sr.Comparisons.from_games(list("ABC"), list("BCD"), date=["2023-12-31", "2024-01-01", "2025-01-01"])
    assert games.between("2024-01-01", "2025-01-01").players == games.between(2024, 2025).players == ("B", "C")
    assert games.between(stop=datetime.date(2024, 1, 1)).players == ("A", "B")
    with pytest.raises(sr.InputError, match="no calendar dates"):
        sr.Comparisons.from_games(["A"], ["B"], date=[1]).between("2024-01-01")


def test_games_with_and_without_dates_cannot_be_put_in_order():
    games = sr.Comparisons.from_games(["A"], ["B"], date=["2024-01-01"]) + sr.Comparisons.from_games(["B"], ["A"])
    with pytest.raises(sr.InputError, match="others have none"):
        games.times()


def test_durations():
    lengths = ["2y", "24 months", "730.5d", 730.5, datetime.timedelta(730.5), np.timedelta64(17532, "h")]
    assert [duration(length, True, "half_life") for length in lengths] == [730.5] * 6
    for bad, is_calendar in ("2y", False), ("soon", True), (0, True), (-1, False):
        with pytest.raises(sr.InputError, match="half_life must be"):
            duration(bad, is_calendar, "half_life")


def test_margins_without_a_sign_are_refused():
    with pytest.raises(sr.InputError, match="negative when a trails"):
        sr.Comparisons.from_games(list("AAAA"), list("BBBB"), [0, 0, 0, 1], margin=[1, 2, 3, 1])
