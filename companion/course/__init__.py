"""The course as a learner has it: the catalogue, the workspace and the record of progress."""
