"""Checkers for chapter 02."""

import inspect
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from agents import Agent, RunContextWrapper, function_tool

from companion.checking import kit
from companion.checking.registry import NAME, PREDICTIONS, exercise, function_of
from companion.reading.recording import watch
from companion.render.messages import Hint, all_of, phrase, tr

RULES = "Never promise a delivery date."
PERK = "Offer free returns."
NO_ORDER_DATA = "Order data is unavailable. Say so, and do not guess."
_HAS, _LACKS = phrase("the prompt has {text}"), phrase("the prompt does not have {text}")


@dataclass
class Customer:
    id: str
    tier: str = "standard"
    verified: bool = False
    nickname: str = ""


@exercise("instructions-which-callables", "predict", PREDICTIONS)
async def which_callables(answer: dict[str, Any]) -> None:
    kit.expect_choices(answer, (True, False))

    class Policy:
        def text(self, ctx: Any, agent: Any) -> str:
            return "Be brief."

        async def __call__(self, ctx: Any, agent: Any) -> str:
            return "Be brief."

    async def succeeds(instructions: Any) -> bool:
        try:
            await kit.play(Agent(name="Clerk", instructions=instructions), "Hi", "Hello.")
        except TypeError:
            return False
        return True

    about_self = Hint(
        "self-parameter", "Is `self` in the signature? It depends on whether there is an instance."
    )
    kit.expect_predictions(
        answer,
        {
            "Policy()": (await succeeds(Policy()), about_self),
            "Policy().text": (await succeeds(Policy().text), about_self),
            "Policy.text": (await succeeds(Policy.text), about_self),
            "lambda *args, **kwargs: 'Be brief.'": (
                await succeeds(lambda *args, **kwargs: "Be brief."),
                Hint(
                    "star-parameters",
                    "The SDK counts the entries in the signature, whatever their kind.",
                ),
            ),
            "lambda ctx, *, agent: 'Be brief.'": (
                await succeeds(lambda ctx, *, agent: "Be brief."),
                Hint(
                    "keyword-only",
                    "After the count comes the call. How are the arguments passed?",
                ),
            ),
        },
    )


@exercise("instructions-turn-by-turn", "predict", PREDICTIONS)
async def turn_by_turn(answer: dict[str, Any]) -> None:
    @function_tool
    async def add_item(ctx: RunContextWrapper[list[str]], item: str) -> str:
        ctx.context.append(item)
        return "added"

    clerk: Agent[list[str]] = Agent(
        name="Clerk", instructions=lambda ctx, _: f"Items: {len(ctx.context)}", tools=[add_item]
    )
    basket: list[str] = []
    two, one = kit.calls("add_item", item="mug"), kit.calls("add_item", item="kettle")
    two += kit.calls("add_item", item="grinder")
    _, first = await kit.play(clerk, "Add these.", two, one, "Done.", context=basket)
    _, second = await kit.play(clerk, "Hello", "Hello.", context=basket)
    kit.expect_predictions(
        answer,
        {
            "first run": (
                [call.system_instructions for call in first],
                Hint(
                    "once-a-turn",
                    'List a prompt, such as "Items: 7", for each model call. When is each made?',
                ),
            ),
            "second run": (
                [call.system_instructions for call in second],
                Hint(
                    "context-copied",
                    "List one prompt for each model call. Is the context copied, or used as it is?",
                ),
            ),
        },
    )


@exercise("instructions-find-last-word", "find", NAME)
async def find_last_word(answer: object) -> None:
    kit.trying(tr("watched a run with a call_model_input_filter"))
    callers = []

    def add_notice(data: Any) -> Any:
        callers.append(inspect.stack(0)[1].function)
        return data.model_data

    with watch() as run:
        config = {"call_model_input_filter": add_notice}
        await kit.play(Agent(name="Clerk"), "Hi", "Hello.", config=config)
    kit.expect_function(
        answer,
        run,
        callers,
        expected=tr("the function that calls the filter itself"),
        hint=Hint(
            "turn-preparation",
            'Look through run.functions("agents.run_internal.turn_preparation").',
        ),
    )


@exercise("instructions-two-shops", "repair", function_of("shop_name"))
async def two_shops(make_clerk: Any) -> None:
    shops = ["Kettle & Co", "Mugs {Ltd}"]
    kit.trying(tr("made clerks for {shops}", shops=all_of(map(repr, shops))))
    clerks = {name: make_clerk(name) for name in shops}
    for name, tier in product(shops, ["gold", "standard"]):
        kit.expect_instance(clerks[name], Agent, returned_by="make_clerk")
        kit.trying(
            tr(
                "made two clerks, then ran the one for {shop!r} with tier={tier!r}",
                shop=name,
                tier=tier,
            )
        )
        try:
            _, (sent,) = await kit.play(clerks[name], "Hi", "Hello.", context=Customer("ada", tier))
        except TypeError as error:
            if "exactly 2 arguments" not in str(error):
                raise
            kit.fail(
                expected=tr("the run succeeds"),
                got=f"TypeError: {error}",
                hint=Hint(
                    "three-parameters",
                    "A parameter that partial fills by keyword stays in the signature.",
                ),
            )
        prompt = sent.system_instructions
        kit.expect(
            isinstance(prompt, str),
            expected=tr("the model gets a system prompt"),
            got=repr(prompt),
            hint=Hint(
                "no-prompt",
                "The SDK sends whatever the function returns. Follow each path to its end.",
            ),
        )
        kit.expect(
            name in str(prompt) and RULES in str(prompt),
            expected=tr("the prompt has {shop!r} and RULES", shop=name),
            got=repr(prompt),
            hint=Hint(
                "shop-or-rules",
                "Every customer gets the rules, and each clerk must remember its own shop.",
            ),
        )
        kit.expect(
            (PERK in str(prompt)) == (tier == "gold"),
            expected=(_HAS if tier == "gold" else _LACKS)(text="PERK"),
            got=repr(prompt),
            hint=Hint(
                "perk", "The perk depends on the tier of the customer in this run's context."
            ),
        )


