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
    ModelRetrySettings,
    ModelSettings,
    ModelTimeoutError,
    RetryDecision,
    RetryPolicyContext,
    RunResult,
    function_tool,
)
from agents.testing import ModelStep

from companion.checking import kit
from companion.checking.overlap import Held, settle
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of, instance_of
from companion.reading.recording import watch
from companion.render.messages import Hint, all_of, phrase, plural, tr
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
                Hint(
                    "tool-exception",
                    "What became of the ConnectionError at the start of the lesson?",
                ),
            ),
            "a tool outlasts its timeout": (
                await outcome(run(clerk(_hang, timeout=_AN_INSTANT), "Hi", kit.calls("look"))),
                Hint("tool-timeout", "What is the default for timeout_behavior?"),
            ),
            "a model call outlasts its timeout": (
                await outcome(_outlast_the_model_timeout()),
                Hint("model-timeout", "See the lesson's diagram of the three deadlines."),
            ),
            "a model call fails once, with max_retries=3": (
                await outcome(run(careful, "Hi", TimeoutError(), model_settings=no_policy)),
                Hint("no-policy", 'Read source("_evaluate_retry") for what else a retry needs.'),
            ),
            "a tool needs approval": (
                await outcome(run(careful, "Hi", kit.calls("look"))),
                Hint("pause-returns", "Where did the lesson find the interruptions?"),
            ),
            "a run is resumed with its call rejected": (
                await outcome(run(careful, rejected)),
                Hint("rejection", "Who is a rejection_message written for?"),
            ),
        },
    )


@exercise("failures-find-deadline", "find", NAME)
async def find_deadline(answer: object) -> None:
    kit.trying(tr("watched a run whose model call outlasts its timeout"))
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
        expected=tr("the function that raises the ModelTimeoutError"),
        hint=Hint(
            "other-function", "Make the error happen, and read the last frame of its traceback."
        ),
    )


def _model_errors() -> Iterator[tuple[str, Exception, bool]]:
    """Each is what is tried, an error as a real client raises it, and whether it may go away."""
    request = httpx2.Request("POST", "http://model.invalid")
    unreachable = openai.APIConnectionError(request=request)
    yield tr("ran a model that fails every time with a network error"), unreachable, True
    yield tr("ran a model that times out every time"), ModelTimeoutError(20), True
    for status in (429, 503, 400, 401):
        response = httpx2.Response(status, request=request)
        error = openai.APIStatusError("Refused.", response=response, body=None)
        case = tr("ran a model that fails every time with HTTP {status}", status=status)
        yield case, error, status in (429, 503)


async def _attempts(settings: ModelSettings, error: Exception) -> tuple[int, float | None]:
    """How often a failing model is called, and the first wait. No wait is really made."""
    retry = settings.retry or ModelRetrySettings()
    named: list[float | None] = []

    async def without_waiting(context: RetryPolicyContext) -> RetryDecision:
        said = await kit.settled(retry.policy(context)) if retry.policy else False
        decision = said if isinstance(said, RetryDecision) else RetryDecision(retry=bool(said))
        named.append(decision.delay)
        return replace(decision, delay=0)

    model = kit.script(*[error] * 20)
    hurried = replace(settings, retry=replace(retry, policy=without_waiting))
    with suppress(type(error)):
        await kit.play(
            Agent(name="Clerk"), "Hi", config={"model_settings": hurried, "model": model}
        )
    if named and named[0] is not None:
        return len(model.calls), named[0]
    first, most = (getattr(retry.backoff, name, None) for name in ("initial_delay", "max_delay"))
    return len(model.calls), first if first is None or most is None else min(first, most)


