"""Packing and restoring a workspace, which is plain Python and so is tested without a tab."""

import io
import zipfile

import pytest

from companion.course import progress, workspace
from companion.render.errors import CompanionError
from companion.tab import chores

MANIFEST = workspace.MANIFEST.as_posix()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_restore_brings_the_zips_work_and_backs_up_what_was_there(tmp_path):
    there, here = tmp_path / "there", tmp_path / "here"
    for folder, exercise in ((there, "start-first-run"), (here, "start-count-turns")):
        chores.update(folder)
        progress.record(folder, exercise, "passed")
        (folder / "笔记.txt").write_text(folder.name)
    chores.restore(here, chores.pack(there))
    assert [id for id, result in progress.read_all(here).items() if result.passed] == [
        "start-first-run"
    ]
    assert (here / "笔记.txt").read_text() == "there"
    (backup,) = (here / "backups").iterdir()
    assert (backup / "笔记.txt").read_text() == "here"
    assert (backup / "records/progress/start-count-turns.json").exists()


def test_a_folder_that_a_desktop_zipped_is_restored_without_its_clutter(tmp_path):
    files = {
        f"work/{MANIFEST}": "{}",
        "work/mine.py": "1",
        "work/.DS_Store": "",
        "__MACOSX/work/x": "",
    }
    chores.restore(tmp_path / "here", zipped(files | {"work/../out.txt": ""}))
    names = {path.name for path in contents(tmp_path)}
    assert "mine.py" in names and not names & {".DS_Store", "x", "out.txt"}


@pytest.mark.parametrize(
    ("packed", "says"),
    [
        (b"", "not a zip"),
        (zipped({MANIFEST: "{}" * 99})[:-30], "damaged"),
        (zipped({"essay.txt": ""}), "no workspace"),
        (zipped({f"ada/{MANIFEST}": "{}", f"bo/{MANIFEST}": "{}"}), "several workspaces"),
        (zipped({MANIFEST: '{"format": 99}'}), "newer release"),
        (zipped({MANIFEST: "{}", "big": bytes(2**21)}), "over 1 MB"),
    ],
    ids=range(6),
)
def test_a_bad_zip_is_refused_and_changes_nothing(tmp_path, monkeypatch, packed, says):
    monkeypatch.setattr(chores, "MOST_MEGABYTES", 1)
    (tmp_path / "mine.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(CompanionError, match=says):
        chores.restore(tmp_path, packed)
    assert contents(tmp_path) == before
