"""One call of a skill's program: JSON in and JSON out, in a folder of its own."""

import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skillsync.runtime import process
from skillsync.runtime.unit import RunnableSkill
from skillsync.skill import folder
from skillsync.skill.contract import contract, schema_json
from skillsync.support import events
from skillsync.support.errors import Error

_RELAYED_LINES = 40
_QUOTED_LINES = 3
_OWN = "Check its `#!` line, and that programs may run from the temporary folder (TMPDIR)."
_PROTOCOL = "An entry point prints one JSON value on stdout, and anything else on stderr."


class NotStarted(Error):
    """A skill's program did not run at all, which says nothing about the skill."""


class OutOfTime(Error):
    """A skill's program was stopped at its time limit."""


def call(unit: RunnableSkill, entry: Sequence[str], value: Any, seconds: float, who: str) -> Any:
    """Run an entry point on `value`, and return its output. `who` is how errors name the call."""
    try:
        stdin = schema_json.dumps(value) + b"\n"
    except ValueError as error:
        raise NotStarted(f"{who} cannot be handed its input: {error}", "Give it less.") from None
    arguments = [sys.executable if word == contract.PYTHON else word for word in entry]
    with tempfile.TemporaryDirectory(prefix="skillsync-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve()
        folder.write(root, unit.files)
        env = {**os.environ, "PWD": str(root), "SKILLSYNC_CALLER_DIR": os.getcwd()}
        try:
            ended = process.run(arguments, root, env, stdin, seconds)
        except OSError as error:
            hint = _OWN if entry[0].startswith("./") else f"Install {entry[0]}, or mend the PATH."
            raise NotStarted(f"{who} cannot start {entry[0]}: {error.strerror}", hint) from None
    said = [line.rstrip()[:500] for line in ended.stderr.splitlines() if line.strip()]
    failure = _failure(ended, seconds)
    quoted = said[-_QUOTED_LINES:] if failure else []
    for line in said[: len(said) - len(quoted)][-_RELAYED_LINES:]:
        events.note(f"{unit.name}: {line}")
    if failure:
        last_words = f": {' | '.join(line.strip() for line in quoted)}" if quoted else ""
        raise type(failure)(f"{who} {failure.message}{last_words}", failure.hint)
    try:
        output = schema_json.loads(ended.stdout)
        schema_json.dumps(output)
    except ValueError as error:
        raise Error(f"what {who} printed is not JSON: {error}", _PROTOCOL) from None
    return output


def _failure(ended: process.CompletedRun, seconds: float) -> Error | None:
    if ended.limit == "time":
        return OutOfTime(
            f"was stopped at its time limit of {round(seconds, 2):g} s",
            f"Allow more with --timeout, or with `timeout` in its {contract.FILE}.",
        )
    if ended.limit:
        return Error(
            f"was stopped at the output limit of {schema_json.MAX_BYTES >> 20} MiB",
            "Have it write large results to a file, and print the path.",
        )
    hint = "Check the input, or tell the skill's author."
    if ended.code < 0:
        return Error(f"was ended by signal {-ended.code} ({signal.strsignal(-ended.code)})", hint)
    return Error(f"failed with exit code {ended.code}", hint) if ended.code else None
