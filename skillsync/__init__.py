"""Keep a team's agent skills in Git.

The names in `__all__` are the public API. Every submodule is internal and may change.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillsync.api.agents import Context, context
    from skillsync.api.entry_point import entry
    from skillsync.api.library import apply, get, log, outcome, publish, save, search
    from skillsync.api.library import list_skills as list
    from skillsync.api.pipelines import Pipeline, compose, run
    from skillsync.api.values import Copy, Hit, Package, Skill
    from skillsync.api.workspaces import Workspace
    from skillsync.support.errors import Error, NotFound
    from skillsync.support.version import __version__

__all__ = [
    "Context",
    "Copy",
    "Error",
    "Hit",
    "NotFound",
    "Package",
    "Pipeline",
    "Skill",
    "Workspace",
    "__version__",
    "apply",
    "compose",
    "context",
    "entry",
    "get",
    "list",
    "log",
    "outcome",
    "publish",
    "run",
    "save",
    "search",
]

# Loaded on first use, since the command line starts by importing this package.
_HOMES = {
    "api.agents": ("Context", "context"),
    "api.entry_point": ("entry",),
    "api.library": ("apply", "get", "list", "log", "outcome", "publish", "save", "search"),
    "api.pipelines": ("Pipeline", "compose", "run"),
    "api.values": ("Copy", "Hit", "Package", "Skill"),
    "api.workspaces": ("Workspace",),
    "support.errors": ("Error", "NotFound"),
    "support.version": ("__version__",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        import importlib

        for home, names in _HOMES.items():
            if name in names:
                module = importlib.import_module(f"{__name__}.{home}")
                return getattr(module, "list_skills" if name == "list" else name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> object:
        return __all__
