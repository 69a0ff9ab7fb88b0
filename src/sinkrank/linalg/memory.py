"""How much memory is to be had. Linux grants more than there is, and ends the process that then touches it."""

import math
from contextlib import suppress
from pathlib import Path

ALWAYS_THERE = 50_000_000  # bytes, for which it is not worth asking
SHARE = 0.8  # of what is free; the rest is for working space


def has_memory(n_bytes: float) -> bool:
    return n_bytes <= ALWAYS_THERE or n_bytes <= SHARE * free_memory()


def require_memory(n_bytes: float, purpose: str) -> None:
    """Raise ``MemoryError`` now, rather than be ended by the system halfway."""
    if not has_memory(n_bytes):
        raise MemoryError(f"{purpose} needs {n_bytes / SHARE / 1e9:.2g} GB, but {free_memory() / 1e9:.2g} GB are free")


def free_memory(root: Path = Path("/")) -> float:
    """The least of what the machine, the container and the limit on address space leave. Infinite if none is known."""
    system, group = root / "proc", root / "sys/fs/cgroup"
    # Cached files count towards a container's use, but give way on demand.
    in_use = _number(group / "memory.stat", "anon ", 0), _number(group / "memory/memory.stat", "total_rss ", 0)
    return min(
        1024 * _number(system / "meminfo", "MemAvailable:"),
        _number(group / "memory.max") - in_use[0],
        _number(group / "memory/memory.limit_in_bytes") - in_use[1],
        _number(system / "self/limits", "Max address space") - 1024 * _number(system / "self/status", "VmSize:", 0),
    )


def _number(path: Path, label: str = "", default: float = math.inf) -> float:
    """The number after the label that starts a line. "max" and "unlimited" give the default, as no such file does."""
    with suppress(OSError, ValueError, IndexError):
        for line in path.read_text(errors="replace").splitlines():
            if line.startswith(label):
                return float(line.removeprefix(label).split()[0])
    return default
