"""Describe, save and shorten an episode that failed."""

import json
import re
import time
import traceback

from tests.simulation import episodes


def headline(episode):
    step, said = episode.steps[-1], str(episode.failure).partition("\n")[0]
    return f"step {step.number}, {step.kind}: {said.replace(f'{episode.world.root}/', '')}"


def transcript(episode):
    told = "".join(traceback.format_exception(episode.failure, limit=-2))
    return "\n".join([*episode.world.transcript, "", told])


def save(episode, path):
    """Write the steps to `path`, and what they printed beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"over_http": episode.over_http, "steps": episode.steps}))
    path.with_suffix(".txt").write_text(transcript(episode))


def replay(simulation, path):
    saved = json.loads(path.read_text())
    return episodes.replay(
        simulation, saved["over_http"], [episodes.Step(*one) for one in saved["steps"]]
    )


def shorten(episode, seconds):
    """Leave out steps while the same check fails: other people's first, then smaller runs."""
    deadline, last = time.monotonic() + seconds, episode.steps[-1]

    def attempt(steps):
        nonlocal episode
        if len(steps) == len(episode.steps) or time.monotonic() > deadline:
            return False
        shorter = episodes.replay(episode.simulation, episode.over_http, steps)
        if same := shorter.failure is not None and _check(shorter) == _check(episode):
            episode = shorter
        return same

    attempt([step for step in episode.steps if step.person == last.person])
    size = len(episode.steps)
    while size := size // 2:
        end = len(episode.steps) - 1
        while end > 0:
            attempt(episode.steps[: max(end - size, 0)] + episode.steps[end:])
            end = min(end - size, len(episode.steps) - 1)
    return episode


def _check(episode):
    return episode.steps[-1].kind, re.sub(r"\S*[\d/]\S*", "", headline(episode))[:50]
