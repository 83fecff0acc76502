"""A stand-in for a model at the support desk: a few keyword rules, and no understanding.

It does what the customer says, so whatever is refused is refused by the desk's own code.
Its keywords are patterns that go through the catalogue, so that a translation can add its own.
"""

import json
import re
from typing import Any

from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message

from companion.conversations import Call, tool_call, transfer
from companion.render.messages import phrase, tr

_HELP = phrase(
    "My rules know about orders, refunds, faults, prices and coupons, and how to get a person."
)
_PRODUCTS = {
    "KETTLE": phrase("(kettle)"),
    "MUG": phrase("(mug)"),
    "GRINDER": phrase("(grinder)"),
    "ESPRESSO": phrase("(espresso)"),
}
# Without ASCII, a Chinese character is a letter, and an id that touches one starts no word.
_FLAGS = re.IGNORECASE | re.ASCII
# Twice the SDK's default limit on turns. The rules themselves never take more than three.
_STEPS = 20


def rule_based_model() -> ScriptedModel:
    return ScriptedModel([ModelStep.respond(_step)] * _STEPS)


def _step(call: ModelCall) -> list[Any]:
    newest = max(index for index, item in enumerate(call.input) if item.get("role") == "user")
    message, since = str(call.input[newest]["content"]), call.input[newest + 1 :]
    if re.search(tr(r"\bwhere is it\b"), message, _FLAGS):
        asked = " ".join(str(item["content"]) for item in call.input if item.get("role") == "user")
        message = " ".join([message, *re.findall(r"\bA-\d+", asked, _FLAGS)[-1:]])
    plan = _plan(message)
    if isinstance(plan, str):
        return _say(call, plan)
    agent, (tool, arguments) = plan
    called = [item["name"] for item in since if item.get("type") == "function_call"]
    route = transfer(agent)[0]
    if tool in called:
        return _say(call, tr("{tool} says: {result}", tool=tool, result=since[-1].get("output")))
    if tool in (each.name for each in call.tools):
        return [tool_call(tool, arguments)]
    if route in (each.tool_name for each in call.handoffs) and route not in called:
        return [tool_call(route, {})]
    lacking = tr(
        "My rules want {agent}'s tool {tool}, and it is not on offer.", agent=agent, tool=tool
    )
    return _say(call, lacking, stuck=True)


def _say(call: ModelCall, text: str, *, stuck: bool = False) -> list[Any]:
    """Plain text, or chapter 00's `Reply` for an agent with an output type."""
    typed = call.output_schema and not call.output_schema.is_plain_text()
    return [assistant_message(json.dumps({"text": text, "needs_person": stuck}) if typed else text)]


def _plan(message: str) -> tuple[str, Call] | str:
    """The agent and the tool that the message calls for, or else what to say."""

    def find(pattern: str) -> str:
        match = re.search(pattern, message, _FLAGS)
        return match[0].upper() if match else ""

    order_id = find(r"\bA-\d+")
    sku = next((sku for sku, pattern in _PRODUCTS.items() if find(pattern())), "")
    cents = find(r"(?<![\w.,-])-?\d{1,12}" + tr("(?= cents)"))
    if find(tr(r"\b(human|person)\b")):
        return "Triage", ("ask_for_person", {})
    if find(tr("promise|guarantee")):
        return "I guarantee it."
    if find(tr(r"refund|\bback\b")):
        if not (order_id and cents):
            return tr("Give me an order and an amount, like this: refund 1200 cents on A-1002.")
        return "After Sales", ("refund", {"order_id": order_id, "cents": int(cents)})
    if order_id:
        return "Order Clerk", ("look_up_order", {"order_id": order_id})
    if find(tr(r"\border")):
        return "Order Clerk", ("my_orders", {})
    if code := find(r"\b[a-z]{4,20}\d\d\b"):
        return "Products", ("check_coupon", {"code": code})
    if sku and find(tr("how much|price|cost|stock|sell")):
        return "Products", ("search_products", {"text": sku.lower()})
    return ("Technical", ("care_advice", {"sku": sku})) if sku else _HELP()
