"""Installing and browsing through the server, and what must never reach the machine."""

import shutil
from pathlib import Path

import pytest

from tests.harness import read, skill_md, write
from tests.registry.roles.world import email, grant, requiring
from tests.server.company import CANARY, VAULT
from tests.server.remote.team import everything_on, share_project

GONE = "removed, or no longer shared with you"
_LINK = Path("../tool/run.sh")


def test_a_reader_works_without_git_and_gets_nothing_of_a_hidden_folder(acme, person):
    attributes = f"*.psd filter=lfs\n{VAULT}/** filter=lfs\n{CANARY}.bin filter=lfs\n"
    acme.commit({".gitattributes": attributes, "README.md": CANARY, "open/notes.txt": CANARY})
    acme.commit({".gitattributes": attributes.replace(f"{VAULT}/**", f"{VAULT}/big/**")})
    acme.set_policy(
        f'[collections]\nbasics = ["plain", "{CANARY}-plan"]\n{CANARY}s = ["{VAULT}/*"]\n'
        f'[groups.{CANARY}-readers]\nmembers = ["{CANARY}@example.com"]\n'
        + grant(f"group:{CANARY}-readers", "reader", VAULT)
    )
    root = person("root")
    root.run("outcome", f"{CANARY}-plan", "--success", "--push")
    reader = person("reader")
    said = [
        reader.run(*command.split())
        for command in (
            "install --collection basics",
            "install freed twin stayed",
            "update",
            "sync",
            "log",
            "log freed",
            "diff plain@r1 plain@r2",
            "search common",
            "stats",
            "list",
            "proposals list",
            "access list",
            "doctor",
        )
    ]
    assert set(reader.locked()) == {"plain", "freed", "twin", "stayed"}
    assert "+Common text, again." in said[6].out and "stayed" in said[7].out
    assert CANARY not in "".join(one.out + one.err for one in said)
    held = everything_on(reader)
    assert b"Common text, again." in held and b"*.psd filter=lfs" in held
    assert CANARY.encode() not in held
    assert CANARY.encode() in everything_on(root)


def test_one_manifest_and_lock_serve_git_and_the_server_alike(acme, person, tmp_path):
    acme.commit({"open/tool/SKILL.md": skill_md("tool"), "open/tool/run.sh": "#!/bin/sh\n"})
    acme.commit({"open/linker/SKILL.md": skill_md("linker"), "open/linker/run.sh": _LINK})
    git, server, names = (
        acme.with_git(tmp_path / "git"),
        person("ann"),
        ("plain@r1", "tool", "linker"),
    )
    for machine in (git, server):
        machine.run("install", *names)
    for name in ("skillsync.toml", "skillsync.lock"):
        assert (server.project / name).read_bytes() == (git.project / name).read_bytes()
    assert acme.git_url in (server.project / "skillsync.toml").read_text()
    fresh = person("reader")
    share_project(git, fresh)
    fresh.run("install", "--frozen")
    assert read(fresh.project / ".claude") == read(git.project / ".claude")
    assert read(fresh.installed("linker"))["run.sh"] == (b"#!/bin/sh\n", True)


def test_colleagues_keep_each_others_lock_of_a_skill_that_came_out_of_hiding(
    acme, person, tmp_path
):
    acme.add(f"{VAULT}/emerged")
    acme.commit(move=(f"{VAULT}/emerged", "open/emerged"))
    git, server = acme.with_git(tmp_path / "git"), person("reader")
    for writer, other in ((server, git), (git, server)):
        writer.run("install", "emerged")
        share_project(writer, other)
        other.run("install", "--frozen")
        other.run("update")
        assert other.locked() == writer.locked()
        kept = writer.project / "skillsync.lock", (writer.project / "skillsync.lock").read_text()
        for machine in (git, server):
            machine.run("uninstall", "emerged")
    assert VAULT in kept[1]
    git.run("install", "emerged")
    acme.add("open/emerged", "Later.")
    share_project(git, server)
    server.run("install", "--frozen")
    assert server.body("emerged") == "thing."


def test_a_lock_with_a_hidden_skill_gives_the_rest_and_keeps_that_entry(acme, person, tmp_path):
    acme.commit({f"mixed/{n}/SKILL.md": skill_md(n) for n in ("outer-one", "inner/inner-one")})
    acme.commit({"mixed/inner/inner-one/SKILL.md": skill_md("inner-one")})
    acme.set_policy(grant(email("mixer"), "reader", "mixed/inner"))
    git, mixer = acme.with_git(tmp_path / "git"), person("mixer", token=acme.new_token("mixer"))
    git.run("install", "mixed/*")
    share_project(git, mixer)
    for command in (("install", "--frozen"), ("install",), ("update",), ("sync",)):
        assert GONE in mixer.run(*command, code=1).err
        assert mixer.locked() == git.locked()
    assert mixer.installed("inner-one").exists() and not mixer.installed("outer-one").exists()


def test_a_skill_that_is_hidden_later_is_reported_and_leaves_the_cache(acme, person):
    acme.add("open/fading", "Soon a marmoset.")
    reader = person("reader")
    reader.run("install", "fading", "plain")
    reader.run("install", "-g", "--all", code=None)
    reader.run("search", "marmoset")
    acme.commit(move=("open/fading", f"{VAULT}/fading"))
    ran = reader.run("sync")
    assert GONE in ran.out + ran.err and reader.body("fading") == "marmoset."
    assert GONE in reader.run("status", code=None).out
    assert GONE in reader.run("update").err
    write(reader.installed("fading"), {"SKILL.md": "Tampered with."})
    assert GONE in reader.run("sync", code=1).err
    assert GONE in reader.run("install", "--frozen", code=1).err
    assert GONE in reader.run("update", "-g", code=None).err
    assert not (reader.home / ".claude/skills/fading").exists()
    assert "there is no skill" in reader.run("show", "fading", "--offline", code=1).err
    shutil.rmtree(reader.project)
    assert b"marmoset" not in everything_on(reader)


