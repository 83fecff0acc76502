"""Keep the traces and spans that runs make, and send them nowhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agents import Span, Trace, TracingProcessor
from agents.tracing import get_trace_provider, set_trace_provider
from agents.tracing.provider import DefaultTraceProvider


class Recorder(TracingProcessor):
    """`spans` are in the order that they began.

    It passes what it hears on `to` another processor, and notes the `errors` that it raises, which
    the SDK would swallow.
    """

    def __init__(self, to: TracingProcessor | None = None) -> None:
        self.traces: list[Trace] = []
        self.spans: list[Span[Any]] = []
        self.errors: list[Exception] = []
        self._to = to

    def on_trace_start(self, trace: Trace) -> None:
        self.traces.append(trace)
        self._pass_on("on_trace_start", trace)

    def on_trace_end(self, trace: Trace) -> None:
        self._pass_on("on_trace_end", trace)

    def on_span_start(self, span: Span[Any]) -> None:
        self.spans.append(span)
        self._pass_on("on_span_start", span)

    def on_span_end(self, span: Span[Any]) -> None:
        self._pass_on("on_span_end", span)

    def shutdown(self) -> None: ...
    def force_flush(self) -> None: ...

    def of(self, kind: str) -> list[Any]:
        """The data of the spans of one kind, such as "agent", in the order they began."""
        return [span.span_data for span in self.spans if span.span_data.type == kind]

    def _pass_on(self, method: str, item: object) -> None:
        try:
            if self._to is not None:
                getattr(self._to, method)(item)
        except Exception as error:
            self.errors.append(error)


@contextmanager
def recording() -> Iterator[Recorder]:
    """Turns tracing on for the block, with no processor but the one that it yields."""
    recorder, provider, before = Recorder(), DefaultTraceProvider(), get_trace_provider()
    provider.set_disabled(False)
    provider.set_processors([recorder])
    set_trace_provider(provider)
    try:
        yield recorder
    finally:
        set_trace_provider(before)
