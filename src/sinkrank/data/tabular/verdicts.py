"""A column that says who won, in any of the usual vocabularies.

One cell can mean opposite things: ``A`` is the away side beside ``H`` and the first side beside ``B``. So the whole
column must fit one vocabulary, and if it fits two that disagree, neither is chosen.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from sinkrank.data.tabular import headings
from sinkrank.data.tabular.cells import DRAW, NO_VALUE, WON_OR_LOST, number, score_line, word
from sinkrank.data.tabular.headings import Sides
from sinkrank.data.tabular.options import option
from sinkrank.data.tabular.rows import DRAWN, WON, Fault, Rows
from sinkrank.data.tabular.status.remarks import ScoreKind
from sinkrank.errors import InputError, listing
from sinkrank.results import Floats
from sinkrank.spelling import as_lines, folded, texts

Vocabulary = Callable[[str], float | None]  # from a ``word`` to a's share

_SHORT_DRAW = re.compile(r"[dtx=]|both|neither|same|1/2|0\.5")
_INITIALS = {"venue": ("|h", "|a"), "colour": ("|w", "|b")}
_SIDE_NOUN = f"({headings.KIND}|p|wins?|won|response|better)?"
_SHARE, _NAME = "is the first player's share", "names the winner"
_OTHERS_SHARE = "is the second player's share"
_CLOCK = re.compile(r"(1\d|2[0-3]):(15|30|45)")
_FEW_CODES = 8


def shares(rows: Rows) -> tuple[Floats, str]:
    """Return a's share in each row, and what the verdicts mean if they decide it."""
    if "outcome" in rows.columns:
        return rows["outcome"] / WON, ""
    if "verdict" not in rows.columns:
        return np.ones(len(rows)), ""
    found, meaning = _Verdicts(rows).shares()
    if "grade" in rows.columns:
        found = np.where(rows["grade"] > 0, 1 - rows["grade"] if meaning == _OTHERS_SHARE else rows["grade"], found)
    return found, meaning


def check_against_scores(rows: Rows) -> str:
    """Scores and verdicts are two readings. Where the verdicts can be understood, the scores must say the same."""
    layout, cells, names = rows.layout, rows.labels("verdict"), set(rows.labels("a")[1:])
    others = ((code, cell) for code, cell in enumerate(cells) if cell not in names or cell.casefold() in NO_VALUE)
    silent = [code for code, cell in others if cell.casefold() in NO_VALUE or rows.remarks.is_no_score(cell)]
    rows = rows.subset(~rows.having("verdict", silent))
    try:
        found, _ = _Verdicts(rows).shares()
    except InputError:
        return "is not used"
    is_missing = rows["score_kind"] == ScoreKind.MISSING
    differs = (found != rows["outcome"] / WON) | is_missing
    for side, loss in (("a", 0), ("b", 1)):
        if layout.is_result_of(side):  # nor has a side won a draw or a fixture
            differs &= ~((found == loss) & (is_missing | (rows["outcome"] == DRAWN)))
    rows.forbid(
        differs,
        "verdict",
        f"but {layout.label('score_a')} and {layout.label('score_b')} do not say so; "
        f"choose between them with {option('result')} or {option('score_a', 'score_b')}",
    )
    return "agrees"


