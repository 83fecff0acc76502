"""Make small, plausible mistakes in a piece of Python, one at a time."""

import ast
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

_Change = tuple[str, Callable[[Any], Any]]
"""What is done, and a function from the node to what replaces it (None to remove it)."""

_DROPPABLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.If, ast.For, ast.While)
_DROPPABLE_TOO = (ast.AsyncFor, ast.Raise, ast.Continue, ast.Break, ast.Delete, ast.Assert)
_ACROSS_THE_BOUNDARY = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}


@dataclass(frozen=True)
class Mutant:
    label: str
    """Names the change by its text, not its line, so that it survives an edit elsewhere."""
    source: str


def mutants(source: str, lines: Collection[int]) -> Iterator[Mutant]:
    """Every mutant whose change starts on one of `lines`."""
    tree = ast.parse(source)
    not_behaviour = {id(node) for part in _docstrings(tree) for node in ast.walk(part)}
    conditions = {id(test) for node in ast.walk(tree) for test in _conditions(node)}
    seen: Counter[str] = Counter()
    for index, node in enumerate(ast.walk(tree)):
        if getattr(node, "lineno", 0) not in lines or id(node) in not_behaviour:
            continue
        for label, change in _changes(node, id(node) in conditions):
            seen[label] += 1
            numbered = label if seen[label] == 1 else f"{label} ({seen[label]})"
            yield Mutant(numbered, _applied(source, index, change))


def _changes(node: ast.AST, is_condition: bool) -> Iterator[_Change]:
    text = ast.unparse(node).splitlines()[0][:60]
    if is_condition:
        yield f"flip {text}", lambda test: ast.UnaryOp(ast.Not(), test)
    match node:
        case ast.keyword(arg=str(name)):
            yield f"drop {name}=", lambda _: None
        case ast.Return(value=value) if value:
            if not isinstance(value, ast.Constant) or value.value is not None:
                yield f"None for {text}", lambda _: ast.Return(ast.Constant(None))
        case ast.Constant(value=bool(value)):
            yield f"change {text}", lambda _: ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield f"change {text}", lambda _: ast.Constant(value + 1)
        case ast.Constant(value=str()):
            yield f"change {text}", lambda _: ast.Constant("changed")
        case ast.BoolOp(op=op):
            other = ast.Or() if isinstance(op, ast.And) else ast.And()
            yield f"swap and/or in {text}", lambda old: ast.BoolOp(other, old.values)
        case ast.Compare(ops=[comparison]) if type(comparison) in _ACROSS_THE_BOUNDARY:
            moved = [_ACROSS_THE_BOUNDARY[type(comparison)]()]
            yield (
                f"move boundary of {text}",
                lambda old: ast.Compare(old.left, moved, old.comparators),
            )
        case _ if isinstance(node, _DROPPABLE + _DROPPABLE_TOO):
            yield f"drop {text}", lambda _: ast.Pass()


def _conditions(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.While | ast.IfExp):
        return [node.test]
    return node.ifs if isinstance(node, ast.comprehension) else []


def _docstrings(tree: ast.AST) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            yield node


def _applied(source: str, index: int, change: Callable[[Any], Any]) -> str:
    tree = ast.parse(source)
    target = list(ast.walk(tree))[index]

    class Apply(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            return change(node) if node is target else self.generic_visit(node)

    return ast.unparse(Apply().visit(tree))
