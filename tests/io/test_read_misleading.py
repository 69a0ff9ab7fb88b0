"""Tables whose headings mislead, and logs of a team and its opponents."""

import io

import pandas as pd
import pytest

import sinkrank as sr
from sinkrank.errors import InputError

LOG = "team,opponent,date,venue,result"
RETURN_MATCHES = (
    "Avon,Brent,2031-03-01,Home,W",
    "Avon,Brent,2031-04-01,Away,L",
    "Brent,Avon,2031-03-01,Away,L",
    "Brent,Avon,2031-04-01,Home,W",
)
MISSPELT = ("Avon,Colne Utd,2031-05-01,Home,W", "Colne United,Avon,2031-05-01,Away,L")


def parse(*lines, **options):
    return sr.read(io.BytesIO("\n".join(lines).encode()), **options)


def points(games):
    return dict(zip(games.players, games.matrix().sum(axis=1).tolist(), strict=True))


@pytest.mark.parametrize("pair", ["PF,PA", "For,Against", "Home,Away", "P1,P2"])
def test_scores_beside_opponents_are_not_the_players(pair):
    with pytest.raises(InputError, match="'Opposition' has the opponents"):
        parse(f"Opposition,{pair},Result", "Avon,30,10,W", "Brent,7,21,L")


def test_two_captains_beside_opponents_are_not_the_players():
    with pytest.raises(InputError, match="'Opposition' has the opponents"):
        parse("Opposition,VC1,VC2,Result", "Avon,Ann,Bo,W")


def test_bare_numbers_are_players_only_if_nothing_else_names_any():
    assert points(parse("home,away,result", "7,9,1")) == {"7": 1, "9": 0}
    with pytest.warns(UserWarning, match="the numbers in 'home' and 'away' are taken for players"):
        parse("club,home,away,result", "Avon,7,9,1")


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    "header",
    [
        "team1,team2,team2_wins",
        "team1_name,team2_name,Team 2 won",
        "bot1_name,bot2_name,bot2_victory",
        "p1,p2,is_player2_winner",
        "home,away,away_team_win",
        "hteam,ateam,visitor_won",
        "model_a,model_b,result_model_b",
        "team,opponent,opponent_won",
        "away,home,homeTeamWins",
    ],
)
def test_a_result_belongs_to_the_side_that_it_names(header, is_named):
    options = {"result": header.split(",")[2]} if is_named else {}
    assert points(parse(header, "Ann,Bo,False", "Ann,Cy,True", **options)) == {"Ann": 1, "Bo": 0, "Cy": 1}


def test_a_graded_result_belongs_to_the_side_that_it_names():
    assert points(parse("home,away,away_win", "Ann,Bo,0.75", "Ann,Bo,0.875")) == {"Ann": 0.375, "Bo": 1.625}


def test_a_result_that_may_name_the_second_side_is_asked_about():
    lines = ("team1,team2,squad2_won", "Ann,Bo,1")
    with pytest.raises(InputError, match="may be the result of 'team2'"):
        parse(*lines, result="squad2_won")
    assert points(parse(*lines, result="squad2_won", verdicts={1: 0, 0: 1})) == {"Ann": 0, "Bo": 1}


def test_a_side_has_not_won_a_draw_or_a_fixture():
    games = parse("home,away,home_pts,away_pts,home_team_wins", "Ann,Bo,2,1,1", "Ann,Bo,1,1,0", "Ann,Bo,,,0")
    assert (points(games), games.unplayed) == ({"Ann": 1.5, "Bo": 0.5}, 1)


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("others", [(), RETURN_MATCHES])
def test_a_team_with_two_spellings_in_a_log_is_named(others, summed):
    with pytest.raises(InputError, match=r"'Colne Utd' for 'Colne United'.*--rename"):
        parse(LOG, *others, *MISSPELT, summed=summed)
    with pytest.warns(UserWarning, match="counts once"):
        games = parse(LOG, *others, *MISSPELT, summed=summed, rename={"Colne Utd": "Colne United"})
    assert games.n_games == 1 + len(others) / 2


def test_like_results_on_other_days_are_other_games():
    assert parse(LOG, MISSPELT[0], MISSPELT[1].replace("05-01", "05-08")).n_games == 2


