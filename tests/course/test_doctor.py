"""`companion doctor`, against faults that are really there."""

import json
import os
import subprocess
import sys

import pytest

from companion.course import doctor, workspace


@pytest.fixture
def work(tmp_path):
    workspace.update(tmp_path / "work")
    return tmp_path / "work"


def examine(work, **env):
    command = [sys.executable, "-m", "companion", "doctor"]
    done = subprocess.run(command, cwd=work, env=os.environ | env, capture_output=True, text=True)
    assert not done.stderr
    return done.returncode, done.stdout


def distribution(folder, name, version):
    info = folder / f"{name}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def test_a_sound_set_up_with_a_harmless_agents_folder(work):
    (work / "exercises/agents").mkdir()
    code, report = examine(work)
    assert (code, report.count("ok ")) == (0, 7), report


def test_many_faults_at_once_while_the_sdk_cannot_be_imported(work, tmp_path):
    (work / "agents.py").write_text("raise SystemExit('the doctor imported me')")
    (work / "exercises/agents").mkdir()
    (work / "exercises/agents/__init__.py").touch()
    distribution(tmp_path / "site", "agents", "1.4.0")
    distribution(tmp_path / "site", "openai_agents", "0.22.0")
    kernel = tmp_path / "jupyter/kernels/python3"
    kernel.mkdir(parents=True)
    spec = {"argv": [str(tmp_path / "other/python")], "display_name": "3", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec))
    (work / ".companion/progress").touch()
    code, report = examine(
        work,
        PYTHONPATH=str(tmp_path / "site"),
        JUPYTER_PATH=str(tmp_path / "jupyter"),
        COMPANION_API_KEY="sk-secret",
    )
    assert code == 1 and "sk-secret" not in report
    for text in [
        "is 0.22.0, not 0.28.0",
        "unrelated package",
        "your agents.py",
        "your agents,",
        "another environment",
        "Nothing can be saved",
        "half configured",
    ]:
        assert text in report


def test_an_import_that_fails_gives_its_reason(work, tmp_path):
    (tmp_path / "agents.py").touch()
    code, report = examine(work, PYTHONPATH=str(tmp_path))
    assert code == 1 and "cannot import name 'Agent'" in report


def test_missing_packages_and_another_python(work, monkeypatch):
    monkeypatch.setattr(doctor, "_version", lambda name: None)
    monkeypatch.setattr(sys, "version_info", (3, 14, 0))
    faulty = [heading for heading, faults in doctor.examine(work).items() if faults]
    assert faulty == ["Python", "Agents SDK", "Kernel", "Widgets"]
