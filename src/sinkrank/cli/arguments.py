"""What the commands' arguments have in common."""

import argparse
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, NoReturn

from sinkrank.cli.messages import Progress
from sinkrank.errors import InputError
from sinkrank.report.formats import WRITERS, Report
from sinkrank.report.text import printable

Arguments = argparse.Namespace
Command = Callable[[Arguments, Progress], Report]
PICTURE_SUFFIXES = ("png", "svg", "pdf")


class _StoreOnce(argparse.Action):
    """Stores a flag's value or constant. Where argparse would let a later one replace it, this refuses."""

    def __call__(self, parser: Any, namespace: Arguments, values: Any, option_string: str | None = None) -> None:
        value = self.const if self.nargs == 0 else values
        _refuse_change(parser, namespace, self.dest, value, option_string)
        setattr(namespace, self.dest, value)


class _EitherOnce(argparse.BooleanOptionalAction):
    def __call__(self, parser: Any, namespace: Arguments, values: Any, option_string: str | None = None) -> None:
        super().__call__(parser, namespace, values, option_string)
        _refuse_change(parser, namespace, self.dest, getattr(namespace, self.dest), option_string)


def _refuse_change(parser: Any, namespace: Arguments, name: str, value: Any, flag: str | None) -> None:
    earlier_flag, earlier = vars(namespace).setdefault("flags_seen", {}).setdefault(name, (flag, value))
    if earlier != value and earlier_flag == flag:
        parser.error(f"{flag} is given twice, as {earlier!r} and {value!r}, but takes one value")
    if earlier != value:
        parser.error(f"{earlier_flag} and {flag} contradict each other")


class Parser(argparse.ArgumentParser):
    """Complains in one line, drops no flag, and takes no abbreviations, which a new flag could make ambiguous."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
        self.register("action", None, _StoreOnce)
        self.register("action", "store_const", partial(_StoreOnce, nargs=0))
        self.register("action", "either", _EitherOnce)

    def error(self, message: str) -> NoReturn:
        print(f"{self.prog}: error: {printable(message)} (see {self.prog} --help)", file=sys.stderr)
        raise SystemExit(2)


def add_command(commands: Any, run: Command, usage: str, *examples: str) -> Parser:
    """Add the subcommand that has the function's name, with its docstring for help."""
    name, summary = run.__name__, run.__doc__ or ""
    parser: Parser = commands.add_parser(
        name,
        prog=f"sinkrank {name}",
        usage=f"sinkrank {name} {usage} [options]",
        help=summary[:1].lower() + summary[1:].rstrip("."),
        description=summary,
        epilog="\n".join(["examples:", *(f"  sinkrank {name} {example}".rstrip() for example in examples)]),
    )
    parser.set_defaults(run=run)
    return parser


def add_output(parser: Parser, picture: str | None = None, *, has_page: bool = False) -> Any:
    group = parser.add_argument_group("output")
    formats = [name for name in WRITERS if has_page or name != "html"]
    group.add_argument("--format", choices=formats, help="default: by the extension of -o, or else table")
    group.add_argument("-o", "--output", metavar="FILE", help="write here, and only if all went well")
    if has_page:
        group.add_argument("--title", metavar="TEXT", help="the heading of the web page that -o FILE.html writes")
    if picture:
        group.add_argument(
            "--plot",
            type=file_ending_in(PICTURE_SUFFIXES),
            metavar="FILE",
            help=f"draw {picture} as .png, .svg or .pdf",
        )
    return group


def given(args: Arguments, *names: str) -> dict[str, Any]:
    """The flags that were set, as keywords. The others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def as_mapping(flag: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The keys and values given with a flag. A key may come again only with the same value."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if (earlier := mapping.setdefault(key, value)) != value:
            raise InputError(f"{flag} gives {key!r} twice, as {earlier} and {value}")
    return mapping


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a finite number")


def whole_number(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
    return int(text)


def count(text: str) -> int:
    return whole_number(text, 1)


def identifier(text: str) -> str:
    """A name such as ``bradley_terry``, which at a shell may also be ``Bradley-Terry``."""
    return text.strip().lower().replace("-", "_")


def prior(text: str) -> float | str:
    if text in ("auto", "laplace"):
        return text
    try:
        return int(text) if text.isdecimal() else number(text)
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"{text!r} is not auto, laplace or a number of virtual wins") from None


def suffix_of(path: str) -> str:
    return PurePath(path).suffix[1:].lower()


def file_ending_in(suffixes: Sequence[str]) -> Callable[[str], str]:
    def checked(path: str) -> str:
        if suffix_of(path) not in suffixes:
            raise argparse.ArgumentTypeError(f"{path!r} must end in one of .{', .'.join(suffixes)}")
        return path

    return checked
