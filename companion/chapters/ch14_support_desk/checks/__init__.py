"""Checkers for chapter 14."""

from companion.chapters.ch14_support_desk.checks import service, team, tools, warm_up

__all__ = ["service", "team", "tools", "warm_up"]
