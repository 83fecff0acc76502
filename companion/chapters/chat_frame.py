"""What the course's chats share: a box to write in, and below it the conversation, newest first."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import ipywidgets
from openai import APIError

from companion.course import live
from companion.render import Note, Stack, Table, View
from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.running.deadline import Overdue, Raised, run_within
from companion.running.offline import offline
from companion.widgets.explorer import Panel, Widget

T = TypeVar("T")
_LONGEST_MESSAGE = 10_000
_SCRIPT_SECONDS, _REAL_CALLS = 20, 6
_TEXT_FOLLOWS_ENTER, _ENTER_LASTS = 0.5, 5


class ChatFrame(Widget):
    """A subclass gives `answer`, which calls the desk through `within_limits`, and `rows`."""

    def __init__(
        self, header: Sequence[str], above: Sequence[Any] = (), beside: Sequence[Any] = ()
    ) -> None:
        self._header, self._send_until = header, 0.0
        # Text that is sent key by key is throttled, so Enter would overtake the last keys.
        self.message = ipywidgets.Text(
            placeholder=tr("Write to the desk"), continuous_update=False, layout={"flex": "1"}
        )
        self.message.on_msg(lambda *_: self._enter())
        self.message.observe(lambda _: self._send_if_asked(), "value")
        self.send = button(tr("Send"), self._click)
        self.panel = Panel(layout={"max_height": "340px", "overflow": "auto"})
        rows = [above, [self.message, self.send, *beside]]
        boxes = [ipywidgets.Box(row, layout={"flex_flow": "row wrap"}) for row in rows if row]
        super().__init__(tr("Chat with the desk"), [*boxes, self.panel])

    def answer(self, text: str) -> None:
        raise NotImplementedError

    def rows(self) -> Sequence[Sequence[str]]:
        """One for each exchange, oldest first."""
        raise NotImplementedError

    def facts(self) -> Sequence[View]:
        """What stands above the conversation."""
        return ()

    def show(self, notice: str = "") -> None:
        parts = [*([Note(notice, strong=True)] if notice else []), *self.facts()]
        if rows := self.rows():
            parts.append(Table(self._header, rows[::-1], tinted=frozenset({0})))
        self.panel.show(Stack(parts))

    def attempt(self, act: Callable[[], None]) -> bool:
        """Shows what came of it, and is False if the desk gave no reply."""
        try:
            self.show(tr("The desk is working..."))
            act()
        except KeyboardInterrupt:
            self.show(tr("You interrupted the desk. What it had already done is not undone."))
        except CompanionError as error:
            self.show(str(error))
        else:
            self.show()
            return True
        return False

    def _enter(self) -> None:
        """The browser reports Enter first, and then the text, but only if the text has changed.

        It also reports the text when the cursor leaves the box, which must not send it.
        """
        self._send_until = time.monotonic() + _ENTER_LASTS
        if self.message.value:
            asyncio.get_running_loop().call_later(_TEXT_FOLLOWS_ENTER, self._send_if_asked)

    def _click(self) -> None:
        self._send_until = time.monotonic() + _ENTER_LASTS
        self._send_if_asked()

    def _send_if_asked(self) -> None:
        text = self.message.value.strip()
        if not text or time.monotonic() > self._send_until:
            return
        self._send_until = 0
        if len(text) > _LONGEST_MESSAGE:
            self.show(tr("A message may have at most {most:,} characters.", most=_LONGEST_MESSAGE))
            return
        self.message.value = ""
        if not self.attempt(lambda: self.answer(text)):
            self.message.value = text
            # ipywidgets does not send a value back to the browser that it has just come from.
            self.message.send_state("value")


def button(label: str, action: Callable[[], object]) -> Any:
    made = ipywidgets.Button(description=label, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def within_limits(ask: Callable[[], Awaitable[T]], *, real: bool = False) -> T:
    """Run a learner's desk to a deadline, and offline unless its model is real."""
    seconds = _REAL_CALLS * live.seconds() if real else _SCRIPT_SECONDS
    try:
        with nullcontext() if real else offline():
            return run_within(seconds, ask)
    except Overdue:
        late = tr("The desk gave no reply. The limit is {seconds:g} seconds.", seconds=seconds)
        raise CompanionError(late) from None
    except Raised as raised:
        raise CompanionError(_explained(raised.error)) from None


def _explained(error: BaseException) -> str:
    if isinstance(error, NotImplementedError):
        return tr(
            "This desk is not finished: {function} is still to be written. "
            "When it is, run the cells from there down to this one again.",
            function=traceback.extract_tb(error.__traceback__)[-1].name,
        )
    if isinstance(error, APIError | CompanionError):
        return f"{type(error).__name__}: {error}"
    return tr("The desk raised {error}: {message}", error=type(error).__name__, message=error)
