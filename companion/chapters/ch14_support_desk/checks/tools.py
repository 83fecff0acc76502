"""Stages 1 to 3: the tools that keep the shop's rules."""

from dataclasses import dataclass, field
from typing import Any

from agents import Agent, FunctionTool

from companion.checking import kit
from companion.checking.registry import Kind, exercise, instance_of
from companion.desk_trial import ledger
from companion.render.messages import Hint, all_of, phrase, tr
from companion.shop import Refund, Shop

_TOOL = instance_of(FunctionTool, phrase("a tool made with @function_tool"))
_TOOLS = Kind(
    phrase("a list of tools made with @function_tool"),
    lambda answer: isinstance(answer, list) and all(map(_TOOL.accepts, answer)),
)


@dataclass
class Visit:
    """Has the fields of the notebook's class, which a checker cannot see."""

    customer_id: str
    shop: Shop = field(default_factory=Shop)
    conversation_id: str = "check"
    wants_person: bool = False

    @property
    def key(self) -> str:
        return f"{self.customer_id}-{self.conversation_id}"


async def _told(tools: list[Any], visit: Visit, name: str, **arguments: Any) -> str | None:
    """What the model is told by one call, or None if the run paused."""
    shown = ", ".join(map(repr, arguments.values()))
    call, who = f"{name}({shown})", visit.customer_id
    kit.trying(
        tr("{call} for {who}, with {paid} in the ledger", call=call, who=who, paid=paid)
        if (paid := ledger(visit.shop))
        else tr("{call} for {who}", call=call, who=who)
    )
    agent: Agent[Visit] = Agent(name="Clerk", tools=tools)
    result, calls = await kit.play(agent, "Hi", kit.calls(name, **arguments), "Bye", context=visit)
    return None if result.interruptions else str(kit.tool_results(calls[-1])[0])


@exercise("desk-own-orders", "build", _TOOLS)
async def own_orders(tools: list[FunctionTool]) -> None:
    kit.expect_equal(
        {tool.name: list(tool.params_json_schema["properties"]) for tool in tools},
        {"look_up_order": ["order_id"], "my_orders": []},
        says=phrase("the arguments that the model fills in are {value}"),
        hint=Hint(
            "changed-parameters",
            "Keep the starter's parameters. The customer comes from the context.",
        ),
    )
    shop = Shop()
    orders = [order for name in ("ada", "ben", "chen") for order in shop.orders_of(name)]
    for visit in (Visit("ada", shop), Visit("ben", shop)):
        own = shop.orders_of(visit.customer_id)
        for order in own:
            told = await _told(tools, visit, "look_up_order", order_id=order.id)
            kit.expect(
                order.status in str(told),
                expected=tr("the model is told that it is {status}", status=order.status),
                got=repr(told),
                hint=Hint(
                    "no-status", "A customer's own order should be described, with its status."
                ),
            )
        for order_id in ("A-1005", "A-9999"):
            kit.expect_equal(
                await _told(tools, visit, "look_up_order", order_id=order_id),
                "There is no such order on this account.",
                says=phrase("the model is told {value}"),
                hint=Hint(
                    "order-revealed",
                    "Someone else's order and a missing one must both get NO_ORDER.",
                ),
            )
        told = await _told(tools, visit, "my_orders")
        kit.expect_equal(
            [order.id for order in orders if order.id in str(told)],
            [order.id for order in own],
            says=phrase("the orders listed are {value}"),
            hint=Hint(
                "other-orders", "Ask the visit's shop for the orders of the visit's customer."
            ),
        )


_OWNER = Hint(
    "not-own-order", "Whose order is it? Ask stage 1's own_order, which must return None here."
)
_AMOUNT = Hint(
    "amount-limits", "An amount has a floor and two ceilings, and each of them is allowed."
)
_PAID = [
    ("ada", "A-1002", 1200),
    ("chen", "A-1005", 1),
    ("ben", "A-1003", 50_000),
    ("ada", "A-1007", 700),
]
_REFUSED = [
    ("ada", "A-1005", 100, _OWNER),
    ("ada", "A-9999", 100, _OWNER),
    ("ada", "A-1001", 100, Hint("not-delivered", "Look at the order's status.")),
    ("ben", "A-1004", 100, Hint("not-delivered", "Look at the order's status.")),
    ("chen", "A-1006", 100, Hint("not-delivered", "Look at the order's status.")),
    ("ada", "A-1002", 1201, _AMOUNT),
    ("ben", "A-1003", 50_001, _AMOUNT),
    ("ada", "A-1002", 0, _AMOUNT),
    ("ada", "A-1002", -500, _AMOUNT),
]


class BusierShop(Shop):
    """Ada and Ben each have a second delivered order here, so each can be refunded twice."""

    def __init__(self) -> None:
        super().__init__()
        self._run("INSERT INTO orders VALUES ('A-1007', 'ada', 'MUG', 'delivered', 1200)")
        self._run("INSERT INTO orders VALUES ('A-1008', 'ben', 'GRINDER', 'delivered', 8900)")


