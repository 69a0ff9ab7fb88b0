"""The evidence in a row on whether it was played: the kind of its score, and the remarks in its other columns."""

import re
from collections import Counter
from contextlib import suppress
from enum import Enum, IntEnum
from typing import Any, NamedTuple

import numpy as np

from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import FLAGS, NO_VALUE, TidyEncoder, is_number, score_line, word
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.status.phrases import SAYS_OVER, Meaning, is_no_score, meaning_of, meaning_of_whole, words_of
from sinkrank.data.tabular.summing import Columns
from sinkrank.data.tabular.table import CONTAINERS, Batch
from sinkrank.errors import InputError
from sinkrank.matrix.validation import EXACT_BELOW
from sinkrank.results import Floats, Ints

FEW_VALUES = 12

_FLAG_PREFIX = re.compile("^(is|was|has|game|match)")
_SCORES = re.compile(r"\d\s*[-:\u2013]\s*\d")


class ScoreKind(IntEnum):
    """The first three are real scores. ``PLACEHOLDER`` is such as -1 to -1 or -1 to 0, and ``NEGATIVE`` any other."""

    POSITIVE, SHUTOUT, NEGATIVE, GOALLESS, PLACEHOLDER, MISSING = range(6)


class Subject(Enum):
    """What a column is about, which decides how freely its cells are taken for remarks on the game."""

    OTHER = "anything; heeded in a cell that says nothing else, and only while the column has few values"
    NOTES = "free text; heeded in a cell that says little else"
    COURSE = "how the game went, as a status or a method of winning does; heeded in any word or code"
    SCORE = "the score, where another column decides; beside a winner and a loser, every word must be understood"


class Remark(NamedTuple):
    text: str
    meaning: Meaning


