"""Which paths in a skill's text count as needed, as dead, or as run."""

import pytest

from skillsync.skill.checks import mentions
from skillsync.skill.package import File

PLUGIN = "${CLAUDE_PLUGIN_ROOT}/scripts/x.sh"


def skill(body, **others):
    files = {"SKILL.md": body, "scripts/x.sh": "", "ref/a b.md": ""} | others
    return {path: File(content.encode()) for path, content in files.items()}


@pytest.mark.parametrize(
    ("body", "needed"),
    [
        ("Follow ../../shared/style.md.", "../../shared/style.md"),
        ("See [it](../b/logo.png#top 'Logo').", "../b/logo.png"),
        ("[it]: ../b/SKILL.md", "../b/SKILL.md"),
        ("Use `../b/assets/x.yaml`", "../b/assets/x.yaml"),
        ("```sh\npython3 ../b/run.py in.txt\n```", "../b/run.py"),
        ('```\nx --with "${CLAUDE_SKILL_DIR}/../b/data"\n```', "../b/data"),
        ("[a](${CLAUDE_SKILL_DIR}/../../shared/a.md)", "../../shared/a.md"),
        (f"1. ```bash\n   {PLUGIN} --fix\n   ```", PLUGIN),
        ('Run `"$CLAUDE_PLUGIN_ROOT"/scripts/x.sh`', PLUGIN),
        ('```js\nimport a from "../scripts/a.js"\n```', None),
        ("```sh\ngit worktree add ../fix\ncp \\\n  ../a.py .\n```", None),
        ("````md\n```\n[a](../a.md)\n```\n````", None),
        ("Import `../lib/impl`, and refuse `../../etc/passwd`.", None),
        ("See ../a/scripts/x.sh and https://a.example/b/../c.md", None),
    ],
)
def test_what_is_needed_from_outside(body, needed):
    found = mentions.outside(skill(body), "a")
    assert [mention.path for mention in found] == ([needed] if needed else [])


def test_only_what_an_agent_is_led_to_is_needed():
    others = {"README.md": "[Licence](../../LICENSE)", "ref/b.md": "../SKILL.md\n../../up.md"}
    files = skill("Read ref/b.md.\n## Related skills\n[c](../c/SKILL.md)", **others)
    found = [(one.file, one.line, one.path, one.is_aside) for one in mentions.outside(files, "a")]
    assert found == [("SKILL.md", 3, "../c/SKILL.md", True), ("ref/b.md", 2, "../up.md", False)]


def test_dead_links():
    sound = "[a](ref/a%20b.md) [a](<ref/a b.md>) [a](ref/) [a](#top) [a](https://a.example/b.md)"
    samples = "[a](url) `[a](b.md)` [a]({name}.md)\n```\n[a](b.md)\n```"
    [found] = mentions.dead_links(skill(f"{sound} {samples}\n![a](ref/gone.png)"))
    assert (found.line, found.path) == (5, "ref/gone.png")


@pytest.mark.parametrize(
    ("body", "is_run"),
    [
        ("Run `scripts/x.sh`.", True),
        ("Try `./scripts/x.sh`, or not.", True),
        ("Use `scripts/x.sh FILE`.", True),
        ('```sh\ncd a && "${CLAUDE_SKILL_DIR}/scripts/x.sh"\n```', True),
        ("Run `bash scripts/x.sh`.", False),
        ("- `scripts/x.sh`: tidies", False),
        ("```\nSKILL.md\nscripts/x.sh   # tidies\n```", False),
    ],
)
def test_a_script_that_is_run_by_its_path_must_be_executable(body, is_run):
    files = skill(body)
    assert bool(mentions.not_executable(files)) == is_run
    assert not mentions.not_executable(files | {"scripts/x.sh": File(b"", executable=True)})
