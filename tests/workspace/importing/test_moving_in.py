"""Importing projects' skills, with their history, and turning the projects over."""

import shutil
from pathlib import Path

import pytest

from skillsync.workspace.importing import states
from skillsync.workspace.importing.states import State
from tests.harness import MARKER, Repo, fork_guard, skill_md, snapshot, write

CAT, DAN = "Cat <cat@example.com>", "Dan <dan@example.com>"
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC2eF4hJ6"
REVIEW = ".claude/skills/review"
POLICY = """
[[grants]]
who = "bob@example.com"
role = "owner"

[[grants]]
who = "ann@example.com"
role = "editor"
folder = "skills"
"""


def review(body, at=REVIEW, name="review"):
    return {f"{at}/SKILL.md": skill_md("review", body).replace("review", name, 1)}


def project(ann, name, *bodies):
    repo = Repo(ann.project / name, ann)
    for body in bodies:
        repo.commit(review(body), f"Say {body}", CAT)
    return repo


def log(ann, team, form="%s", ref="main"):
    return ann.git("log", "--reverse", f"--format={form}", ref, cwd=team).splitlines()


def relations(ann, row):
    found = {Path(one["path"]): one["relation"] for one in row["copies"]}
    return {path.relative_to(ann.project).parts[0]: found[path] for path in found}


@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        ("a", "abc", 0),
        ("ab", "aXbc", 2),
        ("aXa", "ab", 0),
        ("ab", "aba", 1),
        ("aba", "ab", None),
        ("aba", "abc", None),
        ("ab", "ac", None),
    ],
)
def test_a_history_is_behind_one_that_went_on_from_all_of_it(older, newer, expected):
    histories = ([State({}, frozenset(key)) for key in one] for one in (older, newer))
    assert states.position(*histories) == expected


def test_history_arrives_with_its_authors_and_without_what_is_private(ann, team):
    api, old = Repo(ann.project / "api", ann), "docs/check"
    api.commit(review("one", "notes", "check") | {"notes/plans.md": "PRIVATE"}, "Take notes")
    write(api.path, {"notes/SKILL.md": None})
    write(api.path, review("one", old, "check") | {f"{old}/db.local": "PRIVATE", "x": "PRIVATE"})
    api.git("add", "-A")
    api.git("commit", "-qm", "Begin", "--author", CAT, "--date", "2020-02-03 04:05 -0330")
    leak = api.commit(review(TOKEN, old, "check"), "Add a key", DAN)
    told = api.commit(review("PRIVATE", old, "check"), f"Replace {TOKEN}", DAN)
    api.commit(review("two", old, "check") | {f"{old}/db.local": None}, "Say two", DAN)
    shutil.rmtree(api.path / old)
    api.commit(review("two") | {".gitignore": "*.local\ndist\n"}, "Move it", CAT)
    api.commit(review("three"), "Say three", DAN)
    write(api.path, {f"{REVIEW}/.env": "PRIVATE"} | review("built", "dist/review"))
    write(api.path, review("theirs", "node_modules/p/review"))
    web = project(ann, "web", "three")
    web.commit(review("four"), f"Stop using {TOKEN}", DAN)
    ann.git("clone", "-q", "--depth=1", f"file://{web}", "shallow")
    windows = "\ufeff" + skill_md("review", "two").replace("\n", "\r\n").rstrip()
    write(ann.project / "plain", {"r/SKILL.md": windows, "x/SKILL.md": skill_md("leaky", TOKEN)})
    places = ("api", "web", "shallow", "plain")

    before = snapshot(team, ann.project)
    plan = ann.run("import", *places, "--dry-run", code=1)
    assert snapshot(team, ann.project) == before
    assert "commit messages become visible" in plan.out and TOKEN not in plan.out + plan.err
    assert f"commit {leak[:7]} by Dan" in plan.out and f"commit {told[:7]} by Dan" in plan.out
    assert "skipped leaky: SKILL.md:6 has a GitHub token" in plan.err

    leaky, row = ann.json("import", *places, code=1)
    assert (leaky["action"], row["action"], row["revision"]) == ("skipped", "created", 4)
    assert relations(ann, row) == {
        "api": "older",
        "web": "same",
        "shallow": "same",
        "plain": "older",
    }
    assert log(ann, team, "%an %cn %s") == [
        "Cat Ann Begin",
        "Dan Ann Say two",
        "Dan Ann Say three",
        "Dan Ann Import review from web",
    ]
    assert log(ann, team, "%aI")[0] == "2020-02-03T04:05:00-03:30"
    everything = ann.git("cat-file", "--batch-all-objects", "--batch", cwd=team)
    assert TOKEN not in everything and "PRIVATE" not in everything


