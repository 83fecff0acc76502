"""The audit's walk, its report and its command."""

import dataclasses
import sys

import pytest
from agents import Agent, InputGuardrail, handoff
from agents.testing import ScriptedModel
from audit_support import forced, on_output, summary, tool

from companion import audit
from companion.cli import main
from companion.render.errors import CompanionError


def test_it_follows_bare_and_wrapped_handoffs_and_agent_tools():
    far = Agent(name="Products", handoffs=["nobody"])
    clerk = Agent(name="Clerk", tools=[far.as_tool("ask", "")])
    triage = Agent(name="Triage", handoffs=[Agent(name="After Sales", handoffs=[handoff(clerk)])])
    far.tools.append(triage.as_tool("start_again", ""))
    assert audit(triage).agents == ["Triage", "After Sales", "Clerk", "Products"]
    assert summary(triage) == [("stray-value", "Products", "error")]


def test_two_agents_with_one_name_get_a_finding_each():
    twins = [handoff(Agent(name="Clerk", tools=[7]), tool_name_override=name) for name in "ab"]
    assert summary(Agent(name="Triage", handoffs=twins)) == [("stray-value", "Clerk", "error")] * 2


def test_it_says_which_handoffs_it_could_not_follow():
    opaque = dataclasses.replace(handoff(Agent(name="Clerk")))
    report = audit(Agent(name="Triage", handoffs=[opaque], **forced()))
    assert (report.findings, report.unfollowed) == ([], ["transfer_to_clerk"])
    assert "transfer_to_clerk" in str(report)


def test_it_calls_no_model_and_no_callback_and_logs_nothing(caplog):
    called, model = [], ScriptedModel([])

    def spy(ctx, agent):
        called.append(agent)

    triage = Agent(
        name="Triage",
        model=model,
        instructions=spy,
        tools=[tool("refund", called, is_enabled=spy)],
        handoffs=[Agent(name="订单助手"), handoff(Agent(name="Clerk"), is_enabled=spy)],
        input_guardrails=[InputGuardrail(spy)],
        tool_use_behavior=spy,
    )
    assert len(audit(triage).agents) == 3
    assert not (called or model.calls or caplog.records)


def test_a_ring_deeper_than_the_recursion_limit_gets_one_short_finding():
    agents = [Agent(name=f"a{n}", **forced()) for n in range(sys.getrecursionlimit() + 500)]
    for agent, following in zip(agents, [*agents[1:], agents[0]], strict=True):
        agent.handoffs.append(following)
    agents[0].output_guardrails.append(on_output())
    report = audit(agents[0])
    assert [finding.rule for finding in report.findings] == ["handoff-cycle"]
    assert len(report.agents) == len(agents) and len(repr(report.findings)) < 500


def test_the_report_puts_errors_first_and_escapes_names():
    clerk = Agent(name="<img src=x>", instructions=lambda: "")
    report = audit(Agent(name="Triage", handoffs=[clerk], output_guardrails=[on_output()]))
    assert [finding.level for finding in report.findings] == ["error", "warning"]
    assert str(report).startswith("Audited 2 agents: 1 error and 1 warning.")
    assert "<img" not in report.as_html() and "&lt;img src=x&gt;" in report.as_html()


def test_the_config_may_be_a_dict_as_it_may_for_the_runner():
    triage = Agent(name="Triage", handoffs=[Agent(name="Clerk")])
    assert audit(triage, {"model_settings": {"tool_choice": "none"}}).findings


@pytest.mark.parametrize(
    "arguments, says",
    [
        (["Triage"], "not str"),
        ([Agent(name="A"), "fast"], "must be a RunConfig"),
        ([Agent(name="A"), {"modle": "x"}], "modle"),
    ],
)
def test_bad_arguments_are_explained(arguments, says):
    with pytest.raises(CompanionError, match=says):
        audit(*arguments)


DESK = """
from agents import Agent, InputGuardrail, RunConfig
clerk = Agent(name="Clerk", input_guardrails=[InputGuardrail(print)])
triage = Agent(name="Triage", handoffs=[clerk])
twice = Agent(name="Triage", handoffs=[Agent(name="Products")] * 2)
config = RunConfig(run_handoff_input_guardrails=True)
nothing = None
def build(): return twice
async def connect(): return triage
def configure(): return config
def needy(shop): return clerk
def broken(): return 1 / 0
"""


@pytest.mark.parametrize(
    "arguments, code, says",
    [
        ("my_desk:clerk", 0, "nothing found"),
        ("my_desk:twice", 0, "warning in Triage: name-collision"),
        ("my_desk:twice --strict", 1, "warning in Triage: name-collision"),
        ("my_desk:clerk --strict", 0, "nothing found"),
        ("my_desk:build", 0, "warning in Triage: name-collision"),
        ("my_desk:connect", 1, "error in Clerk"),
        ("my_desk:connect --run-config my_desk:configure", 0, "nothing found"),
        ("my_desk:needy", 2, "needy needs arguments"),
        ("my_desk:broken", 2, "Calling my_desk:broken raised ZeroDivisionError"),
        ("my_desk:triage", 1, "error in Clerk: input-guardrail-never-runs"),
        ("my_desk:triage --run-config my_desk:config", 0, "nothing found"),
        ("my_desk:triage --run-config my_desk:clerk", 2, "must be a RunConfig"),
        ("my_desk:triag", 2, "Did you mean triage?"),
        ("my_desk:nothing", 2, "not NoneType"),
        ("my_desk", 2, "Expected MODULE:NAME"),
        ("my_desk.py:triage", 2, "no .py"),
        ("no_desk:triage", 2, "No module named"),
        ("quits:triage", 2, "SystemExit"),
    ],
)
def test_the_command_imports_from_the_current_folder(
    arguments, code, says, tmp_path, monkeypatch, capsys
):
    (tmp_path / "my_desk.py").write_text(DESK)
    (tmp_path / "quits.py").write_text("raise SystemExit(0)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    try:
        assert main(["audit", *arguments.split()]) == code
    finally:
        sys.modules.pop("my_desk", None)
    assert says in "".join(capsys.readouterr())
