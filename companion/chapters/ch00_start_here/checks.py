"""Checkers for chapter 00."""

import inspect
from typing import Any

from agents import Agent, ModelBehaviorError, RunResult, function_tool

from companion.checking import kit
from companion.checking.registry import PREDICTIONS, exercise, function_of
from companion.shop import Shop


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
            "model calls": (len(sent), "Each step of a script is the reply to one model call."),
            "times the tool runs": (len(looked_up), "A reply may ask for more than one call."),
            "items in the input of the last model call": (
                len(sent[-1].input),
                "The input is the whole conversation, and a call and its result are an item each.",
            ),
        },
    )


@exercise("start-first-run", "build", function_of("model", "question"))
async def first_run(ask: Any) -> None:
    for order_id, reply in [("A-1001", "It has shipped."), ("A-1006", "That was cancelled.")]:
        question = f"Where is {order_id}?"
        kit.trying(f"ask(model, {question!r}), with a model that looks up the order and answers")
        model = kit.script(kit.calls("look_up_order", order_id=order_id), reply)
        try:
            returned = await kit.settled(ask(model, question))
        except ModelBehaviorError:
            kit.fail(
                expected="the model is offered look_up_order",
                got=f"the model is offered {kit.offered(model.calls[0])}",
                hint="A model can call only what is in its agent's `tools`.",
            )
        except AttributeError as error:
            if not inspect.iscoroutine(error.obj):
                raise
            error.obj.close()
            kit.fail(
                expected="the run is awaited before its result is used",
                got=f"AttributeError: {error}",
                hint="Write `result = await Runner.run(...)` on a line of its own, then use it.",
            )
        if inspect.iscoroutine(returned):
            returned.close()
        kit.expect(
            model.calls,
            expected="the model is called",
            got="it was never called",
            hint="Give the agent the model, and `await` the run: until then nothing happens.",
        )
        kit.expect_equal(
            model.calls[0].input[-1].get("content"),
            question,
            what="the model is asked",
            hint="The question is the second argument of Runner.run.",
        )
        kit.expect(
            model.calls[0].system_instructions,
            expected="the model gets some instructions",
            got="it got none",
            hint="Pass `instructions=` to the agent, by keyword.",
        )
        kit.expect_equal(
            kit.tool_results(model.calls[-1]),
            [Shop().order(order_id).status],
            what="the tool tells the model",
            hint="Use look_up_order from the set-up cell.",
        )
        kit.expect(
            returned == reply,
            expected=f"ask returns {reply!r}",
            got="the whole RunResult" if isinstance(returned, RunResult) else repr(returned),
            hint="Return the result's `final_output`.",
        )
