"""Standard error: errors, warnings and progress."""

import os
import re
import sys
import threading
import time
from typing import Self

from sinkrank.data.tabular.options import flag
from sinkrank.report.text import printable

PATIENCE = 2.0  # seconds of work before progress is shown
LOG_INTERVAL = 30.0  # seconds between lines of progress, where they cannot overwrite each other

# The library words its advice for Python. A keyword becomes the flag of the same name, unless its flags follow it in
# brackets, or it is among these phrases.
SHELL_WORDS = {
    'method="bootstrap"': "--interval-method bootstrap",
    "stationary_classes": "--classes",
    "transpose it, as in P.T": "give --transpose",
}
KEYWORDS_THEN_FLAGS = re.compile(r"\w+=(?:True|False)?(?: and \w+=)* \((--[\w-]+(?:, --[\w-]+)*)\)")
KEYWORD = re.compile(r'(?<!\S)([a-z_]+)=(?:True\b|"(\w+)")')
QUOTED = re.compile(r"""(?<![\w=])('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")  # a name or a cell of the user's


def say(message: str) -> None:
    print(f"sinkrank: {printable(message)}", file=sys.stderr, flush=True)


def explained(problem: BaseException | str) -> str:
    """Word an error, a warning or a reading for someone at a shell."""
    if isinstance(problem, MemoryError):
        return "there is not enough memory"
    if isinstance(problem, OSError) and problem.strerror:
        return problem.strerror if problem.filename is None else f"{os.fsdecode(problem.filename)}: {problem.strerror}"
    if isinstance(problem, Warning) and re.match(r"Glyph \d+ .* missing from", str(problem)):
        return "the picture's font lacks some letters of the names; set font.family in a matplotlibrc"
    parts = QUOTED.split(str(problem))
    parts[::2] = map(_with_flags, parts[::2])
    return "".join(parts)


def _with_flags(message: str) -> str:
    message = KEYWORDS_THEN_FLAGS.sub(lambda found: found[1].replace(", ", " and "), message)
    for python, shell in SHELL_WORDS.items():
        message = message.replace(python, shell)
    return KEYWORD.sub(lambda found: f"{flag(found[1])} {found[2] or ''}".rstrip(), message)


class Progress:
    """Names the current ``stage`` and the time spent, once the work has proved long. A terminal gets one live line."""

    def __init__(self) -> None:
        self.stage = "working"
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._thread.join()

    def _show(self) -> None:
        began, is_live, width = time.monotonic(), sys.stderr.isatty(), 0
        pause = PATIENCE if is_live else LOG_INTERVAL
        while not self._finished.wait(pause):
            line = f"{printable(self.stage)[:56]} ({time.monotonic() - began:.0f} s)"
            if is_live:
                pause, width = 0.25, max(width, len(line))
                print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            else:
                say(line)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
