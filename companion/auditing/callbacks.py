"""Rules about functions that the SDK will call in a way that they do not accept."""

import inspect
from collections.abc import Iterator
from typing import Any

from agents import FunctionTool, Handoff

from companion.auditing.findings import Findings, found
from companion.auditing.walk import Node, entries, one_for_each_agent
from companion.render.messages import plural, tr

_GUARDRAILS = {
    "input_guardrails": "context, agent, input",
    "output_guardrails": "context, agent, output",
    "tool_input_guardrails": "data",
    "tool_output_guardrails": "data",
}
_Callback = tuple[str, Any, str]
"""Where it is, the function, and the parameters that it must take."""


def instructions_arity(nodes: list[Node]) -> Findings:
    for node in one_for_each_agent(nodes):
        function = node.agent.instructions
        if node.has_standard_prompt and callable(function) and (reason := _arity(function)):
            fix = tr(
                "Give it exactly two positional parameters, (context, agent). "
                "Pass anything more through a closure or the context."
            )
            yield found(node.agent, "instructions-arity", "error", reason, fix)


def _arity(function: Any) -> str | None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return tr(
            "The instructions function has no signature that the SDK can read, "
            "so a run fails on reaching this agent."
        )
    if (count := len(signature.parameters)) != 2:
        return plural(
            "The instructions function has {n} parameter where the SDK demands 2, "
            "so a run fails on reaching this agent.",
            "The instructions function has {n} parameters where the SDK demands 2, "
            "so a run fails on reaching this agent.",
            count,
        )
    if not _binds(signature, 2):
        return tr(
            "The instructions function cannot be called with two positional arguments, "
            "so a run fails on reaching this agent."
        )
    return None


def callback_arity(nodes: list[Node]) -> Findings:
    configs = {id(node.config): node for node in reversed(nodes)}
    places = [(node, _of_config(node)) for node in configs.values()]
    places += [(node, _of_agent(node)) for node in one_for_each_agent(nodes)]
    takes: dict[tuple[int, str], bool] = {}
    for node, callbacks in places:
        for place, function, parameters in (each for each in callbacks if callable(each[1])):
            if (key := (id(function), parameters)) not in takes:
                takes[key] = _takes(function, len(parameters.split(",")))
            if not takes[key]:
                reason = tr(
                    "The SDK calls the function in {place} with ({parameters}), which it does not "
                    "accept, so the call raises TypeError.",
                    place=place,
                    parameters=parameters,
                )
                fix = tr("Give it the parameters ({parameters}).", parameters=parameters)
                yield found(node.agent, "callback-arity", "error", reason, fix)


def _of_config(node: Node) -> Iterator[_Callback]:
    yield from _guardrails(node.config, "RunConfig.")
    for field in ("handoff_input_filter", "call_model_input_filter", "tool_error_formatter"):
        yield f"RunConfig.{field}", getattr(node.config, field), "data"
    yield "RunConfig.session_input_callback", node.config.session_input_callback, "history, new"


def _of_agent(node: Node) -> Iterator[_Callback]:
    yield "prompt", node.agent.prompt, "data"
    yield "tool_use_behavior", node.agent.tool_use_behavior, "context, results"
    yield from _guardrails(node.agent, "")
    for offer in node.tools + node.handoffs:
        entry = offer.entry
        if isinstance(entry, FunctionTool):
            yield f"{offer.name}.is_enabled", entry.is_enabled, "context, agent"
            yield f"{offer.name}.needs_approval", entry.needs_approval, "context, params, call_id"
            yield from _guardrails(entry, f"{offer.name}.")
        elif isinstance(entry, Handoff):
            yield f"{offer.name}.input_filter", entry.input_filter, "data"


def _guardrails(owner: object, prefix: str) -> Iterator[_Callback]:
    for field, parameters in _GUARDRAILS.items():
        for guardrail in entries(owner, field) if hasattr(owner, field) else ():
            yield prefix + field, getattr(guardrail, "guardrail_function", None), parameters


def _takes(function: Any, count: int) -> bool:
    """A decorator may supply arguments, so it is the outermost function that counts."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return True
    return _binds(signature, count)


def _binds(signature: inspect.Signature, count: int) -> bool:
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True
