"""Where skillsync keeps a user's config, data and cache."""

import hashlib
import os
from pathlib import Path

import platformdirs

_APP = "skillsync"


def config() -> Path:
    return _chosen("CONFIG") or platformdirs.user_config_path(_APP)


def system_config() -> Path:
    return _chosen("SYSTEM_CONFIG") or platformdirs.site_config_path(_APP)


def data() -> Path:
    return _chosen("DATA") or platformdirs.user_data_path(_APP)


def cache() -> Path:
    return _chosen("CACHE") or platformdirs.user_cache_path(_APP)


def overrides() -> dict[str, str]:
    """Return the variables that move these folders, as absolute paths for another process."""
    chosen = {kind: _chosen(kind) for kind in ("CONFIG", "SYSTEM_CONFIG", "DATA", "CACHE")}
    return {f"SKILLSYNC_{kind}_DIR": str(path) for kind, path in chosen.items() if path}


def key(*parts: object) -> str:
    """Return a stable file name for any text."""
    return hashlib.sha256(os.fsencode("\0".join(map(str, parts)))).hexdigest()[:16]


def _chosen(kind: str) -> Path | None:
    value = os.environ.get(f"SKILLSYNC_{kind}_DIR")
    return Path(value).absolute() if value else None
