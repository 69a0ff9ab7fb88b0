"""``sinkrank rate`` and ``compare``."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

import sinkrank
from sinkrank import plot
from sinkrank.cli import leaderboards
from sinkrank.cli.arguments import (
    Arguments,
    add_command,
    add_output,
    as_mapping,
    count,
    given,
    identifier,
    number,
    prior,
    whole_number,
)
from sinkrank.cli.delivery import format_of, picture
from sinkrank.cli.messages import Progress, explained
from sinkrank.cli.results_files import FILE_HELP, add_reading, column_name, read_games
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import ConvergenceError, InputError, NoSolutionError, counted
from sinkrank.ratings.inference.intervals import INTERVAL_METHODS, Intervals, quick_intervals
from sinkrank.ratings.likelihood.logistic import ELO_MEAN, ELO_SCALE
from sinkrank.ratings.models.fitting import check_prior
from sinkrank.ratings.models.model import Model
from sinkrank.ratings.models.table import MODELS, check_odds, find_model, methods_that
from sinkrank.ratings.result import Ratings
from sinkrank.report.board import OVERALL, Board
from sinkrank.report.formats import Column, Report
from sinkrank.report.leaderboard import ROWS_PRINTED, format_values, selection
from sinkrank.report.page import page_of

PRIOR_HELP = "virtual wins and losses for each; laplace; or auto (default)"
HALF_LIFE_HELP = "a game counts half as much after this long, such as 2y or 90d"
MOST_SIDE_BY_SIDE = 16  # categories, in a table for people


class Rated(NamedTuple):
    """One set of games, as a board and as its report."""

    board: Board
    report: Report


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, rate, "FILE...",
        "examples/league.csv",
        "examples/league.csv --advantage --intervals --record --plot league.png",
        "2024.pgn 2025.pgn --anchor 'Ann Lee=2400' --anchor 'Bo Ek=2150' --min-games 10 -o list.csv",
        "votes.jsonl --by language --title 'Chat models' -o board.html",
    )  # fmt: skip
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    option = parser.add_argument_group("ratings").add_argument
    option("--method", type=identifier, default="bradley_terry", help=f"{', '.join(MODELS)} (default: the first)")
    option("--prior", type=prior, default="auto", help=PRIOR_HELP)
    option("--advantage", action="store_true", help="fit the worth of being first: at home, or White")
    option("--half-life", metavar="TIME", help=HALF_LIFE_HELP)
    option("--by", type=column_name, metavar="COLUMN", help="add a board for each value of this column or PGN tag")
    option("--by-league", action="store_true", help="rate each league on its own, which needs no prior")
    option("--epsilon", type=number, help="the parameter of row_sum")
    with_odds = ", ".join(methods_that(lambda model: model.gives_odds))
    option = parser.add_argument_group(f"Elo points (for {with_odds})").add_argument
    option("--elo", action="either", help="use them for intervals and pictures too (default)")
    option(
        "--anchor", metavar="NAME[=POINTS]", action="append", help="hold a player at 1500 or POINTS; may be repeated"
    )
    option("--scale", type=number, metavar="POINTS", help="the points for odds of ten to one (default: 400)")
    option = parser.add_argument_group("intervals (each of these turns them on)").add_argument
    option("--intervals", action="store_true", help="add confidence intervals for ratings and ranks")
    option("--interval-method", choices=INTERVAL_METHODS, help="default: to suit method and data")
    option("--level", type=number, help="default: 0.95")
    option("--resamples", type=count, metavar="N", help="bootstrap this many times (default: 1000)")
    option("--seed", type=whole_number, metavar="N", help="default: 0")
    output = add_output(parser, "the leaderboard", has_page=True)
    leaderboards.add_selection(output)
    leaderboards.add_extras(output)
    add_reading(parser)

    parser = add_command(
        commands, compare, "FILE...",
        "examples/league.csv",
        "games.csv --methods score,sinkhorn --top 20 --plot ranks.png",
    )  # fmt: skip
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--methods", metavar="A,B,...", help=f"default: those that suit, of {', '.join(MODELS)}")
    parser.add_argument("--prior", type=prior, default="auto", help="as for rate")
    leaderboards.add_selection(add_output(parser, "the ranks"))
    add_reading(parser)


def rate(args: Arguments, progress: Progress) -> Report:
    """Print a leaderboard."""
    model = find_model(args.method, advantage=args.advantage, epsilon=args.epsilon)
    check_prior(model, args.prior)
    if args.elo or given(args, "anchor", "scale"):
        if args.elo is False:
            raise InputError("--anchor and --scale place Elo points, so they do not go with --no-elo")
        check_odds(model, "Elo points")
    if args.by is not None and args.suggest:
        raise InputError("--suggest is for one board; choose a category with --where in place of --by")
    context = {} if args.by is None else {"context": args.by}
    games, reading = read_for([model], args.files, args, progress, **context)
    if args.by is not None:
        reading = [note.replace("' is the context", "' gives the categories") for note in reading]
    progress.stage = "rating"
    board, report = overall = _rated(games, reading, args, progress)
    boards: dict[Any, Board] = {None: board}
    if args.by is not None:
        rated, failures = _rated_apart(games.by_context(), args, progress)
        is_tabled = format_of(args) in ("table", "markdown")
        report = _side_by_side(overall, rated, failures) if is_tabled else _in_turn(overall, rated, failures)
        boards |= {name: each.board for name, each in rated.items()}
    if board.intervals is None:
        drawing = _leaders_drawn(plot.leaderboard, args, board.ratings, elo=board.is_elo, **board.placing or {})
    else:
        drawing = _leaders_drawn(plot.leaderboard, args, board.intervals)

    def page() -> str:
        return page_of({name: _with_intervals(each) for name, each in boards.items()}, args.title)

    report = report._replace(files=picture(args.plot, drawing), page=page)
    return leaderboards.with_suggestions(report, board.ratings, args)


def compare(args: Arguments, progress: Progress) -> Report:
    """Rank the players by every method, side by side."""
    methods = None if args.methods is None else [identifier(name) for name in args.methods.split(",")]
    for method in methods or ():
        check_prior(find_model(method), args.prior)
    games, reading = read_for([find_model(method) for method in methods or ()], args.files, args, progress)
    progress.stage = "rating"
    comparison = sinkrank.compare(games, methods, args.prior)
    first, names = comparison.first, comparison.methods
    shown, cut = selection(first, first.order, args.top, args.min_games)
    is_wide = len(names) > 4  # the headings are then the numbers of the second table's rows
    headings = [str(k) if is_wide else name for k, name in enumerate(names, 1)]
    columns = [column for column in leaderboards.identities(first, shown) if column.key != "rank"]
    appendix = [Column("", "Rank correlations", [f"{k:2} " * is_wide + name for k, name in enumerate(names, 1)])]
    correlations = comparison.correlations.tolist()
    for k, (name, heading) in enumerate(zip(names, headings, strict=True)):
        columns.append(Column(name, heading, leaderboards.places(comparison.ratings[name].ranks[shown]), "d"))
        appendix.append(Column(name, heading, correlations[k], "z.2f"))
    columns.append(leaderboards.marks(first.provisional[shown]))
    notes = comparison.notes()[: -1 if len(games.players) > ROWS_PRINTED else None]  # no rows are cut here
    notes += ["The methods are numbered as under Rank correlations"] * is_wide
    priors = {name: ratings.prior for name, ratings in comparison.ratings.items()}
    facts = {"methods": names, "priors": priors, **leaderboards.counts(games), "correlations": correlations}
    files = picture(args.plot, _leaders_drawn(plot.ranks, args, comparison))
    return Report(notes + reading + cut, columns, facts, files, appendix)


def read_for(
    models: Sequence[Model], paths: Sequence[str], args: Arguments, progress: Progress, **options: Any
) -> tuple[Comparisons, list[str]]:
    """Read the games summed, which is quickest, unless their margins or their dates are needed."""
    needs_rows = any(model.law.reads_margins for model in models) or vars(args).get("half_life") is not None
    return read_games(paths, args, progress, summed=not needs_rows, **options)


def facts_of(ratings: Ratings) -> dict[str, Any]:
    """What describes a static fit to a program."""
    facts: dict[str, Any] = {"method": ratings.method, "prior": ratings.prior}
    facts |= leaderboards.counts(ratings.undecayed or ratings.comparisons)
    if ratings.half_life is not None:
        facts["half_life"] = ratings.half_life
    if ratings.has_advantage:
        facts |= {"advantage": ratings.advantage, "advantage_standard_error": ratings.advantage_standard_error}
    if ratings.coefficients:
        facts["coefficients"] = ratings.coefficients
        facts["coefficient_standard_errors"] = ratings.coefficient_standard_errors
    if ratings.draw_probability is not None:
        facts["draw_probability"] = ratings.draw_probability
    return facts


def rated_player(name: str, ratings: Ratings) -> str:
    """The name of a player who has a rating, or an error."""
    if ratings.groups[ratings.index(leaderboards.known(name, ratings))] < 0:
        raise NoSolutionError(f"{name!r} has played no games")
    return name


def _rated(games: Comparisons, reading: list[str], args: Arguments, progress: Progress) -> Rated:
    ratings = sinkrank.rate(
        games, args.method, args.prior, **given(args, "advantage", "by_league", "epsilon", "half_life")
    )
    placing, order, notes = given(args, "scale"), ratings.order, []
    if anchors := as_mapping("--anchor", (_anchor(text, ratings) for text in args.anchor or ())):
        if len(anchors) > 1:
            ratings = ratings.held_at(anchors, placing.get("scale", ELO_SCALE))
        else:
            (placing["anchor"],) = anchors.items()
        order, group = ratings.order, ratings.groups[ratings.index(next(iter(anchors)))]
        notes += ["Only the anchor's group can be placed in Elo points"] * bool(ratings.groups.max())
        if args.top:
            order = order[np.argsort(ratings.groups[order] != group, kind="stable")]
    has_elo = ratings.model.gives_odds and args.elo is not False
    intervals = _intervals(ratings, args, progress, has_elo, placing)
    board = Board(ratings, intervals, placing if has_elo else None, shows_confidence=args.confidence)
    board = board.narrowed(args.top, args.min_games, order)
    facts = facts_of(ratings) | ({} if intervals is None else {"intervals": _interval_facts(intervals)})
    notes += leaderboards.record_notes(board, args.record)
    notes = [*(intervals or ratings).notes(), *reading, *notes, *board.omissions]
    return Rated(board, Report(notes, _columns(board, args.record), facts))


def _columns(board: Board, with_record: bool) -> list[Column]:
    """Beside intervals, people see only the rating that is in their unit."""
    ratings, intervals, shown = board.ratings, board.intervals, board.order
    heading = None if board.is_elo and intervals is not None else "Rating"
    rating = Column("rating", heading, ratings.values[shown].tolist(), _rating_style)
    columns = [*leaderboards.identities(ratings, shown), rating]
    if board.is_elo:
        columns.append(Column("elo", "Elo", board.values[shown].tolist(), _points_style(board)))
    if intervals is not None:
        columns += leaderboards.ends_of(board, columns[-1])
        columns.append(Column("rank_low", "Best", leaderboards.places(intervals.rank_low[shown]), "d"))
        columns.append(Column("rank_high", "Worst", leaderboards.places(intervals.rank_high[shown]), "d"))
    return [*columns, *leaderboards.records(board, with_record), leaderboards.marks(ratings.provisional[shown])]


def _rated_apart(
    categories: Mapping[Any, Comparisons], args: Arguments, progress: Progress
) -> tuple[dict[Any, Rated], list[str]]:
    """Each category that can be rated, in order, and why the others cannot."""
    rated, failures = {}, []
    if None in categories:
        failures.append(f"Only in the overall board: {counted(categories[None].n_games, 'game')} with no category")
    for name in _in_order({name: games for name, games in categories.items() if name is not None}):
        progress.stage = f"rating {name}"
        try:
            rated[name] = _rated(categories[name], [], args, progress)
        except (InputError, NoSolutionError, ConvergenceError) as error:
            failures.append(f"No board for {name!r}: {explained(error)}")
    return rated, failures


def _in_order(categories: Mapping[Any, Comparisons]) -> list[Any]:
    """Numbers, such as seasons, go by value. Words go by size, the largest first."""
    try:
        return sorted(categories, key=float)
    except (TypeError, ValueError):
        return sorted(categories, key=lambda name: -categories[name].n_games)


def _side_by_side(overall: Rated, rated: Mapping[Any, Rated], failures: Sequence[str]) -> Report:
    """For people: the overall table, with a column for each category."""
    players = [overall.board.ratings.players[k] for k in overall.board.order.tolist()]
    *columns, marks = overall.report.columns
    largest = sorted(rated, key=lambda name: -rated[name].report.facts["games"])[:MOST_SIDE_BY_SIDE]
    for name in filter(largest.__contains__, rated):
        is_taken = str(name) in {column.heading for column in [*columns, marks]}
        columns.append(Column("", repr(name) if is_taken else str(name), _standings(rated[name].board, players), "s"))
    notes = [*overall.report.notes, f"{OVERALL}, and then each category on its own: rating (rank), * if provisional"]
    if len(rated) > MOST_SIDE_BY_SIDE:
        notes.append(f"Shown: the {MOST_SIDE_BY_SIDE} largest of {len(rated):,} categories; CSV and HTML have all")
    return Report([*notes, *failures], [*columns, marks])


def _in_turn(overall: Rated, rated: Mapping[Any, Rated], failures: Sequence[str]) -> Report:
    """For programs: the rows of every board, with their category."""
    reports = {None: overall.report} | {name: each.report for name, each in rated.items()}
    names = [name for name, report in reports.items() for _ in report.columns[0].values]
    columns = [
        Column(alike[0].key, None, list(chain.from_iterable(column.values for column in alike)))
        for alike in zip(*(report.columns for report in reports.values()), strict=True)
    ]
    described = [{"category": name, **each.report.facts, "notes": each.report.notes} for name, each in rated.items()]
    facts = {**overall.report.facts, "categories": described}
    return Report([*overall.report.notes, *failures], [Column("category", None, names), *columns], facts)


def _standings(board: Board, players: Sequence[Any]) -> list[str | None]:
    """Each player's rating, any interval, and rank, as one cell."""
    ratings, intervals = board.ratings, board.intervals
    rows = {name: ratings.index(name) for name in players if name in ratings and ratings.ranks[ratings.index(name)]}
    style, indices = _points_style(board) if board.is_elo else _rating_style, list(rows.values())
    numbers = [board.values] if intervals is None else [board.values, intervals.low, intervals.high]
    cells = {}
    for (name, k), value, *ends in zip(
        rows.items(), *(Column("", "", column[indices].tolist(), style).cells() for column in numbers), strict=True
    ):
        span = f" [{', '.join(ends)}]" * bool(ends)
        group = f" in group {ratings.groups[k] + 1}" * bool(ratings.groups[k])
        cells[name] = f"{'*' * bool(ratings.provisional[k])}{value}{span} ({ratings.ranks[k]}{group})"
    return list(map(cells.get, players))


