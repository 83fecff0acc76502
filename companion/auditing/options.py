"""Rules about options that are accepted and then do nothing, or that a run cannot do without."""

from agents import ComputerTool
from agents.agent import MCPConfig, StopAtTools
from agents.model_settings import MCPToolChoice

from companion.auditing.findings import Findings, found
from companion.auditing.walk import Node, Unstated, one_for_each_agent
from companion.render.errors import did_you_mean
from companion.render.messages import tr

_DICTS = {"mcp_config": MCPConfig, "tool_use_behavior": StopAtTools}
# A tool_choice may give the type of a hosted tool, where that differs from the tool's name.
_TYPES = {
    "web_search": {"web_search_preview"},
    "computer_use_preview": {"computer", "computer_use"},
    "hosted_mcp": {"mcp"},
}


def misspelt_keys(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        for field, shape in _DICTS.items():
            given, known = getattr(node.agent, field), sorted(shape.__annotations__)
            for key in given if isinstance(given, dict) else ():
                if key not in known:
                    yield found(
                        node.agent,
                        "option-unknown",
                        "error",
                        tr("{field} has no option {key!r}, and ignores it.", field=field, key=key),
                        tr("Use one of its keys.") + did_you_mean(str(key), known),
                    )


def unknown_tool_choices(nodes: list[Node]) -> Findings:
    for node in nodes:
        choice, names = node.tool_choice, _choosable(node)
        if node.has_unseen_tools or node.agent.prompt or choice in (None, "auto", "none"):
            continue
        if isinstance(choice, MCPToolChoice):
            choice = "mcp"
        if choice in names or (choice == "required" and names):
            continue
        if node.run_tool_choice:
            reason = tr(
                "The run's tool_choice={choice!r} is sent for every agent, and this one offers no "
                "such tool. The SDK does not check, and a server refuses the request.",
                choice=choice,
            )
            fix = tr("Set tool_choice on the agent that has the tool, and not on the run.")
        else:
            reason = tr(
                "It has tool_choice={choice!r}, and offers no such tool. "
                "The SDK does not check, and a server refuses the request.",
                choice=choice,
            )
            fix = tr("Name a tool that the agent offers, or remove the tool_choice.")
            fix += did_you_mean(str(choice), sorted(names))
        yield found(node.agent, "tool-choice-unknown", "error", reason, fix)


def _choosable(node: Node) -> set[str]:
    names = {offer.name for offer in node.tools + node.handoffs}
    return names.union(*(_TYPES.get(name, ()) for name in names))


def idle_retries(nodes: list[Node]) -> Findings:
    for node in nodes:
        parts = [getattr(s, "retry", None) for s in node.settings]
        wanted = any(getattr(each, "max_retries", None) for each in parts)
        if wanted and not any(getattr(each, "policy", None) for each in parts):
            yield found(
                node.agent,
                "retry-without-policy",
                "warning",
                tr("It has max_retries and no retry policy, so the Runner never retries."),
                tr("Add a policy, such as retry_policies.network_error()."),
            )


def unchecked_computers(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        tools = (offer.entry for offer in node.tools)
        if any(isinstance(tool, ComputerTool) and not tool.on_safety_check for tool in tools):
            yield found(
                node.agent,
                "safety-check-ignored",
                "warning",
                tr("Its ComputerTool goes on with an action that the API has flagged as unsafe."),
                tr("Give the tool an on_safety_check function, which can refuse the action."),
            )


def missing_sandboxes(nodes: list[Node]) -> Findings:
    for node in nodes:
        # A sandbox agent is always run with a config, so an audit that was given none cannot tell.
        if node.is_sandboxed and not node.config.sandbox and not isinstance(node.config, Unstated):
            yield found(
                node.agent,
                "sandbox-missing",
                "error",
                tr("The run has no sandbox, so it fails with UserError on reaching this agent."),
                tr("Pass RunConfig(sandbox=SandboxRunConfig(...))."),
            )