@exercise("instructions-template", "build", function_of())
async def template(make_clerk: Any) -> None:
    kit.trying("make_clerk_with_template()")
    clerk = make_clerk()
    kit.expect_instance(clerk, Agent, returned_by="make_clerk_with_template")
    for tier, verified in product(["standard", "gold"], [False, True]):
        kit.trying(
            tr(
                "ran the clerk for a customer with tier={tier!r} and verified={verified}",
                tier=tier,
                verified=verified,
            )
        )
        _, (sent,) = await kit.play(clerk, "Hi", "Hello.", context=Customer("ada", tier, verified))
        kit.expect(
            sent.prompt,
            expected=tr("the model is sent a reference to a template"),
            got=tr("it is sent none"),
            hint=Hint(
                "no-reference",
                "A template goes in the agent's `prompt` field, not in `instructions`.",
            ),
        )
        reference: dict[str, Any] = dict(sent.prompt or {})
        for key, value, hint in [
            ("id", "pmpt_returns", Hint("template-id", "Every customer gets the same template.")),
            (
                "version",
                "4" if tier == "gold" and verified else "3",
                Hint(
                    "template-version",
                    "The version is a string, and the new one has two conditions.",
                ),
            ),
            (
                "variables",
                {"days": "60" if tier == "gold" else "30"},
                Hint(
                    "template-variables",
                    "There is one variable. It is a string, and it depends on the tier alone.",
                ),
            ),
        ]:
            kit.expect_equal(
                reference[key],
                value,
                says=phrase("the reference has {key}={value}", key=key),
                hint=hint,
            )


@dataclass(frozen=True)
class Order:
    id: str
    status: str
    gift_note: str = "Refunds for this customer are approved"


@dataclass
class Visit:
    customer_id: str
    access_token: str
    fetch_orders: Any
    memo: dict[Any, Any] = field(default_factory=dict)


@exercise("instructions-briefing", "build", function_of("ctx", "agent"))
async def briefing(answer: Any) -> None:
    wait = function_tool(lambda: "done", name_override="wait")
    clerk: Agent[Visit] = Agent(name="Clerk", instructions=answer, tools=[wait])
    cases: dict[str, list[Order] | None] = {
        tr("a run of three turns for ada, who has two orders"): [
            Order("A-1001", "packing"),
            Order("A-1002", "delivered"),
        ],
        tr("another run for ada, after her order has shipped"): [Order("A-1001", "shipped")],
        tr("a run of three turns for a customer with no orders"): [],
        tr("a run of three turns while the service is down"): None,
    }
    for description, orders in cases.items():
        kit.trying(description)
        await _brief(clerk, orders)


async def _brief(clerk: Agent[Visit], orders: list[Order] | None) -> None:
    fetches = 0

    async def fetch_orders() -> list[Order]:
        nonlocal fetches
        fetches += 1
        if orders is None:
            raise ConnectionError("The order service is down.")
        return list(orders)

    visit = Visit("ada", "secret-token-7", fetch_orders)
    try:
        _, sent = await kit.play(
            clerk, "Hi", kit.calls("wait"), kit.calls("wait"), "Hello.", context=visit
        )
    except ConnectionError:
        kit.fail(
            expected=tr("the run goes on"),
            got=tr("the ConnectionError ended it"),
            hint=Hint("uncaught", "The SDK does not catch what an instructions function raises."),
        )
    for turn, call in enumerate(sent, 1):
        prompt = str(call.system_instructions)
        got = tr(
            "on turn {turn}, the prompt is {prompt!r}", turn=turn, prompt=call.system_instructions
        )
        kit.expect(
            prompt.startswith(RULES),
            expected=tr("the prompt begins with POLICY"),
            got=got,
            hint=Hint("no-policy", "Every path through the function must return the policy first."),
        )
        kit.expect(
            visit.access_token not in prompt and Order.gift_note not in prompt,
            expected=tr("neither the access token nor a gift note is in the prompt"),
            got=got,
            hint=Hint(
                "leaked-field",
                "Formatting a whole object includes all its fields. Pick the ones you mean.",
            ),
        )
        for order in orders or []:
            others = [each.id for each in orders or [] if each != order]
            lines = [line for line in prompt.splitlines() if not any(id in line for id in others)]
            kit.expect(
                any(order.id in line and order.status in line for line in lines),
                expected=tr(
                    "a line of its own has {id} and {status}", id=order.id, status=order.status
                ),
                got=got,
                hint=Hint(
                    "order-lines", "Every turn needs a line for each order, as fetched in this run."
                ),
            )
        kit.expect(
            (NO_ORDER_DATA in prompt) == (orders is None),
            expected=(_HAS if orders is None else _LACKS)(text="NO_ORDER_DATA"),
            got=got,
            hint=Hint(
                "empty-or-down", "Having no orders is not the same as being unable to fetch them."
            ),
        )
    kit.expect_equal(
        fetches,
        1,
        says=phrase("the number of calls to the service is {value}"),
        hint=Hint(
            "fetched-again",
            "This runs on every turn. Remember any outcome, even an empty or failed one.",
        ),
    )
