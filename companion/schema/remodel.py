"""Write the Python type that holds the same data as a node, in a form that can be strict."""

from itertools import groupby

from companion.render.messages import all_of, tr
from companion.schema.nodes import Node, is_a, target

FORMATS = {
    "date-time": "datetime",
    "date": "date",
    "time": "time",
    "duration": "timedelta",
    "uuid": "UUID",
    **dict.fromkeys(("email", "hostname", "ipv4", "ipv6"), "str"),
}
_PLAIN = {"integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def remodelled(node: Node, root: Node) -> str:
    """The type in backticks, then any class that it needs, as part of a sentence."""
    classes: list[str] = []

    def model(stem: str, fields: list[str]) -> str:
        taken = sum(each.startswith(f"`class {stem}") for each in classes)
        name = f"{stem}{taken + 1 if taken else ''}"
        classes.append(f"`class {name}(BaseModel): {'; '.join(fields)}`")
        return name

    def written(node: object) -> str:
        if not isinstance(node, dict):
            return "str"
        if (named := target(node, root)) is not None:
            return str(named.get("title") or node["$ref"].rpartition("/")[2])
        if choices := node.get("anyOf") or node.get("oneOf"):
            return " | ".join(dict.fromkeys(map(written, choices)))
        if values := node.get("enum") or ([node["const"]] if "const" in node else []):
            kinds = groupby(sorted(values, key=lambda value: type(value).__name__), type)
            return " | ".join(f"Literal{list(same)!r}" for _, same in kinds)
        if parts := node.get("prefixItems"):
            return model("Parts", [f"part_{n}: {written(p)}" for n, p in enumerate(parts, 1)])
        if is_a(node, "array"):
            return f"list[{written(node.get('items'))}]"
        if is_a(node, "object"):
            values = [*node.get("patternProperties", {}).values(), node.get("additionalProperties")]
            key = written(node.get("propertyNames"))
            return f"list[{model('Entry', [f'key: {key}', f'value: {written(values[0])}'])}]"
        return _PLAIN.get(str(node.get("type"))) or FORMATS.get(str(node.get("format")), "str")

    annotation = f"`{written(node)}`"
    if not classes:
        return annotation
    return tr("{annotation}, with {classes}", annotation=annotation, classes=all_of(classes))
