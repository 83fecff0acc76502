"""An Agent's sixteen fields, and which of them differ from an Agent that was given only a name."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from agents import Agent, AgentBase

from companion.render import Composed, Table, View
from companion.render.errors import CompanionError
from companion.render.messages import tr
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
            (
                each.name,
                each.declared_in,
                tr("default") if each.is_default else tr("set"),
                each.value,
            )
            for each in self.fields
        ]
        given = frozenset(index for index, field in enumerate(self.fields) if not field.is_default)
        return Table((tr("field"), tr("declared in"), "", tr("value")), rows, given)


def declared_in(field: str) -> str:
    return "AgentBase" if field in AgentBase.__dataclass_fields__ else "Agent"


def show_fields(agent: Agent[Any]) -> Fields:
    """Each of an Agent's fields, with its value and whether that is the default."""
    if not isinstance(agent, Agent):
        raise CompanionError(
            tr("show_fields takes an Agent, not {type}.", type=type(agent).__name__)
        )
    bare: Agent[Any] = Agent(name=agent.name)
    # The default settings depend on the model.
    bare.model_settings = bare.clone(model=agent.model).model_settings

    def row(name: str) -> FieldValue:
        value = getattr(agent, name)
        is_default = name != "name" and value == getattr(bare, name)
        return FieldValue(name, declared_in(name), describe(value), is_default)

    return Fields(tuple(row(field.name) for field in dataclasses.fields(Agent)))
