"""The answers of chapters 05 to 08 with a time-out, a restart and an agent used as a tool."""

import asyncio
import types
from contextlib import aclosing

import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool, handoff
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from companion.authoring.rehearse import answer_from, cell_source
from companion.chapters.ch05_tools.checks import _Warehouse
from companion.course import fences
from companion.shop import Shop


def reference(exercise):
    return answer_from(exercise, fences.reference(cell_source(exercise, "answer")))


def calls(tool, call_id="call_1", **arguments):
    return [function_call(tool, arguments, call_id=call_id)]


def script(*steps):
    return ScriptedModel([[assistant_message(s)] if isinstance(s, str) else s for s in steps])


class Stall:
    """A model call that never returns."""

    def __init__(self):
        self.began, self.stopped = asyncio.Event(), asyncio.Event()
        self.step = ModelStep.respond(self.wait)

    async def wait(self, call):
        self.began.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.stopped.set()

    async def expect_stopped(self):
        await asyncio.wait_for(self.stopped.wait(), 10)

    async def time_out(self, job):
        task = asyncio.ensure_future(job)
        await self.began.wait()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(task, 0)
        await self.expect_stopped()

    def behind_an_agent_tool(self):
        inner = Agent(name="Inner", model=script(self.step)).as_tool("ask", "Ask.")
        return Agent(name="Front", tools=[inner], model=script(calls("ask", input="Hi"), "Done."))


def test_after_sales_as_a_tool_pays_once_and_reports_the_receipt():
    shop, ada = Shop(), types.SimpleNamespace(id="ada", verified=True)
    front = Agent(name="Front", tools=[reference("tools-receipt")(shop).as_tool("ask", "Ask.")])
    for _ in range(2):
        model = script(calls("ask", input="Hi"), calls("refund", "c2", order_id="A-1002"), "Done.")
        asyncio.run(Runner.run(front, "Hi", context=ada, run_config=RunConfig(model=model)))
        assert "1200" in model.calls[-1].input[-1]["output"]
    assert len(shop.refunds()) == 1


def test_the_warehouse_is_closed_after_a_time_out():
    stall, server = Stall(), _Warehouse()
    asyncio.run(stall.time_out(reference("tools-warehouse")(server, "Hi", script(stall.step))))
    assert not server.connected


def test_payment_details_stored_before_a_restart_are_kept_from_the_target(tmp_path):
    route = handoff(Agent(name="Clerk"), input_filter=reference("handoff-private-tool"))
    card = function_tool(lambda: "4111 1111", name_override="payment_details")
    triage, seen = Agent(name="Triage", tools=[card], handoffs=[route]), []
    for step in [calls("payment_details"), calls("transfer_to_clerk", "call_2")]:
        session, model = SQLiteSession("ada", tmp_path / "chat.db"), script(step, "Done.")
        asyncio.run(Runner.run(triage, "Hi", session=session, run_config=RunConfig(model=model)))
        session.close()
        seen += ["4111 1111" in str(call.input) for call in model.calls]
    assert seen == [False, True, True, False]


def test_one_budget_covers_a_run_and_its_agent_tool():
    shop, budget = Shop(), types.SimpleNamespace(cents_left=1000)

    @function_tool(tool_input_guardrails=[reference("guardrails-budget")])
    def refund(order_id: str, cents: int) -> str:
        return str(shop.refund(order_id, cents))

    ask = Agent(name="Inner", tools=[refund]).as_tool("ask", "Ask.")
    first, second = (calls("refund", id, order_id="A-1002", cents=600) for id in ("c2", "c3"))
    config = RunConfig(model=script(calls("ask", input="Hi"), first, "Done.", second, "Done."))
    front = Agent(name="Front", tools=[ask, refund])
    asyncio.run(Runner.run(front, "Hi", context=budget, run_config=config))
    assert ([paid.cents for paid in shop.refunds()], budget.cents_left) == ([600], 400)


def test_a_held_stream_that_times_out_stops_its_agent_tool_and_sends_no_answer():
    stall, sent = Stall(), []
    reply = reference("guardrails-held-stream")(stall.behind_an_agent_tool(), "Hi", sent.append)
    asyncio.run(stall.time_out(reply))
    assert sent == ["One moment."]


def test_a_held_stream_stops_when_the_customer_cannot_be_reached():
    def gone(text):
        raise ConnectionResetError

    async def attempt():
        model = script(calls("wait"), "Done.")
        tool = function_tool(lambda: "Ready.", name_override="wait")
        with pytest.raises(ConnectionResetError):
            await reference("guardrails-held-stream")(
                Agent(name="Clerk", tools=[tool], model=model), "Hi", gone
            )
        others = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*others, return_exceptions=True)
        return len(model.calls)

    assert asyncio.run(attempt()) == 1


def test_live_progress_that_times_out_stops_its_agent_tool():
    stall = Stall()

    async def read():
        return [
            t async for t in reference("loop-live-progress")(stall.behind_an_agent_tool(), "Hi")
        ]

    asyncio.run(stall.time_out(read()))
    assert stall.stopped.is_set()


def test_live_progress_that_is_closed_stops_its_agent_tool():
    stall = Stall()

    async def leave():
        progress = reference("loop-live-progress")(stall.behind_an_agent_tool(), "Hi")
        async with aclosing(progress):
            shown = [await anext(progress), await anext(progress)]
            await stall.began.wait()
        await stall.expect_stopped()
        return shown

    assert asyncio.run(leave()) == ["[Front]", "(ask)"]
