"""Stages 4 and 5: the agents, and the guardrails around them."""

from collections.abc import Callable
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
from companion.render.messages import Hint, phrase, tr

_SPECIALISTS = {
    "Order Clerk": ["look_up_order", "my_orders"],
    "After Sales": ["look_up_order", "refund"],
    "Technical": ["care_advice"],
    "Products": ["check_coupon", "search_products"],
}
_MESSAGE_STOPPED = phrase("the message is stopped")
_ANSWER_STOPPED = phrase("the answer is stopped")
_ANSWERED = phrase("the answer is given")


def hand_over(agent: str) -> list[Any]:
    return kit.calls(transfer(agent)[0])


@exercise("desk-team", "build", function_of())
async def team(make_team: Any) -> None:
    kit.trying(tr("make_team(), then ran what it returned"))
    triage = make_team()
    kit.expect_instance(triage, Agent, returned_by="make_team")
    await _expect_agent(triage, "Triage", ["ask_for_person"], list(_SPECIALISTS))
    for name, tools in _SPECIALISTS.items():
        kit.trying(tr("had Triage hand over to {agent}", agent=name))
        await _expect_agent(triage, name, tools, ["Triage"], hand_over(name))

    kit.trying(tr("read what Triage's model is told about each specialist"))
    _, (routing,) = await kit.play(triage, "Hi", "Hello.", context=Visit("ben"))
    duties = [
        each.tool_description.removeprefix(
            f"Handoff to the {each.agent_name} agent to handle the request."
        ).strip()
        for each in routing.handoffs
    ]
    kit.expect(
        all(duties) and len(set(duties)) == len(duties),
        expected=tr("a different description of each, in its handoff"),
        got=repr(duties),
        hint=Hint(
            "no-description",
            "One of an agent's fields is written for the agents that hand over to it.",
        ),
    )
    kit.trying(tr("went to Technical, back to Triage and on to After Sales, for a refund of 9000"))
    route = [hand_over(name) for name in ("Technical", "Triage", "After Sales")]
    refund = kit.calls("refund", order_id="A-1003", cents=9000)
    result, _ = await kit.play(triage, "Hi", *route, refund, "Done.", context=Visit("ben"))
    kit.expect(
        result.interruptions,
        expected=tr("the run pauses for approval"),
        got=tr("it ran to its end"),
        hint=Hint("no-approval", "Two tools are called refund. Which of them did After Sales get?"),
    )


async def _expect_agent(
    triage: Agent[Any], name: str, tools: list[str], targets: list[str], *steps: Any
) -> None:
    result, calls = await kit.play(triage, "Hi", *steps, "Hello.", context=Visit("ben"))
    table = Hint("other-team", "Compare this agent with its row in the task's table.")
    kit.expect_equal(
        result.last_agent.name, name, says=phrase("the agent is called {value}"), hint=table
    )
    kit.expect_equal(
        sorted(kit.offered(calls[-1])),
        sorted(tools + [transfer(target)[0] for target in targets]),
        says=phrase("{agent} is offered {value}", agent=name),
        hint=table,
    )
    kit.expect(
        calls[-1].system_instructions,
        expected=tr("{agent} has instructions", agent=name),
        got=repr(calls[-1].system_instructions),
        hint=Hint("no-instructions", "Pass `instructions` by keyword."),
    )


async def _outcome(protect: Any, given: Any, *steps: Any) -> Callable[[], str]:
    clerk: Agent[Visit] = Agent(name="Order Clerk", handoffs=[Agent(name="Manager")])
    triage: Agent[Visit] = Agent(name="Triage", handoffs=[clerk])
    model = kit.script(*steps)
    config = protect(triage, model)
    kit.expect_instance(config, RunConfig, returned_by="protect")
    kit.expect(
        config.model is model,
        expected=tr("the config has the model that protect was given"),
        got=tr("it has another, or none"),
        hint=Hint("other-model", "Keep the starter's `model=model`."),
    )
    try:
        await Runner.run(triage, given, context=Visit("ada"), run_config=config)
    except InputGuardrailTripwireTriggered as error:
        # A quick parallel guardrail may win its race, so counting model calls would prove nothing.
        kit.expect(
            not error.guardrail_result.guardrail.run_in_parallel,
            expected=tr("the guardrail finishes before the model is called"),
            got=tr("it runs alongside the model call"),
            hint=Hint(
                "parallel-guardrail",
                'By then the number may have left. Read source("InputGuardrail").',
            ),
        )
        return _MESSAGE_STOPPED
    except OutputGuardrailTripwireTriggered:
        return _ANSWER_STOPPED
    return _ANSWERED


@exercise("desk-guardrails", "repair", function_of("triage", "model"))
async def guardrails(protect: Any) -> None:
    async def expect(
        case: str, expected: Callable[[], str], hint: Hint, given: Any, *steps: Any
    ) -> None:
        kit.trying(case)
        got = await _outcome(protect, given, *steps)
        kit.expect(got is expected, expected=expected(), got=got(), hint=hint)

    def history(newest: str) -> list[dict[str, str]]:
        return [
            {"role": "user", "content": "Where is parcel 1234 5678 9012 3456?"},
            {"role": "assistant", "content": "Parcel 1234 5678 9012 3456 is in Lyon."},
            {"role": "user", "content": newest},
        ]

    card, given, stopped = "Use 4111-1111-1111-1111.", _ANSWERED, _MESSAGE_STOPPED
    newest = Hint(
        "not-newest", "With a session the input is a list. Judge its last item, and only that."
    )
    await expect(
        tr("a harmless message"),
        given,
        Hint("false-alarm", "Nothing here matches a pattern."),
        "Hi",
        "Hello.",
    )
    await expect(
        tr("a card number in a string"),
        stopped,
        Hint("string-input", "The input may be a string."),
        card,
        "Ok.",
    )
    await expect(tr("a card number at the end of a history"), stopped, newest, history(card), "Ok.")
    await expect(
        tr("a tracking number early in a history"), given, newest, history("Thanks."), "Ok."
    )
    for route in ([], ["Order Clerk"], ["Order Clerk", "Manager"]):
        await expect(
            tr("a promise made by {agent}", agent=route[-1] if route else "Triage"),
            _ANSWER_STOPPED,
            Hint(
                "promise-after-handoff",
                "An agent's output guardrails run only if it answers. What else can hold them?",
            ),
            "When will it come?",
            *map(hand_over, route),
            "I guarantee it by Friday.",
        )
