"""The reader accounts for a table: its sides, its names, its odd cells and its rows."""

import inspect
import io
import json
import math
import random
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from fuzz_formats import try_table
from shell import INPUTS, column, refusal, report, run, written

import sinkrank as sr
from sinkrank import InputError
from sinkrank.data.tabular.options import MEANINGS
from sinkrank.io import sources, splitting

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def parse(*lines, **options):
    return sr.read(io.BytesIO("\n".join(lines).encode()), **options)


def points(games):
    return dict(zip(games.players, games.matrix().sum(axis=1).tolist(), strict=True))


@pytest.fixture(params=["plain", "arrow"])
def either_route(request, monkeypatch):
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 0 if request.param == "arrow" else 1 << 40)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("away_home_score.csv", {"Otters": 3, "Wrens": 1}),
        ("poll_rank_in_name.csv", {"Marlow Tech": 3, "Fenwick": 1}),
        ("namesakes.csv", {"Jo Park (11)": 1, "Jo Park (12)": 0, "Sam Reed": 1}),
        ("signed_result.csv", {"Ott": 2.5, "Wre": 1.5}),
        ("alpaca_annotations.json", {"tuned-7b": 3, "base-7b": 1}),
        ("cems_like.csv", {"Avon": 2.5, "Brent": 1.5}),
        ("r_na_bye.csv", {"Avon": 2, "Brent": 1}),
        ("hockey_twin_g.csv", {"Otters": 2, "Wrens": 1}),
        ("extra_cells.csv", {"Avon": 2, "Brent": 1}),
        ("tag_ends_in_backslash.pgn", {"Ada": 1, "Bo": 1}),
    ],
)
def test_files_that_need_no_keywords(name, expected, either_route):
    assert points(sr.read(INPUTS / name)) == pytest.approx(expected)


def test_a_log_under_any_noun():
    with pytest.warns(UserWarning, match="counts once"):
        assert points(sr.read(INPUTS / "school_log.csv")) == {"Avon": 2, "Brent": 1}


@pytest.mark.parametrize(
    "header",
    [
        "wine1,wine2,wine1_score,wine2_score",
        "HomeNation,VisitorNation,HomePts,VisitorPts",
        "Home,Away Team,score_home,score_away",
        "bot_a,bot_b,points_a,points_b",
        "R_fighter,B_fighter,R_score,B_score",
        "hteam,ateam,hscore,ascore",
        "WTeamID,LTeamID,WScore,LScore",
        "team,opp,points_for,points_against",
        "name,opponent_name,score,opponent_score",
        "Visitor,Home,G,G.1",
    ],
)
def test_sides_are_found_by_their_pattern(header):
    assert points(parse(header, "Ann,Bo,2,1", "Bo,Cy,1,1")) == {"Ann": 1, "Bo": 0.5, "Cy": 0.5}


def test_numbers_under_an_unknown_noun_are_taken_for_players_with_a_warning():
    with pytest.warns(UserWarning, match="the numbers in 'tone1' and 'tone2' are taken for players"):
        assert points(parse("tone1,tone2,result", "7,9,1")) == {"7": 1, "9": 0}


def test_two_unknown_nouns_are_asked_about():
    with pytest.raises(InputError, match="either 'school1' and 'school2' or 'town1' and 'town2'"):
        parse("school1,school2,town1,town2,result", "A,B,C,D,1")


@pytest.mark.parametrize(
    ("header", "options", "winner"),
    [
        ("black,white,result", {}, "Bo"),
        ("black,white,result", {"a": "black", "b": "white"}, "Bo"),
        ("away,home,result", {}, "Ann"),
        ("home,away,result", {"a": "away", "b": "home"}, "Ann"),
        ("p,q,r", {"a": "q", "b": "p", "result": "r"}, "Ann"),
    ],
)
def test_a_score_follows_the_columns_but_chess_puts_white_first(header, options, winner):
    assert points(parse(header, "Ann,Bo,1-0", **options))[winner] == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("four_seats.csv", "row 2: 'player3' is 'C'.*who is with whom.*--a, --b"),
        ("pairs.csv", "'Bo/Ann' and 'Ann/Bo' are the same partners.*--separator"),
        ("massey_no_header.csv", "seems to have no header.*--no-header"),
    ],
)
def test_files_that_are_refused_with_their_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        sr.read(INPUTS / name)


