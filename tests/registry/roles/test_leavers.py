"""Someone leaves: `access revoke`, and the record of it in `log --roles`."""

import shlex
import tomllib

from skillsync.hosting import tokens
from tests.harness import skill_md
from tests.registry.roles.world import POLICY, author, email, grant

MEMBER = email("member")
SPREAD = (
    POLICY.replace('["robot"]', '["robot", "Member"]')
    .replace(f'"{MEMBER}" =', '"Member@Example.com" =')
    .replace(f'members = ["{MEMBER}"]', 'members = ["MEMBER@example.com"]\nteam = "@acme/writers"')
    + "\n# The loose ends\n"
    + grant("Member@example.com", "owner", "team/loose ends")
    + grant(MEMBER, "editor", "other/theirs")
    + grant("everyone", "reader")
)


def revoke(world, *args, by="root"):
    return world.command(by, "access", "revoke", *args)


def kinds(entries):
    return [entry["kind"] for entry in entries]


def test_a_revoke_is_not_done_while_a_role_is_kept(world):
    refused = revoke(world, "member")
    assert refused.code == 1 and "is an editor of other/, through group:writers" in refused.err
    assert revoke(world, "editor", "--folder", "team").out.startswith("Done")
    world.work.git("pull", "-q", world.bare, "main")
    world.given({"registry.toml": SPREAD})
    kept = revoke(world, "member", "--folder", "team/loose ends", "--dry-run", "--json").json
    assert ([one["who"] for one in kept["kept"]], kept["delegate"]) == (["everyone"], True)
    said = revoke(world, "member").out
    assert "Done" not in said and "through group:writers" in said and "--everything" in said
    alone = revoke(world, "member", "--everything", "--json").json["alone_owned"]
    assert [one["folder"] for one in alone] == ["team/loose ends"]


def test_one_commit_removes_a_person_and_the_rest_is_named(world):
    world.given({"registry.toml": SPREAD, ".github/CODEOWNERS": "/other/ @Member @root\n"})
    world.work.commit({"other/theirs/notes.md": "Mine\n"}, author=author("member"))
    world.machine.git("fetch", "-q", world.work, "HEAD:proposals/notes", cwd=world.bare)
    file = tokens.default_file()
    theirs = [tokens.create(file, MEMBER, agent=agent)[0].id for agent in (None, "helper")]
    other, _ = tokens.create(file, email("reader"))

    plan = revoke(world, "MEMBER@example.com", "--everything", "--dry-run", "--json").json
    assert (world.tip(), len(tokens.list_all(file))) == (world.base, 3)
    assert kinds(plan["removed"]) == ["grant", "grant", "member", "login", "delegate"]
    assert [token["id"] for token in plan["tokens"]] == theirs and plan["complete"]
    left = ["everyone", "codeowners", "proposal", "agent", "tokens", "host", "clones"]
    assert kinds(plan["remaining"]) == left

    done = revoke(world, "member", "--everything")
    assert done.code == 0 and "@acme/writers" in done.out and "proposals show notes" in done.out
    assert (world.tip("main~"), tokens.list_all(file)) == (world.base, [other])
    written = world.policy()
    assert "member" not in written.lower().replace("members", "") and "# The loose" in written
    assert tomllib.loads(written)["delegates"] == ["robot"]

    tip = world.tip()
    again = revoke(world, "member", "--everything", "--json")
    assert (again.code, again.json["changed"], world.tip()) == (0, False, tip)
    assert "codeowners" in kinds(again.json["remaining"]) and not again.err

    (orphan,) = plan["alone_owned"]
    assert orphan["owners"] == [email("owner"), email("root")]
    command = shlex.split(orphan["command"].replace("NEW_OWNER", "editor"))[1:]
    assert "an owner of team/loose ends/" in world.command("root", *command).out


