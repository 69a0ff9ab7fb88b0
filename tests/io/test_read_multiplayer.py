"""Races, surveys, free-for-alls and teams, in files and frames."""

import io
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pytest
from shell import INPUTS, run

import sinkrank as sr
from sinkrank import InputError
from sinkrank.io import splitting

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(params=["plain", "arrow", "frame"])
def parse(request, monkeypatch):
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 0 if request.param == "arrow" else 1 << 40)

    def read(lines, **options):
        text = (INPUTS / lines).read_bytes() if lines.endswith(".csv") else lines.replace(" | ", "\n").encode()
        if request.param == "frame":
            return sr.Comparisons.from_frame(pd.read_csv(io.BytesIO(text)), **options)
        return sr.read(io.BytesIO(text), **options)

    return read


def rankings(games):
    """Each event as text, such as ``Ann>Bo=Cy``."""
    (events,), found = games.ballots, []
    for start, end in pairwise(events.starts):
        levels = groupby(range(start, end), events.levels.__getitem__)
        found.append(">".join("=".join(sorted(games.players[events.choices[k]] for k in tie)) for _, tie in levels))
    return " ".join(found)


def teams(games):
    """Each game as text, such as ``Ann+Bo 1 Cy+Di``."""
    sides = [["+".join(str(games.players[k]) for k in side if k >= 0) for side in row] for row in games.games.sides()]
    return [f"{a} {result:g} {b}" for (a, b), result in zip(sides, games.games.in_full().result, strict=True)]


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        ("races.csv", {}, "Ann>Bo>Cy Bo>Ann>Cy Ann>Cy>Bo"),
        ("survey.csv", {}, "Apple>Banana>Cherry Apple>Cherry>Banana Banana>Apple>Cherry"),
        ("free_for_all.csv", {}, "Cy>Bo>Ann>Di Di>Bo>Cy>Ann Di>Bo>Ann>Cy Cy>Ann>Di>Bo"),
        ("free_for_all.csv", {"lower_wins": True}, "Di>Ann>Bo>Cy Ann>Cy>Bo>Di Cy>Ann>Bo>Di Bo>Di>Ann>Cy"),
        ("several_losers.csv", {}, "Ann>Bo=Cy=Di Bo>Ann=Cy=Di Ann>Bo=Cy=Di"),
        ("Heat,Name,Pos | 1,Al,T1 | 1,Bo,=1 | 1,Cy,3rd | 1,Di,DNS | 1,Ed, | 1,Fy,Ret", {}, "Al=Bo>Cy>Ed=Fy"),
        ("season,round,driver,points | 1,1,Al,0 | 1,1,Bo,9 | 2,1,Al,9 | 2,1,Bo,0", {}, "Bo>Al Al>Bo"),
        ("date,race,name,place | 1,x,Al,1 | 1,x,Bo,2 | 2,x,Al,2 | 2,x,Bo,1", {}, "Al>Bo Bo>Al"),
        ("race,name,place | Spa,Al,1.0 | SPA,Bo,2.0", {}, "Al>Bo"),
        ("who,x,y,z | 31,1.0,2.0,3.0 | 47,3.0,2.0,1.0", {}, "x>y>z z>y>x"),
        ("race,runner,time | 1,Al,20:01 | 1,Bo,19:30", {}, "Bo>Al"),
        ("winner,second,third | Al,Bo,Cy", {}, "Al>Bo>Cy"),
        ("game,player,rank | 1,Al,0 | 1,Bo,1 | 2,Al,1 | 2,Bo,0", {"verdicts": {0: 1}}, "Al>Bo Bo>Al"),
        ("race,name,place,points | 1,Al,0,9 | 1,Bo,1,6 | 1,Cy,2,4", {}, "Al>Bo>Cy"),
        ("race,name,place,points | 1,Al,0,0 | 1,Bo,1,9 | 1,Cy,2,6 | 1,Di,3,4", {}, "Bo>Cy>Di>Al"),
        ("game,player,rank,won | 1,Al,0,no | 1,Bo,1,yes | 2,Al,1,yes | 2,Bo,0,no", {}, "Bo>Al Al>Bo"),
        (
            "race,name,place | 1,Al,0 | 1,Bo,1 | 1,Cy,out | 2,Al,1 | 2,Bo,2",
            {"verdicts": {0: 0, "out": None}},
            "Bo>Al Al>Bo",
        ),
        (
            "e,who,t | 1,Al,1:02.5 | 1,Bo,59.9",
            {"event": "e", "player": "who", "score": "t", "lower_wins": True},
            "Bo>Al",
        ),
        ("race,driver_id,driver,place | 1,7,Al,1 | 1,8,Al,2 | 1,9,Bo,3", {}, "Al (7)>Al (8)>Bo"),
        ("race,name,place,cup | 1,Al,1,x | 1,Bo,2,x | 2,Al,2,y | 2,Bo,1,y", {"where": {"cup": "y"}}, "Bo>Al"),
        ("driver,Monza,Spa | Al,1,3 | Bo,2,1 | Cy,3,2", {}, "Al>Bo>Cy Bo>Cy>Al"),
        ("first,second,third | Al,Bo,Cy | Cy,Al,", {}, "Al>Bo>Cy Cy>Al"),
        ("p,q,r | Al,Bo,Cy", {"player": "r,q,p"}, "Cy>Bo>Al"),
        ("player1,player2,player3,winner | Al,Bo,Cy,Bo | Al,Cy,,Cy", {}, "Bo>Al=Cy Cy>Al"),
        ("id,x,y,z | 1,1,2, | 2,3,2,1", {}, "x>y z>y>x"),
        ("id,x,y,z | 1,1,2, | 2,3,2,1", {"unranked": "last"}, "x>y>z z>y>x"),
        ("night,Al,Bo,Cy | 1,30,45,12 | 2,8,,9", {"score": ["Al", "Bo", "Cy"]}, "Bo>Al>Cy Cy>Al"),
    ],
)
def test_rankings(parse, lines, options, expected):
    games = parse(lines, **options)
    assert rankings(games) == expected
    assert games.n_games == expected.replace(" (", "").count(" ") + 1


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        ("race,name,place | 1,Al,1 | 1,Al,2", {}, "'Al' comes twice in one event.*--event"),
        ("race,name,place | 1,Al,1 | 1,Bo,oops", {}, "'place' is 'oops'.*--verdicts"),
        ("race,name,place | 1,Al,1 | 1,Bo,0 | 2,Al,1 | 2,Bo,2", {}, "'place' is '0', but places count from 1"),
        ("race,name,place | 1,Al,1 | 1,,2", {}, "'name' is empty, but it has a result"),
        ("race,name,place | 1,Al,1 | ,Bo,2", {}, "every row needs an event"),
        ("game,player,result | 1,Al,1 | 1,Bo,0", {}, "--event, --player, --place"),
        ("season,team,points | 2020,Al,80 | 2020,Bo,70", {}, "--event, --player, --place"),
        ("country,gold,silver,bronze | US,3,2,1 | UK,1,2,3", {}, "found no two columns of players"),
        ("red_attack,red_defence,blue_attack,blue_defence,result | A,B,C,D,1", {}, "several columns for each side"),
        ("id,x,y,z | 1,#REF!,2,3 | 2,1,3,2 | 3,2,1,3", {}, "'x' is '#REF!'"),
        ("name,rank | Al,1 | Bo,2", {}, "--event, --player, --place"),
        ("id,food,service,price | 1,5,4,5 | 2,3,3,4", {}, "found no two columns of players"),
        ("player1,player2,player3,winner | Al,Bo,Cy,Bo | Al,Cy,Bo,Di", {}, "'Di', who is not a player of that row"),
        ("races.csv", {"cluster": "race"}, "holds rankings.*--cluster"),
        ("team1,team2,result | Al/Al,Bo/Cy,1", {"separator": "/"}, "lists 'Al' twice"),
        ("winner,loser | Al,Bo", {"lower_wins": True}, "needs scores"),
    ],
)
def test_doubtful_tables_are_refused_with_their_cause(parse, lines, options, cause):
    with pytest.raises(InputError, match=cause):
        parse(lines, **options)


