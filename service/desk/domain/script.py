"""Keyword rules that stand in for a model, so that the desk runs with no key.

They do as the customer says. Whatever is refused is refused by the desk's own code.
"""

import re
from typing import Any
from uuid import uuid4

from agents.testing import ModelCall, assistant_message, function_call


def next_step(call: ModelCall) -> list[Any]:
    items: list[Any] = list(call.input)
    message = next(item["content"] for item in reversed(items) if item.get("role") == "user")
    order_id = re.search(r"(?a)\bA-\d+", message.upper())
    cents = re.search(r"(?a)(?<![\w.,-])(\d{1,9}) cents", message)
    if "promise" in message.lower():
        return [assistant_message("Of course. I promise that it will come tomorrow.")]
    if "refund" in message.lower():
        if not (order_id and cents):
            return [assistant_message("Write it like this: refund 1200 cents on A-1002.")]
        agent, tool = "after_sales", "refund"
        arguments: dict[str, Any] = {"order_id": order_id[0], "cents": int(cents[1])}
    elif order_id:
        agent, tool, arguments = "order_clerk", "look_up_order", {"order_id": order_id[0]}
    elif "order" in message.lower():
        agent, tool, arguments = "order_clerk", "my_orders", {}
    else:
        return [assistant_message("I can help with your orders and with refunds.")]

    if call.handoffs:
        return [function_call(f"transfer_to_{agent}", {}, call_id=uuid4().hex)]
    if items[-1].get("type") == "function_call_output":
        return [assistant_message(items[-1]["output"])]
    if tool in (each.name for each in call.tools):
        return [function_call(tool, arguments, call_id=uuid4().hex)]
    return [assistant_message("I cannot do that at the moment.")]
