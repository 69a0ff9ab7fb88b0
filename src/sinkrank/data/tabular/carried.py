"""From rows that have been judged to ``Games``, with what they carry: venues, dates, margins, labels and covariates."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sinkrank.data import dates
from sinkrank.data.fixtures import NO_FIXTURES, Fixtures
from sinkrank.data.games import Games, optional_labels
from sinkrank.data.names import Coded
from sinkrank.data.tabular import logs, players
from sinkrank.data.tabular.cells import BLANK, FLAGS, NO_VALUE, score_line
from sinkrank.data.tabular.gathering import Selection
from sinkrank.data.tabular.options import COLUMNS, declined, option
from sinkrank.data.tabular.rows import Rows
from sinkrank.data.tabular.summing import Columns, summed
from sinkrank.data.tabular.table import Notes
from sinkrank.errors import InputError, listing
from sinkrank.results import Bools
from sinkrank.spelling import text

Span = tuple[float, float] | None


def games_of_rows(rows: Rows, must_sum: bool = False) -> tuple[Games, Span]:
    """The games and, if they have been summed, the span of their dates.

    ``must_sum`` is for an engine's groups, which tell more rows apart than the games need.
    """
    layout = rows.layout
    has_sides = layout.has_sides and (not layout.is_own_log() or bool(logs.grounds(rows)))
    carried = [role for role, column in COLUMNS.items() if column.is_carried] + ["partners"]
    covariates = layout.series("covariate")
    fields: dict[str, Any] = {"has_sides": has_sides}
    if "neutral" in layout.roles:
        rows.columns["neutral"] = flags(rows, "neutral")
    if "cluster" in rows.columns:
        rows.forbid(rows["cluster"] == BLANK, "cluster", "but every game needs a cluster")
        fields["cluster_names"] = players.renumbered(rows.labels("cluster"), [rows["cluster"]], are_distinct=True)
    _sign_margins(rows)
    has_venues = "venue" in layout.roles and has_sides and _use_venue(rows, covariates)
    is_home_first = (layout.has_kind("venue") or layout.has_kind("colour")) and not layout.swapped
    fields["has_home"] = has_sides and (
        is_home_first or (not layout.swapped and (has_venues or "neutral" in layout.roles))
    )
    timing, span = _dates(rows)
    wanted = ("a", "b", "share", "total_weight", "row", *carried, *covariates)
    columns = {name: rows[name] for name in wanted if name in rows.columns}
    if must_sum and "partners" not in columns:
        columns = summed(columns)
    fields |= timing | {role: columns[role] for role in carried if role in columns}
    fields |= _contexts(columns, rows)
    if covariates:
        fields["covariates"] = np.array([columns[name] for name in covariates]).T
        fields["covariate_names"] = tuple(
            text(layout.table.header[layout.roles[role]]) or layout.label(role) for role in covariates
        )
    return Games(columns["a"], columns["b"], columns["share"], columns["total_weight"], **fields), span


def fields_of_events(rows: Rows) -> dict[str, Any]:
    """What events carry, given one row of each."""
    return _dates(rows)[0] | _contexts(rows.columns, rows)


def fixtures_of_rows(rows: Rows, sides: Sequence[Any]) -> Fixtures:
    """A fixture needs no cluster and no margin, and may lack a date. A fault here must not stop the results."""
    if not rows:
        return NO_FIXTURES
    rows.notes = Notes()
    rows.columns = {name: column for name, column in rows.columns.items() if name not in ("cluster", "margin")}
    rows.columns |= {"share": np.full(len(rows), 0.5), "total_weight": np.ones(len(rows))}
    try:
        games, _ = games_of_rows(rows)
    except InputError as error:
        return Fixtures(problem=str(error))
    days = np.full(len(games), np.nan) if games.date is None else games.date
    contexts = [*games.context_names, None]
    return Fixtures(
        [sides[code] for code in games.a.tolist()],
        [sides[code] for code in games.b.tolist()],
        [
            None if np.isnan(day) else shown
            for day, shown in zip(days, dates.shown(days, games.has_calendar), strict=True)
        ],
        [False] * len(games) if games.neutral is None else games.neutral.tolist(),
        [None] * len(games) if games.context is None else [contexts[code] for code in games.context.tolist()],
        games.has_home,
    )


def _contexts(columns: Columns, rows: Rows) -> dict[str, Any]:
    if "context" not in columns:
        return {}
    codes, names = optional_labels(Coded(columns["context"], rows.labels("context")), "context")
    return {"context": codes, "context_names": names}


def _dates(rows: Rows) -> tuple[dict[str, Any], Span]:
    """The fields that hold the dates, and their span if that is all that was kept. A blank column holds none."""
    if "date" not in rows.columns or (rows.layout.options.date is None and rows.dates.is_blank()):
        return {}, None
    if not rows.layout.is_summed:
        days, has_calendar, problem = rows.dates.finish(rows.columns)
        return {"date": days, "has_calendar": has_calendar, "date_problem": problem}, None
    ends = np.concatenate([rows["date"], rows["last_date"]])
    days, has_calendar, problem = rows.dates.finish({"date": ends, "row": np.tile(rows["row"], 2)})
    if problem or not len(days):
        return {}, None
    return {"has_calendar": has_calendar}, (float(days.min()), float(days.max()))


def _sign_margins(rows: Rows) -> None:
    """Make each margin a's lead. A cell such as 3-1 has one, and a column without negative numbers is the winner's."""
    layout, columns = rows.layout, rows.columns
    is_wanted = not layout.is_summed and layout.options.margin is None
    if "margin" not in columns and is_wanted and rows.remarks.has_score_lines:
        lines = np.array([score_line(cell) or (np.nan, np.nan) for cell in rows.labels("verdict")])
        columns["margin"] = abs(lines[:, 0] - lines[:, 1]).take(rows["verdict"]) * np.sign(rows["share"] - 0.5)
    elif "margin" in columns and ("margin" in layout.roles or layout.scores_mark_draws):
        margins, sign = rows["margin"], np.sign(rows["share"] - 0.5)
        if not (margins < 0).any():
            columns["margin"] = margins = np.where(sign < 0, -margins, margins)
        if np.count_nonzero(margins * sign < 0) > np.count_nonzero(margins * sign > 0):
            if layout.options.margin is not None:
                raise InputError(f"{layout.label('margin')} favours the loser of most games, so it is not a's lead")
            layout.roles.pop("margin", None)
            del columns["margin"]


def flags(rows: Rows, role: str) -> Bools:
    """A flag is set by a word for true, by the column's own heading or its keyword, or by the caller's value."""
    layout, cells = rows.layout, rows.labels(role)
    if role == "neutral" and layout.neutral_values is not None:
        selection = Selection(layout.neutral_values, layout, layout.roles[role])
        is_set = selection.holds(cells)
        selection.check_all_met()
        return rows.having(role, np.flatnonzero(is_set))
    words = [cell.casefold() for cell in cells]
    used = {words[code] for code in rows.used(role)}
    meanings = FLAGS | dict.fromkeys(NO_VALUE, False) | {layout.key(role) or role: True}
    if role in used:  # as Neutral among Home and Away
        meanings = dict.fromkeys(words, False) | meanings | {role: True}
    elif "" in used and "y" not in used:  # among blanks, a lone N may stand for "neutral" as well as for "no"
        del meanings["n"]
    if unknown := [code for code, word in enumerate(words) if word in used and word not in meanings]:
        values = listing([cells[code] for code in unknown])
        advice = f"give the column and the value that marks it with {option(role)}, or " if role == "neutral" else ""
        reason = f"but it must be true or false, not {values}; {advice}ignore it with {declined(role)}"
        rows.forbid(rows.having(role, unknown), role, reason)
    return rows.having(role, [code for code, word in enumerate(words) if meanings.get(word)])


def _use_venue(rows: Rows, covariates: list[str]) -> bool:
    """Mark neutral ground, and put b first where a was away. Returns whether the column told of either."""
    layout, columns, words = rows.layout, rows.columns, logs.venues(rows)
    if neutral := [code for code, word in enumerate(words) if re.search(r"\bneutral\b", word)]:
        columns["neutral"] = rows.having("venue", neutral)
        rows.notes.append(f"{layout.label('venue')} marks neutral ground")
    away = [code for code, word in enumerate(words) if word == "away"]
    if away and not (layout.has_kind("venue") or layout.has_kind("colour")):
        turned = {"a": rows["b"], "b": rows["a"], "share": 1 - rows["share"]}
        turned |= {name: -rows[name] for name in (*covariates, "margin") if name in columns}
        is_away = rows.having("venue", away)
        columns |= {name: np.where(is_away, column, columns[name]) for name, column in turned.items()}
        if "partners" in columns:
            columns["partners"][is_away] = columns["partners"][is_away, ::-1]
        rows.notes.append(f"{layout.label('venue')} says who was at home")
    return bool(neutral or away) or "home" in words
