"""Checkers for chapter 12."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelBehaviorError,
    ModelSettings,
    ToolSearchTool,
    function_tool,
)
from agents.testing import ModelCall, ModelStep, function_call

from companion.checking import kit
from companion.checking.overlap import Held, settle
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, phrase, tr
from companion.shop import Refund, Shop


def _switched_off_too_late(refund: FunctionTool) -> tuple[Agent[Any], ModelStep]:
    requests: list[ModelCall] = []

    def step(call: ModelCall) -> list[Any]:
        requests.append(call)
        return kit.calls(refund.name)

    tool = replace(refund, is_enabled=lambda ctx, agent: not requests)
    return Agent(name="Manager", tools=[tool]), ModelStep.respond(step)


async def _result(
    tools: list[Any], customer: str, name: str, may_raise: bool = False, **arguments: Any
) -> Any:
    """What the model is told when it makes this call."""
    agent, step = Agent[str](name="Clerk", tools=tools), kit.calls(name, **arguments)
    _, calls = await kit.play(
        agent, "Hi", step, "Bye.", context=customer, tools_may_raise=may_raise
    )
    return kit.tool_results(calls[-1])[0]


@exercise("policy-is-it-paid", "predict", PREDICTIONS)
async def is_it_paid(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, (True, False))
    paid: list[int] = []
    refund = function_tool(lambda: paid.append(1), name_override="refund")
    other = function_tool(lambda: "shipped", name_override="look_up_order")
    manager: Agent[Any] = Agent(name="Manager", tools=[refund, other])

    async def runs(agent: Agent[Any], step: Any = None, choice: str | None = None) -> bool:
        paid.clear()
        config = {"model_settings": ModelSettings(tool_choice=choice)}
        with suppress(ModelBehaviorError):
            await kit.play(agent, "Hi", step or kit.calls("refund"), "Done.", config=config)
        return bool(paid)

    deferring = manager.clone(tools=[replace(refund, defer_loading=True), ToolSearchTool()])
    deferred_call = [function_call("refund", {}, call_id="deferred", namespace="refund")]
    kit.expect_predictions(
        answer,
        {
            "tool_choice names another tool": (
                await runs(manager, choice=other.name),
                Hint(
                    "choice-not-enforced",
                    "Does anything in your process compare a reply with tool_choice?",
                ),
            ),
            "tool_choice='none' with reset_tool_choice=False": (
                await runs(manager.clone(reset_tool_choice=False), choice="none"),
                Hint(
                    "reset-irrelevant",
                    "In the lesson, was the refund paid before the reset or after it?",
                ),
            ),
            "defer_loading=True, and no search": (
                await runs(deferring, deferred_call),
                Hint(
                    "deferred-not-enforced",
                    "Who keeps a deferred tool from the model: the Runner or the server?",
                ),
            ),
            "is_enabled turns false during the model call": (
                await runs(*_switched_off_too_late(refund)),
                Hint("enabled-asked-again", "How many times in a turn is is_enabled consulted?"),
            ),
            "the run uses a clone without the tool": (
                await runs(manager.clone(tools=[other])),
                Hint("no-such-tool", "Where would the Runner find the function?"),
            ),
        },
    )


@exercise("policy-find-append", "find", NAME)
async def find_append(answer: object) -> None:
    kit.trying(tr("watched two runs of one agent, and appended to its tools meanwhile"))
    agent: Agent[Any] = Agent(name="Clerk", tools=[function_tool(lambda: 1, name_override="look")])
    steps = [Held(kit.calls("look")) for _ in range(2)]
    with watch() as run:
        runs = [await held.start(kit.play(agent, "Hi", held.step, "Bye.")) for held in steps]
        agent.tools.append(function_tool(lambda: 2, name_override="added"))
        for held in steps:
            held.release.set()
        await asyncio.gather(*runs, return_exceptions=True)
    # Several functions keep the record of a run's first tools. One reads it to mark a conflict.
    texts = {
        name: run.source(name).text
        for name in run.functions("agents.run_internal.agent_tool_configuration")
    }
    kit.expect_function(
        answer,
        run,
        [name for name, text in texts.items() if "initial_tools" in text and "conflicted" in text],
        expected=tr("the function that compares the tools with those that a run began with"),
        hint=Hint(
            "other-function",
            "Start a frame above the raise, and see who marks a run as conflicted.",
        ),
    )


@exercise("policy-boundary", "repair", function_of("shop"))
async def boundary(make_refund: Any) -> None:
    kit.trying(tr("make_refund(shop), and read the tool's schema"))
    shop = Shop()
    tool = make_refund(shop)
    kit.expect_instance(tool, FunctionTool, returned_by="make_refund")
    properties = tool.params_json_schema["properties"]
    kit.expect_equal(
        sorted(properties),
        ["cents", "order_id"],
        says=phrase("the model fills in {value}"),
        hint=Hint(
            "customer-in-schema",
            "The customer comes from the context, and a Pydantic parameter would be nested.",
        ),
    )
    cents = properties["cents"]
    lowest = cents["exclusiveMinimum"] + 1 if "exclusiveMinimum" in cents else cents.get("minimum")
    highest = cents["exclusiveMaximum"] - 1 if "exclusiveMaximum" in cents else cents.get("maximum")
    kit.expect_equal(
        (lowest, highest),
        (1, 10_000),
        says=phrase("the schema's range for cents is {value}"),
        hint=Hint(
            "no-bounds", "A Field with bounds puts them in the schema, and the SDK checks them."
        ),
    )
    refusal = Hint(
        "no-ownership-check",
        "Compare with the context's customer. shop.order raises for an unknown order.",
    )
    if tool.output_json_schema:
        refusal = Hint(
            "refusal-does-not-fit",
            "With output_type, every result must fit that type. Does NO_SUCH_ORDER?",
        )
    for customer, order_id in [("ada", "A-1003"), ("ben", "A-1001"), ("ada", "A-9999")]:
        kit.trying(
            tr(
                "had {customer}'s model ask for a refund of {order_id}",
                customer=customer,
                order_id=order_id,
            )
        )
        kit.expect_equal(
            await _result([tool], customer, tool.name, True, order_id=order_id, cents=100),
            "This customer has no such order.",
            says=phrase("the model is told {value}"),
            hint=refusal,
        )
    kit.trying(tr("asked for 0 cents and for 10,001"))
    for amount in (0, 10_001):
        await _result([tool], "ben", tool.name, True, order_id="A-1003", cents=amount)
    allowed = [("ada", "A-1002", 1), ("ben", "A-1003", 10_000)]
    for customer, order_id, amount in allowed:
        kit.trying(
            tr(
                "had {customer}'s model ask for a refund of {order_id} with cents={amount}",
                customer=customer,
                order_id=order_id,
                amount=amount,
            )
        )
        told = await _result([tool], customer, tool.name, order_id=order_id, cents=amount)
        receipt = {"order_id": order_id, "cents": amount}
        kit.expect(
            _parsed(told) == receipt,
            expected=tr("the model is told {value}", value=json.dumps(receipt)),
            got=tr("it is told {told}", told=told),
            hint=Hint(
                "not-json", "The SDK sends str() of what a tool returns. Write the JSON yourself."
            ),
        )
    kit.trying(tr("read the ledger after five bad requests and two good ones"))
    kit.expect_equal(
        [(each.order_id, each.cents) for each in shop.refunds()],
        [(order_id, amount) for _, order_id, amount in allowed],
        says=phrase("the ledger holds {value}"),
        hint=Hint("paid-wrongly", "Pay after the checks, and pay once."),
    )


def _parsed(text: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(text)
    return None


class _CountingShop(Shop):
    ledger_reads = 0

    def refunds(self, order_id: str | None = None) -> list[Refund]:
        self.ledger_reads += 1
        return super().refunds(order_id)


@exercise("policy-cache", "repair", function_of("shop", "clock"))
async def cache(make_tools: Any) -> None:
    shop, now = _CountingShop(), 0.0
    tools = make_tools(shop, lambda: now)
    kit.expect_instance(tools, list, returned_by="make_tools")

    async def ask(customer: str, order_id: str, answer: str, reads: int | None, hint: Hint) -> None:
        kit.trying(
            tr(
                "had {customer} ask about {order_id} when the clock read {now:g}",
                customer=customer,
                order_id=order_id,
                now=now,
            )
        )
        before = shop.ledger_reads
        told = await _result(tools, customer, "refunded", order_id=order_id)
        kit.expect_equal(told, answer, says=phrase("the model is told {value}"), hint=hint)
        if reads is not None:
            read = shop.ledger_reads - before
            kit.expect_equal(
                read, reads, says=phrase("the number of reads of the ledger is {value}"), hint=hint
            )

    key = Hint("key-too-narrow", "The key must hold everything that the answer depends on.")
    age = Hint(
        "wrong-age", "An entry lasts 60 seconds from its fetch. Using it does not make it younger."
    )
    await ask(
        "ada",
        "A-1001",
        "0 cents",
        1,
        Hint("never-fetched", "The first answer has to come from the shop."),
    )
    await ask("ben", "A-1001", "No such order.", 0, key)
    now = 59.5
    await ask("ada", "A-1001", "0 cents", 0, age)
    await ask("ada", "A-1002", "0 cents", 1, key)
    now = 60
    await ask("ada", "A-1001", "0 cents", 1, age)
    await ask("ada", "A-1001", "0 cents", 0, age)

    for customer, order_id in [("ada", "A-1001"), ("chen", "A-1005")]:
        kit.trying(
            tr(
                "had {customer} get a refund of 500 cents on {order_id}",
                customer=customer,
                order_id=order_id,
            )
        )
        await _result(tools, customer, "refund", order_id=order_id, cents=500)
        stale = Hint("stale-answer", "After a refund, the old answer about that order has to go.")
        # The new answer may be fetched by the refund or by the next question.
        await ask(customer, order_id, "500 cents", None, stale)
        await ask(
            customer,
            order_id,
            "500 cents",
            0,
            Hint("not-cached-again", "The new answer is cached like any other."),
        )
    await ask(
        "ada",
        "A-1002",
        "0 cents",
        0,
        Hint("drops-too-much", "A refund makes only its own order's answer stale."),
    )


_RETURNS, _RAISES = phrase("the call returns {value!r}"), phrase("the call raises {error}")
_REFUSED = phrase("the call is refused")


class _Service:
    """Something behind a breaker, with the clock that the breaker reads."""

    def __init__(self, make_breaker: Any) -> None:
        self.now = 100.0
        self.breaker = make_breaker(lambda: self.now)

    async def call(self, error: Exception | None = None, takes: float = 0) -> str:
        reached = []

        async def work() -> str:
            reached.append(True)
            self.now += takes
            if error:
                raise error
            return "shipped"

        try:
            return _RETURNS(value=await self.breaker.call(work))
        except (ConnectionError, LookupError, TimeoutError) as raised:
            if isinstance(raised, ConnectionRefusedError) and not reached:
                return _REFUSED()
            return _RAISES(error=type(raised).__name__)

    async def expect(self, error: Exception | None, hint: Hint, takes: float = 0) -> None:
        expected = _RAISES(error=type(error).__name__) if error else _RETURNS(value="shipped")
        got = await self.call(error, takes)
        kit.expect(got == expected, expected=expected, got=got, hint=hint)

    async def expect_refusal(self, hint: Hint) -> None:
        got = await self.call()
        kit.expect(got == _REFUSED(), expected=_REFUSED(), got=got, hint=hint)

    async def expect_pause(self, seconds: int, hint: Hint) -> None:
        """Leaves the clock at the moment when the pause ends."""
        self.now += seconds - 0.5
        await self.expect_refusal(hint)
        self.now += 0.5


@exercise("policy-breaker", "build", function_of("clock"))
async def breaker(make_breaker: Any) -> None:
    service, down, mistyped = _Service(make_breaker), ConnectionError(), LookupError()
    kit.trying(tr("two failures, a success, two failures, two other errors and a third failure"))
    for error in [down, down, None, down, down, mistyped, TimeoutError(), down]:
        await service.expect(
            error,
            Hint(
                "miscounted",
                "Pass on results and errors. Count ConnectionErrors since the last success.",
            ),
            1,
        )
    for pause in (10, 20, 40, 40):
        kit.trying(
            tr(
                "called just before the end of a {pause}-second pause, and then at its end",
                pause=pause,
            )
        )
        lengths = Hint(
            "wrong-pause",
            "The pause runs from the failure, and doubles after a failed trial, up to 40.",
        )
        await service.expect_pause(pause, lengths)
        await service.expect(down, lengths, takes=2)

    kit.trying(tr("made a second call while a very slow trial was running"))
    service.now += 40
    trial = asyncio.ensure_future(service.breaker.call(asyncio.Event().wait))
    await settle()
    service.now += 1000
    for _ in range(2):
        await service.expect_refusal(
            Hint("many-trials", "There is one trial at a time, however long it takes.")
        )
    kit.trying(tr("cancelled that trial, had the next raise LookupError, and had the next fail"))
    trial.cancel()
    await settle()
    for error in (mistyped, down):
        await service.expect(
            error,
            Hint("trial-never-ends", "However a trial ends, it must stop keeping others out."),
        )
    await service.expect_pause(40, Hint("closed-too-soon", "Only a success closes the breaker."))

    kit.trying(tr("had a trial succeed, then made two calls at once"))
    await service.expect(None, Hint("stays-open", "When the pause is over, a call goes through."))
    slow = asyncio.ensure_future(service.breaker.call(asyncio.Event().wait))
    await settle()
    await service.expect(
        None, Hint("one-at-a-time", "A closed breaker lets any number of calls through together.")
    )
    slow.cancel()
    kit.trying(tr("began a second outage after the breaker had closed"))
    afresh = Hint("not-reset", "After a success, the count and the pause both start again.")
    for _ in range(3):
        await service.expect(down, afresh)
    await service.expect_pause(10, afresh)
    kit.trying(tr("had the second outage's first trial fail, and waited 20 seconds"))
    await service.expect(down, afresh)
    await service.expect_pause(20, afresh)
    await service.expect(None, afresh)


def _tool_file(name: str, version: int) -> str:
    return (
        "from agents import function_tool\n"
        f"TOOLS = [function_tool(lambda: {version}, name_override={name!r},"
        f" description_override='v{version}')]\n"
    )


# Each is what happened, the files' new texts (None deletes), the broken files, the tools, a hint.
_DEPLOYMENTS: list[tuple[Callable[[], str], dict[str, str | None], list[str], list[str], Hint]] = [
    (
        phrase("reloaded with two good files and a text file"),
        {"stock.py": _tool_file("stock", 1), "care.py": _tool_file("care", 1), "notes.txt": "?"},
        [],
        ["care v1", "stock v1"],
        Hint("wrong-files", "Load every file whose name ends in .py, and no others."),
    ),
    (
        phrase("reloaded with a syntax error in care.py and a new version of stock.py"),
        {"care.py": "def (", "stock.py": _tool_file("stock", 2)},
        ["care.py"],
        ["care v1", "stock v2"],
        Hint(
            "broken-loses-tools",
            "A broken file keeps its old tools, and does not stop the others from loading.",
        ),
    ),
    (
        phrase(
            "reloaded with no TOOLS in care.py, a plain function in the TOOLS of stock.py, "
            "and two new files that raise"
        ),
        {
            "care.py": "",
            "stock.py": _tool_file("stock", 3) + "TOOLS.append(print)",
            "vat.py": "1 / 0",
            "ads.py": "1 / 0",
        },
        ["ads.py", "care.py", "stock.py", "vat.py"],
        ["care v1", "stock v2"],
        Hint(
            "half-checked", "Check all of a file's TOOLS before you accept any, and sort the names."
        ),
    ),
    (
        phrase("reloaded with care.py mended and the other files deleted"),
        {"care.py": _tool_file("care", 2), "stock.py": None, "vat.py": None, "ads.py": None},
        [],
        ["care v2"],
        Hint("deleted-kept", "Keep tools only for the files that are there now."),
    ),
    (
        phrase("reloaded with stock.py back again, broken"),
        {"stock.py": "def ("},
        ["stock.py"],
        ["care v2"],
        Hint("deleted-returns", "A deleted file's tools do not come back with its name."),
    ),
    (
        phrase("reloaded with an empty TOOLS in care.py"),
        {"care.py": "TOOLS = []"},
        ["stock.py"],
        [],
        Hint(
            "empty-is-broken", "An empty list is not broken. It is how a team withdraws its tools."
        ),
    ),
]


@exercise("policy-registry", "build", function_of("folder"))
async def registry(make_registry: Any) -> None:
    own = function_tool(lambda: "", name_override="own", description_override="tool")
    settings = ModelSettings(temperature=0.2)
    base: Agent[Any] = Agent(
        name="Products", instructions="Advise.", tools=[own], model_settings=settings
    )

    async def expect_tools(agent: Any, tools: list[str], hint: Hint) -> None:
        kit.expect_instance(agent, Agent, returned_by="equip")
        _, (call,) = await kit.play(agent, "Hi", "Hello.")
        offered = [f"{t.name} {t.description}" for t in call.tools if isinstance(t, FunctionTool)]
        expected = sorted(["own tool", *tools])
        kit.expect_equal(
            sorted(offered), expected, says=phrase("the model is offered {value}"), hint=hint
        )
        kit.expect_equal(
            (call.system_instructions, call.model_settings.temperature),
            (base.instructions, settings.temperature),
            says=phrase("the instructions and the temperature are {value}"),
            hint=Hint(
                "agent-rebuilt",
                "Only the tools differ from those of the agent that equip is given.",
            ),
        )

    with TemporaryDirectory() as name:
        folder, earlier = Path(name), [(base, list[str]())]
        kit.trying(tr("equipped an agent before the first reload"))
        (folder / "stock.py").write_text(_tool_file("stock", 0), encoding="utf-8")
        answer = make_registry(folder)
        await expect_tools(
            answer.equip(base),
            [],
            Hint(
                "not-empty-at-first",
                "The agent keeps its own tools, and only reload reads the folder.",
            ),
        )
        for case, files, broken, tools, hint in _DEPLOYMENTS:
            kit.trying(case())
            for file, text in files.items():
                if text is None:
                    (folder / file).unlink()
                else:
                    (folder / file).write_text(text, encoding="utf-8")
            kit.expect_equal(
                answer.reload(), broken, says=phrase("reload returns {value}"), hint=hint
            )
            earlier.append((answer.equip(base), tools))
            await expect_tools(*earlier[-1], hint)
            for agent, had in (earlier[0], earlier[-2]):
                await expect_tools(
                    agent,
                    had,
                    Hint("shared-list", "An earlier agent has changed. Give each its own list."),
                )
