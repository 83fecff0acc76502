"""Who handed in what, from the folders and downloads that an instructor has."""

import pytest
from handins import FIELDS, START, hand_in, laid_out, roll_of, solved, zipped

from companion.classroom.grading import handins
from companion.render.errors import CompanionError

DONE, NEXT, BLANK = solved(), solved(FIELDS), START.exercises.read_bytes()
NAME, WHEN = START.exercises.name, "attempt_2026-10-05-14-03-59"
WORK = zipped({f"work/exercises/{NAME}": DONE, f"__MACOSX/work/exercises/._{NAME}": b"\0"})

# For each layout, the learners in it and whether each has done chapter 00.
CLASSES = {
    "folders": (
        {f"ada/{NAME}": DONE, f"ben/exercises/{NAME}": BLANK, "chen/": b""},
        {"ada": True, "ben": False, "chen": False},
    ),
    "folders of equal work": (
        {f"ada/{NAME}": DONE, f"ben/{NAME}": DONE},
        {"ada": True, "ben": True},
    ),
    "zips, one of them unpacked too": (
        {"ada.zip": WORK, f"ada/{NAME}": DONE, "ben.ZIP": WORK, "chen.zip": b"PK"},
        {"ada": True, "ben": True, "chen": False},
    ),
    "a browser's downloads": (
        {"work (1).zip": zipped({f"exercises/{NAME}": BLANK}), "work.zip": WORK},
        {"work (1)": False, "work": True},
    ),
    "sections": (
        {f"a/ada/{NAME}": DONE, f"a/li/{NAME}": BLANK, f"b/li/{NAME}": DONE, "b/zoë.zip": WORK},
        {"ada": True, "a/li": False, "b/li": True, "zoë": True},
    ),
    "folders beside the exercises": (
        {f"ada/{NAME}": DONE, "ben/b.ipynb": NEXT, f"exercises/{NAME}": BLANK},
        {"ada": True, "ben": False, "exercises": False},
    ),
    "canvas": (
        {
            f"adalee_11_21_{NAME}": DONE,
            "adalee_11_25_10_tracing_and_metrics.ipynb": b"",
            f"benroy_LATE_12_22_{NAME}": BLANK,
            "dev_14_text.html": b"",
            "王芳_13_23_work.zip": WORK,
        },
        {"adalee": True, "benroy": False, "dev": False, "王芳": True},
    ),
    "canvas, one name twice": (
        {f"liwei_11_21_{NAME}": DONE, "liwei_12_22_b.ipynb": NEXT},
        {"liwei (11)": True, "liwei (12)": False},
    ),
    "canvas, anonymous": (
        {f"LATE_anon_9xK2b_22_{NAME}": BLANK, f"anon_12345_21_{NAME}": DONE},
        {"anon_9xK2b": False, "anon_12345": True},
    ),
    "canvas, one learner": ({f"adalee_11_21_{NAME}": DONE}, {"adalee": True}),
    "canvas, unpacked beside its zip, with a late folder": (
        {
            f"ada_1_21_{NAME}": DONE,
            f"ben_2_22_{NAME}": BLANK,
            f"chen/{NAME}": DONE,
            "submissions.zip": zipped({f"ada_1_21_{NAME}": DONE, f"ben_2_22_{NAME}": BLANK}),
        },
        {"ada": True, "ben": False, "chen": True},
    ),
    "canvas, two assignments": (
        {
            "one.zip": zipped({f"ada_1_21_{NAME}": DONE, f"ben_2_22_{NAME}": BLANK}),
            "two.zip": zipped({"ada_1_31_b.ipynb": NEXT, "chen_3_32_b.ipynb": NEXT}),
        },
        {"ada": True, "ben": False, "chen": False},
    ),
    "moodle": (
        {
            "Ada Lee_1_assignsubmission_file/work.zip": WORK,
            "Ada Lee_1_assignsubmission_onlinetext/onlinetext.html": b"",
            f"Ben_2_assignsubmission_file_/{NAME}": BLANK,
            "Zoë O'Neil_3_assignsubmission_onlinetext/onlinetext.html": b"",
        },
        {"Ada Lee": True, "Ben": False, "Zoë O'Neil": False},
    ),
    "moodle, not in folders": (
        {
            f"Default team_assignsubmission_file_{NAME}": BLANK,
            f"Participant_7_assignsubmission_file_{NAME}": DONE,
            "Participant_8_assignsubmission_file_b.ipynb": NEXT,
        },
        {"Default team": False, "Participant (7)": True, "Participant (8)": False},
    ),
    "blackboard": (
        {
            f"Week_1 lab_a_lee_{WHEN}.txt": b"",
            f"Week_1 lab_a_lee_{WHEN}_{NAME}": DONE,
            f"Week_1 lab_b_lee_{WHEN}_{NAME}": BLANK,
            f"Week_1 lab_s1234_{WHEN}.txt": b"",
            f"Week_1 lab_zed_{WHEN}_work.zip": WORK,
        },
        {"a_lee": True, "b_lee": False, "s1234": False, "zed": True},
    ),
}
ONE_LEARNER = {
    "loose": {NAME: DONE, "b.ipynb": NEXT, "data/a.csv": b"", "img/a.png": b""},
    "a workspace": {f"exercises/{NAME}": DONE, "extra/b.ipynb": NEXT, "data/": b""},
    "the course with a workspace": {
        f"exercises/{NAME}": BLANK,
        f"solutions/{NAME}": START.solutions.read_bytes(),
        f"work/exercises/{NAME}": DONE,
        "docs/a.md": b"",
    },
    "a folder for each chapter": {f"ch00/{NAME}": DONE, f"{FIELDS.name}/b.ipynb": NEXT},
    "one folder": {f"homework/{NAME}": DONE},
    "names with numbers": {f"week_1_{NAME}": DONE, "week_3_10_tracing_and_metrics.ipynb": b""},
    "dated data": {NAME: DONE, "sales_2025_11_a.csv": b"", "sales_2026_11_a.csv": b""},
}
IN_DOUBT = {
    "different chapters": {f"ada/{NAME}": DONE, "ben/b.ipynb": NEXT},
    "numbered": {f"1001/{NAME}": DONE, "1002/b.ipynb": NEXT},
    "one with nothing": {f"ada/{NAME}": DONE, "ben/essay.pdf": b""},
}


