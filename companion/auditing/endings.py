"""Rules about how a run ends: tool choices, stop rules and output types."""

from typing import Any

from agents import AgentOutputSchema, AgentOutputSchemaBase, FunctionTool

from companion.auditing import flow
from companion.auditing.findings import Findings, Level, found, listed
from companion.auditing.walk import Node, entries, one_for_each_agent
from companion.render.errors import did_you_mean
from companion.render.values import describe
from companion.schema import explain_schema


def endless_runs(nodes: list[Node]) -> Findings:
    edges = flow.handoff_edges(nodes)
    # A handoff that picks its target at run time may lead anywhere, so it counts as a way out.
    exits = [
        node
        for node in nodes
        if flow.can_answer(node) or any(o.is_handoff and not o.target for o in flow.calls(node))
    ]
    can_end = set(flow.reachable(exits, flow.reversed_edges(edges).__getitem__))
    for node in nodes:
        if node not in can_end and not edges[node]:
            yield found(
                node.agent,
                "forced-tool-loop",
                "error",
                f"tool_choice={node.tool_choice!r} is never reset, and no stop rule or handoff "
                "ends this agent's work. The model must call tools until MaxTurnsExceeded.",
                "Leave reset_tool_choice=True, or set tool_use_behavior to stop at a tool "
                "that the model is allowed to call.",
            )
    for cycle in flow.cycles(edges):
        if cycle[0] not in can_end:
            yield found(
                cycle[0].agent,
                "handoff-cycle",
                "error",
                f"Handoffs go round {listed(node.agent.name for node in cycle)} with no way out: "
                "every agent within reach has a forced tool_choice that is never reset. "
                "The run can only end in MaxTurnsExceeded.",
                "Let one of them answer: remove its tool_choice, or leave reset_tool_choice=True.",
            )


def forbidden_handoffs(nodes: list[Node]) -> Findings:
    for node in nodes:
        if node.tool_choice == "none" and node.handoffs:
            run_wide = node.run_tool_choice == "none"
            yield found(
                node.agent,
                "handoffs-forbidden",
                "warning" if run_wide else "error",
                f"A handoff is a tool call, and {'the run' if run_wide else 'this agent'} has "
                "tool_choice='none'. A model that obeys will never call "
                f"{listed(offer.name for offer in node.handoffs)}.",
                "Remove the tool_choice, and hide unwanted tools with is_enabled.",
            )


def unknown_stop_names(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        if node.has_unseen_tools:
            continue
        tools = entries(node.agent, "tools", FunctionTool)
        known = {name for tool in tools for name in (tool.name, tool.qualified_name)}
        for name in flow.stop_names(node):
            if name not in known:
                yield found(
                    node.agent,
                    "stop-rule-unknown-tool",
                    "error",
                    f"The stop rule names {name}, which is not one of this agent's function "
                    "tools, so that name never stops the run.",
                    f"Name a tool as the model sees it.{did_you_mean(name, sorted(known))}",
                )


def bypassed_output_types(nodes: list[Node]) -> Findings:
    for node in nodes:
        agent, kind = node.agent, node.agent.output_type
        plain = kind.is_plain_text() if isinstance(kind, AgentOutputSchemaBase) else kind is str
        # A function builds the final output itself, which is the way to keep the type.
        if kind is None or plain or callable(agent.tool_use_behavior):
            continue
        if flow.stops_on_a_tool(node):
            name = kind.name() if isinstance(kind, AgentOutputSchemaBase) else describe(kind)
            yield found(
                agent,
                "stop-rule-skips-output-type",
                "warning",
                "When the stop rule ends the run, final_output is the tool's result or its error "
                f"message. Nothing checks it against {name}.",
                "Let the model have the last turn, or make tool_use_behavior a function "
                "that validates the result.",
            )


def faulty_output_types(nodes: list[Node]) -> Findings:
    explained: dict[int, Any] = {}
    for node in one_for_each_agent(nodes):
        kind: Any = node.agent.output_type
        if type(kind) is AgentOutputSchema and kind.is_strict_json_schema():
            kind = kind.output_type
        if kind is None or kind is str or isinstance(kind, AgentOutputSchemaBase):
            continue
        if id(kind) not in explained:
            explained[id(kind)] = explain_schema(kind).problems
        for problem in explained[id(kind)]:
            if problem.level == "warning":
                continue
            # Another provider may accept what OpenAI's documentation rules out.
            level: Level = "error" if problem.level == "sdk" else "warning"
            refuser = "The SDK refuses" if level == "error" else "OpenAI's documentation rules out"
            where = f", at {problem.field}" if problem.field else ""
            reason = f"{refuser} the output type {describe(kind)}{where}. {problem.reason}"
            yield found(node.agent, "output-type", level, reason, problem.fix)
