"""The views of fields and requests, and their explorers."""

import asyncio
from dataclasses import dataclass

import pytest
from agents import Agent, ModelSettings, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from companion import explore_fields, explore_instructions, show_fields, show_requests
from companion.reading.tracer import FIELDS
from companion.render.errors import CompanionError

MARKUP = "<img src=x onerror=alert(1)>"


@dataclass
class Ticket:
    summary: str


def test_fields_tell_set_from_default():
    agent = Agent(name="Clerk", model="gpt-5.4-mini", output_type=list[Ticket])
    fields = {field.name: field for field in show_fields(agent).fields}
    assert [n for n, field in fields.items() if not field.is_default] == [
        "name",
        "model",
        "output_type",
    ]
    assert fields["output_type"].value == "list[Ticket]"
    assert len(fields) == 16


def test_requests_mark_what_changed():
    tool = function_tool(lambda: "shipped", name_override="look_up_order")
    model = ScriptedModel(
        [
            [function_call("look_up_order", {}, call_id="1")],
            [function_call("transfer_to_writer", {}, call_id="2")],
            [assistant_message('{"response": {"summary": "ok"}}')],
        ]
    )
    writer = Agent(name="Writer", instructions=MARKUP, output_type=Ticket, model=model)
    settings = ModelSettings(tool_choice="required")
    clerk = Agent("Clerk", tools=[tool], handoffs=[writer], model=model, model_settings=settings)
    asyncio.run(Runner.run(clerk, "Hi"))
    view = show_requests(model)
    assert [turn.changed for turn in view.turns] == [
        [],
        ["input", "settings"],
        ["instructions", "input", "tools", "handoffs", "output schema"],
    ]
    assert MARKUP in str(view)
    assert "<img" not in view._repr_html_() + show_fields(writer)._repr_html_()


@pytest.mark.parametrize("view", [show_fields, show_requests])
def test_the_wrong_object_is_named(view):
    with pytest.raises(CompanionError, match="not str"):
        view("Clerk")


def test_every_field_has_a_check_and_a_reader_in_the_explorer():
    explorer = explore_fields()
    for field in FIELDS:
        explorer.controls["field"].value = field
        assert f"{field}=42" in explorer.panel.text
        assert "TypeError" in explorer.panel.text
        assert explorer.panel.text.count("fingerprint") >= 2, field


def test_the_instructions_explorer_follows_the_context_and_shows_errors():
    context = Ticket("a")
    agent = Agent(name="Clerk", instructions=lambda ctx, _: f"Begins with {ctx.context.summary[0]}")
    explorer = explore_instructions(agent, context)
    explorer.controls["summary"].value = "zebra"
    assert "Begins with z" in explorer.panel.text
    explorer.controls["summary"].value = ""
    assert "IndexError" in explorer.panel.text
    assert context == Ticket("a")
