"""When start.py installs, and what the packaging pins."""

import importlib.util
import os
import re
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from jupyterlab_driver import free_port, wait_for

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


@pytest.mark.parametrize(("version", "refused"), [((3, 10), 1), ((3, 15), 0), ((3, 99), 0)])
def test_only_an_old_python_is_refused(version, refused):
    pretend = f"import runpy, sys; sys.version_info = {version}; runpy.run_path('start.py')"
    done = subprocess.run([sys.executable, "-c", pretend], cwd=catalogue.ROOT, capture_output=True)
    assert done.returncode == refused == done.stderr.count(b"needs Python 3.11 or newer")


def installed(start, *arguments):
    """The command that runs the script as if this environment were its .venv."""
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); import start;"
        "start.PYTHON = sys.executable;"
        "start.install = len; sys.exit(start.main(sys.argv[2:]))"
    )
    return [sys.executable, "-P", "-c", code, start.ROOT, *arguments]


def test_it_finds_its_workspace_from_another_folder(start, tmp_path_factory, monkeypatch):
    monkeypatch.delenv("COMPANION_WORKSPACE", raising=False)
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "argparse.py").write_text("raise SystemExit('a file of the learner ran')")
    for arguments in (["start", "--no-launch"], ["status"]):
        done = subprocess.run(installed(start, *arguments), cwd=elsewhere, capture_output=True)
        assert done.returncode == 0, done.stderr
    assert Path(start.ROOT, "work", "notebooks").is_dir() and not (elsewhere / "work").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_ending_it_ends_jupyterlab(start, tmp_path):
    port = free_port()
    (tmp_path / "jupyter_server_config.py").write_text(
        f"c.ServerApp.ip, c.ServerApp.port = '127.0.0.1', {port}\n"
        "c.ServerApp.open_browser = c.LabApp.open_browser = False"
    )
    env = os.environ | dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"], str(tmp_path))
    with subprocess.Popen(installed(start), env=env) as script:
        try:
            wait_for(port, script)
        finally:
            script.terminate()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_pins_agree_and_hold_no_address():
    project = tomllib.loads((catalogue.ROOT / "pyproject.toml").read_text(encoding="utf-8"))[
        "project"
    ]
    constraints = (catalogue.ROOT / "constraints.txt").read_text(encoding="utf-8")
    pin = f"openai-agents=={sdk_version.PINNED}"
    assert pin in [re.sub(r"\[.*]", "", name) for name in project["dependencies"]]
    assert pin in constraints.splitlines()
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
