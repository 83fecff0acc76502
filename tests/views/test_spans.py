"""The waterfall of a trace's spans."""

import random
from datetime import UTC, datetime, timedelta
from itertools import repeat

import pytest
from agents import SpanError, custom_span, guardrail_span, set_trace_provider, trace
from agents.tracing import get_trace_provider
from agents.tracing.provider import DefaultTraceProvider

from companion import show_spans
from companion.render.errors import CompanionError


class Clock(DefaultTraceProvider):
    ms = 0

    def time_iso(self):
        return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(milliseconds=self.ms)).isoformat()


@pytest.fixture
def clock():
    before, clock = get_trace_provider(), Clock()
    clock.set_disabled(False)
    set_trace_provider(clock)
    yield clock
    set_trace_provider(before)


def desk(clock, name="lookup"):
    with trace("Desk"), custom_span("run") as whole:
        with guardrail_span("screen", triggered=True) as screen:
            clock.ms += 250
        with custom_span(name) as lookup, custom_span("query") as query:
            clock.ms += 750
            lookup.set_error(SpanError(message=name, data=None))
    return [screen, query, lookup, whole]


@pytest.mark.parametrize("seed", range(4))
def test_spans_in_any_order_make_the_same_tree(clock, seed):
    spans = desk(clock)
    random.Random(seed).shuffle(spans)
    assert [(r.depth, r.label, r.start_ms, r.took_ms, r.notes) for r in show_spans(spans).rows] == [
        (0, "custom run", 0, 1000, ""),
        (1, "guardrail screen", 0, 250, "tripped"),
        (1, "custom lookup", 250, 750, "error: lookup"),
        (2, "custom query", 250, 750, ""),
    ]


def test_bars_are_to_scale_in_both_forms(clock):
    view = show_spans(desk(clock))
    assert "." * 6 + "#" * 18 in view.as_text()
    assert "margin-left:45px;width:135px" in view.as_html()


def test_names_stay_text(clock):
    html = show_spans(desk(clock, "<img src=x>{row}")).as_html()
    assert "<img" not in html and html.count("&lt;img src=x&gt;{row}") == 2


def test_each_trace_has_its_own_origin_and_an_orphan_is_a_root(clock):
    first, second = show_spans(desk(clock) + desk(clock)[:3]).parts
    assert len(first.rows) == 4
    assert [(row.depth, row.start_ms) for row in second.rows] == [(0, 0), (0, 250), (1, 250)]


def test_spans_that_took_no_time_are_drawn(clock):
    with trace("Desk"), custom_span("instant") as span:
        pass
    assert show_spans([span]).as_text().endswith("|")
    assert "no spans" in str(show_spans([]))


def test_bad_input_is_refused(clock):
    with trace("Desk"), custom_span("open") as span, pytest.raises(CompanionError, match="ended"):
        show_spans([span])
    with pytest.raises(CompanionError, match="not dict"):
        show_spans([span.export()])
    with pytest.raises(CompanionError, match="not NoneType"):
        show_spans(None)
    with pytest.raises(CompanionError, match="up to 2,000"):
        show_spans(repeat(span))
