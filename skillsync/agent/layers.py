"""Turning each of an agent's attributes into text that is ready to be measured out."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath

from skillsync.agent import passages
from skillsync.agent.definition import Definition
from skillsync.agent.passages import CUT, Passage, Text
from skillsync.agent.profile import PATTERNS
from skillsync.agent.recall import Recall
from skillsync.agent.roster import Agent
from skillsync.registry.access import agents
from skillsync.registry.revision import Revision

_RULES = re.compile(r"govern|rule|polic|constraint|guardrail|\bmust\b|\bnever\b|\balways\b", re.I)
_ENTRY = re.compile(r"\n\s*\n|\n(?=[-*] )")
_CHUNK_CHARACTERS = 1500
_LABELS = {
    "core_knowledge": "Core knowledge",
    PATTERNS: "Learned patterns",
    "project_context": "Project context",
    "standards": "Standards",
}


class Library:
    """Entries of which only those that match a prompt are used."""

    def __init__(self, heading: str, entries: Sequence[tuple[str, str, str]], most: int) -> None:
        """Each entry is a title to match, a heading to show, and a text."""
        self._heading = passages.whole(f"{heading}\n")
        self._recall = Recall([(title, text) for title, _, text in entries])
        self._passages = [Passage(shown, text, most) for _, shown, text in entries]

    def within(self, words: set[str], room: int, *, evidence: int) -> Text:
        taken = self._heading
        for number in self._recall.best(words, 8, evidence=evidence):
            taken = taken.then(self._passages[number].within(room - taken.tokens))
        return taken if taken.text != self._heading.text else Text(cut=taken.cut)


def memory(defined: Definition, most: int) -> Passage:
    """Governance rules come before facts, wherever the file has them, and so are cut last."""
    rules: list[str] = []
    facts: list[str] = []
    rules_level = 0
    for title, text in passages.sections(defined.files.get(agents.MEMORY, "")):
        level = len(text) - len(text.lstrip("#"))
        if not (rules_level and level > rules_level and not re.search("fact", title, re.I)):
            rules_level = level if _RULES.search(title) else 0
        if text.strip().partition("\n")[2] or not title or level > 1:
            (rules if rules_level else facts).append(text.strip())
    return Passage("[Agent Memory]", "\n\n".join(rules + facts), most)


def archive(agent: Agent, most: int) -> Library:
    entries = [
        (title, "", entry.strip())
        for text in agent.definition.under(agents.ARCHIVE).values()
        for title, section in passages.sections(text)
        for entry in _ENTRY.split(section.partition("\n")[2] if title else section)
        if entry.strip()
    ]
    entries += [("", "", f"{one.date[:10]}: {one.text}") for one in agent.observations]
    return Library("[Agent Memory: related entries]", entries, most)


def skill(agent: Agent, attached: Sequence[Revision], room: int) -> Text:
    """The lists take turns, newest patterns first, so that no long list crowds out the others."""
    profile, soul = agent.profile, agent.definition.soul
    groups = {
        label: [" ".join(item.split()) for item in profile.lists[name] if item not in soul]
        for name, label in _LABELS.items()
    } | {"Attached skills": [_attached(one) for one in attached]}
    domain = f"Domain: {' '.join(profile.domain.split())}\n" if profile.domain else ""
    if not (domain or any(groups.values())):
        return Text()
    head = passages.whole(f"[Agent Skill Context]\n{domain}")
    queues = (
        [(label, item) for item in (items[::-1] if label == _LABELS[PATTERNS] else items)]
        for label, items in groups.items()
    )
    spent, chosen, cut = head.tokens + 1, dict[str, set[str]](), False
    for label, item in filter(None, (pair for turn in zip_longest(*queues) for pair in turn)):
        cost = passages.whole(f"{label}:\n" * (label not in chosen) + f"- {item}\n").tokens
        if spent + cost > room:
            cut = True
            continue
        spent += cost
        chosen.setdefault(label, set()).add(item)
    if spent > room or not (domain or chosen):
        return CUT
    lists = (
        f"{label}:\n" + "".join(f"- {i}\n" for i in dict.fromkeys(items) if i in chosen[label])
        for label, items in groups.items()
        if label in chosen
    )
    return Text(f"{head.text}{''.join(lists)}\n", spent, cut)


class Workspace:
    """The active files share their room: small ones stay whole, and large ones are cut alike."""

    def __init__(self, defined: Definition, most: int) -> None:
        files = defined.under(agents.WORKSPACE)
        self._files = [Passage(f"--- {name} ---", text, most) for name, text in files.items()]
        self._sizes = [len(text) for text in files.values()]

    def within(self, room: int) -> Text:
        head = passages.whole("[Agent Workspace]\n")
        left, parts = room - head.tokens, dict[int, Text]()
        for done, at in enumerate(sorted(range(len(self._files)), key=self._sizes.__getitem__)):
            share = max(left // (len(self._files) - done), min(left, 80))
            parts[at] = self._files[at].within(share)
            left -= parts[at].tokens
        body = Text()
        for at in sorted(parts):
            body = body.then(parts[at])
        return head.then(body) if body.text else body


def reference_titles(defined: Definition, most: int) -> Passage:
    files = defined.under(agents.REFERENCES)
    lines = (f"- {_title(name, text)} ({name})" for name, text in files.items())
    return Passage("[Agent References]", "\n".join(lines), most)


def references(defined: Definition, most: int) -> Library:
    entries = [
        (f"{PurePosixPath(name).stem} {_title(name, text)} {title}", f"--- {name} ---", chunk)
        for name, text in defined.under(agents.REFERENCES).items()
        for title, chunk in _chunks(text)
    ]
    return Library("[Agent References: related content]", entries, most)


def _chunks(text: str) -> Iterator[tuple[str, str]]:
    """A short document is one entry; a long one is found section by section."""
    if len(text) <= _CHUNK_CHARACTERS:
        yield "", text
        return
    for title, section in passages.sections(text):
        chunk = ""
        for paragraph in section.split("\n\n"):
            if len(chunk) + len(paragraph) > _CHUNK_CHARACTERS and chunk.count("```") % 2 == 0:
                yield title, chunk
                chunk = ""
            chunk += f"{paragraph}\n\n"
        yield title, chunk


def _title(name: str, text: str) -> str:
    found = re.search(r"^#+ +(\S.{0,100})", text[:2000], re.MULTILINE)
    return found[1].strip() if found else re.sub("[-_]", " ", PurePosixPath(name).stem)


def _attached(skill: Revision) -> str:
    author = (skill.author or "").partition(" <")[0]
    description = " ".join(skill.description.split())
    short = description if len(description) <= 160 else f"{description[:157]}..."
    return f"{skill.name} {skill.label} by {author}: {short}"
