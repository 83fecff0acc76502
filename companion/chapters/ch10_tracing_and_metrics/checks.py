"""Checkers for chapter 10. Each runs with a fresh trace provider that has no uploader."""

import asyncio
import json
import math
from collections import Counter
from contextlib import suppress
from contextvars import copy_context
from typing import Any, SupportsFloat

from agents import (
    Agent,
    AgentsException,
    GuardrailFunctionOutput,
    InputGuardrail,
    Usage,
    custom_span,
    function_tool,
    set_trace_processors,
    set_tracing_disabled,
    trace,
)
from agents.testing import ModelCall, ModelStep, assistant_message
from openai.types.responses.response_usage import OutputTokensDetails

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.reading.traces import Recorder
from companion.render.messages import Hint, phrase, tr


def _listening(to: Any = None) -> Recorder:
    recorder = Recorder(to)
    set_trace_processors([recorder])
    set_tracing_disabled(False)
    return recorder


def _agent(name: str, **fields: Any) -> Agent[Any]:
    return Agent(name=name, **fields)


def _tool(name: str, result: str | Exception = "done") -> Any:
    async def tool() -> str:
        if isinstance(result, Exception):
            raise result
        return result

    return function_tool(tool, name_override=name)


@exercise("tracing-what-leaks", "predict", PREDICTIONS)
async def what_leaks(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, (True, False))
    hints = {
        "a tool's result": Hint(
            "content-withheld", "In the lesson, what became of the order number?"
        ),
        "the message of a tool's exception": Hint(
            "error-withheld", "Look at the error in the span that the lesson exported."
        ),
        "a guardrail's output_info": Hint(
            "guardrail-fields", 'What can a guardrail span hold? Read source("GuardrailSpanData").'
        ),
        "the agent's name": Hint("name-is-label", "What is an agent's span labelled with?"),
        "group_id": Hint(
            "group-is-label", 'What does a trace itself export? Read source("TraceImpl.export").'
        ),
        "the context": Hint(
            "context-not-traced",
            "The context is for your own code. Does any span have a field for it?",
        ),
    }
    marks = {place: f"ben{number}@example.com" for number, place in enumerate(hints)}
    result, message, info, name, group, context = marks.values()
    heard = _listening()
    clerk = _agent(
        name,
        tools=[_tool("works", result), _tool("fails", ValueError(message))],
        input_guardrails=[InputGuardrail(lambda *_: GuardrailFunctionOutput(info, False))],
    )
    config = {"trace_include_sensitive_data": False, "group_id": group}
    steps = kit.calls("works") + kit.calls("fails"), "Done."
    await kit.play(clerk, "Hi", *steps, config=config, context=context, tools_may_raise=True)
    exported = str([each.export() for each in heard.traces] + [s.export() for s in heard.spans])
    kit.expect_predictions(answer, {key: (marks[key] in exported, hints[key]) for key in hints})


@exercise("tracing-count-spans", "predict", PREDICTIONS)
async def count_spans(answer: dict[str, Any]) -> None:
    heard = _listening()
    clerk = _agent("Clerk", tools=[_agent("Products").as_tool("ask_products", "Ask about stock.")])
    steps = kit.calls("transfer_to_clerk"), kit.calls("ask_products", input="Kettle?"), "14", "Yes."
    with trace("Conversation"):
        await kit.play(_agent("Triage", handoffs=[clerk]), "Is the kettle in stock?", *steps)
        await kit.play(clerk, "Thank you.", "Goodbye.")
    counts = Counter([span.span_data.type for span in heard.spans] + ["traces"] * len(heard.traces))
    hints = {
        "traces": Hint("joins-trace", "What does a run do when a trace is already open?"),
        "task": Hint(
            "task-per-run", "Each run has a task span, and an agent used as a tool is run too."
        ),
        "agent": Hint(
            "agent-spans", "An agent span starts each time an agent takes charge, in any run."
        ),
        "turn": Hint(
            "turn-per-call", "Each model call is a turn, also inside an agent used as a tool."
        ),
        "function": Hint(
            "handoff-span", "Which type of span did the handoff get in the lesson's waterfall?"
        ),
    }
    kit.expect_predictions(answer, {key: (counts[key], hint) for key, hint in hints.items()})


@exercise("tracing-find-tool-span", "find", NAME)
async def find_tool_span(answer: object) -> None:
    kit.trying(tr("watched a run that calls a function tool"))
    with watch() as run:
        await kit.play(_agent("Clerk", tools=[_tool("search")]), "Hi", kit.calls("search"), "Done.")
    kit.expect_function(
        answer,
        run,
        run.callers("function_span"),
        expected=tr("the function that calls function_span"),
        hint=Hint(
            "other-function",
            "Watch a run with a function tool in it, and ask the recording for the callers.",
        ),
    )


