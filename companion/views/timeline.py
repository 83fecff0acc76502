"""Draw a watched run as a sequence diagram."""

from companion.reading.events import Event, Party
from companion.reading.recording import Recording, recorded_events
from companion.render import Diagram, mermaid_text
from companion.render.messages import plural, tr
from companion.render.text import one_line, wrapped

_MOST_EVENTS = 200
# Four lanes, however many agents and tools there are, so that the picture fits a notebook's width.
_LANES = {Party.YOU: "You", Party.RUNNER: "Runner", Party.MODEL: "Model", Party.CODE: "Code"}
# The dark theme's own notes are grey on grey.
_OPENING = """%%{init: {
    "sequence": {"mirrorActors": false, "width": 100, "actorMargin": 20},
    "themeVariables": {"noteBkgColor": "#fff5ad", "noteTextColor": "#222"}
}}%%
sequenceDiagram"""


def show_timeline(run: Recording) -> Diagram:
    """The runs made inside `with watch() as run:`, as a sequence diagram.

    Of more than 200 events, the middle ones are left out. `explore_run` walks them all.
    """
    events = recorded_events(run, "show_timeline")
    several = any(event.run > 1 for event in events)
    arrows = [_arrow(event, label(event, several)) for event in events]
    lines = [f"{route(event)}: {one_line(label(event, several), 200)}" for event in events]
    if (extra := len(events) - _MOST_EVENTS) > 0:
        middle = slice(_MOST_EVENTS // 2, -_MOST_EVENTS // 2)
        gap = plural("{n:,} event left out", "{n:,} events left out", extra)
        arrows[middle], lines[middle] = [_across(gap)], [gap]
    lanes = [f"participant {lane} as {mermaid_text(str(party))}" for party, lane in _LANES.items()]
    notes = run.left_out()
    mermaid = "\n    ".join([_OPENING, *lanes, *arrows, *map(_across, notes)])
    return Diagram(mermaid, "\n".join(lines + notes))


def route(event: Event) -> str:
    if event.sender == event.receiver:
        return str(event.sender)
    return tr("{sender} to {receiver}", sender=event.sender, receiver=event.receiver)


def label(event: Event, several_runs: bool) -> str:
    return f"[{event.run}] {event.text}" if several_runs else event.text


def _arrow(event: Event, text: str) -> str:
    words = _lines(one_line(text, 110), 32)
    sender, receiver = _LANES[event.sender], _LANES[event.receiver]
    if sender == receiver:
        return f"Note over {sender}: {words}"
    asks = event.sender is Party.YOU or (
        event.sender is Party.RUNNER and event.receiver is not Party.YOU
    )
    return f"{sender}{'->>' if asks else '-->>'}{receiver}: {words}"


def _across(note: str) -> str:
    return f"Note over You,Code: {_lines(note, 48)}"


def _lines(text: str, columns: int) -> str:
    return "<br/>".join(map(mermaid_text, wrapped(text, columns)))