def test_a_place_of_0_in_every_race_is_first_only_on_evidence(parse):
    def races(n, places):
        rows = [f"{k},{name},{place}" for k in range(n) for name, place in zip(["Al", "Bo", "Cy"], places, strict=True)]
        return " | ".join(["race,name,place", *rows])

    assert rankings(parse(races(12, [1, 0, 2]))) == " ".join(["Bo>Al>Cy"] * 12)
    assert rankings(parse(races(12, [0, 0, 2]))) == " ".join(["Al=Bo>Cy"] * 12)
    for doubtful in (races(3, [1, 0, 2]), races(12, [1, 2, 0]), races(12, [0, 1, 0])):
        with pytest.raises(InputError, match=r"'place' is '0'.*--verdicts.*first \(1\), last \(0\)"):
            parse(doubtful)
    assert [rankings(parse(races(1, [1, 2, 0]), verdicts={0: share})) for share in (1, 0, None)] == [
        "Cy>Al>Bo",
        "Al>Bo>Cy",
        "Al>Bo",
    ]


def test_races_have_dates_and_contexts_and_may_be_still_to_come(parse):
    games = parse(
        "date,race,track,name,place | 1970-01-02,1,wet,Al,1 | 1970-01-02,1,wet,Bo,2 | 1970-01-05,2,dry,Cy,1 | "
        "1970-01-05,2,dry,Bo,2 | 1970-01-09,3,dry,Al, | 1970-01-09,3,dry,Di,",
        context="track",
    )
    assert (games.players, games.unplayed, games.times().tolist()) == (("Al", "Bo", "Cy"), 1, [1, 4])
    assert {label: rankings(part) for label, part in games.by_context().items()} == {"dry": "Cy>Bo", "wet": "Al>Bo"}
    assert sr.track(games).ratings().players == games.players


