"""Find the way round a JSON schema. A node is the schema of one value."""

from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]
_UNDER = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")


def children(node: Node) -> Iterator[tuple[str, str, Node]]:
    """The nodes just inside: the keyword over each, its name if it is a property, and the node."""
    for name, child in node.get("properties", {}).items():
        yield "properties", name, child if isinstance(child, dict) else {}
    for child in node.get("patternProperties", {}).values():
        yield "patternProperties", "", child if isinstance(child, dict) else {}
    for keyword in _UNDER:
        under = node.get(keyword)
        for child in under if isinstance(under, list) else [under]:
            # An empty one is Any, which the rules for the container around it deal with.
            if isinstance(child, dict) and (child or keyword.endswith("Of")):
                yield keyword, "", child


def target(node: Node, root: Node) -> Node | None:
    """What the node's `$ref` points at, if it has one that leads somewhere in this schema."""
    start, *keys = str(node.get("$ref")).split("/")
    found: Any = root if start == "#" else None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def every_node(root: Node) -> list[Node]:
    """Each node as often as it is written, parents first. References are not followed."""
    nodes = [root, *root.get("$defs", {}).values(), *root.get("definitions", {}).values()]
    for node in nodes:
        nodes.extend(child for _, _, child in children(node))
    return nodes


def is_a(node: Node, kind: str) -> bool:
    declared = node.get("type", "object" if "properties" in node else None)
    return kind in declared if isinstance(declared, list) else declared == kind


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name
