"""Turn an exercise and an answer into a verdict."""

import dataclasses
import inspect
import traceback
from collections.abc import Iterator

from agents.testing import UnexpectedModelCall
from openai import OpenAIError

from companion.checking import kit
from companion.checking.blame import own_lines
from companion.checking.console import contained
from companion.checking.deadline import Overdue, Raised, run_within
from companion.checking.offline import offline
from companion.checking.outcomes import STUCK, Outcome, Verdict, Wrong
from companion.checking.registry import Exercise, lookup
from companion.views.describe import describe

_Finding = tuple[Outcome, str, dict[str, str]]
_NOT_STARTED = "Write your answer in the cell above, run that cell, then run this check again."
_REAL_MODEL = (
    "Your answer tried to use a real model or the network. Checks run offline and nothing was "
    "sent. Use a ScriptedModel, or the model or run config that the task hands you."
)


def judge(exercise_id: str, answer: object) -> Verdict:
    """Raises only for an unknown id. Records nothing and prints nothing."""
    exercise = lookup(exercise_id)
    if _has_blank(answer):
        return Verdict(exercise.id, "unattempted", f"Replace each `...`. {_NOT_STARTED}")
    if not exercise.takes.accepts(answer):
        details = (("Expected", exercise.takes.description), ("Got", _kind_of(answer)))
        return Verdict(exercise.id, "wrong", "The answer is of the wrong kind.", details)
    with kit.trial() as tried, contained() as output, offline() as hosts:
        outcome, advice, facts = _run(exercise, answer)
    if hosts:
        outcome, advice, facts = "wrong", _REAL_MODEL, {"Got": f"a request for {hosts[0]}"}
    # Where the learner wrote no code, the output is the SDK's, and may give the answer away.
    printed = output.getvalue() if exercise.runs_learners_code else ""
    verdict = Verdict(exercise.id, outcome, advice, printed=printed)
    if outcome in ("passed", "unattempted"):
        return verdict
    return dataclasses.replace(verdict, details=(("Tried", tried[-1]), *facts.items()))


def _run(exercise: Exercise, answer: object) -> _Finding:
    try:
        run_within(exercise.seconds, lambda: exercise.checker(answer))
    except Overdue as overdue:
        advice = STUCK
        if not overdue.stopped:
            advice += " It could not be stopped: restart the kernel if things turn slow."
        got = f"no result after {exercise.seconds:g} seconds"
        return "timed_out", advice, {"Got": got, "Stuck at": own_lines(overdue.stack)}
    except Raised as raised:
        return _explain(raised.error)
    return "passed", "", {}


def _explain(error: BaseException) -> _Finding:
    chain = list(_causes(error))
    for cause in chain:
        if isinstance(cause, Wrong):
            return "wrong", cause.hint, {"Expected": cause.expected, "Got": cause.got}
        if isinstance(cause, NotImplementedError) and not cause.args and _where(cause):
            return "unattempted", _NOT_STARTED, {}
        if type(cause) is OpenAIError and "OPENAI_API_KEY" in str(cause):
            return "wrong", _REAL_MODEL, {"Got": "a model that needs an API key"}
    got = "".join(traceback.format_exception_only(error)).strip()
    where = next(filter(None, map(_where, chain)), "")
    if isinstance(error, SystemExit):
        advice = "Your answer called exit(). Return a value or raise an exception instead."
    elif isinstance(error, UnexpectedModelCall):
        advice = "The model was called more often than its script allows."
    elif where:
        advice = f"{type(error).__name__} was raised while your code was running."
    else:
        advice = f"{type(error).__name__} was raised while your answer was being used."
    return "crashed", advice, {"Got": got, "Where": where}


def _where(error: BaseException) -> str:
    return own_lines(traceback.extract_tb(error.__traceback__))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The SDK wraps a tool's exception in one of its own."""
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _has_blank(answer: object) -> bool:
    values = answer.values() if isinstance(answer, dict) else [answer]
    parts = answer if isinstance(answer, list | tuple) else values
    return any(part is ... for part in parts)


def _kind_of(answer: object) -> str:
    if inspect.isfunction(answer):
        return f"a function that takes ({', '.join(inspect.signature(answer).parameters)})"
    return "None" if answer is None else f"{type(answer).__name__}: {describe(answer)}"
