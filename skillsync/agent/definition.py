"""What people wrote for an agent, in `agents/<id>/`. A part that cannot be read is left out."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from skillsync.agent import passages
from skillsync.agent.passages import Measured
from skillsync.git.objects import Objects
from skillsync.registry.roles import agents
from skillsync.skill import names
from skillsync.support import formats, text
from skillsync.support.errors import BadSkill, Error, UsageError

BUDGETS = MappingProxyType(
    {
        "total": 4000,
        "soul": 800,
        "memory": 1200,
        "skill": 600,
        "heartbeat": 100,
        "workspace": 800,
        "reference_titles": 200,
        "reference": 800,
    }
)
FILE_BYTES = 1 << 20
_ALL_BYTES = 16 << 20
_MOST_TOKENS = 200_000
_MOST_SKILLS = 100
_UNFIT = re.compile("[\x00-\x1f\ud800-\udfff]")
_HINT = "Mend it in the registry."


class AgentSettings(NamedTuple):
    role: str = ""
    goal: str = ""
    skills: tuple[str, ...] = ()
    budgets: Mapping[str, int] = BUDGETS
    learn: bool = True
    auto_accept_lessons: bool = False


class Definition(NamedTuple):
    files: dict[str, str]
    settings: AgentSettings
    problems: list[str]

    @property
    def soul(self) -> str:
        """The text of SOUL.md, or without one the role and the goal."""
        facts = (("Role", self.settings.role), ("Goal", self.settings.goal))
        written = self.files.get(agents.SOUL, "").strip()
        return written or "\n".join(f"{key}: {value}" for key, value in facts if value)

    @property
    def soul_text(self) -> Measured:
        return passages.measure_text(f"[Agent Soul]\n{self.soul}\n\n" if self.soul else "")

    def soul_problem(self, id: str) -> str | None:
        """Return a message if the soul is over its budget."""
        tokens, budgets = self.soul_text.tokens, self.settings.budgets
        if tokens <= (most := min(budgets["soul"], budgets["total"])):
            return None
        return f"the soul of {id} is about {tokens:,} tokens, over its budget of {most:,}"

    def under(self, folder: str) -> dict[str, str]:
        inside = (path for path in sorted(self.files) if path.startswith(f"{folder}/"))
        return {path.removeprefix(f"{folder}/"): self.files[path] for path in inside}


def checked_id(written: str) -> str:
    id = names.normalize(written[:1000])
    if not names.is_valid(id) or "/" in written:
        raise UsageError(f"{written[:80]!r} is not an agent's id", "Use a few words: support-bot.")
    return id


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


def read(objects: Objects, tree: str | None, id: str) -> Definition:
    files: dict[str, str] = {}
    problems: list[str] = []
    try:
        leaves = objects.leaves(tree) if tree else {}
    except BadSkill as error:
        return Definition({}, AgentSettings(learn=False), [f"{agents.home(id)}: {error.message}"])
    spelled = {name.lower(): name for name in (agents.SOUL, agents.MEMORY, agents.SETTINGS)}
    room = _ALL_BYTES
    # The three files come first, so that a huge archive cannot crowd them out.
    for path in sorted(filter(agents.is_part, leaves), key=lambda path: ("/" in path, path)):
        if is_hidden(path):
            continue
        node = leaves[path]
        try:
            if _UNFIT.search(path):
                raise ValueError("its name is not plain text")
            if node.kind not in ("file", "executable"):
                raise ValueError("it is not a regular file")
            if (size := objects.size(node.handle)) > min(FILE_BYTES, room):
                raise ValueError(
                    f"the limits are {FILE_BYTES >> 20} MiB a file, {_ALL_BYTES >> 20} in all"
                )
            content, room = text.unix_lines(text.decode(objects.read(node.handle))), room - size
            files.setdefault(spelled.get(path.lower(), path), content)
        except ValueError as error:
            shown = _UNFIT.sub("?", path)
            problems.append(f"{agents.home(id)}/{shown} is left out: {error}")
    # Settings that cannot be read may be the ones that opt out of learning.
    unread = agents.SETTINGS in map(str.lower, leaves) and agents.SETTINGS not in files
    try:
        written = files.get(agents.SETTINGS, "")
        settings = AgentSettings(learn=False) if unread else parse(written, id)
    except Error as error:
        settings = AgentSettings(learn=False)
        problems.append(error.message)
    return Definition(files, settings, problems)


def parse(content: str, id: str) -> AgentSettings:
    path = f"{agents.home(id)}/{agents.SETTINGS}"
    table = formats.parse(content, path, _HINT, numbered=False, syntax="toml")
    table.refuse_typos(("format", *AgentSettings._fields))
    written, budgets = table.table("budgets"), dict(BUDGETS)
    # Ignored, `learn = false` at the end of the file would leave learning on.
    for header in ("budgets", "agent"):
        for key in (key for key in AgentSettings._fields if key in table.table(header).data):
            raise table.table(header).wrong(key, f"belongs at the top, above [{header}]")
    written.refuse_typos(BUDGETS)
    for name in BUDGETS.keys() & written.data.keys():
        budgets[name] = written.need(name, int)
        if not 0 <= budgets[name] <= _MOST_TOKENS:
            raise written.wrong(name, f"must be from 0 to {_MOST_TOKENS:,}")
    if len(skills := table.strings("skills")) > _MOST_SKILLS:
        raise table.wrong("skills", f"is over the limit of {_MOST_SKILLS}")
    role, goal = ((table.get(key, str) or "").strip() for key in ("role", "goal"))
    learn = table.get("learn", bool) is not False
    auto_accept = table.get("auto_accept_lessons", bool) is True
    return AgentSettings(role, goal, skills, budgets, learn, auto_accept)
