"""A user whose four agents all talk to one scripted model, and can reach nothing else."""

import json
import shutil

from tests.harness import write
from tests.outside.test_agents import HERE, Machine

MODELS = {
    "claude": "claude-sonnet-4-5",
    "codex": "mock",
    "gemini": "gemini-2.5-flash",
    "opencode": "anthropic/claude-sonnet-4-5",
}


def point_at(machine: Machine, url: str) -> None:
    """Give each agent a provider in its own settings, with as few retries as it allows."""
    # opencode lists a skill's files with ripgrep, which comes with Codex.
    ripgrep = shutil.which("rg") or next(HERE.glob("node_modules/@openai/*/vendor/*/*/rg"))
    path = (HERE / "node_modules/.bin", machine.env["PATH"], str(ripgrep).removesuffix("/rg"))
    machine.env.pop("GEMINI_CLI_TRUST_WORKSPACE", None)
    machine.env.update(
        dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"),
        PATH=":".join(map(str, path)),
        GOOGLE_GEMINI_BASE_URL=url,
        GEMINI_API_KEY="none",
        GEMINI_CLI_NO_RELAUNCH="true",  # which halves its start-up
    )
    claude = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"maxAttempts": 1},
    }
    opencode = {
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "none"}}},
        "permission": {"bash": {"touch *": "ask"}},  # with no rule, it runs any command
    }
    codex = (
        'model_provider = "mock"\n\n[model_providers.mock]\nname = "mock"\n'
        f'base_url = "{url}"\nwire_api = "responses"\n'
        "request_max_retries = 0\nstream_max_retries = 0\n"
    )
    settings = {
        ".claude/settings.json": json.dumps({"env": claude}),
        ".codex/config.toml": codex,
        ".gemini/settings.json": json.dumps(gemini),
        ".config/opencode/opencode.json": json.dumps(opencode),
    }
    write(machine.home, settings)
