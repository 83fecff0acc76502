"""What a rule reports."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from agents import Agent

from companion.render.messages import all_of, phrase, tr

Level = Literal["error", "warning"]
LEVELS = {"error": phrase("error"), "warning": phrase("warning")}
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Finding:
    """One fault. `rule` and `level` are the same in every language."""

    rule: str
    agent: str
    """The agent's name."""
    level: Level
    reason: str
    fix: str


Found = tuple[Agent[Any], Finding]
"""Names need not be unique, so a finding travels with its agent until it is reported."""
Findings = Iterator[Found]


def found(agent: Agent[Any], rule: str, level: Level, reason: str, fix: str) -> Found:
    return agent, Finding(rule, agent.name, level, reason, fix)


def listed(names: Iterable[str]) -> str:
    """As in "a, b and c". A long list is cut short, so a finding stays readable in a big graph."""
    shown = list(names)
    if len(shown) > _NAMES_SHOWN + 1:
        shown[_NAMES_SHOWN:] = [tr("{count:,} more", count=len(shown) - _NAMES_SHOWN)]
    return all_of(shown)