@pytest.mark.parametrize("venue", ["Home", "Away"])
def test_the_rows_of_one_venue_list_each_game_once(venue):
    games = parse(LOG, *RETURN_MATCHES, where={"venue": venue})
    assert (games.n_games, games.games.has_home, games.games.result.tolist()) == (2, True, [1, 1])


@pytest.mark.parametrize(("home", "away"), [("Home", "Away"), ("H", "A"), ("", "@")])
def test_the_venue_of_a_log_says_who_was_at_home(home, away):
    games = parse(LOG, f"Avon,Brent,2031-03-01,{home},W", f"Avon,Brent,2031-04-01,{away},L").games
    assert (games.has_home, games.a.tolist(), games.result.tolist()) == (True, [0, 1], [1, 1])


@pytest.mark.parametrize("kind", ["csv", "json", "parquet", "frame"])
@pytest.mark.parametrize(
    "where",
    [
        {"year": lambda year: year != 2030},
        {"year": lambda year: year > 2030},
        {"odds": lambda odds: odds < 2},
        {"friendly": lambda friendly: not friendly},
        {"round": lambda name: name != "1"},
    ],
)
def test_a_function_gets_the_same_values_from_a_file_and_its_frame(kind, where, tmp_path):
    columns = {"year": [2030, 2031], "odds": [None, 1.5], "friendly": [True, False], "round": ["1", "Final"]}
    frame, path = pd.DataFrame({"winner": ["Ann", "Cy"], "loser": ["Bo", "Di"]} | columns), tmp_path / f"games.{kind}"
    if kind == "frame":
        games = sr.Comparisons.from_frame(frame, where=where)
    else:
        getattr(frame, f"to_{kind}")(path, **{"orient": "records"} if kind == "json" else {"index": False})
        games = sr.read(path, where=where)
    assert games.players == ("Cy", "Di")


def test_a_function_that_fails_is_shown_its_cell():
    with pytest.raises(InputError, match="the function for 'round' fails on 'Final'"):
        parse("winner,loser,round", "Ann,Bo,Final", where={"round": lambda number: number > 1})


def test_scores_that_contradict_the_winner_are_pointed_out():
    header, leads, trails = "winner,loser,winner_goals,loser_goals", "Ann,Bo,2,1", "Bo,Ann,0,3"
    with pytest.raises(InputError, match=r"'winner' has the worse of .* in 1 row \(row 3\)"):
        parse(header, leads, trails)
    with pytest.warns(UserWarning, match="has the worse"):
        assert points(parse(header, *[leads] * 9, trails, summed=True)) == {"Ann": 9, "Bo": 1}
    assert points(parse(header, leads, trails, draws=False)) == {"Ann": 1, "Bo": 1}
    assert points(parse(header, trails, lower_wins=True)) == {"Ann": 0, "Bo": 1}


@pytest.mark.parametrize(
    ("headings", "cells", "is_date"),
    [
        ("GAME_DATE_EST", "2031-03-01", True),
        ("Date of bout,birth_date", "20310301,2001-05-05", True),
        ("date_of_birth", "2001-05-05", False),
        ("updated", "2031-03-01", False),
        ("date_code", "7", False),
        ("winner_debut_date,loser_debut_date", "2021-03-01,", False),
        ("date_agreed,date_fought", "2031-01-01,2031-03-01", False),
    ],
)
def test_a_lone_column_of_dates_that_mentions_one_is_the_date(headings, cells, is_date):
    assert (parse(f"winner,loser,{headings}", f"Ann,Bo,{cells}").games.date is not None) == is_date


def test_a_result_that_gives_the_manner_yields_to_the_winner():
    assert points(parse("team1,team2,result,winner", "Ann,Bo,runs,Bo", "Ann,Bo,wickets,Bo")) == {"Ann": 0, "Bo": 2}


def test_two_players_in_one_cell_are_named_as_the_cause():
    with pytest.raises(InputError, match="'bout' has both in one cell"):
        parse("card,bout,outcome", "Night: Ann vs. Bo,Ann vs. Bo,W/L", "Night: Ann vs. Bo,Cy vs. Di,L/W")
