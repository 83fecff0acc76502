"""What becomes of a customer's message."""

import asyncio

import httpx2
import openai
import pytest
from agents.testing import ModelStep, assistant_message

from desk.service import Refused
from desk.streaming import Sentences


def held_until(go, entered=None):
    async def reply(call):
        if entered:
            entered.set()
        await go.wait()
        return [assistant_message("Done.")]

    return ModelStep.respond(reply)


def asked(call):
    return [item["content"] for item in call.input if item.get("role") == "user"]


async def test_a_customer_sees_only_their_own_orders(desk):
    assert "A-1001 is shipped" in (await desk.say("ada", "1", "Where is A-1001?")).reply
    assert "has no order" in (await desk.say("ben", "1", "Where is A-1001?")).reply


async def test_each_customer_has_a_history_that_outlives_the_worker(worker, script):
    await worker().say("ada", "1", "Hello from Ada")
    await worker().say("ben", "1", "Hello from Ben")
    model = script(desk := worker(), "Yes.")
    await desk.say("ada", "2", "Still there?")
    assert asked(model.calls[0]) == ["Hello from Ada", "Still there?"]


async def test_a_trimmed_history_starts_at_a_message(worker, script):
    desk = worker(history_items=6)
    await desk.say("ada", "1", "Where is A-1001?")
    await desk.say("ada", "2", "Where is A-1002?")
    model = script(desk, "Yes.")
    await desk.say("ada", "3", "Thanks")
    assert model.calls[0].input[0]["content"] == "Where is A-1002?"


async def test_a_card_number_reaches_neither_the_model_nor_the_database(desk, script, store):
    model = script(desk, "Hello.")
    assert (await desk.say("ada", "1", "It is 4111 1111 1111 1111")).status == "blocked"
    await desk.say("ada", "2", "Hello")
    assert [asked(call) for call in model.calls] == [["Hello"]]
    stored = [await store.run(f"SELECT * FROM {t}") for t in ("exchanges", "agent_messages")]
    assert "4111 1111" not in str(stored)


async def test_a_promise_is_neither_streamed_nor_saved(desk, script):
    script(desk, "I promise it comes today. Bye.", "I cannot promise a date.")
    events = []
    exchange = await desk.say("ada", "1", "When?", events.append)
    assert exchange.status == "withheld" and "today" not in str([events, exchange])
    assert (await desk.say("ada", "2", "When?")).status == "answered"


def test_text_is_released_by_the_sentence_until_one_is_forbidden():
    sentences = Sentences()
    deltas = ["It has ", "shipped. I pro", "mise ", "it comes today. ", "Bye. "]
    assert [sentences.release(delta) for delta in deltas] == ["", "It has shipped. ", "", "", ""]


async def test_a_message_sent_again_is_answered_from_the_record(desk, script):
    model = script(desk, "Once.")
    assert [(await desk.say("ada", "1", "Hi")).reply for _ in range(2)] == ["Once.", "Once."]
    assert len(model.calls) == 1
    with pytest.raises(Refused, match="another message"):
        await desk.say("ada", "1", "Something else")


async def test_a_busy_provider_is_tried_again(desk, script):
    response = httpx2.Response(503, request=httpx2.Request("POST", "http://model"))
    script(desk, openai.InternalServerError("Busy", response=response, body=None), "Here.")
    assert (await desk.say("ada", "1", "Hi")).reply == "Here."


async def test_a_hung_model_is_cut_off_logged_and_can_be_asked_again(worker, script, caplog):
    script(hasty := worker(deadline_seconds=0.2), held_until(asyncio.Event()))
    assert (await hasty.say("ada", "1", "Hi")).status == "failed"
    assert "TimeoutError" in caplog.text
    assert (await worker().say("ada", "1", "Hi")).status == "answered"


async def test_the_budget_stops_a_run_under_way_and_counts_what_it_spent(worker):
    desk = worker(daily_tokens=300)
    exchange = await desk.say("ada", "1", "Where is A-1001?")
    assert (exchange.status, exchange.tokens) == ("over_budget", 400)
    assert (await desk.say("ada", "2", "Hello")).status == "over_budget"
    assert (await desk.say("ben", "1", "Hello")).status == "answered"


async def test_two_workers_take_turns_on_one_conversation(worker, script):
    go, entered = asyncio.Event(), asyncio.Event()
    script(one := worker(), held_until(go, entered))
    model = script(two := worker(), "Second.")
    first = asyncio.create_task(one.say("ada", "1", "First"))
    await entered.wait()
    with pytest.raises(Refused, match="earlier message"):
        await worker(wait_seconds=0.01).say("ada", "x", "Impatient")
    second = asyncio.create_task(two.say("ada", "2", "Second"))
    go.set()
    await asyncio.gather(first, second)
    assert asked(model.calls[0]) == ["First", "Second"]


async def test_a_dead_workers_hold_runs_out(desk, store):
    async with store.conversation("ada", wait=1, lease=0.1):
        assert (await desk.say("ada", "1", "Hello")).status == "answered"


async def test_a_full_desk_refuses_more_runs(worker, script):
    go, entered = asyncio.Event(), asyncio.Event()
    script(desk := worker(max_runs=1, wait_seconds=0.05), held_until(go, entered), "Now.")
    first = asyncio.create_task(desk.say("ada", "1", "Hi"))
    await entered.wait()
    with pytest.raises(Refused, match="busy"):
        await desk.say("ben", "1", "Hi")
    go.set()
    await first
    assert (await desk.say("ben", "1", "Hi")).reply == "Now."
