"""``sinkrank assignment`` and ``cycles``."""

import argparse
import math
from typing import Any

import numpy as np

import sinkrank
from sinkrank.cli.arguments import Arguments, add_command, add_output
from sinkrank.cli.matrix_files import add_matrix_reading, labels, load
from sinkrank.cli.messages import Progress
from sinkrank.errors import InputError, NoSolutionError, counted, listing
from sinkrank.graph.structure.matching import reaching_only
from sinkrank.io.matrices.entries import MatrixFile
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix.edges import best_arcs
from sinkrank.report.formats import Column, Report
from sinkrank.results import Ints, labels_at

DIGITS = ".10g"


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, assignment, "FILE", "examples/trips.csv --maximize", "bids.csv --max-cost 40 -o pairs.csv"
    )
    parser.add_argument("--maximize", action="store_true", help="seek the greatest total")
    parser.add_argument(
        "--max-cost", type=_limit, metavar="COST",
        help="leave unassigned what would cost more (or, with --maximize, gain less); 'any' gives the most pairs",
    )  # fmt: skip
    add_output(parser)
    add_matrix_reading(parser)

    parser = add_command(commands, cycles, "FILE", "examples/trips.csv", "circuit.d --min")
    parser.add_argument("--min", action="store_true", help="seek the least, and not the greatest")
    measure = parser.add_mutually_exclusive_group().add_argument
    measure("--mean", action="store_true", help="the weight for each arc (default if the file has no times)")
    measure("--ratio", action="store_true", help="the weight for each unit of time (default if it has)")
    add_output(parser)
    add_matrix_reading(parser)


def assignment(args: Arguments, progress: Progress) -> Report:
    """Pair rows with distinct columns for the least total cost."""
    forbidden = -math.inf if args.maximize else math.inf
    found = load(args.file, args, progress, absent=forbidden)
    costs, row_names, col_names = _two_sides(found, args.maximize)
    progress.stage = "solving"
    try:
        best = sinkrank.assignment(
            costs, forbidden if args.max_cost == math.inf else args.max_cost, maximize=args.maximize
        )
    except NoSolutionError as error:
        rows, cols = labels_at(row_names, error.rows), labels_at(col_names, error.cols)
        cause = reaching_only(
            *((rows, cols) if len(rows) > len(cols) else (cols, rows)), are_rows=len(rows) > len(cols)
        )
        raise NoSolutionError(f"there is no full assignment: {cause}; --max-cost any pairs as many as can be") from None
    spare_rows, spare_cols = labels_at(row_names, best.unassigned_rows), labels_at(col_names, best.unassigned_cols)
    kind = "Greatest" if args.maximize else "Least"
    lead = f"{kind} total" if args.max_cost is None else "Total"
    notes = [f"{lead}: {best.total:.12g}, from {counted(len(best.rows), 'pair')}", found.reading]
    for noun, spare in (("rows", spare_rows), ("columns", spare_cols)):
        notes += [f"Unassigned {noun}: {listing(spare)}"] * bool(spare)
    columns = [
        Column("row", "Row", labels_at(row_names, best.rows)),
        Column("col", "Column", labels_at(col_names, best.cols)),
        Column("cost", "Value" if args.maximize else "Cost", _entries_at(costs, *best), DIGITS),
        Column("row_dual", None, best.row_duals[best.rows].tolist()),
        Column("col_dual", None, best.col_duals[best.cols].tolist()),
    ]
    return Report(notes, columns, {"total": best.total, "unassigned_rows": spare_rows, "unassigned_cols": spare_cols})


def cycles(args: Arguments, progress: Progress) -> Report:
    """Find the cycle with the greatest mean weight, or ratio of weight to time."""
    found = load(args.file, args, progress, absent=math.inf if args.min else -math.inf)
    edges, times = found.edges, None if found.edges is None or args.mean else found.edges.times
    if args.ratio and times is None:
        raise InputError("--ratio needs times: a DIMACS file with them, or a list headed from, to, weight and time")
    progress.stage = "solving"
    if edges is not None and times is not None:
        ratio = (sinkrank.min_cycle_ratio if args.min else sinkrank.max_cycle_ratio)(edges)
        measure, value, cycle, potentials = "ratio", ratio.ratio, ratio.cycle, ratio.potentials
        amounts = {"weight": edges.weights[ratio.arcs].tolist(), "time": times[ratio.arcs].tolist()}
    else:
        W = found.matrix if edges is None else best_arcs(edges, -1 if args.min else 1)
        mean = (sinkrank.min_cycle_mean if args.min else sinkrank.max_cycle_mean)(W)
        measure, value, cycle, potentials = "mean", mean.mean, mean.cycle, mean.potentials
        amounts = {"weight": _entries_at(W, cycle, np.roll(cycle, -1))}
    if not len(cycle):
        raise NoSolutionError("the graph has no cycle")
    nodes = labels_at(labels(found.row_names, len(potentials)), cycle)
    lead = f"{'Least' if args.min else 'Greatest'} cycle {measure}: {value:.12g}, around {counted(len(cycle), 'arc')}"
    columns = [
        Column("from", "From", nodes),
        Column("to", "To", nodes[1:] + nodes[:1]),
        *(Column(key, key.title(), values, DIGITS) for key, values in amounts.items()),
        Column("potential", None, potentials[cycle].tolist()),
    ]
    return Report([lead, found.reading], columns, {measure: value})


def _limit(text: str) -> float:
    try:
        if not math.isnan(value := math.inf if text == "any" else float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor 'any'")


def _two_sides(found: MatrixFile, maximize: bool) -> tuple[Any, Any, Any]:
    """The costs, and the names of their rows and columns. In a list of pairs these are what its two columns name."""
    if (edges := found.edges) is None:
        m, n = found.matrix.shape
        return found.matrix, labels(found.row_names, m), labels(found.col_names, n)
    rows, cols = np.unique(edges.tails), np.unique(edges.heads)
    costs = best_arcs(edges, 1 if maximize else -1).take(rows, cols)
    return costs, labels_at(edges.labels, rows), labels_at(edges.labels, cols)


def _entries_at(given: Any, rows: Ints, cols: Ints) -> list[float]:
    matrix = validation.unchecked(given)
    entries = matrix.data[matrix.find(rows, cols)] if isinstance(matrix, Sparse) else matrix.array[rows, cols]
    return list(entries.tolist())
