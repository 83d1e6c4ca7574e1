import os
import signal

import pytest

from tests.harness import finish, skill_md, write


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["instal"], 2, "install"),
        (["validate", "--nope"], 2, "--nope"),
        (["new", "!!!"], 2, "cannot be a skill's name"),
        (["validate", "missing"], 1, "missing is not a folder"),
        (["validate"], 1, "skillsync new NAME"),
    ],
)
def test_failures_go_to_stderr_with_their_code(ann, args, code, said):
    ran = ann.run(*args, code=code)
    assert said in ran.err and not ran.out


def test_debug_shows_the_traceback(ann):
    child = ann.start("validate", "missing", "--debug")
    assert b"Traceback" in child.communicate()[1] and child.returncode == 1


def test_a_closed_pipe_ends_quietly(ann):
    write(ann.project, {"a/SKILL.md": skill_md("a")})
    reader, writer = os.pipe()
    os.close(reader)
    child = ann.start("validate", stdout=writer)
    os.close(writer)
    assert (child.communicate()[1], child.returncode) == (b"", 1)


@pytest.mark.parametrize("stream", [0, 1, 2])
def test_a_closed_stream_does_no_harm(ann, stream):
    write(ann.project, {"a/SKILL.md": skill_md("a")})
    ran = ann.run("list", "--from", ann.project / "a", preexec_fn=lambda: os.close(stream))
    assert ("Use for a." in ran.out) == (stream != 1)


def test_ctrl_c_exits_130(ann):
    # The report is larger than a pipe holds, so the command is still writing it.
    write(ann.project, {"SKILL.md": "---\ndescription: x\n" + "k: v\n" * 5000 + "---\n"})
    child = ann.start("validate", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.read(child.stdout.fileno(), 1)
    child.send_signal(signal.SIGINT)
    assert finish(child, 130).err.strip() == "error: interrupted"
