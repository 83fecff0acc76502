"""Play conversations against a learner's desk, and see what it did from its trace."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agents import Model
from agents.testing import ScriptedModel

from companion.conversations import Conversation, Exchange
from companion.reading.traces import recording
from companion.render import Note, Stack, Table, View
from companion.shop import Shop

MakeDesk = Callable[[Shop, Model, Path], Any]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Windows cannot delete the file of a session that an answer has left open.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def ledger(shop: Shop) -> list[tuple[str, int]]:
    return [(refund.order_id, refund.cents) for refund in shop.refunds()]


@dataclass(frozen=True)
class Difference:
    what: str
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
            found += await _play(make_desk, (shop, live or script, folder), conversation, exchange)
            if not live:
                found += _in_the_requests(script, exchange, conversation.secret)
    found.insert(0, Difference("the ledger", list(conversation.ledger), ledger(shop)))
    return [each for each in found if each.expected != each.got]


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
            found.append(Difference("the status before a decision", "waiting", reply.status))
            if reply.status == "waiting":
                reply = await make_desk(*parts).decide(*who, exchange.approved)
    found.append(Difference("the status", exchange.status, reply.status))
    if exchange.agent:
        route = [agent.name for agent in trace.of("agent")]
        found.append(Difference("the last agent", exchange.agent, route[-1] if route else None))
    return found


def _in_the_requests(
    script: ScriptedModel, exchange: Exchange, secret: str | None
) -> Iterator[Difference]:
    items = [item for call in script.calls for item in call.input]
    told = " ".join(str(item.get("output", "")) for item in items)
    yield Difference(f"whether a tool returns {exchange.finds!r}", True, exchange.finds in told)
    if secret:
        yield Difference(f"whether the model is sent {secret!r}", False, secret in str(items))


async def replay(
    make_desk: MakeDesk, conversations: Sequence[Conversation], live: Model | None = None
) -> View:
    """A report on each conversation, played on its script or, given one, on a real model."""
    rows = []
    for conversation in conversations:
        try:
            found = await differences(make_desk, conversation, live)
        except NotImplementedError:
            return Note("The desk is not finished. Pass the checks above, then run this again.")
        if found:
            lines = (f"{each.what}: {each.got!r}, not {each.expected!r}" for each in found)
            rows.append((conversation.name, "\n".join(lines)))
    total = len(conversations)
    summary = Note(f"{total - len(rows)} of {total} conversations went as expected.", strong=True)
    return Stack([summary, Table(("conversation", "what differed"), rows)]) if rows else summary
