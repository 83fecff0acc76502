"""The words that checkers are written in."""

import inspect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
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


def fail(*, expected: str, got: str, hint: str) -> NoReturn:
    """`hint` says where to look. It gives no answer and quotes nothing of the learner's."""
    # Leaving off `.final_output` is a common slip, and a result's repr runs to pages.
    raise Wrong(expected, re.sub(r"(?s)\b(RunResult\w*)\(input=.*", r"\1(...)", got), hint)


def expect(condition: object, *, expected: str, got: str, hint: str) -> None:
    if not condition:
        fail(expected=expected, got=got, hint=hint)


def expect_equal(got: object, expected: object, *, what: str, hint: str) -> None:
    """`what` leads into either value: "the model is offered"."""
    expect(got == expected, expected=f"{what} {expected!r}", got=f"{what} {got!r}", hint=hint)


def expect_instance(value: object, cls: type, *, what: str) -> None:
    """`what` names the value: "what make_manager returns"."""
    expect(
        isinstance(value, cls),
        expected=f"{what} is of type {cls.__name__}",
        got="None" if value is None else type(value).__name__,
        hint="Is a `return` missing?" if value is None else "Read what the task asks for again.",
    )


def expect_choices(answer: Mapping[Any, Any], choices: Sequence[Any]) -> None:
    """Tell a slip of the pen from a wrong prediction."""
    for key, value in answer.items():
        expect(
            value in choices,
            expected=f"one of {', '.join(map(repr, choices))}",
            got=f"{value!r} for {key!r}",
            hint="Use the values that the task lists.",
        )


def expect_predictions(answer: Mapping[Any, Any], truth: Mapping[str, tuple[Any, str]]) -> None:
    """`truth` has, for each key, what the SDK just did and a hint. The values are not revealed."""
    expect(
        set(answer) == set(truth),
        expected=f"the keys {list(truth)}",
        got=f"the keys {list(answer)}",
        hint="Keep the starter's keys and change only the values.",
    )
    wrong = [key for key, (value, _) in truth.items() if answer[key] != value]
    if wrong:
        trying(f"ran the SDK: {len(truth) - len(wrong)} of your {len(truth)} predictions hold")
        fail(
            expected="",
            got=f"you said {answer[wrong[0]]!r} for {wrong[0]!r}, and the SDK did otherwise",
            hint=truth[wrong[0]][1],
        )


def expect_function(
    answer: object, run: Recording, right: Collection[str], *, expected: str, hint: str
) -> None:
    """`right` holds the names that the watched run bears out. `expected` describes them."""
    try:
        symbol = run.find(answer)
    except SourceNotFound as error:
        fail(expected=expected, got=str(error), hint="Give a name that `source` accepts.")
    ran = run.times(f"{symbol.module}:{symbol.name}")
    got = (
        f"{symbol.name}, which {'ran, but is not the one' if ran else 'was not called in that run'}"
    )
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
