"""Set up the course and open it.

python start.py            open JupyterLab
python start.py test       run the tests
python start.py status     run any other `companion` command
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys

ROOT = os.path.dirname(os.path.abspath(__file__))
ENV = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(ENV, "Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = os.path.join(ENV, "companion-stamp")

# This file keeps to syntax that Python 2 can parse, so that every version reaches this message.
if sys.version_info[:2] < (3, 11):
    sys.exit(
        "The course needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".\n"
        "Install a newer one, then run it by name, for example: python3.14 start.py"
    )


def install(extra):  # type: (str) -> None
    from pathlib import Path

    pins = b"".join(Path(ROOT, name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(pins + os.fsencode(ROOT)).hexdigest() + extra
    stamp = Path(STAMP)
    found = stamp.read_text() if stamp.exists() else None
    if found and found.startswith(wanted) and os.path.exists(PYTHON):
        return
    if found == "" or (found and not os.path.exists(PYTHON)):
        shutil.rmtree(ENV)
    print("Installing the course into .venv. This takes a minute or two, once.")
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text("")  # Still empty on the next start means that this install was cut short.
    if not os.path.exists(PYTHON):
        subprocess.check_call([sys.executable, "-m", "venv", ENV])
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--compile", "-c", "constraints.txt"]
    subprocess.check_call(pip + ["-e", "." + extra], cwd=ROOT)
    stamp.write_text(wanted)


def hand_over(command):  # type: (list[str]) -> int
    """Become the command, so that a signal which is sent to this script reaches it."""
    if os.name != "nt":
        sys.stdout.flush()
        os.execv(command[0], command)
    # Windows has no true exec. There, Ctrl-C reaches the whole console and is the command's affair.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main(args):  # type: (list[str]) -> int
    testing = args[:1] == ["test"]
    try:
        install("[test]" if testing else "")
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        advice = "The install did not finish. Run the same command again to start it afresh."
        if sys.version_info[:2] > (3, 15):
            advice += "\nIf a package has no build for this Python yet, use Python 3.11 to 3.15."
        sys.exit(advice)
    if testing:
        pytest = [PYTHON, "-m", "pytest", "-q"]
        parallel = ["-n", "auto", "--dist", "loadfile", "--no-loadscope-reorder"]
        os.chdir(ROOT)
        return hand_over(pytest + parallel + args[1:])
    os.environ.setdefault("COMPANION_WORKSPACE", os.path.join(ROOT, "work"))
    if not args or args[0].startswith(("--no-launch", "--language")):
        args = ["start", os.path.join(ROOT, "work")] + args
    # -P, or a file such as random.py in the current folder would be imported instead of Python's.
    return hand_over([PYTHON, "-P", "-m", "companion"] + args)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
