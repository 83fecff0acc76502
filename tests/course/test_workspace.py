"""The learner's commands, and the promise that they never lose an edit."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

from companion.cli import main
from companion.course import catalogue, progress, workspace
from companion.course.storage import write_json

NAME = "exercises/00_start_here.ipynb"
LESSON = "notebooks/00_start_here.ipynb"
EXERCISE = "start-count-turns"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A copy of the course's first chapter that a test can upgrade."""
    root = tmp_path / "release"
    for name in (NAME, LESSON):
        (root / name).parent.mkdir(parents=True)
        shutil.copy(catalogue.ROOT / name, root / name)
    monkeypatch.setattr(catalogue, "ROOT", root)
    return root


@pytest.fixture
def work(tmp_path, release):
    folder = tmp_path / "my work 课程"
    assert main(["start", str(folder), "--no-launch"]) == 0
    return folder


def add_cell(path, text):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(text))
    nbformat.write(notebook, path)


def test_an_upgrade_replaces_a_notebook_that_was_only_run_and_saved(release, work):
    notebook = nbformat.read(work / NAME, 4)
    notebook.cells[1].execution_count = 7
    notebook.cells.append(nbformat.v4.new_code_cell(""))
    (work / NAME).write_bytes(nbformat.writes(notebook).replace("\n", "\r\n").encode())
    assert workspace.update(work) == []
    add_cell(release / NAME, "new = 1")
    assert workspace.update(work) == ["Updated 1 file that you had not edited."]
    assert (work / NAME).read_bytes() == (release / NAME).read_bytes()


def test_upgrades_go_beside_edits_and_beside_edited_copies(release, work):
    add_cell(work / NAME, "mine = 1")
    mine = (work / NAME).read_bytes()
    assert workspace.update(work) == []
    add_cell(release / NAME, "second = 1")
    assert "00_start_here.new.ipynb" in workspace.update(work)[0]
    assert workspace.update(work) == []
    copy = work / "exercises/00_start_here.new.ipynb"
    add_cell(copy, "also_mine = 1")
    add_cell(release / NAME, "third = 1")
    assert "00_start_here.new-2.ipynb" in workspace.update(work)[0]
    assert (work / NAME).read_bytes() == mine and b"also_mine" in copy.read_bytes()


def test_two_upgrades_leave_one_new_version_and_a_reset_leaves_none(release, work):
    add_cell(work / NAME, "mine = 1")
    for text in ("second = 1", "third = 1"):
        add_cell(release / NAME, text)
        workspace.update(work)
    (copy,) = work.glob("exercises/*.new*")
    assert copy.read_bytes() == (release / NAME).read_bytes()
    assert workspace.last_upgrade(work).kept == {NAME: "exercises/00_start_here.new.ipynb"}
    backup = workspace.reset(work, catalogue.find_chapter("0"))
    assert not copy.exists() and (backup / "exercises" / copy.name).exists()
    assert not workspace.last_upgrade(work).kept


def test_a_release_that_changes_only_outputs_renews_only_what_is_unedited(release, work):
    add_cell(work / NAME, "mine = 1")
    for name in (NAME, LESSON):
        notebook = nbformat.read(release / name, 4)
        notebook.cells[1].outputs = [nbformat.v4.new_output("stream", text="a newer output")]
        nbformat.write(notebook, release / name)
    assert workspace.last_upgrade(work) is None
    workspace.update(work)
    assert b"a newer output" in (work / LESSON).read_bytes()
    assert workspace.update(work) == []
    upgrade = workspace.last_upgrade(work)
    assert (upgrade.added, upgrade.renewed, upgrade.kept) == ([], [LESSON], {})


def test_a_manifest_of_the_first_release_tells_edited_from_unedited(tmp_path):
    """The fingerprint is the one that release wrote for this notebook. Do not edit it."""
    given = "40792434b043a1692b1a9dc8a7218ce38f60017a0c1ca0db77ff2b9d86864a13"
    for name in (NAME, LESSON):
        (tmp_path / name).parent.mkdir()
        cells = [nbformat.v4.new_markdown_cell("# Café\n\nOne."), nbformat.v4.new_code_cell("1\n")]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / name)
    add_cell(tmp_path / NAME, "mine = 1")
    mine = (tmp_path / NAME).read_bytes()
    write_json(tmp_path / workspace.MANIFEST, {"format": 1, "files": {NAME: given, LESSON: given}})
    workspace.update(tmp_path)
    upgrade = workspace.last_upgrade(tmp_path)
    assert (upgrade.renewed, list(upgrade.kept)) == ([LESSON], [NAME])
    assert "pytest.ini" in upgrade.added and (tmp_path / NAME).read_bytes() == mine


