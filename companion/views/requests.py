"""What a scripted model was sent on each turn, and what changed from the turn before."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from agents.testing import ModelCall, ScriptedModel

from companion.render import Composed, Note, Stack, Table, View
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.render.values import given_settings
from companion.views.describe import describe_item

_LONGEST_ENTRY = 600


@dataclass(frozen=True)
class Part:
    name: str
    entries: tuple[str, ...]
    in_full: Any
    """What is compared between turns. The entries leave out such things as parameters' types."""


@dataclass(frozen=True)
class Turn(Composed):
    number: int
    parts: tuple[Part, ...]
    previous: tuple[Part, ...] = ()

    @property
    def changed(self) -> list[str]:
        return [
            now.name for now, then in zip(self.parts, self.previous, strict=False) if now != then
        ]

    def layout(self) -> View:
        title = Note(tr("Turn {number}", number=self.number), strong=True)
        if not self.previous:
            rows = [(_title(part), _listed(part.entries)) for part in self.parts if part.entries]
            return Stack([title, Table((), rows + self._summary(tr("not sent"), _is_empty))])
        pairs = zip(self.parts, self.previous, strict=True)
        changes = [_change(now, then) for now, then in pairs if now != then]
        same = self._summary(tr("same"), lambda p: p.entries and p.name not in self.changed)
        return Stack([title, Table((), changes + same, frozenset(range(len(changes))))])

    def _summary(self, label: str, wanted: Any) -> list[tuple[str, str]]:
        names = ", ".join(_title(part) for part in self.parts if wanted(part))
        return [(label, names)] if names else []


@dataclass(frozen=True)
class Requests(Composed):
    turns: tuple[Turn, ...]

    def layout(self) -> View:
        return Stack(self.turns) if self.turns else Note(tr("The model has not been called."))


def show_requests(model: ScriptedModel | Sequence[ModelCall]) -> Requests:
    """What a ScriptedModel was sent on each turn, and what changed from the turn before."""
    calls = model.calls if isinstance(model, ScriptedModel) else model
    if not isinstance(calls, Sequence) or not all(isinstance(call, ModelCall) for call in calls):
        kind = type(model).__name__
        raise CompanionError(
            tr("show_requests takes a ScriptedModel or its calls, not {type}.", type=kind)
        )
    sent = [(), *map(_parts, calls)]
    return Requests(tuple(Turn(n, sent[n], sent[n - 1]) for n in range(1, len(sent))))


def _parts(call: ModelCall) -> tuple[Part, ...]:
    items = [{"role": "user", "content": call.input}] if isinstance(call.input, str) else call.input
    tools = [
        (tool.name, getattr(tool, "params_json_schema", {}), getattr(tool, "description", ""))
        for tool in call.tools
        if hasattr(tool, "name")
    ]
    strays = tuple(
        tr("not a tool: {type}", type=type(t).__name__)
        for t in call.tools
        if not hasattr(t, "name")
    )
    handoffs = [(h.tool_name, h.input_json_schema, h.tool_description) for h in call.handoffs]
    output = call.output_schema
    schema = None if output is None or output.is_plain_text() else output.json_schema()
    shape: tuple[str, ...] = ()
    if output and schema is not None:
        strictness = tr("strict") if output.is_strict_json_schema() else tr("not strict")
        shape = (_signature(output.name(), schema, strictness),)
    instructions = call.system_instructions
    return (
        Part("instructions", () if instructions is None else (str(instructions),), instructions),
        Part("prompt", (json.dumps(call.prompt, default=str),) if call.prompt else (), call.prompt),
        Part("input", tuple(map(describe_item, items)), items),
        Part("tools", tuple(_signature(*tool) for tool in tools) + strays, tools),
        Part("handoffs", tuple(_signature(*handoff) for handoff in handoffs), handoffs),
        Part("output schema", shape, schema),
        Part("settings", tuple(given_settings(call.model_settings)), None),
    )


def _title(part: Part) -> str:
    """The rest are the names of the SDK's own parameters."""
    titles = {"output schema": tr("output schema"), "settings": tr("settings")}
    return titles.get(part.name, part.name)


def _signature(name: str, schema: dict[str, Any], description: str) -> str:
    return f"{name}({', '.join(schema.get('properties', ()))}): {description}".rstrip(": ")


def _is_empty(part: Part) -> bool:
    return not part.entries


def _change(now: Part, then: Part) -> tuple[str, str]:
    kept = len(list(takewhile(bool, map(str.__eq__, now.entries, then.entries))))
    if 0 < kept == len(then.entries) < len(now.entries):
        return tr("{part}, added", part=_title(now)), _listed(now.entries[kept:])
    return tr("{part}, changed", part=_title(now)), _listed(now.entries) if now.entries else tr(
        "no longer sent"
    )


def _listed(entries: Sequence[str]) -> str:
    return "\n".join(
        tr("{start}... ({count:,} characters)", start=entry[:_LONGEST_ENTRY], count=len(entry))
        if len(entry) > _LONGEST_ENTRY
        else entry
        for entry in entries
    )
