"""What a learner waits for: a check, a source view, `companion status` and a lesson."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nbformat

from companion import source
from companion.authoring.rehearse import answer_from, cell_source
from companion.checking.judge import judge
from companion.course import catalogue, fences, workspace

SYMBOLS = ["Agent", "Agent.clone", "function_tool", "run_single_turn", "AgentRunner._run_impl"]


def seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The median, after one run to warm up."""
    action()
    return statistics.median(elapsed(action) for _ in range(repeats))


def elapsed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def python(*arguments: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def checks() -> None:
    times = {}
    for exercise in (id for chapter in catalogue.chapters() for id in chapter.exercise_ids):
        answer = answer_from(exercise, fences.reference(cell_source(exercise, "answer")))
        times[exercise] = seconds(partial(judge, exercise, answer), 3)
    slowest = max(times, key=times.__getitem__)
    print(f"warm check: median of {len(times)} is {statistics.median(times.values()):.3f} s")
    print(f"  slowest: {slowest}, {times[slowest]:.3f} s")


def source_views() -> None:
    def show(name: str) -> str:
        return str(source(name)._repr_html_())

    times = {name: seconds(partial(show, name)) for name in SYMBOLS}
    print(f"warm source: median {statistics.median(times.values()):.3f} s")
    print(f"  slowest: {max(times, key=times.__getitem__)}, {max(times.values()):.3f} s")


def status(folder: Path) -> None:
    workspace.update(folder)
    ours = seconds(python("-m", "companion", "status", folder))
    sdk = seconds(python("-c", "import agents"))
    print(f"status: {ours:.2f} s, {ours / sdk:.2f} of `import agents` ({sdk:.2f} s)")


def lessons(folder: Path) -> None:
    bare = folder / "bare.ipynb"
    cell = nbformat.v4.new_code_cell("import agents", execution_count=1)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), bare)
    nbval = partial(python, "-m", "pytest")
    print("nbval on a lesson, against a notebook that only imports the SDK:")
    for chapter in catalogue.chapters():
        # In turn, because a shared machine's speed drifts from one minute to the next.
        pairs = [(elapsed(nbval(chapter.lesson)), elapsed(nbval(bare))) for _ in range(2)]
        lesson, floor = map(min, zip(*pairs, strict=True))
        print(f"  {chapter.name}: {lesson:.1f} s against {floor:.1f} s, {lesson / floor:.2f} times")


if __name__ == "__main__":
    checks()
    source_views()
    # Inside the checkout, so that the bare notebook runs under the same pytest set-up as a lesson.
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=catalogue.ROOT) as scratch:
        status(Path(scratch, "work"))
        lessons(Path(scratch))
