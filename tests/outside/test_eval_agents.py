"""Real agents run headless for an eval, against a scripted model on loopback.

Run with `npm install --prefix tests/outside && pytest tests/outside`.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pytest

from skillsync.evals.agents import choosing
from skillsync.evals.agents.agent import Agent, Reply
from tests.harness import skill_md, write
from tests.outside import modelled, scripted_model, test_agents, test_setup
from tests.outside.modelled import MODELS
from tests.outside.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, Asked, Model, Move
from tests.outside.test_agents import SKILLSYNC, TIMEOUT, Machine

machine = test_agents.machine
each_agent = pytest.mark.parametrize("name", choosing.NAMES)

BODY = "Ask the zebra."
PERSONAL = (".claude", ".agents", ".codex", ".gemini", ".config/opencode", ".opencode")


def script(asked: Asked) -> Move:
    if "xyzzy-limit" in asked.text:
        return 429
    if asked.has_tools and not asked.has_called:
        if "xyzzy-load" in asked.text:
            return asked.load("Tune Up", "tune-up")
        if "xyzzy-touch" in asked.text:
            return asked.shell("touch made.txt")
    return "The zebra says so." if BODY in asked.text else "No idea."


@pytest.fixture
def model(machine: Machine) -> Iterator[Model]:
    # Codex's sandbox has a /dev of its own, and so would not see a project in /dev/shm.
    with scripted_model.serving(script) as serving, TemporaryDirectory(dir="/tmp") as temporary:
        machine.env["TMPDIR"] = os.path.realpath(temporary)
        modelled.point_at(machine, serving.url)
        yield serving


@pytest.fixture
def user(machine: Machine, model: Model) -> Iterator[Machine]:
    """The machine, whose variables are this process's for the length of the test."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(machine.env)
    yield machine
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def project(user: Machine) -> Path:
    copies = (f"{target}/skills/tune-up/SKILL.md" for target in test_agents.TARGETS)
    folder = Path(user.env["TMPDIR"], "run/project")
    return write(folder, dict.fromkeys(copies, skill_md("Tune Up", BODY)))


def another(project: Path) -> Path:
    """Return a copy of a project for a second run, which needs a folder of its own around it."""
    return shutil.copytree(project, project.parent.with_name("again") / project.name)


def real(name: str, *arguments: str) -> Agent:
    return choosing.named(name, MODELS[name], arguments)


def ask(agent: Agent, prompt: str, project: Path) -> Reply:
    return agent.ask(prompt, project, TIMEOUT, Event())


def sent(model: Model) -> str:
    return "\n".join(asked.text for asked in model.requests)


def install_other_skills(user: Machine, name: str) -> None:
    """Give the user a namesake, `setup`, and skills that all have "okapi" in their names."""
    skills = {"tune-up": "Ask the okapi.", "okapi-managed": "Hello."}
    source = {f"{skill}/SKILL.md": skill_md(skill, body) for skill, body in skills.items()}
    team = user.home / "team.git"
    user.run(SKILLSYNC, "init", team, "--from", write(user.home / "source", source))
    user.run(SKILLSYNC, "install", "--all", "-g", "--target", "claude", "--target", "agents")
    # These are written into the hook and the server, where no variable of a run can change them.
    user.env["SKILLSYNC_CONFIG_DIR"] = str(user.home / ".config/skillsync")
    user.env["SKILLSYNC_DATA_DIR"] = str(user.home / ".local/share/skillsync")
    user.run(SKILLSYNC, "setup", name)
    for number, folder in enumerate(PERSONAL):
        skill = f"okapi-{number}"
        write(user.home, {f"{folder}/skills/{skill}/SKILL.md": skill_md(skill, "Hello.")})
    bundle = write(
        user.home / "bundle",
        {
            "skills/okapi-bundled/SKILL.md": skill_md("okapi-bundled", "Hello."),
            "gemini-extension.json": '{"name": "bundle", "version": "1.0.0"}',
            ".claude-plugin/plugin.json": '{"name": "bundle"}',
            ".claude-plugin/marketplace.json": json.dumps(
                {
                    "name": "shop",
                    "owner": {"name": "Ada"},
                    "plugins": [{"name": "bundle", "source": "./"}],
                }
            ),
        },
    )
    if name in ("claude", "codex"):
        user.run(name, "plugin", "marketplace", "add", bundle)
        user.run(name, "plugin", "install" if name == "claude" else "add", "bundle@shop")
    if name == "codex":
        test_setup.trust_the_hook_in_codex(user)
    write(
        user.home,
        {
            ".gemini/extensions/bundle/gemini-extension.json": (
                bundle / "gemini-extension.json"
            ).read_text()
        },
    )
    (user.home / ".gemini/extensions/bundle/skills").symlink_to(bundle / "skills")
    config = user.home / ".config/opencode/opencode.json"
    more = {"skills": {"paths": [str(bundle / "skills")]}}
    config.write_text(json.dumps(json.loads(config.read_text()) | more))


