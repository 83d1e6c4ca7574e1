"""Scripts reach the users of team/first only with the consent of an owner of team/.

The editor of team/ owns mine/, and tries every order.
"""

import re

import pytest

from tests.harness import skill_md
from tests.registry.roles.world import POLICY, SCRIPT, author, email, grant, yank

OWNING = POLICY + grant(email("editor"), "owner", "mine")
CONSENT = "needs an owner of team/first/"


def skill(path, requires=None, version=None, script=False):
    fields = {"requires": requires, "version": version}
    metadata = "".join(f'\n  {key}: "{value}"' for key, value in fields.items() if value)
    text = skill_md(path.rpartition("/")[2])
    if metadata:
        text = text.replace("\n---", f"\nmetadata:{metadata}\n---")
    return {f"{path}/SKILL.md": text, f"{path}/run.sh": SCRIPT if script else None}


def first(requires=None, version=None):
    return skill("team/first", requires, version)


def helper(requires=None, version=None, script=False):
    return skill("mine/helper", requires, version, script)


def gone(path):
    return {f"{path}/SKILL.md": None, f"{path}/run.sh": None}


@pytest.fixture
def world(world):
    world.given({"registry.toml": OWNING})
    return world


# The editor may make each of these commits but the last.
REFUSED = {
    "the script comes second": [helper() | first("helper"), helper(script=True)],
    "both come at once": [helper(), first("helper") | helper(script=True)],
    "through a chain": [
        helper("deep") | skill("mine/deep") | first("helper"),
        skill("mine/deep", script=True),
    ],
    "the helper requires scripts": [helper() | first("helper"), helper("tool")],
    "a new skill takes a free name": [first("helper"), helper(script=True)],
    "a renamed skill takes it": [
        first("helper") | skill("mine/other", script=True),
        {"mine/other/SKILL.md": skill_md("helper")},
    ],
    "a namesake comes": [helper() | first("helper"), skill("mine/new/helper", script=True)],
    "a move into the required folder": [
        helper(script=True) | first("new/helper"),
        gone("mine/helper") | skill("mine/new/helper", script=True),
    ],
    "a revert": [helper(script=True), helper(), first("helper"), helper(script=True)],
    "a label puts an old revision first": [
        helper(version="2.0.0", script=True),
        helper() | first("helper"),
        helper(version="1.0.0"),
    ],
    "within a range": [helper(version="1.0") | first("helper@^1"), helper(None, "1.1", True)],
    "a revision that was yet to come": [helper() | first("helper@r2"), helper(script=True)],
    "below a pinned revision": [
        helper("deep") | skill("mine/deep") | first("helper@r1"),
        skill("mine/deep", script=True),
    ],
    "an older major version requires it": [
        helper() | first("helper", "1.0.0"),
        first(version="2.0.0"),
        helper(script=True),
    ],
    "the first skill is unpublished but still installed": [
        helper() | first("helper"),
        gone("team/first"),
        helper(script=True),
    ],
    "the helper is broken at first": [
        first("helper") | helper(script=True) | {"mine/helper/SKILL.md": "---\nname: helper\n---"},
        helper(script=True),
    ],
    "the first skill itself is moved": [first(), gone("team/first") | skill("mine/first")],
}


@pytest.mark.parametrize("steps", REFUSED.values(), ids=REFUSED)
def test_in_one_push_and_in_several(world, steps):
    commits = [world.work.commit(files) for files in steps]
    refusal = world.guard("editor")
    assert f"commit {commits[-1][:7]}: " in refusal and CONSENT in refusal
    world.plant()
    world.machine.git("update-ref", "refs/heads/main", commits[-2], cwd=world.bare)
    world.base = commits[-2]
    assert CONSENT in world.guard("editor")
    assert CONSENT in world.check("editor")
    assert not world.check("editor", "owner")