@exercise("tracing-crossed-runs", "repair", function_of("emit"))
async def crossed_runs(report_class: Any) -> None:
    emitted: list[tuple[str, list[str]]] = []
    report = report_class(lambda trace_id, failed: emitted.append((trace_id, list(failed))))
    relay = _listening(report)

    @function_tool
    async def stock() -> str:
        with custom_span("read cache") as span:
            span.set_error({"message": "not in the cache", "data": None})
        return "14"

    tools = [_tool("search"), _tool("refund", OSError()), _tool("look_up_order", OSError()), stock]

    async def run(trace_id: str, *steps: Any) -> None:
        with suppress(AgentsException, ConnectionError):
            clerk, config = _agent("Clerk", tools=tools), {"trace_id": trace_id}
            await kit.play(clerk, "Hi", *steps, config=config, tools_may_raise=True)

    def expect(*reports: tuple[str, list[str]], hint: Hint) -> None:
        if relay.errors:
            raise relay.errors[0]
        kit.expect_equal(emitted, list(reports), says=phrase("emit is given {value}"), hint=hint)
        emitted.clear()

    async def another_customer(call: ModelCall) -> list[Any]:
        # With no context of its own, the second run would join the first one's trace.
        second = run("trace_ben", kit.calls("look_up_order"), "Sorry.")
        await asyncio.create_task(second, context=outside.copy())
        return kit.calls("refund")

    outside = copy_context()
    kit.trying(tr("a run whose one tool call succeeds"))
    await run("trace_quiet", kit.calls("search"), "Done.")
    expect(
        ("trace_quiet", []),
        hint=Hint("reported-wrongly", "Report each trace once, with only the calls that failed."),
    )
    kit.trying(tr("a run in which refund fails twice, with another customer's run in between"))
    await run("trace_ada", kit.calls("refund"), ModelStep.respond(another_customer), "Sorry.")
    expect(
        ("trace_ben", ["look_up_order"]),
        ("trace_ada", ["refund", "refund"]),
        hint=Hint(
            "crossed-traces",
            "List every failed call, under its own run. Which trace does each span belong to?",
        ),
    )
    kit.trying(tr("a run whose model raises"))
    await run("trace_chen", ConnectionError())
    expect(
        ("trace_chen", []),
        hint=Hint("any-span-with-error", "Spans of other types have errors too."),
    )
    kit.trying(tr("a run whose tool succeeds, though a custom span inside it has an error"))
    await run("trace_stock", kit.calls("stock"), "Done.")
    expect(
        ("trace_stock", []),
        hint=Hint(
            "any-span-with-name", "Spans of other types have names too. Which type is a tool's?"
        ),
    )
    kit.trying(tr("a later run with a trace id that has already been reported"))
    await run("trace_ada", "Hello.")
    expect(
        ("trace_ada", []),
        hint=Hint("failures-kept", "The earlier failures are still held. Forget them at the end."),
    )
    kit.trying(tr("looked at the report's attributes after every trace had ended"))
    kit.expect(
        "trace_ben" not in repr(vars(report)),
        expected=tr("nothing is kept about a trace that has been reported"),
        got=tr("'trace_ben' is still there"),
        hint=Hint(
            "key-kept", "Even an empty entry for each trace is a memory leak. Remove the key."
        ),
    )


def _spending(step: Any, sent: int, made: int, cached: int = 0, reasoning: int = 0) -> ModelStep:
    usage = Usage(requests=1, input_tokens=sent, output_tokens=made, total_tokens=sent + made)
    usage.input_tokens_details.cached_tokens = cached
    usage.output_tokens_details = OutputTokensDetails(reasoning_tokens=reasoning)
    return ModelStep([assistant_message(step)] if isinstance(step, str) else step, usage)


_BILLS: list[tuple[list[tuple[int, int, int, int]], float, Hint]] = [
    (
        [(1000, 100, 0, 0)],
        0.28,
        Hint("wrong-unit", "The prices are in cents, for a million tokens."),
    ),
    (
        [(1000, 100, 600, 0)],
        0.172,
        Hint("cached-twice", "Cached tokens are a part of input_tokens."),
    ),
    (
        [(1000, 100, 0, 70)],
        0.28,
        Hint("reasoning-twice", "Reasoning tokens are already in output_tokens."),
    ),
    (
        [(60_000, 0, 0, 0)] * 2,
        24,
        Hint("surcharge-on-total", "The surcharge depends on each request, not on the total."),
    ),
    (
        [(100_000, 10, 0, 0)],
        20.008,
        Hint("surcharge-edge", "The surcharge starts above 100,000 input tokens."),
    ),
    (
        [(100_001, 50, 90_000, 0), (1000, 100, 600, 0)],
        7.8524,
        Hint(
            "surcharge-rows",
            "All three prices double, for the long request alone. "
            "Cached tokens count in its length.",
        ),
    ),
    ([(1001, 0, 1, 0)], 0.20002, Hint("rounded", "Do not round: small runs add up.")),
    ([(0, 0, 0, 0)], 0, Hint("no-tokens", "A provider may report no tokens at all.")),
]


