import hashlib
import os
import shutil

from tests.harness import MARKER, read, skill_md, snapshot, write

FILES = {
    "scripts/run.sh": "#!/bin/sh\ntouch ran\n",
    "assets/logo.bin": bytes(range(256)),
    ".hidden": "dot",
    "说明.md": "crlf\r\nlf\n",
    "inner/SKILL.md": skill_md("inner"),
}


def test_copies_are_the_published_bytes_and_read_only_whatever_the_settings(ann, bob, team):
    ann.publish("a", files=FILES)
    bob.git("config", "--global", "core.autocrlf", "true")
    bob.run("install", "a", umask=0o077)
    for target in (".claude", ".agents"):
        copy = bob.installed("a", target)
        assert read(copy) == read(ann.home / "work/a")
        modes = {name: (copy / name).stat().st_mode & 0o777 for name in ("", "scripts", *FILES)}
        assert modes == dict.fromkeys(FILES, 0o444) | {
            "": 0o755,
            "scripts": 0o755,
            "scripts/run.sh": 0o555,
        }
    assert bob.git("status", "--porcelain", "-uall") == "?? skillsync.lock\n?? skillsync.toml"


def test_the_lock_names_the_commit_tree_and_documented_hash(ann, team):
    ann.publish("a", version="1.2")
    ann.run("install", "a")
    data = (ann.home / "work/a/SKILL.md").read_bytes()
    line = f"644 {len(data)} {hashlib.sha256(data).hexdigest()} SKILL.md\n"
    block = ann.locked()["a"]
    assert block.pop("date").endswith("Z")
    assert block == {
        "name": "a",
        "registry": str(team),
        "path": "skills/a",
        "revision": 1,
        "version": "1.2",
        "commit": ann.git("rev-parse", "HEAD", cwd=team),
        "tree": ann.git("rev-parse", "HEAD:skills/a", cwd=team),
        "sha256": hashlib.sha256(line.encode()).hexdigest(),
        "author": ann.author,
        "authors": [ann.author],
        "requested": "a@^1.2.0",
    }


def test_with_nothing_to_do_it_writes_nothing_and_needs_no_registry_or_cache(ann, team):
    ann.publish("a")
    ann.run("install", "--all")
    shutil.rmtree(team)
    shutil.rmtree(ann.cache)
    before = snapshot(ann.home)
    ann.run("install")
    ann.run("status", "--check")
    assert snapshot(ann.home) == before
    ann.run("install", "--frozen", "--offline")


def test_naming_a_skill_touches_no_other(ann, team):
    ann.publish("a")
    ann.publish("b")
    ann.run("install", "a")
    ann.publish("a", "newer")
    write(ann.installed("a"), {"SKILL.md": "edited"})
    ann.run("install", "b")
    assert {name: block["revision"] for name, block in ann.locked().items()} == {"a": 1, "b": 1}
    assert (ann.installed("a") / "SKILL.md").read_text() == "edited"


def test_a_dry_run_reports_the_plan_and_changes_nothing(ann, team):
    ann.publish("a")
    before = snapshot(ann.project, ann.config)
    planned = ann.json("install", "a", "--dry-run")
    assert [(one["name"], one["action"]) for one in planned] == [("a", "install")] * 2
    assert snapshot(ann.project, ann.config) == before


def test_a_failure_in_one_reference_changes_nothing(ann, team):
    ann.publish("code-review")
    ran = ann.run("install", "code-review", "code-reviw", code=1)
    assert "Did you mean code-review?" in ran.err
    assert os.listdir(ann.project) == [".git"]


def test_an_unmatched_owner_and_repo_suggests_from(ann, machine, team):
    for person in (ann, machine("cy")):
        assert "--from acme/skills" in person.run("install", "acme/skills", code=1).err


