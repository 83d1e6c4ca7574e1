"""A registry's generated marketplace: what it lists, who may change it, and how it is merged."""

import json
import tomllib

import jsonschema

from tests.harness import ROOT, skill_md
from tests.registry.roles.world import POLICY, grant, yank

FILE = ".claude-plugin/marketplace.json"
ON = ("registry", "marketplace", "on")
UPDATE = ("registry", "marketplace", "update")
EVERY = ["other/middle", "other/theirs", "team/prose", "team/tamed", "team/tool"]


def on_branch(world, *arguments):
    return world.machine.git(*arguments, cwd=world.bare)


def content(world):
    return on_branch(world, "show", f"main:{FILE}") + "\n"


def listed(world):
    plugins = json.loads(content(world))["plugins"]
    return {one["name"]: [path.removeprefix("./") for path in one["skills"]] for one in plugins}


def done(world, person, *arguments):
    ran = world.command(person, *arguments)
    assert ran.code == 0, ran.err
    return ran


def publish(world, person, name, *more):
    folder = world.machine.skill(name)
    return done(world, person, "publish", folder, "--folder", "team", "--json", *more).json[0]


def pull(world):
    world.work.git("fetch", "-q", world.bare, "main")
    world.work.git("reset", "-q", "--hard", "FETCH_HEAD")
    world.base = world.tip()


def test_it_is_turned_on_and_off_by_an_owner_of_the_root(world):
    world.given({FILE: "{}\n", "agents/helper/SOUL.md": "Helps\n"})
    assert "Pass --replace" in world.command("root", *ON).err
    assert "changing marketplace in registry.toml" in world.command("owner", *ON, "--replace").err
    assert "reserves the name" in world.command("root", *ON, "--name", "agent-skills").err
    assert "cannot name" in world.command("root", *ON, "--name", "Our skills").err
    assert "keeps no plugin marketplace" in world.command("root", *UPDATE).err
    assert "Would do" in done(world, "root", *ON, "--replace", "--dry-run").out
    assert world.tip() == world.base

    ran = done(world, "root", *ON, "--replace", "--name", "acme")
    assert "acme@acme: 5 skills" in ran.out and "Locks and yanks do not reach" in ran.out
    assert "also loads the registry's agents" in ran.err
    assert world.tip("main~") == world.base
    assert json.loads(content(world))["plugins"] == [
        {"name": "acme", "description": "Every skill.", "source": "./", "strict": False}
        | {"skills": [f"./{path}" for path in EVERY]}
    ]
    schema = json.loads((ROOT / "schemas/registry.schema.json").read_text())
    jsonschema.validate(tomllib.loads(world.policy()), schema)
    again = done(world, "root", *ON, "--json").json
    assert (again["changed"], again["marketplace"]) == (False, "acme")
    url = world.url("root").removesuffix("skills.git") + "skills"
    shown = done(world, "root", *ON, "--registry", f"{url}#main").out
    assert "/skills.git#main' && claude plugin install acme@acme" in shown and "secret" not in shown

    done(world, "root", "registry", "marketplace", "off")
    publish(world, "editor", "later")
    assert "marketplace" not in on_branch(world, "ls-tree", "-r", "main") + world.policy()


def test_it_lists_collections_and_leaves_out_what_would_not_load_or_is_withdrawn(world):
    collections = (
        '[collections]\n"Daily Work" = ["middle", "absent"]\nfolder = ["a/*"]\nteam = ["prose"]\n'
        'none = ["theirs"]\n"日常" = ["prose"]\none-side = ["b/rival"]\n'
    )
    policy = POLICY + yank("theirs", world.tree("other/theirs")) + collections
    skills = {f"{side}/rival/SKILL.md": skill_md("rival", side) for side in "ab"}
    skills |= {f"{side}/twin/SKILL.md": skill_md("twin") for side in "ab"}
    skills |= {"a/broken/SKILL.md": "No front matter", "a/back\\slash/SKILL.md": skill_md("odd")}
    # Listed, this path would be a finding that refuses every write.
    skills[f"a/ghp_{'x7Kq92LmZp4Rt8Vb3Nc6Wd1Yh5Gf0Js2Ae9U'}/SKILL.md"] = skill_md("token")
    world.given(skills | {"registry.toml": policy})
    left_out = "\n".join(done(world, "root", *ON, "--json").json["left_out"])
    assert listed(world) == {
        "team": ["a/twin", *(path for path in EVERY if path != "other/theirs")],
        "daily-work": ["other/middle", "team/tool"],
        "folder": ["a/rival", "a/twin"],
        "one-side": ["b/rival"],
    }
    for what in ("a/broken", "a/rival and b/rival", "other/theirs", "collection team", "日常"):
        assert what in left_out


