"""Run a checker against an answer, whatever that answer does."""
