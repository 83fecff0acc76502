"""Run hand-ins again with the course's own checks.

`files` opens folders and zips, `learners` says whose each file is, `handins` picks a notebook for
each chapter, `plan` decides what to run, `marking` runs that through a `supervisor`, and `reports`,
`pages` and `terminal` show the results. Only `worker` and what it imports (`isolation`, `session`,
`shell`) share a process with a learner's code.
"""
