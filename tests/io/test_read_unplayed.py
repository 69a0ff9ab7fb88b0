"""A game counts only if nothing in its row says that it was not played, and a real goalless draw stays a draw."""

import io

import numpy as np
import pytest
from shell import INPUTS

from sinkrank import InputError, read
from sinkrank.io import sources, splitting

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCORES = "home,away,home_score,away_score"
PLAYED = ["A,B,2,1", "B,C,1,0", "C,A,3,0"]


def parse(*lines, **options):
    return read(io.BytesIO("\n".join(lines).encode()), **options)


def counts(games):
    """The games, the draws among them, and the rows left out."""
    return games.n_games, games.games.weight[games.games.result == 0.5].sum(), games.unplayed


def with_column(heading, usual, *others):
    """Three games with real scores, and then one at 0-0 for each of the other values."""
    return f"{SCORES},{heading}", *(f"{row},{usual}" for row in PLAYED), *(f"A,C,0,0,{value}" for value in others)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("future_fixtures.csv", (3, 0, 2)),
        ("pre_game_status.csv", (4, 0, 2)),
        ("status_codes.csv", (3, 0, 4)),
        ("played_flag.csv", (3, 0, 2)),
        ("minus_one.csv", (3, 0, 2)),
        ("abandoned_tennis.csv", (3, 0, 2)),
        ("fight_method.csv", (3, 1, 1)),
        ("forfeits.pgn", (1, 0, 2)),
        ("byes.csv", (3, 1, 2)),
        ("r_na_bye.csv", (3, 0, 1)),
    ],
)
def test_rows_that_are_no_games_are_counted(name, expected):
    games = read(INPUTS / name)
    assert counts(games) == expected
    assert "unplayed: " in games.reading


@pytest.mark.parametrize(
    "column",
    [
        ("Spielstatus", "beendet", "geplant", "verlegt"),
        ("status", "100", "0", "60"),
        ("phase", "Finished", "Waiting", "Locked"),
        ("finished", "1", "0", "0"),
        ("played", "x", "", ""),
        ("is_postponed", "false", "true", "true"),
        ("when", "FINAL", "Upcoming", "TBD"),
        ("Notes", "", "Postponed (rain)", "Game cancelled"),
    ],
    ids=lambda column: column[0],
)
def test_fixtures_at_0_0_are_told_by_any_column(column):
    assert counts(parse(*with_column(*column))) == (3, 0, 2)
    assert counts(parse(*with_column(*column), status=False)) == (5, 2, 0)


@pytest.mark.parametrize(
    "column",
    [
        ("status", "FT", "FT", "AET"),
        ("status", "Final", "Final/OT", "Draw"),
        ("round", "1", "2", "2"),
        ("date", "2031-05-01", "2031-05-08", "2031-05-08"),
        ("state", "NC", "NC", "NC"),
        ("map", "Abandoned Mine", "Abandoned Mine", "Abandoned Mine"),
    ],
    ids=lambda column: column[0],
)
def test_a_goalless_draw_stays_a_draw(column):
    assert counts(parse(*with_column(*column))) == (5, 2, 0)


def test_a_value_that_keeps_to_0_0_in_a_column_of_any_name_is_asked_about():
    lines = with_column("estado", "finalizado", "programado", "programado")
    with pytest.raises(InputError, match=r"'estado' has 'programado' only on 2 rows at 0-0.*--status.*--no-status"):
        parse(*lines)
    assert counts(parse(*lines, status="estado")) == (3, 0, 2)
    with pytest.warns(UserWarning, match="'estado' has 'programado' only on 1 row"):
        assert counts(parse(*lines[:-1])) == (4, 1, 0)


