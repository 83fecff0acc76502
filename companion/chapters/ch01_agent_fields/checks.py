"""Checkers for chapter 01."""

import asyncio
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    ModelBehaviorError,
    ModelSettings,
    OutputGuardrail,
    RunConfig,
    Runner,
    WebSearchTool,
    function_tool,
    handoff,
)
from agents.testing import ModelCall, ModelStep, ScriptedModel

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.reading.symbols import SourceNotFound
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop


def _no_cards(ctx: Any, agent: Any, text: Any) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)


@exercise("fields-when-it-fails", "predict", PREDICTIONS)
async def when_it_fails(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("built", "run", "never"))

    async def outcome(**mistake: Any) -> str:
        try:
            agent: Agent[None] = Agent(name="Clerk", **mistake)
        except TypeError:
            return "built"
        try:
            await kit.play(agent, "Hi", "Hello.")
        except AttributeError:
            return "run"
        return "never"

    billing: Agent[None] = Agent(name="Billing")
    misspelt: dict[str, Any] = {"temprature": 0}
    kit.expect_predictions(
        answer,
        {
            "handoffs=(billing,)": (
                await outcome(handoffs=(billing,)),
                Hint("field-type", "Which type does Agent.__post_init__ want for `handoffs`?"),
            ),
            "handoffs=[billing.name]": (
                await outcome(handoffs=[billing.name]),
                Hint("string-handoff", 'Follow a string through source("get_handoffs").'),
            ),
            "output_guardrails=[no_cards]": (
                await outcome(output_guardrails=[_no_cards]),
                Hint(
                    "list-contents",
                    "Does anything look inside the list before the Runner needs a guardrail?",
                ),
            ),
            "model_settings={'temprature': 0}": (
                await outcome(model_settings=misspelt),
                Hint(
                    "settings-dict",
                    'A dict has to be converted. Read source("_coerce_model_settings").',
                ),
            ),
            "model_settings=ModelSettings(temprature=0)": (
                await outcome(model_settings=ModelSettings(**misspelt)),
                Hint(
                    "unknown-setting",
                    "What did ModelSettings do with max_completion_tokens in the lesson?",
                ),
            ),
        },
    )


@exercise("fields-settings-sent", "predict", PREDICTIONS)
async def settings_sent(answer: dict[str, Any]) -> None:
    provider = kit.Provider("Hello.")
    own = ModelSettings(temperature=0.2, max_tokens=300)
    config = RunConfig(
        model="gpt-5.4",
        model_settings=ModelSettings(temperature=0.9, max_tokens=None),
        model_provider=provider,
    )
    clerk: Agent[None] = Agent(name="Clerk", model="gpt-5.4-mini", model_settings=own)
    await Runner.run(clerk, "Hi", run_config=config)
    sent = provider.model.calls[0].model_settings
    kit.expect_predictions(
        answer,
        {
            "model name": (
                provider.asked_for[0],
                Hint(
                    "which-model",
                    "The agent and the run both name a model. Read get_model_selection.",
                ),
            ),
            "temperature": (
                sent.temperature,
                Hint(
                    "which-setting",
                    "The agent and the run both set a temperature. Which is applied last?",
                ),
            ),
            "max_tokens": (
                sent.max_tokens,
                Hint("none-override", "Read what ModelSettings.resolve does with None."),
            ),
            "verbosity": (
                sent.verbosity,
                Hint("implicit-settings", "Does this agent still have its implicit settings?"),
            ),
        },
    )


@exercise("fields-find-unknown-tool", "find", NAME)
async def find_unknown_tool(answer: object) -> None:
    kit.trying(tr("watched a run in which the model calls a tool that the agent lacks"))
    raised_in = []
    with watch() as run:
        try:
            await kit.play(Agent(name="Clerk"), "Refund me.", kit.calls("refund"))
        except ModelBehaviorError as error:
            raised_in.append(traceback.extract_tb(error.__traceback__)[-1].name)
    hint = Hint(
        "reads-name",
        'It had to read the agent\'s name. Ask your recording for run.readers("name").',
    )
    with suppress(SourceNotFound):
        if run.find(answer).name in run.callers(raised_in[0]):
            hint = Hint(
                "its-caller",
                "You are one step away: it calls the function that writes the message. "
                "Read it with run.source, and follow the call.",
            )
    expected = tr("the function that raises the ModelBehaviorError")
    kit.expect_function(answer, run, raised_in, expected=expected, hint=hint)


