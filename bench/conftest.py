import math

import pytest

import sinkrank.matrix.machine as machine

SCORES = {}


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="seed of the generated inputs")
    parser.addoption("--scale", type=float, default=1.0, help="multiplies the size of each input")
    parser.addoption("--seconds", type=float, default=1.0, help="how long to repeat each contender")
    parser.addoption("--memory", action="store_true", help="also measure the peak memory that our call adds")


@pytest.fixture
def scores():
    return SCORES


def describe(score):
    if "seconds" not in score:
        return score.get("remark", "failed")
    seconds = score["seconds"]
    factor, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "us")
    return f"{seconds * factor:.3g} {unit}" + (f" ({score['remark']})" if "remark" in score else "")


def rivals(entries, kind):
    """The times of one kind of rival, quickest first, and the quickest one's over ours."""
    scores = {name.removeprefix(kind): score for name, score in entries.items() if name.startswith(kind)}
    names = sorted(scores, key=lambda name: scores[name].get("seconds", math.inf))
    ours, best = entries.get("ours", {}).get("seconds"), scores[names[0]].get("seconds") if names else None
    return ", ".join(f"{name} {describe(scores[name])}" for name in names), best / ours if best and ours else None


def pytest_terminal_summary(terminalreporter):
    if not SCORES:
        return
    write = terminalreporter.write_line
    write(f"\nMedian times with {machine.get_threads()} threads and {machine.get_simd()}:\n")
    write("| Row | sinkrank | Libraries | Ratio | Scripts | Ratio | Target | Memory | Reference / sinkrank, small |")
    write("|---|---|---|---|---|---|---|---|---|")
    for row, entries in SCORES.items():
        ours, cells, ratios = entries.get("ours", {}), [], []
        for kind in "peer_", "script_":
            times, ratio = rivals(entries, kind)
            cells += [times, "" if ratio is None else f"{ratio:.{2 if ratio < 1 else 1}f}x"]
            ratios += [ratio] * (ratio is not None)
        cells += [
            f"{row.target:g}x" + " (short)" * (min(ratios, default=math.inf) < row.target),
            "" if ours.get("bytes") is None else f"{ours['bytes'] / 1e6:.0f} MB",
            " / ".join(describe(entries[name]) for name in ("reference", "ours_small") if name in entries),
        ]
        write(f"| {' | '.join([row.name, describe(ours), *cells])} |")
