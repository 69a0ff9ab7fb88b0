"""The ``sinkrank`` command. Each subcommand turns its arguments into a ``Report``, and ``deliver`` writes that."""

import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache

import sinkrank
from sinkrank._launch import INTERRUPTED, hand_over
from sinkrank.cli import axioms, forecasts, graphs, hitting, inspection, matrices, networks, ratings, weights
from sinkrank.cli.arguments import Parser
from sinkrank.cli.delivery import check_destinations, deliver
from sinkrank.cli.messages import Progress, explained, say
from sinkrank.errors import ConvergenceError, NoSolutionError, SinkrankError

BAD_INPUT, NO_ANSWER = 2, 1
CLOSED_PIPE = 141  # as a shell reports SIGPIPE

EXAMPLES = """examples:
  sinkrank rate examples/league.csv
  sinkrank rate games.pgn --intervals --top 10 --plot top.png
  sinkrank track examples/football.csv -o board.html
  sinkrank balance flows.mtx --scaled balanced.mtx
  sinkrank rate --help"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, by default the one in ``sys.argv``, and return its exit status.

    >>> main(["--version"])  # doctest: +ELLIPSIS
    sinkrank ...
    0
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # the shell closed it
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    try:
        hand_over()
        return _run(argv)
    except SystemExit as stop:  # argparse has printed help, the version or a complaint
        return int(stop.code or 0)
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return CLOSED_PIPE
    except (SinkrankError, OSError, MemoryError) as error:
        say(f"error: {explained(error)}")
        return NO_ANSWER if isinstance(error, NoSolutionError | ConvergenceError | MemoryError) else BAD_INPUT


def build_parser() -> Parser:
    parser = Parser(prog="sinkrank", description=sinkrank.__doc__, epilog=EXAMPLES)
    parser.add_argument("--version", action="version", version=f"sinkrank {sinkrank.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in (ratings, forecasts, axioms, inspection, matrices, weights, networks, hitting, graphs):
        module.add_commands(commands)
    return parser


def _run(argv: Sequence[str] | None) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if "run" not in args:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    check_destinations(args)
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        say_once = cache(say)
        warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {explained(message)}")
        with Progress() as progress:
            report = args.run(args, progress)
        deliver(report, args)
    return 0
