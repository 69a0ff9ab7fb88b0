"""From batches of cells to ``Rows``. Only what one row can show is decided here, so batch sizes change no result."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from sinkrank.data.names import Coded, factorize
from sinkrank.data.tabular import cells
from sinkrank.data.tabular.cells import BLANK, for_each_cell
from sinkrank.data.tabular.headings import WINNER
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.multiplayer import teams
from sinkrank.data.tabular.options import declined, option
from sinkrank.data.tabular.rows import WON, Fault, Rows
from sinkrank.data.tabular.status.phrases import Meaning, meaning_of, words_of
from sinkrank.data.tabular.status.remarks import ScoreKind, kinds_of_scores
from sinkrank.data.tabular.summing import Columns, joined, repeats_of, selected, sum_in_stream
from sinkrank.data.tabular.table import Batch
from sinkrank.errors import InputError, listing
from sinkrank.matrix.validation import EXACT_BELOW
from sinkrank.results import Bools, Floats
from sinkrank.spelling import text, texts

_GRADE = re.compile(r"0?[.,](?!50*$)\d+.*")


class Selection:
    """A value, a collection of values or a function, as a test of a column. Values match as text, in any case."""

    def __init__(self, wanted: Any, layout: Layout, position: int) -> None:
        table = layout.table
        self.label = table.label(position)
        values = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str | bytes) else [wanted]
        self.values = {} if callable(wanted) else {text(value).casefold(): value for value in values}
        self.seen: dict[str, Any] = {}

        # A function gets what a frame would hold: numbers or truth values, if the column has only those at the top.
        sample = [cell for cell in table.sample(position) if cell.casefold() not in cells.NO_VALUE]
        mark = layout.options.decimal or ("," if table.commas_likely and "," in "".join(sample) else ".")
        is_text = table.has_types and any(isinstance(cell, str) for cell in table.top(position))
        is_text = is_text or any(isinstance(cells.typed(cell, mark), str) for cell in sample)

        def is_wanted(cell: Any) -> bool:
            if not callable(wanted):
                self.seen.setdefault(text(cell).casefold(), cell)
                return text(cell).casefold() in self.values
            value = cell if is_text or not isinstance(cell, str) else cells.typed(cell, mark)
            try:
                return value != "" and bool(wanted(value))
            except (TypeError, AttributeError) as error:
                raise InputError(f"the function for {self.label} fails on {value!r}: {error}") from error

        self._test = for_each_cell(is_wanted, table.names_are_text and not (callable(wanted) and table.has_types))

    def holds(self, column: Any) -> Bools:
        return self._test(column, self.label).astype(bool)

    def check_all_met(self) -> None:
        """A value that no row has is more likely a slip than a wish."""
        if unmet := [value for spelt, value in self.values.items() if spelt not in self.seen]:
            raise InputError(
                f"no row has {listing(unmet)} in {self.label}, which holds {listing([*self.seen.values()])}"
            )


def _with_span(part: Columns) -> Columns:
    part.pop("date_cell", None)
    return part | {"last_date": part["date"]} if "date" in part else part


class Gatherer:
    """Reads one ``batch`` at a time into one ``part`` of the rows."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.roles, self.table = layout, layout.roles, layout.table
        if layout.is_summed and layout.options.margin is None:
            self.roles.pop("margin", None)
        self.siblings = teams.other_seats(layout)
        self.rows = Rows(layout)
        self.selections = {k: Selection(wanted, layout, k) for k, wanted in layout.filters.items()}
        self.n_unwanted = 0
        numeric = [self.roles[role] for role in layout.holding("number", "amount")]
        verdicts = self.table.sample(self.roles["verdict"]) if self._may_be_graded() else []
        sample = [*verdicts, *(cell for position in numeric for cell in self.table.sample(position))]
        self.is_graded = any(map(_GRADE.fullmatch, verdicts))
        self.parser = cells.NumberParser(
            layout.options.decimal, sample, self.table.commas_likely, self.rows.remarks.is_no_score
        )
        self.is_filled = for_each_cell(lambda cell: cell.casefold() not in cells.NO_VALUE)

    def positions(self) -> list[int]:
        """The columns that a batch must have."""
        remarks = [column.position for column in self.rows.remarks.columns]
        spill = [len(self.table.header)] * self.table.may_spill
        return sorted({*self.roles.values(), *self.selections, *self.siblings, *remarks, *spill})

    def gather(self, batches: Iterable[Batch] | None = None) -> Rows:
        """Read the table, unless an engine has grouped it into other batches."""
        batches = self.table.read(self.positions()) if batches is None else batches
        parts = self.rows.dates.settled(map(self._read, batches))
        if self.layout.is_summed:
            parts = map(_with_span, parts)
        kept = sum_in_stream(parts) if self.layout.is_summed and not self.layout.series("covariate") else list(parts)
        if not kept:
            return self.gather([Batch(dict.fromkeys(self.positions(), ()), np.empty(0, int))])
        self.rows.columns = joined(kept)
        for selection in self.selections.values():
            selection.check_all_met()
        self.rows.notes.count_of(self.n_unwanted, "row", f"left out by {option('where')}")
        return self.rows

    def _may_be_graded(self) -> bool:
        """Whether a fraction among the verdicts can only be a share."""
        options = self.layout.options
        if "verdict" not in self.roles or "score_a" in self.roles or options.verdicts or options.winner is not None:
            return False
        return options.result is not None or not WINNER.fullmatch(self.layout.key("verdict"))

    def _read(self, batch: Batch) -> Columns:
        part: Columns = {"row": batch.rows} if batch.repeats is None else {"row": batch.rows, "repeats": batch.repeats}
        self.batch, self.part = batch, part
        self.parsed: dict[int, tuple[Floats, Bools | None]] = {}
        for role, encoder in self.rows.encoders.items():
            column = batch.columns[self.roles[role]]
            if role == "verdict" and self.is_graded:
                column = self._without_grades(column)
            elif role.startswith("value_"):
                column = self._without_numbers(role, column)
            part[role] = encoder.encode(column, self.layout.label(role))
        if "score_a" in self.roles:
            self._read_scores()
        elif self.rows.remarks.has_score_lines:
            lines = np.array([cells.score_line(cell) or (1, 1) for cell in self.rows.labels("verdict")], float)
            part["score_kind"] = kinds_of_scores(*lines.T).take(part["verdict"])
        self._read_amounts()
        if "date" in self.roles:
            part |= self.rows.dates.read(
                [batch.columns[self.roles[role]] for role in self.layout.date_roles()], self.parser
            )
        if "margin" in self.roles:
            self._read_margins()
        for role in self.layout.series("covariate"):
            part[role], _ = self._numbers(self.roles[role])
            self._mark(~np.isfinite(part[role]), self.roles[role], "but a covariate must be a finite number")
        for position in self.siblings:
            self._mark(self.is_filled(batch.columns[position], self.table.label(position)) > 0, position, teams.REFUSAL)
        if (spill := batch.columns.get(len(self.table.header))) is not None:
            part["spills"] = self.is_filled(spill, "the cells past the header") > 0

        tests = [selection.holds(batch.columns[position]) for position, selection in self.selections.items()]
        is_wanted = np.logical_and.reduce(tests)
        repeats = repeats_of(part) * is_wanted if tests else batch.repeats
        part |= self.rows.remarks.read(batch, part.get("score_kind"), repeats)
        if not tests:
            return part
        self.n_unwanted += int(repeats_of(part)[~is_wanted & (part.get("b", part.get("player_0", 1)) != BLANK)].sum())
        return selected(part, np.flatnonzero(is_wanted))

    def _read_scores(self) -> None:
        layout, part, positions = self.layout, self.part, (self.roles["score_a"], self.roles["score_b"])
        if layout.scores_mark_draws:
            advice = f"; to ignore the scores, give {declined('draws')}"
        else:
            advice = f"; if it marks no game, say so with {option('verdicts')}"
        (first, first_is_off), (second, second_is_off) = (self._numbers(position, advice) for position in positions)
        for position, score, other in zip(positions, (first, second), (second, first), strict=True):
            if not layout.scores_mark_draws and not np.isfinite(score).all():
                is_bad = np.isinf(score) | (np.isnan(score) & ~np.isnan(other))
                self._mark(is_bad, position, "but a game that was played needs two finite scores")
        part["score_kind"] = kinds = kinds_of_scores(first, second)
        if "fault" in part:  # a word is not a missing score
            kinds[part["fault"] > 0] = ScoreKind.POSITIVE
        for position, is_off in zip(positions, (first_is_off, second_is_off), strict=True):
            if is_off is not None:
                kinds[is_off] = ScoreKind.MISSING
                part["is_void"] = part.get("is_void", False) | (is_off & self._is_void(position))
        if layout.options.lower_wins:
            first, second = -first, -second
        is_level = first == second
        if not (layout.is_summed or layout.counts_wins or layout.options.margin is False):
            with np.errstate(over="ignore", invalid="ignore"):
                part["margin"] = (first - second).clip(-1e100, 1e100)
        if not layout.scores_mark_draws:
            part["outcome"] = (first > second) * np.int8(WON) + is_level
        elif layout.may_hide_draws():
            part["outcome"] = np.int8(WON) - is_level
        if layout.scores_mark_draws:
            part["trails"] = first < second
        if not layout.counts_wins and is_level.any():
            reason = "but level scores of 2^53 or more may differ in digits that float64 drops; give results instead"
            self._mark(is_level & (abs(first) >= EXACT_BELOW), positions[0], reason)

    def _is_void(self, position: int) -> Bools:
        """Which cells, in place of a score, say that the game will never be played."""
        test = for_each_cell(lambda cell: meaning_of(words_of(cell)) == Meaning.VOID)
        return test(self.batch.columns[position], self.table.label(position)) > 0

    def _read_margins(self) -> None:
        """A column that was only found by its heading may hold other things, such as "5 wickets"."""
        position = self.roles["margin"]
        if self.layout.options.margin is None:
            margins, _ = self.parser.parse(self.batch.columns[position], self.table.label(position))
        else:
            margins, _ = self._numbers(position)
            self._mark(np.isinf(margins), position, "but a margin must be finite, or blank")
        self.part["margin"] = np.where(np.isinf(margins), np.nan, margins)

    def _read_amounts(self) -> None:
        """Weights and counts of wins, as totals over the rows of the table that a row stands for."""
        amounts = {}
        for role in self.layout.holding("amount"):
            position = self.roles[role]
            is_guess = role == "weight" and self.layout.options.weight is None
            advice = f"; if the column is not a number of games, give {declined('weight')}" if is_guess else ""
            values, _ = self._numbers(position, advice)
            is_amount = np.isfinite(values) & (values >= 0)
            is_bad = ~is_amount if role == "weight" else ~is_amount & ~np.isnan(values)
            self._mark(is_bad, position, f"but it must be a finite, nonnegative number{advice}")
            if is_guess:
                reason = f"but a count is a whole number; use it with {option('weight')}, or give {declined('weight')}"
                self._mark(values != np.floor(values), position, reason)
            amounts[role] = np.where(is_amount, values, 0)
        weight = amounts.pop("weight", 1) if self.layout.counts_wins else 1
        for role, values in amounts.items():
            repeats = 1 if self.roles[role] in self.batch.totals else self.part.get("repeats", 1)
            self.part[f"total_{role}"] = values * (weight * repeats)

    def _numbers(self, position: int, advice: str = "") -> tuple[Floats, Bools | None]:
        """A column's values, and which of its cells say that there was no game, if any may."""
        if position not in self.parsed:
            values, kinds = self.parser.parse(self.batch.columns[position], self.table.label(position))
            self.parsed[position] = values, None if kinds is None else kinds == cells.NO_GAME
            if kinds is not None:
                reason = f"which may be a decimal or mark thousands; give the decimal mark with {option('decimal')}"
                self._mark(kinds == cells.AMBIGUOUS, position, reason)
                self._mark(kinds == cells.WORD, position, f"which is not a number{advice}")
        return self.parsed[position]

    def _without_grades(self, column: Any) -> Any:
        """Set aside shares such as 0.73. They may all differ, so the first stands in as the verdict of them all."""
        values = self.parser.plain_numbers(column)
        if values is None or not len(values) or ((values < 0) | (values > 1)).any():
            return column
        is_grade = (values > 0) & (values < 1) & (values != 0.5)
        self.part["grade"] = np.where(is_grade, values, 0)
        return np.where(is_grade, values[is_grade.argmax()], values)

    def _without_numbers(self, role: str, column: Any) -> Any:
        """Set aside the places or scores of events. What is left needs a second look, as DNF and 1:02.5 do."""
        label, given = self.layout.label(role), self.rows.remarks.given
        self.part[f"number_{role}"], kinds = self.parser.parse(column, label)
        if kinds is None and not given:
            return Coded(np.zeros(len(column), np.int32), [""])
        ((codes, distinct),) = factorize({label: column})
        is_odd = np.array([cells.word(cell) in given for cell in texts(distinct)], bool)
        is_odd[codes[kinds > 0 if kinds is not None else []]] = True
        return Coded(codes, [cell if keep else "" for cell, keep in zip(distinct, is_odd, strict=True)])

    def _mark(self, is_bad: Bools, position: int, reason: str) -> None:
        """Record these cells as faults, in the rows that have none yet."""
        if not is_bad.any():
            return
        marks, faults = self.part.setdefault("fault", np.zeros(len(is_bad), np.int32)), self.rows.faults
        is_new = is_bad & (marks == 0)
        ((codes, labels),) = factorize({self.table.label(position): self.batch.columns[position]})
        distinct, inverse = np.unique(codes[is_new], return_inverse=True)
        numbers = [faults.setdefault(Fault(position, text(labels[code]), reason), len(faults) + 1) for code in distinct]
        marks[is_new] = np.array(numbers, np.int32)[inverse]
