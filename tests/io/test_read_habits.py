"""Tables as sites publish them and people type them, where a plain reading would be quietly wrong."""

import io

import numpy as np
import pytest
from shell import LEAGUE, refusal, written

from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError
from sinkrank.io import read
from sinkrank.io.matrices.reading import read_matrix
from sinkrank.markov.stationary import stationary
from sinkrank.ratings.rating import rate

pytest.importorskip("pyarrow")

DRAW_THEN_WIN = [[0, 0.5, 0], [0.5, 0, 1], [0, 0, 0]]
TWO_WINS = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
BOTH_SIDES = "team,opponent,GF,GA\nAnn,Bo,1,1\nBo,Ann,1,1\nBo,Cy,2,0\nCy,Bo,0,2\n"


def parse(text, **choices):
    return read(io.BytesIO(text.encode()), **choices)


def wins(games):
    return games.matrix().toarray().tolist()


@pytest.mark.parametrize(
    ("text", "unplayed"),
    [
        ("Winner/tie,,Loser/tie,PtsW,PtsL\nAnn,@,Bo,20,20\nBo,,Cy,21,3\nCy,,Ann,,\n", 1),
        ("Winner/tie,,Loser/tie,Pts,Pts\nAnn,@,Bo,20,20\nBo,,Cy,21,3\n", 0),
        ("winner,loser,winner_score,loser_score\nAnn,Bo,1,1\nBo,Cy,2,0\nCy,Ann,,\n", 1),
        ("winner,loser,winner_score,loser_score\nAnn,Bo,70,70\nBo,Cy,68,72\n", 0),
        ("winner,loser,score\nAnn,Bo,1-1\nBo,Cy,6-4 3-3 RET\n", 0),
        ("winner,loser,result\nAnn,Bo,2:2\nBo,Cy,P\nCy,Ann,Cancelled\n", 1),
        ("home,away,hg,ag,status\nAnn,Bo,0,0,FT\nBo,Cy,1,0,FT\nAnn,Cy,1,0,Abandoned\nCy,Ann,0,0,Scheduled\n", 2),
        ("Visitor/Neutral,PTS,Home/Neutral,PTS\nAnn,90,Bo,90\nCy,80,Bo,99\n", 0),
        ("| home | away | result |\n|:--|---|--:|\n| Ann | Bo | 1-1 |\n| Bo | Cy | 1-0 |\n", 0),
    ],
)
@pytest.mark.filterwarnings("ignore:.winner. has the worse")
def test_a_draw_and_a_win(text, unplayed):
    games = parse(text)
    assert (games.players, wins(games), games.unplayed) == (("Ann", "Bo", "Cy"), DRAW_THEN_WIN, unplayed)


def test_a_shoot_out_keeps_its_winner_when_draws_are_declined():
    assert wins(parse("winner,loser,winner_score,loser_score\nAnn,Bo,1,1\nBo,Cy,2,0\n", draws=False)) == TWO_WINS


@pytest.mark.parametrize(("headings", "level"), [("winner_score,loser_score", "1,1"), ("score", "1-1")])
def test_a_column_of_draws_has_the_last_word(headings, level):
    assert wins(parse(f"winner,loser,draw,{headings}\nAnn,Bo,yes,{level}\nBo,Cy,no,{level}\n")) == DRAW_THEN_WIN


def test_a_lazy_frame_tells_a_fixture_from_a_level_game():
    polars = pytest.importorskip("polars")
    columns = {"home": ["Ann"] * 2, "away": ["Bo"] * 2, "hg": [0, 1], "ag": [0, 1], "status": ["postponed"] * 2}
    games = Comparisons.from_frame(polars.LazyFrame(columns))
    assert (games.n_games, games.unplayed) == (1, 1)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_score_that_is_not_text_is_passed_over(library):
    columns = {"winner": ["Ann", "Bo"], "loser": ["Bo", "Cy"], "score": [[2, 1], [3, 0]]}
    assert wins(Comparisons.from_frame(pytest.importorskip(library).DataFrame(columns))) == TWO_WINS


def test_a_file_given_twice_is_refused():
    assert "league.csv is given 2 times" in refusal("rate", LEAGUE, LEAGUE.parent / ".." / "examples" / "league.csv")


def test_empty_cells_of_a_matrix_are_reported():
    assert read_matrix(io.BytesIO(b",x,y\nx,,2\ny,3,4\n")).reading.endswith("1 empty cell taken for 0")


