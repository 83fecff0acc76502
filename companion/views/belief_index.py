"""An index from each belief to the sections of the lessons that show the truth of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from companion.course.beliefs import Belief, Place, beliefs, places
from companion.render import RULE, Folded, Note, Stack, View
from companion.render.messages import tr


@dataclass(frozen=True)
class Links(View):
    places: Sequence[Place]

    def as_text(self) -> str:
        return "; ".join(map(_label, self.places))

    def as_html(self) -> Markup:
        link = Markup('<a href="{}" style="text-decoration:underline">{}</a>')
        return Markup("; ").join(link.format(place.href, _label(place)) for place in self.places)


@dataclass(frozen=True)
class Entry(View):
    belief: Belief
    links: Links

    @property
    def _verdict(self) -> str:
        return {
            "fact": tr("Fact."),
            "partly": tr("Partly."),
            "myth": tr("Myth."),
            "other API": tr("Other API."),
        }[self.belief.verdict]

    def as_text(self) -> str:
        return f"{self.belief.claim}\n  {self._verdict} {self.belief.truth}\n  {self.links}"

    def as_html(self) -> Markup:
        return Markup(
            '<div style="margin-left:18px;padding:6px 0;border-bottom:{}">'
            "<i>{}</i><br><b>{}</b> {}<br>{}</div>"
        ).format(RULE, self.belief.claim, self._verdict, self.belief.truth, self.links.as_html())


class Index(Stack):
    def _repr_mimebundle_(self, **_: object) -> Any:
        # nbval compares the plain text, which must not change with every other lesson.
        stable = tr("[An index of beliefs: print it to see it as text]")
        return {"text/plain": stable, "text/html": self._repr_html_()}


def belief_index(containing: str = "") -> View:
    """The beliefs, under the first chapter that shows each; or just those that mention a text."""
    chapters: dict[str, list[View]] = {}
    for id, shown in places().items():
        belief = beliefs().get(id)
        if belief and str(containing).casefold() in f"{belief.claim} {belief.truth}".casefold():
            title = f"{shown[0].chapter.number} {shown[0].title}"
            chapters.setdefault(title, []).append(Entry(belief, Links(shown)))
    if not chapters:
        return Note(tr("No belief mentions {text!r}.", text=containing))
    if containing:
        return Index([entry for entries in chapters.values() for entry in entries])
    return Index([Folded(f"{title} ({len(e)})", Stack(e)) for title, e in chapters.items()])


def _label(place: Place) -> str:
    return tr("Chapter {number}, {section}", number=place.chapter.number, section=place.section)
