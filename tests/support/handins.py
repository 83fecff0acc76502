"""Make hand-ins from the course's own notebooks, and grade them."""

import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from companion.classroom.grading import files, grader, learners
from companion.course import catalogue, fences

START, FIELDS = catalogue.find_chapter("00"), catalogue.find_chapter("01")
COUNT, RUN = START.exercise_ids[:2]


def solved(chapter=START, **answers):
    """The exercise notebook with each reference filled in. `answers` replaces cells by id."""
    notebook = json.loads(chapter.exercises.read_bytes())
    for cell in notebook["cells"]:
        if cell["id"].endswith("-answer"):
            cell["source"] = reference(cell["id"].removesuffix("-answer"))
        cell["source"] = answers.get(cell["id"], "".join(cell["source"]))
    return notebook


def answering(exercise, source):
    return solved(catalogue.chapter_of(exercise), **{f"{exercise}-answer": source})


def fenced(exercise):
    cells = json.loads(catalogue.chapter_of(exercise).solutions.read_bytes())["cells"]
    return next("".join(cell["source"]) for cell in cells if cell["id"] == f"{exercise}-answer")


def reference(exercise):
    return fences.reference(fenced(exercise))


def starter(exercise):
    return fences.starter(fenced(exercise))


def adding(notebook, after, *sources):
    place = [cell.get("id") for cell in notebook["cells"]].index(after) + 1
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook["cells"][place:place] = [{**cell, "source": source} for source in sources]
    return notebook


def without(notebook, *endings):
    notebook["cells"] = [c for c in notebook["cells"] if not c.get("id", "").endswith(endings)]
    return notebook


def anonymous(notebook):
    """With no ids and no tags, as Colab saves it."""
    for number, cell in enumerate(notebook["cells"]):
        cell.pop("id", None)
        cell["metadata"] = {"id": f"x{number}"}
    return notebook | {"nbformat_minor": 0}


def content_of(file):
    return file if isinstance(file, bytes) else json.dumps(file, indent=1).encode()


def hand_in(folder, notebook, name=START.exercises.name):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content_of(notebook))
    return folder


def laid_out(folder, tree):
    """`tree` maps each file's path to its content. A path that ends in / is an empty folder."""
    for name, file in tree.items():
        if name.endswith("/"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        else:
            hand_in(folder, file, name)
    return folder


def zipped(tree):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in tree.items():
            archive.writestr(name, content_of(file))
    return content.getvalue()


@contextmanager
def roll_of(*paths, **options):
    with tempfile.TemporaryDirectory() as scratch:
        yield learners.call_roll(paths, files.Opener(Path(scratch)), **options)


def grades_of(*paths, chapters=(START,), seconds=120, fork=True):
    with roll_of(*paths) as roll:
        return grader.grade(roll, chapters, jobs=1, seconds=seconds, fork=fork)


def grade(*paths, chapter=None, **options):
    """The results of the chapter, or else of the course's first two exercises."""
    results = grades_of(*paths, chapters=[chapter or START], **options).results
    return [result for result in results if chapter or result.exercise in (COUNT, RUN)]


def outcomes(results):
    return [result.outcome for result in results]


def command(*arguments, **options):
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"} | options.pop("env", {})
    return subprocess.Popen(
        [sys.executable, "-m", "companion", "grade", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=environment,
        **options,
    )
