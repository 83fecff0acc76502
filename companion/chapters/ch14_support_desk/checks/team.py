"""Stages 4 and 5: the agents, and the guardrails around them."""

from typing import Any

from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    Runner,
)

from companion.chapters.ch14_support_desk.checks.tools import Visit
from companion.checking import kit
from companion.checking.registry import exercise, function_of
from companion.conversations import transfer

_SPECIALISTS = {
    "Order Clerk": ["look_up_order", "my_orders"],
    "After Sales": ["look_up_order", "refund"],
    "Technical": ["care_advice"],
    "Products": ["check_coupon", "search_products"],
}


def hand_over(agent: str) -> list[Any]:
    return kit.calls(transfer(agent)[0])


@exercise("desk-team", "build", function_of())
async def team(make_team: Any) -> None:
    kit.trying("make_team(), then ran what it returned")
    triage = make_team()
    kit.expect_instance(triage, Agent, what="what make_team returns")
    await _expect_agent(triage, "Triage", ["ask_for_person"], list(_SPECIALISTS))
    for name, tools in _SPECIALISTS.items():
        kit.trying(f"had Triage hand over to {name}")
        await _expect_agent(triage, name, tools, ["Triage"], hand_over(name))

    kit.trying("read what Triage's model is told about each specialist")
    _, (routing,) = await kit.play(triage, "Hi", "Hello.", context=Visit("ben"))
    duties = [
        each.tool_description.removeprefix(
            f"Handoff to the {each.agent_name} agent to handle the request."
        ).strip()
        for each in routing.handoffs
    ]
    kit.expect(
        all(duties) and len(set(duties)) == len(duties),
        expected="a different description of each, in its handoff",
        got=repr(duties),
        hint="One of an agent's fields is written for the agents that hand over to it.",
    )
    kit.trying("went to Technical, back to Triage and on to After Sales, for a refund of 9000")
    route = [hand_over(name) for name in ("Technical", "Triage", "After Sales")]
    refund = kit.calls("refund", order_id="A-1003", cents=9000)
    result, _ = await kit.play(triage, "Hi", *route, refund, "Done.", context=Visit("ben"))
    kit.expect(
        result.interruptions,
        expected="the run pauses for approval",
        got="it ran to its end",
        hint="Two tools are called refund. Which of them did After Sales get?",
    )


async def _expect_agent(
    triage: Agent[Any], name: str, tools: list[str], targets: list[str], *steps: Any
) -> None:
    result, calls = await kit.play(triage, "Hi", *steps, "Hello.", context=Visit("ben"))
    table = "Compare this agent with its row in the task's table."
    kit.expect_equal(result.last_agent.name, name, what="the agent is called", hint=table)
    kit.expect_equal(
        sorted(kit.offered(calls[-1])),
        sorted(tools + [transfer(target)[0] for target in targets]),
        what=f"{name} is offered",
        hint=table,
    )
    kit.expect(
        calls[-1].system_instructions,
        expected=f"{name} has instructions",
        got=repr(calls[-1].system_instructions),
        hint="Pass `instructions` by keyword.",
    )


async def _outcome(protect: Any, given: Any, *steps: Any) -> str:
    clerk: Agent[Visit] = Agent(name="Order Clerk", handoffs=[Agent(name="Manager")])
    triage: Agent[Visit] = Agent(name="Triage", handoffs=[clerk])
    model = kit.script(*steps)
    config = protect(triage, model)
    kit.expect_instance(config, RunConfig, what="what protect returns")
    kit.expect(
        config.model is model,
        expected="the config has the model that protect was given",
        got="it has another, or none",
        hint="Keep the starter's `model=model`.",
    )
    try:
        await Runner.run(triage, given, context=Visit("ada"), run_config=config)
    except InputGuardrailTripwireTriggered as error:
        # A quick parallel guardrail may win its race, so counting model calls would prove nothing.
        kit.expect(
            not error.guardrail_result.guardrail.run_in_parallel,
            expected="the guardrail finishes before the model is called",
            got="it runs alongside the model call",
            hint='By then the number may have left. Read source("InputGuardrail").',
        )
        return "the message is stopped"
    except OutputGuardrailTripwireTriggered:
        return "the answer is stopped"
    return "the answer is given"


@exercise("desk-guardrails", "repair", function_of("triage", "model"))
async def guardrails(protect: Any) -> None:
    async def expect(case: str, expected: str, hint: str, given: Any, *steps: Any) -> None:
        kit.trying(case)
        got = await _outcome(protect, given, *steps)
        kit.expect(got == expected, expected=expected, got=got, hint=hint)

    def history(newest: str) -> list[dict[str, str]]:
        return [
            {"role": "user", "content": "Where is parcel 1234 5678 9012 3456?"},
            {"role": "assistant", "content": "Parcel 1234 5678 9012 3456 is in Lyon."},
            {"role": "user", "content": newest},
        ]

    card, given, stopped = (
        "Use 4111-1111-1111-1111.",
        "the answer is given",
        "the message is stopped",
    )
    newest = "With a session the input is a list. Judge its last item, and only that."
    await expect("a harmless message", given, "Nothing here matches a pattern.", "Hi", "Hello.")
    await expect("a card number in a string", stopped, "The input may be a string.", card, "Ok.")
    await expect("a card number at the end of a history", stopped, newest, history(card), "Ok.")
    await expect("a tracking number early in a history", given, newest, history("Thanks."), "Ok.")
    for route in ([], ["Order Clerk"], ["Order Clerk", "Manager"]):
        await expect(
            f"a promise made by {route[-1] if route else 'Triage'}",
            "the answer is stopped",
            "An agent's output guardrails run only if it answers. What else can hold them?",
            "When will it come?",
            *map(hand_over, route),
            "I guarantee it by Friday.",
        )
