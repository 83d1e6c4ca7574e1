"""Someone who may read only the open folder looks around through the real server."""

import http.client
import json
from contextlib import closing

from tests.simulation import marks, sheets, stages
from tests.simulation.registry import OPEN
from tests.simulation.steps.kinds import step


def _names(world, person):
    return [] if world.host.outage or world.server.is_away else sorted(world.registry.history)


@step(1, _names)
def reader_looks(world, person, name, rng):
    registry = world.registry
    labels = list(registry.revisions(name))
    labels = rng.sample(labels, min(len(labels), 4))
    world.prepare_server()
    port = world.server.replicas[0].port
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        answers = {
            str(question): _ask(connection, world.token, *question)
            for question in _questions(name, labels)
        }
    for question, answer in answers.items():
        hidden = marks.found_in(answer) - registry.readable
        assert not hidden, f"no leak: {question} shows the reader {sorted(hidden)}"
        named = [one for _, one in sheets.contents(registry) if one.encode() in answer]
        assert not named, f"no leak: {question} shows the reader the machines {named}"
    folder, tree = registry.now(name)
    if folder == OPEN and tree not in registry.yanked and _is_out(world, name):
        unseen = registry.marks_of(tree) - marks.found_in(*answers.values())
        assert not unseen, f"false answer: the reader is not shown {sorted(unseen)}"


def _is_out(world, name):
    """Return whether a skill's newest revision is released, by a clock that is right."""
    standings = stages.standings(world, world.people["ci"], name)
    return standings and standings[-1].stage == stages.RELEASED


def _questions(name, labels):
    yield "list_skills", {}
    for query in (name, "use", "thing"):
        yield "search_skills", {"query": query}
    yield "skill_history", {"name": name}
    yield "get_skill", {"name": name}
    yield f"/skills/{name}/history", None
    for label in labels:
        yield "get_skill", {"name": f"{name}@{label}"}
        yield f"/skills/{name}/raw/SKILL.md?rev={label}", None
        yield f"/skills/{name}/changes?rev={label}&patch=1", None


def _ask(connection, token, what, arguments):
    """Get a page, or with `arguments` call an MCP tool."""
    headers = {"Authorization": f"Bearer {token}"}
    if arguments is None:
        connection.request("GET", what, headers=headers)
    else:
        call = {"method": "tools/call", "params": {"name": what, "arguments": arguments}}
        headers |= dict.fromkeys(("Content-Type", "Accept"), "application/json")
        connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1} | call), headers)
    answer = connection.getresponse()
    assert answer.status < 500, f"{what} answered {answer.status}"
    return answer.read().replace(b"\\n", b"\n")
