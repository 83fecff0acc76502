"""Put a field of some type in some container, and see what the SDK makes of it."""

from typing import Any

import ipywidgets
from agents import AgentOutputSchema, ModelBehaviorError, custom_span

from companion.render import Code, Note, Stack, View
from companion.render.messages import tr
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
    "model": "class Ticket(BaseModel):\n    value: {}\n\noutput_type = Ticket",
    "list": "class Ticket(BaseModel):\n    value: {}\n\noutput_type = list[Ticket]",
    "open": ("class Ticket(BaseModel, extra='allow'):\n    value: {}\n\noutput_type = Ticket"),
    "dataclass": "@dataclass\nclass Ticket:\n    value: {}\n\noutput_type = Ticket",
    "typed-dict": "class Ticket(TypedDict):\n    value: {}\n\noutput_type = Ticket",
    "bare": "output_type = {}",
}


def explore_schema() -> Explorer:
    """Put a field of some type in a container, and see its schema and what a reply parses to."""
    holders = {
        "model": tr("a model"),
        "list": tr("a list of models"),
        "open": tr("an open model"),
        "dataclass": tr("a dataclass"),
        "typed-dict": tr("a TypedDict"),
        "bare": tr("nothing"),
    }
    controls = {
        "kind": ipywidgets.Dropdown(options=_TYPES, description=tr("Type")),
        "holder": ipywidgets.Dropdown(
            options=[(label, key) for key, label in holders.items()], description=tr("Held in")
        ),
        "strict": ipywidgets.Checkbox(True, description=tr("Strict"), layout={"width": "auto"}),
        "reply": ipywidgets.Text('{"value": 5}', description=tr("Reply")),
    }
    return Explorer(tr("Schema explorer"), controls, _view)


def _view(kind: str, holder: str, strict: bool, reply: str) -> View:
    program, names = _HOLDERS[holder].format(kind), dict[str, Any](__name__=__name__)
    exec(_IMPORTS + program, names)
    output_type = names["output_type"]
    report = explain_schema(output_type if strict else AgentOutputSchema(output_type, False))
    outcome = tr("The run fails before there is a reply.")
    if report.sdk_accepts:
        outcome = _parsed(AgentOutputSchema(output_type, strict), reply)
    return Stack([Code(program), report.summary, Note(outcome, strong=True), report.schemas])


def _parsed(schema: AgentOutputSchema, reply: str) -> str:
    try:
        # The SDK notes a bad reply on the current span, and logs a warning if there is none.
        with custom_span("parse", disabled=True):
            return tr("That reply becomes {value!r}", value=schema.validate_json(reply))
    except ModelBehaviorError as error:
        return tr("That reply raises ModelBehaviorError: {error}", error=error)
