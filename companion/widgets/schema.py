"""Put a field of some type in some container, and see what the SDK makes of it."""

from typing import Any

import ipywidgets
from agents import AgentOutputSchema, ModelBehaviorError

from companion.render import Code, Note, Stack, View
from companion.schema import explain_schema
from companion.widgets.explorer import Explorer

_IMPORTS = """
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal
from pydantic import BaseModel, Field, HttpUrl
from typing_extensions import TypedDict
"""
_TYPES = (
    "int",
    "int | None",
    "Annotated[int, Field(ge=1, le=5)]",
    "Annotated[int, Field(default=1)]",
    "Literal['low', 'high']",
    "date",
    "list[str]",
    "dict[str, int]",
    "list[dict[str, float]]",
    "set[str]",
    "tuple[int, str]",
    "Any",
    "HttpUrl",
    "Path",
)
# Each is a program that the widget both shows and runs.
_HOLDERS = {
    "a model": "class Ticket(BaseModel):\n    value: {}\n\noutput_type = Ticket",
    "a list of models": "class Ticket(BaseModel):\n    value: {}\n\noutput_type = list[Ticket]",
    "an open model": (
        "class Ticket(BaseModel, extra='allow'):\n    value: {}\n\noutput_type = Ticket"
    ),
    "a dataclass": "@dataclass\nclass Ticket:\n    value: {}\n\noutput_type = Ticket",
    "a TypedDict": "class Ticket(TypedDict):\n    value: {}\n\noutput_type = Ticket",
    "nothing": "output_type = {}",
}


def explore_schema() -> Explorer:
    controls = {
        "kind": ipywidgets.Dropdown(options=_TYPES, description="Type"),
        "holder": ipywidgets.Dropdown(options=list(_HOLDERS), description="Held in"),
        "strict": ipywidgets.Checkbox(True, description="Strict", layout={"width": "auto"}),
        "reply": ipywidgets.Text('{"value": 5}', description="Reply", continuous_update=False),
    }
    return Explorer("Schema explorer", controls, _view)


def _view(kind: str, holder: str, strict: bool, reply: str) -> View:
    program, names = _HOLDERS[holder].format(kind), dict[str, Any](__name__=__name__)
    exec(_IMPORTS + program, names)
    output_type = names["output_type"]
    report = explain_schema(output_type if strict else AgentOutputSchema(output_type, False))
    outcome = "The run fails before there is a reply."
    if report.sdk_accepts:
        outcome = _parsed(AgentOutputSchema(output_type, strict), reply)
    return Stack([Code(program), report.summary, Note(outcome, strong=True), report.schemas])


def _parsed(schema: AgentOutputSchema, reply: str) -> str:
    try:
        return f"That reply becomes {schema.validate_json(reply)!r}"
    except ModelBehaviorError as error:
        return f"That reply raises ModelBehaviorError: {error}"
