"""Turning each of an agent's attributes into text that can be cut to a budget."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from skillsync.agent import markdown, measure, memory_rules, passages
from skillsync.agent.definition import Definition
from skillsync.agent.matching import WordIndex
from skillsync.agent.passages import CUT, Measured, Passage
from skillsync.agent.profile import PATTERNS, Profile
from skillsync.agent.roster import Agent
from skillsync.registry.revision import Revision
from skillsync.registry.roles import agents
from skillsync.support.person import Person

_PROSE = ("", ".md", ".markdown", ".mdx", ".txt")
_MOST_ENTRIES = 8
_CHUNK_CHARACTERS = 1500
_LABELS = {
    "core_knowledge": "Core knowledge",
    PATTERNS: "Learned patterns",
    "project_context": "Project context",
    "standards": "Standards",
}


class Excerpt(NamedTuple):
    title: str
    """Matched against the prompt, but not shown."""
    heading: str
    """Shown, but not matched."""
    text: str


class ExcerptIndex:
    """Excerpts, of which only those that match a prompt are shown."""

    def __init__(
        self, heading: str, entries: Sequence[Excerpt], most: int, *, evidence: int
    ) -> None:
        self._heading = passages.measure_text(f"{heading}\n")
        self._evidence = evidence
        self._index = WordIndex([(entry.title, entry.text) for entry in entries])
        self._passage = lru_cache(None)(
            lambda n: Passage(entries[n].heading, entries[n].text, most)
        )

    def within(self, words: set[str], room: int) -> Measured:
        taken = self._heading
        for number in self._index.best(words, _MOST_ENTRIES, evidence=self._evidence):
            taken = taken.then(self._passage(number).within(room - taken.tokens))
            if taken.cut:
                break
        return taken if taken.text != self._heading.text else Measured(cut=taken.cut)


def memory(defined: Definition, most: int) -> Passage:
    text = memory_rules.rules_first(defined.files.get(agents.MEMORY, ""))
    return Passage("[Agent Memory]", text, most)


def archive(agent: Agent, most: int) -> ExcerptIndex:
    entries = [
        Excerpt(f"{_stem(name)} {title}", f"({title or _stem(name)})", chunk)
        for name, text in agent.definition.under(agents.ARCHIVE).items()
        for title, body in _sections(name, text)
        for block in markdown.blocks(body)
        for chunk in _chunks(block)
    ]
    entries += [Excerpt("", f"({one.date[:10]})", one.text) for one in agent.observations]
    return ExcerptIndex("[Agent Memory: related entries]", entries, most, evidence=1)


def skill(profile: Profile, attached: Sequence[Revision], room: int) -> Measured:
    """Render the profile. Its lists take turns, newest patterns first, so none is crowded out."""
    groups = {
        label: [" ".join(item.split()) for item in profile.unseeded(name)]
        for name, label in _LABELS.items()
    } | {"Attached skills": [_attached(one) for one in attached]}
    groups = {label: [*dict.fromkeys(items)] for label, items in groups.items()}
    domain = f"Domain: {' '.join(profile.domain.split())}\n" if profile.domain else ""
    if not (domain or any(groups.values())):
        return Measured()
    head = passages.measure_text(f"[Agent Skill Context]\n{domain}")
    queues = (
        [(label, item) for item in (items[::-1] if label == _LABELS[PATTERNS] else items)]
        for label, items in groups.items()
    )
    spent, chosen, cut = head.tokens + 1, dict[str, set[str]](), False
    for label, item in filter(None, (pair for turn in zip_longest(*queues) for pair in turn)):
        cost = measure.count(f"- {item}\n" if label in chosen else f"{label}:\n- {item}\n")
        if spent + cost > room:
            cut = True
            continue
        spent += cost
        chosen.setdefault(label, set()).add(item)
    if spent > room or not (domain or chosen):
        return CUT
    lists = (
        f"{label}:\n" + "".join(f"- {i}\n" for i in items if i in chosen[label])
        for label, items in groups.items()
        if label in chosen
    )
    return Measured(f"{head.text}{''.join(lists)}\n", spent, cut)


class ActiveFiles:
    """The active files share their room: small ones stay whole, and large ones are cut alike."""

    def __init__(self, defined: Definition, most: int) -> None:
        files = defined.under(agents.WORKSPACE)
        written = {name: text for name, text in files.items() if text.strip()}
        self._files = [Passage(f"--- {name} ---", text, most) for name, text in written.items()]
        self._sizes = [file.tokens for file in self._files]

    def within(self, room: int) -> Measured:
        head = passages.measure_text("[Agent Workspace]\n")
        left, parts = room - head.tokens, dict[int, Measured]()
        for done, at in enumerate(sorted(range(len(self._files)), key=self._sizes.__getitem__)):
            share = max(left // (len(self._files) - done), min(left, 80))
            parts[at] = self._files[at].within(share)
            left -= parts[at].tokens
        body = Measured()
        for at in sorted(parts):
            body = body.then(parts[at])
        return head.then(body) if body.text else body


def reference_titles(defined: Definition, most: int) -> Passage:
    files = defined.under(agents.REFERENCES)
    lines = (f"- {_title(name, text)} ({name})" for name, text in files.items())
    return Passage("[Agent References]", "\n".join(lines), most)


def references(defined: Definition, most: int) -> ExcerptIndex:
    """Index the references: a short one whole, and a long one section by section."""
    entries = []
    for name, text in defined.under(agents.REFERENCES).items():
        about = f"{_stem(name)} {_title(name, text)}"
        parts = _sections(name, text) if len(text) > _CHUNK_CHARACTERS else [("", text)]
        entries += [
            Excerpt(
                f"{about} {title}",
                f"--- {name}: {title} ---" if title else f"--- {name} ---",
                chunk,
            )
            for title, body in parts
            for chunk in _chunks(body)
        ]
    return ExcerptIndex("[Agent References: related content]", entries, most, evidence=2)


def _sections(name: str, text: str) -> list[tuple[str, str]]:
    """Split prose at its headings. Code and data stay whole, since `#` starts a comment there."""
    if PurePosixPath(name).suffix.lower() not in _PROSE:
        return [("", text)]
    return [(section.title, section.body) for section in markdown.sections(text)]


def _chunks(text: str) -> Iterator[str]:
    """Yield pieces small enough to be shown whole, so that what matched is not what gets cut."""
    lines, size, fence = list[str](), 0, ""
    for line in text.split("\n"):
        full = size > (_CHUNK_CHARACTERS if line.strip() else _CHUNK_CHARACTERS * 2 // 3)
        if full and not fence and len(text) > _CHUNK_CHARACTERS:
            yield "\n".join(lines)
            lines, size = [], 0
        fence, size = markdown.fence_after(line, fence), size + len(line) + 1
        lines.append(line)
    if "".join(lines).strip():
        yield "\n".join(lines)


def _title(name: str, text: str) -> str:
    titles = (title for title, _ in _sections(name, text[:2000]) if title)
    return next(titles, _stem(name))[:100]


def _stem(name: str) -> str:
    return re.sub("[-_]+(?![0-9])", " ", PurePosixPath(name).stem)


def _attached(skill: Revision) -> str:
    author = Person.parse(skill.author).name
    description = " ".join(skill.description.split())
    short = description if len(description) <= 160 else f"{description[:157]}..."
    return f"{skill.name} {skill.label} by {author}: {short}"
