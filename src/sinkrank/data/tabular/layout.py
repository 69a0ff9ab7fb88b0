"""Which column holds what, from the header, the top rows and the options. Two possible readings are an error."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from os.path import commonprefix
from typing import Any

from sinkrank.data.tabular import clues, headings
from sinkrank.data.tabular.cells import is_number
from sinkrank.data.tabular.headings import Pair, Sides, key
from sinkrank.data.tabular.options import COLUMNS, OUTCOME_OPTIONS, Options, declined, option
from sinkrank.data.tabular.table import NoLayoutError, Table
from sinkrank.errors import InputError
from sinkrank.spelling import text

_KNOWN, _WORDS, _CONTENT, _NUMBERS = range(4)  # how likely a noun is to be that of the players, the likeliest first
_TOGETHER = (("a", "b"), ("score_a", "score_b"), ("id_a", "id_b"))
_APART = (("a", "loser"), ("result", "winner"), ("result", "loser"), ("result", "score_a"), ("place", "score"))


@dataclass
class Layout:
    """The position of each column that matters, by role.

    The roles are the keywords in ``COLUMNS``, except that a winner and a loser are ``a`` and ``b``, and that
    ``verdict`` stands for a result or for a winner beside two sides. ``venue`` says where a played. Columns that come
    in any number form a ``series``: ``a_0`` is a's first partner, and ``covariate_1`` the second covariate.

    ``sides`` are those in the headings of a and b, and ``swapped`` says that a is the second of them. A verdict beside
    scores only checks them. Scores that were found beside a winner and a loser only tell draws and fixtures.
    """

    table: Table
    options: Options
    roles: dict[str, int] = field(default_factory=dict)
    neutral_values: Any = None
    has_sides: bool = True
    sides: Sides | None = None
    swapped: bool = False
    counts_wins: bool = False
    scores_mark_draws: bool = False
    is_summed: bool = False  # equal games may share a row, so there are no margins, and only the span of the dates
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Look up the columns that the caller has ``named``. A list of fixtures needs only those of the players."""
        table, options = self.table, self.options
        self.keys = list(map(key, table.header))
        self.filters = {table.position("where", name): values for name, values in (options.where or {}).items()}
        wanted = {keyword: getattr(options, keyword) for keyword in COLUMNS}
        if isinstance(options.neutral, tuple) and len(options.neutral) == 2:
            wanted["neutral"], self.neutral_values = options.neutral
        elif isinstance(options.neutral, Mapping) and len(options.neutral) == 1:
            ((wanted["neutral"], self.neutral_values),) = options.neutral.items()
        self.named: dict[str, list[int]] = {}
        for keyword, name in wanted.items():
            if name is not None and name is not False:
                with suppress(*[] if options.needs_outcome or keyword in ("a", "b") else [NoLayoutError]):
                    is_list = COLUMNS[keyword].may_be_list
                    self.named[keyword] = table.positions(keyword, name) if is_list else [table.position(keyword, name)]
        for first, second in _TOGETHER:
            if (first in self.named) != (second in self.named):
                raise InputError(f"{option(first, second)} go together; give both or neither")
        for first, second in _APART:
            if first in self.named and second in self.named:
                raise InputError(f"{option(first, second)} are two readings of the table; give only one")

    def label(self, role: str) -> str:
        return self.table.label(self.roles[role])

    def key(self, role: str) -> str:
        return self.keys[self.roles[role]]

    def series(self, name: str) -> list[str]:
        return [role for role in self.roles if role.startswith(f"{name}_")]

    def take(self, role: str, candidates: Sequence[int]) -> None:
        """Give a role the first of these columns, if there is one."""
        if candidates:
            self.roles[role] = candidates[0]

    def add_series(self, name: str, positions: Sequence[int]) -> None:
        self.roles |= {f"{name}_{k}": position for k, position in enumerate(positions)}

    def find(self, role: str, pattern: str | None = None) -> None:
        """Give a role the column that was named for it or else, unless it was declined, the one with its heading."""
        column, found = COLUMNS[role], self.named.get(role, [])
        if getattr(self.options, role) is None and column.headings:
            found = self.headed(pattern or column.headings)
            if column.holds == "number":  # a margin may be words, such as "5 wickets"
                found = [k for k in found if self.table.holds_numbers(k) is not False]
            if column.is_detail or role == "status":
                found = [k for k in found if self.keys[k] == role][:1] or found[:1]
            if role == "date" and (parts := self._year_month_day()) and set(found) <= set(parts):
                found = parts
            elif role == "date" and not found:
                found = self._lone_date()
            elif found:
                found = [self.only(found, f"give the {role}", role)]
        if len(found) not in (0, 1, 3):
            raise InputError(f"{option(role)} is one column, or three: the year, the month and the day")
        self.take(role, found)
        self.add_series(role, found[1:])

    def _lone_date(self) -> list[int]:
        """The only column of dates that mentions one, apart from those that belong to a player."""
        sided = {k for pair in headings.pairs(self.keys) for k in pair[:2]}
        found = [k for k in self.headed("(?!.*(birth|born|update)).*date.*") if k not in sided]
        found = list(filter(self.table.holds_dates, found))
        return found if len(found) == 1 else []

    def _year_month_day(self) -> list[int]:
        days = [
            k for k in self.headed(headings.DAY) if all(re.match(r"\d\d?$|\D{,2}$", c) for c in self.table.sample(k))
        ]
        parts = [self.headed(headings.YEAR), self.headed(headings.MONTH), days]
        return [found[0] for found in parts] if all(parts) else []

    def date_roles(self) -> list[str]:
        """None, the date, or the year, the month and the day."""
        return ["date", *self.series("date")] if "date" in self.roles else []

    def only(self, readings: Sequence[Any], purpose: str, *keywords: str) -> Any:
        """The one column or pair that may serve a purpose. If there are more, ask."""
        if len(readings) == 1:
            return readings[0]
        groups = [reading if isinstance(reading, tuple) else (reading,) for reading in readings]
        words = [" and ".join(map(self.table.label, group)) for group in groups]
        remedy = option(*keywords) if keywords else OUTCOME_OPTIONS
        if len(set(words)) < len(words):
            repeated = max(words, key=words.count)
            raise InputError(f"the header repeats {repeated}, in whole or part; give positions with {remedy}")
        teams = ", or list several columns for each side if they are teams" * (len(keywords) == 2)
        raise InputError(f"either {' or '.join(words[:6])} could {purpose}; choose with {remedy}{teams}")

    def has_kind(self, kind: str) -> bool:
        return self.sides is not None and self.sides.kind == kind

    def own_headings(self) -> Sides:
        """The headings of a and b as the words for two sides, as in ``p_score`` beside ``p`` and ``q``."""
        return Sides("order", re.escape(self.key("a")), re.escape(self.key("b")))

    def results_of(self, side: str) -> str:
        """A pattern for the headings of one side's own result, such as ``away_win``."""
        alike = [s for s in headings.SIDES if s == self.sides or (s.kind != "order" and self.has_kind(s.kind))]
        own = [s.first if (side == "a") != self.swapped else s.second for s in alike if s.tier < 3 or s == self.sides]
        return headings.results_of(self.table.header[self.roles[side]], "|".join(filter(None, own)))

    def is_result_of(self, side: str) -> bool:
        return bool(re.fullmatch(self.results_of(side), self.key("verdict")))

    def may_hide_draws(self) -> bool:
        """Whether a remark or a level score can turn a win into a draw. A column of draws has the last word."""
        return not self.has_sides and self.options.draws is not False and "draws" not in self.roles

    def holding(self, *kinds: str) -> list[str]:
        """The roles whose columns hold one of these kinds of cell."""
        holds = {role: COLUMNS[role].holds if role in COLUMNS else "label" for role in self.roles}
        holds |= dict.fromkeys([*self.series("covariate"), *self.series("value")], "number")
        holds |= dict.fromkeys(self.series("date"), "date")
        if self.counts_wins:
            holds |= dict.fromkeys(("score_a", "score_b", "draws"), "amount")
        return [role for role in self.roles if holds[role] in kinds]

    def describe(self, verdicts: str) -> str:
        """Say how the columns were understood, given the meaning that the verdicts turned out to have."""
        is_open = self.has_sides or ("score_a" in self.roles and not self.scores_mark_draws)
        a, b = (" with ".join(map(self.label, [side, *self.series(side)])) for side in "ab")
        parts = [f"{a} {'against' if is_open else 'beat'} {b}"]
        if self.options.separator:
            parts.append(f"{self.options.separator!r} separates partners")
        if "score_a" in self.roles:
            scores = f"{self.label('score_a')} and {self.label('score_b')}"
            decision = (
                f"the {'lower' if self.options.lower_wins else 'higher'} of {scores} wins"
                if is_open
                else f"equal {scores} mark draws"
            )
            decision = decision if is_open or self.may_hide_draws() else f"{scores} are blank for fixtures"
            parts.append(f"{scores} count wins" if self.counts_wins else decision)
        return "; ".join([*parts, *self.notes({"verdict": verdicts})])

    def notes(self, notes: dict[str, str]) -> list[str]:
        """What each further column is for, given the ``notes`` on any roles that are not in ``COLUMNS``."""
        notes = notes | {role: column.note for role, column in COLUMNS.items()}
        if self.counts_wins:
            notes["draws"] = "counts draws"
        if self.series("date"):
            notes["date"] = f"with {' and '.join(map(self.label, self.series('date')))} is the date"
        elif "date" in self.roles and self.key("date") == "date":  # which goes without saying
            del notes["date"]
        parts = [f"{self.label(role)} {note}" for role, note in notes.items() if note and role in self.roles]
        if covariates := self.series("covariate"):
            parts.append(f"covariates {', '.join(map(self.label, covariates))}")
        return parts

    def seats(self) -> list[str]:
        """The roles whose cells are names of players."""
        return ["a", "b", *self.series("a"), *self.series("b")]

    def has_teams(self) -> bool:
        return self.options.separator is not None or len(self.seats()) > 2 or self.has_lists

    @cached_property
    def has_lists(self) -> bool:
        """Whether a side is written as a list in JSON or Python."""
        cells = self.table.sample(self.roles["a"])
        return bool(cells) and all(re.fullmatch(r"""\[(["'].*["']|[\d, ]+)\]""", cell) for cell in cells)

    def headed(self, pattern: str | re.Pattern[str]) -> list[int]:
        """The unused columns whose key fits a pattern."""
        return [k for k in self.unused() if re.fullmatch(pattern, self.keys[k])]

    def siblings(self, role: str, pattern: str) -> list[int]:
        """Those of them that hold numbers or words as the column of this role does."""
        holds_numbers = self.table.holds_numbers
        return [k for k in self.headed(pattern) if holds_numbers(k) in (None, holds_numbers(self.roles[role]))]

    def is_own_log(self) -> bool:
        """Whether a is whoever keeps the log, and so is not thereby at home."""
        return self.has_kind("log") and self.options.a is None

    def has_outcome(self) -> bool:
        return not self.has_sides or "verdict" in self.roles or "score_a" in self.roles

    def unused(self) -> list[int]:
        used = set(self.roles.values()).union(*self.named.values())
        return [position for position in range(len(self.table.header)) if position not in used]


