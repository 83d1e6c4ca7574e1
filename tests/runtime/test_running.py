"""Running and composing: what goes in and out, and what a limit or a signal ends."""

import os
import select
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import skillsync
from tests.harness import finish, write
from tests.runtime.kit import publish, python, refused, run, shell

NUMBER = 'type = "object"\nrequired = ["n"]\nproperties.n.type = "integer"\n'
DOUBLE = python("out = dict(n=data['n'] * 2)") + f"[input]\n{NUMBER}[output]\n{NUMBER}"


class Lifeline:
    """A named pipe that a skill's processes hold open, so that its end shows they are all gone."""

    def __init__(self, path):
        os.mkfifo(path)
        self.hold = f"exec 9>{path}; echo >&9;"
        self._end = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._ours = os.open(path, os.O_WRONLY)

    def _next(self):
        assert select.select([self._end], [], [], 30)[0], "a process is still alive"
        return os.read(self._end, 1)

    def wait_until_held(self):
        assert self._next() == b"\n"
        os.close(self._ours)

    def wait_until_dropped(self):
        assert self._next() == b""
        os.close(self._end)


def test_the_command_takes_input_three_ways_and_exports_a_definition(here):
    publish(here, "double", f'tools = ["calculator"]\n{DOUBLE}')
    publish(here, "fourfold", 'steps = ["double@^1", "double@^1"]', "2.1.0")
    write(here.project, {"in.json": '\ufeff{"n": 2}'})
    assert here.run("run", "double", "fourfold", "--input", '{"n": 1}').json == {"n": 8}
    assert here.json("run", "double", "--input", "@~/project/in.json") == {"n": 4}
    with open(here.project / "in.json") as file:
        assert here.run("run", "double", "--input", "-", stdin=file).json == {"n": 4}
    assert "not JSON" in here.run("run", "double", "--input", "{n: 1}", code=1).err
    number = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
    assert here.run("show", "fourfold", "--definition").json == {
        "name": "fourfold",
        "description": "Use for fourfold.",
        "version": "2.1.0",
        "category": None,
        "tools": ["calculator"],
        "steps": ["double@^1", "double@^1"],
        "input_schema": number,
        "output_schema": number,
        "runnable": True,
        "stateful": False,
    }


def test_a_failure_names_the_step_and_the_field_and_a_misfit_runs_nothing(here, caplog):
    ran = here.home / "ran"
    publish(here, "double", DOUBLE)
    publish(here, "echo", 'entry = ["cat"]')
    publish(here, "text", shell(f"touch {ran}; echo '\"\"'") + 'output.type = "string"')
    publish(here, "liar", f'entry = ["cat"]\n[output]\n{NUMBER}')
    publish(here, "other", 'entry = ["cat"]\noutput.properties.m = {}')
    publish(here, "row", 'steps = ["echo", "double"]')
    publish(here, "prose", None)
    for refs, cause in (
        ("double", "the input of double is not valid: `n`: 'x' is not of type 'integer'"),
        ("echo double", "the input of double (step 2 of 2) is not valid: `n`"),
        ("row", "the input of double (step 2 of row) is not valid: `n`"),
        ("liar echo", "the output of liar (step 1 of 2) is not valid: `n`"),
        ("text double", "the output of text cannot fit the input of double"),
        ("text absent", "there is no skill absent"),
        ("text prose", "prose cannot run"),
    ):
        assert cause in refused(run, refs, {"n": "x"})
    assert not ran.exists()
    assert "has a key that is not text" in refused(run, "echo", {1: 2})
    assert "requires `n`" not in caplog.text
    assert skillsync.compose("other", "double").run({"n": 2}) == {"n": 4}
    assert "requires `n`, which the output of other does not list" in caplog.text
    large = {"text": "é$(x)\n" * 300_000}
    assert run("echo echo", large) == large and run("text", large) == ""


