"""Runs the real command in a fork whose clock, Nth write and polls are the simulation's."""

import os
import signal
import sys
import threading
import time

from tests import launcher

WRITES = {"os.mkdir", "os.link", "os.rename", "os.remove", "os.rmdir", "os.chmod"}
WRITES |= {"subprocess.Popen", "ctypes.call_function"}


def command(arguments, env, skew=0, fatal_write=None, paced=False):
    if skew:
        time.time = lambda real=time.time: real() + skew
        time.time_ns = lambda real=time.time_ns: real() + skew * 10**9
        env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{time.time():.0f} +0000")
    if arguments[0] != "daemon":  # the pauses between tries would be much of a run
        time.sleep = lambda seconds, real=time.sleep: real(seconds / 20)
    if fatal_write:
        _die_at(fatal_write)
    if paced:
        _poll_when_told()
    launcher.command(arguments, env)


def _poll_when_told():
    """Have a server print a line after each poll, and read a letter in place of waiting.

    After an `o`, it has fetched the outcomes too before it prints the line.
    """
    real, is_resting = threading.Event.wait, threading.Event()
    wake_sharer = letter = None

    def rest_from_sharing(event, timeout):
        nonlocal wake_sharer
        wake_sharer = event.set
        is_resting.set()
        return real(event, timeout)

    def rest_from_polling(event, timeout):
        nonlocal letter
        real(is_resting)
        if letter == b"o":
            is_resting.clear()
            wake_sharer()
            real(is_resting)
        os.write(1, b"polled\n")
        return False if (letter := os.read(0, 1)) else real(event)

    def wait(event, timeout=None):
        rests = {"share outcomes": rest_from_sharing, "follow the registry": rest_from_polling}
        is_long = (timeout or 0) >= 3600
        return (rests.get(threading.current_thread().name, real) if is_long else real)(
            event, timeout
        )

    threading.Event.wait = wait


def _die_at(left):
    def count(event, details):
        nonlocal left
        if event in WRITES or (event == "open" and details[2] & os.O_CREAT):
            left -= 1
            if left <= 0:
                os.killpg(os.getpid(), signal.SIGKILL)

    os.setpgid(0, 0)  # so that its own Git processes die with it, and nothing else does
    sys.addaudithook(count)


if __name__ == "__main__":
    launcher.serve(command)
