"""Times each contender of each row, and checks its answer. ``conftest.py`` prints the table."""

import ctypes
import functools
import importlib
import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
import pytest
from contest import ROWS

PEER_LIMIT_SECONDS = 15

for path in sorted(Path(__file__).parent.glob("rows_*.py")):
    importlib.import_module(path.stem)


@functools.lru_cache(maxsize=1)
def build(row, seed, scale):
    return row(np.random.default_rng(seed), scale)


def try_in_child(call):
    """What the call returns in a child process, or None if it does not end within the limit."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(call()))
    child.start()
    child.join(PEER_LIMIT_SECONDS)
    child.kill()
    return receiver.recv() if receiver.poll() else None


def peak_bytes(call):
    """How far one call raises the resident memory. Needs Linux and glibc."""

    def kilobytes(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = kilobytes("VmRSS")
    call()
    return 1024 * (kilobytes("VmHWM") - before)


@pytest.mark.parametrize(
    ("row", "contender"),
    [pytest.param(row, name, id=f"{row.name}-{name}") for row in ROWS for name in row.contenders()],
)
def test_row(benchmark, request, scores, row, contender):
    is_small = contender in ("reference", "ours_small")
    scale = row.reference_scale if is_small else request.config.getoption("--scale")
    case = build(row, request.config.getoption("--seed"), scale)
    score = scores.setdefault(row, {}).setdefault(contender, {})
    try:
        entry = getattr(case, contender.removesuffix("_small"))()
    except ImportError as error:
        score["remark"] = "not installed"
        pytest.skip(str(error))
    if entry.may_hang and try_in_child(lambda: bool([entry.call()])) is None:
        score["remark"] = f"over {PEER_LIMIT_SECONDS} s"
        pytest.skip(score["remark"])
    if contender == "ours" and request.config.getoption("--memory"):
        score["bytes"] = try_in_child(lambda: peak_bytes(entry.call))

    time.sleep(0.2)  # BLAS threads spin for a while after the input is built
    started = time.perf_counter()
    entry.call()
    rounds = int(np.clip(request.config.getoption("--seconds") / (time.perf_counter() - started), 1, 5000))
    benchmark.group = row.name
    answer = benchmark.pedantic(entry.call, rounds=rounds)
    try:
        case.check(entry.read(answer))
    except AssertionError:
        if not contender.startswith(("peer_", "script_")):
            raise
        score["remark"] = "less accurate"
    score["seconds"] = entry.own_seconds(answer) if entry.own_seconds else benchmark.stats.stats.median
