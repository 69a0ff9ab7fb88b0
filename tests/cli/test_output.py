import csv
import errno
import gzip
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from shell import LEAGUE, ROOT, column, games_file, refusal, report, run, written

import sinkrank as sr
from sinkrank.cli import build_parser, messages

COMMAND = [sys.executable, "-m", "sinkrank"]
ODD_NAMES = [
    "\x1b[2Jwipe",
    "back\bspace",
    "=1+1",
    "@SUM(A1)",
    "-7",
    "a|b",
    "<b>*x*</b>",
    "[y](z)",
    "$q$",
    "東京",
    "007",
]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, links or permission bits")


@pytest.fixture
def odd_names(tmp_path):
    return games_file(tmp_path, *zip(ODD_NAMES, ODD_NAMES[1:] + ODD_NAMES[:1], strict=True))


def documented_runs():
    text = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("command-line.md", "publishing.md"))
    blocks = [block.partition("```")[0] for block in text.split("```console\n")[1:]]
    return [tuple(run.split("\n", 1)) for block in blocks for run in block.split("$ sinkrank ")[1:]]


@pytest.mark.parametrize(("command", "output"), documented_runs(), ids=lambda text: text.split()[0])
def test_the_manual_shows_real_output(monkeypatch, command, output):
    monkeypatch.chdir(ROOT)
    done = run(*shlex.split(command))
    assert done.err + done.out == output


@pytest.mark.parametrize(
    "command",
    ["", "rate", "track", "predict", "evaluate", "compare", "axioms", "inspect", "balance", "perron", "stationary"],
)
def test_help_has_examples_that_parse(command):
    done = run(*command.split(), "--help")
    assert done.status == 0
    for example in done.out.split("examples:\n")[1].splitlines():
        assert "--help" in example or build_parser().parse_args(shlex.split(example)[1:]).run


def test_no_command_and_no_file(tmp_path):
    assert run()[:2] == (2, "")
    assert "missing.csv: No such file" in refusal("rate", tmp_path / "missing.csv")
    assert refusal("rate", tmp_path)
    assert refusal("rate", written(tmp_path, ""))
    assert refusal("rate", written(tmp_path, "winner,loser\n"))


def test_csv_is_exact_and_its_notes_go_to_standard_error():
    done, ratings = run("rate", LEAGUE, "--format", "csv"), sr.rate(LEAGUE)
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert {row["player"]: float(row["rating"]) for row in rows} == {name: ratings[name] for name in ratings}
    assert "Reading: 'home_team' against 'away_team'" in done.err


def test_json_keeps_names_exactly(odd_names):
    assert sorted(column(report("rate", odd_names), "player")) == sorted(ODD_NAMES)


@pytest.mark.parametrize("form", ["table", "csv", "json", "markdown"])
@pytest.mark.parametrize("command", [["rate"], ["track"], ["compare"], ["inspect"], ["predict", "007"]])
def test_no_control_character_is_printed(odd_names, command, form):
    done = run(command[0], odd_names, *command[1:], "--format", form)
    assert done.status == 0
    assert (done.out + done.err).replace("\n", "").isprintable()


def test_csv_has_no_formulas(odd_names):
    names = {row["player"] for row in csv.DictReader(io.StringIO(run("rate", odd_names, "--format", "csv").out))}
    assert {"'=1+1", "'@SUM(A1)", "-7", "007"} < names


def test_markdown_has_no_markup(odd_names):
    out = run("rate", odd_names, "--format", "markdown").out
    for cell in (r"a\|b", r"\<b\>\*x\*\</b\>", r"\[y\](z)", r"\$q\$", r"back\\x08space"):
        assert f"| {cell} |" in out


def test_errors_and_warnings_are_one_clean_line(tmp_path):
    assert "\x1b" not in refusal("rate", tmp_path / "\x1b[2J\n.csv") + refusal("rate", LEAGUE, "\x1b", "--\x1b[2J")
    done = run("rate", games_file(tmp_path, ("Bo", "Al"), ("Al", "BO")))
    assert (done.status, done.err[:19], done.err.count("\n")) == (0, "sinkrank: warning: ", 1)


