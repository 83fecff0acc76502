"""Stand between an answer and the kernel: cap its output, and refuse `input()` and `exit()`."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import NoReturn
from unittest.mock import patch

_LONGEST_OUTPUT = 2000


class Capped(io.StringIO):
    def write(self, text: str) -> int:
        room = _LONGEST_OUTPUT - self.tell()
        if room >= 0:
            super().write(text if len(text) <= room else f"{text[:room]}\n[the rest is cut]\n")
        return len(text)


@contextmanager
def contained() -> Iterator[Capped]:
    output = Capped()
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(output))
        stack.enter_context(redirect_stderr(output))
        stack.enter_context(patch("builtins.input", _no_input))
        # In a notebook `exit()` raises nothing. It asks the kernel to shut down.
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if hasattr(shell, "ask_exit"):
            stack.enter_context(patch.object(shell, "ask_exit", sys.exit))
        yield output


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("input() cannot be answered during a check.")
