import csv
import io

import numpy as np
import pandas as pd
import pytest
from samples import contact_map, write_cool
from shell import ROOT, column, refusal, report, run, written

import sinkrank as sr

TABLE = "id,age,sex\n1,young,f\n2,old,f\n3,old,m\n4,old,m\n"
TARGETS = "variable,level,share\nage,young,0.3\nage,old,0.7\nsex,f,0.5\nsex,m,0.5\n"
WEIGHTS = [1.2, 0.8, 1, 1]


@pytest.fixture
def files(tmp_path):
    return lambda table=TABLE, targets=TARGETS: (written(tmp_path, table), written(tmp_path, targets, "targets.csv"))


def test_the_example_is_weighted_and_drawn(tmp_path):
    inputs = ROOT / "examples" / "survey.csv", ROOT / "examples" / "targets.csv"
    done = run("rake", *inputs, "--bounds", "0.3,2.8", "-o", tmp_path / "out.csv", "--plot", tmp_path / "out.svg")
    assert "design effect" in done.out
    assert "age       18-34             99  12.38%  30.00%  30.00%" in done.out
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert sum(float(row["weight"]) for row in rows if row["area"] == "city") == pytest.approx(0.45 * 800)
    assert max(float(row["weight"]) for row in rows) == pytest.approx(2.8)
    assert "Margins" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_cell_is_written_as_it_was(files, tmp_path, encoding):
    rows = ["Poll", "", "id;Sex ;note;x", '007; F;"a;\n""b""";1,50', ";;;", "-1e3;f;1+1 café", "5 to 3;m;;-2,5;"]
    table, targets = files(targets="sex,f,3\nsex,m,1\n")
    table.write_bytes("".join(f"{row}\r\n" for row in rows).encode(encoding))
    assert run("rake", table, targets, "-o", tmp_path / "out.tsv").status == 0
    added = ["", "", ";;weight", ";;1,5", "", ";;;1,5", ";1,0"]
    expected = "".join(f"{row}{more}\r\n" for row, more in zip(rows, added, strict=True))
    assert (tmp_path / "out.tsv").read_bytes() == expected.encode(encoding)


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(files, tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "-2+3", "+a;b", "\t=1", "\uff1d1", '=T("a\nb")']
    numbers = ["-1", "+1.5", "-1,5", "-.5", "-1e-3", "-1.234,5", "-5%", "-Inf"]
    rows = [["-k", "@note"], *(["-5 to 3", cell] for cell in formulas + numbers)]
    csv.writer(text := io.StringIO(), delimiter=";").writerows(rows)
    table, targets = files("=title\n" + text.getvalue(), "-k,-5 to 3,1\n")
    assert run("rake", table, targets, "--name", "=w", "-o", tmp_path / "out.csv").status == 0
    title, header, *rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8")), delimiter=";")
    assert (title, header) == (["'=title"], ["'-k", "'@note", "'=w"])
    assert [row[1] for row in rows] == [f"'{cell}" for cell in formulas] + numbers
    assert column(report("rake", tmp_path / "out.csv", targets), "weight") == pytest.approx([1] * len(rows))


def test_quotes_after_a_space_are_written_so_that_a_spreadsheet_sees_them(files):
    assert run("rake", *files('sex,note\nf, "a,=1+1,b"\n', "sex,f,1\n")).out == 'sex,note,weight\nf,"a,=1+1,b",1.0\n'


def test_parquet_reads_as_csv_does(files, tmp_path):
    frame = pd.read_csv(io.StringIO(TABLE), dtype={"sex": "category"})
    frame.assign(x=np.float32([0.1, np.nan, -2, 1]), note=["a,\nb", None, "=1", "007"]).to_parquet(tmp_path / "poll")
    assert run("rake", tmp_path / "poll", files()[1], "-o", tmp_path / "out.csv").status == 0
    found = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert found["weight"].astype(float).tolist() == pytest.approx(WEIGHTS)
    assert (found["x"].tolist(), found["note"].tolist()) == (["0.1", "", "-2", "1"], ["a,\nb", "", "'=1", "007"])


