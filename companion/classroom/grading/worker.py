"""Where a process for one hand-in begins. Quick to import, since the grader imports it too."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection, wait
from pathlib import Path

from companion.classroom.grading import isolation


def main(pipe: Connection, root: Path, folder: Path) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # Out of reach of Ctrl-C, and in a group that can be ended as one.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_end_with_the_grader, daemon=True).start()
    multiprocessing.set_start_method(None, force=True)

    # Before the move, so that a learner's own agents.py cannot stand in for the SDK.
    from companion.classroom.grading.session import serve

    isolation.move_into(root, folder)
    serve(pipe)


def _end_with_the_grader() -> None:
    """For when the grader is killed outright, and so cannot clear up."""
    if grader := multiprocessing.parent_process():
        wait([grader.sentinel])
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(1)
