"""Hide the shell's proxy, certificate and SDK variables from work that is meant to be offline."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

KEY = "OPENAI_API_KEY"
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")

Changes = Mapping[str, str | None]
"""None unsets a variable."""

_set_aside: dict[str, str | None] = {}


def neutral() -> dict[str, str | None]:
    """The changes after which the SDK and its HTTP clients behave the same in every shell."""
    sdk = (name for name in os.environ if name.startswith("OPENAI_") and name != KEY)
    # This also switches off the system's proxy on macOS and Windows, which no variable names.
    return {**dict.fromkeys((*sdk, *_CERTIFICATES)), "no_proxy": "*"}


@contextmanager
def changed(changes: Changes) -> Iterator[None]:
    before = _apply(changes)
    try:
        yield
    finally:
        _apply(before)


def set_aside(changes: Changes) -> None:
    """Make the changes for good, except inside `restored`."""
    _set_aside.update({name: was for name, was in _apply(changes).items() if was != changes[name]})


@contextmanager
def restored() -> Iterator[None]:
    """The shell's own values, for a real model's client. A value that a cell set since wins."""
    hidden = {None, "*"}
    with changed({name: was for name, was in _set_aside.items() if os.getenv(name) in hidden}):
        yield


def _apply(changes: Changes) -> Changes:
    before = {name: os.getenv(name) for name in changes}
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return before
