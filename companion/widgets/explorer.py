"""The frame that the explorers share: some controls, and a view that follows them."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import ipywidgets
from IPython.core.formatters import DisplayFormatter

from companion.render import Diagram, Note, View
from companion.render.messages import tr
from companion.running.deadline import Overdue, Raised, run_within
from companion.running.offline import offline

Shown = View | Diagram | Sequence[View | Diagram]
_SECONDS = 10


class Widget(ipywidgets.VBox):  # type: ignore[misc]
    """A box that a saved notebook remembers only by name, so it opens with no widget error."""

    def __init__(self, title: str, children: Sequence[Any]) -> None:
        super().__init__(children)
        self.title = title
        self.add_class("companion-widget")

    def __repr__(self) -> str:
        return tr("[{title}: run this cell to use it]", title=self.title)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        data = super()._repr_mimebundle_()
        return data, {"companion": {"unsaved": [kind for kind in data if kind != "text/plain"]}}


class Panel(ipywidgets.Output):  # type: ignore[misc]
    """Shows views. Unlike an HTML widget, it can draw Mermaid."""

    def show(self, shown: Shown) -> None:
        views = shown if isinstance(shown, Sequence) else [shown]
        self.text = "\n\n".join(map(str, views))
        self.outputs = tuple(
            {"output_type": "display_data", "data": DisplayFormatter().format(v)[0], "metadata": {}}
            for v in views
        )


class Explorer(Widget):
    """Calls `view` with each control's value, by name, whenever one changes. It may be async."""

    def __init__(
        self, title: str, controls: dict[str, Any], view: Callable[..., Shown | Awaitable[Shown]]
    ) -> None:
        self.controls, self.panel, self._view = controls, Panel(), view
        for control in controls.values():
            control.style.description_width = "initial"
            control.layout.margin = "2px 16px 2px 2px"
            control.observe(self.refresh, "value")
        row = ipywidgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__(title, [row, self.panel])
        self.refresh()

    def refresh(self, change: object = None) -> None:
        values = {name: control.value for name, control in self.controls.items()}
        self.panel.show(computed(lambda: self._view(**values)))


def computed(view: Callable[[], Shown | Awaitable[Shown]]) -> Shown:
    """The view, or its error: ipywidgets awaits no callback and shows no callback's exception."""

    async def compute() -> Shown:
        shown = view()
        return await shown if inspect.isawaitable(shown) else shown

    try:
        with offline():
            return run_within(_SECONDS, compute)
    except Raised as raised:
        return Note(f"{type(raised.error).__name__}: {raised.error}")
    except Overdue:
        return Note(tr("There was no result after {seconds} seconds.", seconds=_SECONDS))
