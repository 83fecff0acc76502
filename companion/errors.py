"""The error for a mistake that its message explains in full."""

import difflib
from collections.abc import Iterable


class CompanionError(Exception):
    """Shown without a traceback, in a notebook and on the command line."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known names, with a leading space; or nothing."""
    near = difflib.get_close_matches(name, list(known), n=3, cutoff=0.65)
    return f" Did you mean {' or '.join(near)}?" if near else ""
