"""Read the names that Canvas, Moodle and Blackboard give to hand-ins in a download."""

import re
from dataclasses import dataclass

from companion.course import catalogue

# NAME_PARTICIPANT_assignsubmission_PLUGIN, as a folder or before a file's own name.
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
# ASSIGNMENT_USERNAME_attempt_TIME_FILE, and a receipt that ends in TIME.txt.
_BLACKBOARD = re.compile(r"(?P<name>.+?)_attempt_\d{4}(?:-\d\d){5}(?:_(?P<file>.+)|\.txt)")
# NAME_[LATE_]USER_ATTACHMENT_FILE, or [LATE_]anon_CODE_ATTACHMENT_FILE under anonymous grading.
_UPLOAD = r"(?:(?P<upload>[1-9]\d*_(?P<file>.+))|(?:text|link)\.html)"
_CANVAS_ANONYMOUS = re.compile(rf"(?:LATE_)?(?P<name>anon_(?P<id>[A-Za-z\d]{{5}}))_{_UPLOAD}")
_CANVAS = re.compile(rf"(?P<name>[^\s.A-Z]+?)(?:_LATE|_late)?_(?P<id>[1-9]\d*)_{_UPLOAD}")


@dataclass(frozen=True)
class Sender:
    """Equal for all the files of one learner, and for no others."""

    name: str
    id: str = ""
    assignment: str = ""
    """Blackboard puts it first, and underscores in either name hide where it ends."""


def sender_of(name: str) -> Sender | None:
    if not (found := _match(name)):
        return None
    if found.re is _BLACKBOARD:
        assignment, _, user = found["name"].rpartition("_")
        return Sender(user, assignment=assignment)
    return Sender(found["name"], found["id"] or "")


def own_name(name: str) -> str:
    """What the learner called the file."""
    found = _match(name)
    return (found["file"] or "") if found else name


def is_receipt(name: str) -> bool:
    found = _BLACKBOARD.fullmatch(name)
    return bool(found and not found["file"])


def _match(name: str) -> re.Match[str] | None:
    if found := _MOODLE.fullmatch(name) or _BLACKBOARD.fullmatch(name):
        return found
    found = _CANVAS_ANONYMOUS.fullmatch(name) or _CANVAS.fullmatch(name)
    # In week_3_10_tracing_and_metrics.ipynb, the 10 is a chapter and no attachment.
    if found and (found["upload"] or "").startswith(_CHAPTERS):
        return None
    return found


_CHAPTERS = tuple(chapter.name for chapter in catalogue.chapters())