@exercise("fields-quiet-desk", "repair", function_of())
async def quiet_desk(make_desk: Any) -> None:
    kit.trying(tr("make_desk(), then ran triage"))
    triage = make_desk()
    kit.expect_instance(triage, Agent, returned_by="make_desk")
    _, (routing,) = await kit.play(triage, "Hello", "Hello.")
    kit.expect_equal(
        [each.tool_name for each in routing.handoffs],
        ["transfer_to_order_clerk"],
        says=phrase("the model is offered the handoffs {value}"),
        hint=Hint(
            "no-handoff",
            'Read source("get_handoffs") for what it keeps. The tool is named after the agent.',
        ),
    )
    kit.trying(tr("make_desk(), then had triage hand over to the clerk"))
    transfer = kit.calls("transfer_to_order_clerk")
    _, (_, serving) = await kit.play(triage, "Where is A-1001?", transfer, "It has shipped.")
    kit.expect_equal(
        serving.system_instructions,
        "Never promise a delivery date.",
        says=phrase("the clerk's instructions are {value}"),
        hint=Hint(
            "misplaced-rules",
            "Pass the clerk to show_fields, and see which field the rules went into.",
        ),
    )
    description = routing.handoffs[0].tool_description
    kit.expect(
        "Knows where every order is." in description,
        expected=tr("the handoff's description includes CLERK_IS_FOR"),
        got=repr(description),
        hint=Hint(
            "no-description",
            "One of the clerk's fields is written for the agents that hand over to it.",
        ),
    )
    kit.expect_equal(
        serving.model_settings.max_tokens,
        300,
        says=phrase("the clerk's limit on tokens is {value}"),
        hint=Hint(
            "no-limit",
            "ModelSettings drops a keyword that it does not know. Read source(ModelSettings).",
        ),
    )
    kit.expect(
        "look_up_order" in kit.offered(serving),
        expected=tr("the model is offered {value}", value=["look_up_order"]),
        got=tr("the model is offered {value}", value=kit.offered(serving)),
        hint=Hint("no-tool", "The clerk must keep its tool."),
    )


@exercise("fields-crossed-customers", "repair", function_of("customer_id", "message", "model"))
async def crossed_customers(serve: Any) -> None:
    customers = ["ada", "ben", "chen"]
    kit.trying(tr("served ada, ben and chen at the same time; each one's model calls my_orders"))
    arrived: list[ModelCall] = []
    everyone = asyncio.Event()

    async def once_all_have_arrived(call: ModelCall) -> list[Any]:
        arrived.append(call)
        if len(arrived) == len(customers):
            everyone.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(everyone.wait(), 2)
        kit.expect(
            everyone.is_set(),
            expected=tr("all three runs are under way together"),
            got=tr("one run had to finish before the next could start"),
            hint=Hint(
                "queued", "Making customers queue hides the fault. Give each run its own state."
            ),
        )
        kit.expect_equal(
            [
                (t.name, list(getattr(t, "params_json_schema", {})["properties"]))
                for t in call.tools
            ],
            [("my_orders", [])],
            says=phrase("the tools, with the arguments that the model fills in, are {value}"),
            hint=Hint(
                "model-chooses-customer",
                "The Runner fills in a tool's first parameter if it is annotated "
                "RunContextWrapper. The model fills in every other.",
            ),
        )
        return kit.calls("my_orders")

    models: dict[str, ScriptedModel] = {
        id: kit.script(ModelStep.respond(once_all_have_arrived), f"Goodbye, {id}.")
        for id in customers
    }
    replies = await asyncio.gather(*(serve(id, "My orders?", models[id]) for id in customers))
    for id, reply in zip(customers, replies, strict=True):
        kit.expect_equal(
            reply,
            f"Goodbye, {id}.",
            says=phrase("serve({customer!r}, ...) returns {value}", customer=id),
            hint=Hint(
                "not-final-output",
                "Run the clerk on the model that serve is given, and return the final output.",
            ),
        )
        told = kit.tool_results(models[id].calls[-1])[0]
        kit.expect_equal(
            told,
            ", ".join(order.id for order in Shop().orders_of(id)),
            says=phrase("the model that serves {customer} is told {value}", customer=id),
            hint=_why_told(told),
        )


def _why_told(told: str) -> Hint:
    if "error" in told:
        return Hint(
            "tool-raised",
            "The tool raised. Does the run get a context, and does the tool read `.context`?",
        )
    if not told:
        return Hint(
            "no-context",
            "The tool found no orders. Does the customer's id reach it? Check `context=`.",
        )
    return Hint(
        "shared-state",
        "The tool reads something that all the runs share. What does each run have of its own?",
    )


