"""Any shell command as an agent: the prompt is its input, and its output is the answer."""

import hashlib
import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple

from skillsync.evals.agents import isolation, running
from skillsync.evals.agents.agent import Reply
from skillsync.support import folders, formats
from skillsync.support.errors import Error, UsageError

_LOADS = "SKILLSYNC_EVAL_LOADS"
_WORD = re.compile(
    r"""(?:\$\([^)]*\)|\$\{[^}]*\}|`[^`]*`|'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()])+|[;&|<>]+""",
    re.DOTALL,
)
_BEFORE_PROGRAM = re.compile(r"[A-Za-z_]\w*=|[;&]")
_PLAIN_NAME = re.compile(r"[\w.+-]+")
_SCRIPT_SUFFIXES = (
    *(".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts"),
    *(".rb", ".pl", ".php", ".lua", ".awk", ".jar"),
)
_INTERPRETER = re.compile(r"(?:(?:ba|da|z|k)?sh|python|pypy|node|bun|ruby|perl|php|lua)[\d.]*")


class _Word(NamedTuple):
    text: str
    """Without its quotes."""
    start: int
    """Where the command has it."""


class Command:
    def __init__(self, text: str, model: str | None) -> None:
        words = _words(text)
        if not words:
            raise UsageError(
                "the agent's command names no program",
                "Give one that reads a prompt on standard input and prints its answer.",
            )
        self.model = model
        program = words[0]
        base = os.path.basename(program.text)
        self.name = base if _PLAIN_NAME.fullmatch(base) else "command"
        self._start = Path.cwd()
        self._words = [word.text for word in words]
        self._text = text
        if "/" in program.text and _is_relative_file(program.text, self._start):
            folder = shlex.quote(f"{self._start}/")
            self._text = text[: program.start] + folder + text[program.start :]
        # Now, so that it stays the same for the whole eval.
        self._fingerprint = folders.key(self._text, model, *map(_digest, self._scripts()))

    def fingerprint(self) -> str:
        return self._fingerprint

    def ask(self, prompt: str, project: Path, seconds: float, stop: Event) -> Reply:
        loads_file = project.with_name("loads")
        with isolation.environment(project, isolation.for_any_program) as env:
            env[_LOADS] = str(loads_file)
            ended = running.run(("/bin/sh", "-c", self._text), project, env, prompt, seconds, stop)
        reply = Reply(ended.stdout, ended.transcript)
        if ended.failure:
            return reply._replace(error=ended.explain(ended.failure) + self._advice(project))
        try:
            listed = formats.read_text(loads_file, "")
        except (Error, OSError):
            return reply._replace(error=f"left something other than text at ${_LOADS}")
        if listed is None:
            return reply
        return reply._replace(loads=tuple(filter(None, map(str.strip, listed.splitlines()))))

    def _scripts(self) -> list[Path]:
        """Return the code that the command names: programs, scripts, and what interpreters run."""
        words = (os.path.expanduser(os.path.expandvars(one)) for one in self._words)
        found, previous = [], ""
        for word in (one for one in words if not one.startswith("-")):
            if program := shutil.which(word):
                found.append(Path(program))
            elif word.endswith(_SCRIPT_SUFFIXES) or _INTERPRETER.fullmatch(previous):
                found.append(self._start / word)
            previous = os.path.basename(word)
        return found

    def _advice(self, project: Path) -> str:
        """Return a sentence about a file that the command could not have found, if it names one."""
        for word in self._words[1:]:
            if _is_relative_file(word, self._start) and not os.path.exists(project / word):
                return (
                    f". The command starts in a scratch project, so {word} needs an absolute "
                    f"path: {self._start / word}"
                )
        return ""


def _words(text: str) -> list[_Word]:
    """Return a command's words and operators, from its program on."""
    found: list[_Word] = []
    for match in _WORD.finditer(text):
        if found or not _BEFORE_PROGRAM.match(match[0]):
            word = match[0]
            with suppress(ValueError):  # the shell will say what is wrong with it
                word = " ".join(shlex.split(word))
            found.append(_Word(word, match.start()))
    return found


def _is_relative_file(word: str, folder: Path) -> bool:
    return not os.path.isabs(word) and os.path.isfile(folder / word)


def _digest(path: Path) -> str | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
