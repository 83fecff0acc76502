"""The code that readers paste from chapter 12."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from unittest.mock import AsyncMock

import httpx2
import pytest
from agents import Agent, ModelSettings, Runner, ToolExecutionConfig
from lesson_cells import lesson

from companion.authoring.rehearse import answer_from, cell_source
from companion.course import fences
from companion.shop import NotFound, Shop

BREAKER = "breaker", "breaker-tool", "policy"
REQUEST = httpx2.Request("GET", "http://orders.invalid")
OUTAGES = [
    httpx2.ConnectError(""),
    httpx2.HTTPStatusError("", request=REQUEST, response=httpx2.Response(503)),
    TimeoutError(),
]


def play(ns, agent, *steps, context=None, **options):
    config = ns["scripted"](*steps, "Done.", **options)
    asyncio.run(Runner.run(agent, "Hi", context=context, run_config=config))
    return config.model.calls


def fail(breaker, work, times=3):
    for _ in range(times):
        with suppress(Exception):
            asyncio.run(breaker.call(work))


async def hang(*_):
    await asyncio.Event().wait()


@pytest.mark.parametrize(("tool", "paid"), [("switched", 2), ("stoppable_refund", 1)])
def test_only_a_check_in_the_tool_stops_the_second_refund_of_a_reply(tool, paid):
    ns = lesson("12")

    class Alarmed(Shop):
        def refund(self, *arguments):
            ns["switches"]["refunds"] = False
            return super().refund(*arguments)

    ns["shop"], ns["switches"]["refunds"] = Alarmed(), True
    both = ns["pay"] + ns["calls"]("refund", order_id="A-1004", cents=1)
    in_turn = ToolExecutionConfig(max_function_tool_concurrency=1)
    play(ns, Agent(name="Desk", tools=[ns[tool]]), both, tool_execution=in_turn)
    assert len(ns["shop"].refunds()) == paid


@pytest.mark.parametrize("error", [*OUTAGES, NotFound()])
def test_the_breaker_opens_on_any_error_that_is_not_an_answer(error):
    breaker = lesson("12", "breaker")["Breaker"]()
    fail(breaker, AsyncMock(side_effect=error))
    assert breaker.is_open != isinstance(error, NotFound)


def test_the_breaker_opens_on_the_tools_own_time_out():
    ns = lesson("12", *BREAKER)
    ns["breaker"], ns["read_status"] = ns["Breaker"](), hang
    agent = Agent(name="Clerk", tools=[replace(ns["look_up_order"], timeout_seconds=0.05)])
    play(ns, agent, *[ns["calls"]("look_up_order", order_id="A-1001") for _ in range(3)])
    assert ns["breaker"].is_open


@pytest.mark.parametrize("read", [hang, *(AsyncMock(side_effect=error) for error in OUTAGES)])
def test_the_worked_breaker_opens_on_each_outage(read):
    cell = fences.reference(cell_source("policy-breaker", "answer"))
    make = answer_from("policy-breaker", cell)
    breaker, with_deadline = make(lambda: 0), make.call.__globals__["with_deadline"]
    fail(breaker, lambda: with_deadline(read, seconds=0.001))
    with pytest.raises(ConnectionRefusedError):
        asyncio.run(breaker.call(AsyncMock()))


def test_the_policy_forces_a_tool_only_on_an_agent_that_has_it():
    ns = lesson("12", *BREAKER)
    ns["breaker"], target = ns["Breaker"](), Agent(name="Technical")
    settings = ModelSettings(temperature=0.2)
    clerk = Agent("Clerk", tools=[ns["look_up_order"]], handoffs=[target], model_settings=settings)
    sent = play(ns, ns["policy"](clerk, "A-1001"), ns["calls"]("transfer_to_technical"))
    assert [call.model_settings.tool_choice for call in sent] == ["look_up_order", None]
    assert sent[0].model_settings.temperature == 0.2
    assert play(ns, ns["policy"](target, "A-1001"))[0].model_settings.tool_choice is None


def test_the_outage_notice_is_added_to_dynamic_instructions():
    ns = lesson("12", *BREAKER)
    ns["breaker"] = ns["Breaker"]()
    fail(ns["breaker"], AsyncMock(side_effect=ConnectionError))
    clerk = Agent("Clerk", instructions=lambda ctx, agent: "Help.", tools=[ns["look_up_order"]])
    [sent] = play(ns, ns["policy"](clerk, "A-1001"))
    assert sent.system_instructions.startswith("Help.\nOrders cannot") and not sent.tools


def test_logging_in_does_not_undo_the_emergency_stop():
    ns = lesson("12", "prune-tools")
    agent = Agent(name="Desk", tools=[ns["for_customers"](ns["stoppable_refund"])])
    for on in (True, False):
        ns["switches"]["refunds"] = on
        assert bool(play(ns, agent, context={"customer": "ada"})[0].tools) == on


def test_an_answer_fetched_during_a_write_is_not_cached():
    cache = lesson("12", "cache")["Cache"](seconds=60)

    async def overtaken():
        cache.drop("key")
        return "old"

    asyncio.run(cache.get("key", overtaken))
    assert asyncio.run(cache.get("key", AsyncMock(return_value="new"))) == "new"


def test_the_checked_refund_pays_once_and_no_more_than_the_order_cost():
    ns = lesson("12", "boundary-models", "boundary-back-end", "boundary-tool")
    requests = [{"order_id": "A-1002", "cents": cents} for cents in (1201, 1200, 1100)]
    steps = [ns["calls"]("refund", request=request) for request in requests]
    play(ns, Agent(name="Desk", tools=[ns["checked_refund"]]), *steps, context="ada")
    assert [refund.cents for refund in ns["shop"].refunds()] == [1200]
