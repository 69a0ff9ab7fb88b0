"""``sinkrank rate``, ``predict`` and ``compare``."""

import argparse
import difflib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import sinkrank
from sinkrank import plot
from sinkrank.cli.arguments import (
    Arguments,
    add_command,
    add_output,
    count,
    given,
    identifier,
    number,
    prior,
    whole_number,
)
from sinkrank.cli.delivery import picture
from sinkrank.cli.messages import Progress
from sinkrank.cli.results_files import FILE_HELP, add_reading, read_games
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError, NoSolutionError, counted
from sinkrank.ratings.inference.intervals import INTERVAL_METHODS, Intervals
from sinkrank.ratings.likelihood.logistic import ELO_MEAN
from sinkrank.ratings.models.fitting import check_prior
from sinkrank.ratings.models.table import MODELS, check_odds, find_model, methods_that
from sinkrank.ratings.result import Ratings
from sinkrank.report.formats import Column, Report
from sinkrank.report.leaderboard import ROWS_PRINTED, format_provisional, format_values
from sinkrank.results import Bools, Ints

WITH_ODDS = methods_that(lambda model: model.gives_odds)


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, rate, "FILE...",
        "examples/league.csv",
        "examples/league.csv --advantage --intervals --plot league.png",
        "2024.pgn 2025.pgn --anchor 'Ann Lee=2400' --min-games 10 -o list.csv",
        "votes.jsonl --a left --b right --result verdict --method sinkhorn --top 20",
    )  # fmt: skip
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    option = _add_model(parser, tuple(MODELS))
    option("--by-league", action="store_true", help="rate each league on its own, which needs no prior")
    option("--epsilon", type=number, help="the parameter of row_sum")
    option = parser.add_argument_group(f"Elo points (for {', '.join(WITH_ODDS)})").add_argument
    option("--elo", action="either", help="use them for intervals and pictures too (default)")
    option("--anchor", metavar="NAME[=POINTS]", help="put this player at 1500, or at POINTS (default: the mean)")
    option("--scale", type=number, metavar="POINTS", help="the points for odds of ten to one (default: 400)")
    option = parser.add_argument_group("intervals (each of these turns them on)").add_argument
    option("--intervals", action="store_true", help="add confidence intervals for ratings and ranks")
    option("--interval-method", choices=INTERVAL_METHODS, help="default: to suit method and data")
    option("--level", type=number, help="default: 0.95")
    option("--resamples", type=count, metavar="N", help="bootstrap this many times (default: 1000)")
    option("--seed", type=whole_number, metavar="N", help="default: 0")
    _add_selection(add_output(parser, "the leaderboard"))
    add_reading(parser)

    parser = add_command(
        commands, predict, "FILE PLAYER [OPPONENT...]",
        "examples/league.csv 'Alder Quay' 'Dunlin Sands'", "examples/league.csv 'Alder Quay' --advantage --venue away",
    )  # fmt: skip
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("player", metavar="PLAYER", help="a name in the file")
    parser.add_argument("opponents", nargs="*", default=(), metavar="OPPONENT", help="default: all in the same group")
    option = _add_model(parser, WITH_ODDS)
    option("--venue", choices=("home", "away", "neutral"), help="where PLAYER is, with --advantage (default: home)")
    add_output(parser)
    add_reading(parser)

    parser = add_command(
        commands,
        compare,
        "FILE...",
        "examples/league.csv",
        "games.csv --methods score,sinkhorn --top 20 --plot ranks.png",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--methods", metavar="A,B,...", help=f"default: all of {', '.join(MODELS)}")
    parser.add_argument("--prior", type=prior, default="auto", help="as for rate")
    _add_selection(add_output(parser, "the ranks"))
    add_reading(parser)


def rate(args: Arguments, progress: Progress) -> Report:
    """Print a leaderboard."""
    wants_elo = bool(args.elo or given(args, "anchor", "scale"))
    if wants_elo and args.elo is False:
        raise InputError("--anchor and --scale place Elo points, so they do not go with --no-elo")
    if wants_elo:
        check_odds(find_model(args.method), "Elo points")
    ratings, notes, facts = _fitted(args.files, args, progress, **given(args, "by_league", "epsilon"))
    has_elo = ratings.model.gives_odds and args.elo is not False
    placing = given(args, "scale")
    if args.anchor is not None:
        placing["anchor"] = _anchor(args.anchor, ratings)
        notes += ["Only the anchor's group can be placed in Elo points"] * bool(ratings.groups.max())
    intervals = _intervals(ratings, args, progress, has_elo, placing)
    shown, cut = _selected(
        ratings, args, ratings.groups[ratings.index(placing["anchor"][0])] if args.anchor and args.top else 0
    )

    rating = Column("rating", "Rating", ratings.values[shown].tolist(), _rating_style)
    columns = [*_identities(ratings, shown, with_rank=True), rating]
    if has_elo:
        style = "z.0f" if placing.get("scale", 400) >= 100 else "z.3f"
        columns.append(Column("elo", "Elo", ratings.elo(**placing)[shown].tolist(), style))
    if intervals is None:
        drawing = _leaders_drawn(plot.leaderboard, args, ratings, elo=has_elo, **placing)
    else:
        drawing = _leaders_drawn(plot.leaderboard, args, intervals)
        columns += _interval_columns(intervals, shown, columns[-1])
        facts["intervals"] = _interval_facts(intervals)
    columns.append(Column("games", "Games", ratings.games[shown].tolist(), ",.10g"))
    columns.append(_marks(ratings.provisional[shown]))
    return Report((intervals or ratings).notes() + notes + cut, columns, facts, picture(args.plot, drawing))


def predict(args: Arguments, progress: Progress) -> Report:
    """Give a player's expected share of a game with each opponent, a draw being half a win."""
    check_odds(find_model(args.method), "predictions")
    if args.venue and not args.advantage:
        raise InputError("--venue needs --advantage, which fits what the venue is worth")
    ratings, notes, facts = _fitted([args.file], args, progress)
    player, opponents = _rated(args.player, ratings), [_known(name, ratings) for name in args.opponents]
    index = ratings.index(player)
    group = ratings.groups[index]
    if strangers := [name for name in opponents if ratings.groups[ratings.index(name)] != group]:
        raise NoSolutionError(f"no chain of games links {player!r} to {strangers[0]!r}, so there are no odds")
    opponents = opponents or [ratings.players[k] for k in ratings.order if k != index and ratings.groups[k] == group]
    if args.venue == "away":
        shares = 1 - ratings.win_probability(opponents, player)
    else:
        shares = ratings.win_probability(player, opponents, neutral=args.venue == "neutral")
    if args.advantage:
        facts["venue"] = args.venue or "home"
        notes.append(f"Venue for {player}: {facts['venue']}")
    notes += ["The covariates are taken to be 0"] * bool(ratings.coefficients)
    columns = [
        Column("player", "Player", [player] * len(opponents)),
        Column("opponent", "Opponent", opponents),
        Column("probability", "Expected share", shares.tolist(), _chance_style),
        _marks(ratings.provisional[[ratings.index(name) for name in opponents]] | ratings.provisional[index]),
    ]
    return Report(ratings.notes() + notes, columns, facts)


def compare(args: Arguments, progress: Progress) -> Report:
    """Rank the players by every method, side by side."""
    methods = None if args.methods is None else [identifier(name) for name in args.methods.split(",")]
    for method in methods or ():
        check_prior(find_model(method), args.prior)
    games, reading = read_games(args.files, args, progress)
    progress.stage = "rating"
    comparison = sinkrank.compare(games, methods, args.prior)
    (shown, cut), names = _selected(comparison.first, args), comparison.methods
    is_wide = len(names) > 4  # the headings are then the numbers of the second table's rows
    headings = [str(k) if is_wide else name for k, name in enumerate(names, 1)]
    columns = _identities(comparison.first, shown, with_rank=False)
    appendix = [Column("", "Rank correlations", [f"{k:2} " * is_wide + name for k, name in enumerate(names, 1)])]
    correlations = comparison.correlations.tolist()
    for k, (name, heading) in enumerate(zip(names, headings, strict=True)):
        columns.append(Column(name, heading, _or_none(comparison.ratings[name].ranks[shown]), "d"))
        appendix.append(Column(name, heading, correlations[k], "z.2f"))
    columns.append(_marks(comparison.first.provisional[shown]))
    notes = comparison.notes()[: -1 if len(games.players) > ROWS_PRINTED else None]  # no rows are cut here
    notes += ["The methods are numbered as under Rank correlations"] * is_wide
    priors = {name: ratings.prior for name, ratings in comparison.ratings.items()}
    facts = {"methods": names, "priors": priors, **_counts(games), "correlations": correlations}
    files = picture(args.plot, _leaders_drawn(plot.ranks, args, comparison))
    return Report(notes + reading + cut, columns, facts, files, appendix)


def _add_model(parser: Any, methods: tuple[str, ...]) -> Any:
    option = parser.add_argument_group("ratings").add_argument
    option("--method", type=identifier, default="bradley_terry", help=f"{', '.join(methods)} (default: the first)")
    option("--prior", type=prior, default="auto", help="virtual wins and losses for each; laplace; or auto (default)")
    option("--advantage", action="store_true", help="fit the worth of being first: at home, or White")
    return option


def _add_selection(group: Any) -> None:
    group.add_argument("--top", type=count, metavar="N", help="list only the first N players")
    group.add_argument("--min-games", type=number, metavar="N", help="list only those with N games; all are rated")


def _fitted(
    paths: list[str], args: Arguments, progress: Progress, **options: Any
) -> tuple[Ratings, list[str], dict[str, Any]]:
    """The ratings, with notes of the reading, and the facts that describe them."""
    check_prior(find_model(args.method, advantage=args.advantage, epsilon=options.get("epsilon")), args.prior)
    games, reading = read_games(paths, args, progress)
    progress.stage = "rating"
    ratings = sinkrank.rate(games, args.method, args.prior, advantage=args.advantage, **options)
    facts: dict[str, Any] = {"method": ratings.method, "prior": ratings.prior, **_counts(games)}
    if args.advantage:
        facts |= {"advantage": ratings.advantage, "advantage_standard_error": ratings.advantage_standard_error}
    if ratings.coefficients:
        facts["coefficients"] = ratings.coefficients
        facts["coefficient_standard_errors"] = ratings.coefficient_standard_errors
    return ratings, reading, facts


def _intervals(ratings: Ratings, args: Arguments, progress: Progress, elo: bool, placing: Any) -> Intervals | None:
    options = given(args, "level", "resamples", "seed")
    if not (args.intervals or args.interval_method or options):
        return None
    method = args.interval_method or ("bootstrap" if args.resamples else None)
    if args.resamples and method != "bootstrap":
        raise InputError(f"--resamples is for the bootstrap, not for {method} intervals")

    def report(done: int, total: int) -> None:
        progress.stage = f"resampled {done:,} of {total:,}"

    progress.stage = "finding intervals"
    return ratings.intervals(method=method, elo=elo, progress=report, **options, **placing)


def _interval_columns(intervals: Intervals, shown: Ints, centre: Column) -> list[Column]:
    best, worst = _or_none(intervals.rank_low[shown]), _or_none(intervals.rank_high[shown])
    return [
        Column(f"{centre.key}_low", "Low", intervals.low[shown].tolist(), centre.style),
        Column(f"{centre.key}_high", "High", intervals.high[shown].tolist(), centre.style),
        Column(f"{centre.key}_standard_error", None, intervals.standard_error[shown].tolist()),
        Column("rank_low", "Best", best, "d"),
        Column("rank_high", "Worst", worst, "d"),
    ]


def _interval_facts(intervals: Intervals) -> dict[str, Any]:
    names = "method", "level", "elo", "resamples", "needed_prior", "in_doubt", "accuracy"
    return {name: getattr(intervals, name) for name in names} | {
        "advantage": intervals.advantage and intervals.advantage._asdict(),
        "coefficients": {name: effect._asdict() for name, effect in intervals.coefficients.items()},
    }


def _counts(games: Comparisons) -> dict[str, float]:
    counts = {"players": len(games.players), "games": games.n_games}
    return counts | {"unplayed": games.unplayed, "self_games": games.self_games}


def _known(name: str, ratings: Ratings) -> str:
    if name in ratings:
        return name
    by_spelling = {str(player).casefold(): player for player in ratings.players}
    close = difflib.get_close_matches(name.casefold(), by_spelling, n=1)
    close = close or [spelling for spelling in by_spelling if name.casefold() in spelling]
    hint = f" (did you mean {by_spelling[close[0]]!r}?)" if close else ""
    raise InputError(f"{name!r} is not among the players{hint}")


def _rated(name: str, ratings: Ratings) -> str:
    if ratings.groups[ratings.index(_known(name, ratings))] < 0:
        raise NoSolutionError(f"{name!r} has played no games")
    return name


def _anchor(text: str, ratings: Ratings) -> tuple[str, float]:
    name, equals, points = text.rpartition("=")
    if text in ratings or not equals:
        return _rated(text, ratings), ELO_MEAN
    try:
        return _rated(name, ratings), number(points)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"--anchor takes NAME or NAME=POINTS, but {error}") from None


