"""Draw pass rates with their intervals, one row for each case."""

from collections.abc import Iterator, Mapping

from markupsafe import Markup

from companion.render import Diagram, Table
from companion.render.text import one_line

Interval = tuple[float, float, float]
"""The lower end, the rate and the upper end, each from 0 to 1."""

_LEFT, _SCALE, _RIGHT, _TOP, _LINE, _GAP = 130, 420, 250, 30, 17, 9
_COLOURS = ("#1f66b3", "#b85a00", "#227a35", "#8d3fa8")


def show_intervals(**series: Mapping[str, Interval]) -> Diagram:
    """Each keyword names a series, and maps a case's name to its interval."""
    rows: dict[str, dict[str, Interval]] = {}
    for label, intervals in series.items():
        for name, interval in intervals.items():
            rows.setdefault(name, {})[label] = interval
    table = Table(
        ["", *series],
        [
            [name, *(_figures(row[label]) if label in row else "" for label in series)]
            for name, row in rows.items()
        ],
    )
    return Diagram("", table.as_text(), svg=_svg(rows, list(series)))


def _figures(interval: Interval) -> str:
    low, rate, high = interval
    return f"{rate:.0%} ({max(low, 0):.0%}-{high:.0%})"


def _svg(rows: Mapping[str, Mapping[str, Interval]], labels: list[str]) -> str:
    pitch = len(labels) * _LINE + _GAP
    width, height = _LEFT + _SCALE + _RIGHT, _TOP + len(rows) * pitch
    shapes = list(_axis(height))
    for number, (name, row) in enumerate(rows.items()):
        top = _TOP + number * pitch
        if number % 2 == 0:
            band = Markup('<rect y="{}" width="{}" height="{}" fill="#000" opacity="0.05"/>')
            shapes.append(band.format(top, width, pitch))
        shapes.append(_text(_LEFT - 14, top + pitch // 2, one_line(name, 12), "end"))
        for label, interval in row.items():
            place = labels.index(label)
            y = top + _GAP // 2 + place * _LINE + _LINE // 2
            shapes += _bar(y, label, interval, _COLOURS[place % len(_COLOURS)])
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" '
        'style="font-family:sans-serif;font-size:14px">'
        '<rect width="{0}" height="{1}" fill="#fff"/>{2}</svg>'
    ).format(width, height, Markup().join(shapes))


def _axis(height: int) -> Iterator[Markup]:
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield _text(_x(share), _TOP // 2, f"{share:.0%}", "middle")
        yield Markup('<path d="M{} {}V{}" stroke="#ccc"/>').format(_x(share), _TOP, height)


def _bar(y: int, label: str, interval: Interval, colour: str) -> Iterator[Markup]:
    low, rate, high = map(_x, interval)
    yield Markup(
        '<path d="M{1} {0}H{3}" stroke="{4}" stroke-width="3"/>'
        '<circle cx="{2}" cy="{0}" r="5" fill="{4}"/>'
    ).format(y, low, rate, high, colour)
    yield _text(_x(1) + 20, y, f"{one_line(label, 10)} {_figures(interval)}", "start", colour)


def _x(share: float) -> int:
    return _LEFT + round(share * _SCALE)


def _text(x: int, y: int, text: str, anchor: str, colour: str = "#222") -> Markup:
    return Markup('<text x="{}" y="{}" text-anchor="{}" fill="{}">{}</text>').format(
        x, y + 5, anchor, colour, text
    )
