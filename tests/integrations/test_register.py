import json
import os
import stat
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsync.integrations import agents, builtin, jsonc, register
from skillsync.skill.package import File
from skillsync.support.errors import Error
from tests.harness import snapshot, write

FILES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "copilot": ".copilot/mcp-config.json",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/opencode.jsonc",
}
HOOKS = ".claude/settings.json"
PLUGIN = ".config/opencode/plugins/skillsync.js"
SHARED = ".agents/skills/skillsync"
SETTINGS = [
    ("claude", '{\n    "big": 1e400,\n    "é": "// no comment"\n}\n'),
    ("claude", '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"db": {"command": "db"}\r\n\t}\r\n}'),
    ("gemini", '// mine\n{ /* a, } */ "mcpServers": {"db": {"url": "http://x/*"} // b\n}}'),
    ("gemini", '{\n  "mcpServers": {\n    // none yet\n  }\n}\n'),
    ("gemini", '{\n  "hooks": {\n    "SessionStart": [{"hooks": []}] // mine\n  }\n}\n'),
    ("copilot", '{\n  // mine\n  "mcpServers": {\n    "db": {"command": "db"}\n  }\n}\n'),
    ("copilot", '{"mcpServers": {}}'),
    ("cursor", '{\n  "mcpServers": {\n    "db": {"command": "db"}\n  }\n}\n'),
    ("opencode", '{\n  "mcp": {\n    "db": {"command": ["a", ",]",],}, // c\n  },\n}\n'),
    ("codex", '# mine\nmodel = "a#b" # c\n\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\n# d\n'),
    ("codex", 'model = "a"\r\n'),
    ("codex", 'mcp_servers.db.command = "db" # dotted\n'),
    ("codex", 'mcp_servers = {db = {command = "db"}} # inline\n'),
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    for key in list(os.environ):
        if key.startswith(("XDG_", "SKILLSYNC_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_")):
            monkeypatch.delenv(key)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SKILLSYNC_DATA_DIR", str(tmp_path / "data"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def setup(name, **options):
    return {change.part: change.action for change in register.run(name, **options)}


def servers(name, path):
    agent = agents.find(name)
    return agent.parse(path.read_text("utf-8-sig")).data[agent.servers]


@pytest.mark.parametrize(("name", "text"), SETTINGS)
def test_settings_survive_byte_for_byte(home, monkeypatch, name, text):
    real = home / "dotfiles/settings"
    write(home, {"dotfiles/settings": text, FILES[name]: real})
    real.chmod(0o640)
    before = snapshot(home)
    assert set(setup(name, dry_run=True).values()) == {"add"}
    assert snapshot(home) == before

    assert set(setup(name).values()) == {"add"}
    assert "skillsync" in servers(name, real)
    before = snapshot(home)
    assert set(setup(name).values()) == {"none"}
    assert snapshot(home) == before

    monkeypatch.setattr(sys, "executable", "/moved/it's here/python")
    assert setup(name)["server"] == "update"
    assert "/moved/it's here/python" in json.dumps(servers(name, real)["skillsync"])
    assert set(setup(name, undo=True).values()) == {"remove"}
    assert real.read_bytes() == text.encode()
    assert (home / FILES[name]).is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert set(setup(name, undo=True).values()) == {"none"}


SPACE = st.sampled_from(["", " ", "\n  ", " // a, }\n", "/* , ] */"])


@given(st.lists(SPACE, min_size=12, max_size=12), st.integers(0, 2), st.booleans())
def test_any_member_can_go_and_come_back(gaps, gone, last_comma):
    gap = iter(gaps)
    members = [f'{next(gap)}"k{n}":{next(gap)}{n}{next(gap)}' for n in range(3)]
    text = "{" + ",".join(members) + "," * last_comma + next(gap) + "}"
    whole = jsonc.Document(text, comments=True, last_commas=last_comma)
    smaller = whole.removing((f"k{gone}",))
    assert smaller.data == {f"k{n}": n for n in range(3) if n != gone}
    assert len(whole.comments) - len(smaller.comments) == ("/" in gaps[gone * 3 + 1])
    again = smaller.adding((f"k{gone}",), gone)
    assert (again.data, again.comments) == (whole.data, smaller.comments)


def test_what_is_written_follows_the_variables(home, monkeypatch):
    monkeypatch.chdir(home)
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "SKILLSYNC_CACHE_DIR"):
        monkeypatch.setenv(variable, variable.lower())
    written = [str(one.path.relative_to(home)) for name in FILES for one in register.run(name)]
    assert sorted(set(written)) == [
        SHARED,
        FILES["copilot"],
        FILES["cursor"],
        FILES["gemini"],
        "claude_config_dir/.claude.json",
        "claude_config_dir/settings.json",
        "claude_config_dir/skills/skillsync",
        "codex_home/config.toml",
        "codex_home/hooks.json",
        "xdg_config_home/opencode/opencode.json",
        "xdg_config_home/opencode/plugins/skillsync.js",
    ]
    file = home / "codex_home/config.toml"
    entry = tomllib.loads(file.read_text())["mcp_servers"]["skillsync"]
    assert [entry["command"], *entry["args"]] == [sys.executable, "-P", "-m", "skillsync", "mcp"]
    assert entry["env"]["SKILLSYNC_CACHE_DIR"] == str(home / "skillsync_cache_dir")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    monkeypatch.setenv("SKILLSYNC_CACHE_DIR", "$cache")
    with pytest.raises(Error, match="would not read the path"):
        setup("gemini")


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("claude", HOOKS, '{"hooks": '),
        ("claude", HOOKS, '{"hooks": {"SessionStart": {}}}'),
        ("claude", HOOKS, '{"hooks": {"SessionStart": [3]}}'),
        ("claude", HOOKS, "{} // Claude Code reads no comments"),
        ("claude", ".claude/skills", "a file"),
        ("claude", None, '{"mcpServers": {}, "mcpServers": {}}'),
        ("claude", None, '{"mcpServers": null}'),
        ("gemini", None, "[]"),
        ("gemini", None, '{"a": 1,}'),
        ("gemini", None, "{} /* never closed"),
        ("gemini", None, b'{"a": "\xff"}'),
        pytest.param("opencode", None, "[" * 100_000, id="deep"),
        ("opencode", None, "{,}"),
        ("opencode", ".config/opencode/plugins", "a file"),
        ("codex", None, "[mcp_servers"),
        ("codex", ".codex/hooks.json", "{"),
        ("codex", None, "mcp_servers = 3"),
        ("codex", f"{SHARED}/.skillsync-setup.json", "{"),
    ],
)
def test_a_damaged_file_changes_nothing(home, name, file, content):
    write(home, {file or FILES[name]: content})
    before = snapshot(home)
    with pytest.raises(Error, match="Nothing was changed") as refused:
        setup(name)
    assert str(home / (file or FILES[name])) in refused.value.message
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("name", "file", "part", "old", "new"),
    [
        ("claude", None, "server", '"mcp"', '"mcp", "--read-only"'),
        ("claude", HOOKS, "hook", '"timeout": 10', '"timeout": 3'),
        ("claude", HOOKS, "hook", '"hooks": [', '"matcher": "startup", "hooks": ['),
        ("codex", None, "server", "args =", "enabled = false\nargs ="),
        ("codex", None, "server", '"mcp"]', '"mcp"] # ask Bob'),
        ("opencode", None, "server", '"command"', '/* ask Bob */ "command"'),
        ("gemini", f"{SHARED}/SKILL.md", "skill", "Search first", "Ask first"),
    ],
)
def test_an_edit_is_kept(home, monkeypatch, name, file, part, old, new):
    write(home, {FILES["opencode"]: "{}"})
    setup(name)
    path = home / (file or FILES[name])
    path.write_text(edited := path.read_text().replace(old, new))
    monkeypatch.setattr(sys, "executable", "/moved/python")
    assert setup(name)[part] == setup(name, undo=True)[part] == "keep"
    assert path.read_text() == edited


