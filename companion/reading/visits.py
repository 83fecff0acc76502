"""Follow one call of an SDK function: its lines and, for a landmark, what went in and came out."""

import dis
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from types import FrameType
from typing import Any

from companion.reading.landmarks import LANDMARKS
from companion.reading.symbols import Address

_ticks = count(1)
_NOT_FAILURES = (StopIteration, StopAsyncIteration, GeneratorExit)
# Most of a run happens in tasks of its own, where the stack does not show which run it is part of.
latest_landmark: ContextVar["Landmark | None"] = ContextVar("latest_landmark", default=None)


@dataclass(frozen=True)
class Site:
    """A line of the SDK, with the other lines that ran in the same call of its function."""

    address: Address
    line: int
    ran: set[int]


Raised = dict[int, tuple[BaseException, Site]]
"""Where each exception first met the SDK, by id. Holding the exception keeps its id unique."""


def address_of(module: str, qualified_name: str) -> Address:
    """A lambda or a comprehension counts as the function that it is written in."""
    names = (name for name in qualified_name.split(".") if not name.startswith("<"))
    return module, ".".join(names)


class Visit:
    """A frame's trace function. It runs inside the SDK's code, so it must never raise."""

    def __init__(self, frame: FrameType) -> None:
        self._names = frame.f_globals["__name__"], frame.f_code.co_qualname
        self._line, self._ran = frame.f_lineno, set[int]()

    @property
    def site(self) -> Site:
        return Site(address_of(*self._names), self._line, self._ran)

    def resume(self, line_sets: list[set[int]], raised: list[Raised]) -> None:
        self._line_sets, self._raised = [self._ran, *line_sets], raised

    def __call__(self, frame: FrameType, event: str, arg: Any) -> "Visit":
        if event == "line":
            self._line = frame.f_lineno
            for lines in self._line_sets:
                lines.add(self._line)
        elif event == "exception" and not isinstance(arg[1], _NOT_FAILURES):
            for raised in self._raised:
                raised.setdefault(id(arg[1]), (arg[1], self.site))
        return self


class Landmark(Visit):
    """`began` and `ended` order it among the others. `ended` is 0 while it is under way."""

    ended: int = 0

    def __init__(self, frame: FrameType) -> None:
        super().__init__(frame)
        self.role = LANDMARKS[frame.f_code.co_qualname].role
        self.arguments = {name: _copied(value) for name, value in frame.f_locals.items()}
        if self.role == "request" and hasattr(self.arguments.get("filtered"), "input"):
            self.arguments["input"] = _copied(self.arguments["filtered"].input)
        caller = frame.f_back and frame.f_back.f_trace
        self.called_at = caller.site if isinstance(caller, Visit) else self.site
        self.parent = latest_landmark.get()
        while self.parent and self.parent.ended:
            self.parent = self.parent.parent
        latest_landmark.set(self)
        self.began = next(_ticks)
        self.result: Any = None
        self.error: BaseException | None = None

    def within(self, *roles: str) -> "Landmark | None":
        """The nearest landmark with one of these roles that this one happened inside."""
        outer = self.parent
        while outer and outer.role not in roles:
            outer = outer.parent
        return outer

    def __call__(self, frame: FrameType, event: str, arg: Any) -> Visit:
        self.ended = 0
        if event == "exception" and not isinstance(arg[1], _NOT_FAILURES):
            self.error = arg[1]
        elif event == "return":
            # Python also says "return" when a coroutine pauses, and when an exception leaves it.
            if dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_"):
                self.result, self.error, self.ended = arg, None, next(_ticks)
            elif self.error is not None and arg is None:
                self.ended = next(_ticks)
        return super().__call__(frame, event, arg)


def _copied(value: Any, depth: int = 4) -> Any:
    """The Runner and the application go on changing these lists and dicts after the call."""
    if depth and type(value) is list:
        return [_copied(each, depth - 1) for each in value]
    if depth and type(value) is dict:
        return {key: _copied(each, depth - 1) for key, each in value.items()}
    return value
