"""The code that readers keep from lesson 17, and the function that hands it to pytest."""

import os
import sys
from pathlib import Path

import pytest
from lesson_cells import lesson

from companion.authoring.rehearse import run_cell


@pytest.fixture
def report(capsys):
    """What a cell prints after these cells of the lesson."""

    def run(source, *cell_ids):
        names = lesson("17", *cell_ids)
        capsys.readouterr()
        run_cell(source, "<trial>", names)
        return capsys.readouterr().out

    return run


def test_the_report_is_the_same_in_ci_and_the_process_is_left_alone(report, monkeypatch):
    cell = "def test_x():\n    assert [1, 2] == [1]\nrun_pytest(test_x)"
    monkeypatch.delenv("CI", raising=False)
    plain = report(cell)
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    before = Path.cwd(), list(sys.path), dict(os.environ)
    assert report(cell) == plain and plain.endswith("\n1 failed\n")
    assert (Path.cwd(), sys.path, dict(os.environ)) == before


def test_an_edited_test_is_run_as_it_now_is(report, tmp_path):
    cell = "def test_x():\n    assert 1 == {}\nrun_pytest(test_x, folder={!r})"
    assert "1 passed" in report(cell.format(1, str(tmp_path)))
    assert "1 failed" in report(cell.format(2, str(tmp_path)))


def test_the_script_fixture_sees_behind_a_handoff_and_inside_an_agent_tool(report):
    cell = """
broken = clerk.clone(tools=[refund_double])
async def test_handoff(script):
    config = script(calls("transfer_to_after_sales"), calls("refund", order_id="x"), "Done.")
    await Runner.run(Agent(name="Triage", handoffs=[broken]), "Hi", run_config=config)
async def test_inner(script):
    config = script(calls("ask", input="Hi"), calls("refund", order_id="x"), "Done.", "Done.")
    outer = Agent(name="Manager", tools=[broken.as_tool("ask", "Ask.")])
    await Runner.run(outer, "Hi", run_config=config)
async def test_clean(script, visit):
    config = script(calls("refund", order_id="A-1002"), "Done.")
    await Runner.run(clerk, "Hi", context=visit, run_config=config)
run_pytest(test_handoff, test_inner, test_clean)
"""
    said = report(cell, "double", "strict")
    assert "test_handoff - AssertionError" in said and "test_inner - AssertionError" in said
    assert "3 passed, 2 errors" in said


def test_a_changed_prompt_fails_with_the_error_that_the_lesson_names(report):
    cell = """
with patch.object(clerk, "instructions", "Never."):
    run_pytest(test_safe, options=["--tb=short"], folder=project.name)
"""
    said = report(cell, "server", "recorded", "stale", "leak", "safe")
    assert "CannotOverwriteExistingCassetteException" in said and "1 failed" in said


def test_the_command_for_ci_lets_async_tests_run(report):
    options = ["--block-network", "--allowed-hosts=127.0.0.1"]
    assert "1 passed" in report(f"run_pytest(test_a_repeated_call_pays_once, options={options})")


def test_the_script_fixture_misses_the_two_failures_that_the_lesson_names(report):
    cell = """
import asyncio
@function_tool(timeout=0.001)
async def slow() -> str:
    await asyncio.Event().wait()
@function_tool(failure_error_function=lambda context, error: "It broke.")
async def handled() -> str:
    raise KeyError
@pytest.mark.parametrize("tool, words", [(slow, "timed out"), (handled, "It broke.")])
async def test_unseen(script, tool, words):
    config = script(calls(tool.name), "Done.")
    await Runner.run(Agent(name="Clerk", tools=[tool]), "Hi", run_config=config)
    assert words in told(config)[0]
run_pytest(test_unseen)
"""
    assert report(cell, "strict").endswith("\n2 passed\n")
