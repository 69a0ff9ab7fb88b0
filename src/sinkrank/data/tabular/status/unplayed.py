"""Which rows are not games. Every such decision is made here, from the whole table, and is counted in ``reading``."""

import re
from collections import Counter

import numpy as np

from sinkrank.data.tabular import verdicts
from sinkrank.data.tabular.cells import BLANK, NO_VALUE, word
from sinkrank.data.tabular.headings import WINNER
from sinkrank.data.tabular.options import declined, option
from sinkrank.data.tabular.rows import DRAWN, Rows
from sinkrank.data.tabular.status.phrases import BYE, Meaning, meaning_of, meaning_of_whole, words_of
from sinkrank.data.tabular.status.remarks import Remark, RemarkColumn, ScoreKind
from sinkrank.errors import InputError, counted, listing
from sinkrank.results import Bools

_COINCIDENCE = 1e-4  # the chance below which a value's keeping to 0-0 rows is no accident
_FEWEST_WITHOUT_SHUTOUT = 20  # games in which both sides always scored, after which 0-0 is not believed
_MOST_REASONS_LISTED = 6
_ASK = (
    f"Say with {option('verdicts')} which mark no game (None, or skip) and which mark a game (1), "
    f"or heed no remarks with {declined('status')}"
)


class Unplayed:
    """``is_left_out`` marks the rows that are no games, and ``is_fixture`` those of them that are still to come."""

    fixtures: Rows

    def __init__(self, rows: Rows) -> None:
        self.rows, self.layout, self.remarks = rows, rows.layout, rows.remarks
        self.is_left_out, self.is_fixture = np.zeros((2, len(rows)), bool)
        self.is_scored = rows["score_kind"] < (ScoreKind.GOALLESS if self.remarks.has_scores else 0)
        self.reasons: Counter[str] = Counter()
        self.n_strays = 0

    def leave_out(self, odd_names: dict[int, str]) -> int:
        """Drop the rows that are no games, given the names that may be Bye or TBD. Returns how many had two players."""
        rows, columns = self.rows, self.remarks.heeded()
        for code, name in odd_names.items():
            if BYE.fullmatch(name):
                self._bye(code)
            elif self.remarks.has_scores and meaning_of_whole(name) == Meaning.SCHEDULED:
                self._add((rows["a"] == code) | (rows["b"] == code), Meaning.SCHEDULED, f"against {name!r}")
        for column in columns:
            if not column.is_status:
                self._heed_all(column)
        if "score_a" in self.layout.roles:
            self._missing_scores()
        elif "verdict" in self.layout.roles:
            self._missing_verdicts()
        elif not self.layout.has_outcome():
            self._add(np.ones(len(rows), bool), Meaning.UNFINISHED, "without a result")
        for column in reversed(columns):  # the status first
            if column.is_status:
                self._status(column)
            else:
                self._check_understood(column)
        if self.remarks.has_scores and self.layout.options.status is not False:
            self._goalless_rows()

        if commonest := sorted(self.reasons.items(), key=lambda item: (-item[1], item[0])):
            reasons = [f"{count:,} {reason}" for reason, count in commonest[:_MOST_REASONS_LISTED]]
            rows.notes.append(f"unplayed: {', '.join(reasons)}{' and more' * (len(self.reasons) > len(reasons))}")
        rows.notes.count_of(self.n_strays, "row", "with neither two players nor a result left out")
        self.fixtures = rows.subset(self.is_fixture & (rows["is_void"] == 0))
        rows.drop(self.is_left_out)
        return self.reasons.total()

    def _add(self, is_chosen: Bools, meaning: Meaning, reason: str) -> None:
        if meaning == Meaning.SCHEDULED:
            is_chosen = is_chosen & ~self.is_scored
        chosen = np.flatnonzero(is_chosen & ~self.is_left_out)
        a, b = self.rows["a"][chosen], self.rows["b"][chosen]
        has_two_players = (a != b) & (a != BLANK) & (b != BLANK)
        self.is_left_out[chosen] = True
        self.is_fixture[chosen] = has_two_players
        if meaning == Meaning.VOID:
            self.is_fixture &= ~is_chosen
        self.reasons += {reason: self.rows.count(chosen[has_two_players])}
        self.n_strays += self.rows.count(chosen[~has_two_players])

    def _heed(self, remark: Remark, label: str, name: str, code: int) -> None:
        if remark.meaning >= Meaning.SCHEDULED:
            cell = repr(remark.text[:40]) if remark.text else "nothing"
            self._add(self.rows[name] == code, remark.meaning, f"with {cell} in {label}")

    def _heed_all(self, column: RemarkColumn) -> None:
        for code, remark in column.numbered():
            self._heed(remark, column.label, column.name, code)

    def _bye(self, code: int) -> None:
        """Bye is also a surname, but only a player can win."""
        has_bye = (self.rows["a"] == code) | (self.rows["b"] == code)
        games = self.rows.subset(has_bye & (self.rows["score_kind"] != ScoreKind.MISSING) & (self.rows["fault"] == 0))
        try:
            shares, _ = verdicts.shares(games)
        except InputError:  # byes have verdicts of their own
            shares = np.full(len(games), 0.5)
        if not (np.where(games["a"] == code, shares, 1 - shares) > 0.5).any():
            self._add(has_bye, Meaning.VOID, f"against {self.rows.labels('a')[code]!r}")

    def _missing_verdicts(self) -> None:
        """A blank result is a fixture, but a blank winner may as well be a draw, and so is left to raise an error."""
        rows, layout = self.rows, self.layout
        is_result = layout.options.winner is None and not WINNER.fullmatch(layout.key("verdict"))
        names = set(rows.labels("verdict")).intersection(rows.labels("a"))
        if all(name.casefold() in NO_VALUE for name in names):  # NA is a winner only where others are named too
            names.clear()
        for code, cell in enumerate(rows.labels("verdict")):
            if self.remarks.given and word(cell) in self.remarks.given:
                meaning = Meaning.VOID if self.remarks.is_no_score(cell) else Meaning.PLAYED
            elif cell and cell in names:
                continue
            elif (is_result and cell.casefold() in NO_VALUE) or self.remarks.is_no_score(cell):
                meaning = max(meaning_of(words_of(cell)), Meaning.UNFINISHED)
            else:
                continue
            self._heed(Remark(cell, meaning), layout.label("verdict"), "verdict", code)

    def _missing_scores(self) -> None:
        rows, layout, kinds = self.rows, self.layout, self.rows["score_kind"]
        is_missing, has_real_scores = kinds == ScoreKind.MISSING, (kinds < ScoreKind.GOALLESS).any()
        # A winner and a loser need no scores if no row has any.
        if is_missing.any() and (has_real_scores or not layout.scores_mark_draws):
            if "verdict" in layout.roles:  # a winner without a score may have won by forfeit
                verdicts.check_against_scores(rows.subset(is_missing & ~self.is_left_out & (rows["a"] != rows["b"])))
            self._add(is_missing, Meaning.UNFINISHED, "without scores")
        if "verdict" in layout.roles and layout.options.status is not False:
            self._goalless_without_verdicts()
        if layout.counts_wins:
            self._add((kinds == ScoreKind.GOALLESS) & (rows["total_draws"] == 0), Meaning.UNFINISHED, "without wins")
        elif has_real_scores and not (kinds == ScoreKind.NEGATIVE).any():
            self._add(kinds == ScoreKind.PLACEHOLDER, Meaning.UNFINISHED, "with negative scores")

    def _goalless_without_verdicts(self) -> None:
        """A blank verdict at 0-0 marks a fixture, unless draws are written so: only those with goals can show that."""
        rows = self.rows
        is_blank = rows["verdict"] == BLANK
        is_bare = is_blank & (rows["score_kind"] == ScoreKind.GOALLESS) & ~self.is_left_out
        if not is_bare.any() or (is_blank & self.is_scored).any() or is_blank.all():
            return
        if not WINNER.fullmatch(self.layout.key("verdict")) or (~is_blank & (rows["outcome"] == DRAWN)).any():
            self._add(is_bare, Meaning.UNFINISHED, f"at 0-0 with nothing in {self.layout.label('verdict')}")
        else:
            rows.notes.warn(
                f"{counted(rows.count(is_bare), 'row')} at 0-0 with nothing in {self.layout.label('verdict')} taken "
                f"for draws; if they are fixtures, choose the others with {option('where')}"
            )

    def _status(self, column: RemarkColumn) -> None:
        """A value that is not known marks fixtures if it has no real score. Otherwise it must be the usual one."""
        rows, remarks = self.rows, dict(column.numbered())
        self._heed_all(column)
        is_proof = ~self.is_left_out & self.is_scored if self.is_scored.any() else ~self.is_left_out
        counts = np.bincount(rows[column.name], rows.repeats() * is_proof, len(remarks) + 1)
        unknown = [code for code, remark in remarks.items() if remark.meaning == Meaning.UNKNOWN]
        for code in unknown:
            if counts.any() and not counts[code]:
                self._heed(remarks[code]._replace(meaning=Meaning.SCHEDULED), column.label, column.name, code)
        if odd := [code for code in unknown if counts[code] and remarks[code].text and code != counts.argmax()]:
            values = f"{column.label} holds {listing([remarks[code].text for code in odd], 12)}"
            met = np.unique(rows[column.name]).tolist()
            if all(remarks[code].meaning != Meaning.PLAYED for code in met):  # it may be about other things
                rows.notes.warn(f"{values} on games that are counted. {_ASK}")
                return
            place = rows.place(int((rows.having(column.name, odd) & is_proof).argmax()))
            raise InputError(f"{place}: {values}, which may mean that a game was not finished. {_ASK}")

    def _check_understood(self, column: RemarkColumn) -> None:
        """The words beside the score of a winner and a loser must be known."""
        unknown = {code: remark.text for code, remark in column.numbered() if remark.meaning == Meaning.UNKNOWN}
        if unknown and (is_bad := self.rows.having(column.name, unknown) & ~self.is_left_out).any():
            words = listing([unknown[code] for code in np.unique(self.rows[column.name][is_bad]).tolist()], 12)
            raise InputError(
                f"{self.rows.place(int(is_bad.argmax()))}: {column.label} has {words} beside a score. {_ASK}"
            )

    def _goalless_rows(self) -> None:
        """Look for signs that the rows which are still at 0-0 are no draws."""
        rows, kinds = self.rows, self.rows["score_kind"]
        is_goalless = kinds == ScoreKind.GOALLESS
        n_goalless, n_explained = rows.count(is_goalless), rows.count(is_goalless & self.is_left_out)
        if n_explained == n_goalless:
            return
        n_scored = rows.count(self.is_scored)
        if not n_scored and n_goalless - n_explained > 2:
            self._add(is_goalless, Meaning.UNFINISHED, "at 0-0, as every game is")
            return
        if n_scored >= _FEWEST_WITHOUT_SHUTOUT and n_scored == rows.count(kinds == ScoreKind.POSITIVE):
            self._add(is_goalless, Meaning.UNFINISHED, "at 0-0")
            rows.notes.warn(
                f"0-0 is taken for no game, as both sides score in all others; {declined('status')} counts it"
            )
            return
        for column in filter(RemarkColumn.has_few_values, self.remarks.columns):
            values, n_rows, is_constant = _confined_values(column)
            if n_rows <= n_explained or column.position == self.layout.roles.get("verdict"):
                continue
            rate_elsewhere = (n_goalless - n_rows + 0.5) / (n_goalless + n_scored - n_rows + 1)
            message = (
                f"{column.label} has {listing(values)} only on {counted(n_rows, 'row')} at "
                f"0-0; if that marks unplayed games, name the column with {option('status')}, and if they are draws, "
                f"give {declined('status')}"
            )
            if (is_constant and n_rows > 1) or rate_elsewhere**n_rows < _COINCIDENCE:
                raise InputError(message)
            if is_constant:
                rows.notes.warn(message)


def _confined_values(column: RemarkColumn) -> tuple[list[str], int, bool]:
    """The unknown values that occur only at 0-0, their number of rows, and whether all real scores share one other."""
    scored = {cell: count for (cell, is_goalless), count in column.tally.items() if not is_goalless}
    values = [cell for cell, _ in column.tally if cell not in scored and column.remark(cell).meaning == Meaning.UNKNOWN]
    # Dates and rounds change by themselves.
    are_counters = any(re.search("[1-9]", cell) for cell in values) and {*scored, *values} != {"0", "1"}
    is_constant = len(scored) == 1 and sum(scored.values()) > 1 and not are_counters
    if not is_constant:  # a first scorer of "none" or a total of 0 follows from the score
        values = [cell for cell in values if cell.casefold() not in NO_VALUE and not re.match(r"(?i)no\b|0", cell)]
    return values, int(sum(column.tally[cell, True] for cell in values)), is_constant
