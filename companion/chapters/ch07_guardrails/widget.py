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
    RunHooks,
    Runner,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    function_tool,
)
from agents.testing import ScriptedModel, assistant_message, function_call

from companion.render import Composed, Note, Stack, Table, View
from companion.shop import Shop
from companion.widgets.explorer import Explorer

PLACEMENTS = {
    "input, on Triage": ("Triage", "input_guardrails"),
    "input, on After Sales": ("After Sales", "input_guardrails"),
    "input, on the RunConfig": ("RunConfig", "input_guardrails"),
    "output, on Triage": ("Triage", "output_guardrails"),
    "output, on After Sales": ("After Sales", "output_guardrails"),
    "output, on the RunConfig": ("RunConfig", "output_guardrails"),
    "tool input, on refund": ("refund", "tool_input_guardrails"),
    "tool output, on refund": ("refund", "tool_output_guardrails"),
}
STARTS, TRIPS = "the guardrail starts", "the guardrail trips"
# Slow without a clock: enough passes of the event loop for a whole run, were nothing to hold it up.
_PASSES = 2000

_Log = Callable[[str], None]


@dataclass(frozen=True)
class Trial(Composed):
    events: tuple[str, ...]
    raised: str | None
    paid_cents: int

    def layout(self) -> View:
        steps = [(str(number), event) for number, event in enumerate(self.events, 1)]
        own = frozenset(i for i, event in enumerate(self.events) if event in (STARTS, TRIPS))
        outcome = [
            ("guardrail", "tripped" if TRIPS in self.events else "never ran"),
            ("run", f"raised {self.raised}" if self.raised else "returned the reply"),
            ("ledger", f"{self.paid_cents} cents paid"),
        ]
        return Stack([Table((), outcome), Note("In order", strong=True), Table((), steps, own)])


class _Narrator(RunHooks[None]):
    def __init__(self, log: _Log) -> None:
        self.log = log

    async def on_llm_start(self, context: Any, agent: Any, *_: Any, **__: Any) -> None:
        self.log(f"the model is called for {agent.name}")

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        self.log(f"{from_agent.name} hands over to {to_agent.name}")


def explore_guardrails() -> Explorer:
    def switch(description: str) -> Any:
        return ipywidgets.Checkbox(description=description, indent=False, layout={"width": "auto"})

    controls = {
        "placement": ipywidgets.Dropdown(options=list(PLACEMENTS), description="guardrail"),
        "blocking": switch("blocking (run_in_parallel=False)"),
        "hand_over": switch("Triage hands over"),
        "check_handoffs": switch("run_handoff_input_guardrails"),
        "streamed": switch("streamed"),
    }

    def only_input_guardrails_have_a_mode(change: Any) -> None:
        controls["blocking"].disabled = PLACEMENTS[change.new][1] != "input_guardrails"

    controls["placement"].observe(only_input_guardrails_have_a_mode, "value")
    return Explorer("Guardrail switchboard", controls, try_guardrail)


async def try_guardrail(
    placement: str,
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
        events.append("the refund is paid")
        return f"Refunded {shop.refund('A-1003', 64900).cents} cents."

    after_sales: Agent[None] = Agent("After Sales", tools=[refund])
    triage: Agent[None] = Agent("Triage", tools=[refund], handoffs=[after_sales])
    config = RunConfig(model=_script(hand_over), run_handoff_input_guardrails=check_handoffs)
    owners = {"Triage": triage, "After Sales": after_sales, "RunConfig": config, "refund": refund}
    owner, field = PLACEMENTS[placement]
    setattr(owners[owner], field, [_guardrail(field, blocking, events.append)])

    raised = None
    try:
        await _run(triage, config, streamed, events.append)
    except (InputGuardrailTripwireTriggered, OutputGuardrailTripwireTriggered) as error:
        raised = type(error).__name__
    return Trial(tuple(events), raised, sum(each.cents for each in shop.refunds()))


def _script(hand_over: bool) -> ScriptedModel:
    names = ["transfer_to_after_sales", "refund"] if hand_over else ["refund"]
    steps = [[function_call(name, {}, call_id=name)] for name in names]
    return ScriptedModel([*steps, [assistant_message("Your money is on its way.")]])


def _guardrail(field: str, blocking: bool, log: _Log) -> object:
    async def trip(*_: object) -> GuardrailFunctionOutput:
        log(STARTS)
        for _pass in range(_PASSES):
            await asyncio.sleep(0)
        log(TRIPS)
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
    options: dict[str, Any] = {"run_config": config, "hooks": _Narrator(log)}
    if not streamed:
        await Runner.run(agent, "Refund A-1003.", **options)
        log("the customer is shown the reply")
        return
    async for event in Runner.run_streamed(agent, "Refund A-1003.", **options).stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.done":
            log("the customer is shown the reply")
