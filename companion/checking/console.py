"""Stand between an answer and the kernel: cap its output, and refuse `input()` and `exit()`."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import NoReturn
from unittest.mock import patch

from companion.course import whereabouts
from companion.render.messages import tr

_MOST_CHARACTERS = 2000


class Capped(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() <= _MOST_CHARACTERS:
            super().write(text[: _MOST_CHARACTERS + 1])
        return len(text)

    def start(self, most_lines: int | None) -> str:
        whole = self.getvalue()
        kept = "".join(whole[:_MOST_CHARACTERS].splitlines(keepends=True)[:most_lines])
        return whole if kept == whole else "\n".join([kept, tr("[the rest is cut]")])


@contextmanager
def contained() -> Iterator[Capped]:
    output = Capped()
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(output))
        stack.enter_context(redirect_stderr(output))
        stack.enter_context(patch("builtins.input", _no_input))
        # In a notebook `exit()` raises nothing. It asks the kernel to shut down.
        shell = whereabouts.shell()
        if hasattr(shell, "ask_exit"):
            stack.enter_context(patch.object(shell, "ask_exit", sys.exit))
        yield output


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError(tr("input() cannot be answered during a check."))
