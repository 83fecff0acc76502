"""The words that checkers are written in."""

import inspect
import random
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any, NoReturn

from agents import (
    Agent,
    Model,
    ModelBehaviorError,
    ModelProvider,
    RunConfig,
    Runner,
    RunResult,
    ToolErrorFormatterArgs,
)
from agents.testing import ModelCall, ScriptedModel, assistant_message, function_call

from companion.checking.outcomes import Wrong
from companion.reading.recording import Recording
from companion.reading.symbols import SourceNotFound
from companion.render.messages import Hint, one_of, phrase, tr

_LITERAL = re.compile(r"-?[\d.]+|True|False|None")
_NO_RETURN = Hint("no-return", "Is a `return` missing?")
_tried: ContextVar[list[str]] = ContextVar("tried")
_call_numbers: ContextVar[Iterator[int]] = ContextVar("call_numbers")


@contextmanager
def trial() -> Iterator[list[str]]:
    """Yields what the checker has said it was trying, latest last."""
    tried = [""]
    tried_token, numbers_token = _tried.set(tried), _call_numbers.set(count(1))
    try:
        yield tried
    finally:
        _tried.reset(tried_token)
        _call_numbers.reset(numbers_token)


def trying(what: str) -> None:
    """Name the case at hand. A failure, a crash and a time-out all report it."""
    _tried.get().append(what)


def fail(*, expected: str, got: str, hint: Hint) -> NoReturn:
    """`hint` says where to look. It gives no answer and quotes nothing of the learner's."""
    # Leaving off `.final_output` is a common slip, and a result's repr runs to pages.
    raise Wrong(expected, re.sub(r"(?s)\b(RunResult\w*)\(input=.*", r"\1(...)", got), hint)


def expect(condition: object, *, expected: str, got: str, hint: Hint) -> None:
    if not condition:
        fail(expected=expected, got=got, hint=hint)


def expect_equal(
    got: object,
    expected: object,
    *,
    says: Callable[..., str],
    hint: Hint,
) -> None:
    """`says` words either value: `phrase("the model is offered {value}")`."""
    if got != expected:
        fail(expected=says(value=repr(expected)), got=says(value=repr(got)), hint=hint)


def expect_instance(value: object, cls: type, *, returned_by: str) -> None:
    """`returned_by` is the name of the learner's function."""
    says = phrase("{function} returns a value of type {type}", function=returned_by)
    if value is None:
        got = tr("{function} returns None", function=returned_by)
        fail(expected=says(type=cls.__name__), got=got, hint=_NO_RETURN)
    expect(
        isinstance(value, cls),
        expected=says(type=cls.__name__),
        got=says(type=type(value).__name__),
        hint=Hint("wrong-type", "Read what the task asks for again."),
    )


def expect_choices(answer: Mapping[Any, Any], choices: Sequence[Any]) -> None:
    """Tell a slip of the pen from a wrong prediction."""
    for key, value in answer.items():
        expect(
            value in choices,
            expected=one_of(map(repr, choices)),
            got=tr("{value!r} for {key!r}", value=value, key=key),
            hint=Hint("not-a-choice", "Use the values that the task lists."),
        )


def expect_predictions(answer: Mapping[Any, Any], truth: Mapping[str, tuple[Any, Hint]]) -> None:
    """`truth` has, for each key, what the SDK just did and a hint about the idea behind it.

    A failure gives one such hint, and neither the key nor a count. Which hint depends on the whole
    answer, so changing values one at a time shows nothing about whether a change helped.
    """
    expect_equal(
        sorted(answer, key=str),
        sorted(truth),
        says=phrase("the keys {value}"),
        hint=Hint("changed-keys", "Keep the starter's keys and change only the values."),
    )
    wrong = [key for key, (value, _) in truth.items() if answer[key] != value]
    for key in wrong:
        quoted = isinstance(answer[key], str) and _LITERAL.fullmatch(answer[key])
        expect(
            not quoted or any(isinstance(value, str) for value, _ in truth.values()),
            expected=tr("a value that is not a string"),
            got=tr("the string {value!r} for {key!r}", value=answer[key], key=key),
            hint=Hint("quoted-value", "Quotes make it a string. Write the value without them."),
        )
    if wrong:
        trying(tr("ran the SDK on each case"))
        guess = repr([answer[key] for key in truth])
        raise Wrong(
            expected=tr("each prediction is what the SDK did"),
            got=tr("at least one is not. A hint is about a case that you got wrong"),
            hint=truth[random.Random(guess).choice(wrong)][1],
            guess=guess,
        )


def expect_function(
    answer: object, run: Recording, right: Collection[str], *, expected: str, hint: Hint
) -> None:
    """`right` holds the names that the watched run bears out. `expected` describes them."""
    try:
        symbol = run.find(answer)
    except SourceNotFound as error:
        unknown = Hint("unknown-name", "Give a name that `source` accepts.")
        fail(expected=expected, got=str(error), hint=unknown)
    if ran := run.times(f"{symbol.module}:{symbol.name}"):
        got = tr("{function}, which ran, but is not the one", function=symbol.name)
    else:
        got = tr("{function}, which was not called in that run", function=symbol.name)
    expect(ran and symbol.name in right, expected=expected, got=got, hint=hint)


async def settled(value: Any) -> Any:
    """The result of calling an answer that may be written with `def` or with `async def`."""
    return await value if inspect.isawaitable(value) else value


def calls(tool: str, /, **arguments: Any) -> list[Any]:
    """A step in which the model calls a tool or a handoff. Add two to put both in one turn."""
    return [function_call(tool, arguments, call_id=f"call_{next(_call_numbers.get())}")]


def script(*steps: Any) -> ScriptedModel:
    """A string is a step in which the model says that; anything else is a step as it stands."""
    return ScriptedModel([[assistant_message(s)] if isinstance(s, str) else s for s in steps])


class Provider(ModelProvider):
    """Serves a script under any name. RunConfig.model would change the implicit settings."""

    def __init__(self, *steps: Any) -> None:
        self.model = script(*steps)
        self.asked_for: list[str | None] = []

    def get_model(self, model_name: str | None) -> Model:
        self.asked_for.append(model_name)
        return self.model


async def play(
    agent: Agent[Any],
    input: Any,
    *steps: Any,
    config: Mapping[str, Any] | None = None,
    tools_may_raise: bool = False,
    **run_options: Any,
) -> tuple[RunResult, Sequence[ModelCall]]:
    """Run the agent on a script, whichever model it names. `config` holds RunConfig's fields.

    The SDK hides an exception in a tool from the caller. Unless `tools_may_raise`, it is raised
    again here, so that the learner sees their own line and not a puzzling consequence.
    """
    errors: list[Exception] = []

    def keep(args: ToolErrorFormatterArgs[Any]) -> None:
        if args.error and (not tools_may_raise or type(args.error) is NotImplementedError):
            errors.append(args.error)

    model = script(*steps)
    run_config = RunConfig(**{"model": model, "tool_error_formatter": keep, **(config or {})})
    try:
        result = await Runner.run(agent, input, run_config=run_config, **run_options)
    except ModelBehaviorError:
        if not errors:
            raise
    if errors:
        raise errors[0]
    return result, model.calls


def offered(call: ModelCall) -> list[str]:
    """The names of the tools, then the handoffs, that the model could call."""
    return [tool.name for tool in call.tools] + [handoff.tool_name for handoff in call.handoffs]


def tool_results(call: ModelCall) -> list[Any]:
    """What the model has been told that its tool calls returned."""
    return [item["output"] for item in call.input if item.get("type") == "function_call_output"]
