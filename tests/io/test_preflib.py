import gzip
import io
import random

import numpy as np
import pytest
from fuzz_formats import try_preflib

import sinkrank as sr
from sinkrank.io import sources

NAMES = "# NUMBER ALTERNATIVES: 3\n# ALTERNATIVE NAME 1: Ann\n# ALTERNATIVE NAME 2: Bö: Jr\n# ALTERNATIVE NAME 3: Cy\n"


def parse(text, **options):
    return sr.read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


@pytest.mark.parametrize(
    ("name", "n_candidates", "n_voters", "n_orders"),
    [
        ("00001-00000002.soi", 9, 29_988, 10_335),
        ("00002-00000005.soi", 9, 482, 430),
        ("00005-00000002.toc", 6, 8_980, 384),
        ("00005-00000002.toi", 6, 8_980, 384),
        ("00006-00000001.toc", 30, 9, 9),
        ("00006-00000003.soc", 14, 9, 9),
        ("00014-00000001.soc", 10, 5_000, 4_926),
        ("00014-00000003.toi", 100, 5_000, 5_000),
    ],
)
def test_elections(data, name, n_candidates, n_voters, n_orders):
    found = sr.read(data / "ballots" / name)
    counts = found.ballots[0].counts
    assert (len(found.players), counts.sum(), len(counts)) == (n_candidates, n_voters, n_orders)
    assert np.isfinite(sr.rate(found).values).all()


def test_unranked_last_is_preflibs_own_completion(data):
    ours = sr.read(data / "ballots/00005-00000002.toi", unranked="last")
    theirs = sr.read(data / "ballots/00005-00000002.toc")
    assert ours.players == theirs.players
    np.testing.assert_array_equal(ours.matrix().toarray(), theirs.matrix().toarray())
    assert sr.rate(ours).ranks[ours.players.index("Andy Montroll")] == 1


def test_an_order_listed_twice_adds_up():
    found = parse(NAMES + "# NUMBER VOTERS: 5\n# NUMBER UNIQUE ORDERS: 1\n2: 1,2\n3: 1,2\n")
    assert found.summary() == "3 players, 5 ballots, unranked candidates not compared"
    assert found.matrix()[0, 1] == 5


@pytest.mark.parametrize(
    "data",
    [
        (NAMES + "2: 1,{2,3}\n3: 3,1").encode("utf-8-sig"),
        (NAMES + "2: 1,{2,3}\n3: 3,1\n").replace("\n", "\r\n").encode("utf-16"),
        gzip.compress((NAMES + "\n 2 : 1 , { 3, 2 } \n# a note\n3:3,{},{1}\n0: 2\n").encode(), mtime=0),
        (NAMES + "2: 1,{2,3}\n3: 3,1").replace(" ", "\xa0").encode(),
        "3\n1,Ann \n2,Bö: Jr\n3,Cy\n5,5,2\n2,1,{2,3}\n3,3,1\n".encode(),
    ],
    ids=range(5),
)
def test_spellings_of_one_file(data, tmp_path):
    (tmp_path / "VOTES.TOI").write_bytes(data)
    found = sr.read(tmp_path / "VOTES.TOI")
    assert found.players == ("Ann", "Bö: Jr", "Cy")
    assert found.matrix().toarray().tolist() == [[0, 2, 2], [0, 0, 1], [3, 1, 0]]


