"""A room on one screen: the mistakes being made now, and then a tile for each learner."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from companion.classroom.room import Learner, Room, State
from companion.render import RULE, Note, Stack, Table, View
from companion.render.messages import all_of, plural, tr
from companion.render.text import one_line

_MOST_MISTAKES = 5
_MOST_NAMES = 3
_TINTS = {State.STUCK: "rgba(230,50,50,0.25)", State.TRYING: "rgba(255,190,0,0.2)"}
_ONE_LINE = "white-space:nowrap;overflow:hidden;text-overflow:ellipsis"


class Tile(NamedTuple):
    name: str
    passed: str
    state: str
    exercise: str


@dataclass(frozen=True)
class BoardView(View):
    room: Room

    def headline(self) -> str:
        return tr(
            "Learners: {all}. Stuck: {stuck}. Trying: {trying}. Read at {time}.",
            all=len(self.room.learners),
            stuck=len(self.room.names(State.STUCK)),
            trying=len(self.room.names(State.TRYING)),
            time=time.strftime("%H:%M:%S", time.localtime(self.room.now)),
        )

    def mistakes(self) -> Table:
        rows = [
            (
                f"({len(each.learners)}) {_few(each.learners)}",
                each.exercise,
                one_line(each.wording, 200),
            )
            for each in self.room.mistakes()[:_MOST_MISTAKES]
        ]
        return Table((tr("who"), tr("exercise"), tr("mistake")), rows)

    def tiles(self) -> list[Tile]:
        return [
            Tile(
                one_line(each.name, 40),
                str(each.passed),
                each.trouble if each.trouble and not each.on else _state(each),
                " ".join([each.on.exercise, each.trouble]).strip() if each.on else "",
            )
            for each in self.room.learners
        ]

    def footnote(self) -> str:
        if not self.room.learners:
            return tr("No workspaces yet.")
        if names := self.room.instructors:
            return tr("Instructors, not listed: {names}.", names=_few(names))
        return ""

    def as_text(self) -> str:
        everyone = Table((tr("learner"), tr("passed"), tr("state"), tr("on")), self.tiles())
        tables = [table for table in (self.mistakes(), everyone) if table.rows]
        return Stack([Note(self.headline()), *tables, Note(self.footnote())]).as_text().rstrip()

    def as_html(self) -> Markup:
        mistakes = Markup().join(
            Markup(
                '<b style="{style}">{}</b><span>{}</span><span style="{style}" title="{}">{}</span>'
            ).format(who, exercise, wording, wording, style=_ONE_LINE)
            for who, exercise, wording in self.mistakes().rows
        )
        tiles = Markup().join(map(_tile, self.room.learners, self.tiles()))
        return Markup(
            '<div style="line-height:1.3;font-size:13px"><b style="font-size:17px">{}</b>'
            '<div style="display:grid;grid-template-columns:fit-content(22%) max-content 1fr;'
            'gap:3px 14px;margin:8px 0">{}</div><div style="display:grid;gap:3px;font-size:12px;'
            'grid-template-columns:repeat(auto-fill,minmax(160px,1fr))">{}</div>{}</div>'
        ).format(self.headline(), mistakes, tiles, self.footnote())


def _tile(learner: Learner, tile: Tile) -> Markup:
    return Markup(
        '<div style="border:{rule};padding:2px 6px;background:{tint}">'
        '<span style="float:right">&#10003;{tile.passed}</span>'
        '<div style="{line}"><b>{tile.name}</b></div><div style="{line}">{tile.state}</div>'
        '<div style="{line}" title="{tile.exercise}">{tile.exercise}</div></div>'
    ).format(rule=RULE, tint=_TINTS.get(learner.state, "none"), tile=tile, line=_ONE_LINE)


def _few(names: tuple[str, ...]) -> str:
    shown = [one_line(name, 20) for name in names[:_MOST_NAMES]]
    more = len(names) - len(shown)
    return all_of([*shown, plural("{n} other", "{n} others", more)] if more else shown)


def _state(learner: Learner) -> str:
    if learner.on is None:
        return tr("no checks yet")
    minutes, tries = int(max(0, learner.seconds) // 60), learner.on.attempts
    span = tr("{n} min", n=minutes) if minutes < 120 else tr("{n} h", n=minutes // 60)
    return {
        State.STUCK: tr("STUCK {span}, try {tries}", span=span, tries=tries),
        State.TRYING: tr("trying {span}, try {tries}", span=span, tries=tries),
        State.QUIET: tr("quiet for {span}", span=span),
        State.STARTING: tr("starting"),
        State.PASSED: tr("passed {span} ago", span=span),
    }[learner.state]
