"""Fetch each package from the site when it is first imported.

This file runs before the course's own package is there, so it uses only the standard library.
"""

import importlib
import marshal
import re
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

_decompress = importlib.import_module("compression.zstd").decompress
_HOME = Path(sysconfig.get_path("purelib"))


class Packages:
    """An import hook that finds nothing itself: it unpacks, and Python's own finders go on."""

    def __init__(self, archives: list[dict[str, Any]], fetch: Callable[[str], Any]) -> None:
        self._waiting, self._fetch = archives, fetch

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if path is None:
            self._unpack(lambda archive: name in archive["modules"])

    def find_distributions(self, context: Any) -> list[Any]:
        name = re.sub(r"[-.]", "_", context.name or "").lower()
        self._unpack(lambda archive: archive["name"] == name)
        return []

    def _unpack(self, is_wanted: Callable[[dict[str, Any]], bool]) -> None:
        for archive in list(filter(is_wanted, self._waiting)):
            if not (packed := self._fetch(archive["file"])):
                raise OSError(f"{archive['file']} could not be downloaded. Reload the page.")
            for folder, files in marshal.loads(_decompress(packed.to_bytes())).items():
                (_HOME / folder).mkdir(parents=True, exist_ok=True)
                for name, content in files.items():
                    with open(f"{_HOME}/{folder}/{name}", "wb", buffering=0) as file:
                        file.write(content)
            self._waiting.remove(archive)
            importlib.invalidate_caches()


def install(archives: Any, fetch: Callable[[str], Any]) -> None:
    sys.meta_path.insert(0, Packages(archives.to_py(), fetch))
