"""Where a report goes. No file is replaced until every one has been written in full, and an input never is."""

import errno
import os
import secrets
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sinkrank.cli.arguments import PICTURE_SUFFIXES, suffix_of
from sinkrank.cli.messages import say
from sinkrank.errors import InputError
from sinkrank.extras import require
from sinkrank.report.formats import WRITERS, FileWriter, Report, as_table

FORMAT_BY_SUFFIX = {"csv": "csv", "json": "json", "md": "markdown", "markdown": "markdown"}
INPUT_FILES = ("file", "row_sums", "col_sums", "rename", "fixtures", "initial")
PAGE_SUFFIXES = ("htm", "html")
# Under these names a plain table would be unreadable, or its names would be taken for markup or formulas.
OTHER_FORMATS = (
    "xml", "tsv", "xls", "xlsx", "ods", "jsonl", "parquet", "gz", "mtx", "npy", "npz",
    *PICTURE_SUFFIXES, *PAGE_SUFFIXES,
)  # fmt: skip


def picture(path: str | None, draw: Callable[[], Any]) -> dict[str, FileWriter]:
    """The entry of ``Report.files`` for ``--plot``, if that was given."""
    return {} if path is None else {path: partial(draw().savefig, format=suffix_of(path), dpi=120, bbox_inches="tight")}


def format_of(args: Namespace) -> str:
    """As given, or else by the name of the output. The commands that can write a web page are those with a title."""
    suffix = suffix_of(args.output or "")
    is_page = suffix in PAGE_SUFFIXES and "title" in args
    form: str = args.format or ("html" if is_page else FORMAT_BY_SUFFIX.get(suffix, "table"))
    return form


def check_destinations(args: Namespace) -> None:
    """Refuse, before any work is done, a file that cannot be written or that is also read."""
    options = vars(args)
    if options.get("plot"):
        require("matplotlib", "plot", "--plot")
    if format_of(args) == "html":
        require("jinja2", "html", "a web page")
    elif options.get("title") is not None:
        raise InputError("--title heads a web page; add -o FILE.html")
    inputs = [*options.get("files", ()), *map(options.get, INPUT_FILES)]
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
    if args.format is None and format_of(args) == "table" and (suffix := suffix_of(args.output or "")) in OTHER_FORMATS:
        raise InputError(f"--output cannot write .{suffix}; end the name in .csv, .json, .md or .txt, or give --format")


def deliver(report: Report, args: Namespace) -> None:
    path = None if args.output == "-" else args.output
    form = format_of(args)
    files = dict(report.files)
    if path is not None:
        files[path] = lambda stream: stream.write(WRITERS[form](report).encode())
    with ExitStack() as stack:
        for destination, write in files.items():
            stack.enter_context(_drafted(destination, write))
    if form in ("csv", "html") or path is not None:
        for note in report.notes:
            say(note)
    if path is None:
        encoding = (sys.stdout.encoding or "utf-8") if form == "table" or sys.stdout.isatty() else "utf-8"
        _print(as_table(report, encoding) if form == "table" else WRITERS[form](report), encoding)


def _print(text: str, encoding: str) -> None:
    if not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(text)
        return
    data = memoryview(text.encode(encoding, "backslashreplace"))
    try:
        sys.stdout.flush()
        while data:  # an unbuffered stream may take only a part
            data = data[sys.stdout.buffer.write(data) :]
        sys.stdout.flush()
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:  # or Python's own flush at exit would fail again, aloud
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if os.name == "nt" and error.errno == errno.EINVAL:  # as Windows reports a pipe whose reader has left
            raise BrokenPipeError from error
        raise


@contextmanager
def _drafted(path: str, write: FileWriter) -> Iterator[None]:
    """Write a draft beside the file, to take its place on a clean exit. Permissions and symbolic links are kept."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay one
        with open(path, "wb") as stream:
            write(stream)
        yield
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".sinkrank-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            write(stream)
            stream.flush()
            os.fsync(stream.fileno())
        yield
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