PLAIN = {
    "claude": "claude -p --allowedTools Skill",
    "codex": "codex exec --skip-git-repo-check",
    "gemini": "gemini --skip-trust --allowed-tools activate_skill",
    "opencode": "opencode run",
}


def assert_saw_only_the_project(model: Model, user: Machine) -> None:
    assert BODY in sent(model)
    assert "okapi" not in sent(model)
    assert "skillsync" not in sent(model).replace(str(user.home.parent), "")
    assert json.loads(user.run(SKILLSYNC, "stats", "tune-up", "--json"))[0]["loads"] == 0


@each_agent
def test_a_load_beside_other_skills(user: Machine, model: Model, project: Path, name: str) -> None:
    install_other_skills(user, name)
    plain = f"{PLAIN[name]} --model {MODELS[name]}"
    subprocess.run(plain.split(), cwd=project, input=b"Hello", timeout=TIMEOUT, check=True)
    for leak in ("okapi-managed", "okapi-bundled", "skillsync"):  # the control
        assert leak in sent(model)

    model.requests.clear()
    reply = ask(real(name), "--xyzzy-load, s'il vous plaît", project)
    assert reply._replace(transcript="") == Reply(
        answer="The zebra says so.",
        loads=("tune-up",),
        model=MODELS[name],
        tokens=2 * (INPUT_TOKENS + OUTPUT_TOKENS),
    )
    assert "--xyzzy-load, s'il vous plaît" in sent(model)
    assert_saw_only_the_project(model, user)

    model.requests.clear()
    reply = ask(choosing.command(plain, None), "xyzzy-load", another(project))
    assert (reply.error, reply.answer.strip()) == (None, "The zebra says so.")
    assert_saw_only_the_project(model, user)


@each_agent
def test_a_write_is_still_refused(user: Machine, project: Path, name: str) -> None:
    reply = ask(real(name), "xyzzy-touch", project)
    assert (reply.error, reply.answer, reply.loads) == (None, "No idea.", ())
    assert not (project / "made.txt").exists()
    if name != "codex":  # whose stream leaves out a command that its sandbox stopped
        [action] = reply.actions
        assert action.endswith('{"command": "touch made.txt"} (refused)')
        assert reply.refusals == 1


@pytest.mark.parametrize(
    ("name", "argument"),
    [("claude", "--allowedTools=Bash"), ("codex", "--sandbox=workspace-write")],
)
def test_the_user_can_allow_it(user: Machine, project: Path, name: str, argument: str) -> None:
    reply = ask(real(name, argument), "xyzzy-touch", project)
    assert (project / "made.txt").exists()
    [action] = reply.actions
    assert action.endswith('{"command": "touch made.txt"}')


