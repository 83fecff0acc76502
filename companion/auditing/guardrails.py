"""Rules about guardrails that do not guard what they seem to."""

from functools import cache
from itertools import islice
from typing import Any

from agents import InputGuardrail, OutputGuardrail

from companion.auditing import flow
from companion.auditing.findings import Findings, found, listed
from companion.auditing.walk import Node, entries

_NAMED = 5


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
                f"{node.agent.name} is reached only by handoff, and input guardrails run only for "
                f"the agent that starts a run. So {listed(idle)} will never see the input.",
                "Pass RunConfig(run_handoff_input_guardrails=True), "
                "or put the same guardrails on the starting agent.",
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
    edges = flow.handoff_edges(nodes)
    revisited = {node for cycle in flow.cycles(edges) for node in cycle}
    routers = {node for node in nodes if _only_routes(node, node in revisited)}
    checks = {node: set(map(_identity, _outputs(node))) for node in nodes}

    # Cached and cut short, or each of a router's specialists would search all of the others.
    @cache
    def unguarded_from(start: Node, check: object) -> list[Node]:
        def onward(node: Node) -> list[Node]:
            return edges[node] if node in routers and check not in checks[node] else []

        answering = (node for node in flow.reachable([start], onward) if node not in routers)
        return list(islice((node for node in answering if check not in checks[node]), _NAMED + 1))

    for node in nodes:
        for guardrail in entries(node.agent, "output_guardrails", OutputGuardrail):
            ends = (end for to in edges[node] for end in unguarded_from(to, _identity(guardrail)))
            if names := [end.agent.name for end in dict.fromkeys(ends)]:
                names[_NAMED:] = ["others"] * (len(names) > _NAMED)
                yield found(
                    node.agent,
                    "output-guardrail-skipped",
                    "warning",
                    f"Only the last agent's output guardrails run, so {guardrail.get_name()} is "
                    f"skipped once {node.agent.name} hands over to {listed(names)}.",
                    "Put it in RunConfig(output_guardrails=[...]), "
                    "or on every agent that can give the final answer.",
                )


def _only_routes(node: Node, revisited: bool) -> bool:
    """Whether the agent must hand over. Coming back to it resets a choice that is not fixed."""
    must_hand_over = flow.is_forced(node) and all(o.is_handoff for o in flow.first_calls(node))
    once = must_hand_over and not revisited and not node.has_unseen_tools and bool(node.handoffs)
    return once or not flow.can_answer(node)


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
        if tools := tools + ["the tools of its MCP servers"] * bool(node.agent.mcp_servers):
            yield found(
                node.agent,
                "guardrail-races-tools",
                "warning",
                f"The first turn does not wait for {listed(parallel)}, so {listed(tools)} "
                "can have run by the time that the input is refused.",
                "Use @input_guardrail(run_in_parallel=False), unless those tools only read.",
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
