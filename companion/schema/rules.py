"""What can be wrong with one node of a strict schema, whatever is inside it.

The SDK is asked for its own opinion. The API's rules are from OpenAI's Structured Outputs guide and
from errors that its users have reported.
"""

import copy
import re
from collections.abc import Iterator

from agents.strict_schema import ensure_strict_json_schema

from companion.render.messages import phrase, tr
from companion.schema.nodes import Node, is_a, target
from companion.schema.remodel import FORMATS, remodelled
from companion.schema.report import Level

Fault = tuple[Level, str, str]
MOST_CHOICES = 1_000
_UNSUPPORTED = ("not", "if", "then", "else", "dependentRequired", "dependentSchemas")
_DOUBTFUL = ("patternProperties", "propertyNames", "contains")
_USE_STR = phrase("Replace the type with `str`, and check the rule in a validator.")
_TAKE_OUT = phrase("Take `{keyword}` out of the schema, and check the rule in a validator.")


def faults(node: Node, root: Node, converted: bool) -> Iterator[Fault]:
    """`converted` is whether the SDK's strict conversion will pass over this node."""
    is_open = node.get("additionalProperties", False) is not False
    if is_open:
        yield "sdk" if converted else "api", *_open_object(node, root)
    elif converted and (refusal := _sdk_refusal(node)):
        fix = tr(
            "Take the constraint or `json_schema_extra` off this field, "
            "and check the rule in a validator."
        )
        yield "sdk", refusal, fix
    yield from array_faults(node, root)
    yield from _strings(node)
    yield from _choices(node, root)
    yield from _keywords(node, root, is_open)


def _open_object(node: Node, root: Node) -> tuple[str, str]:
    if "properties" in node:
        return (
            tr("It allows keys that it does not declare, and a strict object must list them all."),
            tr('Set `extra="forbid"` in its config, and declare each field that you need.'),
        )
    return (
        tr("A dict may have any keys, and a strict object must list them all."),
        tr(
            "Replace the dict with {type}. "
            "If you know the keys, use a model with a field for each.",
            type=remodelled(node, root),
        ),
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
    fix = tr("Pass the schema through `agents.strict_schema.ensure_strict_json_schema`.")
    if "properties" in node and "additionalProperties" not in node:
        yield "api", tr("Every object must have additionalProperties: false."), fix
    if optional := [
        key for key in node.get("properties", ()) if key not in node.get("required", ())
    ]:
        reason = tr("Every property must be required, and {name!r} is not.", name=optional[0])
        yield "api", reason, fix
    if "oneOf" in node:
        yield "api", tr("A union must be written with anyOf, not oneOf."), fix


def array_faults(node: Node, root: Node) -> Iterator[Fault]:
    if not is_a(node, "array"):
        return
    if node.get("uniqueItems"):
        reason = tr("A set becomes uniqueItems, which is not supported.")
        fix = phrase("Replace the set with {type}.")
    elif "prefixItems" in node:
        reason = tr("A fixed tuple becomes prefixItems, which is not supported.")
        fix = phrase("Replace the tuple with {type}.")
    elif not node.get("items"):
        reason = tr("An array must say what type its items have.")
        fix = phrase("Replace the list with {type}.")
    else:
        return
    yield "api", reason, fix(type=remodelled(node, root))


def _strings(node: Node) -> Iterator[Fault]:
    if "format" in node and node["format"] not in FORMATS:
        reason = tr(
            "The string format {format!r} is not one of the nine that are supported.",
            format=node["format"],
        )
        yield "api", reason, _USE_STR()
    unescaped = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]", "_", str(node.get("pattern", "")))
    if re.search(r"\(\?<?[=!]", unescaped):
        reason = tr("Its pattern looks ahead or behind, which is not supported.")
        yield "api", reason, _USE_STR()


def _choices(node: Node, root: Node) -> Iterator[Fault]:
    values = node.get("enum", ())
    length = sum(len(value) for value in values if isinstance(value, str))
    if len(values) > MOST_CHOICES or (len(values) > 250 and length > 15_000):
        reason = tr(
            "It has {count:,} choices, of {length:,} characters in all. The limit is "
            "{most:,} choices, and 15,000 characters once there are more than 250.",
            count=len(values),
            length=length,
            most=MOST_CHOICES,
        )
        plain = remodelled({"type": node.get("type")}, root)
        fix = tr("Replace the choices with {type}, and check the rule in a validator.", type=plain)
        yield "api", reason, fix
    if not node.keys() & {"type", "properties", "$ref", "anyOf", "oneOf", "allOf"}:
        if values:
            reason = tr("Its choices are of mixed types, so its schema has no type.")
            yield "api", reason, tr("Replace the choices with {type}.", type=remodelled(node, root))
        else:
            reason = tr("It may be anything, so its schema has no type.")
            yield "api", reason, tr("Replace it with the type that you expect, such as `str`.")


def _keywords(node: Node, root: Node, is_open: bool) -> Iterator[Fault]:
    several = ["allOf"] if len(node.get("allOf", ())) > 1 else []
    for keyword in several + [each for each in _UNSUPPORTED if each in node]:
        fix = _TAKE_OUT(keyword=keyword)
        yield "api", tr("The keyword {keyword} is not supported.", keyword=keyword), fix
    for keyword in (each for each in _DOUBTFUL if each in node and not is_open):
        fix = _TAKE_OUT(keyword=keyword)
        if is_a(node, "object") and "properties" not in node:
            fix = tr("Replace the dict with {type}.", type=remodelled(node, root))
        reason = tr("OpenAI's JavaScript client refuses {word}, and the API may.", word=keyword)
        yield "warning", reason, fix
    if "$ref" in node and target(node, root) is None:
        fix = tr("Put the definition in this schema's `$defs`, and point at that.")
        reason = tr("The reference {ref!r} leads to nothing in this schema.", ref=node["$ref"])
        yield "api", reason, fix
    if node.get("default") is not None:
        yield (
            "warning",
            tr(
                "Strict mode makes the field required, so the model must fill it in, default or "
                "not. Azure refuses a schema with a default."
            ),
            tr("Remove the default. If there may be no answer, add `| None` to the type."),
        )