def test_a_deny_rule_beats_what_an_eval_allows(user: Machine, project: Path) -> None:
    file = user.home / ".claude/settings.json"
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"permissions": {"deny": ["Skill(tune-up)"]}})
    )
    reply = ask(real("claude"), "xyzzy-load", project)
    assert (reply.answer, reply.loads, reply.refusals) == ("No idea.", (), 1)


@each_agent
def test_a_rate_limit_is_an_error(user: Machine, project: Path, name: str) -> None:
    reply = ask(real(name), "xyzzy-limit", project)
    assert "429" in reply.error
    assert reply.answer == ""


@each_agent
def test_a_long_prompt_and_answer_arrive_whole(
    user: Machine, model: Model, project: Path, name: str
) -> None:
    text = " ".join(map(str, range(60_000)))
    model.script = lambda asked: text if text in asked.text else "Cut short."
    reply = ask(real(name), text, project)
    assert (reply.error, len(reply.answer)) == (None, len(text))


def test_claude_needs_and_finds_its_login(user: Machine, model: Model, project: Path) -> None:
    write(
        user.home, {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": model.url}})}
    )
    assert "login" in ask(real("claude"), "Hello", project).error
    token = {"accessToken": "made-up", "expiresAt": 2**42, "scopes": ["user:inference"]}
    write(user.home, {".claude/.credentials.json": json.dumps({"claudeAiOauth": token})})
    assert ask(real("claude"), "Hello", another(project)).answer == "No idea."
    assert model.requests[-1].authorization == "Bearer made-up"


@each_agent
def test_the_fingerprint_follows_the_provider(user: Machine, name: str) -> None:
    agent = real(name)
    before = agent.fingerprint()
    assert agent.fingerprint() == before
    modelled.point_at(user, "http://127.0.0.1:1")
    os.environ.update(user.env)
    assert agent.fingerprint() != before


def test_opencode_does_not_find_the_home_above_its_project(
    user: Machine, model: Model, project: Path
) -> None:
    write(user.home, {f"{one}/skills/okapi/SKILL.md": skill_md("okapi") for one in PERSONAL})
    inside = shutil.copytree(project, user.home / "run/project")
    assert ask(real("opencode"), "xyzzy-load", inside).loads == ("tune-up",)
    assert "okapi" not in sent(model)


@each_agent
def test_a_whole_eval(user: Machine, model: Model, name: str) -> None:
    model.script = scripted_model.by_rules(
        loads={"xyzzy-engine": "tune-up", "xyzzy-wheel": "rival"},
        answers={BODY: "The zebra says so."},
    )
    check = {"text": "It asks the zebra", "type": "contains_pattern", "pattern": "zebra"}
    cases = [{"id": 1, "prompt": "Mend my xyzzy-engine", "assertions": [check]}]
    queries = [
        {"query": "Is my xyzzy-engine slow?", "should_trigger": True},
        {"query": "Is my xyzzy-wheel round?", "should_trigger": True},
    ]
    skills = {
        "rival/SKILL.md": skill_md("rival"),
        "tune-up/SKILL.md": skill_md("tune-up", BODY),
        "tune-up/evals/evals.json": json.dumps({"evals": cases}),
        "tune-up/evals/trigger-evals.json": json.dumps(queries),
    }
    source = write(user.home / "source", skills)
    user.run(SKILLSYNC, "init", user.home / "team.git", "--from", source)
    user.run(SKILLSYNC, "install", "tune-up", "-g", "--target", name)
    flags = ("--agent", name, "--model", MODELS[name], "--runs", "1", "--yes", "--json")
    result = json.loads(
        user.run(SKILLSYNC, "eval", source / "tune-up", "--against", "none", *flags)
    )
    assert (result["candidate"]["pass_rate"], result["baseline"]["pass_rate"]) == (1, 0)
    found = result["triggers"]
    assert (found["precision"], found["recall"], found["winners"]) == (1, 0.5, {"rival": 1})
