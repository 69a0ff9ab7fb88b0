"""Long files take other routes than short ones, through Arrow. Every route must give the same result or message."""

import io
import json

import numpy as np
import pytest

from sinkrank import Comparisons, InputError, read, read_matrix
from sinkrank.io import _scan, sources, splitting

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

N_ROWS = 600


@pytest.fixture
def both_ways(monkeypatch):
    """Reads with and without the routes for bulk, and returns the outcome once they agree."""
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 12)
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 1 << 8)
    monkeypatch.setattr(splitting, "MOST_PLAIN_BYTES", 1 << 9)

    def outcome(reader, text, options):
        try:
            found = reader(io.BytesIO(text.encode()), **options)
        except InputError as error:
            return str(error)
        if isinstance(found, Comparisons):
            games = found.games.in_full()
            fields = (games.a, games.b, games.result, games.weight, games.covariates)
            return found.players, found.reading, *(np.asarray(field).tolist() for field in fields)
        matrix = found.matrix if isinstance(found.matrix, np.ndarray) else found.matrix.toarray()
        return found.names, found.reading, matrix.tolist()

    def compare(reader, text, **options):
        quick = outcome(reader, text, options)
        with monkeypatch.context() as patch:
            patch.setattr(splitting, "FEWEST_ARROW_BYTES", 1 << 30)
            assert quick == outcome(reader, text, options)
        return quick

    return compare


def games(rng, last):
    return [f"p{k % 7},q{k % 5},{last(rng)}" for k in range(N_ROWS)]


