"""Read the installed SDK: its text, and what a run executes of it."""
