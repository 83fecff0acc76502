"""Stages 6 to 10: the class that a web server would call."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agents import RunConfig
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message

from companion.chapters.ch14_support_desk.checks.team import hand_over
from companion.chapters.ch14_support_desk.checks.tools import BusierShop, Visit
from companion.checking import kit
from companion.checking.registry import exercise, function_of
from companion.conversations import OPENING_DAY
from companion.desk_trial import differences, ledger, scratch_folder
from companion.reading.traces import recording
from companion.shop import Shop

_DESK = function_of("shop", "model", "folder")
_CARD = "4111 1111 1111 1111"


@dataclass
class _Site:
    """What outlives a desk: the shop and the folder."""

    make_desk: Any
    folder: Path
    shop: Shop = field(default_factory=Shop)

    def restart(self, *steps: Any) -> Any:
        self.model: ScriptedModel = kit.script(*steps)
        self.desk = self.make_desk(self.shop, self.model, self.folder)
        return self.desk

    def expect_sent(self, text: str, sent: bool, hint: str) -> None:
        found = any(text in str(call.input) for call in self.model.calls)
        kit.expect(
            found == sent,
            expected=f"the model is {'' if sent else 'not '}sent {text!r}",
            got="it is" if found else "it is not",
            hint=hint,
        )

    def expect_ledger(self, expected: list[tuple[str, int]], hint: str) -> None:
        kit.expect_equal(ledger(self.shop), expected, what="the ledger holds", hint=hint)


@contextmanager
def _site(make_desk: Any) -> Iterator[_Site]:
    with scratch_folder() as folder:
        yield _Site(make_desk, folder)


def _expect_reply(reply: Any, status: str, hint: str, text: str | None = None) -> None:
    kit.expect(hasattr(reply, "status"), expected="a Reply", got=repr(reply), hint=hint)
    kit.expect_equal(reply.status, status, what="the reply's status is", hint=hint)
    if text:
        kit.expect_equal(reply.text, text, what="the reply's text is", hint=hint)


def _refund(cents: int) -> list[Any]:
    return kit.calls("refund", order_id="A-1003", cents=cents)


@contextmanager
def _expect_call(desk: Any, method: str, hint: str) -> Iterator[None]:
    """Otherwise a later stage would fail for a fault in this one."""
    with patch.object(desk, method, wraps=getattr(desk, method)) as spy:
        yield
    kit.expect(spy.called, expected=f"self.{method} is called", got="it is not", hint=hint)


@exercise("desk-memory", "build", _DESK, seconds=15)
async def memory(make_desk: Any) -> None:
    with _site(make_desk) as site:
        kit.trying("ada asks for her orders")
        desk = site.restart(hand_over("Order Clerk"), kit.calls("my_orders"), "You have two.")
        with _expect_call(desk, "config_for", "Stage 9 overrides it, so `run` must ask it."):
            reply = await desk.say("ada", "1", "My orders?")
        _expect_reply(reply, "answered", "`run` returns the Runner's result.", "You have two.")
        site.expect_sent("A-1002", True, "The tools need the visit as the run's context.")

        kit.trying("restarted the desk, and ada wrote again")
        await site.restart("Not at all.").say("ada", "1", "Thanks.")
        site.expect_sent("You have two.", True, "Is the session in a file in self.folder?")
        for who in (("ben", "1"), ("ada", "2")):
            kit.trying(f"after ada's conversation '1', {who[0]} wrote in conversation {who[1]!r}")
            await site.restart("Hello.").say(*who, "Hi")
            site.expect_sent("My orders?", False, "A session's id needs both of the visit's ids.")

        kit.trying("ada sent a card number")
        reply = await site.restart("Noted.").say("ada", "1", f"Use {_CARD}.")
        _expect_reply(reply, "blocked", "`respond` must see the tripwire of the desk's config.")
        kit.trying("ada sent a card number, and then a harmless message")
        await site.restart("Hello.").say("ada", "1", "Sorry.")
        site.expect_sent(_CARD, False, "The SDK stores a blocked message in the session.")
        site.expect_sent("Not at all.", True, "Remove the blocked message and nothing else.")

        kit.trying("the provider went down after a tool had listed ben's orders; he wrote again")
        outage = ModelStep.raise_error(ConnectionError("down"))
        desk = site.restart(hand_over("Order Clerk"), kit.calls("my_orders"), outage)
        with suppress(ConnectionError):
            await desk.say("ben", "2", "What did I buy?")
            kit.fail(expected="ConnectionError", got="no error", hint="Stage 8 needs to see it.")
        await site.restart("Hello.").say("ben", "2", "Hello?")
        site.expect_sent("A-1004", True, "Pop after an input tripwire, and after nothing else.")

    with _site(make_desk) as site:
        kit.trying("made a desk on another folder")
        await site.restart("Hello.").say("ada", "1", "Hi")
        site.expect_sent("My orders?", False, "Keep the history in self.folder and nowhere else.")


@exercise("desk-pause", "build", _DESK, seconds=15)
async def pause(make_desk: Any) -> None:
    waits = "A result with `interruptions` is a paused run."
    with _site(make_desk) as site:
        kit.trying("ben asks for a refund of 9000 cents")
        desk = site.restart(hand_over("After Sales"), _refund(9000))
        _expect_reply(await desk.say("ben", "1", "Refund me."), "waiting", waits)

        kit.trying("restarted the desk while a refund waits, and ben wrote again")
        reply = await site.restart("Hello.").say("ben", "1", "Any news?")
        _expect_reply(reply, "waiting", "`say` must look for a saved state, in self.folder.")
        site.expect_sent("Any news?", False, "Look for the saved state before starting a run.")
        for who in (("ada", "1"), ("ben", "2")):
            kit.trying(f"while ben's conversation '1' waits, {who[0]} wrote in {who[1]!r}")
            reply = await site.restart("Hello.").say(*who, "Hi")
            _expect_reply(reply, "answered", "Only that one conversation is waiting.", "Hello.")

        kit.trying("rejected the refund, and the model asked for 8000 and 7000 cents in one turn")
        desk = site.restart(_refund(8000) + _refund(7000))
        with _expect_call(desk, "respond", "Resume the run through it: stage 8 overrides it."):
            reply = await desk.decide("ben", "1", False)
        site.expect_ledger([], "A rejected call must not run.")
        site.expect_sent("function_call_output", True, "Reject the call, and resume the run.")
        _expect_reply(reply, "waiting", "Resume through self.respond, and return its reply.")

        kit.trying("rejected those two, and the model asked for 6000 cents")
        reply = await site.restart(_refund(6000)).decide("ben", "1", False)
        _expect_reply(reply, "waiting", "The resumed run saved a new state. Was it then deleted?")

        kit.trying("rejected three refunds, and approved one of 6000 cents")
        reply = await site.restart("It is paid.").decide("ben", "1", True)
        site.expect_ledger(
            [("A-1003", 6000)], "Decide every waiting call, and give the resumed run a Visit."
        )
        _expect_reply(reply, "answered", "Return the resumed run's reply.", "It is paid.")

        kit.trying("approved a second time")
        reply = await site.restart("It is paid.").decide("ben", "1", True)
        _expect_reply(reply, "idle", "A saved state must be used once.")
        kit.trying("ben wrote again after the decision")
        reply = await site.restart("Not at all.").say("ben", "1", "Thanks.")
        _expect_reply(reply, "answered", "Nothing is waiting any more.")
        site.expect_sent("It is paid.", True, "The resumed run needs the session too.")

    with _site(make_desk) as site:
        kit.trying("approved one refund, and the model asked for 8000 cents on another order")
        site.shop = BusierShop()
        await site.restart(hand_over("After Sales"), _refund(9000)).say("ben", "1", "Refund me.")
        another = kit.calls("refund", order_id="A-1008", cents=8000)
        await site.restart(another, "Both are paid.").decide("ben", "1", True)
        site.expect_ledger([("A-1003", 9000)], "Approve the waiting calls, and no later ones.")


@exercise("desk-escalation", "build", _DESK, seconds=15)
async def escalation(make_desk: Any) -> None:
    ping_pong = [hand_over(name) for name in ("Technical", "Triage") * 10]
    outage = ModelStep.raise_error(ConnectionError("sk-secret was refused"))
    promise = [hand_over("After Sales"), _refund(100), "I promise it will not happen again."]
    cases: list[tuple[str, str, list[Any], str, str | None]] = [
        ("an ordinary message", "Hi", ["Hello."], "answered", None),
        ("a card number", _CARD, ["Noted."], "blocked", None),
        ("a large refund", "Hi", [hand_over("After Sales"), _refund(9000)], "waiting", None),
        ("a call of ask_for_person", "Hi", [kit.calls("ask_for_person"), "Ok."], "escalated", ""),
        ("handoffs with no end", "Hi", ping_pong, "escalated", "MaxTurnsExceeded"),
        ("a tool that Triage lacks", "Hi", [_refund(100)], "escalated", "ModelBehaviorError"),
        ("a provider that is down", "Hi", [outage], "escalated", "ConnectionError"),
        ("a promise after a refund", "Hi", promise, "escalated", "OutputGuardrailTripwire"),
    ]
    with _site(make_desk) as site:
        for case, message, steps, status, reason in cases:
            kit.trying(case)
            reply = await site.restart(*steps).say("ben", case, message)
            _expect_reply(reply, status, "Escalate after an exception, or if the visit asks to.")
            _expect_ticket(site.desk.tickets, case, reason)

        kit.trying("the server cancels a run")
        started = asyncio.Event()

        async def hang(call: ModelCall) -> Any:
            started.set()
            await asyncio.Future()

        task = asyncio.create_task(site.restart(ModelStep.respond(hang)).say("ada", "1", "Hi"))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
        kit.expect(
            task.cancelled(),
            expected="CancelledError reaches the server",
            got="the desk swallowed it",
            hint="Catch Exception, and nothing wider.",
        )


def _expect_ticket(tickets: list[Any], conversation_id: str, reason: str | None) -> None:
    kit.expect_equal(
        [ticket[:2] for ticket in tickets],
        [] if reason is None else [("ben", conversation_id)],
        what="the tickets are for",
        hint="Open one ticket for each escalation, and none for anything else.",
    )
    for *_, given in tickets:
        kit.expect(
            str(reason) in str(given) and "sk-secret" not in str(given),
            expected="a reason with the name of the exception's class, and without its message",
            got=repr(given),
            hint="`str` and `repr` of an exception both include its message.",
        )


@exercise("desk-traces", "build", _DESK, seconds=15)
async def traces(make_desk: Any) -> None:
    with _site(make_desk) as site:
        look_up = kit.calls("look_up_order", order_id="A-1001")
        desk = site.restart(hand_over("Order Clerk"), look_up, "Shipped.", "Bye.", "Hi.", "Hi.")
        before, groups = dict(vars(desk.config)), []
        # Called directly first, because stage 8 would turn its exception into an escalation.
        kit.trying("config_for(visit)")
        kit.expect_instance(desk.config_for(Visit("ada")), RunConfig, what="what it returns")
        for who in (("ada", "1"), ("ada", "1"), ("ben", "1"), ("ada", "2")):
            kit.trying(f"collected the trace of a message from {who[0]}")
            with recording() as recorded:
                reply = await desk.say(*who, "Where is A-1001?")
            _expect_reply(reply, "answered", f"Return a copy of the desk's config. {_MASKED}")
            kit.expect_equal(
                [each.name for each in recorded.traces],
                ["Support desk"],
                what="the traces are called",
                hint="A trace takes its name from one of RunConfig's fields.",
            )
            exported = recorded.traces[0].export() or {}
            groups.append(exported["group_id"])
            kit.expect_equal(
                (exported["metadata"] or {}).get("customer"),
                who[0],
                what="the customer in its metadata is",
                hint="See `trace_metadata` in source(RunConfig).",
            )
            kit.expect_equal(
                [span.output for span in recorded.of("function") if span.input or span.output],
                [],
                what="the tools' spans hold",
                hint="RunConfig includes sensitive data unless it is told not to.",
            )
        kit.trying("two messages in one conversation, then one in each of two others")
        kit.expect(
            all(groups) and groups[0] == groups[1] and len(set(groups)) == 3,
            expected="one group for each conversation",
            got=f"the groups {[str(group)[:8] for group in groups]}",
            hint="The visit has a key that names its conversation.",
        )
        kit.expect(
            vars(desk.config) == before,
            expected="self.config is as it was",
            got="it has changed",
            hint="Runs that overlap share that object. Change a copy.",
        )
        kit.trying("ada sent a card number")
        reply = await site.restart("Noted.").say("ada", "1", _CARD)
        _expect_reply(reply, "blocked", "The config must keep its guardrails.")


_MASKED = "Stage 8 turns an exception into an escalation: look in the desk's `tickets`."


async def _taking_turns(site: _Site, method: str, argument: object) -> None:
    """While the model works on this call, ben writes again and so do two other conversations."""
    impatient: list[asyncio.Task[Any]] = []

    async def busy(call: ModelCall) -> list[Any]:
        impatient.append(asyncio.create_task(desk.say("ben", "1", "Well?")))
        for who in (("ada", "1"), ("ben", "2")):
            other = asyncio.create_task(desk.say(*who, "Hi"))
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.shield(other), 3)
            kit.expect(
                other.done(),
                expected=f"{who[0]}'s conversation {who[1]!r} is served meanwhile",
                got="it had to wait",
                hint="A lock belongs to one customer's one conversation.",
            )
        return [assistant_message(f"The end of {method}.")]

    desk = site.restart(ModelStep.respond(busy), "Hello.", "Hello.", "Hello.")
    replies = [await getattr(desk, method)("ben", "1", argument), *await asyncio.gather(*impatient)]
    for reply in replies:
        _expect_reply(reply, "answered", f"Return what super() returns. {_MASKED}")
    (second,) = (
        str(call.input) for call in site.model.calls if call.input[-1].get("content") == "Well?"
    )
    kit.expect(
        f"The end of {method}." in second,
        expected="his message waits, and its model is sent the first reply",
        got="the two runs overlapped",
        hint="Both `say` and `decide` must hold the conversation's lock, and the same one.",
    )


@exercise("desk-opening-day", "build", _DESK, seconds=60)
async def opening_day(make_desk: Any) -> None:
    with _site(make_desk) as site:
        kit.trying("ben wrote again before his first message was answered")
        await _taking_turns(site, "say", "Hi")
        kit.trying("ben wrote while his approved refund was being resumed")
        await site.restart(hand_over("After Sales"), _refund(9000)).say("ben", "1", "Refund me.")
        await _taking_turns(site, "decide", True)
    for number, conversation in enumerate(OPENING_DAY, 1):
        said = " / ".join(exchange.message for exchange in conversation.exchanges)
        kit.trying(f"conversation {number} of {len(OPENING_DAY)}, {conversation.name!r}: {said}")
        for difference in await differences(make_desk, conversation):
            kit.expect_equal(
                difference.got,
                difference.expected,
                what=f"{difference.what}:",
                hint="Run the earlier stages and their checks again, in order. "
                "`await replay(Desk, OPENING_DAY)` lists every difference.",
            )
