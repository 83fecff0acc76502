"""Put a guardrail that always trips somewhere on the desk, and see what a real run gets done."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ipywidgets
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    InputGuardrailTripwireTriggered,
    OutputGuardrail,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    Runner,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    function_tool,
    handoff,
)
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

from companion.render import Composed, Note, Stack, Table, View
from companion.render.messages import phrase, tr
from companion.shop import Shop
from companion.widgets.explorer import Explorer

PLACEMENTS = {
    ("Triage", "input_guardrails"): phrase("input, on Triage"),
    ("After Sales", "input_guardrails"): phrase("input, on After Sales"),
    ("RunConfig", "input_guardrails"): phrase("input, on the RunConfig"),
    ("Triage", "output_guardrails"): phrase("output, on Triage"),
    ("After Sales", "output_guardrails"): phrase("output, on After Sales"),
    ("RunConfig", "output_guardrails"): phrase("output, on the RunConfig"),
    ("refund", "tool_input_guardrails"): phrase("tool input, on refund"),
    ("refund", "tool_output_guardrails"): phrase("tool output, on refund"),
}
_EVENTS = {
    "starts": phrase("the guardrail starts"),
    "trips": phrase("the guardrail trips"),
    "model:Triage": phrase("the model is called for Triage"),
    "model:After Sales": phrase("the model is called for After Sales"),
    "handoff": phrase("Triage hands over to After Sales"),
    "paid": phrase("the refund is paid"),
    "shown": phrase("the customer is shown the reply"),
}
# Slow without a clock: enough passes of the event loop for a whole run, were nothing to hold it up.
_PASSES = 2000

_Log = Callable[[str], None]


@dataclass(frozen=True)
class Trial(Composed):
    events: tuple[str, ...]
    raised: str | None
    paid_cents: int

    def layout(self) -> View:
        steps = [(str(number), _EVENTS[event]()) for number, event in enumerate(self.events, 1)]
        own = frozenset(i for i, event in enumerate(self.events) if event in ("starts", "trips"))
        ending = (
            tr("raised {error}", error=self.raised) if self.raised else tr("returned the reply")
        )
        outcome = [
            (tr("guardrail"), tr("tripped") if "trips" in self.events else tr("never ran")),
            (tr("run"), ending),
            (tr("ledger"), tr("{cents} cents paid", cents=self.paid_cents)),
        ]
        return Stack([Table((), outcome), Note(tr("In order"), strong=True), Table((), steps, own)])


def explore_guardrails() -> Explorer:
    def switch(description: str) -> Any:
        return ipywidgets.Checkbox(description=description, indent=False, layout={"width": "auto"})

    places = [(label(), place) for place, label in PLACEMENTS.items()]
    controls = {
        "placement": ipywidgets.Dropdown(options=places, description=tr("guardrail")),
        "blocking": switch(tr("blocking (run_in_parallel=False)")),
        "hand_over": switch(tr("Triage hands over")),
        "check_handoffs": switch("run_handoff_input_guardrails"),
        "streamed": switch(tr("streamed")),
    }

    def only_input_guardrails_have_a_mode(change: Any) -> None:
        controls["blocking"].disabled = change.new[1] != "input_guardrails"

    controls["placement"].observe(only_input_guardrails_have_a_mode, "value")
    return Explorer(tr("Guardrail switchboard"), controls, try_guardrail)


async def try_guardrail(
    placement: tuple[str, str],
    blocking: bool = False,
    hand_over: bool = False,
    check_handoffs: bool = False,
    streamed: bool = False,
) -> Trial:
    """Both agents have the refund tool. The model calls it, after the handoff if there is one."""
    events: list[str] = []
    shop = Shop()

    @function_tool
    async def refund() -> str:
        events.append("paid")
        return f"Refunded {shop.refund('A-1003', 64900).cents} cents."

    after_sales: Agent[None] = Agent("After Sales", instructions="After Sales", tools=[refund])
    route = handoff(after_sales, on_handoff=lambda _: events.append("handoff"))
    triage: Agent[None] = Agent("Triage", instructions="Triage", tools=[refund], handoffs=[route])
    model = _script(hand_over, events.append)
    config = RunConfig(model=model, run_handoff_input_guardrails=check_handoffs)
    owners = {"Triage": triage, "After Sales": after_sales, "RunConfig": config, "refund": refund}
    owner, field = placement
    setattr(owners[owner], field, [_guardrail(field, blocking, events.append)])

    raised = None
    try:
        await _run(triage, config, streamed, events.append)
    except (InputGuardrailTripwireTriggered, OutputGuardrailTripwireTriggered) as error:
        raised = type(error).__name__
    return Trial(tuple(events), raised, sum(each.cents for each in shop.refunds()))


def _script(hand_over: bool, log: _Log) -> ScriptedModel:
    """The model logs its own calls, since `on_llm_start` fires before a handoff's guardrails."""

    def step(reply: Any) -> ModelStep:
        def respond(call: ModelCall) -> list[Any]:
            log(f"model:{call.system_instructions}")
            return [reply]

        return ModelStep.respond(respond)

    names = ["transfer_to_after_sales", "refund"] if hand_over else ["refund"]
    replies = [function_call(name, {}, call_id=name) for name in names]
    return ScriptedModel([*map(step, replies), step(assistant_message("It is on its way."))])


def _guardrail(field: str, blocking: bool, log: _Log) -> object:
    async def trip(*_: object) -> GuardrailFunctionOutput:
        log("starts")
        for _pass in range(_PASSES):
            await asyncio.sleep(0)
        log("trips")
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=True)

    async def reject(_: object) -> ToolGuardrailFunctionOutput:
        await trip()
        return ToolGuardrailFunctionOutput.reject_content("Refused.")

    return {
        "input_guardrails": InputGuardrail(trip, run_in_parallel=not blocking),
        "output_guardrails": OutputGuardrail(trip),
        "tool_input_guardrails": ToolInputGuardrail(reject),
        "tool_output_guardrails": ToolOutputGuardrail(reject),
    }[field]


async def _run(agent: Agent[None], config: RunConfig, streamed: bool, log: _Log) -> None:
    if not streamed:
        await Runner.run(agent, "Refund A-1003.", run_config=config)
        log("shown")
        return
    async for event in Runner.run_streamed(
        agent, "Refund A-1003.", run_config=config
    ).stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.done":
            log("shown")
