"""Checkers for chapter 11."""

import asyncio
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import openai
from agents import (
    Agent,
    FunctionTool,
    ModelRetryBackoffSettings,
    ModelRetrySettings,
    ModelSettings,
    ModelTimeoutError,
    RunResult,
    function_tool,
)
from agents.testing import ModelStep

from companion.checking import kit
from companion.checking.overlap import Held, settle
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of, instance_of
from companion.reading.recording import watch
from companion.shop import Refund, Shop

_AN_INSTANT = 0.001


async def _hang() -> Any:
    await asyncio.Event().wait()


async def _outlast_the_model_timeout() -> None:
    config = {"model_settings": ModelSettings(timeout=_AN_INSTANT)}
    await kit.play(Agent(name="Clerk"), "Hi", ModelStep.respond(lambda _: _hang()), config=config)


@exercise("failures-who-hears", "predict", PREDICTIONS)
async def who_hears(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, ("model", "raises", "returns"))

    async def times_out() -> str:
        raise TimeoutError

    def clerk(function: Any, **options: Any) -> Agent[Any]:
        return Agent(name="Clerk", tools=[function_tool(function, name_override="look", **options)])

    def run(agent: Agent[Any], input: Any, *steps: Any, **config: Any) -> Any:
        return kit.play(agent, input, *steps, "Sorry.", config=config, tools_may_raise=True)

    async def outcome(running: Any) -> str:
        try:
            _, calls = await running
        except (TimeoutError, ModelTimeoutError):
            return "raises"
        return "model" if kit.tool_results(calls[-1]) else "returns"

    careful = clerk(_hang, needs_approval=True)
    paused, _ = await run(careful, "Hi", kit.calls("look"))
    rejected = paused.to_state()
    rejected.reject(paused.interruptions[0])
    no_policy = ModelSettings(retry=ModelRetrySettings(max_retries=3))
    kit.expect_predictions(
        answer,
        {
            "a tool raises TimeoutError": (
                await outcome(run(clerk(times_out), "Hi", kit.calls("look"))),
                "What became of the ConnectionError at the start of the lesson?",
            ),
            "a tool outlasts its timeout": (
                await outcome(run(clerk(_hang, timeout=_AN_INSTANT), "Hi", kit.calls("look"))),
                "What is the default for timeout_behavior?",
            ),
            "a model call outlasts its timeout": (
                await outcome(_outlast_the_model_timeout()),
                "See the lesson's diagram of the three deadlines.",
            ),
            "a model call fails once, with max_retries=3": (
                await outcome(run(careful, "Hi", TimeoutError(), model_settings=no_policy)),
                'Read source("_evaluate_retry") for what else a retry needs.',
            ),
            "a tool needs approval": (
                await outcome(run(careful, "Hi", kit.calls("look"))),
                "Where did the lesson find the interruptions?",
            ),
            "a run is resumed with its call rejected": (
                await outcome(run(careful, rejected)),
                "Who is a rejection_message written for?",
            ),
        },
    )


@exercise("failures-find-deadline", "find", NAME)
async def find_deadline(answer: object) -> None:
    kit.trying("watched a run whose model call outlasts its timeout")
    raised_in = []
    with watch() as run:
        try:
            await _outlast_the_model_timeout()
        except ModelTimeoutError as error:
            raised_in.append(traceback.extract_tb(error.__traceback__)[-1].name)
    kit.expect_function(
        answer,
        run,
        raised_in,
        expected="the function that raises the ModelTimeoutError",
        hint="Make the error happen, and read the last frame of its traceback.",
    )


def _model_errors() -> Iterator[tuple[str, Exception, bool]]:
    """Each is a description, an error as a real client raises it, and whether it may pass."""
    request = httpx2.Request("POST", "http://model.invalid")
    yield "a network error", openai.APIConnectionError(request=request), True
    yield "a time-out", ModelTimeoutError(20), True
    for status in (429, 503, 400, 401):
        response = httpx2.Response(status, request=request)
        error = openai.APIStatusError("Refused.", response=response, body=None)
        yield f"HTTP {status}", error, status in (429, 503)


