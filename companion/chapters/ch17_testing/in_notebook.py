"""Hand a notebook's test functions to pytest, in the kernel's own process."""

import asyncio
import inspect
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from unittest.mock import patch

import pytest

from companion.running.deadline import run_within

_MOST_SECONDS = 600
_OPTIONS = (
    *("-p", "anyio.pytest_plugin", "-p", "pytest_recording.plugin", "--disable-plugin-autoload"),
    *("-p", "no:cacheprovider", "-p", "no:faulthandler", "-c", "pytest.ini"),
    *("-vv", "--no-header", "--tb=no", "--color=no", "--capture=sys", "--disable-warnings"),
)
_SETTINGS = """[pytest]
console_output_style = classic
verbosity_assertions = 0
filterwarnings = ignore::pytest.PytestAssertRewriteWarning
"""
# pytest words its report differently when it finds these.
_SET_ASIDE = ("CI", "BUILD_NUMBER", "PYTEST_ADDOPTS", "PYTEST_PLUGINS")


def run_pytest(
    *tests: Callable[..., Any], options: Sequence[str] = (), folder: str | Path | None = None
) -> None:
    """Write these tests to `test_desk.py`, run pytest on it, and print the report without times.

    The file sees the notebook's other names, fixtures included. `folder` keeps what pytest writes.
    """
    source = "\n\n".join(["from notebook_names import *\n", *map(inspect.getsource, tests)])
    report = io.StringIO()
    with TemporaryDirectory() as scratch, chdir(folder or scratch):
        Path("test_desk.py").write_text(source, encoding="utf-8")
        Path("pytest.ini").write_text(_SETTINGS, encoding="utf-8")
        # Async tests need an event loop of their own, and this thread's is running.
        with _borrowed(tests[0].__globals__), redirect_stdout(report):
            arguments = ["test_desk.py", *_OPTIONS, *options]
            run_within(_MOST_SECONDS, lambda: asyncio.to_thread(pytest.main, arguments))
    lines = (line.strip("=").rstrip() for line in report.getvalue().splitlines())
    kept = "\n".join(line for line in lines if line and not re.match(" test session|collect", line))
    print(re.sub(r"(?m) in [\d.]+s( \(.*\))?$", "", re.sub(r"(?m)^ (?=\S)", "\n", kept)))


@contextmanager
def _borrowed(names: dict[str, Any]) -> Iterator[None]:
    """Lend pytest the notebook's names, and leave the process as it was."""
    notebook = ModuleType("notebook_names")
    vars(notebook).update(
        {name: value for name, value in names.items() if not name.startswith(("_", "test", "Test"))}
    )
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, COLUMNS="100"))
        stack.enter_context(patch.object(sys, "dont_write_bytecode", True))
        stack.enter_context(patch.object(sys, "path", list(sys.path)))
        for name in _SET_ASIDE:
            os.environ.pop(name, None)
        sys.modules[notebook.__name__] = notebook
        for name in (notebook.__name__, "test_desk"):
            stack.callback(sys.modules.pop, name, None)
        yield
