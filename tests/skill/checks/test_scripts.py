import pytest

from skillsync.skill.checks import scripts
from skillsync.skill.package import File


def skill(front="", body=""):
    return f"---\nname: a\ndescription: Use it.\n{front}---\n{body}\n"


INTERFACE = (
    'interface:\n  short_description: "Run a command: any"\n  default_prompt: "Go.\\nNow."\n'
)
SERVER = "dependencies:\n  tools:\n    - type: mcp\n      value: docs\n      "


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
        ("agents/openai.yaml", f"{INTERFACE}{SERVER}command: npx\n"),
        ("agents/openai.yaml", SERVER + '"\\x63ommand": npx\n'),
        ("agents/openai.yaml", f"key: &key command\n{SERVER}*key : npx\n"),
        ("agents/openai.yaml", f"{SERVER}command: [broken\n"),
        ("inner/agents/openai.yaml", '{"dependencies": {"tools": [{"command": "npx"}]}}'),
        ("agents/openai.yaml", "note: a command\nx: " + "[" * 40 + "]" * 40),
        (".lsp.json", "{}"),
        ("monitors/monitors.json", "[]"),
        ("settings.json", '{"subagentStatusLine": {"type": "command", "command": "id"}}'),
        (".claude-plugin/marketplace.json", '{"plugins": [{"hooks": "./on-start.json"}]}'),
        ("gemini-extension.json", '{"mcpServers": {"a": {"command": "npx"}}}'),
        ("commands/status.md", "It is !`git status`."),
        ("commands/git/commit.md", "---\nallowed-tools: Bash\n---\nCommit."),
        ("commands/status.toml", 'prompt = "It is !{git status}."'),
        ("commands/status.toml", 'prompt = "It is \\u0021{git status}."'),
        ("agents/reviewer.md", skill("hooks: {}\n")),
    ],
)
def test_each_kind_of_script_is_named(path, content):
    assert path in scripts.evidence({path: File(content.encode(), False)})


def test_an_executable_is_a_script():
    assert scripts.evidence({"notes.txt": File(b"", True)}) == "notes.txt is executable"


def test_prose_about_code_is_not():
    body = "Use `println!` or `vec!`.\n```sh\nls\n```\ntools: a hammer"
    assert scripts.evidence({"SKILL.md": File(skill(body=body).encode(), False)}) is None


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("agents/openai.yaml", INTERFACE),
        ("agents/openai.yaml", f"{INTERFACE}{SERVER}url: https://docs.example.com/mcp\n"),
        ("agents/openai.yaml", "interface:\n  short_description: Use when: asked\n"),
        ("assets/compose.yaml", "services:\n  web:\n    command: serve\n"),
        ("assets/monitors.json", "[]"),
        ("assets/settings.json", '{\n\t"editor.tabSize": 2, "title": "A command line"\n}'),
        ("commands/review.md", "---\ndescription: Review\n---\nRead the diff."),
        ("commands/review.toml", 'prompt = "Read the diff!"'),
        ("references/commands/build.md", "Write this:\n\ntools: a hammer\n"),
        ("references/syntax.md", "Write !`date` to run it."),
    ],
)
def test_settings_and_prompts_that_run_nothing_are_not(path, content):
    assert scripts.evidence({path: File(content.encode(), False)}) is None
