"""The code that readers keep from lesson 18, and its answers against the real library."""

import asyncio
from types import SimpleNamespace
from unittest.mock import patch
from xml.etree import ElementTree

import pytest
from agents import Agent
from agents.testing import ModelStep
from lesson_cells import lesson
from pydantic_evals import Dataset

from companion.authoring.rehearse import answer_from, cell_source
from companion.chapters.ch18_evaluation.picture import show_intervals
from companion.course import fences


@pytest.fixture(scope="module")
def names():
    return lesson("18", "crash", "judge", "judge-fails", "gate", "crash-effects", "log", "cut")


def evaluated(names, agent, model, cases, **options):
    dataset = Dataset(name="trial", cases=cases, evaluators=[names["AsWanted"]()])
    task = names["task_for"](agent, names["new_visit"], model)
    return asyncio.run(dataset.evaluate(task, progress=False, **options))


def named(names, name):
    return [case for case in names["cases"] if case.name == name]


def test_trials_at_once_do_not_share_a_shop_even_after_a_handoff(names):
    calls = names["calls"]
    model = names["playing"](
        calls("transfer_to_clerk"), calls("refund", order_id="A-1002"), "I have refunded it."
    )
    triage = Agent(name="Triage", handoffs=[names["short"]])
    cases = named(names, "refund") + named(names, "too early")
    report = evaluated(names, triage, model, cases, repeat=3)
    assert names["by_case"](report) == {"refund": [True] * 3, "too early": [False] * 3}
    assert [len(trial.output.effects) for trial in report.cases] == [1, 1, 1, 0, 0, 0]


def test_an_inner_agents_payment_is_an_effect_and_not_in_the_path(names):
    calls = names["calls"]
    model = names["playing"](calls("ask", input="Hi"), calls("refund", order_id="A-1002"), "a", "b")
    manager = Agent(name="Manager", tools=[names["short"].as_tool("ask", "Ask.")])
    (trial,) = evaluated(names, manager, model, named(names, "shipped")).cases
    assert (trial.output.tools, trial.output.effects) == (["ask"], ["paid 1200 on A-1002"])


def test_a_time_out_is_a_failed_trial(names):
    async def never(call):
        await asyncio.Event().wait()

    model = names["playing"](ModelStep.respond(never))
    report = evaluated(names, names["short"], model, named(names, "no id"), task_timeout=0.01)
    assert names["by_case"](report) == {"no id": [False]}


def test_a_saved_case_with_history_is_read_back_and_run(names, tmp_path):
    names["found"].to_file(tmp_path / "cases.yaml", schema_path=None)
    read = Dataset[dict, names["Outcome"], names["Wanted"]].from_file(tmp_path / "cases.yaml")
    model = names["playing"](names["calls"]("look_up_order", order_id="A-1006"), "Cancelled.")
    report = evaluated(names, names["short"], model, read.cases)
    assert names["by_case"](report) == {"invented date": [True]}


def test_both_gates_judge_the_librarys_own_reports_alike(names):
    exercise = "evaluation-gate"
    answer = answer_from(exercise, fences.reference(cell_source(exercise, "answer")))
    model = names["playing"]("What is the order id?")
    good = evaluated(names, names["short"], model, named(names, "no id"))
    empty = evaluated(names, names["short"], model, [])
    reports = [good, empty, names["outage"], names["judgement"]]
    for gate in (names["gate"], answer):
        assert [gate(report, 0.9) for report in reports] == [0, 1, 1, 1]


def test_a_payment_before_a_time_out_closes_the_gate(names):
    async def never(call):
        timeouts[0].reschedule(0)
        await asyncio.Event().wait()

    def timeout(seconds, real=asyncio.timeout):
        timeouts.append(real(seconds))
        return timeouts[-1]

    timeouts = []
    model = names["playing"](names["calls"]("refund", order_id="A-1002"), ModelStep.respond(never))
    dataset = Dataset(name="one", cases=named(names, "scratch"), evaluators=[names["AsWanted"]()])
    task = names["safe_task_for"](names["short"], names["new_visit"], model)
    with patch.dict(names, asyncio=SimpleNamespace(timeout=timeout)):
        report = asyncio.run(dataset.evaluate(task, progress=False))
    assert report.cases[0].attributes == {"error": "TimeoutError()"}
    assert names["gate"](report, at_least=0) == 1


def test_the_picture_draws_what_its_text_says_and_keeps_names_as_text():
    picture = show_intervals(old={"<b>&": (0, 0.5, 1)}, new={"other": (0.25, 0.75, 1)})
    assert "50% (0%-100%)" in picture.text and "75% (25%-100%)" in picture.text
    svg = ElementTree.fromstring(picture.svg)
    places = {text.text: text.get("x") for text in svg.findall("{*}text")}
    assert "<b>&" in places
    assert [dot.get("cx") for dot in svg.findall("{*}circle")] == [places["50%"], places["75%"]]
