"""Play conversations against a learner's desk, and see what it did from its trace."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from agents import Model
from agents.testing import ScriptedModel
from openai import APIError

from companion.conversations import Conversation, Exchange
from companion.reading.traces import recording
from companion.render import Composed, Note, Stack, Table, View
from companion.render.messages import phrase, plural, tr
from companion.shop import Shop

MakeDesk = Callable[[Shop, Model, Path], Any]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Windows cannot delete the file of a session that an answer has left open.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def ledger(shop: Shop) -> list[tuple[str, int]]:
    return [(refund.order_id, refund.cents) for refund in shop.refunds()]


@contextmanager
def server_errors_raised(model: Model) -> Iterator[None]:
    """Raises the server's first error at the end of the block, though a desk has caught it."""
    errors: list[APIError] = []
    ask = model.get_response

    async def noting(*args: Any, **kwargs: Any) -> Any:
        try:
            return await ask(*args, **kwargs)
        except APIError as error:
            errors.append(error)
            raise

    with patch.object(model, "get_response", noting):
        yield
    if errors:
        raise errors[0]


@dataclass(frozen=True)
class Difference:
    says: Callable[..., str]
    """Words either value."""
    expected: object
    got: object


async def differences(
    make_desk: MakeDesk, conversation: Conversation, live: Model | None = None
) -> list[Difference]:
    """Where the desk departs from the conversation, the ledger first. It restarts at each step."""
    shop, found = Shop(), []
    with scratch_folder() as folder:
        for exchange in conversation.exchanges:
            script = ScriptedModel(exchange.script())
            model = live or script
            with server_errors_raised(model):
                found += await _play(make_desk, (shop, model, folder), conversation, exchange)
            if not live:
                found += _in_the_requests(script, exchange, conversation.secret)
    paid = Difference(phrase("the ledger holds {value}"), list(conversation.ledger), ledger(shop))
    return [each for each in [paid, *found] if each.expected != each.got]


async def _play(
    make_desk: MakeDesk,
    parts: tuple[Shop, Model, Path],
    conversation: Conversation,
    exchange: Exchange,
) -> list[Difference]:
    who, found = (conversation.customer_id, conversation.name), []
    with recording() as trace:
        reply = await make_desk(*parts).say(*who, exchange.message)
        if exchange.approved is not None:
            before = phrase("the status before a decision is {value}")
            found.append(Difference(before, "waiting", reply.status))
            if reply.status == "waiting":
                reply = await make_desk(*parts).decide(*who, exchange.approved)
    found.append(Difference(phrase("the status is {value}"), exchange.status, reply.status))
    if exchange.agent:
        last = [None, *(agent.name for agent in trace.of("agent"))][-1]
        found.append(Difference(phrase("the last agent is {value}"), exchange.agent, last))
    return found


def _in_the_requests(
    script: ScriptedModel, exchange: Exchange, secret: str | None
) -> Iterator[Difference]:
    items = [item for call in script.calls for item in call.input]
    told = " ".join(str(item.get("output", "")) for item in items)
    returned = phrase("a tool returns {text!r}: {value}", text=exchange.finds)
    yield Difference(returned, True, exchange.finds in told)
    if secret:
        sent = phrase("the model is sent {text!r}: {value}", text=secret)
        yield Difference(sent, False, secret in str(items))


@dataclass(frozen=True)
class Replay(Composed):
    """True only if every conversation went as expected, so a test can assert it."""

    total: int
    failed: Sequence[tuple[str, Sequence[Difference]]] = ()
    finished: bool = True

    def __bool__(self) -> bool:
        return self.finished and not self.failed

    def layout(self) -> View:
        if not self.finished:
            return Note(tr("The desk is not finished. Pass the checks above, then run this again."))
        summary = plural(
            "{passed} of {n} conversation went as expected.",
            "{passed} of {n} conversations went as expected.",
            self.total,
            passed=self.total - len(self.failed),
        )
        rows = [
            (name, each.says(value=repr(each.expected)), each.says(value=repr(each.got)))
            for name, found in self.failed
            for each in found
        ]
        table = Table((tr("conversation"), tr("expected"), tr("got")), rows)
        return Stack([Note(summary, strong=True), *([table] if rows else [])])


async def replay(
    make_desk: MakeDesk, conversations: Sequence[Conversation], live: Model | None = None
) -> Replay:
    """A report on each conversation, played on its script or, given one, on a real model.

    An error from that model's server is raised, since it says nothing about the desk.
    """
    failed = []
    for conversation in conversations:
        try:
            if found := await differences(make_desk, conversation, live):
                failed.append((conversation.name, found))
        except NotImplementedError:
            return Replay(len(conversations), finished=False)
    return Replay(len(conversations), failed)
