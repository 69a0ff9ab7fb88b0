import inspect
import math

import numpy as np
import pytest
from schedules import ON_MATRICES
from shell import LEAGUE, column, games_file, refusal, report, run, written

import sinkrank as sr
import sinkrank.axioms
from sinkrank.ratings.models.table import MODELS

RESULTS_FILES = {
    "games/arena_hard_battles.jsonl": "5 players, 2,136 games",
    "games/atp_matches_2023.csv": "440 players, 2,966 games, 20 unplayed games left out",
    "games/baseball_1987.csv": "7 players, 273 games",
    "games/citations.csv": "4 players",
    "games/E0_2013-14.csv": "20 players, 306 games",
    "games/flatlizards.csv": "77 players, 100 games",
    "games/food.csv": "5 players, 30 games",
    "games/international_results.csv": "337 players, 49,520 games",
    "games/llmfao.csv": "59 players, 8,931 games",
    "games/nfl_games.csv": "123 players, 16,810 games",
    "chess/candidates_zurich_1953.PGN": "15 players, 210 games",
    "chess/fide_grand_swiss_2021_riga.pgn": "108 players, 594 games",
    "chess/TCEC_Season_15_-_Division_1.pgn.gz": "8 players, 112 games",
    "chess/wchcand22.pgn": "8 players, 56 games",
    "ballots/00001-00000002.soi": "9 players, 29,988 ballots",
    "ballots/00002-00000005.soi": "9 players, 482 ballots",
    "ballots/00005-00000002.toc": "6 players, 8,980 ballots",
    "ballots/00005-00000002.toi": "6 players, 8,980 ballots",
    "ballots/00006-00000001.toc": "30 players, 9 ballots",
    "ballots/00006-00000003.soc": "14 players, 9 ballots",
    "ballots/00014-00000001.soc": "10 players, 5,000 ballots",
    "ballots/00014-00000003.toi": "100 players, 5,000 ballots",
}


@pytest.fixture
def two_groups(tmp_path):
    """A 2-1 B and C 3-1 D; E has only played E."""
    return games_file(tmp_path, *["AB"] * 2, "BA", *["CD"] * 3, "DC", "EE")


@pytest.mark.parametrize(("name", "counts"), RESULTS_FILES.items())
def test_public_files_need_no_flags(data, name, counts):
    status, out, err = run("rate", data / name)
    assert (status, err) == (0, "")
    assert out.startswith(f"Bradley-Terry ratings: {counts}")
    assert "\nReading: " in out
    assert len(out.partition("\n\n")[2].splitlines()) == 1 + int(counts.split()[0])


@pytest.mark.parametrize("method", ON_MATRICES)
def test_rate_gives_the_library_s_numbers_in_full(method):
    found, expected = report("rate", LEAGUE, "--method", method, "--prior", 0.5), sr.rate(LEAGUE, method, 0.5)
    assert (found["method"], found["prior"], found["games"]) == (method, 0.5, 30)
    assert column(found, "rating") == [expected[name] for name in column(found, "player")]
    assert column(found, "rank") == sorted(expected.ranks)
    assert ("elo" in found["rows"][0]) == MODELS[method].gives_odds


def test_every_keyword_of_read_has_a_flag():
    words = run("rate", "--help").out.replace(",", " ").split()
    for keyword in inspect.signature(sr.read).parameters.keys() - {"path", "summed"}:
        assert ("--input-format" if keyword == "format" else f"--{keyword.replace('_', '-')}") in words


def test_reading_flags_reach_the_reader(tmp_path):
    path = written(tmp_path, "x;y;z;count\nA;B;up;2,5\nA;B;down;1\nA;B;void;7\n", "log.json")
    flags = "--input-format", "csv", "--a", "x", "--b", "y", "--result", "z", "--decimal", ","
    flags += "--verdicts", "up=1", "down=0", "--verdicts", "void=skip"
    found = report("rate", path, *flags, "--weight", "count")
    assert (found["games"], found["unplayed"]) == (3.5, 1)
    assert column(found, "rating") == pytest.approx([math.log(2.5) / 2, -math.log(2.5) / 2])
    assert report("rate", path, *flags, "--no-weight")["games"] == 2
    assert "with --result, --winner, or --score-a and --score-b" in refusal("rate", path, "--input-format", "csv")