@pytest.mark.parametrize(
    "header",
    ["model_a,model_b,model_c,model_d,winner", "winner1,winner2,loser1,loser2,x", "home,home2,away,away2,winner"],
)
def test_more_players_in_a_row_are_never_ignored(header):
    assert parse(header, "Al,Bo,Cy,Di,Al").players == ("Al", "Bo", "Cy", "Di")


def test_a_sibling_matters_only_where_it_is_filled():
    lines = ("winner,loser,loser2", *["A,B,"] * 200, "A,B,C")
    assert parse(*lines).games_of_players().tolist() == [201, 201, 1]
    assert parse(*lines[:-1]).n_games == parse(*lines, where={"loser2": ""}).n_games == 200
    with pytest.warns(UserWarning, match="more players or scores in 'loser2'"):
        assert parse(*lines, winner="winner", loser="loser").n_games == 201


def test_the_scores_of_periods_are_no_more_players():
    assert parse("home,away,home_score,away_score,home_score_1,home1", "A,B,2,1,1,1").n_games == 1


def test_unknown_codes_are_asked_about_without_a_guess():
    with pytest.raises(InputError, match=r"What does each value mean\?.*'1', '2' and '0'") as caught:
        sr.read(INPUTS / "coded_012.csv")
    assert "0.5" not in str(caught.value)
    assert points(sr.read(INPUTS / "coded_012.csv", verdicts={1: 1, 0: 0.5, 2: 0})) == {"A": 2.5, "B": 0, "C": 1.5}


def test_won_and_lost_in_one_club_s_list_are_asked_about():
    lines = ("home,away,result", "Us,B,Won", "C,Us,Won", "Us,D,Lost")
    with pytest.raises(InputError, match="most rows are games of 'Us', so 'result' may be its result"):
        parse(*lines)
    assert points(parse(*lines, result="result"))["Us"] == 1


def test_a_letter_before_a_score_decides():
    assert parse("team,opponent,result", "A,B,W 3-1", 'A,C,"L, 4-2"', "A,D,T 1-1").games.result.tolist() == [1, 0, 0.5]


def test_a_verdict_may_start_with_a_hyphen(tmp_path):
    path = written(tmp_path, "a,b,result\nx,y,-2\nx,y,-/+\ny,x,-1\n")
    found = report("inspect", path, "--verdicts", "-2=0", "-/+=0", "-1=1", "--no-weight")
    assert (found["games"], found["never_lost"]) == (3, ["y"])


@pytest.mark.parametrize("path", sorted(INPUTS.glob("*.csv")), ids=lambda path: path.name)
def test_every_flag_that_a_message_suggests_exists(path):
    done, known = run("rate", path), shlex.split(run("rate", "--help").out.replace(",", " ").replace("'", ""))
    assert set(re.findall(r"--[a-z][a-z-]*", done.out + done.err)) <= set(known)
    assert not re.search(r"\w=(True|False| )", done.out + done.err)


def test_all_lookalikes_are_listed_with_the_keyword_that_merges_them():
    pairs = "'Claude' and 'claude', 'GPT-4o' and 'gpt-4o', 'Llama' and 'llama' are taken.*merge_names=True"
    with pytest.warns(UserWarning, match=pairs):
        assert len(sr.read(INPUTS / "letter_case.csv").players) == 6
    assert points(sr.read(INPUTS / "letter_case.csv", merge_names=True)) == {"GPT-4o": 2, "claude": 2, "llama": 2}
    assert sr.read(INPUTS / "letter_case.csv", rename=str.lower).players == ("claude", "gpt-4o", "llama")


