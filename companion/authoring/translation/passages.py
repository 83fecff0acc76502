"""Everything that there is to translate, grouped as the catalogues are."""

import ast
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import companion
from companion.course import catalogue
from companion.course.cells import read_cells
from companion.render.messages import ENGLISH

PACKAGE = Path(companion.__file__).parent
PAGES = (
    "README.md",
    "docs/workspace.md",
    "docs/home.md",
    "docs/browser.md",
    "docs/troubleshooting.md",
    "docs/reference-card.md",
    "docs/real-models.md",
)
"""The README and the learner's pages of the manual."""


@dataclass(frozen=True)
class Passage:
    context: str | None
    """A cell's folder and id, a page's name, or a hint's key."""
    english: str | tuple[str, str]
    """A message that counts something has a singular and a plural."""


def by_catalogue() -> dict[str, list[Passage]]:
    """By names such as "prose/04_clone". A message that is used twice is listed once."""
    found: dict[str, list[Passage]] = {}
    seen = set()
    for name, passage in [*_messages(), *_prose()]:
        if passage not in seen:
            seen.add(passage)
            found.setdefault(name, []).append(passage)
    return found


def of_notebook(path: Path) -> dict[str, Passage]:
    """By cell id."""
    prose = (cell for cell in read_cells(path) if cell.kind == "markdown")
    place = f"{path.parent.name}/{path.stem}"
    return {cell.id: Passage(f"{place}#{cell.id}", cell.source) for cell in prose}


def of_module(path: Path) -> Iterator[Passage]:
    """Babel's own extractor passes over a message inside an f-string."""
    calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        texts = [str(arg.value) for arg in call.args if isinstance(arg, ast.Constant)]
        match getattr(call.func, "id", ""), texts:
            case "tr" | "phrase", [message]:
                yield Passage(None, message)
            case "plural", [one, many, *_]:
                yield Passage(None, (one, many))
            case "Hint", [key, message]:
                yield Passage(key, message)


def blocks_of(page: str) -> list[str]:
    """A page's paragraphs, headings, lists, tables and fenced code."""
    text = (catalogue.ROOT / page).read_text(encoding="utf-8")
    return [block.strip("\n") for block in re.findall(r"(?m)(?:^```[\s\S]*?^```\n|^.+\n)+", text)]


def _prose() -> Iterator[tuple[str, Passage]]:
    for chapter in catalogue.chapters(ENGLISH):
        for path in (chapter.lesson, chapter.solutions):
            for passage in of_notebook(path).values():
                yield f"prose/{chapter.name}", passage
    for page in PAGES:
        for block in blocks_of(page):
            if not re.fullmatch(r"(?s)```(?!mermaid).*```", block):
                yield f"prose/{Path(page).stem}", Passage(page, block)


def _messages() -> Iterator[tuple[str, Passage]]:
    # Chapters last, so that a message which they share with the engine is listed with the engine.
    for path in sorted(PACKAGE.rglob("*.py"), key=lambda path: ("chapters" in path.parts, path)):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        name = parts[1].removeprefix("ch") if parts[0] == "chapters" and parts[2:] else parts[0]
        for passage in of_module(path):
            yield f"messages/{name}", passage
    beliefs = tomllib.loads((PACKAGE / "course" / "beliefs.toml").read_text(encoding="utf-8"))
    for belief in beliefs.values():
        for part in ("claim", "truth"):
            yield "messages/beliefs", Passage(None, belief[part])
