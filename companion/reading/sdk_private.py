"""Everything that the companion reads from the SDK's private names, so an upgrade has one stop."""

from collections.abc import Sequence
from typing import Any, Literal

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ModelProvider,
    MultiProvider,
    OpenAIChatCompletionsModel,
    OpenAIProvider,
    OpenAIResponsesModel,
    RunConfig,
    UserError,
    _debug,
    _tool_identity,
)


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


def api_of(provider: ModelProvider, model: object) -> Literal["chat", "responses"] | None:
    """Which API a model, or a model's name, is asked through. None if that cannot be told."""
    if isinstance(model, OpenAIChatCompletionsModel) or type(model).__name__ == "LitellmModel":
        return "chat"
    if isinstance(model, OpenAIResponsesModel):
        return "responses"
    if not isinstance(model, str | None):
        return None
    if type(provider) is MultiProvider:
        prefix = _prefix(provider, model)
        if prefix == "litellm":
            return "chat"
        if prefix == "any-llm" or (prefix is None and "/" in (model or "")):
            return None
        provider = provider.openai_provider
    if type(provider) is OpenAIProvider:
        return "responses" if provider._use_responses else "chat"
    return None


def unknown_prefix(provider: ModelProvider, model: object) -> str | None:
    """The part of a model's name before the slash, if the provider will refuse it."""
    if type(provider) is not MultiProvider or provider._unknown_prefix_mode == "model_id":
        return None
    prefix = _prefix(provider, model)
    return None if prefix in ("openai", "litellm", "any-llm") else prefix


def _prefix(provider: MultiProvider, model: object) -> str | None:
    """None also where the prefix has a provider of the user's own."""
    prefix, _ = provider._get_prefix_and_model_name(model if isinstance(model, str) else None)
    mapped = prefix and provider.provider_map and provider.provider_map.has_prefix(prefix)
    return None if mapped else prefix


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