@pytest.mark.parametrize(("first", "second"), [("Lee,A", "Lee, A"), ("Avon (3)", "Avon"), ("No. 3 Avon", "Avon")])
def test_a_merger_that_is_not_certain_is_left_to_the_caller(first, second):
    with pytest.warns(UserWarning, match="are taken for different players"):
        assert len(parse("winner;loser", f"{first};Bo", f"{second};Bo").players) == 3


def test_a_ranking_that_tells_opponents_apart_is_kept():
    with pytest.warns(UserWarning, match="are taken for different players"):
        assert parse("winner,loser", "(1) Lee,(2) Lee").players == ("(1) Lee", "(2) Lee")


def test_a_winner_is_matched_without_case_or_ranking_or_by_id():
    assert points(parse("home,away,winner", "(2) Avon,Brent,AVON", "Brent,Avon,(1) Avon")) == {"Avon": 2, "Brent": 0}
    assert points(parse("id1,id2,name1,name2,winner_id", "5,6,Ann,Bo,6")) == {"Ann": 0, "Bo": 1}


def test_ids_beside_names():
    header = "winner_id,winner_name,loser_id,loser_name"
    assert parse(header, "1,Jo Park,2,Sam", "1,Jo Park,2,Sam", "2,Sam,1,JO PARK").players == ("Jo Park", "Sam")
    with pytest.warns(UserWarning, match="'Oilers' and 'Titans' share an id"):
        assert len(parse(header, "1,Oilers,2,Jets", "1,Titans,2,Jets").players) == 3
    assert "not used" in parse(header, "1,Ann,2,Bo", "3,Ann,4,Bo").reading
    assert sr.read(INPUTS / "namesakes.csv", id_a=False).players == ("Jo Park", "Sam Reed")


def test_a_file_of_aliases(tmp_path):
    games = written(tmp_path, "winner,loser\nMan Utd,Leeds\nLeeds,Manchester United\n")
    aliases = written(tmp_path, "from;to\n\nMan Utd;Manchester United\n", "aliases.csv")
    assert column(report("rate", games, "--rename", aliases), "games") == [2, 2]
    assert "would overwrite the input" in refusal("rate", games, "--rename", aliases, "-o", aliases)
    aliases = written(tmp_path, "Man Utd,United\nMan Utd,Reds\n", "aliases.csv")
    assert "row 2" in refusal("rate", games, "--rename", aliases)


def test_lookalikes_in_different_files_are_listed(tmp_path):
    paths = [written(tmp_path, f"winner,loser\n{name},Cy\n", f"{k}.csv") for k, name in enumerate(["Bo", "BO"])]
    assert "'BO' and 'Bo' are taken for different players" in run("rate", *paths).err


def test_a_rename_must_leave_a_name():
    with pytest.raises(InputError, match="leaves 'Bo' without a name"):
        parse("winner,loser", "Ann,Bo", rename={"Ann": "A"}.get)


@pytest.mark.parametrize("neutral", [None, "location", ("location", "neutral"), {"location": ["Neutral"]}])
def test_a_venue_that_says_neutral(neutral):
    games = sr.read(INPUTS / "neutral_location.csv", neutral=neutral)
    assert sr.rate(games, advantage=True).advantage == pytest.approx(math.log(3))


def test_neutral_ground_at_the_shell():
    for flags, odds in (([], 3), (["--neutral", "location=Neutral"], 3), (["--no-neutral"], 2)):
        found = report("rate", INPUTS / "neutral_location.csv", "--advantage", *flags)
        assert found["advantage"] == pytest.approx(math.log(odds))
    assert "no row has 'Wembley'" in refusal("rate", INPUTS / "neutral_location.csv", "--neutral", "location=Wembley")


