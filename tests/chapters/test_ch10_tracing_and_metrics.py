"""The code that readers paste from chapter 10."""

import asyncio
import json
import logging
from contextlib import suppress

import httpx2
import pytest
from agents import (
    Agent,
    ModelBehaviorError,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    Usage,
    set_tracing_disabled,
    trace,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from agents.tracing import get_trace_processors, setup
from agents.tracing.processors import BatchTraceProcessor
from agents.tracing.provider import DefaultTraceProvider
from lesson_cells import lesson
from openai import AsyncOpenAI

from companion.authoring.rehearse import answer_from, cell_source, run_cell
from companion.course import catalogue, fences
from companion.course.cells import course_cells


@pytest.fixture(autouse=True)
def own_provider(monkeypatch):
    monkeypatch.setattr(setup, "GLOBAL_TRACE_PROVIDER", DefaultTraceProvider())


@pytest.fixture
def desk(monkeypatch, caplog):
    """The lesson at 13:00, from a shell that disables tracing. `lines()` reads its log."""
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    caplog.set_level(logging.INFO, "desk.runs")
    ns = lesson("10", "summarise", "serve", "metrics")
    ns["hours"] = {}
    [slo] = [cell for cell in course_cells(catalogue.find_chapter("10").lesson) if cell.id == "slo"]
    run_cell(slo.source, "<slo>", ns)
    ns["simulate"](13)
    ns["lines"] = lambda: [json.loads(r.message) for r in caplog.records if r.name == "desk.runs"]
    return ns


def serve(ns, order_id="A-1004", session="ben"):
    return ns["serve"](session, "Where is it?", ns["simulated_model"](order_id))


def spending(tool=None):
    step = function_call(tool, {"input": "?"}, call_id="1") if tool else assistant_message("Yes.")
    return ModelStep([step], Usage(requests=1, input_tokens=100, total_tokens=100))


def test_no_cell_leaves_the_uploader_installed_whatever_was_skipped():
    cells = [cell for cell in course_cells(catalogue.find_chapter("10").lesson) if cell.is_code]
    for order in (cells, cells[1:], cells[::-1], [cells[0], *cells[:0:-1]]):
        setup.GLOBAL_TRACE_PROVIDER, ns = None, {"__name__": "__main__"}
        for cell in order:
            with suppress(NameError):
                run_cell(cell.source, f"<{cell.id}>", ns)
            if setup.GLOBAL_TRACE_PROVIDER:
                installed = get_trace_processors()
                assert not any(isinstance(each, BatchTraceProcessor) for each in installed), cell.id


def test_the_shells_switch_does_not_blank_the_lesson(desk):
    asyncio.run(serve(desk))
    assert desk["lines"]()[0]["tool_errors"] == 2
    assert not DefaultTraceProvider().is_disabled()


def test_an_hour_without_data_is_not_ok(desk):
    asyncio.run(serve(desk, "A-1001"))
    set_tracing_disabled(True)
    asyncio.run(serve(desk))
    good, untraced = desk["lines"]()
    toolless = good | {"tools": []}
    healthy = [good | {"session": n} for n in range(20)]
    assert desk["breaches"](healthy) == []
    for lines in ([], healthy[:19], [untraced] * 30, [*healthy, untraced], [toolless] * 20):
        assert "data" in desk["breaches"](lines)[0]


def test_runs_at_once_and_inside_a_trace_each_get_their_own_line(desk):
    async def both():
        with trace("Request"):
            await asyncio.gather(serve(desk), serve(desk, "A-1001", "ada"))

    asyncio.run(both())
    errors = {line["session"]: line["tool_errors"] for line in desk["lines"]()}
    assert errors == {"ben": 2, "ada": 0} and not desk["collector"]._spans


def test_a_run_that_times_out_is_logged_with_what_it_spent(desk):
    async def cancelled():
        async def hang(_):
            deadline.reschedule(0)
            await asyncio.Event().wait()

        model = ScriptedModel([spending("transfer_to_clerk"), ModelStep.respond(hang)])
        async with asyncio.timeout(None) as deadline:
            await desk["serve"]("ben", "Hi", model)

    with pytest.raises(TimeoutError):
        asyncio.run(cancelled())
    [line] = desk["lines"]()
    assert (line["outcome"], line["input_tokens"]) == ("failed", 100)


def test_the_budget_reaches_an_agent_tool_that_is_given_it():
    ns = lesson("10", "token-budget")
    budget, model = ns["TokenBudget"](100), ScriptedModel([spending("ask"), spending()])
    agent = Agent(name="Clerk", tools=[Agent(name="Stock").as_tool("ask", "Ask.", hooks=budget)])
    with pytest.raises(ns["OverBudget"]):
        asyncio.run(Runner.run(agent, "Hi", hooks=budget, run_config=RunConfig(model=model)))
    assert len(model.calls) == 1


def test_plain_text_that_is_cut_off_on_responses_raises():
    lesson("10")
    cut_off = {
        "id": "resp_1",
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
        "output": [assistant_message("Your order").model_dump()],
    }

    async def run():
        transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json=cut_off))
        async with httpx2.AsyncClient(transport=transport) as http:
            client = AsyncOpenAI(api_key="x", base_url="http://model.invalid", http_client=http)
            await Runner.run(Agent(name="Clerk", model=OpenAIResponsesModel("m", client)), "Hi")

    with pytest.raises(ModelBehaviorError, match="incomplete"):
        asyncio.run(run())


def test_the_worked_log_line_counts_an_agent_tool_before_a_failure():
    exercise, written = "tracing-log-line", []
    serve = answer_from(exercise, fences.reference(cell_source(exercise, "answer")))
    model = ScriptedModel([spending("ask"), spending(), ConnectionError()])
    tool = Agent(name="Stock", model=model).as_tool("ask", "Ask.")
    with pytest.raises(ConnectionError):
        asyncio.run(serve(Agent("Clerk", tools=[tool], model=model), "ada", "Hi", written.append))
    assert json.loads(written[0])["tokens"] == 200
