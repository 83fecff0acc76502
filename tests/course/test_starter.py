import ast

import pytest

from companion.cli import main
from companion.course.starter import SERVICE


def test_the_project_is_whole_and_does_not_import_the_course(tmp_path):
    project = tmp_path / "my désk" / "new"
    assert main(["new", str(project)]) == 0
    for name in ("README.md", ".gitignore", ".github/workflows/ci.yml", "desk/static/page.js"):
        assert (project / name).read_bytes() == (SERVICE / name).read_bytes()
    assert not list(project.rglob("__pycache__"))
    for path in project.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
        assert "companion" not in str(imports), path


@pytest.mark.parametrize("target", [".", ".env"])
def test_what_is_there_is_left_alone(tmp_path, capsys, target):
    (tmp_path / ".env").write_text("mine")
    assert main(["new", str(tmp_path / target)]) == 2
    assert "not an empty folder" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
