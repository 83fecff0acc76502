"""Checkers for chapter 14."""

from companion.chapters.ch14_support_desk.checks import opening, service, team, tools, warm_up

__all__ = ["opening", "service", "team", "tools", "warm_up"]