def test_several_files_add_up_and_each_reading_is_told(tmp_path):
    found = report("rate", LEAGUE, games_file(tmp_path, ("Alder Quay", "Newcomer")))
    assert (found["players"], found["games"]) == (7, 31)
    assert sum(note.startswith("Reading ") for note in found["notes"]) == 2


def test_groups_anchor_and_the_unrated(two_groups):
    found = report("rate", two_groups, "--anchor", "D=1000")
    assert column(found, "group") == [1, 1, 2, 2, None]
    assert column(found, "rank") == [1, 2, 1, 2, None]
    assert column(found, "elo") == [None, None, pytest.approx(1190.85, abs=0.01), 1000, None]
    assert "1 game against oneself left out" in found["notes"][0]
    assert "nan" not in run("rate", two_groups).out
    assert column(report("rate", two_groups, "--anchor", "B", "--scale", 1), "elo")[0] == pytest.approx(1500.30103)


def test_an_anchor_may_hold_an_equals_sign(tmp_path):
    path = games_file(tmp_path, ("t=1", "t"), ("t", "t=1"))
    assert column(report("rate", path, "--anchor", "t=1"), "elo") == [1500, 1500]
    assert column(report("rate", path, "--anchor", "t=1=7"), "elo") == [7, 7]


def test_listing_fewer_players_changes_no_rating(two_groups):
    found = report("rate", two_groups, "--min-games", 4, "--top", 1)
    assert found["rows"] == report("rate", two_groups)["rows"][2:3]
    assert "3 players with fewer than 4 games" in found["notes"][-2]
    assert found["notes"][-1] == "Listed: the first 1 of 2"
    for form in ("table", "csv", "markdown"):
        assert run("rate", two_groups, "--min-games", 99, "--format", form).status == 0


@pytest.mark.parametrize("method", ["bradley_terry", "davidson", "rao_kupper", "plackett_luce", "massey", "colley"])
@pytest.mark.parametrize("half_life", [None, "3w"])
def test_every_model_with_and_without_decay(method, half_life):
    found = report("rate", LEAGUE, "--method", method, *["--half-life", half_life] * bool(half_life))
    expected = sr.rate(sr.read(LEAGUE), method, half_life=half_life)
    assert column(found, "rating") == pytest.approx([expected[name] for name in column(found, "player")])
    assert (found["games"], column(found, "games")) == (30, [10] * 6)
    assert ("halves" if half_life else "from 2025-03-01 to 2025-05-03 count alike; track") in found["notes"][1]


def test_several_anchors_are_held(tmp_path):
    path = games_file(tmp_path, *["NL"] * 3, "LN", *["TN"] * 3, "NT")
    found = report("rate", path, "--anchor", "L=2400", "--anchor", "T=2800", "--intervals")
    assert column(found, "elo") == pytest.approx([2800, 2600, 2400])
    assert [error > 0 for error in column(found, "elo_standard_error")] == [False, True, False]


def test_records_and_confidence(tmp_path):
    path = written(tmp_path, "a,b,result,count\nA,B,1,6\nA,B,0.5,3\nA,B,0,1\nB,C,1,2\nC,B,1,1\nA,D,0.5,1\nD,B,1,1\n")
    found, intervals = report("rate", path, "--record", "--confidence", "--min-games", 3), sr.rate(path).intervals()
    assert [found["rows"][0][key] for key in ("player", "wins", "draws", "losses", "score")] == ["A", 6, 4, 1, 8]
    expected = intervals.probability_better(["A", "B"], ["B", "C"])
    assert column(found, "better_than_next") == [*map(pytest.approx, expected), None]


