"""Each explorer, over all its settings, says what a run on a scripted model shows."""

import asyncio
import dataclasses
import json
from itertools import product
from typing import Literal

import pytest
from agents import Agent, AgentOutputSchema, ModelBehaviorError, Runner, UserError, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from companion import explore_fields, explore_instructions, explore_run, explore_schema, watch
from companion.reading.events import Party
from companion.render import Table
from companion.views.describe import describe_item
from companion.widgets import schema


def choose(explorer, **values):
    """One redraw, and not one for each control."""
    for name, value in values.items():
        explorer.controls[name].unobserve_all()
        explorer.controls[name].value = value
    explorer.refresh()
    return explorer.panel.text


def played(agent, *steps, **options):
    agent.model = ScriptedModel([[assistant_message(s)] if type(s) is str else s for s in steps])
    return asyncio.run(Runner.run(agent, "Hello", **options))


@dataclasses.dataclass
class Customer:
    name: str = "Ada"
    tier: Literal["standard", "gold"] = "standard"
    orders: int = 0
    verified: bool = False


def test_the_instructions_explorer_shows_the_prompt_that_is_sent():
    clerk = Agent("Clerk", instructions=lambda ctx, agent: f"{agent.name}: {ctx.context}")
    customer = Customer()
    explorer = explore_instructions(clerk, customer)
    for values in product(["", "<b>陈</b>"], ["standard", "gold"], [0, -3], [False, True]):
        context = Customer(*values)
        played(clerk, "Hi", context=context)
        sent = Table((), [("the model gets", clerk.model.calls[0].system_instructions)])
        assert choose(explorer, **vars(context)) == str(sent)
    assert customer == Customer()


@pytest.mark.parametrize("holder", schema._HOLDERS)
def test_the_schema_explorer_agrees_with_a_run(holder, caplog):
    explorer = explore_schema()
    wrapped = {"list": [{"value": 5}], "dataclass": {"value": 5}, "bare": 5}.get(holder)
    reply = json.dumps({"response": wrapped} if wrapped else {"value": 5})
    for kind, strict in product(explorer.controls["kind"].options, [True, False]):
        caplog.clear()
        shown = choose(explorer, holder=holder, kind=kind, strict=strict, reply=reply)
        assert not caplog.records
        names = {"__name__": __name__}
        exec(schema._IMPORTS + shown.partition("output_type = ")[0] + _last_line(shown), names)
        try:
            clerk = Agent("Clerk", output_type=AgentOutputSchema(names["output_type"], strict))
            outcome = f"That reply becomes {played(clerk, reply).final_output!r}\n"
        except UserError:
            assert "the SDK refuses it" in shown and "fails before there is a reply" in shown
            continue
        except ModelBehaviorError:
            outcome = "That reply raises ModelBehaviorError"
        assert outcome in shown, (kind, strict)
        view = explorer._view(kind=kind, holder=holder, strict=strict, reply=reply)
        assert view.parts[-1].sent == clerk.model.calls[0].output_schema.json_schema()


def _last_line(shown):
    return next(line for line in shown.splitlines() if line.startswith("output_type = "))


def test_the_reply_box_does_not_wait_for_enter():
    assert explore_schema().controls["reply"].continuous_update


def test_the_field_explorer_agrees_with_a_run_and_with_the_constructor():
    find = function_tool(lambda: "shipped", name_override="find")
    clerk = Agent("Clerk", instructions="Help.", tools=[find])
    clerk.model = ScriptedModel([[function_call("find", {}, call_id="2")], [assistant_message("")]])
    route = [function_call("transfer_to_clerk", {}, call_id="1")]
    triage = Agent("Triage", handoffs=[clerk], model=ScriptedModel([route]))
    with watch() as run:
        asyncio.run(Runner.run(triage, "Hello"))
    explorer = explore_fields()
    for field in explorer.controls["field"].options:
        shown = choose(explorer, field=field)
        assert run.readers(field) and all(f"\n{name}\n" in shown for name in run.readers(field))
        try:
            Agent(**{"name": "A", field: 42})
        except TypeError:
            assert "TypeError" in shown.partition("\n\n")[0], field
        else:
            assert "accepted" in shown.partition("\n\n")[0], field


def test_every_step_shows_the_request_that_the_model_had_last_received():
    find = function_tool(lambda: "shipped", name_override="find")
    clerk = Agent(
        "Clerk", instructions=lambda ctx, _: f"Calls: {ctx.usage.requests}.", tools=[find]
    )
    with watch() as run:
        played(clerk, *([function_call("find", {}, call_id=id)] for id in "12"), "Done")
    stepper, waiting, request = explore_run(run), list(clerk.model.calls), None
    for step, event in enumerate(run.events(), 1):
        request = waiting.pop(0) if event.receiver is Party.MODEL else request
        shown = choose(stepper, step=step).partition("The SDK code behind")[0]
        if request is None:
            assert "has not been sent anything" in shown
            continue
        assert request.system_instructions in shown
        lines = [describe_item(item) for item in request.input]
        sent = shown.partition("last sent")[2]
        assert all(sent.count(line) == lines.count(line) for line in lines)
    assert not waiting
