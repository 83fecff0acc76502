"""Checkers for chapter 14."""

from companion.checks.ch14_support_desk import service, team, tools, warm_up

__all__ = ["service", "team", "tools", "warm_up"]
