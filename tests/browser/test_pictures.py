"""Diagrams and saved views, as a real JupyterLab draws them."""

from urllib.parse import unquote
from xml.etree import ElementTree

import nbformat
from playwright.sync_api import expect

from companion.course import catalogue
from companion.course.beliefs import places

NAMES = [
    "订单助手",
    '"]; click a0 call alert(1)',
    "<img src=x onerror=alert(1)><script>alert(1)</script>",
    "%%{init: {'theme': 'dark'}}%%",
    "`**bold**` _slanted_ [link](x)",
    "$$x^2$$ fa:fa-car",
    "#35; &amp; a|b --> c \\n",
    "style a0 fill:#f00;",
    "end",
    "direction TB",
    "1. First",
    "www.example.com",
]


GRAPH = f"""
from agents import Agent, InputGuardrail, function_tool, handoff
from companion import show_graph

def named(name):
    agent = Agent(
        name=name,
        tools=[function_tool(lambda: "", name_override=name)],
        input_guardrails=[InputGuardrail(print, name)],
    )
    return handoff(agent, tool_name_override=name)

show_graph(Agent(name="Triage", handoffs=[named(name) for name in {NAMES!r}]))
"""


READ_LABELS = """svg => {
    const picture = new DOMParser().parseFromString(svg, "text/html");
    const lines = label => {
        label.querySelectorAll("br").forEach(each => each.replaceWith("\\n"));
        return label.textContent.split("\\n");
    };
    const inside = [...picture.querySelectorAll("foreignObject *")].map(each => each.localName);
    return {
        tags: [...new Set(inside)],
        boxes: [...picture.querySelectorAll("span.nodeLabel")].map(lines),
        arrows: [...picture.querySelectorAll("span.edgeLabel")].map(each => each.textContent),
    };
}"""


RECORDER = """
from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from companion import show_timeline
from companion import watch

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


def test_a_graph_draws_hostile_and_chinese_names_as_text(lab):
    lab.open_new(GRAPH)
    output = lab.page.locator(".jp-OutputArea-output")
    output.locator("img, .jp-RenderedMermaid-Summary, .ansi-red-fg").first.wait_for()
    image = output.locator("img")
    assert image.count() == 1, output.all_text_contents()
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    drawn = lab.page.evaluate(READ_LABELS, unquote(image.get_attribute("src").partition(",")[2]))
    assert drawn["arrows"] == NAMES
    assert drawn["boxes"][1:] == [
        [name, f"tools: {name}", f"input guardrails: {name}", "error: input-guardrail-never-runs"]
        for name in NAMES
    ]
    assert set(drawn["tags"]) <= {"div", "span", "p", "b", "br"}


def test_a_timeline_draws_hostile_names_as_text(lab):
    lab.open_new(
        RECORDER, *(f"show_timeline(await record({text!r}, {text!r}))" for text in HOSTILE)
    )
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
    lesson = nbformat.read(catalogue.ROOT / "notebooks" / "10_tracing_and_metrics.ipynb", 4)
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


def test_a_link_in_the_saved_index_opens_the_lesson_at_its_section(lab):
    # A heading with punctuation is the hard case for an anchor.
    place = next(first for first, *_ in places().values() if "?" in first.section)
    lab.open("notebooks/16_fact_or_myth.ipynb")
    index = lab.cell("index")
    index.locator("summary", has_text=place.title).first.click()
    index.get_by_role("link", name=place.section).first.click()
    expect(lab.page.get_by_role("heading", name=place.section)).to_be_in_viewport()