@exercise("failures-retry-settings", "repair", instance_of(ModelSettings, "a ModelSettings"))
async def retry_settings(settings: ModelSettings) -> None:
    retry = settings.retry or ModelRetrySettings()
    no_waiting = replace(retry, backoff=ModelRetryBackoffSettings(initial_delay=0))
    config = {"model_settings": replace(settings, retry=no_waiting)}
    for description, error, may_pass in _model_errors():
        kit.trying(f"ran a model that fails every time with {description}")
        model = kit.script(*[error] * 20)
        with suppress(type(error)):
            await kit.play(Agent(name="Clerk"), "Hi", config={**config, "model": model})
        hint = "max_retries does not count the first attempt."
        if not may_pass:
            hint = "Your policy says yes to an error that will not go away."
        elif len(model.calls) == 1:
            hint = "Nothing is retried unless a policy says yes to it."
        kit.expect_equal(
            len(model.calls), 3 if may_pass else 1, what="the number of attempts is", hint=hint
        )
    kit.trying("read the limits in your settings")
    kit.expect_equal(
        settings.timeout, 20, what="an attempt's time-out is", hint="The unit is the second."
    )
    kit.expect_equal(
        getattr(retry.backoff, "initial_delay", None),
        0.5,
        what="the first wait is",
        hint="Read source(ModelRetrySettings) for where the waits are set.",
    )


class _ShakyShop(Shop):
    """Pays every time, and loses its first few answers."""

    def __init__(self, lost: int) -> None:
        super().__init__()
        self.lost, self.attempts = lost, 0

    def refund(self, order_id: str, cents: int, *, key: str | None = None) -> Refund:
        self.attempts += 1
        paid = super().refund(order_id, cents, key=key)
        if self.attempts <= self.lost:
            raise ConnectionError("The connection was reset.")
        return paid


def _expect_ledger(shop: Shop, expected: list[tuple[str, int]], hint: str) -> None:
    ledger = [(refund.order_id, refund.cents) for refund in shop.refunds()]
    kit.expect_equal(ledger, expected, what="the ledger holds", hint=hint)


@exercise("failures-refund-once", "repair", function_of("shop"))
async def refund_once(make_refund: Any) -> None:
    async def ask(tool: Any, ticket: str, order_id: str, cents: int, **options: Any) -> Any:
        kit.expect_instance(tool, FunctionTool, what="what make_refund returns")
        step = kit.calls(tool.name, order_id=order_id, cents=cents)
        manager: Agent[Any] = Agent(name="Manager", tools=[tool])
        _, calls = await kit.play(
            manager, "Refund.", step, "Done.", context={"ticket": ticket}, **options
        )
        return kit.tool_results(calls[-1])[0]

    mug, paid = ("A-1002", 1200), "Refunded 1200 cents."
    unsure = "The refund may have been paid. Do not repeat it."
    for lost, reply in [(0, paid), (2, paid), (3, unsure)]:
        kit.trying(f"asked for a refund from a shop that pays, and loses {lost} answers")
        shop = _ShakyShop(lost)
        tool = make_refund(shop)
        told = await ask(tool, "T-1", *mug)
        _expect_ledger(shop, [mug], "Every attempt must carry the same key.")
        kit.expect_equal(
            (told, shop.attempts),
            (reply, min(lost + 1, 3)),
            what="the result and the number of attempts are",
            hint="Stop at the first answer, or after three attempts with none.",
        )
    kit.trying("lost three answers, then had the model ask again on that ticket, for 1100 cents")
    told = await ask(tool, "T-1", "A-1002", 1100)
    _expect_ledger(shop, [mug], "Something in the key changes when the model asks again.")
    kit.expect_equal(told, paid, what="the model is told", hint="Report what the shop returned.")

    kit.trying("asked for another order on that ticket, then for the first order on a new ticket")
    await ask(tool, "T-1", "A-1001", 500)
    await ask(tool, "T-2", "A-1002", 300)
    _expect_ledger(
        shop, [mug, ("A-1001", 500), ("A-1002", 300)], "Different refunds need different keys."
    )
    kit.trying("asked for a refund of an order that does not exist")
    shop = _ShakyShop(0)
    kit.expect_equal(
        await ask(make_refund(shop), "T-3", "A-9", 100),
        "There is no such order. Ask the customer to check the number.",
        what="the model is told",
        hint="NotFound is not a dropped line. Catch it separately.",
    )
    kit.expect(
        shop.attempts <= 1,
        expected="one attempt at most",
        got=f"{shop.attempts} attempts",
        hint="An unknown order will still be unknown the second time.",
    )
    kit.trying("asked for a refund of -5 cents, which the shop refuses with a ValueError")
    shop = _ShakyShop(0)
    told = await ask(make_refund(shop), "T-4", "A-1002", -5, tools_may_raise=True)
    kit.expect(
        shop.attempts <= 1 and told != unsure,
        expected="one attempt at most, and a result other than UNSURE",
        got=f"{shop.attempts} attempt(s), and {told!r}",
        hint="Only a dropped line leaves a refund in doubt. Which errors do you catch?",
    )


