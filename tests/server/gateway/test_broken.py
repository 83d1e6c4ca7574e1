"""Each layer is broken in turn, and every completion still succeeds."""

import json
import shutil

from tests.harness import eventually
from tests.server.gateway.office import POLICY, Office, chat, context, profile
from tests.servers import GitServer

LAYERS = {
    "SOUL.md": ("You keep databases.", b"\xff\xfe\x00\xd8", "You keep databases."),
    "MEMORY.md": ("Never drop a table.", "x" * (2 << 20), "Never drop a table."),
    "agent.toml": ('skills = ["tune"]', "skills = [", "tune"),
    "profile.json": (profile("Storage"), '{"format": 1, "version": ', "Domain: Storage"),
    "heartbeat.json": ('{"format": 1, "status": "degraded", "note": "Tired"}', "[]", "Tired"),
}
"""Each sound, broken, and as the context shows it."""
STALE = "Degraded: its registry cannot be reached"


def files(suffixes):
    """An agent for each layer, which is the one that it has broken."""
    return {
        f"agents/a{number}/{name}": broken if name == victim else sound
        for number, victim in enumerate((None, *LAYERS))
        for name, (sound, broken, _) in LAYERS.items()
        if name.endswith(suffixes)
    }


def test_no_broken_layer_fails_a_completion(tmp_path, model):
    skill = {"tune/SKILL.md": "---\nname: tune\ndescription: Tune.\n---\n", "registry.toml": POLICY}
    with GitServer(tmp_path / "host", users={"server": "secret"}) as host:
        office = Office(tmp_path, host, files((".md", ".toml")) | skill, files(".json"))
        tokens = [office.token(f"a{number}", "root") for number in range(len(LAYERS) + 1)]
        machine = office.machine("server")
        often, impatient = ("--learn-every", 1000), {"SKILLSYNC_TIMEOUT": "1"}
        with office.serve(machine, model, *often, interval=0.2, env=impatient) as server:

            def told(token=tokens[0]):
                text = context(server, model, token)
                return [name for name, (*_, shown) in LAYERS.items() if shown in text], text

            def whole_and(condition):
                layers, text = told()
                assert layers == list(LAYERS)
                return condition(text)

            for victim, token in zip((None, *LAYERS), tokens, strict=True):
                assert told(token)[0] == [name for name in LAYERS if name != victim]
            assert all(f"agents/a{n}/{name}" in server.log for n, name in enumerate(LAYERS, 1))

            shutil.rmtree(machine.cache, ignore_errors=True)
            office.plant({"agents/a0/workspace/now.md": "After the cache"})
            eventually(lambda: whole_and(lambda text: "After the cache" in text))
            office.plant(profiles={"agents/a0/profile.json": profile("Storage", "Newly learned")})
            eventually(lambda: whole_and(lambda t: "Newly learned" in t and STALE not in t))

            counts = machine.data / "completions"
            counts.mkdir(exist_ok=True)
            counts.chmod(0o500)
            eventually(lambda: whole_and(lambda _: "cannot save the counts" in server.log))
            counts.chmod(0o700)

            host.hang = True
            eventually(lambda: whole_and(lambda text: STALE in text))
            host.hang = False
            eventually(lambda: whole_and(lambda text: STALE not in text))
            host.close()
            eventually(lambda: whole_and(lambda text: STALE in text))
            assert chat(server, tokens[0]).headers["x-skillsync-tokens-heartbeat"] != "0"
    (saved,) = counts.glob("*.json")
    assert sum(json.loads(saved.read_text())["agents"].values()) == len(model.seen)
