"""Where bytes come from, and how they become text. Every reader starts here."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from sinkrank.errors import InputError

Readable = str | os.PathLike[str] | IO[bytes]

BLOCK_BYTES = 1 << 21
MAX_LINE_BYTES = 1 << 26
_HEAD_BYTES = 1 << 12
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@dataclass
class Source:
    """An open input. ``suffix`` is its extension in lower case, without a dot or ``.gz``; ``head`` its first bytes.

    ``size`` is the length of a plain file, and 0 for anything else. ``encoding`` is the caller's, or else is set when
    the first byte beyond ASCII is read. The other fields are the keywords of ``read`` that concern only some formats.
    """

    stream: io.BufferedReader
    name: str
    suffix: str
    head: bytes
    size: int
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    quotes: bool | None = None

    def seekable_stream(self) -> IO[bytes]:
        """The stream itself or, for a pipe or a compressed file, a copy in memory."""
        can_seek = self.stream.seekable() and not isinstance(self.stream.raw, gzip.GzipFile)
        return self.stream if can_seek else io.BytesIO(self.stream.read())

    def with_encoding(self, reading: str) -> str:
        """Add the encoding to a note of how the source was read, unless it is UTF-8."""
        is_usual = self.encoding is None or self.encoding.startswith("utf-8")
        return reading if is_usual else f"{reading}; text in {self.encoding}"


@contextmanager
def open_source(path: Readable, **keywords: Any) -> Iterator[Source]:
    """Open a path, ``"-"`` for standard input, or a binary file object, and undo gzip.

    An ``InputError`` raised while it is open gets the source's name in front. A file that cannot be opened raises
    ``OSError`` as usual.
    """
    with ExitStack() as stack:
        stream: Any
        if isinstance(path, str) and path == "-":
            stream, name = sys.stdin.buffer, "standard input"
        elif isinstance(path, str | os.PathLike):
            stream, name = stack.enter_context(open(os.path.expanduser(path), "rb")), os.fspath(path)
        elif hasattr(path, "read") and not isinstance(path, io.TextIOBase):
            stream = path if hasattr(path, "readinto") else io.BytesIO(path.read())
            name = str(getattr(path, "name", "the input"))
        else:
            raise InputError(f"path must be a path, '-' or a file opened in binary mode, not {type(path).__name__}")
        with errors_named(name):
            head, buffered = _peek(stream, stack)
            if head.startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=buffered))
                head, buffered = _peek(stream, stack)
            is_file = isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable()
            size = os.fstat(stream.fileno()).st_size if is_file else 0
            suffix = os.path.splitext(name.lower().removesuffix(".gz"))[1][1:]
            yield Source(buffered, name, suffix, head, size, **keywords)


@contextmanager
def errors_named(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name}: the file is damaged or cut short ({error})") from None
    except UnicodeError as error:
        raise InputError(f"{name}: {error}; name the encoding with encoding= (--encoding)") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def utf8_blocks(source: Source, block_bytes: int | None = None) -> Iterator[bytes]:
    """The source as UTF-8, a block at a time. A block may end in the middle of a line or of a character.

    What is UTF-8 already passes as it is, and is checked where it is decoded.
    """
    blocks = iter(lambda: source.stream.read(block_bytes or BLOCK_BYTES), b"")
    for block in blocks:
        if source.encoding is None and block.isascii() and b"\0" not in block:
            yield block
            continue
        block += source.stream.readline(BLOCK_BYTES)
        source.encoding = _encoding(block, source.encoding)
        if source.encoding.startswith("utf-8"):
            yield block.removeprefix(codecs.BOM_UTF8)
            yield from blocks
        else:
            texts = codecs.iterdecode(chain([block], blocks), source.encoding)
            yield next(texts, "").removeprefix("\ufeff").encode()
            yield from map(str.encode, texts)


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the blocks at line feeds. Where there are none, carriage returns become them, as old Macs need."""
    unfinished: list[bytes | memoryview] = []
    for block in blocks:
        if b"\n" not in block:
            block = block[:-1].replace(b"\r", b"\n") + block[-1:]  # the last may be half of a Windows line end
        if end := block.rfind(b"\n") + 1:
            yield b"".join([*unfinished, memoryview(block)[:end]])
            unfinished = []
        unfinished.append(block[end:])
        if sum(map(len, unfinished)) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES:,} bytes, which is the limit")
    if any(unfinished):
        yield b"".join([*unfinished, b"\n"])


def _encoding(data: bytes, encoding: str | None) -> str:
    if encoding is None and b"\0" not in data and "\ufffd" not in codecs.utf_8_decode(data, "replace")[0]:
        return "utf-8"  # which spares most files the tenth of a second that chardet takes to load
    if encoding is None:
        import chardet

        encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("this is not text; if it is, name its encoding with encoding= (--encoding)")
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"encoding={encoding!r} (--encoding) is unknown; try 'utf-8' or 'cp1250'") from None


def _peek(stream: Any, stack: ExitStack) -> tuple[bytes, io.BufferedReader]:
    """Return the first bytes, and a stream that still has them. It leaves the given one open."""
    buffered = io.BufferedReader(stream, _HEAD_BYTES)
    stack.callback(buffered.detach)
    return buffered.peek(), buffered
