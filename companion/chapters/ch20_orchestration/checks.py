"""Checkers for chapter 20."""

import asyncio
import inspect
import json
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    GuardrailFunctionOutput,
    MaxTurnsExceeded,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunHooks,
    Runner,
    function_tool,
    output_guardrail,
)
from agents.testing import ModelCall, ModelStep, assistant_message
from pydantic import BaseModel

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop


class Verdict(BaseModel):
    feedback: str
    approved: bool


class Step(BaseModel):
    order_id: str
    cents: int


class Plan(BaseModel):
    id: str
    steps: list[Step]


class Advice(BaseModel):
    fix: str
    safe_to_use: bool


@function_tool
async def read_manual() -> str:
    return "Page 4."


class _CountModelCalls(RunHooks[Any]):
    started = 0

    async def on_llm_start(self, *_: Any, **__: Any) -> None:
        self.started += 1


@exercise("orchestration-count", "predict", PREDICTIONS)
async def count(answer: dict[str, Any]) -> None:
    ask = Agent(name="Returns", tools=[read_manual]).as_tool("ask_returns", "Ask.")
    front = Agent(name="Front", handoffs=[Agent(name="Clerk", tools=[ask])])
    steps = [kit.calls("transfer_to_clerk"), kit.calls("ask_returns", input="May I?")]
    for limit in range(1, 10):
        hooks = _CountModelCalls()
        try:
            result, _ = await kit.play(
                front,
                "Hi",
                *[*steps, kit.calls("read_manual"), "Yes.", "You may."],
                max_turns=limit,
                hooks=hooks,
            )
        except MaxTurnsExceeded:
            continue
        break
    kit.expect_predictions(
        answer,
        {
            "usage.requests": (
                result.context_wrapper.usage.requests,
                Hint("shared-usage", "Which `Usage` object does an inner run add to?"),
            ),
            "len(raw_responses)": (
                len(result.raw_responses),
                Hint("own-responses", "Each run has a result of its own, with its own responses."),
            ),
            "calls of on_llm_start": (
                hooks.started,
                Hint("own-hooks", "`as_tool` has a `hooks` argument. Why would it need one?"),
            ),
            "smallest max_turns that lets it finish": (
                limit,
                Hint("own-turns", "A handoff stays in the run. An agent tool starts another."),
            ),
        },
    )


@exercise("orchestration-find-input", "find", NAME)
async def find_input(answer: Any) -> None:
    callers = []

    def build(options: Any) -> str:
        callers.append(inspect.stack(0)[1].function)
        return "It leaks."

    ask = Agent(name="Technical").as_tool("ask", "Ask.", input_builder=build)
    kit.trying(tr("a run that calls an agent tool with an `input_builder`"))
    with watch() as run:
        await kit.play(Agent(name="Clerk", tools=[ask]), "Hi", kit.calls("ask", input=""), "A", "B")
    kit.expect_function(
        answer,
        run,
        callers,
        expected=tr("the function that calls the `input_builder`"),
        hint=Hint("follow-builder", "Follow `input_builder` through `Agent.as_tool`."),
    )


