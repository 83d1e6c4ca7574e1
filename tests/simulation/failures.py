"""Telling, saving and shortening a life that failed."""

import json
import re
import time
import traceback

from tests.simulation import lives


def headline(life):
    step, said = life.steps[-1], str(life.failure).partition("\n")[0]
    return f"step {step.number}, {step.kind}: {said.replace(f'{life.world.root}/', '')}"


def story(life):
    told = "".join(traceback.format_exception(life.failure, limit=-2))
    return "\n".join([*life.world.story, "", told])


def save(life, path):
    """Write the steps to `path`, and what they printed beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"over_http": life.over_http, "steps": life.steps}))
    path.with_suffix(".txt").write_text(story(life))


def replay(stage, path):
    saved = json.loads(path.read_text())
    return lives.replay(stage, saved["over_http"], [lives.Step(*one) for one in saved["steps"]])


def shorten(life, seconds):
    """Leave out steps for as long as the same check fails: others' first, then ever fewer."""
    deadline, last = time.monotonic() + seconds, life.steps[-1]

    def attempt(steps):
        nonlocal life
        if len(steps) == len(life.steps) or time.monotonic() > deadline:
            return False
        shorter = lives.replay(life.stage, life.over_http, steps)
        if same := shorter.failure is not None and _check(shorter) == _check(life):
            life = shorter
        return same

    attempt([step for step in life.steps if step.person == last.person])
    size = len(life.steps)
    while size := size // 2:
        end = len(life.steps) - 1
        while end > 0:
            attempt(life.steps[: max(end - size, 0)] + life.steps[end:])
            end = min(end - size, len(life.steps) - 1)
    return life


def _check(life):
    return life.steps[-1].kind, re.sub(r"\S*[\d/]\S*", "", headline(life))[:50]
