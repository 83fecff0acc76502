"""What can be wrong with one node of a strict schema, whatever is inside it.

The SDK is asked for its own opinion. The API's rules are from OpenAI's Structured Outputs guide and
from errors that its users have reported.
"""

import copy
import re
from collections.abc import Iterator

from agents.strict_schema import ensure_strict_json_schema

from companion.schema.nodes import Node, is_a, target
from companion.schema.remodel import FORMATS, remodelled
from companion.schema.report import Level

Fault = tuple[Level, str, str]
MOST_CHOICES = 1_000
_UNSUPPORTED = ("not", "if", "then", "else", "dependentRequired", "dependentSchemas")
_DOUBTFUL = ("patternProperties", "propertyNames", "contains")
_IN_A_VALIDATOR = "and check the rule in a validator."


def faults(node: Node, root: Node, converted: bool) -> Iterator[Fault]:
    """`converted` is whether the SDK's strict conversion will pass over this node."""
    is_open = node.get("additionalProperties", False) is not False
    if is_open:
        yield "sdk" if converted else "api", *_open_object(node, root)
    elif converted and (refusal := _sdk_refusal(node)):
        fix = f"Take the constraint or `json_schema_extra` off this field, {_IN_A_VALIDATOR}"
        yield "sdk", refusal, fix
    yield from _arrays(node, root)
    yield from _strings(node)
    yield from _choices(node, root)
    yield from _keywords(node, root, is_open)


def _open_object(node: Node, root: Node) -> tuple[str, str]:
    if "properties" in node:
        return (
            "It allows keys that it does not declare, and a strict object must list them all.",
            'Set `extra="forbid"` in its config, and declare each field that you need.',
        )
    return (
        "A dict may have any keys, and a strict object must list them all.",
        f"Replace the dict with {remodelled(node, root)}. "
        "If you know the keys, use a model with a field for each.",
    )


def _sdk_refusal(node: Node) -> str | None:
    """Convert the node on its own, with nothing inside it that could be to blame."""
    if "$ref" not in node and "allOf" not in node:
        return None
    inside = ("properties", "items", "anyOf", "oneOf", "$defs")
    alone = copy.deepcopy({key: value for key, value in node.items() if key not in inside})
    for each in (alone, *alone.get("allOf", ())):
        if "$ref" in each:
            each["$ref"] = "#/$defs/stub"
    try:
        ensure_strict_json_schema({"$defs": {"stub": {}}, "properties": {"field": alone}})
    except Exception as error:
        return str(error)
    return None


def unconverted(node: Node) -> Iterator[Fault]:
    """What the conversion would have mended, in a schema that the SDK sends as it is."""
    fix = "Pass the schema through `agents.strict_schema.ensure_strict_json_schema`."
    if "properties" in node and "additionalProperties" not in node:
        yield "api", "Every object must have additionalProperties: false.", fix
    if optional := [
        key for key in node.get("properties", ()) if key not in node.get("required", ())
    ]:
        yield "api", f"Every property must be required, and {optional[0]!r} is not.", fix
    if "oneOf" in node:
        yield "api", "A union must be written with anyOf, not oneOf.", fix


def _arrays(node: Node, root: Node) -> Iterator[Fault]:
    if not is_a(node, "array"):
        return
    if node.get("uniqueItems"):
        reason, what = "A set becomes uniqueItems, which is not supported.", "set"
    elif "prefixItems" in node:
        reason, what = "A fixed tuple becomes prefixItems, which is not supported.", "tuple"
    elif not node.get("items"):
        reason, what = "An array must say what type its items have.", "list"
    else:
        return
    yield "api", reason, f"Replace the {what} with {remodelled(node, root)}."


def _strings(node: Node) -> Iterator[Fault]:
    if "format" in node and node["format"] not in FORMATS:
        reason = f"The string format {node['format']!r} is not one of the nine that are supported."
        yield "api", reason, f"Replace the type with `str`, {_IN_A_VALIDATOR}"
    unescaped = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]", "_", str(node.get("pattern", "")))
    if re.search(r"\(\?<?[=!]", unescaped):
        reason = "Its pattern looks ahead or behind, which is not supported."
        yield "api", reason, f"Replace the type with `str`, {_IN_A_VALIDATOR}"


def _choices(node: Node, root: Node) -> Iterator[Fault]:
    values = node.get("enum", ())
    length = sum(len(value) for value in values if isinstance(value, str))
    if len(values) > MOST_CHOICES or (len(values) > 250 and length > 15_000):
        reason = (
            f"It has {len(values):,} choices, of {length:,} characters in all. The limit is "
            f"{MOST_CHOICES:,} choices, and 15,000 characters once there are more than 250."
        )
        plain = remodelled({"type": node.get("type")}, root)
        yield "api", reason, f"Replace the choices with {plain}, {_IN_A_VALIDATOR}"
    if not node.keys() & {"type", "properties", "$ref", "anyOf", "oneOf", "allOf"}:
        if values:
            reason = "Its choices are of mixed types, so its schema has no type."
            yield "api", reason, f"Replace the choices with {remodelled(node, root)}."
        else:
            reason = "It may be anything, so its schema has no type."
            yield "api", reason, "Replace it with the type that you expect, such as `str`."


def _keywords(node: Node, root: Node, is_open: bool) -> Iterator[Fault]:
    several = ["allOf"] if len(node.get("allOf", ())) > 1 else []
    for keyword in several + [each for each in _UNSUPPORTED if each in node]:
        fix = f"Take `{keyword}` out of the schema, {_IN_A_VALIDATOR}"
        yield "api", f"The keyword {keyword} is not supported.", fix
    for keyword in (each for each in _DOUBTFUL if each in node and not is_open):
        fix = f"Take `{keyword}` out of the schema, {_IN_A_VALIDATOR}"
        if is_a(node, "object") and "properties" not in node:
            fix = f"Replace the dict with {remodelled(node, root)}."
        yield "warning", f"OpenAI's JavaScript client refuses {keyword}, and the API may.", fix
    if "$ref" in node and target(node, root) is None:
        fix = "Put the definition in this schema's `$defs`, and point at that."
        yield "api", f"The reference {node['$ref']!r} leads to nothing in this schema.", fix
    if node.get("default") is not None:
        yield (
            "warning",
            "Strict mode makes the field required, so the model must fill it in, default or not. "
            "Azure refuses a schema with a default.",
            "Remove the default. If there may be no answer, add `| None` to the type.",
        )