@pytest.mark.parametrize(("name", "start"), [("x.csv", "group,"), ("x.JSON", "{"), ("x.md", "- "), ("x", "Bradley")])
def test_the_extension_chooses_the_format(tmp_path, name, start):
    assert run("rate", LEAGUE, "-o", tmp_path / name)[:2] == (0, "")
    assert (tmp_path / name).read_text().startswith(start)
    assert os.listdir(tmp_path) == [name]


def test_destinations_are_checked_first(tmp_path):
    games = shutil.copy(LEAGUE, tmp_path)
    os.link(games, tmp_path / "alias.csv")
    for name in ("league.csv", "alias.csv"):
        assert "would overwrite the input" in refusal("rate", games, "-o", tmp_path / name)
    assert (tmp_path / "league.csv").read_bytes() == LEAGUE.read_bytes()
    assert "is a directory" in refusal("rate", games, "-o", tmp_path)
    assert "no directory" in refusal("rate", games, "-o", tmp_path / "no" / "x.csv")
    assert "both name" in refusal("rate", games, "-o", tmp_path / "x.png", "--plot", tmp_path / "x.png")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("failing_file", [0, 1])
def test_a_failed_write_changes_no_file(tmp_path, monkeypatch, failure, failing_file):
    old = [written(tmp_path, "old", name) for name in ("factors.csv", "scaled.csv")]
    outcomes = iter([None] * failing_file + [failure])

    def fsync(_):
        if outcome := next(outcomes):
            raise outcome

    monkeypatch.setattr(os, "fsync", fsync)
    status = 2 if isinstance(failure, OSError) else 130
    refusal("balance", ROOT / "examples/trips.csv", "-o", old[0], "--scaled", old[1], status=status)
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["old", "old"]


@posix_only
def test_links_permissions_and_pipes_survive(tmp_path):
    target, link, pipe = written(tmp_path, "old"), tmp_path / "link.csv", tmp_path / "pipe"
    target.chmod(0o640)
    link.symlink_to(target)
    assert run("rate", LEAGUE, "-o", link).status == 0
    assert (link.is_symlink(), target.stat().st_mode & 0o777, target.read_text()[:5]) == (True, 0o640, "group")
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert run("rate", LEAGUE, "-o", pipe).status == 0
        assert reader.read().startswith(b"Bradley")


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install" in refusal("rate", tmp_path / "missing.csv", "--plot", tmp_path / "x.png")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_progress(monkeypatch, is_terminal):
    shown = threading.Event()

    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

        def flush(self):
            if "thinking" in self.getvalue():
                shown.set()

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(messages, "PATIENCE" if is_terminal else "LOG_INTERVAL", 0.001)
    with messages.Progress() as progress:
        progress.stage = "thinking"
        assert shown.wait(30)
    assert screen.getvalue().endswith(" \r" if is_terminal else " s)\n")


def test_help_loads_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sinkrank.cli" in loaded
    assert not loaded & {"scipy", "matplotlib", "pyarrow", "pandas", "narwhals", "chardet"}


def test_gzip_on_standard_input():
    games = gzip.compress(LEAGUE.read_bytes())
    done = subprocess.run([*COMMAND, "rate", "-", "--format", "json"], input=games, capture_output=True, check=True)
    assert json.loads(done.stdout) == report("rate", LEAGUE)


@pytest.mark.parametrize(("form", "name"), [("table", rb"\u6771\u4eac"), ("csv", "東京".encode())])
def test_an_ascii_terminal(odd_names, form, name):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "rate", odd_names, "--format", form], capture_output=True, env=environment)
    assert (done.returncode, name in done.stdout) == (0, True)
    if form == "table":
        assert len({len(line) for line in done.stdout.splitlines()[3:]}) == 1


