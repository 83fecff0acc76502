"""A picture of the objects that two agents both hold, so that a change to one reaches the other."""

import dataclasses
import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, get_origin

from agents import Agent, ModelSettings

from companion.render import Diagram, flowchart_text
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.render.text import clipped
from companion.render.values import describe, given_settings

_MOST_NAMES, _LONGEST_NAME = 6, 40


@dataclass(frozen=True)
class Shared:
    field: str
    whole: bool
    """True if the field's value is one object. False if there are two with entries in common."""
    entries: tuple[str, ...]


@dataclass(frozen=True)
class Sharing(Diagram):
    shared: tuple[Shared, ...]


def show_sharing(a: Agent[Any], b: Agent[Any]) -> Sharing:
    """The objects that two agents both hold, so that a change through one reaches the other.

    Strings, numbers, functions and types are left out: nobody changes those in place.
    """
    for agent in (a, b):
        if not isinstance(agent, Agent):
            raise CompanionError(
                tr("show_sharing takes two Agents, not {type}.", type=type(agent).__name__)
            )
    shared = tuple(_shared(a, b))
    names = clipped(a.name, _LONGEST_NAME), clipped(b.name, _LONGEST_NAME)
    return Sharing(_mermaid(names, shared), _text(names, shared), shared)


def _shared(a: Agent[Any], b: Agent[Any]) -> Iterator[Shared]:
    for field in dataclasses.fields(Agent):
        mine, theirs = getattr(a, field.name), getattr(b, field.name)
        if mine is theirs and _changeable(mine):
            yield Shared(field.name, True, tuple(_contents(mine)))
            continue
        held = {id(each) for _, each in _entries(theirs) if _changeable(each)}
        if common := tuple(name for name, each in _entries(mine) if id(each) in held):
            yield Shared(field.name, False, common)


def _changeable(value: Any) -> bool:
    fixed = isinstance(value, str | int | float | tuple | type | None)
    return not (fixed or inspect.isroutine(value) or get_origin(value))


def _entries(value: Any) -> list[tuple[str, Any]]:
    match value:
        case list():
            return [(describe(each), each) for each in value]
        case dict():
            return [(str(key), each) for key, each in value.items()]
        case ModelSettings():
            return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    return []


def _contents(value: Any) -> list[str]:
    if isinstance(value, ModelSettings):
        return given_settings(value)
    return (
        [name for name, _ in _entries(value)]
        if isinstance(value, list | dict)
        else [describe(value)]
    )


def _text(names: tuple[str, str], shared: tuple[Shared, ...]) -> str:
    if not shared:
        return tr("{a} and {b} share nothing that can change.", a=names[0], b=names[1])
    lines = [tr("{a} and {b} share:", a=names[0], b=names[1])]
    for each in shared:
        entries = ", ".join(_few(each.entries)) or tr("empty")
        if each.whole:
            how = tr("one object ({entries})", entries=entries)
        else:
            how = tr("one each, but both hold ({entries})", entries=entries)
        lines.append(f"  {each.field}: {how}")
    return "\n".join(lines)


def _mermaid(names: tuple[str, str], shared: tuple[Shared, ...]) -> str:
    lines = [
        "flowchart LR",
        *(f'{id}(["{flowchart_text(n)}"])' for id, n in zip("ab", names, strict=True)),
    ]
    # A longer link steps over the column of own lists, which keeps what is shared in the middle.
    link = "===" if all(each.whole for each in shared) else "===="
    for number, each in enumerate(each for each in shared if each.entries):
        if each.whole:
            box = _box(tr("shared: {field}", field=each.field), _few(each.entries))
            lines.append(f"a {link} s{number}{box}:::shared {link} b")
        else:
            title = flowchart_text(tr("own {field}", field=each.field))
            own, box = f'["{title}"]', _box(tr("shared"), _few(each.entries))
            lines.append(
                f"a --- a{number}{own} === s{number}{box}:::shared === b{number}{own} --- b"
            )
    if empty := [each.field for each in shared if not each.entries]:
        box = _box(tr("shared, empty so far"), empty)
        lines.append(f"a {link} empty{box}:::shared {link} b")
    if not shared:
        nothing = flowchart_text(tr("nothing shared"))
        lines.append(f'a ~~~ none["{nothing}"] ~~~ b')
    return "\n    ".join([*lines, "classDef shared fill:#ffbe002e,stroke:#c90"])


def _box(title: str, lines: Iterable[str]) -> str:
    return f'["<b>{flowchart_text(title)}</b><br>{"<br>".join(map(flowchart_text, lines))}"]'


def _few(names: tuple[str, ...]) -> list[str]:
    rest = len(names) - _MOST_NAMES
    more = [tr("and {count:,} more", count=rest)] if rest > 0 else []
    return [*(clipped(name, _LONGEST_NAME) for name in names[:_MOST_NAMES]), *more]
