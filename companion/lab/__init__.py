"""Open JupyterLab in a workspace, set up to keep the learner's work and to need no network."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

from companion.course.workspace import VARIABLE

_HERE = Path(__file__).parent
# Jupyter's own choice is often a login shell, whose profile replaces PATH and so hides `companion`.
_SHELL = {"shell_command": ["/bin/sh", "-c", 'exec "${SHELL:-/bin/sh}"']}

OPTIONS = (
    f"--LabApp.app_settings_dir={_HERE / 'settings'}",
    f"--LabApp.extra_labextensions_path={_HERE / 'extensions'}",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.jpserver_extensions=companion.lab.server=True",
    "--ServerApp.contents_manager_class=companion.lab.server.Notebooks",
    *([f"--ServerApp.terminado_settings={_SHELL}"] if os.name == "posix" else []),
)


def launch(workspace: Path, notebook: str) -> int:
    command = [
        *(sys.executable, "-P", "-m", "jupyterlab"),
        f"--ServerApp.root_dir={workspace}",
        f"--LabApp.default_url=/lab/tree/{notebook}",
        *OPTIONS,
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    # So that `companion` and `pytest` work in JupyterLab's terminal with nothing activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = {**os.environ, "PATH": path, VARIABLE: str(workspace)}
    with subprocess.Popen(command, cwd=workspace, env=environment) as server:
        # JupyterLab gets Ctrl-C from the terminal too, and asks before it stops.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        return server.wait()
