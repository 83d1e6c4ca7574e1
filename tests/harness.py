"""Scratch machines that run the real command, and plain Git beside it."""

import atexit
import functools
import json
import os
import pty
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import time
import tomllib
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.forks import Launcher, wait_for_output

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "skillsync"]
MARKER = ".skillsync.json"
TEMPLATE_FOLDERS = ("hooks", "info")
STREAMS = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
ON_MAC = sys.platform == "darwin"
AS_MAC = ON_MAC or bool(os.environ.get("TEST_AS_MAC"))
# Apple's frameworks, FSEvents among them, may abort in a fork that has not run a new program.
USE_FORKS = not (ON_MAC or os.environ.get("TEST_WITHOUT_FORKS"))
STARTUP = {"LC_ALL": "en_US.UTF-8" if ON_MAC else "C.UTF-8"}
READ_AT_STARTUP = ("LC_ALL", "TZ", "PYTHONPATH", "PYTHONIOENCODING", "PYTHONUTF8")
SERVER_MODULES = (
    "skillsync.hosting",
    "skillsync.server",
    "anyio._backends._asyncio",
    "rich.console",
    "rich.logging",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
)


@dataclass
class Ran:
    """The exit code and output of a finished command."""

    code: int
    stdout: bytes
    err: str

    @property
    def out(self):
        return self.stdout.decode()

    @property
    def json(self):
        return json.loads(self.stdout)


