"""Times each reader beside its fastest peer, and each command, at a tiny, a usual and a ten times larger size.

Run it as ``python bench/breadth_files.py [words that a line's name must contain]``. A peer only parses, where a reader
also checks the cells and numbers the names. The inputs are kept in build/breadth between runs.
"""

import gzip
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
import scipy.io
from breadth import seconds
from rows_pgn import Pgn
from scipy import sparse

import sinkrank as sr

FOLDER = Path(__file__).parents[1] / "build" / "breadth"
ROWS, FEW_ROWS = (30, 100_000, 1_000_000), (30, 5_000, 50_000)  # of games, or entries of a matrix


def games(n, n_players=200):
    rng = np.random.default_rng(0)
    names, verdicts = pa.array([f"player {k}" for k in range(min(n // 5, n_players))]), pa.array(["a", "b", "tie"])
    a, b, winner = (words.take(rng.integers(len(words), size=n)) for words in (names, names, verdicts))
    return pl.DataFrame({"id": rng.integers(10**9, size=n), "model_a": a, "model_b": b, "winner": winner})


def square(n):
    A = np.random.default_rng(0).random((int(n**0.5),) * 2)
    return A / A.sum(axis=1, keepdims=True)


def labelled(n):
    names = [f"player {k}" for k in range(int(n**0.5))]
    return pd.DataFrame((square(n) * len(names) * 9).astype(int), names, names)


def arcs(n):
    rng, side = np.random.default_rng(0), n // 10
    cols = np.concatenate([rng.permutation(side) for _ in range(10)])
    return sparse.coo_array(sparse.csr_array((rng.random(n), (np.tile(np.arange(side), 10), cols))))


def edges(n):
    A = arcs(n)
    return pl.DataFrame({"from": A.row, "to": A.col, "weight": A.data})


def ballots(path, n):
    orders = np.random.default_rng(0).random((n, 10)).argsort() + 1
    path.write_text("".join(f"1: {','.join(map(str, order))}\n" for order in orders.tolist()))


def chess(path, n):
    row = Pgn(np.random.default_rng(0), n / 50_000)
    path.write_bytes(row.path.read_bytes())


def named_edges(n):
    return edges(n).with_columns(("n" + pl.col(end).cast(str)).alias(end) for end in ("from", "to"))


def as_text(edit):
    return lambda path, n: path.write_bytes(edit(games(n).write_csv().encode()))


def csv_peers(separator=","):
    parsing = pyarrow.csv.ParseOptions(delimiter=separator)
    return partial(pl.read_csv, separator=separator), partial(pyarrow.csv.read_csv, parse_options=parsing)


CSV, SPACED, BARE = csv_peers(), csv_peers(" "), {"include_header": False}
RESULTS = {  # name: writer, peers
    "games.csv": (lambda path, n: games(n).write_csv(path), *CSV),
    "games.tsv": (lambda path, n: games(n).write_csv(path, separator="\t"), *csv_peers("\t")),
    "quoted.csv": (lambda path, n: games(n).write_csv(path, quote_style="always"), *CSV),
    "accents.csv": (as_text(lambda data: data.replace(b"y", "ý".encode())), *CSV),
    "ragged.csv": (as_text(lambda data: data + b"\n# end\n"), partial(pl.read_csv, comment_prefix="#")),
    "crowd.csv": (lambda path, n: games(n, n // 10).write_csv(path), *CSV),
    "games.csv.gz": (as_text(partial(gzip.compress, compresslevel=1)), *CSV),
    "games.json": (lambda path, n: games(n).write_json(path), pl.read_json),
    "games.jsonl": (lambda path, n: games(n).write_ndjson(path), pl.read_ndjson, pyarrow.json.read_json),
    "games.parquet": (lambda path, n: games(n).write_parquet(path), pl.read_parquet, pyarrow.parquet.read_table),
    "games.xlsx": (lambda path, n: games(n).to_pandas().to_excel(path), partial(pd.read_excel, engine="calamine")),
    "games.pgn": (chess, Path.read_bytes),
    "ballots.soc": (ballots, partial(np.loadtxt, dtype=str, delimiter=",")),
    "crosstable.csv": (lambda path, n: labelled(n).to_csv(path), *CSV),
}
MATRICES = {
    "grid.csv": (lambda path, n: pl.DataFrame(square(n)).write_csv(path, **BARE), *CSV),
    "grid.txt": (lambda path, n: np.savetxt(path, square(n)), np.loadtxt, *SPACED),
    "labelled.csv": (lambda path, n: labelled(n).to_csv(path), *CSV),
    "edges.txt": (lambda path, n: edges(n).write_csv(path, separator=" ", **BARE), np.loadtxt, *SPACED),
    "named.csv": (lambda path, n: named_edges(n).write_csv(path), *CSV),
    "sparse.mtx": (lambda path, n: scipy.io.mmwrite(path, arcs(n)), lambda path: scipy.io.mmread(path).tocsr()),
    "dense.mtx": (lambda path, n: scipy.io.mmwrite(path, square(n)), scipy.io.mmread),
    "dense.npy": (lambda path, n: np.save(path, square(n)), np.load),
    "sparse.npz": (lambda path, n: sparse.save_npz(path, arcs(n).tocsr()), sparse.load_npz),
}
FILES = RESULTS | MATRICES
FRAMES = {"pandas": pl.DataFrame.to_pandas, "polars": pl.DataFrame.clone, "arrow": pl.DataFrame.to_arrow}
COMMANDS = [
    *(f"rate crowd.csv --format {form}" for form in ("table", "csv", "json", "markdown")),
    *("rate games.csv", "rate games.csv --intervals", "rate games.pgn", "rate games.jsonl", "rate games.parquet"),
    *("predict games.csv 'player 1'", "compare games.csv", "inspect crowd.csv", "inspect sparse.mtx"),
    *("axioms score SCM --data games.csv", "perron sparse.mtx", "stationary grid.csv", "balance dense.npy"),
    *(f"balance sparse.npz --scaled out.{suffix}" for suffix in ("mtx", "npz", "csv")),
    *(f"balance dense.npy --scaled out.{suffix}" for suffix in ("mtx", "npz", "npy", "csv")),
]


def paths(name):
    write, *_ = FILES[name]
    for n in FEW_ROWS if name.endswith(("xlsx", "pgn", "soc")) else ROWS:
        if not (path := FOLDER / str(n) / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, n)
        yield path


def reader_times(name):
    read, (_, *peers) = sr.read if name in RESULTS else sr.read_matrix, FILES[name]
    for path in paths(name):
        yield seconds(partial(read, path)), min(seconds(partial(peer, path)) for peer in peers)


def frame_times(convert):
    for table in map(games, ROWS):
        grouping = table.group_by("model_a", "model_b", "winner")
        yield seconds(partial(sr.Comparisons.from_frame, convert(table))), seconds(grouping.len)


def command_times(command):
    """The peer is a Python that only imports NumPy."""
    run = partial(subprocess.run, shell=True, check=True, capture_output=True)
    floor = seconds(partial(run, f"{sys.executable} -c 'import numpy'"))
    for path in paths(next(word for word in command.split() if word in FILES)):
        yield seconds(partial(run, f"{sys.executable} -m sinkrank {command}", cwd=path.parent)), floor


def main():
    lines = {f"read {name}": reader_times(name) for name in FILES}
    lines |= {f"from_frame {library}": frame_times(convert) for library, convert in FRAMES.items()}
    lines |= {f"sinkrank {command}": command_times(command) for command in COMMANDS}
    print(f"{'milliseconds: ours, peer':46}", *(f"{size:>19}" for size in ("tiny", "usual", "ten times")))
    for name, times in lines.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            print(f"{name:46}", *(f"{1e3 * ours:9.2f} {1e3 * peer:9.2f}" for ours, peer in times), flush=True)


if __name__ == "__main__":
    main()
