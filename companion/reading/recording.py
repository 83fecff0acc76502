"""Answer questions about what the SDK really executed during a run."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from companion.reading.events import Event, events_of
from companion.reading.excerpt import Excerpt, window
from companion.reading.symbols import Address, Symbol, find, listed
from companion.reading.tracer import FIELDS, Log, logging_to
from companion.render.errors import CompanionError, did_you_mean
from companion.render.messages import tr


class Recording:
    """What ran inside `with watch()`.

    Lists of names are in the order of first use, and `source` accepts each name. Where two
    functions of one name ran, each is listed with its module.
    """

    def __init__(self, log: Log) -> None:
        self._log = log

    def __repr__(self) -> str:
        return tr(
            "<{functions:,} SDK functions ran, {lines:,} lines in all>",
            functions=len(self._log.calls),
            lines=self.line_count,
        )

    @property
    def line_count(self) -> int:
        """How many distinct lines of the SDK ran."""
        return sum(map(len, self._log.lines.values()))

    def functions(self, module: str = "agents") -> list[str]:
        """The functions that ran in a module or package, such as "agents.run_internal"."""
        return self._names(
            each for each in self._log.calls if f"{each[0]}.".startswith(f"{module}.")
        )

    def times(self, function: object) -> int:
        """How often the function was called."""
        return self._log.calls[self.find(function).address]

    def callers(self, function: object) -> list[str]:
        """The SDK functions that called it. One that started as a task of its own has none."""
        return self._names(self._log.callers.get(self.find(function).address, ()))

    def readers(self, field: str) -> list[str]:
        """The SDK functions that read this field of any Agent."""
        return self._names(self._reads(field))

    def reads(self, field: str) -> list[Excerpt]:
        """For each reader of the field, the lines around its first read."""
        excerpts = []
        for (module, name), lines in self._reads(field).items():
            symbol = find(f"{module}:{name}")
            shown = range(min(lines) - 3, min(lines) + 6)
            shown = range(max(shown.start, symbol.first_line), min(shown.stop, symbol.numbers.stop))
            legend = tr("reads {field}", field=field)
            excerpts.append(Excerpt(symbol, shown, frozenset(lines), legend))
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
        legend = tr("ran") if ran else tr("would mark a line that ran, and none did")
        return Excerpt(symbol, window(symbol, around, through, before, after), ran, legend)

    def events(self) -> list[Event]:
        """What passed between the caller, the Runner, the model and the tools, in order."""
        return events_of(self._log.landmarks, self._log.raised)

    def left_out(self) -> list[str]:
        """A sentence for each kind of thing that happened and has no events."""
        modules = {module for module, _ in self._log.calls}
        notes = {
            "agents.realtime.session": tr(
                "A realtime session does not use the Runner, so its steps are not shown."
            ),
            "agents.voice.pipeline": tr(
                "A voice pipeline's transcription and speech are not shown, only its runs."
            ),
        }
        return [note for module, note in notes.items() if module in modules]

    def behind(self, event: Event) -> Excerpt:
        """The code that brought the event about, with the lines that ran in that one call."""
        site = event.site
        symbol = find(":".join(site.address))
        whole = symbol.numbers
        first = max(site.line - 14, whole.start, min(symbol.docstring.stop, site.line))
        shown = range(first, min(site.line + 10, whole.stop))
        ran = _whole_statements(symbol, site.ran)
        legend = tr("ran in this call; the event is at line {line}", line=site.line)
        return Excerpt(symbol, shown, ran, legend)

    def find(self, target: object) -> Symbol:
        """The definition of `target`. Where modules share a name, the one that ran."""
        return find(target, prefer=self._log.calls)

    def _names(self, addresses: Iterable[Address]) -> list[str]:
        uses = Counter(name for _, name in self._log.calls)
        names = {(n if uses[n] < 2 else f"{module}:{n}"): (module, n) for module, n in addresses}
        listed.update(names)
        return list(names)

    def _reads(self, field: str) -> dict[Address, set[int]]:
        if field not in FIELDS:
            message = tr("Agent has no field {field!r}.", field=field)
            raise CompanionError(message + did_you_mean(str(field), FIELDS))
        return self._log.reads[field]


@contextmanager
def watch() -> Iterator[Recording]:
    """Record what the SDK executes inside the block, and in the tasks and threads it starts.

    After `with watch() as run:`, ask `run.source(name)` for a function with the lines that ran
    marked, `run.readers(field)` for who read a field, or `show_timeline(run)` for the story.
    """
    log = Log()
    with logging_to(log):
        yield Recording(log)


def recorded_events(run: object, asked_by: str) -> list[Event]:
    """The events of a recording that holds at least one run."""
    if not isinstance(run, Recording):
        raise CompanionError(
            tr(
                "{function} takes a recording, not {type}. "
                "Make the run inside `with watch() as run:`, and pass `run`.",
                function=asked_by,
                type=type(run).__name__,
            )
        )
    if not (events := run.events()):
        if run.functions("agents.realtime.session"):
            raise CompanionError(
                tr(
                    "{function} shows the Runner's runs, and a realtime session does not use the "
                    'Runner. Ask run.functions("agents.realtime") what ran, and read it with '
                    "run.source.",
                    function=asked_by,
                )
            )
        raise CompanionError(
            tr(
                "No run started while this recording was being made. "
                "Make the run inside `with watch() as run:`, and pass `run`."
            )
        )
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
