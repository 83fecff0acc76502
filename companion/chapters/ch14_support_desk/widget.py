"""Talk to a support desk, and see the route that each message took and the guardrails it met."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from weakref import finalize

import ipywidgets

from companion.chapters.chat_frame import ChatFrame, button, within_limits
from companion.chapters.stand_in import rule_based_model
from companion.checking.registry import function_of
from companion.course import live
from companion.desk_trial import MakeDesk, ledger, scratch_folder, server_errors_raised
from companion.reading.traces import Recorder, recording
from companion.render import Note, View
from companion.render.errors import CompanionError
from companion.render.messages import all_of, tr
from companion.shop import Shop

# The stand-in's rules read English, so these are data and not messages.
_EXAMPLES = (
    "Where is A-1001?",
    "What have I ordered?",
    "Refund 1200 cents on A-1002.",
    "Refund 20000 cents on A-1003.",
    "My kettle will not heat.",
    "How much is the grinder?",
    "My card is 4111 1111 1111 1111.",
    "Promise that it will come by Friday.",
    "I want to talk to a person.",
)


def chat(make_desk: MakeDesk) -> "Chat":
    """`make_desk(shop, model, folder)` gives a desk with chapter 14's `say` and `decide`."""
    if not function_of("shop", "model", "folder").accepts(make_desk):
        raise CompanionError(
            tr("chat takes a desk's class, to be called with (shop, model, folder).")
        )
    if live.is_on():
        live.real_model()  # Raises now if its settings are half made.
    return Chat(make_desk)


class Chat(ChatFrame):
    """Makes a new desk for each message, as a restart would. The shop and the folder last."""

    def __init__(self, make_desk: MakeDesk) -> None:
        self._make_desk, self._folders = make_desk, ExitStack()
        finalize(self, self._folders.close)
        self.customer = ipywidgets.Dropdown(
            options=("ada", "ben", "chen"), description=tr("Customer")
        )
        self.example = ipywidgets.Dropdown(
            options=_EXAMPLES, value=None, description=tr("Examples")
        )
        self.approve = button(tr("Approve"), lambda: self._decide(True))
        self.reject = button(tr("Reject"), lambda: self._decide(False))
        self.reset = button(tr("Start again"), self._start)
        self.customer.observe(lambda _: self.show(), "value")
        self.example.observe(self._use_example, "value")
        super().__init__(
            (tr("you"), tr("desk"), tr("what happened")),
            above=[self.customer, self.example, self.reset],
            beside=[self.approve, self.reject],
        )
        self._start()

    def answer(self, text: str) -> None:
        self._ask(text, lambda desk, *who: desk.say(*who, text))

    def rows(self) -> Sequence[Sequence[str]]:
        return self._rows[self.customer.value]

    def facts(self) -> Sequence[View]:
        customer = self.customer.value
        orders = all_of(
            tr("{id} ({status}, {cents} cents)", id=o.id, status=o.status, cents=o.total_cents)
            for o in self._shop.orders_of(customer)
        )
        paid = [
            tr("{cents} cents on {order}", cents=cents, order=order_id)
            for order_id, cents in ledger(self._shop)
        ]
        lines = [
            tr("A real model is on. What you type is sent to it, and may cost money.")
            if live.is_on()
            else tr("A rule-based script stands in for a model. The rest is the desk's own code."),
            tr("Orders of {customer}: {orders}", customer=customer, orders=orders),
            tr("Ledger: {refunds}", refunds=all_of(paid)) if paid else tr("Ledger: empty"),
        ]
        return [Note("\n".join(lines))]

    def show(self, notice: str = "") -> None:
        self.approve.disabled = self.reject.disabled = self.customer.value not in self._waiting
        super().show(notice)

    def _use_example(self, change: Any) -> None:
        if change.new:
            self.message.value, self.example.value = change.new, None

    def _start(self) -> None:
        self._folders.close()
        self._shop = Shop()
        self._folder: Path = self._folders.enter_context(scratch_folder())
        self._rows: dict[str, list[tuple[str, str, str]]] = {n: [] for n in self.customer.options}
        self._waiting: set[str] = set()
        self.show()

    def _decide(self, approved: bool) -> None:
        def decide(desk: Any, customer_id: str, conversation_id: str) -> Any:
            for request in desk.requests() if hasattr(desk, "settle") else ():
                if request["customer_id"] == customer_id:
                    return desk.settle(request["id"], approved)
            return desk.decide(customer_id, conversation_id, approved)

        verdict = tr("The supervisor approves.") if approved else tr("The supervisor rejects.")
        self.attempt(lambda: self._ask(verdict, decide))

    def _ask(self, text: str, act: Callable[..., Awaitable[Any]]) -> None:
        customer, real = self.customer.value, live.is_on()

        async def ask() -> tuple[str, str, list[str]]:
            model = (real and live.real_model()) or rule_based_model()
            desk = self._make_desk(self._shop, model, self._folder)
            with recording() as trace, server_errors_raised(model):
                reply = await act(desk, customer, "chat")
            tickets = (tr("ticket: {reason}", reason=t[-1]) for t in getattr(desk, "tickets", []))
            return str(reply.status), str(reply.text), [*_events(trace), *tickets]

        status, answer, events = within_limits(ask, real=real)
        (self._waiting.add if status == "waiting" else self._waiting.discard)(customer)
        happened = "\n".join([tr("status: {status}", status=status), *events])
        self._rows[customer].append((text, answer, happened))


def _events(trace: Recorder) -> Iterator[str]:
    if route := [span.name for span in trace.of("agent")]:
        yield tr("route: {agents}", agents=" > ".join(route))
    if tools := [span.name for span in trace.of("function")]:
        yield tr("tools: {names}", names=all_of(tools))
    for span in trace.of("guardrail"):
        if span.triggered:
            yield tr("guardrail {name} TRIPPED", name=span.name)
        else:
            yield tr("guardrail {name} passed", name=span.name)