def test_the_persons_own_are_kept(home):
    events = {"SessionStart": "session-start"}
    events |= dict.fromkeys(("PostToolUse", "UserPromptExpansion"), "skill-loaded --agent claude")
    hooks = {key: [{"hooks": [{"command": f"skillsync {one}"}]}] for key, one in events.items()}
    theirs = {
        FILES["claude"]: '{"mcpServers": {"skillsync": {"url": "https://skills.example"}}}',
        HOOKS: json.dumps({"hooks": hooks}),
        ".claude/skills/skillsync/SKILL.md": builtin.files()["SKILL.md"].data,
    }
    before = snapshot(write(home, theirs))
    assert {*setup("claude").values(), *setup("claude", undo=True).values()} == {"keep"}
    assert snapshot(home) == before


def test_load_hooks_join_an_earlier_setup_and_an_edited_one_stays(home, monkeypatch):
    def hooks():
        return json.loads((home / HOOKS).read_text())["hooks"]

    def actions(**options):
        return [one.action for one in register.run("claude", **options) if one.part == "load hook"]

    setup("claude")
    theirs = {"matcher": "Skill", "hooks": [{"type": "command", "command": "date"}]}
    earlier = {"SessionStart": hooks()["SessionStart"], "PostToolUse": [theirs]}
    write(home, {HOOKS: json.dumps({"hooks": earlier})})
    assert setup("claude") == {
        "server": "none",
        "hook": "none",
        "skill": "none",
        "load hook": "add",
    }
    kept, ours = hooks()["PostToolUse"]
    assert (kept, ours["matcher"], len(hooks()["UserPromptExpansion"])) == (theirs, "Skill", 1)

    monkeypatch.setattr(sys, "executable", "/moved/python")
    assert actions() == ["update"]
    edited = hooks()
    edited["PostToolUse"][1]["matcher"] = "Skill|Read"
    write(home, {HOOKS: json.dumps({"hooks": edited})})
    assert actions(undo=True) == ["keep", "remove"]
    assert hooks() == {"PostToolUse": edited["PostToolUse"]}


