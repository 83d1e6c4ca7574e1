"""The files that people keep: their edits survive, and damage is an error."""

import json
import os
import shutil
import tomllib
from unittest import mock

import jsonschema
import pytest

from skillsync.git.source import Source
from skillsync.registry.forks import record
from skillsync.registry.remote import credentials
from skillsync.skill import stamp
from tests.evals.kit import case, evals, evaluate
from tests.harness import MARKER, ROOT, skill_md, write
from tests.server.gateway.office import counted, pinned, taught


@pytest.fixture
def files(ann, team):
    ann.publish("a", version="1.0")
    ann.publish("b")
    ann.run("install", "--all")
    ann.run("install", "a@r1")
    return {
        "manifest": ann.project / "skillsync.toml",
        "lock": ann.project / "skillsync.lock",
        "marker": ann.installed("a") / MARKER,
        "config": ann.config / "config.toml",
        "workspace": first_in(ann.data / "workspaces"),
    }


def first_in(folder):
    """Return the first entry by name. A dot-file is a temporary one, still being written."""
    return min(folder.glob("[!.]*"))


def load(path):
    return (json.loads if path.suffix == ".json" else tomllib.loads)(path.read_text())


def test_every_written_file_fits_its_schema(ann, files, tmp_path):
    write(ann.installed("b"), {"SKILL.md": "edit"})
    ann.run("uninstall", "b")
    ann.run("publish", ann.home / "work/a", "--request-id", "idle")
    ann.run("registry", "move", "team", moved := tmp_path / "moved.git")
    ann.run("yank", "b@r1", "--reason", "Wrong")
    write(ann.home, {"registry.toml": ann.git("show", "HEAD:registry.toml", cwd=moved)})
    ann.publish("c")
    ann.run("apply", "c")
    ann.run("outcome", "c", "--success")
    ann.run("sync")
    ref = ann.git("for-each-ref", "--format=%(refname)", "refs/skillsync", cwd=moved)
    write(ann.home, {"outcomes.json": ann.git("show", f"{ref}:outcomes.json", cwd=moved)})
    files |= {"outcomes": ann.home / "outcomes.json", "ledger": first_in(ann.data / "outcomes")}
    ann.run("edit", "a")
    with ann.daemon():
        shutil.copy(ann.data / "daemon/status.json", ann.home)
    loaded = {"cwd": str(ann.project), "tool_input": {"skill": "a"}}
    ann.feed(json.dumps(loaded).encode(), "skill-loaded", "--agent", "claude")
    files["load"] = first_in(ann.data / "loads").rename(ann.home / "load.json")
    files |= {"registry": ann.home / "registry.toml", "daemon": ann.home / "status.json"}
    files |= {"yanks": first_in(ann.data / "yanks"), "source": first_in(ann.data / "sources")}
    files["rescue"] = first_in(ann.data / "rescues") / "rescue.json"
    files["published"] = first_in(ann.data / "published")
    ann.run("setup", "codex")
    files["setup"] = ann.home / ".agents/skills/skillsync/.skillsync-setup.json"
    files["tokens"] = ann.data / "tokens.json"
    for more in ([], ["--expires", "1d", "--agent", "helper"]):
        ann.run("token", "create", "bob@example.com", *more)
    files["skill"] = ROOT / "example-repo/skills/flaky-tests/skill.toml"
    files["agent"] = ROOT / "example-repo/agents/on-call/agent.toml"
    ann.run("agent", "seed", "a", "--soul", files["agent"].with_name("SOUL.md"))
    ann.run("agent", "remember", "a", "A fact")
    ann.run("agent", "heartbeat", "a", "--status", "degraded")
    for name in ("profile", "observations", "heartbeat"):
        files[name] = ann.home / f"{name}.json"
        files[name].write_text(ann.git("show", f"skillsync/agents:agents/a/{name}.json", cwd=moved))
    files["completions"] = counted(ann, moved)
    files["lessons"] = taught(ann, moved)
    files["conversation"] = pinned(ann, moved)
    files["download"] = ann.home / "download.json"
    files["download"].write_bytes(stamp.render("a", 1, "0" * 40).data)
    files["fork"] = ann.home / "fork.json"
    fork = record.ForkRecord("a", Source("/kit"), "a", "a", "0" * 40, "0" * 40, "0" * 64)
    files["fork"].write_bytes(record.render(fork).data)
    write(ann.installed("a"), {"SKILL.md": skill_md("a", "Proposed.")})
    [outcome] = ann.json("publish", "a", "--propose")
    ann.run("proposals", "reject", outcome["proposal"]["id"], "-m", "No")
    ref = ann.git("for-each-ref", "--format=%(refname)", "refs/skillsync/rejected", cwd=moved)
    write(ann.home, {"rejection.json": ann.git("show", f"{ref}:rejection.json", cwd=moved)})
    files |= {"rejection": ann.home / "rejection.json", "proposed": first_in(ann.data / "proposed")}
    with (
        mock.patch.dict(os.environ, ann.env),
        mock.patch("keyring.set_password", side_effect=OSError),
    ):
        credentials.save("https://skills.example.test", credentials.Credential("sksy_x", "2030"))
        files["credentials"] = credentials.path()
    evaluate(ann, ann.skill("tried", files=evals([case("alpha")])))
    files["run"] = min(ann.data.glob("evals/tried/*/*/1/run.json"))
    files["eval"] = first_in(first_in(ann.data / "eval-results"))
    schemas = {path.name.split(".")[0]: load(path) for path in (ROOT / "schemas").iterdir()}
    assert schemas.keys() == files.keys()
    for name, path in files.items():
        jsonschema.validate(load(path), schemas[name])
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(load(path) | {"format": 3}, schemas[name])


