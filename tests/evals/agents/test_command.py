"""A shell command as the agent."""

import threading
from threading import Event

import pytest

from skillsync.evals.agents import choosing
from skillsync.support.errors import UsageError
from tests.harness import write


def ask(text, project, prompt="", seconds=30, stop=None):
    return choosing.command(text, None).ask(prompt, project, seconds, stop or Event())


def test_the_prompt_arrives_exactly_and_the_output_is_the_answer(project):
    prompt = "-n 'é' $HOME\r\n" * 20_000
    reply = ask("cat; echo aside >&2", project, prompt)
    assert (reply.answer, reply.error, reply.loads) == (prompt, None, None)
    assert reply.transcript.endswith("aside\n")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("echo no; echo quota >&2; echo spent >&2; exit 3", "failed with exit code 3: quota spent"),
        ("kill -9 $$", "was ended by signal 9"),
        ("cat /dev/zero", "printed more than 16 MiB"),
        ('mkdir "$SKILLSYNC_EVAL_LOADS"', "left something other than text"),
        (r'printf "\377" >"$SKILLSYNC_EVAL_LOADS"', "left something other than text"),
    ],
)
def test_a_bad_ending_is_an_error(project, text, error):
    assert ask(text, project).error.startswith(error)


def test_a_time_out_keeps_the_output_so_far(project):
    reply = ask("echo begun; sleep 60", project, seconds=0.5)
    assert (reply.error, reply.transcript) == ("reached the --timeout of 0.5 s", "begun\n")


@pytest.mark.parametrize("text", ["sleep 60", "exec <&- >&- 2>&-; sleep 60"])
def test_another_thread_can_stop_it(project, text):
    stop = Event()
    threading.Timer(0.1, stop.set).start()
    assert ask(text, project, stop=stop).error == "was interrupted"


@pytest.mark.parametrize(("lines", "loads"), [("", ()), (r"b\r\n\n a\n", ("b", "a"))])
def test_it_may_name_its_loads(project, lines, loads):
    assert ask(f'printf "{lines}" >"$SKILLSYNC_EVAL_LOADS"', project).loads == loads


@pytest.mark.parametrize("text", ["'./my agent' x", r"KEY='a b' bin/../my\ agent x|cat"])
def test_a_program_in_the_starting_folder_is_found(home, project, text):
    write(home / "start", {"my agent": '#!/bin/sh\necho "$1 $PWD"\n', "bin/other": ""})
    assert ask(text, project).answer == f"x {project}\n"


def test_a_failure_names_a_file_that_is_only_in_the_starting_folder(home, project):
    write(home / "start", {"agent.sh": "echo hello", "both.txt": ""})
    write(project, {"both.txt": ""})
    error = ask("cat both.txt; sh agent.sh", project).error
    assert error.endswith(f"so agent.sh needs an absolute path: {home}/start/agent.sh")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("/opt/bin/llm --key secret", "llm"),
        ("KEY='a secret' OTHER=$(cat my secret) llm|cat", "llm"),
        ("KEY=secret; llm", "llm"),
        ("KEY=${KEY:-a secret} llm", "llm"),
        ('"$(cat secret)" run', "command"),
    ],
)
def test_its_name_is_only_that_of_the_program(home, text, name):
    assert choosing.command(text, None).name == name


@pytest.mark.parametrize("text", ["", " ", "KEY=value"])
def test_a_command_needs_a_program(home, text):
    with pytest.raises(UsageError, match="names no program"):
        choosing.command(text, None)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("./agent log", True),
        ("sh -e ~/start/agent log", True),
        ("sh agent >>log", True),
        ("cat | timeout 9 sh ~/start/agent log", True),
        ("tee -a agent", False),
        ("cat >>agent", False),
    ],
)
def test_the_fingerprint_follows_scripts_but_not_logs(home, text, counts):
    write(home / "start", {"agent": "#!/bin/sh\n", "log": ""})
    first = choosing.command(text, None).fingerprint()
    assert first != choosing.command(text, "large").fingerprint()
    assert first != choosing.command(f"{text} more", None).fingerprint()
    write(home / "start", {"log": "one run"})
    assert choosing.command(text, None).fingerprint() == first
    write(home / "start", {"agent": "#!/bin/sh\necho"})
    assert (choosing.command(text, None).fingerprint() != first) == counts
