"""The quiz's experiments. Each runs the SDK, and returns whether a belief held and what it saw.

The learner is shown their source, so they use nothing but the SDK, and `tr` for wording.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelSettings,
    Runner,
    function_tool,
)
from agents.testing import ScriptedModel, assistant_message, function_call

from companion.render.messages import tr

Finding = tuple[bool, str]
Experiment = Callable[[], Awaitable[Finding]]


async def model_sees_context() -> Finding:
    model = ScriptedModel([[assistant_message("Hello.")]])
    clerk = Agent(name="Clerk", instructions="The tier is {tier}.", model=model)
    await Runner.run(clerk, "Hi", context={"tier": "gold"})
    sent = model.calls[0]
    return "gold" in repr(sent), tr(
        "The system prompt was {value!r}.", value=sent.system_instructions
    )


async def clone_shares_lists() -> Finding:
    clerk = Agent(name="Clerk")
    manager = clerk.clone(name="Manager")
    manager.tools.append(function_tool(lambda: "paid", name_override="refund"))
    names = [tool.name for tool in clerk.tools]
    return "refund" in names, tr("The original's tools were {value}.", value=names)


async def tool_exception_aborts() -> Finding:
    @function_tool
    def look_up_order() -> str:
        raise ConnectionError("The database is down.")

    call = function_call("look_up_order", {}, call_id="call_1")
    model = ScriptedModel([[call], [assistant_message("Sorry.")]])
    try:
        result = await Runner.run(Agent(name="Clerk", tools=[look_up_order], model=model), "Hi")
    except Exception as error:
        return True, tr("The run raised {value}.", value=type(error).__name__)
    return False, tr("The run went on, and answered {value!r}.", value=result.final_output)


async def final_output_as() -> Finding:
    model = ScriptedModel([[assistant_message("4900")]])
    result = await Runner.run(Agent(name="Clerk", model=model), "How many cents?")
    cents = result.final_output_as(int)
    return isinstance(cents, int), f"final_output_as(int) gave {cents!r}."


async def handoff_full_history() -> Finding:
    tool = function_tool(lambda: "card ending 4242", name_override="look_up_order")
    first = [[function_call(tool.name, {}, call_id="call_1")]]
    first += [[function_call("transfer_to_clerk", {}, call_id="call_2")]]
    second = ScriptedModel([[assistant_message("Hello.")]])
    clerk = Agent(name="Clerk", model=second)
    triage = Agent(name="Triage", tools=[tool], handoffs=[clerk], model=ScriptedModel(first))
    await Runner.run(triage, "Hi")
    times = repr(second.calls[0].input).count("4242")
    return times > 0, tr(
        "Mentions of Triage's tool result in the Clerk's request: {value}.", value=times
    )


async def reset_tool_choice() -> Finding:
    tool = function_tool(lambda: "shipped", name_override="look_up_order")
    call = function_call(tool.name, {}, call_id="call_1")
    model = ScriptedModel([[call], [assistant_message("Shipped.")]])
    forced = ModelSettings(tool_choice="required")
    await Runner.run(Agent(name="Clerk", tools=[tool], model=model, model_settings=forced), "Hi")
    choices = [sent.model_settings.tool_choice for sent in model.calls]
    return choices == ["required", None], tr(
        "Turn by turn, tool_choice was {value}.", value=choices
    )


async def input_guardrail_before_agent() -> Finding:
    model = ScriptedModel([[assistant_message("Hello.")]])

    async def slow(*_: Any) -> GuardrailFunctionOutput:
        for _turn_of_the_event_loop in range(1000):
            await asyncio.sleep(0)
        return GuardrailFunctionOutput(output_info=len(model.calls), tripwire_triggered=False)

    clerk = Agent(name="Clerk", model=model, input_guardrails=[InputGuardrail(slow)])
    result = await Runner.run(clerk, "Hi")
    calls = result.input_guardrail_results[0].output.output_info
    return calls == 0, tr(
        "Model calls made before the guardrail had finished: {value}.", value=calls
    )


async def stateless_runs() -> Finding:
    model = ScriptedModel([[assistant_message("Hello.")], [assistant_message("No idea.")]])
    clerk = Agent(name="Clerk", model=model)
    await Runner.run(clerk, "I am Ada.")
    await Runner.run(clerk, "Who am I?")
    sent = model.calls[1].input
    return "Ada" not in repr(sent), tr("The second run sent {value}.", value=sent)


async def clone_settings_replace() -> Finding:
    clerk = Agent(name="Clerk", model_settings=ModelSettings(temperature=0.2))
    brief = clerk.clone(model_settings=ModelSettings(max_tokens=50))
    temperature = brief.model_settings.temperature
    return temperature == 0.2, tr("The clone's temperature was {value}.", value=temperature)


async def instructions_each_turn() -> Finding:
    versions = iter(["first", "second"])
    tool = function_tool(lambda: "shipped", name_override="look_up_order")
    call = function_call(tool.name, {}, call_id="call_1")
    model = ScriptedModel([[call], [assistant_message("Shipped.")]])
    clerk = Agent(name="Clerk", instructions=lambda ctx, agent: next(versions), tools=[tool])
    await Runner.run(clerk.clone(model=model), "Hi")
    prompts = [sent.system_instructions for sent in model.calls]
    return prompts[0] != prompts[1], tr("Turn by turn, the prompts were {value}.", value=prompts)


async def downstream_input_guardrails() -> Finding:
    checked = []

    def note(ctx: Any, agent: Agent[Any], input: Any) -> GuardrailFunctionOutput:
        checked.append(agent.name)
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)

    call = function_call("transfer_to_clerk", {}, call_id="call_1")
    model = ScriptedModel([[call], [assistant_message("Hello.")]])
    clerk = Agent(name="Clerk", model=model, input_guardrails=[InputGuardrail(note)])
    await Runner.run(clerk.clone(name="Triage", handoffs=[clerk]), "Hi")
    return "Clerk" in checked, tr(
        "Both agents had the guardrail. It ran for {value}.", value=checked
    )


async def to_input_list_truncates() -> Finding:
    model = ScriptedModel([[assistant_message("Hello.")], [assistant_message("Ada.")]])
    clerk = Agent(name="Clerk", model=model)
    first = await Runner.run(clerk, "I am Ada.")
    second = await Runner.run(clerk, [*first.to_input_list(), {"role": "user", "content": "Who?"}])
    items = second.to_input_list()
    return "I am Ada." not in repr(items), tr(
        "After two exchanges it had {value} items.", value=len(items)
    )


EXPERIMENTS: dict[str, Experiment] = {
    experiment.__name__.replace("_", "-"): experiment
    for experiment in (
        model_sees_context,
        clone_shares_lists,
        tool_exception_aborts,
        final_output_as,
        handoff_full_history,
        reset_tool_choice,
        input_guardrail_before_agent,
        stateless_runs,
        clone_settings_replace,
        downstream_input_guardrails,
        instructions_each_turn,
        to_input_list_truncates,
    )
}
"""By the id of the belief that each tests, in the order that the quiz asks them."""
