"""Measure what the guard adds to a push, in a registry with many skills and grants.

Exits with 1 if a push fails, or if the guard lets in someone who has no role.
"""

import argparse
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.common.options import registry_folder
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table, timing
from benchmarks.common.sandbox import RunError, Sandbox, sandbox
from benchmarks.registries.history import SAMPLE, History, generate
from benchmarks.registries.repository import build, git
from benchmarks.scale import LAYOUTS, SMALL, parse_options

TARGET_SECONDS = 0.5
TEAMS = 100
PUSHER = "pusher@example.com"


def main() -> int:
    options = parse_options(__doc__)
    paragraph(machine(options.skillsync))
    paragraph(
        f"Seconds for `git push` of one commit to a local bare repository with {TEAMS + 2} grants: "
        f"median (fastest to slowest) of {options.rounds} interleaved rounds."
    )
    passed = True
    big = replace(SMALL, skills=options.skills, commits=2 * options.skills)
    with registry_folder(options.registries) as store:
        for layout in options.layouts:
            progress("Building the registry")
            history = generate(replace(big, folders=LAYOUTS[layout]))
            folders = f"{LAYOUTS[layout]} folders" if LAYOUTS[layout] else "one folder"
            paragraph(f"### {history.summary()}, in {folders}")
            try:
                with sandbox(options.timeout) as box:
                    _measure(history, build(history, store), box, options)
            except RunError as error:
                paragraph(f"**Failed:** {error}")
                passed = False
    return 0 if passed else 1


def _measure(history: History, original: Path, box: Sandbox, options: argparse.Namespace) -> None:
    client, plain, guarded = (box.home / f"{name}.git" for name in ("client", "plain", "guarded"))
    shutil.copytree(original, client)
    _commit(client, "registry.toml", _policy())
    for server in (plain, guarded):
        shutil.copytree(client, server)
    progress("Installing the guard")
    installed = box.run(str(options.skillsync), "guard", "install", str(guarded))
    paragraph(f"`guard install`, which indexes the history: {installed.seconds:.1f} s.")

    def push(server: Path, pusher: str = PUSHER) -> float:
        command = ("git", f"--git-dir={client}", "push", "--quiet", str(server), "main")
        return box.run("env", f"REMOTE_USER={pusher}", *command).seconds

    path = next(p for p in history.commits[0].files if p.endswith(f"{SAMPLE}/SKILL.md"))
    text = history.skills[SAMPLE]["SKILL.md"].data.decode()
    times = {kind: {plain: [], guarded: []} for kind in ("A changed skill", "A new skill")}
    for number in range(options.rounds):
        for kind, name in zip(times, (SAMPLE, f"new-{number}"), strict=True):
            _commit(client, path.replace(SAMPLE, name), f"{text.replace(SAMPLE, name)}{number}\n")
            for server, seconds in times[kind].items():
                seconds.append(push(server))

    _commit(client, path, text)
    try:
        push(guarded, "stranger@example.com")
    except RunError as refusal:
        if "hook declined" not in str(refusal):
            raise
    else:
        raise RunError("the guard let in someone who has no role")
    table(
        ("Push", "No hook", "Guard", "Added", "Target", "Result"),
        ([kind, *_cost(one[plain], one[guarded])] for kind, one in times.items()),
    )


def _policy() -> str:
    grants = [("root@example.com", "owner", "."), (PUSHER, "owner", "skills")]
    grants += [(f"lead{n}@example.com", "editor", f"skills/team-{n:03}") for n in range(TEAMS)]
    return "".join(
        f'[[grants]]\nwho = "{who}"\nrole = "{role}"\nfolder = "{folder}"\n\n'
        for who, role, folder in grants
    )


def _commit(repository: Path, path: str, text: str) -> None:
    stream = (
        f"commit refs/heads/main\ncommitter Pusher <{PUSHER}> now\ndata 6\nChange\n"
        f"from refs/heads/main^0\nM 100644 inline {path}\ndata {len(text.encode())}\n{text}\n"
    )
    git(repository, "fast-import", "--quiet", "--date-format=now", stdin=stream.encode())


def _cost(plain: list[float], guarded: list[float]) -> list[str]:
    added = median(guarded) - median(plain)
    result = met_or_missed(added < TARGET_SECONDS)
    return [timing(plain), timing(guarded), f"{added:.3f}", f"under {TARGET_SECONDS}", result]


if __name__ == "__main__":
    sys.exit(main())