def test_one_workbook_may_hold_the_respondents_and_the_targets(tmp_path):
    pytest.importorskip("openpyxl")
    table, targets = (pd.read_csv(io.StringIO(text)) for text in (TABLE, TARGETS.replace("share", "percent")))
    sheets = {"Empty": pd.DataFrame(), "Census": targets, "May": table.assign(base=1.125)}
    for path, more in ((tmp_path / "one.xlsx", {}), (tmp_path / "two.xlsx", {"June": table})):
        with pd.ExcelWriter(path) as book:
            for name, frame in (sheets | more).items():
                frame.to_excel(book, sheet_name=name, index=False, startrow=1)
    one, two = tmp_path / "one.xlsx", tmp_path / "two.xlsx"
    assert column(report("rake", one, one, "--weights", "base"), "weight") == pytest.approx(WEIGHTS)
    assert "'May' and 'June' could each be meant; choose one with --sheet" in refusal("rake", two, one)
    assert column(report("rake", two, one, "--sheet", "June"), "id") == ["1", "2", "3", "4"]
    assert "in sheet 'May', there is no column 'x'" in refusal("rake", one, one, "--weights", "x")
    assert "but the sheets are" in refusal("rake", one, one, "--targets-sheet", "x")


def test_a_terminal_gets_no_control_characters(files):
    done = run("rake", *files("sex,note\nf,\x1b[2J\n", "sex,f,1\n"))
    assert done.out == "sex,note,weight\nf,\\x1b[2J,1.0\n"
    assert "effective sample size 1.0" in done.err


@pytest.mark.parametrize(
    "targets",
    [
        TARGETS.partition("\n")[2],
        "Census 2021\n\nMerkmal;Stufe;Anteil\nAge;Young;0,3\n;Old;0,7\n;;\nSEX;F;0,5\n;M;0,5\nSource: census\n",
        "age\tyoung\t30%\nage\told\t70 %\nage\tTotal\t100%\nsex\tf\t50%\nsex\tm\t50%\n",
        "variable,level,percent\nage,young,30%\nage,old,70\nsex,f,50\nsex,m,50\n",
        "source,target,category,variable\na,30,young,age\nb,70,old,age\nc,50,f,sex\nd,50,m,sex\n",
        "age,,\n,young,.3\n,old,.7\nTotal,,1\nsex,,\n,f,.5\n,m,.5\n",
        "age*sex,young*f,0.3\nage*sex,old*f,0.2\nage*sex,old*m,0.5\n",
        '{"age": {"young": 0.3, "old": 0.7}, "sex": {"f": 0.5, "m": 0.5}}',
    ],
)
def test_targets_are_read_as_people_save_them(files, targets):
    assert column(report("rake", *files(targets=targets)), "weight") == pytest.approx(WEIGHTS)


def test_counts_codes_blanks_and_base_weights(files):
    table, targets = "k,weight\n1.0,1\n01,3\n,2\n", 'variable,level,count\nk,1,"1,000,000"\nk,(blank),500\n'
    assert "has a column 'weight' already" in refusal("rake", *files(table, targets))
    found = report("rake", *files(table, targets), "--weights", "weight", "--name", "raked")
    assert column(found, "raked") == pytest.approx([250_000, 750_000, 500])
    assert column(found, "k") == ["1.0", "01", ""]
    assert [margin["respondents"] for margin in found["margins"]] == [2, 1]


