"""The team server: two real replicas behind one proxy, which poll Git only when told to."""

import select
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.forks import wait_for_output
from tests.simulation import commands

_POLL_SECONDS = 60


class Replica:
    """One `skillsync serve`. It starts when it is first needed."""

    def __init__(self, machine, tokens):
        self.machine, self._tokens = machine, tokens
        self.port = None
        self.tip = None
        """The registry's commit at the last poll that reached the host."""
        self._process = self._polled_in = None
        self._log = machine.home / "serve.log"

    @property
    def is_running(self):
        return self._process is not None

    @property
    def is_stale(self):
        """Whether its last poll found the host down."""
        return bool(self._polled_in and self._polled_in[1])

    def start(self):
        """Start it, and wait for its address and for the end of its first poll."""
        with self._log.open("ab") as log:
            self._process = commands.start_server(self.machine, self._tokens, log)
        said = max(self._line(), self._line(), key=len)
        self.port, self._polled_in = urlsplit(said.split()[-1]).port, None

    def poll(self, tip, outage, sheets):
        """Let it poll once, unless it has done so since the branch, host or sheets changed."""
        if not self.is_running:
            self.start()
        elif self._polled_in != (tip, outage, sheets):
            self._process.stdin.write(b"p" if self._polled_in[1:] == (outage, sheets) else b"o")
            self._process.stdin.flush()
            self._line()
        self._polled_in = tip, outage, sheets
        self.tip = self.tip if outage else tip

    def stop(self, *, kill=False):
        if not self.is_running:
            return
        process, self._process = self._process, None
        process.kill() if kill else process.terminate()
        code, _, _ = wait_for_output(process)
        assert kill or code == 0, f"the server exited {code}: {self.log()}"

    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def _line(self):
        stdout = self._process.stdout.raw  # a buffer would hide a line from `select`
        assert select.select([stdout], [], [], _POLL_SECONDS)[0], f"the server hangs: {self.log()}"
        line = stdout.readline().decode()
        assert line, f"the server ended by itself: {self.log()}"
        return line


class Server:
    """What answers at the server's address. Requests go to the first of `replicas`."""

    def __init__(self, proxy, machines, tokens):
        self.proxy = proxy
        self.replicas = [Replica(machine, tokens) for machine in machines]
        self.is_away = False
        self.is_lagging = False
        """Whether requests go to the second replica instead, which gets no chance to poll."""
        self._losing = None
        proxy.answers = lambda request: (503, {}, b"") if self.is_away else None
        proxy.loses = self._loses

    def prepare(self, tip=None, outage=None, sheets=None):
        """Bring up the replica that is to answer the next command, and forget earlier requests."""
        self.proxy.requests.clear()
        self.proxy.tokens.clear()
        if self.is_away:
            return
        if not self.is_lagging:
            self.replicas[0].poll(tip, outage, sheets)
        self.proxy.ports = [self.replicas[self.is_lagging].port]

    def stop(self, *, kill=False):
        for replica in self.replicas:
            replica.stop(kill=kill)

    @contextmanager
    def lagging(self):
        self.is_lagging = True
        try:
            yield
        finally:
            self.is_lagging = False

    @contextmanager
    def losing(self, times, condition):
        """Lose so many answers to requests that fit. The second replica, if up, gets the retry."""
        self._losing = [condition] * times
        try:
            yield
        finally:
            self._losing = None

    @property
    def is_losing(self):
        return self._losing is not None

    def _loses(self, request):
        if not (self._losing and self._losing[0](request)):
            return self.is_away
        self._losing.pop()
        if self.replicas[1].is_running:
            self.proxy.ports = [self.replicas[1].port]
        return True
