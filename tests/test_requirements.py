"""The pins in requirements/ against pyproject.toml. `make lock` brings them up to date."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.harness import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def on_linux(lines):
    linux = {"sys_platform": "linux"}
    return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(linux)]


def declared(*extras):
    project = PYPROJECT["project"]
    lines = [*PYPROJECT["build-system"]["requires"], *project["dependencies"]]
    lines += [line for extra in extras for line in project["optional-dependencies"][extra]]
    return [one for one in on_linux(lines) if one.name != "skillsync"]


def pinned(name):
    """Return the versions by package. An option or an address in the file is an error."""
    lines = (ROOT / "requirements" / name).read_text().splitlines()
    pins = on_linux(line for line in lines if not line.startswith("#"))
    return {pin.name: Version(str(pin.specifier).removeprefix("==")) for pin in pins}


@pytest.mark.parametrize("extra", ["semantic", "server", "test", "dev"])
def test_the_development_set_meets_every_requirement(extra):
    pins = pinned("dev.txt")
    assert [r for r in declared(extra) if pins[canonicalize_name(r.name)] not in r.specifier] == []


def test_the_lowest_set_is_exactly_the_floors():
    pins = pinned("lowest.txt")
    for one in declared("semantic", "server", "test"):
        [floor] = [part.version for part in one.specifier if part.operator == ">="]
        assert pins[canonicalize_name(one.name)] == Version(floor), one


def test_the_workflow_sets_up_the_pythons_that_make_asks_for():
    made = dict(re.findall(r"^(OLDEST|NEWEST) := (.+)", (ROOT / "Makefile").read_text(), re.M))
    workflow = yaml.safe_load((ROOT / ".github/workflows/test.yml").read_text())
    jobs = workflow["jobs"]["test"]["strategy"]["matrix"]["include"]
    pythons = {job["run"]: job["python"] for job in jobs}
    assert pythons["make test-newest"] == made["NEWEST"]
    assert pythons["make test-lowest"] == made["OLDEST"]
    assert PYPROJECT["project"]["requires-python"] == f">={made['OLDEST']}"
