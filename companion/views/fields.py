"""An Agent's sixteen fields, and which of them differ from an Agent that was given only a name."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from agents import Agent, AgentBase

from companion.render import Composed, Table, View
from companion.render.errors import CompanionError
from companion.render.values import describe


@dataclass(frozen=True)
class FieldValue:
    name: str
    declared_in: str
    value: str
    is_default: bool


@dataclass(frozen=True)
class Fields(Composed):
    fields: tuple[FieldValue, ...]

    def layout(self) -> View:
        rows = [
            (field.name, field.declared_in, "default" if field.is_default else "set", field.value)
            for field in self.fields
        ]
        given = frozenset(index for index, field in enumerate(self.fields) if not field.is_default)
        return Table(("field", "declared in", "", "value"), rows, given)


def declared_in(field: str) -> str:
    return "AgentBase" if field in AgentBase.__dataclass_fields__ else "Agent"


def show_fields(agent: Agent[Any]) -> Fields:
    if not isinstance(agent, Agent):
        raise CompanionError(f"show_fields takes an Agent, not {type(agent).__name__}.")
    bare: Agent[Any] = Agent(name=agent.name)
    # The default settings depend on the model.
    bare.model_settings = bare.clone(model=agent.model).model_settings

    def row(name: str) -> FieldValue:
        value = getattr(agent, name)
        is_default = name != "name" and value == getattr(bare, name)
        return FieldValue(name, declared_in(name), describe(value), is_default)

    return Fields(tuple(row(field.name) for field in dataclasses.fields(Agent)))
