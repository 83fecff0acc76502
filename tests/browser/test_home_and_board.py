"""The home page, verdicts and the board, on a projector's screen."""

import pytest
from playwright.sync_api import expect

from companion.course import progress

ANSWER = (
    'counts = {"model calls": 2, "times the tool runs": 2, '
    '"items in the input of the last model call": 5}'
)


@pytest.fixture(autouse=True)
def projector(lab):
    lab.page.set_viewport_size({"width": 1280, "height": 720})


def test_from_home_to_a_pass_and_back(lab):
    home = lab.page.locator(".jp-MarkdownViewer")
    home.get_by_role("link", name="Count the turns").first.click()
    lab.wait_for_kernel()
    lab.run("setup")
    lab.cell("start-count-turns-answer").locator(".cm-content").fill(ANSWER)
    lab.run("start-count-turns-answer")
    block = lab.run("start-count-turns-check").locator(".jp-OutputArea-output", has_text="Passed")
    expect(block).to_have_css("border-left-color", "rgb(46, 160, 67)")
    lab.page.get_by_role("tab", name="Home.md").click()
    expect(home).to_contain_text("Carry on with the exercise Your own first run")


def test_thirty_learners_fit_and_a_dead_board_says_so(lab, tmp_path):
    for number in range(30):
        key = str(number % 7)
        progress.record(tmp_path / f"learner{number}", "start-first-run", "wrong", key, "Hm. " * 40)
    lab.open_new(f"from companion import board\nboard({str(tmp_path)!r})")
    board = lab.page.locator(".companion-widget")
    expect(board).to_contain_text("Learners: 30")
    expect(board.get_by_role("checkbox")).to_be_in_viewport()
    warning = board.get_by_text("stopped updating")
    expect(warning).to_be_hidden()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.shutdown()")
    expect(warning).to_be_visible()
