"""Run someone's code offline and to a deadline, for a check or a widget."""
