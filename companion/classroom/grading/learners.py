"""Work out who handed in what. Where that is in doubt, say so and grade nothing."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from companion.classroom.grading.copies import Copy, Survey, telling_words
from companion.classroom.grading.files import Entry, Opener
from companion.classroom.grading.sites import Sender, sender_of
from companion.classroom.names import shared_start, told_apart
from companion.course.catalogue import Chapter
from companion.render.errors import CompanionError
from companion.render.messages import all_of, tr
from companion.render.text import printable


@dataclass(frozen=True)
class Learner:
    name: str
    files: tuple[Copy, ...]
    id: str = ""
    """The course site's number for them."""
    known: bool = False
    """A course site, or the instructor, has said that these files are one person's."""


@dataclass(frozen=True)
class Roll:
    learners: list[Learner]
    strays: list[Copy]
    """Files that lie among the learners' and belong to none of them."""


@dataclass
class _Pile:
    """What seems to be one person's, under the path that it has or would have if unpacked."""

    place: Path
    entries: list[Entry] = field(default_factory=list)
    sender: Sender | None = None

    @property
    def contents(self) -> list[Entry]:
        first, *others = self.entries
        return first.inside if first.is_folder and not first.fault and not others else self.entries


def call_roll(paths: Sequence[Path], opener: Opener, *, one_each: bool = False) -> Roll:
    piles = []
    for path in dict.fromkeys(Path(os.path.abspath(path)) for path in paths):
        if not (path.is_dir() or path.is_file() and path.suffix.lower() == ".zip"):
            raise CompanionError(tr("{path} is not a folder or a zip.", path=path.name or path))
        entry = opener.open(path)
        piles.append(_Pile(path.with_name(entry.stem) if entry.stem else path, [entry]))
    if len(piles) == 1 and (fault := piles[0].entries[0].fault):
        raise CompanionError(printable(fault))
    sorter = _Sorter()
    if not one_each:
        piles = list(sorter.alone(piles[0]) if len(piles) == 1 else sorter.among(piles))
    piles = _joined(piles)
    learners = [
        Learner(
            printable(name),
            tuple(sorter.survey.of(pile.contents)),
            pile.sender.id if pile.sender else "",
            known=one_each or bool(pile.sender),
        )
        for name, pile in zip(_names(piles), piles, strict=True)
    ]
    return Roll(learners, sorter.strays)


