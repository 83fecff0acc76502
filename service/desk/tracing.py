"""Send the SDK's traces to OpenTelemetry and not to OpenAI: names and times, never words."""

import os
from typing import Any

from agents.tracing import Span, Trace, TracingProcessor, set_trace_provider
from agents.tracing.provider import DefaultTraceProvider
from opentelemetry import trace as otel
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def set_up_tracing() -> None:
    """A new provider has no uploader. With no collector named, nothing is traced at all."""
    provider = DefaultTraceProvider()
    provider.set_disabled(not os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"))
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        collector = TracerProvider(resource=Resource.create({"service.name": "desk"}))
        collector.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        provider.register_processor(ToOpenTelemetry(collector))
    set_trace_provider(provider)


class ToOpenTelemetry(TracingProcessor):
    def __init__(self, provider: TracerProvider) -> None:
        self._provider, self._tracer = provider, provider.get_tracer("desk")
        self._open: dict[str, otel.Span] = {}

    def on_trace_start(self, trace: Trace) -> None:
        self._open[trace.trace_id] = self._tracer.start_span(trace.name)

    def on_trace_end(self, trace: Trace) -> None:
        if started := self._open.pop(trace.trace_id, None):
            started.end()

    def on_span_start(self, span: Span[Any]) -> None:
        # A resumed run continues a trace that has ended, perhaps on another worker.
        parent = self._open.get(span.parent_id or span.trace_id, otel.INVALID_SPAN)
        name = f"{span.span_data.type} {getattr(span.span_data, 'name', '')}".strip()
        self._open[span.span_id] = self._tracer.start_span(name, otel.set_span_in_context(parent))

    def on_span_end(self, span: Span[Any]) -> None:
        if started := self._open.pop(span.span_id, None):
            if span.error:
                started.set_status(otel.StatusCode.ERROR)
            started.end()

    def force_flush(self) -> None:
        self._provider.force_flush()

    def shutdown(self) -> None:
        self._provider.shutdown()