# What an owner of the root has published, and what the editor may then do alone.
ALLOWED = {
    "change scripts that were agreed to, and move them": (
        helper(script=True) | first("helper"),
        [{"mine/helper/more.sh": SCRIPT}, {"mine/helper/more.sh": None}],
        gone("mine/helper") | skill("mine/new/helper", script=True),
    ),
    "mend an older major version": (
        helper(None, "1.0.0", True) | first("helper@^1"),
        [helper(None, "2.0.0", True)],
        helper(None, "1.0.1", True),
    ),
    "add scripts past a pin": (helper() | first("helper@r1"), [], helper(script=True)),
    "add scripts outside a range": (
        helper(version="1.0.0") | first("helper@^1"),
        [],
        helper(None, "2.0.0", True),
    ),
    "add scripts that nobody needs now": (
        helper() | first("helper"),
        [first()],
        helper(script=True),
    ),
    "add scripts for their own skills": (
        helper() | skill("mine/user", "helper"),
        [],
        helper(script=True),
    ),
}


@pytest.mark.parametrize(("given", "steps", "last"), ALLOWED.values(), ids=ALLOWED)
def test_ordinary_work_needs_nobody_else(world, given, steps, last):
    world.given(given)
    for files in (*steps, last):
        world.work.commit(files)
    assert world.guard("editor") == world.check("editor") == ""


def test_consent_to_one_skills_scripts_is_not_consent_to_anothers(world):
    world.given(helper() | first("helper, tool"))
    world.work.commit(helper(script=True))
    assert CONSENT in world.guard("editor")


def test_a_yank_needs_consent_only_if_it_brings_scripts_back(world):
    world.given(helper(script=True))
    oldest = yank("helper", world.tree("mine/helper"))
    world.given(helper() | first("helper"))
    plain = yank("helper", world.tree("mine/helper"))
    world.work.commit({"registry.toml": OWNING + plain})
    assert CONSENT in world.guard("editor")
    assert CONSENT in world.command("editor", "revert", "helper@r1").err
    assert world.tip() == world.base

    world.work.git("reset", "-q", "--hard", world.base)
    world.work.commit({"registry.toml": OWNING + plain + oldest})
    assert not world.guard("editor")

    world.given({"registry.toml": OWNING} | helper(script=True))
    world.given({"mine/helper/bad.sh": SCRIPT})
    world.work.commit({"registry.toml": OWNING + yank("helper", world.tree("mine/helper"))})
    assert not world.guard("editor")


def test_an_owner_gives_consent_once_with_the_command_that_the_refusal_names(world):
    def may_add_scripts():
        found = world.command("editor", "access", "explain", "editor", "helper", "--json").json
        return found["may"]["add scripts"], found["needs_consent"]

    world.given(helper() | first("helper"))
    world.work.commit(helper(script=True), author=author("editor"))
    world.plant("refs/heads/proposals/one")
    assert may_add_scripts() == (False, ["team/first"])
    assert "an owner of team/first/" in world.command("editor", "proposals", "show", "one").out
    published = world.command("editor", "publish", world.work.path / "mine/helper", "--replace")
    accepted = world.command("editor", "proposals", "accept", "one")
    assert CONSENT in published.err and CONSENT in accepted.err and world.tip() == world.base

    allow = re.search("`skillsync (access allow .*?)`", accepted.err)[1].split()
    assert world.command("editor", *allow).code == 1
    assert world.command("owner", *allow).code == 0
    assert may_add_scripts() == (True, [])
    assert world.command("editor", "proposals", "accept", "one").code == 0


def test_a_refusal_does_not_name_a_skill_that_the_person_may_not_read(world):
    world.given(helper() | skill("vault/secret", "helper"))
    world.work.commit(helper(script=True))
    refusal = world.guard("editor")
    assert "a folder where editor@example.com has no role" in refusal and "access allow" in refusal
    assert "vault" not in refusal and "secret" not in refusal
