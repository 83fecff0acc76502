"""show_sharing and the schema explorer, without a browser."""

import pytest
from agents import Agent, AgentHooks, ModelSettings, function_tool

from companion import explore_schema, show_sharing
from companion.render.errors import CompanionError


def tool(name):
    return function_tool(lambda: "", name_override=name)


def shared(a, b):
    return {each.field: (each.whole, each.entries) for each in show_sharing(a, b).shared}


def test_a_plain_clone_shares_seven_objects():
    clerk = Agent(name="Clerk", instructions=lambda ctx, agent: "", output_type=list[str])
    found = shared(clerk, clerk.clone())
    assert len(found) == 7 and all(whole for whole, _ in found.values())


def test_equal_is_not_shared():
    a, b = (Agent(name="Clerk", tools=[tool("refund")], model="gpt-5.4-mini") for _ in "ab")
    assert shared(a, b) == {}
    assert "nothing" in str(show_sharing(a, b)) and "nothing" in show_sharing(a, b).mermaid


def test_what_separate_containers_have_in_common_is_found():
    common, hooks = tool("look_up_order"), AgentHooks()
    settings = ModelSettings(reasoning={"effort": "low"}, temperature=0.2)
    a = Agent(name="A", tools=[common], model_settings=settings, hooks=hooks)
    b = Agent(name="B", tools=[tool("refund"), common], hooks=hooks)
    b.model_settings = settings.resolve({"max_tokens": 9})
    found = shared(a, b)
    assert found.pop("hooks")[0]
    assert found == {
        "tools": (False, ("look_up_order",)),
        "model_settings": (False, ("reasoning",)),
    }


def test_names_stay_text_and_long_lists_are_cut_short():
    a = Agent(name='"]) --> x<script>', tools=[tool(f"t{n}") for n in range(50)])
    a.handoffs.append(a)
    picture = show_sharing(a, a.clone()).mermaid
    assert "<script>" not in picture and "-->" not in picture
    assert "and 44 more" in picture


def test_only_agents_are_compared():
    with pytest.raises(CompanionError, match="not str"):
        show_sharing(Agent(name="Clerk"), "Manager")


def choose(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value
    return explorer.panel.text


def test_the_schema_explorer_converts_and_parses():
    explorer = explore_schema()
    assert "becomes Ticket(value=5)" in choose(explorer)
    assert "raises ModelBehaviorError" in choose(explorer, reply='{"value": "5"}')
    assert "becomes Ticket(value=5)" in choose(explorer, strict=False)
    assert "not strict" in choose(explorer, kind="dict[str, int]")
    assert "fails before there is a reply" in choose(explorer, strict=True)
