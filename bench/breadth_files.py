"""Times each reader beside its fastest peer, and each command, at a tiny, a usual and a ten times larger size.

Run it as ``python bench/breadth_files.py [words that a line's name must contain]``. A peer ends where the reader does:
with names numbered jointly and outcomes as numbers, or with an array or a canonical CSR. It is told the columns and
checks nothing. The bare parse is timed too. The inputs are kept in build/breadth between runs.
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
import pyarrow.compute as pc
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


def with_covariates(n):
    return games(n).with_columns(**dict(zip(XY, np.random.default_rng(0).normal(size=(2, n)), strict=True)))


def with_prompts(n):
    return games(n).with_columns(prompt=(pl.col("id") % (n // 3)).hash().cast(str) + "-q")


def with_scores(n):
    """A football schedule, whose status and other columns of few values the reader must look through."""
    rng = np.random.default_rng(0)
    goals = dict(zip(("score_a", "score_b"), rng.poisson(1.3, size=(2, n)), strict=True))
    return games(n).drop("winner").with_columns(**goals, status=pl.lit("FT"), cup=rng.random(n) < 0.1)


def with_objects(n):
    """A feed, whose sides are objects and whose records carry lists that are not read."""
    sides = {side: pl.struct(name=side, id="id") for side in USED[:2]}
    return games(n).with_columns(**sides, turns=pl.concat_list(pl.struct(text=pl.lit("some words " * 9))))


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


def spreadsheet(path, n):
    games(n).to_pandas().to_excel(path)


def named_edges(n):
    return edges(n).with_columns(("n" + pl.col(end).cast(str)).alias(end) for end in ("from", "to"))


def as_text(edit):
    return lambda path, n: path.write_bytes(edit(games(n).write_csv().encode()))


def csv_parsers(separator=",", columns=None, has_header=True):
    reading = pyarrow.csv.ReadOptions(autogenerate_column_names=not has_header)
    options = (
        reading,
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(include_columns=columns),
    )
    polars = partial(pl.read_csv, separator=separator, columns=columns, has_header=has_header)
    return polars, lambda path: pyarrow.csv.read_csv(path, *options)


def numbered(table, *columns):
    """The distinct names of some columns, and each column's codes, by the library that holds the table."""
    if isinstance(table, pd.DataFrame):
        codes, names = pd.concat([table[name] for name in columns]).factorize()
        return names.tolist(), *np.split(codes, len(columns))
    if isinstance(table, pl.DataFrame):
        kind = pl.Categorical(pl.Categories.random())
        coded = table.select(pl.col(columns).cast(kind))
        return kind.categories.to_series().to_list(), *(column.to_physical().to_numpy() for column in coded)
    coded = pa.chunked_array([chunk for name in columns for chunk in table[name].chunks]).dictionary_encode()
    codes = np.concatenate([chunk.indices for chunk in coded.chunks])
    return coded.chunks[-1].dictionary.to_pylist(), *np.split(codes, len(columns))


def to_games(table):
    if isinstance(table, pa.Table):
        shares = pc.index_in(table["winner"], pa.array(["b", "tie", "a"])).to_numpy() / 2
    else:
        shares = (table["winner"] == "a").to_numpy() + 0.5 * (table["winner"] == "tie").to_numpy()
    return numbered(table, "model_a", "model_b"), shares


def objects_to_games(table):
    return to_games(table.with_columns(pl.col(side).struct["name"].alias(side) for side in USED[:2]))


def to_results(table):
    first, second = (table[name].to_numpy() for name in ("score_a", "score_b"))
    return numbered(table, "model_a", "model_b"), np.sign(first - second)


def to_covariates(table):
    return to_games(table), np.column_stack([table[name].to_numpy() for name in XY])


def to_clusters(table):
    return to_games(table), numbered(table, "prompt")


def to_array(table, first=0):
    if isinstance(table, pl.DataFrame):
        return table[:, first:].to_numpy().astype(float, copy=False)
    return np.vstack(
        [batch.to_tensor() for batch in table.select(range(first, table.shape[1])).to_batches()], dtype=float
    )


def to_csr(table):
    tails, heads, weights = (table[:, k] if isinstance(table, pl.DataFrame) else table[k] for k in range(3))
    return sparse.csr_array((weights.to_numpy(), (tails.to_numpy(), heads.to_numpy())))


def aligned_to_csr(table):
    return sparse.csr_array((table[:, 2], table[:, :2].T.astype(np.int32)))


def to_named_csr(table):
    names, *ends = numbered(table, "from", "to")
    return names, sparse.csr_array((table["weight"].to_numpy(), ends))


def as_is(parsed):
    return parsed


