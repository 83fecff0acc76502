"""Open JupyterLab in a workspace, set up so that it asks nothing of the network."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

OPTIONS = (
    f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}",
    "--LabApp.extension_manager=readonly",
)


def launch(workspace: Path, notebook: str) -> int:
    command = [
        *(sys.executable, "-m", "jupyterlab"),
        f"--LabApp.default_url=/lab/tree/{notebook}",
        *OPTIONS,
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    # So that `companion` and `pytest` work in JupyterLab's terminal with nothing activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    with subprocess.Popen(command, cwd=workspace, env={**os.environ, "PATH": path}) as server:
        # JupyterLab gets Ctrl-C from the terminal too, and asks before it stops.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        return server.wait()