def test_lists_of_choices_are_an_election_if_some_have_one_name(parse):
    games = parse("voter,choice1,choice2,choice3 | 1,Al,, | 2,Cy,Bo,Al | 3,Al,Bo,")
    assert np.array_equal(games.matrix().toarray(), [[0, 2, 2], [1, 0, 1.5], [1, 1.5, 0]])


def test_teams_that_are_not_taken_for_teams_give_a_warning(parse):
    with pytest.warns(UserWarning, match="rated as one player.*--separator"):
        parse("winner,loser | Al/Bo,Cy/Di | Al/Cy,Bo/Di")
    with pytest.warns(UserWarning, match="such as 'Al/Bo' is rated as one player"):
        parse("winner,loser | Abe,Di | Al/Bo,Cy/Di | Al/Cy,Bo/Di")
    assert len(parse("winner,loser | Al/Bo,Cy/Di | Al/Bo,Ed/Fy").players) == 3


@pytest.mark.parametrize(
    ("heading", "won", "lost"), [("place", 1, 2), ("score", 10, 4), ("result", "W", "L"), ("win", True, False)]
)
def test_a_row_for_each_member_of_a_team(parse, heading, won, lost):
    rows = f"1,Al,x,{won} | 1,Cy,y,{lost} | 2,Al,x,{lost} | 1,Bo,X,{won} | 1,Di,y,{lost} | 2,Bo,y,{won} | 2,Cy,y,{won}"
    assert teams(parse(f"game,player,team,{heading} | {rows}")) == ["Al+Bo 1 Cy+Di", "Al 0 Bo+Cy"]


