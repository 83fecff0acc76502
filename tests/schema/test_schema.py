"""explain_schema, on types written to break it."""

import copy
import dataclasses
import enum
import random
import re
import sys
import typing
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, TypeVar
from uuid import UUID

import pytest
from agents import Agent, AgentOutputSchema, AgentOutputSchemaBase
from agents.strict_schema import ensure_strict_json_schema
from pydantic import BaseModel, Field, HttpUrl, RootModel, WithJsonSchema, create_model
from typing_extensions import TypeAliasType, TypedDict

from companion import explain_schema

T = TypeVar("T")


class Plain:
    pass


class Risk(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Bed(BaseModel):
    readings: dict[str, float] = Field(alias="Sensor Readings")


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Tree(BaseModel):
    """A docstring, and a described reference to itself."""

    parent: "Tree | None" = Field(description="Above")
    branches: list["Tree"]


class Loop(BaseModel):
    again: "Loop"


@dataclasses.dataclass
class Box(Generic[T]):
    one: T
    many: list[T]


@dataclasses.dataclass
class Tangle:
    odd: Plain
    beds: list[Bed]
    lost: "Undefined"  # noqa: F821
    others: "list[Tangle]"


def model(**fields):
    return create_model("Model", **{name: (kind, ...) for name, kind in fields.items()})


def found(kind):
    return [(problem.field, problem.level) for problem in explain_schema(kind).problems]


def nested(depth, wrap=lambda inner: inner):
    kind = model(leaf=int)
    for level in range(depth - 1):
        kind = create_model(f"Level{level}", inner=(wrap(kind), ...))
    return kind


def choices(count, width=1, prefix=""):
    return Literal[tuple(f"{prefix}{number:0{width}}" for number in range(count))]


class HandWritten(AgentOutputSchemaBase):
    def __init__(self, schema, strict=True):
        self.json_schema, self.is_strict_json_schema = lambda: schema, lambda: strict

    json_schema = is_strict_json_schema = validate_json = name = None

    def is_plain_text(self):
        return False


SOUND = [
    int,
    float | None,
    Risk,
    Literal["a", "b"],
    list[str],
    tuple[int, ...],
    datetime,
    timedelta,
    UUID,
    Annotated[int, Field(ge=1, le=5)],
    Annotated[str, Field(pattern=r"^\(?=[(?!]$", max_length=9)],
    Annotated[Cat | Dog, Field(discriminator="kind")],
    Annotated[Cat, Field(description="Described")],
    Tree,
    Box[date],
    RootModel[list[str]],
    create_model("Optional", note=(str | None, None)),
    model(properties=int, default=int, items=str, oneOf=str, format=str, enum=str),
]


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_type_raises_no_alarm(kind):
    assert found(kind) == found(model(field=kind)) == []
    assert explain_schema(kind).sdk_accepts


@pytest.mark.parametrize("kind", [None, str, AgentOutputSchema(str), AgentOutputSchema(Bed, False)])
def test_the_strict_rules_are_not_applied_where_they_do_not_hold(kind):
    report = explain_schema(kind)
    assert (report.sdk_accepts, report.strict, report.problems) == (True, False, ())


def test_a_path_has_python_names_through_every_kind_of_container():
    class Plot(TypedDict):
        beds: list[TypeAliasType("MaybeBed", Bed | None)]

    garden = dataclasses.make_dataclass("Garden", [("plots", RootModel[list[Plot]])])
    assert found(garden) == found(list[garden]) == [("plots.beds.readings", "sdk")]


def test_every_fault_is_reported_worst_first_and_on_each_route():
    kind = create_model("M", n=(int, 3), tags=(set[str], ...), a=(Bed, ...), b=(Bed, ...))
    assert found(kind) == [
        ("a.readings", "sdk"),
        ("b.readings", "sdk"),
        ("tags", "api"),
        ("n", "warning"),
    ]


def test_a_field_called_response_is_not_taken_for_the_envelope():
    assert found(list[model(response=dict)]) == [("response", "sdk")]


def test_a_strict_schema_object_is_looked_into():
    assert found(AgentOutputSchema(model(tags=set[str]))) == [("tags", "api")]


def test_a_dict_that_the_sdk_overlooks_is_left_to_the_api():
    assert found(model(pair=tuple[int, dict[str, int]])) == [("pair", "api")] * 2


def test_a_type_that_pydantic_cannot_build_is_taken_apart():
    class Loose(BaseModel, arbitrary_types_allowed=True, extra="allow"):
        call: Callable[[int], int]
        table: dict[str, Plain]
        left: Box[Plain]
        right: Box[Plain]

    class Pair(NamedTuple):
        odd: Plain

    assert sorted(found(Tangle)) == [("beds.readings", "sdk"), ("lost", "sdk"), ("odd", "sdk")]
    assert found(Pair) == [("odd", "sdk")]
    fields = ["", "call", "left.many", "left.one", "right.many", "right.one", "table", "table"]
    assert sorted(found(Loose)) == [(field, "sdk") for field in fields]


def test_the_typed_dict_from_typing_depends_on_the_version_of_python():
    class Line(typing.TypedDict):
        sku: str

    assert found(Line) == ([("", "sdk")] if sys.version_info < (3, 12) else [])


@pytest.mark.parametrize(
    "kind",
    [dict, dict[str, int], dict[Risk, Cat], dict[str, dict[str, set[int]]], dict[str, Any]]
    + [set[str], frozenset[Risk], list, list[Any], Any, object, HttpUrl, Path, bytes]
    + [tuple[int, str], tuple[date, dict[str, bool]], Literal[1, "a", None], choices(1001)]
    + [choices(251, 60), Annotated[str, Field(pattern=re.compile("^(?!x)"))]]
    + [dict[Annotated[str, Field(pattern="^A")], int]],
    ids=lambda kind: str(kind)[:40],
)
def test_the_code_in_a_fix_works_as_it_is_written(kind):
    problem = explain_schema(model(field=kind)).problems[0]
    assert problem.field == "field"
    annotation, *classes = re.findall("`(.*?)`", problem.fix)
    names = dict(globals())
    exec("\n".join(classes), names)
    assert found(model(field=eval(annotation, names))) == []


def test_the_fix_for_a_dict_keeps_its_types():
    assert "key: Risk; value: list[Cat]" in explain_schema(dict[Risk, list[Cat]]).problems[0].fix


class Ends(BaseModel):
    again: "Ends | None"


def fan_out(depth, **options):
    kind = model(leaf=int)
    for level in range(depth):
        kind = create_model(f"Fan{level}", **{name: (kind, Field(**options)) for name in "abcdef"})
    return kind


def with_keywords(kind, **keywords):
    return Annotated[kind, Field(json_schema_extra=keywords)]


OrderId = NewType("OrderId", str)
OPEN = {"type": "object", "properties": {"n": {"oneOf": [{"type": "integer"}, {"type": "null"}]}}}


@pytest.mark.parametrize(
    ("before", "says", "after"),
    [
        (
            create_model("M", n=int, __config__={"extra": "allow"}),
            'extra="forbid"',
            create_model("M", n=int, __config__={"extra": "forbid"}),
        ),
        (create_model("M", n=(int, 3)), "Remove the default", model(n=int | None)),
        (Loop, "| None", Ends),
        (Plain, "dataclass", dataclasses.make_dataclass("Plain", [("n", int)])),
        (Callable[[], int], "`str`", list[str]),
        (model(n=with_keywords(Cat, minProperties=1)), "json_schema_extra", model(n=Cat)),
        (with_keywords(int, **{"not": {"const": 1}}), "Take `not` out", int),
        (with_keywords(list[int], contains={"const": 1}), "Take `contains` out", list[int]),
        ([Cat], "list[Ticket]", list[Cat]),
        (OrderId, "AgentOutputSchema(", AgentOutputSchema(OrderId)),
        (nested(12), "Flatten", nested(2)),
        (fan_out(7, description="Copied"), "docstrings", fan_out(7)),
        (
            HandWritten(OPEN),
            "ensure_strict_json_schema",
            HandWritten(ensure_strict_json_schema(copy.deepcopy(OPEN))),
        ),
    ],
)
def test_a_fix_in_words_works_when_followed(before, says, after):
    assert says in explain_schema(before).problems[0].fix
    assert found(after) == []


def test_depth_is_a_warning_while_it_depends_on_how_levels_are_counted():
    levels = [[level for _, level in found(nested(depth))] for depth in (10, 11, 12)]
    assert levels == [[], ["warning"], ["api"]]
    assert [level for _, level in found(nested(6, lambda inner: list[inner]))] == ["warning"]
    assert found(nested(10) | None) == [(".".join(["inner"] * 9), "warning")]


def test_the_limits_on_size_are_exact():
    def wide(count):
        properties = {f"p{n}": {"type": "null"} for n in range(count)}
        return HandWritten(ensure_strict_json_schema({"properties": properties}))

    assert found(wide(5000)) == found(choices(1000)) == found(choices(250, 100)) == []
    assert found(wide(5001)) == [("", "api")]
    assert found(model(a=choices(500), b=choices(501))) == [("", "api")]
    assert found(model(a=Literal["x" * 119_999])) == []
    assert found(model(a=Literal["x" * 120_000])) == [("", "api")]


def test_a_hand_written_schema_is_held_to_the_rules_only_if_it_is_strict():
    assert found(HandWritten(OPEN)) == [("", "api"), ("", "api"), ("n", "api")]
    assert found(HandWritten(OPEN, strict=False)) == []
    assert "root" in explain_schema(HandWritten({"type": "string"})).problems[0].reason
    dangling = ensure_strict_json_schema({"properties": {"n": {"$ref": "#/$defs/Gone"}}})
    assert found(HandWritten(dangling)) == [("n", "api")]


def hostile():
    class Raises(BaseModel):
        @classmethod
        def __get_pydantic_json_schema__(cls, *_):
            raise RuntimeError("no")

    circular, deep, billion, tangles = {}, int, Bed, Plain
    circular["properties"] = {"self": circular}
    for _ in range(2000):
        deep = list[deep]
    for level in range(30):
        billion = create_model(f"Half{level}", a=(billion, ...), b=(billion, ...))
    for level in range(12):
        tangles = dataclasses.make_dataclass(f"Knot{level}", [(name, tangles) for name in "abcd"])
    yield from (42, "Ticket", Cat(kind="cat"), print, Raises, model(n=Raises), deep, billion)
    yield from (tangles, nested(150), HandWritten(circular), HandWritten({"properties": 7}))
    yield from (HandWritten([1]), Annotated[int, WithJsonSchema({"type": "integer", "enum": 7})])


@pytest.mark.parametrize("kind", [lambda k=k: k for k in hostile()])
def test_a_hostile_type_gets_a_report_of_a_readable_size(kind):
    report = explain_schema(kind())
    assert 0 < len(report.problems) < 100
    assert len(str(report)) < 150_000 and len(report._repr_html_()) < 400_000


def test_the_differences_are_marked_and_the_envelope_does_not_mark_everything():
    rows = explain_schema(list[create_model("M", note=(str | None, None))]).schemas.rows()
    removed, added = (
        [side[1:].strip(" ,") for side in sides if side[:1] in ("-", "+")]
        for sides in zip(*rows, strict=True)
    )
    assert removed == ['"default": null']
    assert {'"response": {', '"required": ["note"]', '"additionalProperties": false'} <= set(added)


def test_a_users_text_stays_text_and_the_apis_rules_are_labelled():
    report = explain_schema(create_model("<script>", n=(set[int], Field(description="<script>"))))
    assert "<script>" not in report._repr_html_()
    assert "not tested" in str(report)


def random_type(chance, depth, path, faults):
    """Also fills `faults` with the paths at which it has put something that is not sound."""
    if not depth or chance.random() < 0.15:
        if chance.random() < 0.7:
            return chance.choice(SOUND)
        faults.add(path)
        return chance.choice([dict[str, int], dict, set[int], tuple[int, str], Path, Plain])
    shape = chance.choice(["list", "optional", "model", "dataclass", "typed dict"])
    if shape in ("list", "optional"):
        inner = random_type(chance, depth - 1, path, faults)
        return list[inner] if shape == "list" else inner | None
    names = chance.sample(["a", "b", "response", "items", "properties"], chance.randint(1, 3))
    fields = {n: random_type(chance, depth - 1, f"{path}.{n}".lstrip("."), faults) for n in names}
    title = f"T{chance.randrange(10**6)}"
    if shape == "dataclass":
        return dataclasses.make_dataclass(title, fields.items())
    if shape == "typed dict":
        return TypedDict(title, fields)
    aliased = {name: (kind, Field(alias=name.upper())) for name, kind in fields.items()}
    return create_model(title, __config__={"arbitrary_types_allowed": True}, **aliased)


def test_it_agrees_with_the_sdk_and_finds_just_the_faults_that_were_planted():
    verdicts = []
    for seed in range(150):
        planted = set()
        kind = random_type(random.Random(seed), 3, "", planted)
        try:
            accepted = bool(AgentOutputSchema(Agent(name="A", output_type=kind).output_type))
        except Exception:
            accepted = False
        report = explain_schema(kind)
        assert report.sdk_accepts == accepted, seed
        assert any(problem.level == "sdk" for problem in report.problems) != accepted, seed
        assert {problem.field for problem in report.problems} == planted, seed
        verdicts.append(accepted)
    assert 30 < sum(verdicts) < 120


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs" / "explain-schema.md").read_text(encoding="utf-8")
    names = {"__name__": __name__}
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], names)
    assert names["report"].name == "list[Damage]"
