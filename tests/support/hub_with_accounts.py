"""Set up and run the hub as docs/classroom.md says, with real accounts that vanish afterwards.

Run it as the first process of new mount and process namespaces. It stops when its input closes.
"""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

KIT = Path(__file__).resolve().parents[2]
PASSWORD = "a password for the test"
ACCOUNTS = {"ada": "learners", "ben": "learners", "tess": "instructors", "otto": "users"}
ON_FREE_PORTS = """
c.Spawner.args += ["--LabApp.expose_app_in_browser=True"]
c.JupyterHub.bind_url = "http://127.0.0.1:{0}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{1}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{2}"
"""


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def bind(source, target):
    target.mkdir(parents=True, exist_ok=True)
    run("mount", "--rbind", source, target)


def make_private_system():
    for folder in ("/srv", "/var/log"):
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    run("cp", "-a", "/etc", "/srv/etc")
    bind("/srv/etc", Path("/etc"))


def show_to_all(paths):
    """These may lie in a closed home folder. Cover it with an open one that holds only them."""
    closed = {
        path: shut[-1]
        for path in paths
        if (shut := [each for each in path.parents if not each.stat().st_mode & stat.S_IXOTH])
    }
    for number, path in enumerate(closed):
        bind(path, Path(f"/srv/kept/{number}"))
    for home in set(closed.values()):
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", home)
    for number, path in enumerate(closed):
        bind(f"/srv/kept/{number}", path)


def main(ports):
    assert os.getpid() == 1, "Outside a namespace, this would change the host's accounts."
    os.umask(0o022)
    make_private_system()
    node = Path(shutil.which("node")).resolve().parent
    show_to_all([Path(sys.base_prefix).resolve(), KIT, Path(sys.prefix).resolve(), node])
    Path("/srv/home").mkdir()
    for name, group in ACCOUNTS.items():
        run("groupadd", "-f", group)
        run("useradd", "-m", "-b", "/srv/home", "-s", "/bin/bash", "-G", group, name)
        run("chpasswd", input=f"{name}:{PASSWORD}", text=True)
    run("install", "-d", "-m", "751", "-g", "instructors", "/srv/companion")
    run("install", "-d", "-m", "700", "/srv/hub")
    config = (KIT / "hub/jupyterhub_config.py").read_text() + ON_FREE_PORTS.format(*ports)
    Path("/srv/hub/jupyterhub_config.py").write_text(config)
    subprocess.Popen([sys.executable, "-m", "jupyterhub"], cwd="/srv/hub", stdin=subprocess.DEVNULL)
    sys.stdin.read()


if __name__ == "__main__":
    main(sys.argv[1:])
