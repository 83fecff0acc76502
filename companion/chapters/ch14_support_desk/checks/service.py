"""Stages 6 to 9: the class that a web server would call."""

import asyncio
from contextlib import suppress
from typing import Any

from agents import RunConfig
from agents.testing import ModelCall, ModelStep

from companion.chapters.ch14_support_desk.checks.site import (
    CARD,
    DESK,
    expect_call,
    expect_reply,
    refund,
    site_for,
)
from companion.chapters.ch14_support_desk.checks.team import hand_over
from companion.chapters.ch14_support_desk.checks.tools import BusierShop, Visit
from companion.checking import kit
from companion.checking.registry import exercise
from companion.reading.traces import recording
from companion.render.messages import Hint, phrase, tr


@exercise("desk-memory", "build", DESK, seconds=15)
async def memory(make_desk: Any) -> None:
    with site_for(make_desk) as site:
        kit.trying(tr("ada asks for her orders"))
        desk = site.restart(hand_over("Order Clerk"), kit.calls("my_orders"), "You have two.")
        with expect_call(
            desk,
            "config_for",
            Hint("config-not-asked", "Stage 9 overrides it, so `run` must ask it."),
        ):
            reply = await desk.say("ada", "1", "My orders?")
        expect_reply(
            reply,
            "answered",
            Hint("result-not-returned", "`run` returns the Runner's result."),
            "You have two.",
        )
        site.expect_sent(
            "A-1002", True, Hint("no-context", "The tools need the visit as the run's context.")
        )

        kit.trying(tr("restarted the desk, and ada wrote again"))
        await site.restart("Not at all.").say("ada", "1", "Thanks.")
        site.expect_sent(
            "You have two.",
            True,
            Hint("session-in-memory", "Is the session in a file in self.folder?"),
        )
        for who in (("ben", "1"), ("ada", "2")):
            kit.trying(
                tr(
                    "after ada's conversation '1', {who} wrote in conversation {id!r}",
                    who=who[0],
                    id=who[1],
                )
            )
            await site.restart("Hello.").say(*who, "Hi")
            site.expect_sent(
                "My orders?",
                False,
                Hint("shared-session", "A session's id needs both of the visit's ids."),
            )

        kit.trying(tr("ada sent a card number"))
        reply = await site.restart("Noted.").say("ada", "1", f"Use {CARD}.")
        expect_reply(
            reply,
            "blocked",
            Hint("tripwire-hidden", "`respond` must see the tripwire of the desk's config."),
        )
        kit.trying(tr("ada sent a card number, and then a harmless message"))
        await site.restart("Hello.").say("ada", "1", "Sorry.")
        site.expect_sent(
            CARD, False, Hint("card-kept", "The SDK stores a blocked message in the session.")
        )
        site.expect_sent(
            "Not at all.",
            True,
            Hint("history-lost", "Remove the blocked message and nothing else."),
        )

        kit.trying(
            tr("the provider went down after a tool had listed ben's orders; he wrote again")
        )
        outage = ModelStep.raise_error(ConnectionError("down"))
        desk = site.restart(hand_over("Order Clerk"), kit.calls("my_orders"), outage)
        with suppress(ConnectionError):
            await desk.say("ben", "2", "What did I buy?")
            kit.fail(
                expected="ConnectionError",
                got=tr("no error"),
                hint=Hint("error-swallowed", "Stage 8 needs to see it."),
            )
        await site.restart("Hello.").say("ben", "2", "Hello?")
        site.expect_sent(
            "A-1004",
            True,
            Hint("popped-too-often", "Pop after an input tripwire, and after nothing else."),
        )

    with site_for(make_desk) as site:
        kit.trying(tr("made a desk on another folder"))
        await site.restart("Hello.").say("ada", "1", "Hi")
        site.expect_sent(
            "My orders?",
            False,
            Hint("outside-folder", "Keep the history in self.folder and nowhere else."),
        )


