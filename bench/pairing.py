"""How many fewer games ``suggest_pairs`` needs than random pairs, for a ranking that is as good.

    python bench/pairing.py

Skills are normal. Each line is the mean of many tournaments, in which the pairs are chosen a round at a time.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from schedules import misordered_after

N_PLAYERS, N_TOURNAMENTS = 50, 60
TOTALS = N_PLAYERS * np.array([5, 10, 15, 20, 30, 40, 60, 80])


def main() -> None:
    print("Spread (Elo)  Misordered  Random games  Suggested games  Saved")
    for spread in (100, 200, 400):
        random, suggested = (
            np.mean([misordered_after(k, N_PLAYERS, spread / 173.7, TOTALS, way) for k in range(N_TOURNAMENTS)], axis=0)
            for way in (False, True)
        )
        needed = np.exp(np.interp(-np.log(random[-1]), -np.log(suggested), np.log(TOTALS)))
        print(f"{spread:12}  {random[-1]:10.1%}  {TOTALS[-1]:12,}  {needed:15,.0f}  {1 - needed / TOTALS[-1]:5.0%}")


if __name__ == "__main__":
    main()
