"""Publishing, editing, yanking and recording outcomes through the server, by a token's roles."""

import base64
from pathlib import Path

import pytest

from tests.harness import eventually, finish, skill_md, write
from tests.registry.roles.world import SCRIPT, author, email, grant, requiring
from tests.server.company import CANARY, VAULT
from tests.server.remote.team import everything_on

IN_OPEN = (None, None, "--folder", "open")


def test_a_publish_is_credited_to_the_token_and_judged_by_its_roles(acme, person):
    ann, reader = person("ann"), person("reader")
    first = ann.publish("notes", "One.", *IN_OPEN, "-m", "Begin")
    assert (first["revision"], first["author"]) == (1, author("ann"))
    assert acme.git("log", "-1", "--format=%H %an %cn %s") == f"{first['commit']} Ann Server Begin"
    assert ann.publish("notes", "Two.")["revision"] == 2
    assert ann.publish("notes", "Two.")["action"] == "unchanged"
    tip = acme.git("rev-parse", "main")
    assert (
        "has scripts" in ann.run("publish", ann.skill("notes", files={"a.sh": SCRIPT}), code=1).err
    )
    refused = reader.run("publish", reader.skill("notes"), "--replace", code=1).err
    assert "needs an editor of open/notes/" in refused and "--propose" in refused
    ann.run("publish", ann.skill("other"), "--folder", "open", "--dry-run")
    assert acme.git("rev-parse", "main") == tip
    ann.run("revert", "notes@r1")
    ann.run("rename", "notes", "jottings")
    ann.run("unpublish", "jottings")
    assert [one["revision"] for one in reader.json("log", "jottings")] == [None, 4, 3, 2, 1]


def test_an_edit_is_merged_with_what_a_colleague_published_meanwhile(acme, person):
    lines = "one\ntwo\nthree\nfour\nfive"
    acme.add("open/shared", lines)
    bob = person("bob")
    bob.run("install", "shared")
    bob.run("edit", "shared")
    write(bob.installed("shared"), {"SKILL.md": skill_md("shared", lines.replace("one", "ONE"))})
    acme.add("open/shared", lines.replace("five", "FIVE"))
    assert "Merged your edit" in bob.run("publish", "shared").err
    assert acme.git("show", "main:open/shared/SKILL.md").endswith("ONE\ntwo\nthree\nfour\nFIVE")
    assert bob.body("shared") == "FIVE"


def test_two_people_who_publish_at_once_both_succeed(acme, person):
    people = {name: person(name) for name in ("ann", "bob")}
    started = [
        machine.start("publish", machine.skill(f"by-{name}"), "--folder", "open")
        for name, machine in people.items()
    ]
    for child in started:
        finish(child)
    assert set(acme.git("log", "-2", "--format=%an").split()) == {"Ann", "Bob"}


def test_the_owner_of_a_folder_yanks_and_grants_without_seeing_the_rest_of_the_settings(
    acme, person
):
    acme.add("kitchen/soup", "Good.")
    acme.add("kitchen/soup", "Bad.")
    acme.set_policy("# Keep me.\n" + grant(email("cook"), "owner", "kitchen"))
    cook = person("cook", token=acme.new_token("cook"))
    cook.run("install", "soup")
    cook.run("yank", "soup@r2", "--reason", "Too salty")
    cook.run("access", "grant", email("guest"), "reader", "--folder", "kitchen")
    settings = acme.git("show", "main:registry.toml")
    assert all(word in settings for word in ("# Keep me.", f"{CANARY} was wrong", "Too salty"))
    assert acme.git("show", "main:kitchen/soup/SKILL.md").endswith("Good.")
    cook.run("sync")
    assert cook.body("soup") == "Good."
    assert "Too salty" in cook.run("install", "--frozen", code=1).err
    guest = person("guest", token=acme.new_token("guest"))
    assert "needs an owner" in guest.run("yank", "soup@r1", "--reason", "No", code=1).err
    refused = cook.run("access", "grant", email("cook"), "reader", "--folder", VAULT, code=1)
    assert "on which you have no role" in refused.err
    cook.run("yank", "soup@r2", "--undo")
    assert "Too salty" not in acme.git("show", "main:registry.toml")
    assert acme.git("show", "main:kitchen/soup/SKILL.md").endswith("Bad.")
    assert CANARY.encode() not in everything_on(cook)