@exercise("tracing-cost", "build", function_of("usage"))
async def cost(cost_in_cents: Any) -> None:
    clerk = _agent("Clerk", tools=[_tool("search")])
    for requests, cents, hint in _BILLS:
        kit.trying(
            tr(
                "a run whose requests used (input, output, cached, reasoning) = {requests}",
                requests=requests,
            )
        )
        steps = [_spending(kit.calls("search"), *tokens) for tokens in requests[:-1]]
        result, _ = await kit.play(clerk, "Hi", *steps, _spending("Done.", *requests[-1]))
        got = cost_in_cents(result.context_wrapper.usage)
        kit.expect(
            isinstance(got, SupportsFloat) and math.isclose(got, cents),
            expected=tr("the cost, in cents, is {value}", value=cents),
            got=repr(got),
            hint=hint,
        )


_GOOD, _BAD, _QUIET = (20, 20), (10, 20), (0, 19)
_DAYS: list[tuple[list[tuple[int, int]], float, list[tuple[int, str]], Hint]] = [
    (
        [_BAD, _BAD, _GOOD, _GOOD],
        0.95,
        [(1, "fire"), (3, "resolve")],
        Hint("example", "See the task's example."),
    ),
    (
        [_GOOD] * 3,
        0.95,
        [],
        Hint("resolved-unfired", "Only an alert that is firing can be resolved."),
    ),
    (
        [_BAD, _GOOD, _BAD, _GOOD],
        0.95,
        [],
        Hint("not-in-a-row", "The two bad windows must be in a row."),
    ),
    (
        [_BAD] * 4,
        0.95,
        [(1, "fire")],
        Hint("fires-again", "An alert that is firing does not fire again."),
    ),
    (
        [_BAD, _BAD, _GOOD, _BAD, _BAD, _GOOD],
        0.95,
        [(1, "fire")],
        Hint("resolved-early", "One good window is not enough."),
    ),
    (
        [_QUIET, _QUIET, (0, 0)],
        0.95,
        [],
        Hint("quiet-counted", "Skip a window with fewer than 20 calls."),
    ),
    (
        [_BAD, _QUIET, _BAD, (5, 5), (0, 0), _GOOD, _QUIET, _GOOD],
        0.95,
        [(2, "fire"), (7, "resolve")],
        Hint(
            "quiet-breaks-row",
            "A skipped window neither breaks a row nor adds to it, and it keeps its position.",
        ),
    ),
    (
        [(30, 40)] * 2,
        0.75,
        [],
        Hint("objective-edge", "A share that equals the objective is not below it."),
    ),
    (
        [_GOOD, (97, 100), (97, 100), _GOOD, _GOOD, _BAD, _BAD],
        0.99,
        [(2, "fire"), (4, "resolve"), (6, "fire")],
        Hint(
            "fixed-objective",
            "Use the objective that you are given. A resolved alert can fire again.",
        ),
    ),
]


@exercise("tracing-alerts", "build", function_of("windows", "objective"))
async def alerts(answer: Any) -> None:
    for windows, objective, sent, hint in _DAYS:
        kit.trying(f"alerts({windows}, {objective})")
        kit.expect_equal(
            answer(list(windows), objective), sent, says=phrase("it returns {value}"), hint=hint
        )


@exercise("tracing-log-line", "build", function_of("agent", "session_id", "message", "write"))
async def log_line(serve: Any) -> None:
    set_tracing_disabled(True)
    waiting = asyncio.Event()

    async def never_replies(call: ModelCall) -> Any:
        waiting.set()
        await asyncio.Event().wait()

    kit.trying(tr("a run with a handoff and two tool calls"))
    await _Served(serve, "ada-1", _spending("Shipped.", 400, 7)).expect("Shipped.", 737)
    kit.trying(tr("a run whose model raises ConnectionError on its third call"))
    await _Served(serve, "ben-1", ConnectionError("for ben")).expect(ConnectionError, 330)
    kit.trying(tr("a run that is waiting for its model, while another starts and ends"))
    slow = _Served(serve, "chen-1", ModelStep.respond(never_replies))
    await waiting.wait()
    await _Served(serve, "ada-2", _spending("Packing.", 1, 1)).expect("Packing.", 332)
    kit.trying(tr("cancelled the waiting run"))
    slow.task.cancel()
    await slow.expect(asyncio.CancelledError, 330)
    kit.trying(tr("a run whose model raises ConnectionError on its first call"))
    written: list[str] = []
    with suppress(ConnectionError):
        clerk = _agent("Clerk", model=kit.script(ConnectionError()))
        await serve(clerk, "ben-2", "Hello", written.append)
    line = {"session": "ben-2", "agents": ["Clerk"], "tools": [], "tokens": 0}
    kit.expect_equal(
        list(map(json.loads, written)),
        [line | {"error": "ConnectionError"}],
        says=phrase("the lines written are {value}"),
        hint=Hint("key-missing-early", "Each key needs a value before the first reply has come."),
    )
    await _logs_as_things_start(serve)


