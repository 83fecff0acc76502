"""Rules about how a run ends: tool choices, stop rules and output types."""

from typing import Any

from agents import AgentOutputSchema, AgentOutputSchemaBase, FunctionTool

from companion.auditing import flow
from companion.auditing.findings import Findings, Level, found, listed
from companion.auditing.walk import Node, entries, one_for_each_agent
from companion.render.errors import did_you_mean
from companion.render.messages import phrase, tr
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
                tr(
                    "tool_choice={choice!r} is never reset, and no stop rule or handoff "
                    "ends this agent's work. The model must call tools until MaxTurnsExceeded.",
                    choice=node.tool_choice,
                ),
                tr(
                    "Leave reset_tool_choice=True, or set tool_use_behavior to stop at a tool "
                    "that the model is allowed to call."
                ),
            )
    for cycle in flow.cycles(edges):
        if cycle[0] not in can_end:
            yield found(
                cycle[0].agent,
                "handoff-cycle",
                "error",
                tr(
                    "Handoffs go round {agents} with no way out: "
                    "every agent within reach has a forced tool_choice that is never reset. "
                    "The run can only end in MaxTurnsExceeded.",
                    agents=listed(node.agent.name for node in cycle),
                ),
                tr(
                    "Let one of them answer: remove its tool_choice, "
                    "or leave reset_tool_choice=True."
                ),
            )


def forbidden_handoffs(nodes: list[Node]) -> Findings:
    for node in nodes:
        if node.tool_choice == "none" and node.handoffs:
            if run_wide := node.run_tool_choice == "none":
                reason = phrase(
                    "A handoff is a tool call, and the run has tool_choice='none'. "
                    "A model that obeys will never call {names}."
                )
            else:
                reason = phrase(
                    "A handoff is a tool call, and this agent has tool_choice='none'. "
                    "A model that obeys will never call {names}."
                )
            yield found(
                node.agent,
                "handoffs-forbidden",
                "warning" if run_wide else "error",
                reason(names=listed(offer.name for offer in node.handoffs)),
                tr("Remove the tool_choice, and hide unwanted tools with is_enabled."),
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
                    tr(
                        "The stop rule names {name}, which is not one of this agent's function "
                        "tools, so that name never stops the run.",
                        name=name,
                    ),
                    tr("Name a tool as the model sees it.") + did_you_mean(name, sorted(known)),
                )


def bypassed_output_types(nodes: list[Node]) -> Findings:
    for node in nodes:
        # A function builds the final output itself, which is the way to keep the type.
        if callable(node.agent.tool_use_behavior) or not (name := _type_name(node)):
            continue
        if flow.stops_on_a_tool(node):
            yield found(
                node.agent,
                "stop-rule-skips-output-type",
                "warning",
                tr(
                    "When the stop rule ends the run, final_output is the tool's result or its "
                    "error message. Nothing checks it against {type}.",
                    type=name,
                ),
                tr(
                    "Let the model have the last turn, or make tool_use_behavior a function "
                    "that validates the result."
                ),
            )


def lost_output_types(nodes: list[Node]) -> Findings:
    # A target with a type of its own was given it on purpose.
    typed: dict[Node, set[object]] = {n: {"type"} if _type_name(n) else set() for n in nodes}
    if all(typed.values()) or not any(typed.values()):
        return
    lacking = flow.answerers_lacking(nodes, typed)
    for node in nodes:
        if typed[node] and (names := lacking(node, "type")):
            yield found(
                node.agent,
                "output-type-lost",
                "warning",
                tr(
                    "Only the last agent's output_type counts, so final_output is a string and not "
                    "{type} once {agent} hands over to {targets}.",
                    type=_type_name(node),
                    agent=node.agent.name,
                    targets=listed(names),
                ),
                tr("Give the type to every agent that can give the final answer."),
            )


def _type_name(node: Node) -> str | None:
    """None for plain text."""
    kind = node.agent.output_type
    if isinstance(kind, AgentOutputSchemaBase):
        return None if kind.is_plain_text() else kind.name()
    return None if kind is None or kind is str else describe(kind)


def faulty_output_types(nodes: list[Node]) -> Findings:
    explained: dict[int, Any] = {}
    for node in one_for_each_agent(nodes):
        kind: Any = node.agent.output_type
        if type(kind) is AgentOutputSchema and kind.is_strict_json_schema():
            kind = kind.output_type
        if kind is None or kind is str:
            continue
        if id(kind) not in explained:
            explained[id(kind)] = explain_schema(kind).problems
        for problem in explained[id(kind)]:
            if problem.level == "warning":
                continue
            # Another provider may accept what OpenAI's documentation rules out.
            level: Level = "error" if problem.level == "sdk" else "warning"
            if level == "error":
                refused = phrase("The SDK refuses the output type {place}. {reason}")
            else:
                refused = phrase(
                    "OpenAI's documentation rules out the output type {place}. {reason}"
                )
            place = describe(kind)
            if problem.field:
                place = tr("{type}, at {field}", type=place, field=problem.field)
            reason = refused(place=place, reason=problem.reason)
            yield found(node.agent, "output-type", level, reason, problem.fix)
