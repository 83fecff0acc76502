"""A learner's first hour, in a real browser."""

import json

from jupyterlab_driver import running_lab
from playwright.sync_api import expect

from companion.course import workspace
from companion.course.cells import read_cells

LESSON, EXERCISES = "notebooks/00_start_here.ipynb", "exercises/00_start_here.ipynb"
CELL = "start-count-turns-answer"
ANSWER = (
    'counts = {"model calls": 2, "times the tool runs": 2, '
    '"items in the input of the last model call": %d}'
)


def saved_answer(path):
    return next(cell.source for cell in read_cells(path) if cell.id == CELL)


def show(lab, path):
    """In a tab beside those that are open."""
    lab.command("docmanager:open", path=path)


def test_it_opens_on_the_home_page(lab):
    expect(lab.page.get_by_role("heading", name="Agents SDK Companion")).to_be_visible()


def test_a_prediction_is_chosen_then_run_then_explained_and_reopened_next_day(lab):
    lab.open(LESSON)
    expect(lab.cell("calls-raw")).not_to_contain_text("items: 3")
    lab.cell("calls-raw")
    lab.command("notebook:run-all-above")
    lab.cell("calls-raw-guess").get_by_role("button", name="A").click()
    expect(lab.page.get_by_text("Now run the next cell")).to_be_visible()
    lab.page.keyboard.press("Shift+Enter")
    expect(lab.cell("calls-raw")).to_contain_text("You chose A. That would be enough")

    folded = lab.cell("careless-answer")
    expect(folded.locator("strong", has_text="The answer is A.")).to_be_hidden()
    folded.locator("summary").click()
    expect(folded.locator("strong", has_text="The answer is A.")).to_be_visible()

    # A trusted notebook is the one that would show "Error displaying widget".
    lab.page.evaluate(
        """() => {
            const { context } = jupyterapp.shell.currentWidget;
            for (const cell of context.model.cells) cell.trusted = true;
            return context.save();
        }"""
    )
    lab.open(LESSON)
    expect(lab.cell("calls-raw-guess")).to_contain_text("run this cell to use it")
    lab.page.get_by_role("button", name="Run the opening cells").click()
    expect(lab.page.locator(".companion-resume")).to_be_hidden()
    expect(lab.run("careless")).to_contain_text("The tool said: cancelled")


def test_one_hint_opens_alone_and_tabs_tell_a_lesson_from_its_exercises(lab):
    lab.open(EXERCISES)
    hints = lab.cell("start-count-turns-hints")
    first, second = hints.locator("details p").all()
    hints.get_by_text("Hint 1", exact=True).first.click()
    first.dblclick()
    lab.page.keyboard.press("Enter")
    expect(first).to_be_visible()
    expect(second).to_be_hidden()
    expect(hints.locator(".cm-content")).to_be_hidden()

    show(lab, LESSON)
    tabs = lab.page.locator(".lm-TabBar-tab[data-folder] .lm-TabBar-tabLabel")
    expect(tabs).to_have_count(2)
    words = tabs.evaluate_all("all => all.map(tab => getComputedStyle(tab, '::before').content)")
    assert words == ['"Exercises "', '"Lesson "']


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
    expect(explorer.get_by_text("def get_output_schema")).to_be_visible()


def test_the_prompt_follows_the_context(lab):
    lab.open("notebooks/02_dynamic_instructions.ipynb")
    lab.run_all()
    explorer = lab.cell("explorer")
    expect(explorer).to_contain_text("Ask for the code that we emailed")
    explorer.get_by_role("checkbox").check()
    explorer.locator("select").select_option("gold")
    expect(explorer).to_contain_text("60 days")


def test_fail_an_exercise_fix_it_and_reset_it_without_ever_saving(lab):
    def answer(text):
        lab.enter(CELL, text)
        return lab.run("start-count-turns-check")

    lab.close()
    show(lab, "Home.md")
    home = lab.page.locator(".jp-MarkdownViewer")
    expect(home).to_contain_text("Agents SDK Companion")
    at_first = home.text_content()
    show(lab, EXERCISES)
    lab.wait_for_kernel()
    lab.run_all()
    expect(lab.cell("start-count-turns-check")).to_contain_text("Not started")
    failure = answer(ANSWER % 3)
    expect(failure).to_contain_text("Not yet: start-count-turns")
    expect(failure).not_to_contain_text("Traceback")
    expect(answer(ANSWER % 5)).to_contain_text("Passed: start-count-turns")
    show(lab, "Home.md")
    expect(home).not_to_have_text(at_first)

    assert "Next: start-first-run" in lab.terminal("cd /; companion status")
    assert "is as new" in lab.terminal("companion reset 00")
    (backup,) = lab.workspace.glob(f"backups/*/{EXERCISES}")
    assert saved_answer(backup) == ANSWER % 5
    show(lab, EXERCISES)
    lab.page.wait_for_function(
        "[...jupyterapp.shell.currentWidget.model.cells].every(cell => !cell.executionCount)"
    )
    expect(lab.cell(CELL)).to_contain_text('"model calls": ...')


def test_an_answer_outlives_the_page_the_server_and_an_upgrade(browser, tmp_path):
    with running_lab(browser, tmp_path) as lab:
        lab.open(EXERCISES)
        # With the long timers stopped, only the run can be what saves.
        lab.page.evaluate(
            """() => {
                const plain = window.setTimeout;
                window.setTimeout = (act, ms, ...rest) => ms >= 1000 ? 0 : plain(act, ms, ...rest);
            }"""
        )
        lab.enter(CELL, "counts = 'my own'")
        for _ in range(600):
            if b"my own'" in (lab.workspace / EXERCISES).read_bytes():
                break
            lab.page.wait_for_timeout(100)
        lab.page.close()
    manifest = json.loads((lab.workspace / workspace.MANIFEST).read_bytes())
    manifest["files"][EXERCISES] = manifest["editions"][EXERCISES] = "of an earlier release"
    (lab.workspace / workspace.MANIFEST).write_text(json.dumps(manifest))
    workspace.update(lab.workspace)
    assert EXERCISES in workspace.last_upgrade(lab.workspace).kept
    assert saved_answer(lab.workspace / EXERCISES) == "counts = 'my own'"