def test_namesakes_and_the_nameless_stay_apart():
    header = "# NUMBER ALTERNATIVES: 3\n# ALTERNATIVE NAME 1: X\n# ALTERNATIVE NAME 2: X\n"
    assert parse(header + "1: 1,2\n").players == ("3", "X (1)", "X (2)")
    assert parse("1: 0,2\n", format="preflib").players == ("0", "2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMES + "1: 1\n\n2: 1,4\n", "line 7 lists candidate 4"),
        (NAMES + "2: 1,{2,1}\n", "line 5 lists candidate 1 twice"),
        (NAMES + "2: 1,{2,3\n", "line 5 is"),
        (NAMES + "2: 1 2\n", "line 5 is"),
        (NAMES + "-2: 1,2\n", "line 5 is"),
        (NAMES + "# DATA TYPE: soc\n2: 1,2\n", "line 6 leaves out candidate 3"),
        (NAMES + "# DATA TYPE: wmd\n", "line 5 gives the data type 'wmd'"),
        (NAMES + "# ALTERNATIVE NAME 1: Di\n", "line 5 names candidate 1 a second time"),
        (NAMES + "# NUMBER VOTERS: many\n", "line 5 has 'many'"),
        (NAMES + "# NUMBER VOTERS: 3\n2: 1,2\n", "promises 3 voters, but the ballots add up to 2"),
        ("# NUMBER ALTERNATIVES: 999999999999\n1: 1,2\n", "promises 999,999,999,999 candidates"),
        ("999999999999\n1,Ann\n", "line 1 promises"),
        (NAMES, "no ballots"),
    ],
)
def test_errors(text, message):
    with pytest.raises(sr.InputError, match=message):
        parse(text, format="preflib")


def test_bad_keywords():
    with pytest.raises(sr.InputError, match="unranked='first' is unknown"):
        parse(NAMES + "1: 1,2\n", unranked="first")
    with pytest.raises(sr.InputError, match="--weight"):
        parse(NAMES + "1: 1,2\n", weight="count")


@pytest.mark.parametrize("unranked", ["unseen", "last"])
@pytest.mark.parametrize("seed", range(20))
def test_random_ballots_give_their_pairwise_counts(seed, unranked, monkeypatch):
    source = random.Random(seed)
    n = source.randint(1, 12)
    lines, expected = [f"# ALTERNATIVE NAME {k + 1}: é{k:02}" for k in range(n)], np.zeros((n, n))
    for _ in range(source.randint(1, 15)):
        count, levels = source.randint(1, 1000), np.array([source.randint(0, n) for _ in range(n)])
        groups = [",".join(map(str, np.flatnonzero(levels == level) + 1)) for level in range(n)]
        lines.append(f"{count}: " + ",".join(f"{{{group}}}" if "," in group else group for group in groups if group))
        is_seen = (levels < n) | (unranked == "last")
        expected += count * np.outer(is_seen, is_seen) * (1 - np.sign(levels[:, None] - levels)) / 2
    np.fill_diagonal(expected, 0)
    monkeypatch.setattr(sources, "BLOCK_BYTES", source.choice([1, 5, 1000]))
    found = parse(source.choice(["\n", "\r\n"]).join(lines), unranked=unranked, encoding="utf-8")
    np.testing.assert_array_equal(found.matrix().toarray(), expected)


def test_damaged_files_are_read_or_refused():
    source = random.Random(0)
    assert 20 < sum(try_preflib(source) is not None for _ in range(500)) < 480


def test_ballots_with_one_name_show_an_election(tmp_path):
    path = tmp_path / "votes.soi"
    names = "".join(f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate(["Ann", "Bo", "Cy"], 1))
    path.write_text(names + "1000: 1\n50: 2\n1: 3,2,1\n")
    lists = [["Ann"], ["Bo"], ["Cy", "Bo", "Ann"]]
    for ballots in sr.read(path), sr.Comparisons.from_ballots(lists, [1000, 50, 1]):
        assert sr.rate(ballots).ranks.tolist() == [1, 2, 3]
        assert "tied last" in ballots.reading
        assert "tied last" in str(sr.rate(ballots))
    assert sr.rate(sr.read(path, unranked="unseen")).ranks.tolist() == [3, 2, 1]
    races = sr.Comparisons.from_ballots([["Ann"], ["Ann", "Bo"], ["Cy", "Bo"]], [1, 100, 100])
    assert "not compared" in races.reading
    assert races.matrix()[0, 2] == 0
