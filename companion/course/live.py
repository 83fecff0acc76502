"""The one switch that gives the course a real model. Off unless COMPANION_MODEL is set."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from companion.render.errors import CompanionError
from companion.render.messages import tr
from companion.running import shell

if TYPE_CHECKING:
    from agents import Model

MODEL, BASE_URL, API_KEY = "COMPANION_MODEL", "COMPANION_BASE_URL", "COMPANION_API_KEY"
TIMEOUT = "COMPANION_TIMEOUT"
_SECONDS = 30


def is_on() -> bool:
    return bool(os.environ.get(MODEL, "").strip())


def seconds() -> float:
    """How long one model call may take."""
    return float(os.environ.get(TIMEOUT, "").strip() or _SECONDS)


def fault(environ: Mapping[str, str]) -> str | None:
    """What is wrong with a half-made configuration. The message never repeats a value."""
    model, base_url, limit = (environ.get(name, "").strip() for name in (MODEL, BASE_URL, TIMEOUT))
    if not model and (base_url or environ.get(API_KEY)):
        return tr(
            "COMPANION_BASE_URL or COMPANION_API_KEY is set, but COMPANION_MODEL is not. "
            "Set it to the model's name."
        )
    if base_url and not base_url.startswith(("http://", "https://")):
        return tr("COMPANION_BASE_URL must start with http:// or https://.")
    if model and not (base_url or environ.get(API_KEY) or environ.get("OPENAI_API_KEY")):
        return tr(
            "COMPANION_MODEL is set. Set COMPANION_API_KEY as well for OpenAI, "
            "or COMPANION_BASE_URL for another server."
        )
    if limit and not (re.fullmatch(r"[0-9]+(\.[0-9]+)?", limit) and float(limit)):
        return tr("COMPANION_TIMEOUT must be a number of seconds, such as 120.")
    return None


@shell.restored()
def real_model() -> "Model | None":
    """The model that the environment names or, after saying how to turn one on, None."""
    if not is_on():
        print(
            tr(
                "Skipped: no real model is on. "
                "To turn one on, set COMPANION_MODEL as chapter 15 describes."
            )
        )
        return None
    if problem := fault(os.environ):
        raise CompanionError(problem)

    from companion.course.live_adapters import adapter

    base_url, key = (os.environ.get(name, "").strip() for name in (BASE_URL, API_KEY))
    # OPENAI_API_KEY is not for another server to see.
    if not base_url and not key:
        key = os.environ["OPENAI_API_KEY"].strip()
    # The HTTP library's own complaint about a bad header would repeat the key.
    if not ((key or base_url) and key.isascii() and key.isprintable()):
        raise CompanionError(
            tr("The API key is blank, or has a character that no key has. Set it again.")
        )
    return adapter(os.environ[MODEL].strip(), base_url, key, seconds())