def test_a_conflict_with_what_is_hidden_is_refused_without_naming_it(acme, person):
    acme.add("open/leaned-on")
    acme.commit({f"{VAULT}/leaner/SKILL.md": requiring("leaner", "leaned-on")})
    acme.commit({f"open/squatter/{CANARY}.txt": "Not a skill."})
    acme.add("open/linked-to")
    link = {f"{VAULT}/linking/notes.md": Path("../../open/linked-to/SKILL.md")}
    acme.commit(link | {f"{VAULT}/linking/SKILL.md": skill_md("linking")})
    ann, tip = person("ann"), acme.git("rev-parse", "main")
    for command, cause in (
        (("publish", ann.skill("ledger"), "--folder", "open"), "the name ledger is not available"),
        (("publish", ann.skill("spy"), "--folder", "elsewhere"), "you have no role in elsewhere/"),
        (("publish", ann.skill("squatter"), "--folder", "open"), "open/squatter is not available"),
        (("unpublish", "leaned-on"), "needed in a folder that you cannot see"),
        (("rename", "linked-to", "other"), "needed in a folder that you cannot see"),
        (("rename", "twin", "other"), "a skill that you cannot see"),
        (("yank", "twin@r1", "--reason", "No"), "a folder that you cannot see"),
    ):
        said = ann.run(*command, code=1).err
        assert cause in said and CANARY not in said
    assert acme.git("rev-parse", "main") == tip


def file(data, kind="file"):
    return {"kind": kind, "data": base64.b64encode(data.encode()).decode()}


MAIN = {"SKILL.md": file(skill_md("forged"))}
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"


@pytest.mark.parametrize(
    "change",
    [
        {"skills": {"open/forged": MAIN | {"x": file(f"../../{VAULT}/ledger/SKILL.md", "link")}}},
        {"skills": {"open/forged": MAIN | {"x": file("1" * 40, "folder")}}},
        {"skills": {"open/forged": MAIN | {"../x": file("x")}}},
        {"skills": {"open/forged": MAIN | {"x.bin": file(POINTER)}}},
        {"skills": {"open/forged": MAIN}, "large_files": {f"{VAULT}/x": "eA=="}},
        {"skills": {"open/forged": {"README.md": file("No skill.")}}},
        {"skills": {"open/forged": {}}},
        {"skills": {"open/forged": "1" * 40}},
        {"skills": {f"open/../{VAULT}/ledger": None}},
        {"skills": {"open": None}},
        {"skills": {"": MAIN}},
        {"settings": base64.b64encode(b'delegates = ["ann@example.com"]').decode()},
        {"settings": "not Base64"},
        {"after": "\udce9"},
    ],
)
def test_a_change_that_no_honest_client_sends_is_refused(acme, change):
    tip = acme.git("rev-parse", "main")
    answer = acme.ask("ann", "changes", parent=tip, message="Forged\n", **change)
    assert answer.status == 400 and answer.json["error"]["type"] != "PushRaced"
    assert CANARY not in answer.text or CANARY in str(change)
    assert acme.git("rev-parse", "main") == tip


def test_a_change_of_nothing_makes_no_commit(acme):
    tip = acme.git("rev-parse", "main")
    assert acme.ask("reader", "changes", parent=tip, message="Graffiti\n").json["commit"] is None
    assert acme.git("rev-parse", "main") == tip


def test_outcomes_are_counted_once_for_everyone(acme, person, proxy, tmp_path):
    acme.add("open/counted")
    ann, reader = person("ann", url=proxy.url), person("reader")
    ann.run("outcome", "counted", "--success")
    proxy.lose_once("outcomes/updates")
    ann.run("outcome", "counted", "--fail", "--push")
    reader.run("outcome", "counted", "--success", "--push")
    assert email("ann") in acme.git("for-each-ref", "refs/skillsync/outcomes/")
    for machine in (ann, reader, acme.with_git(tmp_path / "git")):
        counts = machine.json("stats", "counted")[0]
        assert (counts["uses"], counts["successes"]) == (3, 2)
    theirs = {f"refs/skillsync/outcomes/{email('bob')}/{'0' * 16}": {"data": ""}}
    assert (
        acme.ask("ann", "outcomes/updates", updates=theirs).json["error"]["type"] == "PushRefused"
    )


def test_damaged_settings_are_not_quoted_and_stop_every_change(acme, person):
    ann, sound = person("ann"), acme.git("show", "main:registry.toml") + "\n"
    acme.commit({"registry.toml": sound + grant(f"group:{CANARY}-x", "reader", VAULT)}, wait=False)
    try:
        said = ann.run("publish", ann.skill("blocked"), "--folder", "open", code=1).err
    finally:
        acme.commit({"registry.toml": sound})
        eventually(lambda: acme.server.request("/healthz").json["status"] == "ok")
    assert "registry.toml cannot be read" in said and CANARY not in said