@exercise("orchestration-fan-out", "repair", function_of("agents", "question", "seconds"), 10)
async def fan_out(opinions: Any) -> None:
    waiting: list[ModelCall] = []
    both_started = asyncio.Event()

    async def meet(call: ModelCall) -> list[Any]:
        waiting.append(call)
        if len(waiting) == 2:
            both_started.set()
        await both_started.wait()
        return [assistant_message(f"About: {call.input[-1]['content']}")]

    async def expect_answers(agents: list[Any], seconds: float, expected: Any, hint: Hint) -> None:
        says = phrase("opinions returns {value}")
        try:
            async with asyncio.timeout(seconds + 3):
                got = await kit.settled(opinions(agents, "It leaks.", seconds))
        except (ConnectionError, KeyError, TimeoutError) as error:
            kit.fail(
                expected=says(value=repr(expected)),
                got=tr("no result, but {error}", error=type(error).__name__),
                hint=hint,
            )
        kit.expect_equal(got, expected, says=says, hint=hint)

    def agent(name: str, *steps: Any, **fields: Any) -> Agent[Any]:
        return Agent(name=name, model=kit.script(*steps), **fields)

    kit.trying(tr("two agents, each of which replies only when the other has started"))
    await expect_answers(
        [agent(name, ModelStep.respond(meet)) for name in ("Technical", "Returns")],
        2,
        {"Technical": "About: It leaks.", "Returns": "About: It leaks."},
        Hint("one-by-one", "Start every run before you wait for any, and return the outputs."),
    )
    for error in (ConnectionError("down"), KeyError("down")):
        kit.trying(tr("one agent that answers, and one whose model raises {error!r}", error=error))
        await expect_answers(
            [agent("Returns", ModelStep.raise_error(error)), agent("Sales", "Yes.")],
            2,
            {"Sales": "Yes."},
            Hint("one-failure", "Catch a failure inside its own branch, and leave that agent out."),
        )
    kit.trying(tr("one agent that hands over, and one that pauses for approval"))
    pay = function_tool(lambda: "Paid.", name_override="pay", needs_approval=True)
    await expect_answers(
        [
            agent("Front", kit.calls("transfer_to_sales"), handoffs=[agent("Sales", "Yes.")]),
            agent("Cashier", kit.calls("pay"), tools=[pay]),
        ],
        2,
        {"Front": "Yes."},
        Hint("paused-branch", "Use the name of the agent that you asked. Read `interruptions`."),
    )

    going: list[ModelCall] = []

    async def never(call: ModelCall) -> Any:
        going.append(call)
        try:
            await asyncio.Event().wait()
        finally:
            going.pop()

    kit.trying(tr("one agent that answers, and one that never does"))
    await expect_answers(
        [agent("Returns", ModelStep.respond(never)), agent("Sales", "Yes.")],
        0.5,
        {"Sales": "Yes."},
        Hint("no-deadline", "Give each branch a deadline of its own."),
    )
    kit.expect(
        not going,
        expected=tr("the slow run has stopped"),
        got=tr("it is still going"),
        hint=Hint("left-running", "Cancel a slow run, and wait until it has stopped."),
    )


@exercise("orchestration-judge", "repair", function_of("writer", "judge", "message", "rounds"))
async def judge_loop(reviewed: Any) -> None:
    message = "Can I send it back?"
    for rounds, refusals in [(3, 0), (2, 9), (3, 2), (1, 9)]:
        kit.trying(
            tr(
                "rounds={rounds}, with a judge that first approves draft {number}",
                rounds=rounds,
                number=refusals + 1,
            )
        )
        drafts = [f"Draft {number}." for number in range(1, 12)]
        verdicts = [Verdict(feedback=f"Note {n}.", approved=n >= refusals) for n in range(11)]
        writing, judging = kit.script(*drafts), kit.script(*(v.model_dump_json() for v in verdicts))
        writer = Agent(name="Writer", model=writing)
        judge = Agent(name="Judge", model=judging, output_type=Verdict)
        kit.expect_equal(
            await kit.settled(reviewed(writer, judge, message, rounds)),
            drafts[refusals] if refusals < rounds else None,
            says=phrase("reviewed returns {value}"),
            hint=Hint("unapproved-draft", "Return a draft only when the judge has approved it."),
        )
        kit.expect_equal(
            len(writing.calls),
            min(rounds, refusals + 1),
            says=phrase("the number of drafts is {value}"),
            hint=Hint("extra-round", "Write no draft after an approval or after the last round."),
        )
        for number, call in enumerate(judging.calls):
            kit.expect_equal(
                [text for text in (message, *drafts) if text in str(call.input)],
                [message, drafts[number]],
                says=phrase("the judge is sent {value}"),
                hint=Hint("judge-input", "Build the judge's input afresh in each round."),
            )
        for number, call in enumerate(writing.calls):
            needed = [message, *([drafts[number - 1], f"Note {number - 1}."] if number else [])]
            kit.expect_equal(
                [text for text in needed if text in _messages(call)],
                needed,
                says=phrase("the writer is sent {value}"),
                hint=Hint("writer-input", "A new run knows only what you pass to it."),
            )


