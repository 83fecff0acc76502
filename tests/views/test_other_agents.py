"""The tools on realtime, sandbox and voice agents, and on the SDK's other kinds of tool."""

import asyncio
from unittest.mock import create_autospec

import pytest
from agents import (
    Agent,
    ApplyPatchTool,
    Computer,
    ComputerTool,
    CustomTool,
    RunConfig,
    Runner,
    ShellTool,
    UserError,
    WebSearchTool,
)
from agents.realtime import RealtimeAgent, RealtimeRunner
from agents.realtime.testing import ScriptedRealtimeModel
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.types import ExecResult
from agents.testing import ScriptedModel, assistant_message, function_call, scripted_sandbox_session
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from companion import audit, explore_run, show_graph, show_requests, show_timeline, source, watch
from companion.render.errors import CompanionError


def told(agent, *steps, **config):
    model = ScriptedModel([*steps, [assistant_message("Done")]])
    with watch() as run:
        asyncio.run(Runner.run(agent, "Hi", run_config=RunConfig(model=model, **config)))
    assert all(run.behind(event).marked for event in run.events())
    assert "Turn 1" in str(show_requests(model))
    return str(show_timeline(run))


def item(kind, **fields):
    data = {"type": kind, "id": "1", "call_id": "1", "status": "completed", **fields}
    return TypeAdapter(ResponseOutputItem).validate_python(data)


class Editor:
    def delete_file(self, operation):
        return "deleted"

    create_file = update_file = delete_file


def computer():
    screen = create_autospec(Computer, instance=True)
    screen.screenshot.return_value = "picture"
    return ComputerTool(screen, on_safety_check=lambda data: False)


@pytest.mark.parametrize(
    "tool, call, asked, gave",
    [
        (
            ShellTool(lambda request: "a.txt"),
            item("shell_call", action={"commands": ["ls"]}),
            "['ls']",
            "a.txt",
        ),
        (
            ApplyPatchTool(Editor()),
            item("apply_patch_call", operation={"type": "delete_file", "path": "a.txt"}),
            "a.txt",
            "deleted",
        ),
        (
            computer(),
            item("computer_call", action={"type": "screenshot"}, pending_safety_checks=[]),
            "screenshot",
            "picture",
        ),
        (
            CustomTool("sql", "Query.", lambda ctx, text: "3 rows"),
            item("custom_tool_call", name="sql", input="SELECT 1"),
            "SELECT 1",
            "3 rows",
        ),
    ],
    ids=["shell", "patch", "computer", "custom"],
)
def test_the_sdks_own_tools_have_a_call_and_a_result(tool, call, asked, gave):
    clerk = Agent("Clerk", tools=[tool])
    lines = told(clerk, [call]).splitlines()
    assert lines[3].startswith("Runner to Your code") and asked in lines[3]
    assert lines[4].startswith("Your code to Runner") and gave in lines[4]
    assert f"tools: {tool.name}" in str(show_graph(clerk)) and not audit(clerk).findings


def test_a_computer_that_ignores_safety_checks_is_reported():
    tool = computer()
    tool.on_safety_check = None
    clerk = Agent("Clerk", tools=[tool])
    assert [each.rule for each in audit(clerk).findings] == ["safety-check-ignored"]
    click = {"type": "click", "button": "left", "x": 1, "y": 1}
    told(clerk, [item("computer_call", action=click, pending_safety_checks=[{"id": "s"}])])
    assert tool.computer.click.called


def test_a_hosted_tool_is_part_of_the_models_reply():
    search = item("web_search_call", action={"type": "search", "query": "mugs"})
    story = told(Agent("Clerk", tools=[WebSearchTool()]), [search])
    assert "Model to Runner: web_search_call item" in story and "Your code" not in story


def test_a_sandbox_agent():
    result = ExecResult(stdout=b"a.txt", stderr=b"", exit_code=0)
    sandbox = SandboxRunConfig(
        session=scripted_sandbox_session([{"method": "exec", "result": result}])
    )
    analyst = SandboxAgent("Analyst", capabilities=[Shell()])
    story = told(
        analyst, [function_call("exec_command", {"cmd": "ls"}, call_id="1")], sandbox=sandbox
    )
    assert "turn 2, Analyst" in story and "exec_command gave" in story and "a.txt" in story
    assert "sandbox: shell" in str(show_graph(analyst))
    assert not audit(analyst).findings + audit(analyst, RunConfig(sandbox=sandbox)).findings
    assert [each.rule for each in audit(analyst, RunConfig()).findings] == ["sandbox-missing"]
    with pytest.raises(UserError, match="sandbox"):
        told(analyst)


def test_a_realtime_session_is_watched_and_the_rest_say_that_they_cannot_show_it():
    clerk = RealtimeAgent("Clerk", instructions="Be brief.")

    async def call():
        runner = RealtimeRunner(clerk, model=ScriptedRealtimeModel(strict=False))
        async with await runner.run() as session:
            await session.send_message("Hi")

    with watch() as run:
        asyncio.run(call())
    assert "RealtimeAgent.get_system_prompt" in run.readers("instructions")
    assert run.source("RealtimeSession.send_message").marked
    assert source("RealtimeAgent.clone").path == "agents/realtime/agent.py"
    for tool, given in [
        (show_timeline, run),
        (explore_run, run),
        (audit, clerk),
        (show_graph, clerk),
    ]:
        with pytest.raises(CompanionError, match="realtime session does not use the Runner"):
            tool(given)


def test_a_voice_pipeline_shows_its_runs_and_says_what_is_left_out():
    numpy = pytest.importorskip("numpy")
    from agents.voice import AudioInput, SingleAgentVoiceWorkflow, VoicePipeline
    from agents.voice.testing import ScriptedSTTModel, ScriptedTTSModel, TTSResult

    clerk = Agent("Clerk", model=ScriptedModel([[assistant_message("It has shipped.")]]))
    pipeline = VoicePipeline(
        workflow=SingleAgentVoiceWorkflow(clerk),
        stt_model=ScriptedSTTModel(["Where is it?"]),
        tts_model=ScriptedTTSModel([TTSResult()]),
    )

    async def call():
        result = await pipeline.run(AudioInput(numpy.zeros(10, dtype=numpy.int16)))
        async for _ in result.stream():
            pass

    with watch() as run:
        asyncio.run(call())
    assert run.source("VoicePipeline.run").marked
    story = str(show_timeline(run))
    assert "final output: It has shipped." in story and "speech are not shown" in story
    for tool in (audit, show_graph):
        with pytest.raises(CompanionError, match="the Agent that its workflow runs"):
            tool(pipeline)
