"""Tell what happened in the watched runs, in order, from the landmarks that they passed."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agents import RunState
from agents.testing import ModelCall
from agents.tracing.model_tracing import get_model_tracing_impl

from companion.reading.visits import Landmark, Raised, Site
from companion.render.values import text_of

Party = Literal["You", "Runner", "Model", "Your code"]
_GUARDRAILS = {
    "InputGuardrail.run": "input guardrail",
    "OutputGuardrail.run": "output guardrail",
    "ToolInputGuardrail.run": "tool input guardrail",
    "ToolOutputGuardrail.run": "tool output guardrail",
}
_VERDICTS = {"allow": "passed", "reject_content": "rejected", "raise_exception": "tripped"}


@dataclass(frozen=True)
class Event:
    run: int
    """Counted from 1. An agent that is used as a tool makes a run of its own."""
    sender: Party
    receiver: Party
    text: str
    site: Site
    turn: int
    request: ModelCall | None
    """The latest request of this run, sent on `turn`."""


_Told = tuple[int, Party, Party, str, Site]


def events_of(landmarks: Sequence[Landmark], raised: Raised) -> list[Event]:
    parts: dict[Landmark, list[Landmark]] = {each: [] for each in landmarks if each.role == "run"}
    for each in landmarks:
        if each.role != "run" and (run := each.within("run")) in parts:
            parts[run].append(each)
    consumers = {id(each.arguments["self"]): each for each in landmarks if each.role == "consumer"}
    timed: list[tuple[int, Event]] = []
    for number, (run, inside) in enumerate(parts.items(), 1):
        consumer = consumers.get(id(run.arguments.get("streamed_result")))
        timed += _Run(run, inside, consumer, raised).events(number)
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


class _Run:
    def __init__(
        self, run: Landmark, inside: list[Landmark], consumer: Landmark | None, raised: Raised
    ) -> None:
        self._run, self._inside, self._consumer, self._raised = run, inside, consumer, raised
        self._stream = run.arguments.get("streamed_result")
        self._caller: Party = "Your code" if run.within("run") else "You"
        turns = (each for each in inside if each.role == "turn")
        self._turns: dict[Landmark | None, int] = {each: n for n, each in enumerate(turns, 1)}
        self._attempts = Counter[int]()

    def events(self, number: int) -> Iterator[tuple[int, Event]]:
        told = [self._start(), *(t for each in self._inside for t in self._tell(each)), self._end()]
        requests = {each.began: each for each in self._inside if each.role == "request"}
        turn, request = 0, None
        for tick, sender, receiver, text, site in sorted(told, key=lambda each: each[0]):
            if sent := requests.get(tick):
                turn, request = self._turns[sent.within("turn")], self._request(sent)
            yield tick, Event(number, sender, receiver, text, site, turn, request)

    def _start(self) -> _Told:
        given = self._run.arguments
        state = given.get("run_state") if given.get("is_resumed_state") else given.get("input")
        name = getattr(given["starting_agent"], "name", "something that is not an agent")
        said = given.get("input", given.get("starting_input"))
        text = "resume" if isinstance(state, RunState) else f"run {name}: {_input(said)}"
        streamed = "streamed " if self._stream else ""
        return self._run.began, self._caller, "Runner", streamed + text, self._run.called_at

    def _tell(self, call: Landmark) -> Iterator[_Told]:
        given = call.arguments
        match call.role:
            # An attempt raises when a tripwire has stopped it before anything was sent.
            case "request" if call.error is None:
                yield call.began, "Runner", "Model", self._asked(call), call.site
            case "reply" if call.within("turn", "decision") in self._turns:
                said = "; ".join(map(_output_item, given["response"].output))
                yield call.began, "Model", "Runner", said or "an empty reply", call.called_at
            case "tool":
                name = given["function_tool"].name
                asked = f"{name}({given['arguments']})"
                yield call.began, "Runner", "Your code", asked, call.called_at
                if call.ended:
                    yield call.ended, "Your code", "Runner", _tool_result(name, call), call.site
            case "guardrail":
                name = given["self"].get_name()
                asked = f"{_GUARDRAILS[call.site.address[1]]} {name}"
                yield call.began, "Runner", "Your code", asked, call.called_at
                if call.ended:
                    verdict = f"{name} {_verdict(call)}"
                    yield call.ended, "Your code", "Runner", verdict, call.called_at
            case "decision" if call.result:
                yield call.ended, "Runner", "Runner", _next_step(call.result.next_step), call.site
            case "handler" if call.ended and call.error is None:
                output = f"handler gave {_text(call.result.final_output)}" if call.result else ""
                text = f"{given['error_kind']}: {output or 'not handled'}"
                yield call.ended, "Runner", "Runner", text, call.called_at

    def _asked(self, call: Landmark) -> str:
        turn = call.within("turn")
        assert turn
        number, size = self._turns[turn], len(call.arguments["input"])
        self._attempts[number] += 1
        again = f", attempt {self._attempts[number]}" if self._attempts[number] > 1 else ""
        name = turn.arguments["bindings"].public_agent.name
        return f"turn {number}{again}, {name}: {size} item{'' if size == 1 else 's'}"

    def _request(self, call: Landmark) -> ModelCall:
        given, config = call.arguments, call.arguments["run_config"]
        return ModelCall(
            system_instructions=given["filtered"].instructions,
            input=given["input"],
            model_settings=given["model_settings"],
            tools=given["all_tools"],
            output_schema=given["output_schema"],
            handoffs=given["handoffs"],
            tracing=get_model_tracing_impl(
                config.tracing_disabled, config.trace_include_sensitive_data
            ),
            previous_response_id=given["previous_response_id"],
            conversation_id=given["conversation_id"],
            prompt=given["prompt_config"],
            streamed=bool(self._stream),
        )

    def _end(self) -> _Told:
        run = self._run
        # A streamed run hands its exception to whoever is reading the stream.
        ends = [each for each in (self._consumer, run) if each and each.ended]
        if not ends:
            last = max(max(each.began, each.ended) for each in [run, *self._inside])
            return last, "Runner", "Runner", "still running when the watch ended", run.site
        tick = max(each.ended for each in ends)
        if errors := [each.error for each in ends if each.error is not None]:
            site = self._raised[id(errors[0])][1]
            return tick, "Runner", self._caller, _failure(errors[0]), site
        result = self._stream or run.result
        sites = [run.site, *(each.called_at for each in self._inside if each.role == "finish")]
        if result.interruptions:
            text = "paused, waiting for approval"
        elif result.final_output is None:
            text = "ended with no final output"
        else:
            text = f"final output: {_text(result.final_output)}"
        return tick, "Runner", self._caller, text, sites[-1]


def _input(given: Any) -> str:
    return f"a list of {len(given)}" if isinstance(given, list) else _text(given)


def _output_item(item: Any) -> str:
    if item.type == "function_call":
        return f"call {item.name}"
    if item.type == "message":
        return text_of(item.model_dump(warnings=False)["content"])
    return f"{item.type} item"


def _tool_result(name: str, call: Landmark) -> str:
    if call.error is not None:
        return f"{name} {_failure(call.error)}"
    verb = "failed" if call.result.is_sdk_generated_error else "gave"
    return f"{name} {verb}: {_text(call.result.output)}"


def _verdict(call: Landmark) -> str:
    if call.error is not None:
        return _failure(call.error)
    if behavior := getattr(call.result, "behavior", None):
        return f"{_VERDICTS[behavior['type']]}: {behavior.get('message', '')}".removesuffix(": ")
    tripped = getattr(getattr(call.result, "output", None), "tripwire_triggered", None)
    return "gave no verdict" if tripped is None else "tripped" if tripped else "passed"


def _next_step(step: Any) -> str:
    name = type(step).__name__
    return f"{name} to {step.new_agent.name}" if name == "NextStepHandoff" else name


def _failure(error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return "was cancelled"
    return f"raised {type(error).__name__}: {_text(error)}".removesuffix(": ")


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"a {type(value).__name__} that cannot be printed"
