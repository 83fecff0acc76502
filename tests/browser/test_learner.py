"""A learner's first hour, in a real browser."""

import subprocess
import sys

from playwright.sync_api import expect

ANSWER = (
    'counts = {"model calls": 2, "times the tool runs": 2, '
    '"items in the input of the last model call": %d}'
)


def status(lab):
    command = [sys.executable, "-m", "companion", "status"]
    return subprocess.run(command, cwd=lab.workspace, capture_output=True, text=True).stdout


def test_it_opens_on_the_first_lesson(lab):
    expect(lab.page.get_by_role("heading", name="Start here")).to_be_visible()


def test_a_lesson_before_and_after_it_is_run(lab):
    lab.open("notebooks/01_agent_fields.ipynb")
    expect(lab.cell("explorer")).to_contain_text("run this cell to use it")
    expect(lab.cell("model-source")).to_contain_text("Run the cell to see the code")
    expect(lab.cell("roles").locator(".jp-RenderedMermaid img")).to_be_visible()
    lab.run_all()
    expect(lab.cell("model-source")).to_contain_text("return run_config.model")
    explorer = lab.cell("explorer")
    explorer.locator("select").select_option("output_type")
    explorer.locator("summary", has_text="get_output_schema").click()
    expect(explorer.get_by_text("AgentOutputSchema(agent.output_type)")).to_be_visible()


def test_the_prompt_follows_the_context(lab):
    lab.open("notebooks/02_dynamic_instructions.ipynb")
    lab.run_all()
    explorer = lab.cell("explorer")
    expect(explorer).to_contain_text("Ask for the emailed code")
    explorer.get_by_role("checkbox").check()
    explorer.locator("select").select_option("gold")
    expect(explorer).to_contain_text("60 days")


def test_fail_an_exercise_then_fix_it(lab):
    def answer(text):
        lab.cell("start-count-turns-answer").locator(".cm-content").fill(text)
        lab.run("start-count-turns-answer")
        return lab.run("start-count-turns-check")

    lab.open("exercises/00_start_here.ipynb")
    lab.run_all()
    expect(lab.cell("start-count-turns-check")).to_contain_text("Not started")
    failure = answer(ANSWER % 3)
    expect(failure).to_contain_text("Not yet: start-count-turns")
    expect(failure).not_to_contain_text("Traceback")
    assert "not yet: start-count-turns" in status(lab)
    expect(answer(ANSWER % 5)).to_contain_text("Passed: start-count-turns")
    assert "Next: start-first-run" in status(lab)
