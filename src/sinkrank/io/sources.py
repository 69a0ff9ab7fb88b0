"""Where bytes come from, and how they become text. Every reader starts here."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError
from sinkrank.extras import require

Readable = str | os.PathLike[str] | IO[bytes]

BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 12
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class Source(NamedTuple):
    """An open input. ``suffix`` is its extension in lower case, without a dot or ``.gz``; ``head`` its first bytes."""

    stream: IO[bytes]
    name: str
    suffix: str
    head: bytes
    encoding: str | None = None
    sheet: str | None = None
    unranked: str | None = None

    def size(self) -> int:
        """The length of a plain file, and 0 for anything else."""
        is_file = isinstance(getattr(self.stream, "raw", None), io.FileIO)
        return os.fstat(self.stream.fileno()).st_size if is_file else 0

    def seekable_stream(self) -> IO[bytes]:
        """The stream itself or, for a pipe or a compressed file, a copy in memory."""
        return self.stream if self.stream.seekable() else io.BytesIO(self.stream.read())


@contextmanager
def open_source(path: Readable, encoding: str | None = None, sheet: str | None = None) -> Iterator[Source]:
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
            stream, name = path, str(getattr(path, "name", "the input"))
        else:
            raise InputError(f"path must be a path, '-' or a file opened in binary mode, not {type(path).__name__}")
        try:
            head, stream = _peek(stream, can_seek=stream.seekable())
            if head.startswith(b"\x1f\x8b"):
                head, stream = _peek(stack.enter_context(gzip.GzipFile(fileobj=stream)), can_seek=False)
            suffix = os.path.splitext(name.lower().removesuffix(".gz"))[1][1:]
            yield Source(stream, name, suffix, head, encoding, sheet)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{name}: the file is damaged or cut short ({error})") from None
        except UnicodeError as error:
            raise InputError(f"{name}: {error}; name the encoding with encoding= (--encoding)") from None
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def utf8_blocks(source: Source) -> Iterator[bytes]:
    """The source as UTF-8, some megabytes at a time. A block may end in the middle of a line or of a character.

    What is UTF-8 already passes as it is, and is checked where it is decoded.
    """
    blocks = iter(lambda: source.stream.read(BLOCK_BYTES), b"")
    for block in blocks:
        if source.encoding is None and block.isascii() and b"\0" not in block:
            yield block
            continue
        block += source.stream.readline(BLOCK_BYTES)
        if (encoding := _encoding(block, source.encoding)) in ("utf-8", "utf-8-sig"):
            yield block.removeprefix(codecs.BOM_UTF8)
            yield from blocks
        else:
            texts = codecs.iterdecode(chain([block], blocks), encoding)
            yield next(texts, "").removeprefix("\ufeff").encode()
            yield from map(str.encode, texts)


def utf8_whole(source: Source) -> memoryview:
    """All of the source as UTF-8. NumPy asks for huge pages, which fill far sooner than those of ``bytes``."""
    whole, size = np.empty(source.size(), np.uint8), 0
    for block in utf8_blocks(source):
        if size + len(block) > len(whole):
            whole, earlier = np.empty(2 * (size + len(block)), np.uint8), whole[:size]
            whole[:size] = earlier
        whole[size : size + len(block)] = np.frombuffer(block, np.uint8)
        size += len(block)
    return whole[:size].data


def _encoding(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        chardet = require("chardet", "files", "reading text")
        encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("this is not text; if it is, name its encoding with encoding= (--encoding)")
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"encoding={encoding!r} (--encoding) is unknown; try 'utf-8' or 'cp1250'") from None


def _peek(stream: Any, can_seek: bool) -> tuple[bytes, Any]:
    """Return the first bytes, and a stream that still has them."""
    head = stream.read(_HEAD_BYTES)
    if can_seek:
        stream.seek(-len(head), os.SEEK_CUR)
        return head, stream
    return head, io.BufferedReader(_Rejoined(head, stream))


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
