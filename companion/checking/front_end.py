"""Show a verdict to a person, while strict nbval goes on seeing only its text.

nbval compares a cell's streams, text and HTML with the saved ones, and passes over tracebacks, PNG
and widgets. So colour and notices travel in those.
"""

import sys
from typing import Any

from companion.checking.outcomes import CheckFailed, Verdict
from companion.course.whereabouts import shell
from companion.render import TINT, Note

GREEN_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGPQW+AMAAIRARK0QUTlAAAAAElFTkSuQmCC"
)
"""Drawn as a bar above a pass. In JupyterLab, the course's plugin makes a block of the two."""


def attended() -> bool:
    """Whether an editor ran this cell. Editors say which cell it is; nbval and nbclient do not."""
    if sys.platform == "emscripten":
        return True
    request = getattr(shell(), "parent_header", None) or {}
    return "cellId" in request.get("metadata", {})


def notice(sentence: str) -> None:
    if not hasattr(shell(), "kernel"):
        print(sentence, file=sys.stderr)
        return
    import ipywidgets

    style = f"background:{TINT};padding:2px 10px"
    widget = ipywidgets.HTML(f'<div style="{style}">{Note(sentence)._repr_html_()}</div>')
    _display({kind: form for kind, form in widget._repr_mimebundle_().items() if "widget" in kind})


def announce(verdict: Verdict) -> None:
    """Print a pass, and raise anything else."""
    if verdict.outcome != "passed":
        raise CheckFailed(verdict, coloured=attended())
    if attended():
        _display({"image/png": GREEN_PIXEL}, {"image/png": {"width": 320, "height": 6}})
    print(verdict.message)


def _display(data: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
    shell().display_pub.publish(data, metadata or {})
