"""Draw boxes one under another, as SVG, with each arrow leaving from the line that names it.

However the boxes are joined, this has the same width. Mermaid's own layouts have no such bound.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from companion.render.flowchart import Arrow, Box
from companion.render.text import wrapped

_COLUMNS, _BOX_WIDTH, _LINE, _GAP = 58, 520, 19, 14
_LANES_WIDTH, _LANE = 280, 18
# Mid-tones, which show on a light page and on a dark one.
_COLOURS = ("#3f87d4", "#d9730d", "#2e9443", "#b05fc9", "#8a8a8a", "#c9485b")
_Stub = tuple[int, bool]
"""The height at which an arrow leaves its box, and whether it is dotted."""


def column(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> str:
    shapes, doors, top = list[Markup](), list[int](), 2
    stubs: dict[int, list[_Stub]] = defaultdict(list)
    for number, box in enumerate(boxes):
        title = _lines(box.title)
        lines = [*title, *(line for fact in box.lines for line in _lines(fact))]
        for arrow in (each for each in arrows if each.start == number):
            stubs[arrow.end].append((_middle(top, len(lines)), arrow.dotted))
            lines += _lines(
                f"{'⇢' if arrow.dotted else '→'} {boxes[arrow.end].title}: {arrow.label}"
            )
        doors.append(_middle(top, 0))
        shapes += _box(top, lines, len(title), box.border)
        top += len(lines) * _LINE + 8 + _GAP
    shapes += _arrows(doors, stubs)
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" '
        'style="font-family:monospace;font-size:14px">{2}</svg>'
    ).format(_BOX_WIDTH + _LANES_WIDTH + 30, top, Markup().join(shapes))


def _lines(text: str) -> list[str]:
    return wrapped(" ".join(str(text).split()), _COLUMNS)


def _middle(top: int, line: int) -> int:
    return top + 4 + line * _LINE + _LINE // 2


def _box(top: int, lines: list[str], bold: int, border: str | None) -> Iterator[Markup]:
    yield Markup(
        '<rect x="2" y="{}" width="{}" height="{}" fill="#ececff" stroke="{}" stroke-width="{}"/>'
    ).format(top, _BOX_WIDTH - 2, len(lines) * _LINE + 8, border or "#9370db", 3 if border else 1)
    for number, line in enumerate(lines):
        yield Markup('<text x="12" y="{}" fill="#222" font-weight="{}">{}</text>').format(
            _middle(top, number) + 5, "bold" if number < bold else "normal", line
        )


def _arrows(doors: list[int], stubs: dict[int, list[_Stub]]) -> Iterator[Markup]:
    """All the arrows to one box join in one lane. The shortest lanes lie nearest the boxes."""
    heights = {end: [doors[end], *(y for y, _ in each)] for end, each in stubs.items()}
    lanes: list[set[int]] = []
    placed: dict[int, int] = {}
    for end in sorted(heights, key=lambda end: max(heights[end]) - min(heights[end])):
        span = set(range(min(heights[end]), max(heights[end]) + 1))
        placed[end] = next((n for n, used in enumerate(lanes) if not used & span), len(lanes))
        lanes += [set()] * (placed[end] == len(lanes))
        lanes[placed[end]] |= span
    for end, lane in placed.items():
        x = round(_BOX_WIDTH + 26 + lane * min(_LANE, _LANES_WIDTH / len(lanes)))
        colour, door = _COLOURS[end % len(_COLOURS)], doors[end]
        for y, dotted in stubs[end]:
            yield Markup(
                '<path d="M{0} {1}H{2}V{3}H{0}" fill="none" stroke="{4}" stroke-width="1.5" '
                'stroke-dasharray="{5}"/><circle cx="{2}" cy="{1}" r="3" fill="{4}"/>'
            ).format(_BOX_WIDTH, y, x, door, colour, "4" if dotted else "none")
        yield Markup('<path d="M{} {}l11 -5v10z" fill="{}"/>').format(_BOX_WIDTH + 1, door, colour)