def test_later_runs_bring_only_what_is_new_and_never_replace_a_colleagues_work(ann, bob, team):
    api = project(ann, "api", "one")
    notes = write(ann.project / "notes", {"SKILL.md": skill_md("notes", "one")})
    ann.run("import", "api", "notes")
    before = snapshot(team, ann.data / "published")
    assert "nothing new" in ann.run("import", "api", "notes").out
    assert snapshot(team, ann.data / "published") == before

    api.commit(review("two"), "Say two", DAN)
    write(api.path, review("uncommitted"))
    write(notes, {"SKILL.md": skill_md("notes", "two")})
    assert [row["new_revisions"] for row in ann.json("import", "api", "notes")] == [1, 2]

    bob.publish("review", "bobs", None, None, "--replace")
    tip = log(ann, team, "%H")
    assert relations(ann, ann.json("import", "api")[0]) == {"api": "older"}
    api.commit(review("three"))
    ran = ann.run("import", "api", code=1)
    assert "team:review" in ran.out and "Bob, " in ran.out and "SKILL.md (+1 -1)" in ran.out
    assert "skipped review" in ran.err and "--pick team:review" in ran.err
    refused = ann.run("import", "api", "--pick", f"api/{REVIEW}", code=1)
    assert "never replaces a colleague's work" in refused.err
    assert log(ann, team, "%H") == tip


def test_projects_are_turned_over_with_nothing_committed_or_lost(ann, bob, team):
    api = Repo(ann.project / "api", ann)
    shared = {".claude/skills": Path("../.agents/skills")}
    api.commit(review("one", ".agents/skills/review") | shared)
    api.commit(review("two", ".agents/skills/review"))
    api.commit(review("helm", ".agents/skills/deploy", "deploy"))
    ops, web = project(ann, "ops", "one"), project(ann, "web", "one", "other")
    ops.commit(review("ssh", ".claude/skills/deploy", "deploy"))
    write(web.path, {f"{REVIEW}/.env": "KEY=1", ".git/info/exclude": ".env"})
    heads = [repo.git("rev-parse", "HEAD") for repo in (api, ops, web)]

    ann.run("import", "api", "ops", "web", "--rename", f"web/{REVIEW}=web-review", code=1)
    ran = ann.run("import", "api", "ops", "web", "--adopt", code=1)
    assert "skipped deploy" in ran.err and "git add -f skillsync.toml skillsync.lock" in ran.out
    assert heads == [repo.git("rev-parse", "HEAD") for repo in (api, ops, web)]
    assert (web.path / ".claude/skills/web-review/.env").read_text() == "KEY=1"
    assert not (web.path / REVIEW).exists()
    assert not (ops.path / ".claude/skills/deploy" / MARKER).exists()

    for repo, name, body in (
        (api, "review", "two"),
        (ops, "review", "one"),
        (web, "web-review", "other"),
    ):
        ann.run("status", "--check", cwd=repo.path)
        repo.git("add", "skillsync.toml", "skillsync.lock")
        repo.git("commit", "-qm", "Use skillsync")
        assert repo.git("status", "--porcelain") == ""
        bob.git("clone", "-q", repo)
        clone = bob.project / repo.path.name
        bob.run("install", "--frozen", cwd=clone)
        ((path, text),) = review(body, f".claude/skills/{name}", name).items()
        assert (clone / path).read_text() == text


def test_a_project_that_cannot_be_turned_over_is_left_as_it_was(ann, team):
    needy = skill_md("review").replace("\n---", '\nmetadata:\n  requires: "style"\n---')
    api = Repo(ann.project / "api", ann)
    api.commit({".claude/skills/Old/SKILL.md": needy})
    write(api.path, review("mine", ".claude/skills/style", "style"))
    ann.publish("style", "the team's")
    assert "which was not imported" in ann.run("import", "api", "--adopt", code=1).err
    assert api.git("status", "--porcelain", "--ignored") == "?? .claude/skills/style/"