def _intervals(ratings: Ratings, args: Arguments, progress: Progress, elo: bool, placing: Any) -> Intervals | None:
    options = given(args, "level", "resamples", "seed")
    if not (args.intervals or args.confidence or args.interval_method or options):
        return None
    method = args.interval_method or ("bootstrap" if args.resamples else None)
    if args.resamples and method != "bootstrap":
        raise InputError(f"--resamples is for the bootstrap, not for {method} intervals")

    def report(done: int, total: int) -> None:
        progress.stage = f"resampled {done:,} of {total:,}"

    progress.stage = "finding intervals"
    return ratings.intervals(method=method, elo=elo, progress=report, **options, **placing)


def _with_intervals(board: Board) -> Board:
    """A page has intervals unasked, wherever they need no resampling."""
    if board.intervals is not None or (intervals := quick_intervals(board.ratings)) is None:
        return board
    if board.placing or intervals.elo != board.is_elo:
        intervals = board.ratings.intervals(elo=board.is_elo, **board.placing or {})
    return replace(board, intervals=intervals)


def _interval_facts(intervals: Intervals) -> dict[str, Any]:
    names = "method", "level", "elo", "resamples", "needed_prior", "in_doubt", "accuracy"
    return {name: getattr(intervals, name) for name in names} | {
        "advantage": intervals.advantage and intervals.advantage._asdict(),
        "coefficients": {name: effect._asdict() for name, effect in intervals.coefficients.items()},
    }


def _anchor(text: str, ratings: Ratings) -> tuple[str, float]:
    name, equals, points = text.rpartition("=")
    if text in ratings or not equals:
        return rated_player(text, ratings), ELO_MEAN
    try:
        return rated_player(name, ratings), number(points)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"--anchor takes NAME or NAME=POINTS, but {error}") from None


def _leaders_drawn(draw: Callable[..., Any], args: Arguments, *data: Any, **options: Any) -> Callable[[], Any]:
    top = {"top": min(args.top, plot.MOST_PLAYERS)} if args.top else {}
    return partial(draw, *data, **top, **given(args, "min_games"), **options)


def _points_style(board: Board) -> str:
    return "z.0f" if (board.placing or {}).get("scale", ELO_SCALE) >= 100 else "z.3f"


def _rating_style(values: list[float]) -> list[str]:
    return format_values(np.array(values))