@exercise("desk-pause", "build", DESK, seconds=15)
async def pause(make_desk: Any) -> None:
    waits = Hint("pause-missed", "A result with `interruptions` is a paused run.")
    with site_for(make_desk) as site:
        kit.trying(tr("ben asks for a refund of 9000 cents"))
        desk = site.restart(hand_over("After Sales"), refund(9000))
        expect_reply(await desk.say("ben", "1", "Refund me."), "waiting", waits)

        kit.trying(tr("restarted the desk while a refund waits, and ben wrote again"))
        reply = await site.restart("Hello.").say("ben", "1", "Any news?")
        expect_reply(
            reply,
            "waiting",
            Hint("state-not-found", "`say` must look for a saved state, in self.folder."),
        )
        site.expect_sent(
            "Any news?",
            False,
            Hint("run-while-waiting", "Look for the saved state before starting a run."),
        )
        for who in (("ada", "1"), ("ben", "2")):
            kit.trying(
                tr(
                    "while ben's conversation '1' waits, {who} wrote in {id!r}",
                    who=who[0],
                    id=who[1],
                )
            )
            reply = await site.restart("Hello.").say(*who, "Hi")
            expect_reply(
                reply,
                "answered",
                Hint("others-wait", "Only that one conversation is waiting."),
                "Hello.",
            )

        kit.trying(
            tr("rejected the refund, and the model asked for 8000 and 7000 cents in one turn")
        )
        desk = site.restart(refund(8000) + refund(7000), "Done.")
        with expect_call(
            desk,
            "respond",
            Hint("respond-bypassed", "Resume the run through it: stage 8 overrides it."),
        ):
            reply = await desk.decide("ben", "1", False)
        site.expect_ledger([], Hint("rejected-paid", "A rejected call must not run."))
        site.expect_sent(
            "function_call_output",
            True,
            Hint("not-resumed", "Reject the call, and resume the run."),
        )
        expect_reply(
            reply,
            "waiting",
            Hint("resumed-reply-lost", "Resume through self.respond, and return its reply."),
        )

        kit.trying(tr("rejected those two, and the model asked for 6000 cents"))
        reply = await site.restart(refund(6000)).decide("ben", "1", False)
        expect_reply(
            reply,
            "waiting",
            Hint("new-state-deleted", "The resumed run saved a new state. Was it then deleted?"),
        )

        kit.trying(tr("rejected three refunds, and approved one of 6000 cents"))
        reply = await site.restart("It is paid.").decide("ben", "1", True)
        site.expect_ledger(
            [("A-1003", 6000)],
            Hint("approved-unpaid", "Decide every waiting call, and give the resumed run a Visit."),
        )
        expect_reply(
            reply,
            "answered",
            Hint("final-reply-lost", "Return the resumed run's reply."),
            "It is paid.",
        )

        kit.trying(tr("approved a second time"))
        reply = await site.restart("It is paid.").decide("ben", "1", True)
        expect_reply(reply, "idle", Hint("state-reused", "A saved state must be used once."))
        kit.trying(tr("ben wrote again after the decision"))
        reply = await site.restart("Not at all.").say("ben", "1", "Thanks.")
        expect_reply(reply, "answered", Hint("still-waiting", "Nothing is waiting any more."))
        site.expect_sent(
            "It is paid.",
            True,
            Hint("resumed-without-session", "The resumed run needs the session too."),
        )

    with site_for(make_desk) as site:
        kit.trying(tr("approved one refund, and the model asked for 8000 cents on another order"))
        site.shop = BusierShop()
        await site.restart(hand_over("After Sales"), refund(9000)).say("ben", "1", "Refund me.")
        another = kit.calls("refund", order_id="A-1008", cents=8000)
        await site.restart(another, "Both are paid.").decide("ben", "1", True)
        site.expect_ledger(
            [("A-1003", 9000)],
            Hint("always-approved", "Approve the waiting calls, and no later ones."),
        )


@exercise("desk-escalation", "build", DESK, seconds=15)
async def escalation(make_desk: Any) -> None:
    ping_pong = [hand_over(name) for name in ("Technical", "Triage") * 10]
    outage = ModelStep.raise_error(ConnectionError("sk-secret was refused"))
    promise = [hand_over("After Sales"), refund(100), "I promise it will not happen again."]
    cases: list[tuple[str, str, list[Any], str, str | None]] = [
        (tr("an ordinary message"), "Hi", ["Hello."], "answered", None),
        (tr("a card number"), CARD, ["Noted."], "blocked", None),
        (tr("a large refund"), "Hi", [hand_over("After Sales"), refund(9000)], "waiting", None),
        (
            tr("a call of ask_for_person"),
            "Hi",
            [kit.calls("ask_for_person"), "Ok."],
            "escalated",
            "",
        ),
        (tr("handoffs with no end"), "Hi", ping_pong, "escalated", "MaxTurnsExceeded"),
        (tr("a tool that Triage lacks"), "Hi", [refund(100)], "escalated", "ModelBehaviorError"),
        (tr("a provider that is down"), "Hi", [outage], "escalated", "ConnectionError"),
        (tr("a promise after a refund"), "Hi", promise, "escalated", "OutputGuardrailTripwire"),
    ]
    with site_for(make_desk) as site:
        for case, message, steps, status, reason in cases:
            kit.trying(case)
            reply = await site.restart(*steps).say("ben", case, message)
            expect_reply(
                reply,
                status,
                Hint("wrong-status", "Escalate after an exception, or if the visit asks to."),
            )
            _expect_ticket(site.desk.tickets, case, reason)

        kit.trying(tr("the server cancels a run"))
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
            expected=tr("CancelledError reaches the server"),
            got=tr("the desk swallowed it"),
            hint=Hint("cancel-swallowed", "Catch Exception, and nothing wider."),
        )


