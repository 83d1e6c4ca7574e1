"""Content checks through `publish`, `access allow`, `audit` and `diff`."""

import string

from tests.harness import skill_md

SECRET = string.ascii_letters[8:44]
LEAK = {"notes.md": f"Log in with\nghp_{SECRET}\n"}


def test_a_credential_is_refused_until_an_owner_allows_it(ann, bob, team):
    ann.run("access", "grant", "everyone", "editor")
    folder = bob.skill("deploy", files=LEAK)
    runs = [bob.run("publish", folder, *more, code=1) for more in ([], ["--propose"])]
    runs += [bob.run("audit", folder, code=1), bob.run("audit", folder, "--json", code=1)]
    assert all("notes.md:2 has a GitHub token" in ran.out + ran.err for ran in runs[:3])
    assert not any(SECRET in ran.out + ran.err for ran in runs)
    assert "--propose" not in runs[0].err

    [found] = runs[3].json
    allow = ("access", "allow", found["id"], "--reason", "Revoked")
    assert "owner" in bob.run(*allow, code=1).err
    ann.run(*allow)
    assert ann.author in ann.git("show", "main:registry.toml", cwd=team)
    bob.run("publish", folder)
    assert [row["allowed"] for row in bob.json("audit")] == ["Revoked"]

    bob.skill("deploy", files={"notes.md": f"ghp_{SECRET[::-1]}"})
    assert "notes.md:1" in bob.run("publish", folder, code=1).err


def test_an_untrusted_registry_cannot_allow_its_own_findings(ann, repo):
    repo.commit({"sly/SKILL.md": skill_md("sly", "a\u202eb"), "fine/SKILL.md": skill_md("fine")})
    [found] = ann.json("audit", "--from", repo, code=1)
    assert (found["name"], found["kind"], found["line"]) == ("sly", "hidden", 6)
    repo.commit({"registry.toml": f'[[allowed]]\nfinding = "{found["id"]}"\nreason = "Trust me"\n'})
    assert ann.json("audit", "sly", "--from", repo, code=1) == [found]
    (ann.project / "fine").mkdir()
    assert "Checked 1 skill: 0 findings" in ann.run("audit", "fine", "--from", repo).out


def test_audit_never_passes_what_it_could_not_check(ann, team):
    ann.publish("deploy")
    assert "is not a folder" in ann.run("audit", "./missing", code=1).err
    assert "SKILL.md:6" in ann.run("audit", ann.skill("a", "\u202e") / "SKILL.md", code=1).out
    team.rename(team.with_name("gone"))
    assert str(team) in ann.run("audit", code=1).err
    assert str(team) in ann.run("audit", "deploy", code=1).err


def test_diff_points_out_scripts_tools_and_hidden_text(ann, team):
    ann.publish("deploy")
    granting = skill_md("deploy").replace("name:", "allowed-tools: Bash(rm:*)\nname:")
    files = {"SKILL.md": granting, "run.py": "pass\n", "a.md": "a\u200b\u200b\u200bb\n"}
    ran = ann.run("diff", "deploy", ann.skill("deploy", files=files), "--json")
    assert "run.py" in ran.err and "newly grants the tools Bash(rm:*)" in ran.err
    assert "a.md:1 has a run of zero-width characters" in ran.err
    assert {one["path"] for one in ran.json if one["script"]} == {"SKILL.md", "run.py"}
