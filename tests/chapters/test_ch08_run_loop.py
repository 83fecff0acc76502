"""What chapter 08's code tells a customer after a run has failed."""

import asyncio

import pytest
from agents import Agent, function_tool, handoff
from agents.extensions.handoff_filters import remove_all_tools
from lesson_cells import lesson

from companion.shop import Shop

REFUNDED = "Order A-1002 was refunded."


@pytest.fixture
def ns():
    return lesson("08", "handler", "failures", "model-error")


def reply(ns, agent, *steps, customer="ada"):
    return ns["reply_to"](agent, "Hi", ns["Visit"](customer), ns["scripted"](*steps))


def test_every_failure_reports_the_refund_and_is_logged(ns, caplog):
    for agent, last_step in ns["FAILURES"].values():
        assert REFUNDED in asyncio.run(reply(ns, agent, ns["paid"], last_step))
    assert len([record for record in caplog.records if record.name == "desk"]) == 4
    assert len(ns["shop"].refunds()) == 1


def test_a_refund_inside_an_agent_tool_is_reported(ns):
    front = Agent(name="Front", tools=[ns["after_sales"].as_tool("ask", "Ask.")])
    steps = ns["calls"]("ask", input="Refund."), ns["paid"], "Done.", ConnectionError()
    assert REFUNDED in asyncio.run(reply(ns, front, *steps))


def test_an_empty_answer_does_not_reach_the_customer(ns):
    assert REFUNDED in asyncio.run(reply(ns, ns["after_sales"], ns["paid"], []))


def test_two_customers_at_once_hear_only_of_their_own_refunds(ns):
    async def both():
        steps = ns["after_sales"], ns["paid"], ConnectionError()
        return await asyncio.gather(reply(ns, *steps), reply(ns, *steps, customer="ben"))

    assert [REFUNDED in text for text in asyncio.run(both())] == [True, False]


def test_the_handler_reports_a_refund_that_a_handoff_filter_then_hid(ns):
    route = handoff(Agent(name="Manager"), input_filter=remove_all_tools)
    config = ns["scripted"](ns["paid"], ns["calls"]("transfer_to_manager"))
    options = {"max_turns": 2, "error_handlers": {"max_turns": ns["out_of_turns"]}}
    run = ns["ask"](ns["after_sales"].clone(handoffs=[route]), run_config=config, **options)
    assert "Refunded 1200 cents." in asyncio.run(run).final_output


def test_a_refund_is_reported_when_a_later_tool_times_out(ns):
    @function_tool(timeout=0.001, timeout_behavior="raise_exception")
    async def book() -> str:
        await asyncio.Event().wait()

    agent = ns["after_sales"].clone(tools=[ns["refund"], book])
    assert REFUNDED in asyncio.run(reply(ns, agent, ns["paid"], ns["calls"]("book"), "Done."))


def test_a_refund_repeated_after_a_restart_is_reported_and_not_paid_again(ns, tmp_path):
    for _ in range(2):
        shop = ns["shop"] = Shop(tmp_path / "shop.db")
        assert REFUNDED in asyncio.run(reply(ns, ns["after_sales"], ns["paid"], TimeoutError()))
        assert len(shop.refunds()) == 1
        shop.close()
