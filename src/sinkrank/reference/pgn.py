"""The PGN scanner, on a whole file, one token at a time."""

import re
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(
    rb"""
    (?P<newline> \n )
    | (?P<space> [\0-\x20] )
    | \[ [ \t\n]* (?P<name> \w[-\w+\#=:]*+ ) [ \t\n]*
      " (?P<value> (?: \\[\\"] | [^"\n] | "(?![ \t\n]*\]) )*+ ) " [ \t\n]* \]
    | (?P<broken> \[ [^\]\n]* \]? )
    | (?P<comment> \{ [^}]* \}? )
    | (?P<remark> (?: ; | (?<![^\n])% ) [^\n]* )
    | (?P<ending> \* | (?<![-/\w]) (?: 1-0 | 0-1 | 1/2-1/2 ) (?![-/\w]) )
    | (?P<move> . )
    """,
    re.VERBOSE,
)
_LOST_BRACE = re.compile(rb'\n\[White ".*\{', re.DOTALL)
_NAME = re.compile(rb"\[[ \t\n]*([-\w+#=:]*)")
_WANTED = (b"White", b"Black", b"Result", b"Termination")


@dataclass
class _Game:
    line: int = 0  # of the first tag, or 0 if there has been none
    tags: dict[bytes, bytes] = field(default_factory=dict)
    has_movetext: bool = False
    has_moves: bool = False
    comment: bytes | None = None
    depth: int = 0


def scan(text: bytes) -> list[tuple[Any, ...]]:
    """List the games in linear time. A broken tag among those wanted, or an unclosed comment, raises ``ValueError``.

    Each has its White, Black, Result and Termination tags; the first line of its first comment, or ``None`` if it
    has moves; the result that ends its moves; and its line.

    >>> scan(b'[Black "Bo"] [White "Ann"] 1. e4 {or 0-1} 1-0')
    [(b'Ann', b'Bo', b'', b'', None, '1-0', 1)]
    """
    found: list[tuple[Any, ...]] = []
    game, line, last_line, gap_line = _Game(), 1, 1, 1
    since_gap: list[bytes] = []

    def end(ending: str = "*") -> _Game:
        if game.line or ending != "*":
            comment = None if game.has_moves else game.comment or b""
            found.append((*(game.tags.get(name, b"") for name in _WANTED), comment, ending, game.line or line))
        return _Game()

    for token in _TOKEN.finditer(re.sub(rb"\r\n?", b"\n", text)):
        kind, word = token.lastgroup, token[0]
        is_broken = kind == "broken" and (named := _NAME.match(token.string, token.start())) and named[1] in _WANTED
        if is_broken or (kind == "comment" and (not word.endswith(b"}") or _LOST_BRACE.search(word))):
            raise ValueError(f"line {line} has a broken tag or an unclosed comment")
        if kind == "value":
            name = token["name"]
            game = end() if game.has_movetext else game
            if not game.line or line > last_line + 1 or name in since_gap:
                since_gap, gap_line = [], line
            if name in game.tags:
                moved = {other: game.tags.pop(other) for other in since_gap}
                game = end()
                game.tags = moved
            game.line = game.line or gap_line
            if name in _WANTED:
                game.tags[name] = token["value"]
                since_gap.append(name)
        elif kind == "comment" and game.comment is None:
            game.comment = word[1:-1].partition(b"\n")[0]
        elif kind == "ending" and game.depth == 0:
            game = end(word.decode())
        elif kind in ("move", "ending"):
            game.has_moves |= word.isalpha()
            game.has_movetext, game.depth = True, max(0, game.depth + (word == b"(") - (word == b")"))
        line += word.count(b"\n")
        last_line = last_line if kind in ("newline", "space") else line
    end()
    return found
