from contextlib import suppress

import click

from skillsync.cli import output


# People's settings name this command, so it can never be renamed.
@click.command("session-start", hidden=True)
def command() -> None:
    """Sync briefly, and tell Claude Code each skill's revision and author. Always exits 0."""
    with suppress(Exception):
        from skillsync.integrations import session_start

        if context := session_start.run():
            told = {"hookEventName": "SessionStart", "additionalContext": context}
            output.as_json({"hookSpecificOutput": told | {"reloadSkills": True}})
