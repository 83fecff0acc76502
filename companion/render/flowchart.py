"""Write boxes and arrows in Mermaid, in a direction that fits the width of a notebook."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from companion.render import flowchart_text
from companion.render.text import width, wrapped

# In characters of the picture's own font. Text in a picture this wide is still 12 pixels high.
_WIDEST = 120
_BOX, _LABEL = 36, 36
# With more than these, labels lie on top of each other.
_MOST_ARROWS = 16
_OPENING = (
    '%%{init: {"flowchart": '
    '{"nodeSpacing": 20, "rankSpacing": 30, "padding": 8, "wrappingWidth": 600}}}%%'
)


@dataclass(frozen=True)
class Box:
    title: str
    lines: Sequence[str]
    border: str | None = None
    """A colour."""


@dataclass(frozen=True)
class Arrow:
    start: int
    end: int
    label: str
    dotted: bool = False


def flowchart(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> str:
    """Mermaid's source. Each box must be within reach of the first."""
    across, down = _widths(boxes, arrows)
    lines = [_OPENING, f"flowchart {'LR' if across <= max(down, _WIDEST) else 'TB'}"]
    for number, box in enumerate(boxes):
        texts = [_text(line, _BOX) for line in (box.title, *box.lines)]
        label = "<br>".join([f"<b>{texts[0]}</b>", *texts[1:]])
        lines.append(f'a{number}["{label}"]')
        lines += [f"style a{number} stroke:{box.border},stroke-width:3px"] if box.border else []
    for arrow in arrows:
        link = "-.->" if arrow.dotted else "-->"
        lines.append(f'a{arrow.start} {link}|"{_text(arrow.label, _LABEL)}"| a{arrow.end}')
    return "\n    ".join(lines)


def fits(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> bool:
    """Whether Mermaid's picture can be read. A notebook shrinks one that is too wide."""
    return len(arrows) <= _MOST_ARROWS and min(_widths(boxes, arrows)) <= _WIDEST


def _ranks(arrows: Sequence[Arrow]) -> dict[int, int]:
    """Each box's distance from the first by its longest path, with the arrows back left out."""
    onward: dict[int, list[int]] = defaultdict(list)
    for arrow in arrows:
        onward[arrow.start].append(arrow.end)
    finished, seen, path = [], {0}, [(0, iter(onward[0][::-1]))]
    while path:
        box, rest = path[-1]
        if (deeper := next((each for each in rest if each not in seen), None)) is None:
            finished.append(path.pop()[0])
        else:
            seen.add(deeper)
            path.append((deeper, iter(onward[deeper][::-1])))
    place = {box: number for number, box in enumerate(reversed(finished))}
    ranks = dict.fromkeys(place, 0)
    for box in place:
        for end in (each for each in onward[box] if place[each] > place[box]):
            ranks[end] = max(ranks[end], ranks[box] + 1)
    return ranks


def _widths(boxes: Sequence[Box], arrows: Sequence[Arrow]) -> tuple[int, int]:
    """Of the picture when it runs across the page, and when it runs down."""
    ranks, layers = _ranks(arrows), defaultdict[int, int](int)
    # Boxes are on the even layers, and a label is halfway along its arrow.
    for number, box in enumerate(boxes):
        size = min(_BOX, max(map(width, (box.title, *box.lines)))) + 4
        layers[2 * ranks[number]] = max(layers[2 * ranks[number]], size)
    for arrow in arrows:
        layer = ranks[arrow.start] + ranks[arrow.end] + (arrow.start == arrow.end)
        layers[layer] = max(layers[layer], min(_LABEL, width(arrow.label)))
    # Going down, each dead end takes a column of its own, and so does each second way to a box.
    leading = {arrow.start for arrow in arrows if ranks[arrow.end] > ranks[arrow.start]}
    columns = len(boxes) - len(leading) + len(arrows) - (len(boxes) - 1)
    return sum(size + 2 for size in layers.values()), columns * (max(layers.values()) + 2)


def _text(text: str, columns: int) -> str:
    return "<br>".join(map(flowchart_text, wrapped(" ".join(str(text).split()), columns)))