def test_people_see_one_unit_beside_intervals_and_the_caveats():
    assert "Player  Elo  Low  High" in "  ".join(run("rate", LEAGUE, "--intervals").out.split())
    assert "Player  Rating  Low  High" in "  ".join(run("rate", LEAGUE, "--intervals", "--no-elo").out.split())
    for method in "buchholz", "neustadtl":
        assert "not FIDE's tie-break" in run("rate", LEAGUE, "--method", method).out


def test_suggested_pairs():
    pairs = sr.rate(LEAGUE).suggest_pairs(2)
    assert report("rate", LEAGUE, "--suggest", 2)["suggested_pairs"] == list(map(list, pairs))
    assert run("rate", LEAGUE, "--suggest", 2).out.split()[-4:] == " ".join(pairs[1]).split()
    assert run("rate", LEAGUE, "--suggest", 2, "--format", "csv").err.count("Play next") == 2


def test_a_board_for_each_category(tmp_path):
    rows = ["A,B,Elo"] * 3 + ["B,A,Elo", "B,C,blitz", "B,C,blitz", "C,B,blitz", "A,C,"]
    path = written(tmp_path, "\n".join(["winner,loser,kind", *rows]))
    found = report("rate", path, "--by", "kind")
    for category in None, "Elo", "blitz":
        alone = report("rate", path, *["--where", f"kind={category}"] * bool(category))
        assert [row for row in found["rows"] if row["category"] == category] == [
            {"category": category} | row for row in alone["rows"]
        ]
    assert [(each["category"], each["games"]) for each in found["categories"]] == [("Elo", 4), ("blitz", 3)]
    assert "1 game with no category" in found["notes"][-1]
    table = run("rate", path, "--by", "kind").out.splitlines()
    assert (table[-4].split()[-2:], table[-3].split()[-3:]) == (["'Elo'", "blitz"], ["1595", "(1)", "-"])
    assert "No board for 'blitz': 'A' is not among" in run("rate", path, "--by", "kind", "--anchor", "A").out


def test_the_page_follows_the_flags(tmp_path):
    pytest.importorskip("jinja2")
    flags = "--anchor", "Brindle Moor=2345", "--top", 2, "--by", "home_team", "--confidence"
    assert run("rate", LEAGUE, *flags, "-o", tmp_path / "board.HTML").status == 0
    overall, *categories = (tmp_path / "board.HTML").read_text(encoding="utf-8").split('<section class="board')[1:]
    assert (overall.count("<td class=rating>"), len(categories)) == (2, 6)
    assert all(text in overall for text in ("<td class=rating>2345<", "Above next"))
    assert run("rate", LEAGUE, "--format", "html").out == sr.rate(LEAGUE).to_html()
    assert "give --format" in refusal("compare", LEAGUE, "-o", tmp_path / "ranks.html")


def test_priors_and_leagues(tmp_path):
    path = games_file(tmp_path, "AB", "BC")
    assert "Prior: 1, because 1 player never lost" in run("rate", path).out
    assert "'C' never won. Use --prior auto" in refusal("rate", path, "--prior", 0, status=1)
    assert column(report("rate", path, "--by-league"), "group") == [1, 2, 3]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method sinkhor", "did you mean 'sinkhorn'"),
        ("--method score --anchor x", "score ratings are not odds"),
        ("--anchor alder", "did you mean 'Alder Quay'"),
        ("--no-elo --scale 200", "do not go with --no-elo"),
        ("--scale 0", "positive"),
        ("--scale nan", "not a finite number"),
        ("--top 0", "whole number of 1 or more"),
        ("--prior some", "not auto, laplace or a number"),
        ("--epsilon 1", "row_sum only"),
        ("--verdicts won", "such as won=1"),
        ("--plot picture.bmp", "must end in one of .png"),
        ("--meth score", "unrecognized"),
    ],
)
def test_bad_flags(flags, message):
    assert message in refusal("rate", LEAGUE, *flags.split())


