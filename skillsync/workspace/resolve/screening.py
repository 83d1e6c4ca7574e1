"""Looking at a skill's content on its way in: the content checks, and what an update lets run."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from skillsync.skill import package
from skillsync.skill.checks import risks
from skillsync.skill.checks.findings import Finding
from skillsync.skill.package import File, Listing, Package
from skillsync.skill.pin import Pin
from skillsync.support import events, words
from skillsync.support.errors import BadSkill
from skillsync.workspace.disk.steps import Step


def check_untrusted(pin: Pin, findings: Iterable[Finding], allowed: Collection[str]) -> None:
    """Refuse hidden text, which harms whoever installs it. A leaked credential only warns."""
    found = [finding for finding in findings if finding.id not in allowed]
    if hidden := [finding for finding in found if finding.kind == "hidden"]:
        raise BadSkill(
            f"{pin.name} {pin.label}, from a source that you do not trust, hides text from "
            f"reviewers: {words.some(map(str, hidden), 3)}",
            "If that is harmless, pass --allow-finding ID to install or update.",
        )
    if found:
        events.warn(f"{pin.name} {pin.label}: {words.some(map(str, found), 3)}")


def point_out_risks(
    updates: Iterable[Step], load: Callable[[Pin], tuple[Package, Listing]]
) -> None:
    """Warn of each update that adds or changes scripts, or asks for more tools."""
    for step in {step.name: step for step in updates}.values():
        assert step.wanted is not None and step.installed is not None
        new, listing = load(step.wanted)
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
