"""Answer questions about what the SDK really executed during a run."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from companion.reading.events import Event, events_of
from companion.reading.excerpt import Excerpt, window
from companion.reading.symbols import Address, Symbol, find
from companion.reading.tracer import FIELDS, Log, logging_to
from companion.render.errors import CompanionError, did_you_mean


class Recording:
    """Lists of names are in the order of first use, and `source` accepts each name."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def __repr__(self) -> str:
        return f"<{len(self._log.calls):,} SDK functions ran, {self.line_count:,} lines in all>"

    @property
    def line_count(self) -> int:
        return sum(map(len, self._log.lines.values()))

    def functions(self, module: str = "agents") -> list[str]:
        """The functions that ran in a module or package, such as "agents.run_internal"."""
        return [name for home, name in self._log.calls if f"{home}.".startswith(f"{module}.")]

    def times(self, function: object) -> int:
        """How often the function was called."""
        return self._log.calls[self.find(function).address]

    def callers(self, function: object) -> list[str]:
        """The SDK functions that called it. One that started as a task of its own has none."""
        return [name for _, name in self._log.callers.get(self.find(function).address, ())]

    def readers(self, field: str) -> list[str]:
        """The SDK functions that read this field of any Agent."""
        return [name for _, name in self._reads(field)]

    def reads(self, field: str) -> list[Excerpt]:
        """For each reader of the field, the lines around its first read."""
        excerpts = []
        for (module, name), lines in self._reads(field).items():
            symbol = find(f"{module}:{name}")
            shown = range(min(lines) - 3, min(lines) + 6)
            shown = range(max(shown.start, symbol.first_line), min(shown.stop, symbol.numbers.stop))
            excerpts.append(Excerpt(symbol, shown, frozenset(lines), f"reads {field}"))
        return excerpts

    def source(
        self,
        target: object,
        *,
        around: str | None = None,
        through: str | None = None,
        before: int | None = None,
        after: int | None = None,
    ) -> Excerpt:
        """Like `companion.source`, with the lines that ran marked."""
        symbol = self.find(target)
        ran = _whole_statements(symbol, self._log.lines.get(symbol.module, set()))
        legend = "ran" if ran else "would mark a line that ran, and none did"
        return Excerpt(symbol, window(symbol, around, through, before, after), ran, legend)

    def events(self) -> list[Event]:
        """What passed between the caller, the Runner, the model and the tools, in order."""
        return events_of(self._log.landmarks, self._log.raised)

    def behind(self, event: Event) -> Excerpt:
        """The code that brought the event about, with the lines that ran in that one call."""
        site = event.site
        symbol = find(":".join(site.address))
        whole = symbol.numbers
        first = max(site.line - 14, whole.start, min(symbol.docstring.stop, site.line))
        shown = range(first, min(site.line + 10, whole.stop))
        ran = _whole_statements(symbol, site.ran)
        return Excerpt(symbol, shown, ran, f"ran in this call; the event is at line {site.line}")

    def find(self, target: object) -> Symbol:
        """The definition of `target`. Where modules share a name, the one that ran."""
        return find(target, prefer=self._log.calls)

    def _reads(self, field: str) -> dict[Address, set[int]]:
        if field not in FIELDS:
            raise CompanionError(f"Agent has no field {field!r}.{did_you_mean(str(field), FIELDS)}")
        return self._log.reads[field]


@contextmanager
def watch() -> Iterator[Recording]:
    """Record what the SDK executes inside the block, and in the tasks and threads it starts."""
    log = Log()
    with logging_to(log):
        yield Recording(log)


def recorded_events(run: object, asked_by: str) -> list[Event]:
    """The events of a recording that holds at least one run."""
    how = "Make the run inside `with watch() as run:`, and pass `run`."
    if not isinstance(run, Recording):
        raise CompanionError(f"{asked_by} takes a recording, not {type(run).__name__}. {how}")
    if not (events := run.events()):
        raise CompanionError(f"No run started while this recording was being made. {how}")
    return events


def _whole_statements(symbol: Symbol, lines: set[int]) -> frozenset[int]:
    """Python reports only some lines of a statement that spans several, and versions differ."""
    ran = lines.intersection(symbol.numbers)
    for node in ast.walk(symbol.node):
        if isinstance(node, ast.stmt) and not hasattr(node, "body") and not hasattr(node, "cases"):
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            if not ran.isdisjoint(span):
                ran.update(span)
    return frozenset(ran)
