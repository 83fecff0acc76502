"""The checkers: a module for each chapter, named "ch" and the chapter's file name."""
