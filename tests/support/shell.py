"""Running the command line in this process."""

import csv
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from sinkrank.cli import main

ROOT = Path(__file__).resolve().parents[2]
LEAGUE, TRIPS = ROOT / "examples" / "league.csv", ROOT / "examples" / "trips.csv"
INPUTS = ROOT / "tests" / "inputs"


class Run(NamedTuple):
    status: int
    out: str
    err: str


def run(*args):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(arg) for arg in args])
    return Run(status, out.getvalue(), err.getvalue())


def report(*args):
    """The JSON that a command prints, which must be strictly valid."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    status, out, err = run(*args, "--format", "json")
    assert status == 0, err
    return json.loads(out, parse_constant=refuse)


def column(found, key):
    return [row[key] for row in found["rows"]]


def refusal(*args, status=2):
    """The one line with which a command fails."""
    done = run(*args)
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1), done
    return done.err


def written(folder, text, name="input.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def games_file(folder, *pairs):
    text = io.StringIO()
    csv.writer(text).writerows([("winner", "loser"), *pairs])
    return written(folder, text.getvalue())
