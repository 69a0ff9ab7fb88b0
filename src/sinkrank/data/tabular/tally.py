"""A list of games, read a batch at a time into memory proportional to its distinct pairs and outcomes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from sinkrank.data import _games
from sinkrank.data.games import Games
from sinkrank.data.tabular import headings, verdicts
from sinkrank.data.tabular.batch import Batch, Found, Origin
from sinkrank.data.tabular.cells import NO_VALUE, Numbers, text, texts
from sinkrank.data.tabular.choices import declined, option
from sinkrank.data.tabular.columns import Columns
from sinkrank.data.tabular.doubts import with_doubts
from sinkrank.data.tabular.layout import Layout
from sinkrank.data.tabular.roster import BLANK, Roster
from sinkrank.errors import InputError, counted
from sinkrank.matrix.validation import EXACT_BELOW
from sinkrank.results import Bools, Floats, Ints

# Columns of equal length. ``weight`` adds up, ``row`` is the first row's number, and the others tell games apart.
Rows = dict[str, Any]

LOST, DRAWN, WON, NO_SCORE = range(4)
_FEWEST_ROWS_TO_SUM, _MOST_ROWS_UNSUMMED = 1 << 16, 1 << 20
_GRADES_SAMPLED = 256


def tally(layout: Layout, origin: Origin, batches: Iterable[Batch]) -> Found:
    """Read every batch. Verdicts stay as codes until the end, when the whole column can show its vocabulary."""
    reader = _Reader(layout, origin)
    parts: list[Rows] = []
    n_summed = 0
    for batch in batches:
        # Few rows repeat until they outnumber their kinds. Waiting until they have doubled keeps the work linear.
        patience = min(_FEWEST_ROWS_TO_SUM + 4 * reader.n_kinds(), _MOST_ROWS_UNSUMMED)
        if sum(len(part["a"]) for part in parts) > 2 * n_summed + patience and not layout.covariates:
            parts = [_summed(parts)]
            n_summed = len(parts[0]["a"])
        parts += reader.read(batch)
    if not parts:
        parts = reader.read(Batch(dict.fromkeys(layout.positions(), ()), np.empty(0, np.int64)))
    found = reader.finish(_joined(parts))
    return found._replace(reading=with_doubts(found.reading, found.players, *layout.doubts, *reader.doubts))


def _joined(parts: list[Rows]) -> Rows:
    return parts[0] if len(parts) == 1 else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _selected(rows: Rows, keep: Bools | Ints) -> Rows:
    return {name: column[keep] for name, column in rows.items()}


def _summed(parts: list[Rows]) -> Rows:
    """Merge equal games. Their columns are the digits of one number, which is renumbered if it has a wide range."""
    keys = [name for name in parts[0] if name not in ("weight", "row") and any(part[name].any() for part in parts)]
    radices = {name: max(int(part[name].max(initial=0)) for part in parts) + 1 for name in keys}
    n_groups, n_rows = math.prod(radices.values()), sum(len(part["a"]) for part in parts)
    if n_groups > 8 * n_rows or any(parts[0][name].dtype.kind == "f" for name in keys):
        parts = [_joined(parts)]
        groups: Iterable[Ints] = [np.unique(_as_one_number(parts[0], radices), return_inverse=True)[1]]
        n_groups = n_rows
    else:
        groups = (_as_one_number(part, radices) for part in parts)
    totals, firsts = np.full(n_groups, -1.0), []
    for part, group in zip(parts, groups, strict=True):
        firsts.append(_selected(part | {"weight": group}, _games.add_to_groups(group, part["weight"], totals)))
    rows = _joined(firsts)
    return rows | {"weight": totals[rows["weight"]]}


def _as_one_number(rows: Rows, radices: dict[str, int]) -> Ints:
    number, bound = np.zeros(len(rows["a"]), np.int64), 1
    for name, radix in radices.items():
        if (digits := rows[name]).dtype.kind == "f":
            digits, radix = np.unique(digits, return_inverse=True)[1], len(digits)
        if bound * radix >= 2**63:
            number, bound = np.unique(number, return_inverse=True)[1], len(number)
        number *= radix
        number += digits
        bound *= radix
    return number


def _both_sides(rows: Rows) -> tuple[Floats, Floats, Ints]:
    """For each pair and outcome: how often one player's log has it, how often the other's does, and its first row."""
    a, b, lead = rows["a"], rows["b"], np.round(2 * rows["share"] - 1, 9)
    turned = {"a": np.minimum(a, b), "b": np.maximum(a, b), "lead": np.sign(b - a) * lead, "row": rows["row"]}
    ours, theirs = (_summed([turned | {"weight": rows["weight"] * is_listed}]) for is_listed in (a < b, a > b))
    return ours["weight"], theirs["weight"], ours["row"]


class _Reader:
    def __init__(self, layout: Layout, origin: Origin) -> None:
        self.layout, self.roles, self.origin = layout, layout.roles, origin
        self.players, self.clusters = Roster(origin.names_are_text), Roster(origin.names_are_text)
        self.verdicts = Roster()
        self.rosters = dict.fromkeys([self.roles["a"], self.roles["b"]], self.players)
        if "cluster" in self.roles:
            self.rosters.setdefault(self.roles["cluster"], self.clusters)
        self.numbers = Numbers(layout.choices.decimal, origin.commas_likely)
        self.unplayed = self.strays = self.n_grades = 0
        self.doubts: list[str] = []

    def n_kinds(self) -> int:
        """About how many different games the rows so far could have described."""
        return len(self.players.names) ** 2 * len(self.clusters.names) * (1 + self.n_grades)

    def read(self, batch: Batch) -> list[Rows]:
        """Return the games of a batch: in one part, or in a part for each outcome if its rows count wins."""
        roles, layout = self.roles, self.layout
        cells = Columns(batch, layout, self.origin, self.numbers, self.rosters)
        rows: Rows = {side: cells.coded(roles[side]).codes for side in "ab"} | {"row": batch.rows}
        if "verdict" in roles:
            if verdicts.may_be_graded(layout):
                rows["grade"] = cells.set_grades_aside(roles["verdict"], self.players)
                self.n_grades = max(self.n_grades, len(set(rows["grade"][:_GRADES_SAMPLED].tolist())) - 1)
            rows["verdict"] = self.verdicts.of(cells.coded(roles["verdict"]))
        advice = f"; to ignore the scores, give {declined('draws')}" if layout.scores_mark_draws else ""
        scores = [cells.numbers(roles[side], advice) for side in ("score_a", "score_b") if side in roles]
        is_unplayed = self._unplayed(cells, rows, scores)
        if "status" in roles:
            is_unplayed |= self._called_off(cells, "status") & (scores[0] == 0) & (scores[1] == 0)
        repeats = np.ones(len(batch.rows)) if batch.repeats is None else batch.repeats
        if (is_left_out := is_unplayed & ~cells.is_header).any():
            is_fixture = (rows["a"] != rows["b"]) & (rows["a"] != BLANK) & (rows["b"] != BLANK)
            self.unplayed += int(repeats[is_left_out & is_fixture].sum())
            self.strays += int(repeats[is_left_out & ~is_fixture].sum())
        cells.is_game = is_game = ~(is_unplayed | cells.is_header)

        for side in "ab":
            cells.require(rows[side] != BLANK, roles[side], "but every game needs two names")
        rows["weight"] = np.ones(len(repeats)) if batch.summed else repeats
        rows |= self._extras(cells, rows["weight"])
        for side, score in zip(("score_a", "score_b"), () if layout.scores_mark_draws else scores, strict=False):
            cells.require(np.isfinite(score), roles[side], "but a game that was played needs two finite scores")
        if layout.counts_wins:
            return self._counted_wins(cells, rows, scores)
        if scores:
            is_exact = (scores[0] != scores[1]) | (np.abs(scores[0]) < EXACT_BELOW)
            advice = "but level scores of 2^53 or more may differ in digits that float64 drops; give results instead"
            cells.require(is_exact, roles["score_a"], advice)
        if layout.scores_mark_draws:
            rows["outcome"] = np.where(scores[0] == scores[1], DRAWN, WON).astype(np.int8)
        elif scores:
            rows["outcome"] = (scores[0] > scores[1]).astype(np.int8) + (scores[0] >= scores[1])
        elif not layout.has_sides:
            rows["outcome"] = np.full(len(repeats), WON, np.int8)
        if "draws" in roles:
            if "outcome" not in rows:
                raise InputError(f"{option('draws')} goes with win counts or a winner and a loser, not with a verdict")
            rows["outcome"][cells.flags("draws")] = DRAWN
        if scores and "verdict" in roles and not layout.scores_mark_draws:
            # A verdict without scores may be a forfeit, so the row stays until the verdicts are understood.
            rows["outcome"][is_unplayed] = NO_SCORE
            is_game = ~cells.is_header
        return [rows if is_game.all() else _selected(rows, is_game)]

    def _unplayed(self, cells: Columns, rows: Rows, scores: list[Floats]) -> Bools:
        layout = self.layout
        # A winner without a score has won by forfeit, unless the table lists fixtures under Winner/tie too.
        if scores and (not layout.scores_mark_draws or headings.key(layout.heading("a")) in headings.WINNER_OR_TIE):
            return np.isnan(scores[0]) & np.isnan(scores[1])
        is_unplayed: Bools = (rows["a"] == BLANK) & (rows["b"] == BLANK)
        if not layout.has_sides:
            return is_unplayed | self._called_off(cells, "verdict") if "verdict" in rows else is_unplayed
        is_unplayed &= rows["verdict"] == BLANK
        codes, names = cells.coded(self.roles["verdict"])
        for code, cell in enumerate(texts(names)):
            if verdicts.means_unplayed(cell, self.layout):
                namesake = -1 if cell in (self.layout.choices.verdicts or ()) else self.players.codes.get(cell) or -1
                is_unplayed |= (codes == code) & (rows["a"] != namesake) & (rows["b"] != namesake)
        return is_unplayed

    def _called_off(self, cells: Columns, role: str) -> Bools:
        codes, names = cells.coded(self.roles[role])
        is_off: Bools = np.array([verdicts.means_called_off(text(name)) for name in names], bool)[codes]
        return is_off

    def _extras(self, cells: Columns, weight: Floats) -> Rows:
        roles = self.roles
        extras: Rows = {}
        if "weight" in roles:
            is_guess = self.layout.choices.weight is None
            advice = f"; if the column is not a number of games, give {declined('weight')}" if is_guess else ""
            amounts = cells.amounts("weight", advice)
            if is_guess:
                advice = f"but a count is a whole number; use it with {option('weight')}, or give {declined('weight')}"
                cells.require(amounts == np.floor(amounts), roles["weight"], advice)
            extras["weight"] = weight * amounts
        if "neutral" in roles:
            extras["neutral"] = cells.flags("neutral")
        if "cluster" in roles:
            clusters = cells.coded(roles["cluster"])  # among the players, if the column is theirs too
            extras["cluster"] = clusters.codes if clusters.names is self.clusters.names else self.clusters.of(clusters)
            cells.require(extras["cluster"] != BLANK, roles["cluster"], "but every game needs a cluster")
        if self.layout.covariates:
            columns = {position: cells.numbers(position) for position in self.layout.covariates}
            for position, column in columns.items():
                cells.require(np.isfinite(column), position, "but a covariate must be a finite number")
            extras["covariates"] = np.column_stack(list(columns.values()))
        return extras

    def _counted_wins(self, cells: Columns, rows: Rows, scores: list[Floats]) -> list[Rows]:
        counts = {WON: cells.amounts("score_a"), LOST: cells.amounts("score_b")}
        if "draws" in self.roles:
            counts[DRAWN] = cells.amounts("draws", blank=0)
        return [
            _selected(
                rows | {"outcome": np.full(len(count), outcome, np.int8), "weight": rows["weight"] * count},
                cells.is_game,
            )
            for outcome, count in counts.items()
        ]

    def finish(self, rows: Rows) -> Found:
        layout, meaning = self.layout, ""
        if "outcome" not in rows:
            rows["share"], meaning = self._verdicts(rows)
            if "grade" in rows:
                rows["share"] = np.where(rows["grade"] > 0, rows["grade"], rows["share"])
        else:
            if "verdict" in rows:
                meaning = self._check_scores(rows) if layout.has_sides else self._mark_draws(rows)
                rows = _selected(rows, rows["outcome"] != NO_SCORE)
            rows["share"] = rows["outcome"] / 2
        is_own_log = layout.sides in headings.OPPONENTS and layout.choices.a is None
        has_sides = layout.has_sides and not is_own_log  # whoever keeps a log is not thereby at home
        if is_own_log:
            rows = self._each_game_once(rows)
        players = self.players.sort(rows["a"], rows["b"])
        extras: Rows = {name: rows[name] for name in ("neutral", "covariates", "cluster") if name in rows}
        if "cluster" in rows:
            extras["cluster_names"] = self.clusters.sort(rows["cluster"])
        extras["covariate_names"] = tuple(text(layout.header[k]) for k in layout.covariates)
        games = Games(rows["a"], rows["b"], rows["share"], rows["weight"], has_sides=has_sides, **extras)
        strays = f"; {counted(self.strays, 'row')} with neither two players nor a result left out" * bool(self.strays)
        return Found(players, games, layout.describe(meaning) + strays, self.unplayed)

    def _each_game_once(self, rows: Rows) -> Rows:
        """Where both players of a game keep a log, both may list it. Then all such games must be there twice."""
        is_shared = np.isin(rows["b"], rows["a"])
        ours, theirs, first_rows = _both_sides(_selected(rows, is_shared))
        if not (is_twice := (ours > 0) & (theirs > 0)).any():
            return rows
        if (is_uneven := ~np.isclose(ours, theirs, rtol=1e-9, atol=0)).any():
            twice, once = (self.origin.place(first_rows[found.argmax()]) for found in (is_twice, is_uneven))
            raise InputError(
                f"some games seem to be listed for both sides ({twice}), but others are not ({once}); if each row is "
                f"a game of its own, give {option('a', 'b')}, and otherwise list every game once"
            )
        self.doubts.append(
            f"a game that is listed for both sides counts once; to count each row, give {option('a', 'b')}"
        )
        return _selected(rows, ~is_shared | (rows["a"] <= rows["b"]))

    def _verdicts(self, rows: Rows) -> tuple[Floats, str]:
        column = verdicts.Verdicts(
            self.layout, self.verdicts.names, rows["verdict"], self.players.names, rows["a"], rows["b"]
        )
        return column.shares(lambda k: self.origin.place(rows["row"][k]))

    def _mark_draws(self, rows: Rows) -> str:
        """Beside a winner and a loser, a result may say how the game was won, or that it was drawn after all."""
        is_draw = np.array([verdicts.means_drawn(cell) for cell in self.verdicts.names])[rows["verdict"]]
        rows["outcome"][is_draw] = DRAWN
        return "marks draws" if is_draw.any() else ""

    def _check_scores(self, rows: Rows) -> str:
        """Scores and verdicts are two readings. Where both can be understood, they must agree."""
        cells = self.verdicts.names
        says_nothing = [cell.casefold() in NO_VALUE or verdicts.means_unplayed(cell, self.layout) for cell in cells]
        rows = _selected(rows, ~np.array(says_nothing)[rows["verdict"]])
        try:
            shares, _ = self._verdicts(rows)
        except InputError:
            return "is not used"
        if (differs := shares != rows["outcome"] / 2).any():
            k, heading = int(differs.argmax()), self.layout.heading
            raise InputError(
                f"{self.origin.place(rows['row'][k])}: {heading('verdict')!r} is {cells[rows['verdict'][k]]!r}, but "
                f"{heading('score_a')!r} and {heading('score_b')!r} do not say so; choose between them with "
                f"{option('result')} or {option('score_a', 'score_b')}"
            )
        return "agrees"
