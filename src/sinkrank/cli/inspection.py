"""``sinkrank inspect``: what the shape of some results, or of a matrix, allows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import sinkrank
from sinkrank import plot
from sinkrank.cli.arguments import Arguments, add_command, add_output, given, suffix_of
from sinkrank.cli.delivery import picture
from sinkrank.cli.matrix_files import add_mirroring, labels, load
from sinkrank.cli.messages import Progress
from sinkrank.cli.results_files import KEYWORDS, add_reading, read_games
from sinkrank.data.comparisons import Comparisons, wins_of
from sinkrank.data.groups import connected_groups
from sinkrank.data.tabular.options import flag
from sinkrank.errors import InputError, listing, named
from sinkrank.graph.structure.properties import PROPERTIES, Obstacle
from sinkrank.io.games.reading import FORMATS
from sinkrank.io.matrices.entries import MatrixFile
from sinkrank.io.matrices.reading import MATRIX_FORMATS
from sinkrank.matrix import validation
from sinkrank.ratings.models.table import methods_that
from sinkrank.ratings.priors.existence import perfect_scores
from sinkrank.report.formats import Column, Report
from sinkrank.results import Ints

MATRIX_SUFFIXES = ("mtx", "npy", "npz", "tra", "matrix")
MOST_LISTED = 4


class Finding(NamedTuple):
    """``detail`` is cut short for people, and JSON has ``everything``."""

    label: str
    value: Any
    detail: str = ""
    everything: Any = None


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, inspect, "FILE...",
        "examples/league.csv --plot head-to-head.png", "examples/trips.csv --matrix", "circuit.mtx --plot blocks.png",
    )  # fmt: skip
    parser.add_argument("files", nargs="+", metavar="FILE", help="results as for rate, or one matrix as for balance")
    add_output(parser, "the leaders head to head, or the block form,")
    add_mirroring(parser).add_argument(
        "--matrix", action="store_true", help=f"the file is a matrix; implied by .{', .'.join(MATRIX_SUFFIXES)}"
    )
    add_reading(parser, (*FORMATS, *MATRIX_FORMATS))


def inspect(args: Arguments, progress: Progress) -> Report:
    """Show the groups, leagues and unbeaten players of some results, or the structure of a matrix."""
    is_matrix = args.input_format in MATRIX_FORMATS or (
        args.input_format is None and suffix_of(args.files[0].removesuffix(".gz")) in MATRIX_SUFFIXES
    )
    if is_matrix or args.matrix or args.symmetric:
        if len(args.files) > 1:
            raise InputError("inspect takes one matrix at a time")
        if unused := [name for name in given(args, *KEYWORDS) if name != "encoding"]:
            raise InputError(f"{flag(unused[0])} is for results, but this file is read as a matrix")
        found = load(args.files[0], args, progress)
        progress.stage = "inspecting"
        findings, notes = list(_of_matrix(found)), [found.reading]
        files = picture(args.plot, partial(plot.block_form, found.matrix))
    else:
        try:
            games, notes = read_games(args.files, args, progress)
        except InputError as error:
            raise InputError(f"{error} (if this is a matrix, give --matrix)") from None
        progress.stage = "inspecting"
        findings, files = list(_of_games(games)), picture(args.plot, partial(plot.head_to_head, games))
    keys = [finding.label.lower().replace(" ", "_") for finding in findings]
    columns = [
        Column("property", None, keys),
        Column("label", "Property", [finding.label for finding in findings]),
        Column("value", "Value", [finding.value for finding in findings], _worded),
        Column("detail", "Detail", [finding.detail for finding in findings]),
    ]
    facts = {key: f.value if f.everything is None else f.everything for key, f in zip(keys, findings, strict=True)}
    return Report(notes, columns, facts, files)


def _of_games(games: Comparisons) -> Iterator[Finding]:
    if not games.players:
        raise InputError("there are no games to inspect")
    groups = connected_groups(wins_of(games))
    yield Finding("Players", len(games.players))
    yield Finding("Games", games.n_games, "each pair on a ballot is one" * any(not p.are_events for p in games.ballots))
    yield Finding("Unplayed", games.unplayed, "left out" * bool(games.unplayed))
    yield Finding("Against oneself", games.self_games, "left out" * bool(games.self_games))
    members: list[list[Any]] = [[] for _ in range(groups.n_groups + 1)]
    for player, group in zip(games.players, groups.labels.tolist(), strict=True):
        members[group].append(player)
    yield _sets("Groups", members[:-1])
    yield _sets("Leagues", sinkrank.leagues(games))
    perfect = perfect_scores(groups, None)
    by_cause = {cause: _picked(games.players, indices) for indices, cause in (perfect.causes if perfect else ())}
    yield _some("Never lost", by_cause.get("never lost", []))
    yield _some("Never won", by_cause.get("never won", []))
    yield _some("Without games", members[-1])
    yield _some("Bridge players", sinkrank.bridge_players(games))
    for label, find in (("Condorcet winner", sinkrank.condorcet_winner), ("Condorcet loser", sinkrank.condorcet_loser)):
        yield _some(label, [] if (player := find(games)) is None else [player])
    needy = list(methods_that(lambda model: bool(model.needs.shortfall(groups, games.diagonal))))
    yield Finding("Need a prior", len(needy), ", ".join(needy), needy)


def _of_matrix(found: MatrixFile) -> Iterator[Finding]:
    matrix = validation.pattern(found.matrix).to_sparse()
    (m, n), sizes = matrix.shape, abs(matrix.data)
    rows, cols = labels(found.row_names, m), labels(found.col_names, n)
    yield Finding("Row count", m)
    yield Finding("Column count", n)
    yield Finding("Nonzeros", matrix.size, f"of size {sizes.min():.2g} to {sizes.max():.2g}" if matrix.size else "")
    yield Finding("Negative entries", int(np.count_nonzero(matrix.data < 0)))
    yield _some("Empty rows", _picked(rows, np.flatnonzero(np.diff(matrix.indptr) == 0)))
    yield _some("Empty columns", _picked(cols, np.flatnonzero(np.bincount(matrix.indices, minlength=n) == 0)))
    form = sinkrank.dulmage_mendelsohn(matrix)
    yield Finding("Structural rank", form.rank)
    yield Finding("Blocks", form.count, _largest(np.diff(form.row_bounds), "rows"))
    if m != n:
        return
    yield Finding("Symmetric", matrix.is_symmetric())
    components = sinkrank.strong_components(matrix)
    yield Finding("Strong components", components.count, _largest(np.bincount(components.labels), "nodes"))
    yield Finding("Period", sinkrank.period(matrix) if components.count == 1 else None)
    for wanted in PROPERTIES:
        obstacle = sinkrank.find_obstacle(matrix, wanted)
        yield Finding(wanted.replace("_", " ").capitalize(), obstacle is None, _proof(obstacle, rows, cols))


def _proof(obstacle: Obstacle | None, rows: Sequence[Any], cols: Sequence[Any]) -> str:
    """The obstacle's own reason gives positions, so it is worded afresh where the rows have names."""
    if obstacle is None:
        return ""
    if obstacle.entries is not None:
        return f"on no perfect matching: {listing([(rows[i], cols[j]) for i, j in obstacle.entries.tolist()], 2)}"
    if obstacle.rows is None or obstacle.cols is None or isinstance(rows, range):
        return obstacle.reason
    return (
        f"only zeros in {named('row', _picked(rows, obstacle.rows))} at {named('column', _picked(cols, obstacle.cols))}"
    )


def _picked(names: Sequence[Any], indices: Ints) -> list[Any]:
    return [names[k] for k in indices.tolist()]


def _some(label: str, items: Sequence[Any]) -> Finding:
    return Finding(label, len(items), listing(items, MOST_LISTED) if items else "", items)


def _sets(label: str, sets: list[list[Any]]) -> Finding:
    sizes = sorted(map(len, sets), reverse=True)
    return Finding(label, len(sets), f"of sizes {listing(sizes, MOST_LISTED)}" * (len(sets) > 1), sets)


def _largest(sizes: Any, unit: str) -> str:
    return f"most {unit} in one: {sizes.max():,}" if len(sizes) > 1 else ""


def _worded(values: list[Any]) -> list[str]:
    return [("yes" if value else "no") if isinstance(value, bool) else f"{value:,.12g}" for value in values]
