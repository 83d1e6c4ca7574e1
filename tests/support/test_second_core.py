"""A child that works ahead only ever saves time. Each test has an interpreter of one thread."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing is forked here"
)

START = """
import os, sys, threading, time
from pathlib import Path
from skillsync.support import locks
from skillsync.support.second_core import Ahead, stop_all

def awaited(ahead, key):
    while (value := ahead.take(key)) is None:
        time.sleep(0.005)
    return value

def pid_then_for_ever():
    yield "pid", os.getpid()
    while True:
        time.sleep(0.01)
        yield "more", 1
"""


def printed(program, *arguments):
    command = [sys.executable, "-c", START + textwrap.dedent(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert done.stderr == ""
    return done.stdout.split()


def test_results_come_in_any_order_once_each_and_a_failure_is_silent():
    program = """
        def work():
            yield "a", b"x" * 3_000_000
            yield "b", os.getpid()
            raise ValueError("the parent meets this itself")

        ahead = Ahead(work)
        print(awaited(ahead, "b") != os.getpid(), len(ahead.take("a")), ahead.take("a"))
    """
    assert printed(program) == ["True", "3000000", "None"]


def test_nothing_is_forked_beside_another_thread():
    program = """
        threading.Thread(target=time.sleep, args=[5], daemon=True).start()
        ahead = Ahead(pid_then_for_ever)
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("childless", ahead.take("pid"))
    """
    assert printed(program) == ["childless", "None"]


def test_the_child_holds_no_released_lock_and_can_be_ended(tmp_path):
    program = """
        lock = Path(sys.argv[1], "lock")
        with locks.holding(lock, "it"):
            ahead = Ahead(pid_then_for_ever)
        child = Path(f"/proc/{awaited(ahead, 'pid')}")
        print(locks.is_held(lock), child.exists())
        stop_all()
        print(child.exists())
    """
    assert printed(program, tmp_path) == ["False", "True", "False"]


def test_the_child_of_a_parent_that_exits_abruptly_stops_and_so_closes_its_output():
    program = """
        ahead = Ahead(pid_then_for_ever)
        print(awaited(ahead, "more"), flush=True)
        os._exit(0)
    """
    assert printed(program) == ["1"]
