"""``sinkrank hitting``."""

import warnings
from typing import Any

import numpy as np

import sinkrank
from sinkrank.cli.arguments import Arguments, add_command, add_output, given
from sinkrank.cli.matrices import DIGITS, _add_solver, _normalised, _solving, _states, _with_diagonal
from sinkrank.cli.matrix_files import add_matrix_reading, labels, load
from sinkrank.cli.messages import Progress
from sinkrank.errors import InputError, counted, listing
from sinkrank.report.formats import Column, Report


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, hitting, "FILE --target STATES",
        "examples/trips.csv --normalise --target Uplands",
        "queue.tra --rates --target 90-99 --start 0",
        "game.csv --target won --avoid lost",
    )  # fmt: skip
    option = parser.add_argument
    states: dict[str, Any] = {"action": "append", "metavar": "STATES"}
    option("--target", **states, required=True, help="names or numbers, as in a,b or 3,7-9; may be repeated")
    option("--probabilities", action="store_true", help="give the chance of arriving, not the expected time")
    option("--avoid", **states, help="give the chance of arriving before any of these states")
    _add_solver(parser, "1e-12")
    add_output(parser).add_argument("--start", **states, help="list only these starting states")
    meaning = add_matrix_reading(parser).add_mutually_exclusive_group()
    meaning.add_argument("--rates", action="store_true", help="the entries are rates; fill in the diagonal")
    meaning.add_argument("--normalise", action="store_true", help="the entries are counts; divide each row by its sum")


def hitting(args: Arguments, progress: Progress) -> Report:
    """Find how long a Markov chain takes to reach some states, or how likely it is to."""
    found, options = load(args.file, args, progress), given(args, "tol")
    names = labels(found.row_names, found.matrix.shape[0])
    target, avoid, start = (_states(f"--{flag}", getattr(args, flag), names) for flag in ("target", "avoid", "start"))
    if both := sorted(set(target) & set(avoid)):
        raise InputError(f"--target and --avoid share {listing([names[k] for k in both])}")
    is_chance = args.probabilities or bool(avoid)
    with _solving(found, progress):
        P = _with_diagonal(found) if args.rates else _normalised(found) if args.normalise else found.matrix
        if is_chance:
            answer = sinkrank.hitting_probabilities(P, target, avoid, **options)
        else:
            answer = sinkrank.hitting_times(P, target, **options)
    with warnings.catch_warnings(action="ignore"):  # a note says it in the command's own terms
        values, logs = answer.vector, answer.log_vector

    goal = listing([names[k] for k in target]) + f" before {listing([names[k] for k in avoid])}" * bool(avoid)
    certain, impossible = int(answer.is_certain.sum()), int((~answer.is_possible).sum())
    notes = [f"{'Chance of reaching' if is_chance else 'Expected time to reach'} {goal}", found.reading]
    notes.append(
        f"Of {counted(len(names), 'state')}, it is certain from {certain:,} and impossible from {impossible:,}"
    )
    if not is_chance and certain < len(names):
        notes.append("Where it is not certain the time is infinite; --probabilities gives the chances")
    if (np.isfinite(logs) & ((values == 0) | np.isinf(values))).any():
        notes.append("Some values are beyond the range of float64; their logs are right")
    if answer.error:
        notes.append(
            f"Iterated for {counted(answer.iterations, 'step')}; the relative error is below {answer.error:.2g}"
        )
    shown, key = start or list(range(len(names))), "probability" if is_chance else "time"
    columns = [
        Column("state", "State", [names[k] for k in shown]),
        Column(key, key.capitalize(), values[shown].tolist(), DIGITS),
        Column(f"log_{key}", "Log", logs[shown].tolist(), "z.6f"),
    ]
    facts = {"certain": certain, "impossible": impossible, "error": answer.error, "iterations": answer.iterations}
    return Report(notes, columns, facts)
