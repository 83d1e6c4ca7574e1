"""What happens to the team server, and to the tokens and roles of those who come through it."""

from tests.simulation.registry import OPEN, ROOT
from tests.simulation.steps.kinds import step, when

_CHANGING_ROLES = {"dee": ROOT, "eve": OPEN}
"""Without hers, dee still owns the open folder, and eve has no role at all."""


def _has_token(*, revoked):
    return when(lambda world, person: person.token and person.is_revoked == revoked)


def _roles(*, held):
    def subjects(world, person):
        if person.token or world.host.outage:
            return []
        folders = world.registry.folders
        return [who for who, one in _CHANGING_ROLES.items() if (one in folders[who]) == held]

    return subjects


def _server_is_up(world, person):
    return person.token and not world.server.is_away


@step(1, _has_token(revoked=False))
def token_is_revoked(world, person, _, rng):
    world.template.operate("revoke", f"{person.name}@example.com")
    person.is_revoked = True


@step(6, when(lambda world, person: person.is_revoked and not world.server.is_away))
def token_is_renewed(world, person, _, rng):
    person.take_token(world.template.new_token(person.name))
    if person.stores_token:
        adding = "registry", "add", "team", world.server.proxy.url, "--token-stdin"
        if world.run(person, *adding, stdin=person.token).code != 0:
            assert world.obstacle(person), "dead end: a new token was not accepted"
            person.is_revoked = True  # the old one is still in use


@step(1, _roles(held=True))
def role_is_withdrawn(world, person, who, rng):
    grant = _grant(who)
    _change_grants(world, person, lambda grants: grants.pop(grants.unwrap().index(grant)))


@step(3, _roles(held=False))
def role_is_given_back(world, person, who, rng):
    _change_grants(world, person, lambda grants: grants.append(_grant(who)))


@step(1, when(_server_is_up))
def server_goes_away(world, person, _, rng):
    world.server.stop(kill=True)
    world.server.is_away = True


@step(12, when(lambda world, person: person.token and world.server.is_away))
def server_comes_back(world, person, _, rng):
    world.server.is_away = False


@step(1, when(_server_is_up))
def server_restarts(world, person, _, rng):
    world.server.replicas[0].stop(kill=rng.random() < 0.5)


@step(2, when(_server_is_up))
def other_replica_takes_over(world, person, _, rng):
    """Send requests to the other replica. The one that had them falls behind from now on."""
    world.server.replicas.reverse()


def _grant(who):
    return {"who": f"{who}@example.com", "role": "owner", "folder": _CHANGING_ROLES[who]}


def _change_grants(world, person, change):
    with world.registry.editing_settings(person, world.mark("note", person)) as settings:
        change(settings["grants"])
