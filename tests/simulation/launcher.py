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
    """Have a server print a line after each poll, and read one in place of waiting for the next."""

    def wait(event, timeout=None, real=threading.Event.wait):
        if threading.current_thread().name != "follow the registry" or (timeout or 0) < 3600:
            return real(event, timeout)
        os.write(1, b"polled\n")
        return False if os.read(0, 1) else real(event)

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
