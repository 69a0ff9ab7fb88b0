"""Columns of text as a table for a terminal or a notebook. Whatever a name holds, it stays text."""

import html
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

Columns = Mapping[str, Sequence[str]]


class Table(NamedTuple):
    """Columns of text, with lines above and below them. The columns in ``left`` are flush left."""

    notes: Sequence[str]
    columns: Columns
    footer: Sequence[str] = ()
    left: Collection[str] = ("Player",)

    def as_text(self) -> str:
        return "\n".join([*map(printable, self.notes), *aligned(self.columns, self.left), *self.footer])

    def as_html(self) -> str:
        return _as_html(self.columns, [*self.notes, *self.footer])


def printable(name: object) -> str:
    """Spell out control characters, which a terminal would obey, and any other that does not print."""
    text = str(name)
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\xa0\u200c\u200d" else c.encode("unicode_escape").decode() for c in text
    )


def aligned(columns: Columns, left: Collection[str] = ("Player",)) -> list[str]:
    """Return the header and the rows, with the columns in ``left`` flush left and the others flush right."""
    padded = []
    for heading, cells in columns.items():
        texts = [printable(text) for text in (heading, *cells)]
        widths = [_width(text) for text in texts]
        widest = max(widths)
        gaps = [" " * (widest - width) for width in widths]
        padded.append([text + gap if heading in left else gap + text for text, gap in zip(texts, gaps, strict=True)])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _as_html(columns: Columns, notes: Sequence[str]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(printable(cell))}</{tag}>" for cell in cells) + "</tr>"

    caption = "<br>".join(html.escape(printable(note)) for note in notes)
    body = "".join(row("td", cells) for cells in zip(*columns.values(), strict=True))
    # These classes keep MathJax from reading a name with dollar signs as a formula.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return (
        f"{opening}<caption>{caption}</caption><thead>{row('th', list(columns))}</thead><tbody>{body}</tbody></table>"
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