@pytest.mark.parametrize("seed", range(40))
def test_an_ordinary_season_is_not_refused_on_a_coincidence(seed):
    rng = np.random.default_rng(seed)
    rows, n_draws = [], 0
    for k in range(rng.integers(6, 400)):
        home, away = rng.poisson(1.2, 2)
        first = "none" if home == away == 0 else "home" if home else "away"
        others = [rng.choice(list("PQRSTUVW")), rng.choice(["sun", "rain", "snow"]), int(rng.random() < 0.5), k // 10]
        rows.append(",".join(map(str, [f"t{k % 7},u{k % 5}", home, away, home + away, first, *others])))
        n_draws += home == away
    games = parse(f"{SCORES},total,first_goal,referee,weather,televised,round", *rows)
    assert counts(games) == (len(rows), n_draws, 0)


def test_a_season_that_is_all_0_0_is_asked_about():
    rows = [f"A,B,{k % 3},{k % 2},{'spring' if k % 2 else 'summer'}" for k in range(30)] + ["B,A,0,0,autumn"] * 10
    with pytest.raises(InputError, match="'term' has 'autumn' only on 10 rows"):
        parse(f"{SCORES},term", *rows)


def test_0_0_is_no_game_in_a_sport_where_both_sides_always_score():
    with pytest.warns(UserWarning, match="0-0 is taken for no game"):
        assert counts(parse(SCORES, *["A,B,99,101"] * 20, "B,A,0,0")) == (20, 0, 1)


def test_an_empty_bracket_has_no_games():
    assert counts(parse(SCORES, "A,B,0,0", "C,D,0,0", "E,F,0,0")) == (0, 0, 3)
    assert counts(parse(SCORES, *PLAYED, "A,TBD,0,0")) == (3, 0, 1)


def test_a_blank_verdict_at_0_0():
    assert counts(parse(*with_column("result", "H", "", "D"))) == (4, 1, 1)
    assert counts(parse(*with_column("winner", "home", ""), "A,C,1,1,")) == (5, 2, 0)
    with pytest.warns(UserWarning, match="1 row at 0-0 with nothing in 'winner' taken for draws"):
        assert counts(parse(*with_column("winner", "home", ""))) == (4, 1, 0)


def test_a_winner_without_a_score_where_others_have_one_won_by_walkover():
    rows = ["A,B,True,False,6-3 6-4", "B,C,False,True,6-7(2) 1-6", "C,A,True,False,"]
    assert counts(parse("player_a,player_b,a_winner,b_winner,score", *rows)) == (2, 0, 1)


def test_scores_that_are_seldom_noted_prove_nothing():
    assert parse("winner,loser,score", "A,B,6-3 6-4", "B,C,", "C,A,").n_games == 3


def test_a_score_cell_at_0_0_is_judged_like_two_columns():
    assert counts(parse("home,away,score,status", "A,B,2-1,FT", "B,C,0-0,FT", "C,A,0-0,offen")) == (2, 1, 1)


@pytest.mark.parametrize("status", ["Abandoned", "awarded", "IN_PLAY", "Live", "SUSP"])
def test_a_real_score_does_not_save_a_game_that_was_not_played_out(status):
    assert counts(parse(*with_column("status", "FT"), f"A,C,1,0,{status}")) == (3, 0, 1)


@pytest.mark.parametrize("note", ["Postponed", "Replay of an abandoned match", "Time forfeit"])
def test_a_real_score_outweighs_a_note_on_other_things(note):
    assert counts(parse(*with_column("notes", ""), f"A,C,1,0,{note}")) == (4, 0, 0)


def test_an_unknown_status_beside_a_real_score_is_asked_about():
    lines = (*with_column("status", "FT"), "A,C,1,0,2H", "A,C,1,0,EXT")
    with pytest.raises(InputError, match=r"row 5: 'status' holds '2H' and 'EXT'.*--verdicts.*--no-status"):
        parse(*lines)
    assert counts(parse(*lines, verdicts={"2H": None, "EXT": 1})) == (4, 0, 1)


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("-99,-99", (3, 0, 1)),
        ("0,-1", (3, 0, 1)),
        ("-2,-2\nA,B,-3,1", (5, 1, 0)),
        ("W/O,", (3, 0, 1)),
        ("P,P", (3, 0, 1)),
    ],
)
def test_scores_that_are_none(last, expected):
    assert counts(parse(SCORES, *PLAYED, f"A,C,{last}")) == expected


def test_an_unknown_word_for_a_score_is_asked_about():
    with pytest.raises(InputError, match=r"row 5: 'home_score' is 'v', which is not a number.*--verdicts"):
        parse(SCORES, *PLAYED, "A,C,v,v")
    assert counts(parse(SCORES, *PLAYED, "A,C,v,v", verdicts={"v": None})) == (3, 0, 1)


