"""What can be wrong with a strict schema as a whole: its size, its depth, and endless recursion."""

from collections.abc import Iterator

from companion.render.messages import phrase, tr
from companion.schema.nodes import Node, children, every_node, is_a, joined, target
from companion.schema.report import Problem
from companion.schema.rules import MOST_CHOICES

_MOST_PROPERTIES, _MOST_CHARACTERS, _MOST_LEVELS = 5_000, 120_000, 10
SPLIT = phrase(
    "Ask for less at once: split the type between several runs, or use lists of smaller models."
)
FLATTEN = phrase(
    "Flatten it: move the inner fields up, or list the parts side by side and link them by id."
)
_PROPERTIES = phrase("It has {total:,} properties, and the limit is {most:,}.")
_CHARACTERS = phrase("It has {total:,} characters of names and choices, and the limit is {most:,}.")
_CHOICES = phrase("It has {total:,} choices in its enums, and the limit is {most:,}.")


def too_large(root: Node) -> Iterator[Problem]:
    nodes = every_node(root)
    properties = [name for node in nodes for name in node.get("properties", ())]
    enums = [node["enum"] for node in nodes if "enum" in node]
    choices = [value for values in enums for value in values]
    constants = [node["const"] for node in nodes if "const" in node]
    words = [*properties, *root.get("$defs", ()), *choices, *constants]
    totals = [
        (len(properties), _MOST_PROPERTIES, _PROPERTIES),
        (sum(len(str(word)) for word in words), _MOST_CHARACTERS, _CHARACTERS),
    ]
    # One enum that is too long by itself has been reported at its field.
    if all(len(values) <= MOST_CHOICES for values in enums):
        totals.append((len(choices), MOST_CHOICES, _CHOICES))
    for total, most, reason in totals:
        if total > most:
            yield Problem("", "api", reason(total=total, most=most), SPLIT())


def too_deep(root: Node, wrapped: bool) -> Iterator[Problem]:
    """The guide does not say whether the root or an array is a level, so count both ways."""
    objects, path = _deepest(root, root, ("object",), {})
    if objects + wrapped - 1 > _MOST_LEVELS:
        reason = tr(
            "Objects are nested {depth} deep, and the limit is {most}.",
            depth=objects + wrapped,
            most=_MOST_LEVELS,
        )
        yield Problem(path, "api", reason, FLATTEN())
        return
    levels, path = _deepest(root, root, ("object", "array"), {})
    if levels + wrapped > _MOST_LEVELS:
        reason = tr(
            "Counting the root and arrays, it is nested {depth} deep. The limit is "
            "{most}, and how levels are counted is not documented.",
            depth=levels + wrapped,
            most=_MOST_LEVELS,
        )
        yield Problem(path, "warning", reason, FLATTEN())


def _deepest(
    node: Node, root: Node, kinds: tuple[str, ...], known: dict[int, tuple[int, str]]
) -> tuple[int, str]:
    if id(node) not in known:
        known[id(node)] = (0, "")  # Recursion is allowed, so the way back counts for nothing.
        inside = [(name, child) for _, name, child in children(node)]
        if (named := target(node, root)) is not None:
            inside.append(("", named))
        depth, path = 0, ""
        for name, child in inside:
            levels, below = _deepest(child, root, kinds, known)
            if levels > depth:
                depth, path = levels, joined(name, below)
        known[id(node)] = (depth + any(is_a(node, kind) for kind in kinds), path)
    return known[id(node)]


def endless(root: Node) -> set[int]:
    """The ids of the nodes that no finite value fits, once every property is required."""
    nodes = every_node(root)[::-1]
    left = {id(node) for node in nodes}

    def can_end(node: Node) -> bool:
        if (named := target(node, root)) is not None:
            return id(named) not in left
        if choices := node.get("anyOf") or node.get("oneOf"):
            return any(id(choice) not in left for choice in choices)
        needed = ("properties", "prefixItems", "items" if node.get("minItems") else "")
        return is_a(node, "null") or not any(
            id(child) in left for keyword, _, child in children(node) if keyword in needed
        )

    before = None
    while before != len(left):
        before = len(left)
        for node in nodes:
            if id(node) in left and can_end(node):
                left.remove(id(node))
    return left
