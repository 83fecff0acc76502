"""Walk through a watched run one event at a time."""

import dataclasses

import ipywidgets

from companion.reading.events import Event
from companion.reading.recording import Recording, recorded_events
from companion.render import Note, Stack, View
from companion.render.messages import tr
from companion.render.text import one_line
from companion.views.requests import show_requests
from companion.views.timeline import label, route
from companion.widgets.explorer import Explorer


def explore_run(run: Recording) -> Explorer:
    """Step through the runs made inside `with watch() as run:`.

    Each step has the event, the model's latest request, and the SDK code behind the event.
    """
    events = recorded_events(run, "explore_run")
    several = any(event.run > 1 for event in events)

    def view(step: int) -> View:
        event = events[step - 1]
        title = tr(
            "Step {step} of {last}: {route}", step=step, last=len(events), route=route(event)
        )
        return Stack(
            [
                *map(Note, run.left_out()),
                Note(title, strong=True),
                Note(one_line(label(event, several), 2000)),
                _sent(event),
                Note(tr("The SDK code behind this step"), strong=True),
                run.behind(event),
            ]
        )

    slider = ipywidgets.IntSlider(1, min=1, max=len(events), description=tr("step"))
    stepper = Explorer(tr("Run stepper"), {"step": slider}, view)
    buttons = [_button(tr("Back"), slider, -1), _button(tr("Next"), slider, 1)]
    stepper.children = [ipywidgets.HBox([*buttons, slider]), stepper.panel]
    return stepper


def _sent(event: Event) -> View:
    if event.request is None:
        return Note(tr("The model has not been sent anything yet in this run."))
    turn = dataclasses.replace(show_requests([event.request]).turns[0], number=event.turn)
    return Stack([Note(tr("What the model was last sent"), strong=True), turn])


def _button(name: str, slider: ipywidgets.IntSlider, by: int) -> ipywidgets.Button:
    button = ipywidgets.Button(description=name, layout={"width": "6em"})
    # The slider keeps its value within its own bounds.
    button.on_click(lambda _: setattr(slider, "value", slider.value + by))
    return button
