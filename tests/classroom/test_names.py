"""Learners who share a name."""

import pytest

from companion.classroom.names import told_apart


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("class/mon/ada class/tue/ben", "ada, ben"),
        ("class/mon/ada class/tue/ada class/tue/ben", "mon/ada, tue/ada, ben"),
        ("class/ada class/late/ada", "ada, late/ada"),
        ("class/ada class/ada class/ada", "ada, ada #2, ada #3"),
    ],
)
def test_only_equal_names_are_lengthened(paths, names):
    assert told_apart([tuple(path.split("/")) for path in paths.split()]) == names.split(", ")
