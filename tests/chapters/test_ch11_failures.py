"""The code that readers paste from chapter 11."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import httpx2
import pytest
from agents import Agent, Runner, UserError, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from lesson_cells import lesson

from companion.authoring.rehearse import answer_from, cell_source
from companion.course import fences
from companion.shop import Shop

NOT_WAITING = "That request is not waiting."


@pytest.fixture
def cells():
    opened = []

    def run(*ids):
        opened.append(lesson("11", *ids))
        opened[-1]["shop"] = Shop()
        return opened[-1]

    yield run
    for ns in opened:
        ns["folder"].cleanup()


class Desk:
    """The lesson's approvals, on one database."""

    def __init__(self, ns):
        self.ns, self.path, self.agent = ns, ns["new_desk_database"](), ns["supervised"]
        self.asks, self.calls = ns["asks_refund"], ns["calls"]

    def serve(self, *steps):
        config = self.ns["scripted"](*steps)
        asyncio.run(self.ns["serve"](self.path, self.agent, "T-1", "Refund it.", config))
        return self.waiting()[-1]

    def decide(self, pause_id, *steps, approved=True, **options):
        config = self.ns["scripted"](*steps)
        return self.ns["decide"](self.path, self.agent, pause_id, "s", approved, config, **options)

    def waiting(self):
        return [pause_id for pause_id, _, _ in self.ns["waiting"](self.path)]

    def paid(self):
        return [(refund.key, refund.cents) for refund in self.ns["shop"].refunds()]


@pytest.fixture
def desk(cells):
    ids = "approval-tool approval approval-twice approval-store person approval-resume"
    return Desk(cells(*ids.split()))


def test_a_second_pause_on_a_ticket_is_not_approved_with_the_first(desk):
    seen = desk.serve(desk.asks("A-1003", 8900))
    unseen = desk.serve(desk.asks("A-1003", 64900))
    asyncio.run(desk.decide(seen, "Done."))
    assert (desk.paid(), desk.waiting()) == ([("T-1/A-1003", 8900)], [unseen])


def test_a_late_click_does_not_approve_what_the_resumed_run_asks_for_next(desk):
    seen = desk.serve(desk.asks("A-1004", 8900))
    asyncio.run(desk.decide(seen, desk.asks("A-1003", 64900)))
    assert asyncio.run(desk.decide(seen, "Done.")) == NOT_WAITING
    assert desk.paid() == [("T-1/A-1004", 8900)] and len(desk.waiting()) == 1


def test_of_two_clicks_at_once_one_wins(desk):
    seen = desk.serve(desk.asks("A-1004", 8900))

    async def both():
        return await asyncio.gather(desk.decide(seen, "Done."), desk.decide(seen, "Done."))

    assert sorted(asyncio.run(both())) == ["Done.", NOT_WAITING]


def test_a_rejected_or_unknown_request_pays_nothing(desk):
    seen = desk.serve(desk.asks("A-1004", 8900))
    assert asyncio.run(desk.decide(seen + 1, "Done.")) == NOT_WAITING
    assert asyncio.run(desk.decide(seen, "Sorry.", approved=False)) == "Sorry."
    assert desk.paid() == desk.waiting() == []


@pytest.mark.parametrize("route", ["handoff", "tool"])
def test_a_pause_inside_another_agent_resumes(desk, route):
    if route == "handoff":
        first = desk.calls("transfer_to_after_sales")
        desk.agent = Agent(name="Triage", handoffs=[desk.agent])
    else:
        first = desk.calls("ask", input="Refund it.")
        desk.agent = Agent(name="Triage", tools=[desk.agent.as_tool("ask", "Ask.")])
    seen = desk.serve(first, desk.asks("A-1004", 8900))
    assert asyncio.run(desk.decide(seen, "Done.", "Done.")) == "Done."
    assert desk.paid() == [("T-1/A-1004", 8900)]


