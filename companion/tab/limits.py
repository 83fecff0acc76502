"""Notice when code asks for what a tab does not have, and say so in a sentence."""

import platform
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from companion.render.errors import CompanionError
from companion.render.messages import phrase

_SENTENCES = {
    "thread": phrase("This needs a second thread, which a browser tab does not have."),
    "process": phrase("This starts another process, which a browser tab cannot do."),
    "socket": phrase("This opens a network connection, which the course in a tab cannot do."),
    "keyboard": phrase("This waits for typed input, which the course in a tab cannot ask for."),
    "package": phrase("This needs the package {name}, which the course in a tab does not have."),
    "earlier": phrase("This uses `{name}`, from an earlier cell that cannot run in a browser tab."),
}
_ADVICE = phrase("{reason} It runs in the desktop course. Here, carry on with the next cell.")
_EVENTS = {
    "subprocess.Popen": "process",
    "os.system": "process",
    "os.fork": "process",
    "socket.bind": "socket",
    "socket.connect": "socket",
}

LIBRARIES = ("/lib/", "//lib/", "<frozen")
"""How the file name of any code but a cell's begins."""

_asked: list["NeedsDesktop"] = []
_only_on_desktop: set[str] = set()


class NeedsDesktop(CompanionError):
    def __init__(self, need: str, name: str = "") -> None:
        super().__init__(_ADVICE(reason=_SENTENCES[need](name=name)))
        self.need, self.name = need, name


def refuse(need: str, name: str = "") -> NoReturn:
    """Noted as well as raised, since the SDK turns a tool's exception into a result."""
    _asked.append(NeedsDesktop(need, name))
    raise _asked[-1]


def refusing(need: str, name: str = "") -> Callable[..., NoReturn]:
    return lambda *args, **options: refuse(need, name)


@contextmanager
def refusals() -> Iterator[list[NeedsDesktop]]:
    """Yields a list that holds, once the block has ended, what was refused inside it."""
    start, found = len(_asked), list[NeedsDesktop]()
    try:
        yield found
    finally:
        found += _asked[start:]
        del _asked[start:]


def behind(error: BaseException | None) -> NeedsDesktop | None:
    """The limit that led to this error, if one did."""
    for _ in range(20):
        if error is None or isinstance(error, NeedsDesktop):
            return error
        if isinstance(error, ModuleNotFoundError) and error.name in _only_on_desktop:
            return NeedsDesktop("package", error.name)
        grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = grouped or error.__cause__ or error.__context__
    return None


def impose(only_on_desktop: Iterable[str]) -> None:
    import httpx2

    # Every OpenAI client asks this. It tries a process, does without, and remembers its answer.
    platform.platform()
    _only_on_desktop.update(only_on_desktop)
    sys.addaudithook(_listen)
    sys.meta_path.append(_Cryptography())
    changes: list[tuple[Any, str, str]] = [
        (threading.Thread, "start", "thread"),
        # Events, queues and futures wait here, for a thread that will never come.
        (threading.Condition, "wait", "thread"),
        (httpx2.HTTPTransport, "handle_request", "socket"),
        (httpx2.AsyncHTTPTransport, "handle_async_request", "socket"),
        (sys.modules["subprocess"].Popen, "__init__", "process"),
    ]
    for owner, method, need in changes:
        setattr(owner, method, refusing(need))
    threading.current_thread = _current_thread
    warnings.filterwarnings("ignore", ".* not supported on Emscripten", module="httpx2")


def _current_thread() -> threading.Thread:
    """A cell that asks is showing what runs on another thread, and would print something false."""
    if not sys._getframe(1).f_code.co_filename.startswith(LIBRARIES):
        refuse("thread")
    return threading.main_thread()


def _listen(event: str, arguments: object) -> None:
    if event in _EVENTS:
        refuse(_EVENTS[event])


class _Cryptography(Loader):
    """It has no WebAssembly wheel. `mcp` imports it at once, so only its use is refused."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_mine = name.partition(".")[0] == "cryptography"
        return ModuleSpec(name, self, is_package=True) if is_mine else None

    def exec_module(self, module: ModuleType) -> None:
        def unusable(name: str) -> type:
            if name.startswith("_"):
                raise AttributeError(name)
            use = refusing("package", "cryptography")
            return type(name, (Exception,), {"__init__": use, "generate_key": use})

        vars(module)["__getattr__"] = unusable
