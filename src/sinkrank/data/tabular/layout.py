"""Which column holds what, from the header and the caller's choices. Two possible readings are an error."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import text
from sinkrank.data.tabular.choices import Choices, declined, option
from sinkrank.data.tabular.headings import Pair, key, paired, spellings
from sinkrank.errors import InputError, listing

_ALL_NOUNS = (*headings.NAME_NOUNS, *headings.PLAYER_NOUNS, *headings.ID_NOUNS)
_OUTCOME_OPTIONS = f"{option('result')}, {option('winner')}, or {option('score_a', 'score_b')}"


class NoLayoutError(InputError):
    """The row is not the header of a list of games. It may be a title, or the top of a crosstable."""


@dataclass
class Layout:
    """The position in ``header`` of each column that matters, by role.

    The roles are ``a``, ``b``, ``verdict``, ``score_a``, ``score_b``, ``draws``, ``weight``, ``neutral``,
    ``cluster`` and ``status``. ``sides`` are the words, such as home and away, in the headings of a and b;
    ``swapped`` says that a is the second of them. A verdict beside scores only checks them, and scores found
    beside a winner and a loser only mark draws.
    """

    header: Sequence[Any]
    choices: Choices
    roles: dict[str, int] = field(default_factory=dict)
    covariates: list[int] = field(default_factory=list)
    has_sides: bool = True
    sides: Pair | None = None
    swapped: bool = False
    counts_wins: bool = False
    scores_mark_draws: bool = False
    doubts: list[str] = field(default_factory=list)

    def positions(self) -> list[int]:
        return sorted({*self.roles.values(), *self.covariates})

    def heading(self, role: str) -> str:
        return text(self.header[self.roles[role]])

    def describe(self, verdicts: str) -> str:
        """Say how the table was understood, given the meaning that its verdicts turned out to have."""
        name = {role: repr(self.heading(role)) for role in self.roles}
        is_open = self.has_sides or ("score_a" in name and not self.scores_mark_draws)
        parts = [f"{name['a']} {'against' if is_open else 'beat'} {name['b']}"]
        if "score_a" in name:
            scores = f"{name['score_a']} and {name['score_b']}"
            decision = f"the higher of {scores} wins" if is_open else f"equal {scores} mark draws"
            parts.append(f"{scores} count wins" if self.counts_wins else decision)
        if verdicts:
            parts.append(f"{name['verdict']} {verdicts}")
        meanings = {
            "draws": "counts draws" if self.counts_wins else "marks draws",
            "weight": "is the number of games in a row",
            "neutral": "marks neutral ground",
            "cluster": "groups related games",
            "status": "tells an unplayed game from a 0-0 draw",
        }
        parts += [f"{name[role]} {meaning}" for role, meaning in meanings.items() if role in name]
        if self.covariates:
            parts.append(f"covariates {listing([text(self.header[k]) for k in self.covariates])}")
        return "; ".join(parts)


def find_layout(header: Sequence[Any], choices: Choices) -> Layout:
    """Give each role its column, or raise ``NoLayoutError`` if the players or the outcome have none."""
    finder = _Finder(header, choices)
    finder.find_players()
    finder.find_outcome()
    finder.find_extras()
    return finder.layout


class _Finder:
    def __init__(self, header: Sequence[Any], choices: Choices) -> None:
        self.header, self.choices = header, choices
        self.keys = [key(heading) for heading in header]
        self.present = set(self.keys)
        self.layout = Layout(header, choices)
        self.roles = self.layout.roles
        columns = ("a", "b", "result", "winner", "loser", "score_a", "score_b", "draws", "weight", "cluster", "neutral")
        wanted = {keyword: getattr(choices, keyword) for keyword in columns}
        self.chosen = {
            keyword: self._position(keyword, name)
            for keyword, name in wanted.items()
            if name is not None and name is not False
        }
        given: Any = choices.covariates
        if given is not None and given is not False:
            names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            self.layout.covariates = list(dict.fromkeys(self._position("covariates", name) for name in names))
        for first, second in (("a", "b"), ("score_a", "score_b")):
            if (first in self.chosen) != (second in self.chosen):
                raise InputError(f"{option(first, second)} go together; give both or neither")
        for first, second in (("a", "loser"), ("result", "winner"), ("result", "loser"), ("result", "score_a")):
            if first in self.chosen and second in self.chosen:
                raise InputError(f"{option(first, second)} are two readings of the table; give only one")

    def find_players(self) -> None:
        chosen, layout = self.chosen, self.layout
        if "a" in chosen:
            pair = chosen["a"], chosen["b"]
        elif "loser" not in chosen and (found := self._players(headings.SIDES, "a", "b")):
            pair = found
        elif "result" not in chosen and (found := self._winner_and_loser()):
            pair, layout.has_sides = found, False
        elif found := self._players(headings.RARE_SIDES, "a", "b"):
            pair = found
        else:
            raise NoLayoutError(
                f"found no two columns of players among {self._listing()}; name them with {option('winner', 'loser')}, "
                f"or with {option('a', 'b')} and one of {_OUTCOME_OPTIONS}"
            )
        self.roles["a"], self.roles["b"] = pair
        keys = self.keys[pair[0]], self.keys[pair[1]]
        for sides in (*headings.SIDES, *headings.RARE_SIDES):
            if keys in (forms := paired(sides, _ALL_NOUNS)) or keys[::-1] in forms:
                layout.sides, layout.swapped = sides, keys not in forms

    def find_outcome(self) -> None:
        chosen, layout = self.chosen, self.layout
        if "score_a" in chosen:
            self._use_scores((chosen["score_a"], chosen["score_b"]))
            if "winner" in chosen and layout.has_sides:
                self.roles["verdict"] = chosen["winner"]
        elif not layout.has_sides:
            self._find_draws()
        elif "result" in chosen or "winner" in chosen:
            self.roles["verdict"] = chosen["result" if "result" in chosen else "winner"]
        else:
            self._guess_outcome()
        if self.choices.rule == "points" and "score_a" not in self.roles:
            raise InputError(f"rule='points' (--rule) needs two columns of scores; give {option('score_a', 'score_b')}")

    def find_extras(self) -> None:
        layout = self.layout
        usual = {
            "draws": headings.DRAW_COLUMNS if layout.counts_wins or not layout.has_sides else (),
            "weight": () if layout.counts_wins else (*headings.COUNT_COLUMNS, *(() if layout.has_sides else ("wins",))),
            "neutral": headings.NEUTRAL_COLUMNS if layout.has_sides else (),
            "cluster": (),
        }
        for role, names in usual.items():
            if role in self.chosen:
                self.roles[role] = self.chosen[role]
            elif getattr(self.choices, role) is None and (found := self._unused(names)):
                self.roles[role] = self._only(found, f"give the {role}", option(role))
        if "score_a" in self.roles and not layout.counts_wins and (found := self._unused(headings.STATUS_COLUMNS)):
            self.roles["status"] = found[0]
        if self.choices.weight is None and "weight" not in self.roles:
            layout.doubts = [
                f"column {text(self.header[k])!r} is not used: give {option('weight')} if it is the number of games "
                f"in a row, or else {declined('weight')}"
                for k in self._unused((*headings.DOUBTFUL_WEIGHT_COLUMNS, *headings.COUNT_COLUMNS))
            ]
        if self.roles["a"] == self.roles["b"] or self.roles.get("score_a", -1) == self.roles.get("score_b"):
            raise InputError("the two sides of a game need different columns, but the same one was given for both")

    def _players(self, families: Iterable[Pair], *keywords: str) -> tuple[int, int] | None:
        """Names are preferred to ids, and ``home_name`` to a bare ``home``."""
        named = [
            pair
            for sides in families
            for pair in self._pairs(paired(sides, headings.NAME_NOUNS))
            or self._pairs(paired(sides, headings.PLAYER_NOUNS))
        ]
        found = named or [pair for sides in families for pair in self._pairs(paired(sides, headings.ID_NOUNS))]
        return self._only(found, "be the players", option(*keywords)) if found else None

    def _winner_and_loser(self) -> tuple[int, int] | None:
        if "winner" not in self.chosen and "loser" not in self.chosen:
            return self._players(headings.WINNERS, "winner", "loser")
        found = [[self.chosen[side]] if side in self.chosen else self._unused([side]) for side in ("winner", "loser")]
        if "loser" in self.chosen and not found[0]:
            raise InputError(f"{option('loser')} needs {option('winner')} too")
        if not found[1]:
            return None
        winner, loser = (self._only(columns, "be the players", option("winner", "loser")) for columns in found)
        return winner, loser

    def _find_draws(self) -> None:
        """A winner and a loser may have drawn. Without a column of flags, the scores or the result tell."""
        verdicts = self._unused(headings.RESULT_COLUMNS)
        if self.choices.draws is None and self.choices.rule is None and not self._unused(headings.DRAW_COLUMNS):
            forms = [form for sides in headings.WINNERS for form in paired(sides, headings.SCORE_NOUNS)]
            if scores := self._pairs([*forms, *headings.WINNER_SCORES]) or self._twins(headings.SCORE_NOUNS):
                self.roles["score_a"], self.roles["score_b"] = scores[0]
                self.layout.scores_mark_draws = True
            else:
                verdicts = verdicts or self._unused(headings.RARE_RESULT_COLUMNS)
        if verdicts and self.choices.draws is not False:
            self.roles["verdict"] = verdicts[0]

    def _guess_outcome(self) -> None:
        layout = self.layout
        scores, wins = self._scores(headings.SCORE_NOUNS), self._scores(headings.WIN_NOUNS)
        first_wins = spellings(layout.sides[0], ("result", "win", "won", "wins")) if layout.sides else []
        verdicts = self._unused((*headings.RESULT_COLUMNS, *headings.WINNER_COLUMNS, *first_wins))
        verdicts = [k for k in verdicts if not any(k in pair for pair in wins)]
        if scores or wins:
            readings = scores + wins + (verdicts if wins else [])
            self._use_scores(self._only(readings, "give the outcome", _OUTCOME_OPTIONS))
            if verdicts and not layout.counts_wins:
                self.roles["verdict"] = verdicts[0]
        elif verdicts := verdicts or self._unused(headings.RARE_RESULT_COLUMNS):
            self.roles["verdict"] = self._only(verdicts, "give the outcome", _OUTCOME_OPTIONS)
        else:
            raise NoLayoutError(
                f"found the players in {layout.heading('a')!r} and {layout.heading('b')!r}, but no outcome among "
                f"{self._listing()}; name it with {_OUTCOME_OPTIONS}, or use {option('winner', 'loser')}"
            )

    def _scores(self, nouns: tuple[str, ...]) -> list[tuple[int, int]]:
        """Pairs of columns with these nouns, a's first: those named after the sides, or else any in the same order."""
        layout, (a, b) = self.layout, (self.roles["a"], self.roles["b"])
        football = headings.FOOTBALL_SCORES if "goals" in nouns else ()
        own = list(paired((self.keys[a], self.keys[b]), nouns))
        if layout.sides:
            forms = [*paired(layout.sides, nouns), *(football if layout.sides[0] == "home" else ())]
            forms += headings.OWN_SCORES if football and layout.sides in headings.OPPONENTS else ()
            own += [(second, first) for first, second in forms] if layout.swapped else forms
        others = [*(form for sides in headings.SIDES for form in paired(sides, nouns)), *football]
        in_order = [pair for pair in self._pairs(others) if a < b and pair[0] < pair[1] and not layout.swapped]
        return self._pairs(own) or in_order or self._twins(nouns)

    def _twins(self, nouns: Sequence[str]) -> list[tuple[int, int]]:
        """Two columns with one heading, such as Pts, belong to the players in the order of theirs."""
        found = [columns for noun in nouns if len(columns := self._unused([noun])) == 2]
        return [(i, j) if self.roles["a"] < self.roles["b"] else (j, i) for i, j in found]

    def _use_scores(self, pair: tuple[int, int]) -> None:
        self.roles["score_a"], self.roles["score_b"] = pair
        are_wins = any(
            self.keys[pair[0]].startswith(noun) or self.keys[pair[0]].endswith(noun) for noun in ("wins", "won")
        )
        are_wins = are_wins or pair in self._scores(headings.WIN_NOUNS)
        self.layout.counts_wins = self.choices.rule == "points" or (self.choices.rule is None and are_wins)

    def _pairs(self, forms: Iterable[Pair]) -> list[tuple[int, int]]:
        # Bare numbers head the columns of a crosstable.
        present = {form: None for form in forms if form[0] in self.present and not form[0].isdecimal()}
        return [(i, j) for first, second in present for i in self._with([first]) for j in self._with([second])]

    def _with(self, keys: Sequence[str]) -> list[int]:
        return [k for k, found in enumerate(self.keys) if found in keys]

    def _unused(self, keys: Sequence[str]) -> list[int]:
        used = {*self.roles.values(), *self.chosen.values(), *self.layout.covariates}
        return [k for k in self._with(keys) if k not in used]

    def _only(self, readings: Sequence[Any], purpose: str, remedy: str) -> Any:
        if len(readings) == 1:
            return readings[0]
        groups = [reading if isinstance(reading, tuple) else (reading,) for reading in readings]
        words = [listing([text(self.header[k]) for k in group]) for group in groups]
        if len(set(words)) < len(words):
            raise InputError(f"the header repeats {max(words, key=words.count)}, in whole or part; rename one column")
        raise InputError(f"either {' or '.join(words)} could {purpose}; choose with {remedy}")

    def _position(self, keyword: str, name: Any) -> int:
        if not isinstance(name, Hashable) or name is True:
            raise InputError(f"{option(keyword)} must be the name of a column, not {type(name).__name__}")
        exact = [k for k, heading in enumerate(self.header) if text(heading) == text(name)]
        if not (found := exact or self._with([key(name)] if key(name) else [])):
            raise NoLayoutError(f"{option(keyword)} names the column {name!r}, but the columns are {self._listing()}")
        return int(self._only(found, f"be {name!r}", f"the exact name in {option(keyword)}"))

    def _listing(self) -> str:
        return listing([text(heading) for heading in self.header], 20)