def test_an_owner_of_one_folder_removes_that_part_and_proposes_the_rest(world):
    world.given({"registry.toml": SPREAD})
    part = revoke(world, MEMBER, "--everything", "--json", by="owner")
    assert part.code == 1 and [one["folder"] for one in part.json["removed"]] == ["team/loose ends"]
    assert [one["ask"] for one in part.json["refused"]] == [[email("root")]] * 4
    tip = world.tip()
    assert tip != world.base
    rest = revoke(world, MEMBER, "--everything", "--propose", "--json", by="owner").json
    assert len(rest["removed"]) == 4 and kinds(rest["remaining"])[0] == "review"
    assert world.tip() == tip
    world.command("root", "proposals", "accept", rest["proposal"]["id"])
    (last,) = world.command("root", "log", "--roles", "-n", "1", "--json").json
    assert (last["removed"], last["added"]) == (rest["removed"], [])
    assert [email("owner") in last["author"], email("root") in last["merged_by"]] == [True, True]


def test_what_cannot_be_done_is_never_passed_over(world):
    file = tokens.default_file()
    tokens.create(file, email("root"))
    last = revoke(world, "root", "--everything")
    assert last.code == 1 and "last owner of the root" in last.err and "NEW_OWNER" in last.err
    assert "no tokens file" in revoke(world, "editor", "--everything", "--tokens", "typo").err
    assert revoke(world, "writers", "--everything").code == 2
    assert "never named" in revoke(world, "edtor@example.com", "--everything").err
    assert (world.tip(), len(tokens.list_all(file))) == (world.base, 1)
    file.write_text("{")
    damaged = revoke(world, "editor", "--everything")
    assert damaged.code == 1 and "tokens could not be revoked" in damaged.out
    assert email("editor") not in world.policy() and file.read_text() == "{"


def test_several_inline_grants_go_at_once(world):
    rows = [("editor", "a"), ("root", "."), ("editor", "b"), ("owner", "c")]
    inline = (f'{{who = "{email(who)}", role = "owner", folder = "{at}"}}' for who, at in rows)
    world.given({"registry.toml": f"grants = [{', '.join(inline)}]\n"})
    revoke(world, email("editor"), "--everything")
    assert [one["folder"] for one in tomllib.loads(world.policy())["grants"]] == [".", "c"]


def test_the_log_of_roles_reads_plain_git_and_names_damage(world):
    more = POLICY + grant(email("none"), "editor", "other")
    world.work.commit({"registry.toml": more + "[[grants"}, author=author("reader"))
    world.work.commit({"registry.toml": more}, author=author("owner"))
    world.given({"registry.toml": f"# Only a comment\n{more}"})

    def log(*args):
        return world.command("root", "log", "--roles", *args)

    mended, damaged, first = log("--json").json
    added = {"kind": "grant", "who": email("none"), "role": "editor", "folder": "other"}
    assert (mended["added"], mended["removed"]) == ([added], [])
    assert mended["compared_with"] == first["commit"] and len(first["added"]) == 14
    assert "registry.toml" in damaged["problem"] and damaged["removed"] == []
    assert "none@example.com got the role of editor on other/" in log("theirs").out
    assert "none@example.com got the role" not in log("prose").out
    filtered = log("--author", "ROOT@", "-n", "1", "--json")
    assert filtered.json == [first] and damaged["commit"][:7] in filtered.err
    world.given({"registry.toml": None})
    assert "opened the registry" in log("-n", "1").out


def test_the_log_of_an_author_counts_co_authors_before_the_limit(world):
    helped = "Mend\n\nCo-authored-by: Zoë Li <zoe+ai@example.com>"
    world.work.commit({"team/prose/SKILL.md": skill_md("prose", "Third.")}, helped)
    world.given({"team/tool/SKILL.md": skill_md("tool", "Second.")})

    def log(*args):
        found = world.command("root", "log", "--json", *args).json
        return [(one["name"], one["revision"]) for one in found]

    for pattern in ("ZOË", "zoe+ai@", r"^Zo.*com>$", r"nobody\|Li <"):
        assert log("--author", pattern, "-n", "1") == [("prose", 3)], pattern
    assert log("tool", "--author", "zoe") == log("--author", "[") == []