class Machine:
    """One person's home, with a Git identity and an empty Git project as the working folder."""

    def __init__(self, home, person):
        self.home = home
        self.author = f"{person.title()} <{person}@example.com>"
        self.project = home / "project"
        self.project.mkdir(parents=True)
        self.config, self.data, self.cache = (home / name for name in ("config", "data", "cache"))
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": tempfile.gettempdir(),
            **STARTUP,
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "SKILLSYNC_CONFIG_DIR": str(self.config),
            "SKILLSYNC_DATA_DIR": str(self.data),
            "SKILLSYNC_CACHE_DIR": str(self.cache),
            "SKILLSYNC_SYSTEM_CONFIG_DIR": str(home / "system"),
            "SKILLSYNC_SEARCH_MODEL": "none",  # or each first search would download one
        }
        # Sample hooks and housekeeping would be much of the suite's files and processes.
        for folder in TEMPLATE_FOLDERS:
            (home / ".git-template" / folder).mkdir(parents=True)
        # No test may leave this machine: Git sends anything but loopback to a missing socket.
        (home / ".gitconfig").write_text(
            f"[user]\nname = {person.title()}\nemail = {person}@example.com\n"
            "[init]\ndefaultBranch = main\ntemplateDir = ~/.git-template\n"
            "[receive]\nautogc = false\n"
            f'[url "{home}/no-network/"]\n'
            "insteadOf = https://github.com/\ninsteadOf = https://gitlab.com/\n"
        )
        self.init(self.project)

    def init(self, folder):
        """Do what `git init` does, by copying what it made the first time."""
        if (folder / ".git").exists():
            self.git("init", "-q", cwd=folder)
            return
        for name, content in _empty_repository().items():
            (folder / name).mkdir() if content is None else (folder / name).write_bytes(content)

    def start(self, *args, cwd=None, env=None, fresh=False, **options):
        """Start skillsync, in a fork of a launcher unless it needs a `fresh` interpreter."""
        arguments, cwd, env = list(map(str, args)), cwd or self.project, self.env | (env or {})
        options = STREAMS | options
        # What Python reads as it starts, such as the locale, needs a start of its own.
        usual = all(env.get(key) == STARTUP.get(key) for key in READ_AT_STARTUP)
        if USE_FORKS and usual and not fresh and options.keys() == STREAMS.keys():
            chosen = SERVER_LAUNCHER if arguments[:1] in (["serve"], ["mcp"]) else LAUNCHER
            return chosen.start(cwd, arguments=arguments, env=env, **options)
        return subprocess.Popen([*AS_USER, *COMMAND, *arguments], cwd=cwd, env=env, **options)

    def run(self, *args, code=0, **options):
        """Run skillsync and insist on its exit code, unless `code` is None."""
        return finish(self.start(*args, **options), code)

    def feed(self, data, *args, **options):
        """As `run`, with these bytes on standard input."""
        with tempfile.TemporaryFile() as stdin:
            stdin.write(data)
            stdin.seek(0)
            return self.run(*args, stdin=stdin, **options)

    def json(self, *args, **options):
        return self.run(*args, "--json", **options).json

    @contextmanager
    def daemon(self, interval=0.2, **options):
        """Run the real daemon for a `with` block. It must end cleanly and log no bug."""
        child = self.start(
            "daemon",
            "run",
            "--interval",
            interval,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **options,
        )
        try:
            eventually(lambda: str(child.pid) in (self.data / "daemon/status.json").read_text())
            yield child
        finally:
            child.terminate()
            try:
                assert child.wait(60) in (0, -signal.SIGKILL)
            finally:
                child.kill()
        assert "a bug in skillsync" not in self.daemon_log()

    def daemon_log(self):
        return (self.data / "daemon/daemon.log").read_text()

    def trust(self, source):
        """Let `sync` and the daemon bring this source's changes with nobody watching."""
        self.run("registry", "trust", source)

    def body(self, name, target=".claude"):
        """Return the last word of an installed SKILL.md."""
        return (self.installed(name, target) / "SKILL.md").read_text().split()[-1]

    def on_terminal(self, *args, typed="", secret=None, code=0, **options):
        """Run with a terminal for all three streams, and return what it showed.

        `secret` is typed once the terminal stops echoing, which drops whatever came before.
        """
        ours, theirs = pty.openpty()
        child = self.start(*args, stdin=theirs, stdout=theirs, stderr=theirs, **options)
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        try:
            while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 65536)):
                shown += chunk
                if secret and not termios.tcgetattr(ours)[3] & termios.ECHO:
                    os.write(ours, f"{secret}\n".encode())
                    secret = None
        except OSError:  # Linux reports the end of a terminal as an error
            pass
        finally:
            os.close(ours)
        assert child.wait(60) == code, shown
        return shown.decode()

    def git(self, *args, cwd=None, stdin=None):
        done = subprocess.run(
            ["git", "-c", "maintenance.auto=false", *map(str, args)],
            cwd=cwd or self.project,
            env=self.env,
            input=stdin,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode(errors="surrogateescape").strip()

    def skill(self, name, body="Do the thing.", files=None, version=None):
        """Write, or write again, the folder ~/work/NAME."""
        return write(
            self.home / "work" / name, {"SKILL.md": skill_md(name, body, version)} | (files or {})
        )

    def publish(self, name, body="Do the thing.", files=None, version=None, *args):
        return self.json("publish", self.skill(name, body, files, version), *args)[0]

    def installed(self, name, target=".claude"):
        return self.project / target / "skills" / name

    def locked(self):
        lock = tomllib.loads((self.project / "skillsync.lock").read_text())
        return {block["name"]: block for block in lock.get("skill", [])}


class Repo:
    """An ordinary repository with a work tree, changed with plain Git."""

    def __init__(self, path, machine):
        self.path = path
        self.machine = machine
        path.mkdir(parents=True, exist_ok=True)
        machine.init(path)

    def __str__(self):
        return str(self.path)

    def git(self, *args, **options):
        return self.machine.git(*args, cwd=self.path, **options)

    def commit(self, files=None, message="Change", author=None):
        write(self.path, files or {})
        self.git("add", "-A", "-f")
        by = ["--author", author] if author else []
        self.git("commit", "-q", "--allow-empty", "-m", message, *by)
        with suppress(OSError):  # reading the branch that was just written saves a process
            branch = (self.path / ".git/HEAD").read_text().removeprefix("ref: ").strip()
            return (self.path / ".git" / branch).read_text().strip()
        return self.git("rev-parse", "HEAD")


@functools.cache
def _empty_repository():
    """Return each path that `git init` makes, parents first, with its bytes if it is a file."""
    with tempfile.TemporaryDirectory() as scratch:
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run(["git", "init", "-qb", "main", "--template=", scratch], env=env, check=True)
        for folder in TEMPLATE_FOLDERS:
            Path(scratch, ".git", folder).mkdir()
        return {
            path.relative_to(scratch): path.read_bytes() if path.is_file() else None
            for path in sorted(Path(scratch).rglob("*"))
        }


def command_for_scripts():
    """Return what a shell script runs to start skillsync in a fork, where there are forks."""
    if not USE_FORKS:
        return shlex.join(COMMAND)
    relay = [sys.executable, "-I", "-S", str(ROOT / "tests/relay.py"), LAUNCHER.address()]
    return shlex.join(relay)


def fork_guard(bare):
    """Make a repository's installed guard run in forks of the launcher, like other commands."""
    if USE_FORKS:
        hook = bare / "hooks/pre-receive"
        fresh = shlex.join([sys.executable, "-P", "-m", "skillsync"])
        assert fresh in hook.read_text()
        hook.write_text(hook.read_text().replace(fresh, command_for_scripts()))


def finish(child, code=0):
    return checked(*wait_for_output(child), code)


def checked(actual, stdout, stderr, code):
    ran = Ran(actual, stdout, stderr.decode())
    assert "Traceback" not in ran.err and "a bug in skillsync" not in ran.err, ran.err
    assert code in (None, ran.code), f"exit {ran.code}\n{stdout.decode(errors='replace')}{ran.err}"
    return ran


def eventually(condition):
    """Wait for something that another process will make true."""
    deadline = time.monotonic() + 30
    while True:
        with suppress(FileNotFoundError):
            if condition():
                return
        assert time.monotonic() < deadline, "it never happened"
        os.utime(waits_file())
        time.sleep(0.02)


@functools.cache
def waits_file():
    """Return the file by which `eventually` hurries the servers that poll seldom."""
    descriptor, path = tempfile.mkstemp(prefix="skillsync-waits-")
    os.close(descriptor)
    atexit.register(os.remove, path)
    return path


def keep_scratch_in_memory():
    """Use /dev/shm for temporary files, if TMPDIR is unset and it has room and allows scripts."""
    memory = "/dev/shm"
    if "TMPDIR" in os.environ or sys.platform != "linux" or not os.access(memory, os.W_OK):
        return
    if shutil.disk_usage(memory).free > 2**30 and not os.statvfs(memory).f_flag & os.ST_NOEXEC:
        os.environ["TMPDIR"] = tempfile.tempdir = memory


def _without_root():
    """Return a prefix that runs a command as an ordinary user, since root ignores file modes."""
    prefix = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    if os.geteuid() or not shutil.which("unshare"):
        return []
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else []


def launcher(module, prefix=(), preload=(), **env):
    """Return a launcher that lasts as long as this process."""
    env |= {"PATH": os.environ["PATH"], "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
    made = Launcher(module, STARTUP | env, prefix, preload)
    atexit.register(made.close)
    return made


AS_USER = _without_root()
MAC_LAUNCHER = launcher("tests.mac", AS_USER)
LAUNCHER = MAC_LAUNCHER if os.environ.get("TEST_AS_MAC") else launcher("tests.launcher", AS_USER)
SERVER_LAUNCHER = launcher("tests.launcher", AS_USER, SERVER_MODULES)
FAULT_LAUNCHER = launcher("tests.faults")


def skill_md(name, body="Do the thing.", version=None):
    metadata = f'metadata:\n  version: "{version}"\n' if version else ""
    return f"---\nname: {name}\ndescription: Use for {name}.\n{metadata}---\n\n{body}\n"


def write(folder, files):
    """Write text or bytes, link to a Path, or delete for None. A `#!` file is executable."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif content is not None:
            data = content.encode() if isinstance(content, str) else content
            path.write_bytes(data)
            path.chmod(0o755 if data.startswith(b"#!") else 0o644)
    return folder


def read(folder):
    """Return each file's bytes and executable bit, without the marker."""
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in folder.rglob("*")
        if path.is_file() and path.name != MARKER
    }


def snapshot(*folders):
    """Return a value that changes with any write under the folders, even one that is undone."""
    found = (path for folder in folders for path in (folder, *folder.rglob("*")))
    return {path: (path.lstat().st_ino, path.lstat().st_ctime_ns) for path in found}
