import io
import os
import sys
from contextlib import chdir
from unittest import mock

import pytest

from skillsync.cli import main
from tests.harness import Ran, Repo


@pytest.fixture
def run(ann, capsys):
    """The real command, in this process, as Ann unless `by` is another machine."""

    def command(*args, by=ann, code=0, stdin=""):
        typed = io.TextIOWrapper(io.BytesIO(stdin.encode()))
        with (
            mock.patch.dict(os.environ, by.env, clear=True),
            mock.patch.object(sys, "stdin", typed),
            chdir(by.project),
        ):
            ended = main.run([*map(str, args)])
        out, err = capsys.readouterr()
        assert ended == code and "a bug in skillsync" not in err, err
        return Ran(ended, out.encode(), err)

    return command


@pytest.fixture
def push(ann, team, tmp_path):
    """Commits files to a branch of the team's registry, with plain Git."""

    def pushing(files, branch="main"):
        work = Repo(tmp_path / "clones" / branch, ann)
        if work.git("ls-remote", team, branch):
            work.git("pull", "-q", team, branch)
        work.commit(files)
        work.git("push", "-q", team, f"HEAD:refs/heads/{branch}")

    return pushing
