"""A folder for each chapter: its checkers, its widget and its data."""
