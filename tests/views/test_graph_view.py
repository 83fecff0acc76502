"""What `show_graph` puts in the picture. tests/browser/test_pictures.py has it drawn."""

import dataclasses
from xml.etree import ElementTree

import pytest
from agents import Agent, RunConfig, handoff
from audit_support import on_input, on_output, tool

from companion import show_graph
from companion.render.errors import CompanionError


def test_it_shows_tools_guardrails_routes_and_findings():
    clerk = Agent(name="Clerk", tools=[tool("refund")], input_guardrails=[on_input()])
    triage = Agent(
        name="Triage",
        tools=[Agent(name="Products").as_tool("ask", "")],
        handoffs=[clerk, handoff(Agent(name="Manager"), is_enabled=lambda *_: True)],
    )
    picture = show_graph(triage, RunConfig(output_guardrails=[on_output()]))
    assert picture.text.splitlines() == [
        "Triage",
        "  run's output guardrails: review",
        "  calls Products: ask",
        "  hands over to Clerk: transfer_to_clerk",
        "  hands over to Manager: transfer_to_manager (if enabled)",
        "Products",
        "Clerk",
        "  tools: refund",
        "  input guardrails: screen",
        "  error: input-guardrail-never-runs",
        "Manager",
    ]
    assert (picture.mermaid.count("-->"), picture.mermaid.count("-.->")) == (2, 1)
    assert "error" not in show_graph(triage, RunConfig(run_handoff_input_guardrails=True)).mermaid


def test_a_finding_marks_its_own_agent_and_not_a_namesake():
    sound, faulty = Agent(name="Clerk"), Agent(name="Clerk", tools=[7])
    picture = show_graph(Agent(name="T", handoffs=[sound, handoff(faulty, tool_name_override="b")]))
    assert picture.text.endswith("\nClerk\nClerk\n  error: stray-value")


def test_a_handoff_with_no_known_target_is_still_drawn():
    triage = Agent(name="Triage", handoffs=[dataclasses.replace(handoff(Agent(name="Clerk")))])
    assert "chosen at run time" in show_graph(triage).mermaid


def test_a_graph_that_mermaid_would_refuse_is_refused_with_advice():
    with pytest.raises(CompanionError, match="use audit"):
        show_graph(Agent(name="Triage", handoffs=[Agent(name=f"a{n}") for n in range(501)]))


def test_a_crowded_graph_is_a_column_with_every_arrow_and_its_names_as_text():
    staff = [Agent(name=f"<script>{n}&\x1b\uffff") for n in range(15)]
    for number, agent in enumerate(staff):
        agent.handoffs += [staff[(number + by) % 15] for by in (1, 4)]
    svg = ElementTree.fromstring(show_graph(staff[0])._repr_mimebundle_()["image/svg+xml"])
    texts = [each.text for each in svg.iterfind("{*}text")]
    assert sum(text.startswith("<script>") for text in texts) == len(svg.findall("{*}rect")) == 15
    assert sum(text.startswith("→ <script>") for text in texts) == 30
    assert len(svg.findall("{*}circle")) == 30