HABITS = {
    "blank lines": lambda row, k: row + "\n" * (k % 3),
    "doubled returns": lambda row, k: row + "\r\r",
    "empty rows": lambda row, k: row + "\n,," * (k % 50 == 0),
    "padded empty rows": lambda row, k: row + "\n      ,      ,   \n# note,    ,   " * (k % 200 == 0),
    "comments": lambda row, k: row + "\n# note,," * (k % 200 == 0),
    "one more separator": lambda row, k: row + ",",
    "some more separators": lambda row, k: row + "," * (k % 2),
    "a mark within a name": lambda row, k: row.replace("p3", 'O"Neil').replace("q2", '5""'),
    "quoted lines": lambda row, k: row.replace("p3", '"a ""b""\nc"').replace("q2", '"d\n,e"'),
    "padded quotes": lambda row, k: row.replace("q2", ' "x, y" '),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("fault", ["", "p1,,1", "p1,q1,9", "p1,q1,1,x", '"p1"x,q1,1', ",,1"])
def test_untidy_games(both_ways, rng, habit, fault):
    rows = [HABITS[habit](row, k) for k, row in enumerate(games(rng, lambda rng: rng.integers(2)))]
    rows[500] = fault or rows[500]
    found = both_ways(read, "\n".join(["a,b,result", *rows, ""]))
    assert isinstance(found, str) == bool(fault)
    assert fault or len(found[2]) == N_ROWS


SPELLINGS = {
    "points": lambda rng: repr(rng.random()),
    "commas": lambda rng: f'"{rng.random():.6f}"'.replace(".", ","),
    "three places": lambda rng: f"{1 + 99 * rng.random():.3f}",
    "thousands": lambda rng: f'"{rng.integers(1000, 10**6):,}"',
    "whole": lambda rng: rng.integers(10**6),
    "exponents": lambda rng: f"{rng.integers(1, 999)}e-3",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("late", ["1", "", "NA", "inf", "1e999", "0x10", "-2", " 5", "1.234", '"1,234"', "007"])
def test_numbers_that_seldom_repeat(both_ways, rng, spelling, late):
    rows = games(rng, SPELLINGS[spelling])
    rows[500] = f"p1,q1,{late}"
    text = "\n".join(["a,b,x", *rows, ""])
    both_ways(read, text, winner="a", loser="b", weight="x")
    both_ways(read, text, winner="a", loser="b", covariates="x", decimal=",")
    both_ways(read, text, result="x")


def test_varied_numbers_come_back_exactly(rng):
    shares, x = rng.random(N_ROWS), rng.normal(size=N_ROWS) * 10.0 ** rng.integers(-99, 99, N_ROWS)
    rows = (f"p;q;{share!r};{value!r}\n" for share, value in zip(shares.tolist(), x.tolist(), strict=True))
    text = "a;b;result;x\n" + "".join(rows)
    for spelt in text, text.replace(".", ","):
        found = read(io.BytesIO(spelt.encode()), covariates="x").games
        assert (found.result.tolist(), found.covariates.ravel().tolist()) == (shares.tolist(), x.tolist())


def test_a_fraction_that_names_a_player_is_no_grade():
    found = Comparisons.from_frame(pa.table({"a": [0.1, 0.2], "b": [0.2, 0.3], "v": [0.2, 0.3]}), winner="v")
    assert found.matrix().toarray().tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_a_game_between_0_and_1_is_no_repeated_header():
    found = read(io.BytesIO(b"0,1\n0,1\n1,2\n"), winner="0", loser="1")
    assert (found.players, found.n_games) == (("0", "1", "2"), 2)


@pytest.mark.parametrize("spell", [int, "prompt number {:020}".format])
def test_names_and_clusters_keep_their_codes_across_batches(rng, spell):
    a, b, prompts = rng.integers(20_000, size=(3, 40_000))
    table = {"winner": a, "loser": b + 20_000, "prompt": list(map(spell, prompts.tolist()))}
    parquet.write_table(pa.table(table), file := io.BytesIO(), row_group_size=9000)
    found = read(io.BytesIO(file.getvalue()), cluster="prompt")
    assert np.array(found.players, int)[found.games.a].tolist() == a.tolist()
    assert [found.games.cluster_names[k] for k in found.games.cluster] == list(map(str, table["prompt"]))


@pytest.mark.parametrize(
    "line",
    ["{} {} {} ", "{:6} {:6} {:25}", "{}\t{} {}", " {} \t{}  {}\r", "{} {} {}\n \n", "{};{};{}", "{}, {}, {}"],
)
@pytest.mark.parametrize("late", [(1, 2, 3), ("-0", 1, 1), (1, "", 1), ('"a  b"', 1, 1), (1, 2, "1,5"), (1, 2, "x")])
def test_untidy_edges(both_ways, rng, line, late):
    rows = [line.format(k % 60, k // 60, rng.random()) for k in range(N_ROWS)]
    expected = np.zeros((60, 60))
    expected[:, :10] = np.array([row.replace(";", " ").split()[-1] for row in rows], float).reshape(10, 60).T
    assert both_ways(read_matrix, "\n".join(rows))[2] == expected.tolist()
    rows[500] = line.format(*late)
    both_ways(read_matrix, "\n".join(rows))
    both_ways(read_matrix, "Title\n" + "\n".join(rows).replace(".", ","), format="edges")


@pytest.mark.parametrize("separator", ";,\t ")
@pytest.mark.parametrize("name", ["007", "0x7"])
def test_a_late_node_keeps_its_spelling(both_ways, separator, name):
    rows = [f"{1 + k % 60} {1 + k // 60} 2" for k in range(N_ROWS)]
    rows[500] = f"5 {name} 2"
    assert name in both_ways(read_matrix, "\n".join(rows).replace(" ", separator))[0]


def test_a_space_in_a_number_between_tabs_is_ambiguous():
    with pytest.raises(InputError, match="line 2 has '1 250', whose space may mark thousands"):
        read_matrix(io.BytesIO(b"1\t2 100\n2\t1 250\n"))


@pytest.mark.parametrize("text", [",x,Total\nx,0,5\nTotal,7,0\n", ",x,y\nx,0,1\ny,2,0\nSum,9,9\n"])
def test_a_total_that_does_not_add_up_is_not_dropped(text):
    with pytest.raises(InputError, match="does not add up the others"):
        read_matrix(io.BytesIO(text.encode()))


@pytest.mark.parametrize(("last", "names"), [("2,1,3", ("x", "y")), ("2,1,0", ("x", "y", "All"))])
def test_all_is_a_node_unless_it_adds_up(last, names):
    assert read_matrix(io.BytesIO(f",x,y,All\nx,0,1,1\ny,2,0,2\nAll,{last}\n".encode())).names == names


def test_rounded_totals_are_dropped():
    found = read_matrix(io.BytesIO(b",x,y,z,Total\nx,.33,.33,.33,1\ny,.67,.17,.17,1\nz,0,0,1,1\n"))
    assert (found.names, found.matrix.shape) == (("x", "y", "z"), (3, 3))


def test_arrow_is_given_only_rows_that_it_splits_as_the_csv_module_does(monkeypatch, rng):
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 0)
    cells = ["a", "", 'b"c', 'd""', '"e,f"', '"g\nh"', '"i""j"', '""', '""""', '"k\n""l"",\n"'] * 5 + [
        ' "m"',
        '"n" ',
        '"o"p',
    ]
    dialect, n_given = splitting.Dialect(",", quotes=True), 0
    for _ in range(300):
        rows = [",".join(row) + "\n" for row in rng.choice(cells, (6, 3)).tolist()]
        text = "".join(rows)[: rng.integers(20, 120)].rpartition("\n")[0] + "\n"
        end, is_tidy, _ = _scan.scan_rows(text.encode(), ",", 0, False)
        assert end == max(length for length in [0, *np.cumsum(list(map(len, rows)))] if length <= len(text))
        if end and is_tidy:
            (chunk,) = splitting.split([text[:end].encode()], dialect, 1, 3, dict.fromkeys(range(3), "string"))
            by_arrow = [[cell or "" for cell in row.values()] for row in chunk.table.to_pylist()]
            assert by_arrow == list(splitting.split_rows(io.StringIO(text[:end]), dialect))
            n_given += 1
    assert n_given > 100


def test_an_unfinished_row_of_many_quoted_lines_is_scanned_once():
    assert _scan.scan_rows(b"a,b\n" + b'"c\nd",' * 500_000 + b'"e\n', ",", 9, False) == (4, True, False)


@pytest.mark.parametrize("is_list", [False, True])
@pytest.mark.parametrize(
    "late",
    [{"name": "q1"}, {"id": 3}, {"name": 7}, {"name": None}, {"name": {"en": "q1"}}, "q1", 7, 1.5, None, True, ["q1"]],
)
def test_a_late_json_field_of_another_type(both_ways, is_list, late):
    records = [
        {"winner": f"p{k % 7}", "loser": {"name": f"q{k % 5}", "id": k}, "log": [{"text": '\\"}]\\'}]}
        for k in range(N_ROWS)
    ]
    records[500]["loser"] = late
    both_ways(read, json.dumps(records, indent=1) if is_list else "\n".join(map(json.dumps, records)))


def test_the_scan_finds_the_values_that_json_does():
    values = [{"a": [1, {"b": "}"}]}, 'x\\" ]\\', -1.5e3, [], None, {"a": {"c": 2}}, {"b": 1}, {"a": 1, "b": 1}]
    text = ",\n".join(map(json.dumps, values)).encode() + b"\n"
    for cut in range(len(text) + 1):
        data, spans = bytearray(text[:cut]), np.empty((20, 4), np.int64)
        starts, ends, lines, keys = spans[: _scan.scan_values(data, spans)].T.tolist()
        n_whole = text.count(b"\n", 0, cut + 1) - (cut == len(text) - 1)
        assert [json.loads(data[start:end]) for start, end in zip(starts, ends, strict=True)] == values[:n_whole]
        assert lines == list(range(n_whole))
    assert keys[0] == keys[5]
    assert len({keys[5], keys[6], keys[7]}) == 3


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("A title, long\nand more, too\nwinner;loser\nLee, A;Bo\nBo;Lee, A\n", ";"),
        ("winner,loser,tags\nAl,Bo,x;y\nRound 2\nBo,Al,x;z|w\nBo,Al,x;z|w\n", ","),
        ('winner\tloser\tnote\nAl\tBo\t"a, b\nc, d\ne, f\ng, h"\n', "\t"),
        ("1,5;2,5\n3,5;4,5\n", ";"),
        ("winner,\tloser\t\nAl,\t\tBo\t\n", ","),
        ("alone\n", ","),
    ],
)
def test_the_separator_is_the_mark_that_the_header_has_too(text, separator):
    assert splitting.find_separator(io.StringIO(text)) == separator
