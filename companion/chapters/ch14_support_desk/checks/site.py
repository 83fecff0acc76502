"""Where the checks of stages 6 to 11 set a desk up, restart it and look at it."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agents.testing import ScriptedModel

from companion.checking import kit
from companion.checking.registry import function_of
from companion.desk_trial import ledger, scratch_folder
from companion.render.messages import Hint, phrase, tr
from companion.shop import Shop

DESK = function_of("shop", "model", "folder")
CARD = "4111 1111 1111 1111"


@dataclass
class Site:
    """What outlives a desk: the shop and the folder."""

    make_desk: Any
    folder: Path
    shop: Shop = field(default_factory=Shop)

    def restart(self, *steps: Any) -> Any:
        self.model: ScriptedModel = kit.script(*steps)
        self.desk = self.make_desk(self.shop, self.model, self.folder)
        return self.desk

    def expect_sent(self, text: str, sent: bool, hint: Hint) -> None:
        found = any(text in str(call.input) for call in self.model.calls)
        says = {
            True: tr("the model is sent {text!r}", text=text),
            False: tr("the model is not sent {text!r}", text=text),
        }
        kit.expect(found == sent, expected=says[sent], got=says[found], hint=hint)

    def expect_ledger(self, expected: list[tuple[str, int]], hint: Hint) -> None:
        kit.expect_equal(
            ledger(self.shop), expected, says=phrase("the ledger holds {value}"), hint=hint
        )


def quiet() -> AbstractContextManager[object]:
    """The checks cause errors on purpose, and the desk would log each one."""
    return patch.object(logging.getLogger("desk"), "disabled", True)


@contextmanager
def site_for(make_desk: Any) -> Iterator[Site]:
    with scratch_folder() as folder, quiet():
        yield Site(make_desk, folder)


def expect_reply(reply: Any, status: str, hint: Hint, text: str | None = None) -> None:
    kit.expect(hasattr(reply, "status"), expected=tr("a Reply"), got=repr(reply), hint=hint)
    kit.expect_equal(reply.status, status, says=phrase("the reply's status is {value}"), hint=hint)
    if text:
        kit.expect_equal(reply.text, text, says=phrase("the reply's text is {value}"), hint=hint)


def refund(cents: int) -> list[Any]:
    return kit.calls("refund", order_id="A-1003", cents=cents)


@contextmanager
def expect_call(desk: Any, method: str, hint: Hint) -> Iterator[None]:
    """Otherwise a later stage would fail for a fault in this one."""
    with patch.object(desk, method, wraps=getattr(desk, method)) as spy:
        yield
    kit.expect(
        spy.called,
        expected=tr("self.{method} is called", method=method),
        got=tr("it is not called"),
        hint=hint,
    )