def test_notes_and_units_are_not_unplayed_games():
    games = parse("home,away,hg,ag\n(name),(name),,\nAnn,Bo,1,0\nBo,Cy,2,0\nCy,Ann,,\nSource: the club,,,\n")
    assert (wins(games), games.unplayed) == (TWO_WINS, 1)
    assert "2 rows with neither two players nor a result left out" in games.reading


def test_a_game_listed_for_both_sides_counts_once():
    with pytest.warns(UserWarning, match="counts once"):
        assert wins(parse(BOTH_SIDES)) == DRAW_THEN_WIN
    assert parse(BOTH_SIDES, a="team", b="opponent").n_games == 4
    assert parse("home,away,result\nAnn,Bo,1-0\nBo,Ann,0-1\n").n_games == 2


def test_games_against_teams_that_keep_no_log_are_listed_once():
    with pytest.warns(UserWarning, match="counts once"):
        games = parse("team,opponent,GF,GA\nAnn,Bo,1,1\nBo,Ann,1,1\nBo,Cy,2,0\n")
    assert wins(games) == DRAW_THEN_WIN


def test_the_log_of_one_team_counts_every_row():
    assert wins(parse("team,opponent,GF,GA\nBo,Ann,1,1\nBo,Cy,2,0\n")) == DRAW_THEN_WIN


def test_a_log_that_lists_only_some_games_for_both_sides_is_refused():
    with pytest.raises(InputError, match=r"both sides \(row 2\), but others are not \(row 6\).*--a"):
        parse(BOTH_SIDES + "Ann,Cy,1,0\n")


def test_half_a_point_belongs_to_the_number_before_it():
    assert wins(parse("white,black,result\nAnn,Bo,1½-2\n")) == [[0, 0], [1, 0]]


def test_a_log_of_opponents_has_no_home_side():
    log = "team,opponent,venue,GF,GA\nAnn,Bo,Oval,1,0\nBo,Cy,Home,2,0\nCy,Ann,Park,1,0\nBo,Ann,Home,1,1\n"
    with pytest.raises(InputError, match="who was at home"):
        rate(parse(log), advantage=True)
    assert parse(log, a="team", b="opponent").games.has_sides


def test_a_kick_off_time_is_no_score():
    with pytest.raises(InputError, match="row 3: 'result' is '15:00'"):
        parse("home,away,result\nAnn,Bo,1:0\nBo,Cy,15:00\n")


def test_a_placeholder_with_a_result_is_pointed_out():
    with pytest.warns(UserWarning, match="'TBD' is taken for a name"):
        parse("white,black,result\nAnn,Bo,1-0\nCy,TBD,1-0\n")


@pytest.mark.parametrize(
    "text",
    [
        b"10,20,30\n40,50,60\n",
        b"yes,no\n1,2\n2,3\n3,1\n",
        b"3 1\n2 2\n0 4\n" * 50,
        b"1,2\n3,4\n5,6\n",
        b"1,2,3\n2,3,1\n3,1,2\n1,3,2\n",
        b"".join(b"%d,%d,7\n" % (k + 1, k % 3 + 1) for k in range(20)),
    ],
)
def test_a_narrow_table_of_counts_is_not_taken_for_an_edge_list(text):
    with pytest.raises(InputError, match="dense matrix or an edge list"):
        read_matrix(io.BytesIO(text))
    assert isinstance(read_matrix(io.BytesIO(text), format="dense").matrix, np.ndarray)


def test_a_dozen_distinct_pairs_without_a_gap_are_an_edge_list():
    text = "".join(f"{i} {j}\n" for i in range(4) for j in range(4) if i != j)
    assert read_matrix(io.BytesIO(text.encode())).matrix.toarray().tolist() == (1 - np.eye(4)).tolist()


def test_a_triangle_that_cannot_be_balanced_suggests_its_mirror(tmp_path):
    assert "--symmetric" in refusal("balance", written(tmp_path, "0 1 5\n0 2 4\n1 2 3\n", "map.matrix"), status=1)


def test_a_class_gives_its_own_probabilities():
    found = stationary([[0, 1, 0], [0, 0.9, 0.1], [0, 0.3, 0.7]])
    np.testing.assert_allclose([found.probabilities, np.exp(found.log_probabilities)], [[0.75, 0.25]] * 2)