def done_by(*paths, **options):
    with roll_of(*paths, **options) as roll:
        found = [(each.name, handins.find(each, [START])[0][0]) for each in roll.learners]
    assert len(dict(found)) == len(found)
    return {name: isinstance(entry, handins.HandIn) for name, entry in found}


@pytest.fixture(params=["folder", "zip", "zip of a folder"])
def given(request, tmp_path):
    def make(tree):
        if request.param == "folder":
            return laid_out(tmp_path / "given", tree)
        around = "" if request.param == "zip" else "Downloads/"
        content = zipped({around + name: file for name, file in tree.items()})
        return hand_in(tmp_path, content, "given.zip") / "given.zip"

    return make


@pytest.mark.parametrize("layout", CLASSES)
def test_each_learner_of_a_class_is_found(given, layout):
    tree, expected = CLASSES[layout]
    assert done_by(given(tree)) == expected


@pytest.mark.parametrize("layout", ONE_LEARNER)
def test_one_learners_folder_is_not_taken_apart(given, layout):
    assert done_by(given(ONE_LEARNER[layout])) == {"given": True}


@pytest.mark.parametrize("layout", IN_DOUBT)
def test_in_doubt_nothing_is_graded_and_both_ways_out_work(tmp_path, layout):
    given = laid_out(tmp_path / "given", IN_DOUBT[layout])
    with pytest.raises(CompanionError, match=r"\w+ and \w+ in given could be several learners"):
        done_by(given)
    assert list(done_by(*sorted(given.iterdir())).values()) == [True, False]
    assert done_by(given, one_each=True) == {"given": True}


@pytest.mark.parametrize("names", [("ada.ipynb", "ben.ipynb"), (f"1001_{NAME}", f"1002_{NAME}")])
def test_a_blank_notebook_of_another_name_is_not_covered_by_a_solved_one(tmp_path, names):
    with roll_of(laid_out(tmp_path, dict(zip(names, (DONE, BLANK), strict=True)))) as roll:
        (entry,), _ = handins.find(roll.learners[0], [START])
    assert entry.outcome == "crashed" and " and ".join(names) in entry.reason
    assert entry.reason.endswith("give each learner a folder.")


def test_folders_that_are_named_one_by_one_are_a_learner_each(tmp_path):
    tree = {
        f"Ada_1_assignsubmission_file/{NAME}": DONE,
        f"ben/benroy_12_22_{NAME}": DONE,
        f"chen/first/{NAME}": DONE,
        f"chen/second/{NAME}": DONE,
        f"dev/week1/{NAME}": DONE,
        "dev/week2/b.ipynb": NEXT,
    }
    folders = sorted(laid_out(tmp_path, tree).iterdir())
    assert done_by(*folders) == {folder.name: True for folder in folders}


def test_folders_with_one_name_are_told_apart_by_their_parents(tmp_path):
    names = ("ada/work/", "ben/work/", "chen/", "chen/")
    laid_out(tmp_path, dict.fromkeys(names))
    assert list(done_by(*(tmp_path / name for name in names))) == ["ada/work", "ben/work", "chen"]


def test_two_attempts_are_both_named_and_neither_is_chosen(tmp_path):
    names = [f"Lab_ada_{when}_{NAME}" for when in (WHEN, WHEN.replace("05", "06"))]
    again = solved(**{"setup": "changed = True"})
    tree = {names[0]: DONE, names[1]: again, f"Lab_ben_{WHEN}_{NAME}": DONE}
    with roll_of(laid_out(tmp_path, tree)) as roll:
        _, (note,) = handins.find(roll.learners[0], [START])
    assert " and ".join(names) in note and note.endswith("Keep the one that counts.")
