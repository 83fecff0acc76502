"""Make someone else's text short enough, and safe enough, to show."""

import re
import textwrap

from rich.cells import cell_len

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def clipped(text: str, length: int) -> str:
    return f"{text[:length]}..." if len(text) > length else text


def printable(text: str) -> str:
    """Spell out what would steer a terminal or could not be written as UTF-8."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def width(text: str) -> int:
    """The columns that it takes in a terminal, where a Chinese character takes two."""
    return cell_len(text)


def padded(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def wrapped(text: str, columns: int) -> list[str]:
    """Printable lines, at least one, each about this wide at most."""
    lines = []
    for line in map(printable, text.splitlines() or [""]):
        characters = columns * len(line) // max(width(line), len(line), 1)
        lines += textwrap.wrap(line, max(characters, 1)) or [""]
    return lines


def one_line(text: str, length: int) -> str:
    """Clipped, with a space for each line break and whatever else would spoil a table or an SVG."""
    return "".join(c if c.isprintable() else " " for c in clipped(text, length))
