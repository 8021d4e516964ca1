"""What setup.py asks for, and that CI can't pass by skipping."""

from importlib.metadata import metadata, requires

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.helpers import missing


@pytest.mark.parametrize(
    ("name", "broken", "working"),
    [("nltk", "3.9", "3.9.1"), ("nltk", "3.10.1", "3.10.4"), ("tokenizers", "1.0.1", "0.23.3")],
)
def test_versions_that_do_not_work_are_ruled_out(name, broken, working):
    (allowed,) = (r.specifier for r in map(Requirement, requires("qa")) if r.name == name)
    assert broken not in allowed and working in allowed


def test_python_3_14_is_ruled_out():
    allowed = SpecifierSet(metadata("qa")["Requires-Python"])
    assert "3.13.9" in allowed and "3.14.0" not in allowed


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_what_is_missing_fails_in_ci_and_skips_elsewhere(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as caught:
        missing("the real data")
    assert caught.type is outcome.Exception
