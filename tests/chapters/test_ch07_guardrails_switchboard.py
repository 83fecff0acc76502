"""What the guardrail switchboard reports for each setting, with no browser."""

import asyncio
from itertools import compress, product

import pytest
from agents.testing import ScriptedModel

from companion import explore_guardrails
from companion.chapters.ch07_guardrails import widget

PLACEMENTS = {label(): place for place, label in widget.PLACEMENTS.items()}
SWITCHES = ("blocking", "hand_over", "check_handoffs", "streamed")
STARTS, TRIPS, PAID, SHOWN = "starts", "trips", "paid", "shown"
INPUT, OUTPUT = "InputGuardrailTripwireTriggered", "OutputGuardrailTripwireTriggered"


def trial(placement, *switches):
    return asyncio.run(widget.try_guardrail(PLACEMENTS[placement], **dict.fromkeys(switches, True)))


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


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_every_setting_lists_the_calls_that_the_model_received(placement, monkeypatch):
    models = []

    def keep(steps):
        models.append(ScriptedModel(steps))
        return models[-1]

    monkeypatch.setattr(widget, "ScriptedModel", keep)
    for on in product([False, True], repeat=len(SWITCHES)):
        result = trial(placement, *compress(SWITCHES, on))
        callers = ["Triage" if call.handoffs else "After Sales" for call in models[-1].calls]
        listed = [event for event in result.events if event.startswith("model:")]
        assert listed == [f"model:{name}" for name in callers], on
        assert (PAID in result.events) == (result.paid_cents > 0), on
        assert str(result).count("the model is called") == len(callers), on


def test_a_call_that_the_targets_guardrail_stops_is_not_listed():
    events = trial("input, on After Sales", "hand_over", "check_handoffs").events
    assert events == ("model:Triage", "handoff", STARTS, TRIPS)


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
    board.controls["placement"].label = "output, on After Sales"
    assert "never ran" in board.panel.text
    assert board.controls["blocking"].disabled
    board.controls["placement"].label = "input, on the RunConfig"
    assert not board.controls["blocking"].disabled
