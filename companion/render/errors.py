"""The error for a mistake that its message explains in full."""

import difflib
from collections.abc import Iterable

from companion.render.messages import one_of, tr
from companion.render.text import printable


class CompanionError(Exception):
    """Shown without a traceback, in a notebook and on the command line."""

    def _render_traceback_(self) -> list[str]:
        return printable(str(self)).splitlines()


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known names, with a leading space; or nothing."""
    near = difflib.get_close_matches(name, list(known), n=3, cutoff=0.65)
    return " " + tr("Did you mean {names}?", names=one_of(near)) if near else ""
