"""A Chinese workspace, used in a real JupyterLab."""

import pytest
from jupyterlab_driver import running_lab
from playwright.sync_api import expect

from companion.course import fences
from companion.course.catalogue import chapter_of
from companion.course.cells import course_cells

CHAT = """
from agents import Agent, Runner, function_tool
from companion import set_up, talk_to

set_up()

@function_tool
def look_up_order(order_id: str) -> str:
    return f"{order_id} 已发货"

async def answer(message, session, model):
    clerk = Agent(name="订单助手", tools=[look_up_order], model=model)
    return (await Runner.run(clerk, message, session=session)).final_output

talk_to(answer)
"""


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with running_lab(browser, tmp_path_factory.mktemp("zh"), "--language", "zh") as lab:
        yield lab


def test_the_home_page_the_menus_and_a_verdict_are_in_chinese(lab):
    expect(lab.page.locator(".jp-MarkdownViewer")).to_contain_text("练习")
    expect(lab.page.locator("#jp-MainMenu")).to_contain_text("内核")
    cells = {cell.id: cell for cell in course_cells(chapter_of("start-first-run").solutions)}
    lab.open("exercises/00_start_here.ipynb")
    lab.run("setup")
    lab.enter("start-first-run-answer", fences.reference(cells["start-first-run-answer"].source))
    lab.run("start-first-run-answer")
    lab.run("start-first-run-check")
    expect(lab.cell("start-first-run-check")).to_contain_text("通过：start-first-run")


def test_the_chat_takes_a_chinese_message(lab):
    lab.open_new(CHAT)
    widget = lab.page.locator(".companion-widget")
    widget.locator("input[type=text]").fill("我的订单A-1001到哪了？")
    widget.locator("input[type=text]").press("Enter")
    expect(widget).to_contain_text("A-1001 已发货")