def test_a_fixture_needs_no_weight():
    assert counts(parse(f"{SCORES},count", "A,B,1,0,2", "B,A,,,")) == (2, 0, 1)


@pytest.mark.parametrize(
    ("score", "n_games"),
    [("W/O", 2), ("w.o.", 2), ("", 2), ("nicht gespielt", 2), ("3-3 susp.", 2), ("6-2 1-0 RET", 3), ("6-2 def.", 3)],
)
def test_a_walkover_is_no_game_and_a_retirement_is_one(score, n_games):
    assert parse("winner,loser,score", "A,B,6-3 6-4", "B,C,7-6(2) 6-1", f"C,A,{score}").n_games == n_games


def test_an_unknown_word_beside_a_score_is_asked_about():
    lines = ("winner,loser,score", "A,B,6-3 6-4", "B,C,6-3 2-2 abgebr.")
    with pytest.raises(InputError, match=r"row 3: 'score' has 'abgebr.' beside a score"):
        parse(*lines)
    assert counts(parse(*lines, verdicts={"abgebr.": None})) == (1, 0, 1)


def test_unknown_ways_of_winning_are_named():
    assert parse("winner,loser,method", "A,B,KO", "B,C,pin", "C,A,nul").reading.endswith(
        "'nul' and 'pin' in 'method' taken for wins"
    )


def test_walkovers_can_be_counted():
    lines = ("winner,loser,score", "A,B,6-3 6-4", "B,C,6-0 6-0", "C,A,W/O")
    assert parse(*lines, verdicts={"W/O": 1}).n_games == parse(*lines, status=False).n_games == 3


@pytest.mark.parametrize("heading", ["Comment", "how", "win_type"])
def test_a_remark_beside_a_winner_and_a_loser_may_be_in_any_column(heading):
    assert counts(parse(f"Winner,Loser,{heading}", "A,B,Completed", "B,C,Retired", "C,A,Walkover", "A,C,Draw")) == (
        3,
        1,
        1,
    )


def test_a_winner_and_a_loser_need_no_scores_if_none_has_any():
    assert counts(parse("winner,loser,winner_score,loser_score", "A,B,,", "B,C,,")) == (2, 0, 0)


@pytest.mark.parametrize("result", ["+/-", "-/+", "+ - -", "1F-0F", "1-0 ff", "0-0", "forfeit"])
def test_a_forfeit_at_chess_is_no_game(result):
    assert counts(parse("white,black,result", "A,B,1-0", f"B,C,{result}")) == (1, 0, 1)


@pytest.mark.parametrize("bye", ["BYE,1-0", "(bye),+", "Bye 2,1/2-1/2", "Freilos,"])
def test_a_bye_is_no_game_whatever_its_result(bye):
    games = parse("white,black,result", "A,B,1-0", f"C,{bye}")
    assert (games.players, games.unplayed) == (("A", "B"), 1)


def test_a_player_called_bye_is_known_by_a_win():
    assert parse("winner,loser", "Ann,Bye", "Bye,Cy").players == ("Ann", "Bye", "Cy")


def test_any_name_can_be_made_a_bye():
    assert parse("winner,loser", "Ann,Bo", "Cy,vapaa", rename={"vapaa": "bye"}).players == ("Ann", "Bo")


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("has_arrow", [False, True])
def test_the_evidence_may_lie_in_different_blocks(monkeypatch, summed, has_arrow):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 10)
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 0 if has_arrow else 1 << 30)
    monkeypatch.setattr("sinkrank.data.tabular.summing.FEWEST_ROWS_TO_SUM", 100)
    blocks = [["A,B,0,0,x"] * 2000, ["A,B,-1,-1,x"] * 2000, ["B,A,0,0,y"] * 2000, ["B,A,2,0,x"] * 2000]
    games = parse(f"{SCORES},status", *(row for block in blocks for row in block), summed=summed)
    assert counts(games) == (4000, 2000, 4000)
    assert (len(games.games) < 4000) == summed
