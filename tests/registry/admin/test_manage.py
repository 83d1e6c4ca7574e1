from tests.harness import ROOT, finish, skill_md
from tests.servers import GitServer


def listed(machine):
    return {r["name"]: (r["default"], r["trusted"]) for r in machine.json("registry", "list")}


def test_init_makes_a_bare_registry_filled_from_a_folder(ann):
    ann.run("init", "team.git", "--from", ROOT / "example-repo", "--dry-run")
    assert not (ann.project / "team.git").exists()
    made = ann.json("init", "team.git", "--from", ROOT / "example-repo")
    assert (made["name"], made["default"], made["trusted"]) == ("team", True, True)
    assert len(made["skills"]) == len(list(ROOT.glob("example-repo/**/SKILL.md")))
    assert ann.git("-C", "team.git", "rev-list", "--count", "main", "--", "skills") == "1"
    assert made["agents"] == ["on-call"]


def test_init_refuses_a_used_folder_and_a_url(ann):
    assert "already exists" in ann.run("init", ann.skill("a"), code=1).err
    assert "registry add" in ann.run("init", "https://github.com/acme/skills", code=2).err
    assert [path.name for path in ann.project.iterdir()] == [".git"]


def test_the_first_registry_is_the_default_and_adding_again_is_harmless(ann, repo):
    ann.run("registry", "add", "open", repo, "--public")
    ann.run("init", "team.git")
    ann.run("registry", "add", "open", f"file://{repo}")
    assert "is taken" in ann.run("registry", "add", "team", repo, code=1).err
    assert "does not exist" in ann.run("registry", "add", "typo", "./typo", code=1).err
    assert listed(ann) == {"open": (True, False), "team": (False, True)}


def test_default_trust_and_remove_keep_the_configs_comments(ann, team, repo):
    path = ann.config / "config.toml"
    path.write_text(f'# Mine\n{path.read_text()}open = "{repo}"\n')
    ann.run("registry", "remove", "team", "--dry-run")
    ann.run("registry", "default", "open")
    ann.run("registry", "trust", "open")
    ann.run("registry", "trust", "team", "--undo")
    assert listed(ann) == {"team": (False, False), "open": (True, True)}
    ann.run("registry", "remove", "open")
    assert listed(ann) == {"team": (True, False)}
    assert "# Mine" in path.read_text()


def test_a_first_publish_makes_a_personal_registry_that_can_move_to_a_host(ann, bob, team):
    (ann.config / "config.toml").unlink()
    ann.run("publish", ann.skill("a"), "--dry-run")
    assert not (ann.data / "personal.git").exists()
    assert "local to this machine" in ann.run("publish", ann.skill("a")).err
    with GitServer(team.parent) as host:
        moved = ann.json("registry", "move", "personal", host.url("team.git"))
        assert (moved["local"], moved["trusted"]) == (False, True)
        assert ann.run("publish", ann.skill("a", "Two")).err == ""
    assert [entry["revision"] for entry in bob.json("log", "a")] == [2, 1]


def test_racers_share_one_personal_registry(ann):
    for child in [ann.start("publish", ann.skill(name)) for name in "abcd"]:
        assert "damaged" not in finish(child).err
    assert [skill["name"] for skill in ann.json("list")] == list("abcd")


def test_a_move_never_lands_on_other_history(ann, team, repo):
    ann.publish("a")
    head = repo.commit({"README": "Theirs"})
    for extra in (["--dry-run"], []):
        assert "other history" in ann.run("registry", "move", "team", repo, *extra, code=1).err
    assert repo.git("rev-parse", "main") == head


def test_a_move_to_a_new_path_keeps_the_default_branch_and_tags(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("a")})
    repo.git("tag", "first")
    repo.git("checkout", "-qb", "trunk")
    repo.commit({"a/SKILL.md": skill_md("a", "Two")})
    ann.run("registry", "add", "mine", repo)
    ann.run("registry", "move", "mine", "shared.git")
    assert ann.json("show", "a")["revision"] == 2
    assert ann.git("-C", "shared.git", "tag") == "first"
