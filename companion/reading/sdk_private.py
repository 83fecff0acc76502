"""Everything that the companion reads from the SDK's private names, so an upgrade has one stop."""

from collections.abc import Sequence
from typing import Any

from agents import Agent, FunctionTool, Handoff, RunConfig, UserError, _debug, _tool_identity


def handoff_target(route: Handoff[Any, Any]) -> Agent[Any] | None:
    """None for a Handoff that `handoff()` did not make: it picks its target when it is called."""
    target = route._agent_ref() if route._agent_ref else None
    return target if isinstance(target, Agent) else None


def tool_agent(tool: FunctionTool) -> Agent[Any] | None:
    """The agent behind a tool that `Agent.as_tool` made."""
    return tool._agent_instance if isinstance(tool._agent_instance, Agent) else None


def tool_run_config(tool: FunctionTool, parent: RunConfig) -> RunConfig:
    """The config of the run that an agent tool starts: its own if it has one, or its caller's."""
    resolve = tool._resolve_agent_tool_run_config
    return (resolve(parent) if resolve else None) or parent


def has_implicit_settings(agent: Agent[Any]) -> bool:
    return agent._uses_implicit_model_settings()


def bare_name(tool: object) -> str | None:
    """The name under which a tool competes with handoffs. A namespaced or deferred one has none."""
    key = _tool_identity.get_function_tool_lookup_key_for_tool(tool)
    return key[1] if key and key[0] == "bare" else None


def ambiguity(tools: Sequence[object]) -> str | None:
    """The SDK's complaint about namespaced or deferred tools that it cannot tell apart."""
    try:
        _tool_identity.validate_function_tool_lookup_configuration(tools)
    except UserError as error:
        return str(error)
    return None


def redact_by_default() -> None:
    """Undo the `OPENAI_AGENTS_DONT_LOG_*` variables, which the SDK read when it was imported."""
    _debug.DONT_LOG_MODEL_DATA = _debug.DONT_LOG_TOOL_DATA = True