@exercise("failures-approvals", "build", function_of("path", "agent"), seconds=15)
async def approvals(open_approvals: Any) -> None:
    shop = Shop()

    @function_tool(needs_approval=True)
    async def refund(order_id: str) -> str:
        return f"Refunded {shop.refund(order_id, 100).cents} cents."

    def asks(*order_ids: str) -> list[Any]:
        return [call for id in order_ids for call in kit.calls("refund", order_id=id)]

    async def expect_nothing_waiting(ticket: str, hint: str) -> None:
        result = await desk().decide(ticket, ["A-1001"], kit.script("Done."))
        got = f"it returns a {type(result).__name__}"
        kit.expect(result is None, expected="decide returns None", got=got, hint=hint)

    manager: Agent[Any] = Agent(name="Manager", tools=[refund])
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        desk = partial(open_approvals, Path(folder) / "desk.db", manager)
        kit.trying("parked two paused runs")
        for ticket, order_ids in {"T-1": ["A-1001", "A-1002"], "T-2": ["A-1003"]}.items():
            paused, _ = await kit.play(manager, "Refund.", asks(*order_ids))
            await kit.settled(desk().park(ticket, paused))
        kit.trying("decided on a ticket that was never parked")
        await expect_nothing_waiting("T-9", "Look for that ticket's row and no other.")

        kit.trying("approved one of a ticket's two refunds, through a new Approvals on the file")
        held = Held("Done.")
        model = kit.script(held.step)
        first = await held.start(desk().decide("T-1", ["A-1001"], model))
        _expect_ledger(shop, [("A-1001", 100)], "Judge each call by its own order_id.")
        kit.expect_equal(
            sorted(kit.tool_results(model.calls[0])),
            ["A supervisor declined this refund.", "Refunded 100 cents."],
            what="the model is told",
            hint="Read source(RunState.reject) for how to give a reason.",
        )
        kit.trying("decided on that ticket again while its run was still under way")
        await expect_nothing_waiting("T-1", "Claim the state before you resume it, not after.")
        held.release.set()
        kit.expect_instance(await first, RunResult, what="what decide returns")
        kit.trying("decided on that ticket again when its run was over")
        await expect_nothing_waiting("T-1", "Park a run again only if it has interruptions.")

        kit.trying("approved the other ticket, whose model then asks for one more refund")
        await desk().decide("T-2", ["A-1003"], kit.script(asks("A-1004"), "Done."))
        paid = [("A-1001", 100), ("A-1003", 100)]
        _expect_ledger(shop, paid, "A decision covers the calls waiting on its ticket, no more.")
        await desk().decide("T-2", ["A-1004"], kit.script("Done."))
        _expect_ledger(shop, [*paid, ("A-1004", 100)], "A resumed run can pause again.")


class _Caller:
    """Goes to the door, and once let in stays until `leave` has a result or an exception."""

    def __init__(self, enter: Any) -> None:
        self.started = False
        self.leave: asyncio.Future[str] = asyncio.Future()
        self.task = asyncio.ensure_future(enter(self._start))

    async def _start(self) -> str:
        self.started = True
        return await self.leave

    @property
    def state(self) -> str:
        if not self.task.done():
            return "running" if self.started else "waiting"
        if self.task.cancelled():
            return "cancelled"
        if isinstance(self.task.exception(), ConnectionError):
            return "failed"
        busy = self.task.result() == "The desk is busy. Please try again in a minute."
        return "busy" if busy and not self.started else f"returned {self.task.result()!r}"


@exercise("failures-waiting-room", "build", function_of("at_once", "may_wait"))
async def waiting_room(make_door: Any) -> None:
    async def expect(callers: list[_Caller], states: list[str], hint: str) -> None:
        await settle()
        kit.expect_equal([c.state for c in callers], states, what="the callers are", hint=hint)

    for at_once, may_wait in [(1, 0), (3, 1), (2, 2)]:
        kit.trying(f"sent too many callers to make_door({at_once}, {may_wait})")
        enter = make_door(at_once, may_wait)
        full = ["running"] * at_once + ["waiting"] * may_wait + ["busy"] * 2
        callers = [_Caller(enter) for _ in full]
        await expect(callers, full, "Count those who are running and those who are waiting.")

    first, second, third, fourth, *_ = callers
    kit.trying("at make_door(2, 2), cancelled a caller who was waiting, and had a run raise")
    third.task.cancel()
    first.leave.set_exception(ConnectionError())
    await expect(
        [first, second, third, fourth],
        ["failed", "running", "cancelled", "running"],
        "Let errors and cancellation out, and give the place to whoever is waiting.",
    )
    kit.trying("then cancelled one run and let the other finish")
    second.task.cancel()
    fourth.leave.set_result("Hello.")
    await expect([second, fourth], ["cancelled", "returned 'Hello.'"], "Return what start returns.")
    kit.trying("filled the door again after a finished run, an error and two cancellations")
    await expect(
        [_Caller(enter) for _ in full],
        full,
        "Each caller who was let in must give back one place, however they leave.",
    )
