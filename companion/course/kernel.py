"""Make a notebook's kernel behave as the lessons say, whatever shell it was started from."""

from agents.tracing import set_trace_provider
from agents.tracing.provider import DefaultTraceProvider

from companion.course.whereabouts import present_workspace
from companion.course.workspace import speak_as
from companion.reading import sdk_private
from companion.running import shell


def set_up() -> None:
    """Turn tracing off and take away its uploader, so that no later cell can send a trace.

    The shell's `OPENAI_*`, proxy and certificate variables then apply to `real_model()` only.
    Messages are in the workspace's language.
    It is for the course's notebooks. In your own project, call `agents.set_tracing_disabled`.
    """
    shell.set_aside({**shell.neutral(), shell.KEY: None})
    speak_as(present_workspace())
    sdk_private.redact_by_default()
    keep_traces_here(disabled=True)


def keep_traces_here(*, disabled: bool = False) -> None:
    """From now on a trace goes only to the processors that a cell adds."""
    provider = DefaultTraceProvider()
    provider.set_disabled(disabled)
    set_trace_provider(provider)
