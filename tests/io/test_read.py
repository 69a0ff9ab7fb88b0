"""Tables in files: formats, the ways that people save them, and streaming."""

import csv
import gzip
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest

from sinkrank.data.coercion import as_comparisons
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError
from sinkrank.io import read, sources, splitting

pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")

TEXT = "home,away,home_score,away_score\nJosé,NA,2.5,1\nNA,007,1,1\n7,José,0,3\n007,7,,\n"
PLAYERS = ("007", "7", "José", "NA")
WINS = [[0, 0, 0, 0.5], [0, 0, 0, 0], [0, 1, 0, 1], [0.5, 0, 0, 0]]
FRAME = pd.read_csv(io.StringIO(TEXT), dtype={"home": str, "away": str}, keep_default_na=False, na_values=[""])


def parse(content, **choices):
    return read(io.BytesIO(content.encode() if isinstance(content, str) else content), **choices)


def wins(games):
    return games.matrix().toarray().tolist()


def assert_is_the_sample(games):
    assert (games.players, wins(games), games.unplayed) == (PLAYERS, WINS, 1)


@pytest.fixture(params=["rows", "bulk"])
def either_splitter(request, monkeypatch):
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 0 if request.param == "bulk" else 1 << 40)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 256)
    monkeypatch.setattr(splitting, "FEWEST_ARROW_BYTES", 40)


@pytest.mark.parametrize(
    ("name", "n_players", "n_games", "n_draws"),
    [
        ("arena_hard_battles.jsonl", 5, 2136, 31),
        ("atp_matches_2023.csv", 440, 2966, 0),
        ("baseball_1987.csv", 7, 273, 0),
        ("E0_2013-14.csv", 20, 306, 67),
        ("flatlizards.csv", 77, 100, 0),
        ("food.csv", 5, 30, 2),
        ("international_results.csv", 337, 49520, 11258),
        ("llmfao.csv", 59, 8931, 3471),
        ("nfl_games.csv", 123, 16810, 316),
    ],
)
def test_public_results_need_no_keywords(data, name, n_players, n_games, n_draws):
    games = read(data / "games" / name)
    assert (len(games.players), games.n_games, games.unplayed) == (n_players, n_games, 20 * name.startswith("atp"))
    assert games.games.weight[games.games.result == 0.5].sum() == n_draws


def test_public_crosstable_keeps_its_diagonal(data):
    path = data / "games" / "citations.csv"
    assert wins(read(path)) == pd.read_csv(path, index_col=0).to_numpy().tolist()


@pytest.mark.parametrize("name", ["food-golden.csv", "llmfao-golden.csv"])
def test_a_table_of_ratings_is_not_taken_for_games(data, name):
    with pytest.raises(InputError, match=f"{name}: found no two columns of players among 'algorithm'.*--winner"):
        read(data / "games" / name)


