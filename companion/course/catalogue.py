"""Where the course's notebooks are, and which exercises they hold."""

from dataclasses import dataclass, field
from pathlib import Path

from companion.course.cells import course_cells
from companion.render.errors import CompanionError, did_you_mean
from companion.render.messages import ENGLISH, all_of, language, tr

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the notebooks inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "material" if (_PACKAGE / "material").is_dir() else _PACKAGE.parent
TRANSLATIONS = ROOT / "translations"


@dataclass(frozen=True)
class Chapter:
    name: str
    """The file name that its three notebooks share, such as "01_agent_fields"."""
    language: str = field(default_factory=language)

    @property
    def _root(self) -> Path:
        return ROOT if self.language == ENGLISH else TRANSLATIONS / self.language

    @property
    def number(self) -> str:
        return self.name[:2]

    @property
    def lesson(self) -> Path:
        return self._root / "notebooks" / f"{self.name}.ipynb"

    @property
    def exercises(self) -> Path:
        return self._root / "exercises" / f"{self.name}.ipynb"

    @property
    def solutions(self) -> Path:
        return self._root / "solutions" / f"{self.name}.ipynb"

    @property
    def exercise_ids(self) -> tuple[str, ...]:
        checks = (cell for cell in course_cells(self.exercises) if "check" in cell.tags)
        return tuple(cell.id.removesuffix("-check") for cell in checks)


def chapters(edition: str | None = None) -> list[Chapter]:
    """In the language that this process speaks, unless another is named."""
    paths = sorted(ROOT.glob("exercises/[0-9][0-9]_*.ipynb"))
    return [Chapter(path.stem, edition or language()) for path in paths]


def find_chapter(name: str) -> Chapter:
    """The chapter called "4", "04", "clone", "04_clone" or "exercises/04_clone.ipynb"."""
    wanted = Path(name).stem
    for chapter in chapters():
        if wanted and wanted.zfill(2) in (chapter.number, chapter.name, chapter.name[3:]):
            return chapter
    names = all_of(chapter.name for chapter in chapters())
    raise CompanionError(
        tr("There is no chapter {name}. The chapters are {names}.", name=repr(name), names=names)
    )


def chapter_of(exercise_id: str) -> Chapter:
    if not isinstance(exercise_id, str):
        raise CompanionError(
            tr('The first argument is the id of an exercise, in quotes, such as "start-first-run".')
        )
    for chapter in chapters():
        if exercise_id in chapter.exercise_ids:
            return chapter
    known = (known for chapter in chapters() for known in chapter.exercise_ids)
    unknown = tr("There is no exercise {name}.", name=repr(exercise_id))
    raise CompanionError(unknown + did_you_mean(exercise_id, known))
