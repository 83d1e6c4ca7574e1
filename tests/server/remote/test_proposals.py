"""Proposals from the command line, through the server."""

from tests.harness import eventually, skill_md, write
from tests.registry.roles.world import author, email, grant
from tests.server.company import CANARY, VAULT
from tests.server.remote.team import everything_on


def propose(machine, name, body, *more):
    machine.run("publish", machine.skill(name, body), "--propose", *more)
    return next(one["id"] for one in machine.json("proposals", "list") if name in one["id"])


def test_a_reader_proposes_and_an_editor_accepts(acme, person, proxy):
    reader, ann, root = (
        person("reader", url=proxy.url),
        person("ann", url=proxy.url),
        person("root"),
    )
    propose(root, f"{CANARY}-idea", "Secret.", "--folder", VAULT)
    proxy.lose_once("changes")
    id = propose(reader, "idea", "Bright.", "--folder", "open")
    listed = [one for one in ann.json("proposals", "list") if "idea" in one["id"]]
    assert [(one["author"], one["skills"]) for one in listed] == [(author("reader"), ["open/idea"])]
    shown = ann.run("proposals", "show", "publish-idea").out
    assert "+Bright." in shown and "Accepting needs an editor of open/idea/" in shown
    assert "needs an editor" in reader.run("proposals", "accept", id, code=1).err
    ann.run("proposals", "accept", id, "--dry-run")
    assert id in acme.git("branch")
    proxy.lose_once("proposals/accept")
    ann.run("proposals", "accept", id)
    assert ann.json("log", "idea")[0]["author"] == author("reader")
    assert id not in acme.git("branch")
    assert CANARY.encode() not in everything_on(ann)


def test_the_author_of_a_rejected_edit_is_told_why_and_keeps_the_work(acme, person, proxy):
    acme.add("open/argued")
    reader, ann = person("reader"), person("ann", url=proxy.url)
    reader.run("install", "argued")
    reader.run("edit", "argued")
    write(reader.installed("argued"), {"SKILL.md": skill_md("argued", "Mine.")})
    reader.run("publish", "argued", "--propose")
    reader.run("sync")
    assert reader.body("argued") == "Mine."
    proxy.lose_once("proposals/reject")
    ann.run("proposals", "reject", "argued", "-m", "Not like that")
    eventually(lambda: "Not like that" in reader.run("sync").err)
    assert reader.body("argued") == "thing."
    assert "Not like that" in reader.run("proposals", "list").out
    assert "+Mine." in reader.run("proposals", "show", "argued").out
    reader.run("proposals", "restore", "argued", "again")
    assert (reader.project / "again/argued/SKILL.md").read_text().endswith("Mine.\n")
    assert person("nobody").json("proposals", "list", "--rejected") == []


def test_the_owners_of_a_folder_review_each_others_yanks_and_grants(acme, person):
    acme.add("bakery/bread")
    acme.set_policy("".join(grant(email(who), "owner", "bakery") for who in ("baker", "miller")))
    baker, miller = (person(who, token=acme.new_token(who)) for who in ("baker", "miller"))
    baker.run("yank", "bread@r1", "--reason", "Stale", "--propose")
    [listed] = baker.json("proposals", "list")
    shown = miller.run("proposals", "show", listed["id"]).out
    assert '+reason = "Stale"' in shown and CANARY not in shown
    assert "Stale" not in person("reader").run("proposals", "list").out
    miller.run("proposals", "accept", listed["id"])
    assert "Stale" in miller.run("install", "bread", code=1).err
