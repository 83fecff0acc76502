"""IPython as a kernel has it, with nobody at the keyboard and nothing to be installed."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from companion.classroom.grading.isolation import installs

_INSTALLERS = ("pip", "uv", "conda", "mamba", "micromamba")
_FOR_A_SCREEN = ("matplotlib", "gui", "autosave", "clear", "less", "more", "pdb", "debug")
_SCRIPTS = ("%%bash", "%%sh", "%%script", "%%cmd", "%%system", "%%sx", "%%!")


class Shell(InteractiveShell):
    failure: BaseException | None = None
    """The last error shown. A cell magic such as %%capture shows an error without raising it."""

    @classmethod
    def start(cls) -> "Shell":
        """The process's one shell, which the fork server may have made already."""
        if not cls.initialized():
            quiet = {"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Minimal"}}
            with TemporaryDirectory(ignore_cleanup_errors=True) as settings:
                shell = cls.instance(config=Config(quiet), ipython_dir=settings)
            for name in (*_INSTALLERS, *_FOR_A_SCREEN):
                shell.register_magic_function(lambda line: None, "line", name)
        shell = cls.instance()
        # multiprocessing may have put its own __main__ there since.
        shell.init_sys_modules()  # type: ignore[no-untyped-call]
        shell.home_dir = str(Path.home())
        return shell

    def system(self, cmd: str) -> None:
        if not installs(cmd):
            self.system_piped(cmd)  # type: ignore[no-untyped-call]

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        if installs(cmd):
            return SList()
        return super().getoutput(cmd, split, depth + 1)  # type: ignore[no-untyped-call]

    def transform_cell(self, raw_cell: str) -> Any:
        if raw_cell.lstrip().startswith(_SCRIPTS) and installs(raw_cell):
            return ""
        return super().transform_cell(raw_cell)  # type: ignore[no-untyped-call]

    def ask_exit(self) -> NoReturn:
        raise SystemExit

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        self.failure = exc_tuple[1] if exc_tuple else sys.exception()

    def showsyntaxerror(self, *args: Any, **kwargs: Any) -> None:
        self.failure = sys.exception()