@pytest.mark.parametrize("name", ["99", ".", "", "..", "/", "exercises/"])
def test_reset_needs_the_name_of_a_chapter(work, name):
    assert main(["reset", name, str(work)]) == 2
    assert not (work / "backups").exists()


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"format": 1, "files": 3}', b"\xff\xfe"])
def test_damaged_files_are_kept(work, damage):
    (work / workspace.MANIFEST).write_bytes(damage)
    (work / NAME).write_bytes(damage)
    workspace.update(work)
    assert (work / NAME).read_bytes() == damage


def test_a_newer_workspace_and_the_course_itself_are_refused(release, work, capsys):
    (work / workspace.MANIFEST).write_text('{"format": 2}')
    assert main(["start", str(work), "--no-launch"]) == 2
    assert main(["start", str(release), "--no-launch"]) == 2
    assert main(["status", str(release)]) == 2
    errors = capsys.readouterr().err
    assert all(text in errors for text in ("newer release", "course itself", "not a workspace"))


def test_reset_backs_up_each_time(release, work):
    for text in ("first", "second"):
        add_cell(work / NAME, text)
        progress.record(work, EXERCISE, "passed", "")
        assert main(["reset", "0", str(work)]) == 0
    backups = [nbformat.read(path, 4).cells[-1].source for path in work.glob(f"backups/*/{NAME}")]
    assert sorted(backups) == ["first", "second"]
    assert len(list(work.glob(f"backups/*/progress/{EXERCISE}.json"))) == 2
    assert (work / NAME).read_bytes() == (release / NAME).read_bytes()
    assert progress.read(work, EXERCISE) is None


def test_status_from_inside_the_workspace(work, monkeypatch, capsys):
    progress.record(work, EXERCISE, "passed", "")
    progress.record(work, "start-first-run", "wrong", "A hint.")
    monkeypatch.chdir(work / "exercises")
    main(["status"])
    shown = capsys.readouterr().out
    assert "1 of 4 exercises passed" in shown and "not yet: start-first-run" in shown
    assert "Next: start-first-run" in shown


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b"null", b'{"format": 1}', b"\xff"])
def test_a_damaged_progress_file_is_replaced(work, damage):
    progress.record(work, EXERCISE, "wrong", "")
    progress.path_of(work, EXERCISE).write_bytes(damage)
    assert progress.read(work, EXERCISE) is None
    progress.record(work, EXERCISE, "passed", "")
    assert progress.read(work, EXERCISE).outcome == "passed"


def test_failures_are_timed_from_the_first_of_a_series(work):
    since = []
    for outcome in ("unattempted", "wrong", "crashed", "passed"):
        progress.record(work, EXERCISE, outcome, "")
        since.append(progress.read(work, EXERCISE).failing_since)
    assert since[0] is since[3] is None and since[1] == since[2] > 0
    assert progress.read(work, EXERCISE).attempts == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows will not replace a file being read")
def test_writers_at_once_never_leave_half_a_file(work):
    def write(number):
        for _ in range(30):
            progress.record(work, EXERCISE, "wrong", "x" * 5000 * number)
            assert progress.read(work, EXERCISE)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert [path.name for path in (work / progress.FOLDER).iterdir()] == [f"{EXERCISE}.json"]


@pytest.mark.parametrize("command", ["status", "--help"])
def test_quick_commands_do_not_import_the_sdk(work, command):
    run = [sys.executable, "-X", "importtime", "-m", "companion", command]
    done = subprocess.run(run, cwd=work, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "companion.cli" in imported and not {"agents", "nbformat", "rich.console"} & imported


def test_the_source_command(capsys):
    assert main(["source", "Agent.clone"]) == 0
    assert "dataclasses.replace(" in capsys.readouterr().out
    assert main(["source", "Agent.clon"]) == 2
    assert "Did you mean Agent.clone" in capsys.readouterr().err