class _Verdicts:
    """A table has a's share for each distinct cell, and NaN where its vocabulary has no such word."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.layout, self.options = rows, rows.layout, rows.layout.options
        self.cells, self.codes, self.used = rows.labels("verdict"), rows["verdict"], rows.used("verdict")
        self.is_winner = self.options.result is None and bool(headings.WINNER.fullmatch(self.layout.key("verdict")))

    def shares(self) -> tuple[Floats, str]:
        self._check_no_clocks()
        vocabularies = self._vocabularies()
        fitting = {
            meaning: self._table(vocabulary, self.used).take(self.codes)
            for meaning, vocabulary in vocabularies.items()
            if self._covers(vocabulary)
        }
        if not fitting or self._may_be_names(fitting):
            by_name = self._by_name()
            if not np.isnan(by_name).any() and "grade" not in self.rows.columns:
                fitting = {_NAME: by_name} if self.options.winner is not None else fitting | {_NAME: by_name}
            elif not fitting:
                raise self._unknown(
                    [*(self._table(v, self.used).take(self.codes) for v in vocabularies.values()), by_name]
                )
        (meaning, found), *others = fitting.items()
        for other_meaning, other in others:
            self.rows.forbid(
                found != other,
                "verdict",
                f"which has two readings: the column {meaning}, or it {other_meaning}. Give the column as "
                f"{option('result')} for the first player's share or a side, as {option('winner')} for a name, or "
                f"spell out its values with {option('verdicts')}",
            )
        if meaning == _SHARE and self.options.result is None:
            self._check_point_of_view()
        elif meaning.startswith(_SHARE) and not self.options.verdicts and not self.layout.is_result_of("a"):
            self._check_owner()
        return found, meaning

    def _check_no_clocks(self) -> None:
        """A list of fixtures may show the kick-off where the score will be. Among low scores, 15:30 is no score."""
        if not self.rows.remarks.has_score_lines:
            return
        cells = {code: word(self.cells[code]) for code in self.used}
        clocks = {
            code for code, cell in cells.items() if _CLOCK.fullmatch(cell) and cell not in self.rows.remarks.given
        }
        others = [max(line) for code, cell in cells.items() if code not in clocks and (line := score_line(cell))]
        if clocks and others and np.median(others) < 6:
            advice = f"say with {option('verdicts')} that it is None (skip), or give the share if it is a score"
            self.rows.forbid(
                self.rows.having("verdict", clocks), "verdict", f"which looks like a time of day; {advice}"
            )

    def _check_owner(self) -> None:
        """``squad2_won`` may be the second side's result, and ``set2_won`` the first's."""
        layout = self.layout
        words = headings.words(layout.table.header[layout.roles["verdict"]])
        usual = [(sides.first, sides.second) for sides in headings.SIDES if sides.tier == 0]
        mentioned = [any(re.fullmatch(sides[k], each) for sides in usual for each in words) for k in (0, 1)]
        has_lines = any(score_line(self.cells[code]) for code in self.used[:64])
        if mentioned[not layout.swapped] and not mentioned[layout.swapped] and not has_lines:
            raise InputError(
                f"{layout.label('verdict')} may be the result of {layout.label('b')}; give the share of "
                f"{layout.label('a')} for each of its values with {option('verdicts')}, or head it 'result' if it "
                f"holds that share"
            )

    def _check_point_of_view(self) -> None:
        """In one club's own list, "won" is the club's result whichever side it was on."""
        rows, layout = self.rows, self.layout
        is_worded = any(word(self.cells[code])[:1] in ("w", "l") for code in self.used)
        if not is_worded or layout.has_kind("log") or not headings.RESULT.fullmatch(layout.key("verdict")):
            return
        as_a, as_b = (np.bincount(rows[side], rows.repeats(), len(rows.labels("a"))) for side in "ab")
        n_rows = as_a + as_b
        club = int(n_rows.argmax())
        if np.count_nonzero(n_rows) > 3 and 3 * n_rows[club] > 2 * as_a.sum() and as_a[club] and as_b[club]:
            raise InputError(
                f"most rows are games of {rows.labels('a')[club]!r}, so {layout.label('verdict')} may be its result, "
                f"on either side. If so, list the winners' names instead; if it is always that of "
                f"{layout.label('a')}, say so with {option('result')}"
            )

    def _vocabularies(self) -> dict[str, Vocabulary]:
        layout, sides = self.layout, self.layout.sides
        words = {word(self.cells[code]) for code in self.used[:64]}
        found: dict[str, Vocabulary] = {}
        if layout.is_result_of("b"):
            return {_OTHERS_SHARE: _share_of_other}
        # A score follows the order of the columns, except that chess always puts White's first.
        is_reversed = layout.swapped if layout.has_kind("colour") else layout.roles["b"] < layout.roles["a"]
        order = f", with the score of {layout.label('b')} first" if is_reversed and any(map(score_line, words)) else ""
        if self.options.lower_wins and "score_a" not in layout.roles:
            is_reversed, order = not is_reversed, f"{order}, and the lower score wins"
        found[_SHARE + order] = partial(_share, is_reversed=is_reversed)
        if layout.swapped and self.options.result is None and not layout.is_result_of("a"):
            # A bare share may be either player's.
            found[_SHARE + order] = lambda cell: _share(cell, is_reversed) if score_line(cell) else None
        elif "-1" in words and not self.is_winner:
            found[f"{_SHARE}, as 1, 0 or -1"] = {"1": 1.0, "0": 0.5, "-1": 0.0}.get
        if self.is_winner:
            found["counts the sides from 0"] = {"0": 1.0, "1": 0.0}.get
        if sides and sides.first == "1" and any("." in cell for cell in words):
            found["goes from 1 for the first side to 2 for the second"] = partial(_grade, swapped=layout.swapped)

        # Other words for the sides are tried only if the table's own do not fit.
        own = [(sides, layout.swapped)] if sides and sides.first else []
        own.append((layout.own_headings(), False))
        others = [(other, False) for other in headings.SIDES if other.tier == 0 and not layout.swapped]
        own_fitting = [each for each in own if self._covers(_side_words(*each))]
        for each, is_swapped in own_fitting[:1] or own + others:
            first, second = each.first.partition("|")[0], each.second.partition("|")[0]
            found[f"says which side won ({first} or {second})"] = _side_words(each, is_swapped)
        return found

    def _share(self, vocabulary: Vocabulary, code: int) -> float | None:
        cell, given = word(self.cells[code]), self.rows.remarks.given
        if cell in given:
            return given[cell]
        return 0.5 if DRAW.fullmatch(cell) or _SHORT_DRAW.fullmatch(cell) else vocabulary(cell)

    def _covers(self, vocabulary: Vocabulary) -> bool:
        return all(self._share(vocabulary, code) is not None for code in self.used)

    def _table(self, vocabulary: Vocabulary, codes: list[int]) -> Floats:
        table = np.full(len(self.cells), np.nan)
        table[codes] = np.array([self._share(vocabulary, code) for code in codes], float)
        return table

    def _may_be_names(self, fitting: Iterable[str]) -> bool:
        """Whether cells that fit a vocabulary could be names too. A result that reads as a share is one."""
        is_share = any(meaning.startswith(_SHARE) for meaning in fitting) and not self.is_winner
        if self.options.winner is None and (is_share or self.options.result is not None):
            return False
        names = as_lines(self.rows.labels("a")).casefold()
        return len(self.used) > _FEW_CODES or any(f"\n{self.cells[code].casefold()}\n" in names for code in self.used)

    def _spellings(self) -> Iterator[tuple[list[str], list[Any], str, str]]:
        """The verdicts beside the players' names, then their ids, and then without case, spacing and ranking."""
        names = texts(self.rows.labels("a"))
        yield self.cells, names, "a", "b"
        if "id_a" in self.rows.columns:
            yield self.cells, self.rows.labels("id_a"), "id_a", "id_b"
        yield folded(self.cells), folded(names), "a", "b"

    def _by_name(self) -> Floats:
        """Each verdict names one player of its row, or is a draw."""
        rows, found = self.rows, np.full(len(self.rows), np.nan)
        is_name = np.zeros(len(self.cells), bool)
        for cells, names, a, b in self._spellings():
            numbers = {name: code for code, name in enumerate(names) if name}
            named, spelt = (np.array([numbers.get(name, -k) for name in some]) for k, some in ((1, cells), (2, names)))
            winners = named.take(self.codes)
            is_a, is_b = winners == spelt.take(rows[a]), winners == spelt.take(rows[b])
            is_decided = (is_a != is_b) | (is_a & (rows["a"] == rows["b"]))
            np.copyto(found, is_a, where=is_decided & np.isnan(found))
            # A player called D who won a game of two others is a slip of the pen, not a draw.
            is_name |= named >= 0
            others = [code for code in self.used if not is_name[code] or DRAW.fullmatch(self.cells[code].casefold())]
            with_draws = np.where(np.isnan(found), self._table(lambda _: None, others).take(self.codes), found)
            if not np.isnan(with_draws).any():
                break
        return with_draws

    def _unknown(self, readings: list[Floats]) -> InputError:
        """Point to the first row that the best reading lacks. If the column holds a few codes, any may be misread."""
        rows = self.rows
        is_unknown = min(map(np.isnan, readings), key=np.count_nonzero)
        k = int(is_unknown.argmax())
        has_names = not set(self.cells[1:]).isdisjoint(texts(rows.labels("a")))
        are_codes = len(self.used) <= _FEW_CODES and not has_names and "grade" not in rows.columns
        values = [self.cells[code] for code in (self.used if are_codes else np.unique(self.codes[is_unknown]))]
        a, b = (rows.labels("a")[rows[side][k]] for side in "ab")
        reason = (
            f"which is not a verdict on {a!r} against {b!r} like those of the other rows. What does each value mean? "
            f"Correct the cells, or say for {listing(values, 12)} with {option('verdicts')}: the share of "
            f"{self.layout.label('a')} from 0 to 1, or None (skip) for no game"
        )
        return rows.error(k, Fault(self.layout.roles["verdict"], self.cells[self.codes[k]], reason))


