"""Small runnable skills, and the runtime called in this process."""

import json

import pytest

import skillsync
from skillsync.runtime import running, store
from skillsync.workspace.browse.browse import Scope

COUNT = "state['n'] = state.get('n', 0) + 1; out = state['n']"


def shell(script):
    return f"entry = {json.dumps(['sh', '-c', script])}\n"


def python(code):
    program = f"import json, os, sys; data = json.load(sys.stdin); {code}; print(json.dumps(out))"
    return f"entry = {json.dumps(['{python}', '-S', '-c', program])}\n"


def stateful(code=COUNT, more=""):
    wrapped = (
        f"state, data = data['state'], data['input']; {code}; out = dict(output=out, state=state)"
    )
    return f"{python(wrapped)}[state]\n{more}"


def migration(start, end, entry=""):
    return f'[[state.migrations]]\nfrom = "{start}"\nto = "{end}"\n{entry}'


def publish(machine, name, toml, version="1.0.0", files=None):
    folder = machine.skill(name, files={"skill.toml": toml} | (files or {}), version=version)
    return skillsync.publish(folder)


def run(refs, value=None, *, source=None, offline=False, **options):
    return running.run(Scope(source, offline), refs.split(), value, running.RunOptions(**options))


def refused(call, *args, **options):
    with pytest.raises(skillsync.Error) as caught:
        call(*args, **options)
    return str(caught.value)


def stored():
    return {(one.slot.skill, one.slot.key): (one.version, one.value) for one in store.read()}
