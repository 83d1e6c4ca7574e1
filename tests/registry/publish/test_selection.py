"""Nothing private is published, by whatever path a skill is named."""

import pytest

from tests.harness import Repo, skill_md, write

SECRET = "a private cookie"


def published(person, registry, name="a"):
    return person.git("ls-tree", "-r", "--name-only", f"HEAD:skills/{name}", cwd=registry).split()


def holds(person, registry, text):
    return text in person.git("cat-file", "--batch-all-objects", "--batch", cwd=registry)


@pytest.fixture
def copy(ann, team):
    ann.publish("a")
    ann.run("install", "a", "--target", "claude")
    return ann.installed("a")


@pytest.mark.parametrize("named", ["a", ".claude/skills/a", ".claude/skills/a/SKILL.md", "moved"])
def test_a_file_that_appears_during_an_edit_needs_consent(ann, team, copy, named):
    ann.run("edit", "a")
    write(copy, {"SKILL.md": skill_md("a", "Better."), "data/cookies.json": SECRET, "new.md": "x"})
    if named == "moved":
        named = copy.rename(ann.home / "elsewhere")
    refusal = ann.run("publish", named, code=1).err
    assert "data/cookies.json" in refusal and "new.md" in refusal
    assert "data/cookies.json" in ann.run("publish", named, "--include", "new.md", code=1).err
    ann.run("publish", named, "--include", "new.md", "--exclude", "data")
    assert published(ann, team) == ["SKILL.md", "new.md"] and not holds(ann, team, SECRET)


def test_a_file_saved_in_a_copy_that_was_never_opened_is_refused(ann, team, copy):
    write(copy, {"data/cookies.json": SECRET})
    assert "data/cookies.json" in ann.run("publish", copy, code=1).err
    ann.on_terminal("publish", copy, typed="n\n", code=1)
    assert not holds(ann, team, SECRET)
    assert "data/cookies.json" in ann.on_terminal("publish", copy, typed="y\n")
    assert published(ann, team) == ["SKILL.md", "data/cookies.json"]


@pytest.mark.parametrize("rules", [".gitignore", "group/.gitignore", ".git/info/exclude"])
def test_what_the_enclosing_repository_ignores_stays_out(ann, team, rules):
    write(ann.project, {rules: "credentials.json\nx/\ngroup\n"})
    files = {"SKILL.md": skill_md("x"), "credentials.json": SECRET, "notes.md": "Notes"}
    folder = write(ann.project / "group/x", files)
    assert "left out credentials.json" in ann.run("publish", "./group/x").err
    assert published(ann, team, "x") == ["SKILL.md", "notes.md"] and not holds(ann, team, SECRET)

    ann.run("publish", "./group/x", "--include", "credentials.json")
    write(folder, {"notes.md": "More notes"})
    ann.run("publish", "./group/x")
    assert published(ann, team, "x") == ["SKILL.md", "credentials.json", "notes.md"]


def test_so_it_does_in_a_skill_that_was_cloned_into_the_project(ann, team):
    write(ann.project, {".gitignore": "credentials.json\n"})
    Repo(ann.project / "x", ann).commit({"SKILL.md": skill_md("x")})
    write(ann.project, {"x/credentials.json": SECRET})
    ann.run("publish", "./x")
    assert published(ann, team, "x") == ["SKILL.md"]


def test_a_published_file_outlives_a_new_ignore_rule_of_its_own(ann, team):
    ann.publish("a", files={"dist/x.js": "one"})
    ann.publish("a", files={".gitignore": "dist/\n", "dist/x.js": "two", "dist/y.js": SECRET})
    assert published(ann, team) == [".gitignore", "SKILL.md", "dist/x.js"]


def test_a_path_that_is_in_no_skill_is_a_typo(ann, team):
    refusal = ann.run("publish", ann.skill("a"), "--exclude", "secrets.txt", code=1).err
    assert "there is no secrets.txt" in refusal


def test_personal_skills_and_managed_copies_stay_at_home(ann, team, repo):
    repo.commit({"foreign/SKILL.md": skill_md("foreign")})
    ann.run("install", "-g", "foreign", "--from", repo, "--target", "claude")
    skills = write(ann.home / ".claude/skills", {"diary/SKILL.md": skill_md("diary", SECRET)})

    said = ann.run("publish", skills, code=1).err
    assert "Skipped foreign" in said and "agents' folders" in said
    ann.on_terminal("publish", skills / "diary", typed="n\n", code=1)
    ann.run("publish", skills, "--to", "personal")
    assert not holds(ann, team, SECRET)
    ann.run("publish", skills, "--to", "team")
    assert ann.git("ls-tree", "--name-only", "HEAD:skills", cwd=team) == "diary"


