"""What stops a skill from working, and where it departs from the agentskills.io spec."""

import os
import shlex
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skillsync.skill import folder, lfs_pointers, package, paths
from skillsync.skill.checks import encoding, loading, mentions
from skillsync.skill.checks.agent_needs import SkillFile
from skillsync.skill.checks.mentions import Mention
from skillsync.skill.folder import LocalSkill
from skillsync.skill.metadata import declared, traits
from skillsync.skill.metadata.summary import Summary
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error
from skillsync.support.formats import TooNew

_SPEC_KEYS = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
SPEC_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}
_DEAD = "is a dead link; add that file, or correct the link"


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning"]
    file: str
    line: int | None
    message: str
    kind: str = ""
    """The kind of the agents' need that this is about, if any."""
    missed_by: tuple[str, ...] = ()

    @property
    def mended_by_publish(self) -> bool:
        return self.kind in ("mark", "case")

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if key != "kind"}

    def __str__(self) -> str:
        missed = f" ({loading.named(self.missed_by)} will miss the skill)" if self.missed_by else ""
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message}{missed}"


class ValidationReport(NamedTuple):
    folder: Path
    summary: Summary | None
    findings: list[Diagnostic]

    @property
    def errors(self) -> list[Diagnostic]:
        return [finding for finding in self.findings if finding.severity == "error"]


def validate(
    start: Path, read: Callable[[Path], LocalSkill] = folder.read, *, strict: bool = False
) -> list[ValidationReport]:
    """Check every skill at or under `start`, as `read` finds it."""
    found = folder.discover(start)
    if not found:
        raise Error(f"there is no SKILL.md in or under {start}", "Run `skillsync new NAME`.")
    reports = []
    first_of_name: dict[str, tuple[Path, str]] = {}
    for path in events.track("Checking", found):
        report, skill = check(path, read, strict=strict)
        if skill and not report.errors:
            name, content = skill.summary.name, package.digest(package.listing(skill.files))
            other, other_content = first_of_name.setdefault(name, (path, content))
            if content != other_content:
                cause = f"a different skill, {other}, is also named {name}; rename one of them"
                report.findings.append(Diagnostic("warning", str(path), None, cause))
        reports.append(report)
    return reports


def check(
    path: Path, read: Callable[[Path], LocalSkill] = folder.read, *, strict: bool = False
) -> tuple[ValidationReport, LocalSkill | None]:
    try:
        skill = read(path)
    except BadSkill as error:
        unreadable = Diagnostic("error", str(path), None, str(error))
        return ValidationReport(path, None, [unreadable]), None
    name = package.skill_file(skill.files) or paths.SKILL_FILE
    file = str(path / name)
    lenient: Literal["error", "warning"] = "error" if strict else "warning"
    findings = [
        Diagnostic(
            "error" if p.fatal else "warning" if p.allowed else lenient,
            file,
            p.line,
            p.text,
            p.kind,
        )
        for p in skill.summary.problems
    ]
    if name != paths.SKILL_FILE:
        findings.append(Diagnostic(lenient, file, 1, "rename it to SKILL.md", "case"))
    if skill.summary.fatal() is None:
        lines = skill.summary.front.lines
        findings += [
            Diagnostic(lenient, file, lines.get(key, 1), message, kind)
            for key, message, kind in _spec_violations(skill, strict)
        ]
        _add_misses(findings, file, SkillFile(name, skill.files[name].data, skill.summary))
        if prose := traits.prose_in_requires(skill.summary.front.fields):
            cause = (
                f"`metadata.requires` installs nothing, as {prose[:60]!r} is not a skill's name; "
                'list skills as in "pdf@^1.2, style-guide", and other needs under `compatibility`'
            )
            findings.append(Diagnostic("warning", file, lines.get("metadata", 1), cause))
        if strict:
            findings += [
                Diagnostic("warning", file, lines.get(key, 1), message)
                for key, message in _not_text(skill.summary.front.fields)
            ]
        findings += _in_text(path, skill)
    if traits.CONTRACT_FILE in skill.files:
        findings += _in_contract(path, skill)
    if unfetched := lfs_pointers.among(skill.files):
        cause = f"{words.some(unfetched)}: a Git LFS pointer, not the content; run `git lfs pull`"
        findings.append(Diagnostic("warning", str(path), None, cause))
    return ValidationReport(path, skill.summary, findings), skill


def _add_misses(findings: list[Diagnostic], path: str, file: SkillFile) -> None:
    """Name the agents in the finding that is about their need, or in a new warning."""
    for need, agents in loading.misses(file):
        at = next((n for n, finding in enumerate(findings) if finding.kind == need.kind), None)
        if at is not None:
            findings[at] = findings[at]._replace(missed_by=agents)
        else:
            line, message = (
                file.about.front.lines.get(need.key or "", 1),
                f"{need.fault}; {need.fix}",
            )
            findings.append(Diagnostic("warning", path, line, message, need.kind, agents))


