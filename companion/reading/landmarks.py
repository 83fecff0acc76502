"""The SDK functions that mark a run's progress, and the check that they are still there."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from types import CodeType

from companion.reading import sdk_version
from companion.render.errors import CompanionError
from companion.render.messages import all_of, tr


@dataclass(frozen=True)
class Mark:
    module: str
    role: str
    reads: str = ""
    """The parameters, and variables of an enclosing function, that the events are made from."""


_LOOP, _STEPS = "run_internal.run_loop", "run_internal.turn_resolution"
_ACTIONS = "run_internal.tool_actions"
_SENT = (
    "filtered model_settings all_tools output_schema handoffs run_config "
    "previous_response_id conversation_id prompt_config"
)
LANDMARKS = {
    "AgentRunner.run": Mark("run", "run", "starting_agent input"),
    "start_streaming": Mark(
        _LOOP, "run", "starting_agent starting_input streamed_result run_state is_resumed_state"
    ),
    "RunResultStreaming.stream_events": Mark("result", "consumer", "self"),
    "run_single_turn": Mark(_LOOP, "turn", "bindings"),
    "run_single_turn_streamed": Mark(_LOOP, "turn", "bindings"),
    # These two are called once for each attempt, and close over everything that the model is sent.
    "get_new_response.<locals>.get_model_response": Mark(_LOOP, "request", _SENT),
    "run_single_turn_streamed.<locals>.get_model_stream": Mark(_LOOP, "request", _SENT),
    "process_model_response": Mark(_STEPS, "reply", "response"),
    "_invoke_function_tool_with_metadata": Mark("tool", "tool", "function_tool arguments"),
    "ComputerAction.execute": Mark(_ACTIONS, "action", "action"),
    "LocalShellAction.execute": Mark(_ACTIONS, "action", "call"),
    "ShellAction.execute": Mark(_ACTIONS, "action", "call"),
    "CustomToolAction.execute": Mark(_ACTIONS, "action", "call"),
    "ApplyPatchAction.execute": Mark(_ACTIONS, "action", "call"),
    "InputGuardrail.run": Mark("guardrail", "guardrail", "self"),
    "OutputGuardrail.run": Mark("guardrail", "guardrail", "self"),
    "ToolInputGuardrail.run": Mark("tool_guardrails", "guardrail", "self"),
    "ToolOutputGuardrail.run": Mark("tool_guardrails", "guardrail", "self"),
    "execute_tools_and_side_effects": Mark(_STEPS, "decision"),
    "resolve_interrupted_turn": Mark(_STEPS, "decision"),
    "resolve_run_error_handler_result": Mark(
        "run_internal.error_handlers", "handler", "error_kind"
    ),
    "AgentRunner._run_impl.<locals>._finalize_result": Mark("run", "finish"),
    "_finalize_streamed_final_output": Mark(_LOOP, "finish"),
}
"""By qualified name."""


class SdkMoved(CompanionError):
    """A story with a part missing would mislead, so none is told."""

    def __init__(self, missing: list[str]) -> None:
        super().__init__(
            tr(
                "This run cannot be told in full, because the companion could not follow {names} "
                "in openai-agents {installed}. It was written for {pinned}. `run.source` and "
                "`run.functions` still work. To match the course, run: "
                "pip install openai-agents=={pinned}",
                names=all_of(missing),
                installed=sdk_version.installed(),
                pinned=sdk_version.PINNED,
            )
        )


def verify() -> None:
    """Raises SdkMoved if a landmark, or a variable that is read from one, has gone."""
    missing = []
    for name, mark in LANDMARKS.items():
        if code := _functions(f"agents.{mark.module}").get(name):
            parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            gone = set(mark.reads.split()).difference(parameters, code.co_freevars)
            missing += [f"{name}({variable})" for variable in sorted(gone)]
        else:
            missing.append(name)
    if missing:
        raise SdkMoved(missing)


@cache
def _functions(module: str) -> dict[str, CodeType]:
    def inside(code: CodeType) -> Iterator[CodeType]:
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield constant
                yield from inside(constant)

    spec = find_spec(module)
    code = spec and spec.loader.get_code(module)  # type: ignore[union-attr]
    return {each.co_qualname: each for each in inside(code)} if code else {}
