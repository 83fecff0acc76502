"""Find what stops the course from running. Offline, and without importing the SDK here."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from companion.course import live, progress
from companion.reading.sdk_version import PINNED


@dataclass(frozen=True)
class Fault:
    problem: str
    fix: str


def examine(workspace: Path) -> dict[str, list[Fault]]:
    """The faults under each heading. `workspace` need not exist yet."""
    examinations = {
        "Python": _python(),
        "Agents SDK": _sdk(),
        "Files that hide the SDK": _shadows(workspace),
        "Kernel": _kernel(),
        "Widgets": _widgets(),
        "Workspace": _writable(workspace),
        "Real model": _real_model(),
    }
    return {heading: list(faults) for heading, faults in examinations.items()}


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _pip(arguments: str) -> str:
    return f'"{sys.executable}" -m pip {arguments}'


def _python() -> Iterator[Fault]:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        version = ".".join(map(str, sys.version_info[:2]))
        yield Fault(f"This is Python {version}.", "Install the course with Python 3.11 to 3.13.")


def _sdk() -> Iterator[Fault]:
    reinstall = _pip(f"install --force-reinstall --no-deps openai-agents=={PINNED}")
    installed = _version("openai-agents")
    if installed != PINNED:
        found = f"is {installed}, not {PINNED}" if installed else "is not installed"
        yield Fault(f"openai-agents {found}.", _pip(f"install openai-agents=={PINNED}"))
    if _version("agents"):
        yield Fault(
            "The unrelated package `agents` is installed. It uses the same folder as the SDK.",
            f"{_pip('uninstall agents')}, and then {reinstall}",
        )
    elif installed:
        # -P keeps the current folder out of it: a file there is the next examination's concern.
        probe = [sys.executable, "-P", "-c", "from agents import Agent, Runner"]
        done = subprocess.run(probe, capture_output=True, text=True, errors="replace")
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            fix = f"If that names a file of yours, rename it. Otherwise: {reinstall}"
            yield Fault(f"The SDK cannot be imported. {reason}", fix)


def _shadows(workspace: Path) -> Iterator[Fault]:
    folders = [Path.cwd(), workspace, workspace / "notebooks", workspace / "exercises"]
    for folder in dict.fromkeys(folders):
        # A folder with no __init__.py loses to the installed package, so it does no harm.
        for name, marker in (("agents.py", "agents.py"), ("agents", "agents/__init__.py")):
            if os.path.isfile(folder / marker):
                yield Fault(
                    f"In a notebook in {folder}, `import agents` finds your {name}, not the SDK.",
                    f"Rename {folder / name}, then restart the kernel.",
                )


def _kernel() -> Iterator[Fault]:
    if not _version("ipykernel"):
        yield Fault("ipykernel is not installed.", _pip("install ipykernel"))
        return
    from jupyter_client.kernelspec import KernelSpecManager

    spec = KernelSpecManager().get_kernel_spec("python3")
    program = spec.argv[0]
    # Jupyter reads these bare names as "the Python that I am running on".
    if program in ("python", "python3", f"python3.{sys.version_info.minor}"):
        return
    if (
        Path(shutil.which(program) or program).parent.resolve()
        != Path(sys.executable).parent.resolve()
    ):
        yield Fault(
            f"The python3 kernel runs {program}, from another environment.",
            f"Remove the folder {spec.resource_dir}, then restart JupyterLab.",
        )


def _widgets() -> Iterator[Fault]:
    missing = [name for name in ("ipywidgets", "jupyterlab_widgets") if not _version(name)]
    if missing:
        fix = f"{_pip('install ' + ' '.join(missing))}, then restart JupyterLab."
        yield Fault(f"Widgets will not show without {' and '.join(missing)}.", fix)


def _writable(workspace: Path) -> Iterator[Fault]:
    wanted = [workspace / "notebooks", workspace / "exercises", workspace / progress.FOLDER]
    nearest = (next(p for p in (path, *path.parents) if os.path.exists(p)) for path in wanted)
    for folder in dict.fromkeys(nearest):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            yield Fault(
                f"Nothing can be saved in {folder}: {error.strerror}.",
                "Make it a folder that you can write to, or run `companion start` with another.",
            )


def _real_model() -> Iterator[Fault]:
    if problem := live.fault(os.environ):
        yield Fault("The real model is half configured.", problem)
