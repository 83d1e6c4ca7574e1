"""Where agents live in a registry, which is all that the roles need to know of them."""

from skillsync.git.objects import Objects

FOLDER = "agents"
SOUL, MEMORY, SETTINGS = "SOUL.md", "MEMORY.md", "agent.toml"
ARCHIVE, WORKSPACE, REFERENCES = "memory", "workspace", "references"


def home(id: str) -> str:
    return f"{FOLDER}/{id}"


def is_part(inner: str) -> bool:
    """Return whether a path within an agent's folder is one that skillsync reads."""
    first, _, rest = inner.partition("/")
    if rest:
        return first in (ARCHIVE, WORKSPACE, REFERENCES)
    return first.lower() in (SOUL.lower(), MEMORY.lower(), SETTINGS)


def folders(objects: Objects, root: str) -> dict[str, str]:
    """Return the tree of each folder in `agents/`, by its name."""
    node = objects.node(root, FOLDER)
    inside = objects.children(node.handle) if node and node.kind == "folder" else []
    return {name: child.handle for name, child in inside if child.kind == "folder"}


def has_parts(objects: Objects, tree: str) -> bool:
    inside = objects.children(tree)
    return any(is_entry(name, folder=node.kind == "folder") for name, node in inside)


def is_entry(name: str, *, folder: bool) -> bool:
    """Return whether this, directly in an agent's folder, is one of its parts or holds them."""
    return is_part(f"{name}/x" if folder else name)


def home_of(path: str) -> str | None:
    """Return the folder of the agent that a file belongs to."""
    parts = path.split("/", 2)
    return home(parts[1]) if len(parts) == 3 and parts[0] == FOLDER and is_part(parts[2]) else None
