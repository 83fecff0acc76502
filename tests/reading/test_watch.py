"""`watch` records the run inside it, and nothing else, and leaves no trace."""

import asyncio
import contextvars
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from agents import Agent, AgentBase, Runner, SQLiteSession, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from companion import source, watch
from companion.render.errors import CompanionError


def say_hello(**fields):
    return Agent(name="Clerk", model=ScriptedModel([[assistant_message("Hello.")]]), **fields)


def watched(agent, **options):
    async def main():
        with watch() as run:
            await Runner.run(agent, "Hi", **options)
        return run

    return asyncio.run(main())


def marked_text(excerpt):
    lines = excerpt.text.splitlines()
    return "\n".join(lines[number - excerpt.first_line] for number in sorted(excerpt.marked))


def test_it_marks_the_branch_that_ran_in_a_task_of_the_run():
    fixed = marked_text(watched(say_hello(instructions="Hi")).source(Agent.get_system_prompt))
    run = watched(say_hello(instructions=lambda ctx, agent: "Hi"))
    assert "inspect.signature" not in fixed
    assert "inspect.signature" in marked_text(run.source("Agent.get_system_prompt"))
    assert not run.source(Agent.clone).marked


def test_readers_callers_and_counts():
    run = watched(say_hello())
    assert run.readers("output_type") == ["get_output_schema"]
    assert run.readers("handoff_description") == []
    assert run.callers("get_model") == ["get_new_response"]
    assert run.times("run_single_turn") == 1
    assert "get_handoffs" in run.functions("agents.run_internal")
    assert "get_handoffs" not in run.functions("agents.run")
    with pytest.raises(CompanionError, match="Did you mean output_type"):
        run.readers("outputtype")


def test_every_name_that_it_lists_shows_the_function_that_ran():
    with closing(SQLiteSession("ada")) as session:
        steps = [[function_call("find", {}, call_id="1")], [assistant_message("Hello.")]]
        find = function_tool(lambda: "", name_override="find")
        clerk = Agent("Clerk", tools=[find], handoffs=[Agent("B")], model=ScriptedModel(steps))
        run = watched(clerk, session=session)
    names = run.functions()
    assert len(set(names)) == len(names) > 400 and "_is_stateful_request" in names
    for name in names:
        assert run.source(name).marked, name
        assert source(name).text == run.source(name).text, name


def test_it_follows_work_into_a_pool_and_knows_it_by_its_short_name():
    with closing(SQLiteSession("ada")) as session:
        run = watched(say_hello(), session=session)
    assert run.times("_get_items_sync") == run.times("SQLiteSession.get_items") > 0


def test_it_follows_a_thread_started_in_the_block_and_no_other_callers_job():
    with ThreadPoolExecutor(1) as pool, watch() as run:
        thread = threading.Thread(target=Agent("Clerk").clone)
        thread.start()
        thread.join()
        pool.submit(Agent("Clerk").clone).result()
        contextvars.Context().run(pool.submit, Agent("Clerk").clone).result()
    assert run.times("Agent.clone") == 2


def test_overlapping_watches_each_get_their_own_run():
    async def one(agent, wait_for, then):
        with watch() as run:
            await Runner.run(agent, "Hi")
            then.set()
            await wait_for.wait()
        return run

    async def main():
        first, second = asyncio.Event(), asyncio.Event()
        return await asyncio.gather(
            one(say_hello(instructions="Hi"), second, first),
            one(say_hello(instructions=lambda ctx, agent: "Hi"), first, second),
        )

    before = sys.gettrace()
    runs = asyncio.run(main())
    assert sys.gettrace() is before
    assert [run.times("run_single_turn") for run in runs] == [1, 1]
    marked = [marked_text(run.source(Agent.get_system_prompt)) for run in runs]
    assert ["inspect.signature" in text for text in marked] == [False, True]


def test_it_puts_everything_back_after_an_error():
    def tracer(frame, event, arg):
        return None

    before, submit = sys.gettrace(), ThreadPoolExecutor.submit
    sys.settrace(tracer)
    try:
        with pytest.raises(ZeroDivisionError), watch() as run:
            raise ZeroDivisionError
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(before)
    assert ThreadPoolExecutor.submit is submit
    assert "__getattribute__" not in vars(AgentBase)
    Agent(name="Later")
    assert run.functions() == []
