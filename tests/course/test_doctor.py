"""`companion doctor`, against faults that are really there."""

import json
import os
import subprocess
import sys

import nbformat
import pytest

from companion.course import doctor, workspace
from companion.reading.sdk_version import PINNED


@pytest.fixture
def work(tmp_path):
    workspace.update(tmp_path / "work")
    return tmp_path / "work"


def examine(work, **env):
    command = [sys.executable, "-P", "-m", "companion", "doctor"]
    done = subprocess.run(command, cwd=work, env=os.environ | env, capture_output=True, text=True)
    assert not done.stderr
    return done.returncode, done.stdout


def distribution(folder, name, version):
    info = folder / f"{name}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def test_a_sound_set_up_with_a_harmless_agents_folder(work):
    (work / "exercises/agents").mkdir()
    for name in ("desk.py", "random.py"):
        (work / "exercises" / name).touch()
    code, report = examine(work, all_proxy="socks://127.0.0.1:9")
    assert (code, report.count("ok  ")) == (0, 7) and sys.executable in report, report


def test_many_faults_at_once_while_the_sdk_cannot_be_imported(work, tmp_path):
    (work / "agents.py").write_text("raise SystemExit('the doctor imported me')")
    (work / "exercises/agents").mkdir()
    (work / "exercises/agents/__init__.py").touch()
    for name in ("openai.py", "pydantic.py", "companion.py"):
        (work / "exercises" / name).touch()
    error = nbformat.v4.new_output(
        "error", ename="ModuleNotFoundError", evalue="No module named 'agents'", traceback=[]
    )
    cell = nbformat.v4.new_code_cell("import agents", outputs=[error])
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), work / "exercises/mine.ipynb")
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
        f"is 0.22.0, not {PINNED}",
        "your openai.py",
        "your pydantic.py",
        "your companion.py",
        "mine.ipynb was last run by a Python that does not have the course",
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


def test_a_real_model_behind_a_proxy_that_cannot_be_used(work, monkeypatch):
    monkeypatch.setattr(doctor, "_sdk", list)
    monkeypatch.setenv("COMPANION_MODEL", "a-model")
    monkeypatch.setenv("COMPANION_API_KEY", "made-up")
    monkeypatch.setenv("no_proxy", "localhost")
    monkeypatch.setenv("all_proxy", "socks://ada:secret@127.0.0.1:9")
    (fault,) = doctor.examine(work)["Real model"]
    assert "all_proxy" in fault.problem.lower() and "secret" not in str(fault)


def test_missing_packages_and_a_missing_start_up_file(work, monkeypatch):
    monkeypatch.setattr(doctor, "_version", lambda name: None)
    monkeypatch.setattr(doctor, "STARTUP", work / "gone")
    faulty = {heading: len(faults) for heading, faults in doctor.examine(work).items() if faults}
    assert faulty == {"Agents SDK": 1, "Kernel": 2, "Widgets": 1}
