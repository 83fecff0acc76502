"""Tools for reading the OpenAI Agents SDK, watching it run, and checking the course's exercises.

Each name is imported on first use, so that commands which do not need the SDK do not wait for it.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "source": "reading.excerpt",
    "watch": "reading.recording",
    "check": "checking.notebook",
    "solution": "checking.notebook",
    "explain_schema": "schema",
    "audit": "auditing",
    "real_model": "live",
    "show_fields": "views.fields",
    "show_requests": "views.requests",
    "show_sharing": "views.sharing",
    "show_graph": "views.graph",
    "show_timeline": "views.timeline",
    "show_spans": "views.spans",
    "explore_fields": "widgets.fields",
    "explore_instructions": "widgets.instructions",
    "explore_schema": "widgets.schema",
    "explore_clone": "widgets.clone",
    "explore_guardrails": "widgets.guardrails",
    "explore_run": "widgets.stepper",
    "chat": "widgets.desk_chat",
    "quiz": "widgets.myth_quiz",
    "board": "widgets.class_board",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'companion' has no attribute {name!r}")
    import_module("companion.sdk_version").notice_once()
    return getattr(import_module(f"companion.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