def test_a_venue_says_who_was_at_home():
    games = parse("team1,team2,result,H/A", "A,B,1,H", "A,B,1,A", "A,B,0,N").games
    assert (games.a.tolist(), games.result.tolist(), games.neutral.tolist()) == ([0, 1, 0], [1, 0, 0], [0, 0, 1])


@pytest.mark.parametrize(
    ("where", "n_games"),
    [
        ({"lang": "english"}, 2),
        ({"lang": ["English", "French"], "year": 2031}, 2),
        ({3: lambda year: year > 2030}, 2),
    ],
)
def test_where_chooses_rows(where, n_games, either_route):
    games = parse(
        "winner,loser,lang,year", "A,B,English,2030", "B,A,English,2031", "A,B,French,2031", "Z,,Latin,", where=where
    )
    assert (games.players, games.n_games, games.unplayed) == (("A", "B"), n_games, 0)
    assert "1 row left out by where" in games.reading


def test_where_at_the_shell(tmp_path):
    path = written(tmp_path, "winner,loser,lang\nA,B,en\nB,A,fr\nA,B,de\n")
    assert report("rate", path, "--where", "lang=en", "--where", "lang=fr")["games"] == 2
    assert "no row has 'eng' in 'lang', which holds 'en', 'fr' and 'de'" in refusal("rate", path, "--where", "lang=eng")


def test_columns_by_position():
    path = INPUTS / "massey_no_header.csv"
    for header in (None, False):
        games = sr.read(path, a=2, b=5, score_a=4, score_b=7, header=header)
        assert (points(games), games.reading.startswith("column C against column F")) == ({"1": 2, "2": 1}, True)
    assert report("rate", path, "--a", 3, "--b", 6, "--score-a", 5, "--score-b", 8, "--no-header")["games"] == 3
    assert points(sr.read(INPUTS / "hockey_twin_g.csv", a=3, b=1, score_a=4, score_b=2)) == {"Otters": 2, "Wrens": 1}


def test_a_first_row_that_may_be_a_game_is_asked_about():
    with pytest.raises(InputError, match="is row 1 the header, or a game"):
        parse("Ann,Bo", "Cy,Di", winner=0, loser=1)
    assert [parse("Ann,Bo", "Cy,Di", winner=0, loser=1, header=header).n_games for header in (True, False)] == [1, 2]
    assert parse("Ann,Bo", "Bo,Ann", winner=0, loser=1).n_games == 2
    assert parse("winner,loser", "Bo,Ann", winner=0, loser=1).n_games == 1


def test_no_game_is_taken_for_a_title():
    assert parse("A,B,,", *["B,A,wet,windy"] * 3, winner=0, loser=1).n_games == 4
    assert parse("winner,loser,,", *["B,A,wet,windy"] * 3, winner=0, loser=1).n_games == 3
    assert parse("a,b,result,,", "A,B,1,,", "a,b,result,wind,rain", *["B,A,1,2,3"] * 9).n_games == 10


def test_ditto_marks_swallow_no_rows(either_route):
    assert sr.read(INPUTS / "ditto_marks.tsv").n_games == 100
    assert parse("winner,loser,note", "A,B,ok", 'B,C,"', "C,A,ok").n_games == 3
    with pytest.raises(InputError, match="row 3: 'winner' is '\"'"):
        parse("n,winner,loser", "1,A,B", '2,",C')


@pytest.mark.parametrize("n_above", [1, 3000])
@pytest.mark.parametrize("between", [[], ["C,A,1", "A,C,1,fine"]])
def test_no_row_vanishes_into_a_stray_quote(either_route, n_above, between):
    lines = ["a,b,result,note", *["A,B,1,ok"] * n_above, 'B,C,1,"well played', *between, "A,B,0,he is 6'2\"", "A,B,1,"]
    with pytest.raises(
        InputError, match=f"row {n_above + 2} has a quotation mark that would make one cell.*--no-quotes"
    ):
        parse(*lines)
    assert parse(*lines, quotes=False).n_games == len(lines) - 1
    assert parse(*lines, quotes=True).n_games == n_above + 2


