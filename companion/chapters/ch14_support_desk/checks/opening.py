"""Stages 10 and 11: many people at the desk at once."""

import asyncio
from contextlib import suppress
from typing import Any

from agents.testing import ModelCall, ModelStep, assistant_message

from companion.chapters.ch14_support_desk.checks.site import (
    DESK,
    Site,
    expect_reply,
    quiet,
    refund,
    site_for,
)
from companion.chapters.ch14_support_desk.checks.team import hand_over
from companion.chapters.ch14_support_desk.checks.tools import BusierShop
from companion.checking import kit
from companion.checking.registry import exercise
from companion.conversations import OPENING_DAY
from companion.desk_trial import differences
from companion.render.messages import Hint, all_of, phrase, tr

_KEYS = ("id", "customer_id", "conversation_id", "calls")
_PASS_ON = Hint("reply-replaced", "Return the reply that the earlier stages give.")
_STALE = Hint("stale-approval", "An id belongs to one pause. The next pause needs a new id.")


async def _taking_turns(site: Site, method: str, argument: object) -> None:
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
                expected=tr(
                    "{who}'s conversation {id!r} is served meanwhile", who=who[0], id=who[1]
                ),
                got=tr("it had to wait"),
                hint=Hint("lock-too-wide", "A lock belongs to one customer's one conversation."),
            )
        return [assistant_message(f"The end of {method}.")]

    desk = site.restart(ModelStep.respond(busy), "Hello.", "Hello.", "Hello.")
    replies = [await getattr(desk, method)("ben", "1", argument), *await asyncio.gather(*impatient)]
    for reply in replies:
        expect_reply(
            reply,
            "answered",
            Hint(
                "reply-lost",
                "Return what super() returns. "
                "Stage 8 hides an exception, so look in the desk's `tickets`.",
            ),
        )
    (second,) = (
        str(call.input) for call in site.model.calls if call.input[-1].get("content") == "Well?"
    )
    kit.expect(
        f"The end of {method}." in second,
        expected=tr("his message waits, and its model is sent the first reply"),
        got=tr("the two runs overlapped"),
        hint=Hint(
            "runs-overlap",
            "Both `say` and `decide` must hold the conversation's lock, and the same one.",
        ),
    )


@exercise("desk-opening-day", "build", DESK, seconds=60)
async def opening_day(make_desk: Any) -> None:
    with site_for(make_desk) as site:
        kit.trying(tr("ben wrote again before his first message was answered"))
        await _taking_turns(site, "say", "Hi")
        kit.trying(tr("ben wrote while his approved refund was being resumed"))
        await site.restart(hand_over("After Sales"), refund(9000)).say("ben", "1", "Refund me.")
        await _taking_turns(site, "decide", True)
    for conversation in OPENING_DAY:
        said = " / ".join(exchange.message for exchange in conversation.exchanges)
        kit.trying(tr("the conversation {name!r}: {said}", name=conversation.name, said=said))
        with quiet():
            found = await differences(make_desk, conversation)
        for difference in found:
            kit.expect_equal(
                difference.got,
                difference.expected,
                says=difference.says,
                hint=Hint(
                    "earlier-stage",
                    "Run the earlier stages and their checks again, in order. "
                    "`await replay(Desk, OPENING_DAY)` lists every difference.",
                ),
            )


@exercise("desk-requests", "build", DESK, seconds=15)
async def requests(make_desk: Any) -> None:
    with site_for(make_desk) as site:
        site.shop = BusierShop()
        kit.trying(tr("ada said hello, and ben asked for large refunds in two conversations"))
        await site.restart("Hello.").say("ada", "1", "Hi")
        other = kit.calls("refund", order_id="A-1008", cents=8000)
        for conversation, call in (("1", refund(9000)), ("2", other)):
            desk = site.restart(hand_over("After Sales"), call)
            reply = await desk.say("ben", conversation, "Refund me.")
            expect_reply(reply, "waiting", _PASS_ON)
        seen, second = await _listed(site, {"1": [9000], "2": [8000]})

        kit.trying(tr("two clicks at once on Reject, and then the model asked for more"))
        desk = site.restart(refund(50_000) + refund(40_000), "No.")
        replies = await asyncio.gather(desk.settle(seen, False), desk.settle(seen, False))
        kit.expect_equal(
            sorted(str(getattr(reply, "status", reply)) for reply in replies),
            ["idle", "waiting"],
            says=phrase("the statuses of the two replies are {value}"),
            hint=Hint(
                "settled-twice",
                "One click gets the reply of `decide`. "
                "The other must not reach it, even while the first is under way.",
            ),
        )
        newer, _ = await _listed(site, {"1": [50_000, 40_000], "2": [8000]})

        kit.trying(tr("approved the old request, while a newer one waits in that conversation"))
        for stale in (seen, "no such id"):
            reply = await site.restart("It is paid.").settle(stale, True)
            site.expect_ledger([], _STALE)
            expect_reply(reply, "idle", _STALE)

        kit.trying(tr("approved one request, and rejected the other"))
        reply = await site.restart("It is paid.").settle(second, True)
        expect_reply(reply, "answered", _PASS_ON, "It is paid.")
        await site.restart("Sorry.").settle(newer, False)
        site.expect_ledger(
            [("A-1008", 8000)],
            Hint("other-decision", "Give `decide` the request's conversation and the decision."),
        )
        await _listed(site, {})


async def _listed(site: Site, expected: dict[str, list[int]]) -> list[Any]:
    """The ids of ben's requests after a restart. `expected` has each conversation's amounts."""
    found = await kit.settled(site.restart().requests())
    kit.expect_instance(found, list, returned_by="requests")
    for request in found:
        kit.expect(
            isinstance(request, dict) and request.keys() >= set(_KEYS),
            expected=tr("a dict with the keys {keys}", keys=all_of(_KEYS)),
            got=repr(request),
            hint=Hint("request-keys", "Use the keys that the task lists."),
        )
    found = sorted(found, key=lambda request: str(request["conversation_id"]))
    kit.expect_equal(
        [(request["customer_id"], request["conversation_id"]) for request in found],
        [("ben", conversation) for conversation in expected],
        says=phrase("after a restart, the requests are for {value}"),
        hint=Hint(
            "other-requests", "Keep a request in self.folder from its pause to its decision."
        ),
    )
    for request, amounts in zip(found, expected.values(), strict=True):
        kit.expect(
            all(str(cents) in str(request["calls"]) for cents in amounts),
            expected=tr("the request shows the amounts {amounts}", amounts=amounts),
            got=repr(request["calls"]),
            hint=Hint("calls-hidden", "Show the arguments of every call that is waiting now."),
        )
    return [request["id"] for request in found]
