"""Someone who may read only the open folder looks around through the real server."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

from tests.harness import eventually
from tests.simulation import commands, marks
from tests.simulation.registry import OPEN
from tests.simulation.steps.kinds import step


@step(1, lambda world, person: [] if world.host.outage else sorted(world.registry.history))
def reader_looks(world, person, name, rng):
    registry = world.registry
    labels = list(registry.revisions(name))
    labels = rng.sample(labels, min(len(labels), 4))
    with commands.running(world.people["server"], "serve", "--port", 0) as output:
        eventually(output)
        address = urlsplit(output()[0].split()[-1]).netloc
        with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
            answers = {
                str(question): _ask(connection, world.token, *question)
                for question in _questions(name, labels)
            }
    for question, answer in answers.items():
        hidden = marks.found_in(answer) - registry.readable
        assert not hidden, f"no leak: {question} shows the reader {sorted(hidden)}"
    folder, tree = registry.now(name)
    if folder == OPEN and tree not in registry.yanked:
        unseen = registry.marks_of(tree) - marks.found_in(*answers.values())
        assert not unseen, f"false answer: the reader is not shown {sorted(unseen)}"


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
