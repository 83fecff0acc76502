"""Draw a trace's spans as a waterfall: what ran inside what, when, and for how long."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from agents import Span
from markupsafe import Markup

from companion.render import RULE, TINT, Note, Stack, Table, View
from companion.render.errors import CompanionError
from companion.render.messages import tr

_MOST_SPANS = 2000
_BAR_CHARACTERS = 24
_CELL = f"padding:2px 8px;border-bottom:{RULE};vertical-align:middle"


@dataclass(frozen=True)
class Row:
    depth: int
    label: str
    start_ms: int
    took_ms: int
    notes: str
    faulty: bool


@dataclass(frozen=True)
class Waterfall(View):
    """One trace. Times are counted from the start of its first span."""

    rows: tuple[Row, ...]

    def as_text(self) -> str:
        table = []
        for row, left, width in self._placed():
            gap = min(round(left * _BAR_CHARACTERS), _BAR_CHARACTERS - 1)
            bar = "." * gap + ("#" * round(width * _BAR_CHARACTERS) or "|")
            times = f"{row.start_ms:,}", f"{row.took_ms:,}"
            table.append((". " * row.depth + row.label, *times, bar, row.notes))
        return Table(_header(), table).as_text()

    def as_html(self) -> Markup:
        head = Markup().join(
            Markup('<th style="{};text-align:left;white-space:pre">{}</th>').format(_CELL, title)
            for title in _header()
        )
        return Markup(
            '<table style="border-collapse:collapse;table-layout:auto;margin:0 0 8px;'
            'font-size:1em"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>'
        ).format(head, Markup().join(_html_row(*placed) for placed in self._placed()))

    def _placed(self) -> Iterator[tuple[Row, float, float]]:
        """Each row, with where its bar begins and how long it is, as shares of the whole."""
        whole = max(row.start_ms + row.took_ms for row in self.rows) or 1
        return ((row, row.start_ms / whole, row.took_ms / whole) for row in self.rows)


def show_spans(spans: Iterable[Span[Any]]) -> View:
    """A waterfall for each trace: what ran inside what, when, and for how long.

    `spans` are what a processor's `on_span_end` was given, in any order, from any traces.
    """
    given = list(islice(spans, _MOST_SPANS + 1)) if isinstance(spans, Iterable) else [spans]
    if len(given) > _MOST_SPANS:
        raise CompanionError(
            tr("show_spans draws up to {most:,} spans. Pass one trace's.", most=_MOST_SPANS)
        )
    traces: dict[str, dict[str, Span[Any]]] = defaultdict(dict)
    for span in given:
        if not isinstance(span, Span):
            raise CompanionError(
                tr("show_spans takes a list of spans, not {type}.", type=type(span).__name__)
            )
        if not (span.started_at and span.ended_at):
            raise CompanionError(tr("A span has not ended. Collect spans in `on_span_end`."))
        traces[span.trace_id][span.span_id] = span
    if not traces:
        return Note(tr("There are no spans. Is tracing on, and is your processor installed?"))
    waterfalls = [Waterfall(tuple(_rows(trace))) for trace in traces.values()]
    return waterfalls[0] if len(waterfalls) == 1 else Stack(waterfalls)


def _header() -> tuple[str, ...]:
    return tr("span"), tr("start, ms"), tr("took, ms"), tr("when"), tr("notes")


def _rows(trace: dict[str, Span[Any]]) -> Iterator[Row]:
    ordered = sorted(trace.values(), key=_times)
    origin = _times(ordered[0])[0]
    children: dict[str | None, list[Span[Any]]] = defaultdict(list)
    for span in ordered:
        children[span.parent_id if span.parent_id in trace else None].append(span)
    waiting = _at_depth(0, children[None])
    while waiting:
        depth, span = waiting.pop()
        start, end = _times(span)
        notes, faults = _notes(span), _faults(span)
        times = _ms(start - origin), _ms(end - start)
        yield Row(depth, _label(span), *times, "; ".join(faults + notes), bool(faults))
        waiting += _at_depth(depth + 1, children[span.span_id])


def _at_depth(depth: int, spans: Sequence[Span[Any]]) -> list[tuple[int, Span[Any]]]:
    return [(depth, span) for span in reversed(spans)]


def _times(span: Span[Any]) -> tuple[datetime, datetime]:
    start, end = (datetime.fromisoformat(str(each)) for each in (span.started_at, span.ended_at))
    return start, end


def _ms(time: timedelta) -> int:
    return max(0, round(time / timedelta(milliseconds=1)))


def _label(span: Span[Any]) -> str:
    data = span.span_data
    if data.type == "handoff":
        return tr("handoff to {agent}", agent=data.to_agent) if data.to_agent else "handoff"
    names = (getattr(data, field, None) for field in ("name", "turn", "model"))
    return f"{data.type} {next(filter(None, names), '')}".strip()


def _notes(span: Span[Any]) -> list[str]:
    usage = getattr(span.span_data, "usage", None) or {}
    sent, got = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    return [tr("{sent:,} tokens in, {got:,} out", sent=sent, got=got)] if sent or got else []


def _faults(span: Span[Any]) -> list[str]:
    tripped = [tr("tripped")] if getattr(span.span_data, "triggered", False) else []
    return tripped + ([tr("error: {message}", message=span.error["message"])] if span.error else [])


def _html_row(row: Row, left: float, width: float) -> Markup:
    # Plain boxes with literal colours, which JupyterLab keeps in a notebook that is not trusted.
    bar = Markup(
        '<div style="width:184px"><div style="margin-left:{}px;width:{}px;height:12px;'
        'background:{}"></div></div>'
    ).format(round(left * 180), max(2, round(width * 180)), "#d9730d" if row.faulty else "#3f87d4")
    return Markup(
        '<tr style="background:{tint}">'
        '<td style="{cell};text-align:left">'
        '<div style="margin-left:{indent}px">{row.label}</div></td>'
        '<td style="{cell};text-align:right">{row.start_ms:,}</td>'
        '<td style="{cell};text-align:right">{row.took_ms:,}</td>'
        '<td style="{cell}">{bar}</td><td style="{cell};text-align:left">{row.notes}</td></tr>'
    ).format(
        tint=TINT if row.faulty else "transparent",
        cell=_CELL,
        indent=12 * min(row.depth, 20),
        row=row,
        bar=bar,
    )
