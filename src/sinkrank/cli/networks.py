"""``sinkrank pagerank``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import sinkrank
from sinkrank.cli.arguments import Arguments, add_command, add_output, count, given, number
from sinkrank.cli.matrix_files import add_matrix_reading, labels, load
from sinkrank.cli.messages import Progress
from sinkrank.errors import InputError, counted, listing
from sinkrank.report.formats import Column, Report
from sinkrank.results import Floats


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, pagerank, "FILE",
        "examples/trips.csv",
        "links.txt --top 10",
        "links.txt --restart home --restart news=3 --damping 0.7",
    )  # fmt: skip
    option = parser.add_argument
    option("--damping", type=number, metavar="D", help="the chance of following an arc (default: 0.85)")
    option("--restart", action="append", metavar="NODE[=WEIGHT]", help="restart only here; may be given many times")
    option("--tol", type=number, help="the most that the errors may add up to (default: 1e-10)")
    add_output(parser).add_argument("--top", type=count, metavar="N", help="list only the first N nodes")
    add_matrix_reading(parser)


def pagerank(args: Arguments, progress: Progress) -> Report:
    """Rank the nodes of a directed graph by PageRank."""
    found = load(args.file, args, progress)
    n = found.matrix.shape[0]
    names = labels(found.row_names, n)
    restart = args.restart and _restart_weights(args.restart, names)
    progress.stage = "solving"
    try:
        ranked = sinkrank.pagerank(found.matrix, personalization=restart, **given(args, "damping", "tol"))
    except InputError as error:
        message = str(error).replace("personalization", "--restart")
        is_negative = message.startswith("A[") and " is -" in message
        raise InputError(message + "; --abs takes absolute values" * is_negative) from None

    shown = np.argsort(-ranked.vector, kind="stable")[: args.top]
    sweeps = counted(ranked.iterations, "sweep")
    notes = [f"PageRank of {counted(n, 'node')}; after {sweeps} the errors add up to at most {ranked.error_bound:.2g}"]
    notes += [found.reading] + [f"Listed: the largest {len(shown):,} of {n:,}"] * (len(shown) < n)
    columns = [
        Column("node", "Node", [names[k] for k in shown.tolist()]),
        Column("pagerank", "PageRank", ranked.vector[shown].tolist(), ".10f"),
    ]
    return Report(notes, columns, {"error_bound": ranked.error_bound, "iterations": ranked.iterations})


def _restart_weights(choices: list[str], names: Sequence[Any]) -> Floats:
    """A name may itself hold an equals sign, so the whole text is tried first."""
    places, weights = {str(name): place for place, name in enumerate(names)}, np.zeros(len(names))
    for choice in choices:
        name, _, weight = (choice, "", "1") if choice in places or "=" not in choice else choice.rpartition("=")
        if name not in places:
            raise InputError(f"--restart names {name!r}, but the nodes are {listing(list(names))}")
        try:
            weights[places[name]] += float(weight)
        except ValueError:
            raise InputError(f"--restart gives {name!r} the weight {weight!r}, which is not a number") from None
    return weights