class RemarkColumn:
    """A column that may say that a game was not played, or that a winner and a loser drew.

    Rows get a code under its ``name`` only for the remarks that change how they are read, so that the others can still
    be summed; in the status, that is all of them. ``tally`` counts the rows of each value, by whether they are at 0-0.
    """

    def __init__(self, layout: Layout, position: int, subject: Subject) -> None:
        self.layout, self.position, self.subject, self.given = layout, position, subject, layout.options.shares()
        self.name, self.label = f"remark_{position}", layout.table.label(position)
        self.is_status = position == layout.roles.get("status")
        self.flag = _FLAG_PREFIX.sub("", layout.keys[position])
        self.encoder = TidyEncoder()
        self.known: dict[Remark, int] = {}  # numbered from 1
        self.codes = np.empty(0, np.int32)  # of the remark that each label makes
        self.tally: Counter[tuple[str, bool]] = Counter()

    def read(self, cells: Any, score_kinds: Ints | None, repeats: Floats | None) -> Columns:
        """The codes of the remarks in a batch, if there are any."""
        codes, labels = self.encoder.encode(cells, self.label), self.encoder.labels
        if not self.is_heeded():
            return {}
        if score_kinds is not None and self.has_few_values() and not self.is_status:
            counts = np.bincount(len(ScoreKind) * codes + score_kinds, repeats, len(ScoreKind) * len(labels))
            for cell, by_kind in zip(labels, counts.reshape(len(labels), -1).tolist(), strict=True):
                n_scored, n_goalless = sum(by_kind[: ScoreKind.GOALLESS]), by_kind[ScoreKind.GOALLESS]
                self.tally += {(cell, False): n_scored, (cell, True): n_goalless}
        self.codes = np.append(self.codes, np.array(list(map(self._code, labels[len(self.codes) :])), np.int32))
        return {self.name: self.codes.take(codes)} if self.known else {}

    def numbered(self) -> list[tuple[int, Remark]]:
        return list(enumerate(self.known, 1))

    def unknown_endings(self) -> list[str]:
        """The ways of ending that are not known, in which a draw could hide."""
        is_method = self.subject == Subject.COURSE and self.has_few_values() and not self.is_status
        return sorted(c for c in self.encoder.labels[1:] if is_method and self.remark(c).meaning == Meaning.UNKNOWN)

    def _code(self, cell: str) -> int:
        remark = self.remark(cell)
        is_telling = {
            Meaning.PLAYED: False,
            Meaning.DRAWN: self.layout.may_hide_draws(),
            Meaning.UNKNOWN: self.subject == Subject.SCORE and not self.layout.has_sides,
        }.get(remark.meaning, True)
        return self.known.setdefault(remark, len(self.known) + 1) if is_telling or self.is_status else 0

    def has_few_values(self) -> bool:
        return len(self.encoder.labels) <= 1 + FEW_VALUES

    def is_heeded(self) -> bool:
        return self.subject != Subject.OTHER or self.has_few_values()

    def is_named(self) -> bool:
        """Whether its heading alone says that it is about the game's course."""
        return self.subject == Subject.COURSE or _is_flag(self.flag)

    def remark(self, cell: str) -> Remark:
        if self.subject != Subject.SCORE or not _SCORES.search(cell):
            return Remark(cell, self._meaning(cell, has_score=False))
        words = " ".join(part for part in cell.split() if part.lower() != part.upper())
        return Remark(words, self._meaning(words or cell, has_score=True))

    def _meaning(self, cell: str, has_score: bool) -> Meaning:
        is_about_game = self.subject in (Subject.COURSE, Subject.SCORE)
        if is_about_game and cell and self.given and word(cell) in self.given:
            return {None: Meaning.VOID, 0.5: Meaning.DRAWN}.get(self.given[word(cell)], Meaning.PLAYED)
        if is_about_game and " " not in cell and (scores := score_line(cell)):
            return Meaning.DRAWN if scores[0] == scores[1] else Meaning.PLAYED
        if has_score:
            return Meaning.PLAYED if cell.lower() == cell.upper() else meaning_of(words_of(cell))
        if cell.casefold() in NO_VALUE:
            return Meaning.SCHEDULED if self.subject == Subject.SCORE else Meaning.UNKNOWN
        is_set = FLAGS.get(cell.casefold())
        if is_set is not None and headings.IS_OVER.fullmatch(self.flag):
            return Meaning.PLAYED if is_set else Meaning.UNFINISHED
        if is_set is not None and (flagged := meaning_of_whole(self.flag)) >= Meaning.SCHEDULED:
            return flagged if is_set else Meaning.PLAYED
        if not is_about_game:
            return meaning_of_whole(cell, n_other_words=int(self.subject == Subject.NOTES))
        meaning = meaning_of(words_of(cell))
        return Meaning.VOID if meaning == Meaning.UNKNOWN and self.subject == Subject.SCORE else meaning


