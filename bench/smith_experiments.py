"""Reruns the experiments of Smith's section 9 and table 10.1, and draws docs/images/steps.png.

Run it as ``python bench/smith_experiments.py``. It counts steps, so it does not need a quiet machine.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sinkrank as sr

RUNS, CUT_OFF = 100, 1_000_000
FAMILIES = {
    "uniform entries": ([2, 3, 5, 10, 30, 100], lambda rng, n: rng.random((n, n))),
    "entries exp(5 N(0,1))": ([2, 3, 4, 5, 6], lambda rng, n: np.exp(5 * rng.normal(size=(n, n)))),
    "entries exp(9 N(0,1))": ([2, 3, 4, 5, 6], lambda rng, n: np.exp(9 * rng.normal(size=(n, n)))),
}
# The plain iterations stop at the paper's 1e-5; the other two go on to the default tolerance.
SOLVERS = {
    sr.perron: {"plain, to 1e-5": {"method": "power", "tol": 1e-5}, "auto": {}, "smith": {"method": "smith"}},
    sr.balance: {"plain, to 1e-5": {"method": "sinkhorn", "tol": 1e-5}, "auto": {}, "smith": {"method": "smith"}},
}


def steps(solver, A, options):
    try:
        return solver(A, max_iter=CUT_OFF, **options).iterations
    except sr.ConvergenceError as error:
        if "tol" not in options:
            raise
        return error.result.iterations


def main():
    figure = Figure(figsize=(9, 5.2), layout="constrained")
    panels = figure.subplots(2, 3, sharey=True)
    for row, (solver, methods) in zip(panels, SOLVERS.items(), strict=True):
        for axes, (family, (sizes, draw)) in zip(row, FAMILIES.items(), strict=True):
            rng = np.random.default_rng(0)
            matrices = [[draw(rng, n) for _ in range(RUNS)] for n in sizes]
            for label, options in methods.items():
                counts = np.array([[steps(solver, A, options) for A in same_size] for same_size in matrices])
                (line,) = axes.plot(list(map(str, sizes)), counts.mean(axis=1), "o-", label=label, markersize=4)
                axes.plot(counts.max(axis=1), ":", color=line.get_color())
                print(solver.__name__, family, label, counts.mean(axis=1).round(1), counts.max(), sep=" | ")
            axes.set(yscale="log", title=f"{solver.__name__}, {family}", xlabel="rows")
            axes.title.set_size(10)
        row[0].set_ylabel("steps: mean, and most (dotted)")
    panels[0, 0].legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "steps.png", dpi=100)


if __name__ == "__main__":
    main()