def _messages(call: ModelCall) -> str:
    """The text of the input items that a server would accept as messages."""
    roles = ("user", "assistant", "system", "developer")
    return str([item.get("content") for item in call.input if item.get("role") in roles])


@exercise("orchestration-plan", "build", function_of("plan", "shop", "customer_id"))
async def whole_plan(carry_out: Any) -> None:
    async def expect_ledger(
        shop: Shop, id: str, who: str, steps: list[Any], allowed: bool, ledger: Any, hint: Hint
    ) -> None:
        plan = Plan(id=id, steps=[Step(order_id=order, cents=cents) for order, cents in steps])
        kit.trying(tr("plan {id} for {customer}: {steps}", id=id, customer=who, steps=steps))
        returned = await kit.settled(carry_out(plan, shop, who))
        paid = [(refund.order_id, refund.cents) for refund in shop.refunds()]
        kit.expect_equal(paid, ledger, says=phrase("the ledger holds {value}"), hint=hint)
        kit.expect_equal(returned, allowed, says=phrase("carry_out returns {value}"), hint=hint)

    first = ("A-1001", 100)
    owner = Hint("other-order", "Check whose order each step is for, before you pay any step.")
    amount = Hint("bad-amount", "Check each amount, before you pay any step.")
    total = Hint("over-total", "Add up the steps for each order, and compare with its total.")
    for rest, hint in [
        ([("A-1003", 100)], owner),
        ([("A-9999", 100)], owner),
        ([("A-1002", 0)], amount),
        ([("A-1002", -5)], amount),
        ([("A-1002", 1201)], total),
        ([("A-1002", 700), ("A-1002", 501)], total),
    ]:
        await expect_ledger(Shop(), "P1", "ada", [first, *rest], False, [], hint)

    shop, steps = Shop(), [("A-1002", 600), ("A-1001", 1), ("A-1002", 600)]
    each = Hint("step-unpaid", "This plan is allowed. Each step needs a key of its own.")
    await expect_ledger(shop, "P1", "ada", steps, True, steps, each)
    again = Hint("paid-again", "This plan ran twice. Its keys must be the same both times.")
    await expect_ledger(shop, "P1", "ada", steps, True, steps, again)
    other, shared = [("A-1003", 50)], Hint("shared-key", "Another plan needs other keys.")
    await expect_ledger(shop, "P2", "ben", other, True, steps + other, shared)