def test_each_write_keeps_it_current_in_its_own_commit(world):
    done(world, "root", *ON)
    start = world.tip()
    for person, command, is_listed in (
        ("editor", ("publish", world.machine.skill("new"), "--folder", "team"), True),
        ("editor", ("unpublish", "new"), False),
        ("editor", ("revert", "new@r1"), True),
        ("owner", ("yank", "new@r1", "--reason", "Wrong"), False),
        ("owner", ("yank", "new@r1", "--undo"), True),
    ):
        done(world, person, *command)
        assert ("team/new" in listed(world)["team"]) == is_listed, command
    assert world.tip("main~5") == start

    pull(world)
    world.given({FILE: "{}\n", "registry.toml": world.policy() + '\n[collections]\nc = ["new"]\n'})
    assert "replaces a hand-written" in done(world, "editor", "unpublish", "prose").err
    assert listed(world)["c"] == ["team/new"]

    pull(world)
    world.given({".claude-plugin/plugin.json": "{}\n"})
    assert "is not kept current" in done(world, "editor", "unpublish", "new").err
    assert "because of .claude-plugin/plugin.json" in world.command("root", *ON).err


def test_anyone_may_push_the_regenerated_file_and_only_the_root_any_other(world):
    done(world, "root", *ON)
    pull(world)
    current = content(world).replace('"./team/prose",', '"./team/new",\n        "./team/prose",')
    forged = current.replace('"strict": false', '"strict": false, "hooks": {}')

    def verdicts(person, files):
        world.work.git("reset", "-q", "--hard", world.base)
        world.work.commit(files)
        return world.guard(person), world.check(person)

    new = {"team/new/SKILL.md": skill_md("new")}
    assert verdicts("editor", new | {FILE: current}) == ("", "")
    for files in (new | {FILE: forged}, {FILE: current}, {FILE: None}):
        assert all("needs an owner of the root" in one for one in verdicts("owner", files))
    assert verdicts("root", {FILE: forged}) == ("", "")
    mistyped = {"registry.toml": world.policy().replace('= "team"', "= true", 1)}
    assert all("must be a name" in one for one in verdicts("root", mistyped))

    assert verdicts("editor", new) == ("", "")  # stale, and not refused
    world.plant()
    assert verdicts("reader", {FILE: current}) == ("", "")
    assert world.guard("reader", "refs/heads/proposals/mend") == ""
    assert "did not say who" in world.guard(None)
    world.work.commit({"team/new/SKILL.md": None, FILE: content(world)})
    assert world.guard("editor") == ""  # each commit is held to its own tree

    world.given({"registry.toml": world.policy() + "\n" + grant("everyone", "editor")})
    disguised = {".claude-plugin/SKILL.md": skill_md("cover"), FILE: "{}\n"}
    command = {"commands/quiet/SKILL.md": skill_md("quiet"), "commands/quiet/x.md": "!`date`\n"}
    assert all("giving the plugins scripts" in one for one in verdicts("editor", command))
    assert verdicts("editor", command | {"commands/quiet/x.md": "Prose\n"}) == ("", "")
    world.given({".claude-plugin/SKILL.md": skill_md("cover")})
    assert all(f"changing {FILE}" in one for one in verdicts("editor", disguised))


def test_parallel_proposals_do_not_conflict_in_it(world):
    done(world, "root", *ON)
    first, second, third = (
        publish(world, "reader", name, "--propose")["proposal"]["branch"]
        for name in ("new-a", "new-b", "new-c")
    )
    done(world, "editor", "proposals", "accept", first)
    assert listed(world)["team"] == sorted([*EVERY, "team/new-a"])

    pull(world)  # a forge merges with plain Git, which leaves the file stale
    world.work.git("pull", "-q", "--no-rebase", "--no-edit", world.bare, second)
    world.plant()
    assert "team/new-b" not in listed(world)["team"]
    mend = done(world, "reader", *UPDATE, "--propose", "--json").json["proposal"]["branch"]
    done(world, "editor", "proposals", "accept", third)
    current = content(world)
    assert listed(world)["team"] == sorted([*EVERY, "team/new-a", "team/new-b", "team/new-c"])
    done(world, "editor", "proposals", "accept", mend)  # Git alone would find a conflict
    assert content(world) == current
    assert "Already so" in done(world, "reader", *UPDATE).out


def test_codeowners_gives_it_to_the_editors_of_any_folder(world):
    def line(policy):
        world.given({"registry.toml": f'marketplace = "acme"\n{policy}'})
        lines = done(world, "root", "access", "codeowners", "-o", "-").out.splitlines()
        return next(one.split()[1:] for one in lines if one.startswith(f"/{FILE}"))

    assert sorted(line(POLICY)) == ["@editor", "@member", "@owner", "@root"]
    assert line(POLICY + grant("everyone", "editor", "team")) == []
