"""`source` shows the installed SDK's own lines."""

import dataclasses
import html
import inspect
import re

import pytest
from agents import Agent, AgentBase, Handoff, RunHooks, RunResult, function_tool

from companion import source
from companion.reading.sdk_version import PINNED
from companion.reading.symbols import SDK_FOLDER, SourceNotFound, find


@pytest.mark.parametrize(
    ("target", "defined"),
    [
        (Agent, Agent),
        (Agent.clone, Agent.clone),
        (Agent(name="A").clone, Agent.clone),
        ("Agent.clone", Agent.clone),
        ("Agent.clone()", Agent.clone),
        ("agents.agent:Agent.clone", Agent.clone),
        ("agents.agent.Agent.clone", Agent.clone),
        ("agents.Agent.clone", Agent.clone),
        ("handoffs.Handoff.default_tool_name", Handoff.default_tool_name),
        ("Agent.get_all_tools", AgentBase.get_all_tools),
        (RunResult.last_agent, RunResult.last_agent.fget),
        ("RunResult.last_agent", RunResult.last_agent.fget),
        (Handoff.default_tool_name, Handoff.default_tool_name),
        ("default_tool_description", Handoff.default_tool_description),
        (AgentBase._use_mcp_handoff_snapshot, AgentBase._use_mcp_handoff_snapshot),
        (function_tool, function_tool),
        (RunHooks, RunHooks.__origin__),
    ],
)
def test_it_agrees_with_inspect(target, defined):
    lines, first = inspect.getsourcelines(defined)
    excerpt = source(target)
    assert (excerpt.text, excerpt.first_line) == ("".join(lines), first)
    assert (SDK_FOLDER.parent / excerpt.path).samefile(inspect.getfile(inspect.unwrap(defined)))


def test_constants_fields_and_modules_that_cannot_be_imported():
    assert source("DEFAULT_MAX_TURNS").text.startswith("DEFAULT_MAX_TURNS")
    assert source("Agent.tools").text.strip().startswith("tools:")
    assert source("RedisSession").path == "agents/extensions/memory/redis_session.py"


def test_a_window_is_the_files_own_lines_and_prefers_code_to_the_docstring():
    excerpt = source(Agent.clone, around="dataclasses.replace", before=1, after=2)
    lines = (SDK_FOLDER / "agent.py").read_text(encoding="utf-8").splitlines(keepends=True)
    assert excerpt.text == "".join(lines[excerpt.first_line - 1 :][:4])
    assert excerpt.marked == {excerpt.first_line + 1}
    assert "dataclasses.replace(" in lines[excerpt.first_line]


@pytest.mark.parametrize("option", ["around", "through", "mark"])
def test_text_that_has_gone_is_an_error(option):
    with pytest.raises(SourceNotFound, match="Agent.clone does not contain 'nowhere'"):
        source(Agent.clone, **{option: "nowhere"})


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("Agent.clon", "Did you mean Agent.clone"),
        ("Agnet", "Did you mean Agent"),
        ("get_ouput_schema", "Did you mean get_output_schema"),
        ("get_system_prompt", "agents.agent:Agent.get_system_prompt"),
        ("os:system", "has no"),
        ("", "has no"),
        (len, "len is not"),
        (None, "This NoneType is not"),
    ],
)
def test_what_cannot_be_found_says_why(target, message):
    with pytest.raises(SourceNotFound, match=message):
        source(target)


def test_only_the_unsaved_form_has_code():
    excerpt = source("get_output_schema")
    data, metadata = excerpt._repr_mimebundle_()
    with_code = [kind for kind, text in data.items() if "agent.output_type" in text]
    assert with_code == metadata["companion"]["unsaved"] == ["text/html"]
    shown = html.unescape(re.sub("<[^>]+>", "", data["text/html"]))
    assert all(line in shown for line in excerpt.text.splitlines())
    assert f"/blob/v{PINNED}/src/{excerpt.path}#L{excerpt.first_line}-" in data["text/markdown"]


def test_the_fingerprint_follows_the_text_outside_the_window():
    excerpt = source(Agent.clone, around="return cloned")
    symbol = find(Agent.clone)
    edited = dataclasses.replace(symbol, lines=("# edited\n", *symbol.lines[1:]))
    assert dataclasses.replace(excerpt, symbol=edited).fingerprint != excerpt.fingerprint