@exercise("orchestration-form", "build", function_of("specialist", "progress"))
async def form(make_tool: Any) -> None:
    advice = Advice(fix="Brush it.", safe_to_use=True)
    for look_ups in (2, 3):
        kit.trying(tr("a specialist that would answer in turn {number}", number=look_ups + 1))
        model = kit.script(
            *(kit.calls("read_manual") for _ in range(look_ups)), advice.model_dump_json()
        )
        specialist = Agent(name="Technical", model=model, tools=[read_manual], output_type=Advice)
        progress: list[str] = []
        tool = await kit.settled(make_tool(specialist, progress))
        kit.expect_instance(tool, FunctionTool, returned_by="make_tool")
        kit.expect_equal(
            (tool.name, sorted(tool.params_json_schema["properties"])),
            ("ask_technical", ["sku", "symptom"]),
            says=phrase("the tool's name and arguments are {value}"),
            hint=Hint("no-form", "Name the tool, and give it `Fault` as its `parameters`."),
        )
        kit.expect(
            tool.description,
            expected=tr("the tool has a description"),
            got=tr("it has none"),
            hint=Hint("no-description", "The caller's model chooses a tool by its description."),
        )
        outer = kit.script(kit.calls("ask_technical", sku="GRINDER", symptom="jams"), "Done.")
        await Runner.run(Agent(name="Clerk", model=outer, tools=[tool]), "Hi")
        sent = str(model.calls[0].input) if model.calls else ""
        kit.expect_equal(
            [value for value in ("GRINDER", "jams") if value in sent],
            ["GRINDER", "jams"],
            says=phrase("the specialist is sent {value}"),
            hint=Hint("lost-field", "An `input_builder` must pass on every field."),
        )
        kit.expect_equal(
            len(model.calls),
            3,
            says=phrase("the number of the specialist's turns is {value}"),
            hint=Hint("inner-limit", "The inner run has a `max_turns` of its own."),
        )
        kit.expect_equal(
            progress,
            ["read_manual"] * look_ups,
            says=phrase("progress holds {value}"),
            hint=Hint("no-progress", "Use `on_stream`. The SDK hides an exception raised in it."),
        )
        if look_ups == 2:
            [told] = kit.tool_results(outer.calls[-1])
            kit.expect_equal(
                _parsed(told),
                advice.model_dump(),
                says=phrase("read as JSON, the tool's result is {value}"),
                hint=Hint("not-json", "Give the tool an async `custom_output_extractor`."),
            )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


@exercise("orchestration-lost-approval", "repair", function_of("cashier"))
async def lost_approval(make_clerk: Any) -> None:
    paid = []

    @function_tool(needs_approval=True)
    async def refund(order_id: str) -> str:
        paid.append(order_id)
        return "Refunded."

    @output_guardrail
    async def no_promises(ctx: Any, agent: Any, output: Any) -> GuardrailFunctionOutput:
        return GuardrailFunctionOutput(None, "guarantee" in output)

    cashier = Agent(name="Cashier", tools=[refund], output_guardrails=[no_promises])
    clerk = await kit.settled(make_clerk(cashier))
    kit.expect_instance(clerk, Agent, returned_by="make_clerk")
    kit.expect_equal(
        [tool.name for tool in clerk.tools],
        ["ask_cashier"],
        says=phrase("the clerk's tools are {value}"),
        hint=Hint("other-tools", "Keep the clerk's one tool, and its name."),
    )
    asks = kit.calls("ask_cashier", input="About A-1002.")

    kit.trying(tr("a question that needs no refund"))
    _, sent = await kit.play(clerk, "Hi", asks, "It cost 12 euros.", "Twelve euros.")
    kit.expect_equal(
        kit.tool_results(sent[-1]),
        ["It cost 12 euros."],
        says=phrase("the clerk is told {value}"),
        hint=Hint("early-approval", "Only the refund needs approval. The question does not."),
    )

    kit.trying(tr("a refund that needs approval"))
    config = RunConfig(model=kit.script(asks, kit.calls("refund", order_id="A-1002"), "Ok.", "Ok."))
    result = await Runner.run(clerk, "Hi", run_config=config)
    lost = Hint("lost-approval", "The inner run's pause must become a pause of the outer run.")
    waiting = [item.name for item in result.interruptions]
    kit.expect_equal(waiting, ["refund"], says=phrase("the run waits for {value}"), hint=lost)
    state = result.to_state()
    state.approve(result.interruptions[0])
    await Runner.run(clerk, state, run_config=config)
    kit.expect_equal(paid, ["A-1002"], says=phrase("the refunded orders are {value}"), hint=lost)

    kit.trying(tr("a cashier whose answer trips its guardrail"))
    try:
        await kit.play(clerk, "Hi", asks, "We guarantee it.", "Sorry.")
    except OutputGuardrailTripwireTriggered:
        return
    kit.fail(
        expected=tr("the clerk's run raises the tripwire's exception"),
        got=tr("the clerk carried on"),
        hint=Hint("hidden-tripwire", "What does a tool do with an exception by default?"),
    )
