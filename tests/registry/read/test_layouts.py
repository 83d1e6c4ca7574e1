"""The layouts of popular repositories, each rebuilt in small."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from skillsync.registry.read import layout
from skillsync.registry.revision import Revision
from tests.harness import Repo, read, skill_md, write

MARKET = ".claude-plugin/marketplace.json"


def skills(*places, body=None):
    """Return a skill for each place, named after its folder. Its last word is its place."""
    return {f"{at}/SKILL.md": skill_md(at.rpartition("/")[2], body or at) for at in places}


def move(repo, old, new, files=None):
    (repo.path / new).parent.mkdir(parents=True, exist_ok=True)
    repo.git("mv", old, new)
    repo.commit(files)


def suggested(said):
    """Return the arguments of the first install that a message suggests."""
    return shlex.split(re.search("`skillsync (install [^`]+)`", said)[1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (".claude/skills/a", "listed/a"),
        (".claude/skills/a", "dist/x/.claude/skills/a"),
        ("dist/x/.claude/skills/a", ".agents/skills/a"),
        ("listed/a", "skills/a"),
        ("skills/a", "skills/fr/a"),
        ("skills/docs/a", "a"),
        ("a", "plugins/p/skills/a"),
        ("plugins/p/skills/a", ".cursor/skills/a"),
        (".cursor/skills/a", "docs/fr/skills/a"),
        ("skills/a", "docs/fr/.claude/skills/a"),
        ("skills/team/a", "skills/i18n/fr/a"),
        ("i18n/fr/a", "tests/fixtures/a"),
    ],
)
def test_the_order_of_places(first, second):
    pair = [Revision("a", place, place) for place in (second, first)]
    assert layout.best(pair, ["claude", "agents"], {"listed"}) == pair[1:]


def test_equal_places_tie_and_a_broken_original_beats_only_its_translation():
    one, other, french = (Revision("a", at, at) for at in ("x/a", "y/a", "docs/fr/a"))
    assert layout.best([one, other, french], [], ()) == [one, other]
    broken = one._replace(problem="Broken")
    assert layout.best([broken, other], [], ()) == [other]
    assert layout.best([broken, french], [], ()) == [broken]


def test_the_original_installs_and_a_lock_keeps_its_choice(ann, bob, repo):
    french = "docs/fr/skills/tidy"
    repo.commit(skills("skills/tidy", french, "skills/solo", body="Same"))
    ann.run("install", "--all", "--from", repo, "--target", "claude")
    repo.commit(skills("skills/tidy", french))
    ann.run("update")
    assert ann.body("tidy") == "skills/tidy"

    said = bob.run("install", "tidy", "--from", repo, "--target", "claude").err
    assert bob.body("tidy") == "skills/tidy" and "Chose" not in said
    bob.run("install", french, "--from", repo)
    assert bob.body("tidy") == french
    bob.run("install", "solo", "--from", repo)
    move(repo, "docs/fr", "docs/french")
    (bob.project / "skillsync.lock").unlink()
    bob.run("install")

    repo.commit(skills(".claude/skills/solo", ".claude/skills/tidy"))
    for person, tidy in ((ann, "skills/tidy"), (bob, french)):
        person.run("update")
        person.run("install", "solo@latest")
        assert (person.body("solo"), person.body("tidy")) == ("Same", tidy)
        assert person.json("show", "repo:tidy")["path"] == tidy.replace("fr/", "french/")
    ann.run("registry", "add", "up", repo)
    assert "fits different skills" in ann.run("unpublish", "up:tidy", code=1).err


def test_a_translation_or_a_fixture_never_takes_over_from_the_original(ann, bob, repo):
    names = ("copied", "faked", "swapped")
    repo.commit(skills(*(f"skills/{name}" for name in (*names, "other")), body="Same"))
    ann.run("install", *names, "--from", repo)
    bob.run("install", "--all", "--from", repo)
    repo.commit(skills("docs/fr/skills/copied", body="Same"))
    repo.commit(skills("docs/fr/skills/copied"))
    repo.commit({f"skills/{name}/SKILL.md": None for name in names} | skills("docs/de/swapped"))
    repo.commit(skills("tests/fixtures/faked"))
    assert ann.run("update").err.count("unpublished") == 3
    assert [ann.body(name) for name in names] == ["Same"] * 3
    for _ in range(2):
        bob.run("update")
    assert set(bob.locked()) == {"other"}


def test_each_agent_gets_its_own_build(ann, bob, machine, repo):
    builds = [f".{agent}/skills/tidy" for agent in ("agents", "claude", "cursor")]
    repo.commit(skills(*builds, body="Same"))
    ann.run("install", "tidy", "--from", repo, "--target", "claude")
    lock, earlier = ann.project / "skillsync.lock", machine("di")
    shutil.copy(ann.project / "skillsync.toml", earlier.project)
    (earlier.project / lock.name).write_text(lock.read_text().replace(".claude/", ".agents/"))
    repo.commit(skills(*builds))
    for person in (ann, earlier):
        person.run("update")
    assert (ann.body("tidy"), earlier.body("tidy")) == (builds[1], builds[0])

    bob.run("install", "--all", "--from", repo, "--target", "cursor")
    assert bob.body("tidy", ".agents") == ".cursor/skills/tidy"

    both = machine("cy")
    said = both.run("install", repo, "--target", "agents", "--target", "claude").err
    assert both.body("tidy") == ".agents/skills/tidy"
    assert "Chose .agents/skills/tidy, the build for agents," in said and "every target" in said
    both.run(*suggested(said))
    assert both.body("tidy") == ".claude/skills/tidy"

    repo.commit(skills("skills/neutral", ".agents/skills/neutral"))
    ann.run("install", "neutral", "--from", repo, "--target", "claude", "--target", "agents")
    assert ann.body("neutral") == "skills/neutral"


def test_a_skill_at_the_root_hides_none_below_it(ann, bob, machine, repo):
    repo.commit(skills("skills/tidy", "review"))
    ann.run("install", "--all", "--from", repo)
    repo.commit({"SKILL.md": skill_md("index")} | skills("templates/blank"))
    repo.commit(skills("skills/tidy", body="Two"))
    assert "a second copy of review, tidy" in ann.run("update").err
    assert {name: one["revision"] for name, one in ann.locked().items()} == {
        "index": 2,
        "review": 1,
        "tidy": 2,
    }
    bob.run("install", "tidy", "--from", repo)
    by_address = machine("cy")
    by_address.run("install", f"{repo}#:skills/tidy")
    assert set(bob.locked()) == set(by_address.locked()) == {"tidy"}
    ann.run("registry", "add", "up", repo)
    assert "holds blank, review, tidy" in ann.run("unpublish", "up:index", code=1).err


def test_an_inner_skill_comes_only_when_asked_for(ann, bob, repo):
    repo.commit(skills("kit/tidy", "skills/deploy", "skills/maker", "skills/maker/demo"))
    ann.run("install", "--all", "--from", repo)
    assert set(ann.locked()) == {"tidy", "deploy", "maker"}
    bob.run("install", "demo", "--from", repo)

    repo.commit(skills("kit", "skills/maker/deploy"))
    repo.commit(skills("kit/tidy", "skills/maker/demo", body="Two"))
    repo.commit({"skills/deploy/SKILL.md": None})
    for person in (ann, bob):
        person.run("update")
    assert set(ann.locked()) == {"kit", "tidy", "maker"}
    assert ann.body("tidy") == bob.body("demo") == "Two"
    assert "was unpublished" in bob.run("install", "deploy", "--from", repo, code=1).err
    bob.run("install", "skills/maker/deploy", "--from", repo)


def test_all_leaves_out_what_is_internal_or_for_tests(ann, bob, repo):
    def internal(name):
        text = skill_md(name).replace("\n---", "\nmetadata:\n  internal: true\n---")
        return {f"skills/{name}/SKILL.md": text}

    broken = {f"skills/b{n}/SKILL.md": "No front matter" for n in range(40)}
    broken |= {f"skills/d{n}/SKILL.md": f"---\nname: d{n}\n---\n" for n in range(40)}
    repo.commit(internal("own") | skills("tests/fixtures/skills/fake") | broken)
    for asked in (["--all", "--from", repo], [repo]):
        said = ann.run("install", *asked, code=1).err
        assert "no skill that can be installed" in said and "fake, own" in said
        assert said.count("skipped") == 2 and "31 more" in said
        assert not list(ann.project.glob("skillsync.*"))

    repo.commit(skills("skills/tidy", "skills/test/unit"))
    ann.run("install", "--all", "--from", repo)
    assert set(ann.locked()) == {"tidy", "unit"}
    repo.commit(internal("tidy"))
    ann.run("update")
    assert set(ann.locked()) == {"tidy", "unit"}
    bob.run("install", "own", "tests/*", "--from", repo)
    assert set(bob.locked()) == {"own", "fake"}


def test_a_skill_installed_by_its_folder_is_followed_through_moves(ann, bob, repo):
    repo.commit(skills("old/tidy", "docs/fr/old/tidy", "skills/other"))
    move(repo, "old", "skills/first")
    ann.run("install", f"{repo}#:skills/first/tidy")
    move(repo, "skills/first", "skills/second")
    move(repo, "docs/fr/old", "docs/fr/skills/third", skills("docs/fr/skills/third/tidy"))
    move(repo, "skills/second", "skills/third", skills("skills/third/tidy"))
    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(ann.project / name, bob.project)
    bob.run("install", "--frozen")
    assert bob.body("tidy") == "old/tidy"
    ann.run("update")
    assert ann.body("tidy") == "skills/third/tidy" and set(ann.locked()) == {"tidy"}


def test_each_plugin_is_a_collection(ann, bob, machine, repo, tmp_path):
    other = Repo(tmp_path / "other", ann)
    commit = other.commit(skills("tools/far/skills/distant", "unrelated"))
    far = {"source": "git-subdir", "url": str(other), "path": "tools/far", "sha": commit}
    plugins = [
        {"name": "listed", "source": "./", "strict": False, "skills": ["./src/tidy"]},
        {"name": "usual", "source": "./plugins/usual"},
        {"name": "own", "source": "own"},
        {"name": "far", "source": far},
        {"name": "near", "source": far | {"url": str(repo), "path": "plugins/usual"}},
        {"name": "packaged", "source": {"source": "npm", "package": "x"}},
        {"name": "escaping", "source": "../../other"},
    ]
    repo.commit(
        skills("src/tidy", "skills/tidy", "skills/shared", "plugins/usual/skills/one")
        | skills("plugins/own/extra/two", "plugins/own/drafts/three")
        | {
            MARKET: "\ufeff"
            + json.dumps({"metadata": {"pluginRoot": "./plugins"}, "plugins": plugins}),
            "plugins/own/.claude-plugin/plugin.json": '{"name": "own", "skills": "./extra/*"}',
            "plugins/usual/skills/shared": Path("../../../skills/shared"),
        }
    )
    wanted = [word for name in ("listed", "usual", "own") for word in ("--collection", name)]
    ann.run("install", *wanted, "--from", repo)
    assert set(ann.locked()) == {"tidy", "one", "shared", "two"}
    assert "the plugin far (`" in bob.run("install", "--all", "--from", repo).err
    assert ann.body("tidy") == bob.body("tidy") == "src/tidy"

    def refusal(name):
        return ann.run("install", "--collection", name, "--from", repo, code=1).err

    assert "--collection near" in ann.run("install", "near", "--from", repo, code=1).err
    for asked in (["--collection", "near", "--from", repo], [f"{repo}#:plugins/usual"]):
        found = machine(f"cy{len(asked)}").json("install", *asked, "--dry-run")
        assert {one["name"] for one in found} == {"one", "shared"}
    assert "Did you mean usual?" in refusal("usal")
    assert "`npm`" in refusal("packaged") and "out of the repository" in refusal("escaping")
    ann.run(*suggested(refusal("far")))
    assert set(ann.locked()) == {"tidy", "one", "shared", "two", "distant"}

    repo.commit({MARKET: "{"})
    assert "not valid JSON" in ann.run("update", code=1).err
    assert "one" in ann.locked()


def test_two_subscriptions_to_namesakes_say_so_and_hand_over(ann, repo):
    repo.commit(skills("code/review", "safety/review", "safety/scan"))
    tie = ann.run("install", "review", "--from", repo, code=1).err
    assert "as in code/review." in tie
    said = ann.run("install", "code/*", "safety/*", "--from", repo).err
    assert "safety/review, as review is installed from code/review" in said
    ann.run("uninstall", "code/*")
    assert ann.body("review") == "safety/review"
    ann.run("install", "--frozen")


def test_an_address_skips_a_skill_whose_dependency_is_missing(ann, repo):
    needy = skill_md("needy").replace("\n---", "\nmetadata:\n  requires: gone@1\n---")
    repo.commit(skills("tidy") | {"needy/SKILL.md": needy})
    assert "skipped needy" in ann.run("install", repo).err
    assert set(ann.locked()) == {"tidy"}
    ann.run("install", "--frozen")
    assert ann.json("show", repo.path / "tidy/SKILL.md")["name"] == "tidy"


def test_a_submodule_is_named_with_the_command_that_installs_from_it(ann, repo, tmp_path):
    other = Repo(tmp_path / "other kit", ann)
    commit = other.commit(skills("skills/distant"))
    modules = '[submodule "v"]\n\tpath = vendor/kit\n\turl = ../other kit\n'
    repo.commit(skills("skills/tidy") | {".gitmodules": modules})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor/kit")
    repo.git("commit", "-qm", "Add a submodule")
    missing = ann.run("install", "distant", "--from", repo, code=1).err
    said = ann.run("install", "--all", "--from", repo).err
    assert "submodule vendor/kit" in said and suggested(said) == suggested(missing)
    ann.run(*suggested(said))
    assert set(ann.locked()) == {"tidy", "distant"}


def test_another_tools_way_to_name_a_skill_is_only_suggested(ann, team):
    ann.publish("other")
    said = ann.run("install", "acme/My_Kit@tidy", code=1).err
    assert suggested(said) == ["install", "tidy", "--from", "acme/My_Kit"]
    assert [path.name[:4] for path in ann.cache.glob("registries/[!.]*")] == ["team"]


def test_the_users_own_manifest_names_a_source_from_the_home_folder(ann, bob):
    Repo(ann.home / "dotfiles/skills", ann).commit(skills("tidy"))
    ann.run("install", "-g", "tidy", "--from", ann.home / "dotfiles/skills", "--target", "claude")
    for folder in ("dotfiles", "config"):
        shutil.move(ann.home / folder, bob.home / folder)
    stored = "".join(path.read_text() for path in bob.config.glob("skillsync.*"))
    assert '"~/dotfiles/skills"' in stored and str(ann.home) not in stored
    bob.run("install", "-g", "--frozen")
    assert read(bob.home / ".claude/skills/tidy") == read(ann.home / ".claude/skills/tidy")


@pytest.mark.parametrize("packed", [False, True])
def test_a_plain_folder_and_an_archive_are_read_as_a_repository_is(ann, tmp_path, packed):
    places = ("skills/tidy", "docs/fr/skills/tidy", "skills/tidy/demo", "tests/fake")
    links = {
        "skills/tidy/style.md": Path("../../shared/style.md"),
        ".claude/skills/tidy/SKILL.md": Path("../../../skills/tidy/SKILL.md"),
    }
    files = skills(*places) | links | {"SKILL.md": skill_md("index"), "shared/style.md": "Style"}
    source = write(tmp_path / "kit", files)
    if packed:
        source = shutil.make_archive(source, "gztar", tmp_path, "kit")
    ann.run("install", "--all", "--from", source)
    assert set(ann.locked()) == {"index", "tidy"} and ann.body("tidy") == "skills/tidy"
    assert read(ann.installed("tidy"))["style.md"] == (b"Style", False)
    ann.run("install", "demo", "--from", source)