def test_a_url_or_a_path_stands_for_a_reference(ann, repo):
    repo.commit({"SKILL.md": skill_md("whole-repo")})
    write(ann.project / "local/mine", {"SKILL.md": skill_md("mine"), ".env": "SECRET=1"})
    ran = ann.run("install", f"file://{repo}", "./local/mine")
    assert ran.err.count("only on this machine") == 1
    assert sorted(os.listdir(ann.installed("mine"))) == [MARKER, "SKILL.md"]
    assert [(b["registry"], b.get("revision")) for b in ann.locked().values()] == [
        ("./local/mine", None),
        (str(repo), 1),
    ]


def test_a_plain_folder_is_locked_by_content(ann, bob):
    write(ann.project / "local/a", {"SKILL.md": skill_md("a", "one")})
    ann.run("install", "--all", "--from", "./local", "--target", "claude")
    shutil.copytree(
        ann.project, bob.project, dirs_exist_ok=True, ignore=lambda *_: [".git", ".claude"]
    )
    bob.run("install", "--frozen")
    assert read(bob.installed("a")) == read(ann.project / "local/a")
    write(bob.project / "local/a", {"SKILL.md": skill_md("a", "two")})
    shutil.rmtree(bob.installed("a"))
    shutil.rmtree(bob.cache)
    assert "it has changed" in bob.run("install", "--frozen", code=1).err
    bob.run("update")
    assert "two" in (bob.installed("a") / "SKILL.md").read_text()


def test_installing_from_the_target_leaves_the_source(ann):
    before = read(write(ann.installed("a"), {"SKILL.md": skill_md("a")}))
    assert "installed from, and also to" in ann.run("install", "./.claude/skills/a", code=1).err
    assert read(ann.installed("a")) == before and not (ann.installed("a") / MARKER).exists()


def test_a_namesake_from_another_source_never_replaces_a_skill(ann, team, repo):
    ann.publish("a", "ours")
    repo.commit({"a/SKILL.md": skill_md("a", "theirs"), "b/SKILL.md": skill_md("b")})
    ann.run("install", "a")
    assert "already installed from" in ann.run("install", "a", "--from", repo, code=1).err
    assert "skipped repo:a" in ann.run("install", "--all", "--from", repo).err
    ann.run("update")
    assert list(ann.locked()) == ["a", "b"]
    assert "ours" in (ann.installed("a") / "SKILL.md").read_text()


def test_all_installs_the_rest_and_names_what_it_skipped(ann, repo):
    repo.commit(
        {
            "good/SKILL.md": skill_md("good"),
            "broken/SKILL.md": "no front matter",
            "x/same/SKILL.md": skill_md("same", "one"),
            "y/same/SKILL.md": skill_md("same", "two"),
            "x/twin/SKILL.md": skill_md("twin"),
            "y/twin/SKILL.md": skill_md("twin"),
        }
    )
    ran = ann.run("install", "--all", "--from", repo)
    assert list(ann.locked()) == ["good", "twin"]
    assert all(text in ran.err for text in ("broken", "repo:x/same", "repo:y/same"))
    ann.run("install", "y/same")
    repo.commit({"y/same/SKILL.md": skill_md("same", "three")})
    ann.run("update")
    assert "three" in (ann.installed("same") / "SKILL.md").read_text()


def test_a_subfolder_finds_the_nearest_manifest_or_the_git_root(ann, team):
    ann.publish("a")
    deep = ann.project / "pkg/deep"
    deep.mkdir(parents=True)
    ann.run("install", "a", cwd=deep)
    assert ann.installed("a").is_dir()
    write(ann.project, {"pkg/skillsync.toml": ""})
    ann.run("install", "a", cwd=deep)
    assert (ann.project / "pkg/.claude/skills/a").is_dir()


def test_uninstall_removes_the_copies_and_both_entries(ann, team):
    ann.publish("a")
    ann.publish("b")
    ann.run("install", "a", "b")
    shutil.rmtree(team)
    ann.run("uninstall", "a")
    assert list(ann.locked()) == ["b"] and not ann.installed("a").exists()
    assert "\na = " not in (ann.project / "skillsync.toml").read_text()
    assert "not installed" in ann.run("uninstall", "a", code=1).err
    ann.run("uninstall", "--all")
    assert ann.locked() == {} and os.listdir(ann.installed("b").parent) == []
