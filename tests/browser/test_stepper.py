"""The stepper, the timeline and the waterfall in a real JupyterLab."""

from urllib.parse import unquote
from xml.etree import ElementTree

import nbformat
from playwright.sync_api import expect

from companion import course

SETUP = """
from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from companion import explore_run, show_timeline, watch

set_tracing_disabled(True)

async def record(name, text):
    tool = function_tool(lambda: text, name_override="find")
    model = ScriptedModel([[function_call("find", {}, call_id="1")], [assistant_message(text)]])
    with watch() as run:
        await Runner.run(Agent(name, instructions="Be brief.", tools=[tool], model=model), "Hi")
    return run
"""
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "a;Note over You: b",
    '%%{init:{"x":1}}%% #35; $$x$$',
    "x\nend\n订单助手 &amp; \x1b",
]


def test_the_stepper_walks_a_run(lab):
    lab.open_new(SETUP, 'explore_run(await record("Clerk", "<b>shipped</b>"))')
    stepper = lab.page.locator(".companion-widget")
    back, forward = (stepper.get_by_role("button", name=name) for name in ("Back", "Next"))
    expect(stepper).to_contain_text("Step 1 of 10: You to Runner")
    expect(stepper).to_contain_text("has not been sent anything")
    back.click()
    forward.click()
    expect(stepper).to_contain_text("Step 2 of 10: Runner to Model")
    expect(stepper).to_contain_text("Be brief.")
    expect(stepper).to_contain_text("model.get_response(")

    stepper.locator(".widget-readout").fill("7")
    lab.page.keyboard.press("Enter")
    expect(stepper).to_contain_text("tool result: <b>shipped</b>")
    back.click()
    expect(stepper).to_contain_text("Step 6 of 10")
    expect(stepper).to_contain_text("next_step=NextStepRunAgain()")
    expect(stepper).not_to_contain_text("tool result:")


def test_hostile_names_are_drawn_as_text(lab):
    lab.open_new(SETUP, *(f"show_timeline(await record({text!r}, {text!r}))" for text in HOSTILE))
    pictures = lab.page.locator(".jp-RenderedMermaid img")
    expect(pictures).to_have_count(len(HOSTILE))
    for text, picture in zip(HOSTILE, pictures.all(), strict=True):
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        svg = ElementTree.fromstring(unquote(picture.get_attribute("src").partition(",")[2]))
        drawn = "".join("".join(each.itertext()) for each in svg.iterfind(".//{*}text"))
        # The name is in the start and two requests; the text is in a result, a reply and the end.
        assert "".join(drawn.split()).count("".join(text.replace("\x1b", "").split())) == 6
        assert svg.find(".//{*}img") is None


def test_a_saved_waterfall_keeps_its_bars_when_the_notebook_is_not_trusted(lab):
    lesson = nbformat.read(course.ROOT / "notebooks" / "10_tracing_and_metrics.ipynb", 4)
    lesson.cells = [cell for cell in lesson.cells if cell.id == "waterfall"]
    nbformat.write(lesson, lab.workspace / "waterfall.ipynb")
    lab.open("waterfall.ipynb")
    assert not lab.page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(0).trusted")
    whole, lookup = (
        lab.page.locator("tr", has_text=label).last.locator("td > div > div")
        for label in ("task", "function look_up_order")
    )
    expect(lookup).to_have_css("background-color", "rgb(217, 115, 13)")
    whole, lookup = whole.bounding_box(), lookup.bounding_box()
    assert whole["x"] < lookup["x"] and 0 < lookup["width"] < whole["width"] / 2
