"""`outdated`, `update --dry-run`, `sync` and `update` are one resolver, and so they agree."""

import shutil
from random import Random

import pytest

from skillsync.support.errors import BadSkill
from skillsync.workspace.resolve.policy import Policy

NAMES = ("app", "mid", "lib", "solo")
REQUIRES = {"app": ("mid", "lib"), "mid": ("lib",), "lib": (), "solo": ()}
LABELS = ("1.0.0", "1.1.0", "1.2.0", "2.0.0", "2.1.0", "3.0.0-rc.1")
RANGES = ("", "@^1", "@1.x", "@^2", "@>=1.1", "@<2")
CONSTRAINTS = ("", "@latest", "@^1", "@1.x", "@~1.0", "@1.0.0", "@r1")


def publish(project, random, name):
    needed = [other + random.choice(RANGES) for other in REQUIRES[name] if random.random() < 0.7]
    project.push(f"{name} {random.choice(LABELS[1:])} {', '.join(needed)}")


def change_registry(project, random):
    """Publish, break or unpublish one skill with plain Git, or yank its newest revision."""
    name, roll = random.choice(NAMES), random.random()
    folder = project.repo.path / "skills" / name
    if roll < 0.7 or not folder.exists():
        publish(project, random, name)
    elif roll < 0.8:
        project.repo.commit({f"skills/{name}/SKILL.md": "---\n[broken\n"})
    elif roll < 0.88:
        shutil.rmtree(folder)
        project.repo.commit()
    else:
        tree = project.repo.git("rev-parse", f"HEAD:skills/{name}")
        settings = project.repo.path / "registry.toml"
        before = settings.read_text() if settings.exists() else ""
        yank = f'[[yanked]]\nname = "{name}"\ntree = "{tree}"\nreason = "Bad"\n'
        project.repo.commit({"registry.toml": before + yank})


def locked(project):
    return {name: block["revision"] for name, block in project.machine.locked().items()}


def by_outdated(project):
    """The lock that `outdated` says `update` would write."""
    revisions = locked(project)
    revisions |= {row["name"]: row["wanted"] for row in project("outdated", "--json").json}
    return {name: number for name, number in revisions.items() if number}


def installed(project):
    rows = project("status", "--json", code=None).json
    return {row["name"]: row["revision"] for row in rows if row["state"] == "ok"}


@pytest.mark.parametrize("seed", range(12))
def test_outdated_and_sync_give_what_update_locks(project, seed):
    random = Random(seed)
    project.push("lib 1.0.0", "mid 1.0.0 lib", "app 1.0.0 mid", "solo 1.0.0")
    named = random.sample(NAMES, random.randint(1, 3))
    project("install", *(name + random.choice(CONSTRAINTS) for name in named))
    if random.random() < 0.4:
        project("install", "--all")
    for _ in range(3):
        for _ in range(random.randint(1, 4)):
            change_registry(project, random)
        before = (project.machine.project / "skillsync.lock").read_bytes()
        expected = by_outdated(project)
        project("sync", code=None)
        synced = installed(project)
        assert (project.machine.project / "skillsync.lock").read_bytes() == before
        said = project("update", code=None).err
        assert locked(project) == expected
        assert by_outdated(project) == expected
        # Sync alone steps off a yanked pin, and it leaves removals to a person.
        if "was yanked" not in said and "Removing" not in said:
            assert synced == installed(project) == expected


@pytest.mark.parametrize("constraint", ["^1", "1.x", "1.*", "1.0.0 - 2", ">=1", "1.0.0", "r1"])
def test_update_tells_of_an_unpublished_skill_however_it_is_asked_for(project, constraint):
    project.push("y 1.0.0")
    project("install", f"y@{constraint}")
    project("unpublish", "y")
    assert "y stays at r1: it was unpublished" in project("update").err
    assert "it was unpublished" in project("sync").err
    assert [row["status"] for row in project("outdated", "--json").json] == ["removed"]


def test_outdated_offers_no_revision_that_update_cannot_take(project):
    project.push("lib 1.0.0", "app 1.0.0 lib@^1")
    project("install", "lib@^1", "app")
    project.push("lib 2.0.0", "app 1.1.0 lib@^2")
    rows = {row["name"]: row for row in project("outdated", "--json").json}
    assert (rows["app"]["status"], rows["app"]["wanted"], rows["app"]["latest"]) == ("pinned", 1, 2)
    project("update")
    assert project.locked() == {"app": "1.0.0", "lib": "1.0.0"}


