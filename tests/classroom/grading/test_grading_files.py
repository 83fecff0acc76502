"""Zips as they come, and zips that must be refused."""

import os

import pytest
from handins import hand_in, zipped

from companion.classroom.grading import files
from companion.cli import main


@pytest.fixture
def opened(tmp_path):
    (tmp_path / "scratch").mkdir()

    def open(content):
        return files.Opener(tmp_path / "scratch").open(
            hand_in(tmp_path, content, "a.zip") / "a.zip"
        )

    return open


def listing(entry):
    if entry.is_folder and not entry.fault:
        return {each.name: listing(each) for each in entry.inside}
    return entry.fault or entry.path.read_bytes()


def with_flags(content, flags):
    for at in (6, content.index(b"PK\1\2") + 8):
        content = content[:at] + flags.to_bytes(2, "little") + content[at + 2 :]
    return content


def test_names_from_every_system_are_read_and_decide_no_place(tmp_path, opened):
    tree = {"a\\b.py": b"1", "/a/B.py": b"2", "./C:/nul": b"3", ".venv/x": b"", "e/": b""}
    expected = {"a": {"b.py": b"1", "B.py": b"2"}, "C:": {"nul": b"3"}, "e": {}}
    assert listing(opened(zipped(tree))) == expected
    assert sorted(os.listdir(tmp_path / "scratch")) == ["0", "1", "2"]
    assert listing(opened(with_flags(zipped({"陈": b"1"}), 0))) == {"陈": b"1"}


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (zipped({"fine": b"", "../out": b""}), "a path that leaves it"),
        (zipped({"a\\..\\..\\out": b""}), "a path that leaves it"),
        (zipped({"a/" * 2000 + "b": b""}), "too deep"),
        (with_flags(zipped({"a": b""}), 1), "needs a password"),
        (zipped({"a": b"abc" * 99})[:-30], "cannot be unpacked"),
        (b"", "cannot be unpacked"),
        (zipped(dict.fromkeys("abcd", b"")), "limit for a zip, 3 files and 1 MB"),
        (zipped({"a": bytes(2**20 + 1)}), "limit for a zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_is_refused_before_anything_is_unpacked(tmp_path, monkeypatch, opened, content, says):
    monkeypatch.setattr(files, "MOST_IN_A_ZIP", (3, 1))
    fault = opened(content).fault
    assert fault.startswith("a.zip ") and says in fault
    assert {path.name for path in tmp_path.rglob("*")} == {"scratch", "a.zip"}


def test_one_learners_bad_zip_costs_nobody_else(monkeypatch, opened):
    monkeypatch.setattr(files, "MOST_IN_ALL", (99, 1))
    large, small = zipped({"a": bytes(600_000)}), zipped({"a": b"1"})
    found = listing(opened(zipped({"1.zip": large, "2.zip": large, "3.zip": small})))
    assert "limit for all zips" in found["2.zip"] and found["3.zip"] == {"a": b"1"}


def test_nesting_has_a_limit(opened):
    content = zipped({"end": b"reached"})
    for _ in range(files.MOST_NESTED - 1):
        content = zipped({"in.zip": content})
    assert "reached" in str(listing(opened(content)))
    assert "nested over the limit" in str(listing(opened(zipped({"in.zip": content}))))


def test_a_file_too_large_to_be_used_is_named_and_stays_packed(tmp_path, opened):
    found = listing(opened(zipped({"film.mp4": bytes(21 * 2**20)})))
    assert found == {"film.mp4": "film.mp4 is over the limit of 20 MB."}
    assert os.listdir(tmp_path / "scratch") == []


@pytest.mark.skipif(os.name != "posix", reason="makes a symbolic link")
def test_a_link_to_a_folder_is_named_and_not_followed(tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    assert "is a link" in listing(files.Opener(tmp_path / "scratch").open(tmp_path))["again"]


def test_a_download_that_cannot_be_opened_is_a_wrong_call(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["grade", str(hand_in(tmp_path, b"PK", "all.zip") / "all.zip")]) == 2
    assert "all.zip cannot be unpacked" in capsys.readouterr().err