def test_prose_in_a_quoted_cell_is_no_stray_quote(either_route):
    assert parse("winner,loser,answer", 'A,B,"Dear all', 'one, two, three"', "B,A,x").n_games == 2


def test_cells_past_the_header(either_route):
    with pytest.warns(UserWarning, match="row 3 has more cells than the header's 4"):
        assert parse("a,b,result,note", "A,B,1,x", "B,A,1,nice, really").n_games == 2
    with pytest.raises(InputError, match="row 2 has more cells"):
        parse("a,b,score_a,score_b", "A,B,2,5,1")


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
@pytest.mark.parametrize("heading", ["home", "home_score"])
def test_a_spreadsheet_s_error_is_no_blank(error, heading):
    book = pytest.importorskip("openpyxl").Workbook()
    game = {"home": "A", "away": "B", "home_score": 1, "away_score": 0}
    broken = game | {heading: error} | ({"away_score": error} if heading == "home_score" else {})
    rows = [list(game), list(game.values()), list(broken.values())]
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    for content in (file.getvalue(), "\n".join(",".join(map(str, row)) for row in rows).encode()):
        with pytest.raises(InputError, match=f"row 3: '{heading}' is '{error}'"):
            sr.read(io.BytesIO(content))


@pytest.mark.parametrize(
    ("encoding", "is_named"), [("utf-8", False), ("utf-8-sig", False), ("cp1252", True), ("utf-16", True)]
)
def test_the_reading_names_any_encoding_but_utf_8(encoding, is_named):
    game = '[White "José"]\n[Black "Bo"]\n[Result "1-0"]\n'
    readings = [
        sr.read(io.BytesIO("winner,loser\nJosé,Bo\n".encode(encoding))).reading,
        sr.read(io.BytesIO(game.encode(encoding)), format="pgn").reading,
        sr.read_matrix(io.BytesIO("José Bo 1.5\n".encode(encoding))).reading,
    ]
    assert [f"text in {encoding}" in reading for reading in readings] == [is_named] * 3


@pytest.mark.no_sanitizer
def test_any_csv_or_json_reads_without_the_extra():
    script = """if True:
        import io, sys
        sys.modules.update(dict.fromkeys(["pyarrow", "python_calamine", "msgspec"]))
        import sinkrank as sr
        table, lines = "winner,loser\\n" + "Jos\\xe9,Bo\\n" * 9000, '{"winner": "x", "loser": "y"}\\n' * 9000
        for content in (table.encode(), table.encode("cp1252"), lines.encode()):
            print(sr.read(io.BytesIO(content)).n_games)
    """
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split()
        == [b"9000.0"] * 3
    )


class Endless(io.RawIOBase):
    def __init__(self, start, filler):
        self.start, self.filler, self.n_read = start, filler, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        buffer[:] = (self.start + self.filler * len(buffer))[: len(buffer)]
        self.start, self.n_read = b"", self.n_read + len(buffer)
        return len(buffer)


@pytest.mark.parametrize(
    ("reader", "start", "filler"),
    [
        (sr.read, b"winner,loser\nA,", b"x"),
        (sr.read, b'winner,loser\nA,"', b"x\n"),
        (sr.read, b'[{"winner": "', b"x"),
        (sr.read, b'[White "A"]\n', b"x"),
        (sr.read_matrix, b"", b"1"),
    ],
)
def test_an_endless_line_is_refused_once_it_passes_the_limit(monkeypatch, reader, start, filler):
    monkeypatch.setattr(sources, "MAX_LINE_BYTES", 1 << 22)
    stream = Endless(start, filler)
    with pytest.raises(InputError, match=r"4,194,304 bytes|not closed within"):
        reader(stream)
    assert stream.n_read < 3 << 22


