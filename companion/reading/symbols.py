"""Find where the installed SDK defines a class, function, field or constant."""

import ast
import inspect
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, get_origin

import agents

from companion.render.errors import CompanionError, did_you_mean
from companion.render.messages import tr

SDK_FOLDER = Path(agents.__file__).parent

Address = tuple[str, str]
"""A module's name, and a dotted name inside that module."""

_DEFINED = re.compile(r"^( {4})?(?:(?:async def|def|class) (\w+)|([A-Z][A-Z_]+)\b.*=)", re.M)
_Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


listed: dict[str, Address] = {}
"""What each name stood for when a recording last listed it, so that it can be typed back in."""


class SourceNotFound(CompanionError, LookupError):
    pass


@dataclass(frozen=True)
class Symbol:
    module: str
    name: str
    node: ast.stmt
    first_line: int
    lines: tuple[str, ...]

    @property
    def address(self) -> Address:
        return self.module, self.name

    @property
    def path(self) -> str:
        return _files()[self.module].relative_to(SDK_FOLDER.parent).as_posix()

    @property
    def numbers(self) -> range:
        return range(self.first_line, self.first_line + len(self.lines))

    @property
    def docstring(self) -> range:
        """Its line numbers. Empty if there is none."""
        opening = getattr(self.node, "body", [None])[0]
        if isinstance(opening, ast.Expr) and isinstance(opening.value, ast.Constant):
            return range(opening.lineno, (opening.end_lineno or opening.lineno) + 1)
        return range(0)


def find(target: object, prefer: Collection[Address] = ()) -> Symbol:
    """`prefer` holds the functions that ran. They come first where a name could mean several."""
    if isinstance(target, str):
        return _by_name(target.strip().removesuffix("()").replace(".<locals>", ""), prefer)
    if symbol := _by_object(target):
        return symbol
    if name := getattr(target, "__qualname__", None):
        message = tr(
            "{name} is not a class or function that the Agents SDK's files define. "
            'Pass one that is, or its name, such as "Agent.clone".',
            name=name,
        )
    else:
        message = tr(
            "This {type} is not a class or function that the Agents SDK's files define. "
            'Pass one that is, or its name, such as "Agent.clone".',
            type=type(target).__name__,
        )
    raise SourceNotFound(message)


def _by_object(target: Any) -> Symbol | None:
    if isinstance(target, property | cached_property):
        target = target.fget if isinstance(target, property) else target.func
    target = get_origin(target) or target
    if not (inspect.isclass(target) or inspect.isroutine(target)):
        return None
    target = target if inspect.isclass(target) else inspect.unwrap(target)
    return _at(getattr(target, "__module__", ""), target.__qualname__.replace(".<locals>", ""))


def _by_name(name: str, prefer: Collection[Address]) -> Symbol:
    ran = [each for each in prefer if each[1] == name]
    if len(ran) == 1 and (symbol := _at(*ran[0])):
        return symbol
    module, inner = _split(name)
    head, _, rest = inner.partition(".")
    exported = getattr(agents, head, None) if module in ("", "agents") else None
    if home := _by_object(exported):
        addresses = [(home.module, f"{home.name}.{rest}".rstrip("."))]
    elif module in _files() and _at(module, head):
        addresses = [(module, inner)]
    else:
        homes = [each for each in _index().get(head, []) if each.startswith(module)]
        addresses = [(each, inner) for each in homes] or _methods_called(inner, module)
    found = [symbol for each in addresses if (symbol := _at(*each) or _inherited(*each))]
    # The index has no functions that are defined inside others.
    nested = (each for each in prefer or listed.values() if each[1].endswith(f".{name}"))
    found = found or [symbol for each in dict.fromkeys(nested) if (symbol := _at(*each))]
    meant = prefer or ([listed[name]] if name in listed else [])
    found = [symbol for symbol in found if symbol.address in meant] or found
    if len(found) == 1:
        return found[0]
    if found:
        options = ", ".join(f"{symbol.module}:{symbol.name}" for symbol in found[:8])
        raise SourceNotFound(
            tr(
                "The SDK defines {name} in {count} places. Name one: {options}",
                name=inner,
                count=len(found),
                options=options,
            )
        )
    members = [f"{head}.{member}" for member in dir(exported) if exported and rest]
    known = sorted({*_index(), *members} - {inner})
    raise SourceNotFound(tr("The SDK has no {name!r}.", name=name) + did_you_mean(inner, known))


def _split(name: str) -> Address:
    """The module may be written in full or by its ending, as in "turn_preparation.get_model"."""
    dotted = name.replace(":", ".")
    module = max((each for each in _files() if dotted.startswith(f"{each}.")), key=len, default="")
    if module:
        return module, dotted[len(module) + 1 :]
    parts = dotted.split(".")
    for length in range(len(parts) - 1, 0, -1):
        ending, inner = ".".join(parts[:length]), ".".join(parts[length:])
        for module in _files():
            if module.endswith(f".{ending}") and _at(module, parts[length]):
                return module, inner
    return "", dotted


def _methods_called(name: str, package: str) -> list[Address]:
    matches = (each for each in _index() if each.endswith(f".{name}"))
    return [(home, each) for each in matches for home in _index()[each] if home.startswith(package)]


def _inherited(module: str, name: str) -> Symbol | None:
    owner, _, member = name.partition(".")
    scope = _at(module, owner)
    if not (member and scope and isinstance(scope.node, ast.ClassDef)):
        return None
    for base in scope.node.bases:
        base_name = ast.unparse(base).partition("[")[0]
        homes = [module] if _at(module, base_name) else _index().get(base_name, [])
        for home in homes:
            address = (home, f"{base_name}.{member}")
            if address != (module, name) and (symbol := _at(*address) or _inherited(*address)):
                return symbol
    return None


@cache
def _at(module: str, name: str) -> Symbol | None:
    if module not in _files():
        return None
    lines, tree = _parsed(module)
    node: Any = tree
    for part in name.split("."):
        node = next((each for each in _definitions(node) if _name_of(each) == part), None)
        if node is None:
            return None
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return Symbol(module, name, node, first, tuple(lines[first - 1 : node.end_lineno]))


def _definitions(scope: ast.AST) -> Iterator[ast.stmt]:
    """What a scope defines when it runs: no overloads, nothing meant only for a type checker."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, _Scope):
            if not any(ast.unparse(each).endswith("overload") for each in node.decorator_list):
                yield node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield node
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            yield from _definitions(ast.Module(node.orelse, []))
        elif not isinstance(node, ast.expr):
            yield from _definitions(node)


def _name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return getattr(node, "name", "")


@cache
def _parsed(module: str) -> tuple[list[str], ast.Module]:
    with _files()[module].open(encoding="utf-8") as file:
        lines = file.readlines()
    return lines, ast.parse("".join(lines))


@cache
def _files() -> dict[str, Path]:
    def module(path: Path) -> str:
        parts = path.relative_to(SDK_FOLDER.parent).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    return {module(path): path for path in sorted(SDK_FOLDER.rglob("*.py"))}


@cache
def _index() -> dict[str, list[str]]:
    """The modules that define each name. A pattern finds them far faster than parsing would."""
    homes: dict[str, dict[str, None]] = {}
    for module, path in _files().items():
        outer = ""
        for indented, name, constant in _DEFINED.findall(path.read_text(encoding="utf-8")):
            outer = outer if indented else name or constant
            homes.setdefault(f"{outer}.{name or constant}" if indented else outer, {})[module] = (
                None
            )
    return {name: list(modules) for name, modules in homes.items()}
