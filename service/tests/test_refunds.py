"""Money is paid once, to its owner, and above the limit only as a supervisor saw it."""

import asyncio

import pytest
from agents.testing import function_call

from desk.service import Refused

LARGE = "Refund 8900 cents on A-1003."
TO_AFTER_SALES = [function_call("transfer_to_after_sales", {}, call_id="t")]


def refund(order_id, cents, call_id="r"):
    return [function_call("refund", {"order_id": order_id, "cents": cents}, call_id=call_id)]


def decide(desk, paused, approved):
    return desk.decide("sam", paused.customer, paused.id, paused.call, approved)


async def test_asking_two_workers_at_once_pays_once(worker, ledger):
    message = "Refund 500 cents on A-1002."
    await asyncio.gather(worker().say("ada", "1", message), worker().say("ada", "2", message))
    assert await ledger() == [("A-1002", 500)]


@pytest.mark.parametrize(
    "request_", ["100 cents on A-1003", "100 cents on A-1001", "1201 cents on A-1002"]
)
async def test_anothers_order_an_undelivered_one_and_too_much_are_refused(desk, ledger, request_):
    assert "Nothing was paid" in (await desk.say("ada", "1", f"Refund {request_}")).reply
    assert await ledger() == []


async def test_a_failure_after_paying_does_not_pay_again(worker, script, ledger):
    message = "Refund 500 cents on A-1002."
    script(broken := worker(), TO_AFTER_SALES, refund("A-1002", 500), RuntimeError("Down"))
    assert (await broken.say("ada", "1", message)).status == "failed"
    assert "already been refunded" in (await worker().say("ada", "1", message)).reply
    assert await ledger() == [("A-1002", 500)]


async def test_an_amount_in_quotes_does_not_slip_past_approval(desk, script, ledger):
    script(desk, TO_AFTER_SALES, refund("A-1003", "64900"), "Done.")
    await desk.say("ben", "1", "Money back")
    assert await ledger() == []


@pytest.mark.parametrize(("approved", "paid"), [(True, [("A-1003", 8900)]), (False, [])])
async def test_another_worker_carries_out_the_decision_once(worker, ledger, approved, paid):
    paused = await worker().say("ben", "1", LARGE)
    assert paused.status == "waiting" and await ledger() == []
    desk = worker()
    first, again = [await decide(desk, paused, approved) for _ in range(2)]
    assert first == again and first.status == "answered" and await ledger() == paid
    kinds = [item.get("type") for item in await desk.session("ben").get_items()]
    assert kinds == [None, "function_call", "function_call_output", "message"]
    with pytest.raises(Refused):
        await decide(desk, paused, not approved)


async def test_an_approval_is_bound_to_the_call_that_was_shown(desk, ledger):
    shown = await desk.say("ben", "1", LARGE)
    await desk.say("ben", "2", "Refund 64900 cents on A-1003.")
    with pytest.raises(Refused, match="not what is waiting"):
        await desk.decide("sam", "ben", "2", shown.call, True)
    await decide(desk, shown, True)
    assert await ledger() == [("A-1003", 8900)]


async def test_two_calls_in_one_reply_need_two_decisions(desk, script, ledger):
    both = refund("A-1003", 6000, "a") + refund("A-1003", 64900, "b")
    script(desk, TO_AFTER_SALES, both, "Done.")
    first = await desk.say("ben", "1", "Money back")
    second = await decide(desk, first, False)
    assert second.status == "waiting" and "64900" in second.call
    with pytest.raises(Refused):
        await decide(desk, first, True)
    assert await ledger() == []


async def test_a_decision_that_did_not_finish_stays_in_the_inbox(worker, script, store, ledger):
    paused = await worker().say("ben", "1", LARGE)
    script(broken := worker(), RuntimeError("Down"))
    with pytest.raises(Refused, match="Send it again"):
        await decide(broken, paused, True)
    assert [bool(each.approved) for each in await store.waiting()] == [True]
    await decide(worker(), paused, True)
    assert await store.waiting() == [] and await ledger() == [("A-1003", 8900)]
