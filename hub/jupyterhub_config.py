"""A JupyterHub for one class on one Linux server. docs/classroom.md has the steps."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from companion.lab import OPTIONS

c = get_config()  # noqa: F821

CLASS_FOLDER = Path(os.environ.get("COMPANION_CLASS", "/srv/companion"))


def make_folder(spawner: Any) -> None:
    """The learner owns the folder, instructors can read it, and other learners cannot."""
    folder = CLASS_FOLDER / spawner.user.name
    if not folder.exists():
        folder.mkdir(mode=0o700)
    shutil.chown(folder, spawner.user.name, "instructors")
    folder.chmod(0o2750)
    spawner.notebook_dir = str(folder)
    spawner.environment["COMPANION_WORKSPACE"] = str(folder)


# People log in with their accounts on this server.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"learners", "instructors"}

# Passwords cross this connection, so it stays on loopback until you put TLS in front of it.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

c.Spawner.pre_spawn_hook = make_folder
c.Spawner.default_url = "/lab/tree/Home.md"
c.Spawner.cmd = [
    "/bin/sh",
    "-c",
    'cd "$COMPANION_WORKSPACE" && "$0" -P -m companion start --no-launch . '
    '&& exec "$0" -P -m jupyterhub.singleuser "$@"',
    sys.executable,
]
c.Spawner.args = list(OPTIONS)
c.Spawner.environment = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath])}
# Every learner can read these, COMPANION_API_KEY too.
c.Spawner.environment.update(
    {name: value for name, value in os.environ.items() if name.startswith("COMPANION_")}
)
c.Spawner.http_timeout = 120