@pytest.mark.parametrize(
    ("table", "targets", "message"),
    [
        (TABLE + "\n5,old,\n", TARGETS, "'sex' is missing for 1 respondent, first in row 7"),
        (TABLE + "5,old,x\n", TARGETS, "'sex' has no target for 'x' (1 respondent)"),
        (TABLE + "5,old,m,oops\n", TARGETS, "row 6 has more cells than the header"),
        (TABLE + '5,"old,m\n', TARGETS, "row 6 cannot be split"),
        (TABLE.replace("id", "sex"), TARGETS, "2 columns are called 'sex'"),
        (TABLE.replace("sex", "gender"), TARGETS, "no column 'sex'; the columns are 'id', 'age' and 'gender'"),
        ("age,sex\n", TARGETS, "no respondents"),
        ("", TARGETS, "no header"),
        ("PK\x03\x04", TARGETS, "not a sound spreadsheet"),
        ("PAR1", TARGETS, "not a sound Parquet file"),
        ("$FL2", TARGETS, "an SPSS file; save it as CSV"),
        (TABLE, "", "no targets were found"),
        (TABLE, TARGETS + "sex,x,0.1\n", "a target but no respondents for 'x'"),
        (TABLE, TARGETS + "sex,m,0.5\n", "row 6: 'm' of 'sex' has a target already"),
        (TABLE, TARGETS.replace("0.7", "0.69"), "--rescale scales each margin"),
        (TABLE, TARGETS.replace("0.7", "most"), "row 3: the target 'most' is not a nonnegative number"),
        (TABLE, TARGETS.replace("0.3", "n/a"), "row 2: the target 'n/a' is not"),
        (TABLE, TARGETS.replace("0.3", ""), "row 2 is 'age', 'young' and ''"),
        (TABLE, TARGETS.replace("0.7", ""), "row 3 is 'age', 'old' and ''"),
        (TABLE, TARGETS.replace("0.7", "0,7"), "row 3 has more cells"),
        (TABLE, "sex;f;1.500\nsex;m;2.500\n", "decimals or thousands; give --decimal"),
        (TABLE, "variable,level,count,percent\nsex,f,5,50\n", "'count' and 'percent' could each be the targets"),
        (TABLE, '{"sex": [0.5, 0.5]}', "JSON targets must look like"),
    ],
)
def test_bad_files_are_named(files, table, targets, message):
    assert message in refusal("rake", *files(table, targets))


def test_nothing_is_overwritten_or_left_behind(files, tmp_path):
    table, targets = files()
    for path in (table, targets):
        assert "would overwrite the input" in refusal("rake", table, targets, "-o", path)
    assert "factor of 1.2" in refusal("rake", table, targets, "--bounds", ",1.1", "-o", tmp_path / "out.csv", status=1)
    assert "cannot write .xlsx" in refusal("rake", table, targets, "-o", tmp_path / "out.xlsx")
    assert (table.read_text(), targets.read_text(), len(list(tmp_path.iterdir()))) == (TABLE, TARGETS, 2)


def test_a_copy_of_a_cooler_file_gets_weights_that_cooler_applies(rng, tmp_path):
    cooler, path, copy = pytest.importorskip("cooler"), tmp_path / "map.mcool", tmp_path / "copy.mcool"
    counts, chromosomes = contact_map(rng, [30, 20])
    for size in (1000, 2000):
        write_cool(f"{path}::/resolutions/{size}", counts, chromosomes, size)
    before = path.read_bytes()
    assert "choose one with --resolution" in refusal("contacts", path)
    for source in (path, f"{path}::/resolutions/2000"):
        assert "would overwrite the input" in refusal("contacts", source, "--resolution", 2000, "--scaled", path)
    options = "--resolution", 2000, "--ignore-diagonals", 0, "--exclude", "chr2", "--plot", tmp_path / "map.svg"
    found = report("contacts", path, *options, "--scaled", copy)
    assert column(found, "status")[30:] == ["excluded"] * 20
    totals = np.nansum(cooler.Cooler(f"{copy}::/resolutions/2000").matrix()[:], axis=1)
    assert totals == pytest.approx([float(weight is not None) for weight in column(found, "weight")])
    assert path.read_bytes() == before


def test_a_list_of_pixels_keeps_its_empty_bins_and_takes_a_bed_file(rng, tmp_path):
    counts, chromosomes = contact_map(rng, [30, 20])
    counts[[9, -1]] = counts[:, [9, -1]] = 0
    pixels = "".join(f"{i + 1}\t{j + 1}\t{counts[i, j]}\n" for i, j in np.argwhere(np.triu(counts)))
    bins = "".join(f"{name}\t{k}000\t{k + 1}000\t{k + 1}\n" for k, name in enumerate(chromosomes))
    matrix, bed = written(tmp_path, pixels, "raw.matrix"), written(tmp_path, bins, "abs.bed")
    weights = np.array(column(report("contacts", matrix, "--bins", bed, "--cis-only"), "weight"), float)
    expected = sr.balance_contacts(counts, cis_only=True, chromosomes=chromosomes).weights
    assert weights == pytest.approx(expected, nan_ok=True)
    headed = written(tmp_path, "bin1_id\tbin2_id\tcount\n" + pixels, "pixels.tsv")
    assert column(report("contacts", headed, "--bins", bed), "status")[9] == "few_entries"
    assert "give them with --bins" in refusal("contacts", matrix, "--cis-only")
    assert "is not one" in refusal("contacts", matrix, "--scaled", tmp_path / "copy.cool")
