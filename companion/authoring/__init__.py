"""Commands for the people who write the course: `python -m companion.authoring.NAME`."""