@posix_only
def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = subprocess.run([*COMMAND, "rate", LEAGUE], stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
@pytest.mark.parametrize(("redirection", "status"), [("1<&0", 2), (">&-", 0), ("2>&-", 0)])
def test_unusable_streams_give_no_traceback(redirection, status):
    command = f"{shlex.join([*COMMAND, 'rate', str(LEAGUE), '--format', 'csv'])} {redirection}"
    with LEAGUE.open() as read_only:
        done = subprocess.run(command, shell=True, stdin=read_only, capture_output=True, text=True)
    assert (done.returncode, "sinkrank" in done.stdout) == (status, False)
    assert all(line.startswith("sinkrank: ") for line in done.stderr.splitlines())


@posix_only
def test_ctrl_c_while_waiting_for_input(tmp_path):
    os.mkfifo(pipe := tmp_path / "games.csv")
    with (
        subprocess.Popen(
            [*COMMAND, "rate", pipe],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(pipe, "wb"),  # returns once the command is reading
    ):
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"sinkrank: interrupted\n", 130)


@pytest.mark.no_sanitizer
@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("launch", ["module", "script", "library"])
def test_ctrl_c_during_the_import(tmp_path, launch):
    written(tmp_path, "import signal\nsignal.raise_signal(signal.SIGINT)\n", "numpy.py")
    script = written(tmp_path, "from sinkrank.cli import main\nmain()\n", "sinkrank")
    command = {
        "module": COMMAND,
        "script": [sys.executable, script],
        "library": [sys.executable, "-c", "from sinkrank import rate"],
    }
    done = subprocess.run(
        [*command[launch], "axioms"],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    if launch == "library":
        assert done.stderr.endswith(b"KeyboardInterrupt\n")
    else:
        assert (done.stderr, done.returncode) == (b"sinkrank: interrupted\n", 130)


@pytest.mark.parametrize(
    ("command", "text", "advice"),
    [
        ("rate --prior 0", "winner,loser\nx,y\n", "--prior auto"),
        ("rate --advantage", "winner,loser\nx,y\n", "--advantage needs"),
        ("rate --method keener --interval-method fisher", "winner,loser\nx,y\n", "--interval-method bootstrap"),
        ("rate", "x,z\n1,2\n", "with --winner and --loser"),
        ("balance", "1.0,1.0\n0,1\n", "--limit"),
        ("balance", "1.0,0.0\n0,0\n", "--skip-empty"),
        ("balance", "1.0,-1.0\n1,1\n", "--abs"),
        ("balance --method sinkhorn --max-iter 3", "1.0,1.0\n1e-6,1\n", "--method auto"),
        ("balance --symmetric", "1.0,2.0\n3,1\n", "leave out --symmetric\n"),
        ("stationary", "1.0,0.0\n0,1\n", "--classes"),
        ("stationary", "0.9,0.3\n0.1,0.7\n", "give --transpose"),
        ("stationary", "9.0,1.0\n6,14\n", "--normalise"),
    ],
)
def test_the_advice_of_the_library_comes_out_as_flags(tmp_path, command, text, advice):
    name, *flags = command.split()
    complaint = run(name, written(tmp_path, text), *flags).err
    assert advice in complaint
    assert not re.search(r'=(True|"| )', complaint)


@pytest.mark.parametrize("name", ["list.xlsx", "list.XML", "list.tsv", "list.csv.gz", "list.png"])
def test_a_plain_table_is_not_written_under_another_format_s_name(tmp_path, name):
    assert "give --format" in refusal("rate", LEAGUE, "-o", tmp_path / name)
    assert not (tmp_path / name).exists()
    assert run("rate", LEAGUE, "-o", tmp_path / name, "--format", "csv").status == 0


@pytest.mark.parametrize("name", ["x limit=True", "O'Neil limit=True", "stationary_classes"])
def test_a_name_is_never_reworded_as_a_flag(name):
    assert repr(name) in refusal("predict", LEAGUE, name)
