"""Ask the SDK for its verdict on an output type, then find the fields that are to blame."""

import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agents import Agent, AgentOutputSchema, AgentOutputSchemaBase
from agents.run_internal.turn_preparation import get_output_schema
from pydantic import TypeAdapter

from companion.render.messages import tr
from companion.render.values import describe
from companion.schema import limits, locate
from companion.schema.comparison import Comparison
from companion.schema.nodes import Node, is_a, target
from companion.schema.report import LABELS, Problem, Report


def explain_schema(output_type: Any) -> Report:
    """Whether a type can be an agent's `output_type`, which fields are to blame, and the fixes.

    `.sdk_accepts` is the SDK's own verdict, and `.problems` lists the faults, worst first. A bad
    type gets a report and never an exception.
    """
    with warnings.catch_warnings(action="ignore"):
        return _explain(output_type)


def _explain(output_type: Any) -> Report:
    # A subclass may send anything at all, so only its schema is looked at.
    kind = output_type.output_type if type(output_type) is AgentOutputSchema else output_type
    sent, strict, refusal = None, True, None
    try:
        schema = get_output_schema(Agent(name="Probe", output_type=output_type))
        if schema is None or schema.is_plain_text():
            return Report(_name(kind), True, (), False, Comparison(None, None))
        sent, strict = schema.json_schema(), schema.is_strict_json_schema()
    except Exception as error:
        refusal = error

    found: list[Problem] = []
    try:
        for problem in _problems(kind, sent, refusal) if strict else ():
            found.append(problem)
    except Exception as error:
        reason = tr("Part of it could not be examined. {error}", error=locate.first_line(error))
        found.append(Problem("", "warning", reason, tr("Explain its parts one at a time.")))
    problems = sorted(_agreeing(found, refusal), key=lambda each: list(LABELS).index(each.level))
    schemas = Comparison(_pydantic_schema(kind), sent)
    return Report(_name(kind), refusal is None, tuple(problems), strict, schemas)


def _problems(kind: Any, sent: Node | None, refusal: Exception | None) -> Iterator[Problem]:
    if isinstance(kind, AgentOutputSchemaBase):
        if sent is not None:
            yield from _in_hand_written(sent)
        return
    schema = locate.python_schema(kind)
    if isinstance(refusal, TypeError) and "Agent output_type" in str(refusal):
        if isinstance(schema, Exception) or isinstance(kind, str):
            fix = tr("Pass the type itself, such as `Ticket` or `list[Ticket]`, and not a value.")
            yield Problem("", "sdk", str(refusal), fix)
            return
        fix = tr("Pass `AgentOutputSchema(YourType)` in its place.")
        yield Problem("", "sdk", str(refusal), fix)
    if isinstance(schema, Exception):
        yield from locate.in_broken_type(kind, schema)
        return
    yield from locate.in_schema(schema)
    yield from limits.too_large(sent or schema)
    wrapped = sent is not None and sent.get("title") == "OutputType" != schema.get("title")
    yield from limits.too_deep(schema, wrapped)


def problems_as_sent(schema: Node, *, strict: bool) -> list[Problem]:
    """What the API refuses in a schema that is ready to send, such as a tool's parameters."""
    found: list[Problem] = []
    # A hand-written schema can hold anything, and what was found before that is still true.
    with suppress(AttributeError, TypeError, RecursionError):
        if strict:
            found.extend(each for each in _in_hand_written(schema) if each.level == "api")
        else:
            found.extend(locate.arrays_without_items(schema))
    return list(dict.fromkeys(found))


def _in_hand_written(schema: Node) -> Iterator[Problem]:
    try:
        json.dumps(schema)
    except (TypeError, ValueError) as error:
        fix = tr("Put only dicts, lists, strings, numbers, booleans and None in the schema.")
        reason = tr("The schema is not JSON. {error}", error=locate.first_line(error))
        yield Problem("", "api", reason, fix)
        return
    if "anyOf" in schema or not is_a(target(schema, schema) or schema, "object"):
        fix = tr("Put it under a property of an object.")
        yield Problem("", "api", tr("The root must be an object, and not a union."), fix)
    yield from locate.in_schema(schema, converted=False)
    yield from limits.too_large(schema)
    yield from limits.too_deep(schema, wrapped=False)


def _agreeing(found: list[Problem], refusal: Exception | None) -> list[Problem]:
    """The SDK has the last word: there is an "sdk" problem exactly when it refused."""
    found = list(dict.fromkeys(found))
    if refusal is None:
        return [replace(each, level="warning") if each.level == "sdk" else each for each in found]
    if any(each.level == "sdk" for each in found):
        return found
    reason = locate.first_line(refusal.__cause__ or refusal)
    fix = tr(
        "Mend what that error describes. Look first at any code that writes the schema by hand."
    )
    if "too deeply" in reason or isinstance(refusal, RecursionError):
        fix = limits.FLATTEN()
    elif "too large" in reason:
        fix = tr("Move descriptions from fields to the models' docstrings, so that none is copied.")
    return [Problem("", "sdk", reason, fix), *found]


def _pydantic_schema(kind: Any) -> Node | None:
    with suppress(Exception):
        return TypeAdapter(kind).json_schema()
    return None


def _name(kind: Any) -> str:
    with suppress(Exception):
        return describe(kind)[:200]
    return tr("This type")
