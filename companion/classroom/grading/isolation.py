"""Keep a learner's accidents inside a scratch folder. None of this stops a deliberate attempt."""

import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from companion.render.messages import tr

MARK = "COMPANION_SCRATCH"
_SECRET = re.compile(r"^(COMPANION|OPENAI)_|KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.I)
_INSTALLER = re.compile(
    r"\b(pip[\d.x]*|uv|conda|(micro)?mamba|poetry|pipenv|apt(-get)?|brew|npm)\b[^\n]*"
    r"\b((un|re)?install|add|remove|update|upgrade|sync|create)\b"
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each audit event that changes a file, which of its arguments name one.
_CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.truncate", "os.chmod", "shutil.rmtree"), (0,)),
    **dict.fromkeys(("os.mkdir", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.rename", "os.link"), (0, 1)),
    "os.symlink": (1,),
}


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="grade-", ignore_cleanup_errors=True)


def drop_secrets() -> None:
    for name in list(filter(_SECRET.search, os.environ)):
        del os.environ[name]


def installs(command: str) -> bool:
    return bool(_INSTALLER.search(command))


def move_into(root: Path, folder: Path) -> None:
    """Give this process a working folder, a home and a place for temporary files of its own."""
    drop_secrets()
    for names, place in [("HOME USERPROFILE", root / "home"), ("TMPDIR TEMP TMP", root / "tmp")]:
        place.mkdir()
        os.environ.update(dict.fromkeys(names.split(), str(place)))
    tempfile.tempdir = None
    # However pip is reached, it stops at once when told to manage a Python that does not exist.
    os.environ.update({MARK: str(root), "PIP_PYTHON": str(root / "no-installs-while-grading")})
    os.environ.pop("PYTHONSAFEPATH", None)
    os.chdir(folder)
    sys.path.insert(0, "")
    sys.dont_write_bytecode = True
    sys.addaudithook(lambda event, args: _guard(root, event, args))


def _guard(root: Path, event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        if args[2] & _WRITING:
            _keep_inside(root, args[0])
    elif event in _CHANGES:
        for position in _CHANGES[event]:
            _keep_inside(root, args[position])
    elif event in ("subprocess.Popen", "os.system") and installs(repr(args[:2])):
        raise PermissionError(tr("Packages cannot be installed or removed during grading."))


def _keep_inside(root: Path, target: Any) -> None:
    if isinstance(target, int) or target in (os.devnull, ":memory:", "/dev/stdout", "/dev/stderr"):
        return
    path = os.fsdecode(target)
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise PermissionError(
            tr(
                "During grading, code may write only in its own folder or with tempfile, "
                "not {path!r}.",
                path=path,
            )
        )
