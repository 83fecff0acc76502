"""Find what stops the course from running. Offline, and without importing the SDK here."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from companion.course import live, progress
from companion.reading.sdk_version import PINNED
from companion.render.messages import all_of, tr

STARTUP = Path(sys.prefix, "etc", "ipython", "startup", "agents-sdk-companion.ipy")
_PACKAGE = Path(__file__).resolve().parents[1]
_NOT_INSTALLED = re.compile(rb'"evalue":\s*"No module named \'(agents|companion)\'"')
_NETWORK = ("all_proxy", "http_proxy", "https_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir")


@dataclass(frozen=True)
class Fault:
    problem: str
    fix: str


def examine(workspace: Path) -> dict[str, list[Fault]]:
    """The faults under each heading. `workspace` need not exist yet."""
    examinations = {
        tr("Agents SDK"): _sdk(),
        tr("Files that hide a package"): _shadows(workspace),
        tr("Kernel"): _kernel(),
        tr("Editor"): _editor(workspace),
        tr("Widgets"): _widgets(),
        tr("Workspace"): _writable(workspace),
        tr("Real model"): _real_model(),
    }
    return {heading: list(faults) for heading, faults in examinations.items()}


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _pip(arguments: str) -> str:
    return f'"{sys.executable}" -m pip {arguments}'


def _error_from(code: str) -> str | None:
    # -P keeps the current folder out of it: a file there is another examination's concern.
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, errors="replace"
    )
    return done.stderr.strip().rpartition("\n")[2] if done.returncode else None


def _sdk() -> Iterator[Fault]:
    install = _pip(f"install openai-agents=={PINNED}")
    reinstall = _pip(f"install --force-reinstall --no-deps openai-agents=={PINNED}")
    installed = _version("openai-agents")
    if not installed:
        yield Fault(tr("openai-agents is not installed."), install)
    elif installed != PINNED:
        problem = tr("openai-agents is {found}, not {pinned}.", found=installed, pinned=PINNED)
        yield Fault(problem, install)
    if _version("agents"):
        yield Fault(
            tr("The unrelated package `agents` is installed. It uses the same folder as the SDK."),
            tr("Run {first}, and then {second}", first=_pip("uninstall agents"), second=reinstall),
        )
    elif installed and (reason := _error_from("from agents import Agent, Runner")):
        yield Fault(
            tr("The SDK cannot be imported. {reason}", reason=reason),
            tr("If that names a file of yours, rename it. Otherwise: {command}", command=reinstall),
        )


def _shadows(workspace: Path) -> Iterator[Fault]:
    """A kernel looks in the notebook's folder after Python's own library, but before packages."""
    folders = [Path.cwd(), workspace, workspace / "notebooks", workspace / "exercises"]
    for folder in dict.fromkeys(folders):
        # A folder with no __init__.py loses to the installed package, so it does no harm.
        packages = (path.parent for path in folder.glob("*/__init__.py"))
        for path in sorted([*folder.glob("*.py"), *packages]):
            if _is_installed(path.stem) and path.resolve() != _PACKAGE:
                yield Fault(
                    tr(
                        "In a notebook in {folder}, `import {name}` finds your {file}, "
                        "not the installed package.",
                        folder=folder,
                        name=path.stem,
                        file=path.name,
                    ),
                    tr("Rename {path}, then restart the kernel.", path=path),
                )


def _is_installed(name: str) -> bool:
    spec = PathFinder.find_spec(name, [sysconfig.get_path(kind) for kind in ("purelib", "platlib")])
    return name == "companion" or (name.isidentifier() and bool(spec and spec.origin))


def _kernel() -> Iterator[Fault]:
    if not STARTUP.is_file():
        yield Fault(
            tr("{path} is missing, so a notebook of your own could upload traces.", path=STARTUP),
            tr("Install the course again, in a virtual environment or a conda environment."),
        )
    if not _version("ipykernel"):
        yield Fault(tr("ipykernel is not installed."), _pip("install ipykernel"))
        return
    from jupyter_client.kernelspec import KernelSpecManager

    spec = KernelSpecManager().get_kernel_spec("python3")
    program = spec.argv[0]
    # Jupyter reads these bare names as "the Python that I am running on".
    if program in ("python", "python3", f"python3.{sys.version_info.minor}"):
        return
    home = Path(shutil.which(program) or program).parent
    if home.resolve() != Path(sys.executable).parent.resolve():
        yield Fault(
            tr("The python3 kernel runs {program}, from another environment.", program=program),
            tr("Remove the folder {folder}, then restart JupyterLab.", folder=spec.resource_dir),
        )


def _editor(workspace: Path) -> Iterator[Fault]:
    """An editor keeps its choice of Python to itself, but the error that follows is saved."""
    folders = (workspace, workspace / "notebooks", workspace / "exercises")
    for path in sorted(path for folder in folders for path in folder.glob("*.ipynb")):
        with suppress(OSError):
            if _NOT_INSTALLED.search(path.read_bytes()):
                yield Fault(
                    tr("{path} was last run by a Python that does not have the course.", path=path),
                    tr(
                        "Choose {python} as its kernel, then run it and save it.",
                        python=sys.executable,
                    ),
                )


def _widgets() -> Iterator[Fault]:
    if missing := [name for name in ("ipywidgets", "jupyterlab_widgets") if not _version(name)]:
        install = _pip(" ".join(["install", *missing]))
        yield Fault(
            tr("Widgets will not show without {packages}.", packages=all_of(missing)),
            tr("Run {command}, then restart JupyterLab.", command=install),
        )


def _writable(workspace: Path) -> Iterator[Fault]:
    wanted = [workspace / "notebooks", workspace / "exercises", workspace / progress.FOLDER]
    nearest = (next(p for p in (path, *path.parents) if os.path.exists(p)) for path in wanted)
    for folder in dict.fromkeys(nearest):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            yield Fault(
                tr("Nothing can be saved in {folder}: {why}.", folder=folder, why=error.strerror),
                tr(
                    "Make it a folder that you can write to, or run `companion start` with another."
                ),
            )


def _real_model() -> Iterator[Fault]:
    if problem := live.fault(os.environ):
        yield Fault(tr("The real model is half configured."), problem)
    names = sorted(name for name in os.environ if name.lower() in _NETWORK)
    # The error itself is not shown, since it may quote a proxy's password.
    if live.is_on() and names and _error_from("import httpx2; httpx2.AsyncClient()"):
        yield Fault(
            tr("No HTTP client can be made with the values of {names}.", names=all_of(names)),
            tr(
                "Correct or unset them. A certificate file must exist, and a SOCKS proxy needs "
                "a socks5:// address and {command}",
                command=_pip("install socksio"),
            ),
        )