def test_a_rule_added_to_the_policy_binds_every_command(project, monkeypatch):
    existing = Policy.objection

    def no_odd_minors(policy, candidate):
        if candidate.changes_content and int(candidate.revision.version.split(".")[1]) % 2:
            return BadSkill(f"{candidate.revision.version} is a development release")
        return existing(policy, candidate)

    project.push("kept 1.0.0")
    project.push("kept 1.1.0")
    project("install", "kept@^1")
    monkeypatch.setattr(Policy, "objection", no_odd_minors)
    project.push("lib 1.0.0", "app 1.0.0 lib", "all 1.0.0")
    project.push("lib 1.1.0", "app 2.1.0 lib", "all 1.1.0")
    assert "development release" in project("install", "app@2.1.0", code=1).err
    project.push("odd 1.1.0", "user 1.0.0 odd")
    assert "development release" in project("install", "user", code=1).err
    project("install", "app")
    assert "development release" in project("install", "--all").err
    project.repo.commit({"skills/user/SKILL.md": None})
    first = {"kept": "1.1.0", "lib": "1.0.0", "app": "1.0.0", "all": "1.0.0"}
    assert project.copies() == first and project("outdated", "--json").json == []
    for minor in (2, 3):
        project.push(*(f"{name} 1.{minor}.0" for name in ("kept", "lib", "all")))
        project.push(f"app 1.{minor}.0 lib")
    second = dict.fromkeys(first, "1.2.0")
    assert {r["name"]: r["wanted_version"] for r in project("outdated", "--json").json} == second
    project("sync")
    assert project.copies() == second
    project("update", "--latest")
    assert project.locked() == second


@pytest.fixture
def namesakes(project):
    project.push("deploy 1.0.0", folder="a")
    project.push("deploy 1.1.0", folder="b")
    project.push("user 1.0.0 b/deploy", folder="c")
    return project


@pytest.mark.parametrize("reference", ["a/deploy", "a/*"])
def test_a_dependency_never_replaces_a_wanted_namesake(namesakes, reference):
    namesakes("install", reference)
    assert "no revision of deploy will do" in namesakes("install", "user", code=1).err
    assert namesakes.copies() == {"deploy": "1.0.0"}


def test_an_ambiguous_dependency_does_not_pass_to_a_subscription(namesakes):
    namesakes("install", "--all")
    assert "skipped deploy" in namesakes("update").err
    assert namesakes.machine.locked()["deploy"]["requested"] == "(dependency)"
    namesakes("uninstall", "user")
    assert namesakes.copies() == {}


def test_update_latest_follows_a_skill_that_has_gained_a_namesake(project):
    project.push("solo 1.0.0", folder="c")
    project("install", "solo")
    project.push("solo 2.0.0", folder="c")
    project.push("solo 3.0.0", folder="d")
    project("update", "--latest")
    assert project.copies() == {"solo": "2.0.0"}


def test_outdated_shows_a_new_skill_that_cannot_be_installed(project):
    project.push("top 1.0.0 gone", "gone 1.0.0")
    project("install", "--all")
    project.push("new 1.0.0 missing@1", files={"skills/gone/SKILL.md": None})
    rows = {row["name"]: row for row in project("outdated", "--json").json}
    assert (rows["new"]["status"], rows["new"]["wanted"]) == ("broken", None)
    assert "Removing" not in project("update").err and "gone" in project.copies()


def test_a_dependency_required_by_number_is_not_rebound_when_history_is_renumbered(project):
    project.push("pdf 1.0.0")
    project.push("pdf 2.0.0", "app 1.0.0 pdf@r2")
    project("install", "app")
    project.repo.git("checkout", "-qb", "theirs", "HEAD~")
    project.push("pdf 1.5.0")
    project.repo.git("merge", "-q", "-X", "theirs", "main")
    project.repo.git("checkout", "-qB", "main")
    project("update")
    assert project.copies() == {"app": "1.0.0", "pdf": "2.0.0"}
