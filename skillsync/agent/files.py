"""Writing one of an agent's files to the registry's branch, as any other change is written."""

from skillsync.agent import definition
from skillsync.git.forge import Review
from skillsync.git.objects import Objects
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import agents
from skillsync.registry.write import writer
from skillsync.registry.write.change import Change, Mode
from skillsync.skill import paths
from skillsync.support.errors import BadSkill, Error, UsageError

_DEEPEST = 8


def commit(
    registry: Registry, id: str, path: str, content: str | None, subject: str, mode: Mode
) -> tuple[bool, Review | None]:
    """Write a file, or remove it for None. Return whether that changed it, and any proposal."""
    data, changed = _data(path, content), False
    if path == agents.SETTINGS:
        definition.parse(content or "", id)

    def prepare() -> Change | None:
        nonlocal changed
        objects = registry.objects
        root = registry.root
        place = _place(registry, root, id, path) if root else f"{agents.home(id)}/{path}"
        if data is None:
            change = Change({place: None}, f"{subject}\n")
        else:
            change = Change({}, f"{subject}\n", {place: data})
        after = objects.graft(root, change.trees, change.files)
        changed = after != root
        if changed and path in (agents.SOUL, agents.SETTINGS):
            check_soul(objects, after, id)
        return change if changed else None

    review = writer.commit(registry, prepare, mode).review
    return changed, review


def check_soul(objects: Objects, root: str, id: str) -> None:
    node = objects.node(root, agents.home(id))
    if problem := definition.read(objects, node and node.handle, id).soul_problem(id):
        raise Error(problem, "It is never cut: shorten it, or raise budgets in agent.toml.")


def _data(path: str, content: str | None) -> bytes | None:
    parts = path.split("/")
    try:
        for part in parts:
            paths.check_folder("", [part])
        unread = definition.is_hidden(path) or not agents.is_part(path) or len(parts) > _DEEPEST
        if unread or paths.is_skill_file(parts[-1]):
            raise BadSkill("it is not a file that an agent has")
    except BadSkill as error:
        raise UsageError(
            f"{path[:80]!r} cannot be written: {error.message}", "Choose a plain name."
        ) from None
    try:
        data = None if content is None else content.encode()
    except UnicodeEncodeError:
        raise UsageError(f"the text for {path} is not valid Unicode", "Mend it.") from None
    if data and len(data) > definition.FILE_BYTES:
        raise Error(f"{path} is over the limit of {definition.FILE_BYTES >> 20} MiB", "Split it.")
    return data


def _place(registry: Registry, root: str, id: str, path: str) -> str:
    """Return the path to write, reusing a name in another case: on macOS it is the same file."""
    objects, full = registry.objects, f"{agents.home(id)}/{path}"
    for folder in ("", *paths.parents(full)):
        node = objects.node(root, folder)
        if registry.index.at(folder) or (node and node.kind != "folder"):
            raise Error(f"{folder or 'the root'} is in the way of {full}", "Choose another name.")
    folder, name = paths.parent(full), paths.base(full)
    if parent := objects.node(root, folder):
        full = f"{folder}/{objects.folded_names(parent.handle).get(paths.fold(name), name)}"
    if (node := objects.node(root, full)) and node.kind == "folder":
        raise Error(f"{full} is a folder", "Choose another name.")
    return full
