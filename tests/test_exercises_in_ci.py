"""A learner's own repository: the commands of its workflow, run as they are written."""

import os
import shutil
import subprocess
import sysconfig

import pytest
import yaml
from handins import COUNT, START, answering, hand_in, reference, solved

from companion.course import catalogue, workspace

WORKFLOW = ".github/workflows/exercises.yml"
GIT = ("git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=0")
pytestmark = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("git"), reason="the workflow's steps need bash and git"
)


def commit(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Work"]):
        subprocess.run([*GIT, *arguments], cwd=folder, check=True, capture_output=True)


def run_step(repository, name, **variables):
    steps = yaml.safe_load((repository / WORKFLOW).read_bytes())["jobs"]["exercises"]["steps"]
    (step,) = (step for step in steps if step.get("name") == name)
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "RUNNER_TEMP": str(repository.parent),
        **{key: variables.get(key, "") for key in step["env"]},
    }
    return subprocess.run(
        ["bash", "-ec", step["run"]],
        cwd=repository,
        env=environment,
        capture_output=True,
        text=True,
    )


@pytest.fixture
def work(tmp_path):
    workspace.update(tmp_path / "work")
    return tmp_path / "work"


def test_it_is_red_until_solved_and_green_after(work):
    one_chapter = {"PYTEST_ADDOPTS": '-k "00_"'}
    hand_in(work / "exercises", answering(COUNT, reference(COUNT).replace(": 2", ": 7")))
    red = run_step(work, "Check the exercises", **one_chapter)
    assert red.returncode == 1, red.stdout + red.stderr
    assert f"Not yet: {COUNT}" in red.stdout and "the reply to one model call" in red.stdout
    assert "1 failed" in red.stdout and "checking/notebook.py" not in red.stdout

    hand_in(work / "exercises", solved())
    shutil.copy(START.exercises, work / "exercises" / f"{START.name}.new.ipynb")
    green = run_step(work, "Check the exercises", **one_chapter)
    assert green.returncode == 0, green.stdout + green.stderr
    assert "--nbval-cell-timeout=" in (work / "pytest.ini").read_text()


def test_an_unset_course_url_is_explained(work):
    step = run_step(work, "Fetch the course")
    assert step.returncode == 1
    assert "::error title=COURSE_URL is not set::" in step.stdout


@pytest.mark.parametrize("ref", ["", "v1"])
def test_the_course_is_fetched_from_its_url(work, tmp_path, ref):
    origin = tmp_path / "the origin"
    origin.mkdir()
    (origin / "release").write_text("v1")
    commit(origin)
    subprocess.run([*GIT, "tag", "v1"], cwd=origin, check=True)
    (origin / "release").write_text("latest")
    commit(origin)
    step = run_step(work, "Fetch the course", COURSE_URL=origin.as_uri(), COURSE_REF=ref)
    assert step.returncode == 0, step.stderr
    assert (tmp_path / "course" / "release").read_text() == (ref or "latest")


def test_a_commit_holds_the_work_and_no_key_or_backup(work):
    workspace.reset(work, START)
    (work / ".env").write_text("OPENAI_API_KEY=made-up")
    commit(work)
    files = subprocess.check_output(["git", "ls-files"], cwd=work, text=True).split()
    assert {WORKFLOW, "pytest.ini", f"exercises/{START.name}.ipynb"} <= set(files)
    assert not any(name.startswith((".env", "backups")) for name in files)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint():
    workflows = [workspace.SCAFFOLD / WORKFLOW, *catalogue.ROOT.glob(".github/workflows/*.yml")]
    linted = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
