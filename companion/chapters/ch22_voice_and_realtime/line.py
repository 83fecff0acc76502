"""A scripted realtime call that a checker drives one event at a time."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from agents import realtime
from agents.realtime import RealtimeAgent, RealtimeRunner, RealtimeSession
from agents.realtime.testing import ScriptedRealtimeModel

Loop = Callable[[RealtimeSession, "Line"], Awaitable[object]]


async def _listen(session: RealtimeSession, line: "Line") -> None:
    async for event in session:
        if isinstance(event, realtime.RealtimeGuardrailTripped):
            line.trips += event.guardrail_results


class Line:
    """The model's end of a call, and the speaker at the caller's end."""

    def __init__(self, session: RealtimeSession, model: ScriptedRealtimeModel, loop: Loop) -> None:
        self.heard: list[str] = []
        self.trips: list[Any] = []
        self._model = model
        self._numbers = count(1)
        self.loop = asyncio.ensure_future(loop(session, self))

    def play(self, data: object) -> None:
        self.heard.append(f"play({data!r})")

    def clear(self) -> None:
        self.heard.append("clear()")

    def report(self, error: object) -> None:
        self.heard.append(f"report({error!r})")

    async def emit(self, *events: realtime.RealtimeModelEvent) -> None:
        """Send the events, and let everything that can now run do so."""
        await self._model.emit(*events)
        for _ in range(100):
            await asyncio.sleep(0)
        self._raise_if_crashed()

    async def say(self, *pieces: str) -> None:
        id = f"reply_{next(self._numbers)}"
        events: list[realtime.RealtimeModelEvent] = []
        for piece in pieces:
            events.append(realtime.RealtimeModelTranscriptDeltaEvent(id, piece, id))
            events.append(realtime.RealtimeModelAudioEvent(piece.encode(), id, id, 0))
        await self.emit(
            realtime.RealtimeModelTurnStartedEvent(response_id=id),
            *events,
            realtime.RealtimeModelAudioDoneEvent(id, 0),
            realtime.RealtimeModelTurnEndedEvent(response_id=id),
        )

    async def ask(self, tool: str, **arguments: object) -> None:
        id = f"call_{next(self._numbers)}"
        await self.emit(realtime.RealtimeModelToolCallEvent(tool, id, json.dumps(arguments)))

    async def hang_up(self) -> None:
        await self.emit(realtime.RealtimeModelEndOfStreamEvent())

    async def until(self, happened: Callable[[], object]) -> None:
        """Give timers a chance to fire. Counting the waits allows for a busy machine."""
        for _ in range(50):
            if happened():
                break
            await asyncio.sleep(0.01)
        self._raise_if_crashed()

    @property
    def tool_outputs(self) -> list[str]:
        sent = self._model.sent_events
        return [e.output for e in sent if isinstance(e, realtime.RealtimeModelSendToolOutput)]

    def _raise_if_crashed(self) -> None:
        if self.loop.done():
            self.loop.result()


@asynccontextmanager
async def call(
    agent: RealtimeAgent[Any], loop: Loop = _listen, context: object = None
) -> AsyncIterator[Line]:
    """An open call, whose events `loop` reads."""
    model = ScriptedRealtimeModel(strict=False)
    async with await RealtimeRunner(agent, model=model).run(context=context) as session:
        line = Line(session, model, loop)
        try:
            yield line
        finally:
            line.loop.cancel()
