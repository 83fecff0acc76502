"""Draw a watched run as a sequence diagram."""

import textwrap

from companion.reading.events import Event
from companion.reading.recording import Recording, recorded_events
from companion.render import Diagram, mermaid_text
from companion.render.text import one_line

_MOST_EVENTS = 200
# Four lanes, however many agents and tools there are, so that the picture fits a notebook's width.
_LANES = {"You": "You", "Runner": "Runner", "Model": "Model", "Your code": "Code"}
# The dark theme's own notes are grey on grey.
_OPENING = """%%{init: {
    "sequence": {"mirrorActors": false, "width": 100, "actorMargin": 20},
    "themeVariables": {"noteBkgColor": "#fff5ad", "noteTextColor": "#222"}
}}%%
sequenceDiagram
    participant You
    participant Runner
    participant Model
    participant Code as Your code"""


def show_timeline(run: Recording) -> Diagram:
    """Of more than 200 events, the middle ones are left out. `explore_run` walks them all."""
    events = recorded_events(run, "show_timeline")
    several = any(event.run > 1 for event in events)
    arrows = [_arrow(event, label(event, several)) for event in events]
    lines = [f"{route(event)}: {one_line(label(event, several), 200)}" for event in events]
    if (extra := len(events) - _MOST_EVENTS) > 0:
        middle, gap = slice(_MOST_EVENTS // 2, -_MOST_EVENTS // 2), f"{extra:,} events left out"
        arrows[middle], lines[middle] = [f"Note over You,Code: {gap}"], [gap]
    return Diagram("\n    ".join([_OPENING, *arrows]), "\n".join(lines))


def route(event: Event) -> str:
    return event.sender if event.sender == event.receiver else f"{event.sender} to {event.receiver}"


def label(event: Event, several_runs: bool) -> str:
    return f"[{event.run}] {event.text}" if several_runs else event.text


def _arrow(event: Event, text: str) -> str:
    words = "<br/>".join(map(mermaid_text, textwrap.wrap(one_line(text, 110), 32) or [""]))
    sender, receiver = _LANES[event.sender], _LANES[event.receiver]
    if sender == receiver:
        return f"Note over {sender}: {words}"
    asks = sender == "You" or (sender == "Runner" and receiver != "You")
    return f"{sender}{'->>' if asks else '-->>'}{receiver}: {words}"