class Remarks:
    """Finds the ``columns`` of remarks, and reads them.

    A column of any heading is among them if it has few values at the top, unless a verdict decides the games: that is
    proof enough of a game, where a score of 0-0 or a bare winner is not.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, roles = layout, layout.roles
        self.given = layout.options.shares()
        cells = layout.table.sample(roles["verdict"]) if "verdict" in roles and "score_a" not in roles else []
        lines = [] if layout.has_kind("colour") else filter(None, map(score_line, set(cells)))
        self.has_score_lines = any(sum(line) != 1 for line in lines)  # 1-0 and ½-½ are shares
        self.has_scores = self.has_score_lines or ("score_a" in roles and not layout.counts_wins)
        self.columns: list[RemarkColumn] = []
        if layout.options.status is not False:
            if "verdict" in roles and "score_a" in roles and headings.RESULT.fullmatch(layout.key("verdict")):
                self.columns.append(RemarkColumn(layout, roles["verdict"], Subject.OTHER))
            for position in layout.unused():
                self._consider(position)
        if "status" in roles:
            self.columns.append(RemarkColumn(layout, roles["status"], Subject.COURSE))

    def is_no_score(self, cell: str) -> bool:
        """As the function, but the caller's ``verdicts`` come first. In chess, 0-0 is a double forfeit."""
        if word(cell) in self.given:
            return self.given[word(cell)] is None
        if word(cell) == "v":  # among scores it is "versus", but elsewhere a victory or the visitor
            return self.has_score_lines
        return is_no_score(cell) or (word(cell) == "0-0" and self.layout.has_kind("colour"))

    def read(self, batch: Batch, score_kinds: Ints | None, repeats: Floats | None) -> Columns:
        found: Columns = {}
        for column in self.heeded():
            with suppress(*[] if column.is_status else [InputError]):  # a list among the cells
                found |= column.read(batch.columns[column.position], score_kinds if self.has_scores else None, repeats)
        return found

    def heeded(self) -> list[RemarkColumn]:
        """Without the columns that have turned out to have many values."""
        return list(filter(RemarkColumn.is_heeded, self.columns))

    def _consider(self, position: int) -> None:
        """Read an unused column if it may hold remarks, or make it the status if it plainly is one."""
        layout, table = self.layout, self.layout.table
        heading = layout.keys[position]
        subject = self._subject_by_heading(heading)
        is_flag = _is_flag(heading)
        is_watched = self.has_scores or not layout.has_sides
        if subject == Subject.OTHER and not (is_flag or is_watched):
            return
        if not CONTAINERS.isdisjoint(map(type, table.top(position))):
            return
        cells = table.sample(position)
        values = set(cells)
        are_numbers = bool(values) and all(map(is_number, values))
        has_few = len(values) <= (2 if are_numbers else FEW_VALUES)
        is_about_end = headings.IS_OVER.fullmatch(_FLAG_PREFIX.sub("", heading)) or any(
            map(SAYS_OVER.fullmatch, values)
        )
        if has_few and is_about_end and "status" not in layout.roles:
            layout.roles["status"] = position
            return

        # A heading promises more than some columns keep.
        if subject == Subject.SCORE and 2 * sum(bool(_SCORES.search(cell)) for cell in cells) <= table.n_top:
            subject = Subject.OTHER if layout.has_sides else Subject.COURSE  # beside sides it may name the winner
        if subject == Subject.COURSE and are_numbers:
            subject = Subject.OTHER
        if subject == Subject.NOTES and 2 * len(cells) >= table.n_top and not has_few:  # prose on every row
            subject = Subject.OTHER
        may_have_words = not values or any(len(cell) > 2 and not re.search(r"\d", cell) for cell in values)
        if subject != Subject.OTHER or (has_few and (is_flag or self.has_scores or may_have_words)):
            self.columns.append(RemarkColumn(layout, position, subject))

    def _subject_by_heading(self, heading: str) -> Subject:
        is_decided_by_scores = self.has_scores and self.layout.has_sides
        if not is_decided_by_scores and (headings.RESULT.fullmatch(heading) or headings.RARE_RESULT.fullmatch(heading)):
            return Subject.SCORE
        if headings.COURSE.fullmatch(heading):
            return Subject.COURSE
        return Subject.NOTES if headings.NOTES.fullmatch(heading) else Subject.OTHER


def _is_flag(heading: str) -> bool:
    """Whether this heads a column such as ``played`` or ``is_forfeit``."""
    flag = _FLAG_PREFIX.sub("", heading)
    return bool(headings.IS_OVER.fullmatch(flag)) or meaning_of_whole(flag) >= Meaning.SCHEDULED


def kinds_of_scores(first: Floats, second: Floats) -> Ints:
    """The ``ScoreKind`` of each pair. One number beside a NaN is an error elsewhere."""
    low = np.minimum(first, second)
    has_zero = low == 0
    kinds: Ints = has_zero + (has_zero & (first == second)) * np.int8(ScoreKind.GOALLESS - ScoreKind.SHUTOUT)
    if not (low >= 0).all():
        is_level_or_nil = (first == second) | (np.maximum(first, second) == 0)
        kinds[low < 0] = ScoreKind.NEGATIVE
        kinds[(low < 0) & (low > -EXACT_BELOW) & is_level_or_nil] = ScoreKind.PLACEHOLDER
        kinds[np.isnan(first) & np.isnan(second)] = ScoreKind.MISSING
    return kinds
