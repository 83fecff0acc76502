"""Compare a notebook's fresh outputs with its saved ones, and sort the changes by kind."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from nbformat import NotebookNode

from companion.authoring.derive import tags

Kind = Literal["behaviour", "source", "moved", "knock-on"]

_LINES = re.compile(r"\(agents/\S+:\d+-\d+, ")
_CITATION = re.compile(r"(?m)^\S+ \(agents/\S+:\d+-\d+, fingerprint \w+\)$")
_NOTICE = re.compile(r"This course was written for openai-agents .*\n")
_ASKS_ABOUT_INTERNALS = re.compile(r"\.(readers|functions|callers|times)\(|\.line_count")


@dataclass(frozen=True)
class Change:
    cell: str
    kind: Kind
    facts: tuple[str, ...]
    difference: tuple[str, ...]


def changes(saved: NotebookNode, fresh: NotebookNode) -> Iterator[Change]:
    after_an_error = False
    for old, new in zip(saved.cells, fresh.cells, strict=True):
        before, after = _text(old), _text(new)
        if before == after:
            continue
        error = next((out.ename for out in new.outputs if out.output_type == "error"), None)
        if error == "NameError" and after_an_error:
            kind: Kind = "knock-on"
        elif error == "SourceNotFound" or (not error and _ASKS_ABOUT_INTERNALS.search(new.source)):
            kind = "source"
        else:
            kind = _kind(before, after)
        after_an_error |= error is not None
        diff = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
        lines = tuple(line for line in list(diff)[2:] if not line.startswith("@@"))
        facts = tuple(tag.removeprefix("fact:") for tag in tags(old) if tag.startswith("fact:"))
        yield Change(old.id, kind, facts, lines)


def _kind(before: str, after: str) -> Kind:
    if _LINES.sub("", before) == _LINES.sub("", after):
        return "moved"
    return "source" if _CITATION.sub("", before) == _CITATION.sub("", after) else "behaviour"


def _text(cell: NotebookNode) -> str:
    # The two streams race each other, so each is taken whole.
    streams = {"stdout": "", "stderr": ""}
    results = ""
    for output in cell.get("outputs", []):
        if output.output_type == "stream":
            streams[output.name] += output.text
        elif output.output_type == "error":
            results += f"{output.ename}: {output.evalue}\n"
        else:
            results += output.data.get("text/plain", "") + "\n"
    return streams["stdout"] + _NOTICE.sub("", streams["stderr"]) + results
