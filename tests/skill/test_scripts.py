import pytest

from skillsync.skill import scripts
from skillsync.skill.package import File


def skill(front="", body=""):
    return f"---\nname: a\ndescription: Use it.\n{front}---\n{body}\n"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("Scripts/notes.txt", ""),
        ("lib/tool.PY", ""),
        ("tool", "#!/bin/sh"),
        ("skill.toml", ""),
        (".claude-plugin/plugin.json", "{}"),
        ("SKILL.md", skill("allowed-tools: Bash\n")),
        ("SKILL.md", skill('"hooks": [broken\n')),
        ("SKILL.md", "---\n{name: a, description: b, allowed-tools: Bash}\n---\n"),
        ("SKILL.md", skill(body="Today is !`date`.")),
        ("SKILL.md", skill(body="Run !`date\nid`")),
        ("SKILL.md", skill(body="> ```!\n> date\n> ```")),
        ("inner/SKILL.md", skill("allowed-tools: Bash\n")),
    ],
)
def test_each_kind_of_script_is_named(path, content):
    assert path in scripts.evidence({path: File(content.encode(), False)})


def test_an_executable_is_a_script():
    assert scripts.evidence({"notes.txt": File(b"", True)}) == "notes.txt is executable"


def test_prose_about_code_is_not():
    body = "Use `println!` or `vec!`.\n```sh\nls\n```\ntools: a hammer"
    assert scripts.evidence({"SKILL.md": File(skill(body=body).encode(), False)}) is None
