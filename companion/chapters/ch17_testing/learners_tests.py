"""Judge a learner's tests by what they say of a right agent and of broken ones.

The tests are called directly, so that a check needs no thread and no process.
"""

import inspect
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import pytest
from agents import Agent
from openai import OpenAIError

from companion.chapters.ch17_testing.suspects import Visit
from companion.checking import kit
from companion.checking.blame import in_brief
from companion.checking.registry import Kind
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop

Maker = Callable[[str], Agent[Visit]]
TESTS = Kind(
    phrase("a list of test functions"),
    lambda answer: isinstance(answer, list | tuple) and all(map(inspect.isfunction, answer)),
)


async def expect_to_catch(tests: Any, make: Maker, faults: Mapping[str, tuple[str, Hint]]) -> None:
    """`faults` has, for each fault that `make` knows, its description and a hint."""
    cases = [(test, row) for test in tests for row in _rows(test)]
    for test, row in cases:
        kit.trying(tr("{test}, on the right agent", test=test.__name__))
        try:
            await _call(test, row, make(""))
        except (AssertionError, pytest.fail.Exception) as error:
            kit.fail(
                expected=tr("the test passes"),
                got=in_brief(error),
                hint=Hint(
                    "false-alarm",
                    "This agent keeps every rule. Compare the test with the task and the orders.",
                ),
            )
    for fault, (description, hint) in faults.items():
        kit.trying(description)
        kit.expect(
            any([await _fails(test, row, make(fault)) for test, row in cases]),
            expected=tr("at least one of your tests fails"),
            got=tr("none of them failed"),
            hint=hint,
        )


async def _fails(test: Any, row: dict[str, Any], agent: Agent[Visit]) -> bool:
    try:
        await _call(test, row, agent)
    except OpenAIError:
        # The test forgot its script. That is no finding about the agent.
        raise
    except (Exception, pytest.fail.Exception):
        return True
    return False


async def _call(test: Any, row: dict[str, Any], agent: Agent[Visit]) -> None:
    known = {"agent": agent, "visit": Visit("ada", Shop()), **row}
    parameters = inspect.signature(test).parameters.values()
    wanted = [each.name for each in parameters if each.default is each.empty]
    for name in wanted:
        kit.expect(
            name in known,
            expected=tr("a test asks only for `agent` and `visit`"),
            got=tr("it asks for {name!r}", name=name),
            hint=Hint("unknown-fixture", "Make anything else inside the test."),
        )
    await kit.settled(test(**{name: known[name] for name in wanted}))


def _rows(test: Any) -> list[dict[str, Any]]:
    """The arguments of each case that the test's `parametrize` marks describe."""
    marks = [mark for mark in getattr(test, "pytestmark", []) if mark.name == "parametrize"]
    tables = [_table(*mark.args, **mark.kwargs) for mark in marks]
    return [{k: v for row in rows for k, v in row.items()} for rows in product(*tables)]


def _table(argnames: Any, argvalues: Any, **_: Any) -> list[dict[str, Any]]:
    as_text = isinstance(argnames, str)
    names = argnames.replace(",", " ").split() if as_text else argnames
    bare = as_text and "," not in argnames

    def values(row: Any) -> Any:
        if isinstance(row, type(pytest.param())):
            return row.values
        return [row] if bare else row

    return [dict(zip(names, values(row), strict=True)) for row in argvalues]
