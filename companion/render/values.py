"""Name an SDK value briefly, and the same way on every run: no addresses, no empty defaults."""

import inspect
import json
import re
from typing import Any, get_origin

from agents import AgentBase, FunctionTool, Handoff, InputGuardrail, ModelSettings, OutputGuardrail


def describe(value: Any, depth: int = 3) -> str:
    match value:
        case str() | int() | float() | None:
            return repr(value)
        case list() | tuple() | dict() if not depth:
            return "..."
        case list() | tuple():
            return f"[{', '.join(describe(each, depth - 1) for each in value)}]"
        case dict():
            pairs = (f"{key!r}: {describe(each, depth - 1)}" for key, each in value.items())
            return f"{{{', '.join(pairs)}}}"
        case AgentBase():
            return f"Agent({value.name!r})"
        case FunctionTool():
            return value.name
        case Handoff():
            return f"handoff({value.agent_name!r})"
        case InputGuardrail() | OutputGuardrail():
            return value.get_name()
        case ModelSettings():
            return f"ModelSettings({', '.join(given_settings(value))})"
        case _ if get_origin(value):
            return re.sub(r"\b\w+\.", "", str(value))
        case _ if inspect.isclass(value):
            return value.__name__
        case _ if inspect.isroutine(value):
            return f"function {value.__name__}"
    return f"{type(value).__name__}(...)"


def given_settings(settings: ModelSettings) -> list[str]:
    """Those that are not None, each as "name=value"."""
    given = _without_none(settings.to_json_dict())
    return [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in given.items()]


def text_of(content: Any) -> str:
    """The words in a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return " ".join(part.get("text", f"[{part.get('type')}]") for part in content)
    return str(content)


def _without_none(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: _without_none(value) for key, value in data.items() if value is not None}