def test_intervals_in_points_and_on_the_ratings_scale(tmp_path):
    found = report("rate", games_file(tmp_path, "AB", "AB", "BA"), "--intervals", "--anchor", "B=0")
    assert found["intervals"]["method"] == "fisher"
    assert (found["rows"][0]["elo"], found["rows"][0]["elo_standard_error"]) == pytest.approx(
        (120.41, 212.76), abs=0.01
    )
    found = report("rate", LEAGUE, "--no-elo", "--level", 0.8, "--resamples", 50, "--seed", 4)
    expected = sr.rate(LEAGUE).intervals(0.8, "bootstrap", 50, 4)
    for key, values in {
        "rating_low": expected.low,
        "rating_high": expected.high,
        "rank_high": expected.rank_high,
    }.items():
        assert column(found, key) == values[expected.ratings.order].tolist()
    assert "use --interval-method bootstrap" in refusal("rate", LEAGUE, "--method=score", "--interval-method=fisher")
    assert "is for the bootstrap" in refusal("rate", LEAGUE, "--resamples=50", "--interval-method=fisher")


def test_advantage_and_venues(tmp_path):
    """A wins 6 to 1 at home and 3 to 2 away, which is odds of 3 for A and of 2 for the home side."""
    path = written(tmp_path, "home,away,home_wins,away_wins\nA,B,6,1\nB,A,2,3\n")
    found = report("rate", path, "--advantage", "--intervals")
    assert found["advantage"] == pytest.approx(math.log(2))
    assert found["intervals"]["advantage"]["value"] == pytest.approx(400 * math.log10(2))
    for venue, share in {"home": 6 / 7, "away": 3 / 5, "neutral": 3 / 4}.items():
        found = report("predict", path, "A", "B", "--advantage", "--venue", venue)
        assert column(found, "probability") == pytest.approx([share])
    assert "--advantage needs games" in refusal("rate", games_file(tmp_path, "AB", "BA"), "--advantage")


def test_covariates(tmp_path):
    path = written(tmp_path, "a,b,a_wins,b_wins,rest\nA,B,6,1,1\nA,B,3,2,-1\n")
    assert report("rate", path, "--covariates", "rest")["coefficients"] == {"rest": pytest.approx(math.log(2))}


def test_predict(two_groups):
    assert report("predict", two_groups, "C")["rows"] == [
        {"player": "C", "opponent": "D", "probability": pytest.approx(0.75), "provisional": False}
    ]
    assert "33.3%" in run("predict", two_groups, "B", "A").out
    assert "no chain of games links 'A' to 'C'" in refusal("predict", two_groups, "A", "B", "C", status=1)
    assert "played no games" in refusal("predict", two_groups, "E", status=1)
    assert "not among the players" in refusal("predict", two_groups, "A", "Z")
    assert "not odds" in refusal("predict", two_groups, "A", "--method", "keener")
    assert "needs --advantage" in refusal("predict", two_groups, "A", "--venue", "away")


def test_compare(tmp_path):
    path = written(tmp_path, ",A,B,C\nA,0,4,5\nB,1,0,25\nC,0,1,0\n")
    found = report("compare", path, "--methods", "Bradley-Terry,row_sum")
    assert (column(found, "bradley_terry"), column(found, "row_sum")) == ([1, 2, 3], [2, 1, 3])
    assert np.allclose(found["correlations"], [[1, 0.5], [0.5, 1]])
    assert "12 row_sum" in run("compare", path).out
    assert report("compare", games_file(tmp_path, "AB", "BA"))["correlations"][0][0] is None


