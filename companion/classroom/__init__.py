"""For instructors: grade what a class hands in, and watch it work."""
