"""Whatever agents are called, JupyterLab draws their names as text."""

from urllib.parse import unquote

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
CELL = f"""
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


def test_hostile_and_chinese_names_are_drawn_as_text(lab):
    lab.open_new(CELL)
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
