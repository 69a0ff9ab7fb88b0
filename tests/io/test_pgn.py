import gzip
import io
import random
import sys
import tracemalloc
from collections import Counter

import pytest
from fuzz_formats import GAMES, scanned, try_pgn

import sinkrank as sr
from sinkrank.io import sources
from sinkrank.io.games import pgn
from sinkrank.reference import pgn as reference

SAMPLE = '[White "Réti"]\n[Black "Bo"]\n[Result "1-0"]\n\n1. e4 1-0\n\n[White "Bo"]\n[Black "Cy"]\n\n1. d4 1/2-1/2\n'
SAMPLE_GAMES = {("Réti", "Bo", 1): 1, ("Bo", "Cy", 0.5): 1}
SHARES = {"1-0": 1, "0-1": 0, "1/2-1/2": 0.5, "*": None}


def parse(text, **options):
    return sr.read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def tags(white, black, result=None):
    return f'[White "{white}"]\n[Black "{black}"]\n' + (f'[Result "{result}"]\n' if result else "")


def counts(found):
    games, total = found.games, Counter()
    for a, b, share, count in zip(games.a, games.b, games.result, games.weight, strict=True):
        total[found.players[a], found.players[b], share] += count
    return total


@pytest.mark.parametrize(
    ("name", "n_players", "n_games", "n_draws"),
    [
        ("candidates_zurich_1953.PGN", 15, 210, 118),
        ("fide_grand_swiss_2021_riga.pgn", 108, 594, 320),
        ("TCEC_Season_15_-_Division_1.pgn.gz", 8, 112, 73),
        ("wchcand22.pgn", 8, 56, 33),
    ],
)
def test_tournaments(data, name, n_players, n_games, n_draws):
    found = sr.read(data / "chess" / name)
    assert (len(found.players), found.n_games, found.unplayed) == (n_players, n_games, 0)
    assert found.games.weight[found.games.result == 0.5].sum() == n_draws
    assert found.games.has_sides
    assert sr.rate(data / "chess" / name).prior == 0


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("moves", ["", "1. e4 e5\n", "1. e4 e5 {0}\n", "1. e4 {0} "])
def test_games_without_blank_lines_or_moves(gap, moves):
    games = [("A", "B", "1-0"), ("B", "C", "*"), ("C", "A", "1/2-1/2"), ("A", "B", "1-0")]
    found = parse("".join(tags(*game) + moves.format(game[2]) + gap for game in games))
    assert counts(found) == {("A", "B", 1): 2, ("C", "A", 0.5): 1}
    assert found.unplayed == 1


def test_a_result_tag_stays_with_the_tags_below_it():
    found = parse(tags("A", "B") + '\n[Result "0-1"]\n' + tags("C", "D"))
    assert (counts(found), found.unplayed) == ({("C", "D", 0): 1}, 1)


def test_games_left_out_are_counted():
    text = tags("A", "?", "1-0") + tags("", "B", "0-1") + tags("A", "B", "*") + tags("A", "A", "1-0")
    found = parse(text + tags("A", "B", "*") + "1. e4 0-1\n1. d4 1-0\n")
    assert (counts(found), found.unplayed, found.self_games) == ({("A", "B", 0): 1}, 1, 1)
    assert "unplayed: 1 with '*' in 'Result'; 3 games with an unknown player left out" in found.reading


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.encode(),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("latin-1"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.replace("\n", "\r").encode(),
        SAMPLE.replace("\n", "\n\n").encode(),
        SAMPLE.replace("\n", " ").encode(),
        ("Club games (2024), *** final ***\n" + SAMPLE + "\x1a").encode(),
        ('%[White "x"]\n' + SAMPLE).encode("utf-8-sig"),
        gzip.compress(SAMPLE.encode(), mtime=0),
    ],
    ids=range(11),
)
def test_spellings_of_one_file(data, tmp_path):
    (tmp_path / "GAMES.PGN").write_bytes(data)
    assert counts(sr.read(tmp_path / "GAMES.PGN")) == SAMPLE_GAMES


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(SAMPLE.encode()))))
    assert counts(sr.read("-")) == SAMPLE_GAMES


def test_one_name_in_two_encodings_is_one_player():
    assert parse(SAMPLE.encode("latin-1") + SAMPLE.encode("utf-8-sig")).players == ("Bo", "Cy", "Réti")
    assert parse(tags("Łuk", "Bo", "1-0").encode("cp1250"), encoding="cp1250").players == ("Bo", "Łuk")


def test_lookalike_names_are_pointed_out():
    with pytest.warns(UserWarning, match="BO"):
        assert parse(SAMPLE + tags("BO", " Re\u0301ti", "1-0")).players == ("BO", "Bo", "Cy", "Réti")


def test_verdicts_settle_unusual_results():
    text = tags("A", "B", "+/-") + tags("B", "C", "0-0") + tags("A", "C", "½-½")
    found = parse(text, verdicts={"+/-": 1, "0-0": None})
    assert (counts(found), found.unplayed) == ({("A", "B", 1): 1, ("A", "C", 0.5): 1}, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAMPLE + tags("A", "B", "0-0"), "line 11 has the result '0-0'.*--verdicts"),
        (SAMPLE + tags("A", "B", "1-0") + "1. e4 0-1", "line 11 .* '1-0', but its moves end in 0-1"),
        (SAMPLE + '[White "A]\n', "line 11 has a broken tag"),
        (SAMPLE + tags("A", "B") + "1. e4 {", "after line 11 .* never closed"),
        (tags("A", "B") + "1. e4 {oh\n" + SAMPLE + "{ah}", "after line 1 .* never closed"),
        (tags("A", "B", "*"), "no game .* 1 with '[*]'"),
        ("", "no game"),
    ],
)
def test_errors_give_the_line(text, message):
    with pytest.raises(sr.InputError, match=message):
        parse(text, format="pgn")


