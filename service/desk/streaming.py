"""Pass a run's progress on to the customer, without text that the output guardrail would stop."""

import re
from collections.abc import Callable
from typing import Any

from agents import RunResultStreaming

from desk import domain

Emit = Callable[[dict[str, Any]], None]
_WHOLE_SENTENCES = re.compile(r"(?s).*(?:[.!?]\s|[。！？\n])")


class Sentences:
    """Holds text back until a sentence ends, and lets it go only if the reply so far is allowed.

    An output guardrail sees a reply when it is complete. By then a stream has delivered it.
    """

    def __init__(self) -> None:
        self._text, self._sent = "", 0

    def release(self, delta: str) -> str:
        self._text += delta
        whole = _WHOLE_SENTENCES.match(self._text, self._sent)
        if not whole or domain.is_forbidden(self._text):
            return ""
        self._sent = whole.end()
        return whole[0]


async def relay(result: RunResultStreaming, emit: Emit) -> None:
    sentences = Sentences()
    async for event in result.stream_events():
        if event.type == "agent_updated_stream_event":
            sentences = Sentences()
            emit({"type": "agent", "name": event.new_agent.name})
        elif event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            text = sentences.release(event.data.delta)
            if text:
                emit({"type": "text", "text": text})
