"""Prints the table of docs/time.md: how well track forecasts four sports, beside tuned Elo and Glicko-2.

Every method is tuned on the games before 2015 and scored on the rest, each game from earlier dates only. Nothing is set
for a sport beyond naming its columns. It needs pandas and the public data sets.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from datasets import PUBLIC_DATA

import sinkrank as sr

START = "2015-01-01"
METHODS = ("track", "elo", "glicko2")


def table(name):
    return pd.read_csv(PUBLIC_DATA / "games" / name)


def singles(rows):
    return sr.Comparisons.from_games(rows.winner, rows.loser, date=rows.date, margin=rows.margin, context=rows.surface)


def doubles(rows):
    winners, losers = (rows[[f"{side}1", f"{side}2"]].to_numpy() for side in ("winner", "loser"))
    return sr.Comparisons.from_teams(winners, losers, date=rows.date)


def matches(rows, *columns):
    return sr.Comparisons.from_scores(*(rows[name] for name in columns), date=rows.date, neutral=rows.neutral)


def print_row(title, n_games, losses, errors=None):
    cells = [f"{losses[name]:.4f}" + (f" ({errors[name]:.4f})" if errors and errors[name] else "") for name in METHODS]
    print(f"| {title} | {n_games:,.0f} | {' | '.join(cells)} |")


def main():
    nfl = table("nfl_games.csv")
    internationals = table("international_results.csv")
    sports = {
        "ATP singles": singles(table("atp_singles.csv.gz")),
        "ATP doubles": doubles(table("atp_doubles.csv.gz")),
        "NFL": matches(nfl, "team1", "team2", "score1", "score2"),
        "International football": matches(internationals, "home_team", "away_team", "home_score", "away_score"),
    }
    print("| Games | Scored | `track` | Elo | Glicko-2 |\n|---|---|---|---|---|")
    for title, games in sports.items():
        found = sr.evaluate(games, METHODS, start=START)
        losses, errors, three_way = (
            dict(zip(found.methods, scores, strict=True))
            for scores in (found.log_loss, found.standard_error, found.three_way_log_loss)
        )
        print_row(title, found.n_games, losses, errors)
    print_row("The same, as win, draw or loss", found.n_games, three_way)

    scored = nfl[nfl.date >= START]
    published = -(scored.result1 * np.log(scored.elo_prob1) + (1 - scored.result1) * np.log1p(-scored.elo_prob1)).mean()
    print(f"\nFiveThirtyEight's published forecasts of the same NFL games score {published:.4f}.")


if __name__ == "__main__":
    main()
