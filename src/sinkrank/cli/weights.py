"""``sinkrank rake`` and ``contacts``."""

import argparse
import math
import sys
from functools import partial
from typing import Any

import numpy as np

import sinkrank
from sinkrank.cli.arguments import (
    PICTURE_SUFFIXES,
    Arguments,
    add_command,
    add_output,
    count,
    file_ending_in,
    given,
    number,
    suffix_of,
    whole_number,
)
from sinkrank.cli.delivery import FORMAT_BY_SUFFIX, OTHER_FORMATS, check_destinations, picture
from sinkrank.cli.messages import Progress, say
from sinkrank.errors import InputError, counted, joined
from sinkrank.io.contacts.cool import write_copy
from sinkrank.io.contacts.reading import cool_address, read_contacts
from sinkrank.io.matrices.reading import MATRIX_FORMATS
from sinkrank.io.surveys.respondents import Respondents, read_respondents
from sinkrank.io.surveys.sheet import key
from sinkrank.io.surveys.targets import read_targets
from sinkrank.linalg.options import check_tol
from sinkrank.plot import weights as plot
from sinkrank.report.formats import Column, Report
from sinkrank.report.text import printable
from sinkrank.scaling.raking import RakedWeights
from sinkrank.scaling.raking.problem import Settings, checked_bounds
from sinkrank.scaling.raking.respondents import rake_respondents
from sinkrank.spelling import text