def _share(cell: str, is_reversed: bool) -> float | None:
    if scores := score_line(cell):
        ours, theirs = scores[::-1] if is_reversed else scores
        return (ours > theirs) + 0.5 * (ours == theirs)
    if lettered := re.fullmatch(r"([wldt])\.?\d+-\d+.*", cell):  # as in W 3-1
        return {"w": 1.0, "l": 0.0}.get(lettered[1], 0.5)
    value = number(cell)
    return value if value is not None and 0 <= value <= 1 else WON_OR_LOST.get(cell)


def _share_of_other(cell: str) -> float | None:
    share = None if score_line(cell) else _share(cell, is_reversed=False)
    return None if share is None else 1 - share


def _grade(cell: str, swapped: bool) -> float | None:
    value = number(cell)
    if value is None or not 1 <= value <= 2:
        return None
    return value - 1 if swapped else 2 - value


def _side_words(sides: Sides, swapped: bool) -> Vocabulary:
    """The words for two sides, alone or with a noun, as in ``model_a``; and for home or White, their initials."""
    full = next((other for other in headings.SIDES if other.kind == sides.kind in _INITIALS), sides)
    initials = _INITIALS.get(sides.kind, ("", ""))
    first, second = (
        f"{_SIDE_NOUN}({side}{initial}){_SIDE_NOUN}" for side, initial in zip(full[1:3], initials, strict=True)
    )

    def share(cell: str) -> float | None:
        is_first, is_second = bool(re.fullmatch(first, cell)), bool(re.fullmatch(second, cell))
        return None if is_first == is_second else float(is_first != swapped)

    return share
