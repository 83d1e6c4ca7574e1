import os
import pty
import subprocess
import sys

# Real work would have to be slow on every machine, so this work waits instead.
WORK = """
import time
from skillsync.cli.terminal import Terminal
from skillsync.support import events

with events.listening(Terminal()):
    for _ in events.track("Quick", range(1)):
        pass
    for step in events.track("Slow", range(4)):
        time.sleep(0.5 if step == 0 else 0)
        if step == 2:
            events.warn("halfway")
"""


def shown_through(ours, theirs):
    env = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "FORCE_COLOR": "1"}
    with subprocess.Popen([sys.executable, "-c", WORK], stderr=theirs, env=env) as child:
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # Linux reports the end of a terminal as an error
            pass
    os.close(ours)
    assert child.returncode == 0, shown
    return shown.decode()


def test_a_terminal_gets_a_bar_for_slow_work_only():
    shown = shown_through(*pty.openpty())
    assert "Slow" in shown and "1/4" in shown and "Quick" not in shown
    hide, show = "\x1b[?25l", "\x1b[?25h"
    before_warning = shown.partition("warning")[0]
    assert before_warning.rindex(show) > before_warning.rindex(hide)
    assert shown.rindex(show) > shown.rindex(hide)


def test_a_pipe_gets_none():
    assert shown_through(*os.pipe()) == "warning: halfway\n"
