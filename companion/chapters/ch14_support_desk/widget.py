"""Talk to a support desk, and see the route that each message took and the guardrails it met."""

import traceback
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any
from weakref import finalize

import ipywidgets
from openai import APIError

from companion.chapters.stand_in import rule_based_model
from companion.checking.registry import function_of
from companion.course import live
from companion.desk_trial import MakeDesk, ledger, scratch_folder
from companion.reading.traces import Recorder, recording
from companion.render import Note, Stack, Table, View
from companion.render.errors import CompanionError
from companion.running.deadline import Overdue, Raised, run_within
from companion.running.offline import offline
from companion.shop import Shop
from companion.widgets.explorer import Panel, Widget

_SCRIPT = (
    "No model is on. A rule-based script stands in for one: it matches keywords, does as it is "
    "told and repeats what the tool returned. Everything else is the desk's own code."
)
_REAL = "A real model is on. What you type is sent to it, and may cost money."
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
_SCRIPT_SECONDS, _REAL_SECONDS = 20, 180
_LONGEST_MESSAGE = 10_000


def chat(make_desk: MakeDesk) -> "Chat":
    """`make_desk(shop, model, folder)` gives a desk with chapter 14's `say` and `decide`."""
    if not function_of("shop", "model", "folder").accepts(make_desk):
        raise CompanionError("chat takes a desk's class, to be called with (shop, model, folder).")
    return Chat(make_desk)


class Chat(Widget):
    """Makes a new desk for each message, as a restart would. The shop and the folder last."""

    def __init__(self, make_desk: MakeDesk) -> None:
        self._make_desk, self._folders = make_desk, ExitStack()
        finalize(self, self._folders.close)
        self.customer = ipywidgets.Dropdown(options=("ada", "ben", "chen"), description="Customer")
        self.example = ipywidgets.Dropdown(options=_EXAMPLES, value=None, description="Examples")
        self.message = ipywidgets.Text(placeholder="Write to the desk", layout={"flex": "1"})
        self.send = self._button("Send", self._say)
        self.approve = self._button("Approve", lambda: self._decide(True))
        self.reject = self._button("Reject", lambda: self._decide(False))
        self.reset = self._button("Start again", self._start)
        self.panel = Panel()
        self.customer.observe(lambda _: self._show(), "value")
        self.example.observe(self._use_example, "value")
        # A text box sends one kind of message, for Enter. Its value changes on leaving it too.
        self.message.on_msg(lambda *_: self._say())
        rows = [
            [self.customer, self.example, self.reset],
            [self.message, self.send, self.approve, self.reject],
        ]
        boxes = [ipywidgets.Box(row, layout={"flex_flow": "row wrap"}) for row in rows]
        super().__init__("Chat with the desk", [self.panel, *boxes])
        self._start()

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        button = ipywidgets.Button(description=label, layout={"width": "auto"})
        button.on_click(lambda _: action())
        return button

    def _use_example(self, change: Any) -> None:
        if change.new:
            self.message.value, self.example.value = change.new, None

    def _start(self) -> None:
        self._folders.close()
        self._shop = Shop()
        self._folder: Path = self._folders.enter_context(scratch_folder())
        self._rows: dict[str, list[tuple[str, str, str]]] = {n: [] for n in self.customer.options}
        self._waiting: set[str] = set()
        self._show()

    def _say(self) -> None:
        text = self.message.value.strip()
        if len(text) > _LONGEST_MESSAGE:
            self._show(f"A message may have at most {_LONGEST_MESSAGE:,} characters.")
        elif text and self._ask(self.customer.value, text, lambda desk, *who: desk.say(*who, text)):
            self.message.value = ""

    def _decide(self, approved: bool) -> None:
        verdict = "Approved." if approved else "Rejected."
        self._ask("supervisor", verdict, lambda desk, *who: desk.decide(*who, approved))

    def _ask(self, speaker: str, text: str, act: Callable[..., Awaitable[Any]]) -> bool:
        """False if the desk gave no reply."""
        customer, real = self.customer.value, live.is_on()

        async def ask() -> tuple[str, str, list[Any]]:
            model = live.real_model() if real else None
            desk = self._make_desk(self._shop, model or rule_based_model(), self._folder)
            reply = await act(desk, customer, "chat")
            return str(reply.status), str(reply.text), getattr(desk, "tickets", [])

        self._show("The desk is working...")
        seconds = _REAL_SECONDS if real else _SCRIPT_SECONDS
        try:
            with nullcontext() if real else offline(), recording() as trace:
                status, answer, tickets = run_within(seconds, ask)
        except (Raised, Overdue) as failure:
            self._show("\n".join([_explain(failure, seconds), *_events(trace)]))
            return False
        (self._waiting.add if status == "waiting" else self._waiting.discard)(customer)
        events = [f"status: {status}", *_events(trace), *(f"ticket: {t[-1]}" for t in tickets)]
        self._rows[customer] += [(speaker, text, ""), ("desk", answer, "\n".join(events))]
        self._show()
        return True

    def _show(self, notice: str = "") -> None:
        customer = self.customer.value
        self.approve.disabled = self.reject.disabled = customer not in self._waiting
        parts: list[View] = [Note(_REAL if live.is_on() else _SCRIPT, strong=True)]
        if rows := self._rows[customer]:
            replies = frozenset(range(1, len(rows), 2))
            parts.append(Table(("who", "said", "what happened"), rows, tinted=replies))
        orders = (
            f"{order.id} ({order.status}, {order.total_cents} cents)"
            for order in self._shop.orders_of(customer)
        )
        paid = ", ".join(f"{cents} cents on {order_id}" for order_id, cents in ledger(self._shop))
        parts.append(Note(f"Orders of {customer}: {', '.join(orders)}\nLedger: {paid or 'empty'}"))
        self.panel.show(Stack([*parts, Note(notice, strong=True)] if notice else parts))


def _events(trace: Recorder) -> list[str]:
    if not trace.spans:
        return []
    guardrails = (
        f"{span.name} {'TRIPPED' if span.triggered else 'passed'}" for span in trace.of("guardrail")
    )
    return [
        f"route: {' > '.join(span.name for span in trace.of('agent')) or 'none'}",
        f"tools: {', '.join(span.name for span in trace.of('function')) or 'none'}",
        f"guardrails: {', '.join(guardrails) or 'none'}",
    ]


def _explain(failure: Raised | Overdue, seconds: float) -> str:
    if isinstance(failure, Overdue):
        return f"The desk gave no reply within {seconds} seconds."
    error = failure.error
    if isinstance(error, NotImplementedError):
        name = traceback.extract_tb(error.__traceback__)[-1].name
        return (
            f"This desk is not finished: {name} is still to be written. "
            "When it is, run the cells from there down to this one again."
        )
    if isinstance(error, APIError):
        # A provider's message can quote part of the key.
        return f"The model's server failed with {type(error).__name__}. See chapter 15."
    return f"The desk raised {type(error).__name__}: {error}"
