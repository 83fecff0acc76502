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

show_graph(Agent(name="T", handoffs=[named(name) for name in {NAMES!r}]))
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

async def record(name, text, calls=1):
    tool = function_tool(lambda: text, name_override="find")
    steps = [[function_call("find", {}, call_id=str(n))] for n in range(calls)]
    model = ScriptedModel([*steps, [assistant_message(text)]])
    agent = Agent(name, instructions="Be brief.", tools=[tool], model=model)
    with watch() as run:
        await Runner.run(agent, "Hi", max_turns=calls + 1)
    return run
"""


HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "a;Note over You: b",
    '%%{init:{"x":1}}%% #35; $$x$$',
    "x\nend\n订单助手 &amp; \x1b",
]


def squeezed(lines):
    return "".join("".join(lines).split())


def test_a_graph_draws_hostile_and_chinese_names_as_text(lab):
    lab.open_new(GRAPH)
    output = lab.page.locator(".jp-OutputArea-output")
    output.locator("img, .jp-RenderedMermaid-Summary, .ansi-red-fg").first.wait_for()
    image = output.locator("img")
    assert image.count() == 1, output.all_text_contents()
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    drawn = lab.page.evaluate(READ_LABELS, unquote(image.get_attribute("src").partition(",")[2]))
    assert list(map(squeezed, drawn["arrows"])) == list(map(squeezed, NAMES))
    for name, box in zip(NAMES, drawn["boxes"][1:], strict=True):
        assert squeezed(box).startswith(squeezed(f"{name} tools: {name} input guardrails: {name}"))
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


SHAPES = """
from agents import Agent, InputGuardrail, function_tool
from companion import show_graph

def desk(size, links):
    tools = [function_tool(lambda: "", name_override=n) for n in ("look_up_order", "issue_refund")]
    staff = [Agent(f"Order Specialist {n}", tools=tools[: n % 3]) for n in range(size)]
    staff[1].input_guardrails.append(InputGuardrail(print, "no_card_numbers"))
    for start, end in links:
        staff[start].handoffs.append(staff[end])
    return show_graph(staff[0])

star = [(0, n) for n in range(1, 15)]
tree = [((n - 1) // 2, n) for n in range(1, 15)]
"""
PICTURES = {
    "desk": "desk(5, star[:4] + [(1, 0), (2, 0)])",
    "caterpillar": "desk(15, [(n - 1 - (n - 1) % 2, n) for n in range(1, 15)])",
    "chain of 6": "desk(6, [(n, n + 1) for n in range(5)])",
    "chain of 15": "desk(15, [(n, n + 1) for n in range(14)])",
    "star": "desk(15, star)",
    "star and back": "desk(15, star + [(n, 0) for _, n in star])",
    "tree": "desk(15, tree)",
    "tree and back": "desk(15, tree + [(n, 0) for n in range(7, 15)])",
    "web": "desk(15, [(n, (n + by) % 15) for n in range(15) for by in (1, 4)])",
    "timeline": "show_timeline(await record('Order Specialist', 'It left on Monday. ' * 9, 11))",
}
TEXT_HEIGHT = """async image => {
    await image.decode();
    const svg = decodeURIComponent(image.src.slice(image.src.indexOf(",") + 1));
    const [, , width, height] = svg.match(/viewBox="([^"]+)"/)[1].split(" ").map(Number);
    const shown = image.getBoundingClientRect();
    const size = Number(svg.match(/font-size: ?([0-9.]+)px/)[1]);
    return size * Math.min(shown.width / width, shown.height / height);
}"""


def test_pictures_of_15_agents_and_60_events_are_legible(lab):
    lab.open_new(RECORDER + SHAPES, *PICTURES.values())
    cells = lab.page.evaluate("jupyterapp.shell.currentWidget.content.widgets.map(c => c.model.id)")
    heights = {}
    for name, cell_id in zip(PICTURES, cells[1:], strict=True):
        heights[name] = lab.cell(cell_id).locator(".jp-OutputArea img").evaluate(TEXT_HEIGHT)
    assert min(heights.values()) >= 11, heights


SPANS = """
from companion import show_spans
from companion.reading.traces import recording

with recording() as heard:
    await record("Order Specialist", "shipped", 30)
show_spans(heard.spans)
"""


def test_a_waterfall_of_60_spans_keeps_the_pages_text_size_and_width(lab):
    lab.open_new(RECORDER + SPANS)
    table = lab.page.locator(".jp-OutputArea table")
    table.wait_for()
    assert table.locator("tr").count() > 60
    assert table.evaluate("table => parseFloat(getComputedStyle(table).fontSize)") >= 12
    assert table.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")
