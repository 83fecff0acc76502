"""Turn an exercise and an answer into a verdict."""

import inspect
import traceback
from collections.abc import Iterator
from dataclasses import replace

from agents.testing import UnexpectedModelCall
from openai import OpenAIError

from companion.checking import kit
from companion.checking.blame import crash_key, in_brief, own_lines
from companion.checking.console import contained
from companion.checking.outcomes import STUCK, Verdict, Wrong, failure
from companion.checking.registry import Exercise, lookup
from companion.render.messages import Hint, tr
from companion.render.values import describe
from companion.running.deadline import Overdue, Raised, run_within
from companion.running.offline import offline

_NOT_STARTED = Hint(
    "not-started", "Write your answer in the cell above, run that cell, then run this check again."
)
_BLANK = Hint(
    "blanks-left",
    "Replace each `...`. Write your answer in the cell above, run that cell, then run this check "
    "again.",
)
_REAL_MODEL = Hint(
    "real-model",
    "Your answer tried to use a real model or the network. Checks run offline and nothing was "
    "sent. Use a ScriptedModel, or the model or run config that the task hands you.",
)
_UNSTOPPED = Hint(
    "unstoppable",
    "Look for a loop with no way out, a long sleep, or an await that never ends. It could not be "
    "stopped: restart the kernel if things turn slow.",
)


def judge(exercise_id: str, answer: object) -> Verdict:
    """Raises only for an unknown id. Records nothing and prints nothing."""
    exercise = lookup(exercise_id)
    return replace(_judge(exercise, answer), exercise=exercise.id)


def _judge(exercise: Exercise, answer: object) -> Verdict:
    if _has_blank(answer):
        return failure("unattempted", _BLANK)
    if not exercise.takes.accepts(answer):
        hint = Hint("wrong-kind", "The answer is of the wrong kind.")
        return Wrong(exercise.takes.description(), _kind_of(answer), hint).verdict
    with kit.trial() as tried, contained() as output, offline() as hosts:
        verdict = _run(exercise, answer)
    if hosts:
        got = tr("a request for {host}", host=hosts[0])
        verdict = failure("wrong", _REAL_MODEL, (tr("Got"), got))
    # Where the learner wrote no code, the output is the SDK's, and may give the answer away.
    if exercise.runs_learners_code:
        # A failure follows the output, and must still be on the screen.
        most_lines = None if verdict.outcome == "passed" else 10
        verdict = replace(verdict, printed=output.start(most_lines))
    if verdict.outcome in ("passed", "unattempted"):
        return verdict
    return replace(verdict, details=((tr("Tried"), tried[-1]), *verdict.details))


def _run(exercise: Exercise, answer: object) -> Verdict:
    try:
        run_within(exercise.seconds, lambda: exercise.checker(answer))
    except Overdue as overdue:
        return failure(
            "timed_out",
            STUCK if overdue.stopped else _UNSTOPPED,
            (tr("Got"), tr("no result after {seconds:g} seconds", seconds=exercise.seconds)),
            (tr("Stuck at"), own_lines(overdue.stack)),
        )
    except Raised as raised:
        return _explain(raised.error)
    return Verdict("", "passed")


def _explain(error: BaseException) -> Verdict:
    chain = list(_causes(error))
    for cause in chain:
        if isinstance(cause, Wrong):
            return cause.verdict
        if isinstance(cause, NotImplementedError) and not cause.args and _where(cause):
            return failure("unattempted", _NOT_STARTED)
        if type(cause) is OpenAIError and "OPENAI_API_KEY" in str(cause):
            return failure("wrong", _REAL_MODEL, (tr("Got"), tr("a model that needs an API key")))
    got = "".join(traceback.format_exception_only(error)).strip()
    where = next(filter(None, map(_where, chain)), "")
    name = type(error).__name__
    if isinstance(error, SystemExit):
        advice = tr("Your answer called exit(). Return a value or raise an exception instead.")
    elif isinstance(error, UnexpectedModelCall):
        advice = tr("The model was called more often than its script allows.")
    elif where:
        advice = tr("{error} was raised while your code was running.", error=name)
    else:
        advice = tr("{error} was raised while your answer was being used.", error=name)
    details = ((tr("Got"), got), (tr("Where"), where))
    return Verdict(
        "", "crashed", advice, details, mistake=crash_key(chain[-1]), error=in_brief(chain[-1])
    )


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
        parameters = ", ".join(inspect.signature(answer).parameters)
        return tr("a function that takes ({parameters})", parameters=parameters)
    return "None" if answer is None else f"{type(answer).__name__}: {describe(answer)}"