_Desk = tuple[str, Agent[Any], list[tuple[str, str]], Hint]


def _desks() -> Iterator[_Desk]:
    """Each is what is tried, the agent to start from, its faults, and a hint."""
    agent: Callable[..., Agent[Any]] = Agent
    tool = function_tool(lambda: "shipped", name_override="look_up_order")
    on_input, on_output = InputGuardrail(_no_cards), OutputGuardrail(_no_cards)
    sound = agent(
        "Clerk",
        tools=[tool, WebSearchTool()],
        handoffs=[agent("Products"), handoff(agent("Returns"))],
        input_guardrails=[on_input],
        output_guardrails=[on_output],
    )
    yield (
        tr("a desk with no faults"),
        sound,
        [],
        Hint("false-alarm", "Everything here is of a kind that ALLOWED lists."),
    )
    every_entry = Hint(
        "missed-entry", "Test every entry of each list in ALLOWED, and report a field once."
    )
    yield (
        tr("an agent with a good tool and two undecorated ones"),
        agent("Clerk", tools=[tool, _no_cards, print]),
        [("Clerk", "tools")],
        every_entry,
    )
    yield (
        tr("an agent with its guardrails swapped and a string among its handoffs"),
        agent(
            "Clerk", handoffs=["Bill"], input_guardrails=[on_output], output_guardrails=[on_input]
        ),
        [("Clerk", "handoffs"), ("Clerk", "input_guardrails"), ("Clerk", "output_guardrails")],
        every_entry,
    )
    far = agent("Refunds", tools=[_no_cards])
    yield (
        tr("a desk whose faulty agent is two handoffs away"),
        agent("Triage", handoffs=[agent("Billing", handoffs=[far]), sound]),
        [("Refunds", "tools")],
        Hint("shallow-walk", "Check the agents in `handoffs` too, and the agents in theirs."),
    )
    yield (
        tr("a desk whose triage lists a string and then a faulty agent"),
        agent("Triage", handoffs=["Bill", far]),
        [("Refunds", "tools"), ("Triage", "handoffs")],
        Hint(
            "stops-at-fault", "A list with one bad entry may still hold agents that need checking."
        ),
    )
    triage = agent("Triage", handoffs=[agent("Billing", handoffs=[far]), far])
    far.handoffs.append(triage)
    yield (
        tr("a desk with two routes to a faulty agent, which hands back to triage"),
        triage,
        [("Refunds", "tools")],
        Hint(
            "visited-twice",
            "Visit each agent once, however many routes lead to it, and go on to the rest.",
        ),
    )
    twins = [agent("Clerk", tools=[_no_cards]), agent("Clerk", input_guardrails=[_no_cards])]
    yield (
        tr("a desk with two different agents called Clerk"),
        agent("Triage", handoffs=[*twins, twins[1]]),
        [("Clerk", "input_guardrails"), ("Clerk", "tools")],
        Hint("by-name", "Two agents can have one name. Tell them apart by identity."),
    )
    yield (
        tr("a desk with two agents called Clerk that have the same fault"),
        agent("Triage", handoffs=[agent("Clerk", tools=[_no_cards]) for _ in range(2)]),
        [("Clerk", "tools"), ("Clerk", "tools")],
        Hint(
            "by-equality", "These two compare equal, but each needs mending, so each gets a pair."
        ),
    )


@exercise("fields-preflight", "build", function_of("agent"))
async def preflight(answer: Any) -> None:
    for case, agent, faults, hint in _desks():
        kit.trying(case)
        handoffs = list(map(id, agent.handoffs))
        found = answer(agent)
        kit.expect_instance(found, list, returned_by="preflight")
        kit.expect_equal(
            sorted(found, key=str), faults, says=phrase("preflight returns {value}"), hint=hint
        )
        kit.expect(
            list(map(id, agent.handoffs)) == handoffs,
            expected=tr("the agent is left as it was"),
            got=tr("its handoffs have changed"),
            hint=Hint(
                "changed-agent",
                "Your list of agents to visit is the agent's own list. Make a new one.",
            ),
        )
        kit.expect_equal(
            sorted(answer(agent), key=str),
            faults,
            says=phrase("on a second call, preflight returns {value}"),
            hint=Hint(
                "state-between-calls",
                "State is kept between calls. Look for a global, or a mutable default argument.",
            ),
        )
