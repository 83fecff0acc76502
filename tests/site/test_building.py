"""What `companion site` pins and what it refuses. These need no build, and so are quick."""

import re
import sys

import pytest

from companion.authoring.site import downloads, tools
from companion.cli import main
from companion.course import catalogue
from companion.render.errors import CompanionError


def test_a_tab_has_the_desktops_versions():
    constraints = (catalogue.ROOT / "constraints.txt").read_text(encoding="utf-8")
    desktop = set(re.findall(r"(?m)^([\w-]+)==(\S+)", constraints))
    assert not {*downloads.PINS["same"].items(), *downloads.PINS["stripped"].items()} - desktop


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    assert main(["site", str(tmp_path)]) == 2
    assert "Choose a new or empty folder" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("modules", "says"), [(["absent"], ".[site]"), ([], "Install Node.js")])
def test_a_missing_tool_is_named(tmp_path, capsys, monkeypatch, modules, says):
    monkeypatch.setattr(tools, "_MODULES", modules)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["site", str(tmp_path / "site")]) == 2
    assert says in capsys.readouterr().err
    assert not (tmp_path / "site").exists()


def test_a_tool_that_fails_is_quoted():
    with pytest.raises(CompanionError, match="pip failed. It said:\nno such wheel"):
        tools.run("pip", sys.executable, "-c", "raise SystemExit('no such wheel')")