DROPPED = {
    "excluded": "as asked",
    "few_entries": "with too few entries",
    "low_coverage": "with low coverage",
    "no_solution": "that touch too few others",
}


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, rake, "TABLE TARGETS",
        "examples/survey.csv examples/targets.csv -o weighted.csv",
        "poll.csv census.csv --weights design --bounds 0.3,3 --name raked -o weighted.csv",
    )  # fmt: skip
    option = parser.add_argument
    option("files", action="append", metavar="TABLE", help="CSV, a workbook or Parquet, with a row for each respondent")
    option("files", action="append", metavar="TARGETS", help="rows of variable, level and share or count; or JSON")
    option("--weights", metavar="COLUMN", help="the column of base weights")
    option("--bounds", type=_bounds, metavar="LOW,HIGH", help="limits on a weight over its base weight, as in 0.3,3")
    option("--rescale", action="store_true", help="scale the margins to one total, as rounded targets need")
    option("--tol", type=number, default=1e-10, help="the largest relative error of a margin (default: 1e-10)")
    option("--name", default="weight", metavar="HEADING", help="of the new column (default: weight)")
    option("--sheet", metavar="NAME", help="of TABLE, if several hold respondents")
    option("--targets-sheet", metavar="NAME", help="of TARGETS, if several hold targets")
    option("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or , (default: detected)")
    option("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    option = parser.add_argument_group("output").add_argument
    option("--format", choices=("csv", "table", "json", "markdown"), default="", help="default: by -o, or else csv")
    option("-o", "--output", metavar="FILE", help="write the weighted table here, and print the margins")
    option("--plot", type=file_ending_in(PICTURE_SUFFIXES), metavar="FILE", help="draw the margins and the weights")

    parser = add_command(
        commands, contacts, "FILE",
        "map.cool -o weights.csv",
        "map.mcool --resolution 10000 --cis-only --scaled balanced.mcool",
        "sample.matrix --bins sample_abs.bed --exclude chrM --plot weights.png",
    )  # fmt: skip
    option = parser.add_argument
    option("file", metavar="FILE", help=".cool, .mcool, or a file of a symmetric matrix or one triangle of it")
    option("--resolution", type=count, metavar="BP", help="the bin size of the map to take from an .mcool file")
    option("--ignore-diagonals", type=whole_number, metavar="N", help="ignore bins fewer than N apart (default: 2)")
    option("--min-entries", type=whole_number, metavar="N", help="drop bins with fewer nonzero counts (default: 10)")
    option("--mad-max", type=number, metavar="X", help="drop bins X deviations below the median coverage (default: 5)")
    option("--cis-only", action="store_true", help="balance each chromosome on its own")
    option("--exclude", action="append", default=[], metavar="CHROM", help="leave a chromosome out; may be repeated")
    option("--tol", type=number, help="the largest error of a bin's total (default: 1e-8)")
    option("--bins", dest="files", nargs=1, default=[], metavar="BED", help="the bins of a matrix, one to a line")
    option("--input-format", choices=MATRIX_FORMATS, help="of a matrix (default: detected)")
    add_output(parser, "each bin's coverage and weight").add_argument(
        "--scaled", type=file_ending_in(("cool", "mcool")), metavar="FILE",
        help="write a copy of a cooler file that has the weights in it",
    )  # fmt: skip


def rake(args: Arguments, progress: Progress) -> Report:
    """Weight the respondents of a survey to given shares or counts."""
    check_tol(args.tol)
    settings, suffix = Settings(*checked_bounds(args.bounds), args.tol, args.rescale), suffix_of(args.output or "")
    if not args.format and suffix in OTHER_FORMATS and suffix != "tsv":
        raise InputError(f"--output cannot write .{suffix}; end the name in .csv, .tsv, .txt, .json or .md")
    if not args.name.strip() or not args.name.isprintable():
        raise InputError(f"--name must be a heading, not {args.name!r}")
    progress.stage = f"reading {args.files[0]}"
    targets = read_targets(args.files[1], args.encoding, args.decimal, args.targets_sheet)
    table = read_respondents(args.files[0], targets, args.weights, args.encoding, args.decimal, args.sheet)
    if taken := [heading for heading in table.header if key(text(heading)) == key(args.name)]:
        raise InputError(
            f"{args.files[0]} has a column {taken[0]!r} already; give the new one another heading with --name, and "
            "if the old one holds base weights, say so with --weights"
        )
    progress.stage = "raking"
    found = rake_respondents(table.answers, table.targets, table.base, settings, lambda k: f"row {table.rows[k]}")

    notes, files = found.summary() + targets.notes, picture(args.plot, partial(plot.raking, found))
    styles = {"variable": None, "level": None, "respondents": ","}
    margins = [
        Column(name, name.title(), own, styles.get(name, found.style())) for name, own in found.columns().items()
    ]
    args.format = args.format or FORMAT_BY_SUFFIX.get(suffix, "csv")
    if args.format != "csv":
        return Report(notes, _columns(table, args.name, found), _facts(found), files, margins)
    # The table is written in its own dialect, and not as a report. Standard output then has room for the margins.
    progress.stage = "writing"
    weighted, path, args.output = "".join(table.with_column(args.name, found.weights)), args.output, None
    try:
        data = weighted.encode(table.sheet.encoding)
    except UnicodeEncodeError:
        raise InputError(f"--name {args.name!r} cannot be written in the table's {table.sheet.encoding}") from None
    if path not in (None, "-"):
        args.format = "table"
        return Report(notes, margins, files=files | {path: lambda stream: stream.write(data)})
    for note in notes:
        say(note)
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        print("\n".join("\t".join(map(printable, line.split("\t"))) for line in weighted.splitlines()))
    else:
        sys.stdout.buffer.write(data)
    return Report([], [], files=files)


def contacts(args: Arguments, progress: Progress) -> Report:
    """Find the weights that balance a Hi-C contact map."""
    address = cool_address(args.file, args.resolution)
    if address is not None:  # which may be only a part of the name that was checked
        check_destinations(Arguments(**vars(args) | {"file": address.path}))
    if args.scaled and address is None:
        raise InputError(f"--scaled writes a copy of a cooler file, but {args.file} is not one")
    progress.stage = f"reading {args.file}"
    source = read_contacts(args.file, args.resolution, args.files[0] if args.files else None, args.input_format)
    progress.stage = "balancing"
    options: dict[str, Any] = {"ignore_diagonals": 2, "min_entries": 10, "mad_max": 5}
    options |= given(args, *options, "cis_only", "exclude", "tol")
    found = sinkrank.balance_contacts(source, **options)

    n_kept, steps = int(np.isfinite(found.weights).sum()), counted(found.iterations, "step")
    notes = [f"Balanced {counted(n_kept, 'bin')} in {steps}; no total is off by more than {found.residual:.2g}"]
    notes.append(f"Reading: {source.reading}")
    if dropped := [
        f"{counted(len(own), 'bin')} {DROPPED[reason]}" for reason, own in found.dropped.items() if len(own)
    ]:
        notes.append(f"Left out: {joined(dropped)}")
    styles = {"bin": "d", "start": "d", "end": "d", "weight": ".6g", "coverage": ".10g"}
    columns = [Column(name, name.title(), own.tolist(), styles.get(name)) for name, own in found.columns().items()]
    files = picture(args.plot, partial(plot.contact_weights, found))
    if args.scaled and address:
        attributes = {
            "ignore_diags": options["ignore_diagonals"],
            "min_nnz": options["min_entries"],
            "mad_max": options["mad_max"],
            "cis_only": args.cis_only,
            "converged": True,
            "divisive_weights": False,
        }
        files[args.scaled] = partial(write_copy, address, found.weights, attributes)
    return Report(notes, columns, {"residual": found.residual, "iterations": found.iterations}, files)


def _bounds(cell: str) -> tuple[float, float]:
    low, comma, high = cell.partition(",")
    if not comma:
        raise argparse.ArgumentTypeError(f"{cell!r} is not two numbers with a comma between, as in 0.3,3")
    return number(low) if low else 0, number(high) if high else math.inf


def _columns(table: Respondents, name: str, found: RakedWeights) -> list[Column]:
    """A blank or repeated heading gets the number of its column, since a report tells columns apart by heading."""
    headings = [own if own and table.header.count(own) == 1 else f"{own}[{k}]" for k, own in enumerate(table.header, 1)]
    columns = [Column(heading, heading, cells) for heading, cells in zip(headings, table.cells(), strict=True)]
    return [*columns, Column(name, name, found.weights.tolist(), ".6g")]


def _facts(found: RakedWeights) -> dict[str, Any]:
    names, table = ("design_effect", "effective_sample_size", "at_bounds", "residual", "iterations"), found.columns()
    margins = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    return {name: getattr(found, name) for name in names} | {"margins": margins}
