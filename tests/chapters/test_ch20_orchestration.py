"""The code that readers paste from chapter 20, and what its prose says without a cell."""

import asyncio
from dataclasses import replace

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    ModelBehaviorError,
    RunConfig,
    Runner,
    SQLiteSession,
    output_guardrail,
)
from agents.testing import ModelStep
from lesson_cells import lesson

from companion.shop import Shop


def play(ns, agent, *steps, session=None, **options):
    config = ns["scripted"](*steps, **options)
    visit = ns["Visit"]("ben")
    asyncio.run(Runner.run(agent, "Hi", context=visit, session=session, run_config=config))
    return config


def test_ask_all_survives_a_slow_branch_a_pause_and_a_handoff():
    ns = lesson("20", "fan-out")
    calls = ns["calls"]

    async def never(call):
        await asyncio.Event().wait()

    def agent(name, *steps, **fields):
        return Agent(name=name, model=ns["scripted"](*steps).model, **fields)

    asks_first = replace(ns["refund"], needs_approval=True)
    agents = [
        agent("Slow", ModelStep.respond(never)),
        agent("Cashier", calls("refund", order_id="A-1003"), tools=[asks_first]),
        agent("Front", calls("transfer_to_sales"), handoffs=[agent("Sales", "Yes.")]),
    ]
    visit = ns["Visit"]("ben")
    assert asyncio.run(ns["ask_all"](agents, "Hi", seconds=1, context=visit)) == [
        None,
        None,
        "Yes.",
    ]
    assert visit.shop.refunds() == []


def test_two_judge_loops_at_once_keep_their_drafts_apart():
    ns = lesson("20", "judge", "judge-loop", "judge-try")
    ada, ben = (ns["scripted"](f"{who} 1", ns["NO"], f"{who} 2", ns["YES"]) for who in ("A", "B"))

    async def both():
        reply = ns["approved_reply"]
        return await asyncio.gather(reply("from Ada", ada), reply("from Ben", ben))

    assert asyncio.run(both()) == ["A 2", "B 2"]
    assert "Ada" not in str([call.input for call in ben.model.calls])


def test_a_plan_pays_once_across_a_restart_and_only_for_its_own_customer(tmp_path):
    ns = lesson("20", "plan", "execute")
    plan = ns["Plan"](steps=[{"action": "refund", "order_id": "A-1003"}] * 2)
    for customer, refunds in [("ada", 0), ("ben", 1), ("ben", 1)]:
        shop = Shop(tmp_path / "shop.db")
        ns["execute"](plan, ns["Visit"](customer, shop))
        assert len(shop.refunds()) == refunds
        shop.close()
    with pytest.raises(ModelBehaviorError):
        play(ns, ns["planner"], plan.model_copy(update={"steps": plan.steps * 3}).model_dump_json())


def test_a_skipped_level_can_be_returned_to_the_model():
    ns = lesson("20", "triage")
    skips = ns["calls"]("transfer_to_returns")
    config = play(ns, ns["front"], skips, "Sorry.", tool_not_found_behavior="return_error_to_model")
    assert "transfer_to_returns" in ns["told"](config)[0]


def test_an_inner_run_has_ten_turns_and_no_session():
    ns = lesson("20")
    outer = Agent(name="Clerk", tools=[ns["returns"].as_tool("ask", "Ask.")])
    look_ups = [ns["calls"]("my_orders") for _ in range(10)]
    session = SQLiteSession("ben")
    config = play(ns, outer, ns["calls"]("ask", input="?"), *look_ups, "Sorry.", session=session)
    assert "error" in ns["told"](config)[0]
    assert "my_orders" not in str(asyncio.run(session.get_items()))
    session.close()


def test_a_tools_own_run_config_drops_the_outer_guardrails():
    ns = lesson("20", "guardrail")
    own = RunConfig(model=ns["scripted"]("We guarantee it.").model)
    outer = Agent(name="Clerk", tools=[ns["returns"].as_tool("ask", "Ask.", run_config=own)])
    asks = ns["calls"]("ask", input="?")
    config = play(ns, outer, asks, "Yes.", output_guardrails=[ns["no_promises"]])
    assert ns["told"](config) == ["We guarantee it."]


def test_an_output_guardrail_keeps_an_empty_answer_empty():
    ns = lesson("20")
    passes = output_guardrail(lambda *_: GuardrailFunctionOutput(None, False))
    tool = ns["returns"].clone(output_guardrails=[passes]).as_tool("ask", "Ask.")
    steps = ns["calls"]("ask", input="?"), ns["calls"]("my_orders"), "", "Sorry."
    assert ns["told"](play(ns, Agent(name="Clerk", tools=[tool]), *steps)) == [""]


def test_inner_events_reach_only_on_stream_whose_errors_stop_nothing():
    ns, inner = lesson("20"), set()

    def refuse(update):
        inner.add(update["agent"].name)
        raise ValueError("Stop.")

    outer = Agent(name="Clerk", tools=[ns["returns"].as_tool("ask", "Ask.", on_stream=refuse)])
    config = ns["scripted"](ns["calls"]("ask", input="?"), "Yes.", "You can.")

    async def authors():
        events = Runner.run_streamed(outer, "Hi", run_config=config).stream_events()
        return {e.item.agent.name async for e in events if e.type == "run_item_stream_event"}

    assert asyncio.run(authors()) == {"Clerk"}
    assert inner == {"Returns"}
    assert ns["told"](config) == ["Yes."]
