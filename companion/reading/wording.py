"""Put each thing that happens in a run into a few words."""

import asyncio
from typing import Any

from companion.reading.visits import Landmark
from companion.render.messages import phrase, plural, tr
from companion.render.values import text_of

_GUARDRAILS = {
    "InputGuardrail.run": phrase("input guardrail {name}"),
    "OutputGuardrail.run": phrase("output guardrail {name}"),
    "ToolInputGuardrail.run": phrase("tool input guardrail {name}"),
    "ToolOutputGuardrail.run": phrase("tool output guardrail {name}"),
}
# For each of the SDK's own kinds of tool: where its call keeps the tool, and what is asked of it.
_ACTIONS = {
    "ComputerAction.execute": ("computer_tool", ("actions", "action")),
    "LocalShellAction.execute": ("local_shell_tool", ("action",)),
    "ShellAction.execute": ("shell_tool", ("action",)),
    "CustomToolAction.execute": ("custom_tool", ("input",)),
    "ApplyPatchAction.execute": ("apply_patch_tool", ("operations", "operation")),
}


def start(agent: object, given: object, streamed: bool) -> str:
    name = getattr(agent, "name", None) or tr("something that is not an agent")
    said = tr("a list of {count}", count=len(given)) if isinstance(given, list) else _text(given)
    if streamed:
        return tr("streamed run {agent}: {input}", agent=name, input=said)
    return tr("run {agent}: {input}", agent=name, input=said)


def request(turn: int, attempt: int, agent: str, size: int) -> str:
    items = plural("{n} item", "{n} items", size)
    if attempt == 1:
        return tr("turn {turn}, {agent}: {items}", turn=turn, agent=agent, items=items)
    again = phrase("turn {turn}, attempt {attempt}, {agent}: {items}")
    return again(turn=turn, attempt=attempt, agent=agent, items=items)


def reply(response: Any) -> str:
    return "; ".join(_output_item(_plain(item)) for item in response.output) or tr("an empty reply")


def tool_call(call: Landmark) -> tuple[str, str]:
    """The tool's name, and its arguments."""
    given = call.arguments
    if call.role == "tool":
        return given["function_tool"].name, given["arguments"]
    planned = given.get("call") or given["action"]
    tool, fields = _ACTIONS[call.site.address[1]]
    asked = next(filter(None, map(_plain(planned.tool_call).get, fields)), "")
    return getattr(planned, tool).name, _text(asked)


def tool_result(name: str, call: Landmark) -> str:
    if call.error is not None:
        return _failure_of(name, call.error)
    if getattr(call.result, "type", None) == "tool_approval_item":
        return tr("{tool} waits for approval", tool=name)
    output = _text(call.result.output)
    if call.role == "tool" and call.result.is_sdk_generated_error:
        return tr("{tool} failed: {output}", tool=name, output=output)
    return tr("{tool} gave: {output}", tool=name, output=output)


def guardrail(call: Landmark) -> str:
    return _GUARDRAILS[call.site.address[1]](name=call.arguments["self"].get_name())


def verdict(call: Landmark) -> str:
    name = call.arguments["self"].get_name()
    if call.error is not None:
        return _failure_of(name, call.error)
    tripped = getattr(getattr(call.result, "output", None), "tripwire_triggered", None)
    if behavior := getattr(call.result, "behavior", None):
        if behavior["type"] == "reject_content":
            return tr("{name} rejected: {message}", name=name, message=behavior["message"])
        tripped = behavior["type"] == "raise_exception"
    if tripped is None:
        return tr("{name} gave no verdict", name=name)
    return tr("{name} tripped", name=name) if tripped else tr("{name} passed", name=name)


def step(next_step: Any) -> str:
    name = type(next_step).__name__
    if name == "NextStepHandoff":
        return tr("NextStepHandoff to {agent}", agent=next_step.new_agent.name)
    return name


def handled(call: Landmark) -> str:
    kind = call.arguments["error_kind"]
    if not call.result:
        return tr("{kind}: not handled", kind=kind)
    return tr("{kind}: handler gave {output}", kind=kind, output=_text(call.result.final_output))


def ending(result: Any) -> str:
    if result.interruptions:
        return tr("paused, waiting for approval")
    if result.final_output is None:
        return tr("ended with no final output")
    return tr("final output: {output}", output=_text(result.final_output))


def failure(error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return tr("was cancelled")
    return tr("raised {error}", error=_error(error))


def _failure_of(name: str, error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return tr("{name} was cancelled", name=name)
    return tr("{name} raised {error}", name=name, error=_error(error))


def _error(error: BaseException) -> str:
    return f"{type(error).__name__}: {_text(error)}".removesuffix(": ")


def _output_item(item: dict[str, Any]) -> str:
    if item["type"] == "function_call":
        return tr("call {tool}", tool=item["name"])
    if item["type"] == "message":
        return text_of(item["content"])
    return tr("{type} item", type=item["type"])


def _plain(item: Any) -> dict[str, Any]:
    return item if isinstance(item, dict) else item.model_dump(exclude_none=True, warnings=False)


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return tr("a {type} that cannot be printed", type=type(value).__name__)
