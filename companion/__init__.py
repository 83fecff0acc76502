"""Tools for reading the OpenAI Agents SDK, watching it run, and checking the course's exercises.

Each name is imported on first use, so that commands which do not need the SDK do not wait for it.
"""

from typing import Any

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    export = _load(name)
    # Not sooner: `from companion import a_module` also asks here, and needs no notice.
    from companion.reading.sdk_version import notice_once

    notice_once()
    return export