def _expect_ticket(tickets: list[Any], conversation_id: str, reason: str | None) -> None:
    kit.expect_equal(
        [ticket[:2] for ticket in tickets],
        [] if reason is None else [("ben", conversation_id)],
        says=phrase("the tickets are for {value}"),
        hint=Hint(
            "ticket-count", "Open one ticket for each escalation, and none for anything else."
        ),
    )
    for *_, given in tickets:
        kit.expect(
            str(reason) in str(given) and "sk-secret" not in str(given),
            expected=tr("a reason with the name of the exception's class, and without its message"),
            got=repr(given),
            hint=Hint(
                "ticket-reason", "`str` and `repr` of an exception both include its message."
            ),
        )


@exercise("desk-traces", "build", DESK, seconds=15)
async def traces(make_desk: Any) -> None:
    with site_for(make_desk) as site:
        look_up = kit.calls("look_up_order", order_id="A-1001")
        desk = site.restart(hand_over("Order Clerk"), look_up, "Shipped.", "Bye.", "Hi.", "Hi.")
        before, groups = dict(vars(desk.config)), []
        # Called directly first, because stage 8 would turn its exception into an escalation.
        kit.trying("config_for(visit)")
        kit.expect_instance(desk.config_for(Visit("ada")), RunConfig, returned_by="config_for")
        for who in (("ada", "1"), ("ada", "1"), ("ben", "1"), ("ada", "2")):
            kit.trying(tr("collected the trace of a message from {who}", who=who[0]))
            with recording() as recorded:
                reply = await desk.say(*who, "Where is A-1001?")
            expect_reply(
                reply,
                "answered",
                Hint(
                    "broken-config",
                    "Return a copy of the desk's config. "
                    "Stage 8 hides an exception, so look in the desk's `tickets`.",
                ),
            )
            kit.expect_equal(
                [each.name for each in recorded.traces],
                ["Support desk"],
                says=phrase("the traces are called {value}"),
                hint=Hint("trace-name", "A trace takes its name from one of RunConfig's fields."),
            )
            exported = recorded.traces[0].export() or {}
            groups.append(exported["group_id"])
            kit.expect_equal(
                (exported["metadata"] or {}).get("customer"),
                who[0],
                says=phrase("the customer in its metadata is {value}"),
                hint=Hint("trace-metadata", "See `trace_metadata` in source(RunConfig)."),
            )
            kit.expect_equal(
                [span.output for span in recorded.of("function") if span.input or span.output],
                [],
                says=phrase("the tools' spans hold {value}"),
                hint=Hint(
                    "trace-sensitive", "RunConfig includes sensitive data unless it is told not to."
                ),
            )
        kit.trying(tr("two messages in one conversation, then one in each of two others"))
        kit.expect(
            all(groups) and groups[0] == groups[1] and len(set(groups)) == 3,
            expected=tr("one group for each conversation"),
            got=tr("the groups are {names}", names=[str(group)[:8] for group in groups]),
            hint=Hint("trace-group", "The visit has a key that names its conversation."),
        )
        kit.expect_equal(
            desk.config_for(Visit("ada")).group_id,
            Visit("ada").key,
            says=phrase("the group is {value}"),
            hint=Hint("trace-group", "The visit has a key that names its conversation."),
        )
        kit.expect(
            vars(desk.config) == before,
            expected=tr("self.config is as it was"),
            got=tr("it has changed"),
            hint=Hint("config-changed", "Runs that overlap share that object. Change a copy."),
        )
        kit.trying(tr("ada sent a card number"))
        reply = await site.restart("Noted.").say("ada", "1", CARD)
        expect_reply(
            reply, "blocked", Hint("guardrails-lost", "The config must keep its guardrails.")
        )
