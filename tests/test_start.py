"""When start.py installs, and what the packaging pins."""

import importlib.util
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from companion.course import catalogue
from companion.reading import sdk_version


@pytest.fixture
def start(tmp_path, monkeypatch):
    """The script in an empty checkout, with venv and pip noted instead of run."""
    for name in ("start.py", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes((catalogue.ROOT / name).read_bytes())
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ran, module.interrupt = [], False

    def check_call(command, **options):
        module.ran.append(command[2])
        Path(module.PYTHON).parent.mkdir(exist_ok=True)
        Path(module.PYTHON).touch()
        if module.interrupt and command[2] == "pip":
            raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "check_call", check_call)
    return module


def test_it_installs_only_when_something_has_changed(start, tmp_path):
    for extra in ("", "", "[test]", "[test]", ""):
        start.install(extra)
    assert start.ran == ["venv", "pip", "pip"]
    (tmp_path / "constraints.txt").write_text("six==1.17.0")
    start.install("")
    assert start.ran[3:] == ["pip"]


def test_an_interrupted_install_starts_afresh(start):
    start.interrupt = True
    with pytest.raises(SystemExit, match="did not finish"):
        start.main([])
    debris = Path(start.ENV, "half-a-package")
    debris.touch()
    start.interrupt = False
    start.install("")
    assert start.ran == ["venv", "pip", "venv", "pip"] and not debris.exists()


@pytest.mark.parametrize("version", [(3, 10), (3, 14)])
def test_another_python_is_told_so(version):
    pretend = f"import runpy, sys; sys.version_info = {version}; runpy.run_path('start.py')"
    done = subprocess.run([sys.executable, "-c", pretend], cwd=catalogue.ROOT, capture_output=True)
    assert done.returncode == 1 and b"needs Python 3.11, 3.12 or 3.13" in done.stderr


def test_the_pins_agree_and_hold_no_address():
    project = tomllib.loads((catalogue.ROOT / "pyproject.toml").read_text(encoding="utf-8"))[
        "project"
    ]
    constraints = (catalogue.ROOT / "constraints.txt").read_text(encoding="utf-8")
    pin = f"openai-agents=={sdk_version.PINNED}"
    assert pin in project["dependencies"] and pin in constraints.splitlines()
    pinned = set(re.findall(r"(?m)^([\w-]+)==", constraints))
    assert {re.match(r"[\w-]+", name)[0] for name in project["dependencies"]} <= pinned
    assert "://" not in constraints


def test_another_sdk_version_gets_one_notice():
    pretend = (
        "import companion, companion.reading.sdk_version as v; v.installed = lambda: '0.25.0';"
        "companion.real_model, companion.real_model"
    )
    done = subprocess.run([sys.executable, "-c", pretend], capture_output=True, text=True)
    assert done.stderr.count("you have 0.25.0") == 1
