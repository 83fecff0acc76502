"""One item of a model's input, as a line of text."""

from typing import Any

from companion.render.text import printable
from companion.render.values import text_of


def describe_item(item: dict[str, Any]) -> str:
    """One item of a model's input, in a notation that is the same in every language."""
    return printable(_described(item))


def _described(item: dict[str, Any]) -> str:
    match item:
        case {"type": "function_call"}:
            return f"tool call: {item['name']}({item['arguments']})"
        case {"type": "function_call_output"}:
            return f"tool result: {text_of(item['output'])}"
        case {"role": role, "content": content}:
            return f"{role}: {text_of(content)}"
    return f"{item.get('type', 'unknown')} item"
