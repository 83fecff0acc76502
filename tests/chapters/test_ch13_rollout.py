"""The code of lesson 13, used as a service would use it."""

import asyncio

import pytest
from agents import RunConfig, Runner, SQLiteSession
from agents.testing import ModelStep, ScriptedModel
from lesson_cells import lesson

from companion.reading.traces import recording
from companion.shop import Shop

CALL = 0.22


@pytest.fixture(scope="module")
def ns():
    return lesson("13", "shadow", "release", "outcome", "serve", "manager", "budget", "metered")


async def hang(call):
    await asyncio.Future()


def visit(ns):
    return ns["Visit"]("ada", Shop())


def failing_after_two_calls(ns, step):
    steps = [*ns["mug"].script()[:2], step]
    return RunConfig(model=ScriptedModel(steps, default_usage=ns["each_call"]))


def served(ns, config, release=None, **options):
    outcomes = []
    release = release or ns["release"]
    asyncio.run(ns["serve"](release, "1", "Hi", visit(ns), config, outcomes, **options))
    (outcome,) = outcomes
    return outcome


@pytest.mark.parametrize("step", [ConnectionError("down"), ModelStep.respond(hang)])
def test_a_failed_run_is_recorded_with_what_it_spent(ns, step):
    outcome = served(ns, failing_after_two_calls(ns, step), seconds=1)
    assert (outcome.ok, outcome.cents) == (False, pytest.approx(2 * CALL))


def test_serve_counts_an_agent_tool_and_keeps_the_callers_session_and_labels(ns):
    release, session = ns["Release"]("r", {"control": ns["manager"]}), SQLiteSession("1")
    config = RunConfig(model=ns["manager_script"](), trace_metadata={"customer": "ada"})
    with recording() as recorded:
        outcome = served(ns, config, release, session=session)
    assert (outcome.ok, outcome.cents) == (True, pytest.approx(5 * CALL))
    assert recorded.traces[0].metadata == {"customer": "ada", "release": "r", "arm": "control"}
    assert len(asyncio.run(session.get_items())) == 4


def test_a_shadow_that_hangs_ends_and_pays_nothing(ns):
    ada, config = visit(ns), failing_after_two_calls(ns, ModelStep.respond(hang))
    logged = asyncio.run(ns["shadow"](ns["candidate"], "Hi", ada, config, seconds=0.2))
    assert logged == {"error": "TimeoutError"} and not ada.shop.refunds()


async def metered_run(ns, budget, streamed, model=None):
    config = RunConfig(model=ns["Metered"](model or ns["manager_script"](), budget))
    options = {"context": visit(ns), "run_config": config}
    if not streamed:
        return await Runner.run(ns["manager"], "Hi", **options)
    async for _ in Runner.run_streamed(ns["manager"], "Hi", **options).stream_events():
        pass


@pytest.mark.parametrize("streamed", [False, True])
def test_a_budget_sees_every_call_of_two_runs_at_once_and_rings_once(ns, streamed):
    alarms = []
    budget = ns["Budget"](2.5, alarms.append)

    async def both():
        await asyncio.gather(*(metered_run(ns, budget, streamed) for _ in range(2)))

    asyncio.run(both())
    assert (budget.spent, len(alarms)) == (pytest.approx(10 * CALL), 1)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_budget_that_runs_out_inside_an_agent_tool_stops_the_whole_run(ns, streamed):
    model = ns["manager_script"]()
    with pytest.raises(ns["OverBudget"]):
        asyncio.run(metered_run(ns, ns["Budget"](0.4, print), streamed, model))
    assert len(model.calls) == 2
