"""Where a report goes. No file is replaced until every one has been written in full, and an input never is."""

import errno
import os
import secrets
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from sinkrank.cli.messages import say
from sinkrank.cli.report import WRITERS, Report, as_table
from sinkrank.errors import InputError

FORMAT_BY_SUFFIX = {"csv": "csv", "json": "json", "md": "markdown", "markdown": "markdown"}


def suffix_of(path: str) -> str:
    return Path(path).suffix[1:].lower()


def check_destinations(args: Namespace) -> None:
    """Refuse, before any work is done, a file that cannot be written or that is also read."""
    options = vars(args)
    inputs = [*options.get("files", ()), *(options.get(name) for name in ("file", "row_sums", "col_sums"))]
    taken: dict[str, str] = {}
    for name in ("output", "plot", "scaled"):
        if (path := options.get(name)) is None or (name, path) == ("output", "-"):
            continue
        target = os.path.realpath(path)
        if any(_is_same_file(source, path) for source in inputs if isinstance(source, str)):
            raise InputError(f"--{name} {path} would overwrite the input; choose another name")
        if taken.setdefault(target, name) != name:
            raise InputError(f"--{taken[target]} and --{name} both name {path}")
        if os.path.isdir(target) or path.endswith(os.sep):
            raise InputError(f"--{name} needs the name of a file, but {path!r} is a directory")
        if not os.path.exists(path) and not os.path.isdir(os.path.dirname(target)):
            raise InputError(f"--{name} {path}: there is no directory {os.path.dirname(target)}")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


def deliver(report: Report, args: Namespace) -> None:
    path = None if args.output == "-" else args.output
    form = args.format or FORMAT_BY_SUFFIX.get(suffix_of(path or ""), "table")
    with ExitStack() as stack:
        for other_path, write in report.files.items():
            write(stream := stack.enter_context(_replacing(other_path)))
            stream.flush()
        if path is not None:
            stack.enter_context(_replacing(path)).write(WRITERS[form](report).encode())
    if form == "csv" or path is not None:
        for note in report.notes:
            say(note)
    if path is None:
        encoding = (sys.stdout.encoding or "utf-8") if form == "table" or sys.stdout.isatty() else "utf-8"
        _print(as_table(report, encoding) if form == "table" else WRITERS[form](report), encoding)


def _print(text: str, encoding: str) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        data = memoryview(text.encode(encoding, "backslashreplace"))
        while data:  # an unbuffered stream may take only a part
            data = data[sys.stdout.buffer.write(data) :]
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """Write beside the file and then take its place, keeping its permissions and any symbolic link to it."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay one
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".sinkrank-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename is None or os.fspath(error.filename) == str(draft):
            error.filename = path
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_same_file(source: str, path: str) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(os.path.expanduser(source))
        return os.path.isfile(path) and os.path.samestat(status, os.stat(path))
    except (OSError, ValueError):
        return False
