"""The SDK version that the course was written against, and the one that is installed."""

import sys
from functools import cache
from importlib.metadata import version

PINNED = "0.30.0"


@cache
def installed() -> str:
    return version("openai-agents")


@cache
def notice_once() -> None:
    if installed() != PINNED:
        print(
            f"This course was written for openai-agents {PINNED}, and you have {installed()}. "
            "Some outputs will differ from the prose and some checks may fail. "
            f"To match the course, run: pip install openai-agents=={PINNED}",
            file=sys.stderr,
        )
