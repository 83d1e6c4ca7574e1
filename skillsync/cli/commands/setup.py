import click

from skillsync.cli import options, output

_DONE = {"add": "Added", "update": "Updated", "remove": "Removed"}


@click.command("setup")
@click.argument(
    "agent", type=click.Choice(["claude", "codex", "copilot", "cursor", "gemini", "opencode"])
)
@click.option("--undo", is_flag=True, help="Remove what setup added, and nothing else.")
@options.dry_run
@options.as_json
def command(agent: str, undo: bool, dry_run: bool, as_json: bool) -> None:
    """Give an agent the MCP server and the built-in skill.

    Claude Code, Codex and Gemini CLI also get a hook that syncs as a session starts. Claude Code,
    Gemini CLI and opencode get one that counts skills' loads. Your other settings are kept.
    """
    from skillsync.integrations import register

    changes = register.run(agent, undo=undo, dry_run=dry_run)
    if as_json:
        rows = [{"agent": agent, **one._asdict(), "path": str(one.path)} for one in changes]
        output.as_json(rows)
    elif all(one.action == "none" for one in changes):
        output.line("Nothing to do")
    for part, action, path in changes:
        where = output.path(path)
        if action == "keep":
            remedy = "" if undo else "; to replace it, delete it and run this again"
            output.warning(f"the skillsync {part} in {where} is your own, so it is kept{remedy}")
        elif action == "shared":
            output.aside(f"Kept the skill in {where}, which another agent uses")
        elif action in _DONE and not as_json:
            verb = f"Would {action}" if dry_run else _DONE[action]
            output.line(f"{verb} the {part}: {where}")
    if not dry_run and any(one.action in _DONE for one in changes):
        output.aside(f"This takes effect in the next session of {agent}")
    if not undo:
        written = {(one.part, one.action) for one in changes}
        if not dry_run and written & {("hook", "add"), ("hook", "update")}:
            _ask_for_consent(agent)
        _explain_loads(agent, is_added=("load hook", "add") in written)


def _ask_for_consent(name: str) -> None:
    from skillsync.integrations import agents

    if consent := agents.find(name).consent:
        output.aside(consent)


def _explain_loads(name: str, *, is_added: bool) -> None:
    """Say what a new load hook shares and costs, or that the agent can have none."""
    from skillsync.integrations import agents

    agent = agents.find(name)
    if not (agent.load_hooks or agent.load_plugin):
        output.aside(f"No hook of {name} sees a skill load, so its loads are not counted")
    if is_added:
        output.aside(
            "For each skill, the number of loads and the time of the last are shared with the "
            "skill's registry, unless you set `share_outcomes = false` in your config.toml"
        )
    if is_added and agent.plugin_needs and not agent.plugin_needs.exists():
        output.warning(
            f"with any plugin, {name} waits at each start until it has fetched a package from npm; "
            "where it cannot reach npm, start it with npm_config_offline=true to save a minute"
        )
