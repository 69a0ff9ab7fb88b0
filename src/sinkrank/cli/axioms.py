"""``sinkrank axioms``: what is proved of each method, and the search for a counterexample."""

from typing import Any

from sinkrank.axioms import AXIOMS, PARADOXES, Witness, check, methods_with, search, table
from sinkrank.axioms.ranking import METHODS
from sinkrank.cli.arguments import Arguments, add_command, add_output, count, given, identifier, prior, whole_number
from sinkrank.cli.messages import Progress
from sinkrank.cli.results_files import KEYWORDS, add_reading, read_games
from sinkrank.data.tabular.options import flag
from sinkrank.errors import InputError, check_choice
from sinkrank.report.formats import Column, Report

TITLES = {**AXIOMS, **PARADOXES, "L-SOL": "solvable as a linear system"}
NEED_MORE_THAN_GAMES = ("FP", "OP", "IIM", "PRB", "NNRB", "NRL")


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, axioms, "[METHOD [AXIOM]]",
        "", "--having BPI SCM", "keener", "keener INV", "sinkhorn condorcet_winner --data election.soc",
    )  # fmt: skip
    option = parser.add_argument
    option("method", nargs="?", type=identifier, metavar="METHOD", help="list this method's axioms")
    option(
        "axiom", nargs="?", type=_axiom, metavar="AXIOM", help=f"look for a violation: {', '.join(AXIOMS | PARADOXES)}"
    )
    option("--having", nargs="+", type=_axiom, metavar="AXIOM", help="list only the methods that satisfy these")
    option("--data", dest="files", nargs="+", default=(), metavar="FILE", help="look in these results, not at random")
    option("--prior", type=prior, help="as for rate (default: 0)")
    option("--trials", type=count, metavar="N", help="the length of the search")
    option("--seed", type=whole_number, metavar="N", help="default: 0")
    add_output(parser)
    add_reading(parser)


def axioms(args: Arguments, progress: Progress) -> Report:
    """Show which methods satisfy which axioms, or look for a violation or a voting paradox."""
    if args.having and args.method:
        raise InputError("--having chooses among the methods, so it takes no METHOD")
    if not args.files and (unused := given(args, *KEYWORDS, "input_format")):
        raise InputError(f"{flag(next(iter(unused)))} is for reading results, so it needs --data")
    if args.method is not None:
        check_choice("method", args.method, METHODS)
    if args.axiom is not None:
        return _on_data(args, progress) if args.files else _by_search(args, progress)
    if args.files or given(args, "prior", "trials", "seed"):
        raise InputError("--data, --prior, --trials and --seed need a METHOD and an AXIOM, as in: axioms keener INV")
    return _of_all_methods(args.having or ()) if args.method is None else _of_one_method(args.method)


def _of_all_methods(wanted: Any) -> Report:
    methods, statuses = methods_with(*wanted), table()
    columns = [Column("method", "Method", methods)]
    for axiom in statuses["score"]:
        columns.append(Column(axiom, axiom, [statuses[method][axiom] for method in methods], _marks))
    return Report(
        ["Axioms that hold without a prior, for three players or more; give a METHOD for their names"], columns
    )


def _of_one_method(method: str) -> Report:
    if method not in table():
        raise InputError(
            f"no axiom is tabulated for {method}; give one to search for a violation, as in: axioms {method} INV"
        )
    holds = table()[method]
    columns = [
        Column("axiom", "Axiom", list(holds)),
        Column("holds", "Holds", list(holds.values()), _marks),
        Column("title", "Name", [TITLES[axiom] for axiom in holds]),
    ]
    return Report([f"Axioms of {method} without a prior, for three players or more"], columns, {"method": method})


def _by_search(args: Arguments, progress: Progress) -> Report:
    progress.stage = "searching"
    found = search(args.method, args.axiom, **given(args, "seed", "trials", "prior"))
    return _verdict(args, found.witness, [], str(found), {"trials": found.trials, "tested": found.tested})


def _on_data(args: Arguments, progress: Progress) -> Report:
    if args.axiom in NEED_MORE_THAN_GAMES:
        raise InputError(f"{args.axiom} compares two sets of results; leave out --data, or use sinkrank.axioms.check")
    if given(args, "seed", "trials"):
        raise InputError("--seed and --trials are for the random search, which --data replaces")
    games, reading = read_games(args.files, args, progress)
    progress.stage = f"checking {args.axiom}"
    witness = check(args.method, args.axiom, games, **given(args, "prior"))
    story = str(witness or f"No violation of {args.axiom} by {args.method} was found in these results.")
    return _verdict(args, witness, [f"Data: {games.summary()}", *reading], story, {})


def _verdict(args: Arguments, witness: Witness | None, notes: list[str], story: str, facts: dict[str, Any]) -> Report:
    facts = {"method": args.method, "axiom": args.axiom, **facts, "violated": witness is not None}
    facts["reason"] = witness and witness.reason
    columns = [Column(key, None, [value]) for key, value in facts.items()]
    if witness is not None:
        facts["names"] = witness.names
        facts["matrices"] = {label: matrix.tolist() for label, matrix in witness.matrices.items()}
        facts["ratings"] = {label: ratings.tolist() for label, ratings in witness.ratings.items()}
    return Report(notes, columns, facts, lines=story.split("\n"))


def _axiom(text: str) -> str:
    return text.upper() if text.upper() in TITLES else identifier(text)


def _marks(values: list[bool]) -> list[str]:
    return ["yes" if holds else "no" for holds in values]