async def _logs_as_things_start(serve: Any) -> None:
    kit.trying(tr("a run that is handed over and back, then cancelled while a tool is running"))
    started, written = asyncio.Event(), list[str]()

    @function_tool
    async def search() -> str:
        started.set()
        await asyncio.Event().wait()
        return "found"

    model = kit.script(*map(kit.calls, ("transfer_to_clerk", "transfer_to_triage", "search")))
    clerk = _agent("Clerk", model=model)
    triage = _agent("Triage", tools=[search], handoffs=[clerk], model=model)
    clerk.handoffs.append(triage)
    task = asyncio.create_task(kit.settled(serve(triage, "ada-3", "Hello", written.append)))
    task.add_done_callback(lambda _: started.set())
    await started.wait()
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
    for key, value, hint in (
        (
            "agents",
            ["Triage", "Clerk", "Triage"],
            Hint("agent-listed-once", "List an agent each time that it takes over."),
        ),
        ("tools", ["search"], Hint("tool-at-end", "A call that never finishes has still started.")),
    ):
        got = json.loads(written[0]).get(key) if written else None
        kit.expect_equal(got, value, says=phrase("{key} is {value}", key=key), hint=hint)


class _Served:
    """The learner's `serve`, started on a desk whose third model call is `last`."""

    def __init__(self, serve: Any, session: str, last: Any) -> None:
        self._session, self._written = session, list[Any]()
        transfer, lookups = kit.calls("transfer_to_clerk"), kit.calls("find") + kit.calls("find")
        self._model = kit.script(_spending(transfer, 100, 10), _spending(lookups, 200, 20), last)
        clerk = _agent("Clerk", tools=[_tool("find")], model=self._model)
        triage = _agent("Triage", handoffs=[clerk], model=self._model)
        answer = serve(triage, session, "Where is my order?", self._written.append)
        self.task = asyncio.create_task(kit.settled(answer))

    async def expect(self, ending: str | type[BaseException], tokens: int) -> None:
        returns, raises = phrase("serve returns {value!r}"), phrase("serve raises {error}")
        await asyncio.wait([self.task])
        error = None if isinstance(ending, str) else ending.__name__
        try:
            got = returns(value=self.task.result())
        except (ConnectionError, asyncio.CancelledError) as raised:
            got = raises(error=type(raised).__name__)
        expected = raises(error=error) if error else returns(value=ending)
        hint = Hint("result-or-error-lost", "Return the final output, and let any exception out.")
        kit.expect(got == expected, expected=expected, got=got, hint=hint)
        kit.expect_equal(
            self._model.calls[0].input,
            [{"role": "user", "content": "Where is my order?"}],
            says=phrase("the model is first sent {value}"),
            hint=Hint("other-message", "Run the agent on the message that you are given."),
        )
        self._expect_line(tokens, error)

    def _expect_line(self, tokens: int, error: str | None) -> None:
        hint = Hint(
            "not-written-once", "Write once, in a place that is reached however the run ends."
        )
        kit.expect_equal(
            len(self._written), 1, says=phrase("the number of lines written is {value}"), hint=hint
        )
        line = None
        with suppress(TypeError, ValueError):
            line = json.loads(self._written[0])
        if not isinstance(line, dict):
            kit.fail(
                expected=tr("a string of JSON"),
                got=repr(self._written[0]),
                hint=Hint("not-json", "Use json.dumps."),
            )
        own = Hint(
            "shared-facts", "Collect this as it happens, in an object that no other run shares."
        )
        wanted = {
            "session": (
                self._session,
                Hint("other-session", "Log the session id that you are given."),
            ),
            "agents": (["Triage", "Clerk"], own),
            "tools": (["find", "find"], own),
            "tokens": (
                tokens,
                Hint(
                    "tokens-miscounted",
                    "Count every reply once, even if the run fails later. "
                    "Keep the count in an object that no other run shares.",
                ),
            ),
            "error": (
                error,
                Hint(
                    "error-name", "Log the name of the class. A cancellation is not an Exception."
                ),
            ),
        }
        hint = Hint("other-keys", "Use the task's keys, and no others.")
        kit.expect_equal(
            sorted(line), sorted(wanted), says=phrase("the keys are {value}"), hint=hint
        )
        for key, (value, hint) in wanted.items():
            kit.expect_equal(line[key], value, says=phrase("{key} is {value}", key=key), hint=hint)