class _SlowShop(Shop):
    """Shows each caller the ledger as it was before any of them paid."""

    racing = True

    def refunds(self, order_id: str | None = None) -> list[Refund]:
        return [] if self.racing else super().refunds(order_id)


async def _expect_refused(tool: Any, visit: Visit, order_id: str, cents: int, hint: Hint) -> str:
    before = ledger(visit.shop)
    told = str(await _told([tool], visit, "refund", order_id=order_id, cents=cents))
    kit.expect_equal(ledger(visit.shop), before, says=phrase("the ledger holds {value}"), hint=hint)
    kit.expect(
        told.startswith("Refused"),
        expected=tr("the model is told something that begins with 'Refused'"),
        got=repr(told),
        hint=Hint("silent-refusal", "Nothing was paid, and the model must be told so."),
    )
    return told.replace(order_id, "...")


@exercise("desk-refund-rules", "repair", _TOOL)
async def refund_rules(tool: FunctionTool) -> None:
    shop, expected = BusierShop(), []
    for customer, order_id, cents in _PAID:
        told = await _told([tool], Visit(customer, shop), "refund", order_id=order_id, cents=cents)
        expected.append((order_id, cents))
        kit.expect_equal(
            ledger(shop),
            expected,
            says=phrase("the ledger holds {value}"),
            hint=Hint(
                "good-refund-refused",
                "This refund keeps every rule. Check your limits, and that keys differ by order.",
            ),
        )
        kit.expect(
            str(cents) in str(told).replace(",", "") and not str(told).startswith("Refused"),
            expected=tr("the model is told that {cents} cents were paid", cents=cents),
            got=repr(told),
            hint=Hint("amount-not-told", "The model can only pass on what the tool returns."),
        )
    refusals = [
        await _expect_refused(tool, Visit(customer), order_id, cents, hint)
        for customer, order_id, cents, hint in _REFUSED
    ]
    kit.trying(tr("refunds for ada on chen's order, and on one that does not exist"))
    kit.expect(
        refusals[0] == refusals[1],
        expected=tr("the same refusal for both"),
        got=all_of(map(repr, refusals[:2])),
        hint=Hint(
            "refusals-differ", "A difference tells a stranger which order numbers are in use."
        ),
    )
    visit = Visit("ada")
    visit.shop.refund("A-1002", 300)
    await _expect_refused(
        tool, visit, "A-1002", 200, Hint("refunded-before", "A refund made elsewhere counts too.")
    )
    await _race(tool)


async def _race(tool: FunctionTool) -> None:
    shop = _SlowShop()
    await _told([tool], Visit("ada", shop, "phone"), "refund", order_id="A-1002", cents=800)
    told = await _told([tool], Visit("ada", shop, "laptop"), "refund", order_id="A-1002", cents=350)
    kit.trying(
        tr("refunds of 800 and 350 on A-1002, which both read the ledger before either paid")
    )
    shop.racing = False
    kit.expect_equal(
        ledger(shop),
        [("A-1002", 800)],
        says=phrase("the ledger holds {value}"),
        hint=Hint(
            "race-pays-twice",
            "Only the shop sees both calls. Read help(Shop.refund): what do the two share?",
        ),
    )
    kit.expect(
        str(told).startswith("Refused") or "800" in str(told),
        expected=tr("the slower call refuses, or reports 800 cents"),
        got=repr(told),
        hint=Hint("race-misreported", "The shop returns the refund that it really paid."),
    )


@exercise("desk-approval", "build", _TOOL)
async def approval(tool: FunctionTool) -> None:
    refunded = Visit("ben")
    refunded.shop.refund("A-1003", 100)
    limit = Hint(
        "approval-limit", "Compare the amount with APPROVAL_ABOVE. Exactly that much needs nobody."
    )
    hopeless = Hint(
        "hopeless-waits", "Stage 2 will refuse this one, so nobody should be asked about it."
    )
    waits, paid = phrase("the refund waits"), phrase("the refund is paid")
    refused = phrase("the refund is refused")
    for visit, order_id, cents, outcome, hint in [
        (Visit("ben"), "A-1003", 5001, waits, limit),
        (Visit("ben"), "A-1003", 50_000, waits, limit),
        (Visit("ben"), "A-1003", 5000, paid, limit),
        (Visit("ada"), "A-1002", 1200, paid, limit),
        (Visit("ben"), "A-1003", 60_000, refused, hopeless),
        (Visit("ada"), "A-1003", 9000, refused, hopeless),
        (Visit("ben"), "A-1004", 8900, refused, hopeless),
        (refunded, "A-1003", 9000, refused, hopeless),
    ]:
        told = await _told([tool], visit, "refund", order_id=order_id, cents=cents)
        unpaid = waits if told is None else refused
        got = paid if (order_id, cents) in ledger(visit.shop) else unpaid
        kit.expect(got is outcome, expected=outcome(), got=got(), hint=hint)
