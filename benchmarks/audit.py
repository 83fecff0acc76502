"""How the audit's time grows from 100 agents to 1,000. Linear growth is a ratio of 10."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from agents import Agent, GuardrailFunctionOutput, InputGuardrail, OutputGuardrail, function_tool
from pydantic import BaseModel

from companion.auditing import audit

SMALL, LARGE, ROUNDS = 100, 1_000, 15


class Ticket(BaseModel):
    summary: str


@function_tool
def look_up_order(order_id: str) -> str:
    return "shipped"


def allow(*_: Any) -> GuardrailFunctionOutput:
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)


def staff(size: int) -> list[Agent[None]]:
    """The guardrails alternate, so that there are findings to write in proportion to the size."""
    return [
        Agent(
            name=f"Clerk {number}",
            instructions=lambda ctx, agent: "Be brief.",
            tools=[look_up_order],
            input_guardrails=[InputGuardrail(allow)] if number % 2 else [],
            output_guardrails=[] if number % 2 else [OutputGuardrail(allow)],
            output_type=Ticket,
        )
        for number in range(size)
    ]


def deep(size: int) -> Agent[None]:
    agents = staff(size)
    for agent, following in pairwise(agents):
        agent.handoffs.append(following)
        following.handoffs.append(agents[0])
    return agents[0]


def wide(size: int) -> Agent[None]:
    triage, *others = staff(size)
    for agent in others:
        triage.handoffs.append(agent)
        agent.handoffs.append(triage)
    return triage


def routed(size: int) -> Agent[None]:
    """Wide, with a triage agent that may only route, so that the audit must look past it."""
    triage = wide(size)
    triage.model_settings.tool_choice = "required"
    triage.reset_tool_choice = False
    triage.output_guardrails.clear()
    return triage


def cpu_seconds(agent: Agent[None], repeats: int) -> float:
    start = time.process_time()
    for _ in range(repeats):
        audit(agent)
    return (time.process_time() - start) / repeats


def compare(shape: Callable[[int], Agent[None]]) -> str:
    few, many = shape(SMALL), shape(LARGE)
    # Equal work in each sample, taken in turns, so that a busy machine slows both alike.
    samples = [(cpu_seconds(few, LARGE // SMALL), cpu_seconds(many, 1)) for _ in range(ROUNDS)]
    small, large = map(min, zip(*samples, strict=True))
    return (
        f"{shape.__name__}: {SMALL} agents {small * 1000:.1f} ms, "
        f"{LARGE:,} agents {large * 1000:.1f} ms, ratio {large / small:.1f}"
    )


if __name__ == "__main__":
    print(compare(deep), compare(wide), compare(routed), sep="\n")