def test_a_person_picks_and_renames_on_a_terminal(ann, team):
    for name in ("api", "ops", "web"):
        project(ann, name, name)
    typed = "diff\nrename\n3\nweb-review\n2\ny\ny\nn\nn\n"
    shown = ann.on_terminal("import", "api", "ops", "web", typed=typed)
    assert "+web" in shown and "not picked" in shown
    assert log(ann, team) == ["Say ops", "Say web"]
    assert (ann.project / "api" / REVIEW / "SKILL.md").read_text() == skill_md("review", "ops")
    (rescue,) = ann.json("rescue", "list")
    assert Path(rescue["path"], "SKILL.md").read_text() == skill_md("review", "api")
    assert not (ann.project / "ops/skillsync.toml").exists()


def test_behind_the_guard_the_importer_is_judged_for_every_revision(ann, bob, team, repo):
    repo.commit({"registry.toml": POLICY})
    repo.git("push", "-q", team, "main")
    bob.run("guard", "install", team)
    fork_guard(team)
    for person in (ann, bob):
        person.env["SKILLSYNC_USER"] = f"{person.home.name}@example.com"
    api = project(ann, "api", "one", "two")
    ann.run("import", "api")
    assert log(ann, team, "%an %cn")[1:] == ["Cat Ann"] * 2

    # An owner wrote the script, and it is gone again, but it would be a revision to install.
    api.commit({f"{REVIEW}/run.sh": "#!/bin/sh\n"}, "Add a script", bob.author)
    api.commit({f"{REVIEW}/run.sh": None} | review("three"), "Drop it", CAT)
    refused = ann.run("import", "api", code=1).err
    assert "in a revision of" in refused and "needs an owner" in refused
    proposal = ann.json("import", "api", "--propose")[0]["proposal"]
    assert log(ann, team, "%an", proposal["branch"])[3:] == ["Bob", "Cat", "Ann"]
    assert len(log(ann, team)) == 3


def test_an_import_that_loses_a_race_is_decided_again(ann, team, repo):
    repo.commit(review("theirs", "skills/review"), "Be first")
    repo.git("push", "-q", team, "main:refs/held/rival")
    race = "git update-ref refs/heads/main refs/held/rival"
    hook = f'#!/bin/sh\nrm "$0"\nunset GIT_QUARANTINE_PATH\n{race}\n'
    write(team, {"hooks/pre-receive": hook})
    api = project(ann, "api", "one")
    api.commit(review("helm", ".claude/skills/deploy", "deploy"), "Add deploy")
    assert [row["action"] for row in ann.json("import", "api", code=1)] == ["created", "diverged"]
    assert log(ann, team) == ["Be first", "Add deploy"]


def test_nothing_private_comes_along_and_no_dependant_gets_a_rival(ann, bob, team):
    api, web = project(ann, "api", "ours"), project(ann, "web", "theirs")
    user = "---\nname: user\ndescription: x\nmetadata:\n  requires: review\n---\n"
    web.commit({".claude/skills/user/SKILL.md": user})
    api.commit({".gitignore": "mine\n.env\n", "tests/fixtures/fake/SKILL.md": skill_md("fake")})
    write(api.path, {".claude/skills/mine/SKILL.md": skill_md("mine")})
    for place in ("api", "api/.claude/skills"):
        assert [row["name"] for row in ann.json("import", place, "--dry-run")] == ["review"]
    assert ann.json("import", "api/.claude/skills/mine", "--dry-run")[0]["name"] == "mine"
    renaming = ("import", ".", "--rename", f"web/{REVIEW}=other", "--dry-run")
    assert "is required as review by user" in ann.run(*renaming, code=1).err

    clone = bob.project / "api"
    bob.git("clone", "-q", api, clone)
    write(clone, {f"{REVIEW}/.env": "KEY=1"})
    ann.run("import", "api", "--adopt")
    api.commit()
    bob.git("pull", "-q", cwd=clone)
    bob.run("install", cwd=clone)
    assert (clone / REVIEW / ".env").read_text() == "KEY=1" and (clone / REVIEW / MARKER).exists()
