import os
import shutil
import signal

from skillsync.daemon import journal, state
from tests.daemon.helpers import becomes, install, registry, release, scribble
from tests.harness import eventually, finish


def test_one_instance_through_racing_starts_and_a_kill(ann, background):
    racers = [ann.start("daemon", "--interval", 7, "start") for _ in range(3)]
    said = sorted(finish(racer).out for racer in racers)
    first = ann.json("daemon", "status")
    assert first["interval"] == 7
    assert said == [
        f"Started the daemon, as process {first['pid']}\n",
        *[f"The daemon is already running, as process {first['pid']}\n"] * 2,
    ]
    assert "already running" in ann.run("daemon", code=1).err

    os.kill(first["pid"], signal.SIGKILL)
    eventually(lambda: ann.json("daemon", "status", code=None)["pid"] is None)
    assert "Started" in ann.run("daemon", "start").out
    assert ann.run("daemon", "stop").out == "Stopped the daemon\n"
    assert ann.json("daemon", "logs", "-n", 1)[0]["message"] == "stopped"
    assert "not a number" in ann.run("daemon", "--interval", "nan", code=2).err


def test_bare_daemon_ends_on_an_interrupt_or_without_its_lock(ann):
    for end, code in (
        (lambda child: child.send_signal(signal.SIGINT), 130),
        (lambda _: (ann.data / "daemon/lock").unlink(), 1),
    ):
        child = ann.start("daemon")
        try:
            eventually((ann.data / "daemon/status.json").exists)
            end(child)
            assert "started as process" in finish(child, code).err
        finally:
            child.kill()
        shutil.rmtree(ann.data / "daemon")


def test_a_pause_changes_nothing_and_outlasts_a_restart(ann, tmp_path):
    repo = registry(ann, tmp_path / "r", "a")
    install(ann, repo, "a")
    file = ann.installed("a") / "SKILL.md"
    with ann.daemon():
        ann.run("daemon", "pause")
        scribble(file)
        release(repo, "a", "two")
        shown = ann.run("daemon", "status").out
        assert "paused" in shown and "not checked" in shown
    with ann.daemon():
        assert "is paused" in ann.run("daemon", "start").err
        assert ann.body("a") == "scribble"
        ann.run("daemon", "resume")
        becomes(file, "two")
    assert "update a r1 -> r2" in ann.run("daemon", "logs").out


def test_the_log_is_bounded_and_followed_across_rotation(tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLSYNC_DATA_DIR", str(tmp_path))
    state.folder().mkdir()
    log = journal.Journal()
    log.note("https://ann:secret@example.invalid/x \x1b[2J\n100%s")
    assert journal.lines()[0].endswith("example.invalid/x \\x1b[2J\\n100%s")
    assert "secret" not in journal.lines()[0]
    for batch in range(8):
        before = journal.lines()
        for number in range(100):
            log.note(f"{batch}.{number} {'x' * 9000}")
        added = journal.added(before, journal.lines())
        assert [line.split()[1] for line in added] == [f"{batch}.{n}" for n in range(100)]
    assert sum(file.stat().st_size for file in state.folder().iterdir()) <= 2 * journal.MAX_BYTES
