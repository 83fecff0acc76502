"""Walk a type or its schema, and give each fault the path of its Python field."""

import dataclasses
import sys
import typing
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Annotated, Any, ForwardRef, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel, RootModel, TypeAdapter
from typing_extensions import is_typeddict

from companion.render.messages import tr
from companion.render.values import describe
from companion.schema.limits import FLATTEN, endless
from companion.schema.nodes import Node, children, every_node, is_a, joined, target
from companion.schema.report import Problem
from companion.schema.rules import array_faults, faults, unconverted

# Thirty models that each use the next one twice have a billion paths between them.
MOST_ROUTES = 10
_CONVERTED_UNDER = ("properties", "items", "anyOf", "oneOf", "allOf")


def in_schema(root: Node, path: str = "", converted: bool = True) -> Iterator[Problem]:
    """Shortest paths first. `converted` is False for a schema that the SDK sends as it is."""
    never_ends, visits = endless(root), Counter[int]()
    waiting = deque([(root, path, converted, frozenset({id(root)}))])
    while waiting:
        node, field, reached, above = waiting.popleft()
        yield from (Problem(field, *fault) for fault in faults(node, root, reached))
        if not converted:
            yield from (Problem(field, *fault) for fault in unconverted(node))
        for keyword, name, child in children(node):
            reaches = reached and keyword in _CONVERTED_UNDER
            waiting.append((child, joined(field, name), reaches, above))
        if (named := target(node, root)) is None:
            continue
        if id(named) not in above:
            visits[id(named)] += 1
            if visits[id(named)] <= MOST_ROUTES:
                waiting.append((named, field, converted, above | {id(named)}))
        elif id(named) in never_ends:
            reason = tr("It must always contain another of itself, so no finite reply fits.")
            fix = tr(
                "Give it a way to stop: add `| None` to the type, or use a list that may be empty."
            )
            yield Problem(field, "warning", reason, fix)


def arrays_without_items(root: Node) -> Iterator[Problem]:
    """The one rule that the API is reported to apply to a schema that is not strict."""
    nodes = every_node(root)
    names = {id(child): name for node in nodes for _, name, child in children(node)}
    for node in nodes:
        if is_a(node, "array") and "items" not in node:
            yield from (Problem(names.get(id(node), ""), *f) for f in array_faults(node, root))


def python_schema(kind: Any) -> Node | Exception:
    """Pydantic's schema, with the fields under their Python names, or why there is none."""
    try:
        return TypeAdapter(kind).json_schema(by_alias=False)
    except Exception as error:
        return error


def in_broken_type(kind: Any, error: Exception) -> Iterator[Problem]:
    """Pydantic stops at its first fault and names no field, so try the parts one at a time."""
    visits = Counter[int]()
    waiting = deque([(kind, error, "", tuple[Any, ...]())])
    while waiting:
        kind, error, path, above = waiting.popleft()
        if isinstance(error, RecursionError):
            reason = tr("It is nested too deeply for Pydantic to describe.")
            yield Problem(path, "sdk", reason, FLATTEN())
            continue
        parts = _parts(kind)
        owner = get_origin(kind) or kind
        if any(name for name, _ in parts) or (parts and owner is kind):
            visits[id(owner)] += 1
            if visits[id(owner)] > MOST_ROUTES or kind in above:
                continue
        broken = []
        for name, part in parts:
            schema = NameError() if isinstance(part, ForwardRef | str) else python_schema(part)
            if isinstance(schema, Exception):
                broken.append(part)
                waiting.append((part, schema, joined(path, name), (*above, kind)))
            else:
                yield from in_schema(schema, joined(path, name))
        yield from _in_container(kind, error, path, broken)


def _in_container(kind: Any, error: Exception, path: str, broken: list[Any]) -> Iterator[Problem]:
    """The faults that would be left if the broken parts were mended."""
    origin = get_origin(kind)
    if sys.version_info < (3, 12) and typing.is_typeddict(origin or kind):
        reason = tr("Before Python 3.12, Pydantic refuses the TypedDict from typing.")
        yield Problem(path, "sdk", reason, tr("Import TypedDict from `typing_extensions`."))
    elif not broken:
        yield Problem(path, "sdk", *_blame(kind, error))
    elif origin in (dict, Mapping, set, frozenset, tuple):
        mended = origin[tuple(str if each in broken else each for each in get_args(kind))]
        yield from in_schema(TypeAdapter(mended).json_schema(by_alias=False), path)
    elif getattr(kind, "model_config", {}).get("extra") == "allow":
        yield from in_schema({"properties": {}, "additionalProperties": True}, path)


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"


def _blame(kind: Any, error: Exception) -> tuple[str, str]:
    if isinstance(kind, ForwardRef | str):
        name = getattr(kind, "__forward_arg__", kind)
        fix = tr("Define or import it at the top level of the module that has this field.")
        return tr("The annotation {name!r} names something that is not defined.", name=name), fix
    if type(error).__name__ in ("PydanticSchemaGenerationError", "PydanticInvalidForJsonSchema"):
        fix = tr("If the class is yours, make it a `BaseModel` or a dataclass. If not, use `str`.")
        return tr("Pydantic has no JSON form for {type}.", type=describe(kind)), fix
    fix = tr("Mend what that error describes, or replace the type with a plain one such as `str`.")
    return tr("Pydantic could not describe it. {error}", error=first_line(error)), fix


def _parts(kind: Any) -> list[tuple[str, Any]]:
    """The types just inside, each with its field's name if it has one."""
    origin, arguments = get_origin(kind), get_args(kind)
    cls = origin or kind
    if isinstance(cls, type) and issubclass(cls, BaseModel):
        return [
            ("" if issubclass(cls, RootModel) else name, field.rebuild_annotation())
            for name, field in cls.model_fields.items()
        ]
    if dataclasses.is_dataclass(cls):
        hints = {field.name: field.type for field in dataclasses.fields(cls)}
    elif is_typeddict(cls) or hasattr(cls, "_fields"):
        hints = getattr(cls, "__annotations__", {})
    elif hasattr(kind, "__value__") or hasattr(kind, "__supertype__"):
        return [("", getattr(kind, "__value__", None) or kind.__supertype__)]
    elif origin in (Literal, Callable, type):
        return []
    else:
        types = arguments[:1] if origin is Annotated else arguments
        return [("", each) for each in types if each is not ...]
    given = dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False))
    return [(name, _resolved(hint, cls, given)) for name, hint in hints.items()]


def _resolved(hint: Any, cls: Any, given: dict[Any, Any]) -> Any:
    """One annotation at a time, so that an undefined name in one does not hide the rest."""
    holder = SimpleNamespace(__annotations__={"hint": hint})
    names = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    try:
        hint = get_type_hints(holder, names, {cls.__name__: cls}, include_extras=True)["hint"]
    except NameError:
        return hint
    if get_origin(hint) in (typing.Required, typing.NotRequired):
        hint = get_args(hint)[0]
    if get_origin(hint) and (variables := getattr(hint, "__parameters__", ())):
        return hint[tuple(given.get(variable, variable) for variable in variables)]
    return given.get(hint, hint) if isinstance(hint, typing.TypeVar) else hint
