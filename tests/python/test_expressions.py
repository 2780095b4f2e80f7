"""Expressions give the types, values and failures that Spark gave (see tests/expressions)."""

import importlib.util
from pathlib import Path

import pytest

spec = importlib.util.spec_from_file_location(
    "answers", Path(__file__).parent.parent / "expressions" / "answers.py"
)
answers = importlib.util.module_from_spec(spec)
spec.loader.exec_module(answers)

each_file = pytest.mark.parametrize("path", answers.FILES, ids=lambda path: path.stem)


@each_file
def test_types_and_values_are_sparks(pail, path):
    cases = [case for case in answers.read_cases(path) if case[1:] != answers.ERROR]
    script = "".join(f"{answers.query(path, case[0])}; SELECT 'end' AS t;\n" for case in cases)
    got, rows = [], []
    for record in pail.records(script):
        if record["t"] == "end":
            got.append([cases[len(got)][0], *answers.answer(rows)])
            rows = []
        else:
            rows.append(record)
    assert got == cases


@each_file
def test_what_fails_in_spark_fails(pail, path):
    for expression, *answer in answers.read_cases(path):
        if answer == answers.ERROR:
            assert pail.error(answers.query(path, expression)), expression


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("pmod(-2147483647, -2147483648)", -2147483647),
        ("rlike('É', '(?i)é')", True),
        ("""get_json_object('{"a":1,"a":2}', '$.a')""", "2"),
        ("""get_json_object('{"a": [1, /* one */ 2,], // two\n}', '$.a')""", "[1,2]"),
        ("greatest(1, '2')", 2),
        ("format_string('%.1f', 1.25)", "1.3"),
        ("regexp_replace('a', '(?<x>a)', '$' || '{x}b')", "ab"),
    ],
)
def test_documented_differences(pail, expression, expected):
    assert pail.value(f"SELECT {expression}") == expected
