"""The guard that the notebooks run under would notice a connection."""

import shutil
import subprocess
import sys

import nbformat

from companion.course import catalogue

# Still this machine, but not an address that the guard allows.
SWALLOWED_ATTEMPT = """
import os, socket
assert os.environ["OPENAI_API_KEY"]
try:
    socket.create_connection(("127.0.0.2", 9))
except OSError:
    pass
"""


def test_a_notebook_that_tries_to_connect_fails_even_if_it_hides_the_error(tmp_path):
    shutil.copy(catalogue.ROOT / "conftest.py", tmp_path)
    shutil.copytree(catalogue.ROOT / "tests/network_guard", tmp_path / "tests/network_guard")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SWALLOWED_ATTEMPT)])
    nbformat.write(notebook, tmp_path / "leaks.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "leaks.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "tried 1 outside connections: {'127.0.0.2'}" in done.stdout
