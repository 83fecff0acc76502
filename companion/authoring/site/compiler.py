"""Turn zips of Python source into what a tab loads. It runs inside Pyodide, under Node.

Only that Python can write its own bytecode, without which a tab takes many times as long to start.
"""

import io
import json
import marshal
import re
import sys
import sysconfig
import warnings
import zipfile
from collections import defaultdict
from contextlib import suppress
from importlib import import_module
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from pathlib import Path, PurePosixPath

_SELDOM_IMPORTED = re.compile(
    r"pygments/lexers/(?!python|_)|pygments/lexers/_\w+_builtins|agents/extensions/sandbox/"
)
_UNCHECKED_HASH = (1).to_bytes(4, "little")


def bytecode(source: bytes, path: str) -> bytes:
    code = compile(source, path, "exec", dont_inherit=True)
    return MAGIC_NUMBER + _UNCHECKED_HASH + source_hash(source) + marshal.dumps(code)


def package(files: dict[str, bytes]) -> bytes:
    """As companion/tab/packages.py reads it: one stream, smaller and faster than a zip."""
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for name, source in list(files.items()):
        if name.endswith(".py") and not _SELDOM_IMPORTED.match(name):
            with suppress(SyntaxError):
                path = f"{sysconfig.get_path('purelib')}/{name}"
                files[cache_from_source(name)] = bytecode(source, path)
    for name, content in files.items():
        folders[str(PurePosixPath(name).parent)][PurePosixPath(name).name] = content
    zstd = import_module("compression.zstd")
    # A window that holds a module's source and its bytecode stores their docstrings once.
    knob = zstd.CompressionParameter
    options = {
        knob.compression_level: 12,
        knob.window_log: 25,
        knob.enable_long_distance_matching: 1,
    }
    return bytes(zstd.compress(marshal.dumps(dict(folders)), options=options))


def standard_library(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            if name.endswith(".py"):
                content = bytecode(content, f"{sysconfig.get_path('stdlib')}/{name}")
                name += "c"
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.pycache_prefix = None
    for source, target in json.loads(Path("jobs.json").read_bytes()).items():
        with zipfile.ZipFile(source) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        Path(target).write_bytes((standard_library if target.endswith(".zip") else package)(files))
