"""Run the course on another version of the SDK, and report what changed, by chapter and cell.

Exits 0 if nothing changed or lines only moved, 1 if behaviour or source changed, and 2 if the
version could not be installed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from collections import Counter
from pathlib import Path

import nbformat
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from companion.authoring.build import executed
from companion.authoring.changes import Change, changes
from companion.course import catalogue
from companion.reading import sdk_version

_LONGEST_DIFFERENCE = 8


def in_scratch_environment(version: str, chapters: list[str]) -> int:
    project = tomllib.loads((catalogue.ROOT / "pyproject.toml").read_text(encoding="utf-8"))[
        "project"
    ]
    unwanted = ("openai-agents", "jupyterlab", "mcp")
    needed = [name for name in project["dependencies"] if not name.startswith(unwanted)]
    sdk = "openai-agents" if version == "latest" else f"openai-agents=={version}"
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
        # No constraints: another SDK may need other versions of openai, mcp and pydantic.
        for packages in ([sdk, *needed], ["--no-deps", "--editable", str(catalogue.ROOT)]):
            if subprocess.call([python, "-m", "pip", "install", "--quiet", *packages]):
                return 2
        return subprocess.call([python, "-m", "companion.authoring.drift", "installed", *chapters])


def report(chapters: list[catalogue.Chapter]) -> int:
    print(f"Saved with openai-agents {sdk_version.PINNED}, run with {sdk_version.installed()}.")
    totals: Counter[str] = Counter()
    for path in (path for chapter in chapters for path in (chapter.lesson, chapter.solutions)):
        found = _changes_in(path)
        totals.update(change.kind for change in found)
        if found:
            print(
                f"\n{path.relative_to(catalogue.ROOT).as_posix()}",
                *_lines(found),
                sep="\n",
                flush=True,
            )
    print(
        f"\nCells with changed behaviour: {totals['behaviour']}; changed source: "
        f"{totals['source']}; lines that only moved: {totals['moved']}; "
        f"a knock-on error: {totals['knock-on']}."
    )
    return int(bool(totals["behaviour"] or totals["source"]))


def _changes_in(path: Path) -> list[Change]:
    try:
        return list(changes(nbformat.read(path, 4), executed(path, allow_errors=True)))
    except (CellTimeoutError, DeadKernelError) as error:
        return [Change("the notebook did not finish", "behaviour", (), (*str(error).splitlines(),))]


def _lines(found: list[Change]) -> list[str]:
    lines = []
    for change in found:
        if change.kind in ("behaviour", "source"):
            facts = f" [{', '.join(change.facts)}]" if change.facts else ""
            lines.append(f"  {change.kind:<10}{change.cell}{facts}")
            lines += [f"      {line[:150]}" for line in change.difference[:_LONGEST_DIFFERENCE]]
            if hidden := len(change.difference[_LONGEST_DIFFERENCE:]):
                lines.append(f"      and {hidden} more lines")
    for kind in ("moved", "knock-on"):
        if cells := [change.cell for change in found if change.kind == kind]:
            lines.append(f"  {kind:<10}{', '.join(cells)}")
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help='such as 0.25.0; or "latest"; or "installed"')
    parser.add_argument("chapters", nargs="*", type=catalogue.find_chapter, help="default: all")
    args = parser.parse_args()
    if args.version == "installed":
        return report(args.chapters or catalogue.chapters())
    return in_scratch_environment(args.version, [chapter.name for chapter in args.chapters])


if __name__ == "__main__":
    sys.exit(main())
