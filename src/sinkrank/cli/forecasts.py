"""``sinkrank predict`` and ``evaluate``."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

import sinkrank
from sinkrank import plot
from sinkrank.cli import leaderboards, tracking
from sinkrank.cli.arguments import Arguments, add_command, add_output, count, given, prior, whole_number
from sinkrank.cli.delivery import picture
from sinkrank.cli.messages import Progress
from sinkrank.cli.ratings import HALF_LIFE_HELP, PRIOR_HELP, facts_of, rated_player, read_for
from sinkrank.cli.results_files import FILE_HELP, add_reading, read_fixture_files, read_games
from sinkrank.data.comparisons import Comparisons
from sinkrank.errors import InputError, NoSolutionError, check_choice, counted, listing
from sinkrank.ratings.backtest import TRACKED
from sinkrank.ratings.dynamic.track import Track
from sinkrank.ratings.evaluate import OVER_TIME
from sinkrank.ratings.lookup import nearest
from sinkrank.ratings.models.fitting import check_prior
from sinkrank.ratings.models.table import MODELS, check_odds, find_model, methods_that
from sinkrank.ratings.result import Ratings
from sinkrank.report.formats import Column, Report
from sinkrank.report.leaderboard import format_chances
from sinkrank.results import Floats, sum_by

MOST_HINTS = 3  # new names for which a likely misspelling is sought


class Fit(NamedTuple):
    """The ``ratings`` from which to forecast, which are the latest of the ``track`` if there is one."""

    games: Comparisons
    ratings: Ratings
    track: Track | None
    notes: list[str]
    facts: dict[str, Any]


class Pairings(NamedTuple):
    """Games to forecast. A side is a list of names."""

    a: list[list[Any]]
    b: list[list[Any]]
    neutral: Sequence[bool]
    date: Sequence[Any]
    context: Sequence[Any]


def add_commands(commands: Any) -> None:
    tracking.add_commands(commands)
    parser = add_command(
        commands, predict, "FILE [PLAYER [OPPONENT...]]",
        "season.csv",
        "results.csv --fixtures next-week.csv -o forecasts.csv",
        "examples/league.csv 'Alder Quay' 'Dunlin Sands'",
        "examples/league.csv 'Alder Quay' --method track --venue away",
    )  # fmt: skip
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("name", nargs="?", metavar="PLAYER", help="default: forecast the file's unplayed games")
    parser.add_argument("opponents", nargs="*", default=(), metavar="OPPONENT", help="default: all in the same group")
    parser.add_argument("--fixtures", metavar="FILE", help="forecast the games that this table lists")
    parser.add_argument("--venue", choices=("home", "away", "neutral"), help="of the first side (default: home)")
    option = parser.add_argument_group("ratings").add_argument
    methods = ", ".join([*TRACKED, *methods_that(lambda model: model.predicts)])
    option("--method", type=tracking.method, help=f"{methods} (default: track, or bradley_terry for a PLAYER)")
    option("--prior", type=prior, help=PRIOR_HELP)
    option("--half-life", metavar="TIME", help=HALF_LIFE_HELP)
    tracking.add_tracker(option)
    add_output(parser)
    add_reading(parser)

    parser = add_command(
        commands, evaluate, "FILE...",
        "examples/league.csv --start 2025-04-01",
        "results.csv --start 2015 --methods track,elo,bradley_terry --half-life 3y --plot calibration.png",
        "votes.jsonl --methods davidson,rao_kupper --priors auto,1,4",
    )  # fmt: skip
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    option = parser.add_argument_group("methods").add_argument
    option("--methods", metavar="A,B,...", help=f"those of rate, and with --start {', '.join(OVER_TIME)}")
    option("--priors", type=_priors, metavar="A,B,...", help="for the methods of rate")
    option("--advantage", action="either", help="for the first side; with --start, by default if at home, or White")
    option = parser.add_argument_group("forward in time").add_argument
    option("--start", metavar="DATE", help="score the games from this date on, each from earlier dates only")
    option("--half-life", metavar="TIME", help="for the methods of rate")
    option = parser.add_argument_group("cross-validation (without --start)").add_argument
    option("--folds", type=count, metavar="N", help="default: 5")
    option("--seed", type=whole_number, metavar="N", help="default: 0")
    add_output(parser, "the forecasts against the results")
    add_reading(parser)


def predict(args: Arguments, progress: Progress) -> Report:
    """Forecast the games that are yet to be played, or those of one player."""
    if args.name is not None and args.fixtures:
        raise InputError("give a PLAYER or --fixtures, but not both")
    method = args.method or ("track" if args.name is None else "bradley_terry")
    check_choice("method", method, (*TRACKED, *MODELS))
    tracking.refuse_flags(args, ("prior", "half_life") if method in TRACKED else tracking.TRACKER_FLAGS, method)
    if method in MODELS:
        if not (model := find_model(method, advantage=args.advantage)).predicts:
            check_odds(model, "predictions")
        check_prior(model, "auto" if args.prior is None else args.prior)
    return (_of_fixtures if args.name is None else _of_player)(method, args, progress)


def evaluate(args: Arguments, progress: Progress) -> Report:
    """Score methods by their forecasts of games that they have not seen."""
    methods = None if args.methods is None else list(map(tracking.method, args.methods.split(",")))
    for method in methods or ():
        check_choice("method", method, (*MODELS, *OVER_TIME))
    if args.start is not None and given(args, "folds", "seed"):
        raise InputError("--folds and --seed are for cross-validation, so they do not go with --start")
    if args.start is None:
        games, reading = read_for(
            [MODELS[name] for name in methods or () if name in MODELS], args.files, args, progress
        )
    else:
        games, reading = read_games(args.files, args, progress, summed=False)

    def report(done: int, _: int) -> None:
        progress.stage = f"fit {done:,}"

    options = given(args, "priors", "folds", "seed", "advantage", "start", "half_life")
    found = sinkrank.evaluate(games, methods, progress=report, **options)
    has_priors = any(each is not None for each in found.priors)
    three_way = None if np.isnan(found.three_way_log_loss).all() else "Three-way"
    columns = [
        Column("method", "Method", found.methods),
        Column("prior", "Prior" if has_priors else None, found.priors, lambda priors: list(map(str, priors))),
        Column("log_loss", "Log-loss", found.log_loss.tolist(), ".4f"),
        Column("behind", "Behind", (found.log_loss - found.log_loss[0]).tolist(), ".4f"),
        Column("standard_error", "Error", found.standard_error.tolist(), ".4f"),
        Column("brier", "Brier", found.brier.tolist(), ".4f"),
        Column("accuracy", "Accuracy", found.accuracy.tolist(), ".1%"),
        Column("three_way_log_loss", three_way, found.three_way_log_loss.tolist(), ".4f"),
    ]
    notes = [*found.notes(), "A coin's log-loss is 0.6931; Error is the standard error of the gap Behind the best"]
    if args.start is not None and games.ballots:
        notes.append("An event is scored as games between its players, each of weight 3 / (k + 1) in a field of k")
    if args.start is None and games.span() is not None:
        notes.append("Later games helped to predict earlier ones; --start DATE scores true forecasts")
    facts = {"start": found.start, "folds": found.folds, "games": found.n_games, "unrated": found.n_unrated}
    return Report(notes + reading, columns, facts, picture(args.plot, partial(plot.calibration, found)))


def _of_player(method: str, args: Arguments, progress: Progress) -> Report:
    if method in TRACKED:
        games, reading = read_games([args.file], args, progress, summed=False)
    else:
        games, reading = read_for([MODELS[method]], [args.file], args, progress)
    fit = _fitted(games, method, bool(args.advantage), args, progress)
    ratings = fit.ratings
    ours = [rated_player(name, ratings) for name in _side(args.name, ratings, args)]
    sides = [[leaderboards.known(name, ratings) for name in _side(text, ratings, args)] for text in args.opponents]
    is_linked = ratings.groups == ratings.groups[ratings.index(ours[0])]
    if strangers := [name for name in chain(ours, *sides) if not is_linked[ratings.index(name)]]:
        raise NoSolutionError(f"no chain of games links {ours[0]!r} to {strangers[0]!r}, so there are no odds")
    if not sides and len(ours) > 1:
        raise InputError(f"{args.name!r} is a team, so name the sides that it plays")
    rivals = (ratings.players[k] for k in ratings.order if is_linked[k] and ratings.ranks[k])
    sides = sides or [[name] for name in rivals if name not in ours]
    n, player = len(sides), _spelt(ours)
    pairings = Pairings([ours] * n, sides, [False] * n, [None] * n, [None] * n)
    shares, chances = _forecast(fit, pairings, args.venue)
    notes, facts = fit.notes + reading, fit.facts
    if ratings.has_advantage:
        facts["venue"] = args.venue or "home"
        notes.append(f"Venue for {player}: {facts['venue']}")
    columns = [
        Column("player", "Player", [player] * n),
        Column("opponent", "Opponent", list(map(_spelt, sides))),
        *_chance_columns(shares, chances),
        leaderboards.marks(np.array([_is_provisional(ours + theirs, ratings) for theirs in sides], bool)),
    ]
    return Report(notes, columns, facts)


def _of_fixtures(method: str, args: Arguments, progress: Progress) -> Report:
    games, reading = read_games([args.file], args, progress, summed=False)
    fixtures = games.fixtures
    if args.fixtures:
        fixtures, notes = read_fixture_files([args.fixtures], args, progress)
        reading += notes
    if fixtures.problem:
        raise InputError(fixtures.problem)
    if not len(fixtures):
        raise InputError(
            f"{args.fixtures or args.file} lists no unplayed games; name a PLAYER, or give --fixtures FILE"
        )
    if args.method is None and not games.is_in_order:  # a crosstable or totals, which no tracker can follow
        tracking.refuse_flags(args, tracking.TRACKER_FLAGS, method := "bradley_terry")
    has_home = games.games.has_home and method in MODELS and "advantage" in MODELS[method].options
    fit = _fitted(games, method, has_home if args.advantage is None else args.advantage, args, progress)
    a, b = ([side if isinstance(side, list) else [side] for side in sides] for sides in (fixtures.a, fixtures.b))
    shares, chances = _forecast(fit, Pairings(a, b, fixtures.neutral, fixtures.date, fixtures.context), args.venue)

    ratings, notes = fit.ratings, fit.notes + reading
    new = [[name for name in ours + theirs if not _is_rated(name, ratings)] for ours, theirs in zip(a, b, strict=True)]
    if newcomers := list(dict.fromkeys(name for names in new for name in names)):
        notes.append(
            f"New, and given {'a newcomer' if fit.track else 'the average player'}'s rating: {listing(newcomers)}"
        )
        likely = {name: nearest(str(name), ratings) for name in newcomers[:MOST_HINTS]}
        notes += [
            f"If {name!r} is {old!r}, correct it or give --rename"
            for name, old in likely.items()
            if old not in (None, name)
        ]
    if n_unlinked := int(np.isnan(shares).sum()):
        notes.append(f"No forecast for {counted(n_unlinked, 'game')} between sides that no chain of games links")
    if ratings.has_advantage:
        notes.append(f"Venue for the first side: {args.venue or 'home'}" + ", unless neutral" * any(fixtures.neutral))
    days = [str(date) if isinstance(date, np.datetime64) else date for date in fixtures.date]
    is_provisional = [_is_provisional(ours + theirs, ratings) for ours, theirs in zip(a, b, strict=True)]
    remarks = [
        ", ".join([*(f"{name} is new" for name in names), *["provisional"] * is_shaky, *["neutral"] * is_neutral])
        for names, is_shaky, is_neutral in zip(new, is_provisional, fixtures.neutral, strict=True)
    ]
    columns = [
        Column("date", "Date" if any(day is not None for day in days) else None, days),
        Column("player", "Player", list(map(_spelt, a))),
        Column("opponent", "Opponent", list(map(_spelt, b))),
        *_chance_columns(shares, chances),
        Column("neutral", None, fixtures.neutral),
        Column("newcomer", None, list(map(bool, new))),
        Column("provisional", None, is_provisional),
        Column("note", "Note" if any(remarks) else None, remarks),
    ]
    return Report(notes, columns, fit.facts)


def _fitted(games: Comparisons, method: str, advantage: bool, args: Arguments, progress: Progress) -> Fit:
    """``advantage`` is for a static method, since a tracker decides for itself."""
    if method in TRACKED:
        track = tracking.tracked(games, method, args, progress)
        facts = {"method": method, **leaderboards.counts(games), "parameters": track.parameters}
        now = track.ratings()
        fit = Fit(games, now, track, [note for note in now.notes() if not note.startswith("Not ranked")], facts)
    else:
        progress.stage = "rating"
        ratings = sinkrank.rate(games, method, advantage=advantage, **given(args, "prior", "half_life"))
        notes = ratings.notes() + ["The covariates are taken to be 0"] * bool(ratings.coefficients)
        fit = Fit(games, ratings, None, notes, facts_of(ratings))
    if args.venue and not fit.ratings.has_advantage:
        raise InputError("--venue needs --advantage, which fits what the venue is worth")
    return fit


def _forecast(fit: Fit, pairings: Pairings, venue: str | None) -> tuple[Floats, Floats | None]:
    """The first side's expected share, and its chances of a win, a draw and a loss if the method foresees draws."""
    if venue == "away":
        shares, chances = _forecast(fit, pairings._replace(a=pairings.b, b=pairings.a), None)
        return 1 - shares, None if chances is None else chances[:, ::-1]
    if venue == "neutral":
        pairings = pairings._replace(neutral=[True] * len(pairings.a))
    if fit.track is not None:
        chances = _by_tracker(fit.track, fit.games, pairings)
        return chances[:, 0] + chances[:, 1] / 2, chances if fit.track.parameters["draw"] else None
    leads, law = _leads(fit.ratings, pairings), fit.ratings.law
    return law.expected_shares(leads), law.chances(leads) if law.has_draws else None


