"""The skill's side of a run. Every step starts a process that imports this, so it stays light."""

import json
import os
import sys
from collections.abc import Callable

from skillsync.support.errors import Error


def entry(function: Callable[..., object], *, stateful: bool = False) -> None:
    """Be a skill's entry point: call `function(input)`, and print what it returns as JSON.

    With `stateful`, `function(input, state)` returns `(output, state)`. Whatever else is printed
    from here on goes to stderr. Raising `skillsync.Error` fails the run without a traceback.
    """
    # By descriptor, so that the programs that it starts cannot spoil the output either.
    with os.fdopen(os.dup(1), "wb") as stdout:
        os.dup2(2, 1)
        try:
            stdout.write(_encoded(_reply(function, _given(), stateful)))
        except Error as error:
            sys.stdout.flush()
            sys.exit(str(error))


def _given() -> object:
    try:
        return json.loads(sys.stdin.buffer.read())
    except ValueError as error:
        raise Error(f"stdin is not JSON: {error}", "Run this with `skillsync run`.") from None


def _reply(function: Callable[..., object], given: object, stateful: bool) -> object:
    if not stateful:
        return function(given)
    if not (isinstance(given, dict) and given.keys() == {"input", "state"}):
        raise Error("this entry point was handed no state", "Add [state] to its skill.toml.")
    result = function(given["input"], given["state"])
    if not (isinstance(result, tuple) and len(result) == 2):
        raise Error("a stateful function returns a pair", "End it with `return output, state`.")
    return {"output": result[0], "state": result[1]}


def _encoded(reply: object) -> bytes:
    try:
        return json.dumps(reply, allow_nan=False, ensure_ascii=False).encode() + b"\n"
    except (TypeError, ValueError) as error:
        raise Error(f"the result is not JSON: {error}", "Return plain values.") from None