@pytest.mark.parametrize("form", ["csv", "jsonl", "json", "parquet", "pgn", "frame"])
def test_games_keep_their_rows_and_their_order(tmp_path, monkeypatch, rng, form):
    polars = pytest.importorskip("polars")
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr("sinkrank.io.games.pgn.BATCH_BYTES", 1 << 16)
    monkeypatch.setattr("sinkrank.io.games.parquet._BATCH_ROWS", 1 << 12)
    monkeypatch.setattr("sinkrank.data.tabular.summing.FEWEST_ROWS_TO_SUM", 1 << 10)
    a, result = rng.integers(3, size=(2, 40_000))
    frame = polars.DataFrame({"White": a, "Black": (a + 1) % 3, "Result": np.array(["0-1", "1/2-1/2", "1-0"])[result]})
    path = tmp_path / f"games.{form}"
    if form == "pgn":
        path.write_text("".join('[White "{}"][Black "{}"][Result "{}"]\n'.format(*row) for row in frame.rows()))
    elif form != "frame":
        getattr(frame, f"write_{form.replace('jsonl', 'ndjson')}")(path)
    games = sr.Comparisons.from_frame(frame) if form == "frame" else sr.read(path)
    assert (games.games.a.tolist(), games.games.result.tolist()) == (a.tolist(), (result / 2).tolist())
    if form != "frame":
        assert len(sr.read(path, summed=True).games) < len(a) / 2
        np.testing.assert_allclose(sr.rate(path).values, sr.rate(games).values, atol=1e-12)


def test_rows_that_flag_their_winner_stay_in_order():
    games = parse("model_a,model_b,winner_model_a,winner_model_b,winner_tie", "x,y,0,1,0", "x,y,0,0,1", "x,y,1,0,0")
    assert games.games.result.tolist() == [0, 0.5, 1]


def test_damaged_tables_are_read_alike_by_every_route_or_refused():
    source = random.Random(0)
    assert 50 < sum(try_table(source) is not None for _ in range(400)) < 350


def test_a_folder_of_parquet_parts(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    for season, part, winner in ((1, 2, "x"), (1, 10, "y"), (2, 0, "z")):
        (folder := tmp_path / f"season={season}").mkdir(exist_ok=True)
        parquet.write_table(
            arrow.table({"winner.name": [winner], "loser.name": ["w"]}), folder / f"part.{part}.parquet"
        )
    (tmp_path / "_SUCCESS").touch()
    assert sr.read(tmp_path).games.a.tolist() == [1, 2, 3]
    assert sr.read(tmp_path, where={"season": 2}).players == sr.read(folder / "part.0.parquet").players == ("w", "z")
    (empty := tmp_path / "_empty").mkdir()
    with pytest.raises(InputError, match="holds no Parquet files"):
        sr.read(empty)


def test_a_chunked_dictionary_with_an_unused_null():
    arrow = pytest.importorskip("pyarrow")
    chunks = [arrow.DictionaryArray.from_arrays([0], names) for names in (["x", None], ["y", None])]
    table = arrow.table({"winner": arrow.chunked_array(chunks), "loser": ["z", "z"]})
    assert points(sr.Comparisons.from_frame(table)) == {"x": 1, "y": 1, "z": 0}


def test_a_late_field_that_voids_games_is_not_passed_over(monkeypatch):
    lines = [json.dumps({"winner": "x", "loser": "y"})] * 2_000
    lines = [*lines, json.dumps({"winner": "x", "loser": "y", "forfeit": True}), *lines]
    games = parse(*lines)
    assert (games.n_games, games.unplayed) == (4_000, 1)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 15)
    with pytest.raises(InputError, match="'forfeit' first appear"):
        parse(*lines)


@pytest.mark.parametrize("function", [sr.read, sr.Comparisons.from_frame])
def test_every_option_is_in_the_signature_and_the_docstring(function):
    assert MEANINGS.keys() <= inspect.signature(function).parameters.keys()
    assert MEANINGS.keys() <= {line.partition(" :")[0] for line in function.__doc__.splitlines()}
