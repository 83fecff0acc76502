"""Checkers for chapter 06."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agents import (
    Agent,
    Handoff,
    ModelBehaviorError,
    RunContextWrapper,
    function_tool,
    handoff,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.testing import ModelCall, ModelStep, assistant_message
from pydantic import BaseModel

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, one_of, phrase, tr
from companion.shop import NotFound
from companion.views.describe import describe_item


@function_tool
async def look_up_order(order_id: str) -> str:
    return "delivered"


@function_tool
async def payment_details(order_id: str) -> str:
    return f"the card that paid for {order_id}"


class _Escalation(BaseModel):
    reason: str


@exercise("handoff-what-arrives", "predict", PREDICTIONS)
async def what_arrives(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, (True, False))
    route: Handoff[Any, Any] = handoff(
        Agent(name="Manager", handoff_description="Complaints."),
        input_type=_Escalation,
        on_handoff=lambda ctx, form: None,
        input_filter=remove_all_tools,
    )
    _, requests = await kit.play(
        Agent("Triage", instructions="Never promise.", tools=[look_up_order], handoffs=[route]),
        "My mug is broken.",
        [assistant_message("Let me check."), *kit.calls("look_up_order", order_id="A-1002")],
        kit.calls("transfer_to_manager", reason="second time"),
        "I am sorry.",
    )
    sent = repr(requests[-1])
    clues = {
        "the customer's message": (
            "My mug",
            Hint(
                "user-message",
                "Where in the history is the customer's message, and is it a tool item?",
            ),
        ),
        "triage's instructions": (
            "Never promise.",
            Hint("instructions-stay", "Are instructions a part of the history?"),
        ),
        "triage's 'Let me check.'": (
            "Let me check.",
            Hint(
                "message-beside-call",
                "What a model says beside a call is an item of its own. Of what kind?",
            ),
        ),
        "the look-up's result": (
            "delivered",
            Hint(
                "filtered-kinds",
                'Which kinds of item does source("_remove_tools_from_items") drop?',
            ),
        ),
        "the reason for escalating": (
            "second time",
            Hint(
                "form-in-call", "The model fills in a form. Which item of the history carries it?"
            ),
        ),
        "the manager's handoff_description": (
            "Complaints.",
            Hint("description-reader", "Whose model is a handoff_description written for?"),
        ),
    }
    kit.expect_predictions(answer, {k: (text in sent, hint) for k, (text, hint) in clues.items()})


@exercise("handoff-find-result", "find", NAME)
async def find_result(answer: object) -> None:
    kit.trying(tr("watched a run in which triage hands over"))
    triage: Agent[None] = Agent(name="Triage", handoffs=[Agent(name="After Sales")])
    with watch() as run:
        _, requests = await kit.play(triage, "Hi", kit.calls("transfer_to_after_sales"), "Hello.")
    (key,) = json.loads(kit.tool_results(requests[-1])[0])
    candidates = set(run.readers("name")).intersection(run.functions("agents.handoffs"))
    kit.expect_function(
        answer,
        run,
        [name for name in candidates if f'"{key}"' in run.source(name).text],
        expected=tr("the function that composes the transfer's result"),
        hint=Hint(
            "not-the-composer",
            'It is one of run.readers("name"). Read those in agents.handoffs, to see the text.',
        ),
    )


_MARKETS = [
    ["订单助手", "售后助手", "商品顾问"],
    ["Küche", "Köche", "A B", "a-b"],
    ["Clerk", "Clerk"],
    ["Returns " * 10],
    ["Returns " * 10 + end for end in ["East", "West"]],
]


@exercise("handoff-any-names", "repair", function_of("specialists"))
async def any_names(make_triage: Any) -> None:
    for names in _MARKETS:
        kit.trying(
            tr("make_triage with specialists called {names}, then took each route", names=names)
        )
        staff: list[Agent[None]] = [
            Agent(name=name, handoff_description=f"Covers aisle {number}.")
            for number, name in enumerate(names)
        ]
        triage = make_triage(list(staff))
        kit.expect_instance(triage, Agent, returned_by="make_triage")
        kit.expect_equal(
            [agent.name for agent in staff],
            names,
            says=phrase("the specialists are called {value}"),
            hint=Hint("renamed-agent", "Name the route, and leave the agent as it is."),
        )
        _, (request,) = await kit.play(triage, "Hello", "Hello.")
        kit.expect_equal(
            len(request.handoffs),
            len(staff),
            says=phrase("the number of routes on offer is {value}"),
            hint=Hint(
                "name-collision",
                "Routes with one tool name replace each other. Pass your triage agent to audit.",
            ),
        )
        reached = [await _follow(triage, route) for route in request.handoffs]
        kit.expect(
            set(map(id, reached)) == set(map(id, staff)),
            expected=tr("the routes lead to the agents that make_triage was given"),
            got=tr("one of those agents is never reached"),
            hint=Hint("copied-agent", "Hand over to each specialist itself, and not to a copy."),
        )


async def _follow(triage: Agent[Any], route: Handoff[Any, Any]) -> Agent[Any]:
    kit.expect(
        re.fullmatch(r"[A-Za-z0-9_-]{1,64}", route.tool_name),
        expected=tr("a tool name of at most 64 ASCII letters, digits, _ and -"),
        got=repr(route.tool_name),
        hint=Hint(
            "invalid-tool-name", "The SDK sends an override as it stands, and shortens nothing."
        ),
    )
    result, _ = await kit.play(triage, "Hello", kit.calls(route.tool_name), "Hello.")
    purpose = str(result.last_agent.handoff_description)
    kit.expect(
        purpose in route.tool_description,
        expected=tr("the route's description includes {purpose!r}", purpose=purpose),
        got=repr(route.tool_description),
        hint=Hint("lost-description", "The description is all that the model has to choose by."),
    )
    return result.last_agent


@exercise("handoff-two-questions", "repair", function_of("clerk", "products"))
async def two_questions(make_desk: Any) -> None:
    kit.trying(tr("make_desk(clerk, products), then looked at what triage's model is offered"))
    staff: dict[str, Agent[None]] = {
        "ask_clerk": Agent("Clerk", "Knows the orders.", instructions="Find the order."),
        "ask_products": Agent("Products", "Knows the range.", instructions="Advise on care."),
    }
    for agent in staff.values():
        # A tool that starts a run of its own by hand does not inherit the run's script.
        agent.model = kit.script(agent.instructions)
    before = repr(staff)
    triage = make_desk(*staff.values())
    kit.expect_instance(triage, Agent, returned_by="make_desk")
    kit.expect(
        repr(staff) == before,
        expected=tr("the specialists are left as they were"),
        got=tr("one of them has changed"),
        hint=Hint("changed-specialist", "Change only how triage uses them."),
    )
    reply = json.dumps({"text": "Shipped, and yes.", "resolved": True})
    _, (request,) = await kit.play(triage, "Hello", reply)
    kit.expect(
        not request.handoffs,
        expected=tr("whatever the model calls, triage has the last word"),
        got=tr(
            "it can hand over, by {value}",
            value=one_of(each.tool_name for each in request.handoffs),
        ),
        hint=Hint(
            "still-hands-over",
            "Control does not come back from a handoff. How else can one agent use another?",
        ),
    )
    described = {tool.name: getattr(tool, "description", "") for tool in request.tools}
    for name, agent in staff.items():
        kit.expect(
            str(agent.handoff_description) in described.get(name, ""),
            expected=tr(
                "a tool {name} whose description includes {handoff_description!r}",
                name=name,
                handoff_description=agent.handoff_description,
            ),
            got=tr("the tools and their descriptions are {described}", described=described),
            hint=Hint(
                "undescribed-tool",
                "as_tool takes a name and a description, and has no useful default for either.",
            ),
        )
    kit.trying(tr("had triage ask the clerk, then the product adviser, then reply"))
    result, requests = await kit.play(triage, "Two questions.", *_consult(staff, request, reply))
    kit.expect_equal(
        kit.tool_results(requests[-1]),
        [agent.instructions for agent in staff.values()],
        says=phrase("triage hears from agents whose instructions are {value}"),
        hint=Hint(
            "wrong-specialist",
            "Each tool must run its own specialist, and triage needs a turn after both.",
        ),
    )
    kit.expect_equal(
        type(result.final_output).__name__,
        "Reply",
        says=phrase("the type of the final output is {value}"),
        hint=Hint("no-output-type", "The output type that counts is the last agent's."),
    )


def _consult(staff: dict[str, Agent[None]], offer: ModelCall, reply: str) -> list[ModelStep]:
    """Triage asks each specialist and replies. A specialist answers with its instructions."""
    schemas = {tool.name: getattr(tool, "params_json_schema", {}) for tool in offer.tools}
    asks = [kit.calls(n, **dict.fromkeys(schemas[n].get("properties", ()), "Well?")) for n in staff]
    triage_steps = [*asks, [assistant_message(reply)]]

    def respond(call: ModelCall) -> list[Any]:
        if call.system_instructions in [agent.instructions for agent in staff.values()]:
            return [assistant_message(str(call.system_instructions))]
        return triage_steps.pop(0)

    return [ModelStep.respond(respond)] * (len(triage_steps) + len(staff))


@dataclass
class _Case:
    customer_id: str
    failed_attempts: int = 2
    escalations: list[tuple[str, str]] = field(default_factory=list)


@function_tool
async def try_a_fix(ctx: RunContextWrapper[_Case]) -> str:
    ctx.context.failed_attempts += 1
    return "That did not help."


@exercise("handoff-escalation", "build", function_of("manager"))
async def escalation(make_escalation: Any) -> None:
    kit.trying(tr("make_escalation(manager), in a run where failed_attempts goes 0, 1, 2, 3"))
    manager: Agent[_Case] = Agent(name="Manager")
    route = make_escalation(manager)
    kit.expect_instance(route, Handoff, returned_by="make_escalation")
    triage = Agent(name="Triage", tools=[try_a_fix], handoffs=[route])
    fixes = [kit.calls("try_a_fix") for _ in range(3)]
    _, requests = await kit.play(triage, "Help.", *fixes, "Sorry.", context=_Case("ada", 0))
    kit.expect_equal(
        [[each.tool_name for each in request.handoffs] for request in requests],
        [[], [], ["transfer_to_manager"], ["transfer_to_manager"]],
        says=phrase("turn by turn, the routes on offer are {value}"),
        hint=Hint(
            "not-gated",
            "is_enabled can be a function of the context and the agent. It is asked every turn.",
        ),
    )
    fields = route.input_json_schema.get("properties", {})
    kit.expect_equal(
        {name: schema.get("type") for name, schema in fields.items()},
        {"order_id": "string", "reason": "string"},
        says=phrase("the model is asked for {value}"),
        hint=Hint("wrong-form", "A handoff's parameters come from its input_type."),
    )
    for customer, order_id in [("ada", "A-1002"), ("ben", "A-1003")]:
        kit.trying(
            tr(
                "escalated {order_id} for {customer}, whose order it is",
                order_id=order_id,
                customer=customer,
            )
        )
        case = _Case(customer, escalations=[("A-0001", "earlier")])
        step = kit.calls("transfer_to_manager", order_id=order_id, reason=f"{customer} is upset")
        result, _ = await kit.play(triage, "Help.", step, "Sorry.", context=case)
        kit.expect(
            result.last_agent is manager,
            expected=tr("the manager answers"),
            got=tr("{name} answers", name=result.last_agent.name),
            hint=Hint(
                "callback-fails",
                "The failure function also hides mistakes in the callback. Print its error.",
            ),
        )
        kit.expect_equal(
            case.escalations,
            [("A-0001", "earlier"), (order_id, f"{customer} is upset")],
            says=phrase("with one there before, the case's escalations are {value}"),
            hint=Hint("not-recorded", "Append one pair to the list in the run's context."),
        )
    await _expect_refusal(triage, order_id="A-1003", reason="Late.")
    await _expect_refusal(triage, order_id="A-9", reason="Late.")
    await _expect_refusal(triage, order_id="A-1002")


async def _expect_refusal(triage: Agent[_Case], **arguments: str) -> None:
    kit.trying(
        tr(
            "an escalation with {arguments} for ada, who owns A-1001 and A-1002",
            arguments=arguments,
        )
    )
    case, step = _Case("ada"), kit.calls("transfer_to_manager", **arguments)
    try:
        result, requests = await kit.play(triage, "Help.", step, "Sorry.", context=case)
    except (ModelBehaviorError, NotFound, PermissionError, ValueError) as error:
        kit.fail(
            expected=tr("the run goes on"),
            got=tr("it ended with {name}", name=type(error).__name__),
            hint=Hint(
                "no-error-function",
                "A handoff lets an exception through unless it has a failure_error_function.",
            ),
        )
    kit.expect(
        result.last_agent is triage,
        expected=tr("triage keeps the conversation"),
        got=tr("the manager answers"),
        hint=Hint(
            "returns-to-refuse",
            "Returning from the callback lets the transfer go ahead, whatever is returned.",
        ),
    )
    kit.expect_equal(
        case.escalations,
        [],
        says=phrase("the case's escalations are {value}"),
        hint=Hint(
            "writes-before-check", "A refused handoff undoes nothing. Check before you write."
        ),
    )
    kit.expect_equal(
        kit.tool_results(requests[-1]),
        ["Not transferred. Check the order number with the customer."],
        says=phrase("the model is told {value}"),
        hint=Hint(
            "refusals-differ", "Every refusal must read the same, whichever exception caused it."
        ),
    )


def _conversations() -> Iterator[tuple[str, Any, list[Any], Hint]]:
    """Each is a description, the run's input, the steps up to the handoff, and a hint."""

    def pay(order_id: str = "A-1002") -> list[Any]:
        return kit.calls("payment_details", order_id=order_id)

    def look() -> list[Any]:
        return kit.calls("look_up_order", order_id="A-1002")

    def leave() -> list[Any]:
        return kit.calls("transfer_to_after_sales")

    yield (
        tr("a handoff where payment_details is never called"),
        "Refund me.",
        [[assistant_message("I do not need payment_details."), *look()], leave()],
        Hint("drops-too-much", "Everything else must stay, and input_history can be a string."),
    )
    yield (
        tr("a handoff where another tool's call mentions payment_details"),
        "Refund me.",
        [kit.calls("look_up_order", order_id="see payment_details"), leave()],
        Hint(
            "matches-text",
            "Go by the name of the tool that was called, and not by the rest of the item.",
        ),
    )
    yield (
        tr("a handoff where payment_details is called twice, on earlier turns"),
        "Refund me.",
        [pay() + look(), pay("A-1001"), leave()],
        Hint(
            "earlier-turns",
            "Earlier turns are in pre_handoff_items. A result shares a call_id with its call.",
        ),
    )
    yield (
        tr("a handoff where payment_details is called on the turn that hands over"),
        "Refund me.",
        [look() + pay() + leave()],
        Hint("same-turn", "That turn's calls and results are in new_items."),
    )
    earlier: list[Any] = [{"role": "user", "content": "What does payment_details say?"}]
    for name, output in [("payment_details", "a card"), ("look_up_order", "delivered")]:
        call = {"type": "function_call", "call_id": f"old_{len(earlier)}", "arguments": "{}"}
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
        earlier += [call | {"name": name}, result]
    yield (
        tr("a handoff where payment_details was called in a run whose history is the input"),
        [*earlier, {"role": "user", "content": "Refund me."}],
        [pay(), leave()],
        Hint("earlier-runs", "What the run was given is in input_history, as plain dicts."),
    )


@exercise("handoff-private-tool", "build", function_of("data"))
async def private_tool(answer: Any) -> None:
    async def target_input(given: Any, steps: list[Any], input_filter: Any) -> list[Any]:
        route = handoff(Agent[None](name="After Sales"), input_filter=input_filter)
        triage = Agent("Triage", tools=[look_up_order, payment_details], handoffs=[route])
        _, requests = await kit.play(triage, given, *steps, "I am sorry.")
        return list(requests[-1].input)

    for description, given, steps, hint in _conversations():
        kit.trying(description)
        whole = await target_input(given, steps, None)
        private = {item["call_id"] for item in whole if item.get("name") == "payment_details"}
        wanted = [item for item in whole if item.get("call_id") not in private]
        got = await target_input(given, steps, answer)
        leaked = [describe_item(item) for item in got if item not in wanted]
        lost = [describe_item(item) for item in wanted if item not in got]
        kit.expect(
            got == wanted,
            expected=tr("the target gets everything but that tool's calls and results, in order"),
            got=tr("it also gets {items}", items=leaked)
            if leaked
            else tr("it does not get {items}", items=lost)
            if lost
            else tr("the items are repeated or out of order"),
            hint=hint,
        )