@exercise(
    "failures-retry-settings", "repair", instance_of(ModelSettings, phrase("a ModelSettings"))
)
async def retry_settings(settings: ModelSettings) -> None:
    for case, error, may_pass in _model_errors():
        kit.trying(case)
        attempts, first_wait = await _attempts(settings, error)
        hint = Hint("retries-miscounted", "max_retries does not count the first attempt.")
        if not may_pass:
            hint = Hint("retries-all", "Your policy says yes to an error that will not go away.")
        elif attempts == 1:
            hint = Hint("not-retried", "Nothing is retried unless a policy says yes to it.")
        says = phrase("the number of attempts is {value}")
        kit.expect_equal(attempts, 3 if may_pass else 1, says=says, hint=hint)
        if may_pass:
            kit.expect_equal(
                first_wait,
                0.5,
                says=phrase("the first wait, in seconds, is set to {value}"),
                hint=Hint(
                    "first-wait", "`initial_delay` sets it, and `max_delay` can cut it short."
                ),
            )
    kit.trying(tr("read the time-out in your settings"))
    kit.expect_equal(
        settings.timeout,
        20,
        says=phrase("an attempt's time-out is {value}"),
        hint=Hint("timeout-unit", "The unit is the second."),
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


def _expect_ledger(shop: Shop, expected: list[tuple[str, int]], hint: Hint) -> None:
    ledger = [(refund.order_id, refund.cents) for refund in shop.refunds()]
    kit.expect_equal(ledger, expected, says=phrase("the ledger holds {value}"), hint=hint)


@exercise("failures-refund-once", "repair", function_of("shop"))
async def refund_once(make_refund: Any) -> None:
    async def ask(tool: Any, ticket: str, order_id: str, cents: int, **options: Any) -> Any:
        kit.expect_instance(tool, FunctionTool, returned_by="make_refund")
        step = kit.calls(tool.name, order_id=order_id, cents=cents)
        manager: Agent[Any] = Agent(name="Manager", tools=[tool])
        _, calls = await kit.play(
            manager, "Refund.", step, "Done.", context={"ticket": ticket}, **options
        )
        return kit.tool_results(calls[-1])[0]

    mug, paid = ("A-1002", 1200), "Refunded 1200 cents."
    unsure = "The refund may have been paid. Do not repeat it."
    for lost, reply in [(0, paid), (2, paid), (3, unsure)]:
        kit.trying(
            plural(
                "asked for a refund from a shop that pays, and loses {n} answer",
                "asked for a refund from a shop that pays, and loses {n} answers",
                lost,
            )
        )
        shop = _ShakyShop(lost)
        tool = make_refund(shop)
        told = await ask(tool, "T-1", *mug)
        _expect_ledger(
            shop, [mug], Hint("key-per-attempt", "Every attempt must carry the same key.")
        )
        kit.expect_equal(
            (told, shop.attempts),
            (reply, min(lost + 1, 3)),
            says=phrase("the result and the number of attempts are {value}"),
            hint=Hint(
                "attempt-count", "Stop at the first answer, or after three attempts with none."
            ),
        )
    kit.trying(
        tr("lost three answers, then had the model ask again on that ticket, for 1100 cents")
    )
    told = await ask(tool, "T-1", "A-1002", 1100)
    _expect_ledger(
        shop,
        [mug],
        Hint("key-per-request", "Something in the key changes when the model asks again."),
    )
    kit.expect_equal(
        told,
        paid,
        says=phrase("the model is told {value}"),
        hint=Hint("reports-request", "Report what the shop returned."),
    )

    kit.trying(
        tr("asked for another order on that ticket, then for the first order on a new ticket")
    )
    await ask(tool, "T-1", "A-1001", 500)
    await ask(tool, "T-2", "A-1002", 300)
    _expect_ledger(
        shop,
        [mug, ("A-1001", 500), ("A-1002", 300)],
        Hint("key-too-wide", "Different refunds need different keys."),
    )
    kit.trying(tr("asked for a refund of an order that does not exist"))
    shop = _ShakyShop(0)
    kit.expect_equal(
        await ask(make_refund(shop), "T-3", "A-9", 100),
        "There is no such order. Ask the customer to check the number.",
        says=phrase("the model is told {value}"),
        hint=Hint(
            "not-found-uncaught", "NotFound is not a dropped connection. Catch it separately."
        ),
    )
    kit.expect(
        shop.attempts <= 1,
        expected=tr("one attempt at most"),
        got=plural("{n} attempt", "{n} attempts", shop.attempts),
        hint=Hint("not-found-retried", "An unknown order will still be unknown the second time."),
    )
    kit.trying(tr("asked for a refund of -5 cents, which the shop refuses with a ValueError"))
    shop = _ShakyShop(0)
    told = await ask(make_refund(shop), "T-4", "A-1002", -5, tools_may_raise=True)
    kit.expect(
        shop.attempts <= 1 and told != unsure,
        expected=tr("one attempt at most, and a result other than UNSURE"),
        got=plural(
            "{n} attempt, and {result!r}",
            "{n} attempts, and {result!r}",
            shop.attempts,
            result=told,
        ),
        hint=Hint(
            "catches-too-much",
            "Only a dropped connection leaves a refund in doubt. Which errors do you catch?",
        ),
    )


@exercise("failures-approvals", "build", function_of("path", "agent"), seconds=15)
async def approvals(open_approvals: Any) -> None:
    shop = Shop()

    async def slow_to_load(*_: object) -> bool:
        await settle()
        return True

    # Loading a state asks whether each tool is enabled, which gives a second click its chance.
    @function_tool(needs_approval=True, is_enabled=slow_to_load)
    async def refund(order_id: str) -> str:
        return f"Refunded {shop.refund(order_id, 100).cents} cents."

    def asks(*order_ids: str) -> list[Any]:
        return [call for id in order_ids for call in kit.calls("refund", order_id=id)]

    async def expect_nothing_waiting(ticket: str, hint: Hint) -> None:
        result = await desk().decide(ticket, ["A-1001"], kit.script("Done."))
        got = tr("it returns a value of type {type}", type=type(result).__name__)
        kit.expect(result is None, expected=tr("decide returns None"), got=got, hint=hint)

    manager: Agent[Any] = Agent(name="Manager", tools=[refund])
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        desk = partial(open_approvals, Path(folder) / "desk.db", manager)
        kit.trying(tr("parked two paused runs"))
        for ticket, order_ids in {"T-1": ["A-1001", "A-1002"], "T-2": ["A-1003"]}.items():
            paused, _ = await kit.play(manager, "Refund.", asks(*order_ids))
            await kit.settled(desk().park(ticket, paused))
        kit.trying(tr("decided on a ticket that was never parked"))
        await expect_nothing_waiting(
            "T-9", Hint("other-ticket", "Look for that ticket's row and no other.")
        )

        kit.trying(
            tr("approved one of a ticket's two refunds, through a new Approvals on the file")
        )
        held = Held("Done.")
        model = kit.script(held.step)
        first = await held.start(desk().decide("T-1", ["A-1001"], model))
        _expect_ledger(
            shop, [("A-1001", 100)], Hint("all-or-nothing", "Judge each call by its own order_id.")
        )
        kit.expect_equal(
            sorted(kit.tool_results(model.calls[0])),
            ["A supervisor declined this refund.", "Refunded 100 cents."],
            says=phrase("the model is told {value}"),
            hint=Hint("no-reason", "Read source(RunState.reject) for how to give a reason."),
        )
        kit.trying(tr("decided on that ticket again while its run was still under way"))
        await expect_nothing_waiting(
            "T-1", Hint("claimed-late", "Claim the state before you resume it, not after.")
        )
        held.release.set()
        kit.expect_instance(await first, RunResult, returned_by="decide")
        kit.trying(tr("decided on that ticket again when its run was over"))
        await expect_nothing_waiting(
            "T-1", Hint("parked-again", "Park a run again only if it has interruptions.")
        )

        kit.trying(tr("approved the other ticket, whose model then asks for one more refund"))
        await desk().decide("T-2", ["A-1003"], kit.script(asks("A-1004"), "Done."))
        paid = [("A-1001", 100), ("A-1003", 100)]
        _expect_ledger(
            shop,
            paid,
            Hint(
                "approves-too-much", "A decision covers the calls waiting on its ticket, no more."
            ),
        )
        await desk().decide("T-2", ["A-1004"], kit.script("Done."))
        _expect_ledger(
            shop,
            [*paid, ("A-1004", 100)],
            Hint("second-pause-lost", "A resumed run can pause again."),
        )

        kit.trying(tr("approved one ticket twice at the same moment"))
        paused, _ = await kit.play(manager, "Refund.", asks("A-1005"))
        await kit.settled(desk().park("T-3", paused))
        await asyncio.gather(
            *(desk().decide("T-3", ["A-1005"], kit.script("Done.")) for _ in range(2))
        )
        paid += [("A-1004", 100), ("A-1005", 100)]
        _expect_ledger(
            shop,
            paid,
            Hint(
                "claim-not-atomic", "Both clicks read the state. Let one statement pick the winner."
            ),
        )


_STATES = {
    "running": phrase("running"),
    "waiting": phrase("waiting"),
    "cancelled": phrase("cancelled"),
    "failed": phrase("failed"),
    "busy": phrase("told BUSY"),
    "returned": phrase("finished"),
}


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
        return "busy" if busy and not self.started else "returned"


@exercise("failures-waiting-room", "build", function_of("at_once", "may_wait"))
async def waiting_room(make_door: Any) -> None:
    async def expect(callers: list[_Caller], states: list[str], hint: Hint) -> None:
        await settle()
        got, says = [caller.state for caller in callers], phrase("the callers are {states}")
        kit.expect(
            got == states,
            expected=says(states=all_of(_STATES[state]() for state in states)),
            got=says(states=all_of(_STATES[state]() for state in got)),
            hint=hint,
        )

    for at_once, may_wait in [(1, 0), (3, 1), (2, 2)]:
        kit.trying(
            tr(
                "sent too many callers to make_door({at_once}, {may_wait})",
                at_once=at_once,
                may_wait=may_wait,
            )
        )
        enter = make_door(at_once, may_wait)
        full = ["running"] * at_once + ["waiting"] * may_wait + ["busy"] * 2
        callers = [_Caller(enter) for _ in full]
        await expect(
            callers,
            full,
            Hint("miscounted", "Count those who are running and those who are waiting."),
        )

    first, second, third, fourth, *_ = callers
    kit.trying(tr("at make_door(2, 2), cancelled a caller who was waiting, and had a run raise"))
    third.task.cancel()
    first.leave.set_exception(ConnectionError())
    await expect(
        [first, second, third, fourth],
        ["failed", "running", "cancelled", "running"],
        Hint(
            "error-kept-in",
            "Let errors and cancellation out, and give the place to whoever is waiting.",
        ),
    )
    kit.trying(tr("then cancelled one run and let the other finish"))
    second.task.cancel()
    fourth.leave.set_result("Hello.")
    no_result = Hint("no-result", "Return what start returns.")
    await expect([second, fourth], ["cancelled", "returned"], no_result)
    says = phrase("enter returns {value}")
    kit.expect_equal(fourth.task.result(), "Hello.", says=says, hint=no_result)
    kit.trying(tr("filled the door again after a finished run, an error and two cancellations"))
    await expect(
        [_Caller(enter) for _ in full],
        full,
        Hint(
            "place-lost", "Each caller who was let in must give back one place, however they leave."
        ),
    )
