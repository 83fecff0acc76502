"""Controls that choose which view to show."""
