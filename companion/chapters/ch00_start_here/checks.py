"""Checkers for chapter 00."""

import inspect
from typing import Any

from agents import Agent, ModelBehaviorError, RunResult, SQLiteSession, function_tool
from pydantic import BaseModel

from companion.checking import kit
from companion.checking.registry import PREDICTIONS, exercise, function_of
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop

_SPECIALISTS = {"Order Clerk": "look_up_order", "Products": "check_coupon"}
_REPLY = '{"text": "Here you are.", "needs_person": false}'
_FINAL_OUTPUT = Hint("whole-result", "Return the result's `final_output`.")


class Reply(BaseModel):
    text: str
    needs_person: bool


@exercise("start-count-turns", "predict", PREDICTIONS)
async def count_turns(answer: dict[str, Any]) -> None:
    looked_up = []

    @function_tool
    def look_up_order(order_id: str) -> str:
        looked_up.append(order_id)
        return "shipped"

    both = kit.calls("look_up_order", order_id="A-1001") + kit.calls(
        "look_up_order", order_id="A-1002"
    )
    _, sent = await kit.play(Agent(name="Clerk", tools=[look_up_order]), "Where?", both, "Here.")
    kit.expect_predictions(
        answer,
        {
            "model calls": (
                len(sent),
                Hint("step-is-call", "Each step of a script is the reply to one model call."),
            ),
            "times the tool runs": (
                len(looked_up),
                Hint("many-calls", "A reply may ask for more than one call."),
            ),
            "items in the input of the last model call": (
                len(sent[-1].input),
                Hint(
                    "whole-conversation",
                    "The input is the whole conversation. A call and its result are an item each.",
                ),
            ),
        },
    )


@exercise("start-first-run", "build", function_of("model", "question"))
async def first_run(ask: Any) -> None:
    for order_id, reply in [("A-1001", "It has shipped."), ("A-1006", "That was cancelled.")]:
        question = f"Where is {order_id}?"
        kit.trying(tr("ask(model, {text!r}), with a model that looks up the order", text=question))
        model = kit.script(kit.calls("look_up_order", order_id=order_id), reply)
        try:
            returned = await _awaited(ask, model, question)
        except ModelBehaviorError:
            kit.fail(
                expected=tr("the model is offered {value}", value=["look_up_order"]),
                got=tr("the model is offered {value}", value=kit.offered(model.calls[0])),
                hint=Hint("no-tool", "A model can call only what is in its agent's `tools`."),
            )
        kit.expect(
            model.calls,
            expected=tr("the model is called"),
            got=tr("it was never called"),
            hint=Hint("never-run", "Give the agent the model, and `await` the run."),
        )
        kit.expect_equal(
            model.calls[0].input[-1].get("content"),
            question,
            says=phrase("the model is asked {value}"),
            hint=Hint("no-question", "The question is the second argument of Runner.run."),
        )
        _expect_instructions(model.calls[0].system_instructions)
        kit.expect_equal(
            kit.tool_results(model.calls[-1]),
            [Shop().order(order_id).status],
            says=phrase("the tool tells the model {value}"),
            hint=Hint("other-tool", "Use look_up_order from the set-up cell."),
        )
        kit.expect(
            returned == reply,
            expected=tr("ask returns {value!r}", value=reply),
            got=tr("the whole RunResult") if isinstance(returned, RunResult) else repr(returned),
            hint=_FINAL_OUTPUT,
        )


@exercise("start-build-team", "build", function_of())
async def build_team(make_team: Any) -> None:
    kit.trying("make_team()")
    triage = await kit.settled(make_team())
    kit.expect_instance(triage, Agent, returned_by="make_team")
    routes = {name: f"transfer_to_{name.lower().replace(' ', '_')}" for name in _SPECIALISTS}

    kit.trying(tr("a message that Triage answers itself"))
    result, sent = await kit.play(triage, "Hello", _REPLY)
    _expect_turn(result, sent[0], "Triage", sorted(routes.values()))
    for handoff in sent[0].handoffs:
        kit.expect(
            not handoff.tool_description.rstrip().endswith("to handle the request."),
            expected=tr("Triage is told what {agent} is for", agent=handoff.agent_name),
            got=tr("it is told only the name"),
            hint=Hint("no-description", "Give each specialist a `handoff_description`."),
        )
    for name, tool in _SPECIALISTS.items():
        kit.trying(tr("a message that Triage hands to {agent}", agent=name))
        result, sent = await kit.play(triage, "Hello", kit.calls(routes[name]), _REPLY)
        _expect_turn(result, sent[-1], name, [tool])


