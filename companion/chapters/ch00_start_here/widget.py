"""A chat with chapter 00's desk."""

from collections.abc import Awaitable, Callable
from typing import Any

import ipywidgets
from agents import Model, SQLiteSession

from companion.chapters.stand_in import rule_based_model
from companion.render import Note, Table, View
from companion.render.messages import tr
from companion.widgets.explorer import Panel, Widget, computed

Answer = Callable[[str, SQLiteSession, Model], Awaitable[Any]]


def talk_to(answer: Answer) -> "Talk":
    """A chat box that calls `answer(message, session, model)`, with keyword rules for a model."""
    return Talk(answer)


class Talk(Widget):
    def __init__(self, answer: Answer) -> None:
        self._answer, self._session = answer, SQLiteSession("chat")
        self._rows: list[tuple[str, str]] = []
        self.message = ipywidgets.Text(placeholder=tr("Write to the desk"), continuous_update=False)
        self.message.observe(self._submit, "value")
        self.panel = Panel()
        super().__init__(tr("Chat with the desk"), [self.message, self.panel])

    def _submit(self, change: Any) -> None:
        if text := change.new.strip():
            self.message.value = ""
            self.panel.show(computed(lambda: self._reply(text)))

    async def _reply(self, text: str) -> View:
        try:
            reply = await self._answer(text, self._session, rule_based_model())
        except NotImplementedError:
            return Note(tr("This desk is not finished. Complete the exercises above."))
        self._rows.insert(0, (text, repr(reply)))
        return Table((tr("you"), tr("desk")), self._rows)