USED, BARE = ["model_a", "model_b", "winner"], {"include_header": False}
XY = ["x", "y"]
OPTIONS = {"covariates.csv": {"covariates": XY}, "clusters.csv": {"cluster": "prompt"}}
CSV, SPACED, LABELLED = csv_parsers(columns=USED), csv_parsers(" ", None, False), partial(to_array, first=1)
LINES = (lambda path: pl.scan_ndjson(path).select(USED).collect(), pyarrow.json.read_json)
PARQUET = [partial(read, columns=USED) for read in (pl.read_parquet, pyarrow.parquet.read_table)]
RESULTS = {  # name: writer, what a peer does after parsing, parsers
    "games.csv": (lambda path, n: games(n).write_csv(path), to_games, *CSV),
    "games.tsv": (lambda path, n: games(n).write_csv(path, separator="\t"), to_games, *csv_parsers("\t", USED)),
    "quoted.csv": (lambda path, n: games(n).write_csv(path, quote_style="always"), to_games, *CSV),
    "accents.csv": (as_text(lambda data: data.replace(b"y", "ý".encode())), to_games, *CSV),
    "ragged.csv": (
        as_text(lambda data: data + b"\n# end\n"),
        to_games,
        lambda path: CSV[0](path, comment_prefix="#")[:-1],
    ),
    "spaced.csv": (
        as_text(lambda data: data.replace(b"\n", b"\n\n")),
        to_games,
        lambda path: CSV[0](path).drop_nulls(),
    ),
    "covariates.csv": (
        lambda path, n: with_covariates(n).write_csv(path),
        to_covariates,
        *csv_parsers(columns=USED + XY),
    ),
    "clusters.csv": (
        lambda path, n: with_prompts(n).write_csv(path),
        to_clusters,
        *csv_parsers(columns=[*USED, "prompt"]),
    ),
    "scores.csv": (
        lambda path, n: with_scores(n).write_csv(path),
        to_results,
        *csv_parsers(columns=[*USED[:2], "score_a", "score_b"]),
    ),
    "crowd.csv": (lambda path, n: games(n, n // 10).write_csv(path), to_games, *CSV),
    "games.csv.gz": (as_text(partial(gzip.compress, compresslevel=1)), to_games, *CSV),
    "games.json": (lambda path, n: games(n).write_json(path), to_games, pl.read_json),
    "nested.json": (lambda path, n: with_objects(n).write_json(path), objects_to_games, pl.read_json),
    "games.jsonl": (lambda path, n: games(n).write_ndjson(path), to_games, *LINES),
    "games.parquet": (lambda path, n: games(n).write_parquet(path), to_games, *PARQUET),
    "games.xlsx": (spreadsheet, to_games, partial(pd.read_excel, engine="calamine")),
    "games.pgn": (chess, as_is, Path.read_bytes),
    "ballots.soc": (ballots, as_is, partial(np.loadtxt, dtype=str, delimiter=",")),
    "crosstable.csv": (lambda path, n: labelled(n).to_csv(path), LABELLED, *csv_parsers()),
}
MATRICES = {
    "grid.csv": (
        lambda path, n: pl.DataFrame(square(n)).write_csv(path, **BARE),
        to_array,
        *csv_parsers(has_header=False),
    ),
    "grid.txt": (lambda path, n: np.savetxt(path, square(n)), to_array, *SPACED),
    "labelled.csv": (lambda path, n: labelled(n).to_csv(path), LABELLED, *csv_parsers()),
    "edges.txt": (lambda path, n: edges(n).write_csv(path, separator=" ", **BARE), to_csr, *SPACED),
    "aligned.txt": (lambda path, n: np.savetxt(path, edges(n), "%8d %8d %24.16e"), aligned_to_csr, np.loadtxt),
    "named.csv": (lambda path, n: named_edges(n).write_csv(path), to_named_csr, *csv_parsers()),
    "sparse.mtx": (lambda path, n: scipy.io.mmwrite(path, arcs(n)), sparse.csr_array, scipy.io.mmread),
    "dense.mtx": (lambda path, n: scipy.io.mmwrite(path, square(n)), as_is, scipy.io.mmread),
    "dense.npy": (lambda path, n: np.save(path, square(n)), as_is, np.load),
    "sparse.npz": (lambda path, n: sparse.save_npz(path, arcs(n).tocsr()), as_is, sparse.load_npz),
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
    read, (_, finish, *parsers) = sr.read if name in RESULTS else sr.read_matrix, FILES[name]
    for path in paths(name):
        jobs = (lambda parse=parse, path=path: finish(parse(path)) for parse in parsers)
        bare = min(seconds(partial(parse, path)) for parse in parsers)
        yield seconds(partial(read, path, **OPTIONS.get(name, {}))), min(map(seconds, jobs)), bare


def frame_times(convert):
    for n in ROWS:
        frame = convert(games(n))
        yield seconds(partial(sr.Comparisons.from_frame, frame)), seconds(partial(to_games, frame)), 0


def command_times(command):
    """The peer is a Python that only imports NumPy."""
    run = partial(subprocess.run, shell=True, check=True, capture_output=True)
    floor = seconds(partial(run, f"{sys.executable} -c 'import numpy'"))
    for path in paths(next(word for word in command.split() if word in FILES)):
        yield seconds(partial(run, f"{sys.executable} -m sinkrank {command}", cwd=path.parent)), floor, 0


def main():
    lines = {f"read {name}": reader_times(name) for name in FILES}
    lines |= {f"from_frame {library}": frame_times(convert) for library, convert in FRAMES.items()}
    lines |= {f"sinkrank {command}": command_times(command) for command in COMMANDS}
    print(f"{'milliseconds: ours, peer, bare parse':46}", *(f"{size:>26}" for size in ("tiny", "usual", "ten times")))
    for name, times in lines.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            print(f"{name:46}", *(f"{1e3 * time:8.2f}" for size in times for time in size), flush=True)


if __name__ == "__main__":
    main()