SAVED_AS = {
    "plain": TEXT,
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "no last newline": TEXT.rstrip(),
    "blank rows": "\n" + TEXT.replace("\n", "\n\n,,,\n   \n"),
    "stray spaces": TEXT.replace(",", " ,\u00a0 "),
    "padded quotes": TEXT.replace(",NA,", ', "NA" ,'),
    "titles": 'Club night, 3 May\n"Results; final",,,\n\n' + TEXT,
    "comments": "# exported\n" + TEXT + "# end\n",
    "short and long rows": TEXT.replace(",,\n", "\n").replace("1,1\n", "1,1,,\n"),
    "header repeated": TEXT.replace("\n7,", "\n" + TEXT.split()[0] + "\n7,"),
    "placeholders": TEXT.replace(",,\n", ",NA,-\n"),
    "decomposed accents": TEXT.replace("é", "e\u0301", 1),
    "gzip": gzip.compress(TEXT.encode()),
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    **{f"json {orient}": FRAME.to_json(orient=orient) for orient in ("records", "columns", "split", "table")},
    "json lines": FRAME.to_json(orient="records", lines=True),
    "json columns": json.dumps(FRAME.to_dict("list")),
    "json wrapped": json.dumps({"season": 1, "games": FRAME.to_dict("records")}, indent=2).encode("utf-16"),
    "json rows": json.dumps(list(csv.reader(io.StringIO(TEXT)))),
    "parquet": FRAME.to_parquet(),
    "parquet gzip": gzip.compress(FRAME.to_parquet()),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_how_a_table_was_saved_changes_nothing(content, either_splitter):
    assert_is_the_sample(parse(content))


@pytest.mark.parametrize("name", ["Müller", "Søren", "Å", "O\u2019Neil", "Šimon", "Curaçao", "ÉÉ", "Muñoz €"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_short_western_files(name, encoding):
    assert set(parse(f"winner,loser\n{name},Bo".encode(encoding)).players) == {name, "Bo"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(small_blocks, encoding):
    games = parse(("winner,loser\n" + "Ann,Bo\n" * 500 + "Zoë,Bo\n" * 500).encode(encoding))
    assert (games.players, games.n_games) == (("Ann", "Bo", "Zoë"), 1000)


def test_another_encoding_can_be_named():
    assert parse("winner,loser\nЮля,Bo\n".encode("cp1251"), encoding="cp1251").players == ("Bo", "Юля")


def test_paths_extensions_and_standard_input(tmp_path):
    path = tmp_path / "GAMES.CSV.GZ"
    path.write_bytes(gzip.compress(TEXT.encode()))
    assert_is_the_sample(as_comparisons(path))
    assert_is_the_sample(as_comparisons(str(path)))
    (misnamed := tmp_path / "games.json").write_bytes(TEXT.encode())
    assert_is_the_sample(read(misnamed, format="csv"))
    script = "from sinkrank.io import read; print(read('-').summary())"
    piped = subprocess.run([sys.executable, "-c", script], input=path.read_bytes(), capture_output=True, check=True)
    assert piped.stdout.strip() == b"4 players, 3 games, 1 unplayed game left out"


def test_workbooks(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "club.XLSX"

    def save(**sheets):
        with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)

    save(Notes=pd.DataFrame({"about": ["our club"]}), May=FRAME.replace({"7": 7}))
    assert_is_the_sample(read(path))
    save(May=FRAME, June=FRAME.assign(home_score="two"))
    with pytest.raises(InputError, match=r"'May' and 'June' could each be meant.*--sheet"):
        read(path)
    assert_is_the_sample(read(path, sheet="May"))
    with pytest.raises(InputError, match="row 4: 'home_score' is 'two'"):
        read(path, sheet="June")


@pytest.mark.parametrize("dtype", ["bool", "boolean", "float32", "Int8", "category"])
def test_parquet_columns_of_any_type(dtype):
    frame = pd.DataFrame({"a": ["x", "y", "x"], "b": ["y", "x", "y"], "result": pd.Series([1, 0, 0]).astype(dtype)})
    assert wins(parse(frame.to_parquet(row_group_size=2))) == [[0, 2], [1, 0]]


def test_numbers_in_json_and_parquet_are_names_as_text():
    assert parse('{"winner": 7, "loser": "007"}\n{"winner": "7", "loser": "NA"}').players == ("007", "7", "NA")
    assert parse(pd.DataFrame({"winner": [7], "loser": [10]}).to_parquet()).players == ("10", "7")


@pytest.mark.parametrize(
    "content",
    [
        "winner,A,B,C\nA,x,1.5,2\nB,0.5,x,1\nC,0,1,x\n",
        "Spring cup\n\nPlayer;c;b;a;Total\nA;2;1,5;-;3,5\nB;1;-;0,5;1,5\nC;-;1;0;1\nTotal;3;2,5;0,5;6\n",
        "No,Name,Club,1,2,3,Pts\n1,A,x,*,1 ½,1 1,3½\n2,B,y,0 ½,*,½½,1½\n3,C,z,0 0,½ ½,*,1\n",
        '{"A": {"B": 1.5, "C": 2}, "B": {"A": 0.5, "C": 1}, "C": {"B": 1}}',
        pd.DataFrame([[0, 1.5, 2], [0.5, 0, 1], [0, 1, 0]], list("ABC"), list("ABC")).to_parquet(),
        "winner,A,B,C,Grand Total\nA,,1.5,2,3.5\nB,0.5,,1,1.5\nC,0,1,,1\nGrand Total,0.5,2.5,3,\n",
        ",A,B,C,Summe\nA,,1.5,2,3.5\nB,0.5,,1,1.5\nC,0,1,,1\nSumme,0.5,2.5,3,6\n",
        ",A,B,C,Wins\nA,,1.5,2,3.5\nB,0.5,,1,1.5\nC,0,1,,1\nLosses,0.5,2.5,3,\n",
        "No,Name,1,2,3,Totals\n1,A,,1.5,2,3.5\n2,B,0.5,,1,1.5\n3,C,0,1,,1\nTotals,,0.5,2.5,3,6\n",
    ],
    ids=["plain", "margins", "chess", "json", "parquet", "pivot", "sums by any name", "wins and losses", "numbered"],
)
def test_crosstables(content):
    games = parse(content)
    assert (games.players, wins(games)) == (("A", "B", "C"), [[0, 1.5, 2], [0.5, 0, 1], [0, 1, 0]])


@pytest.mark.filterwarnings("ignore:.*is taken for a player")
@pytest.mark.parametrize("name", ["Sum", "Total", "All", "Lost", "Row sum"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("totals", ["none", "column", "both", "numbered"])
def test_a_player_in_a_crosstable_may_be_named_like_a_margin(name, place, totals):
    names, points = ["Ann", "Cy"], [[0, 1, 2], [3, 0, 4], [5, 6, 0]]
    names.insert(place, name)
    frame = pd.DataFrame(points, names, [1, 2, 3] if totals == "numbered" else names).rename_axis("Name")
    if totals != "none":
        frame["Totals"] = frame.sum(axis=1)
    if totals in ("both", "numbered"):
        frame.loc["Totals"] = frame.sum()
    aliases = {}
    if place == 2 and totals != "both" and name != "All":  # where totals would stand
        with pytest.raises(InputError, match=f"'{name}' does not add up.*--rename"):
            parse(frame.to_csv())
        aliases, names[2] = {name: "Di"}, "Di"
    for games in (parse(frame.to_csv(), rename=aliases), Comparisons.from_frame(frame.reset_index(), rename=aliases)):
        assert (games.players, wins(games)) == (tuple(names), points)


@pytest.mark.parametrize(
    "content",
    [
        ",A,B,C,All\nA,,1,2,1.5\nB,3,,4,3.5\nC,5,6,,5.5\nAll,4,3.5,3,3.5\n",
        ",Total,A,B,C\nTotal,27,9,9,9\nA,9,,1,2\nB,9,3,,4\nC,9,5,6,\n",
        ",A,B,C,Total\nA,,1,2,11\nB,3,,4,14\nC,5,6,,17\nTotal,11,14,17,\n",
        ",A,B,C,Total\nA,,1,2,3\nB,3,,4,7\nTotal,3,1,6,10\nC,5,6,,11\n",
        ",A,B,C,Won,Lost\nA,,1,2,3,8\nB,3,,4,7,7\nC,5,6,,11,6\nLost,8,7,6,,\n",
    ],
    ids=["averages", "first", "games played", "subtotal", "losses"],
)
def test_a_margin_that_does_not_add_up_is_asked_about(content):
    with pytest.raises(InputError, match="does not add up the others; delete it if it holds totals"):
        parse(content)


@pytest.mark.parametrize(
    "content",
    [
        ",A,B,C,Summe\nA,,1,2,3\nB,3,,4,7\nC,5,6,,11\nSumme,8,7,6,\n",
        ",A,B,C,All\nA,,1,2,1.5\nB,3,,4,3.5\nC,5,6,,5.5\nAll,4,3.5,3,\n",
    ],
)
def test_a_player_that_looks_like_a_margin_is_pointed_out(content):
    with pytest.warns(UserWarning, match="is taken for a player"):
        assert len(parse(content).players) == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("decimals", [2, 3, 6])
@pytest.mark.parametrize("margins", ["column", "no corner", "both"])
def test_totals_of_rounded_shares(rng, decimals, margins):
    frame = pd.DataFrame(rng.random((8, 8)) * (1 - np.eye(8)), [*"ABCDEFGH"], [*"ABCDEFGH"])
    frame["Total"] = frame.sum(axis=1)
    if margins != "column":
        frame.loc["Total"] = frame.sum() if margins == "both" else frame.sum()[:-1]
    assert wins(parse(frame.round(decimals).to_csv())) == frame.round(decimals).to_numpy()[:8, :8].tolist()


@pytest.mark.parametrize(
    ("content", "note"),
    [(",A,B,Sum\nA,,3,1\nB,2,,4\n", "'Sum' not used"), (",A,B\nA,,3\nB,2,\nAll,1,4\n", "'All' not used")],
)
def test_a_margin_without_its_counterpart_is_left_out_and_named(content, note):
    games = parse(content)
    assert (games.players, games.reading.endswith(note)) == (("A", "B"), True)


@pytest.mark.parametrize("margin", [["3", "1", "0", "0,1,3,4"], ["3-1", "2-3", "1-2", "1-3,3-2,2-1,"]])
def test_totals_in_a_crosstable_of_scores(margin):
    content = ",A,B,C,Total\nA,,2-1,1-0,{}\nB,1-2,,1-1,{}\nC,0-1,1-1,,{}\nTotal,{}\n".format(*margin)
    assert parse(content, rule="result").players == ("A", "B", "C")


def test_totals_may_come_first_in_a_crosstable():
    assert wins(parse(",Total,A,B,C\nTotal,,8,7,6\nA,3,,1,2\nB,7,3,,4\nC,11,5,6,\n")) == [
        [0, 1, 2],
        [3, 0, 4],
        [5, 6, 0],
    ]


def test_a_crosstable_of_home_and_away_scores():
    games = parse("Home \\ Away,X,Y,Z\nX,\u2014,2\u20131,0-0\nY,3:0,\u2014,P-P\nZ,1-4,,\u2014\n")
    assert (wins(games), games.games.has_sides) == ([[0, 1, 1.5], [1, 0, 0], [0.5, 0, 0]], True)


@pytest.mark.parametrize("lower", [("1-2", "½-1½", "1-1"), ("", "", "")])
def test_a_crosstable_that_gives_each_score_once_or_mirrors_it(lower):
    content = ",X,Y,Z\nX,x,2-1,1½-½\nY,{},x,1-1\nZ,{},{},x\n".format(*lower)
    with pytest.warns(UserWarning, match="score of one game"):
        assert wins(parse(content)) == [[0, 1, 1], [0, 0, 0.5], [0, 0.5, 0]]
    assert wins(parse(content, rule="points")) == [[0, 2, 1.5], [1, 0, 1], [0.5, 1, 0]]


@pytest.mark.parametrize("orient", ["list", "lines"])
def test_long_json_may_change_its_habits_midway(monkeypatch, orient):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 16)
    plain = [{"winner": "x", "loser": "y", "log": [{"winner": "}"}]}] * 10_000
    odd = [{}, {"loser": {"name": "x"}, "winner": 7, 'a "note"': np.nan}]

    def saved(records):
        return json.dumps(records) if orient == "list" else "".join(f"{json.dumps(record)}\n" for record in records)

    assert wins(parse(saved(plain * 2 + odd + plain))) == [[0, 1, 0], [0, 0, 30_000], [0, 0, 0]]
    with pytest.raises(InputError, match=r"(record|line) 20001: 'loser' is empty"):
        parse(saved([*plain, *plain, {"winner": "x"}, *plain]))


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_an_ambiguous_number_is_not_guessed(cell):
    content = f"a;b;score_a;score_b\nx;y;{cell};987\n"
    with pytest.raises(InputError, match=rf"row 2: 'score_a' is '{cell}', which may be .*decimal= \(--decimal\)"):
        parse(content)
    assert wins(parse(content, decimal=cell[1])) == [[0, 0], [1, 0]]
    assert wins(parse(content, decimal=",."[cell[1] == ","])) == [[0, 1], [0, 0]]
    assert wins(parse(content + f"x;y;0{cell[1]}5;1\n")) == [[0, 0], [2, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("Title\n\nmodel_a,model_b,winner\nx,y,Model_A\n\nx,y,\n", "row 6: 'winner' is empty"),
        ("model_a,model_b,winner\nx,y,tie\nx,y,modle_b\n", "row 3: 'winner' is 'modle_b'"),
        ("winner,loser\nAnn,Bo\nLee, Ann,Bo\n", "row 3 has more cells than the header's 2"),
        ('winner,loser\nAnn,Bo\nCy,"Bo\nAnn,Cy\n', "row 3 has a quotation mark that is not closed"),
        ("winner,loser\nAnn,Bo\nCy\n", "row 3: 'loser' is empty"),
        ("winner,loser,loser\nAnn,Bo,Cy\n", "header repeats"),
        ("Ann,Bo,Ann\nBo,Cy,Bo\nBo,Cy,Cy\n", "--winner"),
        (",A,B,C\nA,0,1,1\nB,0,0,1\n", "no row for 'C'"),
        (",X,Y\nX,,2-1\nY,3,\n", "row 3: 'X' is '3', but other cells hold two scores"),
        (",X,Y,Z\nX,,2-1,3-0\nY,1-2,,2-0\nZ,0-3,1-2,\n", "'Y' has '2-0' against 'Z', who has '1-2'"),
        (",A,B\nA,0,-1\nB,0,0\n", "row 2: 'B' is '-1'"),
        ('{"a": "x", "b": "y", "winner": "a"}\n\n{"a": "x", "b": "y"}\n', "line 3: 'winner' is empty"),
        ('{"winner": "x", "loser": "y"}\n{"winner": x}\n', "line 2 is not valid JSON"),
        (json.dumps({"a": "x", "b": "y", "score_a": 10**400, "score_b": 1}), "two finite scores"),
        ('[{"winner": "x", "loser": "y"},', "cut short"),
        ('[{"winner": "x", "loser": "y"}, 3]', "record 2 is 3"),
        (
            '{"winner": "x", "loser": "y"}\n' * 9000 + '{"winner": "x", "loser": "y", "count": 5}',
            "'count' first appear",
        ),
        (gzip.compress(TEXT.encode())[:-9], "cut short"),
        (FRAME.to_parquet()[:-9], "not a sound Parquet file"),
        (b"PK\x03\x04 and no more", "not a sound spreadsheet"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_faults_are_errors_that_say_where(content, message, either_splitter):
    with pytest.raises(InputError, match=message):
        parse(content)


def test_bad_arguments(tmp_path):
    with pytest.raises(TypeError):
        parse(TEXT, scorea="home_score")
    with pytest.raises(InputError, match="did you mean 'parquet'"):
        parse(TEXT, format="parket")
    with pytest.raises(InputError, match="binary mode"):
        read(io.StringIO(TEXT))
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.csv")


def test_a_missing_extra_comes_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"\[files\].*pip install.* pyarrow"):
        parse(SAVED_AS["parquet"])


@pytest.mark.parametrize("seed", range(8))
def test_blocks_may_end_anywhere(small_blocks, seed):
    rng = np.random.default_rng(seed)
    names, notes = ["Lee, Ann", 'Bo "B" Li', "Zoë", "7"], ["", "two\nlines", '"', "a,b\r\n" * 5]
    rows = [
        [notes[rng.integers(4)], names[rng.integers(4)], names[rng.integers(4)], rng.integers(3) / 2]
        for _ in range(150)
    ]
    expected = wins(Comparisons.from_games(*list(zip(*rows, strict=True))[1:]))
    header = ["note", "a", "b", "result"]
    out = io.StringIO()
    csv.writer(out, quoting=seed % 2).writerows([header, *rows[:70], *[[]] * (seed % 3), *rows[70:]])
    content = out.getvalue() + ("6'2\",7,7,1\n" if seed > 3 else "")
    assert wins(parse(content)) == expected
    with pytest.raises(InputError, match=f"row {152 + seed % 3 + (seed > 3)}: 'result' is '9'"):
        parse(content + ",7,Zoë,9\n")
    records = [dict(zip(header, row, strict=True)) for row in rows]
    assert wins(parse(json.dumps(records, indent=seed or None, ensure_ascii=False))) == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_files_are_read_or_refused(rng, either_splitter):
    samples = [sample.encode() if isinstance(sample, str) else sample for sample in SAVED_AS.values()]
    refused = 0
    for sample in samples * 12:
        damaged = bytearray(sample)
        for position in rng.integers(len(sample), size=2):
            damaged[position] = rng.choice(list(b'",;\n\r\0[]{}-.x1\xe9'))
        try:
            parse(bytes(damaged))
        except InputError:
            refused += 1
    assert 0 < refused < 12 * len(samples)


@pytest.mark.parametrize("n_players", [12, 3000])
def test_summing_changes_no_total(monkeypatch, rng, n_players):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 17)
    monkeypatch.setattr("sinkrank.data.tabular.summing.MOST_ROWS_UNSUMMED", 1 << 16)
    a, b = np.tile(rng.integers(n_players, size=(2, 5000)), 20)
    extras = {"result": rng.integers(3, size=len(a)) / 2, "count": rng.integers(5, size=len(a)), "judge": a % 5}
    frame = pd.DataFrame({"a": a, "b": b, "neutral": b % 2} | extras)
    streamed = parse(frame.to_csv(index=False), cluster="judge", summed=True)
    whole = Comparisons.from_frame(frame.astype({"a": str, "b": str}), cluster="judge")
    assert len(streamed.games) < len(whole.games)
    assert (streamed.matrix() != whole.matrix()).nnz == 0
    for part in (lambda rows: rows.result == 0.5, lambda rows: rows.neutral, lambda rows: rows.cluster == 3):
        assert len({games.games.weight[part(games.games)].sum() for games in (streamed, whole)}) == 1


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 17)
    peaks = []
    for n_rows in (400_000, 1_600_000):
        file = io.BytesIO(b"winner,loser\n" + b"a,b\nb,c\n" * (n_rows // 2))
        tracemalloc.start()
        assert read(file, summed=True).n_games == n_rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_finely_graded_shares_survive_summing(monkeypatch, rng):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 17)
    a, b = rng.integers(5, size=(2, 150_000))
    share = rng.integers(1001, size=len(a)) / 1000
    games = parse(pd.DataFrame({"a": a, "b": b, "result": share}).to_csv(index=False), summed=True)
    assert len(games.games) < (a != b).sum()
    np.testing.assert_allclose(wins(games), wins(Comparisons.from_games(a, b, share)), rtol=1e-12)


def test_players_named_like_shares():
    content = "a,b,result\n0.3,0.7,0.7\n0.3,0.9,0.9\n"
    assert parse(content).games.result.tolist() == [0.7, 0.9]
    assert wins(parse(content, winner="result")) == [[0, 0, 0], [1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("joint", ["\n", "\r\n", ",", ", ", ",\n", ",\r\n  "])
@pytest.mark.parametrize(
    "odd",
    [
        '{"a": "x", "b": "y", "result": 0.5, "note": "}, {"}',
        '{"a": "x", "b": "y", "result": "draw", "note": 7}',
        '{"a": "x", "b": {"name": "y"}, "result": 0.5, "new": [null]}',
        '{"b": "y", "a": "z", "a": "x", "result": 0.5}',
    ],
)
def test_long_flat_json(monkeypatch, joint, odd):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 15)
    plain = ['{"a": "2024-01-01", "b": "Jos\\u00e9", "result": 1, "note": "é"}'] * 10_000

    def saved(*records):
        content = joint.join([*plain, *records, *plain])
        return f"[{content}]" if "," in joint else content

    games = parse(saved(odd))
    assert games.players == ("2024-01-01", "José", "x", "y")
    assert wins(games) == [[0, 20_000, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0.5], [0, 0, 0.5, 0]]
    for fault in ("null", '{"a": "x", "result": 1}'):
        with pytest.raises(InputError, match=r"(record|line) 10001"):
            parse(saved(fault))


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_spellings_meet_across_blocks(monkeypatch, rng, threads):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 17)
    monkeypatch.setattr("sinkrank.matrix.machine.get_threads", lambda: threads)
    names = np.array([f"é{'long ' * (k % 5)}{k}" for k in range(20_000)], object)
    a, b = rng.integers(len(names), size=(2, 40_000))
    rows = [f"{x},{y}\n" for x, y in zip(names[a], names[b], strict=True)]
    rows[30_000:] = ["winner,loser\n---,---\n", *(row.replace("é", " e\u0301") for row in rows[30_000:])]
    games, expected = parse("".join(["winner,loser\n", *rows])), Comparisons.from_games(names[a], names[b])
    assert games.players == expected.players == tuple(sorted({*names[a], *names[b]}))
    assert (games.matrix() != expected.matrix()).nnz == 0


def test_a_late_name_in_another_encoding_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1 << 15)
    rows = "José,Zoë\n" * 10_000
    with pytest.raises(InputError, match="encoding="):
        parse(f"winner,loser\n{rows}".encode() + rows.encode("cp1252"))


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "frame", "lazy"])
def test_scores_that_float64_cannot_tell_apart_make_no_draw(form):
    def games(score_a, score_b):
        frame = pl.DataFrame({"a": "x", "b": "y", "score_a": [1, score_a], "score_b": [1, score_b]})
        if form in ("frame", "lazy"):
            return Comparisons.from_frame(frame.lazy() if form == "lazy" else frame)
        getattr(frame, f"write_{form}")(file := io.BytesIO())
        return parse(file.getvalue())

    assert wins(games(2**53 - 2, 2**53 - 1)) == wins(games(2**60, 2**61)) == [[0, 0.5], [1.5, 0]]
    for scores in ((2**53 + 1, 2**53), (-(2**60), 1 - 2**60)):
        with pytest.raises(InputError, match=r"level scores of 2\^53"):
            games(*scores)


def test_a_score_line_that_float64_cannot_tell_apart_is_no_draw():
    with pytest.raises(InputError, match="not a verdict"):
        parse(f"a,b,result\nx,y,2-1\nx,y,{2**53 + 1}-{2**53}\n")


@pytest.mark.parametrize("row", [0, 150])
def test_a_cell_may_hold_a_long_transcript(row, either_splitter):
    limit, rows = csv.field_size_limit(), ["x,y,brief\n"] * 200
    rows[row] = 'y,x,"' + "a line, or so\n" * 100_000 + '"\n'
    assert wins(parse("".join(["winner,loser,transcript\n", *rows]))) == [[0, 199], [1, 0]]
    assert csv.field_size_limit() == limit


def test_only_the_spaces_after_a_closing_quotation_mark_are_padding(either_splitter):
    assert parse('winner,loser\n"Al ""Ace"" , Jr",Bo\n').players == ('Al "Ace" , Jr', "Bo")
    assert parse('winner,note,loser\n"Al ""Ace""" , "" ,"Bo" \n').players == ('Al "Ace"', "Bo")


def test_a_wide_crosstable(rng):
    names, points = [f"p{k}" for k in range(120)], rng.integers(9, size=(120, 120)) * (1 - np.eye(120))
    frame = pd.DataFrame(points, names, names).assign(Total=points.sum(axis=1))
    assert wins(parse(frame.to_csv())) == wins(parse(frame.to_csv() + "# end\n")) == points.tolist()
    frame.iloc[110, 7] = -1
    with pytest.raises(InputError, match=r"row 112: 'p7' is '-1"):
        parse(frame.to_csv())
