"""Saying, at install and in `validate`, that a skill cannot work as it is."""

import shlex

from tests.harness import read, skill_md

KIT = {
    "shared/style.md": "Be brief.",
    "skills/styled/SKILL.md": skill_md("styled", "Follow `../../shared/style.md`."),
    "skills/plugged/SKILL.md": skill_md("plugged", "Run `${CLAUDE_PLUGIN_ROOT}/scripts/x.sh`."),
    "skills/paired/SKILL.md": skill_md("paired", "First read [this](../base/notes.md)."),
    "skills/base/SKILL.md": skill_md("base", "Run `./go.sh`, then see [that](gone.md)."),
    "skills/base/go.sh": "echo",
    "skills/base/notes.md": "Notes",
    "skills/wide/SKILL.md": skill_md("wide").encode("utf-16"),
    "skills/wide/prices.md": "One\nCaf\xe9".encode("cp1252"),
    "skills/wide/setup.ps1": "echo".encode("utf-16"),
}


def test_a_sibling_is_offered_until_it_is_there(ann, repo):
    repo.commit(KIT)
    said = ann.run("install", "--all", "--from", f"{repo}#main:skills/paired").err
    assert "paired (../base/notes.md)" in said
    ann.run(*shlex.split(said.rpartition("`skillsync ")[2].partition("`")[0]))
    assert (ann.installed("paired") / "../base/notes.md").is_file()
    repo.commit({"skills/paired/more.md": "More"})
    updated = ann.run("update")
    assert "Updated paired" in updated.out and "needed" not in updated.err


def test_each_cause_takes_one_line_whatever_the_target(ann, repo):
    many = {f"skills/z{n}/SKILL.md": skill_md(f"z{n}", f"See ../../{n}.md") for n in range(9)}
    repo.commit(KIT | many)
    said = ann.run("install", "--all", "--from", repo, "--target", "windsurf").err
    outside, plugin, encoded = (line for line in said.splitlines() if "author" in line)
    assert "styled (../../shared/style.md), z0 (../../0.md), z1 (../../1.md) and 7 more" in outside
    assert "plugged (${CLAUDE_PLUGIN_ROOT}/scripts/x.sh)" in plugin and "/plugin" in plugin
    assert "not UTF-8 in wide (SKILL.md, prices.md)" in encoded and "paired" not in said
    assert read(ann.installed("wide", ".windsurf")) == read(repo.path / "skills/wide")


def test_validate_tells_the_author(ann, repo):
    needy = "---\ndescription: x\nname: needy\nmetadata:\n  requires: base\n---\n../base/notes.md"
    late = f"<!-- Copyright -->\n\n<!--\nAcme\n-->\n{skill_md('late')}"
    repo.commit(KIT | {"skills/needy/SKILL.md": needy, "skills/late/SKILL.md": late})
    said = ann.run("validate", cwd=repo.path, code=1).out
    for expected in (
        "styled/SKILL.md:6: ../../shared/style.md is outside the skill",
        "scripts/x.sh works only when the skill is installed as a plugin",
        "add base to `metadata.requires`",
        "base/SKILL.md:6: gone.md is a dead link",
        "./go.sh is run here, but is not executable; run `chmod +x skills/base/go.sh`",
        "wide/prices.md:2: this is not UTF-8",
        "late/SKILL.md:1: an HTML comment comes before the front matter",
    ):
        assert expected in said
    assert "needy" not in said and "1 invalid" in said
