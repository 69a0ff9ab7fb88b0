"""``sinkrank balance``, ``perron`` and ``stationary``."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

import sinkrank
from sinkrank import plot
from sinkrank.cli.arguments import Arguments, add_command, add_output, count, file_ending_in, given, number
from sinkrank.cli.delivery import picture
from sinkrank.cli.matrix_files import WRITTEN_SUFFIXES, add_matrix_reading, labels, load, matrix_writer, read_sums
from sinkrank.cli.messages import Progress
from sinkrank.errors import InputError, NoSolutionError, counted, listing
from sinkrank.io.matrices.entries import MatrixFile
from sinkrank.matrix import Sparse, validation
from sinkrank.report.formats import Column, Report
from sinkrank.results import Floats, Ints, max_by, sum_by
from sinkrank.scaling.balance import METHODS as BALANCE_METHODS
from sinkrank.scaling.targets import is_triangle
from sinkrank.spectral.perron import METHODS as PERRON_METHODS

DIGITS = ".10g"


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, balance, "FILE",
        "examples/trips.csv --row-sums 500,300,200 --col-sums 400,350,250 --scaled forecast.csv",
        "links.txt --symmetric --skip-empty --plot before-after.png",
        "stiffness.mtx --abs --limit -o factors.csv",
    )  # fmt: skip
    option = parser.add_argument
    option("--row-sums", metavar="SUMS", help="one number, a list such as 1,2,3, or a file (default: 1)")
    option("--col-sums", metavar="SUMS", help="likewise (default: equal shares of the rows' total)")
    option("--limit", action="store_true", help="drop the entries that would have to vanish")
    option("--skip-empty", action="store_true", help="give empty rows and columns a factor of 0")
    option(
        "--min-entries", type=count, metavar="N", help="likewise with fewer entries; for Hi-C, see sinkrank contacts"
    )
    option("--converge", choices=("sums", "factors"), help="what --tol applies to (default: sums)")
    _add_solver(parser, "1e-10", BALANCE_METHODS)
    add_output(parser, "the matrix before and after").add_argument(
        "--scaled", type=file_ending_in(WRITTEN_SUFFIXES), metavar="FILE",
        help="write the scaled matrix as .mtx, .npz, .npy or .csv",
    )  # fmt: skip
    add_matrix_reading(parser, has_logs=True)

    parser = add_command(commands, perron, "FILE", "examples/trips.csv", "links.txt --side left --top 10")
    parser.add_argument("--side", choices=("right", "left"), help="default: right")
    parser.add_argument("--radius", action="store_true", help="give only the spectral radius, of any square matrix")
    _add_solver(parser, "1e-12", PERRON_METHODS)
    _add_top(add_output(parser))
    add_matrix_reading(parser, has_logs=True)

    parser = add_command(commands, stationary, "FILE", "examples/trips.csv --normalise", "queue.tra --rates --top 10")
    option = parser.add_mutually_exclusive_group().add_argument
    option("--classes", action="store_true", help="give one distribution for each closed class")
    option("--start", action="append", metavar="STATE", help="where the chain starts; of several, each is as likely")
    _add_solver(parser, "1e-12")
    _add_top(add_output(parser))
    meaning = add_matrix_reading(parser).add_mutually_exclusive_group()
    meaning.add_argument("--rates", action="store_true", help="the entries are rates; fill in the diagonal")
    meaning.add_argument("--normalise", action="store_true", help="the entries are counts; divide each row by its sum")


def balance(args: Arguments, progress: Progress) -> Report:
    """Scale the rows and columns of a matrix to given sums."""
    found = load(args.file, args, progress)
    row_sums = read_sums("--row-sums", args.row_sums, found.row_names)
    col_sums = read_sums("--col-sums", args.col_sums, found.col_names)
    write_matrix = args.scaled and matrix_writer(args.scaled, found)
    options = given(args, "tol", "converge", "method", "log", "limit", "skip_empty", "min_entries", "max_iter")
    is_half = not args.log and is_triangle(validation.pattern(found.matrix))
    advice = "; if this triangle is half of a symmetric matrix, give --symmetric" * is_half
    with _solving(found, progress, advice):
        scaling = sinkrank.balance(found.matrix, row_sums, col_sums, **options)

    m, n = found.matrix.shape
    rows, cols = labels(found.row_names, m), labels(found.col_names, n)
    steps = counted(scaling.iterations, "step")
    notes = [f"Balanced in {steps}; no sum is off by more than {scaling.residual:.2g}, relatively", found.reading]
    if dropped := [(rows[i], cols[j]) for i, j in scaling.dropped.tolist()]:
        notes.append(
            f"Dropped {len(dropped):,} of the entries, which vanish in the limit: {listing(dropped, 3)}{advice}"
        )
    idle_rows, idle_cols = (int(np.isneginf(logs).sum()) for logs in (scaling.log_row, scaling.log_col))
    if idle_rows or idle_cols:
        notes.append(f"Left out, with a factor of 0: {counted(idle_rows, 'row')} and {counted(idle_cols, 'column')}")
    columns = [
        Column("side", "Side", ["row"] * m + ["col"] * n),
        Column("name", "Name", [*rows, *cols]),
        Column("factor", "Factor", [*scaling.row.tolist(), *scaling.col.tolist()], DIGITS),
        Column("log_factor", "Log", [*scaling.log_row.tolist(), *scaling.log_col.tolist()], "z.6f"),
    ]
    facts = {"residual": float(scaling.residual), "iterations": int(scaling.iterations), "dropped": dropped}
    files = picture(args.plot, partial(plot.balancing, found.matrix, scaling, log=args.log))
    if write_matrix:
        files[args.scaled] = partial(write_matrix, scaling.matrix())
    return Report(notes, columns, facts, files)


def perron(args: Arguments, progress: Progress) -> Report:
    """Find the largest eigenvalue of a nonnegative matrix, and its eigenvector."""
    options = given(args, "side", "tol", "method", "max_iter")
    if args.radius and (options or args.log or args.top):
        raise InputError("--radius takes none of --side, --tol, --method, --max-iter, --log and --top")
    found = load(args.file, args, progress)
    with _solving(found, progress, "" if args.log else "; --radius gives the largest eigenvalue alone"):
        if args.radius:
            radius = sinkrank.spectral_radius(found.matrix)
            return Report([found.reading], [Column("radius", "Spectral radius", [radius], ".12g")])
        pair = sinkrank.perron(found.matrix, log=args.log, **options)
    low, high = pair.bounds
    root = f"{pair.value:.12g}, between {low!r} and {high!r}" if 0 < low < np.inf else f"exp({pair.log_value:.15g})"
    notes = [f"Perron root: {root}; the {args.side or 'right'} eigenvector sums to 1", found.reading]
    shown, cut = _largest(pair.log_vector, args.top)
    names = labels(found.col_names if args.side == "left" else found.row_names, len(pair.vector))
    columns = [
        Column("node", "Node", [names[k] for k in shown.tolist()]),
        Column("entry", "Entry", pair.vector[shown].tolist(), DIGITS),
        Column("log_entry", "Log", pair.log_vector[shown].tolist(), "z.6f"),
    ]
    facts = {"value": pair.value, "log_value": pair.log_value, "bounds": pair.bounds, "iterations": pair.iterations}
    return Report(notes + cut, columns, facts)


def stationary(args: Arguments, progress: Progress) -> Report:
    """Find the long-run distribution of a Markov chain."""
    found, options = load(args.file, args, progress), given(args, "tol")
    names = labels(found.row_names, n := found.matrix.shape[0])
    if start := _states("--start", args.start, names):
        options["start"] = np.bincount(start, minlength=n) / len(start)
    with _solving(found, progress, "; give --start STATE, or --classes"):
        P = _with_diagonal(found) if args.rates else _normalised(found) if args.normalise else found.matrix
        classes = sinkrank.stationary_classes(P, **options) if args.classes else [sinkrank.stationary(P, **options)]
    numbers, values, logs = np.zeros(n, int), np.zeros(n), np.full(n, -np.inf)
    for k, closed in enumerate(classes, 1):
        states = closed.states
        numbers[states], values[states], logs[states] = k, closed.probabilities, closed.log_probabilities
    notes = [f"Stationary distribution: {counted(n, 'state')}", found.reading]
    if start:
        notes[0] += f", starting from {listing([names[k] for k in start])}"
    if len(classes) > 1:
        notes.append(f"{len(classes):,} closed classes; the probabilities sum to 1 in each")
    if transient := int(np.count_nonzero(numbers == 0)):
        notes.append(f"Transient{' or out of reach' * bool(start)}, with probability 0: {counted(transient, 'state')}")
    shown, cut = _largest(logs, args.top)
    columns = [
        Column("state", "State", [names[k] for k in shown.tolist()]),
        Column("class", "Class" if args.classes else None, [k or None for k in numbers[shown].tolist()], "d"),
        Column("probability", "Probability", values[shown].tolist(), DIGITS),
        Column("log_probability", "Log", logs[shown].tolist(), "z.6f"),
    ]
    return Report(notes + cut, columns, {"classes": len(classes), "transient": transient})


def _add_solver(parser: Any, tol: str, methods: tuple[str, ...] = ()) -> None:
    parser.add_argument("--tol", type=number, help=f"the relative error allowed (default: {tol})")
    if methods:
        parser.add_argument("--method", choices=methods, help="default: auto")
        parser.add_argument("--max-iter", type=count, metavar="N", help="give up after this many steps")


def _add_top(group: Any) -> None:
    group.add_argument("--top", type=count, metavar="N", help="list only the N largest entries, in order")


def _largest(logs: Floats, top: int | None) -> tuple[Ints, list[str]]:
    if top is None:
        return np.arange(len(logs)), []
    return np.argsort(-logs, kind="stable")[:top], [f"Listed: the largest {top:,} of {len(logs):,}"] * (top < len(logs))


@contextmanager
def _solving(found: MatrixFile, progress: Progress, advice: str = "") -> Iterator[None]:
    """The solvers know neither names nor flags, so their refusals get both here."""
    progress.stage = "solving"
    try:
        yield
    except InputError as error:
        message = str(error)
        if " is -" in message and "entries must be finite and nonnegative" in message:
            message += "; --abs takes absolute values"
        if "all rows must sum to 1" in message:
            message += "; --normalise divides each row by its sum, and --rates fills in the diagonal"
        raise InputError(message) from None
    except NoSolutionError as error:
        raise NoSolutionError(f"{error}{advice} ({_key(error, found)})") from None


def _key(error: NoSolutionError, found: MatrixFile) -> str:
    """Name the first few of the rows that a refusal gives by number."""
    if error.components is not None:
        rows = [nodes[0] for nodes in error.components[:3]]
    else:
        rows = error.entries[:, 0] if error.entries is not None else [] if error.rows is None else error.rows
    names = found.row_names
    key = [f"{row} is {names[row]!r}" for row in dict.fromkeys(rows[:3])] if names else []
    return "indices count from 0" + f": row {', '.join(key)}" * bool(key)


def _states(flag: str, texts: list[str] | None, names: Sequence[Any]) -> list[int]:
    """The positions of the states that a flag names. A name wins over a list or a range that is spelt the same."""
    if not texts:
        return []
    places, found = {str(name): place for place, name in enumerate(names)}, []
    for part in (part for text in texts for part in ([text] if text in places else map(str.strip, text.split(",")))):
        first, _, last = part.partition("-")
        if part in places:
            found.append(places[part])
        elif first.isdecimal() and last.isdecimal() and first in places and last in places and int(first) <= int(last):
            found += [
                place for name, place in places.items() if name.isdecimal() and int(first) <= int(name) <= int(last)
            ]
        else:
            raise InputError(f"{flag} names {part!r}, which is not a state; the states are {listing(names)}")
    return list(dict.fromkeys(found))


def _with_diagonal(found: MatrixFile) -> Any:
    rates = validation.nonnegative(validation.unchecked(found.matrix, square=True).without_diagonal()).to_sparse()
    return rates + Sparse.from_diagonal(-_row_sums(rates))


def _normalised(found: MatrixFile) -> Any:
    counts = validation.nonnegative(found.matrix, square=True).to_sparse()
    rows, names = counts.entry_rows(), labels(found.row_names, counts.shape[0])
    peaks = max_by(rows, counts.data, len(names))
    if empty := [names[row] for row in np.flatnonzero(peaks <= 0).tolist()]:
        raise InputError(f"--normalise needs an entry in every row, but there is none for {listing(empty)}")
    counts = counts.with_data(np.ldexp(counts.data, -np.frexp(peaks)[1][rows]))  # exact, and now no sum overflows
    shares = counts.data / _row_sums(counts)[rows]
    if shares.min(initial=1) < np.finfo(float).tiny:  # a share that is lost could cut the chain in two
        raise InputError(f"the counts of row {names[rows[shares.argmin()]]!r} are too far apart to --normalise")
    return counts.with_data(shares)


def _row_sums(matrix: Sparse) -> Floats:
    return sum_by(matrix.entry_rows(), matrix.data, matrix.shape[0])
