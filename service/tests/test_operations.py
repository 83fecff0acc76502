"""Changing the policy while the desk runs, and seeing what it does."""

import json
import re
from pathlib import Path

import pytest
from agents import add_trace_processor, set_tracing_disabled
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from desk.policy import in_share
from desk.service import Refused
from desk.tracing import ToOpenTelemetry
from evals.__main__ import pass_rate

ROOT = Path(__file__).parents[1]


def edit(settings, old, new):
    text = settings.policy.read_text(encoding="utf-8")
    assert old in text
    settings.policy.write_text(text.replace(old, new), encoding="utf-8")


async def test_turning_a_tool_off_stops_new_calls_and_waiting_ones(desk, settings, ledger):
    paused = await desk.say("ben", "1", "Refund 8900 cents on A-1003.")
    edit(settings, "refund = 100", "refund = 0")
    assert "cannot" in (await desk.say("ada", "1", "Refund 500 cents on A-1002.")).reply
    with pytest.raises(Refused, match="turned that tool off"):
        await desk.decide("sam", "ben", "1", paused.call, True)
    assert await ledger() == []


@pytest.mark.parametrize("line", ["refund = ", "refund = 101", "refnud = 0", "", "refund = true"])
async def test_a_bad_policy_keeps_the_last_good_one(desk, settings, caplog, line):
    good = desk.policy.current()
    edit(settings, "refund = 100", line)
    assert desk.policy.current() == desk.policy.current() == good
    assert caplog.text.count("last good policy") == 1
    settings.policy.unlink()
    assert desk.policy.current() == good


async def test_the_canary_gets_its_own_instructions(desk, settings, script):
    edit(settings, 'share = 0\ninstructions."Order Clerk"', "share = 50\ninstructions.Triage")
    customers = [f"c{number}" for number in range(8)]
    model = script(desk, *["Hello."] * 8)
    for customer in customers:
        await desk.say(customer, "1", "Hi")
    changed = ["friendly" in call.system_instructions for call in model.calls]
    assert changed == [in_share("canary", customer, 50) for customer in customers]
    assert any(changed) and not all(changed)


def test_a_growing_share_keeps_those_who_were_in_it():
    five, twenty = ({n for n in range(2000) if in_share("x", str(n), p)} for p in (5, 20))
    assert five < twenty and 70 < len(five) < 130


async def test_a_run_is_one_trace_with_no_words_in_it(desk):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    add_trace_processor(ToOpenTelemetry(provider))
    set_tracing_disabled(False)
    await desk.say("ada", "1", "Where is A-1001?")
    spans = exporter.get_finished_spans()
    assert {"desk (stable)", "agent Triage", "function look_up_order"} <= {s.name for s in spans}
    assert len({span.context.trace_id for span in spans}) == 1
    assert "A-1001" not in "".join(span.to_json() for span in spans)


async def test_the_dashboard_asks_only_for_metrics_that_exist(browser, desk):
    await desk.say("ada", "1", "Where is A-1001?")
    client = await browser()
    await client.get("/messages")
    served = set(re.findall(r"(?m)^desk_\w+", (await client.get("/metrics")).text))
    panels = json.loads((ROOT / "ops" / "grafana.json").read_bytes())["panels"]
    wanted = set(re.findall(r"desk_\w+", str([panel["targets"] for panel in panels])))
    assert wanted and wanted <= served


async def test_the_evaluation_passes_and_notices_a_missing_tool(settings, monkeypatch):
    monkeypatch.setenv("DESK_POLICY", str(settings.policy))
    assert await pass_rate() == 1
    edit(settings, "my_orders = 100", "my_orders = 0")
    assert await pass_rate() == 7 / 8
