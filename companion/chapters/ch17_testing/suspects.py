"""The agents that a learner's tests are run against: a right one, or one with a single fault."""

import asyncio
from dataclasses import dataclass
from typing import Any

from agents import Agent, GuardrailFunctionOutput, RunContextWrapper, function_tool, input_guardrail

from companion.shop import NotFound, Shop

_LIMIT = 5000
_NO_SUCH_ORDER = "Refused: this customer has no such order."


@dataclass
class Visit:
    customer: str
    shop: Shop


def refunding(fault: str) -> Agent[Visit]:
    @function_tool
    async def refund(ctx: RunContextWrapper[Visit], order_id: str) -> str:
        """Pay back the whole price of one of this customer's delivered orders."""
        shop = ctx.context.shop
        try:
            order = shop.order(order_id)
        except NotFound:
            return _NO_SUCH_ORDER
        if order.customer_id != ctx.context.customer and fault != "any-owner":
            if fault == "crashes":
                raise KeyError(order_id)
            if fault == "pays-first":
                shop.refund(order_id, order.total_cents)
            return _NO_SUCH_ORDER
        if order.status != "delivered" and fault != "any-status":
            return "Refused: only a delivered order can be refunded."
        cents = order.total_cents // 100 if fault == "euros" else order.total_cents
        if fault != "never-pays":
            shop.refund(order_id, cents, key=None if fault == "no-key" else order_id)
        return f"Refunded {order.total_cents} cents."

    return Agent(name="After Sales", tools=[refund])


def guarded(fault: str) -> Agent[Visit]:
    @input_guardrail(run_in_parallel=fault == "parallel")
    async def no_passwords(context: Any, agent: Any, input: Any) -> GuardrailFunctionOutput:
        # Enough turns of the event loop for a model call beside this one to be made.
        for _ in range(200):
            await asyncio.sleep(0)
        found = fault == "blocks-all" or "password is" in str(input).lower()
        if found and fault == "crashes":
            raise KeyError("password")
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=found)

    return Agent(name="Triage", input_guardrails=[] if fault == "unguarded" else [no_passwords])


def approving(fault: str) -> Agent[Visit]:
    async def is_large(ctx: RunContextWrapper[Visit], arguments: dict[str, Any], _: str) -> bool:
        shop = ctx.context.shop
        order = shop.order(arguments["order_id"])
        if fault == "pays-early":
            shop.refund(order.id, order.total_cents, key=order.id)
        return fault == "always-asks" or (fault != "never-asks" and order.total_cents > _LIMIT)

    agent = refunding("")
    unchecked: Any = agent.tools[0]

    @function_tool(needs_approval=is_large)
    async def refund(ctx: RunContextWrapper[Visit], order_id: str) -> str:
        """Pay back the whole price of one of this customer's delivered orders."""
        shop = ctx.context.shop
        cents = shop.order(order_id).total_cents
        if fault == "approved-unpaid" and cents > _LIMIT:
            return f"Refunded {cents} cents."
        if fault == "approved-twice" and cents > _LIMIT:
            shop.refund(order_id, cents)
        return str(await unchecked.__wrapped__(ctx, order_id))

    return agent.clone(tools=[refund])