def _selected(ratings: Ratings, args: Arguments, first_group: int = 0) -> tuple[Ints, list[str]]:
    """The players to list, and a note if that is not all of them."""
    order = ratings.order[np.argsort(ratings.groups[ratings.order] != first_group, kind="stable")]
    eligible = order[ratings.games[order] >= (args.min_games or 0)]
    shown, notes = eligible[: args.top], []
    if hidden := len(ratings) - len(eligible):
        fewer = f"fewer than {counted(args.min_games, 'game')}"
        notes.append(f"Not listed: {counted(hidden, 'player')} with {fewer}, who still count in the ranks")
    if len(shown) < len(eligible):
        notes.append(f"Listed: the first {len(shown):,} of {len(eligible):,}")
    return shown, notes


def _identities(ratings: Ratings, shown: Ints, with_rank: bool) -> list[Column]:
    group = Column("group", "Group" if ratings.groups.max() > 0 else None, _or_none(ratings.groups[shown] + 1), "d")
    player = Column("player", "Player", [ratings.players[k] for k in shown.tolist()])
    return (
        [group, Column("rank", "Rank", _or_none(ratings.ranks[shown]), "d"), player] if with_rank else [group, player]
    )


def _marks(is_provisional: Bools) -> Column:
    return Column("provisional", "Note" if is_provisional.any() else None, is_provisional.tolist(), format_provisional)


def _leaders_drawn(draw: Callable[..., Any], args: Arguments, *data: Any, **options: Any) -> Callable[[], Any]:
    top = {"top": min(args.top, plot.MOST_PLAYERS)} if args.top else {}
    return partial(draw, *data, **top, **given(args, "min_games"), **options)


def _or_none(numbers: Ints) -> list[int | None]:
    return [value or None for value in numbers.tolist()]


def _rating_style(values: list[float]) -> list[str]:
    return format_values(np.array(values))


def _chance_style(chances: list[float]) -> list[str]:
    """No finite rating gives a certainty, so none is rounded to one."""
    return ["<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}" for chance in chances]
