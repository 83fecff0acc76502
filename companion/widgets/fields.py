"""Pick an Agent field, and see what the installed SDK declares, checks and does with it."""

import ast
import dataclasses
from typing import Any

import ipywidgets
from agents import Agent, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from companion.reading.excerpt import Excerpt
from companion.reading.recording import Recording, watch
from companion.reading.symbols import find
from companion.reading.tracer import FIELDS
from companion.render import Folded, Note, Stack, Table, View
from companion.render.messages import tr
from companion.render.values import describe
from companion.views.fields import declared_in
from companion.widgets.explorer import Explorer


def explore_fields() -> Explorer:
    """Pick an Agent field, and see its type, its default, its check and the code that reads it."""
    runs: list[Recording] = []

    async def view(field: str) -> View:
        if not runs:
            runs.append(await _watch_a_run())
        return _about(field, runs[0])

    picker = ipywidgets.Dropdown(options=FIELDS, value="instructions", description=tr("Field"))
    return Explorer(tr("Field explorer"), {"field": picker}, view)


async def _watch_a_run() -> Recording:
    """A handoff, a tool call and an answer: between them they read every field."""

    @function_tool
    def look_up_order() -> str:
        return "shipped"

    clerk: Agent[None] = Agent(name="Clerk", instructions="Help.", tools=[look_up_order])
    triage: Agent[None] = Agent(name="Triage", handoffs=[clerk])
    model = ScriptedModel(
        [
            [function_call("transfer_to_clerk", {}, call_id="call_1")],
            [function_call("look_up_order", {}, call_id="call_2")],
            [assistant_message("It has shipped.")],
        ]
    )
    clerk.model = triage.model = model
    with watch() as run:
        await Runner.run(triage, "Where is my order?")
    return run


def _about(field: str, run: Recording) -> View:
    required = field == "name"
    facts = [
        (tr("declared in"), declared_in(field)),
        (tr("type"), str(next(f.type for f in dataclasses.fields(Agent) if f.name == field))),
        (
            tr("default"),
            tr("none: it is required") if required else describe(getattr(Agent("A"), field)),
        ),
        (f"{field}=42", _given_a_number(field)),
    ]
    reads = run.reads(field)
    return Stack(
        [
            Table((), facts),
            Folded(tr("The check in Agent.__post_init__"), _validation(field)),
            Note(
                tr(
                    "Functions that read it in a run with a handoff and a tool: {count}",
                    count=len(reads),
                ),
                True,
            ),
            *(Folded(excerpt.symbol.name, excerpt) for excerpt in reads),
        ]
    )


def _given_a_number(field: str) -> str:
    arguments: dict[str, Any] = {"name": "A", field: 42}
    try:
        Agent(**arguments)
    except TypeError as error:
        return f"TypeError: {error}"
    return tr("accepted")


def _validation(field: str) -> View:
    symbol = find(Agent.__post_init__)
    for statement in ast.iter_child_nodes(symbol.node):
        mentioned = (node.attr for node in ast.walk(statement) if isinstance(node, ast.Attribute))
        if isinstance(statement, ast.stmt) and field in mentioned:
            return Excerpt(symbol, range(statement.lineno, (statement.end_lineno or 0) + 1))
    return Note(tr("It does not mention this field."))
