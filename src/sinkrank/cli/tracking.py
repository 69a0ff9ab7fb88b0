"""``sinkrank track``, and the flags of a tracker."""

import argparse
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sinkrank
from sinkrank import plot
from sinkrank.cli import leaderboards
from sinkrank.cli.arguments import Arguments, add_command, add_output, as_mapping, given, identifier, number
from sinkrank.cli.delivery import picture
from sinkrank.cli.messages import Progress
from sinkrank.cli.results_files import FILE_HELP, add_reading, read_games
from sinkrank.data import dates
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError, check_choice, counted
from sinkrank.io.games.delimited import read_aliases
from sinkrank.ratings.backtest import TRACKED
from sinkrank.ratings.dynamic.history import History
from sinkrank.ratings.dynamic.track import Track
from sinkrank.report.board import Board
from sinkrank.report.formats import Column, Report
from sinkrank.report.page import page_of

METHODS = (*TRACKED, "whole_history")
TRACKER_FLAGS = ("tune_until", "initial", "k", "set")
LEADERS_DRAWN = 4


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, track, "FILE...",
        "examples/league.csv",
        "results.csv --at 2010-07-11 --top 10",
        "tennis.csv --context surface --only 'Ann Lee' 'Bo Ek' --since 2020 --plot rivals.png",
        "club.csv --method elo --k 24 --initial last-year.csv -o ladder.html",
    )  # fmt: skip
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    option = parser.add_argument_group("ratings").add_argument
    option("--method", type=method, default="track", help=f"{', '.join(METHODS)} (default: the first)")
    option("--at", metavar="DATE", help="rate as of this date (default: the latest)")
    option("--since", metavar="DATE", help="measure the change, and draw the picture, from this date")
    add_tracker(option)
    output = add_output(parser, "the ratings over time", has_page=True)
    output.add_argument("--only", nargs="+", action="extend", metavar="NAME", help="list and draw only these")
    output.add_argument("--all", action="store_true", help="list those who have stopped playing too")
    leaderboards.add_selection(output)
    leaderboards.add_extras(output)
    add_reading(parser)


def add_tracker(option: Any) -> None:
    option("--advantage", action="either", help="for the first side; a tracker's default: if at home, or White")
    option("--tune-until", metavar="DATE", help="tune the tracker on the games before this date only")
    option("--initial", metavar="FILE|POINTS", help="a table of names and first ratings, or one rating for all")
    option("--k", type=number, metavar="POINTS", help="a fixed step for elo (default: tuned)")
    option("--set", type=_setting, nargs="+", action="extend", metavar="NAME=VALUE", help="fix any other parameter")


def method(text: str) -> str:
    """The tracker that Python calls ``auto`` is ``track`` wherever it stands among other methods."""
    return "track" if identifier(text) == "auto" else identifier(text)


def track(args: Arguments, progress: Progress) -> Report:
    """Say who is best now, from results in order of date."""
    check_choice("method", args.method, METHODS)
    games, reading = read_games(args.files, args, progress, summed=False)
    found = (
        tracked(games, args.method, args, progress) if args.method in TRACKED else _in_hindsight(games, args, progress)
    )
    progress.stage = "rating"
    board = replace(found._board(args.at, args.since), shows_confidence=args.confidence)
    now = board.dated
    assert now is not None
    if args.confidence and board.intervals is None:
        raise InputError(f"{args.method} ratings have no standard errors, so there is no --confidence")
    order = board.order if args.all else board.order[now.active[board.order]]
    if args.only:
        wanted = {now.index(leaderboards.known(name, now)) for name in args.only}
        order = now.order[[k in wanted for k in now.order.tolist()]]
    board = board.narrowed(args.top, args.min_games, order)

    notes = now.notes()
    notes[0] = notes[0].removesuffix(f", {counted(games.unplayed, 'unplayed game')} left out")  # the reading says why
    if not (args.all or args.only):
        notes = [note + "; --all lists them" * note.startswith("Not ranked") for note in notes]
    told = ["Low and High bound a 95% interval"] * (board.intervals is not None)
    told += [] if board.earlier is None else [f"Change is since {board.since()}"]
    notes += ["; ".join(told)] * bool(told) + leaderboards.record_notes(board, args.record)
    facts = {"method": args.method, "date": _date(board, now.time), **leaderboards.counts(now.comparisons)}
    facts["unplayed"] = games.unplayed
    facts["since"] = None if board.earlier is None else _date(board, board.earlier.time)
    facts["parameters"] = found.parameters if isinstance(found, Track) else {"drift": found.drift}
    n_drawn = plot.MOST_LINES if args.top else None if args.only else LEADERS_DRAWN
    drawn = [now.players[k] for k in board.order[:n_drawn].tolist()]
    files = picture(args.plot, partial(plot.history, found, drawn, start=args.since, stop=args.at))
    page = partial(page_of, {None: board}, args.title)
    report = Report([*notes, *reading, *board.omissions], _columns(board, args.record), facts, files, page=page)
    return leaderboards.with_suggestions(report, now, args)