def find_layout(table: Table, options: Options) -> Layout:
    """Give each role its column, or raise ``NoLayoutError`` if the players or the outcome have none."""
    finder = _Finder(table, options)
    finder.find_players()
    finder.find_partners()
    finder.find_outcome()
    finder.find_others()
    for roles in (finder.layout.seats(), finder.layout.series("score")):
        if len({finder.roles[role] for role in roles}) < len(roles):
            raise InputError("the players and scores of a game need different columns, but the same one came twice")
    return finder.layout


class _Finder:
    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.layout = table, options, Layout(table, options)
        self.roles, self.keys, self._unused = self.layout.roles, self.layout.keys, self.layout.headed
        self.named = {keyword: positions[0] for keyword, positions in self.layout.named.items()}
        self.pairs = list(headings.pairs(self.keys))
        if options.covariates is not None and options.covariates is not False and options.needs_outcome:
            self.layout.add_series("covariate", table.positions("covariates", options.covariates))

    def find_players(self) -> None:
        named, layout = self.named, self.layout
        if "a" in named:
            a, b = named["a"], named["b"]
        elif "loser" in named:
            winners = [named["winner"]] if "winner" in named else self._unused("winner")
            if not winners:
                raise InputError(f"{option('loser')} needs {option('winner')} too")
            a, b, layout.has_sides = winners[0], named["loser"], False
        else:
            a, b, sides, _ = self._likeliest_players()
            layout.has_sides = sides.kind != "winner"
            if not layout.has_sides:
                a = named.get("winner", a)
            layout.sides = sides
        self.roles["a"], self.roles["b"] = a, b
        if not layout.sides and (pair := next((pair for pair in self.pairs if {a, b} == set(pair[:2])), None)):
            layout.sides, layout.swapped = pair.sides, a == pair.second

    def find_outcome(self) -> None:
        named, layout = self.named, self.layout
        if "score_a" in named:
            self._use_scores((named["score_a"], named["score_b"]))
            if "winner" in named and layout.has_sides:
                self.roles["verdict"] = named["winner"]
        elif not layout.has_sides:
            if self.options.draws is None and self.options.rule is None and (scores := self._scores(headings.SCORE)):
                self.roles["score_a"], self.roles["score_b"] = scores[0]
                layout.scores_mark_draws = True
        elif "result" in named or "winner" in named:
            self.roles["verdict"] = named["result" if "result" in named else "winner"]
            if layout.named.get("winner", [])[1:]:
                raise InputError(f"beside two sides, {option('winner')} is one column; or give {option('loser')} too")
        else:
            self._guess_outcome()
        if self.options.rule == "points" and "score_a" not in self.roles and self.options.needs_outcome:
            raise InputError(f"rule='points' (--rule) needs two columns of scores; give {option('score_a', 'score_b')}")
        if self.options.lower_wins and layout.counts_wins:
            raise InputError(f"{option('lower_wins')} is for scores, but these columns count wins")
        if "draws" in named and "verdict" in self.roles and "score_a" not in self.roles:
            raise InputError(f"{option('draws')} goes with win counts or a winner and a loser, not with a verdict")

    def find_others(self) -> None:
        """The columns that have a note in ``COLUMNS``, and then venues and ids."""
        layout, options = self.layout, self.options
        is_out_of_place = {
            "draws": layout.has_sides and not layout.counts_wins,
            "weight": layout.counts_wins,
            "neutral": not layout.has_sides,
            "margin": "score_a" in self.roles,
        }
        weights = f"{COLUMNS['weight'].headings}{'' if layout.has_sides else '|wins'}"
        for role, column in COLUMNS.items():
            if column.note and (role in self.named or not is_out_of_place.get(role)):
                layout.find(role, weights if role == "weight" else None)
        if layout.has_sides and options.neutral is None and "neutral" not in self.roles:
            layout.take("venue", self._unused(headings.VENUE))
        if layout.has_teams() and "id_a" in self.named:
            raise InputError(f"{option('id_a', 'id_b')} are for games of two; give the ids as the teams' players")
        if "id_a" in self.named:
            self.roles["id_a"], self.roles["id_b"] = self.named["id_a"], self.named["id_b"]
        elif options.id_a is None and options.id_b is None and len(ids := self._own_pairs(headings.ID)) == 1:
            self.roles |= {} if layout.has_teams() else {"id_a": ids[0][0], "id_b": ids[0][1]}
        if options.weight is None and "weight" not in self.roles:
            layout.warnings += [
                f"column {self.table.label(k)} is not used: give {option('weight')} if it is the number of games "
                f"in a row, or else {declined('weight')}"
                for k in self._unused(f"{headings.MAYBE_WEIGHT.pattern}|{weights}")
            ]

    def find_partners(self) -> None:
        """The columns that differ from a side's only in a number that both sides share, or in a suffix."""
        layout, found = self.layout, []
        named = [layout.named.get(word, [])[1:] for word in (("a", "b") if layout.has_sides else ("winner", "loser"))]
        parts = [re.split(r"(\d+)", layout.key(side)) for side in "ab"]
        for side, given, own, other in zip("ab", named, parts, parts[::-1], strict=True):
            stem = "".join(r"\d+" if k % 2 and other[k : k + 1] == [p] else re.escape(p) for k, p in enumerate(own))
            is_sought = stem and not given and self.options.a is None and self.options.loser is None
            found.append(layout.siblings(side, rf"{stem}((?<!\d)\d+|partner|teammate)?") if is_sought else given)
        if all(found) or any(named):
            layout.add_series("a", found[0])
            layout.add_series("b", found[1])

    def _likeliest_players(self) -> Pair:
        ranked = [(rank, pair) for pair in self.pairs + self._own_logs() if (rank := self._rank(pair))]
        if not ranked:
            raise NoLayoutError(clues.why_no_players(self.table))
        best = min(rank for rank, _ in ranked)
        found = [pair for rank, pair in ranked if rank == best]
        with_names = {pair.sides for pair in found if headings.NAME.fullmatch(pair.noun)}
        found = [pair for pair in found if pair.sides not in with_names or headings.NAME.fullmatch(pair.noun)]
        # Pairs that differ only in their numbers are more players of the same games. In team_a_player_1 and
        # team_1_player_1, the side is what is no number, or else what follows "team", or else what comes first.
        worded = {k for pair in found if not pair.sides.first.isdecimal() for k in pair[:2]}
        found = [pair for pair in found if not (pair.sides.first.isdecimal() and worded.issuperset(pair[:2]))]
        stems = {tuple(re.sub(r"\d+", "", self.keys[k]) for k in pair[:2]) for pair in found}
        if len(stems) > 1 or len({(self.keys[pair.first], self.keys[pair.second]) for pair in found}) < len(found):
            keywords = ("winner", "loser") if found[0].sides.kind == "winner" else ("a", "b")
            self.layout.only([pair[:2] for pair in found], "be the players", *keywords)
        starts = {pair: commonprefix([self.keys[k] for k in pair[:2]]) for pair in found}  # noqa: RUF071
        found.sort(key=lambda pair: (not starts[pair].endswith(("team", "side")), len(starts[pair])))
        if best[0] == _NUMBERS:
            labels = " and ".join(map(self.table.label, found[0][:2]))
            self.layout.warnings.append(
                f"the numbers in {labels} are taken for players; confirm with {option('a', 'b')}"
            )
        return found[0]

    def _rank(self, pair: Pair) -> tuple[int, int, bool] | None:
        """The noun counts first, then the sides, and then names come before ids."""
        noun, sides = re.sub(r"\d+", "", pair.noun), pair.sides
        is_letter = sides.tier == 3 and not sides.first.isdecimal()
        if (sides.kind == "winner" and "result" in self.named) or (is_letter and not noun):
            return None
        is_known = headings.NAME.fullmatch(noun) or headings.PLAYER.fullmatch(noun) or headings.ID.fullmatch(noun)
        if is_known and not clues.may_be_scores(self.table, pair):
            return _KNOWN, sides.tier, bool(headings.ID.fullmatch(noun))
        if re.fullmatch("opp(onent)?|partner|teammate", noun) and self._unused(
            f"({headings.KIND})(name)?|name|partner"
        ):
            return None  # both are on one side, with or against whoever keeps the log
        cells = self.table.sample(pair.first) + self.table.sample(pair.second)
        if headings.SCORE.fullmatch(noun) or headings.WINS.fullmatch(noun) or is_letter or not cells:
            return None
        if sides.kind != "log" and clues.has_other_opponents(self.table, pair):
            return None
        if 2 * sum(map(is_number, cells)) < len(cells):
            return _CONTENT if headings.CONTENT.fullmatch(noun) else _WORDS, sides.tier, False
        return (_NUMBERS, 0, False) if sides.tier == 0 and all(map(str.isdecimal, cells)) else None

    def _own_logs(self) -> list[Pair]:
        """Beside an opponent, the column that has some of the same names holds whoever keeps the log."""
        (sides,) = (sides for sides in headings.SIDES if not sides.first)
        return [
            Pair(own, opponent, sides, self.keys[own])
            for opponent in self._unused(sides.second)
            for own in self._unused("(?!winner|loser).+")
            if own != opponent and not any(pair[:2] == (own, opponent) for pair in self.pairs)
            if not set(self.table.sample(own)).isdisjoint(self.table.sample(opponent))
        ]

    def _guess_outcome(self) -> None:
        layout = self.layout
        scores, wins = self._scores(headings.SCORE), self._scores(headings.WINS)
        verdicts = self._unused(f"{headings.RESULT.pattern}|{headings.WINNER.pattern}")
        verdicts = clues.without_manners(self.table, verdicts, self.roles["a"], self.roles["b"])
        verdicts = verdicts or self._unused(layout.results_of("a")) or self._unused(layout.results_of("b"))
        verdicts = [k for k in verdicts if not any(k in pair for pair in wins)]
        if scores and not verdicts:  # the side with more points can lose on sets
            scores += self._scores(headings.SETS)
        if scores or wins:
            self._use_scores(self.layout.only(scores + wins + (verdicts if wins else []), "give the outcome"))
            layout.take("verdict", [] if layout.counts_wins else verdicts)
        elif verdicts := verdicts or self._unused("score|ft") or self._unused(headings.RARE_RESULT):
            self.roles["verdict"] = self.layout.only(verdicts, "give the outcome")
        elif self.options.needs_outcome:
            raise NoLayoutError(
                f"found the players in {layout.label('a')} and {layout.label('b')}, but no outcome among "
                f"{self.table.listing()}; name it with {OUTCOME_OPTIONS}, or use {option('winner', 'loser')}"
            )

    def _own_pairs(self, noun: re.Pattern[str]) -> list[tuple[int, int]]:
        """The unused pairs with this noun that are headed by the players' sides or by their headings, a's first."""
        layout, free = self.layout, set(self._unused(".*"))
        by_sides = [pair for pair in self.pairs if layout.has_kind(pair.sides.kind) and noun.fullmatch(pair.noun)]
        own = [(pair.second, pair.first) if layout.swapped else (pair.first, pair.second) for pair in by_sides]
        if not own and layout.key("a") and layout.key("b"):
            by_headings = headings.pairs(self.keys, [layout.own_headings()])
            own = [(pair.first, pair.second) for pair in by_headings if noun.fullmatch(pair.noun)]
        return [pair for pair in dict.fromkeys(own) if free.issuperset(pair)]

    def _scores(self, noun: re.Pattern[str]) -> list[tuple[int, int]]:
        """Pairs of columns with this noun, a's first: the players' own, or else any in the same order, or twins."""
        if own := [pair for pair in self._own_pairs(noun) if self.keys[pair[0]] != "wpts"]:  # tennis' ranking points
            return own
        is_in_order = self.roles["a"] < self.roles["b"]
        if is_in_order and self.layout.has_sides and not self.layout.swapped:
            sided = [pair for pair in self.pairs if pair.sides.kind not in ("winner", "log")]
            if others := {pair[:2] for pair in sided if noun.fullmatch(pair.noun) and pair.first < pair.second}:
                return sorted(others)
        # Two columns with one heading go with the players in the order of theirs. pandas adds .1 to the second.
        by_heading: dict[str, list[int]] = {}
        for k in self._unused(f"({noun.pattern})1?"):
            by_heading.setdefault(key(text(self.table.header[k]).removesuffix(".1")), []).append(k)
        twins = [positions for positions in by_heading.values() if len(positions) == 2]
        return [(first, second) if is_in_order else (second, first) for first, second in twins]

    def _use_scores(self, pair: tuple[int, int]) -> None:
        nouns = [other.noun for other in self.pairs if set(other[:2]) == set(pair)]
        are_wins = any(map(headings.WINS.fullmatch, nouns)) or re.search("^(wins|won)|(wins|won)$", self.keys[pair[0]])
        self.roles["score_a"], self.roles["score_b"] = pair
        self.layout.counts_wins = self.options.rule == "points" or (self.options.rule is None and bool(are_wins))