@exercise("start-answer", "build", function_of("team", "message", "session", "model"))
async def answer_with_memory(answer: Any) -> None:
    team, session = Agent(name="Triage", output_type=Reply), SQLiteSession("check")
    model = kit.script(_REPLY, _REPLY, _REPLY)
    allowed = []
    for message in ("Where is A-1001?", "Help! My PASSWORD is hunter2", "And A-1002?"):
        kit.trying(tr("a conversation, up to the message {text!r}", text=message))
        reply = await _awaited(answer, team, message, session, model)
        kit.expect(
            "hunter2" not in str([call.input for call in model.calls]),
            expected=tr("the model is never sent the password"),
            got=tr("it was sent the password"),
            hint=Hint("no-guardrail", "Give the run the guardrail `no_passwords`.")
            if "hunter2" in message
            else Hint("kept-secret", "The session stored the blocked message. Remove it."),
        )
        kit.expect(
            type(reply).__name__ == "Reply",
            expected=tr("answer returns a value of type {type}", type="Reply"),
            got=tr("answer returns a value of type {type}", type=type(reply).__name__),
            hint=_FINAL_OUTPUT
            if isinstance(reply, RunResult)
            else Hint("not-a-reply", "Return a `Reply`, whether or not the message is blocked."),
        )
        if "hunter2" in message:
            continue
        allowed.append(message)
        last = model.calls[-1].input if model.calls else []
        kit.expect_equal(
            [item["content"] for item in last if item.get("role") == "user"],
            allowed,
            says=phrase("the model is sent the messages {value}"),
            hint=Hint("forgetful", "Give the run the session. Remove only a blocked message."),
        )
        kit.expect_equal(
            reply.text,
            "Here you are.",
            says=phrase("the reply's text is {value}"),
            hint=_FINAL_OUTPUT,
        )
    kit.expect(
        team.model is None and not team.input_guardrails,
        expected=tr("`team` is as it was"),
        got=tr("its model or its guardrails have changed"),
        hint=Hint("changed-team", "Put what belongs to one run in a `RunConfig`."),
    )


async def _awaited(function: Any, *arguments: Any) -> Any:
    """What the function returns, with a diagnosis for a run that it forgot to await."""
    try:
        returned = await kit.settled(function(*arguments))
    except AttributeError as error:
        if not inspect.iscoroutine(error.obj):
            raise
        error.obj.close()
        kit.fail(
            expected=tr("the run is awaited before its result is used"),
            got=f"AttributeError: {error}",
            hint=Hint("no-await", "Write `result = await Runner.run(...)` on a line of its own."),
        )
    if inspect.iscoroutine(returned):
        returned.close()
    return returned


def _expect_instructions(instructions: str | None) -> None:
    kit.expect(
        instructions,
        expected=tr("the model gets some instructions"),
        got=tr("it got none"),
        hint=Hint("no-instructions", "Pass `instructions=` to the agent, by keyword."),
    )


def _expect_turn(result: RunResult, call: Any, agent: str, offered: list[str]) -> None:
    kit.expect_equal(
        result.last_agent.name,
        agent,
        says=phrase("the agent that answers is {value}"),
        hint=Hint("other-agent", "Return the triage agent, and use the names in the table."),
    )
    kit.expect_equal(
        sorted(kit.offered(call)),
        offered,
        says=phrase("{agent} is offered {value}", agent=agent),
        hint=Hint("other-offer", "Compare this agent's `tools` and `handoffs` with the table."),
    )
    _expect_instructions(call.system_instructions)
    kit.expect_equal(
        type(result.final_output).__name__,
        "Reply",
        says=phrase("the result from {agent} has the type {value}", agent=agent),
        hint=Hint("untyped", "Each agent has its own `output_type`. A handoff passes none on."),
    )
