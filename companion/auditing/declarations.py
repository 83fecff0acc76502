"""Rules about what agents hold: shared objects, stray entries and names."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    InputGuardrail,
    OutputGuardrail,
    ToolInputGuardrail,
    ToolOutputGuardrail,
)
from agents.mcp import MCPServer

from companion.auditing.findings import Findings, Found, Level, found, listed
from companion.auditing.walk import TOOL_TYPES, Node, Offer, entries, one_for_each_agent
from companion.reading import sdk_private
from companion.render.messages import phrase, tr
from companion.render.values import describe

_LISTS = ("tools", "handoffs", "mcp_servers", "input_guardrails", "output_guardrails")
_RAISES = phrase("The run raises when the Runner tries to use it.")
# For each list: what belongs there, what comes of anything else, and the decorator that makes one.
_CONTENTS: dict[str, tuple[Any, Callable[[], str], str | None]] = {
    "tools": (
        TOOL_TYPES,
        phrase("A request to a real model cannot be built with it."),
        "function_tool",
    ),
    "handoffs": (
        (Agent, Handoff),
        phrase("It is never offered as a route, and it can make a run raise."),
        None,
    ),
    "mcp_servers": (MCPServer, _RAISES, None),
    "input_guardrails": (InputGuardrail, _RAISES, "input_guardrail"),
    "output_guardrails": (OutputGuardrail, _RAISES, "output_guardrail"),
    "tool_input_guardrails": (ToolInputGuardrail, _RAISES, "tool_input_guardrail"),
    "tool_output_guardrails": (ToolOutputGuardrail, _RAISES, "tool_output_guardrail"),
}


def shared_objects(nodes: list[Node]) -> Findings:
    holders: dict[tuple[str, int], list[Agent[Any]]] = defaultdict(list)
    for node in one_for_each_agent(nodes):
        for field in (*_LISTS, "mcp_config", "model_settings"):
            value = getattr(node.agent, field)
            if value and not isinstance(value, tuple):
                holders[field, id(value)].append(node.agent)
    for (field, _), agents in holders.items():
        if len(agents) == 1:
            continue
        if field == "model_settings" and all(map(sdk_private.has_implicit_settings, agents)):
            continue
        rule, kind, copy = {
            "model_settings": ("shared-settings", "object", "copy.deepcopy(settings)"),
            "mcp_config": ("shared-settings", "dict", "dict(config)"),
        }.get(field, ("shared-list", "list", f"[*{field}]"))
        reason = tr(
            "{agents} hold the same {field} {type}, "
            "so a change made through one of them changes the rest.",
            agents=listed(agent.name for agent in agents),
            field=field,
            type=kind,
        )
        fix = tr(
            "Give each agent its own, when you build or clone it: {code}.", code=f"{field}={copy}"
        )
        yield found(agents[1], rule, "warning", reason, fix)


def stray_entries(nodes: list[Node]) -> Findings:
    configs = {id(node.config): node for node in reversed(nodes)}
    for node in configs.values():
        for field in ("input_guardrails", "output_guardrails"):
            yield from _strays(node.agent, node.config, field, f"RunConfig.{field}")
    for node in one_for_each_agent(nodes):
        for field in _LISTS:
            if not isinstance(value := getattr(node.agent, field), list | tuple):
                reason = tr(
                    "{field} is {value} where a list belongs. {result}",
                    field=field,
                    value=describe(value),
                    result=_RAISES(),
                )
                yield found(node.agent, "stray-value", "error", reason, tr("Assign a list."))
            yield from _strays(node.agent, node.agent, field, field)
        for tool in entries(node.agent, "tools", FunctionTool):
            for field in ("tool_input_guardrails", "tool_output_guardrails"):
                yield from _strays(node.agent, tool, field, f"{tool.name}.{field}")


def _strays(agent: Agent[Any], owner: object, field: str, place: str) -> Findings:
    kinds, consequence, decorator = _CONTENTS[field]
    for entry in entries(owner, field):
        if isinstance(entry, kinds):
            continue
        home = next((name for name, (k, _, _) in _CONTENTS.items() if isinstance(entry, k)), None)
        if decorator and callable(entry) and not home and not inspect.isclass(entry):
            rule, fix = "undecorated", tr("Decorate it with @{decorator}.", decorator=decorator)
            reason = phrase("{place} holds {entry}, which has no decorator. {result}")
        else:
            rule, fix = "stray-value", _rehoming(entry, field, home)
            reason = phrase("{place} holds {entry}, which does not belong there. {result}")
        said = reason(place=place, entry=describe(entry), result=consequence())
        yield found(agent, rule, "error", said, fix)


def _rehoming(entry: object, field: str, home: str | None) -> str:
    if isinstance(entry, Agent) and field == "tools":
        return tr("Move it to handoffs, or wrap it with its as_tool method.")
    if home:
        return tr("Move it to {field}.", field=home)
    if isinstance(entry, list | tuple):
        return tr("Unpack it into the outer list with *.")
    if isinstance(entry, str):
        return tr("List the object itself, not its name.")
    return tr("Make an instance of it.") if inspect.isclass(entry) else tr("Remove it.")


def name_collisions(nodes: list[Node]) -> Findings:
    for node in nodes:
        if complaint := sdk_private.ambiguity([o.entry for o in node.tools if o.always]):
            reason = tr(
                "The run fails with UserError before the model is called. {error}", error=complaint
            )
            fix = tr("Rename one of the tools.")
            yield found(node.agent, "name-collision", "error", reason, fix)
        owners: dict[str, list[Offer]] = defaultdict(list)
        for offer in node.tools + node.handoffs:
            if name := offer.name if offer.is_handoff else sdk_private.bare_name(offer.entry):
                owners[name].append(offer)
        for name, rivals in owners.items():
            # Rivals that all have an is_enabled function may well be written to take turns.
            if len(rivals) > 1 and any(offer.always for offer in rivals):
                yield _collision(node, name, rivals)


def _collision(node: Node, name: str, rivals: list[Offer]) -> Found:
    refused = node.config.tool_name_collision_policy == "error"
    certain = sum(offer.always for offer in rivals) > 1
    repeated = all(offer.entry is rivals[0].entry for offer in rivals)
    level: Level = "error" if certain and (refused or not repeated) else "warning"
    if certain:
        given = phrase("The name {name} is given to {rivals}. {result}")
    else:
        given = phrase(
            "The name {name} is given to {rivals}, which can be enabled together. {result}"
        )
    if refused:
        result = tr("So the run fails with UserError before the model is called.")
    elif repeated:
        result = tr("So the SDK logs a warning on every turn.")
    else:
        result = tr("So the model is offered only the last, {last}.", last=_label(rivals[-1]))
    fix = tr(
        "Give each its own name, with handoff(agent, tool_name_override=...), "
        "function_tool(name_override=...) or as_tool(tool_name=...)."
    )
    reason = given(name=name, rivals=listed(map(_label, rivals)), result=result)
    return found(
        node.agent, "name-collision", level, reason, tr("List it once.") if repeated else fix
    )


def _label(offer: Offer) -> str:
    if offer.is_handoff:
        target = offer.target.agent.name if offer.target else offer.entry.agent_name
        return tr("the handoff to {agent}", agent=target)
    if offer.target:
        return tr("the tool made from {agent}", agent=offer.target.agent.name)
    return tr("a tool")