def _in_text(path: Path, skill: LocalSkill) -> Iterator[Diagnostic]:
    """Yield a warning for each file that the text needs, but that an agent could not use."""
    files = skill.files

    def warning(mention: Mention, message: str) -> Diagnostic:
        place = str(path / mention.file), mention.line
        return Diagnostic("warning", *place, f"{mention.written} {message}")

    for one in mentions.outside(files, skill.summary.name):
        if fault := _fault_of_outside(one, skill):
            yield warning(one, fault)
    for one in mentions.dead_links(files):
        if any(paths.within(one.path, left.rstrip("/")) for left in skill.left_out):
            yield warning(one, "is linked to, but is left out of a publish; include or unlink it")
        else:
            yield warning(one, _DEAD)
    for one in mentions.not_executable(files):
        how = "chmod +x" if skill.has_modes else "git add --chmod=+x"
        fix = f"run `{how} {shlex.quote(str(path / one.path))}`, or name its interpreter"
        yield warning(one, f"is run here, but is not executable; {fix}")
    for name, line in encoding.not_utf8(files):
        if name != package.skill_file(files):  # reading its front matter has reported that
            cause = "this is not UTF-8, so agents may misread it; save the file as UTF-8"
            yield Diagnostic("warning", str(path / name), line, cause)


def _fault_of_outside(mention: Mention, skill: LocalSkill) -> str | None:
    """Return what is wrong with a path that leaves the skill, and the fix."""

    def exists(path: str) -> bool:
        return skill.on_disk and os.path.exists(skill.folder / path)

    if mention.is_in_plugin:
        fix = "keep the file in the skill, and give its path from the skill's folder"
        return f"works only when the skill is installed as a plugin; {fix}"
    if mention.is_aside:
        return _DEAD if skill.on_disk and not exists(mention.path) else None
    requires = declared.every_trait(skill.files).requires
    if any(traits.required_name(one) == mention.sibling for one in requires):
        return None
    if mention.sibling and exists(f"../{mention.sibling}/{paths.SKILL_FILE}"):
        fix = f"add {mention.sibling} to `metadata.requires`, unless it requires this skill"
        return f"is in another skill, which is not installed with this one; {fix}"
    fix = "move it into the skill, or put a symlink to it there"
    return f"is outside the skill, and is not installed with it; {fix}"


def _in_contract(path: Path, skill: LocalSkill) -> Iterator[Diagnostic]:
    from skillsync.skill.contract import contract

    def finding(severity: Literal["error", "warning"], text: str) -> Diagnostic:
        message = text.removeprefix(contract.FILE).removeprefix(":").strip()
        return Diagnostic(severity, str(path / contract.FILE), None, message)

    collector = events.Collector()
    try:
        with events.listening(collector):
            contract.read(skill.files)
    except Error as error:
        yield finding("error", str(error) if isinstance(error, TooNew) else error.message)
    yield from (finding("warning", text) for text in collector.warnings)


def _spec_violations(skill: LocalSkill, strict: bool) -> Iterator[tuple[str, str, str]]:
    """Yield each key, its fault and that fault's kind. Harmless ones are named only if `strict`."""
    fields, name = skill.summary.front.fields, skill.summary.name
    written = fields.get("name")
    if not written or not isinstance(written, str):
        yield "name", f"no `name`, so the folder's is used; add `name: {name}`", "no name"
    elif unicodedata.normalize("NFKC", written.strip()) != name:
        yield "name", f"`name` should be lower-case words joined by hyphens; write `{name}`", ""
    for key, most in SPEC_LENGTHS.items():
        if isinstance(value := fields.get(key), str) and len(value) > most:
            yield (
                key,
                f"`{key}` has {len(value):,} characters; shorten it to {most:,}",
                f"long {key}",
            )
    if not strict:
        return
    folder_name = os.path.basename(os.path.abspath(skill.folder))
    if unicodedata.normalize("NFKC", folder_name) != name:
        yield "name", f"the folder is named {folder_name}; rename it to {name}", ""
    for key in sorted(fields.keys() - _SPEC_KEYS):
        yield key, f"`{key}` is not in the spec; move it under `metadata`", ""
    if not isinstance(fields.get("compatibility", ""), str):
        yield "compatibility", "`compatibility` is not text; write it as a sentence", ""
    if not isinstance(fields.get("metadata") or {}, dict):
        yield "metadata", "`metadata` must hold indented `key: value` lines", "metadata"


def _not_text(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the keys that the spec wants as text, though its own validator takes anything."""
    for key in ("license", "allowed-tools"):
        if not isinstance(fields.get(key, ""), str):
            yield key, f"the spec wants `{key}` as text; write it on one line"
    metadata = fields.get("metadata")
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        if not isinstance(value, str):
            yield "metadata", f"the spec wants `metadata.{key}` as text; put its value in quotes"
