"""How often the default 95% intervals hold the truth, and how the automatic prior predicts. Prints two tables."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import schedules
from datasets import PUBLIC_DATA

import sinkrank as sr

CASES = [(0, 0), (0, 1), (0, 8), (0.25, 0), (0.6, 0), (0.6, 1), (0.85, 0)]
ROWS = [
    ("Round robin", schedules.round_robin, 600, "auto"),
    ("Four divisions", schedules.divisions, 600, "auto"),
    ("Ladder", schedules.ladder, 300, "auto"),
    ("Power law", schedules.power_law, 100, "auto"),
    ("Swiss", schedules.swiss, 40, "auto"),
    ("Swiss, `prior=1`", schedules.swiss, 40, 1),
]


def print_coverage():
    print("| Schedule |", " | ".join(f"{draws:.0%} draws, {new} new" for draws, new in CASES), "|")
    for name, schedule, repeats, prior in ROWS:
        shares = (schedules.coverage(np.random.default_rng(7), schedule, repeats, *case, prior) for case in CASES)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


def print_predictions():
    import pandas as pd

    football = pd.read_csv(PUBLIC_DATA / "games" / "international_results.csv")
    sets = {
        "ATP 2023": sr.read(PUBLIC_DATA / "games" / "atp_matches_2023.csv"),
        "Internationals of 2024": sr.Comparisons.from_frame(football[football.date.str.startswith("2024")]),
        "Internationals from 2023": sr.Comparisons.from_frame(football[football.date >= "2023"]),
    }
    for name, games in sets.items():
        scores = sr.evaluate(games, priors=["auto", 1])
        losses = dict(zip(scores.priors, scores.log_loss, strict=True))
        print(f"| {name} | auto {losses['auto']:.4f} | prior=1 {losses[1]:.4f} |")


if __name__ == "__main__":
    print_coverage()
    if PUBLIC_DATA.is_dir():
        print_predictions()
