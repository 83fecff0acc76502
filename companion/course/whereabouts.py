"""Find the kernel that this code runs in, and the workspace that its notebook is in."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from companion.course import workspace


def shell() -> Any:
    """The running IPython, or None. Asking does not import it."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def present_workspace() -> Path | None:
    """The one that holds the notebook, even if a cell or the editor chose another folder."""
    names = getattr(shell(), "user_ns", {})
    # VS Code and Jupyter Server each leave the notebook's path in a variable.
    notebooks = filter(None, map(names.get, ("__vsc_ipynb_file__", "__session__")))
    folders = [Path(notebook).parent for notebook in notebooks]
    folders += [Path(getattr(shell(), "starting_dir", ".")), Path()]
    for folder in folders:
        with suppress(OSError):
            if found := workspace.enclosing(folder):
                return found
    return None