def test_a_program_gets_its_arguments_as_written_in_a_folder_of_its_own(here):
    script = '#!/bin/sh\necho x >>own\nprintf \'["%s", "%s", "%s", "%s"]\' "$1" "$(cat own)" '
    script += '"$SKILLSYNC_CALLER_DIR" "$PWD"'
    publish(here, "a", 'entry = ["go", "$HOME; * `id`"]', files={"go": script})
    run("a")
    *seen, folder = run("a")
    assert seen == ["$HOME; * `id`", "x", str(here.project)] and not os.path.exists(folder)


def test_each_way_of_failing_is_told_apart(here):
    publish(here, "a", shell('eval "$(cat | tr -d \\")"'))
    for script, cause in (
        ("echo {}; echo why >&2; exit 3", "a failed with exit code 3: why"),
        ("kill -9 $$", "ended by signal 9"),
        ("echo hello", "what a printed is not JSON: Expecting value (line 1, near 'hello"),
        ("echo NaN", "not a JSON number"),
        ("true", "it is empty"),
        ("yes", "output limit of 16 MiB"),
        ("yes >&2", "output limit of 16 MiB"),
        ("exec >&- 2>&-; sleep 100", "time limit of 0.1 s"),
    ):
        assert cause in refused(run, "a", script, timeout=0.1 if "sleep" in script else None)
    publish(here, "b", 'entry = ["no-such-program"]')
    assert "b cannot start no-such-program" in refused(run, "b")
    assert "cannot be a time limit" in refused(run, "a", timeout=float("nan"))


def test_a_pattern_that_backtracks_is_stopped_in_any_thread(here, monkeypatch):
    slow, endless = 'pattern = "^(é+)+$"\n', "é" * 80 + "!"
    publish(here, "a", f"{shell('cat')}[input]\n{slow}")
    with ThreadPoolExecutor() as threads:
        for call in (run, lambda *args, **options: threads.submit(run, *args, **options).result()):
            said = refused(call, "a", endless, timeout=0.1)
            assert "checking the input of a was stopped at its time limit of 0.1 s" in said
            assert "'é!' does not match" in refused(call, "a", "é!") and call("a", "é") == "é"
    assert signal.getsignal(signal.SIGVTALRM) == signal.SIG_DFL
    monkeypatch.setattr("skillsync.skill.contract.contract._INITIAL_SECONDS", 0.1)
    remembering = f'{shell("cat")}[state]\ninitial = "{endless}"\nschema.{slow}'
    assert "took over 0.1 s" in refused(publish, here, "b", remembering)


def test_no_grandchild_outlives_a_step(here):
    for name, ending, more, cause in (
        ("done", "echo 1", "", None),
        ("loud", "yes", "", "output limit"),
        ("slow", "wait", "timeout = 0.5", "time limit of 0.5 s"),
    ):
        line = Lifeline(here.home / name)
        publish(here, name, shell(f"{line.hold} (trap '' TERM; sleep 100) & {ending}") + more)
        assert cause in refused(run, name) if cause else run(name) == 1
        line.wait_until_held()
        line.wait_until_dropped()
    publish(here, "nap", shell("sleep 100"))
    publish(here, "row", 'steps = ["nap"]\ntimeout = 0.1')
    assert "nap (step 1 of row) was stopped at its time limit of 0." in refused(run, "row")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_ending_skillsync_ends_the_whole_group(here, number):
    line, scratch = Lifeline(here.home / "line"), here.home / "tmp"
    scratch.mkdir()
    publish(here, "a", shell(f"cat >/dev/null; {line.hold} sleep 100 & wait"))
    child = here.start("run", "a", env={"TMPDIR": str(scratch)})
    line.wait_until_held()
    child.send_signal(number)
    finish(child, -number if number == signal.SIGKILL else 130)
    line.wait_until_dropped()
    assert number == signal.SIGKILL or not any(scratch.iterdir())
