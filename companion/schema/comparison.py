"""Pydantic's schema beside the one that the SDK sends, with the differences marked."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from typing import Any

from markupsafe import Markup

from companion.render import RULE, TINT, View
from companion.render.messages import tr
from companion.render.text import clipped, padded, printable, width

_MOST_LINES, _LONGEST_LINE = 300, 200
_SIDE = Markup(
    '<div style="flex:1;min-width:0;padding:0 6px;white-space:pre-wrap;overflow-wrap:anywhere;'
    'background:{}">{}</div>'
)


@dataclass(frozen=True)
class Comparison(View):
    pydantic: dict[str, Any] | None
    sent: dict[str, Any] | None

    def rows(self) -> list[tuple[str, str]]:
        left, right = _shown(self.pydantic), _shown(self.sent)
        if not (left and right):
            left, right = (
                [f"  {line}" for line in side or [tr("(none)")]] for side in (left, right)
            )
            return list(zip_longest(left, right, fillvalue=""))
        # Indentation is left out of the comparison, or the envelope would change every line.
        bare = ([line.strip(" ,") for line in side] for side in (left, right))
        rows: list[tuple[str, str]] = []
        for tag, a, b, c, d in SequenceMatcher(None, next(bare), next(bare), False).get_opcodes():
            gone, new = "  " if tag == "equal" else "-+"
            old_lines = (f"{gone} {line}" for line in left[a:b])
            rows += zip_longest(old_lines, (f"{new} {line}" for line in right[c:d]), fillvalue="")
        return rows

    def as_text(self) -> str:
        rows = [_header(), *self.rows()]
        columns = min(60, max(width(left) for left, _ in rows))
        return "\n".join(f"{padded(left, columns)}  {right}".rstrip() for left, right in rows)

    def as_html(self) -> Markup:
        row = Markup('<div style="display:flex;{}">{}{}</div>')
        head = row.format(f"font-weight:bold;border-bottom:{RULE}", *map(_side, _header()))
        body = Markup().join(row.format("", *map(_side, sides)) for sides in self.rows())
        return Markup('<div style="font-family:monospace;font-size:0.9em">{}</div>').format(
            head + body
        )


def _header() -> tuple[str, str]:
    return "  " + tr("Pydantic's schema (- removed)"), "  " + tr("What the SDK sends (+ added)")


def _side(line: str) -> Markup:
    return _SIDE.format(TINT if line.startswith(("+", "-")) else "transparent", line)


def _shown(schema: dict[str, Any] | None) -> list[str]:
    lines = [] if schema is None else list(islice(_lines(schema), _MOST_LINES + 1))
    if len(lines) > _MOST_LINES:
        lines[-1] = tr("... (only the first {count} lines are shown)", count=_MOST_LINES)
    return [printable(clipped(line, _LONGEST_LINE)) for line in lines]


def _lines(value: Any, label: str = "", end: str = "", indent: str = "") -> Iterator[str]:
    """Indented JSON, made lazily, in which a list of plain values takes one line."""
    if len(indent) > _LONGEST_LINE:
        yield "..."
        return
    if isinstance(value, dict) and value:
        brackets, parts = "{}", [(f"{_json(key)}: ", each) for key, each in value.items()]
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        brackets, parts = "[]", [("", each) for each in value]
    else:
        yield f"{indent}{label}{_json(value)}{end}"
        return
    yield f"{indent}{label}{brackets[0]}"
    for number, (key, each) in enumerate(parts, 1):
        yield from _lines(each, key, "," if number < len(parts) else "", f"{indent}  ")
    yield f"{indent}{brackets[1]}{end}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda each: type(each).__name__)