def test_the_cache_serves_while_the_server_is_away(person, proxy):
    reader = person("reader", url=proxy.url)
    reader.run("install", "plain")
    proxy.close()
    shutil.rmtree(reader.project / ".claude")
    reader.run("install")
    assert reader.body("plain") == "again."
    logged = reader.run("log", "plain")
    assert "r2" in logged.out and "answering from the cache" in logged.err
    for command in (("update",), ("sync",), ("install", "--frozen"), ("install", "stayed")):
        assert "cannot reach" in reader.run(*command, code=1).err
    reader.run("install", "stayed", "plain@r1", "--offline")
    assert reader.body("plain") == "text."


def test_git_is_tried_first_and_only_once(acme, person, proxy):
    reader = acme.without_git(acme.folder / "first-try")
    token = {"SKILLSYNC_TOKEN": acme.token["reader"]}
    reader.run("registry", "add", "team", proxy.url, env=token)
    assert "/info/refs" in proxy.requests[0] and "GET /registry/about" in proxy.requests
    assert not any("well-known" in request for request in proxy.requests)
    reader.run("install", "plain", env=token)
    proxy.requests.clear()
    reader.run("update", env=token)
    assert [request.partition("?")[0] for request in proxy.requests] == ["GET /registry/listing"]


def test_a_manifest_may_name_the_server_itself(acme, person):
    reader = person("reader")
    manifest = f'[registries]\nours = "{acme.server.url}"\n[skills]\nplain = "r1"\n'
    (reader.project / "skillsync.toml").write_text(manifest)
    reader.run("install")
    reader.run("install", "stayed")
    reader.run("sync")
    assert {block["registry"] for block in reader.locked().values()} == {acme.server.url}


@pytest.mark.parametrize(
    "damage", ["index-*.sqlite", "mirror.git/objects/pack/*.pack", "mirror.git/config"]
)
def test_a_damaged_cache_is_fetched_again(acme, person, damage):
    reader = person("reader")
    for path in reader.cache.glob(f"registries/*/{damage}"):
        path.chmod(0o644)
        path.write_bytes(path.read_bytes()[:40] + b"\0" * 400)
    acme.commit()
    reader.run("install", "plain")
    assert reader.body("plain") == "again."


def test_trees_are_given_only_if_they_are_listed(acme):
    hidden = acme.git("rev-parse", f"main:{VAULT}/{CANARY}-plan", "main^{tree}", "main").split()
    for id in hidden:
        answer = acme.ask("reader", "trees", want=[id])
        assert (answer.status, answer.json["error"]["type"]) == (400, "NotFound")
    assert acme.ask("root", "trees", want=hidden[:1]).body.startswith(b"PACK")


def test_what_needs_the_repository_says_so(person):
    assert "needs Git access" in person("root").run("log", "--roles", code=1).err


def test_a_visible_namesake_never_takes_the_place_of_a_hidden_skill(acme, person, tmp_path):
    acme.add("open/same", "Public.")
    acme.add(f"{VAULT}/same", "Private.")
    git, ann = acme.with_git(tmp_path / "git"), person("ann")
    git.run("install", f"{VAULT}/same")
    share_project(git, ann)
    for command in ("sync", "update"):
        assert GONE in ann.run(command, code=1).err
    assert ann.locked() == git.locked() and not ann.installed("same").exists()
    assert ann.publish("same", "Edited.", None, None, "--replace")["path"] == "open/same"


def test_a_hidden_dependency_is_not_taken_for_a_program(acme, person):
    acme.commit({"open/handy/SKILL.md": requiring("handy", "plain, jq")})
    reader = person("reader")
    assert "ledger" in reader.run("install", "needy", code=1).err
    reader.run("install", "handy")
    assert set(reader.locked()) == {"handy", "plain"}


def test_a_machine_that_gets_a_lesser_token_keeps_nothing_that_it_hides(acme, tmp_path):
    machine = acme.with_git(tmp_path / "pc")
    for who in ("root", "reader"):
        adding = ("registry", "add", "team", acme.server.url, "--token-stdin")
        machine.feed(acme.token[who].encode(), *adding)
        machine.run("search", "common")
    assert CANARY.encode() not in everything_on(machine)


def test_a_manifest_may_name_the_served_branch_but_no_other(acme, person, tmp_path):
    git, reader = acme.with_git(tmp_path / "git"), person("reader")
    git.run("install", "plain@main", "--from", f"{acme.git_url}#main")
    share_project(git, reader)
    reader.run("install", "--frozen")
    assert reader.run("update").err == "" and reader.locked() == git.locked()
    assert "and not" in reader.run("list", "--from", f"{acme.git_url}#side", code=1).err


def test_what_is_hidden_is_not_mistaken_for_what_is_absent(person):
    reader = person("reader")
    assert GONE in reader.run("install", "--collection", "unseen", code=1).err
    assert "cannot see every folder" in reader.run("access", "codeowners", code=1).err
