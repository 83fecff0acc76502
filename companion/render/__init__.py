"""The shapes that views are made of, each with a text form and an escaped HTML form.

JupyterLab strips style sheets and theme colours from a notebook that is not yet trusted. So styles
are inline, text inherits its colour, and tints are translucent enough for a light or a dark page.
"""

import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from companion.render.text import padded, printable, width, wrapped

TINT = "rgba(255,190,0,0.18)"
RULE = "1px solid rgba(128,128,128,0.35)"
_CELL = f"text-align:left;vertical-align:top;padding:4px 10px;border-bottom:{RULE}"
_WRAP = "white-space:pre-wrap;overflow-wrap:anywhere;background:transparent"
_TEXT_WIDTH = 72


class View(ABC):
    @abstractmethod
    def as_text(self) -> str: ...

    @abstractmethod
    def as_html(self) -> Markup: ...

    def __str__(self) -> str:
        return printable(self.as_text())

    def _repr_mimebundle_(self, **_: object) -> Any:
        return {"text/plain": str(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        # Without these classes, two prices with dollar signs are typeset as a formula.
        return printable(f'<div class="mathjax_ignore tex2jax_ignore">{self.as_html()}</div>')


class Composed(View):
    """A view that lays itself out with simpler ones, so that its two forms cannot disagree."""

    @abstractmethod
    def layout(self) -> View: ...

    def as_text(self) -> str:
        return self.layout().as_text()

    def as_html(self) -> Markup:
        return self.layout().as_html()


@dataclass(frozen=True)
class Note(View):
    text: str
    strong: bool = False

    def as_text(self) -> str:
        return printable(self.text)

    def as_html(self) -> Markup:
        style = f"margin:8px 0 4px;{_WRAP}" + (";font-weight:bold" if self.strong else "")
        return Markup('<div style="{}">{}</div>').format(style, self.text)


@dataclass(frozen=True)
class Code(View):
    text: str

    def as_text(self) -> str:
        return printable(self.text)

    def as_html(self) -> Markup:
        style = f"margin:8px 0;font-family:monospace;{_WRAP}"
        return Markup('<div style="{}">{}</div>').format(style, self.text)


@dataclass(frozen=True)
class Table(View):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    tinted: frozenset[int] = frozenset()
    """Rows to draw the eye to. Say why in a column as well: colour never carries a fact alone."""

    def as_text(self) -> str:
        rows = [[wrapped(c, _TEXT_WIDTH) for c in row] for row in (self.header, *self.rows) if row]
        columns = zip(*rows, strict=True)
        widths = [max(width(line) for cell in column for line in cell) for column in columns]
        lines = []
        for row in rows:
            for depth in range(max(map(len, row))):
                parts = (cell[depth] if depth < len(cell) else "" for cell in row)
                lines.append("  ".join(map(padded, parts, widths)).rstrip())
        return "\n".join(lines)

    def as_html(self) -> Markup:
        head = Markup().join(
            Markup('<th style="{}">{}</th>').format(_CELL, title) for title in self.header
        )
        body = Markup().join(
            Markup('<tr style="background:{}">{}</tr>').format(
                TINT if index in self.tinted else "transparent", Markup().join(map(_cell, row))
            )
            for index, row in enumerate(self.rows)
        )
        return Markup(
            '<table style="border-collapse:collapse;table-layout:auto;margin:0 0 8px;'
            'font-size:1em"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>'
        ).format(head, body)


@dataclass(frozen=True)
class Folded(View):
    """A part that the reader opens with a click."""

    title: str
    content: View

    def as_text(self) -> str:
        return f"{printable(self.title)}\n{textwrap.indent(self.content.as_text(), '  ')}"

    def as_html(self) -> Markup:
        return Markup(
            '<details style="margin:4px 0"><summary style="cursor:pointer">{}</summary>{}</details>'
        ).format(self.title, self.content.as_html())


@dataclass(frozen=True)
class Stack(View):
    parts: Sequence[View]

    def as_text(self) -> str:
        return "\n\n".join(part.as_text() for part in self.parts)

    def as_html(self) -> Markup:
        return Markup().join(part.as_html() for part in self.parts)


@dataclass(frozen=True)
class Diagram:
    """A Mermaid picture, and the same facts in words for wherever it cannot be drawn."""

    mermaid: str
    text: str
    svg: str | None = field(default=None, kw_only=True, repr=False)
    """Shown instead, where Mermaid's drawing would be too small to read."""

    def __str__(self) -> str:
        return printable(self.text)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        picture = {"image/svg+xml": self.svg} if self.svg else {"text/vnd.mermaid": self.mermaid}
        return picture | {"text/plain": str(self)}


def mermaid_text(text: str) -> str:
    """`text` with everything that Mermaid could take for syntax written as a character code."""
    one_line = printable(" ".join(text.split()))
    coded = "".join(c if c.isalnum() or c in " .,?" else f"#{ord(c)};" for c in one_line)
    # Even inside quotes, Mermaid takes "direction TB" for a directive.
    return coded.replace("direction ", "direction#32;") or "#160;"


def flowchart_text(text: str) -> str:
    """A flowchart looks for formulas ($$), icons (fa:fa-car) and line breaks after decoding."""
    return re.sub("#36;|#58;(?=fa)|#92;", r"\g<0><span></span>", mermaid_text(text))


def _cell(text: str) -> Markup:
    # A short label stays on one line, which leaves the width to the cells that need it.
    short = max(map(width, text.splitlines()), default=0) <= 24
    style = f"{_CELL};{'white-space:pre' if short else _WRAP}"
    return Markup('<td style="{}">{}</td>').format(style, text)
