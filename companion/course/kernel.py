"""Make a notebook's kernel behave as the lessons say, whatever shell it was started from."""

from agents.tracing import set_trace_provider
from agents.tracing.provider import DefaultTraceProvider


def set_up() -> None:
    """Turn tracing off and take away its uploader, so that no later cell can send a trace.

    It is for the course's notebooks. In your own project, call `agents.set_tracing_disabled`.
    """
    provider = DefaultTraceProvider()
    provider.set_disabled(True)
    set_trace_provider(provider)
