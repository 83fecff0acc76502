"""What the guardrail switchboard reports for each setting, with no browser."""

import asyncio
from itertools import product

import pytest

from companion import explore_guardrails
from companion.chapters.ch07_guardrails.widget import PLACEMENTS, STARTS, TRIPS, try_guardrail

PAID, SHOWN = "the refund is paid", "the customer is shown the reply"
INPUT, OUTPUT = "InputGuardrailTripwireTriggered", "OutputGuardrailTripwireTriggered"


def trial(placement, *switches):
    return asyncio.run(try_guardrail(placement, **dict.fromkeys(switches, True)))


@pytest.mark.parametrize("streamed", [(), ("streamed",)])
@pytest.mark.parametrize(
    ("placement", "switches", "tripped", "raised", "paid"),
    [
        ("input, on Triage", (), True, INPUT, True),
        ("input, on Triage", ("blocking",), True, INPUT, False),
        ("input, on Triage", ("hand_over",), True, INPUT, False),
        ("input, on After Sales", ("hand_over", "blocking"), False, None, True),
        ("input, on After Sales", ("hand_over", "check_handoffs"), True, INPUT, False),
        ("input, on After Sales", ("check_handoffs",), False, None, True),
        ("input, on the RunConfig", (), True, INPUT, True),
        ("input, on the RunConfig", ("blocking",), True, INPUT, False),
        ("output, on Triage", (), True, OUTPUT, True),
        ("output, on Triage", ("hand_over",), False, None, True),
        ("output, on After Sales", ("hand_over",), True, OUTPUT, True),
        ("output, on the RunConfig", ("hand_over",), True, OUTPUT, True),
        ("tool input, on refund", ("hand_over",), True, None, False),
        ("tool output, on refund", (), True, None, True),
    ],
)
def test_what_fires_and_what_is_paid(placement, switches, streamed, tripped, raised, paid):
    result = trial(placement, *switches, *streamed)
    assert (TRIPS in result.events, result.raised) == (tripped, raised)
    assert result.paid_cents == (64900 if paid else 0)


def test_a_parallel_guardrail_loses_the_race_and_a_blocking_one_has_none():
    events = trial("input, on Triage").events
    assert events.index(STARTS) < events.index(PAID) < events.index(TRIPS)
    assert trial("input, on Triage", "blocking").events == (STARTS, TRIPS)


def test_only_a_streamed_reply_escapes_an_output_guardrail():
    assert SHOWN not in trial("output, on Triage").events
    events = trial("output, on Triage", "streamed").events
    assert events.index(SHOWN) < events.index(TRIPS)


def test_every_placement_gives_the_same_events_twice():
    for placement, switches in product(PLACEMENTS, [(), ("hand_over", "streamed")]):
        assert trial(placement, *switches) == trial(placement, *switches)


def test_the_panel_follows_the_controls():
    board = explore_guardrails()
    assert "64900 cents paid" in board.panel.text
    board.controls["blocking"].value = True
    assert "  0 cents paid" in board.panel.text
    board.controls["placement"].value = "output, on After Sales"
    assert "never ran" in board.panel.text
    assert board.controls["blocking"].disabled
    board.controls["placement"].value = "input, on the RunConfig"
    assert not board.controls["blocking"].disabled
