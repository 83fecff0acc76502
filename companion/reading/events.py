"""Tell what happened in the watched runs, in order, from the landmarks that they passed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from agents import RunState
from agents.testing import ModelCall
from agents.tracing.model_tracing import get_model_tracing_impl

from companion.reading import wording
from companion.reading.landmarks import LANDMARKS, SdkMoved, verify
from companion.reading.visits import Landmark, Raised, Site
from companion.render.messages import tr


class Party(Enum):
    """Who sends or receives an event. `str` gives the name in the reader's language."""

    YOU = auto()
    RUNNER = auto()
    MODEL = auto()
    CODE = auto()

    def __str__(self) -> str:
        names = tr("You"), tr("Runner"), tr("Model"), tr("Your code")
        return dict(zip(Party, names, strict=True))[self]


YOU, RUNNER, MODEL, CODE = Party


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
    """Raises SdkMoved if the SDK no longer has the shape that the events are read from."""
    verify()
    try:
        return _events_of(landmarks, raised)
    except (AttributeError, KeyError) as error:
        raise SdkMoved([repr(error)]) from error


def _events_of(landmarks: Sequence[Landmark], raised: Raised) -> list[Event]:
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
        self._caller = CODE if run.within("run") else YOU
        turns = (each for each in inside if each.role == "turn")
        self._turns: dict[Landmark | None, int] = {each: n for n, each in enumerate(turns, 1)}
        self._attempts = Counter[int]()

    def events(self, number: int) -> Iterator[tuple[int, Event]]:
        self._expect_every_part()
        told = [self._start(), *(t for each in self._inside for t in self._tell(each)), self._end()]
        requests = {each.began: each for each in self._inside if each.role == "request"}
        turn, request = 0, None
        for tick, sender, receiver, text, site in sorted(told, key=lambda each: each[0]):
            if sent := requests.get(tick):
                turn, request = self._turns[sent.within("turn")], self._request(sent)
            yield tick, Event(number, sender, receiver, text, site, turn, request)

    def _expect_every_part(self) -> None:
        """A landmark can still be defined, and no longer be on the way to the model."""
        seen, result = {each.role for each in self._inside}, self._stream or self._run.result
        replies = [each for each in self._inside if each.role == "reply"]
        needed = {"request"} if any(self._is_fresh(each) for each in replies) else set()
        answered = self._run.ended and result and result.final_output is not None
        if answered and not self._resumed and "handler" not in seen:
            needed = {"turn", "request", "reply", "decision"}
        if missing := needed - seen:
            raise SdkMoved([name for name, mark in LANDMARKS.items() if mark.role in missing])

    def _is_fresh(self, reply: Landmark) -> bool:
        """A resumed run reads its last reply again, inside a decision."""
        return reply.within("turn", "decision") in self._turns

    @property
    def _resumed(self) -> bool:
        given = self._run.arguments
        return bool(given.get("is_resumed_state")) or isinstance(given.get("input"), RunState)

    def _start(self) -> _Told:
        given, streamed = self._run.arguments, bool(self._stream)
        if self._resumed:
            text = tr("streamed resume") if streamed else tr("resume")
        else:
            said = given["starting_input" if streamed else "input"]
            text = wording.start(given["starting_agent"], said, streamed)
        return self._run.began, self._caller, RUNNER, text, self._run.called_at

    def _tell(self, call: Landmark) -> Iterator[_Told]:
        given = call.arguments
        match call.role:
            # An attempt raises when a tripwire has stopped it before anything was sent.
            case "request" if call.error is None:
                yield call.began, RUNNER, MODEL, self._asked(call), call.site
            case "reply" if self._is_fresh(call):
                yield call.began, MODEL, RUNNER, wording.reply(given["response"]), call.called_at
            case "tool" | "action":
                name, arguments = wording.tool_call(call)
                yield call.began, RUNNER, CODE, f"{name}({arguments})", call.called_at
                if call.ended:
                    yield call.ended, CODE, RUNNER, wording.tool_result(name, call), call.site
            case "guardrail":
                yield call.began, RUNNER, CODE, wording.guardrail(call), call.called_at
                if call.ended:
                    yield call.ended, CODE, RUNNER, wording.verdict(call), call.called_at
            case "decision" if call.result:
                yield call.ended, RUNNER, RUNNER, wording.step(call.result.next_step), call.site
            case "handler" if call.ended and call.error is None:
                yield call.ended, RUNNER, RUNNER, wording.handled(call), call.called_at

    def _asked(self, call: Landmark) -> str:
        turn = call.within("turn")
        assert turn
        number, name = self._turns[turn], turn.arguments["bindings"].public_agent.name
        self._attempts[number] += 1
        return wording.request(number, self._attempts[number], name, len(call.arguments["input"]))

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
            return last, RUNNER, RUNNER, tr("still running when the watch ended"), run.site
        tick = max(each.ended for each in ends)
        if errors := [each.error for each in ends if each.error is not None]:
            site = self._raised[id(errors[0])][1]
            return tick, RUNNER, self._caller, wording.failure(errors[0]), site
        result = self._stream or run.result
        sites = [run.site, *(each.called_at for each in self._inside if each.role == "finish")]
        return tick, RUNNER, self._caller, wording.ending(result), sites[-1]
