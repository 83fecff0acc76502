"""Rules about guardrails that do not guard what they seem to."""

from typing import Any

from agents import InputGuardrail, OutputGuardrail

from companion.auditing import flow
from companion.auditing.findings import Findings, found, listed
from companion.auditing.walk import Node, entries
from companion.render.messages import tr


def idle_input_guardrails(nodes: list[Node]) -> Findings:
    passed = _passed_on_the_way(nodes)
    checked = {
        id(n.agent) for n in nodes if n.starts_a_run or n.config.run_handoff_input_guardrails
    }
    for node in nodes:
        if node not in passed or id(node.agent) in checked:
            continue
        own = entries(node.agent, "input_guardrails", InputGuardrail)
        if idle := [each.get_name() for each in own if _identity(each) not in passed[node]]:
            yield found(
                node.agent,
                "input-guardrail-never-runs",
                "error",
                tr(
                    "{agent} is reached only by handoff, and input guardrails run only for "
                    "the agent that starts a run. So {guardrails} will never see the input.",
                    agent=node.agent.name,
                    guardrails=listed(idle),
                ),
                tr(
                    "Pass RunConfig(run_handoff_input_guardrails=True), "
                    "or put the same guardrails on the starting agent."
                ),
            )


def _passed_on_the_way(nodes: list[Node]) -> dict[Node, frozenset[object]]:
    """For each agent that a run can reach, the input checks made by every run that reaches it."""
    passed = {n: frozenset(map(_identity, _inputs(n))) for n in nodes if n.starts_a_run}
    waiting = list(passed)
    for node in waiting:
        for target in (offer.target for offer in node.handoffs if offer.target):
            common = passed[node] & passed.get(target, passed[node])
            if passed.get(target) != common:
                passed[target] = common
                waiting.append(target)
    return passed


def skipped_output_guardrails(nodes: list[Node]) -> Findings:
    checks = {node: set(map(_identity, _outputs(node))) for node in nodes}
    lacking = flow.answerers_lacking(nodes, checks)
    for node in nodes:
        for guardrail in entries(node.agent, "output_guardrails", OutputGuardrail):
            if names := lacking(node, _identity(guardrail)):
                yield found(
                    node.agent,
                    "output-guardrail-skipped",
                    "warning",
                    tr(
                        "Only the last agent's output guardrails run, so {guardrail} is "
                        "skipped once {agent} hands over to {targets}.",
                        guardrail=guardrail.get_name(),
                        agent=node.agent.name,
                        targets=listed(names),
                    ),
                    tr(
                        "Put it in RunConfig(output_guardrails=[...]), "
                        "or on every agent that can give the final answer."
                    ),
                )


def racing_guardrails(nodes: list[Node]) -> Findings:
    # Only a run's first turn overlaps its guardrails, so a handoff's target is never in the race.
    for node in nodes:
        parallel = [each.get_name() for each in _inputs(node) if each.run_in_parallel]
        if not (node.starts_a_run and parallel) or node.tool_choice == "none":
            continue
        tools = [
            offer.name
            for offer in flow.first_calls(node)
            if not offer.is_handoff and getattr(offer.entry, "needs_approval", False) is not True
        ]
        if tools := tools + [tr("the tools of its MCP servers")] * bool(node.agent.mcp_servers):
            yield found(
                node.agent,
                "guardrail-races-tools",
                "warning",
                tr(
                    "The first turn does not wait for {guardrails}, so {tools} "
                    "can have run by the time that the input is refused.",
                    guardrails=listed(parallel),
                    tools=listed(tools),
                ),
                tr("Use @input_guardrail(run_in_parallel=False), unless those tools only read."),
            )


def _inputs(node: Node) -> list[InputGuardrail[Any]]:
    own = entries(node.agent, "input_guardrails", InputGuardrail)
    return own + entries(node.config, "input_guardrails", InputGuardrail)


def _outputs(node: Node) -> list[OutputGuardrail[Any]]:
    own = entries(node.agent, "output_guardrails", OutputGuardrail)
    return own + entries(node.config, "output_guardrails", OutputGuardrail)


def _identity(guardrail: InputGuardrail[Any] | OutputGuardrail[Any]) -> object:
    """One function wrapped twice is one check. A bound method is made anew at each look-up."""
    function = guardrail.guardrail_function
    return id(getattr(function, "__func__", function)), id(getattr(function, "__self__", None))
