"""The agents and their tools. Their instructions are in policy.toml."""

from typing import Any

from agents import Agent, RunContextWrapper, function_tool

from desk.domain import orders
from desk.visit import Offered, Visit, instructions

APPROVAL_ABOVE_CENTS = 5000
Context = RunContextWrapper[Visit]


# `failure_error_function=None` lets a fault in a tool fail the message, where it is logged and can
# be tried again. By default the model would be told "an error occurred" and the run would succeed.
@function_tool(is_enabled=Offered("my_orders"), failure_error_function=None)
async def my_orders(context: Context) -> str:
    """List this customer's orders. Use it when the customer gives no order id."""
    found = await orders.of_customer(context.context.engine, context.context.customer)
    return " ".join(map(_describe, found.values())) or "This customer has no orders."


@function_tool(is_enabled=Offered("look_up_order"), failure_error_function=None)
async def look_up_order(context: Context, order_id: str) -> str:
    """Get the status of one order. Call this before you say anything about an order.

    Args:
        order_id: The id on the receipt, such as A-1001.
    """
    order = await _own_order(context, order_id)
    return _describe(order) if order else f"This customer has no order {order_id}."


async def _needs_approval(context: Context, arguments: dict[str, Any], call_id: str) -> bool:
    # These are the model's raw arguments. Anything but a small whole number goes to a person.
    cents = arguments.get("cents")
    return not isinstance(cents, int) or cents > APPROVAL_ABOVE_CENTS


@function_tool(
    is_enabled=Offered("refund"), needs_approval=_needs_approval, failure_error_function=None
)
async def refund(context: Context, order_id: str, cents: int) -> str:
    """Pay money back on a delivered order. An order can be refunded only once.

    Args:
        order_id: The id on the receipt, such as A-1001.
        cents: The amount in euro cents, at most the order's total.
    """
    order = await _own_order(context, order_id)
    if order is None:
        return f"Nothing was paid. This customer has no order {order_id}."
    if order.status != "delivered" or not 0 < cents <= order.cents:
        return f"Nothing was paid. It must be delivered and cost at least that. {_describe(order)}"
    if await orders.pay_back(context.context.engine, order.id, cents):
        return f"Refunded {cents} cents on {order.id}."
    return f"{order.id} has already been refunded. Nothing more was paid."


async def _own_order(context: Context, order_id: str) -> orders.Order | None:
    found = await orders.of_customer(context.context.engine, context.context.customer)
    return found.get(order_id)


def _describe(order: orders.Order) -> str:
    refunded = f", of which {order.refunded_cents} were refunded" if order.refunded_cents else ""
    return f"{order.id} is {order.status} and cost {order.cents} cents{refunded}."


order_clerk = Agent[Visit](
    name="Order Clerk",
    handoff_description="Knows the customer's orders and where each one is.",
    instructions=instructions,
    tools=[my_orders, look_up_order],
)
after_sales = Agent[Visit](
    name="After Sales",
    handoff_description="Pays refunds.",
    instructions=instructions,
    tools=[refund],
)
front_desk = Agent[Visit](
    name="Triage", instructions=instructions, handoffs=[order_clerk, after_sales]
)
AGENTS = (front_desk, order_clerk, after_sales)
