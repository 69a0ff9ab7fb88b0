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


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write(f"\nMedian times with {machine.get_threads()} threads and {machine.get_simd()}:\n")
    write("| Row | sinkrank | Peers | Ratio | Target | Memory | Reference / sinkrank, on a small input |")
    write("|---|---|---|---|---|---|---|")
    for row, entries in SCORES.items():
        ours = entries.get("ours", {})
        peers = {name.removeprefix("peer_"): score for name, score in entries.items() if name.startswith("peer_")}
        times = [score["seconds"] for score in peers.values() if "seconds" in score]
        ratio = min(times) / ours["seconds"] if times and "seconds" in ours else None
        cells = [
            row.name,
            describe(ours),
            ", ".join(f"{name} {describe(score)}" for name, score in peers.items()),
            "" if ratio is None else f"{ratio:.1f}x{'' if ratio >= row.target else ' (short)'}",
            f"{row.target:g}x",
            "" if ours.get("bytes") is None else f"{ours['bytes'] / 1e6:.0f} MB",
            " / ".join(describe(entries[name]) for name in ("reference", "ours_small") if name in entries),
        ]
        write(f"| {' | '.join(cells)} |")