class _Sorter:
    def __init__(self) -> None:
        self.survey = Survey()
        self.strays: list[Copy] = []

    def alone(self, pile: _Pile) -> Iterator[_Pile]:
        """It may be one learner's or a whole class's, and only its contents say which."""
        if self._is_class(pile):
            return self._split(pile)
        level = self._unwrapped(pile)
        named = [each for each in _subfolders(level) if self._may_be_a_person(each)]
        holding = [each for each in named if self._chapters(each.entries)]
        theirs = {entry for each in named for entry in each.entries}
        own = self.survey.of(entry for entry in level.contents if entry not in theirs)
        settled = any(copy.worked and copy.chapter for copy in own) and len(holding) < 2
        if holding and len(named) > 1 and not settled and not self._is_workspace(level):
            raise CompanionError(
                tr(
                    "Nothing was graded: {names} in {folder} could be several learners, or parts "
                    "of one learner's work. For several, name each of them, as in {folder}/*/. "
                    "For one, add --one-each.",
                    names=printable(all_of(each.place.name for each in named[:10])),
                    folder=printable(level.place.name),
                )
            )
        return iter([pile])

    def among(self, piles: list[_Pile]) -> Iterator[_Pile]:
        """Side by side they are learners, unless every one is a class."""
        classes = all(self._is_class(pile) for pile in piles if self._chapters(pile.entries))
        for pile in piles:
            if self._is_download(pile, senders=2) or classes and self._is_class(pile):
                yield from self._split(pile)
            else:
                yield pile

    def _split(self, pile: _Pile) -> Iterator[_Pile]:
        download = self._unwrapped(pile) is pile and self._is_download(pile)
        sent = {
            each: sender for each in pile.contents if download and (sender := sender_of(each.name))
        }
        yield from (_Pile(pile.place / by.name, [entry], by) for entry, by in sent.items())
        loose = [entry for entry in pile.contents if not entry.is_folder and entry not in sent]
        self.strays += self.survey.of(loose, f"{pile.place.name}/")
        yield from self.among([each for each in _subfolders(pile) if each.entries[0] not in sent])

    def _is_class(self, pile: _Pile) -> bool:
        """A course site has named learners in it, or two of its folders hold the same chapter."""
        level = self._unwrapped(pile)
        folders = _subfolders(level)
        if self._is_download(level) or any(self._is_download(each, 2) for each in folders):
            return True
        if self._is_workspace(level):
            return False
        uses = Counter(chapter for each in folders for chapter in self._chapters(each.entries))
        return max(uses.values(), default=0) > 1

    def _is_download(self, pile: _Pile, senders: int = 1) -> bool:
        contents = self._unwrapped(pile).contents
        sent = {entry: sender for entry in contents if (sender := sender_of(entry.name))}
        found = len({sender.id or sender for sender in sent.values()})
        if found < senders or not self._chapters(list(sent)):
            return False
        if found > 1:
            return True
        # A name with a date in it can look like one of Canvas's, so one sender needs more proof.
        uses = Counter(chapter for entry in contents for chapter in self._chapters([entry]))
        unsent = [entry for entry in contents if entry not in sent]
        return max(uses.values()) == 1 and not self._chapters(unsent)

    def _unwrapped(self, pile: _Pile) -> _Pile:
        """Zipping and unzipping each may put a folder round the rest."""
        while len(folders := _subfolders(pile)) == 1 and not self._is_workspace(pile):
            loose = [entry for entry in pile.contents if not entry.is_folder]
            inner = folders[0].entries
            if (
                len(inner) > 1
                or inner[0].fault
                or sender_of(inner[0].name)
                or self._chapters(loose)
            ):
                break
            pile = folders[0]
        return pile

    def _is_workspace(self, pile: _Pile) -> bool:
        """A class's folder may have the exercises in it too, beside several folders of work."""
        folders = {each.place.name: each.entries for each in _subfolders(pile)}
        added = folders.keys() - {"exercises", "notebooks", "solutions", "backups"}
        return "exercises" in folders and sum(bool(self._chapters(folders[n])) for n in added) < 2

    def _may_be_a_person(self, pile: _Pile) -> bool:
        chapters: set[Chapter | None] = {*self._chapters(pile.entries)} or {None}
        return all(telling_words(pile.place.name, chapter) for chapter in chapters)

    def _chapters(self, entries: list[Entry]) -> set[Chapter]:
        return {copy.chapter for copy in self.survey.of(entries) if copy.chapter}


def _subfolders(pile: _Pile) -> list[_Pile]:
    """A zip and the folder that it was unpacked into are one."""
    found: dict[str, _Pile] = {}
    for entry in pile.contents:
        if entry.is_folder:
            found.setdefault(entry.stem, _Pile(pile.place / entry.stem)).entries.append(entry)
    return list(found.values())


def _joined(piles: list[_Pile]) -> list[_Pile]:
    joined: dict[object, _Pile] = {}
    for pile in piles:
        first = joined.setdefault(pile.sender or pile.place, replace(pile, entries=[]))
        first.entries += pile.entries
    return list(joined.values())


def _names(piles: list[_Pile]) -> list[str]:
    """Two of one name are told apart by the site's numbers, or else by the folders they are in."""
    assignments = [pile.sender.assignment for pile in piles if pile.sender]
    shared = shared_start(each.split("_") for each in assignments if each)
    names = [_full_name(pile, shared) for pile in piles]
    uses = Counter(names)
    paths = []
    for name, pile in zip(names, piles, strict=True):
        id = pile.sender.id if pile.sender and uses[name] > 1 else ""
        paths.append((*pile.place.parent.parts, f"{name} ({id})" if id else name))
    return told_apart(paths)


def _full_name(pile: _Pile, shared: int) -> str:
    """What Blackboard's names do not all begin with is part of the username."""
    if pile.sender and pile.sender.assignment:
        return "_".join([*pile.sender.assignment.split("_")[shared:], pile.sender.name])
    return pile.place.name