def test_an_edit_goes_to_an_untrusted_registry_only_when_it_is_named(ann, tmp_path):
    work = Repo(tmp_path / "theirs", ann)
    work.commit({"skills/a/SKILL.md": skill_md("a")})
    ann.git("clone", "-q", "--bare", work, theirs := tmp_path / "theirs.git")
    ann.run("registry", "add", "theirs", theirs, "--public")
    ann.run("install", "theirs:a", "--target", "claude")
    ann.run("edit", "a")
    write(ann.installed("a"), {"SKILL.md": skill_md("a", SECRET)})
    for named in (["a"], [ann.installed("a")], ["--changed"]):
        assert "you do not trust theirs" in ann.run("publish", *named, code=1).err
    assert not holds(ann, theirs, SECRET)
    ann.run("publish", "a", "--to", "theirs")
    assert holds(ann, theirs, SECRET)


def test_no_command_writes_to_an_untrusted_default(ann, team):
    ann.publish("a", "One.")
    ann.publish("a", "Two.")
    (ann.config / "config.toml").write_text(f'default = "team"\n[registries]\nteam = "{team}"\n')
    before = ann.git("for-each-ref", cwd=team)
    for command in (
        ["publish", ann.skill("b")],
        ["yank", "a@r2", "--reason", "Wrong"],
        ["revert", "a@r1"],
        ["unpublish", "a"],
        ["access", "grant", "ann@example.com", "owner"],
        ["proposals", "accept", "any"],
        ["agent", "seed", "helper", "--soul", ann.skill("b") / "SKILL.md"],
    ):
        assert "you do not trust team" in ann.run(*command, code=1).err, command
    assert ann.git("for-each-ref", cwd=team) == before


def test_twenty_thousand_ignore_rules_are_obeyed_or_refused(ann, team):
    files = {f"docs/{number}.md": "" for number in range(2000)}
    rules = "".join(f"*.e{number}\n" for number in range(20_000))
    ann.publish("a", files=files | {".gitignore": rules, "x.e19999": SECRET})
    assert len(published(ann, team)) == 2002 and not holds(ann, team, SECRET)
    alike = "".join(f"[{number}]?\n" for number in range(20_000))
    refusal = ann.run("publish", ann.skill("b", files=files | {".gitignore": alike}), code=1).err
    assert "over the limit of 200,000 comparisons" in refusal


def test_a_filled_in_env_file_is_never_published(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/.env": "KEY="})
    ann.trust(repo)
    ann.run("install", "a", "--from", repo, "--target", "claude")
    ann.run("edit", "a")
    copy = write(ann.installed("a"), {"SKILL.md": skill_md("a", "Better."), ".env": SECRET})
    draft = ann.skill("a", files={".env": SECRET})
    for named in (["a"], [copy], [draft, "--to", repo]):
        assert "may hold secrets" in ann.run("publish", *named, code=1).err
    write(copy, {".env": "KEY="})
    ann.run("publish", "a")
    assert (repo.path / "a/.env").exists() and not holds(ann, repo.path, SECRET)


def test_a_discarded_and_rescued_edit_still_needs_consent(ann, team, copy):
    ann.run("edit", "a")
    write(copy, {"SKILL.md": skill_md("a", "Better."), "cookies.json": SECRET})
    ann.run("edit", "a", "--discard")
    ann.run("edit", "a", "--rescued")
    assert "cookies.json" in ann.run("publish", "a", code=1).err
    ann.run("publish", "a", "--exclude", "cookies.json")
    assert not holds(ann, team, SECRET)


def test_a_linked_personal_skill_is_known_from_inside(ann, team):
    link = write(ann.home / ".claude/skills", {"diary": ann.skill("diary")}) / "diary"
    assert "agents' folders" in ann.run("publish", cwd=link, env={"PWD": str(link)}, code=1).err


def test_a_private_file_does_not_pass_for_a_colleagues_file_of_that_name(ann, bob, team, copy):
    draft = ann.skill("a", files={".gitignore": "config.json", "config.json": SECRET})
    ann.run("publish", draft)
    write(copy, {"config.json": SECRET})
    bob.publish("a", "Do the thing.", {"config.json": "{}"}, None, "--replace")
    for folder in (draft, copy):
        assert "config.json" in ann.run("publish", folder, "--replace", code=1).err
    assert not holds(ann, team, SECRET)