def test_members_keep_the_date_of_their_game_and_may_draw(parse):
    rows = [f"{day},{name},{team},3" for day in ("2024-03-02", "2024-03-01") for name, team in ("Ax", "Bx", "Cy")]
    games = parse(" | ".join(["date,player,team,score", *rows]))
    assert teams(games) == ["A+B 0.5 C"] * 2
    assert sorted(games.times()) == [19783, 19784]


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        ("race,driver,team,place | 1,Al,x,1 | 1,Bo,y,2 | 1,Cy,x,3 | 1,Di,y,4", {}, "Al>Bo>Cy>Di"),
        ("game,player,team,score | 1,Al,x,4 | 1,Bo,y,3 | 1,Cy,x,2 | 1,Di,y,1", {"score": "score"}, "Al>Bo>Cy>Di"),
        ("game,player,place | 1,Al,1 | 1,Bo,1 | 1,Cy,2 | 1,Di,2", {"place": "place"}, "Al=Bo>Cy=Di"),
        ("game,player,score,win | 1,Al,10,1 | 1,Bo,80,0", {"lower_wins": True}, "Al>Bo"),
        (
            "date,game,player,score | 2024-1-1,Go,Al,2 | 2024-1-1,Go,Bo,1 | 2024-1-8,Go,Cy,2 | 2024-1-8,Go,Di,1",
            {},
            "Al>Bo Cy>Di",
        ),
        (
            "date,race,horse,pos | 2024-1-1,1,Al,1st | 2024-1-1,1,Bo,2nd | 2024-1-2,1,Cy,1st | 2024-1-2,1,Di,2nd",
            {},
            "Al>Bo Cy>Di",
        ),
        (
            "date,race,rider,pos | 2024-01-01,1,Al,1 | 2024-01-01,1,Bo,3 | 2024-01-02,1,Cy,2 | 2024-01-02,1,Di,4",
            {},
            "Al>Cy>Bo>Di",
        ),
        ("race,driver,rank,position | 1,Al,2,1 | 1,Bo,1,2", {}, "Al>Bo"),
        ("race,driver,position,status | 1,Al,1,F | 1,Bo,2,Retired | 1,Cy,0,DNF", {}, "Al>Bo>Cy"),
        ("race,runner,time,status | 1,Al,10.1,DSQ | 1,Bo,10.5,OK | 1,Cy,0,DNS", {}, "Bo>Al"),
        ("race,runner,time | 1,Al,19:01 | 1,Bo,20:00 | 1,Cy,00:00:00", {}, "Al>Bo>Cy"),
        ("tournament,golfer,score | 1,Al,68 | 1,Bo,75", {}, "Al>Bo"),
    ],
)
def test_who_meets_whom_in_a_long_table(parse, lines, options, expected):
    assert rankings(parse(lines, **options)) == expected


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("game,player,team,score | 1,Al,x,4 | 1,Bo,y,3 | 1,Cy,x,2 | 1,Di,y,1", "players differ in 'score'"),
        ("game,player,team,place | 1,Al,x,1 | 1,Bo,x,1 | 1,Cy,y,2 | 1,Di,z,3", "only games of two teams"),
        ("race,class,name,place | 1,M,Al,1 | 1,M,Bo,2 | 1,F,Cy,1 | 1,F,Di,2", "most places in 'place' are shared"),
        ("game,player,score,win | 1,Al,10,1 | 1,Bo,80,0", "'score' and 'win' put the players in different orders"),
        ("game,player,position,win | 1,Al,1,0 | 1,Bo,2,1", "'position' and 'win' put the players in different orders"),
        ("game,team,rank,points | 1,Al,3,10 | 1,Bo,20,21 | 2,Al,3,30 | 2,Cy,12,7", "in different orders"),
        ("race,rider,time | 1,Al,1:30:05.1 | 1,Bo,+12.5", "both times and gaps"),
        ("race,driver,place | #REF!,Al,1 | 1,Bo,2 | 1,Cy,3", "every row needs an event"),
        ("player,partner,opponent1,opponent2,result | Al,Bo,Cy,Di,W", "found no two columns of players"),
    ],
)
def test_partners_and_other_events_are_not_taken_for_opponents(parse, lines, cause):
    with pytest.raises(InputError, match=cause):
        parse(lines)


@pytest.mark.parametrize(
    "text", [b'[{"team1": ["Bo", "Al"], "team2": ["Cy"], "result": 1}]', b"winner,loser\n\"['Bo', 'Al']\",['Cy']"]
)
def test_a_side_may_be_written_as_a_list(text):
    assert teams(sr.read(io.BytesIO(text))) == ["Al+Bo 1 Cy"]


def test_a_long_file_of_races_gives_what_its_arrays_give(rng, tmp_path):
    order = rng.permutation(60_000)
    race, place = np.arange(60_000)[order] // 6, rng.integers(1, 5, 60_000)
    driver = np.char.add("d", ((np.arange(60_000) % 6 * 7)[order] + race % 7).astype(str))
    pd.DataFrame({"race": race, "driver": driver, "place": place}).to_csv(path := tmp_path / "races.csv")
    assert rankings(sr.read(path)) == rankings(sr.Comparisons.from_places(race, driver, place))


