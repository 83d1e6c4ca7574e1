import hashlib
import json
from pathlib import Path

from tests.harness import read, skill_md, write

# In the order of JavaScript's localeCompare, which the `skills` tool hashes by.
FILES = {"_x.md": "1", "a-b.md": "2", "a/b.md": "3", "rules.md": "4", "SKILL.md": skill_md("a")}


def test_import_locks_the_revision_that_was_installed_and_rescues_edits(ann, repo):
    repo.commit({f"skills/a/{path}": text for path, text in FILES.items()})
    repo.commit({"skills/a/rules.md": "newer"})
    digest = hashlib.sha256("".join(path + text for path, text in FILES.items()).encode())
    entries = {
        "a": {"source": f"file://{repo}", "sourceType": "git", "computedHash": digest.hexdigest()},
        "from-npm": {"source": "pkg", "sourceType": "node_modules", "computedHash": ""},
    }
    write(ann.installed("a", ".agents"), FILES | {"rules.md": "my edit"})
    link = {".claude/skills/a": Path("../../.agents/skills/a")}
    write(ann.project, link | {"skills-lock.json": json.dumps({"version": 1, "skills": entries})})

    assert "from-npm was not imported" in ann.run("import", code=1).err
    assert ann.locked()["a"]["revision"] == 1
    expected = {path: (text.encode(), False) for path, text in FILES.items()}
    assert read(ann.installed("a")) == read(ann.installed("a", ".agents")) == expected
    assert not ann.installed("a").is_symlink()
    (rescue,) = ann.json("rescue", "list")
    assert Path(rescue["path"], "rules.md").read_text() == "my edit"


def test_import_without_the_file_says_so(ann):
    assert "skills-lock.json" in ann.run("import", code=1).err
