"""Looking at a skill's content on its way in: the content checks, and what an update lets run."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from skillsync.skill import package
from skillsync.skill.checks import findings, risks
from skillsync.skill.package import File, Package
from skillsync.skill.pin import Pin
from skillsync.support import events, words
from skillsync.support.errors import BadSkill
from skillsync.workspace.disk.steps import Step

if TYPE_CHECKING:
    from skillsync.workspace.resolve.fetcher import Fetcher


def check_untrusted(pin: Pin, files: Package, allowed: Collection[str]) -> None:
    """A stranger's credential harms the stranger; hidden text harms whoever installs it."""
    found = [finding for finding in findings.scan(files) if finding.id not in allowed]
    if hidden := [finding for finding in found if finding.kind == "hidden"]:
        raise BadSkill(
            f"{pin.name} {pin.label}, from a source that you do not trust, hides text from "
            f"reviewers: {words.some(map(str, hidden), 3)}",
            "If that is harmless, pass --allow-finding ID to install or update.",
        )
    if found:
        events.warn(f"{pin.name} {pin.label}: {words.some(map(str, found), 3)}")


def point_out_risks(steps: Iterable[Step], fetcher: "Fetcher") -> None:
    updates = {step.name: step for step in steps if step.action == "update"}
    for step in updates.values():
        assert step.wanted is not None and step.installed is not None
        new, listing = fetcher.load(step.wanted)
        # Only whether a file differs matters, except for the old front matter.
        old = {p: new[p] for p, file in step.installed.files.items() if listing.get(p) == file}
        for path in step.installed.files.keys() - new.keys():
            old[path] = File(b"", step.installed.files[path].executable)
        if (name := package.skill_file(new)) and name not in old:
            with suppress(OSError):
                intact = step.found is not None and name not in step.found.edited
                old[name] = File((step.path / name).read_bytes() if intact else b"")
        if remark := risks.describe(old, new):
            events.warn(f"{step.name} {step.wanted.label} {remark}")
