"""The routes and filters that chapter 06 offers as code to keep."""

import asyncio

import pytest
from agents import Runner, SQLiteSession, handoff
from agents.extensions.handoff_filters import remove_all_tools
from lesson_cells import lesson


def play(ns, agent, *steps, session=None, visit=None, **options):
    config, visit = ns["scripted"](*steps, **options), visit or ns["Visit"]("ada")
    run = Runner.run(agent, "Hi", context=visit, session=session, run_config=config)
    return asyncio.run(run), config.model.calls


def test_after_a_handoff_only_the_customers_own_order_is_paid_and_only_once():
    ns = lesson("06")
    orders = ["A-1002", "A-1002", "A-1003"]
    turn = [call for order in orders for call in ns["calls"]("refund", order_id=order)]
    play(ns, ns["triage"], ns["transfer"], turn, "Done.")
    assert [refund.order_id for refund in ns["shop"].refunds()] == ["A-1002"]


@pytest.mark.parametrize("order_id", ["A-1003", "A-9999"])
def test_an_escalation_about_an_order_that_is_not_theirs_is_refused(order_id):
    ns = lesson("06", "form", "form-fails", "form-recovers")
    step = ns["calls"]("transfer_to_manager", order_id=order_id, reason="Late.")
    visit = ns["Visit"]("ada")
    result, _ = play(ns, ns["patient"], step, "Which order?", visit=visit)
    assert (result.last_agent.name, visit.notes) == ("Triage", [])


def test_the_desk_rule_is_sent_once_in_every_request_even_to_an_agent_tool():
    ns = lesson("06", "desk-rule", "as-tool")
    steps = ns["asks"], "Yes.", "Yes."
    _, sent = play(ns, ns["asking"], *steps, call_model_input_filter=ns["add_desk_rule"])
    assert [call.system_instructions.count(ns["DESK_RULE"]) for call in sent] == [1, 1, 1]


def test_a_filter_does_not_cover_a_later_run_that_starts_at_the_target():
    ns, session = lesson("06"), SQLiteSession("ada")
    route = handoff(ns["after_sales"], input_filter=remove_all_tools)
    steps = ns["look_up"], ns["transfer"], "Sorry."
    _, first = play(ns, ns["triage"].clone(handoffs=[route]), *steps, session=session)
    _, later = play(ns, ns["after_sales"], "Hello.", session=session)
    session.close()
    assert ["delivered" in str(sent[-1].input) for sent in (first, later)] == [False, True]
