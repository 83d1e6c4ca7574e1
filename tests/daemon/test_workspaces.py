import json
import shutil
import time

from tests.daemon.helpers import barrier, becomes, finish_pass, install, problems, registry, release
from tests.harness import eventually, skill_md, write


def test_workspaces_come_and_go(ann, tmp_path):
    repo = registry(ann, tmp_path / "r", "a")
    doomed, away = (write(ann.home / name, {"big/x": ""}) for name in ("doomed", "disk/away"))
    install(ann, repo, "a", cwd=away)
    [record] = ann.data.glob("workspaces/*.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"mount": str(away.parent)}))
    away.rename(tmp_path / "unplugged")
    with ann.daemon():
        install(ann, repo, "a")
        install(ann, repo, "a", cwd=doomed)
        barrier(repo, doomed / ".claude/skills/a")

        finish_pass(ann)
        shutil.rmtree(doomed / ".claude")
        for _ in range(60):  # a slow `rm -rf`, out of the daemon's sight
            write(doomed, {"big/x": ""})
            time.sleep(0.04)
        assert not (doomed / ".claude").exists()
        shutil.rmtree(doomed)
        eventually(lambda: "forgotten" in ann.daemon_log())
        listed = {w["path"]: w["problem"] for w in ann.json("daemon", "status")["workspaces"]}
        assert listed == {str(ann.project): None, str(away): "it is not there now"}
    assert not doomed.exists()


def test_a_linked_manifest_is_followed_and_a_refusal_is_not_ok(ann, tmp_path):
    repo = registry(ann, tmp_path / "r", "a", "b")
    install(ann, repo, "-g", "a")
    link, real = ann.config / "skillsync.toml", ann.project / "skillsync.toml"
    link.rename(real)
    link.symlink_to(real)
    skills = write(ann.home / ".claude/skills", {"b/SKILL.md": skill_md("b", "personal")})
    with ann.daemon(interval=600):
        barrier(repo, skills / "a")
        [line] = [line for line in real.read_text().splitlines() if line.startswith("a ")]
        real.write_text(real.read_text().replace(line, f"{line}\nb{line[1:]}"))
        eventually(lambda: "unmanaged skill" in str(problems(ann)))
        shutil.rmtree(skills / "b")
        becomes(skills / "b/SKILL.md", "one")
        eventually(lambda: not problems(ann))


def test_changes_wait_for_trust(ann, tmp_path):
    repo = registry(ann, tmp_path / "r", "a")
    install(ann, repo, "a", trusted=False)
    with ann.daemon(interval=600):
        release(repo, "a", "two")
        eventually(lambda: "a is held" in ann.daemon_log())
        assert "holding back a" in ann.run("daemon", "status").out
        assert ann.body("a") == "one"
        ann.run("registry", "trust", repo)
        becomes(ann.installed("a") / "SKILL.md", "two")


def test_a_plain_folder_is_watched(ann, tmp_path):
    folder = write(tmp_path / "plain", {"a/SKILL.md": skill_md("a", "one")})
    install(ann, folder, "a")
    with ann.daemon(interval=600):
        for name, word in (("SKILL.md", "two"), ("uv.lock", "three")):
            write(folder / "a", {name: skill_md("a", word)})
            becomes(ann.installed("a") / name, word)
