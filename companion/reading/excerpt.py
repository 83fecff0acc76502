"""Show a piece of the installed SDK's source, and cite it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from companion.reading import sdk_version
from companion.reading.highlight import highlighted
from companion.reading.symbols import SourceNotFound, Symbol, find
from companion.render import RULE, TINT, View
from companion.render.messages import tr

REPOSITORY = "https://github.com/openai/openai-agents-python"


@dataclass(frozen=True, repr=False)
class Excerpt(View):
    """Its repr is the citation, which is all that a saved lesson keeps. `print` gives the code."""

    symbol: Symbol
    shown: range
    marked: frozenset[int] = frozenset()
    legend: str = ""
    """What a mark means, when it is more than "look here"."""

    @property
    def path(self) -> str:
        return self.symbol.path

    @property
    def first_line(self) -> int:
        return self.shown[0]

    @property
    def last_line(self) -> int:
        return self.shown[-1]

    @property
    def text(self) -> str:
        return "".join(self.symbol.lines[self._within_symbol])

    @property
    def fingerprint(self) -> str:
        """Of the whole definition, so that a change just outside the window is noticed too."""
        return hashlib.sha256("".join(self.symbol.lines).encode()).hexdigest()[:8]

    @property
    def url(self) -> str:
        lines = f"L{self.first_line}-L{self.last_line}"
        return f"{REPOSITORY}/blob/v{sdk_version.installed()}/src/{self.path}#{lines}"

    def __repr__(self) -> str:
        return f"{self.symbol.name} ({self._place}, fingerprint {self.fingerprint})"

    def as_text(self) -> str:
        numbered = zip(self.shown, self.text.split("\n"), strict=False)
        code = (f"{n:5} {'>' if n in self.marked else ' '} {line}".rstrip() for n, line in numbered)
        return "\n".join([repr(self), *code])

    def as_html(self) -> Markup:
        lines = [line for line in self.text.split("\n") if line.strip()]
        indent = min((len(line) - len(line.lstrip()) for line in lines), default=0)
        code = highlighted("".join(self.symbol.lines))[self._within_symbol]
        rows = (self._row(n, line, indent) for n, line in zip(self.shown, code, strict=True))
        whole = self.symbol.numbers
        notes = [tr("part of {count} lines", count=len(whole))] if self.shown != whole else []
        notes += [f"▶ {self.legend}"] if self.legend else []
        return Markup(
            '<div style="border:{rule};border-radius:4px;margin:4px 0">'
            '<div style="padding:4px 10px;border-bottom:{rule};overflow-wrap:anywhere">'
            "<b>{name}</b> · "
            '<a href="{url}" target="_blank" rel="noopener">{place}</a>{notes}</div>'
            '<div style="max-height:42em;overflow:auto;padding:4px 0;line-height:1.45;'
            "font-family:var(--jp-code-font-family,monospace);"
            'font-size:var(--jp-code-font-size,13px)">{rows}</div></div>'
        ).format(
            rule=RULE,
            name=self.symbol.name,
            url=self.url,
            place=self._place,
            notes="".join(f" · {note}" for note in notes),
            rows=Markup().join(rows),
        )

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        citation = (f"`{self.symbol.name}` · [`{self._place}`]({self.url}) · ") + tr(
            "fingerprint `{digest}` · *Run the cell to see the code.*", digest=self.fingerprint
        )
        data = {"text/plain": repr(self), "text/markdown": citation}
        return data | {"text/html": self._repr_html_()}, {"companion": {"unsaved": ["text/html"]}}

    @property
    def _place(self) -> str:
        return f"{self.path}:{self.first_line}-{self.last_line}"

    @property
    def _within_symbol(self) -> slice:
        offset = self.symbol.first_line
        return slice(self.shown.start - offset, self.shown.stop - offset)

    def _row(self, number: int, code: Markup, indent: int) -> Markup:
        marked = number in self.marked
        return Markup(
            '<div style="display:flex;background:{}"><span style="flex:none;white-space:pre;'
            'opacity:0.7;user-select:none">{:>5} <span style="display:inline-block;width:2ch">{}'
            '</span></span><span style="white-space:pre-wrap;overflow-wrap:anywhere">{}</span>'
            "</div>"
        ).format(
            TINT if marked else "transparent",
            number,
            "▶" if marked else "",
            Markup(re.sub(f"^(<span[^>]*>)? {{{indent}}}", r"\1", str(code))),
        )


def source(
    target: object,
    *,
    around: str | None = None,
    through: str | None = None,
    before: int | None = None,
    after: int | None = None,
    mark: str | Sequence[str] = (),
) -> Excerpt:
    """The SDK's own code for an object, or for a name such as "Agent.clone".

    `around` narrows it to the first line holding that text, with a few lines `before` and `after`.
    With `through`, the window runs from that line to the next one holding `through`. The lines that
    hold a text in `mark` are pointed at. Text that is not there is an error, so that a lesson
    cannot go on pointing at code that has gone.
    """
    symbol = find(target)
    shown = window(symbol, around, through, before, after)
    texts = [mark] if isinstance(mark, str) else list(mark)
    marked = {number for text in texts for number in _holding(symbol, text, shown)}
    if around and not through and not texts:
        marked = {_holding(symbol, around, symbol.numbers)[0]}
    return Excerpt(symbol, shown, frozenset(marked))


def window(
    symbol: Symbol, around: str | None, through: str | None, before: int | None, after: int | None
) -> range:
    whole = symbol.numbers
    if around is None and through is None:
        return whole
    first = last = _holding(symbol, around, whole)[0] if around else whole.start
    if through:
        last = _holding(symbol, through, range(first, whole.stop))[0]
    first -= max(0, (0 if through else 4) if before is None else before)
    last += max(0, (0 if through else 8) if after is None else after)
    return range(max(first, whole.start), min(last + 1, whole.stop))


def _holding(symbol: Symbol, text: str, numbers: range) -> list[int]:
    """The lines that hold `text`: those in code if there are any, or else the docstring's."""
    found = [n for n in numbers if text in symbol.lines[n - symbol.first_line]]
    if not found:
        raise SourceNotFound(
            tr(
                "{name} does not contain {text!r} in lines {first} to {last} of {path} "
                "(openai-agents {version}).",
                name=symbol.name,
                text=text,
                first=numbers[0],
                last=numbers[-1],
                path=symbol.path,
                version=sdk_version.installed(),
            )
        )
    return [n for n in found if n not in symbol.docstring] or found
