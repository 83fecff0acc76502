"""The code that readers paste from chapter 09."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from agents import Agent, InputGuardrailTripwireTriggered, Runner, SQLiteSession
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from lesson_cells import lesson

from companion.authoring.rehearse import answer_from, cell_source
from companion.course import fences

EARLIER = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Welcome."}]


@pytest.fixture
def cells():
    opened = []

    def run(*ids):
        opened.append(lesson("09", *ids))
        return opened[-1]

    yield run
    for ns in opened:
        ns["folder"].cleanup()


@pytest.mark.parametrize("nested", [False, True])
def test_a_message_blocked_after_a_handoff_leaves_the_session(cells, nested):
    ns = cells("guardrail", "guardrail-leak", "guardrail-mended")
    config = ns["scripted"](
        [function_call("transfer_to_clerk", {}, call_id="1")],
        run_handoff_input_guardrails=True,
        nest_handoff_history=nested,
    )

    async def left_behind(session):
        await session.add_items(EARLIER)
        triage = Agent(name="Triage", handoffs=[ns["careful"]])
        with pytest.raises(InputGuardrailTripwireTriggered):
            await Runner.run(triage, ns["SECRET"], session=session, run_config=config)
        await ns["forget_last_message"](session)
        return await session.get_items()

    with closing(SQLiteSession("ada")) as session:
        assert asyncio.run(left_behind(session)) == EARLIER


def test_a_run_that_hangs_does_not_block_its_conversation(cells):
    ns = cells("race", "lock")

    async def after_a_hang(session):
        hangs = ns["scripted"](ModelStep.respond(lambda _: asyncio.Event().wait()))
        with pytest.raises(TimeoutError):
            await ns["send_in_turn"](session, "Hello?", hangs, seconds=0.01)
        return await ns["send_in_turn"](session, "Hello?", ns["scripted"]("Yes."))

    with closing(SQLiteSession("ada")) as session:
        assert asyncio.run(after_a_hang(session)).final_output == "Yes."


def test_the_hand_written_session_behaves_like_the_sdks(cells):
    ns = cells("own-session", "own-session-run")
    items = [{"role": "user", "content": f"'{n}' \"é\" \0"} for n in range(12)]

    async def story(session):
        seen = [await session.pop_item()]
        for batch in (items[:11], [], items[11:]):
            await session.add_items(batch)
        seen += [await session.get_items(limit) for limit in (None, 0, 2, 99)]
        seen += [await session.pop_item(), await session.get_items()]
        await session.clear_session()
        return [*seen, await session.get_items()]

    with closing(SQLiteSession("ada")) as theirs:
        ours = ns["CustomerSession"](ns["path"], "ada", "chat-2")
        assert asyncio.run(story(ours)) == asyncio.run(story(theirs))
    assert ns["sql"](ns["path"], "SELECT count(*) FROM history") == [(6,)]


def test_archiving_clears_the_readers_own_tables(cells):
    ns = cells("handoff", "last-agent", "archive")
    with closing(SQLiteSession("ada", ns["path"])) as session:
        asyncio.run(session.add_items(EARLIER))
    later = ns["datetime"].now(ns["UTC"]) + ns["timedelta"](days=31)
    ns["archive_idle"](ns["path"], later, own_tables=["last_agent"])
    assert ns["agent_for"](ns["path"], "ada").name == "Triage"


def test_the_front_door_falls_back_to_triage_for_a_renamed_agent(tmp_path):
    exercise, path = "sessions-front-door", tmp_path / "desk.db"
    reply = answer_from(exercise, fences.reference(cell_source(exercise, "answer")))(path)
    model = ScriptedModel([[assistant_message("Hello.")]] * 2)
    asyncio.run(reply("ada", "1", "Hi", model))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE last_agent SET name = 'Returns'")
    asyncio.run(reply("ada", "1", "Hi", model))
    assert model.calls[1].system_instructions == "Route the customer."
