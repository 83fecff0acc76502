"""Run the programs that a build needs, and say which one is missing or what it complained of."""

import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from companion.render.errors import CompanionError
from companion.render.messages import tr

_MODULES = ("jupyterlite_core", "jupyterlite_pyodide_kernel", "pip")


def require() -> None:
    if not all(map(find_spec, _MODULES)):
        raise CompanionError(
            tr(
                "The site's build tools are not installed. In the course's folder, run: "
                'python -m pip install -c constraints.txt ".[site]"'
            )
        )
    for program in ("node", "npm"):
        if not shutil.which(program):
            raise CompanionError(
                tr("{program} was not found. Install Node.js 20 or later.", program=program)
            )


def run(name: str, program: str, *arguments: str | Path, folder: Path | None = None) -> None:
    done = subprocess.run(
        [shutil.which(program) or program, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        said = "\n".join(line[:300] for line in done.stdout.splitlines()[-15:])
        raise CompanionError(tr("{tool} failed. It said:\n{output}", tool=name, output=said))