def test_damaged_and_newer_files_are_errors_and_are_left_as_they_are(ann, files):
    write(ann.installed("a"), {"SKILL.md": "an edit, so that the marker matters"})
    for path in files.values():
        original = path.read_text()
        newer = '{"format": 3}' if path.suffix == ".json" else "format = 3\n"
        conflict = f"<<<<<<< ours\n{original}=======\n>>>>>>> theirs\n"
        for content, cause in ((newer, "upgrade skillsync"), (conflict, "conflict markers")):
            write(path.parent, {path.name: content})
            said = ann.run("install", *["--frozen"] * (path == files["lock"]), code=1).err
            assert cause in said and path.name in said and path.read_text() == content
        write(path.parent, {path.name: original})
    files["lock"].write_text("")
    assert "`format` is missing" in ann.run("install", code=1).err


def test_comments_line_ends_and_unknown_keys_survive(ann, team):
    ann.publish("a")
    ann.publish("b")
    written = (
        '# Ours\r\nfuture = 1\r\ntargets = [\r\n  "claude",  # why\r\n]\r\n\r\n'
        f'[registries]\r\nteam = "{team}"\r\n\r\n[skills]\r\na = {{ note = "x" }}  # keep me\r\n'
    )
    manifest, lock = ann.project / "skillsync.toml", ann.project / "skillsync.lock"
    manifest.write_bytes(written.encode("utf-8-sig"))
    ann.run("install")
    lock.write_text("top = { a = [1] }\n" + lock.read_text() + "later = true\n")
    ann.run("install", "b")
    assert manifest.read_bytes().decode("utf-8-sig") == written + 'b = "*"\r\n'
    ann.publish("a", "two")
    ann.run("update")
    assert load(lock)["format"] == 1
    assert load(lock)["top"] == {"a": [1]} and ann.locked()["a"]["later"] is True


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('targets = "claude"', "`targets` must be a list"),
        ('[skills]\na = "*"', "needs a registry"),
        ('[registries]\nx = "--upload-pack=y"', "`registries.x` is wrong"),
        ('[registries]\nx = "./x"\n[skills]\na = 1.2', "`skills.a` must be text"),
    ],
)
def test_a_wrong_value_is_named(ann, content, cause):
    write(ann.project, {"skillsync.toml": content})
    assert cause in ann.run("install", code=1).err