def _by_tracker(track: Track, games: Comparisons, pairings: Pairings) -> Floats:
    """A game without a date is played now, and a context that is new says nothing."""
    a, b, neutral, days, contexts = pairings
    if games.games.partners is None and max(map(len, a + b), default=1) > 1:
        raise InputError("the fixtures have teams, but the results do not")
    sides = (a, b) if games.games.partners is not None else ([side[0] for side in a], [side[0] for side in b])
    now, known = track.ratings().date, set(games.games.context_names)
    return track.outcome_probabilities(
        *sides,
        neutral=neutral,
        date=None if games.span() is None else [now if day is None else day for day in days],
        context=[context if context in known else None for context in contexts] if known else None,
        newcomers=True,
    )


def _leads(ratings: Ratings, pairings: Pairings) -> Floats:
    """A new player has the mean level of the others' group. Players of two groups have no lead."""
    is_rated = ratings.groups >= 0
    means = sum_by(ratings.groups[is_rated], ratings.levels[is_rated]) / np.bincount(ratings.groups[is_rated])
    leads = np.full(len(pairings.a), np.nan)
    for row, (a, b) in enumerate(zip(pairings.a, pairings.b, strict=True)):
        rated = {name: ratings.index(name) for name in a + b if _is_rated(name, ratings)}
        group, *others = set(ratings.groups[list(rated.values())].tolist()) or {0}
        if not others:
            levels = [ratings.levels[rated[name]] if name in rated else means[group] for name in a + b]
            leads[row] = sum(levels[: len(a)]) - sum(levels[len(a) :])
    leads[~np.array(pairings.neutral, bool)] += ratings.advantage or 0
    return leads


def _side(text: str, ratings: Ratings, args: Arguments) -> list[str]:
    """A name, or the partners that ``--separator`` divides."""
    if text in ratings or not args.separator:
        return [text]
    return [name.strip() for name in text.split(args.separator)]


def _spelt(side: list[Any]) -> str:
    return " + ".join(map(str, side))


def _is_provisional(names: list[Any], ratings: Ratings) -> bool:
    return any(name in ratings and ratings.provisional[ratings.index(name)] for name in names)


def _is_rated(name: Any, ratings: Ratings) -> bool:
    return name in ratings and bool(ratings.groups[ratings.index(name)] >= 0)


def _chance_columns(shares: Floats, chances: Floats | None) -> list[Column]:
    outcomes = () if chances is None else zip(("win", "draw", "loss"), chances.T.tolist(), strict=True)
    return [
        Column("probability", "Expected share", shares.tolist(), format_chances),
        *(Column(outcome, outcome.capitalize(), values, format_chances) for outcome, values in outcomes),
    ]


def _priors(text: str) -> list[float | str]:
    return [prior(each.strip()) for each in text.split(",")]