def test_inspect_results(tmp_path):
    found = report("inspect", games_file(tmp_path, "AB", "BC", "CB", "XY", "ZZ"))
    assert found["groups"] == [["A", "B", "C"], ["X", "Y"]]
    assert found["leagues"] == [["A"], ["B", "C"], ["X"], ["Y"]]
    assert (found["never_lost"], found["never_won"], found["without_games"]) == (["A", "X"], ["Y"], ["Z"])
    assert (found["bridge_players"], found["against_oneself"]) == (["B"], 1)
    assert "bradley_terry" in found["need_a_prior"]
    assert report("inspect", games_file(tmp_path, "AB", "AC"))["condorcet_winner"] == ["A"]


def test_axiom_tables():
    assert {row.pop("method"): row for row in report("axioms")["rows"]} == dict(sr.axioms.table())
    assert column(report("axioms", "--having", "bpi", "SCM"), "method") == ["bradley_terry"]
    assert {"axiom": "INV", "holds": False, "title": "inversion"} in report("axioms", "keener")["rows"]


def test_axiom_search_and_check(tmp_path):
    found = report("axioms", "keener", "SYM", "--seed", 3)
    assert found["violated"]
    assert sr.axioms.check("keener", "SYM", found["matrices"]["A"]) is not None
    assert "not a proof" in run("axioms", "score", "INV", "--trials", 20).out
    path = games_file(tmp_path, "AB", "BA", "AC", "CA")
    assert "keener fails SYM" in run("axioms", "keener", "SYM", "--data", path).out
    assert not report("axioms", "score", "SYM", "--data", path)["violated"]
    assert "two sets of results" in refusal("axioms", "score", "IIM", "--data", path)
    assert "need a METHOD and an AXIOM" in refusal("axioms", "score", "--data", path)


@pytest.mark.parametrize("axiom", [*sr.axioms.AXIOMS, *sr.axioms.PARADOXES])
def test_every_axiom_on_data_answers_or_explains(axiom):
    done = run("axioms", "score", axiom, "--data", LEAGUE)
    assert done.out if done.status == 0 else done.err.startswith("sinkrank: error: ")


def test_unranked_candidates(data):
    path = data / "ballots/00005-00000002.toi"
    assert report("rate", path)["notes"][-1].endswith("tied last, as in an election, unless --unranked unseen")
    completed = report("rate", path.with_suffix(".toc"))
    assert column(report("rate", path), "rating") == pytest.approx(column(completed, "rating"))
    assert report("rate", path, "--unranked", "unseen")["notes"][-1].endswith("not compared, unless --unranked last")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--anchor", "Alder Quay", "--anchor", "Alder Quay=9"], "--anchor gives 'Alder Quay' twice"),
        (["--prior", "1", "--prior", "2"], "--prior is given twice"),
        (["--elo", "--no-elo"], "--elo and --no-elo contradict"),
        (["--weight", "n", "--no-weight"], "--weight and --no-weight contradict"),
    ],
)
def test_no_flag_is_dropped(flags, cause):
    done = run("rate", LEAGUE, *flags)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
    assert run("rate", LEAGUE, "--top", "2", "--top", "2").status == 0


def test_axioms_names_the_rows_and_ignores_no_flag(tmp_path):
    path = games_file(tmp_path, ("b", "a"), ("a", "b"), ("b", "c"), ("c", "b"))
    found = report("axioms", "keener", "SYM", "--data", path)
    assert max(zip(found["ratings"]["A"], found["names"]["A"], strict=True))[1] == "b"
    assert "--weight is for reading results" in refusal("axioms", "keener", "INV", "--weight", "w")
    assert "did you mean 'keener'" in refusal("axioms", "kener", "INV", "--data", tmp_path / "absent.csv")


@pytest.mark.parametrize("again", ["won=0", "WON=skip"])
def test_a_verdict_has_one_value(tmp_path, again):
    path = written(tmp_path, "a,b,result\nAnn,Bo,won\n")
    assert "'won'" in refusal("rate", path, "--verdicts", "won=1", "--verdicts", again)
    assert report("rate", path, "--verdicts", "won=1", "won=1")["games"] == 1
