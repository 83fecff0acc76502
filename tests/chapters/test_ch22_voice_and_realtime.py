"""The call loop and the workflow of chapter 22 hold up when they are pasted into a service."""

import asyncio

import pytest
from agents import Agent, function_tool
from agents.realtime import RealtimeAgent
from agents.testing import ScriptedModel, assistant_message, function_call
from lesson_cells import lesson

from companion.chapters.ch22_voice_and_realtime.line import call


@pytest.fixture
def cells():
    return lesson("22", "approval", "pipeline", "checked")


def served(cells, supervisor):
    decide = cells["decided_by"](supervisor)
    return lambda session, speaker: cells["serve_call"](session, speaker, decide)


def test_two_calls_at_once_get_their_own_decisions_after_a_handoff(cells):
    cashier = RealtimeAgent(name="Cashier", tools=[cells["refund"]])
    triage = RealtimeAgent(name="Triage", handoffs=[cashier])

    async def supervisor(event):
        return event.info.context.context.id == "ben"

    async def ring(name, order_id):
        async with call(triage, served(cells, supervisor), cells["Customer"](name)) as line:
            await line.ask("transfer_to_cashier")
            await line.ask("refund", order_id=order_id)
            await line.ask("refund", order_id=order_id)

    async def both():
        await asyncio.gather(ring("ada", "A-1001"), ring("ben", "A-1003"))

    asyncio.run(both())
    assert [refund.order_id for refund in cells["shop"].refunds()] == ["A-1003"]


def test_sound_plays_during_a_question_and_hanging_up_withdraws_it(cells):
    async def ring():
        question = asyncio.get_running_loop().create_future()
        cashier = RealtimeAgent(name="Cashier", tools=[cells["refund"]])
        async with call(cashier, served(cells, lambda event: question), cells["ada"]) as line:
            await line.ask("refund", order_id="A-1001")
            await line.say("One moment.")
            await line.hang_up()
            return line.heard, question.cancelled()

    assert asyncio.run(ring()) == (["play(b'One moment.')"], True)
    assert not cells["shop"].refunds()


def test_closing_a_session_cancels_a_running_tool():
    async def ring():
        bank = asyncio.get_running_loop().create_future()

        @function_tool
        async def pay() -> str:
            return await bank

        async with call(RealtimeAgent(name="Clerk", tools=[pay])) as line:
            await line.ask("pay")
        return bank.cancelled()

    assert asyncio.run(ring())


def test_the_workflow_follows_a_handoff_and_goes_on_after_a_pause_and_a_trip(cells):
    model = ScriptedModel(
        [
            [function_call("transfer_to_cashier", {}, call_id="1")],
            [assistant_message("Cashier here.")],
            [function_call("refund", {"order_id": "A-1001"}, call_id="2")],
            [assistant_message("I guarantee it.")],
            [assistant_message("Goodbye.")],
        ]
    )
    cashier = Agent(
        name="Cashier",
        tools=[cells["refund"]],
        output_guardrails=[cells["no_promises"]],
        model=model,
    )
    triage = Agent(name="Triage", handoffs=[cashier], model=model)
    workflow = cells["CheckedWorkflow"](triage, cells["ada"])

    async def talk():
        turns = ["Hello", "Refund", "When?", "Bye"]
        return [text for turn in turns async for text in workflow.run(turn)]

    greeting, paused, tripped, last = asyncio.run(talk())
    assert (greeting, last) == ("Cashier here.", "Goodbye.")
    assert "staff" in paused and tripped.startswith("Sorry")
    assert "guarantee" not in str(model.calls[-1].input)
    assert not cells["shop"].refunds()


def test_a_tool_with_no_failure_function_ends_the_call_when_it_raises(cells):
    @function_tool(failure_error_function=None)
    async def pay() -> str:
        raise ConnectionError("The bank is down.")

    model = cells["line"](cells["asks"]("pay"))
    with pytest.raises(ConnectionError):
        asyncio.run(cells["take_call"](RealtimeAgent(name="Clerk", tools=[pay]), model))
