"""Run hand-ins again with the course's own checks.

`handins` finds each learner's notebooks, `plan` decides what to run, `marking` runs that through a
`supervisor`, and `reports` shows the results. Only `worker` and what it imports (`isolation`,
`session`, `shell`) share a process with a learner's code.
"""