@pytest.mark.parametrize(
    "header",
    [
        "winner1,winner2,loser1,loser2,x",
        "winner,winner_partner,loser,loser_partner,x",
        "home1,home2,away1,away2,result",
        "a1,a2,b1,b2,result",
        "team1_player1,team1_player2,team2_player1,team2_player2,result",
        "player1_team1,player2_team1,player1_team2,player2_team2,result",
        "team_a_player_1,team_a_player_2,team_b_player_1,team_b_player_2,result",
        "t1p1,t1p2,t2p1,t2p2,result",
        "red1,red2,blue1,blue2,result",
        "player1,player1_partner,player2,player2_partner,result",
    ],
)
def test_sides_in_several_columns_need_no_keywords(parse, header):
    assert teams(parse(f"{header} | Bo,Al,Cy,Di,1 | Cy,,Al,Di,1")) == ["Al+Bo 1 Cy+Di", "Cy 1 Al+Di"]


def test_sides_by_separator_and_by_keyword(parse):
    games = parse("pairs.csv", separator="/")
    assert teams(games) == ["Ann+Bo 1 Cy+Di", "Ann+Bo 1 Cy+Di", "Ann+Cy 0 Bo+Di"]
    assert games.games.margin.tolist() == [5, 3, -7]
    games = parse("four_seats.csv", a=["player1", "player2"], b="player3,player4")
    assert teams(games) == ["A+B 1 C+D", "A+C 0 B+D", "A+D 1 B+C"]


def test_teams_are_renamed_turned_round_and_listed_as_fixtures(parse):
    lines = "team1,team2,result,venue | Al & Bo,Cy,1,away | al & Cy,Bo & Ed,,home"
    games = parse(lines, separator="&", rename={"al": "Al"})
    assert teams(games) == ["Cy 0 Al+Bo"]
    assert (games.fixtures.a, games.fixtures.b) == ([["Al", "Cy"]], [["Bo", "Ed"]])


def test_the_lower_score_can_win(parse):
    games = parse("golf.csv", lower_wins=True)
    assert (teams(games), games.games.margin.tolist()) == (["Ann 1 Bo", "Ann 1 Cy", "Bo 1 Cy"], [7, 11, 7])
    assert teams(parse("home,away,score | Al,Bo,68-75", lower_wins=True)) == ["Al 1 Bo"]


def test_the_flags_are_the_keywords():
    assert "4 players, 3 games" in run("rate", INPUTS / "four_seats.csv", "--a", "1,2", "--b", "3,4").out
    assert "4 players, 3 games" in run("rate", INPUTS / "pairs.csv", "--separator", "/").out
    assert "3 players, 3 events" in run("rate", INPUTS / "races.csv", "--event", "1", "--place", "position").out


def test_real_doubles_need_no_keywords(data):
    path = data / "games" / "atp_doubles.csv.gz"
    frame, games = pd.read_csv(path, dtype=str), sr.read(path)
    theirs = sr.Comparisons.from_teams(frame[["winner1", "winner2"]], frame[["loser1", "loser2"]], date=frame["date"])
    assert games.players == theirs.players
    assert np.array_equal(games.games.sides(), theirs.games.sides())
    assert np.array_equal(games.times(), theirs.times())
    assert (sr.read(path, summed=True).matrix() != theirs.matrix()).nnz == 0


def test_games_with_colours_reversed_are_a_pair_in_whatever_order_they_ended():
    games = [("A", "B", 1, "x"), ("A", "B", 3, "x"), ("B", "A", 10, "x"), ("B", "A", 2, "x"), ("B", "A", 1, "y")]
    text = "".join('[White "{}"][Black "{}"][Round "{}"][FEN "{}"] 1. e4 1-0\n'.format(*game) for game in games)
    assert pd.factorize(sr.read(io.BytesIO(text.encode()), cluster="pair").games.cluster)[0].tolist() == [0, 1, 1, 0, 2]
    with pytest.raises(InputError, match="no game has the tag 'eco'"):
        sr.read(io.BytesIO(text.encode()), context="eco")