def test_opencodes_plugin_is_ours_until_it_is_edited(home, monkeypatch):
    setup("opencode")
    monkeypatch.setattr(sys, "executable", "/moved/python")
    assert setup("opencode")["load hook"] == "update"
    written = (home / PLUGIN).read_text()
    assert "/moved/python" in written
    setup("opencode", undo=True)
    assert not (home / PLUGIN).parent.exists()

    write(home, {"linked.js": written})
    for own in (f"// mine\n{written}", f"{written}// mine\n", "", home / "linked.js"):
        before = snapshot(write(home, {PLUGIN: own}) / ".config/opencode/plugins")
        assert setup("opencode")["load hook"] == setup("opencode", undo=True)["load hook"] == "keep"
        assert snapshot((home / PLUGIN).parent) == before


def test_codex_and_gemini_get_the_hook_once(home):
    def hook(file):
        [group] = json.loads((home / file).read_text())["hooks"]["SessionStart"]
        return group["hooks"][0]

    setup("codex"), setup("gemini")
    codex, gemini = hook(".codex/hooks.json"), hook(FILES["gemini"])
    assert "--agent codex " in codex["command"] and "--agent gemini " in gemini["command"]
    assert (codex["timeout"], gemini["timeout"]) == (10, 10_000)
    environment = servers("gemini", home / FILES["gemini"])["skillsync"]["env"]
    assert environment["SSH_AUTH_SOCK"] == "$SSH_AUTH_SOCK"
    written = (home / FILES["gemini"]).read_text()
    write(home, {FILES["gemini"]: written.replace("$SSH_AUTH_SOCK", "/tmp/expanded.sock")})
    assert setup("gemini")["server"] == "update"
    assert (home / FILES["gemini"]).read_text() == written

    setup("codex", undo=True)
    inline = '[[hooks.SessionStart]]\nhooks = [{command = "skillsync session-start"}]\n'
    write(home, {FILES["codex"]: inline})
    assert setup("codex")["hook"] == "keep"
    assert json.loads((home / ".codex/hooks.json").read_text()) == {}


def test_what_was_added_later_outlives_undo(home):
    setup("claude"), setup("codex")
    other = {"type": "command", "command": "date"}
    hooks = json.loads((home / HOOKS).read_text())
    hooks["hooks"]["SessionStart"][0]["hooks"].append(other)
    later = "\n# about the next table\n[tui]\n"
    config = (home / FILES["codex"]).read_text() + later
    write(home, {HOOKS: json.dumps(hooks), FILES["codex"]: config, f"{SHARED}/notes": "mine"})
    setup("claude", undo=True), setup("codex", undo=True)
    assert json.loads((home / HOOKS).read_text()) == {
        "hooks": {"SessionStart": [{"hooks": [other]}]}
    }
    assert (home / FILES["codex"]).read_text() == later
    assert os.listdir(home / SHARED) == ["notes"]


def test_opencode_2_and_a_second_file(home):
    write(home, {FILES["opencode"]: '{"mcp": {"servers": {"db": {"type": "local"}}}}'})
    setup("opencode")
    assert list(servers("opencode", home / FILES["opencode"])["servers"]) == ["db", "skillsync"]
    write(home, {".config/opencode/opencode.json": "{}"})
    assert setup("opencode")["server"] == "none"
    assert setup("opencode", undo=True)["server"] == "remove"


def test_the_shared_skill_goes_with_its_last_user(home, monkeypatch):
    (home / SHARED).parent.mkdir(parents=True)
    write(home, {".claude/skills": (home / SHARED).parent})
    with monkeypatch.context() as older:
        older.setenv("CODEX_HOME", str(home / "work"))
        older.setattr(builtin, "files", lambda: {"SKILL.md": File(b"an earlier release's")})
        setup("codex")
    assert [setup(name)["skill"] for name in ("claude", "gemini")] == ["update", "none"]
    assert setup("gemini", undo=True)["skill"] == setup("claude", undo=True)["skill"] == "shared"
    assert (home / SHARED / "SKILL.md").read_bytes() == builtin.files()["SKILL.md"].data
    (home / "work/config.toml").unlink()
    assert setup("opencode", undo=True)["skill"] == "remove"
    assert not (home / SHARED).exists()
    assert (home / ".claude/skills").is_dir()