def test_keywords_of_other_formats_are_refused():
    with pytest.raises(sr.InputError, match="--winner"):
        parse(SAMPLE, winner="White")
    with pytest.raises(sr.InputError, match="--unranked"):
        parse(SAMPLE, unranked="last")


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "MAX_LINE_BYTES", 100)
    with pytest.raises(sr.InputError, match="longer than 100 bytes"):
        parse("e4 " * 100, format="pgn")


def random_game(source):
    """A game's text, with every kind of distraction, and its players and share."""
    white, black = source.sample(["Ann", 'O"Hara]', "back\\", "{x;", "Ünal, 1-0", "NA", "007", "7"], 2)
    result = source.choice(list(SHARES))
    fields = {"White": white, "Black": black, "Event": '[White "x"] {', "WhiteElo": "1", "Results": "0-1"}
    fields |= {"Result": result} if source.random() < 0.7 else {}
    escaped = {name: value.replace("\\", "\\\\").replace('"', '\\"') for name, value in fields.items()}
    lines = [f'[{name} "{escaped[name]}"]' for name in source.sample(list(fields), len(fields))]
    words = ["1.", "e4", "O-O", "0-0-0", "$1", "\n", "(2. f4 (e5 *) 0-1)", "{ [%clk 0:01] ; 1-0 ( { }", "{}"]
    words += ['{\n[White "x"]\n\n% }', '; [Black "x"] { 0-1\n', "\n% { 1-0\n", "{" + "x" * source.randrange(150) + "}"]
    moves = " ".join([*source.choices(words, k=source.randrange(40)), result])
    moves = "" if "Result" in fields and source.random() < 0.2 else moves
    text = source.choice(["\n", " "]).join(lines) + source.choice(["\n", "\n\n"]) + moves + "\n\n"
    return text if not moves or source.random() < 0.5 else text[:-1], (white, black, SHARES[result])


@pytest.mark.parametrize("seed", range(30))
def test_random_games_come_back(seed, monkeypatch):
    source = random.Random(seed)
    texts, games = zip(*(random_game(source) for _ in range(25)), strict=True)
    data = "".join(texts).replace("\n", source.choice(["\n", "\r\n", "\r"])).encode()
    monkeypatch.setattr(pgn, "BLOCK_BYTES", source.choice([1, 7, 64, 1000, 1 << 18]))
    monkeypatch.setattr(pgn, "BATCH_BYTES", source.choice([40, 200, 1 << 22]))
    found = parse(data, format="pgn")
    assert counts(found) == Counter(game for game in games if game[2] is not None)
    assert found.unplayed == sum(game[2] is None for game in games)
    assert scanned(data) == reference.scan(data)


def test_a_block_may_end_anywhere():
    data = b"".join(GAMES)
    expected = reference.scan(data)
    assert len(expected) == len(GAMES)
    for cut in range(len(data) + 1):
        assert scanned(data, [cut]) == expected


def test_damaged_files_agree_with_the_twin():
    source = random.Random(0)
    assert 100 < sum(try_pgn(source) is not None for _ in range(1000)) < 900


def test_memory_does_not_grow_with_the_games(monkeypatch):
    monkeypatch.setattr(pgn, "BATCH_BYTES", 1 << 16)
    monkeypatch.setattr("sinkrank.data.tabular.summing.FEWEST_ROWS_TO_SUM", 1 << 10)
    file = io.BytesIO(SAMPLE.encode() * 100_000)
    tracemalloc.start()
    found = sr.read(file, format="pgn", summed=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(found) == dict.fromkeys(SAMPLE_GAMES, 100_000)
    assert peak < 2_000_000


@pytest.mark.parametrize("tag", ['[\nWhite "A"]', '[White\n"A"]', '[ White "A"\n\n]'])
@pytest.mark.parametrize("block_bytes", [1, 1 << 18])
def test_a_tag_may_break_its_line(monkeypatch, tag, block_bytes):
    monkeypatch.setattr(pgn, "BLOCK_BYTES", block_bytes)
    assert counts(parse(f'{SAMPLE}{tag}\n[Black "B"]\n1. e4 1-0\n')) == SAMPLE_GAMES | {("A", "B", 1): 1}


@pytest.mark.parametrize("tag", ['[Event "Open]', "[Round 3]", '[Site "C:\\"]'])
def test_a_broken_tag_that_is_not_used_stops_nothing(tag):
    assert counts(parse(f"{tag}\n{SAMPLE}")) == SAMPLE_GAMES


@pytest.mark.parametrize(
    ("rest", "n_games"),
    [
        ('[Termination "Abandoned"]\n1-0', 0),
        ("{Black forfeits} 1-0", 0),
        ('[Termination "Time forfeit"]\n1-0', 1),
        ('[Termination "Abandoned"]\n1. e4 e5 1-0', 1),
        ("1-0", 1),
    ],
)
def test_a_forfeit_without_moves_is_no_game(rest, n_games):
    text = SAMPLE + tags("A", "B", "1-0") + rest
    assert (parse(text).n_games, parse(text).unplayed) == (2 + n_games, 1 - n_games)
    assert parse(text, status=False).n_games == 3


def test_games_are_chosen_by_any_tag_and_players_renamed():
    text = '[Event "Blitz"]\n' + tags("A", "B", "1-0") + '\n[Event "Rapid"]\n' + tags("A", "BYE", "1-0") + "\n"
    found = parse(text + '[Event "Rapid"]\n' + tags("B", "A", "1-0"), where={"Event": "Rapid"}, rename={"B": "Bo"})
    assert (counts(found), found.unplayed) == ({("Bo", "A", 1): 1}, 1)
