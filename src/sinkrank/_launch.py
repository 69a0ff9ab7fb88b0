"""Ctrl-C while the command is still being imported.

The package imports this first. The command cannot catch anything before the package has loaded, and a
``KeyboardInterrupt`` inside NumPy's import would come out as an ``ImportError``. In other programs this does nothing.
"""

import os
import signal
import sys

INTERRUPTED = 130  # as a shell reports SIGINT


def _is_command() -> bool:
    """While ``python -m`` looks for its module, ``sys.argv`` starts with ``-m`` in the place of that name."""
    program = sys.orig_argv[-len(sys.argv)].removeprefix("-m") if sys.argv[:1] == ["-m"] else "".join(sys.argv[:1])
    return os.path.basename(program).removesuffix(".exe") == "sinkrank"


def _leave(*_: object) -> None:
    os.write(2, b"sinkrank: interrupted\n")
    os._exit(INTERRUPTED)


def hand_over() -> None:
    """Let Ctrl-C raise ``KeyboardInterrupt`` again, now that the command will catch it."""
    if signal.getsignal(signal.SIGINT) is _leave:
        signal.signal(signal.SIGINT, signal.default_int_handler)


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _leave)
