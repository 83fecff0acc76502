"""The tools that chapter 05 offers as code to keep."""

import asyncio

import pytest
from agents import Agent, Runner, function_tool, handoff
from agents.testing import ModelStep
from lesson_cells import lesson

from companion import warehouse_server
from companion.authoring.rehearse import answer_from, cell_source
from companion.course import fences
from companion.shop import NotFound, Shop


def play(ns, agent, *steps, customer="ada", **options):
    config = ns["scripted"](*steps, **options)
    context = ns["Customer"](customer, verified=True)
    asyncio.run(Runner.run(agent, "Hi", context=context, run_config=config))
    return config


@pytest.mark.parametrize("tool", ["look_up_order", "refund"])
@pytest.mark.parametrize("route", ["direct", "handoff", "as_tool"])
def test_another_customers_order_looks_like_no_order(tool, route):
    ns = lesson("05")
    calls, clerk = ns["calls"], Agent(name="Clerk", tools=[ns[tool]])
    both = calls(tool, order_id="A-1003") + calls(tool, order_id="A-1030")
    front = Agent(name="Front", handoffs=[handoff(clerk)], tools=[clerk.as_tool("ask", "Ask.")])
    agent, steps, request = {
        "direct": (clerk, [both, "No."], 1),
        "handoff": (front, [calls("transfer_to_clerk"), both, "No."], 2),
        "as_tool": (front, [calls("ask", input="Hi"), both, "No.", "No."], 2),
    }[route]
    sent = play(ns, agent, *steps).model.calls[request].input
    assert [item["output"] for item in sent[-2:]] == [ns["NO_SUCH_ORDER"]] * 2
    assert ns["shop"].refunds() == []


@pytest.mark.parametrize("where", ["lesson", "solution"])
def test_an_order_is_paid_once_when_asked_twice_at_once_and_after_a_restart(where, tmp_path):
    ns = lesson("05")
    make = answer_from("tools-receipt", fences.reference(cell_source("tools-receipt", "answer")))
    for _ in range(2):
        shop = ns["shop"] = Shop(tmp_path / "shop.db")
        agent = make(shop) if where == "solution" else Agent(name="Clerk", tools=[ns["refund"]])
        twice = ns["calls"]("refund", order_id="A-1002") + ns["calls"]("refund", order_id="A-1002")
        play(ns, agent, twice, "Done.")
        assert [refund.cents for refund in shop.refunds()] == [1200]
        shop.close()


def test_the_formatter_covers_a_function_tool_but_not_an_agent_tool():
    ns = lesson("05", "errors-tool", "errors-formatter")
    calls, error = ns["calls"], NotFound("There is no product TEAPOT.")
    tools = [function_tool(ns["care_advice"]), Agent(name="Inner").as_tool("ask", "Ask.")]
    steps = [calls("care_advice", sku="TEAPOT"), calls("ask", input="Hi")]
    config = play(
        ns,
        Agent(name="Clerk", tools=tools),
        *steps,
        ModelStep.raise_error(error),
        "Sorry.",
        tool_error_formatter=ns["only_not_found"],
    )
    assert [str(error) in told for told in ns["told"](config)] == [True, False]


def test_the_warehouse_names_an_unknown_product():
    assert warehouse_server.stock_level("TEAPOT") == "There is no product TEAPOT."
