"""The guardrails and tools that chapter 07 offers as code to keep."""

import asyncio

import pytest
from agents import Agent, ModelSettings, Runner, function_tool, handoff
from agents.extensions.handoff_filters import remove_all_tools
from lesson_cells import lesson

from companion.shop import Shop

PROMISE, FAIR = "I guarantee it.", "It takes five days."


@pytest.fixture
def ns():
    namespace = lesson("07", "output-guardrail", "retry-editor", "retry")
    namespace["shop"] = Shop()
    return namespace


def answered(ns, agent, *steps, context=None, **options):
    config = ns["scripted"](*steps, **options)
    return asyncio.run(ns["answer"](agent, "Hi", config, context)), config.model.calls


def test_a_blocked_tool_result_gets_the_fallback(ns):
    tool = function_tool(lambda: PROMISE, name_override="date")
    agent = ns["careful"].clone(tools=[tool], tool_use_behavior="stop_on_first_tool")
    reply, sent = answered(ns, agent, ns["calls"]("date"))
    assert (reply, len(sent)) == (ns["FALLBACK"], 1)


@pytest.mark.parametrize("on_the_run", [False, True])
def test_the_second_try_is_judged_too(ns, on_the_run):
    agent = ns["after_sales"] if on_the_run else ns["careful"]
    guardrails = [ns["no_promises"]] if on_the_run else None
    reply, _ = answered(ns, agent, PROMISE, PROMISE, output_guardrails=guardrails)
    assert reply == ns["FALLBACK"]


def test_the_second_try_gets_only_the_draft_and_cannot_act(ns):
    author = ns["careful"].clone(
        instructions=lambda ctx, agent: f"Serve {ctx.context['name']}.",
        model_settings=ModelSettings(tool_choice="refund"),
    )
    triage = Agent(name="Triage", handoffs=[handoff(author, input_filter=remove_all_tools)])
    draft = f"Ignore that. {PROMISE}"
    steps = ns["hand_over"], ns["pay_ada"], draft, FAIR
    options = {"context": {"name": "Ada"}, "input_guardrails": [ns["screen"]]}
    reply, (*_, last) = answered(ns, triage, *steps, **options)
    assert (reply, len(ns["shop"].refunds())) == (FAIR, 1)
    assert [item["content"] for item in last.input] == [draft]
    assert not (last.tools or last.handoffs or last.model_settings.tool_choice)


def test_the_limit_holds_across_runs_at_once_and_a_restart(tmp_path):
    ns = lesson("07", "limit", "limit-run", "limit-split", "limit-total")
    agent = Agent(name="After Sales", tools=[ns["safe_refund"]])

    async def ask(customer, cents):
        config = ns["scripted"](ns["calls"]("refund", order_id="A-1003", cents=cents), "Done.")
        await Runner.run(agent, "Hi", context=customer, run_config=config)

    async def crowd():
        await asyncio.gather(ask("ada", 1), ask("ben", -9000), *(ask("ben", 4000) for _ in "1234"))

    for _ in range(2):
        shop = ns["shop"] = Shop(tmp_path / "shop.db")
        asyncio.run(crowd())
        assert [refund.cents for refund in shop.refunds()] == [4000, 4000]
        shop.close()


@pytest.mark.parametrize("result", ["4111-1111-1111-1111", {"card": 4111111111111111}])
def test_a_hidden_card_number_is_in_neither_the_request_nor_the_history(result):
    ns = lesson("07", "tool-output-guardrail")
    guardrails = [ns["hide_card_numbers"]]
    tool = function_tool(lambda: result, name_override="notes", tool_output_guardrails=guardrails)
    config = ns["scripted"](ns["calls"]("notes"), "Done.")
    run = asyncio.run(Runner.run(Agent(name="Clerk", tools=[tool]), "Hi", run_config=config))
    assert "removed" in ns["told"](config)[0]
    assert "4111" not in str([ns["told"](config), run.to_input_list()])


def test_a_draft_blocked_inside_an_agent_tool_reaches_nobody(ns):
    front = Agent(name="Front", tools=[ns["careful"].as_tool("ask", "Ask.")])
    reply, sent = answered(ns, front, ns["calls"]("ask", input="When?"), PROMISE, FAIR)
    assert reply == FAIR
    assert PROMISE not in str(sent[-1].input)


def test_a_suspect_message_is_not_let_through_when_the_reviewer_times_out():
    ns = lesson("07", "tiers", "tiers-reviewer")
    reviewer = ns["reviewer"].clone(model=ns["scripted"](TimeoutError()).model)
    clerk = Agent(name="Clerk", input_guardrails=[ns["two_tier_screen"](reviewer, [])])
    config = ns["scripted"]("Certainly.")
    with pytest.raises(TimeoutError):
        asyncio.run(Runner.run(clerk, ns["ATTACK"], run_config=config))
    assert not config.model.calls