def test_a_state_that_cannot_be_loaded_stays_waiting(desk):
    seen = desk.serve(desk.asks("A-1004", 8900))
    desk.agent = desk.agent.clone(name="Returns")
    with pytest.raises(UserError):
        asyncio.run(desk.decide(seen, "Done."))
    assert desk.waiting() == [seen]


def test_a_resumed_run_that_hangs_goes_to_a_person(desk):
    seen = desk.serve(desk.asks("A-1004", 8900))
    asyncio.run(desk.decide(seen, ModelStep.respond(desk.ns["hang"]), seconds=0.01))
    assert desk.ns["sql"](desk.path, "SELECT ticket FROM escalations") == [("T-1",)]


def queued(ns, *requests):
    path, steps = ns["new_queue"](), [ns["asks_refund"](*request) for request in requests]
    agent, config = Agent(name="Desk", tools=[ns["queue_refund"]]), ns["scripted"](*steps, "Done.")
    asyncio.run(Runner.run(agent, "Hi", context={"ticket": "T", "queue": path}, run_config=config))
    return path


def statuses(ns, path):
    return ns["sql"](path, "SELECT status, tries FROM queue ORDER BY rowid")


@pytest.mark.parametrize("error", [TimeoutError(), httpx2.ReadTimeout(""), ValueError("not JSON")])
def test_one_failing_refund_does_not_block_the_queue(cells, error):
    ns = cells("queue", "queue-worker")
    path, pay = queued(ns, ("A-1001", 100), ("A-1002", 200)), ns["shop"].refund

    def refund(order_id, cents, key):
        if order_id == "A-1001":
            raise error
        return pay(order_id, cents, key=key)

    ns["shop"].refund = refund
    for _ in range(7):
        ns["pay_queued"](path)
    assert statuses(ns, path) == [("unconfirmed", 5), ("paid", 1)]


def test_a_slow_worker_does_not_undo_another_workers_paid(cells):
    ns = cells("queue", "queue-worker")
    path, shop = queued(ns, ("A-1001", 100)), ns["shop"]

    def overtaken(*_, key):
        ns["shop"] = shop
        ns["pay_queued"](path)
        raise TimeoutError

    ns["shop"] = SimpleNamespace(refund=overtaken)
    ns["pay_queued"](path)
    assert statuses(ns, path) == [("paid", 1)]


def test_a_bad_request_does_not_use_up_the_key(cells):
    ns = cells("queue", "queue-worker")
    ns["pay_queued"](queued(ns, ("A-1002", -5), ("A-1002", 99_999), ("A-1002", 1200)))
    assert [refund.cents for refund in ns["shop"].refunds()] == [1200]


@pytest.mark.parametrize("error", [TimeoutError(), httpx2.ConnectError("")])
def test_every_kind_of_no_answer_is_retried_and_gets_advice(cells, error):
    ns = cells("retry-read", "errors")
    read = AsyncMock(side_effect=[error, "shipped"])
    assert asyncio.run(ns["retrying"](read, sleep=AsyncMock())) == "shipped"
    assert "may have been paid" in ns["advice"](SimpleNamespace(error=error, tool_name="refund"))


def test_the_worked_answer_does_not_approve_an_amount_that_was_not_shown(tmp_path):
    exercise, paid = "failures-approvals", []
    approvals = answer_from(exercise, fences.reference(cell_source(exercise, "answer")))

    @function_tool(needs_approval=True)
    async def refund(order_id: str, cents: int) -> None:
        paid.append(cents)

    call = function_call("refund", {"order_id": "A-1003", "cents": 64900}, call_id="1")
    model = ScriptedModel([[call], [assistant_message("Sorry.")]])
    agent = Agent(name="Desk", tools=[refund], model=model)
    desk = approvals(tmp_path / "desk.db", agent)
    desk.park("T-1", asyncio.run(Runner.run(agent, "Refund it.")))
    assert asyncio.run(desk.decide("T-1", ["A-1003"], model)).final_output == "Sorry."
    assert paid == []
