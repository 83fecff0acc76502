"""A chat with chapter 00's desk."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from agents import Model, SQLiteSession

from companion.chapters.chat_frame import ChatFrame, within_limits
from companion.chapters.stand_in import rule_based_model
from companion.checking.registry import function_of
from companion.render.errors import CompanionError
from companion.render.messages import tr

Answer = Callable[[str, SQLiteSession, Model], Awaitable[Any]]


def talk_to(answer: Answer) -> "Talk":
    """A chat box that calls `answer(message, session, model)`, with keyword rules for a model."""
    if not function_of("message", "session", "model").accepts(answer):
        raise CompanionError(
            tr("talk_to takes a function, to be called with (message, session, model).")
        )
    return Talk(answer)


class Talk(ChatFrame):
    def __init__(self, answer: Answer) -> None:
        self._answer, self._session = answer, SQLiteSession("chat")
        self._rows: list[tuple[str, str]] = []
        super().__init__((tr("you"), tr("desk")))

    def answer(self, text: str) -> None:
        reply = within_limits(lambda: self._answer(text, self._session, rule_based_model()))
        self._rows.append((text, repr(reply)))

    def rows(self) -> Sequence[Sequence[str]]:
        return self._rows
