"""The SDK version that the course was written against, and the one that is installed."""

import sys
from functools import cache
from importlib.metadata import version

from companion.render.messages import tr

PINNED = "0.30.0"


@cache
def installed() -> str:
    return version("openai-agents")


@cache
def notice_once() -> None:
    if installed() != PINNED:
        notice = tr(
            "This course was written for openai-agents {pinned}, and you have {installed}. "
            "Some outputs will differ from the prose and some checks may fail. "
            "To match the course, run: pip install openai-agents=={pinned}",
            pinned=PINNED,
            installed=installed(),
        )
        print(notice, file=sys.stderr)