def tracked(games: Comparisons, name: str, args: Arguments, progress: Progress) -> Track:
    """Run the named tracker, with the flags of ``add_tracker``."""

    def report(done: int, _: int) -> None:
        progress.stage = f"tuning: pass {done:,}"

    parameters = as_mapping("--set", [*given(args, "k").items(), *(args.set or ())])
    if flags := sorted(parameters.keys() & {"games", "method", "advantage", "tune_until", "initial", "progress"}):
        raise InputError(f"--set is for a tracker's parameters, and {flags[0]} is not one")
    options, initial = given(args, "advantage", "tune_until"), None if args.initial is None else _initial(args.initial)
    progress.stage = "tracking"
    return sinkrank.track(games, TRACKED[name], initial=initial, progress=report, **options, **parameters)


def refuse_flags(args: Arguments, names: tuple[str, ...], method: str) -> None:
    for name in given(args, *names):
        raise InputError(f"--{name.replace('_', '-')} does not apply to the method {method}")


def _in_hindsight(games: Comparisons, args: Arguments, progress: Progress) -> History:
    refuse_flags(args, ("advantage", "tune_until", "initial", "k"), args.method)
    parameters = as_mapping("--set", args.set or ())
    for name in parameters:
        check_choice("a parameter of whole_history", name, ("drift", "prior"))
    progress.stage = "fitting the whole history"
    return sinkrank.whole_history(games, **parameters)


def _columns(board: Board, with_record: bool) -> list[Column]:
    now, shown = board.dated, board.order
    assert now is not None
    elo = Column("elo", "Elo", board.values[shown].tolist(), "z.0f")
    columns = [*leaderboards.identities(now, shown)[1:], elo]
    if board.intervals is not None:
        columns += leaderboards.ends_of(board, elo)
    if board.earlier is not None:
        columns.append(Column("change", "Change", board.changes().tolist(), "+z.0f"))
    columns += leaderboards.records(board, with_record)
    if board.data.games.date is not None:
        times = now.last_times[shown].tolist()
        spelt = {time: _date(board, time) for time in set(times) if time == time}
        style = None if board.data.has_calendar else ".10g"
        columns.append(Column("last_played", "Last played", list(map(spelt.get, times)), style))
    return [*columns, Column("active", None, now.active[shown].tolist()), leaderboards.marks(now.provisional[shown])]


def _date(board: Board, time: float) -> str | float:
    return dates.spelt(time, True) if board.data.has_calendar else time


def _setting(text: str) -> tuple[str, float]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a parameter and its value, such as drift=60")
    return identifier(name), number(value)


def _initial(text: str) -> float | dict[str, float]:
    """Only the first row of a table may lack a number, being its header."""
    with suppress(argparse.ArgumentTypeError):
        return number(text)
    try:
        cells = read_aliases(text)
    except InputError as error:
        raise InputError(str(error).replace("its new name", "its rating and nothing else")) from None
    ratings = {}
    for row, (name, cell) in enumerate(cells.items()):
        try:
            ratings[name] = number(cell)
        except argparse.ArgumentTypeError as error:
            if row:
                raise InputError(f"{text}: the rating of {name!r} is missing, since {error}") from None
    if not ratings:
        raise InputError(f"{text} has no row of a name and a rating")
    return ratings
